//! `legion task list`, `graph` and `backlog`.

use std::collections::HashMap;

use crate::base::text::clip;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, View};
use crate::cli::{Context, Outcome, views};
use crate::team::text::card::standing;
use crate::team::{Note, Task, TaskId, Team};
use crate::workflow::team::TeamSession;

pub fn list(cx: &Context, session: &TeamSession, ready: bool) -> Outcome {
    let team = session.read()?;
    let tasks: Vec<&Task> = if ready { team.ready().collect() } else { team.tasks.iter().collect() };
    views::team::show(cx, &team, &session.by, views::team::tasks(session.context(&team), &tasks))
}

pub fn backlog(cx: &Context, session: &TeamSession, team: &Team) -> Outcome {
    let row = |note: &Note| {
        vec![Cell::of(note.id()), Cell::of(&note.by.handle), Cell::of(&note.task), Cell::of(&note.text)]
    };
    let columns =
        vec![Column::new("id"), Column::new("by"), Column::new("task"), Column::new("text").elastic()];
    let list = List {
        name: "backlog",
        columns,
        rows: team.backlog.iter().map(row).collect(),
        summary: count(team.backlog.len(), "item"),
    };
    views::team::show(cx, team, &session.by, View::list(list))
}

pub fn graph(cx: &Context, session: &TeamSession) -> Outcome {
    let team = session.read()?;
    // An id is its own node's name unless Mermaid would read something into it.
    let node = |(number, task): (usize, &Task)| {
        let id = task.id().as_str();
        let plain =
            id.starts_with(|c: char| c.is_ascii_uppercase()) && id.chars().all(|c| c.is_ascii_alphanumeric());
        if plain { id.to_owned() } else { format!("task_{number}") }
    };
    let nodes: HashMap<&TaskId, String> =
        team.tasks.iter().map(Task::id).zip(team.tasks.iter().enumerate().map(node)).collect();
    let escape = |c: char| {
        if c.is_alphanumeric() || " .,:_-/()'?!…".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    let mut lines = vec!["graph TD".to_owned()];
    for (task, name) in team.tasks.iter().filter_map(|task| Some((task, nodes.get(task.id())?))) {
        let label = format!("{}: {} ({})", task.id(), clip(&task.spec.title, 60), standing(&team, task));
        lines.push(format!("  {name}[\"{}\"]", label.chars().map(escape).collect::<String>()));
        lines.extend(
            task.spec
                .depends_on
                .iter()
                .filter_map(|id| nodes.get(id))
                .map(|before| format!("  {before} --> {name}")),
        );
    }
    let text = lines.join("\n");
    views::team::show(cx, &team, &session.by, View::text(serde_json::json!({"mermaid": text}), text))
}
