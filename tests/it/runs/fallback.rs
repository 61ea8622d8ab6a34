//! Limits that hold for every seat, and the runners that take over.

use super::{BLOCK, ONE, PASS, WORK, tasks};
use crate::support::World;

/// A world whose developers fall back on a script that always works, and keeps its brief.
fn with_fallback(first: &str, reviewer: &str, rest: &str) -> World {
    let w = World::planned(first, reviewer, rest);
    w.configure("");
    w.cast("developer", "command: developer, fallback: [{command: second}]");
    w.stand_in(
        "second",
        &format!(
            "echo second $LEGION_TASK >>$HOME/turns; cp $LEGION_BRIEF $HOME/brief; touch strong\n{WORK}"
        ),
    );
    w
}

#[test]
fn one_seat_probes_a_limit_while_the_others_wait() {
    let limited = "[ $(wc -l <$HOME/turns) -gt 6 ] || exit 75";
    let w = World::planned(&format!("{limited}\n{WORK}"), PASS, &tasks(2));
    w.configure("");
    w.assert_clean(&w.running("").json());
    w.assert_uncharged();
    let log = w.team_log();
    let (_, limited) = log.split_once("past its limit").unwrap().0.split_once("met a usage limit").unwrap();
    // Either seat may probe, but only once the last probe has come back.
    let (mut probe, mut probes) = (None, 0);
    for line in limited.lines() {
        if let Some((_, task)) = line.split_once("is sent to develop ") {
            assert_eq!(probe.replace(task), None, "{log}");
            probes += 1;
        } else if probe.is_some_and(|task| line.starts_with(&format!("{task}: its ship met a usage limit"))) {
            probe = None;
        }
    }
    assert!(probes >= 5, "{log}");
}

#[test]
fn after_two_tries_the_assignment_moves_down_in_the_same_worktree() {
    let begins = "touch half; git add half; git commit -qm 'Half of it'; touch draft; exit 75";
    let w = with_fallback(begins, PASS, ONE);
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("developer"), w.sh("ls | xargs").as_str()), (2, "T1 draft half readme strong"));
    let brief = w.sh("cat ../brief");
    assert!(brief.contains("shows: Half of it") && brief.contains("shows: draft"), "{brief}");
}

#[test]
fn new_work_returns_to_the_first_choice() {
    let chain = "tasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}]";
    let w = with_fallback(&format!("[ $LEGION_TASK = T2 ] || exit 75\n{WORK}"), PASS, chain);
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("second"), w.turns("developer T2")), (1, 1));
}

#[test]
fn a_stronger_runner_takes_over_from_failures_and_from_rejections() {
    let picky = format!("[ -e strong ] && exec {PASS}\n{BLOCK}");
    for (first, turns) in [("exit 1", 3), (WORK, 2)] {
        let w = with_fallback(first, &picky, ONE);
        w.assert_clean(&w.running("").json());
        assert_eq!((w.turns("developer"), w.turns("second")), (turns, 1), "{}", w.team_log());
    }
}

#[test]
fn a_failed_sign_in_is_a_question_at_once() {
    let signed_out = "[ -e $HOME/signed-in ] || { echo 'Not logged in · Please run /login'; exit 1; }";
    let w = World::planned(&format!("{signed_out}\n{WORK}"), PASS, ONE);
    assert!(w.running("").fails(3, "needs-council").contains("`developer` has met a failed sign-in"));
    w.assert_uncharged();
    w.sh("touch ../signed-in");
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!(w.turns("developer"), 2);

    let w = with_fallback(signed_out, PASS, ONE);
    w.cmd("legion config set notify 'cat >>$HOME/notified'").ok();
    w.assert_clean(&w.running("").json());
    assert!(w.sh("cat ../notified").contains("sign-in"));
    assert_eq!(w.cmd("fleet needs").json(), serde_json::json!([]));
}

#[test]
fn a_dispatcher_that_stood_still_finds_nothing_overdue() {
    let sleeps = "echo 660 >$HOME/clock.new; mv $HOME/clock.new $HOME/clock";
    let waits = "until legion team log | grep -q 'did not run'; do sleep 0.1; done";
    let w = World::planned(&format!("{sleeps}; {waits}; {WORK}"), PASS, &format!("{ONE}\ndeadline: 10m"));
    w.running("").ok();
    assert_eq!(w.turns("developer"), 1, "{}", w.team_log());
}
