//! The rules: `decide(state, command) -> events`, with no files, processes or clock.

mod acceptance;
mod answers;
pub mod boundary;
mod conditions;
mod context;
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
pub mod work;

use conditions::require_text;
pub use context::Ask;
use context::Decision;
pub use refusal::{Refusal, require};
pub use rule::Rule;

use super::{Command, Event, Pause, Reason, Status, Step, Task, TaskId, TaskSpec, Team};
use crate::base::time::Time;
use crate::unit::Party;

/// Goes up whenever a rule would decide a command otherwise than before. Each line of a journal says by which
/// rules it was decided, and an audit decides again only those that have this number.
pub const VERSION: u32 = 1;

/// Decides `command` and applies it, with all that follows from it. A refusal changes nothing.
pub fn step(team: &mut Team, by: &Party, at: Time, command: &Command) -> Decision {
    let decided = decide(Ask { team, by, at }, command)?;
    let mut events = Vec::from_iter(decided.into_iter().flat_map(|event| dispatch::hand_on(team, event)));
    events.iter().try_for_each(|event| require_legal(team, event))?;
    if !events.is_empty() {
        team.clock = at;
    }
    events.iter().for_each(|event| team.apply(event.clone()));
    let more = if events.is_empty() || team.ended.is_some() { Vec::new() } else { consequences(team) };
    more.iter().for_each(|event| team.apply(event.clone()));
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
pub fn decide(ask: Ask, command: &Command) -> Decision {
    ask.unfinished()?;
    match command {
        Command::Form { charter, seats, tasks, commission } => {
            let commissioned =
                commission.clone().map(|commission| Event::Step(Step::Commissioned(commission)));
            Ok(roster::form(ask, charter, seats, tasks)?.into_iter().chain(commissioned).collect())
        }
        Command::Enroll { unit, role, manager, gone } => roster::enroll(ask, unit, *role, *manager, gone),
        Command::Delegate { child, open } => roster::delegate(ask, child, open),
        Command::Pause { reason } => ask
            .lead("pause the team")
            .map(|()| vec![Event::Paused { reason: Pause::Asked { words: reason.clone() } }]),
        Command::Resume => staging::resume(ask),
        Command::Add { tasks, adopt } => {
            ask.orchestrator("add tasks").and_then(|()| definition::add(ask.team, tasks, *adopt))
        }
        Command::Assign { task, to } => definition::assign(ask, ask.task(task)?, to),
        Command::Amend { task, change, reason } => {
            explained(definition::amend(ask, ask.task(task)?, change)?, reason)
        }
        Command::Request { title } => definition::request(ask, title),
        Command::Claim { task } => work::claim(ask, task.as_ref()),
        Command::Release { task, reason } => explained(work::release(ask, ask.task(task)?)?, reason),
        Command::Reap { gone } => Ok(work::reap(ask.team, gone)),
        Command::Submit { task, submission, uncommitted } => {
            work::submit(ask, ask.task(task)?, submission, uncommitted)
        }
        Command::Accept { task } => work::accept(ask, ask.task(task)?),
        Command::Review(judgement) => review::review(ask, ask.task(&judgement.task)?, judgement),
        Command::AcceptFlags { task, accepts } => acceptance::accept(ask, ask.task(task)?, accepts),
        Command::Block { task, reason, options } => flow::block(ask, ask.task(task)?, reason, options),
        Command::Wait { task, after, reason } => definition::wait(ask, ask.task(task)?, after, reason),
        Command::Unblock { task, reason } => explained(flow::unblock(ask, ask.task(task)?)?, reason),
        Command::Dispute { task, reason } => flow::dispute(ask, ask.task(task)?, reason),
        Command::Retry { task, reason } => explained(flow::retry(ask, ask.task(task)?)?, reason),
        Command::Defer { task, reason } => flow::defer(ask, ask.task(task)?, reason),
        Command::Resolve { task, ruling } => flow::resolve(ask, ask.task(task)?, ruling),
        Command::Note { task, wrong, avoid, origin, resolves } => flow::note(
            ask,
            task.as_ref().map(|task| ask.task(task)).transpose()?,
            wrong,
            avoid.as_ref(),
            *origin,
            resolves.as_ref(),
        ),
        Command::Tell { task, words } => steering::tell(ask, ask.task(task)?, words),
        Command::TellAll { words } => steering::tell_all(ask, words),
        Command::Step(Step::Stopped { task }) => steering::stop(ask, task.as_ref()),
        Command::Step(Step::Undone { task }) => steering::undone(ask, ask.task(task)?),
        Command::Step(Step::Revised(revision)) => steering::revise(ask, revision),
        Command::Step(step) => dispatch::step(ask, step),
        Command::Gov(order) => staging::order(ask, order),
        Command::Relayed(relayed) => relayed::relayed(ask, relayed),
        Command::Post(post) => Ok(boundary::post(ask, post)),
        Command::Dissolve { forced, open } => ending::dissolve(ask, forced.as_ref(), open),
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
    let all_done = match (&team.commission, &team.run) {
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
