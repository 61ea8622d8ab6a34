//! Deciding one pass: what to record, which seats to fill, and what to deliver.

use std::collections::HashSet;

use super::budget::Spending;
use super::runners::{self, Pick, Starts};
use super::ships::tend;
use super::{Action, Agenda, DeliveryState, Edit, Observations, order, places};
use crate::dispatch::machine::ShipState;
use crate::team::governance::GovCommand;
use crate::team::rules::context::RuleContext;
use crate::team::rules::{self, seats};
use crate::team::{
    AssignmentState, Command, Concern, Duty, Role, RunEvent, Seat, SeatName, Status, Task, TaskId, Team,
};

/// How many tasks may wait for review or landing, for each developer's seat.
const QUEUED_PER_SEAT: usize = 3;

/// What to do now.
pub fn next(team: &Team, seen: &Observations) -> Agenda {
    let is_editing = seen.edits.values().any(|edit| *edit == Edit::InHand);
    let mut agenda = Agenda {
        moving: seen.landing.is_some() || !seen.trying.is_empty() || is_editing,
        ..Agenda::default()
    };
    let spending = Spending::of(team, seen);
    if team.ended.is_none() {
        agenda.actions.extend(
            spending
                .steps()
                .into_iter()
                .chain(runners::steps(team, seen))
                .chain(places::steps(team, seen))
                .chain(past_edits(team, seen))
                .map(Action::Record),
        );
        // Whatever else is to be done depends on these.
        if !agenda.actions.is_empty() {
            return agenda;
        }
    }
    let mut retries = Vec::new();
    for (task, assignment) in seen.assignments(team) {
        if tend(team, task, assignment, seen, &mut agenda) {
            retries.push((task, assignment));
        }
    }
    if seen.reuse {
        wait_for_warm_worktrees(team, seen, &mut agenda);
    }
    if team.open_pulls().next().is_some() && team.halted.is_none() {
        match seen.delivery {
            DeliveryState::PollDue => agenda.actions.push(Action::Poll),
            DeliveryState::Polling | DeliveryState::Resting => agenda.moving = true,
            DeliveryState::Idle => {}
        }
    }
    if team.blocker().is_some() {
        return agenda;
    }
    let mut starts = Starts::new(team, seen, &spending);
    for (task, assignment) in retries {
        if let Some(seat) = team.seat(&assignment.seat) {
            send(&mut starts, seat, task, assignment.duty, &mut agenda);
        }
    }
    staff(team, seen, &mut starts, &mut agenda);
    deliver(team, seen, &mut agenda);
    preview(team, seen, &mut agenda);
    orchestrate(team, seen, &mut agenda);
    agenda
}

/// Takes back each question about an edit that is gone, or that its task no longer waits for.
fn past_edits<'a>(team: &'a Team, seen: &'a Observations) -> impl Iterator<Item = RunEvent> + 'a {
    let is_moot = |(number, concern): &(&u32, &Concern)| {
        let is_due =
            concern.task().and_then(|id| team.task(id)).is_some_and(|task| task.status == Status::Passed);
        matches!(concern, Concern::Edited { .. }) && (!is_due || seen.edits.get(number) == Some(&Edit::Gone))
    };
    team.concerns
        .iter()
        .filter(is_moot)
        .map(|(number, _)| RunEvent::Settled { number: *number, approved: false })
}

/// Puts off each launch on a machine where a ship is closing. That is quicker than setting up a new worktree.
fn wait_for_warm_worktrees(team: &Team, seen: &Observations, agenda: &mut Agenda) {
    let closed = agenda
        .actions
        .iter()
        .filter_map(|action| if let Action::Close(ship) = action { Some(ship) } else { None });
    let places: Vec<_> = closed
        .chain(&seen.closing)
        .map(|ship| team.assignment_of(ship).and_then(|(_, assignment)| assignment.host()))
        .collect();
    agenda.actions.retain(|action| match action {
        Action::Launch(task, duty, _) => {
            !places.contains(&team.task(task).and_then(|task| task.assignment(*duty)?.host()))
        }
        _ => true,
    });
}

