//! A day's ordinary commands, in the seat that `fleet init` gives each harness.

use serde_json::{Value, json};

use super::Lab;
use crate::runs::PASS;
use crate::support::{text, write};

const COMMANDS: &[&str] = &[
    "pwd && ls -la",
    "git status --short; git log --oneline -5",
    "find . -name '*.md' -not -path './.git/*' | sort | head -20",
    "grep -rn shop readme | wc -l",
    "sed -n '1,5p' readme",
    "mkdir -p notes/old && touch notes/a.txt",
    "echo one >notes/a.txt; echo two >>notes/a.txt",
    "printf '%s\\n' b a a >notes/b.txt",
    "sort notes/b.txt | uniq -c | awk '{print $2}'",
    "cat >notes/c.txt <<'EOF'\nfirst $line\nsecond\nEOF",
    "sed -i 's/first/FIRST/' notes/c.txt",
    "cp notes/c.txt notes/d.txt",
    "mv notes/d.txt notes/old/d.txt",
    "diff -u notes/c.txt notes/old/d.txt && echo same",
    "for f in notes/*.txt; do echo \"$f\"; wc -l \"$f\"; done",
    "name=notes/e.txt; echo five >\"$name\"; cat \"$name\"",
    "ls notes; echo \"exit=$?\"",
    "if [ -f notes/a.txt ]; then echo yes; else echo no; fi",
    "test -d notes && echo there || echo missing",
    "while read -r line; do echo \"got $line\"; done <notes/a.txt",
    "{ echo x; echo y; } >notes/f.txt",
    "(cd notes && ls old)",
    "find notes -name '*.txt' | xargs grep -l FIRST",
    "cat notes/a.txt | tr a-z A-Z | tee notes/upper.txt",
    "cut -c1-2 notes/a.txt 2>&1 | tail -n 1",
    "echo \"there are $(ls notes | wc -l) notes\"",
    "printf '#!/bin/sh\\necho ran\\n' >once.sh && chmod +x once.sh && sh once.sh",
    "rm once.sh notes/f.txt",
    "export MODE=test; echo \"$MODE\" >\"${TMPDIR:-/tmp}/mode-$LEGION_UNIT\"",
    "tar czf notes.tgz notes && tar tzf notes.tgz && rm -f notes.tgz",
    "ln -s a.txt notes/link && readlink notes/link",
    "git add -A && git commit -q -m 'Add notes'",
    "git mv notes/e.txt notes/old/e.txt && git commit -q -F - <<'EOF'\nMove a note\n\nIt is old.\nEOF",
    "echo three >>notes/a.txt; git diff --stat; git stash -q; git stash pop -q",
    "git commit -qam \"$(cat <<'EOF'\nSay more\nEOF\n)\"",
    "git commit -qam 'Say the rest' --allow-empty",
    "git merge -q --no-edit side",
    "git rebase -q later",
    "git log --oneline main..HEAD | cat",
    "rm -rf notes/old && git checkout -- notes",
];

struct Project {
    files: &'static [(&'static str, &'static str)],
    init: &'static str,
    commands: &'static [&'static str],
}

