//! The Council's controls reach a ship wherever it is.

use super::super::{ONE, WORK, tasks};
use super::wait_for;
use crate::support::{Ran, World, column, text, until};

#[test]
fn a_remote_ship_is_seen_told_mailed_and_answered() {
    let developer = format!(
        "echo draft >sketch; echo at work; touch $SHARED/began
         legion decision request --action publish --target site --question 'May I?'
         {}
         until legion decision use --action publish --target site >/dev/null 2>&1; do sleep 0.1; done
         until legion inbox | grep -q hello; do sleep 0.1; done
         legion inbox --format json >$SHARED/inbox; legion mail ack $(python3 -c 'import json,sys; print(*(m[\"id\"] for m in json.load(sys.stdin)))' <$SHARED/inbox)
         legion send --to council --body 'Which way?' --requires-action
         legion send --to council --from council --body forged 2>$SHARED/forged
         touch $SHARED/asked; {}; rm sketch; {WORK}",
        wait_for("go"),
        wait_for("end"),
    );
    let w = World::hosted(&developer, "{a: {via: VIA a, seats: 3}}", ("hosts: a", "count: 1"), ONE);
    let run = w.start_run("--mux headless --wait");
    w.await_file("began");
    until("git's view of it", || w.ship_of("T1").is_some_and(|ship| ship["dirty"] == 1));
    let ship = w.ship_of("T1").unwrap();
    assert_eq!((text(&ship["host"]), text(&ship["status"])), ("a".into(), "active".into()));
    let handle = text(&ship["handle"]);
    w.await_output(&handle, "at work");
    assert!(text(&w.cmd("fleet diff T1").json()["diff"]).contains("+draft"));
    assert!(w.cmd("fleet jump T1").fails(1, "no-pane").contains("on a"));

    w.cmd("fleet tell T1 'Mind the gap'").ok();
    w.cmd(&format!("legion send --from council --to {handle} --body hello")).ok();
    until("its request", || w.cmd("fleet needs").json() != serde_json::json!([]));
    w.answer("--approve");
    w.touch("go");
    w.await_file("asked");
    let inbox = std::fs::read_to_string(w.shared("inbox")).unwrap();
    assert!(inbox.contains("Mind the gap") && inbox.contains("hello"), "{inbox}");
    assert!(std::fs::read_to_string(w.shared("forged")).unwrap().contains("another name"));
    until("its spending to be known here", || {
        column(&w.cmd("legion decision list").json(), "status") == ["used"]
    });
    until("its acks too", || {
        !w.cmd(&format!("legion inbox --owner {handle} --unread")).ok().stdout.contains("hello")
    });
    until("its question", || w.cmd("fleet needs").ok().stdout.contains("Which way?"));
    w.answer("--answer North");
    w.touch("end");
    w.await_end(run);
    assert!(w.cmd(&format!("legion unit read {handle} --lines 0")).ok().stdout.contains("at work"));
}

#[test]
fn ships_on_two_hosts_mail_each_other() {
    let developer = format!(
        r#"touch $SHARED/$LEGION_TASK.began; {}; {}
           other=$(echo $LEGION_TASK | tr 12 21)-$(printf %s $LEGION_TEAM | tail -c 3)
           until legion send --to $other --body "from $HERE"; do sleep 0.1; done
           until legion inbox | grep -q 'from [ab]\b'; do sleep 0.1; done
           legion inbox | grep -o 'from [ab]\b' >$SHARED/$HERE.got; {WORK}"#,
        wait_for("T1.began"),
        wait_for("T2.began"),
    );
    let w = World::hosted(
        &developer,
        "{a: {via: VIA a}, b: {via: VIA b}}",
        ("count: 2, hosts: [a, b]", "count: 1"),
        &tasks(2),
    );
    w.await_end(w.start_run("--mux headless"));
    assert_eq!(w.sh("cat $HOME/a.got $HOME/b.got"), "from b\nfrom a");
}

#[test]
fn a_stop_reaches_the_host_with_or_without_a_dispatcher_and_the_work_is_kept() {
    let developer = format!(
        "echo $$ >$SHARED/pid; echo kept >>notes; mv $SHARED/pid $SHARED/began; {}; {WORK}",
        wait_for("go")
    );
    let w = World::hosted(&developer, "{a: {via: VIA a}}", ("hosts: a", "count: 1"), ONE);
    for (again, flags) in [("", "T1"), ("--resume", "")] {
        let run = w.start_run(&format!("--mux headless --wait {again}"));
        w.await_file("began");
        until("it to be seen", || w.ship_of("T1").is_some_and(|ship| ship["status"] == "active"));
        assert_eq!(w.cmd(&format!("fleet stop {flags}")).json()["ships"].as_array().unwrap().len(), 1);
        // It may be a zombie for a moment.
        w.sh("if ps -o stat= -p $(cat $HOME/began) | grep -qv Z; then exit 1; fi; rm $HOME/began");
        w.cmd("fleet stop").ok();
        assert_eq!(Ran::of(run).code, Some(130));
    }
    assert!(text(&w.cmd("fleet diff T1").json()["diff"]).contains("+kept\n+kept"));
    w.touch("go");
    w.await_end(w.start_run("--resume"));
    assert_eq!(w.sh("wc -l <notes"), "3");
    w.assert_uncharged();
}

#[test]
fn what_a_cancelled_task_had_done_comes_home() {
    let developer = format!(
        "echo one >saved; git add -A; git commit -qm saved; echo two >unsaved; touch $SHARED/began
         until legion send --to later --body hello; do [ -d $SHARED ] || exit; sleep 0.1; done; {}",
        wait_for("never")
    );
    let w = World::hosted(&developer, "{a: {via: VIA a}}", ("hosts: a", "count: 1"), ONE);
    let run = w.start_run("--mux headless");
    w.await_file("began");
    w.cmd("legion unit register --standing --handle later").ok();
    until("its letter", || w.cmd("legion inbox --owner later").ok().stdout.contains("hello"));
    let handle = text(&w.ship_of("T1").unwrap()["handle"]);
    assert!(w.cmd("legion unit restart").arg(&handle).fails(1, "remote-unit").contains("is on a"));
    w.cmd("fleet cancel T1").ok();
    Ran::of(run);
    assert!(text(&w.cmd("fleet diff T1").json()["diff"]).contains("+one"));
    assert_eq!(
        w.sh("git show $(git for-each-ref --format '%(refname)' refs/legion/recovery):unsaved"),
        "two"
    );
}
