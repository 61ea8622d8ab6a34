//! The Council's controls over a run: finding the one that is meant, stopping it, undoing and cleaning up.

use crate::dispatch;
use crate::git::Checkout;
use crate::land::FleetError;
use crate::remote::client::control;
use crate::ship::pane::LaunchContext;
use crate::ship::{reopen, turn};
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::{Command, RunEvent, TaskId, Team};
use crate::unit::caller::CallerEnv;
use crate::unit::{Handle, Roster, Unit};
use crate::workflow::WorkflowError;
use crate::workflow::team::TeamSession;

/// The team `named`; else this repository's current run; else its last. Of several, one that has `task` comes first.
pub fn open<'h>(
    roster: Roster<'h>,
    env: &'h CallerEnv,
    named: Option<&str>,
    task: Option<&TaskId>,
) -> Result<TeamSession<'h>, WorkflowError> {
    if named.is_some() {
        return TeamSession::open(roster, env, named);
    }
    let teams = Teams::of(roster);
    let here = Checkout::find(&env.cwd).map(|checkout| checkout.repository().to_owned());
    let is_meant = |team: &Team| {
        (team.run_config.is_some() || dispatcher_lock::is_running(teams, team.id()))
            && (here.is_none() || team.charter.repository == here)
    };
    let has_task = |team: &Team| task.is_none_or(|id| team.task(id).is_some());
    let mut current = Vec::from_iter(teams.unfinished(&[])?.into_iter().filter(is_meant));
    if current.iter().any(has_task) {
        current.retain(has_task);
    }
    let id = match &current[..] {
        [only] => Some(only.id().clone()),
        [] => last(teams, &is_meant)?.map(|team| team.id().clone()),
        several => {
            return Err(WorkflowError::SeveralTeams(several.iter().map(|team| team.id().clone()).collect()));
        }
    };
    TeamSession::open(roster, env, id.as_ref().map(|id| id.as_str()))
}

/// An id begins with its day, so only one day's journals are read.
fn last(teams: Teams, is_meant: &dyn Fn(&Team) -> bool) -> Result<Option<Team>, WorkflowError> {
    let mut ids = teams.ids()?;
    ids.sort_by(|a, b| b.as_str().cmp(a.as_str()));
    let day = |id: &crate::team::TeamId| id.as_str().rsplit_once('-').map(|(day, _)| day.to_owned());
    let newest = |ids: &[_]| {
        ids.iter()
            .filter_map(|id| teams.load(id).ok()?)
            .filter(is_meant)
            .max_by_key(|team| team.charter.formed_at)
    };
    Ok(ids.chunk_by(|a, b| day(a) == day(b)).find_map(newest))
}

/// Gives a ship of `team` that runs in print mode a screen of its own, so that a person can work in it.
pub fn put_on_screen(
    roster: Roster,
    team: &Team,
    ship: &Unit,
    context: LaunchContext,
) -> Result<Unit, WorkflowError> {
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
    /// Those that a person has taken, which are left to them.
    pub taken: Vec<Handle>,
}

/// Stops one task's ships, or with none the dispatcher and every ship. Their work is kept, and nothing is charged.
pub fn stop(session: &TeamSession, task: Option<&TaskId>) -> Result<Stopped, WorkflowError> {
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
    let alone = alone?.ok_or_else(|| FleetError::Dispatching(id.clone()))?;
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

/// Ends the processes of `task`'s ships, or with none of all that nobody has taken, side by side.
pub fn stop_ships(roster: Roster, team: &Team, task: Option<&TaskId>) -> Result<Stopped, WorkflowError> {
    stop_those(roster, team, task, |_| true)
}

fn stop_those(
    roster: Roster,
    team: &Team,
    task: Option<&TaskId>,
    is_meant: fn(&Unit) -> bool,
) -> Result<Stopped, WorkflowError> {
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
