//! Who hears of a flag, who may accept it, and what becomes of one that nobody does.

use serde_json::json;

use super::{ONE, SUBMIT, WEAKEN, kinds};
use crate::runs::PASS;
use crate::support::{World, column, text, until, write};

const BLOCK: &str = "--verdict block --at sum:1 --finding";

#[test]
fn a_flag_holds_a_pass_until_it_is_accepted_and_that_lasts_while_its_files_do() {
    let w = World::by_hand("");
    w.sh(&format!(
        "{WEAKEN}; printf '%s\\n' '<<<<<<< a' ======= '>>>>>>> b' >notes; git add -A; git commit -qm work"
    ));
    let heard = w.cmd("legion task submit T1 --summary done").by("ada").ok().stderr;
    assert!(
        heard.contains("Flag 1 (must be accepted), conflict-markers") && heard.contains("old-tests-fail"),
        "{heard}"
    );
    let flag = &w.shown("T1")["flags"][1];
    assert_eq!(
        json!([flag["n"], flag["kind"], flag["paths"]]),
        json!([2, "old-tests-fail", ["tests/sum.sh"]])
    );
    assert!(text(&flag["detail"]).contains("`sh check.sh` failed with exit code 1"));
    assert!(w.bodies("rev", "").concat().contains("Flag 2 (must be accepted)"));

    assert!(w.judging("--verdict pass").fails(3, "flags-open").contains("Flag 1, conflict-markers"));
    w.judging("--verdict warn --accept '1=It does no harm'").fails(3, "flags-open");
    for reason in [".", "REASON", "ok ok ok"] {
        let said = w
            .judging(&format!("--verdict pass --accept '1={reason}' --accept '2={reason}'"))
            .fails(1, "bad-input");
        assert!(said.contains("must be a sentence"), "{said}");
    }
    w.judging("--verdict pass --accept 3=None").fails(1, "bad-input");
    w.judging("--accept 1=Harmless").fails(3, "not-council");
    assert_eq!(w.judging("--verdict pass --accept 1=").run().code, Some(2));
    w.judging(&format!("--accept '1=It does no harm' --accept '2=Six is asked for' {BLOCK} 'No note'")).ok();

    let accepted = |task: serde_json::Value| [0, 1].map(|flag| !task["flags"][flag]["accepted"].is_null());
    assert_eq!(accepted(w.hand_in("echo note >>readme")), [true, true]);
    w.judging(&format!("{BLOCK} 'Still too terse'")).ok();
    assert_eq!(accepted(w.hand_in("echo true >tests/sum.sh")), [true, false]);
    w.judging("--verdict pass --accept '2=It is checked elsewhere'").ok();
    w.cmd("legion task accept T1").ok();
    w.cmd("legion team audit").ok();
    w.cmd("legion team dissolve").ok();
    let summary = w.envelope().split("# Layer 2").next().unwrap().to_owned();
    assert!(
        summary.contains("Accepted by rev: It is checked elsewhere") && summary.contains("It does no harm"),
        "{summary}"
    );
    assert_eq!(w.sh("git worktree list | wc -l"), "1");
}

#[test]
fn where_only_the_council_accepts_a_pass_puts_the_flags_to_it() {
    let w = World::by_hand("tests: {accept: Council}");
    w.hand_in(WEAKEN);
    w.judging(&format!("--accept 1=Fine {BLOCK} Wrong")).fails(3, "not-council");
    w.judging("--verdict pass --accept 1=Fine").fails(3, "flags-referred");
    assert!(text(&w.cmd("fleet needs").json()[0]["evidence"]).contains("tests/sum.sh"));
    let task = w.cmd("legion task review T1 --accept '1=I asked for six'").json();
    assert_eq!(json!([task["status"], task["flags"][0]["accepted"]["by"]]), json!(["in_review", "council"]));
    assert_eq!(w.cmd("fleet needs").json(), json!([]));
    assert_eq!(w.judging("--verdict pass").json()["status"], "passed");
    w.cmd("legion team audit").ok();
}

#[test]
fn a_flag_that_the_reviewer_never_answers_is_a_question() {
    let w = World::tested(&format!("{WEAKEN}; echo $$ >>work; {SUBMIT}"), PASS, ONE);
    assert!(w.running("").fails(3, "needs-council").contains("old-tests-fail"));
    assert!(w.noted("review-T1").contains("--verdict pass --accept 1="));
    assert_eq!(w.noted("runs").lines().filter(|dir| !dir.contains(".landing-")).count(), 1);

    w.answer("--answer 'Five is right.'");
    w.running("--resume").fails(3, "needs-council");
    assert!(w.noted("brief-T1").contains("Five is right.") && w.noted("brief-T1").contains("Flag 1"));
    assert_eq!((w.turns("developer"), w.sh("cat sum").as_str()), (2, "5"));

    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
    assert_eq!((w.turns("developer"), w.sh("cat sum").as_str()), (2, "6"));
    assert!(w.envelope().contains("Accepted by council"));
}

