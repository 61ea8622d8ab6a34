//! Random nights. The rules, the reconciler and the merge queue are the real ones; agents, git and checks are played here.
//!
//! Every task is honest, though its first review may send it back. Tasks conflict, or are red together. Checks fail by
//! chance, ships and the dispatcher are killed, and the person commits to the target. `NIGHTS` sets how many are played.

mod landing;
mod repository;

use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{from_value, json};

use self::landing::Landing;
use self::repository::{Repository, Spot, commit};
use super::machine::ShipState;
use super::reconcile::{self, Action, Observations, Timeouts};
use super::trial_merge::{self, TrialMerge};
use crate::base::time::Time;
use crate::team::plan::Plan;
use crate::team::rules::{self, roster};
use crate::team::{
    Charter, Command, Duty, Judgement, Role, RunEvent, Runner, Status, Task, TaskId, Team, TurnFailure,
    TurnFailureKind, Verdict,
};
use crate::unit::{Party, UnitId};

const NIGHTS: u64 = 2000;
const TICK: Duration = Duration::from_secs(10);
/// Far more than any night needs.
const MOST_TICKS: usize = 2000;

/// A ship that is at work.
struct Turn {
    task: TaskId,
    duty: Duty,
    /// The changes that its worktree holds.
    base: Vec<usize>,
}

/// What a dispatcher knows only in memory, and loses when it is killed.
#[derive(Default)]
struct Memory {
    landing: Landing,
    trying: Vec<TaskId>,
    merges: HashMap<TaskId, TrialMerge>,
}

struct Night {
    dice: Rng,
    team: Team,
    now: Time,
    places: usize,
    repository: Repository,
    spots: HashMap<TaskId, Option<Spot>>,
    ships: HashMap<UnitId, ShipState>,
    turns: Vec<Turn>,
    memory: Memory,
    /// Each kind of bad luck strikes a task once, since enough of it would rightly stop any task.
    unlucky: HashSet<(TaskId, &'static str)>,
    /// How many races each task has lost to other tasks.
    losses: HashMap<TaskId, usize>,
    /// All that has happened, which is shown if something goes wrong.
    story: Vec<Box<dyn Debug>>,
}

impl Night {
    fn new(seed: u64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let (mut spots, mut tasks) = (HashMap::new(), Vec::new());
        for number in 0..dice.usize(2..10) {
            let spot = Spot::random(&mut dice);
            let title = spot.filter(|_| dice.bool()).map_or("Work".into(), |spot| spot.file(number));
            let after: Vec<_> = (0..number).filter(|_| dice.u8(..7) == 0).map(|n| format!("T{n}")).collect();
            tasks.push(json!({"id": format!("T{number}"), "title": title, "depends_on": after}));
            spots.insert(format!("T{number}").parse().unwrap(), spot);
        }
        let roles = json!({"developer": {"command": "x"}, "reviewer": {"command": "x"}});
        let plan = Plan::parse(&json!({"roles": roles, "tasks": tasks}).to_string()).unwrap();
        let charter = Charter {
            role_configs: plan.role_configs.clone(),
            checks: Vec::new(),
            ..Charter::example(Party::council())
        };
        let team = Team::new(charter.clone());
        let seats = [(Role::Developer, dice.usize(1..6)), (Role::Reviewer, dice.usize(1..4))];
        let run = json!({"target": "main", "start": commit(0), "mux": "headless", "unchecked": true});
        let form = Command::Form {
            charter: Box::new(charter),
            seats: roster::seating(Vec::new(), &seats),
            tasks: plan.specs(&team).unwrap(),
            run_config: from_value(run).unwrap(),
        };
        let mut night = Self {
            places: dice.usize(1..6),
            dice,
            team,
            now: Time::default(),
            repository: Repository::default(),
            spots,
            ships: HashMap::new(),
            turns: Vec::new(),
            memory: Memory::default(),
            unlucky: HashSet::new(),
            losses: HashMap::new(),
            story: vec![Box::new(format!("seed {seed}: {}", json!(tasks)))],
        };
        night.command(&Party::council(), &form);
        night
    }

    fn command(&mut self, by: &Party, command: &Command) {
        self.story.push(Box::new(command.clone()));
        if let Err(refusal) = rules::step(&mut self.team, by, self.now, command) {
            self.require(false, &refusal.to_string());
        }
    }

    fn record(&mut self, event: RunEvent) {
        if let RunEvent::Held { task, race: Some(race), .. }
        | RunEvent::Unfit { task, race: Some(race), .. } = &event
        {
            *self.losses.entry(task.clone()).or_default() += usize::from(!race.winners.is_empty());
        }
        self.command(&Party::legion(), &Command::Run(event));
    }

