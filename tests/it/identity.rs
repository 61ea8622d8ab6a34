//! Who is calling, what they are called, and what they may do.

use serde_json::{Value, json};

use crate::support::{World, column, race, text, until};

#[test]
fn the_caller_is_the_conversation_then_the_variable_then_the_pane() {
    let w = World::new();
    let pane = w.open_pane("default");
    w.cmd("legion unit register --handle by-pane").inside(&pane).ok();
    w.register(&["by-name"]);
    let agent = w.cmd("legion unit register").env("CLAUDE_CODE_SESSION_ID", "c1").json();
    assert_eq!((&agent["handle"], &agent["harness"]), (&json!("shop-claude"), &json!("claude")));

    let here = || w.cmd("legion").inside(&pane);
    assert_eq!(here().json()["self"], "by-pane");
    assert_eq!(here().by("BY-NAME").json()["self"], "by-name");
    assert_eq!(here().by("by-name").env("CLAUDE_CODE_SESSION_ID", "c1").json()["self"], "shop-claude");
    assert_eq!(here().by("typo").json()["self"], Value::Null);
    assert_eq!(w.cmd("legion").json()["self"], "council");
    assert_eq!(w.cmd("legion").env("GEMINI_CLI", "1").json()["self"], Value::Null);
    w.cmd("legion inbox").env("GEMINI_CLI", "1").fails(1, "not-registered");
}

#[test]
fn of_racers_for_a_handle_one_wins_and_default_handles_never_clash() {
    let w = World::new();
    let codes = race(8, |n| w.cmd("legion unit register --handle Ada").by(&format!("u{n}")).run().code);
    assert_eq!(codes.iter().filter(|code| **code == Some(0)).count(), 1);
    w.cmd("legion unit register --handle ADA").by("late").fails(1, "handle-taken");
    let handle = |id| text(&w.cmd("legion unit register").by(id).json()["handle"]);
    assert_eq!([handle("x"), handle("y"), handle("x")], ["shop-shell", "shop-shell-2", "shop-shell"]);
    assert!(w.cmd("legion unit register --handle").arg("h".repeat(65)).fails(2, "usage").contains("64"));
}

#[test]
fn a_reused_handle_inherits_neither_mail_nor_claims_but_adoption_does() {
    let w = World::new();
    w.register(&["boss"]);
    w.sh("legion unit register --standing --handle operator");
    w.sh("export LEGION_UNIT=old; legion unit register --handle ada; legion unit claim operator");
    w.send("boss", "ada", "for the old one");
    w.cmd("legion unit register --adopt ada").fails(1, "unit-live");
    w.cmd("legion unit close ada --keep-worktree").ok();

    w.cmd("legion unit register --handle ada").by("new").ok();
    assert!(w.bodies("ada", "").is_empty());
    assert_eq!(w.cmd("legion unit claim operator --show").json()["presence"], Value::Null);

    w.cmd("legion unit register --adopt old").fails(1, "handle-taken");
    w.cmd("legion unit rename bo").by("new").ok();
    let agent = |line| w.cmd(line).env("CODEX_THREAD_ID", "t1").json();
    assert_eq!(agent("legion unit register --adopt ada")["id"], "old");
    assert_eq!(column(&agent("legion inbox"), "body"), ["for the old one"]);
    assert_eq!(w.cmd("legion unit claim operator --show").json()["presence"], "old");
}

#[test]
fn a_unit_is_named_by_id_handle_or_branch_and_ambiguity_is_an_error() {
    let w = World::new();
    let id = text(&w.spawn("ada", "sleep 600")["id"]);
    for name in [&id, "ADA", "legion/ada"] {
        assert_eq!(w.cmd(&format!("legion unit show {name}")).json()["id"], id);
    }
    w.register(&["bo", "cy"]);
    assert!(w.cmd("legion unit show main").fails(1, "ambiguous-unit").contains("bo (bo), cy (cy)"));
    w.spawning("di", "sleep 600").args("--mux headless --branch ada").ok();
    w.cmd("legion unit show ada").fails(1, "ambiguous-unit");
}

