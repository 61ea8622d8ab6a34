//! Doing a task: claim, submit, accept.

use super::conditions::{expect, require_open, require_ready, require_text};
use super::context::{Decision, RuleContext};
use super::{echo, tests_first};
use crate::checks::is_record_of;
use crate::flags::{ChangeSummary, Kind};
use crate::team::{Duty, Event, Reason, Refusal, SeatName, Status, Submission, Task, TaskId, Team, require};

pub(super) fn claim(ctx: RuleContext, id: Option<&TaskId>) -> Decision {
    let (team, seat) = (ctx.team, ctx.member("claim a task")?);
    ctx.running()?;
    let task = match id.or_else(|| Some(team.assignment_of(&ctx.by.id)?.0.id())) {
        Some(id) => ctx.task(id)?,
        None => {
            let next = team.ready_for(seat).next();
            next.ok_or_else(|| Refusal::NothingReady { member: seat.label().to_owned() })?
        }
    };
    ctx.assigned(task, Duty::Develop)?;
    if task.status == Status::InProgress
        && let Some(owner) = team.owner_label(task)
    {
        return require(ctx.owns(task), || Refusal::Claimed {
            task: task.id().clone(),
            owner: owner.to_owned(),
        })
        .map(|()| Vec::new());
    }
    require(task.is_for(seat), || Refusal::NotAssigned {
        task: task.id().clone(),
        assignee: team.assigned_label(task).map(str::to_owned),
    })?;
    require_ready(team, task)?;
    let claimed =
        Event::Claimed { task: task.id().clone(), seat: seat.name.clone(), unit: ctx.by.id.clone() };
    Ok(vec![claimed, Event::moved(task, Status::InProgress, None)])
}

pub(super) fn release(ctx: RuleContext, task: &Task) -> Decision {
    ctx.no_ship("release")?;
    ctx.owner_or_lead(task, "release")?;
    expect(task, &[Status::InProgress], "released")?;
    Ok(vec![Event::moved(task, Status::Pending, Reason::Released { by: ctx.by.handle.to_string() })])
}

pub(super) fn reap(team: &Team, gone: &[SeatName]) -> Vec<Event> {
    let orphaned = |task: &Task| {
        let owner = team.owner(task).filter(|owner| task.is_held_by_hand() && gone.contains(&owner.name))?;
        Some(Event::moved(task, Status::Pending, Reason::OwnerExited { owner: owner.label().to_owned() }))
    };
    team.tasks.underway().filter_map(orphaned).collect()
}

/// What can be told before any check is run.
pub fn may_submit(ctx: RuleContext, task: &Task, handoff: &str) -> Result<(), Refusal> {
    ctx.member("submit work")?;
    ctx.owner(task, "submit")?;
    expect(task, &[Status::InProgress], "submitted")?;
    require_open(ctx.team, task, Duty::Develop)?;
    ctx.running()?;
    require_text(handoff, "handoff")
}

/// Refuses work that was done without the latest orders. `heard` is how many its developer has been shown.
pub fn require_heard(task: &Task, heard: usize) -> Result<(), Refusal> {
    let orders = task.orders.get(heard..).unwrap_or_default();
    require(orders.is_empty(), || Refusal::UnheardOrder { task: task.id().clone(), orders: orders.to_vec() })
}

/// Under the dispatcher, a developer who has changed nothing says why; and only such a one may. Nor may it alter frozen tests in silence.
pub fn require_change(team: &Team, task: &Task, change_summary: &ChangeSummary) -> Result<(), Refusal> {
    tests_first::require_frozen(task, change_summary)?;
    let says_why = change_summary.flags.iter().any(|flag| flag.kind() == Kind::Empty);
    require(change_summary.files > 0 || change_summary.merges || says_why || !team.is_run(), || {
        Refusal::NoChange { task: task.id().clone() }
    })?;
    require(change_summary.files == 0 || !says_why, || Refusal::HasChanged { files: change_summary.files })
}

pub(super) fn submit(
    ctx: RuleContext,
    task: &Task,
    submission: &Submission,
    uncommitted: &[String],
) -> Decision {
    may_submit(ctx, task, &submission.handoff)?;
    require_heard(task, submission.orders_heard)?;
    let proof_of = |check: &str| {
        submission.proofs.iter().find(|proof| {
            is_record_of(&proof.command, proof.command_hash.as_deref(), check)
                && proof.content == submission.content
        })
    };
    // A check that changed files is the cause of those being uncommitted, so it is named first.
    for proof in ctx.team.checks(task).filter_map(|check| proof_of(check)) {
        require(proof.passed, || Refusal::CheckFailed { proof: Box::new(proof.clone()) })?;
    }
    require(uncommitted.is_empty(), || Refusal::Uncommitted { files: uncommitted.to_vec() })?;
    for check in ctx.team.checks(task) {
        require(proof_of(check).is_some(), || Refusal::NoReceipt { check: check.clone() })?;
    }
    if let Some(change_summary) = &submission.change_summary {
        require_change(ctx.team, task, change_summary)?;
    }
    if echo::is_resubmission(ctx.team, task, submission) {
        return Ok(echo::lock(ctx, task, Reason::RepeatedSubmission, 0));
    }
    let moved = after_submitting(task, submission);
    let submission = Box::new(Submission { by: ctx.by.clone(), ..submission.clone() });
    Ok(vec![Event::Submitted { task: task.id().clone(), submission }, moved])
}

/// No reviewer is given a secret. Its developer has one chance to take it out, and then the Council is asked.
fn after_submitting(task: &Task, submission: &Submission) -> Event {
    let flags = submission.change_summary.iter().flat_map(|change_summary| &change_summary.flags);
    let open = flags.filter(|flag| flag.kind().must_be_accepted() && task.acceptance_of(flag).is_none());
    let kinds: Vec<Kind> = open.map(|flag| flag.kind()).collect();
    match (kinds.contains(&Kind::Secret), task.holds_a_secret()) {
        (false, _) => Event::moved(task, Status::InReview, None),
        (true, false) => Event::moved(task, Status::InProgress, Reason::Secret),
        (true, true) => {
            Event::moved(task, Status::Blocked, Reason::OpenFlags { kinds, then: Status::InReview })
        }
    }
}

/// Completes a task that has passed, in a team that is run by hand.
pub fn accept(ctx: RuleContext, task: &Task) -> Decision {
    ctx.lead("accept a task")?;
    expect(task, &[Status::Passed], "accepted")?;
    require((!ctx.team.is_run() && ctx.team.governance.is_none()) || task.id().is_final(), || {
        Refusal::OnlyLanding { task: task.id().clone() }
    })?;
    ctx.running()?;
    require(!task.authors.contains(&ctx.by.id), || Refusal::AcceptsOwnWork {
        unit: ctx.by.handle.clone(),
        task: task.id().clone(),
        orchestrator: ctx.team.charter.orchestrator.handle.clone(),
    })?;
    Ok(vec![Event::moved(task, Status::Complete, None)])
}
