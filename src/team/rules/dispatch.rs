//! What the dispatcher and the lander may record, and what follows from it.

use super::conditions::{expect, require_open, require_ready, require_tried};
use super::context::{Ask, Decision};
use super::moves::to_fix;
use super::seats::seats_for;
use super::{answers, flow};
use crate::git::Commit;
use crate::team::assignment::{OUTAGES, RETRIES};
use crate::team::findings::Origin;
use crate::team::governance::{Case, Happening, Matter};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{
    Cause, Duty, Event, Fault, Halt, PostingState, Question, Reason, Refusal, SeatName, Setback, Status,
    Step, Task, Team, require,
};
use crate::unit::Party;

/// A step that the team has moved past, as when a ship submits just before its deadline, is no event.
pub(super) fn step(ask: Ask, step: &Step) -> Decision {
    let team = ask.team;
    let record = || vec![Event::Step(step.clone())];
    if let Step::Commissioned(commission) = step {
        ask.orchestrator("start a run")?;
        let is_news = team.commission.as_ref() != Some(commission)
            || team.is_halted_until_resumed()
            || team.has_stops();
        // Whoever starts the dispatcher again may well have signed in first.
        let retried = answers::withdraw(team, |question| matches!(question, Question::Account { .. }));
        return Ok(is_news.then(record).into_iter().flatten().chain(retried).collect());
    }
    if let Step::Settled { number, approved: true } = step {
        return answers::settle(ask, *number, true);
    }
    if let Step::Relocated { .. } = step {
        return ask.orchestrator("say where the repository is").map(|()| record());
    }
    require(*ask.by == Party::legion(), || Refusal::NotDispatcher)?;
    let running = |task: &Task, duty: Duty| {
        task.posting(duty).filter(|posting| posting.state == PostingState::Running).cloned()
    };
    Ok(match step {
        Step::Posted { task, .. } if team.stopped || ask.task(task)?.stopped => Vec::new(),
        Step::Posted { task, duty, seat, .. } => {
            [claim(ask, ask.task(task)?, *duty, seat)?, record()].concat()
        }
        Step::SetBack { task, duty, setback } => {
            let task = ask.task(task)?;
            let Some(posting) = running(task, *duty) else { return Ok(Vec::new()) };
            let (before, limit) =
                if setback.outage { (posting.outages, OUTAGES) } else { (posting.failures, RETRIES) };
            let stopped = if *duty == Duty::Inspect { Status::Locked } else { Status::Blocked };
            let last =
                Setback { log: setback.telling_line().unwrap_or_default().to_owned(), ..setback.clone() };
            let unanswered = if *duty == Duty::Review && !setback.outage {
                task.stopped_by_flags(task.status)
            } else {
                None
            };
            let why = unanswered.unwrap_or(Reason::NoResult { duty: *duty, tries: before + 1, last });
            let gives_up = before >= limit
                && !setback.why.is_the_machines()
                && !matches!(setback.why, Cause::Budget | Cause::HostLost { .. });
            let next = match !setback.outage && team.has_another_runner(task, *duty) {
                true => Event::Step(Step::Exhausted { task: task.id().clone(), duty: *duty }),
                false => Event::moved(task, stopped, why),
            };
            record().into_iter().chain(gives_up.then_some(next)).collect()
        }
        Step::Late { task, branch, .. } => {
            let posting = ask.task(task)?.posting(Duty::Develop);
            posting.filter(|posting| !posting.travels.late.contains(branch)).map_or(Vec::new(), |_| record())
        }
        Step::Reached { runner } if team.outages.contains_key(runner) => record(),
        Step::Asked(question) if team.questions.values().all(|open| open != question) => record(),
        Step::Settled { number, .. } => answers::settle(ask, *number, false)?,
        Step::Slept { .. }
            if team.seated_postings().any(|posting| posting.state == PostingState::Running) =>
        {
            record()
        }
        Step::Reached { .. } | Step::Asked(_) | Step::Slept { .. } | Step::Exhausted { .. } => Vec::new(),
        Step::Nudged { task, duty } | Step::Stalled { task, duty, .. } => {
            running(ask.task(task)?, *duty).map_or(Vec::new(), |_| record())
        }
        Step::Tried { task, commit, .. } => {
            if require_current(ask.task(task)?, commit)?.is_untried() {
                record()
            } else {
                Vec::new()
            }
        }
        Step::Unchanged { task, commit } => match require_pinned(ask.task(task)?, commit)? {
            task if task.status == Status::Passed => {
                [record(), vec![Event::moved(task, Status::Complete, Reason::NoChange)]].concat()
            }
            _ => Vec::new(),
        },
        Step::Landed { task, commit, .. } => {
            let task = require_pinned(ask.task(task)?, commit)?;
            let completed =
                (task.status == Status::Passed).then(|| Event::moved(task, Status::Complete, None));
            record().into_iter().chain(completed).collect()
        }
        Step::Proposed { task, commit, .. } => require_pinned(ask.task(task)?, commit).map(|_| record())?,
        Step::Merged { task, .. } | Step::Closed { task } | Step::Restacked { task, .. }
            if ask.task(task)?.open_pull().is_none() =>
        {
            Vec::new()
        }
        Step::Restacked { .. } => record(),
        Step::Merged { task, is_whole, .. } => {
            let task = ask.task(task)?;
            let completed = Event::moved(
                task,
                Status::Complete,
                Reason::Merged { is_whole: *is_whole && task.is_proposed() },
            );
            [
                record(),
                vec![completed],
                answers::withdraw(team, |question| question.task() == Some(task.id())).collect(),
            ]
            .concat()
        }
        Step::Closed { task } => [record(), flow::set_aside(ask, ask.task(task)?, Reason::Closed)].concat(),
        Step::Held { task, commit, why, log } => {
            [record(), send_back(ask, require_pinned(ask.task(task)?, commit)?, why, log)].concat()
        }
        Step::Unfit { task, commit, why, .. } => {
            let task = ask.task(task)?;
            expect(task, &[Status::InReview, Status::InTest], "sent back")?;
            let why = Reason::Unfit { fault: why.clone() };
            [
                record(),
                vec![trailed(ask, require_current(task, commit)?, &why), one_more_loop(team, task, why)],
            ]
            .concat()
        }
        Step::Halted { why: Halt::Lost { target, tasks }, .. } if team.halted.is_none() => {
            let lost =
                tasks.iter().filter_map(|id| team.task(id)).filter(|task| task.status == Status::Complete);
            let moves =
                lost.map(|task| Event::moved(task, Status::Passed, Reason::Lost { target: target.clone() }));
            record().into_iter().chain(moves).collect()
        }
        // One that lets ships work on gives way to one that does not.
        Step::Halted { why, .. }
            if team.halted.as_ref().is_none_or(|(halt, _)| why.stops_ships() && !halt.stops_ships()) =>
        {
            record()
        }
        Step::Halted { .. }
        | Step::Commissioned(_)
        | Step::Relocated { .. }
        | Step::Relayed { .. }
        | Step::Stopped { .. }
        | Step::Undone { .. }
        | Step::Revised(_) => Vec::new(),
    })
}

