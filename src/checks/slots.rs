//! Keeping the checks that run at once on this machine to a number, so that a fleet does not starve them all.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::sync::lock;
use crate::hub::lock::Lock;
use crate::hub::{Hub, HubError};

/// Set for a check, so that one which runs another does not wait for itself.
pub(super) const HELD: &str = "LEGION_CHECK_SLOT";
const LEAST: usize = 4;

/// Who gets a slot when they are short, the first first.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Priority {
    Landing,
    #[default]
    Usual,
    /// A batch on top of others that may yet fail.
    Speculation,
}

/// A priority that another thread can change while a check waits.
#[derive(Clone, Default)]
pub struct Urgency(Arc<Mutex<Priority>>);

/// Permission to run a check, until it is dropped.
pub(super) struct Slot {
    _held: Option<Lock>,
}

impl Urgency {
    pub fn set(&self, priority: Priority) {
        *lock(&self.0) = priority;
    }
}

/// How many checks may run at once: the `run.checks` setting, or by default one for each processor.
pub fn places(setting: Option<u32>) -> usize {
    let usual = || std::thread::available_parallelism().map_or(LEAST, |cores| cores.get().max(LEAST));
    setting.map_or_else(usual, |most| most.max(1) as usize)
}

/// Waits for one of `most` slots, or until it `is_interrupted`. Of those who wait with one priority, one holds a lock that
/// says so, and anybody less urgent stands back.
pub(super) fn take(
    hub: &Hub,
    most: usize,
    urgency: &Urgency,
    is_interrupted: impl Fn() -> bool,
) -> Result<Slot, HubError> {
    let wanted = |priority: Priority| format!("check-wanted-{priority:?}");
    let (is_nested, mut sign) = (crate::base::inherited::variable(HELD).is_some(), None);
    while !is_nested && !is_interrupted() {
        let own = *lock(&urgency.0);
        let mut others = [Priority::Landing, Priority::Usual].into_iter().filter(|other| *other < own);
        if !others.any(|other| hub.is_locked(&wanted(other))) {
            for slot in 0..most {
                if let Some(held) = hub.try_lock(&format!("check-slot-{slot}"), Duration::ZERO)? {
                    return Ok(Slot { _held: Some(held) });
                }
            }
        }
        if sign.is_none() && own != Priority::Speculation {
            sign = hub.try_lock(&wanted(own), Duration::ZERO)?;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(Slot { _held: None })
}
