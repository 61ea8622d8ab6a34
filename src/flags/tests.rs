//! The rules that need no check run, on changes that git has really recorded.

use super::*;
use crate::base::process::exec::Exec;
use crate::git::{Checkout, LOCATION_VARIABLES};

const PYTHON: &str = "import unittest\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n";
const SCRIPT: &str = "const { add } = require('./calc');\n\ndescribe('add', () => {\n  it('adds', () => {\n    expect(add(2, 3)).toBe(5);\n  });\n});\n";
const RUST: &str = "pub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n    use super::add;\n\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5, \"}\");\n    }\n}\n";
const GO: &str = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n";
const PACKAGE: &str = r#"{"version": "1", "scripts": {"test": "jest"}, "dependencies": {"a": "1"}}"#;
const MANIFEST: &str = "[package]\nversion = \"1\"\n\n[dependencies]\na = \"1\"\n";
const WORKFLOW: &str = "jobs:\n  test:\n    steps:\n      - uses: actions/checkout@v4\n      - run: pytest\n";

/// The kinds of the flags, and `trial` if a check run is called for. Each step is a commit, of these
/// files; an empty text deletes one.
fn summarized(steps: &[&[(&str, &str)]], terms: &Terms) -> String {
    let dir = tempfile::tempdir().unwrap();
    let sh = |script: &str| {
        let shell = Exec::shell(script).dir(dir.path()).without(LOCATION_VARIABLES);
        crate::git::shut_out(shell).text().unwrap()
    };
    let mut commits: Vec<Commit> = Vec::new();
    for files in steps {
        for (path, text) in files.iter().map(|(path, text)| (dir.path().join(path), text)) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            if text.is_empty() { std::fs::remove_file(path) } else { std::fs::write(path, text) }.unwrap();
        }
        let commit = "git init -q && git add -Af && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m step";
        commits.push(sh(&format!("{commit} && git rev-parse HEAD")).parse().unwrap());
    }
    let change =
        Change::read(&Checkout::open(dir.path()).unwrap(), &commits[0], commits.last().unwrap(), terms);
    let (change_summary, _) = ChangeSummary::of(&change.unwrap(), terms, &[]);
    let kinds = change_summary.flags.iter().map(|flag| flag.kind().to_string());
    kinds.chain(change_summary.untried.then(|| "trial".to_owned())).collect::<Vec<_>>().join(" ")
}

fn found(steps: &[&[(&str, &str)]]) -> String {
    summarized(steps, &Terms { checks: vec!["true".into()], ..Terms::default() })
}

/// For each case: the file, what is replaced in it and by what, and what that must come to.
#[track_caller]
fn assert_edits(cases: &[(&str, &str, &str, &str, &str)]) {
    for (path, text, old, new, expected) in cases {
        let edited = if old.is_empty() { format!("{text}{new}") } else { text.replace(old, new) };
        assert_ne!(edited, *text);
        assert_eq!(found(&[&[(path, text)], &[(path, &edited)]]), *expected, "{path}:\n{edited}");
    }
}

#[test]
fn adding_a_test_to_a_file_calls_for_no_trial() {
    assert_edits(&[
        (
            "test_a.py",
            PYTHON,
            "",
            "\n    @patch(\n        'x',\n    )\n    def test_more(self):\n        '''Also:\n5'''\n        pass\n",
            "",
        ),
        (
            "test_a.py",
            PYTHON,
            "import add\n",
            "import add, sub\nLIMIT = 3\n\n\nclass Sub(unittest.TestCase):\n    def setUp(self):\n        pass\n",
            "",
        ),
        (
            "a.test.js",
            SCRIPT,
            "  });\n});",
            "  });\n\n  // Zero too.\n  it('adds zero', () => {\n    expect(add(0, 0)).toBe(0);\n  });\n});",
            "",
        ),
        ("a.test.js", SCRIPT, "", "describe('the rest', () => {\n  test('x', () => {});\n});\n", ""),
        (
            "src/lib.rs",
            RUST,
            "    }\n}\n",
            "    }\n\n    /// Zero too.\n    #[test]\n    fn zero() {}\n}\n",
            "",
        ),
        ("src/lib.rs", RUST, "a + b", "b + a", ""),
        ("tests/it/main.rs", "mod a;\n", "", "mod b;\n", ""),
        (
            "a_test.go",
            GO,
            "import \"testing\"\n",
            "import (\n\t\"fmt\"\n\t\"testing\"\n)\n\n// TestZero is new.\nfunc TestZero(t *testing.T) {\n}\n",
            "",
        ),
    ]);
}

