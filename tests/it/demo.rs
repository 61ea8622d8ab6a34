//! `fleet demo`.

use serde_json::json;

use crate::support::World;

#[test]
fn the_demo_catches_three_faults_with_only_git_and_a_shell_and_leaves_nothing() {
    let w = World::new();
    w.sh("mkdir ../tmp");
    let path = w.path_with_only(&["git", "sh", "grep", "sleep", "cat"]);
    let result = w.cmd("fleet demo").env("PATH", path).env("TMPDIR", w.home.join("tmp")).json();
    assert_eq!(
        result,
        json!({"mux": "headless", "status": "dissolved", "landed": 3, "refused": 1, "sentBack": 1, "held": 1})
    );
    assert_eq!(w.sh("ls -A ../tmp"), "");
    assert!(!w.hub.exists());
}

#[test]
fn the_demo_runs_in_tmux_and_tells_what_happens() {
    let w = World::new();
    let ran = w.cmd("fleet demo --mux tmux").ok();
    assert!(
        ran.stdout.contains("$ fleet run plan.yaml") && ran.stdout.contains("status: dissolved"),
        "{ran:?}"
    );
    assert!(
        ran.stderr.contains("sale was held at landing") && ran.stderr.contains("sale landed on main"),
        "{ran:?}"
    );
}