/// Has each submission previewed. Each that needs check runs takes a worktree, so those are kept to the places for checks.
fn preview(team: &Team, seen: &Observations, agenda: &mut Agenda) {
    let is_running = |id: &&TaskId| team.task(id).is_some_and(Task::is_untried);
    let mut free = seen.places.max(1).saturating_sub(seen.trying.iter().filter(is_running).count());
    for task in team.tasks.underway().filter(|task| !task.stopped && !seen.trying.contains(task.id())) {
        let is_due = match seen.unmerged.get(task.id()) {
            Some(true) => false,
            _ if task.is_untried() => free > 0 && team.halted.is_none(),
            unmerged => unmerged.is_some(),
        };
        if is_due {
            free -= usize::from(task.is_untried());
            agenda.actions.push(Action::Try(task.id().clone()));
        }
    }
}

/// A task waits for the one that it was started on, and for any that has lost a race and would lose again to it.
fn is_due_to_land(team: &Team, task: &Task, seen: &Observations) -> bool {
    let goes_first =
        |first: &Task| first.status.is_done() || seen.is_landing(first) || is_due_to_land(team, first, seen);
    task.status == Status::Passed
        && is_queued(task, seen)
        && !team.awaits_an_edit(task)
        && !seen.is_landing(task)
        && team.why_not_start(task, None).is_none()
        && team.loser_ahead_of(task).is_none()
        && task.foundation.as_ref().and_then(|(id, _)| team.task(id)).is_none_or(goes_first)
}

/// Delivers what has passed.
fn deliver(team: &Team, seen: &Observations, agenda: &mut Agenda) {
    if team.halted.is_some() {
        return;
    }
    let mut passed: Vec<&Task> =
        team.tasks.underway().filter(|task| is_due_to_land(team, task, seen)).collect();
    passed.sort_by_key(|task| task.precedence().0);
    let passed: Vec<TaskId> = passed.into_iter().map(|task| task.id().clone()).collect();
    if !passed.is_empty()
        && (seen.delivery == DeliveryState::Resting || (seen.landing.is_some() && team.pulls_each()))
    {
        agenda.moving = true;
    } else if !passed.is_empty() {
        agenda.actions.push(Action::Deliver(passed));
    }
}

/// Does what an orchestrator would, if the rules allow it: accepts the final review, opens a wave, or ends the run.
fn orchestrate(team: &Team, seen: &Observations, agenda: &mut Agenda) {
    let mut commands = Vec::new();
    if let Some(last) = team.task(&TaskId::last()) {
        commands.push(Command::Accept { task: last.id().clone() });
    }
    if !seen.stepwise {
        commands.push(Command::Gov(GovCommand::Dispatch(None)));
    }
    let owes_a_pull_request =
        team.halted.is_some() && team.run_config.as_ref().is_some_and(|run| run.pull_request.is_some());
    if !agenda.moving
        && agenda.actions.is_empty()
        && team.tasks.unfinished().next().is_none()
        && !owes_a_pull_request
    {
        commands.push(Command::Dissolve { forced: None, open: Vec::new() });
    }
    let ctx = RuleContext { team, by: &team.charter.orchestrator, at: seen.now };
    commands.retain(|command| rules::decide(ctx, command).is_ok_and(|events| !events.is_empty()));
    agenda.actions.extend(commands.into_iter().map(Action::Order));
}

/// Sends a ship from `seat`, if a runner is free and the budget allows. Returns whether it did.
fn send(starts: &mut Starts, seat: &Seat, task: &Task, duty: Duty, agenda: &mut Agenda) -> bool {
    match starts.pick(task, duty, seat.role) {
        Pick::Start(choice) => {
            let (task, seat, choice) = (task.id().clone(), seat.name.clone(), Some(choice));
            agenda.actions.push(Action::Record(RunEvent::Dispatched { task, duty, seat, choice }));
            return true;
        }
        Pick::Later => agenda.moving = true,
        Pick::AwaitsCouncil => {}
    }
    false
}

