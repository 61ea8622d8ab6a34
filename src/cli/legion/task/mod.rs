//! `legion task`.

mod define;
mod finding;
mod judge;
mod read;

use std::path::PathBuf;

use super::team::Which;
use crate::cli::output::{Format, View};
use crate::cli::{Context, Outcome, views};
use crate::team::{self, Event, TaskId, Team, plan};
use crate::workflow::team::TeamSession;

#[derive(clap::Args)]
pub struct Group {
    #[command(flatten)]
    which: Which,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Id {
    /// The task
    id: TaskId,
}

#[derive(clap::Args)]
struct Reasoned {
    /// The task
    id: TaskId,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

#[derive(clap::Args)]
struct Block {
    /// The task
    id: TaskId,
    /// Why, or your question
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// An answer that could be chosen
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        requires = "reason",
        conflicts_with = "after"
    )]
    option: Vec<String>,
    /// Wait for this task, and go on by itself once that is complete
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    after: Vec<TaskId>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Add a task
    Add(Box<define::Add>),
    /// Add the tasks of a plan, or adopt an edited tasks.yaml
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Change a task's text, criteria or checks. A list that is given replaces the old one
    Amend(Box<define::Amend>),
    /// Assign a task to a member or a role
    Assign {
        /// The task
        id: TaskId,
        /// The member or the role
        #[arg(value_name = "HANDLE|ROLE", required_unless_present = "to")]
        who: Option<String>,
        /// The member or role, as an argument
        #[arg(long, value_name = "HANDLE|ROLE", conflicts_with = "who")]
        to: Option<String>,
    },
    /// Suggest a follow-up, which the orchestrator may turn into a task
    Request {
        /// What is needed
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        title: String,
    },
    /// List the tasks
    List {
        /// Only those that can be claimed now
        #[arg(long)]
        ready: bool,
    },
    /// Show all that is asked of a task, and all that was done
    Show(Id),
    /// Print the dependencies as a Mermaid graph
    Graph,
    /// List the deferred findings, and the requests that are not yet tasks
    Backlog,
    /// Take a task. If several members try at once, only one gets it
    Claim {
        /// The task
        #[arg(required_unless_present = "next")]
        id: Option<TaskId>,
        /// The first task that is ready for you
        #[arg(long, conflicts_with = "id")]
        next: bool,
    },
    /// Give a task back
    Release(Reasoned),
    /// Run the checks that have not passed on these files, and hand your commit in for review
    Submit(judge::Submit),
    /// Judge another member's task
    Review(Box<judge::Review>),
    /// Complete a task that has passed review
    Accept(Id),
    /// Say that a task cannot go on without an answer, or before another task
    Block(Block),
    /// Let a blocked task go on
    Unblock(Reasoned),
    /// Block your task until the lead has looked at its review
    Dispute {
        #[command(flatten)]
        reasoned: Reasoned,
        /// Dispute an acceptance test instead. You may then change it, and your reviewer rules
        #[arg(long, requires = "reason")]
        tests: bool,
    },
    /// Reset a task, so that it can be claimed again
    Retry(Reasoned),
    /// Leave a task, and those that depend on it, for another time. The Council only
    Defer(Reasoned),
    /// Unlock a task, quoting the answer of the person in charge
    Resolve {
        /// The task
        id: TaskId,
        /// What the Council said
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        ruling: String,
    },
}

