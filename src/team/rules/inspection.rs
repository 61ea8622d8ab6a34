//! What a governed run adds to judging: the tester's trace, and rulings on what is contested.

use super::{Ask, Decision, dispatch, flow, require_text, staging};
use crate::team::gov::ledger::MOST_BY_RULING;
use crate::team::gov::{Award, Case, Happening, Matter, Ruling};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{Duty, Event, Proof, Reason, Refusal, Role, Rule, Status, Task};

/// A tester that passes a task ties each criterion that it holds met to a passing run of its own, on
/// the submitted content. `trace` has each receipt, and whether this tester ran it.
pub(super) fn require_trace(
    task: &Task,
    unmet: &[usize],
    trace: &[(usize, Proof, bool)],
    passes: bool,
) -> Result<(), Refusal> {
    let criteria = task.spec.criteria.len();
    Rule::BadInput.unless(trace.is_empty() || task.status == Status::InTest, || {
        "--trace is for the tester, in the test stage".into()
    })?;
    for (number, proof, own) in trace {
        Rule::BadInput.unless((1..=criteria).contains(number), || {
            format!("--trace counts from 1, and {} has {criteria} criteria", task.id())
        })?;
        let fault = match task.submission.as_ref() {
            _ if !own => "was not run by this tester",
            Some(work) if work.content != proof.content => "is not for the submitted content",
            _ if !proof.passed && !unmet.contains(number) && passes => &proof.outcome,
            _ => continue,
        };
        return Err(Rule::UntracedCriterion
            .because(format!("receipt {}, for criterion {number}, {fault}", proof.receipt)));
    }
    let untraced = (1..=criteria)
        .find(|number| !unmet.contains(number) && trace.iter().all(|(traced, ..)| traced != number));
    match untraced.filter(|_| passes && task.status == Status::InTest) {
        Some(number) => Err(Rule::UntracedCriterion
            .because(format!("criterion {number} of {} is tied to no receipt", task.id()))),
        None => Ok(()),
    }
}

/// Puts `task` before the inspector.
pub(super) fn raise(task: &Task, matter: Matter, claim: &str) -> Vec<Event> {
    let case = Case { matter, claim: claim.to_owned() };
    let why =
        Reason::BeforeTheInspector { case: Case { matter, claim: crate::base::text::clip(claim, 200) } };
    vec![Event::Gov(Happening::Raised(task.id().clone(), case)), Event::moved(task, Status::Blocked, why)]
}

/// Where a task goes that needs a fix: to its developer, while the phase has fix cycles left.
pub(super) fn to_fix(ask: Ask, task: &Task, why: Reason) -> Event {
    match ask.team.run.as_ref().filter(|run| run.fixes >= run.terms.fix_cycles) {
        Some(run) => Event::moved(
            task,
            Status::Locked,
            Reason::TooManyFixes { cycles: run.fixes, last: Box::new(why) },
        ),
        None => Event::moved(task, Status::InProgress, why),
    }
}

pub fn may_rule(ask: Ask, task: &Task) -> Result<(), Refusal> {
    let is_inspector = ask.team.seat_of(&ask.by.id).is_some_and(|seat| seat.role == Role::Inspector);
    Rule::SeparatePowers.unless(is_inspector, || "only the inspector rules".into())?;
    dispatch::require_posted(ask, task, Duty::Inspect)?;
    Rule::WrongStatus.unless(task.is_before_the_inspector(), || {
        format!("{} is {}, and not before the inspector", task.id(), task.status)
    })?;
    staging::require_open(ask.team, task, Duty::Inspect)?;
    ask.running()
}

pub(super) fn rule(ask: Ask, task: &Task, ruling: &Ruling) -> Decision {
    may_rule(ask, task)?;
    let (verdict, evidence) = (ruling.verdict, || ruling.evidence.clone());
    let ruled = |sent_back| Reason::InspectorRuled { verdict, evidence: evidence(), sent_back };
    let words = ruled(false).to_string();
    let entry =
        TrailEntry::new(ask.team.trail.len(), Some(task.id()), Trigger::Inspection, words.clone(), ask.at);
    let (resolution, moved) = match ruling.verdict {
        Award::Accept => (flow::resolution(ask, task, &words, 0), Event::moved(task, accepted(task), None)),
        Award::Rework if task.is_being_fixed() => (None, to_fix(ask, task, ruled(true))),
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
    Ok(vec![judged(ask, ruling)?, resolution.unwrap_or(Event::Trailed(Box::new(entry))), moved])
}

/// The Council's ruling. Unlike `task resolve`, it can side with the developer and move GT.
pub(super) fn resolve(ask: Ask, task: &Task, ruling: &Ruling) -> Decision {
    let mut events = flow::resolve(ask, task, &ruling.evidence)?;
    Rule::BadInput
        .unless(ruling.verdict != Award::Escalate, || "the Council has nobody to escalate to".into())?;
    if ruling.verdict == Award::Accept {
        let judged = task.review.is_some() || (task.is_being_fixed() && task.held.is_none());
        Rule::WrongStatus.unless(judged && !task.id().is_final(), || {
            format!("{} has no contested work to accept", task.id())
        })?;
    }
    for event in &mut events {
        match event {
            Event::Moved { to, .. } if ruling.verdict == Award::Accept => *to = accepted(task),
            Event::Moved { to, .. } if task.case.is_some() => *to = Status::InProgress,
            _ => {}
        }
    }
    events.insert(0, judged(ask, ruling)?);
    Ok(events)
}

/// Where a task goes on from once what was held against it is set aside.
fn accepted(task: &Task) -> Status {
    if task.tested || task.is_being_fixed() { Status::Passed } else { Status::InTest }
}

fn judged(ask: Ask, ruling: &Ruling) -> Result<Event, Refusal> {
    require_text(&ruling.evidence, "evidence")?;
    for (name, _) in &ruling.adjust {
        let scored = ask.team.seat(name).is_some_and(|seat| seat.role != Role::Inspector);
        Rule::BadInput.unless(scored, || format!("{name} is not a scored seat"))?;
        let total: u64 = ruling
            .adjust
            .iter()
            .filter(|(seat, _)| seat == name)
            .map(|(_, amount)| u64::from(amount.unsigned_abs()))
            .sum();
        Rule::OverLimit.unless(total <= MOST_BY_RULING as u64, || {
            format!("a ruling moves a seat by at most {MOST_BY_RULING} GT")
        })?;
    }
    Ok(Event::Gov(Happening::Judged(ruling.clone())))
}
