//! Going on with the same conversation after a limit.

use serde_json::{Value, json};

use super::usage;
use crate::runs::WORK;
use crate::support::{World, payload, text, write};

const LIMIT: &str =
    r#"echo '{"type": "turn.failed", "error": {"message": "Selected model is at capacity"}}'; exit 1"#;
const OPENING: &str = r#"echo '{"type": "thread.started", "thread_id": "first"}'"#;
const ANSWER: &str =
    r#"echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "On it."}}'"#;

fn total(tokens: u64) -> String {
    format!(
        "echo '{}'",
        json!({"type": "turn.completed", "usage": {"input_tokens": tokens, "output_tokens": 1}})
    )
}

/// Lands a task through a `harness` that runs one of `launches` each time. Returns its command lines.
fn land(w: &World, harness: &str, mux: &str, launches: &[&str]) -> Vec<String> {
    let cases: String = launches.iter().zip(1..).map(|(script, n)| format!("{n}) {script} ;;\n")).collect();
    w.stand_in(harness, &format!("echo \"$*\" | tr -d '\\n' >>$HOME/lines; echo >>$HOME/lines\ncase $(($(wc -l <$HOME/lines))) in\n{cases}esac"));
    w.plan_for(&json!({"harness": harness}));
    w.configure("");
    w.assert_clean(&w.cmd(&format!("fleet run ../plan.yaml --mux {mux}")).json());
    assert!(!w.team_log().contains("exited"), "{}", w.team_log());
    w.sh("cat ../lines").lines().map(str::to_owned).collect()
}

fn developer(w: &World) -> String {
    let units = w.cmd("legion who --all").json();
    text(&units.as_array().unwrap().iter().find(|unit| unit["harness"] != "shell").unwrap()["id"])
}

#[test]
fn print_mode_goes_on_by_the_id_and_a_running_total_is_counted_once() {
    let w = World::new();
    let first = format!("{OPENING}; {ANSWER}; {}; {LIMIT}", total(100));
    let lines = land(
        &w,
        "codex",
        "headless",
        &[&first, LIMIT, &format!("{OPENING}; {ANSWER}; {}; {WORK}", total(250))],
    );
    for line in &lines[1..] {
        assert!(line.contains(" resume first You are still ") && line.contains("/brief.md"), "{line}");
    }
    assert_eq!(w.usage(&developer(&w)), usage(250, 1, Value::Null));
}

#[test]
fn a_conversation_with_no_answer_or_no_id_is_left_behind() {
    for first in [OPENING, ANSWER] {
        let lines = land(&World::new(), "codex", "headless", &[&format!("{first}; {LIMIT}"), WORK]);
        assert!(!lines[1].contains(" resume "), "{lines:?}");
    }
}

#[test]
fn one_that_the_harness_has_lost_is_started_afresh_at_no_charge() {
    let first = format!("{OPENING}; {ANSWER}; {LIMIT}");
    let lines = land(&World::new(), "codex", "headless", &[&first, "echo no such thread; exit 1", WORK]);
    assert_eq!(lines.iter().map(|line| line.contains(" resume ")).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn a_pane_goes_on_with_the_conversation_that_its_hooks_named() {
    let w = World::new();
    let transcript = w.home.join("transcript.jsonl");
    let reply = json!({"type": "assistant", "message": {"id": "a", "usage": {"input_tokens": 100, "output_tokens": 1}}});
    write(&transcript, format!("{reply}\n"));
    let mut start = payload("claude/session-start", "first");
    start["transcript_path"] = transcript.to_str().into();
    start.as_object_mut().unwrap().remove("cwd");
    let hook = format!("echo '{start}' | legion hook --harness claude");
    let lines = land(&w, "claude", "tmux", &[&format!("{hook}; exit 75"), &format!("{hook}; {WORK}")]);
    assert!(lines[1].contains("--resume first"), "{lines:?}");
    assert_eq!(w.usage(&developer(&w)), usage(100, 1, Value::Null));
}

#[test]
fn an_acp_agent_resumes_or_loads_its_session_if_it_can() {
    let ways = [
        (json!({"loadSession": true, "sessionCapabilities": {"resume": {}}}), "session/resume", 3.0),
        (json!({"loadSession": true}), "session/load", 3.0),
        (json!({}), "session/new", 4.0),
    ];
    for (capabilities, method, cost) in ways {
        let w = World::new();
        w.acp_agent("next", &json!([[{"tokens": [10, 1], "cost": 3}, {"run": WORK}]]));
        let turn = json!([[{"run": "cp $HOME/next.json $HOME/ada.json"}, {"tokens": [10, 1], "cost": 1}, {"error": {"code": 529, "message": "busy"}}]]);
        w.plan_for(
            &json!({"acp": format!("{} '{capabilities}'", w.acp_agent("ada", &turn)), "unattended": true}),
        );
        w.configure("run.patience: 1s");
        w.assert_clean(&w.running("").json());
        let is_opening = |message: &&Value| message["params"]["cwd"].is_string();
        let openings: Vec<_> =
            w.heard().iter().filter(is_opening).map(|message| text(&message["method"])).collect();
        assert_eq!(openings, ["session/new", method]);
        assert_eq!(w.prompts()[1].starts_with("You are still"), method != "session/new");
        assert!(!w.team_log().contains("exited"), "{}", w.team_log());
        assert_eq!(w.usage(&developer(&w))["costUsd"], cost);
        assert!(!w.cmd("legion unit read").arg(developer(&w)).ok().stdout.contains("from the history"));
    }
}
