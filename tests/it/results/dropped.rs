//! Tests that ran on the target, and no longer do.

use crate::runs::PASS;
use crate::support::{World, column};

const ONE: &str = "tasks: [{id: A, title: A}]";

#[test]
fn they_are_flagged_whatever_file_left_them_out_and_though_another_was_added() {
    let cases = "A,*) echo t/ok7 >skip; echo true >t/new ;;";
    let w = World::with_suite("sh suite.sh", &[], cases, ONE);
    w.role(
        "reviewer",
        &format!("cp $LEGION_BRIEF $HOME/brief.$LEGION_TASK; {PASS} || {PASS} --accept 1='It is meant.'"),
    );
    w.assert_clean(&w.running("").json());
    assert_eq!(column(&w.cmd("fleet report").json()["tasks"][0]["flags"], "kind"), ["tests-dropped"]);
    assert!(
        w.sh("cat ../brief.A")
            .contains("1 test that ran on the target no longer does, or cannot fail the check: `t::ok7`")
    );
}

#[test]
fn a_check_that_now_runs_none_has_failed() {
    for empties in ["ls -d t/* >skip", "echo true >suite.sh"] {
        let cases = format!("A,1) {empties} ;; A,2) git reset -q --hard main ;;");
        let w = World::with_suite("sh suite.sh", &[], &cases, ONE);
        w.assert_clean(&w.running("").json());
        assert!(w.said().contains("ran no tests, though it runs 20 on the target"), "{}", w.said());
    }
}
