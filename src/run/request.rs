//! What was asked for in starting or resuming a run.

use std::path::PathBuf;

use super::RunError;
use crate::mux::Mux;
use crate::source::Origin;
use crate::team::plan::Plan;
use crate::team::{Staffing, TaskId, Team};

/// How a run hands its work to the forge.
#[derive(Clone, Copy, PartialEq)]
pub enum PullRequests {
    One,
    Each,
}

/// What was asked for on the command line.
#[derive(Default)]
pub struct RunRequest {
    pub plan: Option<Plan>,
    /// Where that was read from.
    pub plan_file: Option<PathBuf>,
    /// What it was made from, if not from a plan of ours.
    pub origin: Option<Origin>,
    /// The files that its tasks stand in, if they are to be marked done there.
    pub write_back: Option<Vec<PathBuf>>,
    /// The tasks of the plan that are to be run, with all that they depend on. With none, all are.
    pub only: Vec<TaskId>,
    pub staffing: Staffing,
    pub team: Option<String>,
    pub resume: bool,
    pub mux: Option<Mux>,
    pub max: Option<usize>,
    pub into: Option<String>,
    pub pull_requests: Option<PullRequests>,
    pub unchecked: bool,
    pub budget_usd: Option<f64>,
    /// The Council is to confirm a governed run's charter, whatever the settings say.
    pub confirm: bool,
    /// Tasks that are on the target already are to be done again.
    pub again: bool,
    /// Tests are written first, whatever the settings say.
    pub tests_first: bool,
}

impl RunRequest {
    /// The part of its plan that is to be run. The tasks that `running` has already stay in it.
    pub(super) fn chosen_plan(&self, running: Option<&Team>) -> Result<Option<Plan>, RunError> {
        let Some(mut plan) = self.plan.clone() else { return Ok(None) };
        let mut chosen = Vec::new();
        for name in &self.only {
            let ids = || plan.tasks.iter().map(|(spec, _)| &spec.id);
            let unknown = |begun: Vec<&TaskId>| RunError::NotListed {
                name: name.clone(),
                candidates: if begun.is_empty() {
                    ids().cloned().collect()
                } else {
                    begun.into_iter().cloned().collect()
                },
            };
            chosen.push(name.choose_among(ids()).map_err(unknown)?.clone());
        }
        if !chosen.is_empty() {
            plan.keep_only(|id| chosen.contains(id) || running.is_some_and(|team| team.task(id).is_some()));
        }
        Ok(Some(plan))
    }

    /// Whether its plan comes from the file that started `team`.
    pub(super) fn is_file_of(&self, team: &Team) -> bool {
        team.run_config.as_ref().is_some_and(|run| {
            let is_same_list = match (&run.origin, &self.origin) {
                (Some(theirs), Some(ours)) => ours.is_same_list(theirs),
                (theirs, ours) => theirs == ours,
            };
            (run.plan_file.is_some() || matches!(run.origin, Some(Origin::Issues(_))))
                && run.plan_file == self.source()
                && is_same_list
        })
    }

    /// `None` for a plan that was piped in.
    pub(super) fn source(&self) -> Option<PathBuf> {
        self.plan_file.as_ref()?.canonicalize().ok().filter(|file| file.is_file() || file.is_dir())
    }
}
