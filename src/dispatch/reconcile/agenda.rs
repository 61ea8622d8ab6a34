//! What the reconciler tells the dispatcher to do.

use std::time::Duration;

use crate::team::{Command, Duty, RunEvent, TaskId, Team, TurnFailureKind};
use crate::unit::UnitId;

/// One thing for the dispatcher to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Record(RunEvent),
    /// A failed turn, to which the ship's log is still to be added.
    Overdue(TaskId, Duty, TurnFailureKind),
    /// With how long the budgets let the turn take, if they limit that.
    Launch(TaskId, Duty, Option<Duration>),
    Stop(UnitId),
    Close(UnitId),
    /// Hand these passed tasks to the run's delivery.
    Deliver(Vec<TaskId>),
    /// See what has become of the work that was delivered.
    Poll,
    /// Preview its submission: make the trial merge, and the extra check runs.
    Try(TaskId),
    /// Something that the orchestrator would do by hand.
    Order(Command),
}

impl Action {
    /// The ship that has ended its turn with no result and no fault, if that is what this is about.
    pub fn finds_at_rest(&self, team: &Team) -> Option<UnitId> {
        match self {
            Self::Record(RunEvent::TurnFailed { failure, .. })
                if !matches!(failure.why, TurnFailureKind::Exited { code: Some(0), .. }) =>
            {
                None
            }
            Self::Record(_) => self.disturbs(team),
            _ => None,
        }
    }

    /// The ship that this would nudge, stop or close.
    pub fn disturbs(&self, team: &Team) -> Option<UnitId> {
        match self {
            Self::Stop(ship) | Self::Close(ship) => Some(ship.clone()),
            Self::Overdue(task, duty, _)
            | Self::Record(RunEvent::Nudged { task, duty } | RunEvent::TurnFailed { task, duty, .. }) => {
                Some(team.ship_for(task, *duty).id)
            }
            _ => None,
        }
    }
}

/// What a pass is to do.
#[derive(Debug, Default)]
pub struct Agenda {
    pub actions: Vec<Action>,
    /// Whether anything will move without the Council, besides those.
    pub moving: bool,
}
