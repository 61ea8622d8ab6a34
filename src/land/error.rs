//! What can go wrong with a landing or a run.

use crate::base::host::{HostError, HostName};
use crate::base::text::{commas, some, suggestion};
use crate::checks::CheckError;
use crate::decision::DecisionError;
use crate::forge::ForgeError;
use crate::forge::pulls::Address;
use crate::git::GitError;
use crate::harness::agent::AgentError;
use crate::hub::HubError;
use crate::hub::settings::SettingsError;
use crate::ship::ShipError;
use crate::team::plan::faults::PlanFault;
use crate::team::store::TeamError;
use crate::team::{Fault, Halt, Role, TaskId, TeamId};
use crate::unit::UnitError;
use crate::worktree::WorktreeError;
use crate::worktree::leaks::Leak;

/// Why a landing or a run could not start, or go on.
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
    RedTarget { target: String, why: Box<Fault>, log: String },
    #[error("{0}")]
    Halted(Box<Halt>),
    #[error("only a governed run has a charter to confirm")]
    NoCharter,
    #[error("the plan has no tasks")]
    NoTasks,
    #[error("{task} needs a {role}, and no `roles`, in the plan or the settings, say what to spawn for one")]
    NoRole { task: TaskId, role: Role },
    #[error("the plan's {role} cannot be spawned: {source}")]
    BadRole { role: Role, source: ShipError },
    #[error("{0} reports tokens but no cost, and has no `prices`, so a budget in money could not count it")]
    NoPrice(crate::harness::Harness),
    #[error("{0} was not formed in a repository")]
    NoRepository(TeamId),
    #[error("the repository of {team} has been moved or removed: it was at {}", .from.display())]
    Moved { team: TeamId, from: std::path::PathBuf },
    #[error("the `roles` of the settings: {0}")]
    BadRoles(String),
    #[error("{0} already has a dispatcher")]
    Dispatching(TeamId),
    #[error("this plan is already being run, as {0}")]
    AlreadyRunning(TeamId),
    #[error("{team} lands on {target}, which cannot be changed now")]
    OtherTarget { team: TeamId, target: String },
    #[error("the pull request was not opened: {0}")]
    PullRequest(ForgeError),
    #[error("it builds on {}, whose pull requests conflict with each other or with the upstream; get them merged first", commas(.0))]
    Foundations(Vec<TaskId>),
    #[error("its work went to {0}, and only a person merges or reverts there")]
    NotOurs(Address),
    #[error("a governed run integrates phase by phase, so its tasks cannot each have a pull request")]
    GovernedPulls,
    #[error("only a source that is committed, on the target too, can be written back to: {}", .0.display())]
    NoWriteBack(std::path::PathBuf),
    #[error("no `roles` in the settings say what to spawn for a planner")]
    NoPlanner,
    #[error("the planner met {0}")]
    PlannerLimit(crate::harness::Limit),
    #[error("the planner gave no sound plan in {tries} tries: {}", some(.faults, 10))]
    Unplanned { tries: u32, faults: Vec<PlanFault>, planner: crate::unit::UnitId },
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error("hosts: {0}")]
    BadHosts(String),
    #[error("{0} {1}")]
    Host(HostName, HostError),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Leak(#[from] Leak),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Decision(#[from] DecisionError),
    #[error(transparent)]
    Team(#[from] TeamError),
    #[error(transparent)]
    Evidence(#[from] CheckError),
    #[error(transparent)]
    Ship(#[from] ShipError),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    Worktree(#[from] WorktreeError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Hub(#[from] HubError),
}
