//! Doing a task: claim, submit, accept.

use super::conditions::{expect, require_open, require_ready, require_text};
use super::context::{Ask, Decision};
use super::echo;
use super::seats::is_for;
use crate::checks::is_record_of;
use crate::flags::{Kind, Survey};
use crate::team::{Duty, Event, Reason, Refusal, SeatName, Status, Submission, Task, TaskId, Team, require};

pub(super) fn claim(ask: Ask, id: Option<&TaskId>) -> Decision {
    let (team, seat) = (ask.team, ask.member("claim a task")?);
    ask.running()?;
    let task = match id.or_else(|| Some(team.posting_of(&ask.by.id)?.0.id())) {
        Some(id) => ask.task(id)?,
        None => {
            let next = team.ready_for(seat).next();
            next.ok_or_else(|| Refusal::NothingReady { member: seat.label().to_owned() })?
        }
    };
    ask.posted(task, Duty::Develop)?;
    if task.status == Status::InProgress
        && let Some(owner) = team.owner_label(task)
    {
        return require(ask.owns(task), || Refusal::Claimed {
            task: task.id().clone(),
            owner: owner.to_owned(),
        })
        .map(|()| Vec::new());
    }
    require(is_for(task, seat), || Refusal::NotAssigned {
        task: task.id().clone(),
        assignee: team.assigned_label(task).map(str::to_owned),
    })?;
    require_ready(team, task)?;
    let claimed =
        Event::Claimed { task: task.id().clone(), seat: seat.name.clone(), unit: ask.by.id.clone() };
    Ok(vec![claimed, Event::moved(task, Status::InProgress, None)])
}

pub(super) fn release(ask: Ask, task: &Task) -> Decision {
    ask.no_ship("release")?;
    ask.owner_or_lead(task, "release")?;
    expect(task, &[Status::InProgress], "released")?;
    Ok(vec![Event::moved(task, Status::Pending, Reason::Released { by: ask.by.handle.to_string() })])
}

pub(super) fn reap(team: &Team, gone: &[SeatName]) -> Vec<Event> {
    let orphaned = |task: &Task| {
        let owner = team.owner(task).filter(|owner| task.is_held_by_hand() && gone.contains(&owner.name))?;
        Some(Event::moved(task, Status::Pending, Reason::OwnerExited { owner: owner.label().to_owned() }))
    };
    team.tasks.underway().filter_map(orphaned).collect()
}

/// What can be told before any check is run.
pub fn may_submit(ask: Ask, task: &Task, handoff: &str) -> Result<(), Refusal> {
    ask.member("submit work")?;
    ask.owner(task, "submit")?;
    expect(task, &[Status::InProgress], "submitted")?;
    require_open(ask.team, task, Duty::Develop)?;
    ask.running()?;
    require_text(handoff, "handoff")
}

/// Refuses work that was done without the latest orders. `heard` is how many its developer has been shown.
pub fn require_heard(task: &Task, heard: usize) -> Result<(), Refusal> {
    let orders = task.orders.get(heard..).unwrap_or_default();
    require(orders.is_empty(), || Refusal::UnheardOrder { task: task.id().clone(), orders: orders.to_vec() })
}

/// Under the dispatcher, a developer who has changed nothing says why; and only such a one may.
pub fn require_change(team: &Team, task: &Task, survey: &Survey) -> Result<(), Refusal> {
    let says_why = survey.flags.iter().any(|flag| flag.kind() == Kind::Empty);
    require(survey.files > 0 || survey.merges || says_why || team.commission.is_none(), || {
        Refusal::NoChange { task: task.id().clone() }
    })?;
    require(survey.files == 0 || !says_why, || Refusal::HasChanged { files: survey.files })
}

pub(super) fn submit(ask: Ask, task: &Task, submission: &Submission, uncommitted: &[String]) -> Decision {
    may_submit(ask, task, &submission.handoff)?;
    require_heard(task, submission.orders_heard)?;
    let proof_of = |check: &str| {
        submission.proofs.iter().find(|proof| {
            is_record_of(&proof.command, proof.command_hash.as_deref(), check)
                && proof.content == submission.content
        })
    };
    // A check that changed files is the cause of those being uncommitted, so it is named first.
    for proof in ask.team.checks(task).filter_map(|check| proof_of(check)) {
        require(proof.passed, || Refusal::CheckFailed { proof: Box::new(proof.clone()) })?;
    }
    require(uncommitted.is_empty(), || Refusal::Uncommitted { files: uncommitted.to_vec() })?;
    for check in ask.team.checks(task) {
        require(proof_of(check).is_some(), || Refusal::NoReceipt { check: check.clone() })?;
    }
    submission.survey.iter().try_for_each(|survey| require_change(ask.team, task, survey))?;
    if echo::is_resubmission(ask.team, task, submission) {
        return Ok(echo::lock(ask, task, Reason::RepeatedSubmission, 0));
    }
    let moved = after_submitting(task, submission);
    let submission = Box::new(Submission { by: ask.by.clone(), ..submission.clone() });
    Ok(vec![Event::Submitted { task: task.id().clone(), submission }, moved])
}

/// No reviewer is given a secret. Its developer has one chance to take it out, and then the Council is asked.
fn after_submitting(task: &Task, submission: &Submission) -> Event {
    let flags = submission.survey.iter().flat_map(|survey| &survey.flags);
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
pub fn accept(ask: Ask, task: &Task) -> Decision {
    ask.lead("accept a task")?;
    expect(task, &[Status::Passed], "accepted")?;
    require((ask.team.commission.is_none() && ask.team.run.is_none()) || task.id().is_final(), || {
        Refusal::OnlyLanding { task: task.id().clone() }
    })?;
    ask.running()?;
    require(!task.authors.contains(&ask.by.id), || Refusal::AcceptsOwnWork {
        unit: ask.by.handle.clone(),
        task: task.id().clone(),
        orchestrator: ask.team.charter.orchestrator.handle.clone(),
    })?;
    Ok(vec![Event::moved(task, Status::Complete, None)])
}
