//! Cursor. Untested: this follows its documentation and has never been run against it.

use serde_json::{Value, json};

use super::hooks::{HookFile, Need, Shape};
use super::launch::Arguments;
use super::{Adapter, Dialect, Event, Harness, Invocation, Moment, Reply, Signature, Tool, ToolUse, Traits};

pub struct Cursor;

const TRAITS: Traits = Traits {
    program: "cursor-agent",
    markers: &["CURSOR_AGENT", "CURSOR_VERSION"],
    acp: Some(Adapter::new("cursor-agent acp", "cursor")),
    repeats_hooks: true,
    ..Traits::NONE
};

/// We have never seen its screens, so nothing is typed into them.
impl Dialect for Cursor {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        Arguments::default()
            .words(to.headless.then_some("-p"))
            .each("--model", to.model)
            .words(to.extra)
            .words(to.prompt)
            .0
    }

    fn hook_file(&self) -> Option<HookFile> {
        Some(HookFile {
            harness: Harness::Cursor,
            project: ".cursor/hooks.json",
            user: ".cursor/hooks.json",
            shape: Shape::Flat,
            events: &[
                ("sessionStart", Need::Mail),
                ("beforeSubmitPrompt", Need::Mail),
                ("preToolUse", Need::Oversight),
                ("postToolUse", Need::Mail),
                ("postToolUseFailure", Need::Mail),
                ("stop", Need::Mail),
                ("sessionEnd", Need::Mail),
            ],
            rewakes: false,
        })
    }

    fn advice(&self, _: &str) -> Option<String> {
        Some("Cursor's hooks follow its documentation, and are untested".to_owned())
    }

    /// It also runs the hooks that were written for Claude Code.
    fn signature(&self, payload: &Value) -> Signature {
        if payload.get("conversation_id").is_some() { Signature::Overriding } else { Signature::Absent }
    }

    fn event(&self, payload: &Value) -> Option<Event> {
        let tool = || {
            Tool::classify(
                &payload["tool_name"],
                &payload["tool_input"],
                &["Shell"],
                &["Write", "Edit", "Delete"],
            )
        };
        // When it runs a hook written for Claude Code, it may use that one's name for the event.
        let moment = match payload["hook_event_name"].as_str()?.to_lowercase().as_str() {
            "sessionstart" => Moment::Start { cleared: false, mid_turn: false },
            "beforesubmitprompt" | "userpromptsubmit" => Moment::Prompt,
            "pretooluse" => Moment::BeforeTool(tool()),
            "posttooluse" | "posttoolusefailure" => Moment::AfterTool(tool()),
            "stop" => Moment::Stop { held: payload["loop_count"].as_u64().is_some_and(|count| count > 0) },
            "sessionend" => Moment::End { clearing: false },
            _ => return None,
        };
        let mut event = Event::common(payload, moment);
        if let Some(used) = &mut event.used {
            read_outcome(payload, used);
        }
        Some(Event {
            conversation: payload["conversation_id"].as_str().map(str::to_owned),
            // A user's hooks run from the settings directory, and not from the project.
            cwd: payload["workspace_roots"][0].as_str().map(Into::into),
            workdir: event.workdir.clone().or(event.cwd.clone()),
            // Not every version passes on what is said after a failure.
            heard: event.heard && event.moment != Moment::Prompt && payload.get("failure_type").is_none(),
            ..event
        })
    }

    fn reply(&self, _: &Event, reply: &Reply) -> String {
        match reply {
            Reply::Context(text) => json!({"additional_context": text}),
            Reply::Continue(reason) => json!({"followup_message": reason}),
            Reply::Deny(reason) => json!({"permission": "deny", "agent_message": reason}),
        }
        .to_string()
    }
}

/// Its output is text, or a result written out as JSON. A failure has a message, and no exit code.
fn read_outcome(payload: &Value, used: &mut ToolUse) {
    if let Some(error) = payload["error_message"].as_str() {
        used.result = error.to_owned();
        used.exit = (payload["failure_type"] == "error" && payload["is_interrupt"] != true).then_some(1);
    } else if let Some(output) = payload["tool_output"].as_str() {
        let result: Value = serde_json::from_str(output).unwrap_or_default();
        let printed: Vec<_> =
            ["stdout", "stderr", "output"].iter().filter_map(|key| result[key].as_str()).collect();
        used.result = if printed.is_empty() { output.to_owned() } else { printed.join("\n") };
        used.exit = result["exitCode"].as_i64().unwrap_or(0).try_into().ok();
    }
}