    #[track_caller]
    fn require(&self, holds: bool, otherwise: &str) {
        let line = |each| format!("{:.300}\n", format!("{each:?}"));
        assert!(holds, "{}{otherwise}", self.story.iter().map(line).collect::<String>());
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.dice.u32(..odds) == 0
    }

    fn strikes(&mut self, task: &TaskId, luck: &'static str, odds: u32) -> bool {
        self.one_in(odds) && self.unlucky.insert((task.clone(), luck))
    }

    fn task(&self, id: &TaskId) -> &Task {
        self.team.task(id).unwrap()
    }

    /// The change that `task` has submitted.
    fn change_of(&self, task: &Task) -> usize {
        repository::change(&task.submission.as_ref().unwrap().commit)
    }

    fn observations(&self) -> Observations {
        let Memory { landing, trying, merges } = &self.memory;
        let merge = |task: &Task| merges.get(task.id()).and_then(|merge| merge.is_clear(&self.team, task));
        let due = self.team.tasks.underway().filter(|task| trial_merge::is_due(&self.team, task));
        let runner = || vec![Runner { name: "x".into(), vendor: "x".into(), free: true }];
        Observations {
            now: self.now,
            timeouts: Timeouts { deadline: Duration::from_hours(24), ..Timeouts::default() },
            ships: self.ships.clone(),
            runners: HashMap::from([(Role::Developer, runner()), (Role::Reviewer, runner())]),
            landing: landing.tasks(),
            trying: trying.clone(),
            unmerged: due
                .filter(|task| merge(task) != Some(true))
                .map(|task| (task.id().clone(), merge(task).is_some()))
                .collect(),
            places: self.places,
            ..Observations::default()
        }
    }

    /// One pass of the dispatcher.
    fn pass(&mut self) {
        let agenda = reconcile::next(&self.team, &self.observations());
        self.require(agenda.moving || !agenda.actions.is_empty(), "nothing will move");
        for action in agenda.actions {
            match action {
                Action::Record(event) => {
                    if let RunEvent::Dispatched { task, duty, .. } = &event {
                        self.ships.insert(self.team.ship_for(task, *duty).id, ShipState::Unlaunched);
                    }
                    self.record(event);
                }
                Action::Order(command) => self.command(&Party::council(), &command),
                Action::Launch(task, duty, _) => self.launch(task, duty),
                Action::Stop(ship) | Action::Close(ship) => drop(self.ships.remove(&ship)),
                Action::Deliver(tasks) => self.deliver(&tasks),
                Action::Try(task) => self.memory.trying.push(task),
                Action::Overdue(..) | Action::Poll => self.require(false, &format!("{action:?}")),
            }
        }
    }

    fn launch(&mut self, id: TaskId, duty: Duty) {
        let (task, mut base) = (self.task(&id), self.repository.target.clone());
        if let Some((_, first)) = task.foundation.as_ref().filter(|_| task.submission.is_none()) {
            base.push(repository::change(first));
            self.require(
                self.repository.reviewed.contains(&repository::change(first)),
                "an unreviewed start",
            );
        }
        self.ships.insert(self.team.ship_for(&id, duty).id, ShipState::Working);
        self.turns.push(Turn { task: id, duty, base });
    }

    fn end_turn(&mut self, Turn { task, duty, base }: Turn) {
        let ship = self.team.ship_for(&task, duty);
        let exit = TurnFailure::new(TurnFailureKind::Exited { code: Some(1), duty }, String::new());
        self.ships.insert(ship.id.clone(), ShipState::Exited(exit));
        if self.strikes(&task, "killed", 8) {
            return;
        }
        let command =
            if duty == Duty::Develop { self.submission(&ship, task, base) } else { self.review(task) };
        self.command(&ship, &command);
    }

    fn submission(&mut self, ship: &Party, task: TaskId, base: Vec<usize>) -> Command {
        let change = self.repository.add(Some(task.clone()), self.spots[&task], base);
        let listed = [json!({"path": self.repository.file(change), "lines": [1, 0]})];
        let summary = json!({"base": commit(0), "files": 1, "lines": [1, 0], "listed": listed, "flags": [], "untried": self.dice.bool()});
        let work = json!({"by": ship, "commit": commit(change), "content": commit(change), "handoff": "done", "proofs": [], "survey": summary});
        Command::Submit { task, submission: from_value(work).unwrap(), uncommitted: Vec::new() }
    }

