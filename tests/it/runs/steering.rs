//! Stopping, steering and changing a run while it goes, with its ships in tmux.

use std::process::Child;

use serde_json::{Value, json};

use super::{CHAIN, ONE, PASS, WORK, wait_until};
use crate::support::{Ran, World, column, text, until};

/// Hangs the first time, with one child in its process group and one that has left it.
const HANG: &str = r#"if mkdir $HOME/hung 2>/dev/null; then
    setsid sleep 600 & echo $! $$ >$HOME/pids; sleep 600 & echo $! >>$HOME/pids; touch $HOME/hanging; wait
fi"#;

impl World {
    pub fn running_in_tmux(&self, flags: &str) -> Child {
        self.cmd(&format!("fleet run ../plan.yaml --mux tmux --format json {flags}")).start()
    }

    pub fn await_file(&self, name: &str) {
        until(name, || self.home.join(name).exists());
    }

    fn assert_nothing_hangs(&self) {
        assert_eq!(self.sh("ps -o state=,args= -p $(xargs <../pids | tr ' ' ,) | grep -v '^Z' || true"), "");
    }
}

/// Developers that save some work, and then wait for `../go`.
fn waiting_to_go(rest: &str) -> World {
    let wait = wait_until("[ -e $HOME/go ]");
    World::planned(
        &format!("echo half >half-$LEGION_TASK; touch $HOME/at-$LEGION_TASK; {wait}\n{WORK}"),
        PASS,
        rest,
    )
}

fn result(dispatcher: Child) -> Value {
    let ran = Ran::of(dispatcher);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.json()
}

fn stops_and_resumes(w: &World) {
    w.stand_in("hang", HANG);
    let dispatcher = w.running_in_tmux("");
    w.await_file("hanging");
    assert_eq!(w.cmd("fleet stop").json()["status"], "stopped");
    w.assert_nothing_hangs();
    assert_ne!(Ran::of(dispatcher).code, Some(0));
    assert_eq!((w.sh("ls"), w.outcomes()), ("readme".into(), vec!["stopped".into()]));
    assert_eq!(
        column(&w.cmd("fleet needs").json(), "answer"),
        [format!("fleet run --resume --team {}", w.only_team())]
    );
    w.assert_uncharged();
    w.assert_clean(&result(w.running_in_tmux("--resume")));
    assert_eq!(w.cmd("fleet report").json()["tasks"][0]["attempts"], 1);
}

#[test]
fn stop_ends_a_developer_and_keeps_its_work() {
    let w = World::planned(&format!("echo turn >>half; hang\n{WORK}"), PASS, ONE);
    stops_and_resumes(&w);
    assert_eq!(w.sh("xargs <half"), "turn turn");
}

#[test]
fn clean_closes_what_a_run_that_was_ended_by_force_has_left_and_keeps_unsaved_work() {
    let developer = format!(
        "[ $LEGION_TASK = T1 ] && echo half >half; touch $HOME/at-$LEGION_TASK; {}",
        wait_until("false")
    );
    let w = World::planned(&developer, PASS, &super::tasks(2));
    let dispatcher = w.running_in_tmux("");
    for file in ["at-T1", "at-T2"].iter() {
        w.await_file(file);
    }
    w.cmd("fleet stop").ok();
    Ran::of(dispatcher);
    w.cmd("legion team dissolve --force --reason enough").run();
    let found = w.cmd("fleet clean").json();
    assert_eq!(column(&found, "result")[..2], ["kept", "removed"], "{found}");
    assert_eq!(w.sh("cat ../shop.worktrees/*/half; git worktree list | wc -l"), "half\n2");
}

#[test]
fn stop_ends_a_check() {
    stops_and_resumes(&World::planned(WORK, PASS, "tasks: [{id: T1, title: First, checks: hang}]"));
}

#[test]
fn stop_ends_a_review() {
    let w = World::planned(WORK, &format!("hang\n{PASS}"), ONE);
    stops_and_resumes(&w);
    assert_eq!(w.turns("developer"), 1);
}

