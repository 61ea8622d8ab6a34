//! Where a new run lands, and what it writes back to.

use std::path::Path;

use super::{PullRequests, RunError, RunRequest};
use crate::forge::{self, Forge, Upstream};
use crate::git::{Checkout, Commit, Repository};
use crate::hub::files;
use crate::land::LandError;
use crate::ship::ShipError;
use crate::source::{Origin, WriteBack};
use crate::team::{RunConfig, Team};
use crate::unit::Roster;
use crate::unit::caller::CallerEnv;
use crate::workflow::WorkflowError;
use crate::workflow::landing::request::usual_target;

pub(super) fn of(
    roster: Roster,
    team: &Team,
    env: &CallerEnv,
    request: &RunRequest,
) -> Result<RunConfig, RunError> {
    let here = checkout(team, env)?;
    let branch = request.into.clone().map_or_else(|| usual_target(roster, &here), Ok)?;
    Repository(here.repository()).check_branch_name(&branch)?;
    let pull_each = request.pull_requests == Some(PullRequests::Each);
    let (target, start, pull_request) = if request.pull_requests.is_some() {
        let (upstream, start) = upstream(&here)?;
        if pull_each && team.governance.is_some() {
            return Err(RunError::GovernedPulls);
        }
        Forge::at(&here.root).reach(&upstream)?;
        (team.id().pull_target(), start, Some(upstream))
    } else {
        let start = start(team, env, &branch)?;
        (branch, start, None)
    };
    let mux = request.mux.unwrap_or(env.usual_mux());
    Ok(RunConfig {
        write_back: write_back(team, env, request, &start)?,
        target,
        start,
        pull_request,
        pull_each,
        mux,
        max: request.max,
        plan: None,
        unchecked: request.unchecked,
        budget_usd: request.budget_usd,
        staffing: request.staffing.clone(),
        plan_file: None,
        plan_path: request.source().and_then(|file| Some(file.strip_prefix(&here.root).ok()?.to_owned())),
        planned: Default::default(),
        origin: request.origin.clone(),
        unproved: true,
        old_failures: Default::default(),
    })
}

/// Where `target` is, or where it will be cut from.
pub(super) fn start(team: &Team, env: &CallerEnv, target: &str) -> Result<Commit, RunError> {
    let here = checkout(team, env)?;
    Ok(here.branch_tip(target)?.map_or_else(|| here.require_commit("HEAD"), Ok)?)
}

/// The upstream of the current branch, and its commit.
pub(super) fn upstream(here: &Checkout) -> Result<(Upstream, Commit), RunError> {
    which::which(forge::PROGRAM).map_err(|_| ShipError::NoProgram(forge::PROGRAM.into()))?;
    let upstream = Upstream::of(here, &here.branch()?.ok_or(LandError::NoTarget)?)?;
    let tip = here.fetch(&upstream.remote, &upstream.branch)?;
    Ok((upstream, tip))
}

/// Git would refuse to land over an edit of the source, and could mark nothing that `start` lacks.
pub(super) fn write_back(
    team: &Team,
    env: &CallerEnv,
    request: &RunRequest,
    start: &Commit,
) -> Result<Option<WriteBack>, RunError> {
    let (Some(marked), Some(Origin::Files(format, selection))) = (&request.write_back, &request.origin)
    else {
        return Ok(None);
    };
    let here = checkout(team, env)?;
    let refused = |file: &Path| RunError::NoWriteBack(file.to_owned());
    let inside = |file: &Path| {
        files::resolved(&env.cwd.join(file))
            .strip_prefix(&here.root)
            .map(Path::to_owned)
            .map_err(|_| refused(file))
    };
    let committed = here.files_at(start)?;
    let changed: Vec<_> = here.changes()?.into_iter().map(|change| change.file).collect();
    let named = request.plan_file.clone().unwrap_or_default();
    request.source().ok_or_else(|| refused(&named))?;
    for file in marked {
        let file = inside(file)?;
        if !committed.contains(&file) || changed.contains(&file) {
            return Err(refused(&file));
        }
    }
    Ok(Some(WriteBack { path: inside(&named)?, format: *format, selection: selection.clone() }))
}

fn checkout(team: &Team, env: &CallerEnv) -> Result<Checkout, WorkflowError> {
    let found = team.charter.repository.as_deref().and_then(|repository| {
        let here = Checkout::find(&env.cwd).filter(|checkout| checkout.repository() == repository);
        here.or_else(|| Checkout::open_repository(repository))
    });
    found.ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))
}
