//! What the Council does to a run while it goes: orders, stops, undoing and a changed plan.

use super::conditions::require_text;
use super::context::{Decision, RuleContext};
use crate::team::{Event, Reason, Refusal, Revision, RunEvent, Status, Task, TaskId, require};

impl RuleContext<'_> {
    /// Refuses `action` to all but the Council.
    pub fn council(self, action: &'static str) -> Result<(), Refusal> {
        require(self.by.id.is_council(), || Refusal::CouncilOnly { action })
    }
}

pub(super) fn tell(ctx: RuleContext, task: &Task, words: &str) -> Decision {
    ctx.council("give an order")?;
    require_text(words, "order")?;
    require_open(task, "given an order")?;
    let mut events = vec![Event::Told { task: task.id().clone(), words: words.to_owned() }];
    // What was submitted was made without it. Going back for that counts as no loop.
    if matches!(task.status, Status::InReview | Status::InTest | Status::Passed) && !task.id().is_final() {
        events.push(Event::moved(task, Status::InProgress, Reason::Ordered));
    }
    Ok(events)
}

/// Each task that is under way is told now, and the others in their briefs.
pub(super) fn tell_all(ctx: RuleContext, words: &str) -> Decision {
    ctx.council("give an order")?;
    require_text(words, "order")?;
    let mut events = vec![Event::ToldAll { words: words.to_owned() }];
    for task in ctx.team.tasks.underway().filter(|task| !task.is_proposed()) {
        events.extend(tell(ctx, task, words)?);
    }
    Ok(events)
}

pub(super) fn stop(ctx: RuleContext, task: Option<&TaskId>) -> Decision {
    ctx.orchestrator("stop work")?;
    let task = task.map(|id| ctx.task(id)).transpose()?;
    task.map_or(Ok(()), |task| require_open(task, "stopped"))?;
    Ok(vec![Event::Run(RunEvent::Stopped { task: task.map(|task| task.id().clone()) })])
}

/// What was to build on it is set aside with it.
pub(super) fn undone(ctx: RuleContext, task: &Task) -> Decision {
    ctx.council("undo a task")?;
    require(task.status == Status::Complete, || Refusal::NotLanded { task: task.id().clone() })?;
    let why = |each: &Task| {
        if each.id() == task.id() { Reason::Undone } else { Reason::DependsOn { task: task.id().clone() } }
    };
    let moves = ctx
        .team
        .with_dependents(task)
        .into_iter()
        .map(|each| Event::moved(each, Status::Deferred, why(each)));
    Ok([Event::Run(RunEvent::Undone { task: task.id().clone() })].into_iter().chain(moves).collect())
}

pub(super) fn revise(ctx: RuleContext, revision: &Revision) -> Decision {
    ctx.orchestrator("change the plan")?;
    let is_news = *revision != Revision::of(&ctx.team.charter);
    Ok(is_news
        .then(|| Event::Run(RunEvent::Revised(Box::new(revision.clone()))))
        .into_iter()
        .collect::<Vec<_>>())
}

fn require_open(task: &Task, action: &'static str) -> Result<(), Refusal> {
    require(!task.status.is_done(), || Refusal::WrongStatus {
        task: task.id().clone(),
        action,
        status: task.status,
        why: None,
    })
}
