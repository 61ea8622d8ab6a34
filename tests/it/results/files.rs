//! JUnit files that cannot be trusted.

use super::RUNNER;
use crate::support::{World, text};

#[test]
fn a_bad_file_gets_a_clear_message_and_leaves_the_exit_code_as_it_is() {
    let w = World::new();
    for (write, cause) in [
        ("echo '<testsuite><testcase name=\"a\"/>' >$out", "ends in the middle"),
        ("echo '{}' >$out", "JUnit XML in UTF-8 is expected"),
        ("head -c 70000000 /dev/zero >$out", "over the limit of 64 MiB"),
        ("mkfifo $out", "not a regular file"),
        ("ln -s /dev/zero $out", "not a regular file"),
    ] {
        for code in [0, 1] {
            let ran = w
                .cmd("legion verify --")
                .arg(format!("out=$LEGION_RESULTS/a.xml; {write}; exit {code}"))
                .run();
            assert_eq!(ran.code, Some(code), "{ran:?}");
            assert!(ran.stderr.contains("a.xml cannot be read") && ran.stderr.contains(cause), "{ran:?}");
        }
    }
}

#[test]
fn a_bad_file_beside_old_failures_does_not_make_a_check_green() {
    let runner = format!("test ! -e bug || echo '<testsuite' >$LEGION_RESULTS/more.xml\n{RUNNER}");
    let files = [("t/old", "false"), ("suite.sh", &runner)];
    let w = World::with_suite(
        "sh suite.sh",
        &files,
        "A,1) touch bug ;; A,2) rm bug ;;",
        "tasks: [{id: A, title: A}]",
    );
    w.assert_clean(&w.running("").json());
    assert!(w.turns("developer") == 2 && w.said().contains("more.xml cannot be read"), "{}", w.said());
}

#[test]
fn a_failing_test_fails_a_check_that_exits_0_and_its_secrets_are_masked() {
    let w = World::new();
    let token = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    let xml = format!(
        "<testsuite><testcase classname='s' name='a'/><testcase name='b {token}'><failure>is {token}</failure></testcase></testsuite>"
    );
    crate::support::write(&w.home.join("a.xml"), xml);
    let ran = w.cmd("legion verify --format json -- 'cp ../a.xml $LEGION_RESULTS'").run();
    assert_eq!((ran.code, &ran.json()["tests"]["failures"][0]["message"]), (Some(1), &"is [masked]".into()));
    let shown = w.cmd("legion receipt show").arg(text(&ran.json()["id"])).json();
    assert_eq!(shown["results"], serde_json::json!({"b [masked]": "failed", "s::a": "passed"}));
    assert_eq!(w.sh(&format!("grep -rl {token} ../hub || :")), "");
}
