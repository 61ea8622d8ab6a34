//! The turning points of a unit's life, kept as a journal beside its record.

use serde::{Deserialize, Serialize};

use super::{Roster, UnitId};
use crate::base::name::words;
use crate::base::time::Time;
use crate::hub::HubError;
use crate::hub::journal::Journal;

words! {
    /// What happened.
    Turn {
        Registered = "registered",
        Adopted = "adopted",
        Renamed = "renamed",
        Claimed = "claimed",
        Released = "released",
        Spawned = "spawned",
        Restarted = "restarted",
        Paused = "paused",
        Resumed = "resumed",
        Ended = "ended",
        Rescued = "rescued",
        Closed = "closed",
        Pruned = "pruned",
    }
}

/// One line of a unit's history.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub at: Time,
    pub event: Turn,
    pub detail: String,
}

impl Roster<'_> {
    /// The unit's turning points, oldest first. A damaged line is warned of and left out.
    pub fn history(&self, id: &UnitId) -> Result<Vec<Entry>, HubError> {
        let lines = self.journal(id).read()?;
        Ok(lines.into_iter().filter_map(|line| self.hub.ok_or_warn(line)).collect())
    }

    pub(super) fn journal(&self, id: &UnitId) -> Journal<Entry> {
        Journal::at(self.file(id, "history.jsonl"))
    }
}
