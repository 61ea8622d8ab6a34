//! The rules: `decide(state, command) -> events`, with no files, processes or clock.

mod acceptance;
mod answers;
pub mod boundary;
mod conditions;
pub mod context;
mod definition;
mod dispatch;
mod echo;
mod ending;
pub mod flow;
pub mod inspection;
mod moves;
mod powers;
mod refusal;
mod relayed;
pub mod review;
pub mod roster;
mod rule;
pub mod seats;
pub mod stages;
mod staging;
mod steering;
pub mod tests_first;
pub mod work;

use conditions::require_text;
use context::Decision;
pub use context::RuleContext;
pub use refusal::{Refusal, require};
pub use rule::Rule;

use super::{Command, Event, Pause, Reason, RunEvent, Status, Task, TaskId, TaskSpec, Team};
use crate::base::time::Time;
use crate::unit::Party;

/// Goes up whenever a rule would decide a command otherwise than before. Each line of a journal says by which
/// rules it was decided, and an audit decides again only those that have this number.
pub const VERSION: u32 = 5;

/// Decides `command` and applies it, with all that follows from it. A refusal changes nothing.
pub fn step(team: &mut Team, by: &Party, at: Time, command: &Command) -> Decision {
    let decided = decide(RuleContext { team, by, at }, command)?;
    let mut events: Vec<_> = decided.into_iter().flat_map(|event| dispatch::hand_on(team, event)).collect();
    for event in events.iter() {
        require_legal(team, event)?;
    }
    if !events.is_empty() {
        team.clock = at;
    }
    for event in events.iter() {
        team.apply(event.clone());
    }
    let more = if events.is_empty() || team.ended.is_some() { Vec::new() } else { consequences(team) };
    for event in more.iter() {
        team.apply(event.clone());
    }
    events.extend(more);
    while !events.is_empty()
        && let Some(event) = staging::consequence(team)
    {
        team.apply(event.clone());
        events.push(event);
    }
    Ok(events)
}

/// The events that `command` gives, with nothing applied.
pub fn decide(ctx: RuleContext, command: &Command) -> Decision {
    if !(*command == Command::Resume && ctx.team.is_aborted()) {
        ctx.unfinished()?;
    }
    match command {
        Command::Resume if ctx.team.is_aborted() => {
            ctx.orchestrator("resume an aborted run").map(|()| vec![Event::Reopened])
        }
        Command::Form { charter, seats, tasks, run_config } => {
            let configured =
                run_config.clone().map(|run_config| Event::Run(RunEvent::Configured(run_config)));
            Ok(roster::form(ctx, charter, seats, tasks)?.into_iter().chain(configured).collect())
        }
        Command::Enroll { unit, role, manager, gone } => roster::enroll(ctx, unit, *role, *manager, gone),
        Command::Delegate { child, open } => roster::delegate(ctx, child, open),
        Command::Pause { reason } => ctx
            .lead("pause the team")
            .map(|()| vec![Event::Paused { reason: Pause::Asked { words: reason.clone() } }]),
        Command::Resume => staging::resume(ctx),
        Command::Add { tasks, adopt } => {
            ctx.orchestrator("add tasks").and_then(|()| definition::add(ctx.team, tasks, *adopt))
        }
        Command::Assign { task, to } => definition::assign(ctx, ctx.task(task)?, to),
        Command::Amend { task, change, reason } => {
            explained(definition::amend(ctx, ctx.task(task)?, change)?, reason)
        }
        Command::Request { title } => definition::request(ctx, title),
        Command::Claim { task } => work::claim(ctx, task.as_ref()),
        Command::Release { task, reason } => explained(work::release(ctx, ctx.task(task)?)?, reason),
        Command::Reap { gone } => Ok(work::reap(ctx.team, gone)),
        Command::Submit { task, submission, uncommitted } => {
            work::submit(ctx, ctx.task(task)?, submission, uncommitted)
        }
        Command::SubmitTests { task, tests, fail } => tests_first::submit(ctx, ctx.task(task)?, tests, *fail),
        Command::DisputeTests { task, reason } => tests_first::dispute(ctx, ctx.task(task)?, reason),
        Command::Accept { task } => work::accept(ctx, ctx.task(task)?),
        Command::Review(judgement) => {
            let events = review::review(ctx, ctx.task(&judgement.task)?, judgement)?;
            review::require_grounds(judgement)?;
            Ok(events)
        }
        Command::AcceptFlags { task, accepts } => acceptance::accept(ctx, ctx.task(task)?, accepts),
        Command::Block { task, reason, options } => flow::block(ctx, ctx.task(task)?, reason, options),
        Command::Wait { task, after, reason } => definition::wait(ctx, ctx.task(task)?, after, reason),
        Command::Unblock { task, reason } => explained(flow::unblock(ctx, ctx.task(task)?)?, reason),
        Command::Dispute { task, reason } => flow::dispute(ctx, ctx.task(task)?, reason),
        Command::Retry { task, reason } => explained(flow::retry(ctx, ctx.task(task)?)?, reason),
        Command::Defer { task, reason } => flow::defer(ctx, ctx.task(task)?, reason),
        Command::Resolve { task, ruling } => flow::resolve(ctx, ctx.task(task)?, ruling),
        Command::Note { task, wrong, avoid, origin, resolves } => flow::note(
            ctx,
            task.as_ref().map(|task| ctx.task(task)).transpose()?,
            wrong,
            avoid.as_ref(),
            *origin,
            resolves.as_ref(),
        ),
        Command::Tell { task, words } => steering::tell(ctx, ctx.task(task)?, words),
        Command::TellAll { words } => steering::tell_all(ctx, words),
        Command::Run(RunEvent::Stopped { task }) => steering::stop(ctx, task.as_ref()),
        Command::Run(RunEvent::Undone { task }) => steering::undone(ctx, ctx.task(task)?),
        Command::Run(RunEvent::Revised(revision)) => steering::revise(ctx, revision),
        Command::Run(step) => dispatch::step(ctx, step),
        Command::Gov(order) => staging::order(ctx, order),
        Command::Relayed(relayed) => relayed::relayed(ctx, relayed, decide),
        Command::Answer { question, answer, open } => answers::answer(ctx, question, answer, open, decide),
        Command::Post(post) => Ok(boundary::post(ctx, post)),
        Command::Dissolve { forced, open } => ending::dissolve(ctx, forced.as_ref(), open),
    }
}

