//! What the dispatcher should do next, given the team and what can be seen of its ships. This is pure.

mod budget;
mod places;
mod runners;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

pub use budget::ShipUsage;
use budget::Spending;
use runners::{Pick, Starts};
use serde::{Deserialize, Serialize};

use crate::base::host::HostName;
use crate::base::time::Time;
use crate::team::assignment::TRIES;
use crate::team::governance::GovCommand;
use crate::team::rules::{RuleContext, seats};
use crate::team::{
    Assignment, AssignmentState, Command, Duty, Halt, Reason, Role, RunEvent, Runner, Seat, SeatName, Status,
    Task, TaskId, Team, TurnFailure, TurnFailureKind, rules,
};
use crate::unit::UnitId;

/// How long a ship that has handed in its result may go on, to say goodbye.
const GRACE: Duration = Duration::from_secs(5);
const NUDGES: usize = 3;

/// What can be seen of a ship.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ShipState {
    /// Its host is out of touch, so nothing is known of it.
    Unreachable,
    /// It has no record, or has been closed.
    Gone,
    /// The dispatcher is starting, stopping or closing it.
    Busy,
    /// It exists, but this turn's command has not been run.
    Unlaunched,
    Paused,
    /// A person has taken it, or has lately typed in its pane.
    Attended {
        is_taken: bool,
    },
    Working,
    /// Its launcher is running its checks.
    Checking,
    /// Its agent ended a turn at this time; with a failed turn, because its model could not be reached.
    Idle(Time, Option<TurnFailure>),
    /// It has needed this from the Council since this time.
    Asking(Time, String),
    /// Its governor has given up on it, though it runs on.
    Stuck(TurnFailure),
    Exited(TurnFailure),
}

impl ShipState {
    /// Takes its times from a clock that read `theirs` to one that read `ours`.
    pub fn convert(&mut self, theirs: Time, ours: Time) {
        match self {
            Self::Idle(since, _) | Self::Asking(since, _) if *since != Time::default() => {
                *since = since.converted(theirs, ours)
            }
            _ => {}
        }
    }
}

/// Whether ships can be sent to a host.
#[derive(Clone, Copy, PartialEq)]
pub enum HostState {
    Up,
    Down,
    /// It has been down for too long to wait for.
    GivenUp,
}

/// Whether the forge may be asked.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ForgeState {
    #[default]
    Idle,
    /// It is time for a look at the open pull requests.
    Due,
    Looking,
    /// It has failed, and is left alone for now.
    Resting,
}

/// How long the dispatcher waits for each kind of thing.
#[derive(Clone, Copy, Default)]
pub struct Timeouts {
    pub deadline: Duration,
    pub patience: Duration,
    pub backoff: Duration,
    pub fallback_after: Duration,
}

/// All that a pass knows, besides the team.
#[derive(Default)]
pub struct Observations {
    pub now: Time,
    pub timeouts: Timeouts,
    pub ships: HashMap<UnitId, ShipState>,
    pub hosts: HashMap<HostName, HostState>,
    /// The seats of live members who were enrolled by hand, and look after themselves.
    pub by_hand: Vec<SeatName>,
    /// What each role runs on, the first choice first.
    pub runners: HashMap<Role, Vec<Runner>>,
    /// The probes whose model has answered.
    pub answered: HashSet<UnitId>,
    /// What each ship has used, if there is a budget.
    pub usage: HashMap<UnitId, ShipUsage>,
    /// For a ship that seems overdue, when its time began: after set-up and any pause, and less its checks.
    pub clocks: HashMap<UnitId, Time>,
    pub landing: bool,
    pub forge: ForgeState,
    /// The tasks that have passed, and cannot land until something else has happened.
    pub waiting: Vec<TaskId>,
    /// Whether worktrees are reused, and the ships whose worktrees are about to come free.
    pub reuse: bool,
    pub closing: Vec<UnitId>,
    /// Whether an orchestrator opens the waves of a governed run, and not the dispatcher.
    pub stepwise: bool,
}

/// One thing for the dispatcher to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Record(RunEvent),
    /// A failed turn, to which the ship's log is still to be added.
    Overdue(TaskId, Duty, TurnFailureKind),
    Launch(TaskId, Duty),
    Stop(UnitId),
    Close(UnitId),
    Land(Vec<TaskId>),
    /// Land it on a branch of its own, and push that to its pull request.
    Propose(TaskId),
    /// See what has become of the open pull requests.
    Follow,
    /// Make the extra check runs of its submission.
    Try(TaskId),
    /// Something that the orchestrator would do by hand.
    Order(Command),
}

