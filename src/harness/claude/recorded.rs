//! The payloads of Claude Code's hooks, rebuilt from its transcript.

use serde_json::{Value, json};

use crate::harness::recording::{OpenCalls, Payload, text};

/// Each kind of line has one of these.
const KEYS: [&str; 5] = ["sessionId", "session_id", "message", "messageId", "leafUuid"];
/// Marks of a line in the user's name that no prompt made.
const UNPROMPTED: [&str; 2] = ["isMeta", "isCompactSummary"];

pub fn payloads(line: &Value, open: &mut OpenCalls) -> Option<Vec<Payload>> {
    let kind = line["type"].as_str().filter(|_| KEYS.iter().any(|key| line.get(key).is_some()))?;
    let content = &line["message"]["content"];
    let blocks = |kind| content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind);
    let is_a_subagents = line["isSidechain"] == true || line["parent_tool_use_id"].is_string();
    Some(match kind {
        _ if is_a_subagents => Vec::new(),
        "assistant" => {
            open.extend(blocks("tool_use").filter_map(|call| {
                let (id, name) = (call["id"].as_str()?, call["name"].as_str()?);
                Some((id.to_owned(), (name.to_owned(), call["input"].clone())))
            }));
            Vec::new()
        }
        "user" if blocks("tool_result").next().is_some() => {
            blocks("tool_result").filter_map(|result| after_tool(line, result, open)).collect()
        }
        "user" if UNPROMPTED.iter().all(|mark| line[mark] != true) => vec![Payload::prompt(&text(content))],
        _ => Vec::new(),
    })
}

fn after_tool(line: &Value, result: &Value, open: &mut OpenCalls) -> Option<Payload> {
    let (name, input) = open.remove(result["tool_use_id"].as_str()?)?;
    let shown = text(&result["content"]);
    if result["is_error"] != true {
        let whole = line.get("toolUseResult").or(line.get("tool_use_result")).cloned();
        return Some(Payload::after_tool(&name, input, whole.unwrap_or_else(|| json!({"stdout": shown}))));
    }
    // A call that is rejected before it runs reaches no hook.
    if shown.starts_with("<tool_use_error>") {
        return None;
    }
    let mut payload = Payload::after_tool(&name, input, Value::Null);
    (payload.json["hook_event_name"], payload.json["error"]) = ("PostToolUseFailure".into(), shown.into());
    Some(payload)
}
