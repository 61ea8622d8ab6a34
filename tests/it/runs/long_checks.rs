//! An agent's checks outlive the tool call that asked for them.

use super::{ONE, PASS, WORK, tasks, wait_until};
use crate::support::World;

/// A run whose developers count as agents, and wait a second for a check that takes until `../go` exists.
fn with_slow_check(developer: &str, rest: &str) -> World {
    let w = World::planned(developer, PASS, rest);
    w.cast("developer", "harness: claude, command: developer");
    let slow = format!("[ -z \"$LEGION_UNIT\" ] || {}", wait_until("[ -e $HOME/go ]"));
    w.configure(&format!("run.wait: 1s\nchecks: '{slow}; [ ! -e flaw ] || ! echo it has a flaw'"));
    w.cmd("legion config set run.wait 1s").ok();
    w
}

#[test]
fn a_quick_check_answers_as_it_does_for_a_script() {
    let tries = "touch $HOME/go flaw; git add -A; git commit -qm flaw
        legion task submit T1 --summary x --format json >$HOME/out 2>$HOME/err; echo $? >$HOME/code; git rm -q flaw";
    let w = with_slow_check(&format!("{tries}\n{WORK}; legion inbox >$HOME/inbox"), ONE);
    w.cmd("legion config set run.wait 60s").ok();
    w.assert_clean(&w.running("").json());
    assert_eq!(
        w.sh("cat ../code; grep -c 'it has a flaw\\|check-failed' ../err; grep -c '\"exit\": 1' ../out"),
        "3\n2\n1"
    );
}

#[test]
fn a_long_check_leaves_its_result_to_mail() {
    let waits = "legion verify >$HOME/said; touch $HOME/go; until legion inbox | grep -q 'verify succeeded'; do sleep 0.1; done";
    let w = with_slow_check(&format!("{waits}\n{WORK}"), ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!(
        (w.sh("cat ../said").as_str(), w.turns("developer")),
        ("status: running", 1),
        "{}",
        w.team_log()
    );
}

#[test]
fn a_ship_that_leaves_its_checks_is_not_charged_and_is_brought_back_if_they_fail() {
    let flawed = "rm -f $HOME/go; if [ $(wc -l <$HOME/turns) -le 3 ]; then touch flaw; else cp $LEGION_BRIEF $HOME/brief; rm flaw; fi";
    let leaves = "noticed() { [ $(grep -c leftChecks $LEGION_ROOT/units/$LEGION_UNIT/events.jsonl) -ge $(grep -c ^developer $HOME/turns) ]; }
        (until noticed; do sleep 0.1; done; touch $HOME/go) 2>/dev/null &";
    let w = with_slow_check(&format!("{flawed}\n{WORK}\n{leaves}"), ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 4);
    assert!(w.sh("cat ../brief").contains("it has a flaw"));
}

#[test]
fn the_launcher_never_runs_a_command_that_the_agent_gives() {
    let w = with_slow_check(
        &format!("touch $HOME/go; MINE=1 legion verify -- 'echo $MINE >$HOME/mine'\n{WORK}"),
        ONE,
    );
    w.assert_clean(&w.running("").json());
    assert_eq!(w.sh("cat ../mine"), "1");
}

#[test]
fn no_more_checks_run_at_once_than_the_setting_allows() {
    let w = World::planned(WORK, PASS, &tasks(3));
    w.configure("run.checks: 1\nchecks: 'mkdir $HOME/alone && sleep 0.5 && rmdir $HOME/alone'");
    w.assert_clean(&w.running("").json());
    w.assert_uncharged();
    assert_eq!(w.turns("developer"), 3);
}
