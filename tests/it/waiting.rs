//! `mail await` and `mail watch`.

use std::io::{BufRead, BufReader, Read};

use crate::support::{Ran, World};

fn pair() -> World {
    let world = World::new();
    world.register(&["ada", "bo"]);
    world
}

#[test]
fn await_returns_mail_that_was_there_first_and_acks_only_that() {
    let w = pair();
    w.send("ada", "bo", "first");
    w.send("ada", "bo", "second");
    assert_eq!(w.cmd("legion mail await --no-ack").by("bo").json()["body"], "first");
    assert_eq!(w.cmd("legion mail await").by("bo").json()["body"], "first");
    assert_eq!(w.bodies("bo", "--unread"), ["second"]);
}

#[test]
fn await_waits_for_the_thread_it_was_given() {
    let w = pair();
    let waiter = w.cmd("legion mail await --thread t --from ada --format json").by("bo").start();
    w.send("ada", "bo", "other");
    w.cmd("legion send --to bo --thread t --body wanted").by("ada").ok();
    assert_eq!(Ran::of(waiter).json()["body"], "wanted");
    assert_eq!(w.bodies("bo", "--unread"), ["other"]);
}

#[test]
fn await_that_could_not_print_consumes_nothing() {
    let w = pair();
    let body = "x".repeat(1 << 20);
    w.cmd("legion send --to bo --body-file -").by("ada").stdin(&body).ok();
    assert_eq!(w.cmd("legion mail await").by("bo").unread().code, Some(0));

    // The body is far more than a pipe holds, so the process is killed in mid-print.
    let mut waiter = w.cmd("legion mail await").by("bo").start();
    waiter.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    waiter.kill().unwrap();
    waiter.wait().unwrap();
    assert_eq!(w.bodies("bo", "--unread"), [body]);
}

#[test]
fn await_ends_quietly_at_max_wait_and_fails_at_its_timeout() {
    let w = pair();
    assert_eq!(w.cmd("legion mail await --max-wait 0.05 --timeout 0").by("bo").ok().stdout, "");
    w.cmd("legion mail await --timeout 50").by("bo").fails(1, "timeout");
    w.cmd("legion mail await --max-wait=-1").by("bo").fails(2, "usage");
}

#[test]
fn await_leaves_standing_mail_unread() {
    let w = pair();
    w.cmd("legion unit register --standing --handle operator").ok();
    w.send("ada", "operator", "report");
    assert_eq!(w.cmd("legion mail await --owner operator").by("bo").json()["acked"], false);
    assert_eq!(w.bodies("bo", "--owner operator --unread"), ["report"]);
}

#[test]
fn mail_arrives_though_the_watcher_cannot_be_created() {
    let w = pair();
    // A watcher needs three descriptors of its own, and this leaves two.
    let mut starved = w.cmd("sh -c 'ulimit -n 5; exec legion mail watch'").by("bo").start();
    BufReader::new(starved.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let mut lines = BufReader::new(starved.stdout.take().unwrap()).lines();
    for body in ["one", "two"] {
        w.send("ada", "bo", body);
        assert!(lines.next().unwrap().unwrap().ends_with(body));
    }
    starved.kill().unwrap();
    starved.wait().unwrap();
}

#[test]
fn the_council_can_wait_on_a_hub_that_does_not_exist_yet() {
    let w = World::new();
    w.cmd("legion mail await --max-wait 0.05").ok();
    assert!(!w.hub.exists());
    let waiter = w.cmd("legion mail await --format json").start();
    w.cmd("legion send --from ci --to council --body built").ok();
    assert_eq!(Ran::of(waiter).json()["body"], "built");
}

#[test]
fn watch_prints_a_line_for_each_new_message_and_acks_none() {
    let w = pair();
    w.send("ada", "bo", "before");
    let mut watcher = w.cmd("legion mail watch --format json").by("bo").start();
    BufReader::new(watcher.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let bodies = ["one\nline", "two"];
    for body in bodies.iter() {
        let _ = w.send("ada", "bo", body);
    }
    for (line, body) in BufReader::new(watcher.stdout.take().unwrap()).lines().take(2).zip(bodies) {
        assert_eq!(serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap()["body"], body);
    }
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert_eq!(w.bodies("bo", "--unread").len(), 3);
}

#[test]
fn racing_waiters_get_a_message_each() {
    let w = pair();
    let waiters: Vec<_> = (0..4).map(|_| w.cmd("legion mail await --format json").by("bo").start()).collect();
    let sent: Vec<String> = (0..4).map(|n| w.send("ada", "bo", &n.to_string())).collect();
    let mut got: Vec<String> =
        waiters.into_iter().map(|waiter| crate::support::text(&Ran::of(waiter).json()["id"])).collect();
    got.sort();
    assert_eq!(got, sent);
}

#[test]
fn await_can_name_a_sender_that_is_yet_to_be_spawned() {
    let w = pair();
    let mut waiter = w.cmd("legion mail await --from cy --format json").by("bo").start();
    BufReader::new(waiter.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    w.spawn("cy", "legion send --to bo --body hello");
    assert_eq!(Ran::of(waiter).json()["body"], "hello");
}
