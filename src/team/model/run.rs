//! A run: a team whose tasks the dispatcher starts and lands.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::paged::Lazy;
use super::{Duty, Task, TaskId, Team};
use crate::forge::Upstream;
use crate::git::Commit;
use crate::mux::Mux;
use crate::results::TestId;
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
    #[serde(default, skip_serializing_if = "super::Staffing::is_empty")]
    pub staffing: super::Staffing,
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
    /// The tests that failed in that check. No task has to fix them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub old_failures: Lazy<Vec<TestId>>,
}

/// A team that is a run, with the parts that only a run is sure to have. It can be used as its [`Team`].
#[derive(Clone, Copy)]
pub struct Run<'t> {
    pub team: &'t Team,
    pub config: &'t RunConfig,
    pub repository: &'t Path,
}

/// Why work may not start now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocker {
    Ended,
    Paused,
    Stopped,
    Halted,
    /// The Council has stopped this one task.
    TaskStopped,
    /// The open wave of a governed run does not hold it.
    OutsideWave,
    /// Its flag runs have yet to be made.
    AwaitsFlagRuns,
}

impl Deref for Run<'_> {
    type Target = Team;

    fn deref(&self) -> &Team {
        self.team
    }
}

impl Team {
    /// `None` for a team that is run by hand.
    pub fn as_run(&self) -> Option<Run<'_>> {
        Some(Run {
            team: self,
            config: self.run_config.as_ref()?,
            repository: self.charter.repository.as_deref()?,
        })
    }

    /// Whether a dispatcher moves it, and not its members.
    pub fn is_run(&self) -> bool {
        self.run_config.is_some()
    }

    /// Why no ship at all may start now.
    pub fn blocker(&self) -> Option<Blocker> {
        if self.ended.is_some() {
            Some(Blocker::Ended)
        } else if self.paused.is_some() {
            Some(Blocker::Paused)
        } else if self.stopped {
            Some(Blocker::Stopped)
        } else {
            self.halted.as_ref().filter(|(halt, _)| halt.stops_ships()).map(|_| Blocker::Halted)
        }
    }

    /// Why `duty` may not start for `task` now. With no duty, why its landing may not.
    pub fn why_not_start(&self, task: &Task, duty: Option<Duty>) -> Option<Blocker> {
        if let Some(blocker) = self.blocker() {
            Some(blocker)
        } else if duty.is_none() && self.halted.is_some() {
            Some(Blocker::Halted)
        } else if task.stopped {
            Some(Blocker::TaskStopped)
        } else if !self.is_open_for(task, duty) {
            Some(Blocker::OutsideWave)
        } else {
            task.is_untried().then_some(Blocker::AwaitsFlagRuns)
        }
    }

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
    /// The branch that a person thinks of as the goal.
    pub fn goal(&self) -> &str {
        self.pull_request
            .as_ref()
            .filter(|_| self.pull_each)
            .map_or(&self.target, |upstream| &upstream.branch)
    }
}
