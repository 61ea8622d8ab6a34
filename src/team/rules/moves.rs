//! Where a task goes next, for the rules that send it there from several places.

use super::context::RuleContext;
use crate::team::governance::{Case, GovEvent, Matter};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{Duty, Event, Reason, Status, Task};

/// Where a task goes on from when it is let go: the judgement that it never got, its owner, or the queue.
pub(super) fn resumed(task: &Task) -> Status {
    let unjudged = |stage: &Status| match stage {
        Status::InReview => task.review.is_none(),
        stage => *stage == Status::InTest && !task.tested,
    };
    let unruled = task.assignment(Duty::Inspect).is_some_and(|assignment| assignment.failure.is_some());
    match task.owner {
        Some(_) if unruled && task.status == Status::Locked => {
            task.inspected_in().unwrap_or(Status::InProgress)
        }
        Some(_) => task
            .before
            .filter(|stage| task.status == Status::Blocked && unjudged(stage) && !task.has_new_order())
            .unwrap_or(Status::InProgress),

        None => Status::Pending,
    }
}

/// Puts `task` before the inspector.
pub(super) fn raise(task: &Task, matter: Matter, claim: &str) -> Vec<Event> {
    let case = Case { matter, claim: claim.to_owned() };
    let why =
        Reason::BeforeTheInspector { case: Case { matter, claim: crate::base::text::clip(claim, 200) } };
    vec![Event::Gov(GovEvent::Raised(task.id().clone(), case)), Event::moved(task, Status::Blocked, why)]
}

/// Where a task goes that needs a fix: to its developer, while the phase has fix cycles left.
pub(super) fn to_fix(ctx: RuleContext, task: &Task, why: Reason) -> Event {
    match ctx.team.governance.as_ref().filter(|run| run.fixes >= run.terms.fix_cycles) {
        Some(run) => Event::moved(
            task,
            Status::Locked,
            Reason::TooManyFixes { cycles: run.fixes, last: Box::new(why) },
        ),
        None => Event::moved(task, Status::InProgress, why),
    }
}

/// The entry that closes the open ones of `task`, if it has any.
pub(super) fn resolution(ctx: RuleContext, task: &Task, words: &str, added: usize) -> Option<Event> {
    let resolves: Vec<String> =
        ctx.team.open_trail(Some(task.id())).iter().map(|entry| entry.id.clone()).collect();
    let entry = TrailEntry::new(
        ctx.team.trail.len() + added,
        Some(task.id()),
        Trigger::Resolution,
        words.to_owned(),
        ctx.at,
    );
    (!resolves.is_empty())
        .then(|| Event::Trailed(Box::new(TrailEntry { resolves, round: task.loops, ..entry })))
}
