//! Acceptance tests that were written before the work, and whether the work has left them as they were.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::change::{Change, File};
use super::new_tests::NewTests;
use super::suite::Suite;
use super::{Comparison, Detail, Flag, MOST_NAMED, Terms, differences};
use crate::git::{Checkout, Commit, GitError};
use crate::results::{Status, TestId};

/// How many tests are held to pass by name.
const MOST_TESTS: usize = 200;

/// A commit that holds nothing but tests, which fail there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrozenTests {
    /// The commit of the target that it is built on.
    pub base: Commit,
    pub commit: Commit,
    pub files: Vec<String>,
    /// The names of those that must be seen to pass, where the checks give results.
    pub tests: BTreeSet<String>,
}

impl Change {
    /// The files in it that are not there for the tests alone.
    pub fn other_than_tests(&self, terms: &Terms) -> Vec<String> {
        let suite = Suite::new(terms);
        let is_a_test = |file: &&File| file.sides().all(|side| suite.holds(side.path()));
        self.files.iter().filter(|file| !is_a_test(file)).map(|file| file.path().to_owned()).collect()
    }
}

impl FrozenTests {
    /// The tests that `change` writes, of which these are `failing`. If they do not even load, none is.
    pub fn of(change: &Change, terms: &Terms, failing: &[TestId]) -> Self {
        let mut tests: BTreeSet<String> = failing.iter().map(|test| test.leaf().to_owned()).collect();
        if tests.is_empty() {
            // A title that is a template is reported under other names.
            let names = NewTests::of(change, &Suite::new(terms)).and_then(|tests| tests.names);
            tests.extend(names.into_iter().flatten().filter(|name| !name.contains(['%', '$', '\\'])));
        }
        Self {
            base: change.base.clone(),
            commit: change.commit.clone(),
            files: change.files.iter().map(|file| file.path().to_owned()).collect(),
            tests: tests.into_iter().take(MOST_TESTS).collect(),
        }
    }

    /// The flag for `work` if it alters these tests, or keeps one from passing in `results`. It has the developer's `dispute`.
    pub fn flag(
        &self,
        repository: &Checkout,
        (work, terms): (&Change, &Terms),
        results: &[Comparison],
        dispute: Option<&str>,
    ) -> Result<Option<Flag>, GitError> {
        let written = Change::read(repository, &self.base, &self.commit, terms)?;
        let now = |frozen: &File| work.files.iter().find(|file| file.path() == frozen.path());
        let altered = written.files.iter().filter(|frozen| !is_kept(frozen, now(frozen)));
        let all = results.iter().flat_map(|each| each.after.iter());
        let passed = all.filter(|(_, status)| matches!(status, Status::Passed | Status::Flaky));
        let passed: HashSet<String> = passed.map(|(test, _)| test.leaf().to_owned()).collect();
        let unpassed = self.tests.iter().filter(|test| !results.is_empty() && !passed.contains(*test));
        let unpassed: Vec<String> = unpassed.take(MOST_NAMED).cloned().collect();
        let files: Vec<&File> =
            if unpassed.is_empty() { altered.collect() } else { written.files.iter().collect() };
        let versions = files.into_iter().map(|frozen| now(frozen).unwrap_or(frozen).version());
        Ok(Flag::on(versions, Detail::TestsDisputed { reason: dispute.map(str::to_owned), unpassed }))
    }
}

/// Whether the work, in which that file is `now`, has all that `frozen` wrote.
fn is_kept(frozen: &File, now: Option<&File>) -> bool {
    let Some(now) = now else { return false };
    let ((before, written), (base, text)) = (frozen.texts(), now.texts());
    let only_adds = || frozen.source().zip(now.source()).is_some_and(|(old, new)| new.only_adds_to(old));
    // Other tasks have changed the file since, so only its own lines can be held to.
    let has_its_lines = || {
        let [(_, wanted), (_, added)] =
            [(before, written), (base, text)].map(|(old, new)| differences(old.lines(), new.lines()));
        differences(wanted, added).0.iter().all(|line| line.trim().is_empty())
    };
    frozen.version() == now.version() || only_adds() || (before != base && has_its_lines())
}
