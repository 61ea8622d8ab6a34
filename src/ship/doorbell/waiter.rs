//! The route that types nothing: a process that a harness leaves waiting after a turn, and whose
//! exit starts the next one. The launcher of an ACP agent is its waiter for life.

use std::time::Duration;

use super::bell::{self, Bell};
use crate::harness::Screen;
use crate::hub::HubError;
use crate::hub::lock::Lock;
use crate::hub::watch::Watch;
use crate::unit::activity::Activity;
use crate::unit::{Roster, Unit, UnitId};

/// Waits for a ring, and returns its line. Returns `None` at once if the unit has a waiter already,
/// and later if the unit ends or the harness has gone.
pub fn wait(roster: Roster, id: &UnitId) -> Result<Option<String>, HubError> {
    // The patience is for a ringer who is only trying the lock to see whether anyone holds it.
    let Some(_lock) = lock(roster, id, Duration::from_millis(200))? else { return Ok(None) };
    let parent = rustix::process::getppid();
    let watch = Watch::arrivals(&[roster.file(id, "")]);
    let is_wanted = |unit: &Unit| {
        !unit.is_prompted() && !unit.has_provably_ended() && rustix::process::getppid() == parent
    };
    while let Some(unit) = roster.get(id)?.filter(is_wanted) {
        if Bell::of(roster, id).wanted()?.is_some()
            && may_wake(roster, &unit)
            && let Some(line) = take_ring(roster, id)?
        {
            return Ok(Some(line));
        }
        watch.wait(Duration::MAX);
    }
    Ok(None)
}

/// Takes the ring that is wanted of a unit, if there is one, and returns its line.
pub fn take_ring(roster: Roster, id: &UnitId) -> Result<Option<String>, HubError> {
    let bell = Bell::of(roster, id);
    let Some(owner) = bell.wanted()? else { return Ok(None) };
    bell.rang(&owner.id)?;
    Ok(Some(bell::line(&owner)))
}

pub(super) fn is_waiting(roster: Roster, unit: &Unit) -> Result<bool, HubError> {
    Ok(unit.is_prompted() || lock(roster, &unit.id, Duration::ZERO)?.is_none())
}

/// In mid-turn the next hook shows the mail, and waking the agent too would cost it a turn.
pub(super) fn may_wake(roster: Roster, unit: &Unit) -> bool {
    // A launcher's events are a moment ahead of its word for what the unit is doing.
    let activity =
        if unit.is_prompted() { roster.progress(&unit.id).activity } else { roster.activity(&unit.id) };
    let busy = matches!(activity, Some(Activity::Working | Activity::Blocked(_)));
    !busy || matches!(unit.screen(), Screen::Idle | Screen::Draft(_))
}

fn lock(roster: Roster, id: &UnitId, patience: Duration) -> Result<Option<Lock>, HubError> {
    roster.hub.try_lock(&format!("waiter-{id}"), patience)
}
