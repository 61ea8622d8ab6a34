//! The drivers, with a scripted ACP agent and with what the real harnesses were seen to print.

mod faults;
mod permissions;
mod prompts;
mod resuming;
mod stream;
mod terminal;

use serde_json::{Value, json};

use crate::runs::{PASS, WORK};
use crate::support::{Cmd, World, fixture, text, until, write};

impl World {
    /// The launch line of an ACP agent that plays `turns`.
    pub fn acp_agent(&self, name: &str, turns: &Value) -> String {
        let script = self.home.join(format!("{name}.json"));
        write(&script, turns.to_string());
        format!("python3 {} {}", fixture("acp_agent.py").display(), script.display())
    }

    /// The command that spawns such an agent as `ada`, with a brief.
    fn spawning_acp(&self, turns: &Value, flags: &str) -> Cmd {
        let line = format!("legion spawn --handle ada --task 'the brief' {flags} --acp");
        self.cmd(&line).arg(self.acp_agent("ada", turns))
    }

    /// A plan of one task, with this developer and a script for its reviewer.
    pub fn plan_for(&self, developer: &Value) {
        let roles = json!({"developer": developer, "reviewer": {"command": PASS}});
        let plan = json!({"checks": "true", "roles": roles, "tasks": [{"id": "T1", "title": "First"}]});
        write(&self.home.join("plan.yaml"), plan.to_string());
    }

    /// All that scripted agents have been sent.
    fn heard(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.home.join("heard.jsonl")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn prompts(&self) -> Vec<String> {
        let prompts = self.heard().into_iter().filter(|message| message["method"] == "session/prompt");
        prompts.map(|message| text(&message["params"]["prompt"][0]["text"])).collect()
    }

    /// Waits until `ada` has been given so many prompts and is at rest, and returns the last.
    #[track_caller]
    fn await_turns(&self, count: usize) -> String {
        until(&format!("turn {count}"), || self.prompts().len() >= count && self.status("ada") == "idle");
        assert_eq!(self.prompts().len(), count, "{:#?}", self.prompts());
        self.prompts().pop().unwrap()
    }

    /// The lines of a unit's event file.
    fn events(&self, unit: &str) -> Vec<Value> {
        let id = text(&self.cmd(&format!("legion unit show {unit}")).json()["id"]);
        let file = std::fs::read_to_string(self.hub.join(format!("units/{id}/events.jsonl"))).unwrap();
        file.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn event_names(&self, unit: &str) -> String {
        // Where in a turn the model is first heard from depends on the agent.
        let names = self.events(unit).into_iter().map(|event| text(&event["event"]));
        names.filter(|name| name != "answered").collect::<Vec<_>>().join(" ")
    }

    fn usage(&self, unit: &str) -> Value {
        self.cmd(&format!("legion unit show {unit}")).json()["usage"].clone()
    }
}

fn usage(input: u64, output: u64, cost: impl Into<Value>) -> Value {
    json!({"inputTokens": input, "outputTokens": output, "costUsd": cost.into()})
}

/// The turns of a developer that does its task.
fn diligent() -> Value {
    json!([[{"run": WORK}]])
}
