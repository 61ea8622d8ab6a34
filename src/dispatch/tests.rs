//! The dispatcher with a real journal, a machine that only takes notes, and a clock that the test sets.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use super::machine::{Machine, MachineError, ShipState, Turn};
use super::pass::{Memory, Pass, pass};
use super::*;
use crate::base::host::HostError;
use crate::base::process::exec::Exec;
use crate::base::sync::lock;
use crate::base::time::{Clock, Time};
use crate::git::{Checkout, shut_out};
use crate::hub::Hub;
use crate::land::Lander;
use crate::mux::Mux;
use crate::team::plan::Plan;
use crate::team::rules::roster;
use crate::team::store::Teams;
use crate::team::{Assignment, Charter, Command, Duty, Run, Status, Task, Team, TurnFailureKind};
use crate::unit::events::{Entry, Event};
use crate::unit::{Party, Roster, UnitId, history};

const MINUTE: Duration = Duration::from_secs(60);

/// Both the machine and the clock.
struct Fake {
    now: Mutex<Time>,
    ships: Mutex<HashMap<UnitId, ShipState>>,
    calls: Mutex<Vec<String>>,
    /// What a launch gives, if it fails.
    fault: Option<HostError>,
}

impl Clock for Fake {
    fn now(&self) -> Time {
        *lock(&self.now)
    }
}

impl Machine for Fake {
    fn observe(&self, _: Run, assignment: &Assignment) -> ShipState {
        lock(&self.ships).get(&assignment.ship.id).cloned().unwrap_or(ShipState::Gone)
    }

    fn launch(&self, _: Run, turn: Turn) -> Result<(), MachineError> {
        lock(&self.calls).push(format!("launch {}", turn.number));
        if let Some(fault) = &self.fault {
            return Err(MachineError::Host("far".parse().unwrap(), fault.clone()));
        }
        lock(&self.ships).insert(turn.ship, ShipState::Working);
        Ok(())
    }

    fn stop(&self, ships: &[UnitId]) -> Result<(), MachineError> {
        lock(&self.calls).push("stop".into());
        lock(&self.ships).retain(|ship, _| !ships.contains(ship));
        Ok(())
    }

    fn close(&self, ship: &UnitId) -> Result<(), MachineError> {
        self.stop(std::slice::from_ref(ship))
    }
}

/// A run of one task, whose turns have a deadline of an hour.
struct Night<'a, 'h> {
    dispatcher: &'a Dispatcher<'h>,
    fake: &'a Fake,
    memory: Memory,
}

fn night(fault: Option<HostError>, play: impl FnOnce(&mut Night)) {
    let (dir, hub) = Hub::scratch();
    let init = "git init -q -b main shop && git -C shop -c user.name=a -c user.email=a commit -q --allow-empty -m start";
    shut_out(Exec::shell(init)).dir(dir.path()).run().unwrap();
    let repository = Checkout::open(&dir.path().join("shop")).unwrap();
    let start = repository.require_commit("HEAD").unwrap();
    let plan = Plan::parse("roles: {developer: {command: 'true'}}\ntasks: [{id: A, title: a}]").unwrap();
    let charter = Charter {
        role_configs: plan.role_configs.clone(),
        repository: Some(repository.root.clone()),
        deadline: Some(60 * MINUTE),
        ..Charter::example(Party::council())
    };
    let team = Team::new(charter.clone());
    let form = Command::Form {
        charter: Box::new(charter),
        seats: roster::seating(Vec::new(), &plan.roles),
        tasks: plan.specs(&team).unwrap(),
        run_config: serde_json::from_value(
            serde_json::json!({"target": "main", "start": start, "mux": "headless"}),
        )
        .unwrap(),
    };
    let teams = Teams::of(Roster::of(&hub));
    let team = teams.create(team, &Party::council(), &form).unwrap().team;
    let spawner = Spawner::new(&hub, &team, Mux::Headless).unwrap();
    let fake = Fake { now: Mutex::new(Time::now()), ships: Mutex::default(), calls: Mutex::default(), fault };
    let parts = Parts {
        lander: Lander::new(teams.roster, spawner.project.clone(), "main", &start, Default::default())
            .unwrap(),
        spawner,
        machines: HashMap::from([(None, &fake as &dyn Machine)]),
        clock: &fake,
        until: Until::Stuck,
        stepwise: false,
        interrupt: Default::default(),
        tell: &|_| {},
    };
    let dispatcher = Dispatcher::new(teams, &team, parts);
    play(&mut Night {
        dispatcher: &dispatcher,
        fake: &fake,
        memory: Memory::of(teams.read(team.id()).unwrap().unwrap()),
    });
}

