//! What a unit has printed: its pane while that lasts, and its log otherwise.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::ShipError;
use crate::base::text;
use crate::hub::IoContext;
use crate::hub::files;
use crate::unit::{Roster, Unit, UnitId};

/// How much of the end of a log is read.
const LOG_TAIL: u64 = 4 << 20;
/// How many lines of a pane's history are kept when it closes.
const KEPT_HISTORY: usize = 2000;

pub fn log(roster: Roster, id: &UnitId) -> PathBuf {
    roster.file(id, "log")
}

/// The last `lines` lines.
pub fn read(roster: Roster, unit: &Unit, lines: usize) -> Result<String, ShipError> {
    if let Some(pane) = unit.screen_pane().filter(|_| !unit.has_provably_ended()) {
        return Ok(text::tail(&pane.backend().read(pane, lines)?, lines));
    }
    let path = log(roster, &unit.id);
    match File::open(&path).and_then(|file| files::tail(file, LOG_TAIL)).if_present("read", &path)? {
        Some(end) => Ok(text::tail(&end, lines)),
        None if unit.spawned.is_some() => Ok(String::new()),
        None => Err(ShipError::NoPane(unit.handle.clone())),
    }
}

/// Copies the pane into the log, if it can still be read, before it goes.
pub(super) fn keep(roster: Roster, unit: &Unit) {
    let screen = unit.screen_pane().and_then(|pane| pane.backend().read(pane, KEPT_HISTORY).ok());
    if let Some(screen) = screen.filter(|screen| !screen.trim().is_empty()) {
        let log = File::options().create(true).append(true).open(log(roster, &unit.id));
        roster.hub.tolerate(log.and_then(|mut log| writeln!(log, "{}", screen.trim_end())));
    }
}
