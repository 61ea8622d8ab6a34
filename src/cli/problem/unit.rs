//! Problems with identity and authority.

use super::Problem;
use crate::unit::UnitError;
use crate::unit::authority::Refusal;

impl From<UnitError> for Problem {
    fn from(error: UnitError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            UnitError::Unknown { .. } => failed("unknown-unit").hint("`legion unit who` lists the units"),
            UnitError::Ambiguous { .. } => failed("ambiguous-unit").hint("name it by its id"),
            UnitError::Exited { handle, .. } => failed("unit-exited").hint(format!(
                "bring it back with `legion unit restart {handle}`, or take its place with `legion unit register --adopt {handle}`"
            )),
            UnitError::HandleTaken { holder, .. } => {
                failed("handle-taken").hint(format!("choose another; if that unit is you, set LEGION_UNIT={holder}"))
            }
            UnitError::Reserved(_) => failed("reserved-name").hint("choose another name"),
            UnitError::Unregistered | UnitError::UnknownCaller(_) => failed("not-registered").hint("run `legion unit register`"),
            UnitError::StillLive(handle) => failed("unit-live").hint(format!("end it first with `legion unit close {handle}`")),
            UnitError::Remote { .. } => failed("remote-unit").hint("use `fleet tell`, `fleet stop`, `fleet jump` or mail, which do reach it"),
            UnitError::NotStanding(_) => failed("not-standing").hint("`legion unit register --standing` lists the shared inboxes"),
            UnitError::Standing(handle) => failed("standing-unit").hint(format!("to have its mail announced to you: legion unit claim {handle}")),
            UnitError::Refused(refusal) => refusal.into(),
            UnitError::Name(error) => error.into(),
            UnitError::Hub(error) => error.into(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (rule, hint) = match refusal {
            Refusal::NotSpawner { .. } => {
                ("not-spawner", "ask its spawner by mail; `legion unit show` names it")
            }
            Refusal::NotGranted(_) => {
                ("not-granted", "whoever spawns a unit grants that with `legion unit spawn --grant HANDLE`")
            }
            Refusal::NotOwner(_) => {
                ("not-owner", "`legion mail thread` shows both sides of your own conversations")
            }
            Refusal::Spawned(_) => ("spawned-unit", "ask your spawner, or `legion mail send --to council`"),
        };
        Self::refused(rule, refusal).hint(hint)
    }
}
