//! Gemini CLI.

use serde_json::Value;

use super::LimitKind::{self, Connection, Credit, Overload, Rate, SignIn};
use super::hooks::{HookFile, Need, Shape};
use super::launch::Arguments;
use super::screen::Look;
use super::transcript::ModelReply;
use super::{
    Adapter, Dialect, Event, Harness, Invocation, Limit, Moment, Output, Screen, Signature, Tool, ToolUse,
    Traits, Usage,
};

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

const TRAITS: Traits = Traits {
    program: "gemini",
    markers: &["GEMINI_CLI", "GEMINI_SESSION_ID"],
    conversation_variable: Some("GEMINI_SESSION_ID"),
    project_variable: Some("GEMINI_PROJECT_DIR"),
    reset: Some("/clear"),
    trust: "start gemini here and trust the folder; --skip-trust does not load a project's hooks",
    json_output: &["--output-format", "stream-json"],
    acp: Some(Adapter::new("gemini --acp", "gemini-cli")),
    shares_plugin_hooks: true,
    ..Traits::NONE
};

/// What its errors hold. It passes on the API's own message, and seldom its status.
const ERRORS: &[(&str, LimitKind)] = &[
    ("daily quota", LimitKind::Usage),
    ("exhausted your capacity", LimitKind::Usage),
    ("credits are depleted", Credit),
    ("exceeded your current quota", Rate),
    ("RESOURCE_EXHAUSTED", Rate),
    ("model is overloaded", Overload),
    ("experiencing high demand", Overload),
    ("fetch failed", Connection),
    ("API key not valid", SignIn),
];

impl Dialect for Gemini {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        Arguments::default()
            .each("-m", to.model)
            .words(if to.extra.iter().any(|word| word == "-o") { &[] } else { to.json_output(&TRAITS) })
            .each(if to.headless { "-p" } else { "-i" }, to.prompt)
            .words(to.extra)
            .0
    }

    fn unattended(&self, programs: &[String]) -> Vec<String> {
        let tools = programs.iter().map(|program| format!("run_shell_command({program})"));
        Arguments::default().words(["--approval-mode", "auto_edit"]).each("--allowed-tools", tools).0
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

    fn signature(&self, payload: &Value) -> Signature {
        let in_its_home = payload["transcript_path"].as_str().is_some_and(|path| path.contains("/.gemini/"));
        if in_its_home || payload.get("timestamp").is_some() { Signature::Likely } else { Signature::Absent }
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let tool = || tool(&payload["tool_name"], &payload["tool_input"]);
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

    fn output(&self, line: &Value) -> Vec<Output> {
        let error = &line["error"]["message"];
        match line["type"].as_str().unwrap_or_default() {
            "message" if line["role"] == "assistant" => {
                Vec::from_iter(line["content"].as_str().map(|piece| Output::Words(piece.to_owned())))
            }
            "tool_use" => vec![Output::Call(tool(&line["tool_name"], &line["parameters"]))],
            "tool_result" => {
                Vec::from_iter(Output::result(&line["output"]).or_else(|| Output::result(error)))
            }
            "error" => Vec::from_iter(Output::notice(&line["message"])),
            "result" => {
                let limit = error.as_str().and_then(failure).map(|kind| Output::Limit(kind.into()));
                Output::notice(error).into_iter().chain(limit).chain(whole_run(&line["stats"])).collect()
            }
            _ => Vec::new(),
        }
    }

    fn model_reply(&self, line: &Value) -> Option<ModelReply> {
        let tokens = line.get("tokens").filter(|tokens| tokens.is_object())?;
        let (input, output) = ([&tokens["input"], &tokens["tool"]], [&tokens["output"], &tokens["thoughts"]]);
        let model = line["model"].as_str().map(str::to_owned);
        let usage = Usage { model, ..Usage::counted(&input, &tokens["cached"], &output) };
        Some(ModelReply { key: line["id"].as_str()?.to_owned(), usage, window: Some(1 << 20) })
    }

    fn printed_limit(&self, line: &str) -> Option<LimitKind> {
        let openings = ["An unexpected critical error occurred:", "[API Error: "];
        openings.into_iter().find_map(|opening| failure(line.strip_prefix(opening)?))
    }

    fn shown_limit(&self, row: &str) -> Option<LimitKind> {
        // A quota is a dialog, which asks whether to keep trying.
        if row.starts_with("│ Usage limit reached for ") {
            return Some(LimitKind::Usage);
        }
        self.printed_limit(row.strip_prefix('✕')?.trim_start())
    }

    fn acp_limit(&self, message: &str, _: &Value, _: &Value) -> Option<Limit> {
        failure(message).map(Limit::from)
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

fn tool(name: &Value, input: &Value) -> Tool {
    Tool::classify(name, input, "run_shell_command", &["replace", "write_file"])
}

fn failure(message: &str) -> Option<LimitKind> {
    LimitKind::by_phrase(message, ERRORS).or_else(|| LimitKind::by_status_after(message, "(Status: "))
}

/// One report for each model. Its thoughts are in the total, and not in the output.
fn whole_run(stats: &Value) -> Vec<Output> {
    let of = |model: Option<&String>, used: &Value| {
        let counted = Usage::counted(&[&used["input_tokens"]], &used["cached"], &[&used["output_tokens"]]);
        let rest = used["total_tokens"]
            .as_u64()
            .zip(counted.input_tokens)
            .map(|(all, input)| all.saturating_sub(input));
        Output::Usage(Usage {
            output_tokens: counted.output_tokens.max(rest),
            model: model.cloned(),
            ..counted
        })
    };
    match stats["models"].as_object().filter(|models| !models.is_empty()) {
        Some(models) => models.iter().map(|(model, used)| of(Some(model), used)).collect(),
        None => vec![of(None, stats)],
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
