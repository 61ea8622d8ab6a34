//! Judging a task. The reviewer gives findings and a verdict; the score and the routing are computed.

use std::collections::BTreeSet;

use super::{Ask, Decision, dispatch, echo, expect, flow, inspection, staging};
use crate::base::text::{clip, commas};
use crate::team::findings::{Finding, Origin, Severity};
use crate::team::gov::{Matter, stages};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{
    Assignee, Duty, Event, Judgement, Note, Preset, Reason, Refusal, Review, Role, Rule, Seat, Status, Task,
    TaskId, TaskSpec, Team, Verdict,
};
use crate::unit::Party;

const WARNING_COST: usize = 3;

/// The seats that may review `task`; the first is the one that is asked to.
pub fn reviewers<'t>(team: &'t Team, task: &Task) -> Vec<&'t Seat> {
    let wrote = |seat: &Seat, task: &Task| {
        task.owner.as_ref() == Some(&seat.name) || task.authors.iter().any(|author| seat.is_held_by(author))
    };
    let owner = team.seats.iter().position(|seat| task.owner.as_ref() == Some(&seat.name));
    // Starting after the owner makes a ring of a planning team.
    let ring = team.seats.iter().cycle().skip(owner.map_or(0, |at| at + 1)).take(team.seats.len());
    let mut others: Vec<&Seat> = ring.filter(|seat| !wrote(seat, task)).collect();
    if task.id().is_final() && others.iter().any(|seat| !team.work().any(|other| wrote(seat, other))) {
        others.retain(|seat| !team.work().any(|other| wrote(seat, other)));
    }
    if team.charter.preset == Some(Preset::Planning) {
        return if task.id().is_final() { others } else { others.into_iter().take(1).collect() };
    }
    // Only where no reviewer can take it does it fall to the others.
    let rank = |seat: &Seat| (seat.role != Role::Reviewer, seat.role == Role::Developer);
    let best = others.iter().map(|seat| rank(seat)).min();
    others.retain(|seat| Some(rank(seat)) == best);
    // Each developer is paired with one of them.
    let pair = owner.and_then(|at| at.checked_rem(others.len())).unwrap_or(0);
    others.rotate_left(pair);
    others
}

/// Who hears of a finding with this origin.
pub fn route<'t>(team: &'t Team, task: &'t Task, origin: Origin) -> Option<&'t Party> {
    match origin {
        Origin::Code => task.owner.as_ref().map_or(Some(&team.charter.lead), |_| team.worker(task)),
        Origin::Spec => Some(&team.charter.lead),
        Origin::Intent => Some(&team.charter.orchestrator),
        Origin::Defer => None,
    }
}

/// What can be told before any evidence is looked up.
pub fn may_review(ask: Ask, task: &Task) -> Result<(), Refusal> {
    let seat = ask.member("review work")?;
    let duty = if task.status == Status::InTest { Duty::Test } else { Duty::Review };
    let allowed = dispatch::seats_for(ask.team, task, duty);
    let names = || commas(allowed.iter().map(|seat| seat.label()));
    Rule::SelfReview.unless(!ask.owns(task) && !task.authors.contains(&ask.by.id), || {
        format!("{} worked on {}, so it goes to {}", ask.by.handle, task.id(), names())
    })?;
    dispatch::require_posted(ask, task, duty)?;
    expect(task, &[Status::InReview, Status::InTest], "reviewed")?;
    staging::require_open(ask.team, task, duty)?;
    ask.running()?;
    Rule::NotReviewer.unless(allowed.iter().any(|each| each.name == seat.name), || {
        format!("{} is for {} to {duty}", task.id(), names())
    })?;
    Rule::WorkSealed
        .unless(!ask.team.is_sealed(), || "work is hidden until every member has submitted".into())
}

pub(super) fn review(ask: Ask, task: &Task, judgement: &Judgement) -> Decision {
    let Judgement { verdict, findings, unmet, pinned, trace, .. } = judgement;
    let verdict = *verdict;
    may_review(ask, task)?;
    Rule::WrongStatus.unless(task.submission.as_ref().map(|work| &work.commit) == pinned.as_ref(), || {
        format!("{} was submitted again meanwhile", task.id())
    })?;
    let mut review = assess(ask, task, verdict, findings, unmet)?;
    let faults: Vec<&Finding> = review.findings.iter().filter(|finding| finding.counts()).collect();
    let elsewhere =
        faults.iter().find(|finding| finding.origin != Some(Origin::Code)).filter(|_| !task.id().is_final());
    let short = verdict == Verdict::Block
        || review.score < ask.team.threshold(task)
        || (task.id().is_final() && faults.iter().any(|fault| fault.severity == Severity::Error));
    inspection::require_trace(task, unmet, trace, !short)?;
    review.trace = trace.iter().map(|(number, proof, _)| (*number, proof.clone())).collect();
    let breach = faults
        .iter()
        .find(|fault| fault.contract.is_some() && short && ask.team.run.is_some() && !task.id().is_final());
    // A fault of the spec or the intent alone is not the developer's loop.
    review.rejected =
        short && (elsewhere.is_none() || faults.iter().any(|finding| finding.origin == Some(Origin::Code)));
    review.echo_checked = task.loops > 0;
    let echoes: Vec<&str> = faults
        .iter()
        .filter(|_| review.echo_checked)
        .filter_map(|finding| echo::earlier(ask.team, task, finding))
        .collect();
    review.echoes = echoes.len();

    let mut events = Vec::new();
    if short || elsewhere.is_some() || !echoes.is_empty() {
        events.extend(
            faults
                .iter()
                .zip(ask.team.trail.len()..)
                .map(|(finding, before)| correction(ask, task, finding, before)),
        );
    }
    review.trail_entries = events.len();
    let loops = task.loops + u32::from(review.rejected);
    if !echoes.is_empty() {
        events.extend(echo::lock(
            ask,
            task,
            Reason::RepeatedFinding { entries: echoes.iter().map(ToString::to_string).collect() },
            review.trail_entries,
        ));
    } else if review.rejected && loops >= ask.team.charter.limits.loops {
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
        events.extend(inspection::raise(task, Matter::Contract, &claim));
    } else if short && task.id().is_final() {
        events.extend(follow_ups(ask.team, &faults));
        events.push(Event::moved(task, Status::Pending, Reason::FindingsBecameTasks));
    } else if short {
        events.push(Event::moved(
            task,
            Status::InProgress,
            Reason::Rejected { verdict, score: review.score, threshold: ask.team.threshold(task) },
        ));
    } else {
        let untested = ask.team.run.is_some() && task.status == Status::InReview && !task.id().is_final();
        events.extend(flow::resolution(ask, task, "It passed review.", 0));
        events.push(Event::moved(task, if untested { Status::InTest } else { Status::Passed }, None));
    }
    let deferred = review.findings.iter().filter(|finding| finding.origin == Some(Origin::Defer));
    events.extend(deferred.map(|finding| {
        Event::Noted(Note {
            text: finding.finding.clone(),
            by: ask.by.clone(),
            task: Some(task.id().clone()),
        })
    }));
    events.insert(0, Event::Reviewed { task: task.id().clone(), review: Box::new(review) });
    Ok(events)
}

