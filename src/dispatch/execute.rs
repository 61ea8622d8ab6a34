//! Carrying out the reconciler's actions. What takes time is done on a thread of its own.

use std::thread::Scope;

use super::delivery::Delivered;
use super::dispatcher::Dispatcher;
use super::error::DispatchError;
use super::machine::{Machine, MachineError};
use super::reconcile::Action;
use super::{launch, mailed_question, observe, spawner};
use crate::base::sync::lock;
use crate::flags::{Change, FlagRuns};
use crate::land::{Hold, Unfinished};
use crate::team::{Run, RunEvent, TaskId, TurnFailure};
use crate::unit::UnitId;

/// `run` is as the first `lines` of the journal leave it. Returns whether the journal has changed, so
/// that another pass is due at once.
pub(super) fn act<'s>(
    dispatcher: &'s Dispatcher,
    threads: &'s Scope<'s, '_>,
    run: Run,
    lines: usize,
    action: Action,
) -> Result<bool, DispatchError> {
    log::debug!("{}: {action:?}", dispatcher.id);
    let roster = dispatcher.teams.roster;
    if let Some(ship) = action.finds_at_rest(run.team)
        && mailed_question::put_to_the_council(dispatcher.teams, run.team, &ship)?
    {
        return Ok(true);
    }
    match action {
        Action::Record(RunEvent::TurnFailed { task, duty, failure }) => {
            return launch::fail_turn(dispatcher, threads, run, task, duty, failure);
        }
        Action::Record(event) => return dispatcher.record(event),
        Action::Order(command) => {
            dispatcher.teams.meter(run.team)?;
            return dispatcher.command(&run.charter.orchestrator, command);
        }
        Action::Overdue(task, duty, why) => {
            let log = roster.get(&run.ship_for(&task, duty).id)?.map(|unit| observe::log(roster, &unit));
            let failure = TurnFailure::new(why, log.unwrap_or_default());
            return launch::fail_turn(dispatcher, threads, run, task, duty, failure);
        }
        Action::Launch(task, duty, budget) => {
            spawner::repository(run)?;
            let ship = run.ship_for(&task, duty).id;
            dispatcher.with_ship(threads, run, ship, move |run| {
                launch::launch(dispatcher, run, &task, duty, budget)
            });
        }
        Action::Stop(ship) => stop_or_close(dispatcher, threads, run, ship, |machine, ship| {
            machine.stop(std::slice::from_ref(ship))
        }),
        Action::Close(ship) => {
            lock(&dispatcher.in_flight).closing.insert(ship.clone());
            stop_or_close(dispatcher, threads, run, ship, |machine, ship| machine.close(ship));
        }
        Action::Deliver(mut tasks) => {
            tasks.truncate(dispatcher.delivery.batch_size());
            dispatcher
                .with_lander(threads, run, tasks.clone(), move |run| deliver(dispatcher, run, &tasks, lines));
        }
        Action::Poll => {
            lock(&dispatcher.in_flight).is_polling = true;
            let poll = |run: Run| {
                for event in
                    dispatcher.with_delivery(run, &dispatcher.interrupt, |delivery, cx| delivery.poll(cx))
                {
                    dispatcher.record_or_warn(event);
                }
            };
            dispatcher.spawn(threads, run, poll, |in_flight| in_flight.is_polling = false);
        }
        Action::Try(task) => dispatcher.with_lander(threads, run, vec![task.clone()], move |run| {
            match make_flag_runs(dispatcher, run, task) {
                Ok(Some(event)) => dispatcher.record_or_warn(event),
                Ok(None) => {}
                Err(error) => dispatcher.halt_for(&error),
            }
        }),
    }
    Ok(false)
}

fn stop_or_close<'s>(
    dispatcher: &'s Dispatcher,
    threads: &'s Scope<'s, '_>,
    run: Run,
    ship: UnitId,
    how: fn(&dyn Machine, &UnitId) -> Result<(), MachineError>,
) {
    dispatcher.with_ship(threads, run, ship.clone(), move |run| {
        let machine = run.assignment_of(&ship).and_then(|(_, assignment)| dispatcher.machine(assignment));
        if let Some(Err(error)) = machine.map(|machine| how(machine, &ship))
            && !error.is_unanswered()
            && !dispatcher.waits_out_full_disk(&error)
        {
            dispatcher.teams.roster.hub.warn(error);
            lock(&dispatcher.in_flight).abandoned.insert(ship);
        }
    });
}

fn deliver(dispatcher: &Dispatcher, run: Run, tasks: &[TaskId], lines: usize) {
    let tasks: Vec<_> = tasks.iter().filter_map(|id| run.team.task(id)).collect();
    let delivered = dispatcher
        .with_delivery(run, &dispatcher.landing_interrupt, |delivery, cx| delivery.deliver(cx, &tasks));
    let Delivered { landing, events } = match delivered {
        Ok(delivered) => delivered,
        Err(error) => return dispatcher.halt_for(&error),
    };
    for event in events {
        dispatcher.record_or_warn(event);
    }
    if let Some((why, log)) = landing.halt {
        return dispatcher.record_or_warn(RunEvent::Halted { why, log });
    }
    // Until something happens, these would only be held again.
    let waiting = landing.held.into_iter().filter(|(_, hold)| !matches!(hold, Hold::Fault(_)));
    let mut in_flight = lock(&dispatcher.in_flight);
    if in_flight.waiting_at != lines {
        in_flight.waiting.clear();
        in_flight.waiting_at = lines;
    }
    in_flight.waiting.extend(waiting.filter_map(|(item, _)| Some(item.task?.1)));
}

/// Makes the extra check runs of a submission, as an agent's sandbox cannot, and says what they came to.
fn make_flag_runs(dispatcher: &Dispatcher, run: Run, id: TaskId) -> Result<Option<RunEvent>, DispatchError> {
    let Some(task) = run.team.task(&id) else { return Ok(None) };
    let Some((summary, work)) = task.change_summary().zip(task.submission.as_ref()) else { return Ok(None) };
    let terms = run.terms(task);
    let runs =
        FlagRuns::of(&Change::read(&spawner::repository(run)?, &summary.base, &work.commit, &terms)?, &terms);
    let watcher = |progress| dispatcher.tell_of_landing(progress);
    match lock(&dispatcher.lander).make_flag_runs(id.as_str(), &summary.base, runs, &terms, &watcher) {
        Ok(flags) => Ok(Some(RunEvent::Tried { task: id, commit: work.commit.clone(), flags })),
        Err(Unfinished::Halted(halt)) => Ok(Some(RunEvent::Halted { why: halt.0, log: halt.1 })),
        Err(Unfinished::Error(error)) => Err(error.into()),
    }
}
