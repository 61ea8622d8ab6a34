//! Whom a team's dispatcher has sent where.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::placement::RemoteHistory;
use super::{Choice, Role, Runner, SeatName, Task, TaskId, Team, TurnFailure, TurnFailureKind};
use crate::base::host::HostName;
use crate::base::name::{digest, words};
use crate::base::time::Time;
use crate::driver::ToolKind;
use crate::harness::HarnessName;
use crate::ship::permissions::Permissions;
use crate::unit::{Handle, Party, UnitId};

/// How often a ship is started again after failing, before its task is blocked.
pub const RETRIES: u32 = 2;
/// With the longest backoff, this many outages in a row are about a day.
pub const OUTAGES: u32 = 100;
/// How often the machine or the project's set-up is tried, before the Council is asked.
pub const TRIES: u32 = 5;

words! {
    /// What a ship is sent to do with a task.
    Duty { WriteTests = "write-tests", Develop = "develop", Review = "review", Test = "test", Inspect = "inspect" }
}

/// What the dispatcher spawns for a role.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoleConfig {
    pub role: Role,
    pub harness: Option<HarnessName>,
    pub agent: Option<String>,
    pub command: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub args: Vec<String>,
    /// What an ACP agent may do without the Council, if not the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<ToolKind>>,
    #[serde(flatten)]
    pub permissions: Permissions,
    /// What takes over, in order, when this is at a limit or has used up its attempts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<RoleConfig>,
    /// Where it may run. With none, that is this machine.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostName>,
}

/// Where an assignment stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum AssignmentState {
    Running,
    /// It had a failed turn, and keeps its seat until it is started again.
    Retrying,
    /// The task has moved on.
    Over,
}

/// One duty of one task. The same ship serves every turn of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub duty: Duty,
    pub ship: Party,
    pub seat: SeatName,
    pub turn: u32,
    pub state: AssignmentState,
    /// When that state began, or last ceased to wait for the Council.
    pub since: Time,
    pub failures: u32,
    pub outages: u32,
    /// How many failed turns in a row were the machine's.
    pub false_starts: u32,
    /// How often it has left before its checks had finished, and had to come back.
    pub early_exits: u32,
    /// What this turn runs on. A journal from before fallbacks does not say.
    pub choice: Option<Choice>,
    /// What the turn before ran on, if that was something else.
    pub took_over_from: Option<Runner>,
    pub remote_history: RemoteHistory,
    /// The ranks of the runners that have used up their attempts.
    pub exhausted: Vec<usize>,
    /// Whether this turn tests whether its runner's limit is over.
    pub probes: bool,
    /// How much of this turn the machine was asleep.
    pub slept: Duration,
    pub nudges: Vec<Time>,
    pub failure: Option<TurnFailure>,
    /// What it needs from the Council.
    pub stalled: Option<String>,
}

impl Assignment {
    /// An assignment that has yet to have its first turn.
    pub(super) fn unstarted(duty: Duty, ship: Party, seat: SeatName) -> Self {
        Self {
            duty,
            ship,
            seat,
            turn: 0,
            state: AssignmentState::Over,
            since: Time::default(),
            failures: 0,
            outages: 0,
            false_starts: 0,
            early_exits: 0,
            choice: None,
            took_over_from: None,
            remote_history: RemoteHistory::default(),
            exhausted: Vec::new(),
            probes: false,
            slept: Duration::ZERO,
            nudges: Vec::new(),
            failure: None,
            stalled: None,
        }
    }

    /// When it may be started again: at once after a failure, and ever later after each fault of the machine.
    /// A limit is waited out by its runner, where that is known.
    pub fn retry_at(&self, backoff: Duration) -> Time {
        let waits = match &self.failure {
            Some(last) if last.why.is_the_machines() => self.false_starts,
            Some(last) if last.outage && self.choice.is_none() => self.outages,
            _ => 0,
        };
        self.since.plus(delay(backoff, waits))
    }

    /// Whether it holds a seat, or has yet to show that its runner's limit is over.
    pub(super) fn is_open(&self) -> bool {
        self.state != AssignmentState::Over || self.probes
    }

    /// What this turn runs on, if that is known.
    pub fn runner(&self) -> Option<&Runner> {
        self.choice.as_ref().map(|choice| &choice.runner)
    }

    /// Where this turn runs, if that is another machine.
    pub fn host(&self) -> Option<&HostName> {
        self.choice.as_ref()?.host.as_ref()
    }

