//! The checks of a pull request: which count, and what a failed one printed.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::pulls::Address;
use super::{Forge, json};
use crate::base::text::tail;

const LOG_LINES: usize = 60;

/// A check run, or a status as older services report it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Check {
    #[serde(alias = "context")]
    pub name: String,
    workflow_name: Option<String>,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    started_at: Option<String>,
    #[serde(rename = "detailsUrl", alias = "targetUrl")]
    pub url: Option<String>,
}

/// How a check has ended, if not well.
#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    Failed,
    /// As an Actions job also is when it reaches its time limit.
    Cancelled,
    NotStarted,
    AwaitsApproval,
}

/// What a branch says of the checks of pull requests against it.
#[derive(Default)]
pub struct Baseline {
    /// With none, every check counts.
    pub required: HashSet<String>,
    /// Those that fail on the branch itself.
    pub failing: HashSet<String>,
}

impl Check {
    pub fn trouble(&self) -> Option<Trouble> {
        match &*self.conclusion.as_ref()?.to_uppercase() {
            "FAILURE" | "ERROR" | "TIMED_OUT" => Some(Trouble::Failed),
            "CANCELLED" => Some(Trouble::Cancelled),
            "STARTUP_FAILURE" => Some(Trouble::NotStarted),
            "ACTION_REQUIRED" => Some(Trouble::AwaitsApproval),
            _ => None,
        }
    }
}

/// The latest of `checks` for each workflow and name. GitHub keeps those that were run again, and one that is queued has no time.
pub(super) fn latest(checks: &[Check]) -> Vec<&Check> {
    let mut all: Vec<&Check> = checks.iter().collect();
    all.sort_by_key(|check| (check.conclusion.as_deref().is_none_or(str::is_empty), &check.started_at));
    let mut seen = HashSet::new();
    all.into_iter().rev().filter(|check| seen.insert((&check.workflow_name, &check.name))).collect()
}

impl Forge {
    /// For `branch` of the repository of `address`. What cannot be read excuses no check.
    pub fn baseline(&self, address: &Address, branch: &str) -> Baseline {
        let get = |path: String| json::<Value>(self.api(address, &path)).unwrap_or_default();
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let protected =
            items(&get(format!("branches/{branch}"))["protection"]["required_status_checks"]["contexts"]);
        let ruled = items(&get(format!("rules/branches/{branch}")))
            .into_iter()
            .flat_map(|rule| items(&rule["parameters"]["required_status_checks"]))
            .map(|check| check["context"].clone());
        let runs = items(&get(format!("commits/{branch}/check-runs?per_page=100"))["check_runs"]);
        let statuses = items(&get(format!("commits/{branch}/status?per_page=100"))["statuses"]);
        let on_branch = runs.into_iter().chain(statuses).filter_map(|check| Check::deserialize(check).ok());
        Baseline {
            required: protected
                .into_iter()
                .chain(ruled)
                .filter_map(|name| Some(name.as_str()?.to_owned()))
                .collect(),
            failing: on_branch
                .filter(|check| check.trouble() == Some(Trouble::Failed))
                .map(|check| check.name)
                .collect(),
        }
    }

    /// The end of what failed, if `check` ran on GitHub Actions. While other jobs still run, only its job's whole log can be had.
    pub fn failure_log(&self, address: &Address, check: &Check) -> Option<String> {
        let (_, rest) = check.url.as_ref()?.split_once("/actions/runs/")?;
        let mut numbers = rest.split(['/', '?']).filter(|part| part.parse::<u64>().is_ok());
        let failed =
            self.gh(["run", "view", numbers.next()?, "--log-failed", "--repo", address.repository()]).text();
        let log = failed.ok().filter(|log| !log.is_empty()).or_else(|| {
            let whole = self.api(address, &format!("actions/jobs/{}/logs", numbers.next()?)).text().ok()?;
            // The job's own cleaning up follows its last error.
            let error = whole.rfind("##[error]").and_then(|start| Some(start + whole[start..].find('\n')?));
            Some(whole[..error.unwrap_or(whole.len())].to_owned())
        })?;
        Some(tail(&log, LOG_LINES))
    }
}
