//! Why a run could not be started, or a command about one carried out.

use std::path::PathBuf;

use crate::base::text::some;
use crate::dispatch::DispatchError;
use crate::forge::pulls::Address;
use crate::harness::Limit;
use crate::team::plan::faults::PlanFault;
use crate::team::{Fault, TaskId, TeamId};
use crate::unit::UnitId;

/// Why a command about a run has failed.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the checks fail on {target} before any work is merged: {why}\n{log}")]
    RedTarget { target: String, why: Box<Fault>, log: String },
    #[error("only a governed run has a charter to confirm")]
    NoCharter,
    #[error("tests can be written first only in a run that starts so, and is not governed")]
    TooLateForTestsFirst,
    #[error("{name} does not name one open task of the list; choose from {}", some(.candidates, 20))]
    NotListed { name: TaskId, candidates: Vec<TaskId> },
    #[error("{0} was started outside legion, so it cannot be stopped from here")]
    NotSpawned(crate::unit::Handle),
    #[error("{0} has no worktree, so it has no change to show")]
    NoWorktree(crate::unit::Handle),
    #[error("the plan has no tasks")]
    NoTasks,
    #[error("every task of the plan has landed already")]
    AllLanded(Vec<TaskId>, Option<String>),
    #[error("{0} is already being run by another process")]
    Dispatching(TeamId),
    #[error("this plan is already being run, as {0}")]
    AlreadyRunning(TeamId),
    #[error("{team} lands on {target}, which cannot be changed now")]
    OtherTarget { team: TeamId, target: String },
    #[error("{target} is behind {trunk}, and conflicts with it")]
    Behind { target: String, trunk: String },
    #[error("the work of {task} is no longer on {target}, so there is nothing to follow up")]
    Gone { task: TaskId, target: String },
    #[error("no item of the list is open and ready")]
    NothingOpen,
    #[error("its work went to {0}, and only a person merges or reverts there")]
    NotOurs(Address),
    #[error("a governed run merges a whole phase at a time, so its tasks cannot each have a pull request")]
    GovernedPulls,
    #[error("--write-back needs the list to be committed, on the target branch too: {}", .0.display())]
    NoWriteBack(PathBuf),
    #[error("no run of this repository has a follow-up {0}")]
    UnknownFollowUp(String),
    #[error("the settings have no `roles`, so there is no agent to make the plan")]
    NoPlanner,
    #[error("the planner hit {0}")]
    PlannerLimit(Limit),
    #[error("the planner gave no valid plan in {tries} tries: {}", some(.faults, 10))]
    Unplanned { tries: u32, faults: Vec<PlanFault>, planner: UnitId },
    #[error(transparent)]
    Dispatch(DispatchError),
}

impl<E: Into<DispatchError>> From<E> for RunError {
    fn from(error: E) -> Self {
        Self::Dispatch(error.into())
    }
}