impl Action {
    /// The ship that has ended its turn with no result and no fault, if that is what this is about.
    pub fn finds_at_rest(&self, team: &Team) -> Option<UnitId> {
        match self {
            Self::Record(RunEvent::TurnFailed { failure, .. })
                if !matches!(failure.why, TurnFailureKind::Exited { code: Some(0), .. }) =>
            {
                None
            }
            Self::Record(_) => self.disturbs(team),
            _ => None,
        }
    }

    /// The ship that this would nudge, stop or close.
    pub fn disturbs(&self, team: &Team) -> Option<UnitId> {
        match self {
            Self::Stop(ship) | Self::Close(ship) => Some(ship.clone()),
            Self::Overdue(task, duty, _)
            | Self::Record(RunEvent::Nudged { task, duty } | RunEvent::TurnFailed { task, duty, .. }) => {
                Some(team.ship_for(task, *duty).id)
            }
            _ => None,
        }
    }
}

/// What a pass is to do.
#[derive(Debug, Default)]
pub struct Agenda {
    pub actions: Vec<Action>,
    /// Whether anything will move without the Council, besides those.
    pub moving: bool,
}

/// What to do now.
pub fn next(team: &Team, seen: &Observations) -> Agenda {
    let mut agenda = Agenda { moving: seen.landing, ..Agenda::default() };
    let spending = Spending::of(team, seen);
    if team.ended.is_none() {
        agenda.actions.extend(
            spending
                .steps()
                .into_iter()
                .chain(runners::steps(team, seen))
                .chain(places::steps(team, seen))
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
    // A moment's wait for a warm worktree is quicker than setting up a new one.
    if seen.reuse {
        let closed = agenda
            .actions
            .iter()
            .filter_map(|action| if let Action::Close(ship) = action { Some(ship) } else { None });
        let places = Vec::from_iter(
            closed
                .chain(&seen.closing)
                .map(|ship| team.assignment_of(ship).and_then(|(_, assignment)| assignment.host())),
        );
        agenda.actions.retain(|action| match action {
            Action::Launch(task, duty) => {
                !places.contains(&team.task(task).and_then(|task| task.assignment(*duty)?.host()))
            }
            _ => true,
        });
    }
    if team.open_pulls().next().is_some() && team.halted.is_none() {
        agenda.moving |= matches!(seen.forge, ForgeState::Looking | ForgeState::Resting);
        agenda.actions.extend((seen.forge == ForgeState::Due).then_some(Action::Follow));
    }
    if team.ended.is_some() || team.paused.is_some() || stops_ships(team) {
        return agenda;
    }
    let mut starts = Starts::new(team, seen, &spending);
    for (task, assignment) in retries {
        post(&mut starts, team.seat(&assignment.seat), task, assignment.duty, &mut agenda);
    }
    staff(team, seen, &mut starts, &mut agenda);
    let passed: Vec<TaskId> = team
        .tasks
        .underway()
        .filter(|task| {
            task.status == Status::Passed
                && !task.id().is_final()
                && !task.is_proposed()
                && !task.stopped
                && team.is_open_for(task, None)
                && !seen.waiting.contains(task.id())
        })
        .map(|task| task.id().clone())
        .collect();
    // Both take the one scratch worktree.
    if !seen.landing && team.halted.is_none() {
        let untried = || {
            team.tasks
                .underway()
                .find(|task| task.is_untried() && !task.stopped)
                .map(|task| Action::Try(task.id().clone()))
        };
        match passed.first() {
            None => agenda.actions.extend(untried()),
            Some(_) if !team.pulls_each() => agenda.actions.push(Action::Land(passed)),
            Some(_) if seen.forge == ForgeState::Resting => agenda.moving = true,
            Some(first) => agenda.actions.push(Action::Propose(first.clone())),
        }
    }
    let ctx = RuleContext { team, by: &team.charter.orchestrator, at: seen.now };
    let at_rest = !agenda.moving && agenda.actions.is_empty() && team.tasks.unfinished().next().is_none();
    let orders = team
        .task(&TaskId::last())
        .map(|last| Command::Accept { task: last.id().clone() })
        .into_iter()
        .chain((!seen.stepwise).then_some(Command::Gov(GovCommand::Dispatch(None))))
        .chain(at_rest.then(|| Command::Dissolve { forced: None, open: Vec::new() }));
    agenda.actions.extend(
        orders
            .filter(|order| rules::decide(ctx, order).is_ok_and(|events| !events.is_empty()))
            .map(Action::Order),
    );
    agenda
}

impl Observations {
    /// All that there may be anything to do about: those that are open, and those whose ships were seen.
    fn assignments<'t>(&self, team: &'t Team) -> Vec<(&'t Task, &'t Assignment)> {
        team.open_assignments(&self.ships.keys().collect())
    }

    fn of(&self, ship: &UnitId) -> &ShipState {
        self.ships.get(ship).unwrap_or(&ShipState::Gone)
    }
}

fn stops_ships(team: &Team) -> bool {
    team.stopped || team.halted.as_ref().is_some_and(|(halt, _)| halt.stops_ships())
}

/// Sends a ship from `seat`, if a runner is free and the budget allows. Returns whether it did.
fn post(starts: &mut Starts, seat: Option<&Seat>, task: &Task, duty: Duty, agenda: &mut Agenda) -> bool {
    let Some(seat) = seat else { return false };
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

/// Looks after a ship that has been sent. Returns whether it is due another turn.
fn tend(team: &Team, task: &Task, assignment: &Assignment, seen: &Observations, agenda: &mut Agenda) -> bool {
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
            if stops_ships(team) => {}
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
            let action = watch(task.id().clone(), assignment, state, seen);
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
fn watch(task: TaskId, assignment: &Assignment, state: &ShipState, seen: &Observations) -> Option<Action> {
    let (duty, Timeouts { deadline, patience, .. }) = (assignment.duty, seen.timeouts);
    let began = assignment.since.max(seen.clocks.get(&assignment.ship.id).copied().unwrap_or_default());
    let overdue = |since: &Time| {
        since.max(assignment.nudges.last().unwrap_or(&assignment.since)).age(seen.now) >= patience
    };
    Some(match state {
        ShipState::Gone | ShipState::Unlaunched => Action::Launch(task, duty),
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

/// Fills the free seats: reviews first, since they let work land, then rework, then new tasks.
fn staff(team: &Team, seen: &Observations, starts: &mut Starts, agenda: &mut Agenda) {
    let mut taken: HashSet<&SeatName> =
        team.seated_assignments().map(|assignment| &assignment.seat).collect();
    let most = team.run_config.as_ref().and_then(|run_config| run_config.max).unwrap_or(usize::MAX);
    let fresh = has_room(team, seen).then(|| team.ready()).into_iter().flatten();
    let judged =
        team.tasks.underway().filter(|task| task.duty() != Some(Duty::Develop) && !task.is_untried());
    let reworked = team.tasks.underway().filter(|task| task.status == Status::InProgress);
    let wanted = judged.chain(reworked).chain(fresh).filter_map(|task| Some((task, task.duty()?)));
    let wanted = wanted.filter(|(task, duty)| !task.stopped && team.is_open_for(task, Some(*duty)));
    let mut starting: Vec<&Task> = Vec::new();
    // Once a new task has found no seat, neither will any other with the same assignee.
    let mut seatless = Vec::new();
    for (task, duty) in wanted.filter(|(task, _)| {
        task.assignments.iter().all(|assignment| assignment.state == AssignmentState::Over)
    }) {
        let is_fresh = task.status == Status::Pending;
        if is_fresh && seatless.contains(&&task.spec.assigned_to) {
            continue;
        }
        let seats = seats::seats_for(team, task, duty);
        agenda.moving |= task.is_held_by_hand() || seats.iter().any(|seat| seen.by_hand.contains(&seat.name));
        let is_free = |seat: &&Seat| {
            !taken.contains(&seat.name)
                && !seen.by_hand.contains(&seat.name)
                && team.role_config(seat.role).is_some()
        };
        let at_rest = match task.assignment(duty).map_or(&ShipState::Gone, |last| seen.of(&last.ship.id)) {
            ShipState::Gone => true,
            ShipState::Exited(_) | ShipState::Unlaunched => duty == Duty::Develop,
            _ => false,
        };
        let clashes = task.status == Status::Pending && starting.iter().any(|other| task.overlaps(other));
        let may_start = at_rest && !clashes && !task.is_held_by_hand() && taken.len() < most;
        let seat = seats.into_iter().find(is_free);
        seatless.extend((is_fresh && seat.is_none()).then_some(&task.spec.assigned_to));
        if may_start && post(starts, seat, task, duty, agenda) {
            taken.extend(seat.map(|seat| &seat.name));
            starting.push(task);
        }
    }
}

/// Whether a new task may start. Each that awaits review or landing keeps its worktree, and goes staler as
/// others land. A governed run and a planning team finish a whole round first, by design.
fn has_room(team: &Team, seen: &Observations) -> bool {
    let is_queued = |task: &&Task| {
        matches!(task.status, Status::InReview | Status::InTest | Status::Passed)
            && !task.id().is_final()
            && !task.is_proposed()
            && !seen.waiting.contains(task.id())
    };
    let developers = team.seats.iter().filter(|seat| seat.role == Role::Developer).count();
    team.governance.is_some()
        || team.is_sealed()
        || team.tasks.underway().filter(is_queued).count() < developers.max(1)
}

#[cfg(test)]
mod tests;
