//! Waking a unit. A ring says only that there is mail; a body is never typed.
//!
//! A ring is first written down as the unit's [`Bell`], and stays there until it has been made or
//! the mail has been seen. It is made by the best route there is: a [`waiter`] that the harness
//! left behind, the harness's own command, or the [`keyboard`].

mod bell;
mod budget;
pub mod keyboard;
pub mod waiter;

use std::time::Duration;

pub use bell::Bell;

use super::ShipError;
use crate::base::process::exec::Exec;
use crate::base::time;
use crate::harness::Screen;
use crate::hub::lock;
use crate::mux::MuxError;
use crate::unit::activity::Activity;
use crate::unit::{Party, Roster, Unit, UnitId, main_pane, variables};

/// How long a harness may take to draw itself idle.
const REDRAW: Duration = Duration::from_secs(3);

/// What came of ringing a unit.
#[derive(Debug, PartialEq)]
pub enum Ring {
    Rung,
    /// It is at work, or has just been rung, and will see the mail without being woken.
    Unneeded,
    /// The unit has nothing to ring, and finds its mail by looking.
    NoBell,
    /// It was not safe or not possible, for this reason.
    Deferred(String),
    /// The line was typed, but was not seen to be submitted. It is never typed again.
    Unconfirmed,
}

/// Tells `owner` that `sender` has mailed it. For a standing unit that is its presence, or else the Council.
pub fn ring(roster: Roster, owner: &Unit, sender: &Party) -> Ring {
    if let Some(remote) = &owner.remote {
        // Its own host rings it when the mail arrives there.
        remote.wake_dispatcher();
        let later = || Ring::Deferred(format!("{} is not connected", remote.host));
        return if remote.is_in_touch(roster.hub) { Ring::Unneeded } else { later() };
    }
    settle(wake_reader(roster, owner, |reader| {
        let bell = Bell::of(roster, &reader.id);
        if bell.is_ringing()? {
            return Ok(Ring::Unneeded);
        }
        if !budget::spend(roster, sender, reader)? {
            return Ok(Ring::Deferred(format!("{} has alerted it too often", sender.handle)));
        }
        // A waiter may take the ring, and be gone, before the attempt is made.
        let awaited = waiter::is_waiting(roster, reader)? && waiter::may_wake(roster, reader);
        bell.want(&owner.id)?;
        attempt(roster, reader).map(|ring| if awaited && ring == Ring::Unneeded { Ring::Rung } else { ring })
    }))
}

/// Leaves a ring for [`retry`] to make at once, for a sender that has no time to type, such as a hook.
pub fn ring_later(roster: Roster, owner: &Unit, sender: &Party) -> Result<(), ShipError> {
    let Some(reader) = reader_of(roster, owner)?.filter(has_bell) else { return Ok(()) };
    let bell = Bell::of(roster, &reader.id);
    if !bell.is_ringing()? && budget::spend(roster, sender, &reader)? {
        bell.want(&owner.id)?;
        bell.postpone(true)?;
    }
    Ok(())
}

/// Rings `owner` now, whether or not it has mail, and keeps nothing for later.
pub fn nudge(roster: Roster, owner: &Unit, sender: &Party) -> Ring {
    settle(wake_reader(roster, owner, |reader| {
        if budget::spend(roster, sender, reader)? {
            make(roster, reader, &bell::line(owner))
        } else {
            Ok(Ring::Deferred(format!("{} has alerted it too often", sender.handle)))
        }
    }))
}

/// Tries again each ring that could not be made and whose time has come.
pub fn retry(roster: Roster) -> Result<(), ShipError> {
    for id in bell::due(roster.hub)? {
        match roster.get(&id)?.filter(|unit| !unit.has_provably_ended()) {
            Some(unit) => drop(attempt(roster, &unit)),
            None => Bell::of(roster, &id).silence()?,
        }
    }
    Ok(())
}

/// Whether [`retry`] has anything to do.
pub fn retry_is_due(roster: Roster) -> bool {
    bell::due(roster.hub).is_ok_and(|ids| !ids.is_empty())
}

fn settle(outcome: Result<Ring, ShipError>) -> Ring {
    outcome.unwrap_or_else(|error| match error {
        ShipError::NotTyped { why, .. } => Ring::Deferred(why),
        ShipError::Unconfirmed(_) => Ring::Unconfirmed,
        ShipError::NoPane(_) | ShipError::Mux(MuxError::NoTerminal) => Ring::NoBell,
        other => Ring::Deferred(other.to_string()),
    })
}