/// Downgrades what has no evidence, checks the verdict against what is left, and scores it.
fn assess(
    ask: Ask,
    task: &Task,
    verdict: Verdict,
    findings: &[Finding],
    unmet: &[usize],
) -> Result<Review, Refusal> {
    let mut findings = findings.to_vec();
    for (finding, number) in findings.iter_mut().zip(1..).filter(|(finding, _)| finding.is_fault()) {
        Rule::OriginRequired.unless(finding.origin.is_some(), || {
            format!(
                "finding {number} is a{} with no origin",
                if finding.severity == Severity::Error { "n error" } else { " warning" }
            )
        })?;
        let contracts = ask.team.charter.contracts.len();
        Rule::BadInput
            .unless(finding.contract.is_none_or(|named| (1..=contracts).contains(&named)), || {
                format!("finding {number} names a contract, and the team has {contracts}, counted from 1")
            })?;
        if finding.evidence.is_none() {
            finding.severity = Severity::Suggestion;
            finding.downgraded.get_or_insert_with(|| "it cites no evidence".into());
        }
    }
    let (criteria, mut unmet) = (task.spec.criteria.len(), unmet.to_vec());
    unmet.sort_unstable();
    unmet.dedup();
    Rule::BadInput.unless(unmet.iter().all(|number| (1..=criteria).contains(number)), || {
        format!("--unmet counts from 1, and {} has {criteria} criteria", task.id())
    })?;

    let tally =
        |severity| findings.iter().filter(|finding| finding.counts() && finding.severity == severity).count();
    let lost = findings
        .iter()
        .find_map(|finding| finding.downgraded.as_ref())
        .map(|why| format!("; one was downgraded, as {why}"))
        .unwrap_or_default();
    let errors = tally(Severity::Error);
    Rule::BlockNeedsError.unless(verdict != Verdict::Block || errors > 0, || {
        format!("a block needs an error with evidence, and there is none{lost}")
    })?;
    Rule::UnmetNeedsError.unless(unmet.len() <= errors, || {
        format!(
            "each unmet criterion needs an error with evidence: {} unmet, {errors} found{lost}",
            unmet.len()
        )
    })?;
    let unexplained = findings
        .iter()
        .any(|finding| finding.severity == Severity::Error && finding.origin == Some(Origin::Code))
        && unmet.is_empty();
    Rule::ErrorNeedsBlock
        .unless(verdict == Verdict::Block || !unexplained || task.id().is_final(), || {
            format!("the verdict is {verdict}, but an error in the code stands")
        })?;

    let met = (100 * (criteria - unmet.len())).checked_div(criteria).unwrap_or(100);
    let score = met.saturating_sub(WARNING_COST * tally(Severity::Warning)) as u32;
    Ok(Review {
        by: ask.by.clone(),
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

fn correction(ask: Ask, task: &Task, finding: &Finding, before: usize) -> Event {
    Event::Trailed(Box::new(TrailEntry {
        origin: finding.origin,
        routed_to: finding
            .origin
            .and_then(|origin| route(ask.team, task, origin))
            .map(|party| party.handle.to_string()),
        avoid: finding.avoid.clone(),
        evidence_hash: finding.evidence.as_ref().map(|evidence| evidence.hash.clone()),
        from_tool: echo::is_tool_output(finding),
        round: task.loops + 1,
        ..TrailEntry::new(before, Some(task.id()), Trigger::Review, finding.finding.clone(), ask.at)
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
            phase: team.run.as_ref().map(|_| stages::current_phase(team) + 1),
            criteria: vec![format!("This no longer holds: {}", clip(&finding.finding, 200))],
            checks: checks.iter().copied().cloned().collect(),
            ..TaskSpec::new(id, clip(&finding.finding, 100))
        }))
    };
    faults.iter().filter(|finding| Some(finding.severity) == worst).zip(ids).map(task).collect()
}
