//! What can go wrong with a landing or a run.

use crate::base::exec::ExecError;
use crate::base::text::suggestion;
use crate::decision::DecisionError;
use crate::evidence::EvidenceError;
use crate::git::GitError;
use crate::harness::agent::AgentError;
use crate::hub::HubError;
use crate::hub::settings::SettingsError;
use crate::ship::ShipError;
use crate::team::store::TeamError;
use crate::team::{Role, TaskId, TeamId};
use crate::unit::UnitError;

#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    #[error("there is no branch {name}{}", suggestion(.near))]
    UnknownBranch { name: String, near: Vec<String> },
    #[error("no branch is checked out here, so there is no default target")]
    NoTarget,
    #[error("no check is set, and only a tested commit lands")]
    NoCheck,
    #[error("only the Council lands without the project's checks")]
    ChecksRequired,
    #[error("{target} is red before any work is merged: {why}\n{log}")]
    RedTarget { target: String, why: String, log: String },
    #[error("only a governed run has a charter to confirm")]
    NoCharter,
    #[error("the plan has no tasks")]
    NoTasks,
    #[error("{task} needs a {role}, and the plan's `roles` do not say what to spawn for one")]
    NoCrew { task: TaskId, role: Role },
    #[error("the plan's {role} cannot be spawned: {source}")]
    BadCrew { role: Role, source: ShipError },
    #[error("{0} was not formed in a repository that is still there")]
    NoRepository(TeamId),
    #[error("{0} already has a dispatcher")]
    Dispatching(TeamId),
    #[error("this plan is already being run, as {0}")]
    AlreadyRunning(TeamId),
    #[error("{team} lands on {target}, which cannot be changed now")]
    OtherTarget { team: TeamId, target: String },
    #[error("the pull request was not opened: {0}")]
    PullRequest(ExecError),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Decision(#[from] DecisionError),
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error(transparent)]
    Ship(#[from] ShipError),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Hub(#[from] HubError),
}
