//! Where a new run lands, and what it writes back to.

use std::path::Path;

use super::start::Start;
use super::{PullRequests, RunError, RunRequest};
use crate::git::{Checkout, Commit};
use crate::hub::files;
use crate::source::{Origin, WriteBack};
use crate::team::{RunConfig, Team};
use crate::unit::caller::CallerEnv;
use crate::workflow::WorkflowError;

pub(super) fn of(
    team: &Team,
    env: &CallerEnv,
    request: &RunRequest,
    start: &Start,
) -> Result<RunConfig, RunError> {
    let here = checkout(team, env)?;
    let pull_each = request.pull_requests == Some(PullRequests::Each);
    if pull_each && team.governance.is_some() {
        return Err(RunError::GovernedPulls);
    }
    let mux = request.mux.unwrap_or(env.usual_mux());
    Ok(RunConfig {
        write_back: write_back(&here, env, request, &start.commit)?,
        target: start.target.clone().unwrap_or_else(|| team.id().pull_target()),
        start: start.commit.clone(),
        pull_request: start.upstream.clone(),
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

/// Nothing can be marked in a file that `start` lacks.
pub(super) fn write_back(
    here: &Checkout,
    env: &CallerEnv,
    request: &RunRequest,
    start: &Commit,
) -> Result<Option<WriteBack>, RunError> {
    let (Some(marked), Some(Origin::Files(format, selection))) = (&request.write_back, &request.origin)
    else {
        return Ok(None);
    };
    let refused = |file: &Path| RunError::NoWriteBack(file.to_owned());
    let inside = |file: &Path| {
        files::resolved(&env.cwd.join(file))
            .strip_prefix(&here.root)
            .map(Path::to_owned)
            .map_err(|_| refused(file))
    };
    let committed = here.files_at(start)?;

    let named = request.plan_file.clone().unwrap_or_default();
    request.source().ok_or_else(|| refused(&named))?;
    for file in marked {
        let file = inside(file)?;
        if !committed.contains(&file) {
            return Err(refused(&file));
        }
    }
    Ok(Some(WriteBack { path: inside(&named)?, format: *format, selection: selection.clone() }))
}

/// The working tree of the repository of `team` that the caller is in, or else its primary one.
pub(super) fn checkout(team: &Team, env: &CallerEnv) -> Result<Checkout, WorkflowError> {
    let found = team.charter.repository.as_deref().and_then(|repository| {
        let here = Checkout::find(&env.cwd).filter(|checkout| checkout.repository() == repository);
        here.or_else(|| Checkout::open_repository(repository))
    });
    found.ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))
}
