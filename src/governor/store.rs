//! Where a unit's [`State`] is kept: one small file, rewritten in place under its own lock.
//!
//! That is the cheapest write there is, and this is done on every tool call. A power cut may tear the
//! file, and then the governor starts afresh, which costs nothing that matters.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use super::State;
use crate::hub::{HubError, IoContext, durable, lock};
use crate::unit::{Roster, UnitId};

/// Parallel tool calls queue here. It is within the hook's own deadline.
const TIMEOUT: Duration = Duration::from_secs(2);

/// A state is a few KB, so a larger file is not one.
const MOST_BYTES: u64 = 1 << 20;

/// The file in which one unit's [`State`] is kept.
pub struct Governor(PathBuf);

impl Governor {
    /// The governor of `unit`.
    pub fn of(roster: Roster, unit: &UnitId) -> Self {
        Self(roster.file(unit, "governor.json"))
    }

    /// Whether any hook of the unit's has been heard.
    pub fn has_begun(&self) -> bool {
        self.0.exists()
    }

    /// The state as it stands, or a fresh one if it cannot be read.
    pub fn peek(&self) -> State {
        let held = File::open(&self.0).ok().and_then(|file| lock::acquire(file, &self.0, TIMEOUT).ok()?);
        held.map(|held| read(held.file()).0).unwrap_or_default()
    }

    /// Changes the state under a lock. Nothing is synced.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T, HubError> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&self.0)
            .at("write", &self.0)?;
        let held =
            lock::acquire(file, &self.0, TIMEOUT)?.ok_or_else(|| HubError::Busy { path: self.0.clone() })?;
        let (mut state, length) = read(held.file());
        let result = change(&mut state);
        let bytes = durable::to_json(&state)?;
        held.file().write_all_at(&bytes, 0).at("write", &self.0)?;
        if bytes.len() < length {
            held.file().set_len(bytes.len() as u64).at("write", &self.0)?;
        }
        Ok(result)
    }
}

/// Whatever follows the first value is what a writer that was killed had yet to cut off.
fn read(file: &File) -> (State, usize) {
    let mut bytes = Vec::with_capacity(8 << 10);
    let length = file.take(MOST_BYTES).read_to_end(&mut bytes).unwrap_or(usize::MAX);
    (
        serde_json::Deserializer::from_slice(&bytes)
            .into_iter()
            .next()
            .and_then(Result::ok)
            .unwrap_or_default(),
        length,
    )
}
