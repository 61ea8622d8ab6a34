//! What the dispatcher should do next, given the team and what can be seen of its ships. This is pure.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::base::time::Time;
use crate::team::gov::Order;
use crate::team::rules::{self, Ask, dispatch};
use crate::team::{Command, Duty, Posting, Seat, SeatName, Setback, Spell, Status, Step, Task, TaskId, Team};
use crate::unit::UnitId;

/// How long a ship that has handed in its result may go on, to say goodbye.
const GRACE: Duration = Duration::from_secs(5);
const NUDGES: usize = 3;

/// What can be seen of a ship.
#[derive(Clone, Debug, PartialEq)]
pub enum Sight {
    /// It has no record, or has been closed.
    Gone,
    /// The dispatcher is starting, stopping or closing it.
    InHand,
    /// It exists, but this turn's command has not been run.
    Unlaunched,
    Paused,
    Working,
    /// Its agent ended a turn at this time; with a setback, because its model could not be reached.
    Idle(Time, Option<Setback>),
    /// It has needed this from the Council since this time.
    Asking(Time, String),
    /// Its governor has given up on it, though it runs on.
    Stuck(Setback),
    Exited(Setback),
}

#[derive(Clone, Copy)]
pub struct Pace {
    pub deadline: Duration,
    pub patience: Duration,
    pub backoff: Duration,
}

pub struct Observations {
    pub now: Time,
    pub pace: Pace,
    pub ships: HashMap<UnitId, Sight>,
    /// The seats of live members who were enrolled by hand, and look after themselves.
    pub by_hand: Vec<SeatName>,
    pub landing: bool,
    /// Whether an orchestrator opens the waves of a governed run, and not the dispatcher.
    pub stepwise: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Record(Step),
    /// A setback, to which the ship's log is still to be added.
    Overdue(TaskId, Duty, String),
    Launch(TaskId, Duty),
    Stop(UnitId),
    Close(UnitId),
    Land(Vec<TaskId>),
    /// Something that the orchestrator would do by hand.
    Order(Command),
}

#[derive(Debug, Default)]
pub struct Agenda {
    pub actions: Vec<Action>,
    /// Whether anything will move without the Council, besides those.
    pub moving: bool,
}

pub fn next(team: &Team, seen: &Observations) -> Agenda {
    let mut agenda = Agenda { moving: seen.landing, ..Agenda::default() };
    for (task, posting) in team.postings() {
        tend(team, task, posting, seen, &mut agenda);
    }
    if team.ended.is_some() || team.paused.is_some() {
        return agenda;
    }
    staff(team, seen, &mut agenda);
    let passed: Vec<TaskId> = team
        .work()
        .filter(|task| task.status == Status::Passed && team.is_open_for(task, None))
        .map(|task| task.id().clone())
        .collect();
    if !passed.is_empty() && !seen.landing && team.halted.is_none() {
        agenda.actions.push(Action::Land(passed));
    }
    let ask = Ask { team, by: &team.charter.orchestrator, at: seen.now };
    let at_rest =
        !agenda.moving && agenda.actions.is_empty() && team.tasks.iter().all(|task| task.status.is_done());
    let orders = [Command::Accept { task: TaskId::last() }]
        .into_iter()
        .chain((!seen.stepwise).then_some(Command::Gov(Order::Dispatch(None))))
        .chain(at_rest.then(|| Command::Dissolve { forced: None, open: Vec::new() }));
    agenda.actions.extend(
        orders
            .filter(|order| rules::decide(ask, order).is_ok_and(|events| !events.is_empty()))
            .map(Action::Order),
    );
    agenda
}

impl Observations {
    fn of(&self, ship: &UnitId) -> &Sight {
        self.ships.get(ship).unwrap_or(&Sight::Gone)
    }
}

/// Looks after a ship that has been sent.
fn tend(team: &Team, task: &Task, posting: &Posting, seen: &Observations, agenda: &mut Agenda) {
    let (ship, age) = (posting.ship.id.clone(), posting.since.age(seen.now));
    let done = team.ended.is_some() || task.status.is_done() || posting.duty != Duty::Develop;
    match (posting.spell, seen.of(&ship)) {
        (_, Sight::Paused) | (Spell::Over, Sight::Gone) => {}
        (_, Sight::InHand) => agenda.moving = true,
        (Spell::Over, Sight::Working) if age < GRACE && team.ended.is_none() => agenda.moving = true,
        (Spell::Over, _) if done => agenda.actions.push(Action::Close(ship)),
        (
            Spell::Over | Spell::Retrying,
            Sight::Working | Sight::Idle(..) | Sight::Asking(..) | Sight::Stuck(_),
        ) => agenda.actions.push(Action::Stop(ship)),
        (Spell::Over, _) => {}
        _ if team.paused.is_some() => {}
        (Spell::Retrying, _) if seen.now < posting.retry_at(seen.pace.backoff) => agenda.moving = true,
        (Spell::Retrying, _) => {
            let (task, duty, seat) = (task.id().clone(), posting.duty, posting.seat.clone());
            agenda.actions.push(Action::Record(Step::Posted { task, duty, seat }));
        }
        (Spell::Running, sight) => {
            agenda.moving |= posting.stalled.is_none();
            agenda.actions.extend(watch(task.id().clone(), posting, sight, seen));
        }
    }
}

