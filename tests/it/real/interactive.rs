//! Full-screen agents in tmux.

use serde_json::{Value, json};

use super::Lab;
use crate::support::{text, until};

const ADA: &str = "PLAY-ada";

fn spawn(harness: &str, steps: &Value) -> (Lab, String) {
    let lab = Lab::new();
    let flags = if harness == "claude" { "-- --permission-mode manual" } else { "" };
    let spawned = lab.spawn(harness, "ada", steps, flags);
    let pane = text(&spawned["pane"]);
    if harness == "codex" {
        // The person's part: Codex wants every hook reviewed, and a spawn never answers for them.
        assert_eq!(spawned["state"], "blocked");
        lab.w.await_output(ADA, "Hooks need review");
        until("the hooks to be trusted", || {
            let open = lab.w.tmux(&format!("capture-pane -p -t {pane}")).contains("Hooks need review");
            open.then(|| lab.w.tmux(&format!("send-keys -t {pane} 2 Enter"))).is_none()
        });
    }
    lab.await_reaching("brief of ada");
    (lab, pane)
}

fn an_idle_agent_is_woken(harness: &str, types_nothing: bool) {
    let (lab, pane) = spawn(harness, &json!([{"text": "resting-now"}]));
    let w = &lab.w;
    let rest = || {
        until("the turn to end", || {
            w.status(ADA) == "idle" && w.sh("readlink ../hub/units/*/activity") == "idle"
        })
    };
    let send =
        |body: &str| lab.cmd(&format!("legion send --to {ADA} --body {body} --format json")).by("boss").ok();
    w.await_output(ADA, "resting-now");
    rest();
    let sent = send("wake-up-call");
    assert_eq!(sent.json()["rung"], true, "{sent:?}");
    lab.await_reaching("wake-up-call");

    rest();
    lab.cmd(&format!("legion unit clear {ADA}")).ok();
    rest();
    let sent = send("after-the-clear");
    assert_eq!(sent.json()["rung"], true, "{sent:?}");
    lab.await_reaching("after-the-clear");
    let fresh = &lab.requests()[lab.reached("after-the-clear").unwrap()];
    assert!(fresh.contains("[legion] You are PLAY-ada") && !fresh.contains("wake-up-call"));

    rest();
    w.tmux(&format!("send-keys -l -t {pane} 'half a thou'"));
    w.await_output(ADA, "half a thou");
    // A waiter that has yet to start takes the ring later.
    assert!(send("despite-the-draft").json()["rung"] == false || types_nothing);
    if types_nothing {
        lab.await_reaching("despite-the-draft");
    }
    assert!(
        w.await_output(ADA, "half a thou").contains("half a thou") && lab.reached("half a thou").is_none()
    );
}

fn an_agent_at_a_permission_dialog_gets_no_key(harness: &str) {
    let escalate = json!({"sandbox_permissions": "require_escalated", "justification": "Write a marker?"});
    let step = json!({"shell": "touch /var/tmp/legion-approved-$LEGION_UNIT", "args": if harness == "codex" { escalate } else { json!({}) }});
    let (lab, _) = spawn(harness, &json!([step]));
    let w = &lab.w;
    w.await_output(ADA, "1. ");
    w.await_status(ADA, "blocked");
    let requests = lab.requests().len();
    assert_eq!(lab.cmd(&format!("legion send --to {ADA} --body yes")).by("boss").json()["rung"], false);
    lab.cmd(&format!("legion unit nudge {ADA} --message y")).fails(1, "not-typed");
    assert!(!w.cmd(&format!("legion unit read {ADA}")).ok().stdout.contains("new mail"));
    assert_eq!((w.status(ADA).as_str(), lab.requests().len()), ("blocked", requests));
    assert!(text(&w.cmd("fleet missions").json()[0]["needs"][0]).starts_with("asks"));
}

cases! {
    claude_is_woken: an_idle_agent_is_woken("claude", true);
    codex_is_woken: an_idle_agent_is_woken("codex", true);
    gemini_is_woken: an_idle_agent_is_woken("gemini", false);
    claude_at_a_dialog_gets_no_key: an_agent_at_a_permission_dialog_gets_no_key("claude");
    codex_at_a_dialog_gets_no_key: an_agent_at_a_permission_dialog_gets_no_key("codex");
    gemini_at_a_dialog_gets_no_key: an_agent_at_a_permission_dialog_gets_no_key("gemini");
}