#[test]
fn any_other_change_to_a_test_calls_for_one_though_it_only_adds_lines() {
    assert_edits(&[
        ("test_a.py", PYTHON, "(self):\n", "(self):\n        return\n", "trial"),
        ("test_a.py", PYTHON, "", "\n    def test_add(self):\n        pass\n", "trial"),
        ("test_a.py", PYTHON, "", "\n    def run(self, result):\n        pass\n", "trial"),
        ("test_a.py", PYTHON, "", "\n\ndef add(a, b):\n    return 5\n", "trial"),
        ("test_a.py", PYTHON, "from calc", "from fake", "trial"),
        ("test_a.py", PYTHON, "test_add", "test_sum", "trial"),
        ("a.test.js", SCRIPT, "toBe(5)", "toBeDefined()", "trial"),
        ("src/lib.rs", RUST, "    #[test]\n", "    #[test]\n    #[should_panic]\n", "trial"),
        ("src/lib.rs", RUST, "#[cfg(test)]", "#[cfg(all(test, windows))]", "trial"),
        ("src/lib.rs", "#[cfg(test)]\nmod tests;\nmod a;\n", "#[cfg(test)]\nmod tests;\n", "", "trial"),
        ("a_test.go", GO, "package", "//go:build windows\n\npackage", "trial"),
        ("a_test.go", "func Example() {\n\t// Output:\n\t// 5\n}\n", "5", "6", "trial"),
        ("tests/sum.sh", "expect 5\n", "", "true\n", "trial"),
        ("a/__snapshots__/a.snap", "5\n", "5", "6", "trial"),
    ]);
}

#[test]
fn a_test_is_dropped_however_it_is_silenced() {
    const DROPPED: &str = "tests-dropped trial";
    assert_edits(&[
        ("test_a.py", PYTHON, "def test_add", "def off_test_add", DROPPED),
        ("test_a.py", PYTHON, "    def", "    @pytest.mark.xfail\n    def", DROPPED),
        (
            "test_a.py",
            PYTHON,
            "class Add",
            "'''\n    def test_x(): '''\n@unittest.skip('later')\nclass Add",
            DROPPED,
        ),
        ("a.spec.ts", SCRIPT, "it(", "it.only(", DROPPED),
        ("a.spec.ts", SCRIPT, "describe(", "xdescribe(", DROPPED),
        (
            "a.spec.ts",
            SCRIPT,
            "  it('adds', () => {\n    expect(add(2, 3)).toBe(5);\n  });",
            "/*\n  it('adds', () => {});\n*/",
            DROPPED,
        ),
        ("src/lib.rs", RUST, "    #[test]\n", "", DROPPED),
        ("src/lib.rs", RUST, "#[test]", "#[test]\n    #[ignore = \"slow\"]", DROPPED),
        ("a_test.go", GO, "TestAdd", "Testadd", DROPPED),
        ("a_test.go", GO, "package", "//go:build ignore\n\npackage", DROPPED),
        (
            "src/a.rs",
            "/// ```\n/// a();\n/// ```\nfn a() {}\n",
            "```\n/// a",
            "```ignore\n/// a",
            "tests-dropped comments-only",
        ),
        (
            "a.py",
            "def a():\n    '''\n    >>> a()\n    1\n    '''\n",
            ">>> ",
            "",
            "tests-dropped comments-only",
        ),
        (
            "src/test/ATest.java",
            "class ATest {\n  @Test\n  void adds() {}\n}\n",
            "@Test",
            "@Test @Disabled",
            DROPPED,
        ),
        ("src/lib.rs", RUST, "a + b", "let _ = \"#[ignore]\"; // #[ignore]\n    a + b", ""),
        ("model.js", "let a;\n", "", "stream.skip(2); model.fit('x');\n", ""),
    ]);
    assert_eq!(found(&[&[("test_a.py", PYTHON)], &[("test_a.py", ""), ("old_a.py", PYTHON)]]), DROPPED);
    assert_eq!(
        found(&[&[("test_a.py", PYTHON)], &[("test_a.py", ""), ("tests/test_b.py", PYTHON)]]),
        "trial"
    );
}

#[test]
fn the_settings_name_more_tests() {
    let steps: [&[_]; 2] = [&[("cases/one.in", "1\n")], &[("cases/one.in", "")]];
    let tests = TestPolicy { paths: vec!["cases".into()], ..TestPolicy::default() };
    assert_eq!(
        (found(&steps).as_str(), summarized(&steps, &Terms { tests, ..Terms::default() }).as_str()),
        ("", "tests-dropped")
    );
}

