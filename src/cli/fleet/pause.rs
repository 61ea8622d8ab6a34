//! `fleet pause` and `fleet resume`.

use crate::cli::output::{Cell, Tone, View};
use crate::cli::problem::Problem;
use crate::cli::{Context, Outcome, views};
use crate::unit::history::Turn;
use crate::unit::{Roster, Unit, UnitError};

#[derive(clap::Args)]
pub struct Ship {
    /// The ship's id, handle or branch, or its task
    #[arg(value_name = "REF")]
    name: String,
}

impl Ship {
    pub fn mark(self, cx: &Context, paused: bool) -> Outcome {
        let roster = cx.open()?;
        let unit = set(cx, roster, &super::steer::ship_name(cx, &self.name)?, paused)?;
        let status = views::unit::status(roster.status(&unit));
        cx.show(View::record(vec![
            ("id", Cell::of(&unit.id)),
            ("handle", Cell::of(&unit.handle).tone(Tone::Strong)),
            ("status", status),
        ]))?;
        if paused {
            cx.out.warn("this is a marker and not a checkpoint: its process runs on, but the dispatcher gives it nothing; `fleet stop` ends it");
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
