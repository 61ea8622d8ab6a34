//! One pass of the dispatcher: read the journal, look at the ships, decide and act.

use std::collections::HashMap;
use std::thread::Scope;
use std::time::Duration;

use super::changing::Changing;
use super::dispatcher::{Dispatcher, InFlight, News, Until};
use super::edits::Edits;
use super::error::DispatchError;
use super::machine::ShipState;
use super::observe::{self, Settled};
use super::reconcile::{self, Action, Agenda, DeliveryState, Observations, Timeouts};
use super::{execute, spawner, target, trial_merge};
use crate::base::sync::lock;
use crate::base::time::Time;
use crate::git::Commit;
use crate::land::attempt::Outlook;
use crate::team::store::{Entry, Reading, TeamError};
use crate::team::{Assignment, AssignmentState, Reason, Run, RunEvent, Status, Task, TaskId};
use crate::unit::UnitId;

/// A longer gap between two passes means that the machine, and so the ships, stood still.
const ASLEEP: Duration = Duration::from_secs(5);

/// What is kept from pass to pass, only to save work.
pub(super) struct Memory {
    pub read: Reading,
    /// When the last pass began. `None` if there was none, or the dispatcher has been busy with something else since.
    pub last_pass: Option<Time>,
    /// The ships that may not have been closed yet.
    open: Vec<UnitId>,
    settled: Settled,
    /// Where the target was when it was last found sound.
    checked: Option<Commit>,
    changing: Changing,
    edits: Edits,
}

/// How a pass ended, the least promising first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pass {
    Stuck,
    Waiting,
    Started,
    Changed,
}

impl Memory {
    pub fn of(read: Reading) -> Self {
        let open = read.team.assignments().map(|(_, assignment)| assignment.ship.id.clone()).collect();
        Self {
            read,
            last_pass: None,
            open,
            settled: Settled::new(),
            checked: None,
            changing: Changing::default(),
            edits: Edits::default(),
        }
    }
}

pub(super) fn pass<'s>(
    dispatcher: &'s Dispatcher,
    threads: &'s Scope<'s, '_>,
    memory: &mut Memory,
) -> Result<Pass, DispatchError> {
    let began = dispatcher.teams.clock.now();
    let mut awake = memory.last_pass.replace(began).map_or(Duration::ZERO, |last| last.age(began));
    if awake > ASLEEP {
        dispatcher.record_or_warn(RunEvent::Slept { span: Duration::from_secs(awake.as_secs()) });
        awake = Duration::ZERO;
    }
    if dispatcher.interrupt.came() {
        return Err(DispatchError::Interrupted);
    }
    // A thread writes the journal before it lets go, so this order never sees its work undone.
    let in_flight = lock(&dispatcher.in_flight).clone();
    refresh(dispatcher, memory)?;
    let Memory { read: Reading { team, position, .. }, open, settled, checked, changing, edits, .. } =
        &mut *memory;
    let Some(run) = team.as_run() else { return Ok(Pass::Stuck) };
    if run.stopped {
        return Err(DispatchError::Interrupted);
    }
    for machine in dispatcher.machines.values() {
        machine.keep_up(awake);
    }
    call_off_unwanted_work(dispatcher, run, position.entries);
    if halt_if_target_is_unsound(dispatcher, run, checked)? {
        return Ok(Pass::Changed);
    }
    let assignments = run.team.open_assignments(&open.iter().collect());
    let mut seen = look(dispatcher, run, &assignments, &in_flight, settled);
    seen.waiting = in_flight
        .waiting
        .into_iter()
        .filter(|(_, at)| *at == position.entries)
        .map(|(task, _)| task)
        .collect();
    seen.edits = edits.of(run, began);
    seen.changing = changing.of(dispatcher.teams.roster, run, began);
    let is_closed = |own: &Assignment| {
        own.state == AssignmentState::Over && seen.ships.get(&own.ship.id) == Some(&ShipState::Gone)
    };
    *open =
        assignments.iter().filter(|(_, own)| !is_closed(own)).map(|(_, own)| own.ship.id.clone()).collect();

    let mut agenda = decide(dispatcher, run, &mut seen);
    // The machine has slept in the middle of this pass, and the next will take that off the deadlines.
    if began.age(seen.now) > ASLEEP {
        agenda.actions.retain(|action| !matches!(action, Action::Overdue(..)));
    }
    let mut pass = if agenda.moving { Pass::Waiting } else { Pass::Stuck };
    for action in agenda.actions {
        let has_changed = execute::act(dispatcher, threads, run, position.entries, action)?;
        pass = pass.max(if has_changed { Pass::Changed } else { Pass::Started });
    }
    // A ship may have handed in its result between the reading and the look.
    Ok(if pass == Pass::Stuck && refresh(dispatcher, memory)? { Pass::Changed } else { pass })
}

/// Reads the journal's new lines, and tells of them. Returns whether there were any.
pub(super) fn refresh(dispatcher: &Dispatcher, memory: &mut Memory) -> Result<bool, DispatchError> {
    let Dispatcher { teams, id, tell, .. } = dispatcher;
    if !teams.orphaned(&memory.read.team).is_empty() {
        teams.open(id)?;
    }
    let before = memory.read.position;
    let tell_of = |entry: &Entry| {
        for event in &entry.events {
            log::debug!("{id}: {}", event.describe());
            tell(News::Happened(event));
        }
    };
    if !teams.catch_up(&mut memory.read, tell_of)? {
        return Err(TeamError::Unknown(id.clone()).into());
    }
    if memory.read.position == before {
        return Ok(false);
    }
    tell(News::Standing(&memory.read.team));
    Ok(true)
}

