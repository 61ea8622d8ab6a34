//! Units in tmux.

use serde_json::{Value, json};

use crate::support::{World, column, text, until};

const ECHO: &str = "echo ready; while read -r line; do echo \"got $line\"; done";

#[test]
fn each_placement_opens_where_it_says_and_leaves_the_focus() {
    let w = World::new();
    let mine = w.open_pane("default");
    let place = |pane: &str| {
        w.tmux(&format!(
            "display -p -t {pane} '#{{session_id}} #{{window_id}} #{{pane_at_left}}#{{pane_at_top}}'"
        ))
    };
    let open = |handle, at| {
        place(&text(&w.spawning(handle, "cat").arg("--at").arg(at).inside(&mine).json()["pane"]))
    };
    assert_eq!(open("a", "pane:right"), "$0 @0 01");
    assert_eq!(open("b", "pane:down"), "$0 @0 10");
    assert_eq!(open("c", "tab"), "$0 @1 11");
    assert_eq!(open("d.e", "workspace"), "$1 @2 11");
    let focused = || w.tmux("display -p -t '$0:' '#{pane_id}'");
    assert_eq!(focused(), mine.id);
    w.cmd("fleet jump c").inside(&mine).ok();
    assert_eq!(focused(), "%3");
    w.cmd("legion unit focus a").inside(&mine).ok();
    assert_eq!(focused(), "%1");
}

#[test]
fn a_ring_types_one_fixed_line_and_never_the_body() {
    let w = World::new();
    w.register(&["boss"]);
    assert!(w.spawning("ada", ECHO).ok().stderr.contains("attach -t"));
    assert_eq!(w.cmd("legion send --to ada --body quiet --no-nudge").by("boss").json()["rung"], false);
    assert_eq!(w.cmd("legion send --to ada --subject secret --body secret").by("boss").json()["rung"], true);
    w.cmd("legion unit nudge ada --message").arg("!rm #{pid}\nthen\x03 this;").ok();
    let screen = w.await_output("ada", "got [council] !rm #{pid} then\\u{3} this;");
    assert_eq!(screen.matches("got [legion] You have new mail").count(), 1);
    assert!(!screen.contains("secret"));
    assert_eq!(w.cmd("legion unit read ada --lines 1").ok().stdout.lines().count(), 1);
}

#[test]
fn nothing_is_typed_at_a_shell_prompt_and_the_mail_is_still_stored() {
    let w = World::new();
    w.register(&["boss"]);
    w.spawning("spawned", "PS1='prompt> ' exec sh -i").ok();
    w.await_output("spawned", "prompt>");
    w.cmd("legion unit register --handle person").inside(&w.open_pane("default")).ok();
    w.spawning("asking", "printf 'Overwrite? '; read -r _").ok();
    w.await_output("asking", "Overwrite");
    for handle in ["spawned", "person", "asking"] {
        let sent = w.cmd(&format!("legion send --to {handle} --body x --format json")).by("boss").ok();
        assert!(sent.stderr.contains("doorbell") && sent.json()["rung"] == false, "{sent:?}");
        assert!(!w.cmd(&format!("legion unit read {handle}")).ok().stdout.contains("mail"));
        assert_eq!(w.bodies(handle, ""), ["x"]);
    }
}

#[test]
fn standing_mail_rings_whoever_claimed_it() {
    let w = World::new();
    w.sh("legion unit register --standing --handle operator");
    w.spawning("ada", &format!("legion unit claim operator; {ECHO}")).args("--grant operator").ok();
    w.await_output("ada", "ready");
    w.cmd("legion send --from council --to operator --body x").ok();
    assert!(w.await_output("ada", "got ").contains("--owner operator"));
}

#[test]
fn a_reissued_pane_id_inherits_no_identity_keystroke_or_kill() {
    let w = World::new();
    w.register(&["boss"]);
    // It outlives its server, so only the pane's identity stands between it and the next `%0`.
    assert_eq!(w.spawning("ada", "trap '' HUP; echo ready; sleep 600").json()["pane"], "%0");
    w.await_output("ada", "ready");
    let first = w.open_pane("other");
    w.cmd("legion unit register --handle bo").inside(&first).ok();
    assert_eq!(w.cmd("legion").inside(&first).json()["self"], "bo");

    w.kill_tmux("default");
    let reissued = w.open_pane("default");
    assert_eq!((reissued.id.as_str(), first.id.as_str()), ("%0", "%0"));
    assert_eq!(w.cmd("legion").inside(&reissued).json()["self"], "council");
    assert_eq!(w.cmd("legion send --to ada --body x").by("boss").json()["rung"], false);
    w.cmd("legion unit read ada").fails(1, "pane-gone");
    w.cmd("legion unit close ada").ok();
    assert!(!w.tmux("capture-pane -p -t %0").contains("mail"));
    assert_eq!(w.status("bo"), "active");
}