/// What to do about a ship that should be at work.
fn watch(task: TaskId, posting: &Posting, sight: &Sight, seen: &Observations) -> Option<Action> {
    let (duty, Pace { deadline, patience, .. }) = (posting.duty, seen.pace);
    let overdue =
        |since: &Time| since.max(posting.nudges.last().unwrap_or(&posting.since)).age(seen.now) >= patience;
    Some(match sight {
        Sight::Gone | Sight::Unlaunched => Action::Launch(task, duty),
        Sight::Exited(setback) | Sight::Stuck(setback) => {
            Action::Record(Step::SetBack { task, duty, setback: setback.clone() })
        }
        Sight::Asking(since, why) if posting.stalled.is_none() && overdue(since) => {
            Action::Record(Step::Stalled { task, duty, why: Some(why.clone()) })
        }
        Sight::Asking(..) => return None,
        _ if posting.stalled.is_some() => Action::Record(Step::Stalled { task, duty, why: None }),
        Sight::Idle(since, Some(outage)) if overdue(since) => {
            Action::Record(Step::SetBack { task, duty, setback: outage.clone() })
        }
        _ if posting.since.age(seen.now) >= deadline => Action::Overdue(
            task,
            duty,
            format!("passed its deadline of {}", humantime::format_duration(deadline)),
        ),
        Sight::Idle(since, _) if overdue(since) && posting.nudges.len() < NUDGES => {
            Action::Record(Step::Nudged { task, duty })
        }
        Sight::Idle(since, _) if overdue(since) => {
            Action::Overdue(task, duty, format!("sat idle through {NUDGES} nudges"))
        }
        _ => return None,
    })
}

/// Fills the free seats: reviews first, since they let work land, then rework, then new tasks.
fn staff(team: &Team, seen: &Observations, agenda: &mut Agenda) {
    let mut taken: HashSet<&SeatName> = team
        .postings()
        .filter(|(_, posting)| posting.spell != Spell::Over)
        .map(|(_, posting)| &posting.seat)
        .collect();
    let most = team.commission.as_ref().and_then(|commission| commission.max).unwrap_or(usize::MAX);
    let judged = team.tasks.iter().filter(|task| task.duty() != Some(Duty::Develop));
    let reworked = team.tasks.iter().filter(|task| task.status == Status::InProgress);
    let wanted = judged.chain(reworked).chain(team.ready()).filter_map(|task| Some((task, task.duty()?)));
    let wanted = wanted.filter(|(task, duty)| team.is_open_for(task, Some(*duty)));
    let mut starting: Vec<&Task> = Vec::new();
    for (task, duty) in
        wanted.filter(|(task, _)| task.postings.iter().all(|posting| posting.spell == Spell::Over))
    {
        let seats = dispatch::seats_for(team, task, duty);
        agenda.moving |= task.is_held_by_hand() || seats.iter().any(|seat| seen.by_hand.contains(&seat.name));
        let is_free = |seat: &&Seat| {
            !taken.contains(&seat.name)
                && !seen.by_hand.contains(&seat.name)
                && team.crew(seat.role).is_some()
        };
        let at_rest = match task.posting(duty).map_or(&Sight::Gone, |last| seen.of(&last.ship.id)) {
            Sight::Gone => true,
            Sight::Exited(_) | Sight::Unlaunched => duty == Duty::Develop,
            _ => false,
        };
        let clashes = task.status == Status::Pending && starting.iter().any(|other| task.overlaps(other));
        let Some(seat) = seats
            .into_iter()
            .find(is_free)
            .filter(|_| at_rest && !clashes && !task.is_held_by_hand() && taken.len() < most)
        else {
            continue;
        };
        taken.insert(&seat.name);
        starting.push(task);
        agenda.actions.push(Action::Record(Step::Posted {
            task: task.id().clone(),
            duty,
            seat: seat.name.clone(),
        }));
    }
}
