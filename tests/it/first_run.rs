//! `fleet init`, and the refusal of a run whose checks would test the wrong tree.

use serde_json::{Value, json};

use crate::runs::{PASS, WORK};
use crate::support::{Cmd, World, text, write};

/// All that these tests need of the machine. Its own harnesses must not be found.
const PROGRAMS: [&str; 7] = ["git", "sh", "env", "cat", "touch", "cp", "grep"];
const SHOP: [(&str, &str); 2] =
    [("price.sh", "price() { echo 3; }\n"), ("test.sh", ". ./price.sh\n[ $(price) = 3 ]\n")];
const CHECK: &str = "--check 'sh test.sh'";

struct Project {
    w: World,
    path: String,
}

impl Project {
    /// A repository with these files committed.
    fn of(files: &[(&str, &str)]) -> Self {
        let w = World::new();
        for (name, text) in files.iter() {
            write(&w.repo.join(name), text);
        }
        w.sh("git add -A; git commit -qm project --allow-empty");
        let path = format!("{}/bin:{}", w.home.display(), w.path_with_only(&PROGRAMS));
        Self { w, path }
    }

    fn init(&self, flags: &str) -> Cmd {
        self.w.cmd(&format!("fleet init {flags}")).env("PATH", &self.path)
    }

    fn settings(&self) -> String {
        std::fs::read_to_string(self.w.repo.join(".legion.yaml")).unwrap()
    }
}

/// What `fleet init` finds in `folder` of a repository of `files`: set-up, `=>`, and checks.
fn found_in(folder: &str, files: &[(&str, &str)]) -> String {
    let p = Project::of(files);
    let result = p.init("--dry-run").dir(p.w.repo.join(folder)).json();
    let joined = |key: &str| serde_json::from_value::<Vec<String>>(result[key].clone()).unwrap().join("; ");
    format!("{} => {}", joined("setup"), joined("checks"))
}

fn found(files: &[(&str, &str)]) -> String {
    found_in("", files)
}

#[test]
fn it_writes_and_proves_the_settings_once_and_leaves_no_worktree() {
    let p = Project::of(&SHOP);
    for harness in ["codex", "gemini"].iter() {
        p.w.stand_in(harness, "exit 1");
    }
    let rehearsed = p.init(CHECK).args("--setup 'touch $HOME/ran' --dry-run").json();
    assert_eq!(rehearsed["proved"], false);
    assert!(p.w.sh("git status --short").is_empty() && !p.w.hub.exists() && !p.w.home.join("ran").exists());

    let result = p.init(CHECK).args("--setup 'touch $HOME/ran'").json();
    assert_eq!(result["file"], json!(p.w.repo.join(".legion.yaml")));
    assert_eq!((&result["checks"], &result["proved"]), (&json!(["sh test.sh"]), &json!(true)));
    let harness = |role: &str| &result["roles"][role]["harness"];
    assert_eq!((harness("developer"), harness("reviewer")), (&json!("codex"), &json!("gemini")));
    assert_eq!(p.w.sh("git worktree list | wc -l; git status --short"), "1\n?? .legion.yaml");

    let written = p.settings();
    assert_eq!(p.init("").json(), result);
    assert_eq!(p.settings(), written);
}

#[test]
fn with_no_harness_it_warns_and_with_no_check_it_refuses() {
    let p = Project::of(&SHOP);
    assert!(p.init("").fails(3, "no-check").contains("--check"));
    assert!(p.init(CHECK).ok().stderr.contains("no `roles` were written"));
    p.w.stand_in("claude", "exit 1");
    let ran = p.init("--format json").ok();
    assert_eq!(ran.json()["roles"]["reviewer"], json!({"harness": "claude", "unattended": true}));
    assert!(p.init("").ok().stderr.contains("and run legion, git, sh and"));
}

