//! Events from hooks, transcripts and screens, and from plain commands.

use serde_json::{Value, json};

use super::usage;
use crate::runs::WORK;
use crate::support::{World, fixture, payload, write};

impl World {
    /// Runs the hook of `ada` for a recorded event, with her transcript in the home directory.
    fn hook_of_ada(&self, name: &str, more: &Value) {
        let mut payload = payload(name, "talk");
        payload["transcript_path"] = self.home.join("transcript.jsonl").to_str().into();
        payload.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.cmd("legion hook --mail-only").by("ada").stdin(payload.to_string()).ok();
    }

    /// Runs a plan whose developer is `first` so many times, and then does its work. Returns the team's log.
    fn run_after(&self, times: usize, harness: &str, first: &str, mux: &str) -> String {
        let command = format!(
            "echo >>$HOME/launches; [ $(wc -l <$HOME/launches) -gt {times} ] || {{ {first}; }}\n{WORK}"
        );
        self.plan_for(&json!({"harness": harness, "command": command}));
        self.cmd("legion config set run.backoff 10ms").ok();
        self.cmd("legion config set run.patience 500ms").ok();
        self.assert_clean(&self.cmd(&format!("fleet run ../plan.yaml --mux {mux}")).json());
        self.team_log()
    }
}

fn reply(id: &str, output: u64) -> String {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output});
    format!("{}\n", json!({"type": "assistant", "message": {"id": id, "model": "big", "usage": usage}}))
}

#[test]
fn hooks_write_an_event_for_each_change_and_none_for_a_quiet_tool_call() {
    let w = World::new();
    w.register(&["ada"]);
    let transcript = w.home.join("transcript.jsonl");
    write(&transcript, reply("a", 1) + &reply("a", 5) + &reply("b", 5));
    let quiet = ["pre-tool-shell", "post-tool-shell-ok"];
    let turn = [
        &["session-start", "user-prompt-submit"],
        &quiet,
        &quiet,
        &["permission-request", "post-tool-shell-ok"],
    ];
    for name in turn.into_iter().flatten().chain(&["stop"]) {
        w.hook_of_ada(&format!("claude/{name}"), &Value::Null);
    }
    assert_eq!(w.event_names("ada"), "ready turnStarted waiting resumed turnEnded usage");

    write(&transcript, reply("a", 1) + &reply("a", 5) + &reply("b", 5) + &reply("b", 5) + &reply("c", 5));
    assert_eq!(w.usage("ada"), usage(300, 15, Value::Null));
    w.hook_of_ada("claude/user-prompt-submit", &Value::Null);
    w.hook_of_ada("claude/stop", &json!({"background_tasks": [{"status": "running"}]}));
    assert_eq!(w.status("ada"), "active");
    std::fs::remove_file(transcript).unwrap();
    w.cmd("legion config set prices.big '{input: 1000, cached: 100, output: 2000}'").ok();
    assert_eq!(w.usage("ada"), usage(300, 15, 0.087));
}

#[test]
fn a_turn_that_fails_at_a_limit_has_its_reset_time_from_the_transcript() {
    let w = World::new();
    w.register(&["ada"]);
    w.sh(&format!("tail -n 1 {} >../transcript.jsonl", fixture("limits/claude-usage.txt").display()));
    w.hook_of_ada("claude/session-start", &Value::Null);
    w.hook_of_ada("claude/stop-failure", &Value::Null);
    assert!(!w.event_names("ada").contains("limit"));
    w.hook_of_ada("claude/stop-failure", &json!({"error": "rate_limit"}));
    let last = w.events("ada").pop().unwrap();
    assert_eq!((&last["kind"], &last["resetsAt"]), (&json!("usage"), &json!("2026-12-26T22:03:21.000Z")));
}

#[test]
fn a_unit_from_before_there_were_events_has_its_status_and_its_tokens() {
    let w = World::new();
    w.register(&["ada"]);
    write(&w.home.join("transcript.jsonl"), reply("a", 5));
    for name in ["claude/session-start", "claude/permission-request"] {
        w.hook_of_ada(name, &Value::Null);
    }
    std::fs::remove_file(w.hub.join("units/ada/events.jsonl")).unwrap();
    assert_eq!((w.status("ada").as_str(), w.usage("ada")), ("blocked", usage(100, 5, Value::Null)));
    w.hook_of_ada("claude/stop", &Value::Null);
    assert_eq!((w.status("ada").as_str(), w.usage("ada")), ("idle", usage(100, 5, Value::Null)));
}

#[test]
fn a_command_is_at_a_limit_if_it_exits_75_or_ends_in_a_harnesss_error() {
    let wrapped =
        format!("cat {}; echo the wrapper is done; exit 0", fixture("printed/codex-overload.txt").display());
    for (first, met) in [("exit 75", "a usage limit or an outage"), (&wrapped, "an outage of its model")] {
        let log = World::new().run_after(4, "shell", first, "headless");
        assert_eq!(log.matches(&format!("met {met}")).count(), 4, "{log}");
    }
}

#[test]
fn a_task_about_rate_limits_is_no_outage() {
    let first = "echo 'Error: 429 Too Many Requests: usage limit, rate limit exceeded'; exit 1";
    let log = World::new().run_after(1, "shell", first, "headless");
    assert!(log.contains("exited with code 1") && !log.contains("met "), "{log}");
}

#[test]
fn a_limit_that_only_the_screen_shows_is_no_dialog_for_the_council() {
    let first = format!("grep . {}; exec sleep 600", fixture("screens/gemini-usage-limit.txt").display());
    let log = World::new().run_after(1, "gemini", &first, "tmux");
    assert!(log.contains("met a usage limit"), "{log}");
}

#[test]
fn a_limit_of_which_no_hook_tells_is_found_in_the_transcript() {
    let mut start = payload("codex/session-start", "talk");
    start["transcript_path"] = "TRANSCRIPT".into();
    let first = format!(
        "tail -n 2 {} >$HOME/rollout.jsonl; for event in SessionStart UserPromptSubmit; do \
         echo '{start}' | sed \"s#TRANSCRIPT#$HOME/rollout.jsonl#; s/SessionStart/$event/\" | legion hook --harness codex >/dev/null; done; \
         grep . {}; exec sleep 600",
        fixture("limits/codex-usage.txt").display(),
        fixture("screens/codex-idle.txt").display(),
    );
    let log = World::new().run_after(1, "codex", &first, "tmux");
    assert!(log.contains("met a usage limit, which ends at 2026-12-26T22:03:32"), "{log}");
}
