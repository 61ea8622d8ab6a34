//! Gemini CLI.

use serde_json::Value;

use super::hooks::{HookFile, Need, Shape};
use super::launch::Arguments;
use super::screen::Look;
use super::transcript::Usage;
use super::{Dialect, Event, Harness, Invocation, Moment, Screen, Tool, ToolUse, Traits};

pub struct Gemini;

const LOOK: Look = Look {
    dialogs: &[
        ("Do you trust the files in this folder?", "asks whether to trust the folder"),
        ("Do you trust the following folders", "asks whether to trust a folder"),
        ("Allow once", "asks for permission"),
        ("● 1.", "asks a question"),
    ],
    working: "esc to cancel",
    rules: &['▄', '▀'],
    prompt: '>',
    placeholders: &["Type your message or @path/to/file"],
};

impl Dialect for Gemini {
    fn traits(&self) -> &'static Traits {
        &Traits {
            program: "gemini",
            markers: &["GEMINI_CLI", "GEMINI_SESSION_ID"],
            conversation_variable: Some("GEMINI_SESSION_ID"),
            reset: Some("/clear"),
            takes_effort: false,
            takes_instructions: false,
            takes_hooks: false,
            shares_a_daemon: false,
            repeats_hooks: false,
        }
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        Arguments::default()
            .each("-m", to.model)
            .each(if to.headless { "-p" } else { "-i" }, to.prompt)
            .words(to.extra)
            .0
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HookFile {
            harness: Harness::Gemini,
            project: ".gemini/settings.json",
            user: ".gemini/settings.json",
            // Gemini counts in milliseconds.
            shape: Shape::Nested { timeout: 10_000 },
            events: &[
                ("SessionStart", Need::Mail),
                ("BeforeAgent", Need::Mail),
                ("BeforeTool", Need::Oversight),
                ("AfterTool", Need::Mail),
                ("Notification", Need::Mail),
                ("AfterAgent", Need::Mail),
                ("PreCompress", Need::Mail),
                ("SessionEnd", Need::Mail),
            ],
            rewakes: false,
        })
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let shell = "run_shell_command";
        let tool = || {
            Tool::classify(&payload["tool_name"], &payload["tool_input"], shell, &["replace", "write_file"])
        };
        let moment = match payload["hook_event_name"].as_str()? {
            "BeforeAgent" => Moment::Prompt,
            "BeforeTool" => Moment::BeforeTool(tool()),
            "AfterTool" => Moment::AfterTool(tool()),
            "Notification" if payload["notification_type"] == "ToolPermission" => {
                let command = payload["details"]["command"].as_str();
                Moment::Permission(command.map_or_else(tool, |command| Tool::Shell(command.to_owned())))
            }
            "AfterAgent" => Moment::stop(payload),
            // No start event follows a compression, and `auto` fires before every model call.
            "PreCompress" if payload["trigger"] == "manual" => {
                Moment::Start { cleared: false, mid_turn: true }
            }
            name => Moment::common(name, payload)?,
        };
        let unheard =
            matches!(moment, Moment::Start { cleared: true, .. } | Moment::Start { mid_turn: true, .. });
        let mut event = Event::common(payload, moment);
        event.used.iter_mut().for_each(|used| read_outcome(&payload["tool_response"], used));
        Some(Event { heard: event.heard && !unheard, ..event })
    }

    fn usage(&self, line: &Value) -> Option<Usage> {
        Some(Usage {
            key: line["id"].as_str()?.to_owned(),
            tokens: line["tokens"]["total"].as_u64()?,
            window: Some(1 << 20),
        })
    }

    fn screen(&self, text: &str) -> Screen {
        // Past prompts are drawn like the input box, so one above a dialog could pass for it.
        let open_dialog =
            text.trim_end().lines().last().is_some_and(|line| line.trim_start().starts_with('╰'));
        if open_dialog {
            return LOOK.read(text.rsplit('▀').next().unwrap_or(text));
        }
        LOOK.read(ruled(text).as_deref().unwrap_or(text))
    }
}

/// A command's output is followed by lines of Gemini's own, with an exit code only if that is not 0.
fn read_outcome(response: &Value, used: &mut ToolUse) {
    let Some(text) = response["llmContent"].as_str() else { return };
    used.result = text.to_owned();
    let Some((before, _)) = text.rsplit_once("\nProcess Group PGID: ") else { return };
    used.exit = match before.lines().next_back().and_then(|line| line.split_once(": ")) {
        Some(("Exit Code", code)) => code.parse().ok(),
        Some(("Signal" | "Background PIDs", _)) => None,
        _ => (used.args["is_background"] != true).then_some(0),
    };
}

/// Without true colour the input box has blank lines for edges. This draws them in, for a box that
/// follows the rule under the conversation.
fn ruled(text: &str) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().map(str::trim).collect();
    let rule = lines.iter().rposition(|line| line.starts_with("──────────"))?;
    let top = rule
        + lines[rule..].windows(2).position(|pair| pair[0].is_empty() && pair[1].starts_with(LOOK.prompt))?;
    // A draft may have blank lines of its own, so the edge is the last one above the footer.
    let footer = lines.iter().rposition(|line| !line.is_empty())?;
    let bottom = lines[..footer].iter().rposition(|line| line.is_empty()).filter(|bottom| *bottom > top)?;
    (lines[top], lines[bottom]) = ("▄▄▄▄▄▄▄▄▄▄", "▀▀▀▀▀▀▀▀▀▀");
    Some(lines.join("\n"))
}