/// Runs `wake` on whoever reads the inbox of `owner`, if that reader can be woken at all.
fn wake_reader(
    roster: Roster,
    owner: &Unit,
    wake: impl FnOnce(&Unit) -> Result<Ring, ShipError>,
) -> Result<Ring, ShipError> {
    if let Some(reader) = reader_of(roster, owner)? {
        return if has_bell(&reader) { wake(&reader) } else { Ok(Ring::NoBell) };
    }
    let Some(pane) = main_pane::get(roster.hub)? else { return Ok(Ring::NoBell) };
    let seen = pane.backend().notify(&pane, &format!("legion: new mail for {}", owner.handle))?;
    Ok(if seen { Ring::Rung } else { Ring::NoBell })
}

fn reader_of(roster: Roster, owner: &Unit) -> Result<Option<Unit>, ShipError> {
    Ok(if owner.is_standing() { roster.presence(owner)? } else { Some(owner.clone()) })
}

fn has_bell(reader: &Unit) -> bool {
    (reader.is_prompted() && reader.remote.is_none())
        || reader.interactive_pane().is_some()
        || (reader.conversation.is_some() && !reader.is_headless() && !reader.prints)
}

/// Makes the ring that is wanted of `unit`, or else puts it off.
fn attempt(roster: Roster, unit: &Unit) -> Result<Ring, ShipError> {
    // Whoever comes second finds the ring made, so two at once are one line.
    let _lock = roster.hub.lock(&format!("bell-{}", unit.id), lock::BRIEF)?;
    let bell = Bell::of(roster, &unit.id);
    // A waiter silences the bell before it leaves, so in this order a ring that it takes is not made again.
    let is_awaited = waiter::is_waiting(roster, unit)?;
    let (Some(owner), false) = (bell.wanted()?, bell.is_ringing()?) else {
        return bell.silence().map(|()| Ring::Unneeded).map_err(Into::into);
    };
    if is_awaited {
        // The waiter takes it from here, once the unit is idle.
        bell.hand_over()?;
        return Ok(if waiter::may_wake(roster, unit) { Ring::Rung } else { Ring::Unneeded });
    }
    let outcome = make(roster, unit, &bell::line(&owner));
    match &outcome {
        Ok(Ring::Rung) | Err(ShipError::Unconfirmed(_)) => bell.rang(&owner.id)?,
        // A waiter may be about to start.
        Err(ShipError::NoPane(_)) => bell.hand_over()?,
        _ => bell.postpone(is_out_of_reach(&outcome))?,
    }
    outcome
}

/// Whether the failure was the ringer's, as in a sandbox, so that another may succeed at once.
fn is_out_of_reach(outcome: &Result<Ring, ShipError>) -> bool {
    matches!(outcome, Err(ShipError::Mux(MuxError::Exec(_))))
}

fn make(roster: Roster, unit: &Unit, line: &str) -> Result<Ring, ShipError> {
    if unit.is_prompted() {
        let is_idle = waiter::may_wake(roster, unit);
        return if is_idle {
            keyboard::submit(roster, unit, line).map(|()| Ring::Rung)
        } else {
            Ok(Ring::Unneeded)
        };
    }
    let activity = roster.activity(&unit.id);
    // Just after a turn or a reset the screen is still being drawn, and no later hook is coming.
    let drawing = |screen: &Screen| {
        activity == Some(Activity::Idle)
            && unit.screen_pane().is_some()
            && matches!(screen, Screen::Working | Screen::Unknown)
    };
    let screen = time::poll(REDRAW, || Some(unit.screen()).filter(|screen| !drawing(screen)))
        .unwrap_or_else(|| unit.screen());
    // Hooks go stale when a person presses Escape, so the screen has the last word.
    if screen == Screen::Working
        || (screen == Screen::Unknown && activity == Some(Activity::Working) && unit.screen_pane().is_none())
    {
        return Ok(Ring::Unneeded);
    }
    let at_rest = activity == Some(Activity::Idle) && !matches!(screen, Screen::Dialog(_));
    if at_rest && wake_by_command(unit, line) {
        return Ok(Ring::Rung);
    }
    keyboard::submit(roster, unit, line).map(|()| Ring::Rung)
}

/// Asks the harness's own program to start a turn. That program is found on the ringer's `PATH`.
fn wake_by_command(unit: &Unit, line: &str) -> bool {
    let wake = || {
        let harness = unit.harness?;
        let arguments = harness.dialect().wake_arguments(unit.conversation.as_ref()?, line)?;
        (unit.looks_cleared() == Some(false)).then_some(())?;
        let exec = Exec::new(harness.traits().program).args(arguments).without(variables::withheld());
        exec.within(Duration::from_secs(15)).run().ok()
    };
    wake().is_some()
}

/// Notes that `reader` has been shown its mail, so that no ring is needed for it.
pub fn heard(roster: Roster, reader: &UnitId) -> Result<(), ShipError> {
    Ok(Bell::of(roster, reader).silence()?)
}
