//! What the dispatcher asks the Council while the rest of the run goes on.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::budget::{Overrun, Used};
use super::{Role, TaskId, Team};
use crate::base::text::clip;
use crate::harness::Limit;

/// It holds up only the work that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Concern {
    /// A failed sign-in or an empty balance, which no waiting will mend.
    Account { runner: String, limit: Limit },
    /// The budget of a task, or with none of the run, is spent.
    Budget { task: Option<TaskId>, overrun: Overrun, used: Used },
    /// Under a budget in money, a runner has finished a turn and reported no cost.
    Unpriced { runner: String },
    /// Every host of this role has been out of reach for too long.
    NoHost { role: Role },
}

impl Concern {
    /// The runner on which nothing starts meanwhile.
    pub fn runner(&self) -> Option<&str> {
        match self {
            Self::Account { runner, .. } | Self::Unpriced { runner } => Some(runner),
            Self::Budget { .. } | Self::NoHost { .. } => None,
        }
    }

    /// The one task that it is about.
    pub fn task(&self) -> Option<&TaskId> {
        if let Self::Budget { task, .. } = self { task.as_ref() } else { None }
    }

    /// Whether it is about the budget of `task`, or with none of the run.
    pub fn is_about_budget_of(&self, task: Option<&TaskId>) -> bool {
        matches!(self, Self::Budget { .. }) && self.task() == task
    }

    /// What approving does.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Account { .. } => "Approve once that is put right.",
            Self::Budget { .. } => "Approve to grant the same again.",
            Self::NoHost { .. } => {
                "`fleet hosts` says why. The run goes on once one is back, or when it is resumed with others."
            }
            Self::Unpriced { .. } => {
                "Give it `prices` if it counts tokens. Approve to go on, with or without them."
            }
        }
    }
}

impl Team {
    /// The open question that keeps `runner` from being used.
    pub fn concern_about(&self, runner: &str) -> Option<&Concern> {
        self.concerns.values().find(|question| question.runner() == Some(runner))
    }

    pub(super) fn ask(&mut self, question: Concern) {
        self.asked += 1;
        self.concerns.insert(self.asked, question);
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

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Account { runner, limit } => write!(f, "`{}` has met {limit}", clip(runner, 200)),
            Self::Budget { task: Some(task), overrun, .. } => write!(f, "{task}'s {overrun}"),
            Self::Budget { overrun, .. } => write!(f, "The run's {overrun}"),
            Self::NoHost { role } => write!(f, "No host of the {role} role can be reached"),
            Self::Unpriced { runner } => {
                write!(f, "`{}` reports no cost, so the budget cannot count it", clip(runner, 200))
            }
        }
    }
}
