//! When a unit was last heard from. This changes too often to be synced, and losing it is harmless.

use std::fs::File;
use std::time::SystemTime;

use super::{Roster, Unit, UnitId};
use crate::base::time::Time;
use crate::hub::files;

impl Roster<'_> {
    /// Records a sign of life, where the hub can be written.
    pub fn touch(&self, id: &UnitId, at: Time) {
        let marker = File::options().create(true).append(true).open(self.file(id, "seen"));
        let _ = marker.and_then(|marker| marker.set_modified(SystemTime::from(at)));
    }

    pub fn last_seen(&self, unit: &Unit) -> Time {
        files::modified(&self.file(&unit.id, "seen")).unwrap_or(unit.created_at)
    }
}
