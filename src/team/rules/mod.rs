//! The rules: `decide(state, command) -> events`, with no files, processes or clock.

pub mod boundary;
mod definition;
pub mod dispatch;
mod echo;
mod ending;
pub mod flow;
pub mod inspection;
pub mod powers;
pub mod review;
pub mod roster;
mod staging;
pub mod work;

use super::{Command, Event, Pause, Reason, Refusal, Rule, Status, Step, Task, TaskId, TaskSpec, Team};
use crate::base::text::suggestion;
use crate::base::time::Time;
use crate::unit::Party;

type Decision = Result<Vec<Event>, Refusal>;

/// Who is asking which team, and when.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub team: &'a Team,
    pub by: &'a Party,
    pub at: Time,
}

/// Decides `command` and applies it, with all that follows from it. A refusal changes nothing.
pub fn step(team: &mut Team, by: &Party, at: Time, command: &Command) -> Decision {
    let mut events = decide(Ask { team, by, at }, command)?;
    events.iter().try_for_each(|event| require_legal(team, event))?;
    if !events.is_empty() {
        team.clock = at;
    }
    events.iter().for_each(|event| team.apply(event.clone()));
    let more = if events.is_empty() || team.ended.is_some() { Vec::new() } else { consequences(team) };
    more.iter().for_each(|event| team.apply(event.clone()));
    events.extend(more);
    while let Some(event) = staging::consequence(team).filter(|_| !events.is_empty()) {
        team.apply(event.clone());
        events.push(event);
    }
    Ok(events)
}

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
        Command::Block { task, reason } => flow::block(ask, ask.task(task)?, reason),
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
        Command::Step(step) => dispatch::step(ask, step),
        Command::Gov(order) => staging::order(ask, order),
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
/// its own, so it passes straight between waiting and review.
fn require_legal(team: &Team, event: &Event) -> Result<(), Refusal> {
    let Event::Moved { task, to, .. } = event else { return Ok(()) };
    let from = team.task(task).filter(|_| !task.is_final()).map(|task| task.status);
    from.map_or(Ok(()), |from| {
        Rule::WrongStatus.unless(from.may_become(*to), || format!("{task} cannot go from {from} to {to}"))
    })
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
    let all_done = team.work().all(|task| task.status.is_done());
    let open = |task| Event::Moved { task, to: Status::InReview, reason: None };
    match team.task(&TaskId::last()) {
        None if all_done && team.work().filter(|task| task.status == Status::Complete).count() >= 2 => {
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

impl<'a> Ask<'a> {
    pub fn task(self, id: &TaskId) -> Result<&'a Task, Refusal> {
        self.team.task(id).ok_or_else(|| {
            let near = crate::base::name::nearest(
                id.as_str(),
                self.team.tasks.iter().map(|task| task.id().as_str()),
            );
            Rule::UnknownTask.because(format!("{} has no task {id}{}", self.team.id(), suggestion(&near)))
        })
    }

    pub fn run(self) -> Result<&'a super::gov::Run, Refusal> {
        self.team
            .run
            .as_ref()
            .ok_or_else(|| Rule::NotGoverned.because(format!("{} is not a governed run", self.team.id())))
    }

    pub fn unfinished(self) -> Result<(), Refusal> {
        Rule::TeamDissolved
            .unless(self.team.ended.is_none(), || format!("{} is {}", self.team.id(), self.team.status()))
    }

    fn running(self) -> Result<(), Refusal> {
        self.unfinished()?;
        self.team.paused.as_ref().map_or(Ok(()), |reason| {
            Err(Rule::TeamPaused.because(format!("{} is paused: {reason}", self.team.id())))
        })
    }
}

/// Refuses unless `task` is in one of `allowed`.
fn expect(task: &Task, allowed: &[Status], action: &str) -> Result<(), Refusal> {
    let rule = if task.status == Status::Locked { Rule::TaskLocked } else { Rule::WrongStatus };
    let because = task.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    rule.unless(allowed.contains(&task.status), || {
        format!("{} cannot be {action}: it is {}{because}", task.id(), task.status)
    })
}

/// Refuses text that says nothing, or more than a line of the journal should.
fn require_text(text: &str, what: &str) -> Result<(), Refusal> {
    const MAX: usize = 64 << 10;
    Rule::BadInput.unless(!text.trim().is_empty(), || format!("the {what} is empty"))?;
    Rule::BadInput.unless(text.len() <= MAX, || format!("the {what} is over the limit of {} KiB", MAX >> 10))
}

/// Where a task goes on from when it is let go: the judgement that it never got, its owner, or the queue.
fn resumed(task: &Task) -> Status {
    let unjudged = |stage: &Status| match stage {
        Status::InReview => task.review.is_none(),
        stage => *stage == Status::InTest && !task.tested,
    };
    let unruled = task.posting(super::Duty::Inspect).is_some_and(|posting| posting.setback.is_some());
    match task.owner {
        Some(_) if unruled && task.status == Status::Locked => {
            task.inspected_in().unwrap_or(Status::InProgress)
        }
        Some(_) => task
            .before
            .filter(|stage| task.status == Status::Blocked && unjudged(stage))
            .unwrap_or(Status::InProgress),

        None => Status::Pending,
    }
}
