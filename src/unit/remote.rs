//! A unit that runs on another machine. Its record and its events here are copies, which its dispatcher keeps up.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Roster, Unit, UnitError, UnitId};
use crate::base::host::{self, HostName};
use crate::hub::{Hub, watch};

/// Where it runs, and for whom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub host: HostName,
    pub team: String,
    /// It ends when the host's relay does.
    pub transient: bool,
    /// If it has a pane that `ssh` can reach: the destination, and the command there that attaches to it.
    pub pane: Option<(String, Vec<String>)>,
    /// Writing this wakes its dispatcher.
    #[serde(rename = "beacon")]
    pub wake_file: PathBuf,
}

impl Remote {
    /// The lock that a dispatcher holds for as long as it is connected to a host.
    pub fn lock_name(team: &str, host: &HostName) -> String {
        format!("host-{team}-{host}")
    }

    /// Whether what is recorded of it here is up to date.
    pub fn is_in_touch(&self, hub: &Hub) -> bool {
        hub.is_locked(&Self::lock_name(&self.team, &self.host))
    }

    /// The words that bring a person to its pane.
    pub fn attach_command(&self) -> Option<Vec<String>> {
        self.pane.as_ref().map(|(destination, words)| host::on_a_terminal(destination, words))
    }

    /// Has its dispatcher look at once for what is to be passed on. Otherwise that takes a second.
    pub fn wake_dispatcher(&self) {
        let _ = watch::wake(self.wake_file.clone());
    }
}

impl Unit {
    /// Fails if a run has placed it on another machine.
    pub fn require_local(&self) -> Result<(), UnitError> {
        self.remote.as_ref().map_or(Ok(()), |remote| {
            Err(UnitError::Remote { handle: self.handle.clone(), host: remote.host.clone() })
        })
    }
}

impl Roster<'_> {
    /// Takes our copy of a unit that runs elsewhere off the roster, if there is one.
    pub fn retire_copy(&self, id: &UnitId) -> Result<(), UnitError> {
        if self.get(id)?.is_some_and(|unit| unit.remote.is_some() && !unit.is_retired()) {
            self.update(id, Unit::retire)?;
        }
        Ok(())
    }
}
