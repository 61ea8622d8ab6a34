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
    #[error("{target} is red before any work is merged: {why}\n{log}")]
    RedTarget { target: String, why: Box<Fault>, log: String },
    #[error("only a governed run has a charter to confirm")]
    NoCharter,
    #[error("the plan has no tasks")]
    NoTasks,
    #[error("every task of the plan has landed already")]
    AllLanded(Vec<TaskId>),
    #[error("{0} already has a dispatcher")]
    Dispatching(TeamId),
    #[error("this plan is already being run, as {0}")]
    AlreadyRunning(TeamId),
    #[error("{team} lands on {target}, which cannot be changed now")]
    OtherTarget { team: TeamId, target: String },
    #[error("its work went to {0}, and only a person merges or reverts there")]
    NotOurs(Address),
    #[error("a governed run integrates phase by phase, so its tasks cannot each have a pull request")]
    GovernedPulls,
    #[error("only a source that is committed, on the target too, can be written back to: {}", .0.display())]
    NoWriteBack(PathBuf),
    #[error("no run of this repository has a follow-up {0}")]
    UnknownFollowUp(String),
    #[error("no `roles` in the settings say what to spawn for a planner")]
    NoPlanner,
    #[error("the planner met {0}")]
    PlannerLimit(Limit),
    #[error("the planner gave no sound plan in {tries} tries: {}", some(.faults, 10))]
    Unplanned { tries: u32, faults: Vec<PlanFault>, planner: UnitId },
    #[error(transparent)]
    Dispatch(DispatchError),
}

impl<E: Into<DispatchError>> From<E> for RunError {
    fn from(error: E) -> Self {
        Self::Dispatch(error.into())
    }
}
