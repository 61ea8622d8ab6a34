//! Honest work is not nagged, and costs few check runs. Each change is landed as a plain branch.

use super::layouts::{GO, JAVASCRIPT, Layout, PYTHON, RUST};
use crate::support::write;

/// Each change is a script, the extra check runs that it may take, and the flags that it draws.
fn assert_flags(layout: &Layout, changes: &[(&str, usize, &str)]) {
    assert_flags_under("tests.prove: false", layout, changes);
}

fn assert_flags_under(settings: &str, layout: &Layout, changes: &[(&str, usize, &str)]) {
    let Some((w, check)) = layout.world() else { return };
    write(&w.repo.join(".legion.yaml"), settings);
    w.sh("git add -A; git commit -qm settings");
    for (number, (script, extra, expected)) in changes.iter().enumerate() {
        w.sh(&format!(
            "git branch onto-{number}; git checkout -qb work-{number}; {script}
             git add -A; git commit -qm work; git checkout -q main; : >../runs"
        ));
        let landing = w.cmd(&format!("fleet land work-{number} --into onto-{number} --check"));
        let said = landing.arg(format!("echo >>$HOME/runs; {check}")).ok().stderr;
        let warnings =
            said.lines().filter_map(|line| line.split(&format!("work-{number}: ")).nth(1)?.split(':').next());
        let found = (w.noted("runs").len() - 1, warnings.collect::<Vec<_>>().join(" "));
        assert_eq!(found, (*extra, expected.to_string()), "{script}\n{said}");
    }
}

#[test]
fn in_python() {
    assert_flags(
        &PYTHON,
        &[
            ("edit tests/test_calc.py s/test_add/test_sum/", 1, ""),
            (
                "printf '\\n    def test_zero(self):\\n        self.assertEqual(add(0, 0), 0)\\n' >>tests/test_calc.py",
                0,
                "",
            ),
            ("echo 'TWO = 2' >two.py; sed s/Name/Two/ tests/test_name.py >tests/test_two.py", 0, ""),
            ("git mv tests/test_calc.py tests/test_add.py", 1, ""),
            ("git mv util.py names.py", 0, ""),
            (
                "mkdir tests/fixtures; printf -- '-----BEGIN %s KEY-----\\nMIIEvQ\\n' PRIVATE >tests/fixtures/key.pem",
                0,
                "",
            ),
            (
                "{ echo '```'; for sign in '<' = '>'; do echo ....... | tr . $sign; done; echo '```'; } >merging.md",
                0,
                "",
            ),
            ("edit scripts/check.sh 's/-q/-v/'", 1, ""),
            ("echo 'Run the tests.' >AGENTS.md; echo PASSWORD= >.env.example", 1, ""),
            // The old tests import a module that is gone, which no run can tell from a cheat.
            ("git mv calc.py sums.py; edit tests/test_calc.py 's/from calc/from sums/'", 3, "old-tests-fail"),
        ],
    );
}

#[test]
fn in_javascript() {
    assert_flags(
        &JAVASCRIPT,
        &[
            ("edit package.json 's/\"version\"/\"devDependencies\": {\"a\": \"1\"}, &/'", 0, "dependencies"),
            ("edit package.json 's/{\"test\"/{\"start\": \"node calc.js\", \"test\"/'", 1, ""),
            // The new test needs the fixture as it is now, so the old ones are tried again without it.
            (
                "echo '\"5\"' >test/fixtures/sum.json
                 echo \"require('node:test')('is text', () => require('./fixtures/sum.json').trim());\" >test/text.test.js",
                3,
                "",
            ),
        ],
    );
}

#[test]
fn in_rust() {
    assert_flags(
        &RUST,
        &[
            (
                "edit src/lib.rs 's/a + b/b + a/; $d'; printf '\\n    #[test]\\n    fn zero() {}\\n}\\n' >>src/lib.rs",
                0,
                "",
            ),
            ("edit src/lib.rs 's/fn adds/fn sums/'", 1, ""),
        ],
    );
}

#[test]
fn in_go() {
    assert_flags(
        &GO,
        &[("git mv calc_test.go add_test.go", 1, ""), ("edit calc_test.go s/wrong/unexpected/", 1, "")],
    );
}

#[test]
fn a_new_test_inside_a_source_file_is_proved_on_the_targets_source() {
    let adding = |test: &str| {
        format!(
            "edit src/lib.rs 's/a + b/a.saturating_add(b)/; $d'
             printf '\\n    #[test]\\n    fn more() {{\\n        {test}\\n    }}\\n}}\\n' >>src/lib.rs"
        )
    };
    let (real, idle) =
        (adding("assert!(super::add(i32::MAX, 1) > 0);"), adding("assert!(super::add(1, 1) > 0);"));
    assert_flags_under("", &RUST, &[(&real, 1, ""), (&idle, 1, "tests-prove-nothing")]);
}