fn claim(ask: Ask, task: &Task, duty: Duty, seat: &SeatName) -> Decision {
    let team = ask.team;
    ask.running()?;
    require(seats_for(team, task, duty).iter().any(|each| each.name == *seat), || Refusal::WrongSeat {
        seat: seat.clone(),
        duty,
        task: task.id().clone(),
    })?;
    let taken = team.open_postings(&Default::default()).into_iter().any(|(other, posting)| {
        match other.id() == task.id() {
            true => posting.state == PostingState::Running,
            false => posting.state != PostingState::Over && posting.seat == *seat,
        }
    });
    require(!taken, || Refusal::PostedAlready { task: task.id().clone(), seat: seat.clone() })?;
    require_open(team, task, duty)?;
    require_tried(task)?;
    if duty != Duty::Develop {
        return require(task.duty() == Some(duty), || Refusal::NoSuchDuty {
            task: task.id().clone(),
            status: task.status,
        })
        .map(|()| Vec::new());
    }
    let claimed = Event::Claimed {
        task: task.id().clone(),
        seat: seat.clone(),
        unit: team.ship_for(task.id(), duty).id,
    };
    if task.status == Status::InProgress && task.ship().is_some() {
        return Ok(vec![claimed]);
    }
    require_ready(team, task)?;
    Ok(vec![claimed, Event::moved(task, Status::InProgress, None)])
}

fn require_pinned<'t>(task: &'t Task, commit: &Commit) -> Result<&'t Task, Refusal> {
    expect(task, &[Status::Passed, Status::Complete], "landed")?;
    require_current(task, commit)
}

fn require_current<'t>(task: &'t Task, commit: &Commit) -> Result<&'t Task, Refusal> {
    let pinned = task.submission.as_ref().is_some_and(|work| work.commit == *commit);
    require(pinned, || Refusal::Resubmitted { task: task.id().clone() }).map(|()| task)
}

/// Being held at landing is one more loop, or in a governed run a fix cycle.
fn send_back(ask: Ask, task: &Task, fault: &Fault, log: &str) -> Vec<Event> {
    let why = Reason::Held { fault: fault.clone() };
    if ask.team.run.is_some() {
        let case = Case { matter: Matter::Integration, claim: format!("{why}\n{log}") };
        let raised = Event::Gov(Happening::Raised(task.id().clone(), case));
        return vec![trailed(ask, task, &why), raised, to_fix(ask, task, why)];
    }
    let entry = trailed(ask, task, &why);
    match task.is_charged_for(fault) {
        true => vec![entry, one_more_loop(ask.team, task, why)],
        false => vec![entry, Event::moved(task, Status::InProgress, why)],
    }
}

fn trailed(ask: Ask, task: &Task, why: &Reason) -> Event {
    Event::Trailed(Box::new(TrailEntry {
        origin: Some(Origin::Code),
        routed_to: ask.team.owner_label(task).map(str::to_owned),
        round: task.loops + 1,
        ..TrailEntry::new(ask.team.trail.len(), Some(task.id()), Trigger::Landing, why.to_string(), ask.at)
    }))
}

fn one_more_loop(team: &Team, task: &Task, why: Reason) -> Event {
    match task.loops + 1 {
        loops if loops >= team.charter.limits.loops => {
            Event::moved(task, Status::Locked, Reason::TooManyLoops { loops, last: Some(Box::new(why)) })
        }
        _ => Event::moved(task, Status::InProgress, why),
    }
}

/// Where a task that review keeps sending back would be locked, its developer's fallback has a go first.
pub(super) fn hand_on(team: &Team, event: Event) -> Vec<Event> {
    match event {
        Event::Moved {
            task,
            to: Status::Locked,
            reason: reason @ Some(Reason::TooManyLoops { .. } | Reason::RepeatedFinding { .. }),
        } if team.run.is_none()
            && team.task(&task).is_some_and(|task| team.has_another_runner(task, Duty::Develop)) =>
        {
            let exhausted = Event::Step(Step::Exhausted { task: task.clone(), duty: Duty::Develop });
            vec![exhausted, Event::Moved { task, to: Status::InProgress, reason }]
        }
        other => vec![other],
    }
}
