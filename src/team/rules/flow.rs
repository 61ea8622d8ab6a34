//! Setting a task aside and bringing it back, so that no state is a dead end.

use super::answers;
use super::conditions::{expect, require_text};
use super::context::{Decision, RuleContext};
use super::moves::{raise, resolution, resumed};
use crate::team::findings::Origin;
use crate::team::governance::Matter;
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{
    Assignment, AssignmentState, Concern, Duty, Event, Halt, Pause, Reason, Refusal, Status, Task, TaskId,
    require,
};

pub(super) fn block(ctx: RuleContext, task: &Task, words: &str, options: &[String]) -> Decision {
    for option in options.iter() {
        require_text(option, "option")?;
    }
    let asked = Reason::Asked { words: words.to_owned(), options: options.to_vec() };
    let is_sent = |assignment: &&Assignment| {
        assignment.ship.id == ctx.by.id && assignment.state == AssignmentState::Running
    };
    match task.assignments.iter().find(is_sent).map(|assignment| assignment.duty) {
        Some(Duty::WriteTests | Duty::Review | Duty::Test) => {
            require_text(words, "reason").map(|()| vec![Event::moved(task, Status::Blocked, asked)])
        }
        None if options.is_empty() => stop(ctx, task, words, Reason::Words(words.to_owned())),
        _ => stop(ctx, task, words, asked),
    }
}

fn stop(ctx: RuleContext, task: &Task, words: &str, reason: Reason) -> Decision {
    ctx.owner_or_lead(task, "block")?;
    require_text(words, "reason")?;
    expect(task, &[Status::Pending, Status::InProgress], "blocked")?;
    Ok(vec![Event::moved(task, Status::Blocked, reason)])
}

pub(super) fn unblock(ctx: RuleContext, task: &Task) -> Decision {
    expect(task, &[Status::Blocked], "unblocked")?;
    // What a review routed to somebody is for them to let go, and not for the owner.
    ctx.no_ship("unblock")?;
    require(!task.is_before_the_inspector(), || Refusal::AwaitsInspector { task: task.id().clone() })?;
    match (ctx.team.is_routed(task, Origin::Intent), ctx.team.is_routed(task, Origin::Spec)) {
        (true, _) => require(ctx.by.id.is_council(), || Refusal::AwaitsRuling { task: task.id().clone() }),
        (_, true) => ctx.lead("unblock a task with a fault of the spec"),
        _ => ctx.owner_or_lead(task, "unblock"),
    }?;
    Ok(vec![Event::moved(task, resumed(task), None)])
}

pub(super) fn dispute(ctx: RuleContext, task: &Task, reason: &str) -> Decision {
    ctx.owner(task, "dispute the review of")?;
    require(task.review.as_ref().is_some_and(|review| review.rejected), || Refusal::NothingToDispute {
        task: task.id().clone(),
    })?;
    let blocked = stop(ctx, task, reason, Reason::Disputed { words: reason.to_owned() })?;
    let ruled =
        ctx.team.open_trail(Some(task.id())).last().is_some_and(|entry| entry.trigger == Trigger::Inspection);
    // The same rejection comes before the inspector once. After that it is the Council's.
    Ok(if ctx.team.governance.is_none() || ruled { blocked } else { raise(task, Matter::Dispute, reason) })
}

/// Puts a task up for claiming afresh. Its loops stand.
pub(super) fn retry(ctx: RuleContext, task: &Task) -> Decision {
    ctx.lead("retry a task")?;
    expect(task, &[Status::Blocked, Status::InProgress, Status::Deferred], "retried")?;
    if task.status == Status::Blocked {
        unblock(ctx, task)?;
    }
    let undeferred = task.status == Status::Deferred;
    require(!undeferred || ctx.by.id.is_council(), || Refusal::CouncilUndefers)?;
    let closed = ctx
        .team
        .governance
        .as_ref()
        .zip(task.spec.phase)
        .filter(|(run, phase)| run.integrated.contains(phase));
    require(closed.is_none(), || Refusal::PhaseIntegrated { task: task.id().clone() })?;
    let ruled = (undeferred && task.loops > 0)
        .then(|| Event::Ruled { task: task.id().clone(), ruling: "Try it again.".into() });
    Ok(ruled.into_iter().chain([Event::moved(task, Status::Pending, None)]).collect())
}