#[test]
fn a_server_started_by_one_units_spawn_passes_its_identity_to_nobody() {
    let w = World::new();
    w.register(&["a"]);
    let report = "legion --format json >$HOME/b.tmp; env >$HOME/env; mv $HOME/b.tmp $HOME/b; cat";
    w.spawning("b", report).by("a").env("CLAUDECODE", "1").env("CLAUDE_CODE_SESSION_ID", "c1").ok();
    w.cmd("tmux new-window")
        .arg("legion --space $HOME/hub --format json >$HOME/w.tmp; mv $HOME/w.tmp $HOME/window")
        .ok();
    for (file, expected) in [("b", "b"), ("window", "council")] {
        until("the report", || w.home.join(file).exists());
        assert_eq!(
            serde_json::from_str::<Value>(&w.sh(&format!("cat ../{file}"))).unwrap()["self"],
            expected
        );
    }
    assert!(!w.sh("cat ../env; tmux show-environment -g").contains("CLAUDE"));
    assert!(!w.tmux("show-environment -g").replace("LEGION_CLOCK", "").contains("LEGION"));
}

#[test]
fn prune_marks_a_closed_pane_and_nothing_while_tmux_fails() {
    let w = World::new();
    let (kept, closed) = (w.open_pane("default"), w.open_pane("default"));
    w.cmd("legion unit register --handle kept").inside(&kept).ok();
    w.cmd("legion unit register --handle closed").inside(&closed).ok();
    w.spawning("spawned", "cat").ok();
    w.tmux(&format!("kill-pane -t {}", closed.id));

    w.stand_in("tmux", "echo 'error connecting (Operation not permitted)' >&2; exit 1");
    assert_eq!(w.cmd("legion unit prune").json(), json!([]));
    assert_eq!(column(&w.cmd("legion who --reconcile").json(), "status"), ["unknown", "unknown", "active"]);
    w.sh("rm ../bin/tmux");
    assert_eq!(column(&w.cmd("legion unit prune").json(), "handle"), ["closed"]);
}

#[test]
fn the_last_screen_and_the_exit_code_outlive_the_pane() {
    let w = World::new();
    w.spawning("ada", "echo last words; read -r _; exit 7").ok();
    w.cmd("legion unit nudge ada").ok();
    w.await_status("ada", "exited");
    assert_eq!(w.cmd("legion unit show ada").json()["exitCode"], 7);
    assert!(w.cmd("legion unit read ada").ok().stdout.contains("last words"));
}

#[test]
fn attach_binds_the_councils_pane_until_it_is_cleared() {
    let w = World::new();
    let pane = w.open_pane("default");
    w.cmd("legion attach").fails(1, "no-pane");
    w.cmd("legion attach").inside(&pane).ok();
    assert_eq!(w.cmd("legion attach --show").json()["mainPane"], pane.id);
    assert_eq!(w.cmd("legion attach --clear").json()["mainPane"], Value::Null);
    assert_eq!(w.cmd("legion mux mode").inside(&pane).json()["mode"], "tmux");
    assert_eq!(w.cmd("legion mux mode").json()["mode"], "none");
}

#[test]
fn parallel_spawns_from_outside_share_one_new_session() {
    let w = World::new();
    crate::support::race(6, |n| w.spawning(&format!("w{n}"), "cat").ok());
    assert_eq!(w.tmux("list-sessions -F '#{session_name} #{session_windows}'"), "legion 6");
}

#[test]
fn the_councils_notice_goes_to_whoever_watches_its_pane() {
    let w = World::new();
    w.register(&["ada"]);
    let (main, elsewhere) = (w.open_pane("default"), w.open_pane("default"));
    w.cmd("legion attach").inside(&main).ok();
    w.tmux("set -g display-time 600000");
    for (name, pane, clients) in [("near", &main, 1), ("far", &elsewhere, 2)] {
        w.tmux(&format!("-L outer new-session -d -s {name} 'TMUX= tmux attach -t {}'", pane.id));
        until("a client", || w.tmux("list-clients").lines().count() == clients);
    }
    w.send("ada", "council", "look");
    until("the notice", || w.tmux("-L outer capture-pane -p -t near").contains("new mail for council"));
}
