//! Changing a unit's posture. Tightening is at once; loosening is the Council's, and waits for the stage.

use crate::decision::{Decisions, Privilege, Scope};
use crate::team::rules::stages;
use crate::team::store::Teams;
use crate::unit::caller::Caller;
use crate::unit::{Loosening, Party, Posture, Roster, Unit, UnitError};
use crate::workflow::WorkflowError;

/// `doing` is the evidence, if the Council has to be asked.
pub fn set(
    roster: Roster,
    caller: &Caller,
    unit: &Unit,
    to: Posture,
    doing: &str,
) -> Result<Unit, WorkflowError> {
    let loosens = to < unit.posture;
    if loosens {
        let scope = Scope {
            revision: Some(to.to_string()),
            ..Scope::new(Privilege::Delegate, format!("the posture of {}", unit.handle))
        };
        Decisions::of(roster).authorize(caller, scope, doing)?;
    }
    let waits = loosens && Teams::of(roster).unfinished(&[&unit.id])?.iter().any(stages::is_running);
    Ok(roster.update(&unit.id, |unit| {
        if waits {
            unit.loosening = Some(Loosening { to, whole_run: false })
        } else {
            (unit.posture, unit.loosening) = (to, None)
        }
    })?)
}

/// An agent that starts a governed run only governs until that ends.
pub fn hold_for_the_run(roster: Roster, orchestrator: &Party) -> Result<(), UnitError> {
    let tighten = |unit: &mut Unit| {
        if unit.posture < Posture::Govern {
            unit.loosening = Some(Loosening { to: unit.posture, whole_run: true });
            unit.posture = Posture::Govern;
        }
    };
    if orchestrator.id.is_council() { Ok(()) } else { roster.update(&orchestrator.id, tighten).map(drop) }
}
