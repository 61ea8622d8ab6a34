//! After a run: undoing a task, running the plan again, and cleaning up.

use serde_json::json;

use super::{CHAIN, ONE, PASS, WORK, wait_until};
use crate::support::{Ran, World, column};

#[test]
fn undo_reverts_through_the_checks_and_the_task_then_runs_again() {
    for method in ["merge", "squash", "rebase"] {
        let w = World::planned(WORK, PASS, CHAIN);
        w.configure(&format!("land.method: {method}"));
        assert_eq!(Ran::of(w.running_in_tmux("")).code, Some(0));
        assert!(w.cmd("fleet undo T1").fails(3, "built-on").contains("T2"));
        w.cmd("fleet undo T2").ok();
        w.cmd("fleet undo T2").fails(3, "wrong-status");
        assert_eq!(w.sh("ls | xargs; git status --short"), "T1 T3 readme", "{method}");
        assert_eq!(column(&w.cmd("fleet report").json()["tasks"], "outcome"), ["landed", "undone", "landed"]);
        assert_eq!(w.running("").json()["landed"], json!(["T2"]), "{method}");
        assert_eq!(w.sh("ls | xargs"), "T1 T2 T3 readme");
    }
}

#[test]
fn an_undo_that_breaks_the_checks_changes_nothing() {
    let w = World::planned(
        WORK,
        PASS,
        "tasks: [{id: T1, title: A}, {id: T2, title: B, checks: 'test -e T1 -o -e T2 -a ! -e $HOME/strict'}]",
    );
    w.running("").ok();
    let before = w.sh("touch ../strict; git rev-parse HEAD");
    assert!(w.cmd("fleet undo T1").fails(3, "held").contains("test -e T1"));
    assert_eq!(w.sh("git rev-parse HEAD"), before);
}

#[test]
fn what_has_landed_is_skipped_even_with_a_new_hub() {
    let w = World::planned(WORK, PASS, CHAIN);
    w.running("").ok();
    let again = |flags: &str| w.running(flags).env("LEGION_ROOT", w.home.join("other-hub")).json();
    assert_eq!(again("")["skipped"], json!(["T1", "T2", "T3"]));
    assert_eq!(w.turns("developer"), 3);
    w.sh("sed -i.old s/Second/Changed/ ../plan.yaml");
    assert_eq!(again("")["landed"], json!(["T2"]));
    assert_eq!(again("--again")["landed"].as_array().unwrap().len(), 3);
}

#[test]
fn an_edited_plan_updates_its_run() {
    let developer = format!("touch $HOME/at; {}\n{WORK}", wait_until("[ -e $HOME/go ]"));
    let w = World::planned(
        &developer,
        PASS,
        "tasks: [{id: T1, title: A}, {id: T2, title: B, depends_on: T1}, {id: T3, title: C, depends_on: T1}]",
    );
    let dispatcher = w.running_in_tmux("");
    w.await_file("at");
    w.sh("sed -i.old 's/title: B/title: Better/; s/T3/T4/' ../plan.yaml");
    let said = w.running("").ok().stderr;
    for change in ["added: T4", "changed: T2", "dropped: T3"] {
        assert!(said.contains(change), "{said}");
    }
    w.sh("touch ../go");
    w.assert_clean(&Ran::of(dispatcher).json());
    assert_eq!(w.sh("ls | xargs"), "T1 T2 T4 readme");
    assert_eq!(w.cmd("legion team list").json().as_array().unwrap().len(), 1);
}

#[test]
fn resume_reads_the_roles_afresh_and_leaves_the_tasks() {
    let w = World::planned("exit 1", PASS, ONE);
    w.configure("");
    w.running("").fails(3, "needs-council");
    w.role("better", WORK);
    w.cast("developer", "command: better");
    w.sh("sed -i.old s/T1/T7/ ../plan.yaml");
    w.answer("--approve");
    assert_eq!(w.cmd("fleet run --resume --mux headless").json()["landed"], json!(["T1"]));
}

#[test]
fn clean_removes_what_is_merged_and_says_why_it_keeps_the_rest() {
    let developer = format!(
        "[ $LEGION_TASK != T3 ] || {{ touch kept; git add -A; git commit -qm kept; exit 1; }}\n{WORK}"
    );
    let w = World::planned(&developer, PASS, CHAIN);
    w.configure("");
    w.running("").fails(3, "needs-council");
    assert_eq!(w.cmd("fleet clean").json(), json!([]));
    w.answer("--deny");
    w.running("--resume").ok();
    let branches = || w.sh("git branch --list 'legion/*' | wc -l");
    assert!(w.cmd("fleet clean").ok().stdout.contains("it holds work that main lacks"));
    w.sh("git merge -q --no-edit $(git for-each-ref --format '%(refname)' refs/heads/legion)");
    assert_eq!(column(&w.cmd("fleet clean --dry-run").json(), "result"), ["would go"]);
    assert_eq!(branches(), "1");
    assert_eq!(column(&w.cmd("fleet clean").json(), "result"), ["removed"]);
    assert_eq!(branches(), "0");
}
