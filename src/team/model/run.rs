//! What a team's dispatcher was asked to do.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paged::Lazy;
use super::{TaskId, Team};
use crate::forge::Upstream;
use crate::git::Commit;
use crate::mux::Mux;
use crate::source::{Origin, WriteBack};

/// The Council's delegation to land this team's tasks on one branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunConfig {
    pub target: String,
    /// Where the target was when the run began.
    pub start: Commit,
    pub pull_request: Option<Upstream>,
    /// Each task gets a pull request of its own, and the target only follows the upstream.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pull_each: bool,
    pub mux: Mux,
    /// The most ships that work at once, if that is fewer than the seats.
    pub max: Option<usize>,
    /// A digest of the plan, by which the same command finds this run again.
    pub plan: Option<String>,
    /// The Council has allowed tasks that have no check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// The Council's cap in dollars, in place of the plan's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<f64>,
    /// The file that the plan was read from, and the tasks that came from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan_file: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planned: Lazy<Vec<TaskId>>,
    /// That file from the top of the repository, if it is in there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan_path: Option<PathBuf>,
    /// What that was, if it was no plan of ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_back: Option<WriteBack>,
    /// The target has yet to pass its first check, so nothing may be started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproved: bool,
}

impl Team {
    /// Whether it is a run whose target has yet to pass its first check.
    pub fn is_unproved(&self) -> bool {
        self.run_config.as_ref().is_some_and(|run| run.unproved)
    }

    /// Where its plan or its list is, from the top of the repository, if it is in there.
    pub fn list_path(&self) -> Option<&Path> {
        let run = self.run_config.as_ref()?;
        run.plan_path.as_deref().or(run.write_back.as_ref().map(|list| list.path.as_path()))
    }

    /// That list, if it is one in which items are marked as done.
    pub fn list(&self) -> Option<WriteBack> {
        let Some(Origin::Files(format, selection)) = &self.run_config.as_ref()?.origin else { return None };
        Some(WriteBack { path: self.list_path()?.to_owned(), format: *format, selection: selection.clone() })
    }
}

impl RunConfig {
    /// The branch from which the work on `task` is cut, and on which it lands.
    pub fn target_of(&self, task: &TaskId) -> String {
        if self.pull_each { self.pull_branch(task).replacen('/', "/base/", 1) } else { self.target.clone() }
    }

    /// The branch that the developer of `task` merges to settle a conflict with the upstream.
    pub fn upstream_for(&self, task: &TaskId) -> String {
        self.pull_branch(task).replacen('/', "/upstream/", 1)
    }

    /// What the target of `task` is called once it is pushed. The names differ, so that a person may check this one out.
    pub fn pull_branch(&self, task: &TaskId) -> String {
        format!("{}-{task}", self.target)
    }

    /// The branch that a person thinks of as the goal.
    pub fn goal(&self) -> &str {
        self.pull_request
            .as_ref()
            .filter(|_| self.pull_each)
            .map_or(&self.target, |upstream| &upstream.branch)
    }
}
