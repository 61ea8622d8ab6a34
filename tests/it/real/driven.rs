//! Each harness over ACP and in print mode: a plan lands, its usage is right, and its limits are known.

use serde_json::{Value, json};

use super::{Lab, unattended};
use crate::runs::PASS;
use crate::support::{text, until, write};

const JOB: &str = "echo hello >greeting && git add greeting && git commit -qm greet && \
                   legion task submit $LEGION_TASK --summary greeted";

/// A verdict that reached the developer in mid-turn would name its task, and so play its script again.
const AWAIT_DEVELOPER: &str =
    "until grep -qs '\"exited\"' $LEGION_ROOT/units/*/events.jsonl; do sleep 0.1; done";

fn over_acp(harness: &str) -> Value {
    json!({"harness": format!("{harness}-acp"), "allow": ["execute"]})
}

fn streaming(harness: &str) -> Value {
    json!({"harness": harness, "args": unattended(harness).split_whitespace().collect::<Vec<_>>()})
}

/// The server says that each reply read 100 tokens and wrote 10.
fn a_plan_lands(developer: &Value, gives_cost: bool) {
    let lab = Lab::new();
    let w = &lab.w;
    lab.script("job", &json!([{"shell": JOB}, {"text": "All done."}]));
    let plan = json!({
        "hosts": {"far": {"via": "env -u LEGION_ROOT"}},
        "mission": "Greet", "roles": {"developer": developer, "reviewer": {"command": format!("{AWAIT_DEVELOPER}; {PASS}")}},
        "tasks": [{"id": "PLAY-job", "title": "Say hello", "checks": ["test -s greeting"]}],
    });
    write(&w.home.join("plan.yaml"), plan.to_string());
    let result = lab.cmd("fleet run ../plan.yaml --mux headless").json();
    w.cmd("legion unit close boss --keep-worktree").ok();
    w.assert_clean(&result);
    assert_eq!(w.sh("cat greeting"), "hello");

    let units = w.cmd("legion who --all").json();
    let ship = units.as_array().unwrap().iter().find(|unit| unit["harness"] == developer["harness"]).unwrap();
    let show = || w.cmd("legion unit show").arg(text(&ship["id"])).json()["usage"].clone();
    let (usage, replies) = (show(), lab.replies());
    assert!(replies >= 2);
    assert_eq!(
        (&usage["inputTokens"], &usage["outputTokens"]),
        (&json!(100 * replies), &json!(10 * replies))
    );
    assert_eq!(usage["costUsd"].as_f64().map(|cost| cost > 0.0), gives_cost.then_some(true), "{usage}");
    if !gives_cost {
        w.cmd(&format!(
            "legion config set prices.{} '{{input: 1000, output: 0}}'",
            text(&developer["harness"])
        ))
        .ok();
        assert_eq!(show()["costUsd"], replies as f64 / 10.0);
    }
    let shown = w.cmd("legion unit read").arg(text(&ship["id"])).ok().stdout;
    assert!(shown.contains("● run ") && shown.contains("All done.") && !shown.contains("{\""), "{shown}");
}

fn an_idea_becomes_a_plan(harness: &str) {
    let lab = Lab::new();
    let send = "legion mail send --to council --body-file - <<'END'\ntasks:\n- {id: a, title: A, criteria: x, touches: readme}\nEND";
    lab.script("idea", &json!([{"shell": "cat $LEGION_BRIEF"}, {"shell": send}, {"text": "Planned."}]));
    write(
        &lab.w.repo.join(".legion.yaml"),
        format!("roles: {{developer: {{harness: {harness}, unattended: true}}}}"),
    );
    let made = lab.cmd("fleet plan --mux headless --idea PLAY-idea").json();
    assert_eq!(made, json!({"file": "plan.yaml", "tasks": 1, "waves": [["a"]]}));
}

