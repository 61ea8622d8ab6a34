//! The one landing that a dispatcher has under way. Tasks that pass meanwhile join it.

use std::thread::Scope;

use super::delivery::Delivered;
use super::dispatcher::Dispatcher;
use crate::base::sync::lock;
use crate::land::attempt::Outlook;
use crate::land::{Hold, QueueItem};
use crate::team::{Run, RunEvent, TaskId};
use crate::workflow::landing::Arrivals;

/// Hands `tasks` to the run's delivery. `run` is as the first `lines` of the journal leave it.
pub(super) fn deliver<'s>(
    dispatcher: &'s Dispatcher,
    threads: &'s Scope<'s, '_>,
    run: Run,
    lines: usize,
    mut tasks: Vec<TaskId>,
) {
    let is_queued = dispatcher.delivery.has_a_queue();
    tasks.truncate(if is_queued { usize::MAX } else { 1 });
    let mut in_flight = lock(&dispatcher.in_flight);
    match &mut in_flight.landing {
        Some(_) if !is_queued => return,
        Some(landing) => {
            landing.extend(tasks.iter().map(|task| (task.clone(), lines)));
            let items =
                tasks.iter().filter_map(|id| QueueItem::of(run.team, run.task(id)?, &run.config.target));
            return lock(&dispatcher.arrivals).extend(items);
        }
        None => in_flight.landing = Some(tasks.iter().map(|task| (task.clone(), lines)).collect()),
    }
    drop(in_flight);
    dispatcher.spawn(
        threads,
        run,
        move |run| land(dispatcher, run, &tasks),
        |in_flight| {
            // Those that came too late are delivered by the next pass.
            lock(&dispatcher.arrivals).clear();
            in_flight.landing = None;
            dispatcher.landing_interrupt.set_called_off(false);
        },
    );
}

fn land(dispatcher: &Dispatcher, run: Run, tasks: &[TaskId]) {
    let tasks: Vec<_> = tasks.iter().filter_map(|id| run.team.task(id)).collect();
    let interrupt = &dispatcher.landing_interrupt;
    let Delivered { landing, events } =
        match dispatcher.with_delivery(run, interrupt, |delivery, cx| delivery.deliver(cx, &tasks)) {
            Ok(delivered) => delivered,
            Err(error) => return dispatcher.halt_for(&error, interrupt),
        };
    for event in events {
        dispatcher.record_or_warn(event);
    }
    if let Some((why, log)) = landing.halt {
        return dispatcher.record_or_warn(RunEvent::Halted { why, log });
    }
    for (item, hold) in landing.held.iter().filter(|_| !dispatcher.delivery.has_a_queue()) {
        dispatcher.note_settled(item, Some(hold));
    }
}

impl Arrivals for Dispatcher<'_> {
    fn take(&self) -> Vec<QueueItem> {
        std::mem::take(&mut lock(&self.arrivals))
    }

    fn outlook(&self) -> Outlook {
        lock(&self.in_flight).outlook
    }

    fn note_settled(&self, item: &QueueItem, hold: Option<&Hold>) {
        // A halt is recorded once the landing has ended, and until then no pass may deliver the task again.
        let Some((_, task)) = item.task.as_ref().filter(|_| !matches!(hold, Some(Hold::Halted(_)))) else {
            return;
        };
        let mut in_flight = lock(&self.in_flight);
        let entry = in_flight
            .landing
            .as_mut()
            .and_then(|landing| landing.extract_if(.., |(own, _)| own == task).next());
        // Until something happens, it would only be held again.
        if hold.is_some_and(|hold| !matches!(hold, Hold::Fault(..))) {
            in_flight.waiting.extend(entry);
        }
        drop(in_flight);
        self.wake();
    }
}
