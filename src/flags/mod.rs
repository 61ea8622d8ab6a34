//! Flags: facts about a change that its checks cannot show, such as that it weakened them. No model is asked.
//!
//! A [`Change`] is read from git once. Its [`ChangeSummary`] is a pure function of that, and so are its
//! [`FlagRuns`], the extra check runs whose outcome gives the remaining flags.

mod change;
mod definition;
mod flag;
mod globs;
mod not_run;
pub mod reverts;
mod rules;
mod secrets;
mod suite;
mod trial;

use std::collections::HashMap;

pub use change::Change;
pub use flag::{Detail, Flag, Kind, mention};
pub use not_run::Comparison;
use serde::{Deserialize, Serialize};
pub use trial::{Expected, FailedCheck, FlagRuns};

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
        Self { paths: settings.tests_paths.clone(), prove: settings.tests_prove, council }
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
        let flags = rules::flags(change, terms, &suite::Suite::new(terms), results);
        let flag_runs = FlagRuns::of(change, terms);
        let (base, files, untried) = (change.base.clone(), change.files.len(), !flag_runs.is_empty());
        (Self { base, files, lines, listed, flags, untried, merges: false }, flag_runs)
    }

    /// Takes in what its trials came to. The flags that it had keep their numbers.
    pub fn conclude(&mut self, flags: Vec<Flag>) {
        self.flags.extend(flags);
        self.untried = false;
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
