//! One tool call, in the form that live events and replayed logs share, and what is read from it.

use serde::Deserialize;
use serde_json::Value;

use super::command::{self, Program, Stashed};
use super::{checks, noise, wording};
use crate::base::name::words;
use crate::base::shell::{Call, Script};
use crate::base::text::clip;
use crate::harness::{Event, Tool};

/// Arguments that say something about a call and do not change it.
const REMARKS: [&str; 7] =
    ["description", "explanation", "instruction", "justification", "thought", "timeout", "timeout_ms"];

/// The tools with which an agent waits for something in the background.
const POLLS: [&str; 5] = ["BashOutput", "TaskOutput", "Monitor", "wait", "read_background_output"];

/// How many of the files that one step writes are followed.
const FILES: usize = 8;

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
    pub(super) kind: Kind,
    pub(super) call: u64,
    pub(super) result: u64,
    /// It is waiting for mail or for a job, which is neither progress nor a stall.
    pub(super) waits: bool,
    /// It lets time pass, after which asking the same again is no stall.
    pub(super) sleeps: bool,
    pub(super) edits: bool,
    /// The files that it is known to write.
    pub(super) files: Vec<String>,
    /// It only shows the agent its own work.
    pub(super) reviews: bool,
    pub(super) stashed: Stashed,
    /// Each check that it runs, and whether an exit code of 0 would mean that that passed.
    pub(super) checks: Vec<(String, bool)>,
    /// The script that it runs, if it runs no check.
    pub(super) script: Option<Program>,
    pub(super) exit: Option<i32>,
    /// How it failed, if it did, wherever in a file that was.
    pub(super) failure: u64,
    pub(super) says: Says,
    pub(super) label: String,
}

/// What a step's result says, which a pipe may keep its exit code from doing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Says {
    CheckFailed,
    Error,
    /// Only a script is looked at for this.
    Success,
    Nothing,
    Other,
}

impl Says {
    fn of(output: &str, is_a_check: bool, is_a_script: bool, only_reads: bool) -> Self {
        if is_a_check && wording::fails_a_check(output) {
            Self::CheckFailed
        } else if wording::opens_with_an_error(output) || (!only_reads && wording::ends_with_an_error(output))
        {
            Self::Error
        } else if is_a_script && wording::ends_well(output) {
            Self::Success
        } else if output.trim().is_empty() {
            Self::Nothing
        } else {
            Self::Other
        }
    }
}

impl Step {
    /// The call of `tool` that a harness's `event` is about.
    pub fn of(event: &Event, tool: &Tool) -> Option<Self> {
        let used = event.used.as_ref()?;
        let (kind, path) = match tool {
            Tool::Shell(_) => (Kind::Shell, None),
            Tool::Edit(paths) => (Kind::Edit, paths.first().cloned()),
            Tool::Other(_) => (Kind::Other, None),
        };
        let (tool, args, result) = (used.name.clone(), used.args.clone(), used.result.as_str().into());
        Some(Self { kind, tool, args, path, result, exit: used.exit })
    }

    /// What the rules need of it. `registered` are the checks of the unit's team, and `patterns` those of
    /// the settings.
    pub(super) fn read(&self, registered: &[String], patterns: &[String]) -> Reading {
        let command = self.command().unwrap_or_default();
        let script = self.command().map(Script::read).unwrap_or_default();
        let checks = checks::run_by(command, &script, registered, patterns);
        let program = if checks.is_empty() { command::script_run(command, &script) } else { None };
        let other = (!self.result.is_string()).then(|| self.result.to_string());
        let result = self.result.as_str().or(other.as_deref()).unwrap_or_default();
        let output = without_echo(result, command);
        let only_reads = script.calls.iter().all(Call::only_reads);
        let says = Says::of(output, !checks.is_empty(), program.is_some(), only_reads);
        // A search that finds nothing exits 1.
        let exit = self.exit.filter(|_| !only_reads || !checks.is_empty() || self.kind != Kind::Shell);
        let may_fail = !checks.is_empty() || program.is_some() || says == Says::Error;
        let files = self.written(&script);
        let sleeps = script.calls.iter().any(|call| ["sleep", "wait"].contains(&call.program.as_str()));
        let edits = self.kind == Kind::Edit
            || !files.is_empty()
            || command::swaps_content(&script)
            || (checks.is_empty() && script.edits());
        Reading {
            kind: self.kind,
            call: self.call(),
            result: noise::hash(result, false),
            waits: POLLS.contains(&self.tool.as_str())
                || polls(&script)
                || (sleeps && checks.is_empty() && !edits),
            sleeps,
            edits,
            files,
            reviews: command::reviews(&script),
            stashed: command::stashed(&script),
            checks,
            script: program,
            exit,
            failure: if may_fail || exit.is_some_and(|exit| exit != 0) {
                noise::hash(output, true)
            } else {
                0
            },
            says,
            label: match self.command() {
                Some(command) => format!("`{}`", clip(command, 80)),
                None => clip(&format!("{} {}", self.tool, self.path.as_deref().unwrap_or_default()), 120),
            },
        }
    }

    fn command(&self) -> Option<&str> {
        self.args["command"].as_str().or(self.args.as_str()).filter(|_| self.kind == Kind::Shell)
    }

    fn call(&self) -> u64 {
        let mut args = self.args.clone();
        if let Some(args) = args.as_object_mut() {
            args.retain(|key, _| !REMARKS.contains(&key.as_str()));
        }
        args.sort_all_objects();
        noise::of((&self.tool, args.to_string(), &self.path))
    }

    fn written(&self, script: &Script) -> Vec<String> {
        let by_shell = command::written(self.command().unwrap_or_default(), script);
        let by_tool = self.path.as_deref().filter(|_| self.kind == Kind::Edit);
        let files = by_shell.iter().filter_map(|file| file.to_str()).chain(by_tool);
        files.take(FILES).map(|file| clip(file, 300)).collect()
    }
}

impl Reading {
    /// Whether it ran tests, a build or a linter.
    pub(super) fn is_a_check(&self) -> bool {
        !self.checks.is_empty()
    }

    /// Whether it went wrong, by its exit code or else by its words.
    pub(super) fn failed(&self) -> bool {
        match self.exit {
            Some(0) if self.checks.iter().any(|(_, decisive)| *decisive) => false,
            Some(0) | None => matches!(self.says, Says::CheckFailed | Says::Error),
            Some(_) => true,
        }
    }
}

/// A terminal shows the command before its output.
fn without_echo<'r>(result: &'r str, command: &str) -> &'r str {
    result
        .strip_prefix(command)
        .filter(|rest| rest.is_empty() || rest.starts_with(['\r', '\n']))
        .unwrap_or(result)
}

fn polls(script: &Script) -> bool {
    script.calls.iter().any(is_a_wait) && script.calls.iter().all(|call| is_a_wait(call) || call.only_reads())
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