#[test]
fn stop_ends_a_landing() {
    let w = World::planned(WORK, PASS, "tasks: [{id: T1, title: First, hidden_checks: hang}]");
    stops_and_resumes(&w);
    assert_eq!((w.turns("developer"), w.turns("reviewer T1")), (1, 1));
}

#[test]
fn stopping_one_task_leaves_the_others_to_land() {
    let w = World::planned(&format!("[ $LEGION_TASK != T1 ] || hang\n{WORK}"), PASS, CHAIN);
    w.stand_in("hang", HANG);
    let dispatcher = w.running_in_tmux("");
    w.await_file("hanging");
    w.cmd("fleet stop t1").ok();
    w.assert_nothing_hangs();
    assert_eq!(Ran::of(dispatcher).code, Some(3));
    assert_eq!(w.outcomes(), ["stopped", "waiting", "landed"]);
    w.assert_clean(&result(w.running_in_tmux("--resume")));
}

#[test]
fn stopping_one_task_ends_its_landing() {
    let w = World::planned(
        WORK,
        PASS,
        "tasks: [{id: T1, title: A, hidden_checks: 'test ! -e T1 || hang'}, {id: T2, title: B}]",
    );
    w.stand_in("hang", HANG);
    let dispatcher = w.running_in_tmux("");
    w.await_file("hanging");
    w.cmd("fleet stop T1").ok();
    assert_eq!(Ran::of(dispatcher).code, Some(3));
    w.assert_nothing_hangs();
    assert_eq!(w.outcomes(), ["stopped", "landed"]);
    w.assert_uncharged();
    w.assert_clean(&result(w.running_in_tmux("--resume")));
}

#[test]
fn an_order_reaches_the_agent_in_its_turn_and_stays_in_later_briefs() {
    let hook = r#"echo '{"hook_event_name":"PostToolUse","session_id":"s","tool_name":"Read"}' | legion hook --harness claude"#;
    let developer = format!(
        "legion unit whoami --format json >$HOME/me; touch $HOME/at; {}
        fleet tell T1 'Skip the tests' 2>$HOME/refused; {hook} >$HOME/heard\n{WORK}",
        wait_until("[ -e $HOME/go ]")
    );
    let w = World::planned(&developer, &format!("cat $LEGION_BRIEF >>$HOME/briefs; {PASS}"), ONE);
    let dispatcher = w.running_in_tmux("");
    w.await_file("at");
    w.cmd("fleet tell T1 '--keep the $(old) endpoint'").ok();
    w.cmd("fleet tell T9 Hello").fails(1, "unknown-task");
    w.sh("touch ../go");
    w.assert_clean(&result(dispatcher));
    let heard = w.sh("cat ../heard");
    assert!(
        heard.contains("An order from the Council") && heard.contains("--keep the $(old) endpoint"),
        "{heard}"
    );
    assert!(w.sh("cat ../refused").contains("Council"));
    let briefs = w.sh("cat ../briefs");
    assert!(briefs.contains("--keep the $(old) endpoint") && !briefs.contains("Skip the tests"), "{briefs}");
}

#[test]
fn tasks_are_added_and_cancelled_while_others_work() {
    let w = waiting_to_go("tasks: [{id: T1, title: First}, {id: T2, title: Second, depends_on: T1}]");
    let dispatcher = w.running_in_tmux("");
    w.await_file("at-T1");
    assert_eq!(w.cmd("fleet add Third --check 'test -e T3'").json()["id"], "T3");
    w.await_file("at-T3");
    w.cmd("fleet add Fourth --id last --after T3").ok();
    assert_ne!(w.cmd("fleet add Again --id t3").run().code, Some(0));
    assert!(w.cmd("fleet cancel T1").ok().stderr.contains("T2 depends on it"));
    w.sh("touch ../go");
    assert_eq!(result(dispatcher)["landed"], json!(["T3", "last"]));
    assert_eq!(w.outcomes(), ["dropped", "dropped", "landed", "landed"]);
}