fn look(
    dispatcher: &Dispatcher,
    run: Run,
    assignments: &[(&Task, &Assignment)],
    in_flight: &InFlight,
    settled: &mut Settled,
) -> Observations {
    let mut ships = HashMap::new();
    for (_, assignment) in assignments {
        let ship = &assignment.ship.id;
        let state = if in_flight.ships.contains(ship) {
            ShipState::Busy
        } else if in_flight.abandoned.contains(ship) && assignment.state != AssignmentState::Running {
            ShipState::Gone
        } else {
            dispatcher
                .machine(assignment)
                .map_or(ShipState::Unreachable, |machine| machine.observe(run, assignment))
        };
        ships.insert(ship.clone(), state);
    }
    let timeouts = Timeouts {
        deadline: run.charter.deadline.unwrap_or(dispatcher.timeouts.deadline),
        ..dispatcher.timeouts
    };
    let seen =
        observe::observations(dispatcher.teams, run.team, ships, &dispatcher.spawner, timeouts, settled);
    let in_review = run.team.tasks.underway().filter(|task| trial_merge::is_due(run.team, task));
    let merge =
        |task: &Task| in_flight.merges.get(task.id()).and_then(|merge| merge.is_clear(run.team, task));
    Observations {
        landing: in_flight.landing.as_ref().map(|tasks| tasks.iter().map(|(task, _)| task.clone()).collect()),
        trying: in_flight.trying.keys().cloned().collect(),
        unmerged: in_review
            .filter(|task| merge(task) != Some(true))
            .map(|task| (task.id().clone(), merge(task).is_some()))
            .collect(),
        places: dispatcher.places,
        delivery: if in_flight.is_polling {
            DeliveryState::Polling
        } else {
            dispatcher.delivery.state(seen.now)
        },
        reuse: dispatcher.spawner.pool.is_some(),
        closing: in_flight.closing.iter().cloned().collect(),
        hosts: dispatcher
            .machines
            .iter()
            .filter_map(|(host, machine)| Some((host.clone()?, machine.state())))
            .collect(),
        stepwise: dispatcher.stepwise,
        ..seen
    }
}

/// A ship in which a person is typing is left alone. Only one that is about to be disturbed is worth asking the
/// multiplexer about.
fn decide(dispatcher: &Dispatcher, run: Run, seen: &mut Observations) -> Agenda {
    loop {
        let agenda = reconcile::next(run.team, seen);
        let disturbed = agenda.actions.iter().filter_map(|action| action.disturbs(run.team));
        let attended: Vec<UnitId> =
            disturbed.filter(|ship| observe::is_attended(dispatcher.teams.roster, ship)).collect();
        if attended.is_empty() {
            return agenda;
        }
        for ship in attended {
            seen.ships.insert(ship, ShipState::Attended { is_taken: false });
        }
    }
}

/// Ends the checks of a task that has been stopped or dropped. The others of its landing are landed by a later pass.
/// This also forgets what no longer holds now that the journal has so many `lines`.
fn call_off_unwanted_work(dispatcher: &Dispatcher, run: Run, lines: usize) {
    let is_unwanted = |id: &TaskId| {
        run.task(id).is_some_and(|task| {
            task.stopped || task.status == Status::Deferred || task.reason == Some(Reason::Ordered)
        })
    };
    let is_in_review = |task: &Task| task.status == Status::InReview && !task.id().is_final();
    let mut in_flight = lock(&dispatcher.in_flight);
    if in_flight.landing.iter().flatten().any(|(task, _)| is_unwanted(task)) {
        dispatcher.landing_interrupt.set_called_off(true);
    }
    for (_, interrupt) in in_flight.trying.iter().filter(|(task, _)| is_unwanted(task)) {
        interrupt.set_called_off(true);
    }
    in_flight.waiting.retain(|(_, at)| *at == lines);
    in_flight.merges.retain(|task, _| run.task(task).is_some_and(is_in_review));
    let untried = run.team.tasks.underway().filter(|task| task.is_untried()).count();
    // A tick makes no pass while it lands.
    in_flight.outlook = if dispatcher.until == Until::Ticked || !run.team.tasks.underway().any(is_in_review) {
        Outlook::Nothing
    } else if untried >= dispatcher.places {
        Outlook::Crowded
    } else {
        Outlook::Soon
    };
}

/// Returns whether it did. The target was found sound at `checked`.
fn halt_if_target_is_unsound(
    dispatcher: &Dispatcher,
    run: Run,
    checked: &mut Option<Commit>,
) -> Result<bool, DispatchError> {
    // With a pull request for each task, nothing lands on the target, which is fetched anew before each use.
    if run.ended.is_some() || run.halted.is_some() || run.config.pull_each {
        return Ok(false);
    }
    let repository = spawner::repository(run)?;
    let Some(tip) = repository.branch_tip(&run.config.target)?.filter(|tip| checked.as_ref() != Some(tip))
    else {
        return Ok(false);
    };
    if let Some(why) = target::inspect(&repository, run.team, run.config, checked.as_ref(), &tip)? {
        return dispatcher.record(RunEvent::Halted { why, log: String::new() });
    }
    *checked = Some(tip);
    Ok(false)
}