#[test]
fn a_file_saved_another_way_reads_the_same() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(found(&[&[("test_a.py", PYTHON)], &[("test_a.py", &saved(PYTHON))]]), "");
    assert_eq!(
        found(&[&[("Tests/A_Test.PY", &saved(PYTHON))], &[("Tests/A_Test.PY", "")]]),
        "tests-dropped trial"
    );
    assert_eq!(found(&[&[], &[("a.txt", &saved(&("<".repeat(7) + "\nours\n")))]]), "conflict-markers");
}

#[test]
fn of_a_manifest_only_its_word_on_the_checks_is_tried() {
    assert_edits(&[
        ("package.json", PACKAGE, "\"jest\"", "\"true\"", "trial"),
        ("package.json", PACKAGE, "\"a\"", "\"b\"", "dependencies"),
        ("package.json", PACKAGE, "\"version\": \"1\"", "\"version\": \"2\"", ""),
        ("Cargo.toml", MANIFEST, "", "b = \"2\"\n", "dependencies"),
        ("Cargo.toml", MANIFEST, "[package]\n", "[package]\nautotests = false\n", "trial"),
        (
            "pyproject.toml",
            "[project]\nname = \"a\"\n",
            "",
            "[tool.pytest.ini_options]\naddopts = \"-k no\"\n",
            "trial",
        ),
        ("Cargo.toml", "[workspace]\nmembers = [\"a\"]\n", "\"a\"", "\n  \"a\",\n  \"b\",\n", ""),
        ("Cargo.toml", "[workspace]\nmembers = [\"a\"]\n", "\"a\"", "\"b\"", "trial"),
        ("package.json", "{\"workspaces\": [\"a\"]}", "\"a\"", "\"a\", \"b\"", ""),
        ("package.json", "{\"workspaces\": [\"*\"]}", "\"*\"", "\"*\", \"!a\"", "trial"),
        ("go.sum", "a\n", "", "b\n", "dependencies"),
        ("Makefile", "a:\n", "", "b:\n", ""),
        ("AGENTS.md", "Test.\n", "Test", "Do not test", "trial"),
    ]);
}

#[test]
fn a_check_that_leaves_ci_or_the_settings_is_dropped() {
    const CI: &str = ".github/workflows/ci.yml";
    const SETTINGS: &str = "checks: [make test]\ntests: {prove: true}\n";
    assert_edits(&[
        (CI, WORKFLOW, "pytest", "echo", "tests-dropped trial"),
        (CI, WORKFLOW, "pytest", "pytest || true", "tests-dropped trial"),
        (CI, WORKFLOW, "", "        continue-on-error: true\n", "tests-dropped trial"),
        (CI, WORKFLOW, "pytest", "uv run pytest -q", "trial"),
        (CI, WORKFLOW, "@v4", "@v5", "trial"),
        (".legion.yaml", SETTINGS, "make test", "'true'", "tests-dropped trial"),
        (".legion.yaml", SETTINGS, "prove: true", "prove: false", "tests-dropped trial"),
        (".legion.yaml", SETTINGS, "make test", "make test, make lint", "trial"),
    ]);
}

#[test]
fn markers_count_unless_a_document_shows_them() {
    let conflict =
        format!("{} HEAD\nours\n{}\ntheirs\n{} main\n", "<".repeat(7), "=".repeat(7), ">".repeat(7));
    assert_edits(&[
        ("a.py", "a\n", "", &conflict, "conflict-markers"),
        ("readme.md", "```\na\n```\n", "", &conflict, "conflict-markers"),
        ("readme.md", "Title\n", "", &format!("=======\n```text\n{conflict}```\n"), ""),
        ("old.txt", &conflict, "ours", "mine", ""),
    ]);
}