    fn review(&mut self, task: TaskId) -> Command {
        let pinned = self.task(&task).submission.as_ref().map(|work| work.commit.clone());
        let (verdict, findings) = if !task.is_final() && self.strikes(&task, "rejected", 6) {
            let evidence = json!({"excerpt": "x", "hash": "h"});
            let finding = json!({"finding": format!("fault{task}"), "severity": "error", "origin": "code", "evidence": evidence});
            (Verdict::Block, vec![from_value(finding).unwrap()])
        } else {
            self.repository.reviewed.extend(pinned.iter().map(repository::change));
            (Verdict::Pass, Vec::new())
        };
        let (unmet, trace, accepts) = Default::default();
        Command::Review(Box::new(Judgement { task, verdict, findings, unmet, pinned, trace, accepts }))
    }

    fn end_preview(&mut self, id: TaskId) {
        let (team, task) = (&self.team, self.task(&id));
        let (change, is_untried) = (self.change_of(task), task.is_untried());
        if trial_merge::is_due(team, task) {
            let is_on_the_target =
                task.foundation.as_ref().is_none_or(|(first, _)| self.task(first).status == Status::Complete);
            let conflict = self.repository.conflict(change, &self.repository.target);
            if let Some((why, race)) = conflict.filter(|_| is_on_the_target) {
                let (commit, log) = (commit(change), String::new());
                return self.record(RunEvent::Unfit { task: id, commit, why, log, race: Some(race) });
            }
            let conflicts = |other: &&Task| {
                trial_merge::is_ahead(team, other, task)
                    && self.repository.conflict(change, &[self.change_of(other)]).is_some()
            };
            let behind = team.tasks.underway().find(conflicts);
            let behind = behind.map(|other| (other.id().clone(), trial_merge::number(other)));
            let merge = TrialMerge { number: trial_merge::number(task), behind };
            if self.memory.merges.entry(id.clone()).insert_entry(merge).get().behind.is_some() {
                return;
            }
        }
        if is_untried {
            self.record(RunEvent::Tried { task: id, commit: commit(change), findings: Default::default() });
        }
    }

    /// Lets some of what is under way end, in any order.
    fn tick(&mut self) {
        self.now = self.now.plus(TICK);
        for turn in std::mem::take(&mut self.turns) {
            if self.one_in(3) { self.end_turn(turn) } else { self.turns.push(turn) }
        }
        for task in std::mem::take(&mut self.memory.trying) {
            if self.one_in(2) { self.end_preview(task) } else { self.memory.trying.push(task) }
        }
        self.step_landing();
        if self.one_in(25) {
            let spot = Spot::random(&mut self.dice);
            self.story.push(Box::new(("the person commits at", spot)));
            self.repository.commit_by_hand(spot);
        }
        if self.one_in(60) {
            self.kill_the_dispatcher();
        }
    }

    fn kill_the_dispatcher(&mut self) {
        self.story.push(Box::new("the dispatcher is killed"));
        self.memory = Memory::default();
    }

    fn play(mut self) -> Self {
        for _ in 0..MOST_TICKS {
            self.pass();
            if self.team.ended.is_some() {
                break;
            }
            self.tick();
        }
        for task in self.team.work() {
            let said = format!("{} is {} after {} loops", task.id(), task.status, task.loops);
            // Only a review, and a check that failed by chance even when run again, may be held against it.
            let faults = ["rejected", "flaked"].map(|luck| self.unlucky.contains(&(task.id().clone(), luck)));
            let is_fair = task.loops <= faults.into_iter().map(u32::from).sum();
            self.require(task.status == Status::Complete && is_fair, &said);
            self.require(self.repository.has(self.change_of(task)), &format!("{} is not there", task.id()));
        }
        self
    }
}

#[test]
fn only_reviewed_work_that_has_passed_lands_and_every_honest_task_does() {
    let nights = std::env::var("NIGHTS").map_or(NIGHTS, |nights| nights.parse().unwrap());
    let mut met = HashSet::new();
    for night in (0..nights).map(|seed| Night::new(seed).play()) {
        for task in night.team.work() {
            let losses = night.losses.get(task.id()).copied().unwrap_or(0);
            night.require(losses <= 1, &format!("{} has lost {losses} races", task.id()));
            met.extend((losses > 0).then_some("a lost race"));
            met.extend(task.foundation.as_ref().map(|_| "an early start"));
        }
        met.extend(night.unlucky.iter().map(|(_, luck)| *luck));
    }
    assert_eq!(met, HashSet::from(["a lost race", "an early start", "killed", "rejected", "flaked"]));
}
