//! Checks that know each test: old failures, flakes, and tests that did not run.
//!
//! Most tests here have a suite of shell scripts in `t/`, and a runner that writes JUnit XML.

mod dropped;
mod files;
mod flakes;
mod old_failures;
mod runners;

use serde_json::Value;

use crate::runs::{PASS, by_turn};
use crate::support::{World, text, write};

/// Runs each script in `t/` that `skip` does not list, and notes each run in `../runs`.
const RUNNER: &str = r#"echo run >>$HOME/runs; failed=0
exec 3>$LEGION_RESULTS/results.xml; echo '<testsuite name="t">' >&3
for test in t/*; do
    ! grep -qsx $test skip || continue
    printf '<testcase name="%s">' ${test#t/} >&3
    said=$(sh $test 2>&1) || { failed=1; printf '<failure message="%s"/>' "$said" >&3; }
    echo '</testcase>' >&3
done
echo '</testsuite>' >&3; echo 'the end of the log'; exit $failed
"#;

/// Commits, and submits. What that prints is added to `../said`.
const SUBMIT: &str = r#"echo $$ >>$LEGION_TASK; git add -A; git commit -qm work; legion task submit $LEGION_TASK --summary "did $$" >>$HOME/said 2>&1"#;

/// A test that fails on those of its runs whose number `pattern` matches.
fn failing_at(pattern: &str) -> String {
    format!(
        "echo >>$HOME/tries; case $(wc -l <$HOME/tries | xargs) in {pattern}) echo unlucky; exit 1 ;; esac"
    )
}

impl World {
    /// A plan with `check`, on a suite of twenty passing tests and those of `more`. `cases` are as [`by_turn`] takes them.
    fn with_suite(check: &str, more: &[(&str, &str)], cases: &str, tasks: &str) -> Self {
        let w = Self::planned(&format!("{}\n{SUBMIT}", by_turn(cases)), PASS, tasks);
        w.check_with(check);
        for number in 0..20 {
            write(
                &w.repo.join(format!("t/ok{number}")),
                format!("test ! -e bug{number} || {{ echo bug {number}; false; }}"),
            );
        }
        w.commit(&[&[("suite.sh", RUNNER)], more].concat());
        w.configure("");
        w
    }

    fn check_with(&self, check: &str) {
        let file = self.home.join("plan.yaml");
        let plan = std::fs::read_to_string(&file).unwrap();
        write(&file, plan.replace("test ! -e broken", &Value::from(check).to_string()));
    }

    /// What the developers' submits have printed.
    fn said(&self) -> String {
        self.sh("cat ../said")
    }

    /// One of the report's lists of tests.
    fn reported(&self, key: &str) -> Vec<String> {
        self.cmd("fleet report").json()[key].as_array().unwrap().iter().map(text).collect()
    }
}
