//! Which faults to make in a change, and the grade that their outcomes give. The caller makes them, and runs the tests.

use std::path::Path;
use std::sync::Arc;

use super::change::File;
use super::evidence::{Evidence, Grade, Unknown, Unnoticed};
use super::part::{Part, Parted};
use crate::base::secrets;
use crate::base::text::clip;
use crate::base::toolchain;
use crate::results::TestId;
use crate::syntax::{Fault, Tier, spread};

/// How many faults are made, if they build and there is time.
const WANTED: usize = 5;
/// How many of one tier are tried, in case some do not build.
const MOST_TRIED: usize = 8;
/// So many files of code are looked at.
const MOST_FILES: usize = 200;

/// A fault, and the file that it is made in.
#[derive(Clone)]
pub struct Mutant {
    /// From the top of the repository.
    pub path: String,
    original: Arc<str>,
    fault: Fault,
}

/// What came of a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reaction {
    /// One of the change's own tests failed.
    OwnTestFailed,
    OtherTestFailed,
    Unnoticed,
    DidNotBuild,
}

/// The faults of one change, as they are handed out and their outcomes come in.
pub struct Grading {
    /// In the order in which they are wanted, the first last.
    left: Vec<Mutant>,
    /// The tier of those that are being tried, and how many those are.
    running: Option<(Tier, usize)>,
    reactions: Vec<(Mutant, Reaction)>,
    /// The names of the changed files and their folders, by which suites of tests are likely to go.
    subjects: Vec<String>,
}

impl Mutant {
    /// The file with the fault in it.
    pub fn text(&self) -> String {
        self.fault.applied_to(&self.original)
    }

    fn unnoticed(&self) -> Unnoticed {
        let Fault { line, kind, .. } = self.fault;
        let code = self.original.lines().nth(line - 1).unwrap_or_default().trim();
        Unnoticed { path: self.path.clone(), line, fault: kind, code: clip(&secrets::mask_text(code), 120) }
    }
}

impl Grading {
    /// The faults to make in a change, or its grade if that takes none.
    pub(super) fn of(parted: &Parted, has_checks: bool) -> Result<Self, Evidence> {
        let mut files: Vec<&File> = parted.rewritten().take(MOST_FILES).collect();
        let is_product = |file: &&File| !toolchain::is_auxiliary(Path::new(file.path()));
        if files.iter().any(is_product) {
            files.retain(is_product);
        }
        let is_unparsed = |file: &&File| file.after.is_some() && file.source().is_none();
        let data = parted.files(Part::Data).filter(|_| files.is_empty());
        match files.iter().copied().filter(is_unparsed).chain(data).next() {
            None if files.is_empty() => return Err(Evidence::no_code()),
            _ if !has_checks => return Err(Unknown::NoTests.into()),
            Some(file) => return Err(Unknown::Unparsed { path: file.path().to_owned() }.into()),
            None => {}
        }
        let all: Vec<Mutant> = files.iter().flat_map(|file| mutants(file)).collect();
        let of_tier =
            |tier| spread(all.iter().filter(|each| each.fault.tier == tier).cloned().collect(), MOST_TRIED);
        let mut left = [Tier::Changed, Tier::Detail, Tier::Nearby].map(of_tier).concat();
        if left.is_empty() {
            return Err(Unknown::NothingToBreak.into());
        }
        left.reverse();
        let subjects = files.iter().filter_map(|file| subject(Path::new(file.path()))).collect();
        Ok(Self { left, running: None, reactions: Vec::new(), subjects })
    }

    /// How many faults can be tried at once.
    pub fn breadth(&self) -> usize {
        let first = self.left.last().map(|first| first.fault.tier);
        self.left.iter().filter(|each| Some(each.fault.tier) == first).count().min(WANTED)
    }

    /// Whether the suite of `test` is named after something that has changed.
    pub fn bears_on(&self, test: &TestId) -> bool {
        self.subjects
            .iter()
            .any(|name| test.suite.contains(name) || test.name.starts_with(&format!("{name}::")))
    }

    /// The next fault to try. A lower tier gets its turn only if no fault of a higher one has built.
    pub fn take(&mut self) -> Option<Mutant> {
        let (next, built) = (self.left.last()?.fault.tier, self.built().count());
        let (tier, running) = self.running.unwrap_or((next, 0));
        if built + running >= if tier == next { WANTED } else { 1 } {
            return None;
        }
        self.running = Some((next, running + 1));
        self.left.pop()
    }

    /// Takes in what came of a fault that was [taken](Self::take).
    pub fn record(&mut self, mutant: Mutant, reaction: Reaction) {
        if let Some((_, running)) = &mut self.running {
            *running -= 1;
        }
        self.reactions.push((mutant, reaction));
    }

