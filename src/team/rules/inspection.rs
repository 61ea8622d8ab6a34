//! What a governed run adds to judging: the tester's trace, and rulings on what is contested.

use super::conditions::{require_open, require_text, require_tried};
use super::context::{Decision, RuleContext};
use super::moves::{resolution, to_fix};
use super::{acceptance, flow};
use crate::team::governance::ledger::MOST_BY_RULING;
use crate::team::governance::{Award, Case, GovEvent, Ruling};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{Duty, Event, Proof, Reason, Refusal, Role, Status, Task, require};

/// A tester that passes a task ties each criterion that it holds met to a passing run of its own, on
/// the submitted content. `trace` has each receipt, and whether this tester ran it.
pub(super) fn require_trace(
    task: &Task,
    unmet: &[usize],
    trace: &[(usize, Proof, bool)],
    passes: bool,
) -> Result<(), Refusal> {
    let criteria = task.spec.criteria.len();
    require(trace.is_empty() || task.status == Status::InTest, || Refusal::TraceOutOfStage)?;
    for (number, proof, own) in trace {
        require((1..=criteria).contains(number), || Refusal::UnknownCriterion {
            flag: "--trace",
            task: task.id().clone(),
            criteria,
        })?;
        let (receipt, criterion) = (proof.receipt.clone(), *number);
        return Err(match task.submission.as_ref() {
            _ if !own => Refusal::AnothersReceipt { receipt, criterion },
            Some(work) if work.content != proof.content => Refusal::StaleReceipt { receipt, criterion },
            _ if !proof.passed && !unmet.contains(number) && passes => {
                Refusal::FailedReceipt { proof: Box::new(proof.clone()), criterion }
            }
            _ => continue,
        });
    }
    let untraced = (1..=criteria)
        .find(|number| !unmet.contains(number) && trace.iter().all(|(traced, ..)| traced != number));
    match untraced {
        Some(criterion) if passes && task.status == Status::InTest => {
            Err(Refusal::Untraced { criterion, task: task.id().clone() })
        }
        _ => Ok(()),
    }
}

/// What can be told before a ruling is made.
pub fn may_rule(ctx: RuleContext, task: &Task) -> Result<(), Refusal> {
    let is_inspector = ctx.team.seat_of(&ctx.by.id).is_some_and(|seat| seat.role == Role::Inspector);
    require(is_inspector, || Refusal::NotInspector)?;
    ctx.assigned(task, Duty::Inspect)?;
    require(task.is_before_the_inspector(), || Refusal::NoCase {
        task: task.id().clone(),
        status: task.status,
    })?;
    require_open(ctx.team, task, Duty::Inspect)?;
    require_tried(task)?;
    ctx.running()
}

pub(super) fn rule(ctx: RuleContext, task: &Task, ruling: &Ruling) -> Decision {
    may_rule(ctx, task)?;
    let (verdict, evidence) = (ruling.verdict, || ruling.evidence.clone());
    let ruled = |sent_back| Reason::InspectorRuled { verdict, evidence: evidence(), sent_back };
    let words = ruled(false).to_string();
    let entry =
        TrailEntry::new(ctx.team.trail.len(), Some(task.id()), Trigger::Inspection, words.clone(), ctx.at);
    let (resolution, moved) = match ruling.verdict {
        // The inspector rules on what is contested, which answers no flag.
        Award::Accept => match task.stopped_by_flags(accepted(task)) {
            Some(why) => (resolution(ctx, task, &words, 0), Event::moved(task, Status::Locked, why)),
            None => (resolution(ctx, task, &words, 0), Event::moved(task, accepted(task), None)),
        },
        Award::Rework if task.is_being_fixed() => (None, to_fix(ctx, task, ruled(true))),
        Award::Rework => (None, Event::moved(task, Status::InProgress, ruled(false))),
        Award::Escalate => {
            let case = task
                .case
                .clone()
                .map(|case| Case { claim: crate::base::text::clip(&case.claim, 300), ..case });
            (
                None,
                Event::moved(task, Status::Locked, Reason::InspectorEscalated { case, evidence: evidence() }),
            )
        }
    };
    Ok(vec![judged(ctx, ruling)?, resolution.unwrap_or(Event::Trailed(Box::new(entry))), moved])
}

/// The Council's ruling. Unlike `task resolve`, it can side with the developer and move GT.
pub(super) fn resolve(ctx: RuleContext, task: &Task, ruling: &Ruling) -> Decision {
    let mut events = flow::resolve(ctx, task, &ruling.evidence)?;
    require(ruling.verdict != Award::Escalate, || Refusal::CouncilEscalates)?;
    if ruling.verdict == Award::Accept {
        let judged = task.review.is_some() || (task.is_being_fixed() && task.held.is_none());
        require(judged && !task.id().is_final(), || Refusal::Uncontested { task: task.id().clone() })?;
        events.splice(..0, acceptance::of_all(ctx, task, &ruling.evidence)?);
    }
    for event in &mut events {
        match event {
            Event::Moved { to, .. } if ruling.verdict == Award::Accept => *to = accepted(task),
            Event::Moved { to, .. } if task.case.is_some() => *to = Status::InProgress,
            _ => {}
        }
    }
    events.insert(0, judged(ctx, ruling)?);
    Ok(events)
}

/// Where a task goes on from once what was held against it is set aside.
fn accepted(task: &Task) -> Status {
    if task.tested || task.is_being_fixed() { Status::Passed } else { Status::InTest }
}

fn judged(ctx: RuleContext, ruling: &Ruling) -> Result<Event, Refusal> {
    require_text(&ruling.evidence, "evidence")?;
    for (name, _) in &ruling.adjust {
        let scored = ctx.team.seat(name).is_some_and(|seat| seat.role != Role::Inspector);
        require(scored, || Refusal::Unscored { seat: name.clone() })?;
        let total: u64 = ruling
            .adjust
            .iter()
            .filter(|(seat, _)| seat == name)
            .map(|(_, amount)| u64::from(amount.unsigned_abs()))
            .sum();
        require(total <= MOST_BY_RULING as u64, || Refusal::RulingTooBig)?;
    }
    Ok(Event::Gov(GovEvent::Judged(ruling.clone())))
}
