//! Judging a task. The reviewer gives findings and a verdict; the score and the routing are computed.

use std::collections::BTreeSet;

use super::conditions::{expect, require_open, require_tried};
use super::context::{Decision, RuleContext};
use super::moves::{raise, resolution};
use super::seats::{route, seats_for};
use super::{acceptance, echo, inspection, stages};
use crate::base::text::clip;
use crate::checks::cannot_fail;
use crate::team::findings::{Finding, Origin, Severity};
use crate::team::governance::Matter;
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{
    Assignee, Duty, Event, Judgement, Note, Reason, Refusal, Review, Role, Status, Task, TaskId, TaskSpec,
    Team, Verdict, require,
};

const WARNING_COST: usize = 3;
const UNCITED: &str = "it cites no evidence";

/// What can be told before any evidence is looked up.
pub fn may_review(ctx: RuleContext, task: &Task) -> Result<(), Refusal> {
    let seat = ctx.member("review work")?;
    let duty = if task.status == Status::InTest { Duty::Test } else { Duty::Review };
    let allowed = seats_for(ctx.team, task, duty);
    let others = || allowed.iter().map(|seat| seat.label().to_owned()).collect();
    require(!ctx.owns(task) && !task.authors.contains(&ctx.by.id), || Refusal::ReviewsOwnWork {
        unit: ctx.by.handle.clone(),
        task: task.id().clone(),
        others: others(),
    })?;
    ctx.assigned(task, duty)?;
    expect(task, &[Status::InReview, Status::InTest], "reviewed")?;
    require_open(ctx.team, task, duty)?;
    ctx.running()?;
    require(allowed.iter().any(|each| each.name == seat.name), || Refusal::NotReviewer {
        task: task.id().clone(),
        duty,
        others: others(),
    })?;
    require(!ctx.team.is_sealed(), || Refusal::Sealed)?;
    require_tried(task)
}

/// Refuses an error that would count for nothing, and a trace that shows nothing.
pub(super) fn require_grounds(judgement: &Judgement) -> Result<(), Refusal> {
    for (finding, number) in judgement.findings.iter().zip(1..) {
        let is_owed = finding.severity == Severity::Error && (finding.counts() || finding.citation.is_some());
        require(!is_owed || finding.evidence.is_some(), || Refusal::NoEvidence {
            finding: number,
            why: finding.downgraded.clone().unwrap_or_else(|| UNCITED.into()),
        })?;
    }
    for (criterion, proof, _) in &judgement.trace {
        require(!cannot_fail(&proof.command), || Refusal::EmptyReceipt {
            proof: Box::new(proof.clone()),
            criterion: *criterion,
        })?;
    }
    Ok(())
}

