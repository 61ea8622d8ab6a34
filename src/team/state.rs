//! A team as its events have left it, and the questions that can be asked of that.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::budget::{Budget, Used};
use super::gov::{Run, Terms};
use super::paged::{Lazy, Paged};
use super::tasks::{Mark, Tasks};
use super::trail::TrailEntry;
use super::{
    Assignee, Commission, Crew, Halt, Obstacle, Outage, Pause, Question, Reason, Status, Task, TaskId,
};
use crate::base::name::{Word, is_plain, name, random, words};
use crate::base::time::Time;
use crate::flags::TestPolicy;
use crate::git::Commit;
use crate::host::Host;
use crate::mail::{Label, MessageId};
use crate::unit::{Party, UnitId};
use crate::worktree::Project;

name!(
    /// `TM-`, the date and a random suffix.
    TeamId, "team id", "it looks like TM-20260131-9c47a1b24f0",
    |text| is_plain(text, 40)
);

name!(
    /// A role and a number, such as `developer-1`.
    SeatName, "seat", "it looks like developer-1",
    |text| is_plain(text, 40)
);

words! {
    /// What a seat is for.
    Role { Developer = "developer", Reviewer = "reviewer", Tester = "tester", Inspector = "inspector" }
}

words! {
    /// Who reviews whom.
    Preset { Build = "build", Planning = "planning" }
}

words! {
    /// How a team ended.
    Outcome { Clean = "dissolved", Degraded = "degraded", Forced = "forced" }
}

/// What is settled when a team forms. Only its paths ever change, if the repository is moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Charter {
    pub id: TeamId,
    pub mission: String,
    pub orchestrator: Party,
    pub lead: Party,
    pub preset: Option<Preset>,
    pub parent: Option<TeamId>,
    pub repository: Option<PathBuf>,
    /// The Council's checkout of it, if the Council formed the team.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<PathBuf>,
    /// The folder of each worktree in which the work is, if not the top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// What the plan adds to the `setup` of the settings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    /// These must pass for every task.
    pub checks: Vec<String>,
    /// These must pass on every merged result, and no member is shown them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_checks: Vec<String>,
    #[serde(default)]
    pub tests: TestPolicy,
    /// What the orchestrator had checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Start>,
    /// Whether the checks' writes are confined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandbox: bool,
    /// What else may be written from any sandbox, the checks' or a role's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    pub contracts: Vec<String>,
    pub limits: Limits,
    #[serde(default)]
    pub crews: Vec<Crew>,
    /// The other machines that those name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    /// How long a dispatched ship has for one turn, if the plan says.
    pub deadline: Option<std::time::Duration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub governed: Option<Terms>,
    pub formed_at: Time,
}

/// The team's thresholds and counts, as they were fixed when it was formed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub threshold: u32,
    /// For tasks assigned to a reviewer or a tester.
    pub strict_threshold: u32,
    pub loops: u32,
    pub corrections: u32,
    pub check_seconds: u64,
    #[serde(default)]
    pub echo: EchoLikeness,
}

/// How alike two texts must be, from 0 to 1, for the later to be an echo.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EchoLikeness {
    pub finding: f64,
    pub handoff: f64,
}

/// That of a team whose charter names none.
impl Default for EchoLikeness {
    fn default() -> Self {
        Self { finding: 0.85, handoff: 0.92 }
    }
}

/// Where a repository stood when a team was formed in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub branch: Option<String>,
    pub commit: Commit,
}

/// Tasks and team mail belong to the seat. Units come and go in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub name: SeatName,
    pub role: Role,
    pub unit: Option<Party>,
    /// Whether it may form a sub-team.
    pub manager: bool,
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
    /// Each sub-team, and the seat of its manager.
    pub children: Vec<(SeatName, TeamId)>,
    /// Why it is paused.
    pub paused: Option<Pause>,
    /// In a planning team, whether members may see each other's work yet.
    pub revealed: bool,
    pub echoes: usize,
    pub corrections: u32,
    /// Whether anything has been claimed, submitted, reviewed or accepted since the last correction cycle opened.
    pub(super) worked: bool,
    pub ended: Option<(Outcome, Option<Reason>)>,
    pub commission: Option<Commission>,
    /// Present if it is governed.
    pub run: Option<Run>,
    /// Why nothing can land, and the log that shows it; and how often that has been so.
    pub halted: Option<(Halt, String)>,
    pub(super) halts: u32,
    /// The Council has stopped the run, until it is next resumed.
    pub stopped: bool,
    /// The unreviewed commits that the Council has let stay on the target.
    pub tolerated: Vec<Commit>,
    /// The limits that hold, by the name of their runner.
    pub outages: BTreeMap<String, Outage>,
    /// The dispatcher's open questions by number, and how many it has asked.
    pub questions: BTreeMap<u32, Question>,
    pub(super) asked: u32,
    /// What each task, or the run, had used when its budget was last granted again; the latest is last.
    pub(super) granted: Vec<(Option<TaskId>, Used)>,
    /// The runners that the Council lets work under a budget, though they report no cost.
    pub uncounted: Vec<String>,
    /// How many submissions there have been.
    pub(super) submissions: usize,
    /// When the events that are being applied happened.
    pub(super) clock: Time,
}

