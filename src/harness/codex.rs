//! Codex.

use serde_json::Value;

use super::hooks::{HookFile, Need, Scope, Shape};
use super::launch::Arguments;
use super::screen::Look;
use super::transcript::{self, Usage};
use super::{Dialect, Event, Harness, Invocation, Moment, Screen, Tool, Traits};

pub struct Codex;

const TIMEOUT: u32 = 10;

const HOOKS: HookFile = HookFile {
    harness: Harness::Codex,
    project: ".codex/hooks.json",
    user: ".codex/hooks.json",
    shape: Shape::Nested { timeout: TIMEOUT },
    events: &[
        ("SessionStart", Need::Mail),
        ("UserPromptSubmit", Need::Mail),
        ("PreToolUse", Need::Oversight),
        ("PermissionRequest", Need::Mail),
        ("PostToolUse", Need::Mail),
        ("Stop", Need::Mail),
        ("Interrupt", Need::Mail),
        ("SessionEnd", Need::Mail),
    ],
    rewakes: false,
};

const LOOK: Look = Look {
    dialogs: &[
        ("Trust this folder?", "asks whether to trust the folder"),
        ("Hooks need review", "asks whether to trust the hooks"),
        ("Would you like to", "asks for permission"),
        ("enter to confirm", "asks a question"),
    ],
    working: "esc to interrupt",
    rules: &['─'],
    prompt: '›',
    placeholders: &["Ask Codex to do anything"],
};

impl Dialect for Codex {
    fn traits(&self) -> &'static Traits {
        &Traits {
            program: "codex",
            markers: &["CODEX_THREAD_ID", "CODEX_SESSION_ID"],
            conversation_variable: Some("CODEX_THREAD_ID"),
            reset: Some("/clear"),
            takes_effort: true,
            takes_instructions: true,
            takes_hooks: true,
            shares_a_daemon: true,
            repeats_hooks: true,
        }
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        // `-c` takes TOML, in which a JSON string is a string too.
        let set = |key: &str, text: Option<&str>| text.map(|text| format!("{key}={}", Value::from(text)));
        let hook = format!(
            "{{type=\"command\",command={},timeout={TIMEOUT}}}",
            Value::from(HOOKS.command(Scope::Everything))
        );
        Arguments::default()
            .words(["--no-daemon"])
            .words(to.headless.then_some("exec"))
            .each("-m", to.model)
            .each("-c", set("model_reasoning_effort", to.effort))
            .each("-c", set("developer_instructions", to.instructions))
            // A login shell would reset `PATH`, and with it the way to `legion`.
            .each("-c", ["allow_login_shell=false"])
            .each("-c", HOOKS.events.iter().map(|(event, _)| format!("hooks.{event}=[{{hooks=[{hook}]}}]")))
            .each("--add-dir", to.writable.iter().map(|dir| dir.display()))
            .words(to.extra)
            .words(to.prompt)
            .0
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HOOKS)
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let moment = match payload["hook_event_name"].as_str()? {
            "UserPromptSubmit" => Moment::Prompt,
            "PreToolUse" => Moment::BeforeTool(tool(payload)),
            "PostToolUse" => Moment::AfterTool(tool(payload)),
            "PermissionRequest" => Moment::Permission(tool(payload)),
            "Stop" => Moment::stop(payload),
            "Interrupt" => Moment::Interrupt,
            name => Moment::common(name, payload)?,
        };
        Some(Event::common(payload, moment))
    }

    /// The payload has none, but the transcript does by the time that the hook runs.
    fn exit_code(&self, event: &Event) -> Option<i32> {
        let call = event.call.as_deref()?;
        transcript::latest(event.transcript.as_ref()?, call, |line| {
            let item = &line["payload"]["item"];
            item["exit_code"].as_i64().filter(|_| item["id"] == call)?.try_into().ok()
        })
    }

    fn usage(&self, line: &Value) -> Option<Usage> {
        let info = &line["payload"]["info"];
        Some(Usage {
            key: info["total_token_usage"]["total_tokens"].as_u64()?.to_string(),
            tokens: info["last_token_usage"]["total_tokens"].as_u64()?,
            window: info["model_context_window"].as_u64(),
        })
    }

    fn screen(&self, text: &str) -> Screen {
        LOOK.read(text)
    }

    fn looks_cleared(&self, text: &str) -> bool {
        !text.contains("Worked for") && !text.lines().any(|line| line.starts_with('•'))
    }

    fn wake_arguments(&self, conversation: &str, line: &str) -> Option<Vec<String>> {
        // The id was read from the hub, so it must not be able to pass for an option.
        let plain = crate::base::name::is_plain(conversation, 128);
        plain.then(|| Arguments::default().words(["queue", "--thread", conversation, "--message", line]).0)
    }
}

/// An edit is a patch, which names its files in header lines.
fn tool(payload: &Value) -> Tool {
    if payload["tool_name"] != "apply_patch" {
        return Tool::classify(&payload["tool_name"], &payload["tool_input"], "Bash", &[]);
    }
    let headers = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let lines = payload["tool_input"]["command"].as_str().unwrap_or_default().lines();
    Tool::Edit(
        lines
            .filter_map(|line| headers.iter().find_map(|header| line.strip_prefix(header)))
            .map(str::to_owned)
            .collect(),
    )
}
