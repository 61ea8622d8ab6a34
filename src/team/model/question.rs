//! All that a team waits for the Council to answer.
//!
//! A question follows from the journal, and so does its id. The decision request that is filed under that id only
//! shows it to a person, and is never read for its meaning.

use serde::{Deserialize, Serialize};

use super::budget::{Overrun, Used};
use super::findings::Origin;
use super::{Halt, Role, Status, Task, TaskId, Team};
use crate::decision::DecisionId;
use crate::harness::Limit;

/// One thing that the Council is asked.
pub struct Question<'t> {
    pub id: DecisionId,
    /// The task that a denial defers. With none, a denial ends the run.
    pub task: Option<&'t Task>,
    pub kind: QuestionKind<'t>,
}

/// What a [`Question`] asks.
#[derive(Clone, Copy)]
pub enum QuestionKind<'t> {
    /// How a blocked or locked task should go on.
    Stuck(&'t Task),
    /// Whether a task may go on with its open flags.
    Flags(&'t Task),
    /// Whether the run may go on after a halt, which comes with its log.
    Halt(&'t Halt, &'t str),
    /// The dispatcher's concern of this number.
    Concern(u32, &'t Concern),
}

/// What the dispatcher has run into and cannot settle. It holds up only the work that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Concern {
    /// A failed sign-in or an empty balance, which no waiting will fix.
    Account { runner: String, limit: Limit },
    /// The budget of a task, or with none of the run, is spent.
    Budget { task: Option<TaskId>, overrun: Overrun, used: Used },
    /// Under a budget in money, a runner has finished a turn and reported no cost.
    Unpriced { runner: String },
    /// Every host of this role has been out of reach for too long.
    NoHost { role: Role },
    /// The task cannot land while these files have uncommitted changes in the worktree that has the target.
    Edited { task: TaskId, root: std::path::PathBuf, files: Vec<String> },
    /// The task's pull request could not be read, several times in a row.
    Unreadable { task: TaskId, said: String },
}

impl Concern {
    /// The runner on which nothing starts meanwhile.
    pub fn runner(&self) -> Option<&str> {
        match self {
            Self::Account { runner, .. } | Self::Unpriced { runner } => Some(runner),
            Self::Budget { .. } | Self::NoHost { .. } | Self::Edited { .. } | Self::Unreadable { .. } => None,
        }
    }

    /// The one task that it is about.
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Budget { task, .. } => task.as_ref(),
            Self::Edited { task, .. } | Self::Unreadable { task, .. } => Some(task),
            Self::Account { .. } | Self::Unpriced { .. } | Self::NoHost { .. } => None,
        }
    }

    /// Whether it is about the budget of `task`, or with none of the run.
    pub fn is_about_budget_of(&self, task: Option<&TaskId>) -> bool {
        matches!(self, Self::Budget { .. }) && self.task() == task
    }
}

impl Team {
    /// Every question that is open.
    pub fn questions(&self) -> impl Iterator<Item = Question<'_>> {
        let of_tasks = self.tasks.underway().filter(|task| task.asks_the_council).map(|task| Question {
            id: self.task_question_id(task),
            task: Some(task),
            kind: if task.awaits_acceptance() {
                QuestionKind::Flags(task)
            } else {
                QuestionKind::Stuck(task)
            },
        });
        let of_halt = self.halted.iter().map(|(halt, log)| Question {
            id: self.halt_question_id(self.halts),
            task: None,
            kind: QuestionKind::Halt(halt, log),
        });
        let of_concerns = self.concerns.iter().map(|(number, concern)| Question {
            id: self.concern_question_id(*number),
            task: concern.task().and_then(|id| self.task(id)),
            kind: QuestionKind::Concern(*number, concern),
        });
        of_tasks.chain(of_halt).chain(of_concerns).filter(|_| self.ended.is_none())
    }

    /// The open question with this id.
    pub fn question(&self, id: &DecisionId) -> Option<Question<'_>> {
        self.questions().find(|question| question.id == *id)
    }

    /// The id of the question that was asked when `task` last stopped.
    pub fn task_question_id(&self, task: &Task) -> DecisionId {
        DecisionId::of(&format!("{}/{} {}", self.id(), task.id(), task.stops))
    }

    /// The id of the question about the run's halt of this number.
    pub fn halt_question_id(&self, number: u32) -> DecisionId {
        DecisionId::of(&format!("{} {number}", self.id()))
    }

    /// The id of the question about the concern of this number.
    pub fn concern_question_id(&self, number: u32) -> DecisionId {
        DecisionId::of(&format!("{}/#{number}", self.id()))
    }

    /// Whether `task` waits for a person to commit or drop an edit.
    pub fn awaits_an_edit(&self, task: &Task) -> bool {
        self.concerns
            .values()
            .any(|concern| matches!(concern, Concern::Edited { task: own, .. } if own == task.id()))
    }

    /// The open concern that keeps `runner` from being used.
    pub fn concern_about(&self, runner: &str) -> Option<&Concern> {
        self.concerns.values().find(|concern| concern.runner() == Some(runner))
    }

    /// Whether the move that `task` has just made raises a question. By hand, most blocks are for the lead.
    pub(super) fn is_for_the_council(&self, task: &Task) -> bool {
        let is_routed = || {
            self.is_routed(task, Origin::Intent)
                || (self.charter.lead.id.is_council() && self.is_routed(task, Origin::Spec))
        };
        task.awaits_acceptance()
            || task.status == Status::Locked
            || (task.waits_for_the_council() && (self.is_run() || is_routed()))
    }

    pub(super) fn ask(&mut self, concern: Concern) {
        self.asked += 1;
        self.concerns.insert(self.asked, concern);
    }

    pub(super) fn settle(&mut self, number: u32, approved: bool) {
        match self.concerns.remove(&number) {
            Some(Concern::Account { runner, .. }) => self.clear_outage(&runner),
            Some(Concern::Budget { task, used, .. }) if approved => self.granted.push((task, used)),
            Some(Concern::Unpriced { runner }) if approved => self.uncounted.push(runner),
            _ => {}
        }
    }
}
