//! What a team is called, and what is settled when it forms.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::governance::Terms;
use super::{RoleConfig, TaskId};
use crate::base::host::Host;
use crate::base::name::{is_plain, name, words};
use crate::base::time::Time;
use crate::flags::TestPolicy;
use crate::git::Commit;
use crate::hub::settings::Settings;
use crate::unit::Party;
use crate::worktree::Setup;

name!(
    /// `TM-`, the date and a random suffix.
    TeamId, "team id", "it looks like TM-20260131-9c47a1b24f0",
    |text| is_plain(text, 40)
);

words! {
    /// Who reviews whom.
    Preset { Build = "build", Planning = "planning" }
}

/// What is settled when a team forms. Only its paths ever change, if the repository is moved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Charter {
    pub id: TeamId,
    pub mission: String,
    pub orchestrator: Party,
    pub lead: Party,
    pub preset: Option<Preset>,
    pub parent: Option<TeamId>,
    pub repository: Option<PathBuf>,
    /// The Council's checkout of it, if the Council formed the team.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<PathBuf>,
    /// The folder of each worktree in which the work is, if not the top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// What the plan adds to the `setup` of the settings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    /// These must pass for every task.
    pub checks: Vec<String>,
    /// These must pass on every merged result, and no member is shown them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_checks: Vec<String>,
    #[serde(default)]
    pub tests: TestPolicy,
    /// What the orchestrator had checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Start>,
    /// Whether the writes of its set-up, its checks and git's hooks are confined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandbox: bool,
    /// What else may be written from any sandbox, the checks' or a role's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    /// The tasks of its plan that had landed before it began, and have checks of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<EarlierTask>,
    pub contracts: Vec<String>,
    /// What every member is told with each task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
    pub limits: Limits,
    #[serde(default)]
    #[serde(rename = "crews")]
    pub role_configs: Vec<RoleConfig>,
    /// The other machines that those name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    /// How long a dispatched ship has for one turn, if the plan says.
    pub deadline: Option<std::time::Duration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub governed: Option<Terms>,
    pub formed_at: Time,
}

/// A task that an earlier run landed. Its checks hold for this one too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EarlierTask {
    pub id: TaskId,
    pub checks: Vec<String>,
    pub hidden_checks: Vec<String>,
    /// The tasks that depend on it, however indirectly.
    pub dependents: Vec<TaskId>,
}

/// The team's thresholds and counts, as they were fixed when it was formed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub threshold: u32,
    /// For tasks assigned to a reviewer or a tester.
    pub strict_threshold: u32,
    pub loops: u32,
    pub corrections: u32,
    pub check_seconds: u64,
    #[serde(default)]
    pub echo: EchoLikeness,
}

/// How alike two texts must be, from 0 to 1, for the later to be an echo.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EchoLikeness {
    pub finding: f64,
    pub handoff: f64,
}

/// The likeness of a team whose charter names none.
impl Default for EchoLikeness {
    fn default() -> Self {
        Self { finding: 0.85, handoff: 0.92 }
    }
}

/// Where a repository stood when a team was formed in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub branch: Option<String>,
    pub commit: Commit,
}

impl TeamId {
    /// The date and 44 bits of `random`, so that teams of different machines do not meet.
    pub fn new(now: Time, random: u64) -> Self {
        let date: String = now.to_string().chars().take(10).filter(char::is_ascii_digit).collect();
        Self(format!("TM-{date}-{:011x}", random >> 20))
    }

    /// Its last three characters, which the names of its ships and worktrees carry.
    pub fn tail(&self) -> &str {
        let suffix = self.0.rsplit('-').next().unwrap_or_default();
        suffix.get(suffix.len().saturating_sub(3)..).unwrap_or(suffix)
    }
}

impl Charter {
    /// If its checks are confined, what they may write besides their worktree.
    pub fn confinement(&self) -> Option<&[PathBuf]> {
        self.sandbox.then_some(&self.writable)
    }

    /// How its worktrees are made ready, given the settings of its target.
    pub fn setup_with(&self, settings: &Settings) -> Setup {
        let own = self.setup.iter().filter(|own| !settings.setup.contains(own));
        Setup {
            commands: settings.setup.iter().chain(own).cloned().collect(),
            timeout: std::time::Duration::from_secs(self.limits.check_seconds),
            keep: settings.worktrees_keep.clone(),
            confinement: self.confinement().map(<[_]>::to_vec),
        }
    }
}
