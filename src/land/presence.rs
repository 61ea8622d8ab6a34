//! Telling by content whether a change is on a branch, however it got there, and whether it has been taken back.
//!
//! A change is known by the lines that it adds to each file and removes from it. It is present in a commit if over two
//! thirds of each kind are as it left them, and some in each file, which allows for a touch-up while it was merged. That it
//! is not present at the tip shows little, since later work may have rewritten it. So the history says how it went.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::trailers::{DONE, UNDONE, trailer};
use crate::base::toolchain::{self, is_document};
use crate::git::{Checkout, Commit, GitError, Logged};

/// How `git revert` names a commit, in every language.
const REVERTS: &str = "This reverts commit ";
/// Stands for a file's being there at all.
const EXISTS: Line = 0;
const IS_EXECUTABLE: Line = 1;
/// So few lines, such as one call, may well be elsewhere in their file too. They count only in their own block.
const FEW: usize = 2;

/// The hash of a line that has words, less what a formatter might change.
type Line = u64;

/// What a branch has made of a task that once landed on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Landed,
    /// By `fleet undo`.
    Undone,
    /// By a commit of somebody else's, as `git revert` makes.
    Reverted,
}

/// All that `commit` changed since `base`.
#[derive(Clone, PartialEq)]
pub struct Work {
    pub base: Commit,
    pub commit: Commit,
}

/// One line that a change adds or removes.
struct Sign {
    /// Its file, and then any name that this has been given since.
    paths: Rc<[String]>,
    line: Line,
    /// The line that opens its block, if it counts only there.
    scope: Option<Line>,
    /// How often the file had it before.
    before: usize,
    is_added: bool,
}

/// One file of a commit.
#[derive(Default)]
struct Lines {
    /// Each line is counted twice: in its block, and in the whole file.
    counts: HashMap<(Line, Option<Line>), usize>,
    /// Stands for its mode and all its bytes, for a change that shows in no line.
    whole: Option<Line>,
}

/// Answers for one tip, and remembers what it has read.
pub struct Presence<'r> {
    repository: &'r Checkout,
    tip: &'r Commit,
    /// The oldest first. A later one may have rewritten an earlier one before the two were squashed.
    works: Vec<Work>,
    signs: HashMap<usize, Rc<[Sign]>>,
    /// The works, of those in `indexed`, that add or remove each line of each file.
    makers: HashMap<(String, Line, bool), Vec<usize>>,
    indexed: HashSet<usize>,
    files: HashMap<(Commit, String), Rc<Lines>>,
    verdicts: HashMap<(usize, Commit), bool>,
}

impl<'r> Presence<'r> {
    /// `works` are those that are known to have been made, the oldest first.
    pub fn new(repository: &'r Checkout, tip: &'r Commit, works: Vec<Work>) -> Self {
        let (signs, makers, indexed, files, verdicts) = Default::default();
        Self { repository, tip, works, signs, makers, indexed, files, verdicts }
    }

    /// Whether the tip has `work` or has had it taken back; `None` if it has never had it.
    pub fn standing(&mut self, work: &Work) -> Result<Option<Standing>, GitError> {
        let number = self.works.iter().rposition(|known| known == work).unwrap_or_else(|| {
            self.works.push(work.clone());
            self.works.len() - 1
        });
        if self.is_present(number, self.tip)? {
            return Ok(Some(Standing::Landed));
        }
        let signs = self.signs(number)?;
        let paths: HashSet<&String> = signs.iter().flat_map(|sign| &*sign.paths).collect();
        let fork = self.repository.merge_base(&work.base, self.tip);
        for each in self.repository.history_of(self.tip, fork.as_ref(), paths)? {
            for parent in &each.parents {
                if self.is_present(number, parent)? && !self.is_present(number, &each.commit)? {
                    let is_gone = self.takes_back(&signs, &each)?;
                    return Ok(Some(if is_gone { Standing::Reverted } else { Standing::Landed }));
                }
            }
        }
        Ok(None)
    }

    fn is_present(&mut self, number: usize, at: &Commit) -> Result<bool, GitError> {
        if let Some(known) = self.verdicts.get(&(number, at.clone())) {
            return Ok(*known);
        }
        // For removed lines and for added ones, how many there are and how many are not as it left them.
        let (mut tallies, mut lacks_a_file) = ([(0, 0); 2], false);
        for of_file in self.signs(number)?.chunk_by(|a, b| a.paths[0] == b.paths[0]) {
            let mut has_some = is_document(&of_file[0].paths[0]);
            for sign in of_file {
                let is_missed = !self.shows(sign, at) && !self.is_rewritten(number, sign, at)?;
                let (all, missed) = &mut tallies[usize::from(sign.is_added)];
                (*all, *missed) = (*all + 1, *missed + usize::from(is_missed));
                lacks_a_file |= is_missed && sign.is_added && sign.line == EXISTS;
                has_some |= !is_missed;
            }
            lacks_a_file |= !has_some;
        }
        let is_present =
            !lacks_a_file && tallies.iter().all(|(all, missed)| *missed == 0 || 3 * missed < *all);
        self.verdicts.insert((number, at.clone()), is_present);
        Ok(is_present)
    }

