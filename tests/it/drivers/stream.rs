//! Print mode, with stand-ins that replay what the real harnesses printed.

use serde_json::{Value, json};

use super::usage;
use crate::runs::WORK;
use crate::support::{World, fixture};

#[test]
fn each_harnesss_json_is_shown_as_text_and_counted() {
    let w = World::new();
    let costs = [
        ("claude", json!(0.0018)),
        ("codex", Value::Null),
        ("gemini", Value::Null),
        ("opencode", json!(0.00135)),
    ];
    for (harness, cost) in costs {
        let recording = fixture(&format!("streams/{harness}.jsonl"));
        w.stand_in(harness, &format!("echo a warning >&2; echo '{{torn'; cat {}", recording.display()));
        w.cmd(&format!("legion spawn --harness {harness} --handle {harness} --mux headless --task t")).ok();
        w.await_status(harness, "exited");
        let shown = w.await_output(harness, "done");
        for line in
            ["a warning\n", "{torn\n", "echo hi; exit 3", "  │ hi\n", "● edit /home/user/project/a.txt\n"]
        {
            assert!(shown.contains(line), "{harness} lacks {line:?}: {shown}");
        }
        assert!(!shown.contains("\"type\""), "{shown}");
        assert_eq!(w.usage(harness), usage(300, 30, cost), "{harness}");
        let events = w.event_names(harness);
        assert!(
            events.starts_with("launched turnStarted usage") && events.ends_with("turnEnded exited"),
            "{events}"
        );
    }
}

#[test]
fn a_limit_is_known_with_its_reset_time_and_costs_no_attempt() {
    let w = World::new();
    let limited =
        format!("grep '^{{\"\\(type\\|duration\\)' {}; exit 1", fixture("limits/claude-usage.txt").display());
    w.stand_in(
        "claude",
        &format!("echo >>$HOME/launches; [ $(wc -l <$HOME/launches) -gt 4 ] || {{ {limited}; }}\n{WORK}"),
    );
    w.plan_for(&json!({"harness": "claude"}));
    w.cmd("legion config set run.backoff 10ms").ok();
    w.assert_clean(&w.running("").json());
    assert_eq!(w.team_log().matches("met a usage limit, which ends at 2026-12-26T22:03:21").count(), 4);
}

#[test]
fn an_agents_own_words_are_never_a_limit() {
    let w = World::new();
    let words = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "API Error: 429 Too Many Requests"}]}});
    w.stand_in("claude", &format!("echo '{words}'; exit 1"));
    w.plan_for(&json!({"harness": "claude"}));
    w.running("").fails(3, "needs-council");
    assert_eq!(w.team_log().matches("T1: its ship exited with code 1").count(), 3, "{}", w.team_log());
}
