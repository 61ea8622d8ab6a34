//! What a unit has printed: its pane while that lasts, and its log otherwise.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use super::ShipError;
use crate::base::capped_log::CappedLog;
use crate::base::{secrets, text};
use crate::hub::{HubError, IoContext, files};
use crate::unit::{Roster, Unit, UnitId};

/// The most that a log holds, in bytes.
const LOG_LIMIT: usize = 8 << 20;
/// How much of the end of a log is read.
const LOG_TAIL: u64 = 4 << 20;
/// How many lines of a pane's history are kept when it closes.
const KEPT_HISTORY: usize = 2000;
/// How long output may go on coming after the command has ended, from a process that was spared.
const DRAIN: Duration = Duration::from_secs(3);

/// Where the unit's log is.
pub fn log(roster: Roster, id: &UnitId) -> PathBuf {
    roster.file(id, "log")
}

/// Opens the unit's log, to add to it.
pub fn open_log(roster: Roster, id: &UnitId) -> io::Result<CappedLog> {
    CappedLog::open(log(roster, id), LOG_LIMIT)
}

/// For a unit on another machine: makes `text` all that its log here holds.
pub fn replace_log(roster: Roster, id: &UnitId, text: &str) -> Result<(), HubError> {
    roster.hub.stage_unsynced(&secrets::mask(text.as_bytes()))?.rename_to(&log(roster, id))
}

/// A command's output being copied into its log, on a thread of its own.
pub(super) struct Recording(mpsc::Receiver<()>);

impl Recording {
    pub fn start(mut output: impl Read + Send + 'static, mut log: CappedLog) -> Self {
        let (done, finished) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                // A full disk costs some of the log, and must not stop the command.
                let _ = log.write_all(&buffer[..length]);
            }
            drop(log);
            done.send(())
        });
        Self(finished)
    }

    /// Waits, within reason, for the last of the output.
    pub fn finish(self) {
        let _ = self.0.recv_timeout(DRAIN);
    }
}

/// The last `lines` lines.
pub fn read(roster: Roster, unit: &Unit, lines: usize) -> Result<String, ShipError> {
    if let Some(pane) = unit.screen_pane()
        && !unit.has_provably_ended()
    {
        return Ok(text::tail(&pane.backend().read(pane, lines)?, lines));
    }
    match read_log(roster, &unit.id, lines)? {
        Some(end) => Ok(end),
        None if unit.spawned.is_some() => Ok(String::new()),
        None => Err(ShipError::NoPane(unit.handle.clone())),
    }
}

/// The last `lines` lines of its log, if it has one.
pub(super) fn read_log(roster: Roster, id: &UnitId, lines: usize) -> Result<Option<String>, HubError> {
    let path = log(roster, id);
    let end = File::open(&path).and_then(|file| files::tail(file, LOG_TAIL)).if_present("read", &path)?;
    Ok(end.map(|end| text::tail(&end, lines)))
}

/// Copies the pane into the log, if it can still be read, before it goes.
pub(super) fn keep(roster: Roster, unit: &Unit) {
    let screen = unit.screen_pane().and_then(|pane| pane.backend().read(pane, KEPT_HISTORY).ok());
    if let Some(screen) = screen.filter(|screen| !screen.trim().is_empty()) {
        let log = open_log(roster, &unit.id);
        roster.hub.ok_or_warn(log.and_then(|mut log| writeln!(log, "{}", screen.trim_end())));
    }
}
