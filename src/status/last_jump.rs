//! The two ends of the last jump, so that it can be taken back.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::hub::{Hub, HubError, files};
use crate::mux::Pane;
use crate::unit::Handle;

const FILE: &str = "last-jump.json";

/// Somewhere that a person can be.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spot {
    /// The ship that is there, if any.
    pub handle: Option<Handle>,
    pub pane: Option<Pane>,
    /// Where to go if there is no pane, or no longer.
    pub directory: PathBuf,
}

/// Where a person was, and where they went.
#[derive(Serialize, Deserialize)]
pub struct LastJump {
    pub from: Spot,
    pub to: Spot,
}

impl LastJump {
    /// The one on record, if any.
    pub fn load(hub: &Hub) -> Result<Option<Self>, HubError> {
        files::read_json(&hub.path(FILE))
    }

    /// Puts this on record, in place of the one before.
    pub fn save(&self, hub: &Hub) -> Result<(), HubError> {
        hub.replace_json_unsynced(&hub.path(FILE), self)
    }

    /// The jump to `to` that follows `last`, by a person who is in `directory` and perhaps in `pane`.
    pub fn after(last: Option<Self>, pane: Option<Pane>, directory: &Path, to: Spot) -> Self {
        let is_watched = |reached: &Spot| match &pane {
            Some(own) => reached.pane.as_ref().is_some_and(|pane| pane.key() == own.key()),
            // From outside a multiplexer, what one sees of it is the pane that was last selected.
            None => reached.pane.is_some(),
        };
        let is_here = |reached: &Spot| match to.pane {
            Some(_) => is_watched(reached),
            None => reached.pane.is_none() && reached.directory == directory,
        };
        let known = last.map(|last| last.to).filter(is_here);
        // A jump that only names a directory leaves the person in their pane.
        let pane = pane.filter(|_| to.pane.is_some());
        Self { from: known.unwrap_or(Spot { handle: None, pane, directory: directory.to_owned() }), to }
    }
}
