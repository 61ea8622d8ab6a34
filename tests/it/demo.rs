//! `fleet demo`.

use serde_json::json;

use crate::support::World;

#[test]
fn the_demo_does_the_job_in_tmux_or_without_and_leaves_nothing() {
    let w = World::new();
    let scratch = w.home.join("t");
    std::fs::create_dir(&scratch).unwrap();
    for (mux, path) in [("tmux", w.path()), ("headless", w.path_with_only(&["git", "sh", "sed"]))] {
        let result = w
            .cmd("fleet demo")
            .env("PATH", path)
            .env("TMPDIR", &scratch)
            .env("CLAUDECODE", "1")
            .by("outsider")
            .json();
        assert_eq!(result, json!({"mux": mux, "commits": 3, "replies": 3}));
        assert_eq!(scratch.read_dir().unwrap().count(), 0);
    }
    assert!(!w.hub.exists());
}
