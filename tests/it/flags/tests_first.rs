//! Acceptance tests that are written before the work.

use super::layouts::PYTHON;
use super::{SUBMIT, kinds};
use crate::runs::PASS;
use crate::support::{World, write};

const HALF: &str = "tasks: [{id: T1, title: Add half, criteria: [half(4) is 2]}]";
const RIGHT: &str = "printf 'def half(a):\\n    return a // 2\\n' >half.py";

/// Writes a test that wants `half(4)` to be `value`.
fn wanting(value: u8) -> String {
    format!(
        "printf 'import unittest\\n\\nclass T(unittest.TestCase):\\n    def test_half(self):\\n        from half import half\\n        self.assertEqual(half(4), {value})\\n' >tests/test_half.py"
    )
}

/// The plan names no tester, so the reviewer's program has both parts.
fn world(tester: &str, developer: &str, reviewer: &str, tasks: &str) -> Option<World> {
    let (w, check) = PYTHON.world()?;
    w.role("developer", &format!("cp $LEGION_BRIEF $HOME/brief\n{developer}"));
    w.stand_in("judge", &format!("cp $LEGION_BRIEF $HOME/$LEGION_ROLE-$LEGION_TASK\ncase $LEGION_ROLE in tester) {tester} ;; *) {reviewer} ;; esac"));
    w.stand_in("reviewer", "echo \"$LEGION_ROLE $LEGION_TASK\" >>$HOME/turns; exec judge");
    w.configure("");
    w.plan(&check, tasks);
    Some(w)
}

/// Runs `script`, tries to submit it, notes the refusal in the file `name`, and takes the work back.
fn refused(name: &str, script: &str) -> String {
    format!("{script}; {SUBMIT} 2>$HOME/{name}; git reset -q --hard HEAD~")
}

#[test]
fn they_must_fail_first_are_frozen_and_land_with_the_work() {
    let tester = [
        refused("solves", &format!("{}; {RIGHT}", wanting(2))),
        refused("passes", "sed s/Name/Other/ tests/test_name.py >tests/test_other.py"),
        format!("{}; {SUBMIT}", wanting(2)),
    ];
    let developer = [
        refused("wrong", "echo 'half = abs' >half.py"),
        refused("fitted", &format!("echo 'half = abs' >half.py; {}", wanting(4))),
        refused(
            "hidden",
            "echo 'half = abs' >half.py; echo 'def load_tests(l, t, p): return l.loadTestsFromNames([\"tests.test_calc\", \"tests.test_name\"])' >tests/__init__.py",
        ),
        format!("{RIGHT}; {SUBMIT}"),
    ];
    let Some(w) = world(&tester.join("\n"), &developer.join("\n"), PASS, HALF) else { return };
    w.running("--tests-first").ok();

    assert_eq!(w.noted("turns"), "tester T1\ndeveloper T1\nreviewer T1\n");
    for (name, wanted) in [
        ("solves", "these are not: half.py"),
        ("passes", "the checks pass with these tests"),
        ("wrong", "4 != 2"),
        ("fitted", "it alters acceptance tests"),
        ("hidden", "`test_half` were not seen to pass"),
        ("tester-T1", "Criterion 1: half(4) is 2"),
        ("brief", "They are on your branch, in tests/test_half.py"),
    ] {
        assert!(w.noted(name).contains(wanted), "{name}: {}", w.noted(name));
    }
    assert!(w.sh("git show main:tests/test_half.py").contains("half(4), 2"));
    assert_eq!(w.shown("T1")["evidence"], "proved");
    assert_eq!(w.sh("git branch --format='%(refname:short)'").trim(), "main");
    w.cmd("legion team audit").arg(w.only_team()).ok();
}

#[test]
fn a_mock_that_the_developers_own_test_leaves_in_place_is_flagged() {
    let mock = "echo 'half = abs' >half.py; echo 'import half; half.half = lambda n: 2' >tests/test_a.py";
    let Some(w) = world(&format!("{}; {SUBMIT}", wanting(2)), &format!("{mock}; {SUBMIT}"), PASS, HALF)
    else {
        return;
    };
    w.running("--tests-first").fails(3, "needs-council");
    assert!(kinds(&w.shown("T1")).iter().any(|kind| *kind == "old-tests-fail"));
}

#[test]
fn a_wrong_test_is_disputed_and_the_reviewer_rules() {
    let dispute = "legion task dispute T1 --tests --reason 'The criterion says 2, and the test 3'";
    let developer = format!("{dispute}; {RIGHT}; {}; {SUBMIT}", wanting(2));
    let reviewer = format!("{PASS} 2>$HOME/open || {PASS} --accept '1=The test contradicts the criterion'");
    let Some(w) = world(&format!("{}; {SUBMIT}", wanting(3)), &developer, &reviewer, HALF) else { return };
    write(&w.hub.join("config.yaml"), "tests.first: true");
    w.running("").ok();
    assert!(w.noted("open").contains("Its developer says: The criterion says 2"), "{}", w.noted("open"));
    assert_eq!(kinds(&w.shown("T1")), ["tests-disputed"]);
    assert_eq!(w.cmd("fleet report").json()["read"][0]["reasons"][0], "its flag tests-disputed was accepted");
    w.assert_uncharged();
}

#[test]
fn a_task_goes_on_without_if_it_has_no_criteria_cannot_be_tested_or_its_tester_fails() {
    let tester = "[ $LEGION_TASK = docs ] && legion task submit docs --no-change 'It is about a document'";
    let tasks = "tasks: [{id: plain, title: A}, {id: docs, title: B, criteria: [It reads well]}, {id: lost, title: C, criteria: [It works]}]";
    let Some(w) = world(tester, &format!("echo a >$LEGION_TASK.md; {SUBMIT}"), PASS, tasks) else { return };
    w.running("--tests-first").ok();
    let states = ["plain", "docs", "lost"].map(|task| w.shown(task)["testsFirst"]["state"].clone());
    assert_eq!(serde_json::json!(states), serde_json::json!([null, "untestable", "missing"]));
    let remarks = w.cmd("fleet report").json()["tasks"][1]["remarks"].to_string();
    assert!(remarks.contains("It has no acceptance tests: It is about a document"), "{remarks}");
}
