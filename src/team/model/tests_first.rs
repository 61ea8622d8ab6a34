//! Acceptance tests that a tester writes from a task alone, before its developer begins.

use serde::{Deserialize, Serialize};

use super::{Duty, Role, Status, Task, TaskId, Team};
use crate::flags::FrozenTests;

/// Where a task's acceptance tests stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "camelCase")]
pub enum TestsFirst {
    Due,
    Written {
        tests: FrozenTests,
        /// The tester's.
        summary: String,
        /// Why the developer holds that one is wrong, if it does.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dispute: Option<String>,
    },
    /// With the tester's reason.
    Untestable {
        reason: String,
    },
    /// The tester's turns came to nothing.
    Missing,
}

impl Task {
    /// Whether a tester is to have the next turn, or has it now.
    pub fn awaits_tests(&self) -> bool {
        self.tests_first == Some(TestsFirst::Due) && self.authors.is_empty()
    }

    /// The tests that its work must pass as they are, and the developer's dispute of them.
    pub fn frozen_tests(&self) -> Option<(&FrozenTests, Option<&str>)> {
        let has_landed = self.versions.iter().any(|version| version.landed_as.is_some());
        match self.tests_first.as_ref().filter(|_| !has_landed)? {
            TestsFirst::Written { tests, dispute, .. } => Some((tests, dispute.as_deref())),
            _ => None,
        }
    }

    /// Whether its tests are being written, or wait for a developer.
    pub fn is_with_its_tests_alone(&self) -> bool {
        let has_had_its_tester =
            self.status == Status::Pending && self.assignment(Duty::WriteTests).is_some();
        self.status == Status::WritingTests || (has_had_its_tester && !self.awaits_tests())
    }
}

impl Team {
    /// Whether the dispatcher's testers write each task's tests first.
    pub fn has_tests_first(&self) -> bool {
        self.charter.tests.first && self.charter.governed.is_none()
    }

    /// Has `id` begin with a tester's turn if it has criteria, and nobody has started on it.
    pub(super) fn call_for_tests(&mut self, id: &TaskId) {
        if self.has_tests_first() && self.seats.iter().any(|seat| seat.role == Role::Tester) {
            self.change(id, |task| {
                if task.assignments.is_empty() && task.authors.is_empty() {
                    task.tests_first = (!task.spec.criteria.is_empty()).then_some(TestsFirst::Due);
                }
            });
        }
    }
}