pub(super) fn review(ctx: RuleContext, task: &Task, judgement: &Judgement) -> Decision {
    let Judgement { verdict, findings, unmet, pinned, trace, accepts, .. } = judgement;
    let verdict = *verdict;
    may_review(ctx, task)?;
    require(task.submission.as_ref().map(|work| &work.commit) == pinned.as_ref(), || Refusal::Resubmitted {
        task: task.id().clone(),
    })?;
    let mut review = assess(ctx, task, verdict, findings, unmet)?;
    let faults: Vec<&Finding> = review.findings.iter().filter(|finding| finding.counts()).collect();
    let elsewhere =
        faults.iter().find(|finding| !task.id().is_final() && finding.origin != Some(Origin::Code));
    let short = verdict == Verdict::Block
        || review.score < ctx.team.threshold(task)
        || (task.id().is_final() && faults.iter().any(|fault| fault.severity == Severity::Error));
    inspection::require_trace(task, unmet, trace, !short)?;
    let passes = !short && elsewhere.is_none();
    if passes && let Some(referral) = acceptance::referral(ctx, task) {
        return Ok(vec![referral]);
    }
    let accepted = acceptance::in_review(ctx, task, accepts, passes)?;
    review.trace = trace.iter().map(|(number, proof, _)| (*number, proof.clone())).collect();
    let breach = faults.iter().find(|fault| {
        fault.contract.is_some() && short && ctx.team.governance.is_some() && !task.id().is_final()
    });
    // A fault of the spec or the intent alone is not the developer's loop.
    review.rejected =
        short && (elsewhere.is_none() || faults.iter().any(|finding| finding.origin == Some(Origin::Code)));
    review.echo_checked = task.loops > 0;
    let checked = if review.echo_checked { &faults[..] } else { &[] };
    let echoes: Vec<&str> =
        checked.iter().filter_map(|finding| echo::earlier(ctx.team, task, finding)).collect();
    review.echoes = echoes.len();

    let mut events = Vec::new();
    if short || elsewhere.is_some() || !echoes.is_empty() {
        events.extend(
            faults
                .iter()
                .zip(ctx.team.trail.len()..)
                .map(|(finding, before)| correction(ctx, task, finding, before)),
        );
    }
    review.trail_entries = events.len();
    let loops = task.loops + u32::from(review.rejected);
    if !echoes.is_empty() {
        events.extend(echo::lock(
            ctx,
            task,
            Reason::RepeatedFinding { entries: echoes.iter().map(ToString::to_string).collect() },
            review.trail_entries,
        ));
    } else if review.rejected && loops >= ctx.team.charter.limits.loops {
        events.push(Event::moved(task, Status::Locked, Reason::TooManyLoops { loops, last: None }));
    } else if let Some(finding) = elsewhere {
        events.push(Event::moved(
            task,
            Status::Blocked,
            Reason::Routed {
                origin: finding.origin.unwrap_or(Origin::Spec),
                finding: finding.finding.clone(),
            },
        ));
    } else if let Some(breach) = breach {
        let claim = format!(
            "contract {} is said to be broken: {}",
            breach.contract.unwrap_or_default(),
            breach.finding
        );
        events.extend(raise(task, Matter::Contract, &claim));
    } else if short && task.id().is_final() {
        events.extend(follow_ups(ctx.team, &faults));
        events.push(Event::moved(task, Status::Pending, Reason::FindingsBecameTasks));
    } else if short {
        events.push(Event::moved(
            task,
            Status::InProgress,
            Reason::Rejected { verdict, score: review.score, threshold: ctx.team.threshold(task) },
        ));
    } else {
        let untested =
            ctx.team.governance.is_some() && task.status == Status::InReview && !task.id().is_final();
        events.extend(resolution(ctx, task, "It passed review.", 0));
        events.push(Event::moved(task, if untested { Status::InTest } else { Status::Passed }, None));
    }
    let deferred = review.findings.iter().filter(|finding| finding.origin == Some(Origin::Defer));
    events.extend(deferred.map(|finding| {
        Event::Noted(Note {
            text: finding.finding.clone(),
            by: ctx.by.clone(),
            task: Some(task.id().clone()),
        })
    }));
    events.insert(0, Event::Reviewed { task: task.id().clone(), review: Box::new(review) });
    Ok([accepted, events].concat())
}

