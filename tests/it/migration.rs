//! `legion admin migrate`.

use serde_json::json;

use crate::support::{World, column, write};

/// A cyberlegion hub at `../old`, with a read question, its unread answer and a torn file.
fn with_cyberlegion() -> World {
    let w = World::new();
    let put =
        |path: &str, value: serde_json::Value| write(&w.home.join("old").join(path), format!("{value:#}"));
    put("config.json", json!({"version": 1}));
    for (id, handle, status) in [("a1", "ada", "active"), ("b2", "Bo the builder", "exited")] {
        let times = ("2026-01-02T03:04:05.678Z", "2026-02-03T04:05:06.789Z");
        let agent = json!({"id": id, "handle": handle, "harness": "codex", "cwd": "/work", "worktree": null,
            "pane": {"mux": "tmux", "id": "%0"}, "status": status, "createdAt": times.0, "lastSeen": times.1});
        put(&format!("agents/{id}.json"), agent);
    }
    put(
        "inbox/b2/read/1767323045000-aaaaaa.json",
        json!({"id": "1767323045000-aaaaaa", "from": "a1", "fromHandle": "ada",
        "to": "b2", "body": "why?", "thread": "cart", "ts": 1767323045000u64, "sentAt": "2026-01-02T03:04:05.000Z"}),
    );
    put(
        "inbox/a1/1767323046000-bbbbbb.json",
        json!({"id": "1767323046000-bbbbbb", "from": "b2", "to": "a1",
        "body": "naïve\r\n", "thread": "cart", "replyTo": "1767323045000-aaaaaa", "ts": 1767323046000u64}),
    );
    write(&w.home.join("old/inbox/a1/1767323047000-cccccc.json"), "{\"id\"");
    write(&w.home.join("old/data/b2/brief.md"), "Build the cart.");
    w
}

#[test]
fn a_cyberlegion_hub_keeps_its_ids_times_threads_and_read_state() {
    let w = with_cyberlegion();
    let first = w.cmd("legion admin migrate --from ../old --to ../hub --format json").ok();
    assert_eq!(first.json(), json!({"agents": 2, "messages": 2, "briefs": 1, "skipped": 1}));
    assert!(first.stderr.contains("cccccc.json is damaged"));

    let thread = w.cmd("legion mail thread cart").json();
    assert_eq!(column(&thread, "id"), ["1767323045000-aaaaaa", "1767323046000-bbbbbb"]);
    assert_eq!(
        json!([thread[0]["read"], thread[1]["read"], thread[1]["ts"]]),
        json!([true, false, 1767323046000u64])
    );
    assert_eq!(w.bodies("ada", "--unread"), ["naïve\r\n"]);
    let bo = w.cmd("legion unit show bo-the-builder").json();
    assert_eq!(
        json!([bo["id"], bo["status"], bo["pane"], bo["lastSeen"]]),
        json!(["b2", "exited", null, "2026-02-03T04:05:06.789Z"])
    );
}

#[test]
fn migrating_again_adds_nothing_and_unreads_nothing() {
    let w = with_cyberlegion();
    w.cmd("legion unit register --handle ada").by("local").ok();
    assert!(w.cmd("legion admin migrate --from ../old").ok().stderr.contains("a1 is now ada-2"));
    w.cmd("legion mail ack 1767323046000-bbbbbb").by("a1").ok();
    assert_eq!(
        w.cmd("legion admin migrate --from ../old").json(),
        json!({"agents": 0, "messages": 0, "briefs": 0, "skipped": 1})
    );
    assert!(w.bodies("a1", "--unread").is_empty());
}

#[test]
fn a_hub_of_ours_moves_whole() {
    let w = World::new();
    w.register(&["ada", "bo", "cy"]);
    let send = "legion send --to bo,cy --thread t --key k --body x";
    let id = crate::support::text(&w.cmd(send).by("ada").json()["id"]);
    w.cmd(&format!("legion mail ack {id}")).by("cy").ok();
    w.cmd("legion admin migrate --from ../hub --to ../new").ok();
    for command in ["who --all", "mail thread t", &format!("mail status {id}"), "unit history ada"] {
        assert_eq!(
            w.cmd(&format!("legion {command} --space ../new")).json(),
            w.cmd(&format!("legion {command}")).json()
        );
    }
    assert_eq!(w.cmd(send).args("--space ../new").by("ada").json()["duplicate"], true);
}

#[test]
fn a_source_that_is_no_hub_or_is_the_target_is_refused() {
    let w = with_cyberlegion();
    w.cmd("legion admin migrate --from ../missing").fails(1, "bad-source");
    w.cmd("legion admin migrate --from ../old --to ../old/").fails(1, "bad-source");
    assert!(w.cmd("legion who --space ../old").fails(1, "not-a-hub").contains("admin migrate"));
    assert!(!w.hub.exists());
}

#[test]
fn a_spawned_unit_imports_nothing() {
    let w = World::new();
    w.spawn("ada", "sleep 600");
    w.cmd("legion admin migrate --from ../hub --to ../new").by("ada").fails(3, "spawned-unit");
}
