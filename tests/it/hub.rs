//! Where the hub is, its format, its indexes and its settings.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{World, column, race, write};

#[test]
fn no_read_and_no_refused_write_creates_the_hub() {
    let w = World::new();
    let reads = [
        "",
        "who --all",
        "inbox",
        "doctor --repair",
        "mux doctor",
        "config list",
        "attach --show",
        "unit prune",
        "admin gc",
        "mail search x",
    ];
    for read in reads {
        w.cmd(&format!("legion {read}")).ok();
    }
    w.cmd("fleet").ok();
    w.cmd("legion send --from council --to nobody --body x").fails(1, "unknown-unit");
    w.cmd("legion unit register").by("../x").fails(1, "bad-name");
    w.cmd("legion unit register --handle council").fails(1, "reserved-name");
    assert!(!w.hub.exists());
}

#[test]
fn the_hub_is_the_flag_then_the_variable_then_the_state_directory() {
    let w = World::new();
    let root = |command: crate::support::Cmd| command.json()["hubRoot"].clone();
    assert_eq!(root(w.cmd("legion mux --root ../other doctor")), json!(w.home.join("other")));
    assert_eq!(root(w.cmd("legion mux doctor")), json!(w.hub));
    let unset = || w.cmd("legion mux doctor").env("LEGION_ROOT", "");
    assert_eq!(root(unset().env("XDG_STATE_HOME", "/state")), "/state/legion");
    assert_eq!(root(unset()), json!(w.home.join(".local/state/legion")));
}

#[test]
fn racing_first_writers_make_one_private_hub() {
    let w = World::new();
    race(8, |n| w.register(&[&format!("unit{n}")]));
    assert_eq!(w.cmd("legion").json()["units"], 8);
    assert_eq!(fs::metadata(&w.hub).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_newer_format_is_refused_untouched_and_status_still_exits_0() {
    let w = World::new();
    write(&w.hub.join("format"), "2\n");
    for command in ["who", "unit register", "doctor --repair", "config set setup x"] {
        w.cmd(&format!("legion {command}")).fails(1, "newer-format");
    }
    assert!(w.cmd("legion").ok().stderr.contains("format 2"));
    assert_eq!(fs::read_dir(&w.hub).unwrap().count(), 1);
}

#[test]
fn somebody_elses_directory_is_not_made_a_hub() {
    let w = World::new();
    assert!(w.cmd("legion unit register --space .").fails(1, "not-a-hub").contains("readme"));
    assert_eq!(w.sh("git status --porcelain"), "");
}

fn conversation() -> (World, String) {
    let w = World::new();
    w.register(&["ada"]);
    w.cmd("legion unit register --handle bo").by("b-1").ok();
    let id = w.send("ada", "bo", "question");
    w.cmd(&format!("legion send --reply-to {id} --body answer")).by("bo").ok();
    (w, id)
}

#[track_caller]
fn assert_whole(w: &World, thread: &str) {
    assert_eq!(
        column(&w.cmd(&format!("legion mail thread {thread}")).by("bo").json(), "body"),
        ["question", "answer"]
    );
    assert_eq!(column(&w.cmd("legion who").json(), "handle"), ["ada", "bo"]);
    w.cmd("legion doctor").ok();
}

#[test]
fn indexes_that_are_gone_or_predate_a_reboot_are_rebuilt_by_the_next_command() {
    let (w, thread) = conversation();
    fs::remove_dir_all(w.hub.join("index")).unwrap();
    assert_whole(&w, &thread);
    w.sh("cd ../hub/index; rm -r threads handles roster; ln -sfn an-earlier-boot boot");
    assert_whole(&w, &thread);
}

#[test]
fn doctor_finds_damaged_indexes_and_repair_rebuilds_them() {
    let (w, thread) = conversation();
    w.sh("cd ../hub; chmod 755 .; rm -r index/threads index/roster; for f in index/messages/*/*; do rm $f; echo junk >$f; done");
    let found = w.cmd("legion doctor").run();
    assert_eq!(found.code, Some(1));
    assert!(
        found.stdout.contains("2 messages missing") && found.stdout.contains("2 units missing"),
        "{found:?}"
    );
    assert!(column(&w.cmd("legion doctor --repair").json(), "status").iter().all(|status| status == "ok"));
    assert_whole(&w, &thread);
}

#[test]
fn one_damaged_record_costs_one_unit() {
    let (w, _) = conversation();
    write(&w.hub.join("units/ada/unit.json"), "{");
    let listed = w.cmd("legion who --format json").ok();
    assert_eq!(column(&listed.json(), "handle"), ["bo"]);
    assert!(listed.stderr.contains("units/ada/unit.json is damaged"));
    w.register(&["cy"]);
}

#[test]
fn a_repositorys_settings_override_the_hubs() {
    let w = World::new();
    w.cmd("legion config set checks 'cargo test' '[ -f x ]'").ok();
    assert_eq!(w.cmd("legion config get checks").json()["value"], json!(["cargo test", "[ -f x ]"]));
    write(&w.repo.join(".legion.yaml"), "\u{feff}Checks: make\r\n\r\n");
    assert_eq!(w.cmd("legion config get CHECKS").json()["value"], json!(["make"]));

    assert!(w.cmd("legion config set retension 1d").fails(1, "bad-settings").contains("\"retention\""));
    w.cmd("legion config set retention soon").fails(1, "bad-settings");
    write(&w.repo.join(".legion.yaml"), "stup: x\n");
    let said = w.spawning("ada", "true").fails(1, "bad-settings");
    assert!(said.contains(".legion.yaml") && said.contains("\"setup\""), "{said}");
}
