//! `fleet diff`, `undo` and `clean`.

use serde_json::json;

use super::steer::{OfTask, Which};
use crate::base::text::count;
use crate::cli::dispatching::narration;
use crate::cli::naming::Work;
use crate::cli::output::{Cell, Column, Format, List, Tone, View};
use crate::cli::views::message::with;
use crate::cli::{Context, Outcome, Problem};
use crate::git::{Checkout, GitError};
use crate::run::{self, clean, diff};
use crate::unit::authority;

#[derive(clap::Args)]
pub struct Diff {
    /// A task or a ship [default: all that the run has landed]
    #[arg(value_name = "TASK|SHIP")]
    name: Option<String>,
    #[command(flatten)]
    which: Which,
    /// Only the files, and how many lines changed in each
    #[arg(long)]
    stat: bool,
}

#[derive(clap::Args)]
pub struct Clean {
    /// Show what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Outcome {
        let (roster, is_json) = (cx.open()?, cx.out.format == Format::Json);
        let style = diff::Style { stat: self.stat, colour: !is_json };
        let (about, id, diff) = match self.name.map(|name| self.which.work(cx, &name)).transpose()? {
            None => {
                let session = self.which.overseen(cx)?;
                let team = session.teams.open(&session.id)?;
                (
                    json!({"team": team.id(), "status": team.status()}),
                    "the run".to_owned(),
                    diff::of_team(&team, style)?,
                )
            }
            Some(Work::Task(session, id)) => {
                authority::require_unspawned(&session.caller, "view a whole run")?;
                let team = session.teams.open(&session.id)?;
                let task = session.context(&team).task(&id)?;
                (
                    json!({"id": id, "status": task.status}),
                    id.to_string(),
                    diff::of_task(roster, &team, task, style)?,
                )
            }
            Some(Work::Ship(unit)) => {
                let about = json!({"id": unit.id, "handle": unit.handle, "status": roster.status(&unit)});
                (about, unit.handle.to_string(), diff::of_ship(&unit, style)?)
            }
        };
        let show = |diff: String| cx.show(View::text(with(about.clone(), "diff", diff.as_str()), diff));
        let (command, _index) = match diff {
            diff::Diff::Command(command, index) => (command, index),
            diff::Diff::Text(text) => return show(text),
            diff::Diff::Unchanged => {
                cx.out.hint(format!("{id} has changed nothing yet"));
                return show(String::new());
            }
        };
        if is_json {
            return show(command.text().map_err(GitError::from)?);
        }
        match command.into_command().status().map_err(Problem::output)?.code() {
            // With no code, the reader left before the end.
            Some(0) | None => Ok(()),
            Some(_) => Err(Problem::quiet(1)),
        }
    }
}

pub fn undo(cx: &Context, of: OfTask) -> Outcome {
    let ((session, task), progress) = (of.open(cx)?, cx.out.progress());
    let landing =
        run::undo(&session, &task, cx.catch_interrupt()?, &|news| narration::landing(&progress, news))?;
    drop(progress);
    if let Some((_, why)) = landing.held.first() {
        return Err(Problem::refused("held", format!("{task} was not undone: {why}"))
            .hint("`legion receipt show ID` has a check's whole log"));
    }
    cx.show(View::record(vec![
        ("team", Cell::of(&session.id)),
        ("id", Cell::of(&task).tone(Tone::Strong)),
        ("status", Cell::of("undone")),
    ]))
}

impl Clean {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        authority::require_unspawned(&roster.accountable_caller(&cx.env)?, "clean up after runs")?;
        let found = clean::clean(roster, &Checkout::require(&cx.env.cwd)?, self.dry_run)?;
        let gone = if self.dry_run { "would go" } else { "removed" };
        let row = |each: &clean::Leftover| {
            let result = if each.kept.is_some() {
                Cell::of("kept").tone(Tone::Notice)
            } else {
                Cell::of(gone).tone(Tone::Good)
            };
            vec![
                Cell::of(each.kind),
                Cell::of(&each.name),
                result,
                Cell::of(each.kept.as_ref().map(ToString::to_string)),
            ]
        };
        let kept = found.iter().filter(|each| each.kept.is_some()).count();
        cx.show(View::list(List {
            name: "leftovers",
            columns: vec![
                Column::new("kind"),
                Column::new("name"),
                Column::new("result"),
                Column::new("why").elastic(),
            ],
            rows: found.iter().map(row).collect(),
            summary: format!("{} {gone}, {kept} kept", count(found.len() - kept, "thing")),
        }))
    }
}
