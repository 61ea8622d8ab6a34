//! One tool call, in the form that live events and replayed logs share, and what is read from it.

use serde::Deserialize;
use serde_json::Value;

use super::{checks, noise};
use crate::base::name::words;
use crate::base::shell::{Call, Script};
use crate::base::text::clip;

/// Arguments that say something about a call and do not change it.
const REMARKS: [&str; 7] =
    ["description", "explanation", "instruction", "justification", "thought", "timeout", "timeout_ms"];

/// The tools with which an agent waits for something in the background.
const POLLS: [&str; 5] = ["BashOutput", "TaskOutput", "Monitor", "wait", "read_background_output"];

words! {
    /// What sort of tool it is.
    Kind { Shell = "shell", Edit = "edit", Read = "read", Other = "other" }
}

/// One tool call and its result, in no harness's terms.
#[derive(Clone, Debug, Deserialize)]
pub struct Step {
    pub kind: Kind,
    pub tool: String,
    #[serde(default)]
    pub args: Value,
    pub path: Option<String>,
    #[serde(default)]
    pub result: Value,
    pub exit: Option<i32>,
}

/// All that the engine needs of a step.
pub struct Reading {
    pub(super) call: u64,
    pub(super) result: u64,
    /// It is waiting for mail or for a job, which is neither progress nor a stall.
    pub(super) waits: bool,
    /// It lets time pass, after which asking the same again is no stall.
    pub(super) sleeps: bool,
    pub(super) edits: bool,
    pub(super) file: Option<String>,
    /// Each check that it runs, and whether an exit code of 0 would mean that that passed.
    pub(super) checks: Vec<(String, bool)>,
    pub(super) exit: Option<i32>,
    /// How it failed, wherever in a file that was.
    pub(super) failure: u64,
    /// Its output says that a check failed, which a pipe may keep its exit code from doing.
    pub(super) looks_failed: bool,
    pub(super) label: String,
}

impl Step {
    /// What the rules need of it. `registered` are the checks of the unit's team.
    pub fn read(&self, registered: &[String]) -> Reading {
        let command = if self.kind == Kind::Shell {
            self.args["command"].as_str().or(self.args.as_str())
        } else {
            None
        };
        let script = command.map(Script::read).unwrap_or_default();
        let checks = checks::run_by(command.unwrap_or_default(), &script, registered);
        let other = (!self.result.is_string()).then(|| self.result.to_string());
        let result = self.result.as_str().or(other.as_deref()).unwrap_or_default();
        let mut args = self.args.clone();
        args.as_object_mut()
            .into_iter()
            .for_each(|args| args.retain(|key, _| !REMARKS.contains(&key.as_str())));
        args.sort_all_objects();
        let only_waits = |call: &Call| is_a_wait(call) || call.only_reads();
        let sleeps = script.calls.iter().any(|call| ["sleep", "wait"].contains(&call.program.as_str()));
        let polls = script.calls.iter().any(is_a_wait) && script.calls.iter().all(only_waits);
        Reading {
            sleeps,
            looks_failed: !checks.is_empty() && checks::FAILURES.iter().any(|sign| result.contains(sign)),
            call: noise::of((&self.tool, args.to_string(), &self.path)),
            result: noise::hash(result, false),
            waits: POLLS.contains(&self.tool.as_str())
                || polls
                || (sleeps && checks.is_empty() && !script.edits()),
            edits: self.kind == Kind::Edit || (checks.is_empty() && script.edits()),
            file: if self.kind == Kind::Edit {
                self.path.as_deref().map(|path| clip(path, 300))
            } else {
                None
            },
            failure: if checks.is_empty() { 0 } else { noise::hash(result, true) },
            checks,
            exit: self.exit,
            label: match command {
                Some(command) => format!("`{}`", clip(command, 80)),
                None => clip(&format!("{} {}", self.tool, self.path.as_deref().unwrap_or_default()), 120),
            },
        }
    }
}

impl Reading {
    /// Whether it ran tests, a build or a linter.
    pub fn is_a_check(&self) -> bool {
        !self.checks.is_empty()
    }

    /// For a harness that gives the exit code apart, and at a cost.
    pub fn exited(self, exit: Option<i32>) -> Self {
        Self { exit, ..self }
    }
}

fn is_a_wait(call: &Call) -> bool {
    let ours = call.of_ours().unwrap_or_default();
    matches!(
        ours[..],
        ["mail", "await" | "inbox" | "watch", ..]
            | ["inbox" | "missions" | "needs", ..]
            | ["gov", "dispatch" | "status", ..]
    )
}