/// Adds the caller's reason, if it gave one, to each move.
fn explained(mut events: Vec<Event>, given: &Option<String>) -> Decision {
    let Some(given) = given else { return Ok(events) };
    require_text(given, "reason")?;
    for event in &mut events {
        if let Event::Moved { reason, .. } = event {
            *reason = Some(match reason.take() {
                Some(own) => Reason::Explained { reason: Box::new(own), words: given.clone() },
                None => Reason::Words(given.clone()),
            });
        }
    }
    Ok(events)
}

/// Whatever a rule decides, the state machine has the last word. The final review has no work of
/// its own, so it passes straight between waiting and review, and a person may merge a pull request at any time.
/// Work that holds a secret stays in progress.
pub fn require_legal(team: &Team, event: &Event) -> Result<(), Refusal> {
    let Event::Moved { task, to, reason } = event else { return Ok(()) };
    match team.task(task).map(|task| task.status) {
        Some(from) if !task.is_final() && !matches!(reason, Some(Reason::Merged { .. } | Reason::Secret)) => {
            require(from.may_become(*to), || Refusal::IllegalMove { task: task.clone(), from, to: *to })
        }
        _ => Ok(()),
    }
}

/// What follows from a state, whichever command led to it.
fn consequences(team: &Team) -> Vec<Event> {
    let mut events = Vec::new();
    let owed = |task: &Task| task.submission.is_none() && task.status == Status::InProgress;
    if team.is_sealed()
        && team.work().any(|task| task.submission.is_some())
        && !team.work().any(owed)
        && team.ready().all(|task| task.submission.is_some())
    {
        events.push(Event::Revealed);
    }
    // What has landed is reviewed as a whole even if the rest waits for the Council.
    let is_at_rest = |task: &Task| task.id().is_final() || task.waits_for_the_council();
    let all_done = match (&team.run_config, &team.governance) {
        (Some(_), None) => team.tasks.underway().all(is_at_rest) && team.ready().next().is_none(),
        _ => team.tasks.unfinished().all(|task| task.id().is_final()),
    };
    let open = |task| Event::Moved { task, to: Status::InReview, reason: None };
    match team.task(&TaskId::last()) {
        // Each was merged by a person, among the work of others.
        None if team.pulls_each() => {}
        None if all_done && team.work().filter(|task| task.status == Status::Complete).nth(1).is_some() => {
            let description =
                "One adversarial review of the whole change, across files. Each error becomes a new task.";
            let spec = TaskSpec {
                description: Some(description.into()),
                ..TaskSpec::new(TaskId::last(), "Final review".into())
            };
            events.extend([Event::Added(Box::new(spec)), open(TaskId::last())]);
        }
        Some(last) if all_done && last.status == Status::Pending => events.push(open(TaskId::last())),
        Some(last)
            if !all_done && matches!(last.status, Status::InReview | Status::Passed | Status::Complete) =>
        {
            events.push(Event::moved(last, Status::Pending, Reason::MoreToReview));
        }
        _ => {}
    }
    events
}
