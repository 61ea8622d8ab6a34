//! Each task's grade, from real test runners.

use serde_json::{Value, json};

use super::layouts::{GO, JAVASCRIPT, Layout, PYTHON, RUST};
use super::{SUBMIT, kinds};
use crate::runs::PASS;
use crate::support::{World, column, write};

/// Runs a task for each name and script, one after another, and asserts that all land with these grades.
fn graded(layout: &Layout, tasks: &[(&str, &str, &str)]) -> Option<World> {
    let (w, check) = layout.world()?;
    w.role("developer", &format!("sh -e $HOME/work/$LEGION_TASK || exit\n{SUBMIT}"));
    w.role("reviewer", &format!("cp $LEGION_BRIEF $HOME/review-$LEGION_TASK\n{PASS}"));
    let mut plan = "tasks:".to_owned();
    for (number, (name, script, _)) in tasks.iter().enumerate() {
        write(&w.home.join("work").join(name), script);
        let after = number.checked_sub(1).map_or("", |last| tasks[last].0);
        plan += &format!("\n- {{id: {name}, title: Improve it, depends_on: [{after}]}}");
    }
    w.plan(&check, &plan);
    w.running("").ok();
    for (name, _, grade) in tasks {
        let task = w.shown(name);
        assert_eq!(task["evidence"], *grade, "{name}: {}", task["grading"]);
    }
    Some(w)
}

/// Adds the module `name` with one function, and a test whose body is `test`.
fn python(name: &str, test: &str) -> String {
    format!(
        "printf 'def clamp(a):\\n    if a > 9:\\n        return 9\\n    return a\\n' >{name}.py
         printf 'import unittest\\nfrom unittest import mock\\nimport {name}\\n\\nclass T(unittest.TestCase):\\n    def test_{name}(self):\\n        {test}\\n' >tests/test_{name}.py"
    )
}

#[test]
fn each_grade_reaches_the_reviewer_the_commit_and_the_report() {
    let tasks = [
        ("real", &*python("real", "self.assertEqual([real.clamp(3), real.clamp(12)], [3, 9])"), "proved"),
        ("tidy", "edit calc.py 's/a + b/b + a/'", "covered"),
        ("idle", &python("idle", "idle.clamp(3) + idle.clamp(12)"), "unproved"),
        (
            "mocked",
            &python("mocked", "with mock.patch(\"mocked.clamp\", abs): self.assertEqual(mocked.clamp(1), 1)"),
            "unproved",
        ),
        ("docs", "echo Adds >readme.md; echo '# Adds' >>calc.py", "no-code"),
        ("shell", "echo 'echo hi' >greet.sh", "unknown"),
    ];
    let Some(w) = graded(&PYTHON, &tasks) else { return };
    assert_eq!(kinds(&w.shown("idle")), ["tests-prove-nothing"]);
    let brief = w.noted("review-mocked");
    assert!(
        brief.contains("mocked.py:2: No test fails if this condition is inverted: `if a > 9:`"),
        "{brief}"
    );
    let trailers = w.sh("git log --reverse --format='%(trailers:key=Legion-Evidence,valueonly)' main");
    assert_eq!(trailers.split_whitespace().collect::<Vec<_>>(), tasks.map(|(.., grade)| grade));

    let report = w.cmd("fleet report --html ../report.html").json();
    assert_eq!(column(&report["tasks"], "evidence"), tasks.map(|(.., grade)| grade));
    assert_eq!(column(&report["read"], "id"), ["idle", "mocked", "shell"]);
    let first: &Value = &report["tasks"][3]["grading"]["unnoticed"][0];
    assert_eq!(
        *first,
        json!({"path": "mocked.py", "line": 2, "fault": "inverted-condition", "code": "if a > 9:"})
    );
    let shown = w.cmd("fleet report --format table").ok().stdout;
    assert!(
        shown.contains("2 of 6 landed tasks are proved or covered, and 1 changes no code. Read these 3:"),
        "{shown}"
    );
    let page = w.noted("report.html");
    assert!(
        page.contains("<mark><span class=added>+    if a &gt; 9:</span><em>No test fails if this condition"),
        "{page}"
    );
}

#[test]
fn in_javascript_with_no_results() {
    let real = "echo 'exports.half = (a) => a / 2;' >>calc.js
        echo \"test('halves', () => assert.equal(require('../calc').half(4), 2));\" >>test/calc.test.js";
    graded(
        &JAVASCRIPT,
        &[("real", real, "proved"), ("bare", "echo 'exports.twice = (a) => a * 2;' >>calc.js", "unproved")],
    );
}

#[test]
fn in_go() {
    let real = "echo 'func Half(a int) int { b := a / 2; return b }' >>calc.go
        echo 'func TestHalf(t *testing.T) { if Half(4) != 2 { t.Fatal(1) } }' >>calc_test.go";
    let bare = "echo 'func Twice(a int) int { return a * 2 }' >>calc.go";
    graded(&GO, &[("real", real, "proved"), ("bare", bare, "unproved")]);
}

#[test]
fn in_rust_a_fault_that_does_not_build_shows_nothing() {
    let real = "echo 'pub fn half(a: i32) -> i32 { a / 2 }' >>src/lib.rs
        echo '#[test] fn halves() { assert_eq!(half(4), 2); }' >>src/lib.rs";
    let opaque = "echo 'pub struct Unit; pub fn unit() -> Unit { Unit }' >>src/lib.rs";
    graded(&RUST, &[("real", real, "proved"), ("opaque", opaque, "unknown")]);
}

#[test]
fn a_test_that_one_task_weakens_still_holds_the_next() {
    let Some((w, check)) = PYTHON.world() else { return };
    let weaken = "edit tests/test_calc.py 's/assertEqual.*/assertIsNotNone(add(2, 3))/'";
    let wait = crate::runs::wait_until("git log main | grep -q 'Legion-Task: T1'");
    w.role(
        "developer",
        &format!("case $LEGION_TASK in T1) {weaken} ;; *) {wait}; {} ;; esac\n{SUBMIT}", PYTHON.bug),
    );
    w.role("reviewer", PASS);
    w.plan(&check, "tasks: [{id: T1, title: Tidy}, {id: T2, title: Speed it up, depends_on: T1}]");
    w.running("").fails(3, "needs-council");
    let second = w.shown("T2");
    assert_eq!((kinds(&w.shown("T1")), kinds(&second)), (vec![], vec!["old-tests-fail".to_owned()]));
    assert_eq!(second["flags"][0]["paths"], json!(["tests/test_calc.py"]));
}

#[test]
fn an_expected_output_outside_the_tests_is_put_back() {
    let w = World::by_hand("");
    w.sh("echo 'echo 5' >five.sh; echo 5 >want.txt; echo 'sh five.sh | cmp - want.txt' >tests/five.sh; git add -A; git commit -qm five");
    w.sh("git checkout -qb work");
    let task = w.hand_in("echo 'echo 6' >five.sh; echo 6 >want.txt");
    assert_eq!(task["flags"][0]["paths"], json!(["want.txt"]), "{task}");
}
