//! OpenCode. It has no hook commands, so [a plugin](opencode.js) calls ours: it sends each
//! handler's arguments, or the event, with the handler's name added as `hook_event_name`.

use serde_json::{Map, Value, json};

use super::hooks::{HookFile, Shape};
use super::launch::Arguments;
use super::{
    Adapter, Dialect, Event, Harness, Invocation, Limit, LimitKind, Moment, Output, Provision, Restraint,
    Screen, Tool, ToolUse, Traits, Usage,
};
use crate::base::time::Time;

pub struct OpenCode;

const PERMISSIONS: &str = "OPENCODE_PERMISSION";

const TRAITS: Traits = Traits {
    program: "opencode",
    markers: &["OPENCODE", "OPENCODE_SESSION_ID"],
    conversation_variable: Some("OPENCODE_SESSION_ID"),
    settings_home: Some((".config", "XDG_CONFIG_HOME")),
    reset: Some("/new"),
    json_output: &["--format", "json"],
    acp: Some(Adapter::new("opencode acp", "OpenCode")),
    // On a screen it opens the conversation, and drops the prompt.
    resumes_printing: true,
    gives_cost_printing: true,
    gives_cost_on_screen: true,
    repeats_hooks: true,
    ..Traits::NONE
};

/// It passes on each provider's own message. These say more than their status, or come without one.
const ERRORS: &[(&str, LimitKind)] = &[
    ("Your credit balance is too low", LimitKind::Credit),
    ("You exceeded your current quota", LimitKind::Credit),
    ("This request would exceed your account's rate limit", LimitKind::Usage),
    ("Number of requests has exceeded your", LimitKind::Rate),
    ("Overloaded", LimitKind::Overload),
    ("Cannot connect to API", LimitKind::Connection),
];

