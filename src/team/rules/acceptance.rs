//! Flags that must be accepted: who may, and what happens to work while one is open.

use std::collections::HashSet;

use super::conditions::{expect, require_text};
use super::context::{Decision, RuleContext};
use crate::flags::Kind;
use crate::team::{Acceptance, Event, Raised, Reason, Refusal, Status, Task, require};

/// The Council accepts flags with no review. A task that was stopped for them then goes on.
pub(super) fn accept(ctx: RuleContext, task: &Task, given: &[(usize, String)]) -> Decision {
    require(ctx.by.id.is_council(), || Refusal::CouncilAcceptsAlone)?;
    expect(
        task,
        &[Status::InProgress, Status::InReview, Status::Blocked, Status::Locked],
        "accepted as it is",
    )?;
    let mut events = accepting(ctx, task, given)?;
    if let Some(Reason::OpenFlags { then, .. }) = task.reason
        && left_open(task, given).is_empty()
    {
        events.push(if task.has_new_order() {
            Event::moved(task, Status::InProgress, Reason::Ordered)
        } else {
            Event::moved(task, then, None)
        });
    }
    Ok(events)
}

/// The events by which a review accepts what is `given`. If it `passes` the task, no flag may stay open.
pub(super) fn in_review(ctx: RuleContext, task: &Task, given: &[(usize, String)], passes: bool) -> Decision {
    let open = left_open(task, given);
    require(given.is_empty() || !ctx.team.charter.tests.council, || Refusal::CouncilAccepts)?;
    let events = accepting(ctx, task, given)?;
    require_sentences(given)?;
    require(!passes || open.is_empty(), || Refusal::FlagsOpen {
        task: task.id().clone(),
        flags: open.iter().map(|raised| (raised.number, raised.flag.clone())).collect(),
    })?;
    Ok(events)
}

/// Where only the Council accepts, a reviewer that would pass the task puts its flags to the Council.
pub(super) fn referral(ctx: RuleContext, task: &Task) -> Option<Event> {
    if !ctx.team.charter.tests.council && !task.holds_a_secret() {
        return None;
    }
    let why = task.stopped_by_flags(task.status)?;
    Some(Event::moved(task, Status::Blocked, why))
}

/// The events by which the caller accepts every open flag, for one reason.
pub(super) fn of_all(ctx: RuleContext, task: &Task, reason: &str) -> Decision {
    accepting(
        ctx,
        task,
        &task.open_flags().map(|raised| (raised.number, reason.to_owned())).collect::<Vec<_>>(),
    )
}

fn accepting(ctx: RuleContext, task: &Task, given: &[(usize, String)]) -> Decision {
    let accept = |(number, reason): &(usize, String)| {
        let unknown = || Refusal::UnknownFlag { task: task.id().clone(), flags: task.flags().count() };
        let flag = task.flags().find(|raised| raised.number == *number).ok_or_else(unknown)?.flag;
        require(flag.kind() != Kind::Secret || ctx.by.id.is_council(), || Refusal::CouncilAcceptsSecret)?;
        require_text(reason, "reason")?;
        let (kind, versions) = (flag.kind(), flag.versions.clone());
        let acceptance = Acceptance { kind, versions, by: ctx.by.clone(), reason: reason.clone() };
        Ok(Event::FlagAccepted { task: task.id().clone(), acceptance })
    };
    given.iter().map(accept).collect()
}

/// The Council, which reads a reviewer's reasons in the morning, must be able to tell why.
fn require_sentences(given: &[(usize, String)]) -> Result<(), Refusal> {
    for (number, reason) in given {
        let words = reason.split_whitespace().filter(|word| word.chars().any(char::is_alphabetic));
        // Some scripts have no spaces.
        let unspaced = reason.chars().filter(|c| c.is_alphabetic() && c.len_utf8() > 2);
        let is_a_sentence = words.collect::<HashSet<_>>().len() >= 3 || unspaced.count() >= 6;
        require(is_a_sentence, || Refusal::NoSentence { flag: *number })?;
    }
    Ok(())
}

fn left_open<'t>(task: &'t Task, given: &[(usize, String)]) -> Vec<Raised<'t>> {
    task.open_flags().filter(|raised| given.iter().all(|(number, _)| *number != raised.number)).collect()
}
