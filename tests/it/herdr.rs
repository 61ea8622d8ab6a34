//! The herdr backend, against a stand-in that replays recorded replies.

use serde_json::json;

use crate::support::{Cmd, World, fixture};

fn with_herdr() -> World {
    let w = World::with_boss();
    w.stand_in("herdr", &format!("exec {} \"$@\"", fixture("herdr").display()));
    w.sh(&format!("cp {} ../screen", fixture("screens/claude-idle.txt").display()));
    w
}

fn in_herdr(command: Cmd) -> Cmd {
    command
        .env("HERDR_ENV", "1")
        .env("HERDR_PANE_ID", "w1:p3")
        .env("HERDR_SOCKET_PATH", "/nowhere/herdr.sock")
}

#[test]
fn each_placement_uses_its_own_call_and_the_unit_runs() {
    let w = with_herdr();
    let calls = [
        ("workspace", "workspace create --label ada0 --cwd", "w1:p1"),
        ("tab", "tab create --workspace w1 --label ada1 --cwd", "w1:p2"),
        ("pane:down", "pane split w1:p3 --direction down --cwd", "w1:p3"),
    ];
    for (n, (at, call, pane)) in calls.into_iter().enumerate() {
        // The stand-in gives it no process group of its own, so it must end by itself.
        let spawned = in_herdr(w.spawning(&format!("ada{n}"), "legion send --to boss --body up"))
            .arg("--at")
            .arg(at)
            .json();
        assert_eq!(spawned["agent"]["pane"], json!({"mux": "herdr", "id": pane}));
        assert!(w.sh("cat ../herdr.log").contains(call));
        assert_eq!(w.cmd("legion mail await").by("boss").json()["fromHandle"], format!("ada{n}"));
        w.await_status(&format!("ada{n}"), "exited");
    }
    w.cmd("legion unit close ada2").ok();
    assert!(w.sh("cat ../herdr.log").contains("pane close w1:p3"));
}

#[test]
fn an_agent_is_rung_and_focused_unless_herdr_sees_it_blocked() {
    let w = with_herdr();
    in_herdr(w.cmd("legion unit register --handle ada --harness claude")).ok();
    w.sh("touch ../blocked");
    assert_eq!(w.status("ada"), "blocked");
    w.send("boss", "ada", "x");
    assert!(!w.sh("cat ../herdr.log; rm ../blocked").contains("send-"));
    w.send("boss", "ada", "x");
    w.cmd("fleet jump ada").ok();
    let acts = w.sh("grep -E 'send-|focus' ../herdr.log | cut -d' ' -f1-3");
    assert_eq!(
        acts,
        "pane send-text w1:p3\npane send-keys w1:p3\nworkspace focus w1\ntab focus w1:t1\nagent focus w1:p3"
    );
}

#[test]
fn a_stopped_server_is_unknown_and_a_missing_or_reused_pane_is_gone() {
    let w = with_herdr();
    in_herdr(w.cmd("legion unit register --handle ada --harness claude")).ok();
    assert_eq!(in_herdr(w.cmd("legion")).json()["self"], "ada");
    for (sign, status) in [("down", "unknown"), ("gone", "exited"), ("reused", "exited")] {
        w.sh(&format!("touch ../{sign}"));
        assert_eq!(w.status("ada"), status);
        assert_ne!(in_herdr(w.cmd("legion")).json()["self"], "ada");
        w.send("boss", "ada", "x");
        assert!(!w.sh(&format!("rm ../{sign}; cat ../herdr.log")).contains("send-"));
    }
}