    /// Whether this turn takes up the conversation of the last. It does unless that one went wrong.
    pub fn resumes(&self) -> bool {
        self.turn > 1
            && self.took_over_from.is_none()
            && self.failure.as_ref().is_none_or(|last| last.why.leaves_a_conversation())
    }

    pub(super) fn fail_turn(&mut self, failure: TurnFailure, now: Time) {
        self.false_starts = match failure.why {
            // Trying again would only take as long again.
            TurnFailureKind::NotStarted { hung: true } => TRIES,
            _ if failure.why.is_the_machines() => self.false_starts + 1,
            _ => 0,
        };
        match failure.why {
            TurnFailureKind::Budget | TurnFailureKind::Stopped | TurnFailureKind::HostLost { .. } => {}
            TurnFailureKind::LeftChecks if failure.outage => self.early_exits += 1,
            _ if failure.why.is_the_machines() => {}
            _ if failure.outage => self.outages += 1,
            _ => self.failures += 1,
        }
        (self.state, self.since, self.probes) = (AssignmentState::Retrying, now, false);
        (self.failure, self.stalled) = (Some(failure), None);
    }
}

/// How long to wait after this many failures in a row that were nobody's fault.
pub fn delay(backoff: Duration, failures: u32) -> Duration {
    const LONGEST: Duration = Duration::from_secs(900);
    failures
        .checked_sub(1)
        .map_or(Duration::ZERO, |times| backoff.saturating_mul(1 << times.min(20)).min(LONGEST))
}

impl Task {
    /// The latest assignment for `duty`.
    pub fn assignment(&self, duty: Duty) -> Option<&Assignment> {
        self.assignments.iter().find(|assignment| assignment.duty == duty)
    }

    /// The ship that owns it, if the dispatcher made the last claim.
    pub fn ship(&self) -> Option<&Party> {
        let ship = &self.assignment(Duty::Develop)?.ship;
        (self.owner.is_some() && self.authors.last() == Some(&ship.id)).then_some(ship)
    }

    pub(super) fn end_assignments(&mut self, at: Time) {
        for assignment in
            self.assignments.iter_mut().filter(|assignment| assignment.state != AssignmentState::Over)
        {
            (assignment.state, assignment.since, assignment.stalled) = (AssignmentState::Over, at, None);
            (assignment.failures, assignment.outages, assignment.false_starts, assignment.early_exits) =
                (0, 0, 0, 0);
        }
    }
}

impl Team {
    /// Every assignment that there has been, with its task.
    pub fn assignments(&self) -> impl Iterator<Item = (&Task, &Assignment)> {
        self.tasks.iter().flat_map(|task| task.assignments.iter().map(move |assignment| (task, assignment)))
    }

    /// What `unit` was dispatched for, if it is one of the dispatcher's ships.
    pub fn assignment_of(&self, unit: &UnitId) -> Option<(&Task, &Assignment)> {
        let task = self.tasks.by_ship(unit)?;
        Some((task, task.assignments.iter().find(|assignment| assignment.ship.id == *unit)?))
    }

    /// Whether `unit` is a ship whose turn is over. The dispatcher starts it again if there is more to do.
    pub fn has_dismissed(&self, unit: &UnitId) -> bool {
        self.assignment_of(unit).is_some_and(|(_, assignment)| assignment.state == AssignmentState::Over)
    }

    /// The ship for a duty. Its names follow from the task's, so a crash cannot make a second.
    pub fn ship_for(&self, task: &TaskId, duty: Duty) -> Party {
        let key = digest(format!("{}/{task}/{duty}", self.id()));
        let team = self.id().tail();
        let tail = if duty == Duty::Develop { team.to_owned() } else { format!("{team}-{duty}") };
        let handle =
            format!("{task}-{tail}").parse().unwrap_or_else(|_| Handle::like(&format!("{:.8}-{tail}", key)));
        Party { id: UnitId::derived(&key), handle }
    }

    /// What to spawn for `role`. One that the plan leaves out is run like the developers, or to write tests first, like the reviewers.
    pub fn role_config(&self, role: Role) -> Option<&RoleConfig> {
        let of = |role| self.charter.role_configs.iter().find(|role_config| role_config.role == role);
        let like_reviewers = || of(Role::Reviewer).filter(|_| role == Role::Tester && self.has_tests_first());
        of(role).or_else(like_reviewers).or_else(|| of(Role::Developer))
    }
}