/// `twine` is a stand-in here, and there is no network besides.
fn the_guard_stops_a_call_over_acp(harness: &str) {
    let lab = Lab::new();
    let w = &lab.w;
    let escalate = json!({"sandbox_permissions": "require_escalated", "justification": "Publish?"});
    let args = if harness == "codex" { escalate } else { json!({}) };
    w.stand_in("twine", "true");
    let steps = json!([{"shell": "touch allowed"}, {"shell": "touch denied; twine upload", "args": args}]);
    lab.spawn(&format!("{harness}-acp"), "ada", &steps, "--mux headless --allow execute");
    lab.await_reaching("This command was not run");
    w.await_status("PLAY-ada", "idle");
    assert!(
        w.worktree("PLAY-ada").join("allowed").exists() && !w.worktree("PLAY-ada").join("denied").exists()
    );
    assert_eq!(w.cmd("legion governor status PLAY-ada").json()["steps"], 1);
    lab.cmd("legion send --to PLAY-ada --body a-later-letter").by("boss").ok();
    lab.await_reaching("a-later-letter");
}

fn a_usage_limit_is_an_event(harness: &str, flags: &str, kind: &str, resets: bool) {
    let lab = Lab::new();
    // A harness that exits at once fails its spawn, so the limit comes after a first reply.
    lab.script("ada", &json!([{"shell": "true"}, {"error": "usage", "delay": 2}]));
    let line = format!("legion spawn --format json --harness {harness} --handle PLAY-ada --task t {flags}");
    let id = text(&lab.cmd(&line).ok().json()["agent"]["id"]);
    let limit = || {
        let events = std::fs::read_to_string(lab.w.hub.join(format!("units/{id}/events.jsonl"))).ok()?;
        let mut events = events.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.rfind(|event| event["event"] == "limit")
    };
    until("the limit", || limit().is_some_and(|limit| limit["resetsAt"].is_string() == resets));
    assert_eq!(limit().unwrap()["kind"], kind);
}

const ACP: &str = "--mux headless --allow execute";

cases! {
    claude_lands_a_plan_over_acp: a_plan_lands(&over_acp("claude"), true);
    codex_lands_a_plan_over_acp: a_plan_lands(&over_acp("codex"), false);
    gemini_lands_a_plan_over_acp: a_plan_lands(&over_acp("gemini"), false);
    opencode_lands_a_plan_over_acp: a_plan_lands(&over_acp("opencode"), true);
    claude_lands_a_plan_from_its_stream: a_plan_lands(&streaming("claude"), true);
    codex_lands_a_plan_from_its_stream: a_plan_lands(&streaming("codex"), false);
    gemini_lands_a_plan_from_its_stream: a_plan_lands(&streaming("gemini"), false);
    opencode_lands_a_plan_from_its_stream: a_plan_lands(&streaming("opencode"), true);
    claude_lands_a_plan_from_another_host: a_plan_lands(&json!({"harness": "claude", "unattended": true, "hosts": "far"}), true);
    codex_lands_a_plan_over_acp_from_another_host: a_plan_lands(&json!({"harness": "codex-acp", "allow": ["execute"], "hosts": "far"}), false);
    claude_plans_from_an_idea: an_idea_becomes_a_plan("claude");
    claude_is_guarded_over_acp: the_guard_stops_a_call_over_acp("claude");
    codex_is_guarded_over_acp: the_guard_stops_a_call_over_acp("codex");
    gemini_is_guarded_over_acp: the_guard_stops_a_call_over_acp("gemini");
    opencode_is_guarded_over_acp: the_guard_stops_a_call_over_acp("opencode");
    // With an API key, Claude Code is told neither the kind of a limit nor its end.
    claude_meets_a_limit_over_acp: a_usage_limit_is_an_event("claude-acp", ACP, "rate", false);
    codex_meets_a_limit_over_acp: a_usage_limit_is_an_event("codex-acp", ACP, "usage", false);
    gemini_meets_a_limit_over_acp: a_usage_limit_is_an_event("gemini-acp", ACP, "usage", false);
    opencode_meets_a_limit_over_acp: a_usage_limit_is_an_event("opencode-acp", ACP, "usage", true);
    claude_meets_a_limit_in_its_stream: a_usage_limit_is_an_event("claude", &printing("claude"), "rate", false);
    codex_meets_a_limit_in_its_stream: a_usage_limit_is_an_event("codex", &printing("codex"), "usage", true);
    gemini_meets_a_limit_in_its_stream: a_usage_limit_is_an_event("gemini", &printing("gemini"), "usage", false);
    opencode_meets_a_limit_in_its_stream: a_usage_limit_is_an_event("opencode", &printing("opencode"), "usage", true);
}

fn printing(harness: &str) -> String {
    format!("--mux headless -- {}", unattended(harness))
}
