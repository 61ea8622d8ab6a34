//! Carrying out the reconciler's actions. What takes time is done on a thread of its own.

use std::thread::Scope;

use super::dispatcher::Dispatcher;
use super::error::DispatchError;
use super::machine::{Machine, MachineError};
use super::reconcile::Action;
use super::{landing, launch, mailed_question, observe, preview, spawner};
use crate::base::sync::lock;
use crate::team::{Command, Run, RunEvent, TurnFailure, rules};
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
            if matches!(command, Command::Dissolve { .. })
                && let Err(error) = hand_over(dispatcher, run, &command)
            {
                dispatcher.halt_for(&error, &dispatcher.interrupt);
                return Ok(true);
            }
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
        Action::Deliver(tasks) => landing::deliver(dispatcher, threads, run, lines, tasks),
        Action::Poll => {
            lock(&dispatcher.in_flight).is_polling = true;
            let poll = |run: Run| {
                for event in
                    dispatcher.with_delivery(run, &dispatcher.interrupt, |delivery, cx| delivery.poll(cx))
                {
                    dispatcher.record_or_warn(event);
                }
            };
            dispatcher.spawn(threads, run, poll, |in_flight| {
                // What could not be pushed may have left its merge queue.
                in_flight.waiting.clear();
                in_flight.is_polling = false;
            });
        }
        Action::Try(id) => {
            let interrupt = dispatcher.interrupt.for_one_job();
            lock(&dispatcher.in_flight).trying.insert(id.clone(), interrupt.clone());
            let own = id.clone();
            let work = move |run: Run| match run
                .task(&own)
                .map(|task| preview::preview(dispatcher, run, task, &interrupt))
            {
                Some(Ok(Some(event))) => dispatcher.record_or_warn(event),
                Some(Err(error)) => dispatcher.halt_for(&error, &interrupt),
                Some(Ok(None)) | None => {}
            };
            dispatcher.spawn(threads, run, work, move |in_flight| drop(in_flight.trying.remove(&id)));
        }
    }
    Ok(false)
}

/// Finishes the delivery as if `ending` had been recorded. A run that has ended could not ask the Council about a failure.
fn hand_over(dispatcher: &Dispatcher, run: Run, ending: &Command) -> Result<(), DispatchError> {
    let mut team = run.team.clone();
    let has_ended =
        rules::step(&mut team, &run.charter.orchestrator, dispatcher.teams.clock.now(), ending).is_ok();
    let finish =
        |run| dispatcher.with_delivery(run, &dispatcher.interrupt, |delivery, cx| delivery.finish(cx));
    team.as_run().filter(|_| has_ended).map(finish).transpose().map(drop)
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
