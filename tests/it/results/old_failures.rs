//! A run may start where some tests fail, and that hides nothing.

use crate::runs::wait_until;
use crate::support::{World, write};

const CHECK: &str = "sh suite.sh";
const OLD: (&str, &str) = ("t/old", "test -e fix -a ! -e unfix || { echo long broken; false; }");
const ONE: &str = "tasks: [{id: A, title: A}]";

#[test]
fn they_are_named_and_a_new_failure_beside_them_is_caught() {
    let cases = "A,1) legion verify >$HOME/verified 2>&1 || exit; cp $LEGION_BRIEF $HOME/brief; touch bug3 ;; A,2) rm bug3 ;;";
    let w = World::with_suite(CHECK, &[OLD], cases, ONE);
    let ran = w.running("--format json").ok();
    w.assert_clean(&ran.json());
    assert!(
        ran.stderr.contains("main has 1 old failure, which no task has to fix: t::old"),
        "{}",
        ran.stderr
    );
    let verified = w.sh("cat ../verified");
    assert!(verified.contains("passed (old failures: t::old)"), "{verified}");
    assert!(w.sh("cat ../brief").contains("t::old"));
    let said = w.said();
    assert!(
        said.contains("FAILED t::ok3\n    bug 3\n") && said.contains("failed in 1 test: t::ok3"),
        "{said}"
    );
    assert!(!said.contains("long broken") && !said.contains("the end of the log"), "{said}");
    assert_eq!((w.turns("developer"), w.turns("reviewer A")), (2, 1));
    assert_eq!(w.reported("oldFailures"), ["t::old"]);
    assert!(w.cmd("fleet report").ok().stdout.contains("1 old failure from before the run: t::old"));
}

#[test]
fn one_that_a_task_has_fixed_must_stay_fixed() {
    let after_a = wait_until("git cat-file -e main:fix 2>/dev/null");
    let cases = format!("A,*) touch fix ;; B,1) {after_a}; touch unfix ;; B,2) rm unfix ;;");
    let w = World::with_suite(CHECK, &[OLD], &cases, "tasks: [{id: A, title: A}, {id: B, title: B}]");
    w.assert_clean(&w.running("").json());
    assert!(w.team_log().contains("failed in 1 test: t::old"), "{}", w.team_log());
    assert_eq!((w.turns("developer B"), w.reported("fixedFailures")), (2, vec!["t::old".to_owned()]));
}

#[test]
fn the_report_goes_by_the_last_landing() {
    let cases = format!("B,*) {}; touch fix ;;", wait_until("git cat-file -e main:A 2>/dev/null"));
    let w = World::with_suite(CHECK, &[OLD], &cases, "tasks: [{id: A, title: A}, {id: B, title: B}]");
    w.assert_clean(&w.running("").json());
    assert_eq!(w.reported("fixedFailures"), ["t::old"]);
}

#[test]
fn no_task_is_charged_for_files_that_a_check_leaves_on_the_target_too() {
    let check = format!("mkdir -p out; echo $$ >out/stamp; [ ! -e messy ] || touch mess; {CHECK}");
    let cases = "B,1) touch messy ;; B,2) rm messy mess ;;";
    let w = World::with_suite(&check, &[OLD], cases, "tasks: [{id: A, title: A}, {id: B, title: B}]");
    w.assert_clean(&w.running("").json());
    assert!(w.said().contains("changed files: mess ("), "{}", w.said());
    assert_eq!([w.turns("developer A"), w.turns("developer B")], [1, 2]);
    assert_eq!(
        (w.reported("oldFailures"), w.sh("git ls-files out mess")),
        (vec!["t::old".into()], "".into())
    );
}

#[test]
fn a_run_is_refused_if_those_files_have_new_names_each_time() {
    let w = World::with_suite(&format!("touch log-$$; {CHECK}"), &[], "", ONE);
    let said = w.running("").fails(3, "target-red");
    assert!(said.contains("changed files: log-") && said.contains(".gitignore"), "{said}");
}