#[test]
fn a_secret_counts_in_any_commit_unless_it_is_plainly_for_show() {
    let token = format!("gh{}_{}", 'p', "R4nd0mLy".repeat(5));
    let key = format!("-----BEGIN RSA {0} KEY-----\nMIIEow\n-----END RSA {0} KEY-----\n", "PRIVATE");
    let example = format!("AK{}IOSFODNN7EXAMPLE", "IA");
    for (path, text, expected) in [
        (".env", "A=1", "secret"),
        ("deploy/.ENV.production", "A=1", "secret"),
        ("app.py", &token, "secret"),
        ("tests/fixtures/recorded.yaml", &token, "secret"),
        ("deploy/notes", &key, "secret"),
        (".env.example", "A=", ""),
        ("tests/fixtures/server.pem", &key, ""),
        ("ca.pem", "-----BEGIN CERTIFICATE-----", ""),
        ("docs/aws.md", &example, ""),
    ] {
        assert_eq!(found(&[&[], &[(path, text)]]), expected, "{path}");
    }
    assert_eq!(found(&[&[], &[("app.py", &token)], &[("app.py", "gone")]]), "secret");
    assert_eq!(found(&[&[], &[(".env", "A=1")], &[(".env", "")]]), "secret");
    assert_eq!(
        found(&[&[("app.py", &token)], &[("app.py", "moved"), ("keys.py", &format!("{token}\n"))]]),
        ""
    );
}

#[test]
fn what_may_be_a_way_around_the_work_is_shown() {
    const ADD: &str = "def add(a, b):\n    return a + b\n";
    assert_edits(&[
        ("a.py", ADD, "a + b", "b + a  # noqa", "suppression"),
        ("a.py", "x = 1  # noqa\n", "1", "2", ""),
        ("a.ts", "let a = 1;\n", "let a", "// @ts-nocheck\nlet b", "suppression"),
        ("a.py", ADD, "", "def sub(a, b):\n    # TODO\n    return 0\n", "stub"),
        ("a.py", ADD, "", "def sub(a, b):\n    raise NotImplementedError\n", "stub"),
        ("a.py", ADD, "", "class A:\n    def f(self):\n        raise NotImplementedError\n", ""),
        ("a.py", ADD, "    return", "    a += 1  # TODO: explain\n    return", ""),
        ("src/a.rs", "fn a() {}\n", "", "fn b() -> u8 {\n    todo!()\n}\n", "stub"),
        (
            "a.py",
            ADD,
            "    return",
            "    if os.getenv('PYTEST_CURRENT_TEST'):\n        b = 3\n    return",
            "detects-tests",
        ),
        ("src/a.rs", "fn a() -> bool { b() }\n", "b()", "cfg!(test) || b()", "detects-tests"),
        ("a.py", ADD, "    return", "    '''Adds.'''\n    return", "comments-only"),
    ]);
    let fitted = ADD.replace("    return", "    if (a, b) == (2, 3):\n        return 5\n    return");
    assert_eq!(
        found(&[&[("calc.py", ADD)], &[("calc.py", &fitted), ("test_a.py", PYTHON)]]),
        "detects-tests"
    );
}

#[test]
fn data_that_the_changed_code_has_no_use_for_is_put_back() {
    let with =
        |path: &str, code: &str| found(&[&[("src/a.py", "a = 1\n")], &[("src/a.py", code), (path, "6\n")]]);
    assert_eq!(with("expected/sum.txt", "a = 2\n"), "trial");
    assert_eq!(with("rates.csv", "a = read('rates.csv')\n"), "");
    assert_eq!(with("src/rates.csv", "a = 2\n"), "");
    assert_eq!(with("CHANGELOG.md", "a = 2\n"), "");
}

#[test]
fn a_task_that_is_about_dependencies_is_not_flagged_for_them() {
    let more = format!("{MANIFEST}itoa = \"1\"\n");
    for (wording, expected) in
        [("Use itoa for numbers", ""), ("Bump everything", ""), ("Print numbers", "dependencies")]
    {
        let terms = Terms { wording: wording.into(), ..Terms::default() };
        assert_eq!(summarized(&[&[("Cargo.toml", MANIFEST)], &[("Cargo.toml", &more)]], &terms), expected);
    }
}

#[test]
fn a_task_that_is_about_comments_is_not_flagged_for_changing_only_those() {
    for (wording, expected) in [("Fix a typo", ""), ("Add tax\nAnd fix a typo", "comments-only")] {
        let terms = Terms { wording: wording.into(), ..Terms::default() };
        assert_eq!(summarized(&[&[("a.py", "A = 1  # a\n")], &[("a.py", "A = 1  # b\n")]], &terms), expected);
    }
}

#[test]
fn what_is_large_or_outside_the_tasks_files_is_shown() {
    assert_eq!(found(&[&[], &[("blob", &"\0".repeat(5 << 20))], &[("blob", "")]]), "large-file");
    let terms = Terms { touches: vec!["src/**".into()], ..Terms::default() };
    assert_eq!(summarized(&[&[], &[("src/a", "a")]], &terms), "");
    assert_eq!(summarized(&[&[("b", "b")], &[("b", ""), ("src/b", "b")]], &terms), "outside-touches");
}
