//! One small project in each ecosystem, with its real test runner.

use std::io::Write;

use crate::support::{World, write};

pub struct Layout {
    program: &'static str,
    /// `$TOOLS` has the `cargo` that built this, and `$CACHE` outlasts the test.
    check: &'static str,
    files: &'static [(&'static str, &'static str)],
    /// Makes `add` subtract.
    pub bug: &'static str,
}

pub const PYTHON: Layout = Layout {
    program: "python3",
    check: "sh scripts/check.sh",
    files: &[
        (".gitignore", "__pycache__\n"),
        ("scripts/check.sh", "set -e\npython3 -m unittest -q\n"),
        (".github/workflows/ci.yml", "jobs:\n  all:\n    steps:\n      - run: sh scripts/check.sh\n"),
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        ("util.py", "NAME = 'calc'\n"),
        ("tests/__init__.py", ""),
        (
            "tests/test_name.py",
            "import unittest\n\n\nclass Name(unittest.TestCase):\n    def test_name(self):\n        pass\n",
        ),
        (
            "tests/test_calc.py",
            "import unittest\n\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
        ),
    ],
    bug: "edit calc.py 's/a + b/a - b/'",
};

pub const JAVASCRIPT: Layout = Layout {
    program: "npm",
    check: "npm test --silent --offline --no-update-notifier",
    files: &[
        ("package.json", "{\n  \"version\": \"1.0.0\",\n  \"scripts\": {\"test\": \"node run.js\"}\n}\n"),
        (
            "run.js",
            "for (const file of require('fs').readdirSync('test')) {\n  if (file.endsWith('.test.js')) require(`./test/${file}`);\n}\n",
        ),
        ("calc.js", "exports.add = (a, b) => a + b;\n"),
        ("test/fixtures/sum.json", "5\n"),
        (
            "test/calc.test.js",
            "const assert = require('node:assert');\nconst test = require('node:test');\nconst { add } = require('../calc');\n\ntest('adds', () => {\n  assert.equal(add(2, 3), require('./fixtures/sum.json'));\n});\n",
        ),
    ],
    bug: "edit calc.js 's/a + b/a - b/'",
};

pub const RUST: Layout = Layout {
    program: "cc",
    check: "PATH=$TOOLS:$PATH cargo test --offline --quiet --tests",
    files: &[
        (".gitignore", "target\nCargo.lock\n"),
        ("tests/name.rs", "#[test]\nfn is_named() {}\n"),
        (
            "Cargo.toml",
            "[package]\nname = \"calc\"\nedition = \"2021\"\n\n[profile.dev]\ndebug = false\n\n[workspace]\n",
        ),
        (
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n",
        ),
    ],
    bug: "edit src/lib.rs 's/a + b/a - b/'",
};

pub const GO: Layout = Layout {
    program: "go",
    check: "GOCACHE=$CACHE/go GOPROXY=off GOTOOLCHAIN=local go test -vet=off ./...",
    files: &[
        ("go.mod", "module calc\n\ngo 1.18\n"),
        ("name_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestName(t *testing.T) {}\n"),
        ("calc.go", "package calc\n\nfunc Add(a, b int) int { return a + b }\n"),
        (
            "calc_test.go",
            "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n",
        ),
    ],
    bug: "edit calc.go 's/a + b/a - b/'",
};

impl Layout {
    /// A world with this project on `main`, and its check. `None`, said aloud, if its runner is not installed.
    pub fn world(&self) -> Option<(World, String)> {
        if which::which(self.program).is_err() {
            // Unlike `eprintln!`, this gets past the harness's capture.
            writeln!(
                std::io::stderr().lock(),
                "\nNOT RUN: a test of flags needs `{}`, which scripts/test installs",
                self.program
            )
            .unwrap();
            return None;
        }
        let w = World::new();
        for (path, text) in self.files {
            write(&w.repo.join(path), text);
        }
        w.sh("git add -A; git commit -qm project");
        w.stand_in("edit", r#"sed "$2" "$1" >"$1.new" && ! cmp -s "$1" "$1.new" && mv "$1.new" "$1""#);
        let tools = std::path::Path::new(env!("CARGO")).parent().unwrap().to_str().unwrap();
        let check = self.check.replace("$TOOLS", tools).replace("$CACHE", env!("CARGO_TARGET_TMPDIR"));
        Some((w, check))
    }
}
