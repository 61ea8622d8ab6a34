//! What `admin gc` frees of a run.

use serde_json::json;

use super::{CHAIN, ONE, PASS, WORK};
use crate::support::{World, text};

fn counts(w: &World, flags: &str) -> serde_json::Value {
    let mut counts = w.cmd(&format!("legion admin gc --older-than 0s {flags}")).json();
    counts.as_object_mut().unwrap().remove("dryRun");
    counts
}

#[test]
fn a_finished_run_leaves_only_its_landed_work() {
    let blocked_once = format!(
        "[ -e $HOME/asked ] || {{ touch $HOME/asked; exec legion task block T1 --reason Why; }}\n{WORK}"
    );
    let w = World::planned(&blocked_once, PASS, ONE);
    w.running("").run();
    w.answer("--answer Because");
    let result = w.running("--resume").json();
    w.assert_clean(&result);
    assert_eq!(w.cmd("legion admin gc").json()["teams"], 0);

    let foreseen = counts(&w, "--dry-run");
    w.cmd("legion team audit").arg(text(&result["team"])).ok();
    assert_eq!(counts(&w, ""), foreseen);
    assert_eq!(
        [&foreseen["teams"], &foreseen["units"], &foreseen["decisions"], &foreseen["refs"]],
        [1, 2, 1, 1]
    );
    assert_eq!(
        w.sh("cd ../hub; find teams units receipts decisions index/receipts -mindepth 1; ls mail"),
        "council"
    );
    assert_eq!(w.sh("git for-each-ref --format='%(refname:rstrip=2)' refs/legion"), "refs/legion/landed");
    w.sh(&format!("git cat-file -e {}:T1", text(&result["into"])));
    assert_eq!(w.cmd("legion team list").json(), json!([]));
    w.cmd("legion doctor").ok();
}

#[test]
fn a_run_that_has_not_ended_keeps_all_and_work_that_never_landed_outlasts_its_team() {
    let reviewer = format!("[ $LEGION_TASK != T3 ] || exit 1\n{PASS}");
    let w = World::planned(WORK, &reviewer, CHAIN);
    w.running("").run();
    let kept = counts(&w, "");
    assert_eq!([&kept["teams"], &kept["units"], &kept["decisions"], &kept["refs"]], [0; 4]);
    w.cmd("legion team audit").ok();

    let unlanded = text(&w.cmd("legion task show T3").json()["commit"]);
    w.cmd("legion team dissolve --force --reason Enough").ok();
    w.cmd("fleet clean").ok();
    w.sh(&format!("git branch -D $(git branch --format='%(refname:short)' --contains {unlanded})"));
    assert_eq!(counts(&w, "")["teams"], 1);
    let refs = "git for-each-ref --format='%(refname) %(objectname)' refs/legion";
    assert_eq!(w.sh(&format!("{refs} | grep -v ^refs/legion/landed/ | cut -d' ' -f2")), unlanded);
}
