//! The flags on a task's submission, and which of them have been accepted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Reason, Status, Task, TaskId, TaskSpec, Team};
use crate::flags::{ChangeSummary, Evidence, Flag, Kind, PutBack, Terms};
use crate::unit::Party;

/// Somebody's word that a flag is no fault. It holds for as long as those files stay as they were.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acceptance {
    pub kind: Kind,
    pub versions: BTreeSet<String>,
    pub by: Party,
    pub reason: String,
}

/// One flag of a submission, as it stands.
#[derive(Clone, Copy)]
pub struct Raised<'t> {
    /// Counted from 1.
    pub number: usize,
    pub flag: &'t Flag,
    pub accepted: Option<&'t Acceptance>,
}

impl Raised<'_> {
    /// Whether it keeps the task from passing.
    pub fn is_open(&self) -> bool {
        self.flag.kind().must_be_accepted() && self.accepted.is_none()
    }
}

impl Task {
    /// What was found when its latest submission was compared with the target.
    pub fn change_summary(&self) -> Option<&ChangeSummary> {
        self.submission.as_ref()?.change_summary.as_ref()
    }

    /// The grade of that submission, once it has one.
    pub fn evidence(&self) -> Option<&Evidence> {
        self.change_summary()?.evidence.as_ref()
    }

    /// The flags of that submission.
    pub fn flags(&self) -> impl Iterator<Item = Raised<'_>> {
        self.change_summary()
            .into_iter()
            .flat_map(|change_summary| change_summary.flags.iter().zip(1..))
            .map(|(flag, number)| Raised { number, flag, accepted: self.acceptance_of(flag) })
    }

    /// The word by which `flag` has been accepted, on this submission or an earlier one.
    pub(in crate::team) fn acceptance_of(&self, flag: &Flag) -> Option<&Acceptance> {
        self.acceptances
            .iter()
            .rfind(|word| word.kind == flag.kind() && flag.versions.is_subset(&word.versions))
    }

    /// Whether it is flagged for a secret that the Council has not accepted.
    pub fn holds_a_secret(&self) -> bool {
        self.open_flags().any(|raised| raised.flag.kind() == Kind::Secret)
    }

    /// The flags that keep it from passing.
    pub fn open_flags(&self) -> impl Iterator<Item = Raised<'_>> {
        self.flags().filter(Raised::is_open)
    }

    /// Whether its review waits for the dispatcher's extra check runs.
    pub fn is_untried(&self) -> bool {
        self.status == Status::InReview
            && self.change_summary().is_some_and(|change_summary| change_summary.untried)
    }

    /// Whether it is stopped until the Council answers for its flags.
    pub fn awaits_acceptance(&self) -> bool {
        matches!(self.reason, Some(Reason::OpenFlags { .. }))
    }

    /// Whether its developer found that nothing needed changing, and no earlier work of it has landed.
    pub fn is_unchanged(&self) -> bool {
        self.flags().any(|raised| raised.flag.kind() == Kind::Empty)
            && self.versions.iter().all(|version| version.landed_as.is_none())
    }

    /// Why it stops, if a flag is open. Once none is, it goes on to `then`.
    pub(in crate::team) fn stopped_by_flags(&self, then: Status) -> Option<Reason> {
        let kinds: Vec<_> = self.open_flags().map(|raised| raised.flag.kind()).collect();
        (!kinds.is_empty()).then_some(Reason::OpenFlags { kinds, then })
    }
}

impl Team {
    /// What a change for `task` is held to.
    pub fn terms(&self, task: &Task) -> Terms {
        let TaskSpec { title, description, criteria, .. } = &task.spec;
        let wording: Vec<&str> =
            [title].into_iter().chain(description).chain(criteria).map(String::as_str).collect();
        Terms {
            wording: wording.join("\n"),
            old_files: self.old_files.clone(),
            frozen: task.frozen_tests().map(|(tests, _)| tests.files.clone()).unwrap_or_default(),
            checks: self.checks(task).cloned().collect(),
            touches: task.spec.touches.clone(),
            folder: self.charter.folder.iter().map(|folder| folder.to_string_lossy()).collect(),
            tests: self.charter.tests.clone(),
        }
    }

    /// Has later tasks held to the tests that `id` has altered, which is landing. Once the old versions fail, they are dropped.
    pub(super) fn keep_old_files_of(&mut self, id: &TaskId) {
        match self.task(id).and_then(|task| task.change_summary()?.put_back.clone()) {
            Some(PutBack::Passed(files)) => {
                for (path, entry) in files {
                    self.old_files.entry(path).or_insert(entry);
                }
            }
            Some(PutBack::Failed) => self.old_files.clear(),
            None => {}
        }
    }
}
