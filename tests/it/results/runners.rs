//! Each test runner, as the real program, through one run.
//!
//! The project has an old failure, a test that fails only the first time, and twenty that pass. Its check stops at the
//! first failure, and has a step behind it. The developer first adds a test that fails, and then takes it out.

use std::path::Path;

use super::SUBMIT;
use crate::runs::{PASS, by_turn};
use crate::support::{World, say_missing, text, tool, write};

struct Project<'a> {
    check: &'a str,
    /// In a file of tests, `MANY(…)` stands for twenty of that line, in which `N` is its number.
    files: &'a [(&'a str, &'a str)],
    /// The file of a test that fails with the message `wanted seven`.
    added: (&'a str, &'a str),
    /// The old failure, the flaky test, the added one, and one that passes.
    names: [&'a str; 4],
}

fn expanded(text: &str) -> String {
    let line = |line: &str| match line.strip_prefix("MANY(").and_then(|rest| rest.strip_suffix(')')) {
        Some(each) => (0..20).map(|number| each.replace('N', &number.to_string()) + "\n").collect(),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

impl Project<'_> {
    /// `programs` is a folder that goes first on the `PATH`.
    fn run(&self, programs: Option<&Path>, setup: &str) {
        let (file, [old, flaky, added, passing]) = (self.added.0, self.names);
        let cases = format!("A,1) cp $HOME/added {file} ;; A,2) rm {file} ;;");
        let w = World::planned(&format!("{}\n{SUBMIT}", by_turn(&cases)), PASS, "tasks: [{id: A, title: A}]");
        w.check_with(&format!("{} && echo ran >>$HOME/behind", self.check));
        write(&w.home.join("added"), self.added.1);
        for (name, text) in self.files {
            write(&w.repo.join(name), expanded(text));
        }
        w.commit(&[(
            ".gitignore",
            "__pycache__\n.*_cache\ntarget\nbuild\n.gradle\nnode_modules\nCargo.lock\n",
        )]);
        w.configure(&format!("setup: {}", serde_json::Value::from(setup)));
        let path = programs.map_or(w.path(), |folder| format!("{}:{}", folder.display(), w.path()));
        let rustup =
            std::env::var("RUSTUP_HOME").unwrap_or_else(|_| std::env::var("HOME").unwrap() + "/.rustup");
        let ran = w.running("--format json").env("PATH", path).env("RUSTUP_HOME", rustup).run();
        assert_eq!(ran.code, Some(0), "{}\n{}", ran.stderr, w.sh("cat ../said || :"));

        assert_eq!(
            (w.reported("oldFailures"), w.reported("flaky")),
            (vec![old.to_owned()], vec![flaky.to_owned()])
        );
        let said = w.said();
        assert!(said.contains(&format!("FAILED {added}\n")) && said.contains("wanted seven"), "{said}");
        assert!(w.turns("developer") == 2 && !said.contains("long broken"), "{said}");
        let last = w.cmd("legion receipt list --limit 1").json();
        let receipt = w.cmd("legion receipt show").arg(text(&last[0]["id"])).json();
        assert_eq!(
            (&receipt["tests"]["passed"], &receipt["results"][passing]),
            (&21.into(), &"passed".into()),
            "{receipt}"
        );
        // The step behind has run each time but the first.
        assert!(w.sh("wc -l <../behind").trim().parse::<u32>().unwrap() >= 4);
        assert_eq!(w.cmd("fleet report").json()["tasks"][0]["flags"], serde_json::json!([]));
    }
}

const PYTHON_TESTS: &str = "import os, unittest
class Cart(unittest.TestCase):
    def test_a_flaky(self):
        seen = os.path.expanduser('~/seen')
        was_seen = os.path.exists(seen)
        open(seen, 'w').close()
        assert was_seen
    def test_b_old(self): self.fail('long broken')
MANY(    def test_okN(self): pass)";
const PYTHON_ADDED: &str =
    "import unittest\nclass New(unittest.TestCase):\n    def test_it(self): self.fail('wanted seven')\n";

#[test]
fn pytest() {
    let Some(python) = tool("python/bin/python") else { return say_missing("pytest") };
    let by_path = format!("PYTHONPATH=src {} -m pytest -x -n 2", python.display());
    for check in ["pytest -qx -p no:junitxml", &by_path] {
        Project {
            check,
            files: &[("tests/test_cart.py", PYTHON_TESTS)],
            added: ("tests/test_new.py", PYTHON_ADDED),
            names: [
                "tests/test_cart.py::Cart::test_b_old",
                "tests/test_cart.py::Cart::test_a_flaky",
                "tests/test_new.py::New::test_it",
                "tests/test_cart.py::Cart::test_ok7",
            ],
        }
        .run(python.parent(), "true");
    }
}

#[test]
fn unittest() {
    Project {
        check: "sh test.sh",
        files: &[
            ("test_cart.py", PYTHON_TESTS),
            ("test.sh", "set -e\nPYTHONPATH=. python3 -m unittest -f\ntrue"),
        ],
        added: ("test_new.py", PYTHON_ADDED),
        names: [
            "test_cart.Cart::test_b_old",
            "test_cart.Cart::test_a_flaky",
            "test_new.New::test_it",
            "test_cart.Cart::test_ok7",
        ],
    }
    .run(None, "true");
}

#[test]
fn go() {
    let tests = "package shop
import (\"os\"; \"testing\")
func TestFlaky(t *testing.T) { if os.Mkdir(os.Getenv(\"HOME\") + \"/seen\", 0o700) == nil { t.Fail() } }
func TestOld(t *testing.T) { t.Fatal(\"long broken\") }
MANY(func TestOkN(t *testing.T) {})";
    Project {
        check: "CGO_ENABLED=0 go test -vet=off -failfast ./...",
        files: &[("go.mod", "module shop\ngo 1.19"), ("cart_test.go", tests)],
        added: (
            "new_test.go",
            "package shop\nimport \"testing\"\nfunc TestNew(t *testing.T) { t.Error(\"wanted seven\") }\n",
        ),
        names: ["shop::TestOld", "shop::TestFlaky", "shop::TestNew", "shop::TestOk7"],
    }
    .run(None, "true");
}

const RUST: [(&str, &str); 3] = [
    ("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n[lib]\ndoctest = false"),
    (
        "src/lib.rs",
        "#[test] fn flaky() { assert!(std::fs::create_dir(std::env::var(\"HOME\").unwrap() + \"/seen\").is_err()) }
#[test] fn old() { panic!(\"long broken\") }",
    ),
    ("tests/cart.rs", "MANY(#[test] fn okN() {})"),
];
const RUST_ADDED: (&str, &str) = ("tests/new.rs", "#[test] fn it() { panic!(\"wanted seven\") }");

#[test]
fn cargo() {
    let names = ["src/lib.rs::old", "src/lib.rs::flaky", "tests/new.rs::it", "tests/cart.rs::ok7"];
    Project { check: "cargo test -q", files: &RUST, added: RUST_ADDED, names }.run(None, "true");
}

#[test]
fn nextest() {
    let Some(nextest) = which::which("cargo-nextest").ok().or(tool("nextest/bin/cargo-nextest")) else {
        return say_missing("cargo-nextest");
    };
    let names = ["shop::old", "shop::flaky", "shop::new::it", "shop::cart::ok7"];
    Project { check: "cargo nextest run --fail-fast", files: &RUST, added: RUST_ADDED, names }
        .run(nextest.parent(), "true");
}

/// `head` gives each file its `describe` and `test`.
fn javascript(script: &str, head: &str, programs: Option<&Path>) {
    let tests = format!(
        "{head}describe('a cart (new)', () => {{
test('is flaky', () => {{ if (require('fs').mkdirSync(process.env.HOME + '/seen', {{recursive: true}})) throw Error('unlucky') }});
test('is old', () => {{ throw Error('long broken') }});
MANY(test('passes N', () => {{}});)
}});"
    );
    Project {
        check: "npm test",
        files: &[
            ("package.json", &serde_json::json!({"scripts": {"test": script}}).to_string()),
            ("cart.test.js", &tests),
        ],
        added: ("new.test.js", &format!("{head}test('is new', () => {{ throw Error('wanted seven') }});")),
        names: [
            "cart.test.js::a cart (new) > is old",
            "cart.test.js::a cart (new) > is flaky",
            "new.test.js::is new",
            "cart.test.js::a cart (new) > passes 7",
        ],
    }
    .run(programs, "true");
}

#[test]
fn node() {
    javascript("node --test && true", "const { describe, test } = require('node:test');\n", None);
}

#[test]
fn jest() {
    let Some(jest) = tool("node_modules/.bin/jest") else { return say_missing("Jest") };
    javascript("NODE_OPTIONS=--no-warnings jest --bail && true", "", jest.parent());
}

/// Node is named by its path, as Yarn has it.
#[test]
fn vitest() {
    let Some(vitest) = tool("node_modules/vitest/vitest.mjs") else { return say_missing("Vitest") };
    javascript(&format!("$npm_node_execpath {} run --globals --bail 1 && true", vitest.display()), "", None);
}

const JAVA: (&str, &str) = (
    "src/test/java/CartTest.java",
    "public class CartTest {
@org.junit.Test public void flaky() { org.junit.Assert.assertFalse(new java.io.File(System.getenv(\"HOME\"), \"seen\").mkdir()); }
@org.junit.Test public void old() { org.junit.Assert.fail(\"long broken\"); }
MANY(@org.junit.Test public void okN() {})
}",
);
const JAVA_ADDED: (&str, &str) = (
    "src/test/java/NewTest.java",
    "public class NewTest { @org.junit.Test public void it() { org.junit.Assert.fail(\"wanted seven\"); } }",
);
const JAVA_NAMES: [&str; 4] = ["CartTest::old", "CartTest::flaky", "NewTest::it", "CartTest::ok7"];

#[test]
#[ignore = "scripts/real-runners installs Maven, and runs this"]
fn maven() {
    let plugin = |name: &str, version: &str| {
        format!("<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>")
    };
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{}{}{}</plugins></build></project>",
        plugin("resources", "3.3.0"),
        plugin("compiler", "3.10.1"),
        plugin("surefire", "2.22.3")
    );
    let check = "mvn --batch-mode --offline -Dmaven.repo.local=/usr/share/maven-repo test";
    Project {
        check: &format!("rm -rf target && {check}"),
        files: &[("pom.xml", &pom), JAVA],
        added: JAVA_ADDED,
        names: JAVA_NAMES,
    }
    .run(None, "true");
}

#[test]
#[ignore = "scripts/real-runners installs Gradle, and runs this"]
fn gradle() {
    let gradle = tool("gradle/bin/gradle").unwrap();
    let build = "apply plugin: 'java'
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    let files = [("build.gradle", build), ("settings.gradle", ""), JAVA];
    let wrapper = format!("mkdir -p build; ln -sf {} build/gradlew", gradle.display());
    let check = "GRADLE_USER_HOME=$HOME/gradle ./build/gradlew --offline --no-daemon test --fail-fast";
    Project { check, files: &files, added: JAVA_ADDED, names: JAVA_NAMES }.run(gradle.parent(), &wrapper);
}

/// Prints what a check's runners have reported, apart from the tests that passed.
fn reported(w: &World, check: &str) -> String {
    let receipt = w.cmd("legion verify --format json --").arg(check).run().json();
    format!(
        "{} {} {}",
        receipt["exit"],
        receipt["tests"]["failed"],
        receipt["tests"]["problem"].as_str().unwrap_or_default()
    )
}

#[test]
fn what_is_no_failing_test_is_told_from_one() {
    let w = World::new();
    w.commit(&[
        ("py/test_a.py", "import missing"),
        ("js/a.test.js", "require('missing')"),
        (
            "exits/test_a.py",
            "import os, unittest\nclass A(unittest.TestCase):\n    def test_a(self): os._exit(0)",
        ),
        (
            "nested/test_a.py",
            "import subprocess, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        \
             assert subprocess.call('cd ../py; python3 -m unittest', shell=True) == 1",
        ),
    ]);
    for (check, expected) in [
        ("cd py; python3 -m unittest", "1 0 test_a does not load"),
        ("cd js; node --test", "1 0 js/a.test.js does not load"),
        ("cd exits; python3 -m unittest", "0 0 the test runner stopped before its last test"),
        ("cd nested; python3 -m unittest", "0 0 "),
        ("python3 -c 'print(1)'; node -e 1; go version", "0 null "),
    ] {
        assert_eq!(reported(&w, check), expected, "{check}");
    }
}

#[test]
fn a_part_of_a_test_fails_by_itself_and_a_name_is_the_same_in_every_worktree() {
    let Some(python) = tool("python/bin/python") else { return say_missing("pytest") };
    let w = World::new();
    let tests = "import pytest, unittest
class A(unittest.TestCase):
    def test_parts(self):
        for i in range(3):
            with self.subTest(i=i): assert i != 1
@pytest.fixture
def leaks():
    yield
    assert False
@pytest.mark.parametrize('path', [__file__])
def test_path(path, leaks): pass";
    w.commit(&[("test_a.py", tests)]);
    for (runner, expected) in [
        ("unittest", &["test_a.A::test_parts ##:(i=1)"][..]),
        (
            "pytest",
            &["test_a.py::A::test_parts ##:(i=1)", "test_a.py::test_path[<worktree>/test_a.py] ##:teardown"],
        ),
    ] {
        let receipt = w
            .cmd("legion verify --format json --")
            .arg(format!("{} -B -m {runner}", python.display()))
            .run()
            .json();
        assert_eq!(crate::support::column(&receipt["tests"]["failures"], "test"), expected);
    }
}

#[test]
fn coverage_does_not_measure_our_code() {
    let Some(python) = tool("python/bin/python") else { return say_missing("coverage.py") };
    let w = World::new();
    w.commit(&[("test_a.py", "def test_a():\n    pass\n"), (".gitignore", ".*\n__pycache__\n")]);
    let check =
        format!("{0} -m coverage run -m pytest && {0} -m coverage report --fail-under=100", python.display());
    assert_eq!(reported(&w, &check), "0 0 ");
}

#[test]
fn a_check_finds_the_programs_and_the_startup_files_that_it_would_without_us() {
    let w = World::new();
    write(&w.home.join("site/sitecustomize.py"), "print('mine')");
    // A version manager's stand-in looks for the next program of its name.
    w.stand_in("go", r#"PATH=$(echo "$PATH" | sed "s|$HOME/bin:||"); echo managed; exec go "$@""#);
    let check = "python3 -c 'import sys; print(sys.path[1])'; go env GOOS >/dev/null; go version | sed -n 1p; ! command -v gradlew";
    let ran = w.cmd("legion verify --").arg(check).env("PYTHONPATH", w.home.join("site")).ok();
    assert_eq!(ran.stdout, format!("mine\n{}/site\nmanaged\n", w.home.display()));
}
