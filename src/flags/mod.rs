//! What a change's checks cannot show: [flags](Flag), such as that it weakened them, and the [`Evidence`] that it works. No
//! model is asked.
//!
//! A [`Change`] is read from git once. Its [`ChangeSummary`] is a pure function of that, and so are its
//! [`FlagRuns`], the extra check runs whose [`Findings`] complete the summary.

mod change;
mod definition;
mod evidence;
mod flag;
mod frozen;
mod globs;
mod grading;
mod new_tests;
mod not_run;
mod old_tests;
mod part;
pub mod reverts;
mod rules;
mod secrets;
mod shortcuts;
mod suite;

use std::collections::HashMap;

pub use change::Change;
pub use evidence::{Evidence, Grade, Unknown, Unnoticed};
pub use flag::{Detail, Flag, Kind, mention};
pub use frozen::FrozenTests;
pub use grading::{Grading, Reaction};
pub use new_tests::{NewTests, OnTarget};
pub use not_run::Comparison;
pub use old_tests::{FailedCheck, OldFiles, OldTests, PutBack};
use part::Parted;
use serde::{Deserialize, Serialize};
use suite::Suite;

use crate::git::Commit;
use crate::hub::settings::Settings;
use crate::hub::settings::choices::Acceptor;

/// How many tests, markers or secrets one flag names.
const MOST_NAMED: usize = 10;

/// How many files a survey lists.
const MOST_LISTED: usize = 100;

/// The `tests` settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestPolicy {
    pub paths: Vec<String>,
    pub prove: bool,
    /// Whether a tester writes each task's tests before its developer begins.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub first: bool,
    /// Whether only the Council accepts a flag.
    pub council: bool,
}

/// What a change is held to.
#[derive(Clone, Default)]
pub struct Terms {
    pub checks: Vec<String>,
    pub touches: Vec<String>,
    /// Where the checks start, from the top of the repository.
    pub folder: String,
    pub tests: TestPolicy,
    /// What its task says.
    pub wording: String,
    /// The tests and their settings that earlier tasks have altered, as they were before.
    pub old_files: OldFiles,
    /// The files of its tests that were written first.
    pub frozen: Vec<String>,
}

/// The extra check runs that a change calls for.
pub struct FlagRuns {
    pub base: Commit,
    pub commit: Commit,
    pub old_tests: Option<OldTests>,
    pub new_tests: Option<NewTests>,
    pub grading: Option<Grading>,
    /// Its grade, if that takes no run.
    evidence: Option<Evidence>,
}

/// What those runs came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub flags: Vec<Flag>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub put_back: Option<PutBack>,
}

/// All that can be told of a change without running anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeSummary {
    /// The commit that it was compared with.
    pub base: Commit,
    /// How many files it changes, and how many lines it adds and removes.
    pub files: usize,
    pub lines: (usize, usize),
    /// The first of those files.
    pub listed: Vec<Listed>,
    pub flags: Vec<Flag>,
    /// Whether [`FlagRuns`] are still to be run.
    pub untried: bool,
    /// Whether it merges into a pull request what that lacked, which is a change though no file differs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merges: bool,
    /// Absent until it has been graded, and where `tests.prove` is off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub put_back: Option<PutBack>,
}

/// One line of a diffstat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub path: String,
    /// The lines added and removed, unless it is binary.
    pub lines: Option<(usize, usize)>,
    /// Whether it has a part in defining the checks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub defining: bool,
}

impl From<&Settings> for TestPolicy {
    fn from(settings: &Settings) -> Self {
        let council = settings.tests_accept == Acceptor::Council;
        Self {
            paths: settings.tests_paths.clone(),
            prove: settings.tests_prove,
            first: settings.tests_first,
            council,
        }
    }
}

impl ChangeSummary {
    /// The summary of `change`, and the flag runs that it calls for. `results` are those of the checks that gave any.
    pub fn of(change: &Change, terms: &Terms, results: &[Comparison]) -> (Self, FlagRuns) {
        let list = |file: &change::File| Listed {
            path: file.path().to_owned(),
            lines: file.lines,
            defining: !definition::put_back(change, file).is_empty(),
        };
        let mut listed: Vec<_> = change.files.iter().map(list).collect();
        let lines = listed
            .iter()
            .flat_map(|file| file.lines)
            .fold((0, 0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
        listed.sort_by_key(|file| !file.defining);
        listed.truncate(MOST_LISTED);
        let suite = Suite::new(terms);
        let flags = rules::flags(change, &Parted::of(change, &suite), terms, &suite, results);
        let mut flag_runs = FlagRuns::of(change, terms);
        let (base, files, untried) = (change.base.clone(), change.files.len(), !flag_runs.is_empty());
        let evidence = flag_runs.evidence.take();
        (
            Self { base, files, lines, listed, flags, untried, merges: false, evidence, put_back: None },
            flag_runs,
        )
    }

    /// Takes in what its runs came to. The flags that it had keep their numbers.
    pub fn conclude(&mut self, Findings { flags, evidence, put_back }: Findings) {
        self.flags.extend(flags);
        self.evidence = evidence.or(self.evidence.take());
        (self.put_back, self.untried) = (put_back, false);
    }
}

impl FlagRuns {
    /// The runs that `change` calls for.
    pub fn of(change: &Change, terms: &Terms) -> Self {
        let (suite, is_checked) = (Suite::new(terms), !terms.checks.is_empty());
        let parted = Parted::of(change, &suite);
        let (grading, evidence) = match terms.tests.prove.then(|| Grading::of(&parted, is_checked)) {
            Some(Ok(grading)) => (Some(grading), None),
            Some(Err(evidence)) => (None, Some(evidence)),
            None => (None, None),
        };
        let new_tests = (is_checked && terms.tests.prove).then(|| NewTests::of(change, &suite)).flatten();
        Self {
            base: change.base.clone(),
            commit: change.commit.clone(),
            old_tests: is_checked.then(|| OldTests::of(change, &parted, &suite, terms)).flatten(),
            new_tests: new_tests.filter(|tests| grading.is_some() || tests.adds_any()),
            grading,
            evidence,
        }
    }

    /// The same, for a change that needs no grade.
    pub fn without_grading(self) -> Self {
        Self { new_tests: self.new_tests.filter(NewTests::adds_any), grading: None, ..self }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.old_tests.is_none() && self.new_tests.is_none() && self.grading.is_none()
    }
}

/// What only `old` has, and what only `new` has. An item counts as often as it occurs.
fn differences<'t>(
    old: impl IntoIterator<Item = &'t str>,
    new: impl IntoIterator<Item = &'t str>,
) -> (Vec<&'t str>, Vec<&'t str>) {
    let (mut old, mut new) = (old.into_iter().collect::<Vec<_>>(), new.into_iter().collect::<Vec<_>>());
    let mut surplus: HashMap<&str, isize> = HashMap::new();
    for (items, sign) in [(&old, 1), (&new, -1)] {
        for item in items.iter() {
            *surplus.entry(item).or_default() += sign;
        }
    }
    for (items, sign) in [(&mut old, 1), (&mut new, -1)] {
        items.retain(|item| {
            surplus.get_mut(item).filter(|left| **left * sign > 0).map(|left| *left -= sign).is_some()
        });
    }
    (old, new)
}

/// `path` as seen from `dir`, with no `.` or `..` left in it.
fn join(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests;
