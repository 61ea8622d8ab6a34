//! Which run a command means, and where its project is.

use std::path::Path;

use super::{RunError, RunRequest};
use crate::git::Checkout;
use crate::hub::files;
use crate::team::plan::Plan;
use crate::team::store::{Teams, compat, dispatcher_lock};
use crate::team::{RunConfig, Team};
use crate::unit::caller::CallerEnv;
use crate::workflow::team::TeamSession;
use crate::workflow::{WorkflowError, select};

/// The team that is meant, unless a new one is.
pub(super) fn team(
    teams: Teams,
    env: &CallerEnv,
    request: &RunRequest,
    plan: Option<&Plan>,
) -> Result<Option<Team>, RunError> {
    let here = Checkout::find(&env.cwd);
    let is_run_here = |team: &Team| {
        team.is_run()
            && (team.charter.repository.as_deref() == here.as_ref().map(Checkout::repository)
                || here.as_ref().is_some_and(|here| has_moved_to(team, here)))
    };
    let is_this_plan = |team: &Team| team.is_run() && plan.is_none_or(|plan| started(plan, team));
    let taken_up = |team: Team| {
        if plan.is_some() && !is_this_plan(&team) && !request.is_file_of(&team) {
            teams.roster.hub.warn(format!("{} was started from another plan, or this one has changed since; it goes on with its own tasks", team.id()));
        }
        Ok(Some(team))
    };
    if let Some(name) = &request.team {
        return taken_up(teams.open(&select::named(name)?)?);
    }
    let mut runs: Vec<Team> = teams.unfinished(&[])?.into_iter().filter(is_run_here).collect();
    if plan.is_some() && select::prefer(&mut runs, is_this_plan) {
        match runs.first() {
            // A list is run every night, and a run that was cut short in its first check has nothing to lose by being taken up.
            Some(run)
                if (run.is_unproved() || request.origin.is_some() || request.pull_requests.is_some())
                    && !request.again
                    && !dispatcher_lock::is_running(teams, run.id()) =>
            {
                return Ok(runs.pop());
            }
            Some(run) if !request.resume => return Err(RunError::AlreadyRunning(run.id().clone())),
            _ => {}
        }
    }
    if let Some(edited) = runs.iter().position(|run| request.is_file_of(run)) {
        return Ok(Some(runs.swap_remove(edited)));
    }
    if plan.is_some() && !request.resume {
        return Ok(None);
    }
    if let Some(run) = select::only(runs)? {
        return taken_up(run);
    }
    match TeamSession::open(teams.roster, env, None) {
        Ok(session) if plan.is_none() => return Ok(Some(session.read()?)),
        Ok(_) | Err(WorkflowError::NoTeam) => {}
        Err(other) => return Err(other.into()),
    }
    if !request.resume {
        return Ok(None);
    }
    // The dispatcher may have been killed after the team ended, so resuming that is no error.
    Ok(select::latest(teams, |team| is_run_here(team) && is_this_plan(team))?)
}

/// Whether `team` is a run of `plan`.
pub(super) fn started(plan: &Plan, team: &Team) -> bool {
    team.run_config.as_ref().is_some_and(|config| config.plan == Some(plan.identity()))
        || compat::is_run_of(team, plan)
}

/// Whether the repository of `team` is gone from its place, and `here` has every commit that the team knows.
pub(super) fn has_moved_to(team: &Team, here: &Checkout) -> bool {
    let is_gone = |path: &Path| Checkout::open_repository(path).is_none();
    let submitted = team.work().flat_map(|task| &task.versions).map(|version| &version.commit);
    let mut known = team.run_config.iter().map(|run| &run.start).chain(submitted);
    team.ended.is_none()
        && team.is_run()
        && team.charter.repository.as_deref().is_some_and(is_gone)
        && known.all(|commit| here.resolve(commit.as_str()).is_ok_and(|found| found.is_some()))
}

/// The folder of `here` that `cwd` is, if a plan that is kept there is about it: the plan brings commands of
/// its own, and the folder holds more than plans.
pub(super) fn folder_of_plan(
    here: &Checkout,
    cwd: &Path,
    file: &Path,
    plan: &Plan,
) -> Option<std::path::PathBuf> {
    let cwd = files::resolved(cwd);
    let folder = cwd.strip_prefix(&here.root).ok()?;
    let has_commands = !plan.checks.is_empty()
        || !plan.setup.is_empty()
        || plan.tasks.iter().any(|(spec, _)| !spec.checks.is_empty());
    let is_code = |file: &String| {
        Path::new(file).starts_with(folder)
            && ![".yaml", ".yml", ".md"].iter().any(|kind| file.ends_with(kind))
    };
    let is_about_it = !folder.as_os_str().is_empty()
        && has_commands
        && cwd.join(file).canonicalize().is_ok_and(|file| file.starts_with(&cwd))
        && here.tracked().is_ok_and(|files| files.iter().any(is_code));
    is_about_it.then(|| folder.to_owned())
}

/// Refuses the new run `team` if another process has started the same one since it was drawn up.
pub(super) fn require_no_twin(teams: Teams, team: &Team, run: &RunConfig) -> Result<(), RunError> {
    let is_twin = |other: &Team| {
        other.charter.repository == team.charter.repository
            && other
                .run_config
                .as_ref()
                .is_some_and(|theirs| theirs.plan.is_some() && theirs.plan == run.plan)
    };
    match teams.unfinished(&[])?.into_iter().find(is_twin) {
        Some(twin) => Err(RunError::AlreadyRunning(twin.id().clone())),
        None => Ok(()),
    }
}