#[test]
fn a_batch_does_not_hide_that_one_task_undoes_anothers_fix() {
    // Were B to land first, A would have fixed nothing.
    let after_a = wait_until("grep -q 'reviewer A' $HOME/turns");
    let cases = &format!("A,*) touch fix ;; B,1) {after_a}; touch unfix ;; B,2) rm unfix ;;");
    let w = World::with_suite(
        CHECK,
        &[OLD],
        cases,
        "tasks: [{id: Z, title: Z}, {id: A, title: A}, {id: B, title: B}]",
    );
    // The landing of Z lasts until the others have passed, so that they come in one batch.
    let both = wait_until(
        "[ $(grep -c 'reviewer [AB]' $HOME/turns) -ge 2 ] && ! pgrep -f $HOME/bin/reviewer >/dev/null",
    );
    let slow = format!("case $PWD in */.landing-*) [ ! -e Z ] || {both} ;; esac");
    w.commit(&[("t/slow", &slow)]);
    w.role(
        "developer",
        &format!(
            "[ $LEGION_TASK = Z ] || {}\n{}\n{}",
            wait_until("grep -q 'reviewer Z' $HOME/turns"),
            crate::runs::by_turn(cases),
            super::SUBMIT
        ),
    );
    w.assert_clean(&w.running("").json());
    assert_eq!((w.turns("developer B"), w.sh("ls *fix")), (2, "fix".to_owned()));
}

#[test]
fn a_tasks_own_check_must_pass_whatever_it_does_on_the_target() {
    let own = "tasks: [{id: A, title: A, checks: sh ./suite.sh}]";
    let w = World::with_suite(CHECK, &[OLD], "A,2) touch fix ;;", own);
    w.assert_clean(&w.running("").json());
    assert_eq!(w.turns("developer"), 2);
}

#[test]
fn a_step_behind_one_is_never_skipped_in_silence() {
    for check in ["sh suite.sh && touch $HOME/linted", "sh suite.sh\ntouch $HOME/linted", "sh all.sh"] {
        let w = World::with_suite(
            check,
            &[OLD, ("all.sh", "set -e\nsh suite.sh\ntouch $HOME/linted\n")],
            "",
            ONE,
        );
        let why = w.running("").fails(3, "target-red");
        assert!(why.contains("keeps `touch ") && why.contains("Split the check"), "{why}");
        assert_eq!(w.turns(""), 0);
    }
}

#[test]
fn over_a_tenth_is_a_broken_environment_and_the_hint_names_what_is_missing() {
    let needs = ["t/a", "t/b", "t/c"].map(|name| (name, "test -e .env"));
    let w = World::with_suite(CHECK, &[&needs[..], &[(".gitignore", ".env\n")]].concat(), "", ONE);
    write(&w.repo.join(".env"), "");
    w.configure("setup: 'true'");
    let why = w.running("").fails(3, "target-red");
    assert!(why.contains("failed in 3 of 23 tests") && why.contains("lacks .env"), "{why}");
    w.commit(&[(".worktreeinclude", ".env\n")]);
    w.assert_clean(&w.running("").json());
}

#[test]
fn a_test_that_begins_to_fail_in_mid_run_is_charged_to_nobody() {
    let by_a_commit =
        "(cd $HOME/shop; touch bug1; git add bug1; env -i HOME=$HOME PATH=\"$OWN_PATH\" git commit -qm oops)";
    for (breaks, test) in [(by_a_commit, "t::ok1"), ("touch $HOME/down", "t::online")] {
        let tasks = "tasks: [{id: A, title: A}, {id: B, title: B, depends_on: A}]";
        let w = World::with_suite(
            CHECK,
            &[("t/online", "test ! -e $HOME/down")],
            &format!("A,*) {breaks} ;;"),
            tasks,
        );
        w.assert_clean(&w.running("").env("OWN_PATH", w.path()).json());
        w.assert_uncharged();
        assert_eq!((w.turns("developer"), w.reported("newFailures")), (2, vec![test.to_owned()]));
    }
}

#[test]
fn a_check_with_no_results_that_turns_red_in_mid_run_halts_the_landing_and_costs_no_turn() {
    let w = World::with_suite("test ! -e $HOME/down", &[], "A,1) touch $HOME/down ;;", ONE);
    assert_eq!(w.running("").run().code, Some(3));
    assert!(w.team_log().contains("even without this work"), "{}", w.team_log());
    w.assert_uncharged();
    w.sh("rm ../down");
    w.assert_clean(&w.cmd("fleet resume").json());
    assert_eq!(w.turns("developer"), 1);
}
