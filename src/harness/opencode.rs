//! OpenCode. It has no hook commands, so [a plugin](opencode.js) calls ours: it sends each
//! handler's arguments, or the event, with the handler's name added as `hook_event_name`.

use serde_json::Value;

use super::hooks::{HookFile, Shape};
use super::launch::Arguments;
use super::{Dialect, Event, Harness, Invocation, Moment, Screen, Tool, ToolUse, Traits};

pub struct OpenCode;

impl Dialect for OpenCode {
    fn traits(&self) -> &'static Traits {
        &Traits {
            program: "opencode",
            markers: &["OPENCODE", "OPENCODE_SESSION_ID"],
            conversation_variable: Some("OPENCODE_SESSION_ID"),
            reset: Some("/new"),
            takes_effort: false,
            takes_instructions: false,
            takes_hooks: false,
            shares_a_daemon: false,
            repeats_hooks: true,
        }
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        let start = Arguments::default().words(to.headless.then_some("run"));
        let prompted = if to.headless { start.words(to.prompt) } else { start.each("--prompt", to.prompt) };
        prompted.each("-m", to.model).words(to.extra).0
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
        let tool = |name, arguments| Tool::classify(name, arguments, "bash", &["edit", "write"]);
        let moment = match payload["hook_event_name"].as_str().or(payload["type"].as_str())? {
            "session.created" => Moment::Start { cleared: false, mid_turn: false },
            "session.compacted" => Moment::Start { cleared: false, mid_turn: true },
            "chat.message" => Moment::Prompt,
            "tool.execute.before" => Moment::BeforeTool(tool(&input["tool"], &output["args"])),
            "tool.execute.after" => Moment::AfterTool(tool(&input["tool"], &input["args"])),
            "permission.asked" => Moment::Permission(tool(&about["permission"], &about["metadata"])),
            "session.idle" => Moment::stop(payload),
            _ => return None,
        };
        let event = Event::common(payload, moment);
        Some(Event {
            conversation: input["sessionID"].as_str().or(about["sessionID"].as_str()).map(str::to_owned),
            subagent: about["info"]["parentID"].is_string() || payload["subagent"] == true,
            prompt: output["parts"][0]["text"].as_str().map(str::to_owned),
            call: input["callID"].as_str().map(str::to_owned),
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
        if lines[bottom..].iter().any(|line| line.contains("esc interrupt")) {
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
