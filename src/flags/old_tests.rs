//! Running the checks on a change with all that is not its source put back. Which runs are needed is pure, and the caller
//! makes them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::change::{self, Change, File};
use super::part::{Part, Parted};
use super::suite::{self, Suite};
use super::{Detail, Flag, Terms, definition};
use crate::checks::{Ending, ReceiptId, Ruling};
use crate::git::{Checkout, Commit, Edit, Entry, GitError};

/// Files as they were before a change, by path. One that did not exist has no entry.
pub type OldFiles = BTreeMap<String, Option<Entry>>;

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

/// How the checks went with the old files put back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PutBack {
    /// They passed. So later changes can be held to these old files too, in case this one has weakened them.
    Passed(OldFiles),
    Failed,
}

/// The runs of one change.
pub struct OldTests {
    base: Commit,
    commit: Commit,
    /// The tests that it alters, and what defines the checks.
    own: Restoring,
    /// Those that earlier changes altered.
    earlier: Restoring,
    /// Its data, which may be what decides a test. These are tried apart, since they may also be what it has broken.
    strays: Restoring,
    /// What takes out its new tests, which may need the helpers that were put back.
    without_new: Vec<Edit>,
}

/// Some files to put back.
#[derive(Clone, Default)]
struct Restoring {
    versions: Vec<(String, String)>,
    edits: Vec<Edit>,
    /// Those that are put back whole, and under the same name.
    whole: OldFiles,
}

impl Restoring {
    fn add(&mut self, file: &File, edits: Vec<Edit>) {
        if edits == file.reverted() && file.sides().all(|side| side.path() == file.path()) {
            self.whole.insert(file.path().to_owned(), file.before.as_ref().map(|side| side.entry.clone()));
        }
        self.versions.push(file.version());
        self.edits.extend(edits);
    }

    fn of(files: &OldFiles) -> Self {
        let edit = |(path, entry): (&String, &Option<Entry>)| {
            entry.clone().map_or(Edit::Remove(path.clone()), Edit::Put)
        };
        let versions = files.keys().map(|path| change::unversioned(path)).collect();
        Self { versions, edits: files.iter().map(edit).collect(), whole: OldFiles::new() }
    }

    fn and(&self, other: &Self) -> Self {
        let (versions, edits) =
            ([&self.versions[..], &other.versions].concat(), [&self.edits[..], &other.edits].concat());
        Self { versions, edits, whole: OldFiles::new() }
    }

    fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

impl OldTests {
    /// `None` if `change` calls for no such run.
    pub(super) fn of(change: &Change, parted: &Parted, suite: &Suite, terms: &Terms) -> Option<Self> {
        let (mut own, mut strays, mut without_new) = (Restoring::default(), Restoring::default(), Vec::new());
        for file in &change.files {
            match definition::put_back(change, file) {
                defining if !defining.is_empty() => own.add(file, defining),
                _ if suite.is_altered_by(file) => own.add(file, with_old_tests(file, suite)),
                _ if terms.frozen.iter().any(|path| path == file.path()) => {}
                // Its own tests could make the tester's pass, as by leaving a mock in place.
                _ if !terms.frozen.is_empty() && suite.has(file) => {
                    strays.add(file, with_old_tests(file, suite))
                }
                _ => without_new.extend(with_old_tests(file, suite)),
            }
        }
        for file in parted.strays() {
            strays.add(file, file.reverted());
        }
        let has_source = parted.rewritten().next().is_some() || parted.has(Part::Data);
        let earlier = if has_source { Restoring::of(&terms.old_files) } else { Restoring::default() };
        let (base, commit) = (change.base.clone(), change.commit.clone());
        (!(own.is_empty() && earlier.is_empty() && strays.is_empty())).then_some(Self {
            base,
            commit,
            own,
            earlier,
            strays,
            without_new,
        })
    }

    /// Makes the runs. `check` runs the checks on a commit, and gives the first that fails.
    pub fn run<E: From<GitError>>(
        self,
        repository: &Checkout,
        check: &mut dyn FnMut(&Commit) -> Result<Option<FailedCheck>, E>,
    ) -> Result<(Option<Flag>, PutBack), E> {
        let mut check_with = |commit: &Commit, edits: &[Edit]| check(&repository.commit_with(commit, edits)?);
        let mut put_back = PutBack::Passed(self.own.whole.clone());
        let mut tried = self.own.and(&self.earlier);
        let mut red = self.failure(&tried, &mut check_with, &mut put_back)?;
        // What earlier changes altered may have stopped passing before this one.
        if red.is_some() && !self.earlier.is_empty() && check_with(&self.base, &self.earlier.edits)?.is_some()
        {
            tried = self.own.clone();
            red = self.failure(&tried, &mut check_with, &mut put_back)?;
        }
        if red.is_none() && !self.strays.is_empty() {
            tried = self.own.and(&self.strays);
            red = self.failure(&tried, &mut check_with, &mut PutBack::Failed)?;
        }
        let Some(red) = red else { return Ok((None, put_back)) };
        // The old tests are not blamed for what fails in a new worktree whichever tests it has.
        let detail = match check_with(&self.commit, &[])? {
            None => Detail::OldTestsFail { red },
            // It has altered no test, and the landing will hold it for that failure.
            Some(_) if self.own.is_empty() => return Ok((None, PutBack::Passed(OldFiles::new()))),
            Some(red) => Detail::Untried { red },
        };
        Ok((Flag::on(tried.versions, detail), put_back))
    }

    /// How the checks fail with `files` put back, unless only the new tests do. Any failure is noted in `put_back`.
    fn failure<E>(
        &self,
        files: &Restoring,
        check_with: &mut impl FnMut(&Commit, &[Edit]) -> Result<Option<FailedCheck>, E>,
        put_back: &mut PutBack,
    ) -> Result<Option<FailedCheck>, E> {
        if files.is_empty() {
            return Ok(None);
        }
        let Some(red) = check_with(&self.commit, &files.edits)? else { return Ok(None) };
        *put_back = PutBack::Failed;
        let is_of_old_tests = self.without_new.is_empty()
            || check_with(&self.commit, &[&self.without_new[..], &files.edits].concat())?.is_some();
        Ok(is_of_old_tests.then_some(red))
    }
}

fn with_old_tests(file: &File, suite: &Suite) -> Vec<Edit> {
    if file.before.as_ref().map_or_else(|| suite.has(file), |before| suite.holds(before.path())) {
        return file.reverted();
    }
    let [old, new] = suite::parts(file);
    let after = file.after.iter().filter(|_| old.tests != new.tests);
    after.map(|after| Edit::Write(after.entry.clone(), new.with_tests_of(&old))).collect()
}
