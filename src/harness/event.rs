//! What happens in a harness, in terms that owe nothing to any one of them.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Limit, Usage};

/// One moment in a conversation, as a hook or a driver reports it.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// The harness's own name for it, which a reply must repeat.
    pub name: String,
    pub moment: Moment,
    pub conversation: Option<String>,
    pub cwd: Option<PathBuf>,
    /// Where the tool call starts, if the agent chose that. It may be a path from `cwd`.
    pub workdir: Option<PathBuf>,
    /// It concerns a subagent, though it carries the parent's conversation.
    pub subagent: bool,
    /// Whether a reply to it reaches the model.
    pub heard: bool,
    /// What was submitted, at a prompt.
    pub prompt: Option<String>,
    /// What tells this tool call from any other.
    pub call: Option<String>,
    /// The tool call that it is about, in full.
    pub used: Option<ToolUse>,
    pub transcript: Option<PathBuf>,
    /// How many tokens the model's context holds, if the payload says.
    pub window: Option<u64>,
    /// What has stopped the turn.
    pub limit: Option<Limit>,
    /// Whether work goes on in the background, though the turn is ending.
    pub background: bool,
}

/// What an [`Event`] marks.
#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    /// A context begins: at launch, on resuming, after a reset or after compaction.
    Start {
        cleared: bool,
        mid_turn: bool,
    },
    Prompt,
    BeforeTool(Tool),
    AfterTool(Tool),
    /// A dialog is waiting for a person.
    Permission(Tool),
    /// The turn is about to end; `held` if a hook has already kept it going once.
    Stop {
        held: bool,
    },
    /// The turn is over with no chance to hold it.
    Idle,
    /// A person cut the turn short.
    Interrupt,
    /// The model has replied, at this cost. The event's `call` names the reply.
    Used(Usage),
    /// The conversation is over; `clearing` if another follows in the same process.
    End {
        clearing: bool,
    },
}

/// What a tool call does, as far as our rules care.
#[derive(Clone, Debug, PartialEq)]
pub enum Tool {
    Shell(String),
    Edit(Vec<String>),
    Other(String),
}

/// A tool call in the harness's own terms.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolUse {
    pub name: String,
    pub args: Value,
    /// Empty before it has run.
    pub result: String,
    /// Unknown for what runs on in the background, and where the payload does not say.
    pub exit: Option<i32>,
}

impl ToolUse {
    pub(super) fn new(name: &Value, args: &Value, result: &Value) -> Option<Self> {
        let result = match result {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Some(Self { name: name.as_str()?.to_owned(), args: args.clone(), result, exit: None })
    }
}

/// Our answer to an [`Event`].
#[derive(Debug, PartialEq)]
pub enum Reply {
    /// Add this to what the model sees next.
    Context(String),
    /// Do not stop yet, for this reason.
    Continue(String),
    /// Do not run this tool, for this reason.
    Deny(String),
}

impl Event {
    /// An event of which only the moment is known.
    pub fn at(moment: Moment) -> Self {
        Self::common(&Value::Null, moment)
    }

    /// An event in the shape that Claude Code, Codex and Gemini CLI share.
    pub(super) fn common(payload: &Value, moment: Moment) -> Self {
        let text = |key| payload[key].as_str().filter(|text| !text.is_empty());
        Self {
            name: text("hook_event_name").unwrap_or_default().to_owned(),
            heard: matches!(
                moment,
                Moment::Start { .. } | Moment::Prompt | Moment::AfterTool(_) | Moment::Stop { .. }
            ),
            moment,
            conversation: text("session_id").map(str::to_owned),
            cwd: text("cwd").map(PathBuf::from),
            workdir: workdir(&payload["tool_input"]),
            subagent: text("agent_id").is_some(),
            prompt: text("prompt").map(str::to_owned),
            call: text("tool_use_id").or(text("timestamp")).map(str::to_owned),
            used: ToolUse::new(&payload["tool_name"], &payload["tool_input"], &payload["tool_response"]),
            transcript: text("transcript_path").map(PathBuf::from),
            window: payload["context_window"]["context_window_size"].as_u64(),
            limit: None,
            background: false,
        }
    }
}

impl Moment {
    /// The events that have one name and one meaning in all three.
    pub(super) fn common(name: &str, payload: &Value) -> Option<Self> {
        match name {
            "SessionStart" => {
                let source = payload["source"].as_str();
                Some(Self::Start { cleared: source == Some("clear"), mid_turn: source == Some("compact") })
            }
            "SessionEnd" => Some(Self::End { clearing: payload["reason"] == "clear" }),
            _ => None,
        }
    }

    pub(super) fn stop(payload: &Value) -> Self {
        Self::Stop { held: payload["stop_hook_active"] == true }
    }
}

impl Tool {
    /// The tool called `name` with these `arguments`, given the harness's names for what runs a command and what edits.
    pub(super) fn classify(name: &Value, arguments: &Value, shells: &[&str], editors: &[&str]) -> Self {
        let name = name.as_str().unwrap_or_default();
        let path =
            ["file_path", "filePath", "notebook_path", "path"].iter().find_map(|key| arguments[key].as_str());
        match arguments["command"].as_str() {
            Some(command) if shells.contains(&name) => Self::Shell(command.to_owned()),
            _ if editors.contains(&name) => Self::Edit(path.map(str::to_owned).into_iter().collect()),
            _ => Self::Other(name.to_owned()),
        }
    }

    /// A patch in the form that OpenAI's models write, which names its files in header lines.
    pub(super) fn patch(text: &Value) -> Self {
        let headers = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
        let lines = text.as_str().unwrap_or_default().lines().map(str::trim);
        let paths = lines.filter_map(|line| headers.iter().find_map(|header| line.strip_prefix(header)));
        Self::Edit(paths.map(|path| path.trim().to_owned()).collect())
    }

    /// What it does, to follow "asks to".
    pub fn describe(&self) -> String {
        match self {
            Self::Shell(command) => format!("run {command}"),
            Self::Edit(paths) => format!("edit {}", paths.join(", ")),
            Self::Other(name) if name.is_empty() => "use a tool".to_owned(),
            Self::Other(name) => format!("use {name}"),
        }
    }
}

impl Tool {
    /// In one word. For a command, that is the first of its programs that is no everyday one.
    pub fn name(&self) -> String {
        let name = match self {
            Self::Shell(command) => {
                let calls = crate::base::shell::Script::read(command).calls;
                let unusual =
                    calls.iter().find(|call| !super::launch::USUAL.contains(&call.program.as_str()));
                unusual.or(calls.first()).map_or("shell".to_owned(), |call| call.program.clone())
            }
            Self::Edit(_) => "edit".to_owned(),
            Self::Other(name) => name.clone(),
        };
        crate::base::text::clip(&name, 60)
    }
}

/// The directory that a command's `arguments` ask for, by any harness's word for it.
pub fn workdir(arguments: &Value) -> Option<PathBuf> {
    let keys = ["workdir", "dir_path", "working_directory", "cwd"];
    keys.iter().find_map(|key| arguments[key].as_str()).map(PathBuf::from)
}

/// Codex drops the whole output if it has a key that it does not know, so nothing is added here.
pub(super) fn common_reply(event: &Event, reply: &Reply) -> String {
    match reply {
        Reply::Context(text) => {
            json!({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}})
        }
        Reply::Continue(reason) | Reply::Deny(reason) => json!({"decision": "block", "reason": reason}),
    }
    .to_string()
}