    fn shows(&mut self, sign: &Sign, at: &Commit) -> bool {
        let mut files = sign.paths.iter().map(|path| {
            let read = || Rc::new(Lines::of(self.repository, at, path));
            Rc::clone(self.files.entry((at.clone(), path.clone())).or_insert_with(read))
        });
        let count =
            files.find(|file| file.whole.is_some()).map_or(0, |file| file.count((sign.line, sign.scope)));
        if sign.is_added { count > sign.before } else { count < sign.before }
    }

    /// Whether a later work has done the opposite of `sign`, and is present.
    fn is_rewritten(&mut self, number: usize, sign: &Sign, at: &Commit) -> Result<bool, GitError> {
        if !self.indexed.contains(&(number + 1)) || !self.indexed.contains(&(self.works.len() - 1)) {
            let unread: Vec<usize> =
                (number + 1..self.works.len()).filter(|later| self.indexed.insert(*later)).collect();
            for later in unread {
                for own in self.read_signs(&self.works[later], None)? {
                    self.makers
                        .entry((own.paths[0].clone(), own.line, own.is_added))
                        .or_default()
                        .push(later);
                }
            }
        }
        let makers = self.makers.get(&(sign.paths[0].clone(), sign.line, !sign.is_added)).cloned();
        for later in makers.into_iter().flatten().filter(|later| *later > number) {
            if self.is_present(later, at)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A line that is gone may never have arrived. So a work that only removes what its own branch had added is known by all that
    /// this did to its files, or to any files if it changed nothing.
    fn signs(&mut self, number: usize) -> Result<Rc<[Sign]>, GitError> {
        if let Some(known) = self.signs.get(&number) {
            return Ok(Rc::clone(known));
        }
        let (work, repository) = (self.works[number].clone(), self.repository);
        let mut signs = self.read_signs(&work, None)?;
        if signs.iter().all(|sign| !sign.is_added)
            && let Some(fork) = repository.merge_base(&work.base, self.tip).filter(|fork| *fork != work.base)
            && signs.iter().all(|sign| self.shows(sign, &fork))
        {
            let own =
                Some(repository.changed_paths(&work.base, &work.commit)?).filter(|paths| !paths.is_empty());
            signs = self.read_signs(&Work { base: fork, commit: work.commit.clone() }, own)?;
        }
        Ok(Rc::clone(self.signs.entry(number).or_insert(signs.into())))
    }

    /// Whether `loss`, in which a change has ceased to be present, undoes it rather than rewriting or moving it.
    fn takes_back(&mut self, signs: &[Sign], loss: &Logged) -> Result<bool, GitError> {
        let has_trailer = |key: &str| trailer(loss, key).is_some();
        if loss.message.contains(REVERTS) || has_trailer(UNDONE) {
            return Ok(true);
        }
        // After a merge, a line may be missing since the other side never had it.
        let has_added = loss.parents.len() > 1 && signs.iter().any(|sign| sign.is_added);
        let telling: Vec<&Sign> = signs.iter().filter(|sign| sign.is_added || !has_added).collect();
        let left = telling.iter().filter(|sign| self.shows(sign, &loss.commit)).count();
        if has_trailer(DONE) || loss.ship().is_some() || 3 * left > telling.len() {
            return Ok(false);
        }
        let of_kind =
            |is_added| signs.iter().filter(move |sign| sign.is_added == is_added && sign.line != EXISTS);
        let [removed, added] =
            [false, true].map(|kind| of_kind(kind).map(|sign| sign.line).collect::<HashSet<_>>());
        let (mut is_replaced, mut moved) = (false, HashSet::new());
        for hunk in self.repository.hunks(loss)? {
            let put = || hunk.added.iter().filter_map(|text| line(text));
            let takes_some =
                hunk.removed.iter().filter_map(|text| line(text)).any(|gone| added.contains(&gone));
            is_replaced |= takes_some && put().any(|new| !removed.contains(&new));
            moved.extend(put().filter(|new| added.contains(new)));
        }
        Ok(!is_replaced && (moved.is_empty() || 2 * moved.len() < added.len()))
    }

    /// The signs of `work` in `paths`, or else in all that it changes. A lock file may have been made again since.
    fn read_signs(&self, work: &Work, paths: Option<Vec<String>>) -> Result<Vec<Sign>, GitError> {
        let mut paths = paths.map_or_else(|| self.repository.changed_paths(&work.base, &work.commit), Ok)?;
        if !paths.iter().all(|path| toolchain::is_lock_file(path)) {
            paths.retain(|path| !toolchain::is_lock_file(path));
        }
        let (mut signs, mut deltas) = (Vec::new(), HashMap::new());
        for path in paths {
            let [old, new] =
                [&work.base, &work.commit].map(|commit| Lines::of(self.repository, commit, &path));
            let mut moved = None;
            if self.repository.entry_at(self.tip, &path).is_none() {
                let from = if old.whole.is_some() { &work.base } else { &work.commit };
                let deltas = deltas
                    .entry(from)
                    .or_insert_with(|| self.repository.deltas(from, self.tip).unwrap_or_default());
                let own =
                    deltas.iter().find(|delta| delta.before.as_ref().is_some_and(|entry| entry.path == path));
                moved = own.and_then(|delta| Some(delta.after.as_ref()?.path.clone()));
                moved.take_if(|name| self.is_its_own_file(work, (&path, old.whole.is_none()), name));
            }
            let paths: Rc<[String]> = [path].into_iter().chain(moved).collect();
            signs.extend(old.differences(&new).into_iter().map(|key| Sign {
                paths: Rc::clone(&paths),
                line: key.0,
                scope: key.1,
                before: old.count(key),
                is_added: new.count(key) > old.count(key),
            }));
        }
        Ok(signs)
    }

    /// Whether `name`, which looks like the file at `path` moved, is rather another file. One that `work` adds can only have been
    /// moved unseen while it was merged. Otherwise the history says what became of it.
    fn is_its_own_file(&self, work: &Work, (path, is_new): (&String, bool), name: &str) -> bool {
        let has_it = |commit: &Commit| self.repository.entry_at(commit, name).is_some();
        let was_there = || {
            let fork = self.repository.merge_base(&work.base, self.tip);
            self.repository.history_of(self.tip, fork.as_ref(), [path]).is_ok_and(|log| !log.is_empty())
        };
        has_it(&work.commit)
            || (is_new
                && (self.works.iter().any(|other| has_it(&other.commit) && !has_it(&other.base))
                    || was_there()))
    }
}

impl Lines {
    fn of(repository: &Checkout, commit: &Commit, path: &str) -> Self {
        let Some(entry) = repository.entry_at(commit, path) else { return Self::default() };
        let mut counts = HashMap::from([((EXISTS, None), 1)]);
        counts.extend(entry.starts_with("100755").then_some(((IS_EXECUTABLE, None), 1)));
        let text = repository.file_at(commit, path).filter(|text| !text.contains('\0')).unwrap_or_default();
        // The indentation of each block that is open, and its first line up to any parameters.
        let mut open: Vec<(usize, Option<Line>)> = Vec::new();
        for (text, own) in text.lines().filter_map(|text| Some((text, line(text)?))) {
            let depth = text.len() - text.trim_start().len();
            open.truncate(open.partition_point(|(outer, _)| *outer < depth));
            let scope = open.last().and_then(|(_, name)| *name).unwrap_or(EXISTS);
            for key in [(own, None), (own, Some(scope))] {
                *counts.entry(key).or_default() += 1;
            }
            open.push((depth, text.split('(').next().and_then(line)));
        }
        Self { counts, whole: Some(xxh3_64(entry.as_bytes())) }
    }

    fn count(&self, key: (Line, Option<Line>)) -> usize {
        self.counts.get(&key).copied().unwrap_or(usize::from(self.whole == Some(key.0)))
    }

    /// What is counted otherwise in `new`.
    fn differences(&self, new: &Self) -> Vec<(Line, Option<Line>)> {
        let keys = self.counts.keys().chain(new.counts.keys().filter(|key| !self.counts.contains_key(key)));
        let (mut anywhere, mut in_blocks): (Vec<_>, Vec<_>) = keys
            .copied()
            .filter(|key| self.count(*key) != new.count(*key))
            .partition(|(_, scope)| scope.is_none());
        if anywhere.iter().all(|(line, _)| *line == EXISTS) && self.whole != new.whole {
            anywhere.extend(self.whole.into_iter().chain(new.whole).map(|whole| (whole, None)));
        } else if anywhere.len() <= FEW {
            in_blocks.retain(|(line, _)| anywhere.contains(&(*line, None)));
            anywhere.retain(|(line, _)| [EXISTS, IS_EXECUTABLE].contains(line));
            anywhere.extend(in_blocks);
        }
        anywhere
    }
}

fn line(text: &str) -> Option<Line> {
    let plain =
        text.trim_end().trim_end_matches([',', ';']).replace(char::is_whitespace, "").replace('\'', "\"");
    plain.contains(char::is_alphanumeric).then(|| xxh3_64(plain.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process::exec::Exec;

    /// On `night`, T1 adds a function and a test, T2 rewrites most of that function, and T3 removes an old line.
    const NIGHT: &str = "git init -qb main; git config user.name a; git config user.email a@b
        c() { git add -A; git commit -qm \"$1\"; }
        printf 'old %s\\n' 1 2 3 4 5 6 >code; c start; git switch -qc night
        printf 'new %s\\n' 1 2 3 >>code; echo test >test; c T1; git tag T1
        sed -i.old 's/new [12]/& better/' code; rm code.old; c T2; git tag T2
        grep -v 'old 1' code >less; mv less code; c T3; git tag T3; git switch -q main";
    const SQUASH: &str = "git merge -q --squash night; c squashed";

    #[test]
    fn a_change_is_known_however_it_arrived_and_whatever_became_of_it() {
        for (day, expected) in [
            ("true", "- - -"),
            ("git merge -q night", "L L L"),
            (SQUASH, "L L L"),
            ("git merge -q -s ours --no-edit night", "- R R"),
            ("git cherry-pick T1", "L - -"),
            ("git cherry-pick T3", "- - L"),
            ("git merge -q --squash night; git rm -qf test; c most", "- L L"),
            (&format!("git mv code moved; c moved; {SQUASH}"), "L L L"),
            (&format!("{SQUASH}; git revert --no-edit HEAD"), "R R R"),
            (&format!("{SQUASH}; git revert --no-edit HEAD; git revert --no-edit HEAD"), "L L L"),
            (&format!("{SQUASH}; git revert -n T3; c 'Keep that'"), "L L R"),
            (&format!("{SQUASH}; echo other >code; echo other >test; c rewritten"), "L L L"),
            ("git cherry-pick T1; git checkout -q main~ -- code; git rm -q test; c 'Not now'", "R - -"),
            ("git cherry-pick T1; mkdir src; git mv code test src; c tidy", "L - -"),
            ("git merge -q --squash night; mkdir src; git mv test src; c moved", "L L L"),
            (
                "git merge -q --squash night; sed 's/ /  /; s/$/;/' code >less; mv less code; c formatted",
                "L L L",
            ),
        ] {
            assert_eq!(standings(&format!("{NIGHT}\n{day}"), &["T1", "T2", "T3"]), expected, "{day}");
        }
    }

    #[test]
    fn a_part_of_a_change_or_its_line_elsewhere_is_not_that_change() {
        let start = "git init -qb main; git config user.name a; git config user.email a@b
            c() { git add -A; git commit -qm \"$1\"; }
            code() { printf 'def a():\\n%b    pass\\ndef b():\\n%b    pass\\n' \"$1\" \"$2\" >code; }
            code; touch readme.md; c start; git switch -qc night";
        for (task, day, expected) in [
            (r"code '    check()\n'", r"code '' '    check()\n'", "-"),
            (r"code '    check()\n'", r"code '    check()\n' '    other()\n'", "L"),
            (r"code '    check()\n'; seq 20 >readme.md", "git checkout night readme.md", "-"),
            ("seq 20 >code; echo Numbers >readme.md", "git checkout night code", "L"),
            ("chmod +x code", r"code '    other()\n'; chmod +x code", "L"),
            ("git rm -q code", "git mv code moved", "-"),
            ("seq 9 >new", "git merge -q night; seq 9 >alike; c alike; git rm -q new", "R"),
            ("git mv code moved", "git mv code moved", "L"),
        ] {
            let script = format!("{start}\n{task}; c T; git tag T; git switch -q main\n{day}; c day");
            assert_eq!(standings(&script, &["T"]), expected, "{task}, then {day}");
        }
    }

    /// A letter for the standing on `main` of each of the commits `tags`, which `script` makes.
    fn standings(script: &str, tags: &[&str]) -> String {
        let dir = tempfile::tempdir().unwrap();
        crate::git::shut_out(Exec::shell(&format!("set -e\n{script}"))).dir(dir.path()).run().unwrap();
        let repository = Checkout::open(dir.path()).unwrap();
        let at = |name: &str| repository.require_commit(name).unwrap();
        let works: Vec<_> =
            tags.iter().map(|tag| Work { base: at(&format!("{tag}^")), commit: at(tag) }).collect();
        let tip = at("main");
        let mut presence = Presence::new(&repository, &tip, works.clone());
        let letter = |work| match presence.standing(work).unwrap() {
            None => "-",
            Some(Standing::Landed) => "L",
            Some(_) => "R",
        };
        works.iter().map(letter).collect::<Vec<_>>().join(" ")
    }
}
