//! All that the reconciler is told, besides the team.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::base::host::HostName;
use crate::base::time::Time;
use crate::dispatch::machine::{HostState, ShipState};
use crate::hub::settings::Settings;
use crate::team::model::budget::ShipUsage;
use crate::team::{Assignment, Role, Runner, SeatName, Task, TaskId, Team};
use crate::unit::UnitId;

/// Whether passed work can be delivered, and whether what has been is due a poll.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DeliveryState {
    #[default]
    Idle,
    PollDue,
    Polling,
    /// Its destination has failed, and is left alone for now.
    Resting,
}

/// How a person's uncommitted edit stands, which a task waits for.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Gone,
    /// It was saved lately, so it may soon be committed.
    InHand,
    Left,
}

/// How long the dispatcher waits for each kind of thing.
#[derive(Clone, Copy, Default)]
pub struct Timeouts {
    pub deadline: Duration,
    pub patience: Duration,
    pub backoff: Duration,
    pub fallback_after: Duration,
}

/// All that a pass knows, besides the team.
#[derive(Default)]
pub struct Observations {
    pub now: Time,
    pub timeouts: Timeouts,
    pub ships: HashMap<UnitId, ShipState>,
    pub hosts: HashMap<HostName, HostState>,
    /// The seats of live members who were enrolled by hand, and look after themselves.
    pub by_hand: Vec<SeatName>,
    /// What each role runs on, the first choice first.
    pub runners: HashMap<Role, Vec<Runner>>,
    /// The probes whose model has answered.
    pub answered: HashSet<UnitId>,
    /// What each ship has used, if there is a budget.
    pub usage: HashMap<UnitId, ShipUsage>,
    /// For a ship that seems overdue, when its time began: after set-up and any pause, and less its checks.
    pub clocks: HashMap<UnitId, Time>,
    /// The tasks that are being landed, if a landing is under way.
    pub landing: Option<Vec<TaskId>>,
    /// The tasks whose submissions are being previewed.
    pub trying: Vec<TaskId>,
    /// The tasks that are not known to merge, each with whether it waits for another that it conflicts with.
    pub unmerged: HashMap<TaskId, bool>,
    /// How many checks may run at once.
    pub places: usize,
    /// The files that running developers have changed so far.
    pub changing: HashMap<TaskId, Vec<String>>,
    /// The edit that each concern of that kind is about, by its number.
    pub edits: HashMap<u32, Edit>,
    pub delivery: DeliveryState,
    /// The tasks that have passed, and cannot land until something else has happened.
    pub waiting: Vec<TaskId>,
    /// Whether worktrees are reused, and the ships whose worktrees are about to come free.
    pub reuse: bool,
    pub closing: Vec<UnitId>,
    /// Whether an orchestrator opens the waves of a governed run, and not the dispatcher.
    pub stepwise: bool,
}

impl Observations {
    /// All that there may be anything to do about: those that are open, and those whose ships were seen.
    pub(super) fn assignments<'t>(&self, team: &'t Team) -> Vec<(&'t Task, &'t Assignment)> {
        team.open_assignments(&self.ships.keys().collect())
    }

    pub(super) fn is_landing(&self, task: &Task) -> bool {
        self.landing.iter().flatten().any(|id| id == task.id())
    }

    pub(super) fn of(&self, ship: &UnitId) -> &ShipState {
        self.ships.get(ship).unwrap_or(&ShipState::Gone)
    }
}

impl Timeouts {
    /// As the plan of `team` has it, or else the settings.
    pub fn of(team: &Team, settings: &Settings) -> Self {
        let deadline = team.charter.deadline.unwrap_or(settings.run_deadline);
        Self {
            deadline,
            patience: settings.run_patience,
            backoff: settings.run_backoff,
            fallback_after: settings.run_fallback_after,
        }
    }
}
