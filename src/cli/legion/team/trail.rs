//! `legion trail`.

use super::Which;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::views::message::with;
use crate::cli::views::{self};
use crate::cli::{Context, Outcome, args};
use crate::team::findings::Origin;
use crate::team::trail::TrailEntry;
use crate::team::{self, TaskId, Team};

#[derive(clap::Args)]
pub struct Group {
    #[command(flatten)]
    which: Which,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// List what went wrong, and what to avoid
    List {
        /// Only the entries of this task
        #[arg(long)]
        task: Option<TaskId>,
        /// Only those that are not resolved
        #[arg(long)]
        open: bool,
    },
    /// Add an entry, or resolve one
    Add {
        /// What was wrong; with --resolves, what was done about it
        #[arg(long, visible_alias = "what", value_name = "TEXT", allow_hyphen_values = true)]
        wrong: String,
        /// What not to do again
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        avoid: Option<String>,
        /// The task that it is about
        #[arg(long)]
        task: Option<TaskId>,
        /// Where the fault lies
        #[arg(long, ignore_case = true, value_parser = args::word::<Origin>())]
        origin: Option<Origin>,
        /// The open entry that this closes
        #[arg(long, value_name = "DT-NNNN")]
        resolves: Option<String>,
    },
}

impl Group {
    pub fn run(self, cx: &Context) -> Outcome {
        let session = self.which.session(cx)?;
        match self.command {
            Command::List { task, open } => {
                let team = session.read()?;
                let task = task
                    .map(|id| session.context(&team).task(&id).map(|task| task.id().clone()))
                    .transpose()?;
                let mut entries = if open { team.open_trail(None) } else { team.trail.iter().collect() };
                let is_seen =
                    |id: &TaskId| team.task(id).is_none_or(|task| session.context(&team).sees_work(task));
                entries.retain(|entry| {
                    (task.is_none() || entry.task == task) && entry.task.as_ref().is_none_or(is_seen)
                });
                views::team::show(cx, &team, &session.by, list(&team, &entries))
            }
            Command::Add { wrong, avoid, task, origin, resolves } => {
                let team = session.run(team::Command::Note { task, wrong, avoid, origin, resolves })?.team;
                let added = team.trail.last();
                views::team::show(
                    cx,
                    &team,
                    &session.by,
                    View::text(serde_json::json!(added), added.map(TrailEntry::line).unwrap_or_default()),
                )
            }
        }
    }
}

fn list(team: &Team, entries: &[&TrailEntry]) -> View {
    let open: std::collections::HashSet<&String> =
        team.open_trail(None).into_iter().map(|entry| &entry.id).collect();
    let row = |entry: &&TrailEntry| {
        vec![
            Cell::of(&entry.id),
            Cell::of(&entry.task),
            Cell::of(open.contains(&entry.id)).tone(if open.contains(&entry.id) {
                Tone::Notice
            } else {
                Tone::Quiet
            }),
            Cell::of(entry.trigger),
            Cell::of(entry.origin),
            Cell::of(&entry.wrong),
            Cell::of(&entry.avoid),
        ]
    };
    let columns = vec![
        Column::new("id"),
        Column::new("task"),
        Column::new("open").expendable(1),
        Column::new("trigger").expendable(4),
        Column::new("origin").expendable(3),
        Column::new("wrong").elastic(),
        Column::new("avoid").elastic().expendable(2),
    ];
    let list = List {
        name: "trail",
        columns,
        rows: entries.iter().map(row).collect(),
        summary: count(entries.len(), "entry"),
    };
    View::rows(
        list,
        entries
            .iter()
            .map(|entry| with(serde_json::json!(entry), "open", open.contains(&entry.id)))
            .collect(),
    )
}
