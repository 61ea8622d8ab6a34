//! `fleet status`, which is also `fleet` alone.

use serde_json::{Value, json};

use super::missions;
use crate::base::text::count;
use crate::cli::output::{Format, Line, Tone, View};
use crate::cli::{Context, Outcome, views};
use crate::status::standing::{Standing, TeamStanding};

pub fn run(cx: &Context) -> Outcome {
    let Standing { teams, needs, ships } = Standing::of(cx.open()?, &cx.env.cwd)?;
    let ships_view = missions::view(&ships);
    if cx.out.format == Format::Json {
        let json = json!({
            "teams": teams.iter().map(to_json).collect::<Value>(),
            "needs": needs.iter().map(views::need::json).collect::<Value>(),
            "ships": ships_view.json(),
        });
        return cx.show(View::text(json, String::new()));
    }
    let mut lines: Vec<Line> = teams.iter().flat_map(headline).collect();
    if teams.is_empty() {
        lines.push(vec![(Tone::Plain, "No run has been started here.".into())]);
    }
    for need in &needs {
        lines.extend(views::need::lines(need, cx.out.width()));
    }
    if !ships.is_empty() {
        lines.push(Vec::new());
    }
    cx.show(View::aside("status", lines))?;
    if !ships.is_empty() {
        cx.show(ships_view)?;
    } else if teams.is_empty() {
        cx.out.hint("to start one: `fleet init`, then `fleet run TODO.md`");
        cx.out.hint("to see it work with no account: fleet demo");
    } else if teams.iter().any(|each| each.team.is_aborted()) {
        cx.out.hint("to continue it: legion gov resume");
    } else if needs.is_empty() && teams.iter().any(|each| each.team.is_run()) {
        cx.out.hint("to see each task: fleet report");
    }
    Ok(())
}

fn headline(standing: &TeamStanding) -> [Line; 2] {
    let TeamStanding { team, landed, complete, tasks, is_going } = standing;
    let state = match (&team.ended, team.is_run()) {
        _ if team.is_aborted() => "It was aborted.",
        (Some(_), _) => "It has ended.",
        (None, true) if *is_going => "It is running.",
        (None, true) if team.stopped => "It is stopped.",
        (None, true) => "It is waiting.",
        (None, false) => "It is run by hand.",
    };
    let of_all = count(*tasks, "task");
    let progress = match &team.run_config {
        Some(run) => format!("{landed} of {of_all} landed on {}. {state}", run.goal()),
        None => format!("{complete} of {of_all} accepted, and {landed} landed. {state}"),
    };
    [
        vec![(Tone::Strong, team.id().to_string()), (Tone::Plain, format!("  {}", team.charter.mission))],
        vec![(Tone::Plain, progress)],
    ]
}

fn to_json(TeamStanding { team, landed, complete, tasks, is_going }: &TeamStanding) -> Value {
    json!({
        "team": team.id(),
        "mission": team.charter.mission,
        "status": team.status(),
        "running": is_going,
        "into": team.run_config.as_ref().map(|run| run.goal()),
        "tasks": tasks,
        "complete": complete,
        "landed": landed,
    })
}
