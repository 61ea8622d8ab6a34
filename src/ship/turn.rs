//! Starting one turn of a ship whose id is known beforehand. However often it is asked for, and
//! wherever an earlier attempt was killed, the turn's command runs once.

use std::time::Duration;

use super::launch::{self, Launch};
use super::pane::LaunchContext;
use super::spawn::{self, Order, Place};
use super::{ShipError, close, screen, ticket, workplace};
use crate::base::time;
use crate::driver;
use crate::git::Commit;
use crate::hub::{HubError, IoContext, files};
use crate::unit::{Life, Roster, Unit, UnitId};

/// How long a `git` that outlived a killed spawner may take to let go of its worktree.
const STRAGGLER: Duration = Duration::from_secs(10);

/// The number of the last turn whose command has run in `unit`.
pub fn last_run(roster: Roster, unit: &Unit) -> Result<Option<u32>, HubError> {
    if unit.life == Life::Starting {
        return Ok(None);
    }
    // One that could not resume its conversation has not begun, and is still to be started afresh.
    let has_begun =
        |launch: &Launch| launch.driver.resumes.is_none() || driver::resumable(roster, &unit.id).is_some();
    let launch = Launch::load(roster, &unit.id)?.filter(has_begun);
    Ok(launch.and_then(|launch| launch.turn_info).map(|turn_info| turn_info.turn))
}

/// Spawns `id` as ordered or, if it has its worktree still, starts it there again with the new brief:
/// on the conversation that it had, if the assignment asks for that and the harness can.
pub fn start(roster: Roster, id: &UnitId, mut order: Order, context: LaunchContext) -> Result<(), ShipError> {
    let held = launch::lock(roster, id)?;
    let Some(unit) = roster.get(id)? else {
        drop(held);
        return spawn::spawn_as(roster, id.clone(), order, context).map(drop);
    };
    let turn = order.launch.turn_info.as_ref().map(|turn_info| turn_info.turn);
    if last_run(roster, &unit)? == turn {
        return Ok(());
    }
    ticket::revoke(roster, id)?;
    let was_fitted = Launch::load(roster, id)?.is_some();
    launch::stop(roster, &unit)?;
    // Each turn has its own log, so that an old error is never taken for a new one.
    let log = screen::log(roster, id);
    std::fs::rename(&log, log.with_extension("previous")).if_present("write", &log)?;
    // A worktree that was made for judging one commit is no place to judge another.
    let pinned = match &order.place {
        Place::Worktree(_, request) => request.base.as_ref().filter(|base| base.parse::<Commit>().is_ok()),
        _ => None,
    };
    let own = unit.own_worktree().filter(|(own, _)| !close::is_anothers(&own.root, id));
    let fits = own
        .is_some_and(|(own, origin)| own.root.exists() && pinned.is_none_or(|commit| *commit == origin.base));
    if was_fitted && fits {
        let is_asked = order.launch.turn_info.as_ref().is_some_and(|turn_info| turn_info.resume);
        if is_asked
            && unit.harness_name() == Some(order.spec.harness_name())
            && order.spec.can_resume(order.launch.mux)
        {
            order.launch.driver.resumes = driver::resumable(roster, id);
        }
        let unit = launch::reset(roster, &unit)?;
        let launch = spawn::instruct(roster, unit, order, context)?;
        drop(held);
        return launch::start(roster, &roster.require(id)?, &launch, context).map(drop);
    }
    if let Some((worktree, _)) = own {
        let remove = || workplace::remove(worktree, true);
        time::poll(STRAGGLER, || remove().ok()).map_or_else(remove, Ok)?;
    }
    roster.update(id, Unit::retire)?;
    files::remove(&Launch::file(roster, id))?;
    roster.forget_activity(id)?;
    drop(held);
    spawn::spawn_as(roster, id.clone(), order, context).map(drop)
}

/// Ends the ship's process, and keeps its worktree for another turn.
pub fn stop(roster: Roster, id: &UnitId) -> Result<(), ShipError> {
    let _held = launch::lock(roster, id)?;
    launch::stop(roster, &roster.require(id)?)?;
    roster.update(id, |unit| {
        if unit.exited_at().is_none() {
            unit.life = Life::Ended { at: time::Time::now(), code: None };
        }
    })?;
    Ok(())
}

/// Stops each of `ships`, side by side, since each may take seconds to go.
pub fn stop_all<'s>(roster: Roster, ships: impl IntoIterator<Item = &'s UnitId>) -> Result<(), ShipError> {
    std::thread::scope(|threads| {
        let stops: Vec<_> = ships.into_iter().map(|id| threads.spawn(move || stop(roster, id))).collect();
        stops.into_iter().filter_map(|stop| stop.join().ok()).collect()
    })
}