pub(super) fn defer(ctx: RuleContext, task: &Task, reason: &str) -> Decision {
    require(ctx.by.id.is_council(), || Refusal::CouncilDefers)?;
    require(!task.status.is_done(), || Refusal::WrongStatus {
        task: task.id().clone(),
        action: "deferred",
        status: task.status,
        why: None,
    })?;
    Ok(set_aside(ctx, task, Reason::Words(reason.to_owned())))
}

/// Defers `task`, and all that depend on it.
pub(super) fn set_aside(ctx: RuleContext, task: &Task, reason: Reason) -> Vec<Event> {
    let going = ctx.team.with_dependents(task);
    let why = |each: &Task| {
        if each.id() == task.id() { reason.clone() } else { Reason::DependsOn { task: task.id().clone() } }
    };
    let moves = going.iter().map(|each| Event::moved(each, Status::Deferred, why(each)));
    let goes = |id: &TaskId| going.iter().any(|each| each.id() == id);
    let is_dropped = |id| goes(id) || ctx.team.task(id).is_some_and(|task| task.status == Status::Deferred);
    let freed = match (&ctx.team.paused, &ctx.team.halted) {
        (Some(Pause::Echo { task }), _) => goes(task),
        (None, Some((Halt::Lost { tasks, .. }, _))) => tasks.iter().all(is_dropped),
        _ => false,
    };
    let is_going = |question: &Concern| going.iter().any(|each| Some(each.id()) == question.task());
    moves.chain(answers::withdraw(ctx.team, is_going)).chain(freed.then_some(Event::Resumed)).collect()
}

/// A ruling resets the task's loops and resumes the team.
pub(super) fn resolve(ctx: RuleContext, task: &Task, ruling: &str) -> Decision {
    ctx.orchestrator("record a ruling")?;
    require_text(ruling, "ruling")?;
    expect(task, &[Status::Locked, Status::Blocked], "ruled on")?;
    let mut events = vec![Event::Ruled { task: task.id().clone(), ruling: ruling.to_owned() }];
    let reason = Reason::CouncilRuled { words: ruling.to_owned() };
    let words = reason.to_string();
    let bare = || {
        Event::Trailed(Box::new(TrailEntry::new(
            ctx.team.trail.len(),
            Some(task.id()),
            Trigger::Resolution,
            words.clone(),
            ctx.at,
        )))
    };
    events.push(resolution(ctx, task, &words, 0).unwrap_or_else(bare));
    // A ruling on flags accepts none of them, so the work goes back with it.
    let to = if task.awaits_acceptance() { Status::InProgress } else { resumed(task) };
    events.push(Event::moved(task, to, reason));
    // Nothing but a person or a budget pauses a governed run, and a ruling answers neither.
    if ctx.team.paused.is_some() && ctx.team.governance.is_none() {
        events.push(Event::Resumed);
    }
    Ok(events)
}

pub(super) fn note(
    ctx: RuleContext,
    task: Option<&Task>,
    wrong: &str,
    avoid: Option<&String>,
    origin: Option<Origin>,
    resolves: Option<&String>,
) -> Decision {
    ctx.insider()?;
    require_text(wrong, "entry")?;
    let mut entry = TrailEntry {
        avoid: avoid.cloned(),
        origin,
        ..TrailEntry::new(ctx.team.trail.len(), task.map(Task::id), Trigger::Note, wrong.to_owned(), ctx.at)
    };
    if let Some(id) = resolves {
        let open = ctx.team.open_trail(None).into_iter().find(|open| open.id.eq_ignore_ascii_case(id));
        let open = open.ok_or_else(|| Refusal::UnknownEntry { entry: id.clone() })?;
        if open.origin == Some(Origin::Intent) {
            require(ctx.by.id.is_council(), || Refusal::CouncilResolves)
        } else {
            ctx.lead("resolve an entry")
        }?;
        entry = TrailEntry {
            trigger: Trigger::Resolution,
            task: open.task.clone(),
            resolves: vec![open.id.clone()],
            ..entry
        };
    }
    Ok(vec![Event::Trailed(Box::new(entry))])
}
