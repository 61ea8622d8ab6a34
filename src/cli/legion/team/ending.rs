//! `legion team gate` and `dissolve`.

use std::path::PathBuf;

use serde_json::json;

use super::Named;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, environment, views};
use crate::team::gate::{self, Condition};
use crate::team::{Refusal, Status, Team};
use crate::workflow::team::TeamSession;

#[derive(clap::Args)]
pub struct Dissolve {
    #[command(flatten)]
    pub(super) named: Named,
    /// End it whatever the gate says
    #[arg(long, requires = "reason")]
    force: bool,
    /// Why it is forced, for the envelope
    #[arg(long, value_name = "TEXT", requires = "force", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Also write the envelope here
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn gate(cx: &Context, session: &TeamSession) -> Outcome {
    let team = session.read()?;
    let (conditions, failures) = (gate::conditions(&team), gate::failures(&team));
    let row = |condition: &Condition| {
        let met = condition.failure.is_none();
        vec![
            Cell::of(condition.name),
            Cell::of(met).tone(if met { Tone::Good } else { Tone::Bad }),
            Cell::of(condition.failure.as_ref().map(ToString::to_string)),
        ]
    };
    let list = List {
        name: "conditions",
        columns: vec![Column::new("condition"), Column::new("met"), Column::new("detail").elastic()],
        rows: conditions.iter().map(row).collect(),
        summary: format!("{} ({} failed)", count(conditions.len(), "condition"), failures.len()),
    };
    let failed: Vec<_> = conditions
        .iter()
        .filter_map(|each| {
            Some(json!({"condition": each.name, "detail": each.failure.as_ref()?.to_string()}))
        })
        .collect();
    let json =
        json!({"team": team.id(), "passed": failed.is_empty(), "score": gate::mean(&team), "failed": failed});
    conclude(cx, session, &team, View::rows(list, json), failures)
}

impl Dissolve {
    pub fn run(&self, cx: &Context, session: &TeamSession) -> Outcome {
        let out = self.out.as_deref().map(environment::absolute).transpose()?;
        let unwritable = |cause: String| {
            Problem::failed("io", format!("cannot write the envelope to --out: {cause}"))
                .hint("`legion envelope show` prints it")
        };
        if out.as_ref().is_some_and(|out| out.is_dir() || !out.parent().is_some_and(|dir| dir.is_dir())) {
            return Err(unwritable("that is not a file in a directory that exists".into())
                .hint("nothing was changed"));
        }
        let team = session.dissolve(self.reason.clone())?.team;
        if team.ended.is_some() {
            cx.hub.ok_or_warn(crate::run::stop::stop_ships(session.teams.roster, &team, None));
        }
        let existing = |name| Some(session.teams.file(&session.id, name)).filter(|file| file.exists());
        let mut envelope = existing("envelope.md");
        if let (Some(kept), Some(out)) = (&envelope, out) {
            std::fs::read(kept)
                .and_then(|bytes| std::fs::write(&out, bytes))
                .map_err(|error| unwritable(error.to_string()))?;
            envelope = Some(out);
        }
        let deferred: Vec<_> =
            team.tasks.iter().filter(|task| task.status == Status::Deferred).map(|task| task.id()).collect();
        let failures = gate::failures(&team);
        let view = View::record(vec![
            ("team", Cell::of(team.id())),
            (
                "status",
                Cell::of(if team.ended.is_some() { team.status() } else { "correcting" }).tone(Tone::Strong),
            ),
            ("score", Cell::of(gate::mean(&team))),
            ("corrections", Cell::of(team.corrections)),
            ("failed", Cell::of(failures.iter().map(ToString::to_string).collect::<Vec<_>>())),
            ("deferred", Cell::of(deferred)),
            ("envelope", Cell::path(envelope.as_deref())),
            ("unfinished", Cell::path(existing("unfinished.yaml").as_deref())),
        ]);
        conclude(
            cx,
            session,
            &team,
            view.without_empty(),
            if team.ended.is_some() { Vec::new() } else { failures },
        )
    }
}

/// Prints the result, and exits 3 if there are failures.
fn conclude(
    cx: &Context,
    session: &TeamSession,
    team: &Team,
    view: View,
    failures: Vec<gate::Failure>,
) -> Outcome {
    if failures.is_empty() {
        return views::team::show(cx, team, &session.by, view);
    }
    views::team::refused(
        cx,
        session.context(team),
        view,
        Refusal::GateShut { team: team.id().clone(), failures },
    )
}