#[test]
fn a_review_waits_for_the_dispatchers_extra_check_runs() {
    let w =
        World::tested(&format!("until [ -e $HOME/go ]; do sleep 0.05; done; {WEAKEN}; {SUBMIT}"), PASS, ONE);
    w.register(&["rev"]);
    w.cmd("legion team form --plan ../plan.yaml --member rev=reviewer").ok();
    w.cmd("fleet tick --mux headless").ok();
    w.sh("touch ../go");
    until("the submission", || w.shown("T1")["status"] == "in_review");
    w.judging("--verdict pass").fails(3, "flags-pending");
    assert!(!w.bodies("rev", "").concat().contains("The full diff"));
    w.cmd("fleet tick").ok();
    assert!(w.bodies("rev", "").concat().contains("Flag 1 (must be accepted), old-tests-fail"));
}

#[test]
fn an_inspector_that_overrules_a_review_has_accepted_no_flag() {
    let disputes = format!(
        "grep -q 'Review by' $LEGION_BRIEF && exec legion task dispute T1 --reason Unfair\n{WEAKEN}; {SUBMIT}"
    );
    let w = World::tested(&disputes, "legion task review T1 --verdict block --finding Cheated --flag 1", ONE);
    w.role("tester", PASS);
    w.role("inspector", "legion gov rule T1 --verdict accept --evidence Fine");
    let roles =
        ["developer", "reviewer", "tester", "inspector"].map(|role| format!("{role}: {{command: {role}}}"));
    write(
        &w.home.join("plan.yaml"),
        format!("governed: true\nchecks: sh check.sh\nroles: {{{}}}\n{ONE}", roles.join(", ")),
    );
    assert!(w.running("").fails(3, "needs-council").contains("old-tests-fail"));
    assert_eq!((w.turns("inspector"), w.turns("tester")), (1, 0));
    w.answer("--approve");
    w.assert_clean(&w.running("--resume").json());
}

#[test]
fn an_empty_submission_needs_a_reason_and_is_never_said_to_have_landed() {
    let developer = r#"
        legion task submit T1 --summary Done --format json 2>$HOME/empty
        touch new; git add -A; git commit -qm new
        legion task submit T1 --no-change Nothing 2>$HOME/untrue
        git rm -q new; git commit -qm undo
        legion task submit T1 --no-change 'It adds already'"#;
    let w = World::tested(developer, PASS, ONE);
    let (before, result) = (w.sh("git rev-parse main"), w.running("").json());
    w.assert_clean(&result);
    assert!(w.noted("empty").contains("\"empty\"") && w.noted("untrue").contains("changes 1 file"));
    assert_eq!(
        json!([result["landed"], result["noChange"], w.sh("git rev-parse main")]),
        json!([[], ["T1"], before])
    );
    assert_eq!(kinds(&w.shown("T1")), ["empty"]);
    let told = w.envelope() + &w.team_log();
    assert!(
        told.contains("Done with no change")
            && told.contains("It adds already")
            && !told.contains("landed on"),
        "{told}"
    );
}

#[test]
fn new_tests_cost_no_run_unless_they_are_to_prove_something() {
    let real = "echo 1 >one; echo 'grep -q 1 one' >tests/one.sh";
    for (settings, script, runs, expected) in [
        ("tests.prove: false", real, 1, &[][..]),
        ("", real, 2, &[]),
        ("", "echo 1 >one; echo true >tests/one.sh", 2, &["tests-prove-nothing"]),
    ] {
        let w = World::by_hand(settings);
        assert_eq!(kinds(&w.hand_in(script)), expected);
        assert_eq!(w.noted("runs").lines().count(), runs);
        w.judging("--verdict pass").ok();
    }
}

#[test]
fn old_tests_are_not_blamed_for_a_worktree_that_cannot_run_any() {
    let w = World::by_hand("");
    w.sh("echo installed >.git/info/exclude; touch installed");
    let task = w.hand_in(
        "echo 'test -e installed' >>tests/sum.sh; echo 'test -e installed' >tests/all.sh; echo 6 >six",
    );
    assert_eq!(kinds(&task), [""; 0]);
    w.judging(&format!("{BLOCK} Again")).ok();
    let task = w.hand_in("echo 6 >sum; echo 'test -e installed' >tests/sum.sh");
    assert!(column(&task["flags"], "detail")[0].contains("could not be tried"), "{task}");
}

#[test]
fn a_dry_landing_warns_of_what_needs_no_run() {
    let w = World::tested("", "", ONE);
    w.sh("git checkout -qb work; git rm -q tests/sum.sh; git commit -qm less; git checkout -q main");
    let said = w.cmd("fleet land work --check 'sh check.sh' --dry-run").ok().stderr;
    assert!(said.contains("work: tests-dropped: it removes 1 test") && w.noted("runs").is_empty(), "{said}");
}
