//! `fleet pause` and `fleet resume`.

use crate::cli::naming::Work;
use crate::cli::output::{Cell, Tone, View};
use crate::cli::problem::Problem;
use crate::cli::{Context, Outcome, views};
use crate::team::store::dispatcher_lock;
use crate::unit::history::Turn;
use crate::unit::{Roster, Unit, UnitError};

#[derive(clap::Args)]
pub struct Ship {
    /// The ship's id, handle or branch, or its task
    #[arg(value_name = "REF")]
    name: String,
}

#[derive(clap::Args)]
pub struct Resume {
    /// A ship or a task that was paused or stopped [default: the run]
    #[arg(value_name = "REF")]
    name: Option<String>,
    /// The run [default: this repository's]
    #[arg(long, value_name = "ID")]
    team: Option<String>,
}

impl Resume {
    pub fn run(self, cx: &Context) -> Outcome {
        let Some(name) = self.name else { return super::run::resume(cx, self.team) };
        let is_paused = cx.ship(&name).is_ok_and(|unit| unit.paused);
        match cx.work(&name, self.team.as_deref()) {
            _ if is_paused => {}
            Ok(Work::Task(session, id)) => {
                let team = session.read()?;
                let is_stopped = team.stopped || team.task(&id).is_some_and(|task| task.stopped);
                if team.is_run() && (is_stopped || !dispatcher_lock::is_running(session.teams, team.id())) {
                    return super::run::resume(cx, Some(team.id().to_string()));
                }
            }
            Ok(Work::Ship(unit))
                if unit.spawned.is_some() && !unit.is_retired() && unit.has_provably_ended() =>
            {
                return crate::cli::legion::unit::restart::run(cx, unit.id.as_str());
            }
            _ => {}
        }
        Ship { name }.mark(cx, false)
    }
}

impl Ship {
    pub fn mark(self, cx: &Context, paused: bool) -> Outcome {
        let roster = cx.open()?;
        let unit = set(cx, roster, &cx.ship_name(&self.name)?, paused)?;
        let status = views::unit::status(roster.status(&unit));
        cx.show(View::record(vec![
            ("id", Cell::of(&unit.id)),
            ("handle", Cell::of(&unit.handle).tone(Tone::Strong)),
            ("status", status),
        ]))?;
        if paused {
            cx.out.warn("it keeps running, but gets no new work; to end its process, use `fleet stop`");
        }
        Ok(())
    }
}

pub fn set(cx: &Context, roster: Roster, name: &str, paused: bool) -> Result<Unit, Problem> {
    let (_, unit) = cx.controlled(roster, name, if paused { "pause" } else { "resume" })?;
    if unit.is_standing() {
        return Err(UnitError::Standing(unit.handle).into());
    }
    let editor = roster.edit()?;
    if unit.paused != paused {
        editor.note(&unit.id, if paused { Turn::Paused } else { Turn::Resumed }, "")?;
    }
    Ok(editor.update(&unit.id, |unit| unit.paused = paused)?)
}
