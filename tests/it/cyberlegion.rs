//! What scripts that were written for cyberlegion read and set.

use serde_json::json;

use crate::support::{LEGION, World, text};

#[test]
fn results_have_its_keys_beside_ours() {
    let w = World::new();
    let spawned = w.spawning("ada", "echo ready; cat").args("--task 'mend it'").json();
    assert_eq!(std::fs::read_to_string(text(&spawned["agent"]["brief"])).unwrap(), "mend it");
    assert!(text(&spawned["launch"]).contains("'echo ready; cat'"), "{spawned}");

    w.await_output("ada", "ready");
    let read = w.cmd("legion unit read legion/ada").json();
    assert_eq!(
        json!([read["ref"], read["pane"], read["output"], read["text"]]),
        json!(["legion/ada", "%0", "ready", "ready"])
    );
    for verb in ["focus", "nudge"] {
        let result = w.cmd(&format!("legion unit {verb} legion/ada")).json();
        assert_eq!(json!([result["ref"], result["pane"]]), json!(["legion/ada", "%0"]));
    }

    w.register(&["bo", "cy"]);
    let id = w.send("bo", "cy", "hello");
    let acked = w.cmd("legion mail ack").arg(&id).by("cy").json();
    assert_eq!(
        json!([acked["id"], acked["fromHandle"], acked["body"], acked["acked"]]),
        json!([id, "bo", "hello", [id]])
    );

    let closed = w.cmd("legion unit close ada").json();
    assert_eq!(
        json!([closed["agent"]["id"], closed["worktreeRoot"], closed["pane"], closed["closed"]]),
        json!([spawned["agent"]["id"], w.worktree("ada"), "%0", "ada"])
    );
}

#[test]
fn where_two_shapes_collide_its_own_is_given_under_its_name() {
    let w = World::new();
    w.sh(&format!("mkdir ../bin; ln -s '{LEGION}' ../bin/cyberlegion"));
    w.cmd("cyberlegion unit register --handle ada --harness claude").by("a1").ok();
    assert_eq!(w.cmd("legion").by("a1").json()["self"], "ada");
    assert_eq!(
        w.cmd("cyberlegion").by("a1").json()["self"],
        json!({"id": "a1", "handle": "ada", "harness": "claude"})
    );
    assert_eq!(w.cmd("cyberlegion").json()["self"], json!(null));

    let theirs = w.cmd("cyberlegion init --agent claude").json();
    let hook = &theirs["hooks"][0];
    assert_eq!(
        json!([theirs["harness"], hook["harness"], hook["status"]]),
        json!(["claude", "claude", "registered"])
    );
    assert_eq!(w.cmd("legion init --agent claude").json()[0]["event"], hook["vendorEvent"]);
}

#[test]
fn a_pin_to_another_version_is_said_not_to_hold() {
    let w = World::new();
    let init = |pin: &str| w.cmd("legion init --agent claude --pin").arg(pin).ok().stderr;
    assert!(init("9.9.9").contains("not pinned to 9.9.9"));
    assert!(!init(env!("CARGO_PKG_VERSION")).contains("pinned"));
    assert!(w.sh("cat .claude/settings.json").contains("legion hook"));
}

#[test]
fn its_variables_count_where_ours_are_unset_and_its_identity_is_not_passed_on() {
    let w = World::new();
    w.register(&["ada", "bo"]);
    let doctor = || w.cmd("legion mux doctor").env("CYBERLEGION_AGENT_ID", "ada");
    assert_eq!(doctor().json()["selfId"], "ada");
    assert_eq!(doctor().by("bo").json()["selfId"], "bo");
    let other = w.home.join("other");
    assert_eq!(doctor().env("CYBERLEGION_ROOT", &other).json()["hubRoot"], json!(w.hub));
    assert_eq!(
        doctor().env("CYBERLEGION_ROOT", &other).env("LEGION_ROOT", "").json()["hubRoot"],
        json!(other)
    );

    let pane = w.open_pane("default");
    let named = || doctor().inside(&pane).env("CYBERLEGION_MUX", "tmux").env("CYBERLEGION_MUX_PANE", "%7");
    assert_eq!(named().json()["pane"], pane.id);
    assert_eq!(named().env("TMUX_PANE", "").json()["pane"], "%7");

    let spawn =
        w.spawning("cy", "echo \"id=$CYBERLEGION_AGENT_ID.\"; sleep 600").env("CYBERLEGION_AGENT_ID", "ada");
    let agent = &spawn.env("CYBERLEGION_MUX", "headless").json()["agent"];
    assert_eq!(json!([agent["spawnedBy"], agent["pane"]["mux"]]), json!(["ada", "headless"]));
    w.await_output("cy", "id=.");
}
