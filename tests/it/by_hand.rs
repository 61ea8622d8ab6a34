//! Ships that are spawned by hand, under the commands that also serve a run.

use serde_json::json;

use crate::support::{World, text, until, write};

const IDLE: &str = "sleep 600";

fn with_ada() -> World {
    let w = World::new();
    w.spawning("ada", IDLE).args("--mux headless --task").arg("\n# Fix the login\nMore words.").ok();
    w.cmd("sh -ec 'echo one >done; git add done; git commit -qm work'").dir(w.worktree("ada")).ok();
    w
}

#[test]
fn its_handle_serves_for_diff_tell_stop_resume_and_land() {
    let w = with_ada();
    write(&w.worktree("ada").join("draft"), "two\n");
    let diff = text(&w.cmd("fleet diff ada").json()["diff"]);
    assert!(diff.contains("+one") && diff.contains("+two"), "{diff}");

    w.cmd("fleet tell ada 'Use bcrypt'").ok();
    assert_eq!(w.cmd("legion inbox").by("ada").json()[1]["kind"], "council_order");

    w.cmd("fleet stop ada").ok();
    assert_eq!(w.status("ada"), "exited");
    w.cmd("fleet resume ada").ok();
    assert_ne!(w.status("ada"), "exited");

    assert_eq!(w.cmd("fleet land ada --check true").json()["landed"], json!(["legion/ada"]));
    assert_eq!(w.sh("ls"), "done\nreadme");
    assert!(w.cmd("fleet cancel ada").fails(1, "unknown-task").contains("unit close ada"));
}

#[test]
fn its_mission_gate_and_leash_are_shown_at_any_width() {
    let w = with_ada();
    assert_eq!(w.cmd("fleet").json()["ships"][0]["title"], "Fix the login");
    for width in ["80", "300"] {
        let table = w.cmd("fleet missions --format table").env("COLUMNS", width).ok().stdout;
        for word in ["HANDLE", "MISSION", "GATE", "LEASH", "AHEAD", "Fix the login"] {
            assert!(table.contains(word), "{word} at {width}:\n{table}");
        }
        assert_eq!(table.contains("OVERLAPS"), width == "300", "{table}");
    }
}

#[test]
fn its_questions_are_notified_by_the_persons_own_command() {
    let w = with_ada();
    write(&w.repo.join(".legion.yaml"), "notify: cat >>$HOME/notified");
    write(&w.worktree("ada").join(".legion.yaml"), "notify: touch $HOME/planted");
    let as_ada = |line: &str| w.cmd(line).by("ada").dir(w.worktree("ada"));
    let notified = || std::fs::read_to_string(w.home.join("notified")).unwrap_or_default();

    as_ada("legion send --to council --body 'For the record'").ok();
    as_ada("legion send --to council --requires-action --body 'Which hash?'").ok();
    until("the question", || notified().contains("ada asks: Which hash?"));

    // Its own branch is no target, so this asks to land on the one that it was cut from.
    as_ada("fleet land legion/ada --check true").fails(3, "needs-decision");
    let asked =
        format!("ada wants to merge legion/ada ({}) into main.", w.sh("git rev-parse --short=12 legion/ada"));
    until("the request", || notified().contains(&asked));
    assert_eq!(w.cmd("fleet needs").json()[1]["question"], asked);

    w.register(&["bo"]);
    w.cmd("legion team form --member ada=developer --member bo=reviewer --check true").ok();
    w.cmd("legion task add --title Hash --assign developer").ok();
    as_ada("legion task claim T1").ok();
    as_ada("legion task block T1 --reason 'How many rounds?'").ok();
    until("the block", || notified().contains("T1 is blocked: How many rounds?"));
    assert!(!notified().contains("For the record") && !w.home.join("planted").exists());
}

#[test]
fn a_setting_that_a_project_overrides_is_said_to_be() {
    let w = World::new();
    write(&w.repo.join(".legion.yaml"), "roles: {developer: {harness: claude}}");
    let said = w.cmd("legion config set roles.developer.model opus").ok().stderr;
    assert!(said.contains(".legion.yaml overrides roles.developer.model"), "{said}");
    assert_eq!(w.cmd("legion config set roles.tester.model opus").ok().stderr, "");
}

#[test]
fn a_built_in_persona_is_tuned_as_a_copy() {
    let w = World::new();
    for name in ["Pod", "operator", "reviewer"] {
        w.cmd(&format!("fleet crew tune {name} --model opus")).ok();
        w.cmd(&format!("fleet crew tune {name} --effort high")).ok();
        let tuned = w.cmd(&format!("legion agent resolve {name}")).json();
        assert_eq!((&tuned["model"], &tuned["effort"]), (&json!("opus"), &json!("high")));
    }
    assert!(w.sh("cat .agents/skills/pod/SKILL.md").contains("You are Pod"));
}
