//! Codex.

use std::path::Path;

use serde_json::Value;

use super::LimitKind::{self, Connection, Credit, Overload, Rate, SignIn};
use super::hooks::{HookFile, Need, Scope, Shape};
use super::launch::Arguments;
use super::screen::Look;
use super::transcript::{self, ModelReply};
use super::{
    Adapter, Dialect, Event, Harness, Invocation, Limit, Moment, Output, Screen, Signature, Tool, Traits,
    Usage,
};
use crate::base::text::quoted;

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

const TRAITS: Traits = Traits {
    program: "codex",
    markers: &["CODEX_THREAD_ID", "CODEX_SESSION_ID"],
    conversation_variable: Some("CODEX_THREAD_ID"),
    settings_home: Some((".codex", "CODEX_HOME")),
    reset: Some("/clear"),
    trust: "start codex here, trust the folder and the hooks when it asks, and send a prompt",
    grants_directory: Some("--add-dir"),
    json_output: &["--json"],
    acp: Some(Adapter {
        variables: &[("CODEX_CONFIG", r#"{"allow_login_shell": false}"#)],
        asking_mode: Some(("agent", "workspace-write")),
        ..Adapter::new("codex-acp", "@agentclientprotocol/codex-acp")
    }),
    takes_effort: true,
    takes_instructions: true,
    takes_hooks: true,
    shares_a_daemon: true,
    repeats_hooks: true,
    ..Traits::NONE
};

/// How its own errors begin. Its JSON output has only these words, and no code.
const ERRORS: &[(&str, LimitKind)] = &[
    ("You’ve hit your usage limit", LimitKind::Usage),
    ("You've hit your usage limit", LimitKind::Usage),
    ("Quota exceeded. Check your plan", Credit),
    ("Selected model is at capacity", Overload),
    ("We're currently experiencing high demand", Overload),
    ("stream disconnected before completion", Connection),
    ("Connection failed:", Connection),
    ("Your access token could not be refreshed", SignIn),
];

impl Dialect for Codex {
    fn traits(&self) -> &'static Traits {
        &TRAITS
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
            .words(to.json_output(&TRAITS))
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

    fn unattended(&self, _: &[String]) -> Vec<String> {
        Arguments::default().words(["--sandbox", "workspace-write", "-c", "approval_policy=never"]).0
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HOOKS)
    }

    fn advice(&self, hub: &str) -> Option<String> {
        Some(format!(
            "Codex will ask you to review the hooks. Its sandbox must be able to write the hub, so start it with\n    \
             codex --no-daemon --add-dir {}\n  or add to ~/.codex/config.toml\n    [sandbox_workspace_write]\n    writable_roots = [{}]",
            quoted(hub),
            Value::from(hub),
        ))
    }

    fn signature(&self, payload: &Value) -> Signature {
        let rollout = payload["transcript_path"].as_str().is_some_and(|path| path.contains("/rollout-"));
        if rollout || payload.get("turn_id").is_some() { Signature::Plain } else { Signature::Absent }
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
            if item["id"] == call { item["exit_code"].as_i64()?.try_into().ok() } else { None }
        })
    }

    fn output(&self, line: &Value) -> Vec<Output> {
        let item = &line["item"];
        let paths =
            || item["changes"].as_array().into_iter().flatten().filter_map(|change| change["path"].as_str());
        Vec::from_iter(
            match (line["type"].as_str().unwrap_or_default(), item["type"].as_str().unwrap_or_default()) {
                ("item.completed", "agent_message") => Output::message(&item["text"]),
                ("item.started", "command_execution") => {
                    item["command"].as_str().map(|line| Output::Call(Tool::Shell(line.into())))
                }
                ("item.completed", "command_execution") => Output::result(&item["aggregated_output"]),
                ("item.completed", "file_change") => {
                    Some(Output::Call(Tool::Edit(paths().map(str::to_owned).collect())))
                }
                ("item.completed", "error") => Output::notice(&item["message"]),
                ("item.started", kind @ ("mcp_tool_call" | "web_search")) => {
                    Some(Output::Call(Tool::Other(item["tool"].as_str().unwrap_or(kind).into())))
                }
                ("error", _) => Output::notice(&line["message"]),
                ("turn.failed", _) => {
                    line["error"]["message"].as_str().and_then(failure).map(|kind| Output::Limit(kind.into()))
                }
                ("turn.completed", _) => Some(Output::Usage(tokens(&line["usage"]))),
                _ => None,
            },
        )
    }

    fn model_reply(&self, line: &Value) -> Option<ModelReply> {
        let info = &line["payload"]["info"];
        Some(ModelReply {
            key: info["total_token_usage"]["total_tokens"].as_u64()?.to_string(),
            usage: tokens(&info["last_token_usage"]),
            window: info["model_context_window"].as_u64(),
        })
    }

    fn model_named(&self, line: &Value) -> Option<String> {
        if line["type"] == "turn_context" {
            line["payload"]["model"].as_str().map(str::to_owned)
        } else {
            None
        }
    }

    fn recorded_limit(&self, file: &Path) -> Option<Limit> {
        let error = transcript::latest(file, "\"task_", |line| {
            let is_edge = matches!(line["payload"]["type"].as_str()?, "task_started" | "task_complete");
            is_edge.then(|| line["payload"]["error"].clone())
        })?;
        let kind = failure(error["message"].as_str()?).or_else(|| coded(&error["codex_error_info"]))?;
        let full_until = |line: &Value| {
            let windows = line["payload"]["rate_limits"].as_object()?.values();
            let full = windows.filter(|window| window["used_percent"].as_f64() >= Some(100.0));
            Some(full.filter_map(|window| window["resets_at"].as_i64()).max())
        };
        let resets =
            if kind == LimitKind::Usage { transcript::latest(file, "rate_limits", full_until) } else { None };
        Some(kind.until(&resets.flatten().into()))
    }

    fn printed_limit(&self, line: &str) -> Option<LimitKind> {
        failure(line.strip_prefix("ERROR: ")?)
    }

    fn shown_limit(&self, row: &str) -> Option<LimitKind> {
        failure(row.strip_prefix("■ ")?)
    }

    fn acp_limit(&self, _: &str, data: &Value, _: &Value) -> Option<Limit> {
        data["message"].as_str().and_then(failure).or_else(|| coded(&data["codexErrorInfo"])).map(Limit::from)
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

fn failure(message: &str) -> Option<LimitKind> {
    let by_status =
        |opening: &str| LimitKind::of_status(message.strip_prefix(opening)?.get(..3)?.parse().ok()?);
    let statuses = ["exceeded retry limit, last status: ", "unexpected status "];
    LimitKind::by_opening(message, ERRORS).or_else(|| statuses.into_iter().find_map(by_status))
}

/// Its code is a word, or an object with one key, in snake or camel case.
fn coded(info: &Value) -> Option<LimitKind> {
    let codes = [
        ("usagelimitexceeded", LimitKind::Usage),
        ("ratelimitexceeded", Rate),
        ("serveroverloaded", Overload),
        ("internalservererror", Overload),
        ("connectionfailed", Connection),
        ("streamdisconnected", Connection),
        ("unauthorized", SignIn),
    ];
    let code = info.to_string().to_lowercase().replace('_', "");
    LimitKind::by_status_after(&code, "httpstatuscode\":").or_else(|| LimitKind::by_phrase(&code, &codes))
}

fn tokens(usage: &Value) -> Usage {
    Usage::counted(&[&usage["input_tokens"]], &usage["cached_input_tokens"], &[&usage["output_tokens"]])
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