/// Downgrades what has no evidence, checks the verdict against what is left, and scores it.
fn assess(
    ctx: RuleContext,
    task: &Task,
    verdict: Verdict,
    findings: &[Finding],
    unmet: &[usize],
) -> Result<Review, Refusal> {
    let mut findings = findings.to_vec();
    for (finding, number) in findings.iter_mut().zip(1..).filter(|(finding, _)| finding.is_fault()) {
        require(finding.origin.is_some(), || Refusal::NoOrigin {
            finding: number,
            is_error: finding.severity == Severity::Error,
        })?;
        let contracts = ctx.team.charter.contracts.len();
        require(finding.contract.is_none_or(|named| (1..=contracts).contains(&named)), || {
            Refusal::UnknownContract { finding: number, contracts }
        })?;
        if finding.evidence.is_none() {
            finding.severity = Severity::Suggestion;
            finding.downgraded.get_or_insert_with(|| UNCITED.into());
        }
    }
    let (criteria, mut unmet) = (task.spec.criteria.len(), unmet.to_vec());
    unmet.sort_unstable();
    unmet.dedup();
    require(unmet.iter().all(|number| (1..=criteria).contains(number)), || Refusal::UnknownCriterion {
        flag: "--unmet",
        task: task.id().clone(),
        criteria,
    })?;

    let tally =
        |severity| findings.iter().filter(|finding| finding.counts() && finding.severity == severity).count();
    let downgraded = || findings.iter().find_map(|finding| finding.downgraded.clone());
    let errors = tally(Severity::Error);
    require(verdict != Verdict::Block || errors > 0, || Refusal::BlockNeedsError {
        downgraded: downgraded(),
    })?;
    require(unmet.len() <= errors, || Refusal::UnmetNeedsError {
        unmet: unmet.len(),
        errors,
        downgraded: downgraded(),
    })?;
    let unexplained = findings
        .iter()
        .any(|finding| finding.severity == Severity::Error && finding.origin == Some(Origin::Code))
        && unmet.is_empty();
    require(verdict == Verdict::Block || !unexplained || task.id().is_final(), || {
        Refusal::ErrorNeedsBlock { verdict }
    })?;

    let met = (100 * (criteria - unmet.len())).checked_div(criteria).unwrap_or(100);
    let score = met.saturating_sub(WARNING_COST * tally(Severity::Warning)) as u32;
    Ok(Review {
        by: ctx.by.clone(),
        verdict,
        score,
        unmet,
        findings,
        rejected: false,
        echo_checked: false,
        echoes: 0,
        trail_entries: 0,
        trace: Vec::new(),
    })
}

fn correction(ctx: RuleContext, task: &Task, finding: &Finding, before: usize) -> Event {
    Event::Trailed(Box::new(TrailEntry {
        origin: finding.origin,
        routed_to: finding
            .origin
            .and_then(|origin| route(ctx.team, task, origin))
            .map(|party| party.handle.to_string()),
        avoid: finding.avoid.clone(),
        evidence_hash: finding.evidence.as_ref().map(|evidence| evidence.hash.clone()),
        from_tool: echo::is_tool_output(finding),
        round: task.loops + 1,
        ..TrailEntry::new(before, Some(task.id()), Trigger::Review, finding.finding.clone(), ctx.at)
    }))
}

/// The final review's errors as new tasks; or its warnings, if they alone sank the score. Each
/// could touch any of the work, so it has all of its checks.
fn follow_ups(team: &Team, faults: &[&Finding]) -> Vec<Event> {
    let worst = faults.iter().map(|finding| finding.severity).min();
    let ids = (1..).map(|number| TaskId::numbered('F', number)).filter(|id| team.task(id).is_none());
    let complete = team.work().filter(|task| task.status == Status::Complete);
    let checks: BTreeSet<&String> = complete.flat_map(|task| &task.spec.checks).collect();
    let task = |(finding, id): (&&Finding, TaskId)| {
        let excerpt = finding.evidence.as_ref().map(|evidence| format!("Evidence:\n{}", evidence.excerpt));
        let avoid = finding.avoid.as_ref().map(|avoid| format!("Avoid: {avoid}"));
        Event::Added(Box::new(TaskSpec {
            description: Some(
                [finding.finding.clone()]
                    .into_iter()
                    .chain(excerpt)
                    .chain(avoid)
                    .collect::<Vec<_>>()
                    .join("\n"),
            ),
            assigned_to: Some(Assignee::Role(Role::Developer)),
            phase: team.governance.as_ref().map(|_| stages::current_phase(team) + 1),
            criteria: vec![format!("This no longer holds: {}", clip(&finding.finding, 200))],
            checks: checks.iter().copied().cloned().collect(),
            ..TaskSpec::new(id, clip(&finding.finding, 100))
        }))
    };
    faults.iter().filter(|finding| Some(finding.severity) == worst).zip(ids).map(task).collect()
}
