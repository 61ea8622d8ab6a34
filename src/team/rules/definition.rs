//! What the tasks are: adding, amending, assigning and requesting them.

use std::collections::{HashMap, HashSet};

use super::conditions::{expect, require_text};
use super::context::{Decision, RuleContext};
use super::staging;
use crate::team::{
    Amendment, Assignee, Event, Note, Reason, Refusal, Status, Task, TaskId, TaskSpec, Team, graph, require,
};

const MAX_TASKS: usize = 10_000;

/// Takes all of `specs`, or none.
pub(super) fn add(team: &Team, specs: &[TaskSpec], adopt: bool) -> Decision {
    for spec in specs {
        require(adopt || team.task(&spec.id).is_none(), || Refusal::DuplicateTask { task: spec.id.clone() })?;
        require(!spec.id.is_final(), || Refusal::ReservedId)?;
        let needs_one =
            team.charter.checks.is_empty() && team.run_config.as_ref().is_some_and(|run| !run.unchecked);
        let is_complete = || team.task(&spec.id).is_some_and(|task| task.status == Status::Complete);
        require(!needs_one || !spec.checks.is_empty() || is_complete(), || Refusal::Unchecked {
            task: spec.id.clone(),
        })?;
        let texts = [(&spec.title, "title")]
            .into_iter()
            .chain(spec.criteria.iter().map(|text| (text, "criterion")))
            .chain(spec.checks.iter().chain(&spec.hidden_checks).map(|text| (text, "check")));
        for (text, what) in texts {
            require_text(text, what).map_err(|refusal| refusal.about(&spec.id))?;
        }
    }
    let given: HashSet<String> = specs.iter().map(|spec| spec.id.key()).collect();
    let kept = team.work().map(|task| &task.spec).filter(|spec| !given.contains(&spec.id.key()));
    let all: Vec<&TaskSpec> = specs.iter().chain(kept).collect();
    require(all.len() <= MAX_TASKS, || Refusal::TooManyTasks { tasks: all.len(), most: MAX_TASKS })?;
    graph::waves(&all)?;
    // A dependency may be written in any letter case, and is stored as its task spells it.
    let spellings: HashMap<String, &TaskId> = all.iter().map(|spec| (spec.id.key(), &spec.id)).collect();
    let mut resolved = specs.to_vec();
    for id in resolved.iter_mut().flat_map(|spec| &mut spec.depends_on) {
        if let Some(spelling) = spellings.get(&id.key()) {
            id.clone_from(spelling);
        }
    }
    let mut events = Vec::with_capacity(specs.len());
    for spec in staging::place(team, resolved)? {
        match team.task(&spec.id) {
            None => events.push(Event::Added(Box::new(spec))),
            Some(task) => events.extend(redefine(task, TaskSpec { id: task.id().clone(), ..spec })?),
        }
    }
    Ok(events)
}

pub(super) fn amend(ctx: RuleContext, task: &Task, change: &Amendment) -> Decision {
    // Dropping a criterion or a check lowers the bar, which a lead may not do.
    ctx.orchestrator("amend a task")?;
    let (mut spec, change) = (task.spec.clone(), change.clone());
    spec.title = change.title.unwrap_or(spec.title);
    spec.description = change.description.or(spec.description);
    spec.criteria = change.criteria.unwrap_or(spec.criteria);
    spec.checks = change.checks.unwrap_or(spec.checks);
    spec.hidden_checks = change.hidden_checks.unwrap_or(spec.hidden_checks);
    spec.touches = change.touches.unwrap_or(spec.touches);
    spec.depends_on = change.after.unwrap_or(spec.depends_on);
    add(ctx.team, &[spec], true)
}

pub(super) fn assign(ctx: RuleContext, task: &Task, to: &Assignee) -> Decision {
    ctx.lead("assign")?;
    expect(task, &[Status::Pending, Status::InProgress, Status::Blocked], "assigned")?;
    require(!task.id().is_final(), || Refusal::FinalAssigned)?;
    staging::require_developer(ctx.team, to)?;
    let mut after = task.clone();
    after.spec.assigned_to = Some(to.clone());
    if ctx.team.threshold(&after) < ctx.team.threshold(task) {
        ctx.orchestrator("make an assignment that lowers a task's threshold")?;
    }
    let taken =
        ctx.team.owner(task).is_some_and(|owner| !after.is_for(owner)) && task.status == Status::InProgress;
    let release = taken.then(|| Event::moved(task, Status::Pending, Reason::Reassigned));
    Ok([Event::Assigned { task: task.id().clone(), to: to.clone() }].into_iter().chain(release).collect())
}

pub(super) fn request(ctx: RuleContext, title: &str) -> Decision {
    ctx.insider()?;
    require_text(title, "title")?;
    Ok(vec![Event::Noted(Note { text: title.to_owned(), by: ctx.by.clone(), task: None })])
}

/// Work that was submitted against other criteria or checks has to be submitted again.
fn redefine(task: &Task, spec: TaskSpec) -> Decision {
    if spec == task.spec {
        return Ok(Vec::new());
    }
    // A complete task's checks hold for what lands after it, so there must be a way to retire one.
    let only_drops_checks = spec.checks.iter().all(|check| task.spec.checks.contains(check))
        && spec.hidden_checks.iter().all(|check| task.spec.hidden_checks.contains(check))
        && task.spec
            == TaskSpec {
                checks: task.spec.checks.clone(),
                hidden_checks: task.spec.hidden_checks.clone(),
                ..spec.clone()
            };
    require(task.status != Status::Complete || only_drops_checks, || Refusal::CompleteAmended {
        task: task.id().clone(),
    })?;
    let bar_moved = (&spec.criteria, &spec.checks, &spec.assigned_to)
        != (&task.spec.criteria, &task.spec.checks, &task.spec.assigned_to);
    let reopen = bar_moved && matches!(task.status, Status::InReview | Status::InTest | Status::Passed);
    let reopened = reopen.then(|| Event::moved(task, Status::InProgress, Reason::Amended));
    Ok([Event::Amended(Box::new(spec))].into_iter().chain(reopened).collect())
}

/// Makes `task` depend on those that it must come `after`, and puts it back in the queue.
pub(super) fn wait(ctx: RuleContext, task: &Task, after: &[TaskId], words: &Option<String>) -> Decision {
    ctx.owner_or_lead(task, "block")?;
    expect(task, &[Status::Pending, Status::InProgress], "blocked")?;
    for words in words.iter() {
        require_text(words, "reason")?;
    }
    let mut spec = task.spec.clone();
    for id in after {
        let other = ctx.task(id)?;
        // Waiting for what is there already would only win the task another turn.
        let is_to_come =
            !other.status.is_done() && !other.id().is_final() && !spec.depends_on.contains(other.id());
        require(is_to_come, || Refusal::WrongStatus {
            task: other.id().clone(),
            action: "waited for",
            status: other.status,
            why: None,
        })?;
        spec.depends_on.push(other.id().clone());
    }
    let reason =
        Reason::Waits { tasks: spec.depends_on[task.spec.depends_on.len()..].to_vec(), words: words.clone() };
    let mut events = add(ctx.team, &[spec], true)?;
    if task.status == Status::InProgress {
        events.push(Event::moved(task, Status::Pending, reason));
    }
    Ok(events)
}
