//! Whether a unit is alive, from its record and from probes that may fail.

use super::{Life, Roster, Unit, UnitError};
use crate::base::host;
use crate::base::name::words;
use crate::base::process::{Liveness, Process};

words! {
    /// A unit's state as people are shown it. It is derived on each call.
    Status {
        Starting = "starting",
        Active = "active",
        Exited = "exited",
        Unknown = "unknown",
    }
}

impl Unit {
    /// Probes the unit's processes, or else asks its multiplexer. A unit with neither, such as a
    /// script, lives until it is closed.
    pub fn liveness(&self) -> Liveness {
        self.liveness_without_asking()
            .unwrap_or_else(|| self.pane.as_ref().map_or(Liveness::Alive, |pane| pane.backend().probe(pane)))
    }

    /// The part of [`Unit::liveness`] that starts no subprocess.
    pub fn has_provably_ended(&self) -> bool {
        self.liveness_without_asking() == Some(Liveness::Dead)
    }

    fn liveness_without_asking(&self) -> Option<Liveness> {
        if self.exited_at().is_some() {
            Some(Liveness::Dead)
        } else if self.is_standing() {
            Some(Liveness::Alive)
        } else if self.host != host::name() {
            Some(Liveness::Unknown)
        } else {
            let by_server = || self.pane.as_ref()?.server_is_dead().then_some(Liveness::Dead);
            self.processes.iter().map(Process::probe).max().or_else(by_server)
        }
    }
}

impl Roster<'_> {
    pub fn status(&self, unit: &Unit) -> Status {
        match (unit.liveness(), unit.life) {
            (Liveness::Dead, _) => Status::Exited,
            (Liveness::Unknown, _) => Status::Unknown,
            (Liveness::Alive, Life::Starting) => Status::Starting,
            (Liveness::Alive, _) => Status::Active,
        }
    }

    /// Fails if the unit is known to have exited.
    pub fn require_live(&self, unit: &Unit) -> Result<(), UnitError> {
        if unit.has_provably_ended() {
            let at = unit.exited_at().unwrap_or_else(|| self.last_seen(unit));
            return Err(UnitError::Exited { handle: unit.handle.clone(), at });
        }
        Ok(())
    }
}
