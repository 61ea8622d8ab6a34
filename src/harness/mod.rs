//! The programs that host agents.
//!
//! All that differs between them is in one [`Dialect`] each: how to launch it, what its hook payloads
//! mean as an [`Event`] and its JSON lines as [`Output`], how to word a [`Reply`], what its [`Screen`]
//! shows, and which of its errors are a [`Limit`]. No other layer knows a vendor's words.

mod acp;
pub mod agent;
mod claude;
mod codex;
mod cursor;
mod event;
mod gemini;
pub mod hooks;
mod launch;
mod limit;
mod named;
mod obstacle;
mod opencode;
mod output;
pub mod recording;
mod screen;
mod shell;
mod site;
mod traits;
pub mod transcript;
mod usage;

use std::path::{Path, PathBuf};

pub use acp::{Adapter, Habits};
pub use event::{Event, Moment, Reply, Tool, ToolUse, workdir};
use hooks::HookFile;
pub use launch::{CombinedSettings, Invocation, Provision, Restraint};
pub use limit::{Limit, LimitKind};
pub use named::{HarnessName, Named, UnknownHarness};
pub use obstacle::{Examined, Obstacle, ObstacleKind};
pub use output::Output;
pub use screen::Screen;
use serde_json::Value;
pub use site::Site;
pub use traits::Traits;
pub use usage::Usage;

use crate::base::name::{Word, implementations};
use crate::base::process::Process;

implementations! {
    /// A program that hosts an agent. `acp` is any that speaks that protocol, and `shell` any other command.
    Harness,
    /// All that is particular to it.
    fn dialect() -> dyn Dialect {
        Claude = "claude" in claude,
        Codex = "codex" in codex,
        Gemini = "gemini" in gemini,
        OpenCode = "opencode" in opencode,
        Cursor = "cursor" in cursor,
        Acp = "acp" in acp,
        Shell = "shell" in shell,
    }
}

/// One harness's ways. The defaults are those of a program of which we know nothing.
pub trait Dialect: Sync {
    /// The facts that need no code.
    fn traits(&self) -> &'static Traits;

    /// The arguments that follow the program's name.
    fn arguments(&self, invocation: &Invocation) -> Vec<String> {
        invocation.extra.to_vec()
    }

    /// What else that launch needs.
    fn provisions(&self, _invocation: &Invocation) -> Vec<Provision> {
        Vec::new()
    }

    /// The variables that its ACP adapter needs, unless the user has set them, for a unit with this `identity`.
    fn adapter_variables(&self, _identity: &[(String, String)]) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// The user's settings and ours as one, if they compete on the command line `argv`. The user's files are
    /// looked for in each of `folders`.
    fn combined_settings(&self, _argv: &[String], _folders: &[&Path]) -> Option<CombinedSettings> {
        None
    }

    /// How it is kept in bounds on this machine when it is unattended, if we know of a way.
    fn restraint(&self) -> Option<Restraint> {
        None
    }

    /// What is known to keep that launch from working with nobody there. This asks no model and answers no dialog.
    fn examine(&self, _invocation: &Invocation) -> Examined {
        Examined::default()
    }

    /// Where its hooks are configured, and which events we ask for.
    fn hook_file(&self) -> Option<HookFile> {
        None
    }

    /// What somebody who has just installed those hooks should know, for the hub at this path.
    fn advice(&self, _hub: &str) -> Option<String> {
        None
    }

    /// How plainly a hook's payload shows that this harness sent it.
    fn signature(&self, _payload: &Value) -> Signature {
        Signature::Absent
    }

    /// What a hook's payload means; `None` for an event that is nothing to us.
    fn event(&self, _payload: &Value) -> Option<Event> {
        None
    }

    /// What the hook must print for `reply` to reach the model.
    fn reply(&self, event: &Event, reply: &Reply) -> String {
        event::common_reply(event, reply)
    }

    /// The exit code of the shell command that `event` reports. This may read the transcript.
    fn exit_code(&self, event: &Event) -> Option<i32> {
        event.used.as_ref()?.exit
    }

    /// Whether, by the hook's variables, it would let a hook wait in the background to wake it.
    fn keeps_a_waiter(&self, _variable: &dyn Fn(&str) -> Option<String>) -> bool {
        false
    }

    /// What one line of its JSON output in print mode says.
    fn output(&self, _line: &Value) -> Vec<Output> {
        Vec::new()
    }

    /// The conversation that such a line names.
    fn conversation<'l>(&self, _line: &'l Value) -> Option<&'l str> {
        None
    }

    /// What one line of its transcript says of a model's reply.
    fn model_reply(&self, _line: &Value) -> Option<transcript::ModelReply> {
        None
    }

    /// The hook payloads that one line of its transcript completes; `None` if the line is not one of its own.
    fn recorded(&self, _line: &Value, _open: &mut recording::OpenCalls) -> Option<Vec<recording::Payload>> {
        None
    }

    /// The model that one line of its transcript names, for the replies after it.
    fn model_named(&self, _line: &Value) -> Option<String> {
        None
    }

    /// The transcript of the conversation with this id, if it can be found without a hook.
    fn find_transcript(&self, _id: &str, _variable: &dyn Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
        None
    }

    /// The transcripts of the subagents that the conversation in `transcript` has started.
    fn subagent_transcripts(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The limit at which, by its transcript, its last turn ended.
    fn recorded_limit(&self, _transcript: &Path) -> Option<Limit> {
        None
    }

    /// What a line of its plain output reports, if that is its own error from the first character on.
    fn printed_limit(&self, _line: &str) -> Option<LimitKind> {
        None
    }

    /// The limit that a row of its screen shows.
    fn shown_limit(&self, _row: &str) -> Option<LimitKind> {
        None
    }

    /// The limit behind an ACP error, given the `_meta` of its last usage update.
    fn acp_limit(&self, _message: &str, _data: &Value, _meta: &Value) -> Option<Limit> {
        None
    }

    /// The exit code of a command that, over ACP, is said to have completed with this raw output.
    fn acp_exit_code(&self, _arguments: &Value, _output: &Value) -> Option<i64> {
        None
    }

    /// What state its screen shows.
    fn screen(&self, _text: &str) -> Screen {
        Screen::Unknown
    }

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

/// How plainly a payload shows who sent it, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signature {
    Absent,
    /// It has the shape that this harness made and others copied.
    Usual,
    Likely,
    Plain,
    /// It outweighs what the hook's definition says, since this harness also runs others' hooks.
    Overriding,
}

impl Harness {
    /// See [`Dialect::traits`].
    pub fn traits(self) -> &'static Traits {
        self.dialect().traits()
    }

    /// Whether it is one particular program, whose hooks and screen we may know.
    pub fn is_known_program(self) -> bool {
        !self.traits().program.is_empty()
    }

    /// Every harness that is a known program.
    pub fn agents() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|harness| harness.is_known_program())
    }

    /// Who sent a hook's payload, given what the hook's definition `declared`.
    pub fn of_payload(payload: &Value, declared: Option<Self>) -> Self {
        let signed = Self::agents().map(|harness| (harness.dialect().signature(payload), harness)).max();
        match signed {
            Some((Signature::Overriding, sender)) => sender,
            _ => declared.or(signed.map(|(_, sender)| sender)).unwrap_or(Self::Shell),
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
    Harness::agents()
        .flat_map(|harness| harness.traits().markers.iter().chain(harness.traits().identifies))
        .copied()
}

#[cfg(test)]
mod tests;