    /// Whether any fault has built, so that there is something to grade by.
    pub fn has_a_result(&self) -> bool {
        self.built().next().is_some()
    }

    /// Whether as many faults were noticed as not, so that one more would decide the grade.
    pub fn is_tied(&self) -> bool {
        let unnoticed = self.built().filter(|(_, reaction)| *reaction == Reaction::Unnoticed).count();
        unnoticed > 0 && 2 * unnoticed == self.built().count()
    }

    /// The grade. `is_needed` is whether a test that asserts something fails without the change.
    pub fn conclude(&self, is_needed: bool) -> Evidence {
        let with = |wanted: Reaction| self.reactions.iter().filter(move |(_, own)| *own == wanted);
        let mut unnoticed: Vec<_> = with(Reaction::Unnoticed).map(|(mutant, _)| mutant.unnoticed()).collect();
        unnoticed.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        let noticed = self.built().count() - unnoticed.len();
        let grade = if !self.has_a_result() {
            return if self.reactions.is_empty() { Unknown::FailsUnbroken } else { Unknown::NoFaultBuilt }
                .into();
        } else if noticed <= unnoticed.len() {
            Grade::Unproved
        } else if is_needed && with(Reaction::OwnTestFailed).next().is_some() {
            Grade::Proved
        } else {
            Grade::Covered
        };
        let is_untested = |path: &String| {
            self.built().all(|(mutant, own)| mutant.path != *path || *own == Reaction::Unnoticed)
        };
        let mut untested: Vec<String> =
            unnoticed.iter().map(|each| each.path.clone()).filter(is_untested).collect();
        untested.dedup();
        Evidence { grade, unknown: None, noticed, unnoticed, untested }
    }

    fn built(&self) -> impl Iterator<Item = &(Mutant, Reaction)> {
        self.reactions.iter().filter(|(_, reaction)| *reaction != Reaction::DidNotBuild)
    }
}

fn mutants(file: &File) -> Vec<Mutant> {
    let Some((after, source)) = file.after.as_ref().zip(file.source()) else {
        return Vec::new();
    };
    let mutant = |fault| Mutant { path: after.path().to_owned(), original: after.text.clone(), fault };
    source.faults(&file.changed_lines()).into_iter().map(mutant).collect()
}

fn subject(path: &Path) -> Option<String> {
    let is_nameless = |stem: &str| matches!(stem, "mod" | "index" | "__init__");
    let stem = path.file_stem()?.to_str()?;
    let name = if is_nameless(stem) || path.extension()? == "go" {
        path.parent()?.file_name()?.to_str()?
    } else {
        stem
    };
    Some(name.trim_start_matches('_').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Source;

    /// The grade of a function with seven statements, whose faults come to `reactions` in turn, and how many were made.
    fn graded(reactions: &[Reaction], is_needed: bool) -> (Grade, usize) {
        let original: Arc<str> = format!("def f(a):\n    b = 1\n{}", "    a.c()\n".repeat(7)).into();
        let mut faults = Source::parse("a.py", original.clone()).unwrap().faults(&(1..10).collect());
        faults.sort_by_key(|fault| std::cmp::Reverse(fault.tier));
        let left =
            faults.into_iter().map(|fault| Mutant { path: "a.py".into(), original: original.clone(), fault });
        let mut grading =
            Grading { left: left.collect(), running: None, reactions: Vec::new(), subjects: Vec::new() };
        let mut reactions = reactions.iter().cycle();
        while let Some(mutant) = grading.take() {
            grading.record(mutant, *reactions.next().unwrap());
        }
        (grading.conclude(is_needed).grade, grading.reactions.len())
    }

    #[test]
    fn most_faults_must_be_noticed_and_one_by_a_test_that_needs_the_change() {
        use Reaction::*;
        assert_eq!(graded(&[OwnTestFailed, OtherTestFailed, Unnoticed], true), (Grade::Proved, 5));
        assert_eq!(graded(&[OwnTestFailed], false), (Grade::Covered, 5));
        assert_eq!(graded(&[OtherTestFailed], true), (Grade::Covered, 5));
        assert_eq!(graded(&[Unnoticed, OwnTestFailed], true), (Grade::Unproved, 5));
    }

    #[test]
    fn a_fault_that_does_not_build_shows_nothing() {
        use Reaction::*;
        assert_eq!(graded(&[DidNotBuild, OwnTestFailed], true), (Grade::Proved, 7));
        assert_eq!(graded(&[DidNotBuild], true), (Grade::Unknown, 8));
    }
}
