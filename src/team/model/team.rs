//! A team as its events have left it, and the questions that can be asked of that.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::budget::Used;
use super::governance::Governance;
use super::paged::{Lazy, Paged};
use super::tasks::{Mark, Tasks};
use super::trail::TrailEntry;
use super::{
    Assignee, Charter, Concern, Halt, Obstacle, Outage, Pause, Preset, Reason, Role, RunConfig, Seat,
    SeatName, Status, Task, TaskId, TeamId,
};
use crate::base::name::{Word, digest, words};
use crate::base::time::Time;
use crate::git::Commit;
use crate::mail::{Label, MessageId};
use crate::unit::{Party, UnitId};

words! {
    /// How a team ended.
    Outcome { Clean = "dissolved", Degraded = "degraded", Forced = "forced" }
}

/// A message that is waiting for an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenAction {
    pub message: MessageId,
    pub from: Party,
    pub to: Vec<Party>,
    pub thread: Label,
    pub task: Option<TaskId>,
}

/// Work that was noticed or asked for, and that nobody is held to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub by: Party,
    /// The task under review, for a deferred finding; none for a request.
    pub task: Option<TaskId>,
}

impl Note {
    /// What `fleet add --requested` takes. It follows from the text, so it means the same in any run.
    pub fn id(&self) -> String {
        format!("F-{:.5}", digest(&self.text))
    }
}

/// All that a team's journal says, as of its last line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Team {
    pub charter: Charter,
    pub seats: Vec<Seat>,
    pub tasks: Tasks,
    pub trail: Paged<TrailEntry>,
    #[serde(skip)]
    pub backlog: Lazy<Vec<Note>>,
    pub actions: Vec<OpenAction>,
    /// What the Council has told every task, the oldest first.
    pub orders: Vec<String>,
    /// Each sub-team, and the seat of its manager.
    pub children: Vec<(SeatName, TeamId)>,
    /// Why it is paused.
    pub paused: Option<Pause>,
    /// In a planning team, whether members may see each other's work yet.
    pub revealed: bool,
    pub echoes: usize,
    pub corrections: u32,
    /// Whether anything has been claimed, submitted, reviewed or accepted since the last correction cycle opened.
    pub(in crate::team) worked: bool,
    pub ended: Option<(Outcome, Option<Reason>)>,
    pub run_config: Option<RunConfig>,
    /// Present if it is governed.
    pub governance: Option<Governance>,
    /// Why nothing can land, and the log that shows it; and how often that has been so.
    pub halted: Option<(Halt, String)>,
    pub(in crate::team) halts: u32,
    /// The Council has stopped the run, until it is next resumed.
    pub stopped: bool,
    /// The unreviewed commits that the Council has let stay on the target.
    pub tolerated: Vec<Commit>,
    /// The limits that hold, by the name of their runner.
    pub outages: BTreeMap<String, Outage>,
    /// The dispatcher's open concerns by number, and how many it has raised.
    pub concerns: BTreeMap<u32, Concern>,
    pub(in crate::team) asked: u32,
    /// What each task, or the run, had used when its budget was last granted again; the latest is last.
    pub(super) granted: Vec<(Option<TaskId>, Used)>,
    /// The runners that the Council lets work under a budget, though they report no cost.
    pub uncounted: Vec<String>,
    /// The files in which a conflict has had to go back, so that tasks take turns in them.
    pub contested: BTreeSet<String>,
    /// The tests that landed tasks have altered, as they were before.
    pub(super) old_files: crate::flags::OldFiles,
    /// How many races have been lost.
    pub(super) losses: usize,
    /// How many submissions there have been.
    pub(super) submissions: usize,
    /// When the events that are being applied happened.
    pub clock: Time,
}

impl Team {
    /// A team with no seats or tasks yet.
    pub fn new(charter: Charter) -> Self {
        Self {
            governance: charter.governed.clone().map(|terms| Governance { terms, ..Governance::default() }),
            charter,
            seats: Vec::new(),
            tasks: Tasks::default(),
            trail: Paged::default(),
            backlog: Lazy::default(),
            actions: Vec::new(),
            orders: Vec::new(),
            children: Vec::new(),
            paused: None,
            revealed: false,
            echoes: 0,
            corrections: 0,
            worked: false,
            ended: None,
            run_config: None,
            halted: None,
            halts: 0,
            stopped: false,
            tolerated: Vec::new(),
            outages: BTreeMap::new(),
            concerns: BTreeMap::new(),
            asked: 0,
            granted: Vec::new(),
            uncounted: Vec::new(),
            contested: BTreeSet::new(),
            old_files: BTreeMap::new(),
            losses: 0,
            submissions: 0,
            clock: Time::default(),
        }
    }

