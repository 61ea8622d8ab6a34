//! What the dispatcher and the lander may record, and what follows from it.

use super::conditions::{expect, require_open, require_ready, require_tried};
use super::context::{Decision, RuleContext};
use super::moves::to_fix;
use super::seats::seats_for;
use super::{answers, flow, tests_first};
use crate::git::Commit;
use crate::team::assignment::{OUTAGES, RETRIES};
use crate::team::findings::Origin;
use crate::team::governance::{Case, GovEvent, Matter};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{
    AssignmentState, Concern, Duty, Event, Fault, Halt, Race, Reason, Refusal, RunEvent, SeatName, Status,
    Task, TaskId, Team, TestsFirst, TurnFailure, TurnFailureKind, require,
};
use crate::unit::Party;

/// A step that the team has moved past, as when a ship submits just before its deadline, is no event.
pub(super) fn step(ctx: RuleContext, step: &RunEvent) -> Decision {
    let team = ctx.team;
    let record = || vec![Event::Run(step.clone())];
    if let RunEvent::Configured(run_config) = step {
        ctx.orchestrator("start a run")?;
        let is_news = team.run_config.as_ref() != Some(run_config)
            || team.is_halted_until_resumed()
            || team.has_stops();
        // Whoever starts the dispatcher again may well have signed in first.
        let retried = answers::withdraw(team, |question| matches!(question, Concern::Account { .. }));
        return Ok(is_news.then(record).into_iter().flatten().chain(retried).collect());
    }
    if let RunEvent::Relocated { .. } = step {
        return ctx.orchestrator("say where the repository is").map(|()| record());
    }
    require(*ctx.by == Party::legion(), || Refusal::NotDispatcher)?;
    let running = |task: &Task, duty: Duty| {
        task.assignment(duty).filter(|assignment| assignment.state == AssignmentState::Running).cloned()
    };
    Ok(match step {
        RunEvent::Dispatched { task, .. } if team.stopped || ctx.task(task)?.stopped => Vec::new(),
        RunEvent::Dispatched { task, duty, seat, .. } => {
            [claim(ctx, ctx.task(task)?, *duty, seat)?, record()].concat()
        }
        RunEvent::TurnFailed { task, duty, failure } => {
            let task = ctx.task(task)?;
            let Some(assignment) = running(task, *duty) else { return Ok(Vec::new()) };
            let (before, limit) =
                if failure.outage { (assignment.outages, OUTAGES) } else { (assignment.failures, RETRIES) };
            let stopped = if *duty == Duty::Inspect { Status::Locked } else { Status::Blocked };
            let last =
                TurnFailure { log: failure.telling_line().unwrap_or_default().to_owned(), ..failure.clone() };
            let unanswered = if *duty == Duty::Review && !failure.outage {
                task.stopped_by_flags(task.status)
            } else {
                None
            };
            let why = unanswered.unwrap_or(Reason::NoResult { duty: *duty, tries: before + 1, last });
            let gives_up = before >= limit
                && !failure.why.is_the_machines()
                && !matches!(failure.why, TurnFailureKind::Budget | TurnFailureKind::HostLost { .. });
            let next = if !failure.outage && team.has_another_runner(task, *duty) {
                vec![Event::Run(RunEvent::Exhausted { task: task.id().clone(), duty: *duty })]
            } else if *duty == Duty::WriteTests {
                tests_first::settle(task, TestsFirst::Missing)
            } else {
                vec![Event::moved(task, stopped, why)]
            };
            [record(), if gives_up { next } else { Vec::new() }].concat()
        }
        RunEvent::Late { task, branch, .. } => {
            let assignment = ctx.task(task)?.assignment(Duty::Develop);
            assignment
                .filter(|assignment| !assignment.remote_history.late.contains(branch))
                .map_or(Vec::new(), |_| record())
        }
        RunEvent::Reached { runner } if team.outages.contains_key(runner) => record(),
        RunEvent::Asked(question) if team.concerns.values().all(|open| open != question) => record(),
        RunEvent::Settled { number, approved } => {
            require(!approved, || Refusal::CouncilAnswers)?;
            if team.concerns.contains_key(number) { record() } else { Vec::new() }
        }
        RunEvent::Slept { .. }
            if team.seated_assignments().any(|assignment| assignment.state == AssignmentState::Running) =>
        {
            record()
        }
        RunEvent::Reached { .. }
        | RunEvent::Asked(_)
        | RunEvent::Slept { .. }
        | RunEvent::Exhausted { .. } => Vec::new(),
        RunEvent::Nudged { task, duty } | RunEvent::Stalled { task, duty, .. } => {
            running(ctx.task(task)?, *duty).map_or(Vec::new(), |_| record())
        }
        RunEvent::Tried { task, commit, .. } => {
            if require_current(ctx.task(task)?, commit)?.is_untried() {
                record()
            } else {
                Vec::new()
            }
        }
        RunEvent::Unchanged { task, commit } => match require_pinned(ctx.task(task)?, commit)? {
            task if task.status == Status::Passed => {
                [record(), vec![Event::moved(task, Status::Complete, Reason::NoChange)]].concat()
            }
            _ => Vec::new(),
        },
        RunEvent::Landed { task, commit, .. } => {
            let task = require_pinned(ctx.task(task)?, commit)?;
            let completed =
                (task.status == Status::Passed).then(|| Event::moved(task, Status::Complete, None));
            record().into_iter().chain(completed).collect()
        }
        RunEvent::Proposed { task, commit, .. } => {
            require_pinned(ctx.task(task)?, commit).map(|_| record())?
        }
        RunEvent::Merged { task, .. }
        | RunEvent::Closed { task }
        | RunEvent::Restacked { task, .. }
        | RunEvent::Noticed { task, .. }
        | RunEvent::Rechecked { task, .. }
            if ctx.task(task)?.open_pull().is_none() =>
        {
            Vec::new()
        }
        RunEvent::Restacked { .. } | RunEvent::Noticed { .. } | RunEvent::Rechecked { .. } => record(),
        RunEvent::Merged { task, is_whole, .. } => {
            let task = ctx.task(task)?;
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
        RunEvent::Closed { task } => {
            [record(), flow::set_aside(ctx, ctx.task(task)?, Reason::Closed)].concat()
        }
        RunEvent::Held { task, commit, why, log, race } => {
            [record(), send_back(ctx, require_pinned(ctx.task(task)?, commit)?, (why, race.as_ref()), log)]
                .concat()
        }
        RunEvent::Unfit { task, commit, why, race, .. } => {
            let task = ctx.task(task)?;
            expect(task, &[Status::InReview, Status::InTest], "sent back")?;
            let why = Reason::Unfit { fault: why.clone() };
            let entry = trailed(ctx, require_current(task, commit)?, &why);
            let moved = if race.is_some() {
                Event::moved(task, Status::InProgress, why)
            } else {
                one_more_loop(team, task, why)
            };
            [record(), vec![entry, moved]].concat()
        }
        RunEvent::Halted { why: Halt::Lost { target, tasks }, .. } if team.halted.is_none() => {
            lose(ctx, target, tasks)
        }
        // One that lets ships work on gives way to one that does not.
        RunEvent::Halted { why, .. }
            if team.halted.as_ref().is_none_or(|(halt, _)| why.stops_ships() && !halt.stops_ships()) =>
        {
            record()
        }
        RunEvent::Halted { .. }
        | RunEvent::Configured(_)
        | RunEvent::Relocated { .. }
        | RunEvent::Relayed { .. }
        | RunEvent::Stopped { .. }
        | RunEvent::Undone { .. }
        | RunEvent::Revised(_) => Vec::new(),
    })
}

/// The Council is asked whether to land `tasks` again, which `target` has lost. Those that it has also taken out of the
/// plan were dropped on purpose.
fn lose(ctx: RuleContext, target: &str, tasks: &[TaskId]) -> Vec<Event> {
    let lost = tasks.iter().filter_map(|id| ctx.team.task(id)).filter(|task| task.status == Status::Complete);
    let (dropped, wanted): (Vec<&Task>, Vec<&Task>) = lost.partition(|task| task.has_left_the_plan);
    let mut events = Vec::new();
    for task in dropped {
        events.push(Event::Run(RunEvent::Undone { task: task.id().clone() }));
        events.extend(super::flow::set_aside(ctx, task, Reason::Undone));
    }
    if !wanted.is_empty() {
        let (target, tasks) = (target.to_owned(), wanted.iter().map(|task| task.id().clone()).collect());
        let reason = Reason::Lost { target: target.clone() };
        events.push(Event::Run(RunEvent::Halted { why: Halt::Lost { target, tasks }, log: String::new() }));
        events.extend(wanted.into_iter().map(|task| Event::moved(task, Status::Passed, reason.clone())));
    }
    events
}

fn claim(ctx: RuleContext, task: &Task, duty: Duty, seat: &SeatName) -> Decision {
    let team = ctx.team;
    ctx.running()?;
    require(seats_for(team, task, duty).iter().any(|each| each.name == *seat), || Refusal::WrongSeat {
        seat: seat.clone(),
        duty,
        task: task.id().clone(),
    })?;
    let taken = team.open_assignments(&Default::default()).into_iter().any(|(other, assignment)| {
        if other.id() == task.id() {
            assignment.state == AssignmentState::Running
        } else {
            assignment.state != AssignmentState::Over && assignment.seat == *seat
        }
    });
    require(!taken, || Refusal::DispatchedAlready { task: task.id().clone(), seat: seat.clone() })?;
    require_open(team, task, duty)?;
    require_tried(task)?;
    if duty != Duty::Develop || task.awaits_tests() {
        require(task.duty() == Some(duty), || Refusal::NoSuchDuty {
            task: task.id().clone(),
            status: task.status,
        })?;
        if task.status != Status::Pending {
            return Ok(Vec::new());
        }
        return require_ready(team, task).map(|()| vec![Event::moved(task, Status::WritingTests, None)]);
    }
    let claimed = Event::Claimed {
        task: task.id().clone(),
        seat: seat.clone(),
        unit: team.ship_for(task.id(), duty).id,
    };
    if task.status == Status::InProgress && task.ship().is_some() {
        return Ok(vec![claimed]);
    }
    if !(team.foundation_for(task).is_some() && team.ready_to_dispatch().any(|ready| ready.id() == task.id()))
    {
        require_ready(team, task)?;
    }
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
fn send_back(ctx: RuleContext, task: &Task, (fault, race): (&Fault, Option<&Race>), log: &str) -> Vec<Event> {
    let why = Reason::Held { fault: fault.clone() };
    if ctx.team.governance.is_some() {
        let case = Case { matter: Matter::Integration, claim: format!("{why}\n{log}") };
        let raised = Event::Gov(GovEvent::Raised(task.id().clone(), case));
        return vec![trailed(ctx, task, &why), raised, to_fix(ctx, task, why)];
    }
    let entry = trailed(ctx, task, &why);
    if task.is_charged_for(fault, race) {
        vec![entry, one_more_loop(ctx.team, task, why)]
    } else {
        vec![entry, Event::moved(task, Status::InProgress, why)]
    }
}

fn trailed(ctx: RuleContext, task: &Task, why: &Reason) -> Event {
    Event::Trailed(Box::new(TrailEntry {
        origin: Some(Origin::Code),
        routed_to: ctx.team.owner_label(task).map(str::to_owned),
        round: task.loops + 1,
        ..TrailEntry::new(ctx.team.trail.len(), Some(task.id()), Trigger::Landing, why.to_string(), ctx.at)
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
        } if team.governance.is_none()
            && team.task(&task).is_some_and(|task| team.has_another_runner(task, Duty::Develop)) =>
        {
            let exhausted = Event::Run(RunEvent::Exhausted { task: task.clone(), duty: Duty::Develop });
            vec![exhausted, Event::Moved { task, to: Status::InProgress, reason }]
        }
        other => vec![other],
    }
}