impl TeamId {
    /// The date and 44 random bits, so that teams of different machines do not meet.
    pub fn new(now: Time) -> Self {
        let date: String = now.to_string().chars().take(10).filter(char::is_ascii_digit).collect();
        Self(format!("TM-{date}-{:011x}", random() >> 20))
    }

    /// What the names of its refs begin with.
    pub fn refs(&self) -> String {
        format!("refs/legion/teams/{self}/")
    }

    /// The ref that keeps a submitted `commit` through an amend, a rebase or the deletion of its branch.
    pub fn pin(&self, commit: &Commit) -> String {
        self.refs() + commit.short()
    }

    /// Its last three characters, which the names of its ships and worktrees carry.
    pub fn tail(&self) -> &str {
        let suffix = self.0.rsplit('-').next().unwrap_or_default();
        suffix.get(suffix.len().saturating_sub(3)..).unwrap_or(suffix)
    }
}

impl Charter {
    /// If its checks are confined, what they may write besides their worktree.
    pub fn confinement(&self) -> Option<&[PathBuf]> {
        self.sandbox.then_some(&self.writable)
    }

    /// What its worktrees are copies of, if it was formed in a repository.
    pub fn project(&self) -> Option<Project> {
        let councils = self.checkout.clone().filter(|checkout| checkout.exists());
        Some(Project {
            is_councils: councils.is_some(),
            checkout: councils.or_else(|| self.repository.clone())?,
            folder: self.folder.clone().unwrap_or_default(),
        })
    }

    /// The commands that prepare its worktrees, given those of the settings.
    pub fn setup_after(&self, settings: &[String]) -> Vec<String> {
        settings.iter().chain(self.setup.iter().filter(|own| !settings.contains(own))).cloned().collect()
    }
}

impl SeatName {
    pub(super) fn new(role: Role, number: usize) -> Self {
        Self(format!("{role}-{number}"))
    }
}

impl Seat {
    pub fn is_held_by(&self, unit: &UnitId) -> bool {
        self.unit.as_ref().is_some_and(|holder| holder.id == *unit)
    }

    /// Its holder's handle, or its own name while it is vacant.
    pub fn label(&self) -> &str {
        self.unit.as_ref().map_or(self.name.as_str(), |holder| holder.handle.as_str())
    }
}

impl Team {
    /// A team with no seats or tasks yet.
    pub fn new(charter: Charter) -> Self {
        let (seats, tasks, trail, backlog, actions, children) = Default::default();
        let (paused, revealed, echoes, corrections, worked, ended) = Default::default();
        let (commission, halted, halts, tolerated, submissions, clock) = Default::default();
        let (outages, questions, asked, granted, uncounted) = Default::default();
        Self {
            outages,
            questions,
            asked,
            granted,
            uncounted,
            run: charter.governed.clone().map(Run::new),
            charter,
            seats,
            tasks,
            trail,
            backlog,
            actions,
            children,
            paused,
            revealed,
            echoes,
            corrections,
            worked,
            ended,
            commission,
            halted,
            halts,
            stopped: false,
            tolerated,
            submissions,
            clock,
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
        self.insiders().any(|party| party.id == *unit) || self.posting_of(unit).is_some()
    }

    /// The task that `unit` has in hand, or else its latest that is not done.
    pub fn task_of(&self, unit: &UnitId) -> Option<&Task> {
        if let Some((task, _)) = self.posting_of(unit) {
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

    /// Those of the task that `unit` has, or else the team's.
    pub fn checks_of(&self, unit: &UnitId) -> Vec<String> {
        self.task_of(unit)
            .map_or_else(|| self.charter.checks.clone(), |task| self.checks(task).cloned().collect())
    }

    /// Whether no check stands behind `task`.
    pub fn is_unverified(&self, task: &Task) -> bool {
        !task.id().is_final() && self.checks(task).next().is_none()
    }

    /// The status, marked if no check stands behind it.
    pub fn standing(&self, task: &Task) -> String {
        format!("{}{}", task.status, if self.is_unverified(task) { ", unverified" } else { "" })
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

    /// Those of them that `seat` may claim.
    pub fn ready_for<'t>(&'t self, seat: &'t Seat) -> impl Iterator<Item = &'t Task> {
        self.ready_among([Mark::ForRole(seat.role), Mark::ForSeat], move |task| {
            super::rules::seats::is_for(task, seat) && self.is_open_for(task, task.duty())
        })
    }

    /// Those that are `wanted`, which is asked first, since comparing globs is slow.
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
        if let Some((_, first)) = self.tasks.awaited_by(task) {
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
