//! Running other people's code without lending it the Council's powers.

use std::sync::Mutex;

use super::Roster;
use crate::base::process::Process;
use crate::base::sync::lock;
use crate::hub::HubError;
use crate::hub::index::Set;

/// How many of this process's threads are running such code.
static HOLDERS: Mutex<usize> = Mutex::new(0);

/// While this lasts, nothing that descends from this process is the Council.
#[must_use]
pub struct Powerless(Set, String);

impl Roster<'_> {
    /// Keeps what this process starts from passing for the Council, until the result is dropped.
    pub fn drop_council_rights(&self) -> Result<Powerless, HubError> {
        let (set, mut holders) = (self.hub.set("powerless"), lock(&HOLDERS));
        let own = Process::current().map(|own| own.key()).unwrap_or_default();
        for key in set.members::<String>()? {
            let holder = key.split(' ').next().and_then(|pid| Process::of(pid.parse().ok()?));
            if holder.is_none_or(|holder| holder.key() != key) {
                set.remove(&key)?;
            }
        }
        set.add(&own)?;
        *holders += 1;
        Ok(Powerless(set, own))
    }

    pub(super) fn is_powerless(&self) -> bool {
        let keys: Vec<String> = self.hub.set("powerless").members().unwrap_or_default();
        !keys.is_empty() && Process::ancestors().any(|ancestor| keys.contains(&ancestor.key()))
    }
}

impl Drop for Powerless {
    fn drop(&mut self) {
        let mut holders = lock(&HOLDERS);
        *holders -= 1;
        if *holders == 0 {
            // One that stays is cleared by the next, and binds only this process.
            let _ = self.0.remove(&self.1);
        }
    }
}
