//! Setting a task aside and bringing it back, so that no state is a dead end.

use std::collections::{HashMap, HashSet};

use super::answers;
use super::conditions::{expect, require_text};
use super::context::{Ask, Decision};
use super::moves::{raise, resolution, resumed};
use crate::team::findings::Origin;
use crate::team::governance::Matter;
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{
    Duty, Event, Pause, Posting, PostingState, Question, Reason, Refusal, Status, Task, TaskId, Team, require,
};

pub(super) fn block(ask: Ask, task: &Task, words: &str, options: &[String]) -> Decision {
    options.iter().try_for_each(|option| require_text(option, "option"))?;
    let asked = Reason::Asked { words: words.to_owned(), options: options.to_vec() };
    let is_sent = |posting: &&Posting| posting.ship.id == ask.by.id && posting.state == PostingState::Running;
    match task.postings.iter().find(is_sent).map(|posting| posting.duty) {
        Some(Duty::Review | Duty::Test) => {
            require_text(words, "reason").map(|()| vec![Event::moved(task, Status::Blocked, asked)])
        }
        None if options.is_empty() => stop(ask, task, words, Reason::Words(words.to_owned())),
        _ => stop(ask, task, words, asked),
    }
}

fn stop(ask: Ask, task: &Task, words: &str, reason: Reason) -> Decision {
    ask.owner_or_lead(task, "block")?;
    require_text(words, "reason")?;
    expect(task, &[Status::Pending, Status::InProgress], "blocked")?;
    Ok(vec![Event::moved(task, Status::Blocked, reason)])
}

pub(super) fn unblock(ask: Ask, task: &Task) -> Decision {
    expect(task, &[Status::Blocked], "unblocked")?;
    // What a review routed to somebody is for them to let go, and not for the owner.
    ask.no_ship("unblock")?;
    require(!task.is_before_the_inspector(), || Refusal::AwaitsInspector { task: task.id().clone() })?;
    match (ask.team.is_routed(task, Origin::Intent), ask.team.is_routed(task, Origin::Spec)) {
        (true, _) => require(ask.by.id.is_council(), || Refusal::AwaitsRuling { task: task.id().clone() }),
        (_, true) => ask.lead("unblock a task with a fault of the spec"),
        _ => ask.owner_or_lead(task, "unblock"),
    }?;
    Ok(vec![Event::moved(task, resumed(task), None)])
}

pub(super) fn dispute(ask: Ask, task: &Task, reason: &str) -> Decision {
    ask.owner(task, "dispute the review of")?;
    require(task.review.as_ref().is_some_and(|review| review.rejected), || Refusal::NothingToDispute {
        task: task.id().clone(),
    })?;
    let blocked = stop(ask, task, reason, Reason::Disputed { words: reason.to_owned() })?;
    let ruled =
        ask.team.open_trail(Some(task.id())).last().is_some_and(|entry| entry.trigger == Trigger::Inspection);
    // The same rejection comes before the inspector once. After that it is the Council's.
    Ok(if ask.team.run.is_none() || ruled { blocked } else { raise(task, Matter::Dispute, reason) })
}

/// Puts a task up for claiming afresh. Its loops stand.
pub(super) fn retry(ask: Ask, task: &Task) -> Decision {
    ask.lead("retry a task")?;
    expect(task, &[Status::Blocked, Status::InProgress, Status::Deferred], "retried")?;
    if task.status == Status::Blocked {
        unblock(ask, task)?;
    }
    let undeferred = task.status == Status::Deferred;
    require(!undeferred || ask.by.id.is_council(), || Refusal::CouncilUndefers)?;
    let closed =
        ask.team.run.as_ref().zip(task.spec.phase).filter(|(run, phase)| run.integrated.contains(phase));
    require(closed.is_none(), || Refusal::PhaseIntegrated { task: task.id().clone() })?;
    let ruled = (undeferred && task.loops > 0)
        .then(|| Event::Ruled { task: task.id().clone(), ruling: "Try it again.".into() });
    Ok(ruled.into_iter().chain([Event::moved(task, Status::Pending, None)]).collect())
}