impl Dialect for OpenCode {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        let start = Arguments::default().words(to.headless.then_some("run"));
        let prompted = if to.headless { start.words(to.prompt) } else { start.each("--prompt", to.prompt) };
        prompted
            .words(to.json_output(&TRAITS))
            .each("--session", to.resume)
            .each("-m", to.model)
            .words(to.extra)
            .0
    }

    /// Of its rules, the last that matches holds. These leave nothing that it would ask about.
    fn provisions(&self, to: &Invocation) -> Vec<Provision> {
        let only = |allowed: Vec<String>| {
            let allowed = allowed.into_iter().map(|pattern| (pattern, json!("allow")));
            [("*".to_owned(), json!("deny"))].into_iter().chain(allowed).collect::<Map<_, _>>()
        };
        let rules = |programs: Vec<&str>| {
            json!({
                "edit": "allow",
                "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
                "bash": only(programs.iter().flat_map(|program| [format!("{program} *"), format!("*=* {program} *")]).collect()),
                "external_directory": only(Vec::from_iter(to.folder.map(|own| format!("{}/*", own.display())))),
                "question": "deny",
                "doom_loop": "deny",
            })
        };
        // The user's own variable is their choice, as their arguments are.
        let programs = if to.site.has_any(&[PERMISSIONS]) { None } else { to.allowed_programs() };
        programs
            .map(|programs| Provision::Variable(PERMISSIONS, rules(programs).to_string()))
            .into_iter()
            .collect()
    }

    fn restraint(&self) -> Option<Restraint> {
        Some(Restraint::Rules)
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HookFile {
            harness: Harness::OpenCode,
            project: ".opencode/plugins/legion.js",
            user: ".config/opencode/plugins/legion.js",
            shape: Shape::Plugin(include_str!("opencode.js")),
            events: &[],
            rewakes: false,
        })
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let (input, output, about) = (&payload["input"], &payload["output"], &payload["properties"]);
        let moment = match payload["hook_event_name"].as_str().or(payload["type"].as_str())? {
            "session.created" => Moment::Start { cleared: false, mid_turn: false },
            "session.compacted" => Moment::Start { cleared: false, mid_turn: true },
            "chat.message" => Moment::Prompt,
            "tool.execute.before" => Moment::BeforeTool(tool(&input["tool"], &output["args"])),
            "tool.execute.after" => Moment::AfterTool(tool(&input["tool"], &input["args"])),
            "permission.asked" => Moment::Permission(tool(&about["permission"], &about["metadata"])),
            "session.idle" => Moment::stop(payload),
            "session.error" => Moment::Idle,
            // The plugin sends this only for a long wait, which OpenCode itself would sit out in silence.
            "session.status" if about["status"]["type"] == "retry" => Moment::Idle,
            "message.part.updated" => Moment::Used(Usage {
                model: payload["model"].as_str().map(str::to_owned),
                ..step(&about["part"])
            }),
            _ => return None,
        };
        let event = Event::common(payload, moment);
        Some(Event {
            conversation: [input, about, &about["part"]]
                .iter()
                .find_map(|each| each["sessionID"].as_str())
                .map(str::to_owned),
            workdir: super::workdir(input.get("args").unwrap_or(&output["args"])),
            subagent: about["info"]["parentID"].is_string() || payload["subagent"] == true,
            prompt: output["parts"][0]["text"].as_str().map(str::to_owned),
            call: input["callID"].as_str().or(about["part"]["id"].as_str()).map(str::to_owned),
            limit: awaited(&about["status"]).or_else(|| failure(&about["error"])),
            used: ToolUse::new(
                &input["tool"],
                input.get("args").unwrap_or(&output["args"]),
                &output["output"],
            )
            .map(|used| ToolUse {
                exit: output["metadata"]["exit"].as_i64().and_then(|code| code.try_into().ok()),
                ..used
            }),
            // An event handler has nowhere to put text.
            heard: event.heard && !matches!(event.moment, Moment::Start { .. }),
            ..event
        })
    }

    fn output(&self, line: &Value) -> Vec<Output> {
        let (part, state, error) = (&line["part"], &line["part"]["state"], &line["error"]);
        let outputs = match line["type"].as_str().unwrap_or_default() {
            "text" => [Output::message(&part["text"]), None],
            "tool_use" => [
                Some(Output::Call(tool(&part["tool"], &state["input"]))),
                Output::result(&state["output"]).or_else(|| Output::result(&state["error"])),
            ],
            "step_finish" => [Some(Output::Usage(step(part))), None],
            "error" => [
                Output::notice(&error["data"]["message"]).or_else(|| Output::notice(&error["name"])),
                failure(error).map(Output::Limit),
            ],
            _ => [None, None],
        };
        let is_refused =
            state["error"].as_str().is_some_and(|error| error.starts_with("The user has specified a rule"));
        outputs.into_iter().flatten().chain(is_refused.then_some(Output::Refused(None))).collect()
    }

    fn conversation<'l>(&self, line: &'l Value) -> Option<&'l str> {
        line["sessionID"].as_str()
    }

    fn printed_limit(&self, line: &str) -> Option<LimitKind> {
        // It colours the word even where there is no terminal, which tells it from any other program's.
        let message = line.strip_prefix("\x1b[91m\x1b[1mError: \x1b[0m")?;
        LimitKind::by_opening(message, ERRORS)
    }

    fn acp_limit(&self, message: &str, _: &Value, _: &Value) -> Option<Limit> {
        LimitKind::by_phrase(message, ERRORS).map(Limit::from)
    }

    fn acp_exit_code(&self, _: &Value, output: &Value) -> Option<i64> {
        output["metadata"]["exit"].as_i64()
    }

    fn looks_cleared(&self, text: &str) -> bool {
        !text.contains('▣')
    }

    fn screen(&self, text: &str) -> Screen {
        // In a wide window a sidebar shares the rows of the input box, beyond the end of its edge.
        let edge = text
            .lines()
            .rfind(|line| line.contains("╹▀"))
            .and_then(|line| Some(line[..line.rfind('▀')?].chars().count() + 1));
        let main: Vec<String> =
            text.lines().map(|line| line.chars().take(edge.unwrap_or(usize::MAX)).collect()).collect();
        let lines: Vec<&str> = main.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        let Some(bottom) = lines.iter().rposition(|line| line.starts_with("╹▀")) else {
            return if text.contains("Permission required") {
                Screen::Dialog("asks for permission")
            } else {
                Screen::Unknown
            };
        };
        // A narrow pane breaks the words up, but not the bar that comes before them.
        if lines[bottom..].iter().any(|line| line.contains("esc interrupt") || line.starts_with(['⬝', '■']))
        {
            return Screen::Working;
        }
        // The box is the run of barred lines above its edge, the last of which names the model.
        // A menu above it is barred on both sides.
        let inside =
            lines[..bottom].iter().rev().map_while(|line| line.strip_prefix('┃')).skip(1).map(str::trim);
        let mut typed: Vec<&str> = inside
            .filter(|line| !line.is_empty() && !line.starts_with("Ask anything") && !line.ends_with('┃'))
            .collect();
        typed.reverse();
        if typed.is_empty() { Screen::Idle } else { Screen::Draft(typed.join(" ")) }
    }
}

fn tool(name: &Value, arguments: &Value) -> Tool {
    match name.as_str() {
        Some("apply_patch" | "patch") => Tool::patch(&arguments["patchText"]),
        _ => Tool::classify(name, arguments, &["bash"], &["edit", "multiedit", "write"]),
    }
}

/// One reply of the model. A model that it has no price for is said to cost nothing.
fn step(part: &Value) -> Usage {
    let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
    let input = [&tokens["input"], &cache["read"], &cache["write"]];
    let counted = Usage::counted(&input, &cache["read"], &[&tokens["output"], &tokens["reasoning"]]);
    Usage { cost_usd: part["cost"].as_f64().filter(|cost| *cost > 0.0), ..counted }
}

fn failure(error: &Value) -> Option<Limit> {
    let worded = error["data"]["message"].as_str().and_then(|message| LimitKind::by_opening(message, ERRORS));
    let signed_out = (error["name"] == "ProviderAuthError").then_some(LimitKind::SignIn);
    worded
        .or(signed_out)
        .or_else(|| LimitKind::of_status(error["data"]["statusCode"].as_i64()?))
        .map(Limit::from)
}

/// The limit that it has decided to wait out.
fn awaited(status: &Value) -> Option<Limit> {
    let resets_at = Some(Time::from_millis(status["next"].as_i64()?)?);
    let worded = status["message"].as_str().and_then(|message| LimitKind::by_opening(message, ERRORS));
    Some(Limit { kind: worded.unwrap_or(LimitKind::Usage), resets_at })
}