/// Fills the free seats: reviews first, since they let work land, then rework, then new tasks.
fn staff(team: &Team, seen: &Observations, starts: &mut Starts, agenda: &mut Agenda) {
    let mut taken: HashSet<&SeatName> =
        team.seated_assignments().map(|assignment| &assignment.seat).collect();
    let most = team.run_config.as_ref().and_then(|config| config.max).unwrap_or(usize::MAX);
    let mut room = most.saturating_sub(taken.len());
    let is_closed = |seat: &&Seat| seen.by_hand.contains(&seat.name) || team.role_config(seat.role).is_none();
    taken.extend(team.seats.iter().filter(is_closed).map(|seat| &seat.name));

    let is_previewed =
        |task: &Task| !seen.unmerged.contains_key(task.id()) && !seen.trying.contains(task.id());
    let judged =
        team.tasks.underway().filter(|task| task.duty() != Some(Duty::Develop) && is_previewed(task));
    let reworked = team
        .tasks
        .underway()
        .filter(|task| task.status == Status::InProgress && !awaits_its_turn(team, task, seen))
        .filter(|task| !team.has_gained_a_dependency(task));
    let free =
        team.seats.iter().filter(|seat| seat.role == Role::Developer && !taken.contains(&seat.name)).count();
    let fresh = has_room(team, seen).then(|| order::ready(team, seen, free)).into_iter().flatten();
    let (mut wanted, mut room_for_tests) = (Vec::new(), room_for_tests(team));
    for task in judged.chain(reworked).chain(fresh) {
        let Some(duty) = task.duty().filter(|duty| team.why_not_start(task, Some(*duty)).is_none()) else {
            continue;
        };
        if task.assignments.iter().any(|assignment| assignment.state != AssignmentState::Over) {
            continue;
        }
        let is_for_a_member =
            || seats::seats_for(team, task, duty).iter().any(|seat| seen.by_hand.contains(&seat.name));
        agenda.moving |= task.is_held_by_hand() || (!seen.by_hand.is_empty() && is_for_a_member());
        let is_at_rest = match task.assignment(duty).map_or(&ShipState::Gone, |last| seen.of(&last.ship.id)) {
            ShipState::Gone => true,
            ShipState::Exited(_) | ShipState::Unlaunched => duty == Duty::Develop,
            _ => false,
        };
        if duty == Duty::WriteTests && task.status == Status::Pending {
            let Some(left) = room_for_tests.checked_sub(1) else { continue };
            room_for_tests = left;
        }
        if is_at_rest && !task.is_held_by_hand() {
            wanted.push((task, duty));
        }
    }
    seats::fill(team, wanted.into_iter(), taken, |task, duty, seat| {
        let is_sent = room > 0 && send(starts, seat, task, duty, agenda);
        room -= usize::from(is_sent);
        is_sent
    });
}

/// For how many more tasks tests may be begun. A developer starts from its tests' commit, which goes stale as others land, so
/// the testers keep only one round ahead.
fn room_for_tests(team: &Team) -> usize {
    let developers = team.seats.iter().filter(|seat| seat.role == Role::Developer).count();
    let ahead = || {
        team.tasks
            .unfinished()
            .filter(|task| {
                task.is_with_its_tests_alone()
                    && !task.stopped
                    && (task.status != Status::Pending || team.obstacle(task).is_none())
            })
            .count()
    };
    if team.has_tests_first() { developers.max(1).saturating_sub(ahead()) } else { 0 }
}

/// Whether `task` has lost a race, and would lose again if it were merged with the target now.
fn awaits_its_turn(team: &Team, task: &Task, seen: &Observations) -> bool {
    let is_landing_there = |other: &Task| seen.is_landing(other) && task.could_lose_to(other);
    let takes_turns = task.has_just_lost() && team.lands_continuously();
    takes_turns && (team.loser_ahead_of(task).is_some() || team.tasks.underway().any(is_landing_there))
}

/// Whether `task` has been handed in, and waits for review or landing.
fn is_queued(task: &Task, seen: &Observations) -> bool {
    matches!(task.status, Status::InReview | Status::InTest | Status::Passed)
        && !task.id().is_final()
        && !task.is_proposed()
        && !seen.waiting.contains(task.id())
}

/// Whether a new task may start. Each that awaits review or landing keeps its worktree, and goes staler as
/// others land. A governed run and a planning team finish a whole round first, by design.
fn has_room(team: &Team, seen: &Observations) -> bool {
    let developers = team.seats.iter().filter(|seat| seat.role == Role::Developer).count();
    team.governance.is_some()
        || team.is_sealed()
        || team.tasks.underway().filter(|task| is_queued(task, seen) && !team.awaits_an_edit(task)).count()
            < QUEUED_PER_SEAT * developers.max(1)
}
