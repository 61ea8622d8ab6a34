//! Hosts that go away, and may come back.

use super::super::{BLOCK, ONE, PASS, WORK};
use super::wait_for;
use crate::support::{Ran, World, text, until};

#[test]
fn a_result_that_comes_after_its_task_has_moved_is_kept_as_a_branch_and_never_lands() {
    let developer = format!(
        "touch $SHARED/$HERE.began; {}; echo $HERE >from; {WORK} 2>$SHARED/$HERE.said; touch $SHARED/$HERE.done",
        wait_for("$HERE.go")
    );
    let w =
        World::hosted(&developer, "{a: {via: VIA a}, b: {via: VIA b}}", ("hosts: [a, b]", "count: 1"), ONE);
    w.configure("run.hostTimeout: 2s");
    let run = w.start_run("--mux headless");
    until("a turn", || w.turns("developer") == 1);
    let (first, second) = if w.turns("developer T1 a") == 1 { ("a", "b") } else { ("b", "a") };
    w.take_away(first);
    w.await_file(&format!("{second}.began"));
    w.touch(&format!("{first}.go"));
    w.await_file(&format!("{first}.done"));
    assert!(w.sh(&format!("cat $HOME/{first}.said")).contains("stored here and will arrive once"));
    w.bring_back(first);
    until("the late result", || w.sh("git branch").contains("-late-1"));
    w.touch(&format!("{second}.go"));
    w.await_end(run);
    assert!(text(&w.cmd("fleet report").json()["tasks"][0]["remarks"][0]).contains("came too late"));
    assert_eq!(
        w.sh("cat from; git show $(git branch --list 'legion/T1-*-late-1'):from"),
        format!("{second}\n{first}")
    );
    w.assert_landed_once(1);
}

#[test]
fn a_host_is_unknown_while_it_is_away_and_the_dispatchers_sleep_does_not_count_against_it() {
    let developer = format!("touch $SHARED/began; {}; {WORK}; touch $SHARED/done", wait_for("go"));
    let w = World::hosted(&developer, "{a: {via: VIA a}}", ("hosts: a", "count: 1"), ONE);
    w.configure("run.hostTimeout: 10s");
    let run = w.start_run("--mux headless");
    w.await_file("began");
    until("it to be seen", || w.ship_of("T1").is_some());
    w.take_away("a");
    until("it to be unknown", || w.ship_of("T1").unwrap()["status"] == "unknown");
    w.sh(&format!("kill -STOP {}", run.id()));
    let asleep = std::time::Instant::now();
    w.touch("go");
    w.await_file("done");
    until("the timeout to pass on the wall", || asleep.elapsed().as_secs() > 10);
    w.sh(&format!("kill -CONT {}", run.id()));
    until("it to wake", || w.team_log().contains("did not run"));
    w.bring_back("a");
    w.await_end(run);
    assert_eq!(w.turns("developer"), 1);
    assert!(!w.team_log().contains("was lost"), "{}", w.team_log());
}

#[test]
fn a_link_that_falls_silent_is_dialled_again() {
    let developer = format!("touch $SHARED/began; {}; {WORK}", wait_for("go"));
    let w = World::hosted(&developer, "{a: {via: VIA a}}", ("hosts: a", "count: 1"), ONE);
    w.configure("run.hostTimeout: 10s");
    let run = w.start_run("--mux headless");
    w.await_file("began");
    w.sh("kill -STOP $(cat $HOME/relay.a)");
    w.touch("go");
    w.await_end(run);
    assert_eq!(w.turns("developer"), 1);
}

#[test]
fn ships_end_with_the_relay_of_a_job_and_however_often_that_is_lost_no_retry_is_charged() {
    let developer = format!("echo $$ >$SHARED/pid; mv $SHARED/pid $SHARED/began; {}; {WORK}", wait_for("go"));
    let w = World::hosted(
        &developer,
        "{job: {via: VIA job env SLURM_JOB_ID=7}}",
        ("hosts: job", "hosts: job"),
        ONE,
    );
    w.configure("");
    let run = w.start_run("");
    for _ in 0..4 {
        w.await_file("began");
        let pid = w.sh("cat $HOME/began; rm $HOME/began; kill $(cat $HOME/relay.job)");
        until("its ship to end", || w.cmd(&format!("sh -c 'kill -0 {pid}'")).run().code != Some(0));
    }
    w.await_file("began");
    w.touch("go");
    w.await_end(run);
    assert_eq!(w.turns("developer"), 5);
    assert_eq!(w.team_log().matches("was lost with job").count(), 4);
    w.assert_landed_once(1);
}

#[test]
fn with_every_host_gone_the_council_is_asked_and_work_that_was_sent_back_goes_on_from_its_commit() {
    let w = World::hosted(WORK, "{a: {via: VIA a}}", ("hosts: a", "count: 1"), ONE);
    w.configure("run.hostTimeout: 1s");
    w.script(
        "reviewer",
        &format!("[ -e $SHARED/down.a ] && exec {PASS}; touch $SHARED/began; {}; {BLOCK}", wait_for("go")),
    );
    let run = w.start_run("--mux headless");
    w.await_file("began");
    w.take_away("a");
    w.touch("go");
    let stuck = Ran::of(run);
    assert_eq!(stuck.code, Some(3), "{}", w.narration());
    assert!(text(&stuck.json()["needs"][0]["question"]).contains("No host of the developer role"));
    w.cast("developer, hosts: a", "command: developer");
    w.await_end(w.start_run("--mux headless"));
    assert_eq!((w.sh("wc -l <T1"), w.turns("developer T1 local")), ("2".into(), 1));
}
