//! Why the dispatcher could not start a turn, deliver work, or go on.

use std::path::PathBuf;

use super::machine::MachineError;
use crate::base::text::commas;
use crate::forge::ForgeError;
use crate::harness::Harness;
use crate::harness::agent::AgentError;
use crate::land::LandError;
use crate::ship::ShipError;
use crate::team::{Role, TaskId, TeamId};
use crate::workflow::WorkflowError;

/// Why the dispatcher has failed.
#[derive(Debug, thiserror::Error)]
pub enum DispatchError {
    #[error("{task} needs a {role}, but neither the plan nor the settings have one under `roles`")]
    NoRole { task: TaskId, role: Role },
    #[error("the plan's {role} cannot be spawned: {source}")]
    BadRole { role: Role, source: ShipError },
    #[error("{0} reports tokens but no cost, and has no `prices`, so a budget in money could not count it")]
    NoPrice(Harness),
    #[error("the repository of {team} has been moved or removed: it was at {}", .from.display())]
    Moved { team: TeamId, from: PathBuf },
    #[error("the pull request was not opened: {0}")]
    PullRequest(ForgeError),
    #[error("it builds on {}, whose pull requests conflict with each other or with the upstream; get them merged first", commas(.0))]
    Foundations(Vec<TaskId>),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error(transparent)]
    Machine(#[from] MachineError),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Workflow(WorkflowError),
}

impl<E: Into<WorkflowError>> From<E> for DispatchError {
    fn from(error: E) -> Self {
        match error.into() {
            WorkflowError::Land(LandError::Interrupted) => Self::Interrupted,
            other => Self::Workflow(other),
        }
    }
}