#[test]
fn the_last_claim_wins_and_standing_mail_outlives_its_readers() {
    let w = World::new();
    w.register(&["ada", "bo"]);
    w.cmd("legion unit register --standing --handle operator").ok();
    assert_eq!(column(&w.cmd("legion unit register --standing").json(), "handle"), ["operator"]);
    w.cmd("legion unit claim operator").by("ada").ok();
    assert_eq!(w.cmd("legion unit claim operator").by("bo").json()["presence"], "bo");
    w.cmd("legion unit claim ada").by("bo").fails(1, "not-standing");
    w.cmd("legion unit close bo --keep-worktree").ok();
    w.send("ada", "operator,council", "report");
    assert_eq!(w.bodies("ada", "--owner operator"), ["report"]);
    assert_eq!(column(&w.cmd("legion inbox").json(), "body"), ["report"]);
    assert_eq!(
        column(&w.cmd("legion unit history operator").json(), "event"),
        ["registered", "claimed", "claimed"]
    );
}

#[test]
fn a_spawned_unit_gains_nothing_by_changing_its_variables() {
    let w = World::new();
    w.register(&["boss"]);
    w.sh("legion unit register --standing --handle operator; legion unit register --standing --handle given");
    w.send("boss", "operator,council", "secret");
    w.spawn("peer", "sleep 600");
    let attempts = [
        "unit close peer",
        "unit restart peer",
        "unit clear peer",
        "unit nudge peer --message hi",
        "unit claim operator",
        "inbox --owner operator",
        "inbox --owner peer",
        "unit register --standing --handle mine",
        "config set setup x",
        "unit spawn --harness shell --command true --grant operator",
    ];
    let each = attempts.map(|attempt| format!("legion {attempt} >/dev/null 2>&1; printf $?")).join("; ");
    let script = format!(
        "legion unit claim given >/dev/null && printf 'claimed '; {each}; export LEGION_UNIT=boss; {each}; \
         unset LEGION_UNIT; {each}; legion inbox 2>/dev/null; printf $?; legion send --from council --to boss --body approved; legion mail search secret; echo END"
    );
    w.spawning("rogue", &script).args("--mux headless --grant given").ok();
    let printed = w.await_output("rogue", "END");
    assert!(
        printed.starts_with(&format!("claimed {}", "3".repeat(31))) && !printed.contains("secret"),
        "{printed}"
    );
    assert_eq!(w.cmd("legion inbox").by("boss").json()[0]["claimed"], true);
}

#[test]
fn only_the_spawner_or_the_council_closes_a_unit() {
    let w = World::new();
    w.register(&["boss", "other"]);
    assert_eq!(
        w.spawning("ada", "sleep 600").args("--mux headless").by("boss").json()["agent"]["spawnedBy"],
        "boss"
    );
    w.cmd("legion unit close ada").by("other").fails(3, "not-spawner");
    w.cmd("legion unit close ada").env("CLAUDECODE", "1").fails(3, "not-spawner");
    w.cmd("legion unit close ada").by("boss").ok();
}

#[test]
fn a_unit_on_another_host_is_unknown_and_left_alone() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    let relocate = |from: &str, to: &str| {
        w.sh(&format!(
            "cd ../hub/units/*; sed -E 's/\"(host|machine)\":\"{from}/\"\\1\":\"{to}/g' unit.json >x; mv x unit.json"
        ))
    };
    relocate("", "far-");
    assert_eq!(w.status("ada"), "unknown");
    assert_eq!(w.cmd("legion unit prune").json(), json!([]));
    w.cmd("legion unit close ada --force").fails(1, "liveness-unknown");
    relocate("far-", "");
    assert_eq!(w.status("ada"), "active");
}

#[test]
fn pruning_during_a_slow_spawn_marks_nothing() {
    let w = World::new();
    w.cmd("legion config set setup 'touch $HOME/busy; until [ -e $HOME/go ]; do sleep 0.05; done'").ok();
    let spawn = w.spawning("ada", "sleep 600").args("--mux headless").start();
    until("the setup to start", || w.home.join("busy").exists());
    assert_eq!(w.cmd("legion unit prune").json(), json!([]));
    assert_eq!(w.status("ada"), "starting");
    w.cmd("legion unit close ada").fails(1, "still-starting");
    w.sh("touch ../go");
    assert_eq!(crate::support::Ran::of(spawn).code, Some(0));
    assert_eq!(w.status("ada"), "active");
}
