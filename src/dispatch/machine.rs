//! Where a ship is: on this machine, or on a host. The dispatcher treats both alike.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::host::{HostError, HostName};
use crate::base::time::Time;
use crate::ship::ShipError;
use crate::ship::run_spec::RunSpec;
use crate::ship::time_limit::TimeLimit;
use crate::team::{Assignment, Run, TurnFailure};
use crate::unit::UnitId;
use crate::worktree::{Setup, WorktreeError};

/// What can be seen of a ship.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ShipState {
    /// Its host is disconnected, so nothing is known of it.
    Unreachable,
    /// It has no record, or has been closed.
    Gone,
    /// The dispatcher is starting, stopping or closing it.
    Busy,
    /// It exists, but this turn's command has not been run.
    Unlaunched,
    Paused,
    /// A person has taken it, or has lately typed in its pane.
    Attended {
        is_taken: bool,
    },
    Working,
    /// Its launcher is running its checks.
    Checking,
    /// Its agent ended a turn at this time; with a failed turn, because its model could not be reached.
    Idle(Time, Option<TurnFailure>),
    /// It has needed this from the Council since this time.
    Asking(Time, String),
    /// Its governor has given up on it, though it runs on.
    Stuck(TurnFailure),
    Exited(TurnFailure),
}

impl ShipState {
    /// Takes its times from a clock that read `theirs` to one that read `ours`.
    pub fn convert(&mut self, theirs: Time, ours: Time) {
        match self {
            Self::Idle(since, _) | Self::Asking(since, _) if *since != Time::default() => {
                *since = since.converted(theirs, ours)
            }
            _ => {}
        }
    }
}

/// Whether ships can be sent to a host.
#[derive(Clone, Copy, PartialEq)]
pub enum HostState {
    Up,
    Down,
    /// It has been down for too long to wait for.
    GivenUp,
}

/// One turn to start, with as much of what it needs as means the same on any machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Turn {
    pub ship: UnitId,
    pub number: u32,
    pub spec: RunSpec,
    pub setup: Setup,
    /// The name under which the run keeps worktrees warm, if it does.
    pub pool: Option<String>,
    pub time_limit: TimeLimit,
}

/// Why a machine did not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum MachineError {
    #[error(transparent)]
    Ship(#[from] ShipError),
    #[error("{0} {1}")]
    Host(HostName, HostError),
}

/// Somewhere that ships run. Asking it anything twice does no harm.
pub trait Machine: Sync {
    /// What can be seen of the ship of `assignment`.
    fn observe(&self, run: Run, assignment: &Assignment) -> ShipState;

    /// Makes the ship's worktree ready and starts its command, unless `run` has gone past that turn.
    fn launch(&self, run: Run, turn: Turn) -> Result<(), MachineError>;

    /// Ends the processes of `ships`, and keeps their worktrees.
    fn stop(&self, ships: &[UnitId]) -> Result<(), MachineError>;

    /// Ends `ship`, and gives up its worktree.
    fn close(&self, ship: &UnitId) -> Result<(), MachineError>;

    /// Whether ships can be sent to it.
    fn state(&self) -> HostState {
        HostState::Up
    }

    /// Called on each pass, once the journal has been read, with how long the dispatcher was awake since the last.
    fn keep_up(&self, _awake: Duration) {}
}

/// A run's machines, by the name that [`Assignment::host`] gives: `None` is this one.
pub type Machines<'m> = HashMap<Option<HostName>, &'m dyn Machine>;

impl MachineError {
    /// Whether its host is out of reach, so that what was asked may or may not have been done.
    pub fn is_unanswered(&self) -> bool {
        matches!(self, Self::Host(_, HostError::NotConnected))
    }

    /// If no worktree could be made ready, for another reason than a full disk: whether something hung.
    pub fn in_tooling(&self) -> Option<bool> {
        match self {
            Self::Ship(ShipError::Worktree(WorktreeError::DiskFull { .. })) => None,
            Self::Ship(ShipError::Worktree(error)) => Some(error.is_a_hang()),
            Self::Host(_, HostError::Worktree { hung, .. }) => Some(*hung),
            _ => None,
        }
    }
}
