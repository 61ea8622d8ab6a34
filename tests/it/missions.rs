//! `fleet missions` and `fleet jump`.

use serde_json::json;

use crate::support::{World, column};

#[test]
fn missions_show_git_and_mail_state_with_those_in_need_first() {
    let w = World::new();
    w.spawn("ada", "git commit -q --allow-empty -m one; touch a b; echo ready; sleep 600");
    w.await_output("ada", "ready");
    w.spawn("bo", "exit 3");
    w.await_status("bo", "exited");
    w.cmd("legion unit register --handle far").by("far").dir(&w.home).ok();
    w.cmd("legion unit register --standing --handle operator").ok();
    w.send("far", "ada", "hello");

    let ships = w.cmd("fleet").json();
    assert_eq!(column(&ships, "handle"), ["bo", "ada", "far"]);
    assert_eq!(json!([ships[0]["needsCouncil"], ships[0]["needs"]]), json!([true, ["exited with code 3"]]));
    let ada = &ships[1];
    assert_eq!(json!([ada["ahead"], ada["dirty"], ada["unread"], ada["repo"]]), json!([1, 2, 1, w.repo]));
    assert!(w.cmd("fleet missions --repo").dir(w.worktree("ada")).ok().stdout.ends_with("\n2 ships\n"));

    w.cmd("legion unit prune").ok();
    assert_eq!(column(&w.cmd("fleet missions").json(), "handle"), ["ada", "far"]);
}

#[test]
fn jump_prints_the_bare_path_of_a_ship_with_no_pane() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    assert_eq!(w.cmd("fleet jump legion/ada").ok().stdout, format!("{}\n", w.worktree("ada").display()));
    w.cmd("fleet jump nobody").fails(1, "unknown-unit");
}
