//! Keeping the checks that run at once on this machine to a number, so that a fleet does not starve them all.

use std::time::Duration;

use crate::base::process::interrupt::Interrupt;
use crate::hub::lock::Lock;
use crate::hub::{Hub, HubError};

/// Set for a check, so that one which runs another does not wait for itself.
pub(super) const HELD: &str = "LEGION_CHECK_SLOT";
const LEAST: usize = 4;

/// Leave to run a check, until it is dropped.
pub(super) struct Slot {
    _held: Option<Lock>,
}

/// Waits for one of `most` slots, or by default one for each processor. An interrupt ends the wait.
pub(super) fn take(hub: &Hub, most: Option<u32>) -> Result<Slot, HubError> {
    let usual = || std::thread::available_parallelism().map_or(LEAST, |cores| cores.get().max(LEAST));
    let most = most.map_or_else(usual, |most| most.max(1) as usize);
    let is_nested = crate::base::inherited::variable(HELD).is_some();
    while !is_nested && !Interrupt::has_come() {
        for slot in 0..most {
            if let Some(held) = hub.try_lock(&format!("check-slot-{slot}"), Duration::ZERO)? {
                return Ok(Slot { _held: Some(held) });
            }
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(Slot { _held: None })
}
