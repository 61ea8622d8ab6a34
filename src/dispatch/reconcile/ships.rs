//! Looking after the ships that have been sent: launching, nudging, stopping and closing them.

use std::time::Duration;

use super::{Action, Agenda, Observations, Timeouts, budget};
use crate::base::time::Time;
use crate::dispatch::machine::ShipState;
use crate::team::assignment::TRIES;
use crate::team::{
    Assignment, AssignmentState, Halt, Reason, RunEvent, Task, Team, TurnFailure, TurnFailureKind,
};

/// How long a ship that has handed in its result may go on, to say goodbye.
const GRACE: Duration = Duration::from_secs(5);

const NUDGES: usize = 3;

/// Looks after a ship that has been sent. Returns whether it is due another turn.
pub(super) fn tend(
    team: &Team,
    task: &Task,
    assignment: &Assignment,
    seen: &Observations,
    agenda: &mut Agenda,
) -> bool {
    let (ship, age) = (assignment.ship.id.clone(), assignment.since.age(seen.now));
    // A conversation can be resumed only in the worktree where it began.
    let awaits_an_answer = matches!(task.reason, Some(Reason::Asked { .. }))
        && assignment.runner().is_some_and(|runner| !runner.free);
    let done = team.is_through_with(task, assignment)
        || (seen.reuse && task.waits_for_the_council() && !awaits_an_answer);
    match (assignment.state, seen.of(&ship)) {
        (_, ShipState::Paused) | (AssignmentState::Over, ShipState::Gone) => {}
        (_, ShipState::Attended { is_taken }) => {
            agenda.moving |= !(*is_taken && (task.status.is_done() || team.ended.is_some()))
        }
        (_, ShipState::Busy | ShipState::Unreachable) => agenda.moving = true,
        (AssignmentState::Over, ShipState::Working | ShipState::Checking)
            if age < GRACE && team.ended.is_none() =>
        {
            agenda.moving = true
        }
        (AssignmentState::Over, _) if done => agenda.actions.push(Action::Close(ship)),
        (
            AssignmentState::Over | AssignmentState::Retrying,
            ShipState::Working
            | ShipState::Checking
            | ShipState::Idle(..)
            | ShipState::Asking(..)
            | ShipState::Stuck(_),
        ) => agenda.actions.push(Action::Stop(ship)),
        (AssignmentState::Over, _) => {}
        _ if team.paused.is_some() => {}
        (AssignmentState::Retrying, _) | (_, ShipState::Gone | ShipState::Unlaunched)
            if team.blocker().is_some() => {}
        (AssignmentState::Retrying, _) if assignment.false_starts >= TRIES => {
            let halt = |last: &TurnFailure| RunEvent::Halted {
                log: last.log.clone(),
                why: Halt::Starts { task: task.id().clone(), last: last.clone() },
            };
            agenda.actions.extend(assignment.failure.iter().map(halt).map(Action::Record));
        }
        (AssignmentState::Retrying, _) if seen.now < assignment.retry_at(seen.timeouts.backoff) => {
            agenda.moving = true
        }
        (AssignmentState::Retrying, _) => return true,
        (AssignmentState::Running, state) => {
            agenda.moving |= assignment.stalled.is_none();
            let is_limited = !assignment.probes
                && assignment.runner().is_some_and(|runner| team.outages.contains_key(&runner.name));
            // A nudge would send its model another request.
            let action = watch(team, task, assignment, state, seen);
            agenda.actions.extend(
                action.filter(|action| {
                    !(is_limited && matches!(action, Action::Record(RunEvent::Nudged { .. })))
                }),
            );
        }
    }
    false
}

/// What to do about a ship that should be at work.
fn watch(
    team: &Team,
    task: &Task,
    assignment: &Assignment,
    state: &ShipState,
    seen: &Observations,
) -> Option<Action> {
    let time_left = || team.time_left(task, &seen.usage).filter(|_| budget::is_timed(assignment));
    let task = task.id().clone();
    let (duty, Timeouts { deadline, patience, .. }) = (assignment.duty, seen.timeouts);
    let began = assignment.since.max(seen.clocks.get(&assignment.ship.id).copied().unwrap_or_default());
    let overdue = |since: &Time| {
        since.max(assignment.nudges.last().unwrap_or(&assignment.since)).age(seen.now) >= patience
    };
    Some(match state {
        ShipState::Gone | ShipState::Unlaunched => Action::Launch(task, duty, time_left()),
        ShipState::Exited(failure) | ShipState::Stuck(failure) => {
            Action::Record(RunEvent::TurnFailed { task, duty, failure: failure.clone() })
        }
        ShipState::Asking(since, why) if assignment.stalled.is_none() && overdue(since) => {
            Action::Record(RunEvent::Stalled { task, duty, why: Some(why.clone()) })
        }
        ShipState::Asking(..) => return None,
        _ if assignment.stalled.is_some() => Action::Record(RunEvent::Stalled { task, duty, why: None }),
        ShipState::Checking => return None,
        _ if began.plus(assignment.slept).age(seen.now) >= deadline => {
            Action::Overdue(task, duty, TurnFailureKind::Overdue { deadline })
        }
        ShipState::Idle(since, _) if overdue(since) && assignment.nudges.len() < NUDGES => {
            Action::Record(RunEvent::Nudged { task, duty })
        }
        ShipState::Idle(since, _) if overdue(since) => {
            Action::Overdue(task, duty, TurnFailureKind::Idle { nudges: NUDGES })
        }
        _ => return None,
    })
}
