//! `legion task add`, `import` and `amend`.

use std::path::Path;

use crate::cli::legion::team::read_plan;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, views};
use crate::team::{Amendment, Command, Event, TaskId, TaskSpec, plan};
use crate::workflow::team::TeamSession;

#[derive(clap::Args)]
struct Details {
    /// More about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// A task that must be complete first
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = id_or_blank)]
    after: Option<Vec<Option<TaskId>>>,
    /// Something that the reviewer must find true
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    criterion: Option<Vec<String>>,
    /// A command that must pass, besides the team's
    #[arg(long, value_name = "CMD")]
    check: Option<Vec<String>>,
    /// A command that must pass when it lands, and that no member is shown
    #[arg(long, value_name = "CMD")]
    hidden_check: Option<Vec<String>>,
    /// Files that it will change; tasks that share any take turns
    #[arg(long, value_name = "GLOB")]
    touches: Option<Vec<String>>,
}

#[derive(clap::Args)]
pub struct Add {
    /// What is to be done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: String,
    /// Its id [default: T1, T2 and so on]
    #[arg(long)]
    id: Option<TaskId>,
    /// Who may claim it [default: nobody, until the lead assigns it]
    #[arg(long, value_name = "HANDLE|ROLE")]
    assign: Option<String>,
    #[command(flatten)]
    details: Details,
}

#[derive(clap::Args)]
#[command(
    after_help = "A list that is given replaces the whole of the old one. An empty value, as in --check '', clears it."
)]
pub struct Amend {
    /// The task
    pub id: TaskId,
    /// Its new title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    details: Details,
    /// Why, for the journal and for an owner who must submit again
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

fn id_or_blank(text: &str) -> Result<Option<TaskId>, <TaskId as std::str::FromStr>::Err> {
    (!text.trim().is_empty()).then(|| text.parse()).transpose()
}

impl Add {
    pub fn run(self, cx: &Context, session: &TeamSession) -> Outcome {
        let Details { description, after, criterion, check, hidden_check, touches } = self.details;
        let mut id = TaskId::last();
        let changed = session.run_with(|team| {
            id = self.id.unwrap_or_else(|| team.free_id());
            let spec = TaskSpec {
                description,
                // A dispatcher would never start a task that is nobody's.
                assigned_to: self
                    .assign
                    .or_else(|| team.run_config.as_ref().map(|_| crate::team::Role::Developer.to_string()))
                    .map(|name| plan::require_assignee(team, &name))
                    .transpose()?,
                depends_on: after.into_iter().flatten().flatten().map(|name| team.full_id(name)).collect(),
                touches: touches.unwrap_or_default(),
                criteria: criterion.unwrap_or_default(),
                checks: check.unwrap_or_default(),
                hidden_checks: hidden_check.unwrap_or_default(),
                ..TaskSpec::new(id.clone(), self.title)
            };
            Ok(Command::Add { tasks: vec![spec], adopt: false })
        })?;
        super::show(cx, session, &changed.team, &id)
    }
}

impl Amend {
    pub fn command(self, team: &crate::team::Team) -> Command {
        let Details { description, after, criterion, check, hidden_check, touches } = self.details;
        let filled = |list: Option<Vec<String>>| {
            list.map(|list| list.into_iter().filter(|item| !item.trim().is_empty()).collect())
        };
        let change = Amendment {
            title: self.title,
            description,
            criteria: filled(criterion),
            checks: filled(check),
            hidden_checks: filled(hidden_check),
            touches: filled(touches),
            after: after.map(|ids| ids.into_iter().flatten().map(|name| team.full_id(name)).collect()),
        };
        Command::Amend { task: self.id, change, reason: self.reason }
    }
}

pub fn import(cx: &Context, session: &TeamSession, file: &Path) -> Outcome {
    let plan = read_plan(cx, file)?;
    let adopt = plan.team.as_deref() == Some(session.id.as_str());
    let changed = session.run_with(|team| Ok(Command::Add { tasks: plan.imported(team)?, adopt }))?;
    if adopt {
        cx.out.warn("the tasks' definitions were imported; edits to a status, an owner or a score, and removals, were ignored");
    }
    let tally =
        |wanted: fn(&Event) -> bool| Cell::of(changed.events.iter().filter(|event| wanted(event)).count());
    let view = View::record(vec![
        ("added", tally(|event| matches!(event, Event::Added(spec) if !spec.id.is_final()))),
        ("amended", tally(|event| matches!(event, Event::Amended(_)))),
    ]);
    views::team::show(cx, &changed.team, &session.by, view)
}
