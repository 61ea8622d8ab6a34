//! ACP agents that go wrong, in a run and by themselves.

use serde_json::{Value, json};

use super::diligent;
use crate::support::World;

/// Runs a plan whose developer plays `turns` so many times, and then does its work. Returns the team's log.
fn run_after(times: usize, turns: &Value, setting: &str) -> String {
    let w = World::new();
    let (bad, good) = (w.acp_agent("bad", turns), w.acp_agent("good", &diligent()));
    let line =
        format!("echo >>$HOME/launches; [ $(wc -l <$HOME/launches) -gt {times} ] && exec {good}; exec {bad}");
    w.plan_for(&json!({"acp": line, "allow": ["execute"]}));
    w.cmd("legion config set run.backoff 10ms").ok();
    w.cmd(&format!("legion config set {setting}")).ok();
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("wc -l <../launches"), (times + 1).to_string());
    w.team_log()
}

#[track_caller]
fn costs_one_attempt(step: &Value, reason: &str) {
    let log = run_after(1, &json!([[{"say": "starting"}, step, {"hang": "deafly"}]]), "run.silence 1m");
    assert_eq!(log.matches(reason).count(), 1, "{log}");
}

#[test]
fn a_crash_costs_one_attempt() {
    costs_one_attempt(&json!({"exit": 3}), "crashed");
}

#[test]
fn a_line_that_is_not_json_costs_one_attempt() {
    costs_one_attempt(
        &json!({"raw": "Loading \u{1b}[2J…"}),
        "wrote a line that is not JSON-RPC: Loading \\u{1b}[2J",
    );
}

#[test]
fn a_flood_of_messages_costs_one_attempt() {
    costs_one_attempt(&json!({"flood": "messages"}), "flooded its output");
}

#[test]
fn an_endless_line_costs_one_attempt() {
    costs_one_attempt(&json!({"flood": "line"}), "flooded its output");
}

#[test]
fn an_error_costs_one_attempt() {
    let error = json!({"error": {"code": -32603, "message": "Internal error", "data": "no such model"}});
    costs_one_attempt(&error, "answered session/prompt with an error: Internal error \"no such model\"");
}

#[test]
fn a_hang_costs_one_attempt() {
    let log = run_after(1, &json!([[{"hang": "deafly"}]]), "run.silence 5s");
    assert!(log.contains("hung: it said nothing for 5s"), "{log}");
}

#[test]
fn a_limit_costs_no_attempt() {
    let log = run_after(4, &json!([[{"error": {"code": 429, "message": "Slow down"}}]]), "run.patience 1s");
    assert_eq!(log.matches("met a rate limit").count(), 4, "{log}");
}

#[test]
fn an_agent_that_cannot_open_a_session_fails_its_spawn_and_says_why() {
    let w = World::new();
    let answer = |fields: &str| {
        format!("read line; echo '{{\"jsonrpc\": \"2.0\", \"id\": 1, {fields}}}'; exec sleep 600")
    };
    let agents = [
        ("echo Usage: agent; exit 2".to_owned(), "not JSON-RPC: Usage: agent"),
        ("echo no key >&2; exit 1".to_owned(), "no key"),
        ("exec sleep 600".to_owned(), "hung"),
        (answer(r#""result": {"protocolVersion": 9}"#), "version 9"),
        (answer(r#""result": 5"#), "broke the protocol at initialize"),
        (answer(r#""error": {"code": -32000, "message": "Authentication required"}"#), "a failed sign-in"),
    ];
    for (line, reason) in agents {
        w.cmd("legion config set run.silence").arg(if reason == "hung" { "100ms" } else { "1m" }).ok();
        let said = w.cmd("legion spawn --mux headless --task t --acp").arg(line).fails(1, "launch-failed");
        assert!(said.contains(reason), "{said}");
    }
    assert_eq!(w.cmd("legion who").json(), json!([]));
}
