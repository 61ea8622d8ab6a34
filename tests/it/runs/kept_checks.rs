//! A landed task's checks hold for as long as they pass on the target, and only a dependent may end them.

use super::{PASS, WORK, by_turn, wait_until};
use crate::support::{World, write};

const A: &str = "{id: A, title: A, checks: test -e A}";

/// C removes what A's check wants, once `condition` holds, and puts it back when it is sent back.
fn c_breaks_a(condition: &str) -> String {
    let cases = format!(
        "C,1) {}; git merge -q main; git rm -q A ;; C,*) git checkout main -- A ;;",
        wait_until(condition)
    );
    format!("{}\n{WORK}", by_turn(&cases))
}

#[test]
fn a_dependent_that_leaves_a_check_passing_does_not_end_it() {
    let plan = format!("tasks: [{A}, {{id: B, title: B, depends_on: A}}, {{id: C, title: C}}]");
    let accepts = format!("{PASS} || {PASS} --accept '1=It is meant'");
    let w = World::planned(&c_breaks_a("git cat-file -e main:B 2>/dev/null"), &accepts, &plan);
    w.assert_clean(&w.running("").json());
    assert_eq!((w.sh("ls | xargs").as_str(), w.turns("developer C")), ("A B C readme", 2));
}

#[test]
fn a_second_run_keeps_the_checks_of_what_it_skips() {
    for (after, turns, files) in [("", 2, "A C readme"), (", depends_on: A", 1, "C readme")] {
        let w = World::planned(&c_breaks_a("true"), PASS, &format!("tasks: [{A}]"));
        w.assert_clean(&w.running("").json());
        let plan = std::fs::read_to_string(w.home.join("plan.yaml")).unwrap();
        write(&w.home.join("plan.yaml"), plan.replace(A, &format!("{A}, {{id: C, title: C{after}}}")));
        w.assert_clean(&w.running("").json());
        assert_eq!((w.sh("ls | xargs").as_str(), w.turns("developer C")), (files, turns));
    }
}

#[test]
fn a_check_that_a_dependent_has_ended_holds_nobody_up() {
    let cases = format!("B,*) git rm -q A ;; C,*) {} ;;", wait_until("git cat-file -e main:B 2>/dev/null"));
    let plan = format!("tasks: [{A}, {{id: B, title: B, depends_on: A}}, {{id: C, title: C}}]");
    let w = World::planned(&format!("{}\n{WORK}", by_turn(&cases)), PASS, &plan);
    let ran = w.running("").ok();
    assert!(ran.stderr.contains("its check no longer holds"), "{}", ran.stderr);
    assert_eq!((w.sh("ls | xargs").as_str(), w.turns("developer")), ("B C readme", 3));
}

#[test]
fn an_undo_that_breaks_a_hidden_check_is_refused() {
    let own = "tasks: [{id: A, title: A}, {id: B, title: B, hidden_checks: test -e A}]";
    let of_plan = "hidden_checks: test ! -e B -o -e A\ntasks: [{id: A, title: A}, {id: B, title: B}]";
    for plan in [own, of_plan] {
        let waits = by_turn(&format!("B,*) {} ;;", wait_until("git cat-file -e main:A 2>/dev/null")));
        let w = World::planned(&format!("{waits}\n{WORK}"), PASS, plan);
        w.assert_clean(&w.running("").json());
        assert!(w.cmd("fleet undo A").fails(3, "held").contains("hidden check 1"));
        assert_eq!(w.sh("ls | xargs"), "A B readme");
    }
}
