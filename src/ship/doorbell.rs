//! Waking a unit. A ring says only that there is mail; a body is never typed.

use super::{ShipError, screen};
use crate::base::text;
use crate::mux::Pane;
use crate::unit::{Handle, Roster, Unit, main_pane};

/// The one line that a ring types.
pub const LINE: &str = "[legion] You have new mail. Run: legion mail inbox --unread";

#[derive(Debug, PartialEq)]
pub enum Ring {
    Rung,
    /// The unit has nothing to ring, and finds its mail by looking.
    NoBell,
    /// It was not safe or not possible, for this reason.
    Deferred(String),
}

/// Tells `unit` that it has mail. For a standing unit that is its presence, or else the Council.
pub fn ring(roster: Roster, unit: &Unit) -> Ring {
    let attempt = || match (unit.is_standing(), roster.presence(unit)?) {
        (false, _) => ring_pane(unit, LINE),
        (true, Some(presence)) => ring_pane(&presence, &format!("{LINE} --owner {}", unit.handle)),
        (true, None) => match main_pane::get(roster.hub)? {
            Some(pane) => {
                pane.backend().notify(&pane, &format!("legion: new mail for {}", unit.handle))?;
                Ok(Ring::Rung)
            }
            None => Ok(Ring::NoBell),
        },
    };
    attempt().unwrap_or_else(|error| match error {
        ShipError::NotTyped { why, .. } => Ring::Deferred(why),
        other => Ring::Deferred(other.to_string()),
    })
}

/// Types `message` as one line. The sender's name goes first, so that it cannot act as a command.
pub fn say(unit: &Unit, sender: &Handle, message: &str) -> Result<(), ShipError> {
    let pane = keyboard(unit)?;
    Ok(pane.backend().type_line(pane, &format!("[{sender}] {}", text::clip(message, usize::MAX)))?)
}

fn ring_pane(unit: &Unit, line: &str) -> Result<Ring, ShipError> {
    if screen::pane(unit).is_none() {
        return Ok(Ring::NoBell);
    }
    let pane = keyboard(unit)?;
    pane.backend().type_line(pane, line)?;
    Ok(Ring::Rung)
}

/// The unit's pane, if what is typed there will reach the command that was spawned in it.
fn keyboard(unit: &Unit) -> Result<&Pane, ShipError> {
    let pane = screen::pane(unit).ok_or_else(|| ShipError::NoPane(unit.handle.clone()))?;
    // An interactive shell takes the terminal away from the launcher's process group.
    let launcher = unit.processes.first().filter(|_| unit.spawned.is_some());
    if launcher.is_some_and(|launcher| launcher.has_terminal()) {
        return Ok(pane);
    }
    let why = "its pane may be at a shell prompt, which would run the line".to_owned();
    Err(ShipError::NotTyped { handle: unit.handle.clone(), why })
}