impl Group {
    pub fn run(self, cx: &Context) -> Outcome {
        use team::Command as Do;
        let session = &self.which.session(cx)?;
        let on = |id: &TaskId, command: Do| show_outcome(cx, session, &session.run(command)?.team, id);
        let stated = |reason: Option<String>| reason.unwrap_or_else(|| "no reason was given".into());
        match self.command {
            Command::Add(add) => add.run(cx, session),
            Command::Import { file } => define::import(cx, session, &file),
            Command::Amend(amend) => {
                let id = amend.id.clone();
                show_outcome(cx, session, &session.run_with(|team| Ok(amend.command(team)))?.team, &id)
            }
            Command::Assign { id, who, to } => {
                let name = who.or(to).unwrap_or_default();
                let changed = session.run_with(|team| {
                    Ok(Do::Assign { task: id.clone(), to: plan::require_assignee(team, &name)? })
                })?;
                show(cx, session, &changed.team, &id)
            }
            Command::Request { title } => {
                let team = session.run(Do::Request { title })?.team;
                match team.backlog.last().filter(|_| team.assignment_of(&session.by.id).is_some()) {
                    Some(note) if cx.out.format != Format::Json => {
                        say(cx, format!("It is filed as {}. Go on with your own task.", note.id()))
                    }
                    _ => read::backlog(cx, session, &team),
                }
            }
            Command::List { ready } => read::list(cx, session, ready),
            Command::Show(Id { id }) => show(cx, session, &session.read()?, &id),
            Command::Graph => read::graph(cx, session),
            Command::Backlog => read::backlog(cx, session, &session.read()?),
            Command::Claim { id, next: _ } => {
                let changed = session.run(Do::Claim { task: id.clone() })?;
                let claimed = changed.events.iter().find_map(|event| {
                    if let Event::Claimed { task, .. } = event { Some(task) } else { None }
                });
                claimed
                    .or(id.as_ref())
                    .or(changed.team.task_of(&session.by.id).map(|task| task.id()))
                    .map_or(Ok(()), |id| show(cx, session, &changed.team, id))
            }
            Command::Submit(submit) => submit.run(cx, session),
            Command::Review(review) => review.run(cx, session),
            Command::Accept(Id { id }) => on(&id, Do::Accept { task: id.clone() }),
            Command::Release(Reasoned { id, reason }) => on(&id, Do::Release { task: id.clone(), reason }),
            Command::Block(Block { id, reason, after, .. }) if !after.is_empty() => {
                let team = session.read()?;
                let after = after.into_iter().map(|name| team.full_id(name)).collect();
                on(&id, Do::Wait { task: id.clone(), after, reason })
            }
            Command::Block(Block { id, reason, option, .. }) => {
                on(&id, Do::Block { task: id.clone(), reason: stated(reason), options: option })
            }
            Command::Unblock(Reasoned { id, reason }) => on(&id, Do::Unblock { task: id.clone(), reason }),
            Command::Dispute { reasoned: Reasoned { id, reason }, tests: true } => {
                on(&id, Do::DisputeTests { task: id.clone(), reason: stated(reason) })
            }
            Command::Dispute { reasoned: Reasoned { id, reason }, .. } => {
                on(&id, Do::Dispute { task: id.clone(), reason: stated(reason) })
            }
            Command::Retry(Reasoned { id, reason }) => on(&id, Do::Retry { task: id.clone(), reason }),
            Command::Defer(Reasoned { id, reason }) => {
                on(&id, Do::Defer { task: id.clone(), reason: stated(reason) })
            }
            Command::Resolve { id, ruling } => show(
                cx,
                session,
                &session
                    .resolve(&id, &ruling, Do::Resolve { task: id.clone(), ruling: ruling.clone() })?
                    .team,
                &id,
            ),
        }
    }
}

/// Shows the task after a command, or one line if the command ended the calling ship's turn.
fn show_outcome(cx: &Context, session: &TeamSession, team: &Team, id: &TaskId) -> Outcome {
    match team
        .named_task(id)
        .ok()
        .filter(|_| team.has_dismissed(&session.by.id) && cx.out.format != Format::Json)
    {
        Some(task) => {
            say(cx, format!("{} is now {}. {}", task.id(), task.status, team::text::next::DISMISSED))
        }
        None => show(cx, session, team, id),
    }
}

fn say(cx: &Context, line: String) -> Outcome {
    cx.show(View::text(serde_json::Value::Null, line))
}

fn show(cx: &Context, session: &TeamSession, team: &Team, id: &TaskId) -> Outcome {
    let ctx = session.context(team);
    let task = ctx.task(id).map_err(|refusal| ctx.refuse(refusal))?;
    views::team::show(cx, team, &session.by, views::team::task(team, task, ctx.sees_work(task)))
}