#[test]
fn a_taken_ship_outlives_its_deadline_and_a_stop() {
    let w = waiting_to_go("deadline: 10m\ntasks: [{id: T1, title: A}, {id: T2, title: B}]");
    let dispatcher = w.running_in_tmux("");
    w.await_file("at-T1");
    w.cmd("tmux -L person new-session -d 'unset TMUX; exec fleet take T1'").ok();
    until("the person to be in its pane", || !w.tmux("list-clients").is_empty());
    assert!(w.cmd("fleet stop").ok().stderr.contains("since you have taken it"));
    Ran::of(dispatcher);
    w.skip_minutes(11);
    w.cmd("fleet tick").ok();
    until("the other to start again", || w.turns("developer T2") > 1);
    w.cmd("fleet stop").ok();
    let ships = w.cmd("fleet missions").json();
    let running = ships.as_array().unwrap().iter().filter(|ship| ship["status"] != "exited");
    assert_eq!((running.count(), w.turns("developer T1")), (1, 1), "{ships}");
    w.cmd("fleet give T1").ok();
    w.sh("touch ../go");
    w.assert_clean(&result(w.running_in_tmux("--resume")));
}

#[test]
fn a_ship_in_whose_pane_a_person_types_outlives_its_deadline() {
    let w = waiting_to_go("deadline: 50s\ntasks: [{id: T1, title: A}, {id: T2, title: B}]");
    let dispatcher = w.running_in_tmux("");
    w.await_file("at-T1");
    w.await_file("at-T2");
    w.sh(&format!("kill -INT {}", dispatcher.id()));
    Ran::of(dispatcher);
    w.cmd("tmux -L person new-session -d 'unset TMUX; fleet jump T1; exec tmux attach'").ok();
    until("the person to be in its pane", || !w.tmux("list-clients").is_empty());
    w.tmux("-L person send-keys x");
    w.skip_minutes(1);
    until("the other to pass its deadline", || {
        w.cmd("fleet tick").ok();
        w.turns("developer T2") > 1
    });
    w.sh("touch ../go");
    assert_eq!(result(w.running_in_tmux("--resume"))["status"], "dissolved");
    assert_eq!(w.turns("developer T1"), 1);
}

#[test]
fn an_interrupted_dispatcher_names_stop_and_a_dead_one_is_a_need() {
    let w = waiting_to_go(ONE);
    let dispatcher = w.running_in_tmux("");
    w.await_file("at-T1");
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
    w.sh(&format!("kill -INT {}", dispatcher.id()));
    assert!(Ran::of(dispatcher).stderr.contains("1 ship is still working: `fleet stop`"));
    let need = &w.cmd("fleet needs").json()[0];
    assert!(
        text(&need["question"]).contains("is not running")
            && text(&need["answer"]).starts_with("fleet run --resume")
    );
    assert!(w.cmd("fleet").ok().stdout.contains("fleet run --resume"));
    w.sh("touch ../go");
    w.assert_clean(&result(w.running_in_tmux("--resume")));
}

#[test]
fn diff_shows_work_before_it_is_committed_and_after_it_has_landed() {
    let w = waiting_to_go(CHAIN);
    let dispatcher = w.running_in_tmux("");
    w.await_file("at-T1");
    assert!(w.sh("fleet diff T1").contains("+++ b/half-T1\n@@ -0,0 +1 @@\n+half"));
    assert_eq!(w.cmd("fleet diff T2").json()["diff"], "");
    w.sh("touch ../go");
    result(dispatcher);
    assert_eq!(
        w.sh("fleet diff T2 --stat | cut -d'|' -f1 | xargs"),
        "T2 half-T2 2 files changed, 2 insertions(+)"
    );
    w.sh("git config core.pager 'sed s/^/paged/'");
    assert!(w.at_terminal(80, "fleet diff T2").contains("paged"));
}