#[test]
fn a_key_that_the_user_set_is_kept_and_one_that_it_wrote_may_be_replaced() {
    let p = Project::of(&SHOP);
    let mine = "\u{feff}# Mine.\r\n\r\nSETUP: 'true' # quick";
    write(&p.w.repo.join(".legion.yaml"), mine);
    p.init("--check false").fails(3, "proof-red");
    let ran = p.init(CHECK).args("--setup false").ok();
    assert!(ran.stderr.contains("the setup that you gave went unused"), "{ran:?}");
    let written = p.settings();
    assert!(written.starts_with(mine) && !written.contains("false"), "{written}");
    assert_eq!(written.matches('\n').count(), written.matches("\r\n").count());

    write(&p.w.repo.join(".legion.yaml"), written.replace("sh test.sh", "sh ./test.sh"));
    assert_eq!(p.init(CHECK).json()["checks"], json!(["sh ./test.sh"]));

    p.w.sh("rm .legion.yaml; legion config set checks 'sh test.sh'");
    assert!(p.init("--check false").ok().stderr.contains("config.yaml has its own"));
}

#[test]
fn a_file_that_cannot_be_added_to_is_left_alone() {
    let p = Project::of(&SHOP);
    for (text, cause) in [("{setup: make}", "by hand"), ("chekcs: x", "nearest")] {
        write(&p.w.repo.join(".legion.yaml"), text);
        let ran = p.init(CHECK).run();
        assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:?}");
        assert_eq!(p.settings(), text);
    }
}

#[test]
fn the_proof_names_what_fails_or_leaves_changes() {
    let p = Project::of(&SHOP);
    let said = p.init("--check 'echo no database; exit 4'").fails(3, "proof-red");
    assert!(said.contains("exit code 4") && said.contains("\nno database"), "{said}");
    assert!(p.settings().contains("exit 4"));
    assert!(p.init("--check absent").fails(3, "proof-red").contains("a program was not found"));
    let said = p.init("--check 'sh test.sh && touch report.xml'").fails(3, "proof-untidy");
    assert!(said.contains("git sees: report.xml") && said.contains(".gitignore"), "{said}");
    let said = p.init(CHECK).args("--setup 'echo >>price.sh'").fails(3, "proof-untidy");
    assert!(said.contains("git sees: price.sh") && said.contains("commit the result"), "{said}");
    assert_eq!(p.w.sh("git worktree list | wc -l"), "1");
}

#[test]
fn a_check_that_passes_on_broken_source_fails_the_proof() {
    let p = Project::of(&SHOP);
    let elsewhere = format!("cd {} && sh test.sh", p.w.repo.display());
    assert_eq!(p.init("--check").arg(&elsewhere).json()["proved"], true, "it runs in the worktree");
    let ran = p.init("--format json --check true").run();
    assert_eq!((ran.code, &ran.json()["proved"]), (Some(3), &Value::Bool(false)));

    p.w.stand_in("pytest", "exit 0");
    let said = p.init("--check 'sh price.sh' --check pytest").fails(3, "proof-green");
    assert!(said.contains("`pytest` still passes") && said.contains("outside the worktree"), "{said}");
    assert_eq!(p.w.sh("cat price.sh"), SHOP[0].1.trim_end());
}

#[test]
fn a_package_of_a_monorepo_gets_its_own_file() {
    let p = Project::of(&[
        (".legion.yaml", "checks: [exit 1]\n"),
        ("api/Makefile", "CC := cc\ntest: all\n"),
        ("api/lib/price.sh", "true\n"),
    ]);
    p.w.stand_in("make", "sh lib/price.sh");
    let result = p.init("").dir(p.w.repo.join("api/lib")).json();
    assert_eq!(result["file"], json!(p.w.repo.join("api/.legion.yaml")));
    assert_eq!((&result["checks"], &result["proved"]), (&json!(["make test"]), &json!(true)));
}

