//! What other processes ask of a driver. Each request is a file in the unit's directory, which the
//! driver looks at several times a second.

use crate::hub::index::Pointer;
use crate::hub::{HubError, files};
use crate::unit::{Roster, UnitId};

const STOP: &str = "stop";
const SAY: &str = "say";

/// Asks the driver to end the turn and then the agent, so that the turn's usage is still reported.
pub fn ask_to_stop(roster: Roster, id: &UnitId) -> Result<(), HubError> {
    Pointer::at(roster.file(id, STOP)).put("now")
}

/// Gives an agent `line` as its next prompt. Returns false if an earlier one is still to be taken.
pub fn say(roster: Roster, id: &UnitId, line: &str) -> Result<bool, HubError> {
    if roster.file(id, SAY).exists() {
        return Ok(false);
    }
    roster.hub.replace_verbatim(&roster.file(id, SAY), line.as_bytes()).map(|()| true)
}

/// Whether the unit's driver has been asked to end it.
pub fn must_stop(roster: Roster, id: &UnitId) -> bool {
    Pointer::at(roster.file(id, STOP)).get::<String>().is_some()
}

pub(super) fn take_line(roster: Roster, id: &UnitId) -> Option<String> {
    let file = roster.file(id, SAY);
    let line = files::read_text(&file).ok()??;
    files::remove(&file).ok().map(|_| line)
}

pub(super) fn forget(roster: Roster, id: &UnitId) -> Result<(), HubError> {
    for name in [STOP, SAY].iter() {
        files::remove(&roster.file(id, name)).map(drop)?;
    }
    Ok(())
}
