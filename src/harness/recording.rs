//! A harness's transcript, read as the events that its hooks reported at the time.
//!
//! A [`Dialect`](super::Dialect) rebuilds each hook's payload from the lines, and that is translated as a
//! live one is.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Event, Harness};

/// The tool calls that await their results, by id: each one's name and arguments.
pub type OpenCalls = HashMap<String, (String, Value)>;

/// A hook's payload, rebuilt.
pub struct Payload {
    pub(super) json: Value,
    /// A command's exit code, if the payload has no place for it.
    pub(super) exit: Option<i32>,
}

impl Payload {
    pub(super) fn prompt(text: &str) -> Self {
        Self { json: json!({"hook_event_name": "UserPromptSubmit", "prompt": text}), exit: None }
    }

    pub(super) fn after_tool(name: &str, input: Value, response: Value) -> Self {
        let mut json = json!({"hook_event_name": "PostToolUse", "tool_name": name});
        (json["tool_input"], json["tool_response"]) = (input, response);
        Self { json, exit: None }
    }
}

/// One event of a transcript.
pub struct Recorded {
    pub event: Event,
    /// What [`Dialect::exit_code`](super::Dialect::exit_code) would have said of it.
    pub exit: Option<i32>,
}

/// A transcript, as far as it has been read.
#[derive(Default)]
pub struct Recording {
    /// Whether a harness has known one of the lines for its own.
    recognised: bool,
    open: OpenCalls,
}

impl Recording {
    /// The events that the next `line` completes, or `None` if it is no line of a transcript.
    pub fn read(&mut self, line: &Value) -> Option<Vec<Recorded>> {
        let known = Harness::agents()
            .map(Harness::dialect)
            .find_map(|dialect| Some((dialect, dialect.recorded(line, &mut self.open)?)));
        let Some((dialect, payloads)) = known else {
            // Each release adds kinds of line.
            return (self.recognised && line["type"].is_string()).then(Vec::new);
        };
        self.recognised = true;
        let translate = |payload: Payload| {
            let event = dialect.event(&payload.json)?;
            Some(Recorded { exit: payload.exit.or(event.used.as_ref().and_then(|used| used.exit)), event })
        };
        Some(payloads.into_iter().filter_map(translate).collect())
    }
}

/// Content that is a string, or a list of blocks of which some hold text.
pub(super) fn text(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}