impl Night<'_, '_> {
    /// Lets `span` go by with the dispatcher awake, and returns what that then asks of the machine.
    fn after(&mut self, span: Duration) -> String {
        self.memory.last_pass = None;
        self.after_sleeping(span)
    }

    fn after_sleeping(&mut self, span: Duration) -> String {
        let later = self.fake.now().plus(span);
        *lock(&self.fake.now) = later;
        for _ in 0..8 {
            if std::thread::scope(|threads| pass(self.dispatcher, threads, &mut self.memory)).unwrap()
                <= Pass::Waiting
            {
                break;
            }
        }
        std::mem::take(&mut *lock(&self.fake.calls)).join(", ")
    }

    fn task(&self) -> &Task {
        self.memory.read.team.tasks.get(0).unwrap()
    }

    fn assignment(&self) -> &Assignment {
        self.task().assignment(Duty::Develop).unwrap()
    }
}

#[test]
fn an_overdue_ship_is_stopped_and_tried_twice_more_and_then_the_council_is_asked() {
    night(None, |night| {
        assert_eq!(night.after(Duration::ZERO), "launch 1");
        assert_eq!(night.after(59 * MINUTE), "");
        assert_eq!(night.after(MINUTE), "stop, launch 2");
        assert_eq!(
            night.assignment().failure.as_ref().unwrap().why,
            TurnFailureKind::Overdue { deadline: 60 * MINUTE }
        );
        assert_eq!(night.after(60 * MINUTE), "stop, launch 3");
        night.after(60 * MINUTE);
        assert_eq!(night.after(MINUTE), "stop");
        assert_eq!((night.task().status, night.memory.read.team.questions().count()), (Status::Blocked, 1));
    });
}

#[test]
fn a_sleep_of_the_machine_counts_against_no_deadline() {
    night(None, |night| {
        night.after(Duration::ZERO);
        assert_eq!(night.after_sleeping(600 * MINUTE), "");
        assert_eq!(night.after(59 * MINUTE), "");
        assert_eq!(night.after(MINUTE), "stop, launch 2");
    });
}

#[test]
fn the_checks_that_a_launcher_ran_count_against_no_deadline() {
    night(None, |night| {
        night.after(Duration::ZERO);
        let roster = night.dispatcher.teams.roster;
        let ship = night.assignment().ship.id.clone();
        std::fs::create_dir_all(roster.file(&ship, "")).unwrap();
        roster.edit().unwrap().note(&ship, history::Turn::Spawned, "").unwrap();
        let at = night.fake.now().plus(45 * MINUTE);
        roster
            .record(&ship, &Entry { at, event: Event::Checked { span: 30 * MINUTE }, copied: None })
            .unwrap();
        assert_eq!(night.after(89 * MINUTE), "");
        assert_eq!(night.after(10 * MINUTE), "stop, launch 2");
    });
}

#[test]
fn a_machine_that_cannot_launch_is_tried_ever_later_and_then_halts_the_run_with_no_task_charged() {
    night(Some(HostError::failed("no tmux")), |night| {
        assert_eq!(night.after(Duration::ZERO), "launch 1");
        assert_eq!(night.after(Duration::from_millis(1)), "");
        for turn in 2..=5 {
            assert_eq!(night.after(15 * MINUTE), format!("launch {turn}"));
        }
        assert_eq!(night.after(15 * MINUTE), "");
        assert!(night.memory.read.team.halted.is_some());
        assert_eq!((night.task().status, night.assignment().failures), (Status::InProgress, 0));
    });
}

#[test]
fn a_launch_that_got_no_answer_is_the_same_turn_when_it_is_asked_for_again() {
    night(Some(HostError::NotConnected), |night| {
        assert!(night.after(Duration::ZERO).starts_with("launch 1, launch 1"));
        assert_eq!(night.assignment().failure, None);
    });
}
