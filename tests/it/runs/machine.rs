//! Faults of the machine, which a run waits out and charges to no task.

use std::io::{BufRead, BufReader};

use super::{CHAIN, ONE, PASS, WORK, wait_until};
use crate::support::World;

#[test]
fn a_lock_on_an_index_is_waited_out() {
    let hold = "lock=$(git rev-parse --git-path index.lock); touch $lock; legion spawn --cwd $PWD --mux headless \
                --harness shell --command \"sleep 1; rm $lock\" >/dev/null";
    let w =
        World::planned(WORK, &format!("[ $LEGION_TASK = FINAL ] || (cd $HOME/shop; {hold}); {PASS}"), ONE);
    assert_eq!(w.running("").json()["landed"][0], "T1");
    w.assert_uncharged();

    w.spawn("ada", "touch draft $(git rev-parse --git-path index.lock)");
    w.await_status("ada", "exited");
    let mut holder = w.cmd("sh -c 'sleep 1; rm .git/worktrees/ada/index.lock'").start();
    w.cmd("legion unit close ada --force").ok();
    holder.wait().unwrap();
}

#[test]
fn the_dispatcher_waits_for_room_on_the_hubs_disk() {
    let fills = "[ $LEGION_TASK != T2 -o -e $HOME/was-full ] || touch $HOME/full $HOME/was-full";
    let w = World::planned(&format!("{fills}\n{WORK}"), PASS, CHAIN);
    w.configure("");
    let mut dispatcher = w.running("").env("LEGION_FAIL", format!("full:{}/full", w.home.display())).start();
    let mut said = BufReader::new(dispatcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("disk is full")));
    w.sh("rm ../full");
    let rest = said.collect::<Vec<_>>().join("\n");
    assert!(dispatcher.wait().unwrap().success(), "{rest}");
    w.assert_clean(&w.running("--resume").json());
    w.assert_uncharged();
}

#[test]
fn a_dispatcher_that_must_end_notifies_first() {
    let w = World::planned(WORK, PASS, ONE);
    w.role("developer", "touch $HOME/failing");
    w.cmd("legion config set notify 'cat >$HOME/notified'").ok();
    w.running("").env("LEGION_FAIL", format!("io:{}/failing", w.home.display())).fails(1, "io");
    assert!(w.sh("cat ../notified").contains("has stopped"));
}

#[test]
fn escape_codes_do_not_reach_notify() {
    let w = World::planned(r#"legion task block T1 --reason "$(printf 'a\033]0;owned\007b')""#, PASS, ONE);
    w.cmd("legion config set notify '{ cat; printenv FLEET_NEEDS; } >$HOME/notified'").ok();
    w.running("").fails(3, "needs-council");
    let notified = w.sh("cat ../notified");
    assert!(notified.contains("T1 is blocked") && !notified.contains(['\x1b', '\x07']), "{notified:?}");
}

#[test]
fn a_pause_longer_than_the_deadline_leaves_nothing_overdue() {
    let w = World::planned(
        &format!("{}; {WORK}", wait_until("[ -e $HOME/go ]")),
        PASS,
        &format!("{ONE}\ndeadline: 10m"),
    );
    let team = w.start_ships();
    w.cmd("legion team pause --reason lunch").arg(&team).ok();
    w.skip_minutes(11);
    w.cmd("legion team resume").arg(&team).ok();
    w.cmd("fleet tick").ok();
    assert!(!w.team_log().contains("deadline"), "{}", w.team_log());
}

#[test]
fn the_debug_log_has_each_subprocess_event_and_decision() {
    let log = World::planned(WORK, PASS, ONE).running("").env("LEGION_LOG", "debug").ok().stderr;
    for wanted in ["ran [\"git\"", "test ! -e broken", "T1 landed", "Launch("] {
        assert!(log.contains(wanted), "{wanted}: {log}");
    }
}
