//! `legion gov status`, `board`, `runs` and `report`.

use serde_json::json;

use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, views};
use crate::hub::files;
use crate::team::Team;
use crate::team::rules::stages;
use crate::team::store::Teams;
use crate::workflow::team::TeamSession;

const REPORT_LINES: usize = 120;

pub fn status(cx: &Context, session: &TeamSession) -> Outcome {
    let team = session.read()?;
    views::team::show(cx, &team, &session.by, summary(session, &team)?)
}

pub fn summary(session: &TeamSession, team: &Team) -> Result<View, Problem> {
    let ctx = session.context(team);
    let own = ctx.overseer("the ledger").is_err().then(|| ctx.seat()).flatten();
    Ok(views::gov::status(session.teams, team, ctx.run()?, own.map(|seat| &seat.name)))
}

pub fn board(cx: &Context, session: &TeamSession) -> Outcome {
    let team = session.oversee("the board")?;
    let json = summary(session, &team)?.json().clone();
    let lines = views::gov::board(&team, session.context(&team).run()?, &session.teams.usage(&team));
    views::team::show(cx, &team, &session.by, View::drawing(json, lines))
}

pub fn report(cx: &Context, session: &TeamSession) -> Outcome {
    let team = session.oversee("the report")?;
    let Some(file) = session.teams.report(&team) else { return board(cx, session) };
    let (whole, path) = (files::read_text(&file)?.unwrap_or_default(), file.to_string_lossy());
    let mut lines: Vec<String> = whole.lines().take(REPORT_LINES).map(str::to_owned).collect();
    let cut = whole.lines().count() > REPORT_LINES;
    if cut {
        lines[REPORT_LINES - 1] = format!("… the rest is in {path}");
    }
    let text = lines.join("\n");
    views::team::show(
        cx,
        &team,
        &session.by,
        View::text(json!({"team": team.id(), "path": path, "cut": cut, "text": text}), text),
    )
}

pub fn runs(cx: &Context, limit: usize) -> Outcome {
    let teams = Teams::of(cx.open()?);
    let ids = teams.run_ids()?;
    let total = ids.len();
    let row = |team: Team| {
        let (resumable, spent) = (team.ended.is_none() || team.is_aborted(), teams.usage(&team));
        vec![
            Cell::of(team.id()).tone(Tone::Strong),
            views::gov::standing(&team),
            Cell::of(resumable).tone(if resumable { Tone::Notice } else { Tone::Quiet }),
            Cell::of(stages::current_phase(&team)),
            Cell::of(team.governance.as_ref().and_then(|run| run.stage())),
            Cell::time(team.charter.formed_at),
            Cell::of(spent.tokens().max(team.governance.as_ref().and_then(|run| run.tokens))),
            views::usage::cost(&spent),
            Cell::of(&team.charter.mission),
        ]
    };
    let rows: Vec<_> =
        ids.filter_map(|id| cx.hub.ok_or_warn(teams.load(&id?))?).take(limit).map(row).collect();
    let columns = [
        ("id", 0),
        ("status", 0),
        ("resumable", 0),
        ("phase", 3),
        ("stage", 2),
        ("started", 4),
        ("tokens", 1),
        ("costUsd", 1),
    ]
    .map(|(name, rank)| Column::new(name).expendable(rank));
    let more = rows.len() == limit && total > limit;
    let summary = count(rows.len(), "run");
    cx.show(View::list(List {
        name: "runs",
        columns: columns.into_iter().chain([Column::new("mission").elastic()]).collect(),
        rows,
        summary,
    }))?;
    if more {
        cx.out.hint(format!("there are {total}: legion gov runs --limit 0"));
    }
    Ok(())
}
