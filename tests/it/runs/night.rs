//! What a run must survive with nobody watching.

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::{Ran, World, text, until};

#[test]
fn a_ship_that_exits_without_its_result_is_retried_twice_with_its_log() {
    let w = World::planned(
        "cp $LEGION_BRIEF $HOME/brief; echo more >>scrap; cp scrap $HOME; echo 'error: no luck'",
        PASS,
        ONE,
    );
    assert!(w.running("").fails(3, "needs-council").contains("no luck"));
    assert_eq!(
        (w.turns("developer"), w.sh("wc -l <../scrap; grep -c 'no luck' ../brief").as_str()),
        (3, "3\n1")
    );
    w.cmd("fleet decide --deny").arg(text(&w.cmd("fleet needs").json()[0]["id"])).ok();
    assert_eq!(w.running("--resume").json()["deferred"][0], "T1");
}

#[test]
fn a_ship_past_its_deadline_is_stopped_and_tried_again() {
    let hangs_once = format!("[ -e $HOME/hung ] || {{ touch $HOME/hung; sleep 600; }}\n{PASS}");
    let w = World::planned(WORK, &hangs_once, &format!("{ONE}\ndeadline: 10m"));
    w.start_ships();
    crate::support::until("the review to hang", || {
        w.cmd("fleet tick").ok();
        w.home.join("hung").exists()
    });
    w.skip_minutes(11);
    w.assert_clean(&w.running("--resume").json());
    assert!(w.team_log().contains("passed its deadline of 10m"));
}

#[test]
fn a_usage_limit_costs_no_retry() {
    let limited = format!(
        "[ $(wc -l <$HOME/turns) -gt 4 ] || {{ echo 'Claude usage limit reached'; exit 1; }}\n{WORK}"
    );
    let w = World::planned(&limited, PASS, ONE);
    w.cmd("legion config set run.backoff 10ms").ok();
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 5);
}

#[test]
fn an_agent_that_sits_idle_is_nudged() {
    let dawdles = format!(
        "echo '{{\"hook_event_name\": \"Stop\", \"stop_hook_active\": true}}' | legion hook --mail-only\n\
         until legion mail await | grep -q 'is waiting for you'; do :; done\n{WORK}"
    );
    let w = World::planned(&dawdles, PASS, ONE);
    w.cmd("legion config set run.patience 100ms").ok();
    w.assert_clean(&w.running("").json());
    assert!(w.team_log().contains("was nudged"));
}

#[test]
fn a_detached_run_waits_for_the_answer() {
    let w = World::planned(
        &format!("grep -q ruled $LEGION_BRIEF || exec legion task block T1 --reason 'no key'\n{WORK}"),
        PASS,
        ONE,
    );
    assert_eq!(w.cmd("fleet run ../plan.yaml --wait --detach").json()["status"], "detached");
    until("the question", || w.cmd("fleet needs").json()[0]["kind"] == "ruling");
    w.cmd("fleet run --resume").fails(3, "one-dispatcher");
    w.cmd("fleet decide --answer 'It is in the vault'").arg(text(&w.cmd("fleet needs").json()[0]["id"])).ok();
    until("the end", || w.cmd("legion team list").json()[0]["status"] == "dissolved");
    assert_eq!(w.sh("ls"), "T1\nreadme");
}

#[test]
fn a_dispatcher_killed_again_and_again_repeats_and_loses_nothing() {
    let w = World::planned(WORK, PASS, CHAIN);
    let lines = || w.sh("cat ../hub/teams/*/journal.jsonl 2>/dev/null | wc -l");
    for signal in ["KILL", "KILL", "INT"].iter().cycle().take(60) {
        let (before, mut dispatcher) = (lines(), w.running("--resume").start());
        until("a step", || lines() != before || dispatcher.try_wait().unwrap().is_some());
        if dispatcher.try_wait().unwrap().is_none() {
            w.sh(&format!("kill -{signal} {}", dispatcher.id()));
        }
        match Ran::of(dispatcher) {
            Ran { code: Some(0), .. } => break,
            Ran { code: None | Some(130), .. } => {}
            other => panic!("{other:?}"),
        }
    }
    w.assert_clean(&w.running("--resume").json());
    assert_eq!((w.turns("developer"), w.turns("reviewer")), (3, 4), "{}", w.team_log());
    assert_eq!(w.sh("cat T1 T2 T3 | wc -l"), "3");
}