pub(super) fn defer(ask: Ask, task: &Task, reason: &str) -> Decision {
    require(ask.by.id.is_council(), || Refusal::CouncilDefers)?;
    require(!task.status.is_done(), || Refusal::WrongStatus {
        task: task.id().clone(),
        action: "deferred",
        status: task.status,
        why: None,
    })?;
    Ok(set_aside(ask, task, Reason::Words(reason.to_owned())))
}

/// Defers `task`, and all that depend on it.
pub(super) fn set_aside(ask: Ask, task: &Task, reason: Reason) -> Vec<Event> {
    let going = with_dependents(ask.team, task);
    let why = |each: &Task| {
        if each.id() == task.id() { reason.clone() } else { Reason::DependsOn { task: task.id().clone() } }
    };
    let moves = going.iter().map(|each| Event::moved(each, Status::Deferred, why(each)));
    let freed =
        matches!(&ask.team.paused, Some(Pause::Echo { task }) if going.iter().any(|each| each.id() == task));
    let is_going = |question: &Question| going.iter().any(|each| Some(each.id()) == question.task());
    moves.chain(answers::withdraw(ask.team, is_going)).chain(freed.then_some(Event::Resumed)).collect()
}

/// A ruling resets the task's loops and resumes the team.
pub(super) fn resolve(ask: Ask, task: &Task, ruling: &str) -> Decision {
    ask.orchestrator("record a ruling")?;
    require_text(ruling, "ruling")?;
    expect(task, &[Status::Locked, Status::Blocked], "ruled on")?;
    let mut events = vec![Event::Ruled { task: task.id().clone(), ruling: ruling.to_owned() }];
    let reason = Reason::CouncilRuled { words: ruling.to_owned() };
    let words = reason.to_string();
    let bare = || {
        Event::Trailed(Box::new(TrailEntry::new(
            ask.team.trail.len(),
            Some(task.id()),
            Trigger::Resolution,
            words.clone(),
            ask.at,
        )))
    };
    events.push(resolution(ask, task, &words, 0).unwrap_or_else(bare));
    // A ruling on flags accepts none of them, so the work goes back with it.
    let to = if task.awaits_acceptance() { Status::InProgress } else { resumed(task) };
    events.push(Event::moved(task, to, reason));
    // Nothing but a person or a budget pauses a governed run, and a ruling answers neither.
    if ask.team.paused.is_some() && ask.team.run.is_none() {
        events.push(Event::Resumed);
    }
    Ok(events)
}

pub(super) fn note(
    ask: Ask,
    task: Option<&Task>,
    wrong: &str,
    avoid: Option<&String>,
    origin: Option<Origin>,
    resolves: Option<&String>,
) -> Decision {
    ask.insider()?;
    require_text(wrong, "entry")?;
    let mut entry = TrailEntry {
        avoid: avoid.cloned(),
        origin,
        ..TrailEntry::new(ask.team.trail.len(), task.map(Task::id), Trigger::Note, wrong.to_owned(), ask.at)
    };
    if let Some(id) = resolves {
        let open = ask.team.open_trail(None).into_iter().find(|open| open.id.eq_ignore_ascii_case(id));
        let open = open.ok_or_else(|| Refusal::UnknownEntry { entry: id.clone() })?;
        if open.origin == Some(Origin::Intent) {
            require(ask.by.id.is_council(), || Refusal::CouncilResolves)
        } else {
            ask.lead("resolve an entry")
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

/// `task`, and all that are not done and depend on it, however indirectly.
pub fn with_dependents<'t>(team: &'t Team, task: &'t Task) -> Vec<&'t Task> {
    let mut dependents: HashMap<&TaskId, Vec<&Task>> = HashMap::new();
    for other in team.tasks.iter().filter(|other| !other.status.is_done()) {
        other.spec.depends_on.iter().for_each(|id| dependents.entry(id).or_default().push(other));
    }
    let (mut found, mut seen, mut visited) = (vec![task], HashSet::from([task.id()]), 0);
    while let Some(next) = found.get(visited).copied() {
        found.extend(
            dependents.remove(next.id()).into_iter().flatten().filter(|other| seen.insert(other.id())),
        );
        visited += 1;
    }
    found
}
