//! The payloads of Codex's hooks, rebuilt from its rollout.
//!
//! What ran is written down as an item, also where the model reached it through a script. A command that
//! its sandbox stopped has no item, nor has any in an older rollout, so a call and its output stand in.

use serde_json::{Value, json};

use crate::base::text::command_line;
use crate::harness::recording::{OpenCalls, Payload, text};

const SHELLS: [&str; 3] = ["exec_command", "shell_command", "shell"];
const EXIT_HEADERS: [&str; 2] = ["Process exited with code ", "Exit code: "];

pub fn payloads(line: &Value, open: &mut OpenCalls) -> Option<Vec<Payload>> {
    let payload = line.get("payload").filter(|_| line["type"].is_string())?;
    Some(entry(payload, open).into_iter().collect::<Vec<_>>())
}

fn entry(entry: &Value, open: &mut OpenCalls) -> Option<Payload> {
    match entry["type"].as_str()? {
        "user_message" => entry["message"].as_str().map(Payload::prompt),
        "item_completed" => {
            let payload = item(&entry["item"])?;
            entry["item"]["id"].as_str().and_then(|id| open.remove(id));
            Some(payload)
        }
        "function_call" | "custom_tool_call" => {
            let parsed = entry["arguments"].as_str().and_then(|json| serde_json::from_str(json).ok());
            let call = (entry["name"].as_str()?.to_owned(), parsed.unwrap_or_else(|| entry["input"].clone()));
            open.insert(entry["call_id"].as_str()?.to_owned(), call);
            None
        }
        "function_call_output" | "custom_tool_call_output" => {
            let (name, arguments) = open.remove(entry["call_id"].as_str()?)?;
            call(&name, &arguments, &text(&entry["output"]))
        }
        _ => None,
    }
}

fn item(item: &Value) -> Option<Payload> {
    match item["type"].as_str()? {
        "UserMessage" => Some(Payload::prompt(&text(&item["content"]))),
        "CommandExecution" if item["status"] != "declined" => {
            shell(&item["command"], item["aggregated_output"].as_str()?, item["exit_code"].as_i64())
        }
        "FileChange" if item["status"] == "completed" => {
            // The patch itself is not kept, and this names the same files and differs when it would.
            let section = |(file, change)| format!("*** Update File: {file}\n{change}\n");
            let patch: String = item["changes"].as_object()?.iter().map(section).collect();
            Some(Payload::after_tool("apply_patch", json!({"command": patch}), item["stdout"].clone()))
        }
        "McpToolCall" => {
            let name = format!("mcp__{}__{}", item["server"].as_str()?, item["tool"].as_str()?);
            Some(Payload::after_tool(&name, item["arguments"].clone(), item["result"].clone()))
        }
        _ => None,
    }
}

/// A command that is still running, and a patch that was rejected, reach no hook.
fn call(name: &str, arguments: &Value, said: &str) -> Option<Payload> {
    let (header, output) = said.split_once("\nOutput:\n").unwrap_or(("", said));
    let wrapped: Value = serde_json::from_str(said).unwrap_or_default();
    let output = wrapped["output"].as_str().unwrap_or(output);
    let stated = |line: &str| EXIT_HEADERS.iter().find_map(|words| line.strip_prefix(words)?.parse().ok());
    let exit = wrapped["metadata"]["exit_code"].as_i64().or(header.lines().find_map(stated));
    if SHELLS.contains(&name) && !header.contains("Process running") {
        return shell(arguments.get("cmd").unwrap_or(&arguments["command"]), output, exit);
    }
    let patch = arguments.get("input").unwrap_or(arguments);
    (name == "apply_patch" && output.starts_with("Success"))
        .then(|| Payload::after_tool(name, json!({"command": patch}), output.into()))
}

/// `command` is a line, or the words that run one.
fn shell(command: &Value, output: &str, exit: Option<i64>) -> Option<Payload> {
    let words: Vec<_> = command.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let line = match words[..] {
        [] => command.as_str()?.to_owned(),
        [_, "-c" | "-lc", line] => line.to_owned(),
        _ => command_line(&words),
    };
    let exit = exit.and_then(|code| code.try_into().ok());
    Some(Payload { exit, ..Payload::after_tool("Bash", json!({"command": line}), output.into()) })
}