    /// As its charter has it.
    pub fn id(&self) -> &TeamId {
        &self.charter.id
    }

    /// In one word.
    pub fn status(&self) -> &'static str {
        match (&self.ended, &self.paused) {
            (Some((outcome, _)), _) => outcome.word(),
            (None, Some(_)) => "paused",
            (None, None) => "active",
        }
    }

    /// The task of that id, in any letter case.
    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.tasks.by_id(id)
    }

    /// The task that somebody means by `name`: its id, or a beginning that no other id has. If there is no such task, this
    /// gives those that begin so.
    pub fn named_task(&self, name: &TaskId) -> Result<&Task, Vec<&TaskId>> {
        if let Some(task) = self.task(name) {
            return Ok(task);
        }
        let id = name.choose_among(self.tasks.iter().map(Task::id))?;
        self.task(id).ok_or_else(Vec::new)
    }

    /// The id of the task that `name` means, or else `name`.
    pub fn full_id(&self, name: TaskId) -> TaskId {
        self.named_task(&name).map_or(name.clone(), |task| task.id().clone())
    }

    /// Whether it is a governed run that was aborted, which can be resumed.
    pub fn is_aborted(&self) -> bool {
        self.governance.is_some() && matches!(self.ended, Some((Outcome::Forced, _)))
    }

    /// Every task but the final review.
    pub fn work(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| !task.id().is_final())
    }

    /// The first of `T1`, `T2` and so on that is free, counting from the number of tasks.
    pub fn free_id(&self) -> TaskId {
        let mut ids = (self.tasks.len() + usize::from(self.task(&TaskId::last()).is_none())..)
            .map(|number| TaskId::numbered('T', number));
        ids.find(|id| self.task(id).is_none()).unwrap_or_else(TaskId::last)
    }

    /// The seat of that name.
    pub fn seat(&self, name: &SeatName) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.name == *name)
    }

    /// The seat that `unit` holds.
    pub fn seat_of(&self, unit: &UnitId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.is_held_by(unit))
    }

    /// The seat that has claimed `task`.
    pub fn owner(&self, task: &Task) -> Option<&Seat> {
        self.seat(task.owner.as_ref()?)
    }

    /// Whoever has `task`: the ship that was sent for it, or else the holder of its seat.
    pub fn worker<'t>(&'t self, task: &'t Task) -> Option<&'t Party> {
        task.ship().or_else(|| self.owner(task)?.unit.as_ref())
    }

    /// What to call whoever has `task`.
    pub fn owner_label<'t>(&'t self, task: &'t Task) -> Option<&'t str> {
        task.ship().map(|ship| ship.handle.as_str()).or_else(|| Some(self.owner(task)?.label()))
    }

    /// The orchestrator, the lead and the members.
    pub fn insiders(&self) -> impl Iterator<Item = &Party> {
        [&self.charter.orchestrator, &self.charter.lead]
            .into_iter()
            .chain(self.seats.iter().flat_map(|seat| &seat.unit))
    }

    /// Whether `unit` is an insider, or a ship that was ever sent for it.
    pub fn includes(&self, unit: &UnitId) -> bool {
        self.insiders().any(|party| party.id == *unit) || self.assignment_of(unit).is_some()
    }

    /// The task that `unit` has in hand, or else its latest that is not done.
    pub fn task_of(&self, unit: &UnitId) -> Option<&Task> {
        if let Some((task, _)) = self.assignment_of(unit) {
            return Some(task);
        }
        let seat = self.seat_of(unit)?;
        let own =
            self.tasks.underway().filter(|task| task.is_started() && task.owner.as_ref() == Some(&seat.name));
        own.max_by_key(|task| task.status == Status::InProgress)
    }

    /// A role, a seat or a member, by name.
    pub fn assignee(&self, name: &str) -> Option<Assignee> {
        let answers = |seat: &&Seat| {
            seat.name.as_str().eq_ignore_ascii_case(name)
                || seat
                    .unit
                    .as_ref()
                    .is_some_and(|unit| unit.handle.matches(name) || unit.id.as_str() == name)
        };
        Role::from_word(name)
            .map(Assignee::Role)
            .or_else(|| Some(Assignee::Seat(self.seats.iter().find(answers)?.name.clone())))
    }

    /// The role or the handle to which `task` is assigned.
    pub fn assigned_label<'t>(&'t self, task: &'t Task) -> Option<&'t str> {
        match task.spec.assigned_to.as_ref()? {
            Assignee::Role(role) => Some(role.word()),
            Assignee::Seat(name) => Some(self.seat(name).map_or(name.as_str(), Seat::label)),
        }
    }

    /// The team's checks, and then the task's own.
    pub fn checks<'t>(&'t self, task: &'t Task) -> impl Iterator<Item = &'t String> {
        self.charter
            .checks
            .iter()
            .chain(task.spec.checks.iter().filter(|check| !self.charter.checks.contains(check)))
    }

    /// The checks of the task that `unit` has, or else the team's.
    pub fn checks_of(&self, unit: &UnitId) -> Vec<String> {
        self.task_of(unit)
            .map_or_else(|| self.charter.checks.clone(), |task| self.checks(task).cloned().collect())
    }

    /// Whether no check stands behind `task`.
    pub fn is_unverified(&self, task: &Task) -> bool {
        !task.id().is_final() && self.checks(task).next().is_none()
    }

    pub fn role_of(&self, assignee: &Assignee) -> Option<Role> {
        match assignee {
            Assignee::Role(role) => Some(*role),
            Assignee::Seat(name) => self.seat(name).map(|seat| seat.role),
        }
    }

    /// The score that `task` needs.
    pub fn threshold(&self, task: &Task) -> u32 {
        let role = task.spec.assigned_to.as_ref().and_then(|assignee| self.role_of(assignee));
        let limits = self.charter.limits;
        if matches!(role, Some(Role::Reviewer | Role::Tester)) {
            limits.strict_threshold
        } else {
            limits.threshold
        }
    }

    /// The tasks that could be claimed now, in order.
    pub fn ready(&self) -> impl Iterator<Item = &Task> {
        self.ready_among(Mark::PENDING, |_| true)
    }

    /// The tasks that the dispatcher could start now: those, and any that has a [foundation](Team::foundation_for).
    pub fn ready_to_dispatch(&self) -> impl Iterator<Item = &Task> {
        let started = LazyCell::new(|| self.started());
        self.tasks.marked(Mark::PENDING).filter(move |task| {
            let is_met = self.tasks.awaited_by(task).is_none() || self.foundation_for(task).is_some();
            let is_in_the_way = |other: &&Task| task.overlaps(other) && !self.builds_on(task, other);
            is_met && !task.id().is_final() && !started.iter().any(is_in_the_way)
        })
    }

    /// Whether a new `task` would start on a commit that holds the work of `other`.
    fn builds_on(&self, task: &Task, other: &Task) -> bool {
        self.foundation_for(task).is_some()
            && self.dependencies(task, |each| !each.status.is_done()).contains(&other)
    }

    /// The ready tasks that `seat` may claim.
    pub fn ready_for<'t>(&'t self, seat: &'t Seat) -> impl Iterator<Item = &'t Task> {
        self.ready_among([Mark::ForRole(seat.role), Mark::ForSeat], move |task| {
            task.is_for(seat) && self.is_open_for(task, task.duty())
        })
    }

    /// The ready tasks that are `wanted`, which is asked first, since comparing globs is slow.
    fn ready_among(
        &self,
        marks: impl IntoIterator<Item = Mark>,
        wanted: impl Fn(&Task) -> bool,
    ) -> impl Iterator<Item = &Task> {
        let started = LazyCell::new(|| self.started());
        self.tasks.unhindered(marks).filter(move |task| {
            !task.id().is_final() && wanted(task) && !started.iter().any(|other| task.overlaps(other))
        })
    }

    /// Why `task` must wait: a dependency that is not complete, or a started task in the same files.
    pub fn obstacle(&self, task: &Task) -> Option<Obstacle> {
        if let Some(first) = self.tasks.awaited_by(task) {
            return Some(Obstacle::Dependency(first.id().clone(), first.status));
        }
        let clash = self.started().into_iter().find(|other| task.overlaps(other))?;
        Some(Obstacle::Overlap(clash.id().clone(), clash.status))
    }

    /// Whether a planning team is still keeping its members' work from each other.
    pub fn is_sealed(&self) -> bool {
        self.charter.preset == Some(Preset::Planning) && !self.revealed && self.ended.is_none()
    }

    /// The thread on which the mail about a task goes.
    pub fn thread(&self, task: &TaskId) -> Option<Label> {
        Label::like(&format!("{}/{task}", self.id()))
    }

    /// The tasks whose files are spoken for.
    fn started(&self) -> Vec<&Task> {
        let holds_files = |task: &&Task| {
            !task.id().is_final() && task.is_started() && !task.is_proposed() && !task.spec.touches.is_empty()
        };
        self.tasks.underway().filter(holds_files).collect()
    }
}
