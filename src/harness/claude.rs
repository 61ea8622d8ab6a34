//! Claude Code.

use serde_json::{Value, json};

use super::hooks::{HookFile, Need, Scope, Shape};
use super::launch::Arguments;
use super::screen::Look;
use super::transcript::Usage;
use super::{Dialect, Event, Harness, Invocation, Moment, Screen, Tool, ToolUse, Traits};

pub struct Claude;

const HOOKS: HookFile = HookFile {
    harness: Harness::Claude,
    project: ".claude/settings.json",
    user: ".claude/settings.json",
    shape: Shape::Nested { timeout: 10 },
    events: &[
        ("SessionStart", Need::Mail),
        ("UserPromptSubmit", Need::Mail),
        ("PreToolUse", Need::Oversight),
        ("PermissionRequest", Need::Mail),
        ("PostToolUse", Need::Mail),
        ("PostToolUseFailure", Need::Mail),
        ("Notification", Need::Mail),
        ("Stop", Need::Mail),
        ("StopFailure", Need::Mail),
        ("SessionEnd", Need::Mail),
    ],
    rewakes: true,
};

const LOOK: Look = Look {
    dialogs: &[
        ("Trust this repository?", "asks whether to trust the folder"),
        ("Detected a custom API key", "asks whether to use the API key"),
        ("Bypass Permissions mode", "asks to confirm bypassing permissions"),
        ("Do you want to", "asks for permission"),
        ("esc to cancel", "asks a question"),
        ("enter to confirm", "asks a question"),
    ],
    working: "esc to interrupt",
    rules: &['─'],
    prompt: '❯',
    placeholders: &[],
};

impl Dialect for Claude {
    fn traits(&self) -> &'static Traits {
        &Traits {
            program: "claude",
            markers: &["CLAUDECODE", "CLAUDE_CODE_SESSION_ID"],
            conversation_variable: Some("CLAUDE_CODE_SESSION_ID"),
            reset: Some("/clear"),
            takes_effort: true,
            takes_instructions: true,
            takes_hooks: true,
            shares_a_daemon: false,
            repeats_hooks: false,
        }
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        // The prompt goes first, since `--allowedTools` and its like take every word that follows.
        let start = Arguments::default().words(to.headless.then_some("-p")).words(to.prompt);
        let chosen = start
            .each("--model", to.model)
            .each("--effort", to.effort)
            .each("--append-system-prompt", to.instructions);
        let mut settings = HOOKS.document(Scope::Everything);
        // `--add-dir` would do, but it raises a trust dialog for every unit.
        if let Some(brief) = to.brief {
            settings["permissions"] = json!({"allow": [format!("Read(/{})", brief.display())]});
        }
        chosen.each("--settings", [settings]).words(to.extra).0
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HOOKS)
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let editors = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
        let tool = || Tool::classify(&payload["tool_name"], &payload["tool_input"], "Bash", &editors);
        let moment = match payload["hook_event_name"].as_str()? {
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool(tool()),
            "PostToolUse" | "PostToolUseFailure" | "PostToolBatch" => Moment::AfterTool(tool()),
            "PermissionRequest" => Moment::Permission(tool()),
            "Notification" if payload["notification_type"] == "permission_prompt" => {
                Moment::Permission(tool())
            }
            "Notification" if payload["notification_type"] == "idle_prompt" => Moment::Idle,
            "Stop" => Moment::stop(payload),
            "StopFailure" => Moment::Idle,
            name => Moment::common(name, payload)?,
        };
        let mut event = Event::common(payload, moment);
        event.used.iter_mut().for_each(|used| read_outcome(payload, used));
        Some(event)
    }

    fn usage(&self, line: &Value) -> Option<Usage> {
        let (reply, usage) = (&line["message"], &line["message"]["usage"]);
        let kinds =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
        let tokens = kinds.iter().filter_map(|kind| usage[kind].as_u64()).reduce(u64::saturating_add)?;
        Some(Usage { key: reply["id"].as_str()?.to_owned(), tokens, window: None })
    }

    fn screen(&self, text: &str) -> Screen {
        LOOK.read(text)
    }
}

/// A command that fails has an event of its own, with the code in its text.
fn read_outcome(payload: &Value, used: &mut ToolUse) {
    let response = &payload["tool_response"];
    if let Some(error) = payload["error"].as_str() {
        used.result = error.to_owned();
        used.exit = error.lines().next().and_then(|line| line.strip_prefix("Exit code ")?.parse().ok());
    } else if let Some(stdout) = response["stdout"].as_str() {
        let unfinished = used.args["run_in_background"] == true
            || response["interrupted"] == true
            || response["backgroundTaskId"].is_string();
        used.result = format!("{stdout}\n{}", response["stderr"].as_str().unwrap_or_default());
        used.exit = (!unfinished).then_some(0);
    }
}
