//! Whether a team has a dispatcher: the lock that only one can hold, and the mark that a killed one leaves.

use std::time::Duration;

use rustix::process::Signal;

use super::Teams;
use crate::base::process::{Process, family};
use crate::hub::index::Pointer;
use crate::hub::lock::Lock;
use crate::hub::{HubError, files};
use crate::team::{Team, TeamId};

const MARK: &str = "dispatcher";
/// How long a dispatcher gets to end its checks and its git, and then to die.
const WIND_DOWN: Duration = Duration::from_secs(5);
const GRACE: Duration = Duration::from_secs(1);

fn lock(teams: Teams, team: &TeamId, patience: Duration) -> Result<Option<Lock>, HubError> {
    teams.roster.hub.try_lock(&lock_name(team), patience)
}

pub fn lock_name(team: &TeamId) -> String {
    format!("dispatch-{team}")
}

/// The right to dispatch `team`, which one process has at a time. `None` if another has it.
pub fn claim(teams: Teams, team: &TeamId) -> Result<Option<Lock>, HubError> {
    // A dispatcher that has just been killed may take a moment to die.
    lock(teams, team, Duration::from_millis(500))
}

/// Whether `team` has a dispatcher now.
pub fn is_running(teams: Teams, team: &TeamId) -> bool {
    matches!(lock(teams, team, Duration::ZERO), Ok(None))
}

/// Whether the last dispatcher of `team` was killed or interrupted, and none has taken its place.
pub fn has_died(teams: Teams, team: &Team) -> bool {
    let is_marked = files::modified(&teams.file(team.id(), MARK)).is_some();
    is_marked && team.ended.is_none() && !team.stopped && !is_running(teams, team.id())
}

/// Notes that this process dispatches `team`, until it [`leave`]s.
pub fn arrive(teams: Teams, team: &TeamId) -> Result<(), HubError> {
    Pointer::at(teams.file(team, MARK))
        .put(&Process::current().as_ref().map_or("unknown".into(), Process::mark))
}

/// Takes that note away.
pub fn leave(teams: Teams, team: &TeamId) -> Result<(), HubError> {
    files::remove(&teams.file(team, MARK)).map(drop)
}

/// Ends the dispatcher of `team`, with its checks, and takes its place. `None` if it could not be ended.
pub fn evict(teams: Teams, team: &TeamId) -> Result<Option<Lock>, HubError> {
    if let Some(alone) = lock(teams, team, Duration::from_millis(50))? {
        return Ok(Some(alone));
    }
    let dispatcher =
        Pointer::at(teams.file(team, MARK)).get::<String>().and_then(|mark| Process::with_mark(&mark));
    for process in dispatcher.iter() {
        process.signal(Signal::TERM);
    }
    if let Some(alone) = lock(teams, team, WIND_DOWN)? {
        return Ok(Some(alone));
    }
    family::end(dispatcher.as_slice(), GRACE);
    lock(teams, team, GRACE)
}
