//! Stopping a run, a task or a ship, and ending a run for good.

use super::RunError;
use crate::dispatch;
use crate::remote::client::control;
use crate::ship::pane::LaunchContext;
use crate::ship::{reopen, turn};
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::{Command, RunEvent, TaskId, Team};
use crate::unit::{Handle, Roster, Unit};
use crate::workflow::team::TeamSession;

/// Gives a ship of `team` that runs in print mode a screen of its own, so that a person can work in it.
pub fn put_on_screen(
    roster: Roster,
    team: &Team,
    ship: &Unit,
    context: LaunchContext,
) -> Result<Unit, RunError> {
    let (Some(run), Some((_, assignment))) = (&team.run_config, team.assignment_of(&ship.id)) else {
        return Ok(ship.clone());
    };
    let spawner = dispatch::Spawner::new(roster.hub, team, run.mux)?;
    match spawner.spec(team.role_at(assignment), assignment.choice.as_ref()) {
        Some(spec) => Ok(reopen::put_on_screen(roster, &ship.id, spec.clone(), context)?),
        None => Ok(ship.clone()),
    }
}

/// What a stop came to.
#[derive(Default)]
pub struct Stopped {
    pub ships: Vec<Handle>,
    /// The ships that a person has taken, which are left to them.
    pub taken: Vec<Handle>,
}

/// Stops one task's ships, or with none the dispatcher and every ship. Their work is kept, and nothing is charged.
pub fn stop(session: &TeamSession, task: Option<&TaskId>) -> Result<Stopped, RunError> {
    let (teams, team) = (session.teams, session.read()?);
    let team = match team.ended {
        None => session.run(Command::Run(RunEvent::Stopped { task: task.cloned() }))?.team,
        Some(_) => session
            .context(&team)
            .orchestrator("stop work")
            .map(|()| team.clone())
            .map_err(|refusal| session.context(&team).refuse(refusal))?,
    };
    if task.is_some() {
        return stop_ships(teams.roster, &team, task);
    }
    let (root, id) = (teams.roster.hub, team.id());
    let (alone, mut stopped) = std::thread::scope(|threads| {
        let evicting = threads.spawn(move || dispatcher_lock::evict(Teams::of(Roster::of(root)), id));
        let stopped = stop_those(teams.roster, &team, None, Unit::is_here);
        (evicting.join().unwrap_or(Ok(None)), stopped)
    });
    let alone = alone?.ok_or_else(|| RunError::Dispatching(id.clone()))?;
    // It may have started one more as it went.
    let late = stop_those(teams.roster, &team, None, Unit::is_here)?;
    // A host is dialled only while its team has no dispatcher.
    drop(alone);
    let afar = stop_those(teams.roster, &team, None, |unit| !unit.is_here())?;
    if let Ok(stopped) = &mut stopped {
        stopped.ships.extend(late.ships.into_iter().chain(afar.ships));
        stopped.taken.extend(afar.taken);
    }
    stopped
}

/// Ends the run, unless it has ended, and stops its dispatcher and its ships. Returns it as it is then.
pub fn end(session: &TeamSession) -> Result<Team, RunError> {
    if session.read()?.ended.is_none() {
        let _no_landing = session.teams.landing_lock(&session.id)?;
        session.dissolve(Some("you cancelled it".into()))?;
    }
    stop(session, None)?;
    Ok(session.read()?)
}

/// Ends the process of a ship that no run dispatched, and keeps its worktree.
pub fn stop_ship(roster: Roster, unit: &Unit) -> Result<(), RunError> {
    if unit.spawned.is_none() {
        return Err(RunError::NotSpawned(unit.handle.clone()));
    }
    Ok(turn::stop(roster, &unit.id)?)
}

/// Ends the processes of `task`'s ships, or with none of all that nobody has taken, side by side.
pub fn stop_ships(roster: Roster, team: &Team, task: Option<&TaskId>) -> Result<Stopped, RunError> {
    stop_those(roster, team, task, |_| true)
}

fn stop_those(
    roster: Roster,
    team: &Team,
    task: Option<&TaskId>,
    is_meant: fn(&Unit) -> bool,
) -> Result<Stopped, RunError> {
    let only = task.and_then(|id| team.task(id)).map(|task| task.id());
    let assignments = team.assignments().filter(|(each, _)| only.is_none_or(|id| id == each.id()));
    let live = assignments
        .filter_map(|(_, assignment)| roster.get(&assignment.ship.id).ok()?)
        .filter(|unit| unit.exited_at().is_none() && is_meant(unit));
    let (taken, ships): (Vec<Unit>, Vec<Unit>) = live.partition(|unit| unit.taken && task.is_none());
    let (afar, ships): (Vec<Unit>, Vec<Unit>) = ships.into_iter().partition(|unit| unit.remote.is_some());
    turn::stop_all(roster, ships.iter().map(|unit| &unit.id))?;
    let handles = |units: Vec<Unit>| units.into_iter().map(|unit| unit.handle).collect::<Vec<_>>();
    Ok(Stopped { ships: [handles(ships), control::stop(roster, afar)].concat(), taken: handles(taken) })
}
