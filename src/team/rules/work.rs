//! Doing a task: claim, submit, accept.

use super::{Ask, Decision, dispatch, echo, expect, require_text, staging};
use crate::base::text::some;
use crate::evidence::same_check;
use crate::team::{
    Assignee, Duty, Event, Reason, Refusal, Rule, Seat, SeatName, Status, Submission, Task, TaskId, Team,
};

/// Whether `task` is assigned to `seat` or to its role.
pub fn is_for(task: &Task, seat: &Seat) -> bool {
    match &task.spec.assigned_to {
        Some(Assignee::Role(role)) => *role == seat.role,
        Some(Assignee::Seat(name)) => *name == seat.name,
        None => false,
    }
}

pub(super) fn claim(ask: Ask, id: Option<&TaskId>) -> Decision {
    let (team, seat) = (ask.team, ask.member("claim a task")?);
    ask.running()?;
    let task = match id.or_else(|| Some(team.posting_of(&ask.by.id)?.0.id())) {
        Some(id) => ask.task(id)?,
        None => {
            let next = team
                .ready_among(|task| is_for(task, seat) && team.is_open_for(task, Some(Duty::Develop)))
                .next();
            next.ok_or_else(|| Rule::NothingReady.because(format!("no task is ready for {}", seat.label())))?
        }
    };
    dispatch::require_posted(ask, task, Duty::Develop)?;
    if let Some(owner) = team.owner_label(task).filter(|_| task.status == Status::InProgress) {
        return Rule::AlreadyClaimed
            .unless(ask.owns(task), || format!("{} is already claimed by {owner}", task.id()))
            .map(|()| Vec::new());
    }
    Rule::NotAssigned.unless(is_for(task, seat), || {
        format!("{} is assigned to {}", task.id(), team.assigned_label(task).unwrap_or("nobody"))
    })?;
    require_ready(team, task)?;
    let claimed =
        Event::Claimed { task: task.id().clone(), seat: seat.name.clone(), unit: ask.by.id.clone() };
    Ok(vec![claimed, Event::moved(task, Status::InProgress, None)])
}

pub(super) fn require_ready(team: &Team, task: &Task) -> Result<(), Refusal> {
    expect(task, &[Status::Pending], "claimed")?;
    staging::require_open(team, task, Duty::Develop)?;
    team.obstacle(task).map_or(Ok(()), |obstacle| {
        Err(Rule::NotReady.because(format!("{} is not ready: {obstacle}", task.id())))
    })
}

pub(super) fn release(ask: Ask, task: &Task) -> Decision {
    dispatch::refuse_ship(ask, "release")?;
    ask.owner_or_lead(task, "release")?;
    expect(task, &[Status::InProgress], "released")?;
    Ok(vec![Event::moved(task, Status::Pending, Reason::Released { by: ask.by.handle.to_string() })])
}

pub(super) fn reap(team: &Team, gone: &[SeatName]) -> Vec<Event> {
    let orphaned = |task: &Task| {
        let owner = team.owner(task).filter(|owner| task.is_held_by_hand() && gone.contains(&owner.name))?;
        Some(Event::moved(task, Status::Pending, Reason::OwnerExited { owner: owner.label().to_owned() }))
    };
    team.tasks.iter().filter_map(orphaned).collect()
}

/// What can be told before any check is run.
pub fn may_submit(ask: Ask, task: &Task, handoff: &str) -> Result<(), Refusal> {
    ask.member("submit work")?;
    ask.owner(task, "submit")?;
    expect(task, &[Status::InProgress], "submitted")?;
    staging::require_open(ask.team, task, Duty::Develop)?;
    ask.running()?;
    require_text(handoff, "handoff")
}

pub(super) fn submit(ask: Ask, task: &Task, submission: &Submission, uncommitted: &[String]) -> Decision {
    may_submit(ask, task, &submission.handoff)?;
    let proof_of = |check: &str| {
        submission
            .proofs
            .iter()
            .find(|proof| same_check(&proof.command, check) && proof.content == submission.content)
    };
    // A check that changed files is the cause of those being uncommitted, so it is named first.
    for proof in ask.team.checks(task).filter_map(|check| proof_of(check)) {
        Rule::CheckFailed.unless(proof.passed, || {
            format!("the check `{}` {} (receipt {})", proof.command, proof.outcome, proof.receipt)
        })?;
    }
    Rule::DirtyWorktree.unless(uncommitted.is_empty(), || {
        format!("the worktree has uncommitted changes: {}", some(uncommitted, 10))
    })?;
    for check in ask.team.checks(task) {
        Rule::CheckFailed.unless(proof_of(check).is_some(), || {
            format!("the check `{check}` has no receipt for this content")
        })?;
    }
    if echo::is_resubmission(task, submission) {
        return Ok(echo::lock(ask, task, Reason::RepeatedSubmission, 0));
    }
    let submission = Box::new(Submission { by: ask.by.clone(), ..submission.clone() });
    Ok(vec![
        Event::Submitted { task: task.id().clone(), submission },
        Event::moved(task, Status::InReview, None),
    ])
}

pub fn accept(ask: Ask, task: &Task) -> Decision {
    ask.lead("accept a task")?;
    expect(task, &[Status::Passed], "accepted")?;
    Rule::OnlyLanding
        .unless((ask.team.commission.is_none() && ask.team.run.is_none()) || task.id().is_final(), || {
            format!("under the dispatcher, only landing completes {}", task.id())
        })?;
    ask.running()?;
    Rule::SelfReview.unless(!task.authors.contains(&ask.by.id), || {
        format!(
            "{} worked on {}, so the orchestrator, {}, accepts it",
            ask.by.handle,
            task.id(),
            ask.team.charter.orchestrator.handle
        )
    })?;
    Ok(vec![Event::moved(task, Status::Complete, None)])
}
