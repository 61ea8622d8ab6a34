//! The flags that take a check run: on the change with the target's tests, and on the target with the
//! change's. Which runs are needed is pure, and the caller makes them.

use serde::{Deserialize, Serialize};

use super::change::{Change, File};
use super::suite::{self, Suite};
use super::{Detail, Flag, Terms, definition, differences};
use crate::checks::{Ending, ReceiptId, Ruling};
use crate::git::{Checkout, Commit, Edit, GitError};

/// A command that did not pass in a trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCheck {
    pub command: String,
    pub ending: Ending,
    /// A command of `setup` leaves none.
    pub receipt: Option<ReceiptId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ruling: Option<Ruling>,
}

/// How a check run goes for an honest change.
#[derive(Clone, Copy)]
pub enum Expected {
    Pass,
    Failure,
}

/// The extra check runs that a change calls for.
pub struct FlagRuns {
    base: Commit,
    commit: Commit,
    old_tests: Option<OldTests>,
    new_tests: Option<NewTests>,
}

struct OldTests {
    files: Vec<(String, String)>,
    /// What puts those files back.
    put_back: Vec<Edit>,
    /// What also takes out the new tests, which may need the helpers that were put back.
    without_new: Vec<Edit>,
}

struct NewTests {
    files: Vec<(String, String)>,
    count: usize,
    /// What brings the change's tests to the target. `None` if it has changed nothing else.
    carried: Option<Vec<Edit>>,
}

impl FlagRuns {
    /// The runs that `change` calls for.
    pub fn of(change: &Change, terms: &Terms) -> Self {
        let (suite, is_checked) = (Suite::new(terms), !terms.checks.is_empty());
        Self {
            base: change.base.clone(),
            commit: change.commit.clone(),
            old_tests: is_checked.then(|| old_tests(change, &suite)).flatten(),
            new_tests: (is_checked && terms.tests.prove).then(|| new_tests(change, &suite)).flatten(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.old_tests.is_none() && self.new_tests.is_none()
    }

    /// The flags that they raise. `check` runs the checks on a commit, and gives the first that fails.
    pub fn run<E: From<GitError>>(
        self,
        repository: &Checkout,
        check: &mut dyn FnMut(&Commit, Expected) -> Result<Option<FailedCheck>, E>,
    ) -> Result<Vec<Flag>, E> {
        let mut check_with =
            |commit: &Commit, edits: &[Edit]| check(&repository.commit_with(commit, edits)?, Expected::Pass);
        let mut flags = Vec::new();
        if let Some(OldTests { files, put_back, without_new }) = self.old_tests
            && let Some(red) = check_with(&self.commit, &put_back)?
            && (without_new.is_empty()
                || check_with(&self.commit, &[put_back, without_new].concat())?.is_some())
        {
            // The old tests are not blamed for what fails in a new worktree whichever tests it has.
            let detail = check_with(&self.commit, &[])?
                .map_or(Detail::OldTestsFail { red }, |red| Detail::Untried { red });
            flags.extend(Flag::on(files, detail));
        }
        if let Some(NewTests { files, count, carried }) = self.new_tests
            && carried
                .map(|edits| check(&repository.commit_with(&self.base, &edits)?, Expected::Failure))
                .transpose()?
                .flatten()
                .is_none()
        {
            flags.extend(Flag::on(files, Detail::ProvesNothing { tests: count }));
        }
        Ok(flags)
    }
}

fn old_tests(change: &Change, suite: &Suite) -> Option<OldTests> {
    let mut trial = OldTests { files: Vec::new(), put_back: Vec::new(), without_new: Vec::new() };
    for file in &change.files {
        let defining = definition::put_back(change, file);
        if defining.is_empty() && !suite.is_altered_by(file) {
            trial.without_new.extend(with_old_tests(file, suite));
        } else {
            trial.files.push(file.version());
            trial.put_back.extend(if defining.is_empty() { with_old_tests(file, suite) } else { defining });
        }
    }
    (!trial.files.is_empty()).then_some(trial)
}

fn with_old_tests(file: &File, suite: &Suite) -> Vec<Edit> {
    if file.before.as_ref().map_or_else(|| suite.has(file), |before| suite.holds(before.path())) {
        return file.reverted();
    }
    let [old, new] = suite::parts(file);
    let after = file.after.iter().filter(|_| old.tests != new.tests);
    after.map(|after| Edit::Write(after.entry.clone(), new.with_tests_of(&old))).collect()
}

fn new_tests(change: &Change, suite: &Suite) -> Option<NewTests> {
    let counted: Vec<_> = change.files.iter().map(|file| (file, suite.census(file))).collect();
    let [before, after] =
        [0, 1].map(|side| counted.iter().flat_map(move |(_, census)| census[side].tests.iter().copied()));
    let (gone, added) = differences(before, after);
    let (mut files, mut carried, mut changes_source) = (Vec::new(), Vec::new(), false);
    for (file, [old, new]) in counted.iter().filter(|_| added.len() > gone.len()) {
        let (_, own) = differences(old.tests.iter().copied(), new.tests.iter().copied());
        let has_new = own.iter().any(|test| added.contains(test));
        if has_new {
            files.push(file.version());
        }
        if suite.has(file) || !definition::put_back(change, file).is_empty() {
            carried.extend(file.applied());
            continue;
        }
        let [old, new] = suite::parts(file);
        changes_source |= old.source.trim_end() != new.source.trim_end() || old.source.is_empty();
        match &file.before {
            // Tests inside a file that the target lacks cannot pass there.
            None if has_new => return None,
            Some(before) if old.tests != new.tests => {
                carried.push(Edit::Write(before.entry.clone(), old.with_tests_of(&new)))
            }
            _ => {}
        }
    }
    (!files.is_empty()).then(|| NewTests {
        files,
        count: added.len(),
        carried: changes_source.then_some(carried),
    })
}