const NODE: Project = Project {
    files: &[
        ("package.json", r#"{"name": "shop", "version": "1.0.0", "scripts": {"test": "node --test"}}"#),
        (
            "package-lock.json",
            r#"{"name": "shop", "version": "1.0.0", "lockfileVersion": 3, "packages": {"": {"name": "shop", "version": "1.0.0"}}}"#,
        ),
        ("price.js", "module.exports = 3\n"),
        ("price.test.js", "require('assert').equal(require('./price'), 3)\n"),
    ],
    init: "",
    commands: &[
        "npm test; echo \"exit=$?\"",
        "node -e 'console.log(require(\"./price\"))'",
        "CI=1 npm test 2>&1 | tail -5",
        "npm ls --depth=0",
    ],
};

const PYTHON: Project = Project {
    files: &[
        ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
        (".gitignore", "__pycache__\n.venv\n"),
        ("price.py", "PRICE = 3\n"),
        (
            "test_price.py",
            "import unittest, price\nclass T(unittest.TestCase):\n    def test(self):\n        assert price.PRICE == 3\n",
        ),
    ],
    // With no network, pip could install nothing.
    init: "--setup 'python3 -m venv --without-pip .venv' --check '.venv/bin/python -m unittest'",
    commands: &[
        ".venv/bin/python -m unittest -v 2>&1 | tail -5",
        "python3 -c 'import price; print(price.PRICE)'",
        "python3 - <<'EOF'\nprint(sum(range(4)))\nEOF",
        "PYTHONPATH=. python3 -m unittest",
    ],
};

const GO: Project = Project {
    files: &[
        ("go.mod", "module shop\n\ngo 1.19\n"),
        ("price.go", "package shop\n\nconst Price = 3\n"),
        (
            "price_test.go",
            "package shop\n\nimport \"testing\"\n\nfunc TestPrice(t *testing.T) { t.Log(Price) }\n",
        ),
    ],
    init: "",
    commands: &[
        "go build ./...",
        "go test -run Price -v ./... | tail -5",
        "gofmt -l .",
        "CGO_ENABLED=0 go list ./...",
    ],
};

/// How each harness tells its model that a command failed.
const FAILURES: [&str; 5] =
    ["Exit code ", "Exit Code: 1", "exited with code 1", r#"exit_code\":1"#, "Read-only file system"];

impl Lab {
    /// Runs `fleet init`, has `harness` develop on the terms that it writes, and plans one task.
    pub(super) fn seat(&self, harness: &str, flags: &str) {
        assert_eq!(self.cmd(&format!("fleet init --mux headless {flags}")).json()["sandbox"], true);
        self.w.sh(&format!(
            "sed -i 's/harness: claude/harness: {harness}/' .legion.yaml; git add -A; git commit -qm init"
        ));
        let plan = json!({"roles": {"reviewer": {"command": PASS}}, "tasks": [{"id": "PLAY-job", "title": "Take notes"}]});
        write(&self.w.home.join("plan.yaml"), plan.to_string());
    }

    pub(super) fn node_project(&self) {
        self.w.commit(NODE.files);
    }
}

pub(super) fn shell<'c>(commands: impl IntoIterator<Item = &'c str>) -> Value {
    commands.into_iter().map(|command| json!({"shell": command})).collect()
}

fn a_day(harness: &str, project: &Project) {
    let lab = Lab::new();
    let w = &lab.w;
    w.commit(project.files);
    lab.seat(harness, project.init);
    w.sh("for b in side later; do git checkout -qb $b main; touch $b.md; git add -A; git commit -qm $b; done; git checkout -q main");
    let outside = format!("echo x >{}/outside || true", w.home.display());
    let ending = ["echo the-day-is-over", &outside, "legion task submit PLAY-job --summary Done"];
    lab.script("job", &shell(COMMANDS.iter().chain(project.commands).copied().chain(ending)));

    lab.cmd("fleet run ../plan.yaml --mux headless").ok();
    assert_eq!(
        w.sh("cat notes/c.txt notes/old/e.txt; ls side.md later.md"),
        "FIRST $line\nsecond\nfive\nlater.md\nside.md"
    );
    let has_sandbox = ["claude", "codex"].contains(&harness);
    let refused = w.cmd("fleet report").json()["tasks"][0]["refused"].clone();
    let day = lab.requests().swap_remove(lab.reached("the-day-is-over").unwrap());
    println!("{harness}: {refused}");
    for sign in FAILURES {
        let failed = day.find(sign).map(|at| {
            &day[day.floor_char_boundary(at.saturating_sub(600))..day.floor_char_boundary(at + 400)]
        });
        assert_eq!(failed, None);
    }
    assert!(refused["calls"].as_u64().unwrap() <= if has_sandbox { 0 } else { 2 }, "{refused}");
    assert!(
        refused["calls"] == 0 || day.contains("So is `NAME=value CMD`"),
        "{}",
        text(&refused["commonest"])
    );
    assert!(!has_sandbox || !w.home.join("outside").exists());
}

/// `twine` is a stand-in here.
fn a_program_is_refused_until_its_role_names_it(harness: &str) {
    for (programs, calls) in [(json!([]), 4), (json!(["twine"]), 0)] {
        let lab = Lab::new();
        lab.w.stand_in("twine", "true");
        let roles = json!({"developer": {"harness": harness, "unattended": true, "programs": programs}, "reviewer": {"command": PASS}});
        let plan = json!({"roles": roles, "checks": "true", "tasks": [{"id": "PLAY-job", "title": "Look"}]});
        write(&lab.w.home.join("plan.yaml"), plan.to_string());
        lab.script(
            "job",
            &shell([
                "twine check a",
                "ls && twine check b",
                "for x in c; do twine check $x; done",
                "x=d; twine check $x",
                "legion task submit PLAY-job --no-change Fine",
            ]),
        );
        lab.cmd("fleet run ../plan.yaml --mux headless").ok();
        let refused = lab.w.cmd("fleet report").json()["tasks"][0]["refused"].clone();
        assert_eq!(refused, json!({"calls": calls, "commonest": (calls > 0).then_some("twine")}));
    }
}

cases! {
    claude_in_node: a_day("claude", &NODE);
    claude_in_python: a_day("claude", &PYTHON);
    claude_in_go: a_day("claude", &GO);
    codex_in_node: a_day("codex", &NODE);
    codex_in_python: a_day("codex", &PYTHON);
    codex_in_go: a_day("codex", &GO);
    gemini_in_node: a_day("gemini", &NODE);
    gemini_in_python: a_day("gemini", &PYTHON);
    gemini_in_go: a_day("gemini", &GO);
    opencode_in_node: a_day("opencode", &NODE);
    opencode_in_python: a_day("opencode", &PYTHON);
    opencode_in_go: a_day("opencode", &GO);
    gemini_names_programs: a_program_is_refused_until_its_role_names_it("gemini");
    opencode_names_programs: a_program_is_refused_until_its_role_names_it("opencode");
}