#[test]
fn node_projects_get_their_own_manager_and_scripts() {
    let plain =
        ("package.json", "\u{feff}{\"scripts\": {\"test\": \"mocha\", \"lint\": \"eslint --fix\"}}\r\n");
    assert_eq!(found(&[plain]), "npm install --no-package-lock => npm test");
    assert_eq!(found(&[plain, ("package-lock.json", "")]), "npm ci => npm test");
    assert_eq!(found(&[plain, ("yarn.lock", "__metadata:")]), "yarn install --immutable => yarn test");
    let built =
        r#"{"packageManager": "pnpm@9", "main": "./dist/a.js", "scripts": {"test": "jest", "build": "tsc"}}"#;
    assert_eq!(found(&[("package.json", built)]), "pnpm install --no-lockfile => pnpm run build; pnpm test");
    let workspace = [
        ("package.json", r#"{"workspaces": ["p/*"]}"#),
        ("package-lock.json", ""),
        ("p/a/package.json", plain.1),
    ];
    assert_eq!(found(&workspace), "npm ci => npm test --workspaces --if-present");
    assert_eq!(found_in("p/a", &workspace), "cd ../.. && npm ci => npm test");
    assert_eq!(found(&[("package.json", "not JSON")]), "npm install --no-package-lock => ");
}

#[test]
fn python_projects_get_a_venv_with_what_their_tests_need() {
    let python = |files: &[(&str, &str)]| {
        let all = found(&[files, &[("tests/test_a.py", ""), (".gitignore", "/.venv/\r\n")]].concat());
        all.replace("python3 -m venv .venv; ", "").replace(".venv/bin/python -m ", "").replace(" --quiet", "")
    };
    let extra = ("pyproject.toml", "[project.optional-dependencies]\ndev = []\ntest = []\n");
    assert_eq!(python(&[extra]), "pip install -e '.[test]' pytest => pytest");
    let group = ("pyproject.toml", "[project]\n[dependency-groups]\ntests = ['pytest']\n");
    assert_eq!(python(&[group]), "pip install 'pip>=25.1'; pip install -e . --group tests pytest => pytest");
    assert_eq!(
        python(&[group, ("uv.lock", "name = \"pytest\"")]),
        "uv sync --frozen --group tests => pytest"
    );
    assert_eq!(
        python(&[extra, ("uv.lock", "")]),
        "uv sync --frozen --extra test => unittest discover -s tests"
    );
    let files = [("requirements.txt", ""), ("requirements/dev.txt", "")];
    assert_eq!(python(&files), "pip install -r requirements.txt -r requirements/dev.txt pytest => pytest");
    let poetry = python(&[("pyproject.toml", "[tool.poetry.group.test.dependencies]\npytest = '*'\n")]);
    assert!(
        poetry.ends_with("poetry install --no-interaction --with test && rm poetry.lock => pytest"),
        "{poetry}"
    );
}

#[test]
fn other_projects_get_their_wrappers_and_every_part() {
    let workspace =
        [("Cargo.toml", "[workspace]"), ("Cargo.lock", ""), ("package.json", "{}"), ("Makefile", "test:")];
    assert_eq!(found(&workspace), "cargo fetch --locked => cargo test --workspace");
    assert_eq!(found(&[("pom.xml", ""), ("mvnw", "")]), " => ./mvnw --batch-mode test");
    assert_eq!(
        found_in("app", &[("app/build.gradle", ""), ("gradlew", "")]),
        " => ../gradlew --no-daemon test"
    );
    let parts = [("my api/go.mod", ""), ("docs/Makefile", "test:"), ("core/Cargo.toml", "")];
    let expected = "cd core && cargo fetch; cd 'my api' && go mod download => cd core && cargo test; cd 'my api' && go test ./...";
    assert_eq!(found(&parts), expected);
}

/// A world with a plan and a branch to land, whose worktrees are given a copy of `env`.
fn copying() -> World {
    let w = World::planned(WORK, PASS, "tasks: [{id: T1, title: First}]");
    w.sh("echo /env >.gitignore; echo /env >.worktreeinclude; mkdir src; touch src/a.py; git add -A; git commit -qm src
          git switch -qc topic; git commit -qm topic --allow-empty; git switch -q main; ln -s shop ../alias");
    w
}

#[test]
fn what_leads_back_into_the_primary_checkout_stops_a_run_and_a_landing() {
    let w = copying();
    for (file, make) in [
        ("env/a.pth", "printf '# a\\r\\n%s\\r\\n' $PWD/src >env/a.pth"),
        ("env/a.egg-link", "echo $HOME/alias >env/a.egg-link"),
        (
            "env/__editable___a_finder.py",
            "echo \"MAPPING = {'a': '$PWD/src'}\" >env/__editable___a_finder.py",
        ),
        ("env/absolute", "ln -s $PWD/src env/absolute"),
        ("env/escaping", "ln -s ../../../shop/src/a.py env/escaping"),
        (
            "env/pytest",
            "ln -s /bin/sh env/python; echo \"#!$PWD/env/python\" >env/pytest; chmod +x env/pytest",
        ),
        ("env/pip", "printf \"#!/bin/sh\\n'''exec' '$PWD/env/python' x\\n\" >env/pip; chmod +x env/pip"),
        (
            "env",
            "rmdir env; v=$HOME/v; p=$v/lib/python3/site-packages; mkdir -p $p; touch $v/pyvenv.cfg; echo $PWD >$p/a.pth; ln -s $v env",
        ),
    ] {
        w.sh(&format!("rm -rf env; mkdir env; {make}"));
        for command in [w.running(""), w.cmd("fleet land topic --check true")] {
            let said = command.fails(3, "wrong-tree");
            assert!(
                said.starts_with(&format!("{file}, ")) && said.contains("out of .worktreeinclude"),
                "{said}"
            );
        }
    }
    assert_eq!((w.turns(""), w.stored_files()), (0, Vec::new()));
}

#[test]
fn what_stays_in_the_worktree_or_leads_to_the_system_is_fine_until_a_leak_stops_the_resuming() {
    let w = copying();
    w.sh("mkdir env; ln -s /bin/sh env/python; ln -s ../src env/inside; ln -s $PWD/env/data env/ignored
          echo /usr/lib/python3 >env/a.pth; echo ../src >env/b.pth; printf '\\377\\0' >env/weights.pth
          echo '#!/usr/bin/env sh' >env/tool; chmod +x env/tool");
    w.cmd("fleet land topic --check true").ok();
    w.role("developer", "exit 1");
    w.running("").fails(3, "needs-council");
    w.sh("echo $PWD/src >env/a.pth");
    w.running("--resume").fails(3, "wrong-tree");
}

/// Each step that `fleet init` has left out, with its reason.
fn left_out(result: &Value) -> Vec<String> {
    let line = |step: &Value| {
        format!("{}: {}", text(&step["step"]), text(&step["reason"]).split(" (receipt").next().unwrap())
    };
    result["leftOut"].as_array().unwrap().iter().map(line).collect()
}

const MAKEFILE: (&str, &str) =
    ("Makefile", "test:\n\tsh test.sh\nlint:\n\t! grep TODO price.sh\nit:\n\tdocker run x\n");

#[test]
fn the_steps_of_github_actions_are_adopted_if_they_pass_and_named_if_not() {
    let workflow = "\u{feff}on: [push]\r\njobs:
  check:
    steps:
      - uses: actions/checkout@v4
      - {name: Install test tools, run: 'sudo apt-get install shellcheck'}
      - run: |
          npm ci && make lint
          make test
      - {name: Types, run: sh strict.sh, working-directory: ./tools, env: {LEVEL: 2, TOKEN: '${{ secrets.T }}'}}
      - {run: sh tools/format.sh}
      - {run: typecheck-missing src}
      - {name: Integration tests, run: make it}
      - {run: 'tox -e lint'}
      - {run: 'sh lint.sh --shard ${{ matrix.n }}'}
      - {run: make check-all, continue-on-error: true}
      - uses: golangci/golangci-lint-action@v6
      - uses: ./.github/actions/own
  db: {services: {postgres: {}}, steps: [{run: make test-db}]}
  shared: {uses: other/repo/.github/workflows/all.yml@v1}";
    let files = [
        MAKEFILE,
        (".github/workflows/ci.yml", workflow),
        (
            ".github/workflows/release.yaml",
            "on: {push: {tags: [v*]}}\njobs: {a: {steps: [{run: touch $HOME/check}]}}",
        ),
        (".github/actions/own/action.yml", "runs: {steps: [{run: grep -q price price.sh, name: Verify}]}"),
        ("tools/strict.sh", "[ $LEVEL = 2 ]"),
        ("tools/format.sh", "echo >>price.sh"),
    ];
    let p = Project::of(&[&SHOP[..], &files].concat());
    p.w.sh("ln -s $(command -v make) ../only/");
    assert!(left_out(&p.init("--dry-run").json()).contains(&"make lint: it has not been tried".to_owned()));
    let result = p.init("").json();
    let adopted = ["make test", "make lint", "cd tools && LEVEL=2 sh strict.sh", "grep -q price price.sh"];
    assert_eq!(result["checks"], json!(adopted));
    assert_eq!(
        left_out(&result),
        [
            "sh tools/format.sh: here it changes price.sh",
            "typecheck-missing src: here it failed with exit code 127",
            "make it: it was not tried, as it has `docker` in it",
            "tox -e lint: it installs environments of its own",
            "sh lint.sh --shard ${{ matrix.n }}: it needs values that CI provides",
            "make check-all: CI lets it fail",
            "golangci/golangci-lint-action: it runs only in CI",
            "make test-db: its job needs services",
            "other/repo/.github/workflows/all.yml@v1: it runs only in CI",
            "touch $HOME/check: CI does not run it on every change",
        ]
    );
    let written = p.settings();
    assert_eq!((p.init("").json()["checks"].clone(), p.settings()), (result["checks"].clone(), written));
}

#[test]
fn gitlab_and_pre_commit_are_read_too_and_checks_that_were_given_are_not_added_to() {
    let gitlab = "include: [{local: /ci/*.yml}, {template: Jobs/SAST.gitlab-ci.yml}]
.base: {script: [make lint]}
lint: {extends: .base}
deploy: {when: manual, script: [make check-live]}";
    let hooks = "repos: [{repo: local, hooks: [{id: own, entry: sh -n, args: [price.sh], language: system, pass_filenames: false}, {id: black}]}]";
    let included = "types: {script: [!reference [.base, script], grep -q price test.sh # lint\n]}";
    let files =
        [MAKEFILE, (".gitlab-ci.yml", gitlab), ("ci/more.yml", included), (".pre-commit-config.yaml", hooks)];
    let p = Project::of(&[&SHOP[..], &files].concat());
    p.w.sh("ln -s $(command -v make) ../only/");
    let result = p.init("").json();
    assert_eq!(
        result["checks"],
        json!(["make test", "make lint", "grep -q price test.sh", "sh -n price.sh"])
    );
    assert_eq!(left_out(&result).len(), 3, "{result}");
    assert_eq!(result["leftOut"][2]["source"], ".pre-commit-config.yaml, black");

    p.w.sh("rm .legion.yaml");
    let result = p.init(CHECK).json();
    assert_eq!(result["checks"], json!(["sh test.sh"]));
    assert!(left_out(&result).contains(&"make lint: you have set `checks` yourself".to_owned()), "{result}");
}

#[test]
fn each_part_is_checked_or_named_as_unread() {
    let package = |test: &str| json!({"scripts": {"test": test}}).to_string();
    let (web, admin) = (package("node a.js"), package("exit 1"));
    let files = [
        ("Makefile", "test:\n\tsh -n src/used/a.sh\n"),
        ("src/used/a.sh", ""),
        ("src/legacy/a.sh", ""),
        ("web/package.json", &web),
        ("web/a.js", ""),
        ("apps/admin/package.json", &admin),
        ("apps/admin/src/a.js", ""),
    ];
    let p = Project::of(&files);
    p.w.sh("for each in make node npm; do ln -s $(command -v $each) ../only/; done");
    let result = p.init("").json();
    assert_eq!(result["checks"], json!(["make test", "cd web && npm test"]));
    assert_eq!(left_out(&result), ["cd apps/admin && npm test: here it failed with exit code 1"]);
    assert_eq!(result["unread"], json!(["apps/admin", "src/legacy"]));
}

#[test]
fn workspaces_are_set_up_and_checked_whole() {
    let work = ("go.work", "go 1.21\n\nuse (\r\n\t. // top\n\t./tools/gen\n)\nuse ./api\n");
    assert_eq!(found(&[work]), "go mod download => go test ./... ./tools/gen/... ./api/...");
    let uv = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['a']"),
        ("uv.lock", "\"pytest\""),
        ("test_a.py", ""),
    ];
    assert_eq!(found(&uv), "uv sync --frozen --all-packages => .venv/bin/python -m pytest");
    let bun = [
        ("package.json", r#"{"packageManager": "bun@1.2.0", "scripts": {"test": "bun test"}}"#),
        ("bun.lock", ""),
    ];
    assert_eq!(found(&bun), "bun install --frozen-lockfile => bun run test");
    let pnpm = [
        ("package.json", "{}"),
        ("pnpm-workspace.yaml", ""),
        ("pnpm-lock.yaml", ""),
        ("packages/a/package.json", r#"{"main": "dist/a.js", "scripts": {"build": "tsc"}}"#),
        ("packages/b/package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ];
    assert!(found(&pnpm).ends_with("=> pnpm --recursive run build; pnpm --recursive run test"));
    assert!(found_in("packages/b", &pnpm).ends_with("=> cd ../.. && pnpm --recursive run build; pnpm test"));
}
