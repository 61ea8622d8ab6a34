//! The programs that host agents.
//!
//! All that differs between them is in one [`Dialect`] each: how to launch it, what its hook
//! payloads mean as an [`Event`], how to word a [`Reply`], and what its [`Screen`] shows.

pub mod agent;
mod claude;
mod codex;
mod cursor;
mod event;
mod gemini;
pub mod hooks;
mod launch;
mod opencode;
mod screen;
mod shell;
pub mod transcript;
mod unattended;

use std::path::Path;

pub use event::{Event, Moment, Reply, Tool, ToolUse};
use hooks::HookFile;
pub use launch::Invocation;
pub use screen::Screen;
use serde_json::Value;

use crate::base::name::{Word, words};
use crate::base::process::Process;

words! {
    /// A program that hosts an agent. `shell` is any other command.
    Harness {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        OpenCode = "opencode",
        Cursor = "cursor",
        Shell = "shell",
    }
}

/// The facts about a harness that need no code.
pub struct Traits {
    pub program: &'static str,
    /// Variables whose presence shows that a command was run by this harness.
    pub markers: &'static [&'static str],
    /// The variable that holds its own id for the conversation.
    pub conversation_variable: Option<&'static str>,
    /// The slash command that resets its context.
    pub reset: Option<&'static str>,
    pub takes_effort: bool,
    /// Whether an agent's instructions can be given apart from its first prompt.
    pub takes_instructions: bool,
    /// Whether hooks can be given on its command line; if not, they go in a file in the worktree.
    pub takes_hooks: bool,
    /// Whether it may run hooks and commands in a server that has another pane's variables.
    pub shares_a_daemon: bool,
    /// Whether a hook that is defined at two levels of its settings is run twice.
    pub repeats_hooks: bool,
}

pub trait Dialect: Sync {
    fn traits(&self) -> &'static Traits;

    /// The arguments that follow the program's name.
    fn arguments(&self, invocation: &Invocation) -> Vec<String>;

    /// Where its hooks are configured, and which events we ask for.
    fn hook_file(&self) -> Option<HookFile>;

    /// What a hook's payload means; `None` for an event that is nothing to us.
    fn event(&self, payload: &Value) -> Option<Event>;

    /// What the hook must print for `reply` to reach the model.
    fn reply(&self, event: &Event, reply: &Reply) -> String {
        event::common_reply(event, reply)
    }

    /// The exit code of the shell command that `event` reports. This may read the transcript.
    fn exit_code(&self, event: &Event) -> Option<i32> {
        event.used.as_ref()?.exit
    }

    /// What one line of its transcript says of a model's reply.
    fn usage(&self, _line: &Value) -> Option<transcript::Usage> {
        None
    }

    fn screen(&self, text: &str) -> Screen;

    /// Whether the screen shows that the conversation has been reset. Some harnesses report that
    /// only with the next prompt, and waking the old one would run a turn that nobody can see.
    fn looks_cleared(&self, _text: &str) -> bool {
        false
    }

    /// Arguments with which its own program starts a turn in an idle conversation.
    fn wake_arguments(&self, _conversation: &str, _line: &str) -> Option<Vec<String>> {
        None
    }
}

impl Harness {
    pub fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Gemini => &gemini::Gemini,
            Self::OpenCode => &opencode::OpenCode,
            Self::Cursor => &cursor::Cursor,
            Self::Shell => &shell::Shell,
        }
    }

    pub fn traits(self) -> &'static Traits {
        self.dialect().traits()
    }

    /// Every harness that hosts a model.
    pub fn agents() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|harness| *harness != Self::Shell)
    }

    /// Who sent a hook's payload. Cursor also runs the hooks that were written for Claude Code, so
    /// its own signs outweigh what the hook's definition `declared`.
    pub fn of_payload(payload: &Value, declared: Option<Self>) -> Self {
        let has = |key| payload.get(key).is_some();
        let transcript = payload["transcript_path"].as_str().unwrap_or_default();
        match declared {
            _ if has("conversation_id") => Self::Cursor,
            Some(declared) => declared,
            None if has("turn_id") || transcript.contains("/rollout-") => Self::Codex,
            None if has("timestamp") || transcript.contains("/.gemini/") => Self::Gemini,
            None => Self::Claude,
        }
    }

    /// The process of this harness that ran the current hook, if it serves this one pane.
    pub fn hook_runner(self) -> Option<Process> {
        let stem =
            |word: &String| Path::new(word).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        for process in Process::ancestors().take(4) {
            let words = process.command_line();
            // A script is the interpreter's first argument that is not an option.
            let mut names =
                words.iter().take_while(|word| *word != "-c").filter(|word| !word.starts_with('-')).take(2);
            if names.any(|word| stem(word) == self.traits().program) {
                return (!words.iter().any(|word| word == "app-server")).then_some(process);
            }
            if !words.first().is_some_and(|word| crate::base::process::is_shell(&stem(word))) {
                break;
            }
        }
        None
    }
}

/// Every variable by which a process would pass for the agent that started it.
pub fn identity_variables() -> impl Iterator<Item = &'static str> {
    let more = [
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_ENV_FILE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ATTENDED",
    ];
    Harness::ALL.iter().flat_map(|harness| harness.traits().markers).copied().chain(more)
}

#[cfg(test)]
mod tests;
