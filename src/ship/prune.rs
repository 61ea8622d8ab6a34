//! Clearing the roster of units that have ended without being closed.

use super::{ShipError, spawn};
use crate::base::process::Liveness;
use crate::unit::history::Turn;
use crate::unit::{Roster, Unit};

/// Takes the provably dead off the roster. Their worktrees and mail stay.
pub fn prune(roster: Roster) -> Result<Vec<Unit>, ShipError> {
    spawn::clear_abandoned(roster)?;
    let mut pruned = Vec::new();
    for mut unit in roster.current()?.into_iter().filter(|unit| unit.liveness() == Liveness::Dead) {
        let editor = roster.edit()?;
        // The probe spoke of the record as it was, and a restart may have come since.
        if editor.get(&unit.id)?.as_ref() == Some(&unit) {
            unit.retire();
            editor.save(&unit)?;
            editor.note(&unit.id, Turn::Pruned, "")?;
            pruned.push(unit);
        }
    }
    Ok(pruned)
}
