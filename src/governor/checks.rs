//! Telling that a command is a test, a build, a lint or a type check.

use std::path::Path;

use crate::base::shell::{Call, Script};
use crate::base::toolchain;

/// Words that run the command which follows them.
const RUNNERS: [&[&str]; 9] = [
    &["npx"],
    &["bunx"],
    &["uvx"],
    &["uv", "run"],
    &["poetry", "run"],
    &["pipenv", "run"],
    &["pnpm", "exec"],
    &["bundle", "exec"],
    &["coverage", "run"],
];

const TEST_RUNNERS: [&str; 11] = [
    "pytest",
    "py.test",
    "unittest",
    "tox",
    "nox",
    "runtests.py",
    "jest",
    "vitest",
    "mocha",
    "ctest",
    "rspec",
];

const ANALYSERS: [&str; 8] =
    ["mypy", "pyright", "flake8", "pylint", "tsc", "eslint", "golangci-lint", "staticcheck"];

/// Programs that check when one of their arguments is one of these words, alone or with a suffix as in
/// `test:unit`. These are besides the ones in [`toolchain::ALL`].
const VERBS: [(&[&str], &[&str]); 6] = [
    (&["deno"], toolchain::SCRIPT_VERBS),
    (&["sbt", "dotnet", "bazel"], &["test", "check", "build", "compile"]),
    (&["just"], &["test", "tests", "check", "lint", "build", "all", "ci"]),
    (&["ruff", "biome"], &["check"]),
    (&["manage.py", "playwright"], &["test"]),
    (&["node"], &["--test"]),
];

const NOT_A_RUN: [&str; 9] =
    ["--help", "--version", "--collect-only", "--list", "--dry-run", "--watch", "add", "new", "uninstall"];

/// What our own commands that run the registered checks are called.
const REGISTERED: &str = "legion verify";

/// The checks that `command` runs, and for each whether an exit code of 0 means that it passed.
pub fn run_by(
    command: &str,
    script: &Script,
    registered: &[String],
    patterns: &[String],
) -> Vec<(String, bool)> {
    let named = |call: &Call| {
        let own = registered.iter().find(|check| {
            command.contains(check.trim()) && last_program(check) == Some(call.program.as_str())
        });
        let words: Vec<&str> = [&call.program].into_iter().chain(&call.args).map(String::as_str).collect();
        let name = match call.of_ours().as_deref() {
            Some(["verify", rest @ ..]) if rest.contains(&"--") => {
                let inner = rest
                    .iter()
                    .skip_while(|word| **word != "--")
                    .skip(1)
                    .copied()
                    .collect::<Vec<_>>()
                    .join(" ");
                run_by(&inner, &Script::read(&inner), registered, patterns)
                    .pop()
                    .filter(|(_, decisive)| *decisive)?
                    .0
            }
            Some(["verify", ..] | ["task", "submit", ..]) => REGISTERED.to_owned(),
            _ => known(&words)
                .or(own.cloned())
                .or_else(|| patterns.iter().find(|each| call.matches(each)).cloned())?,
        };
        Some((name, call.decisive))
    };
    script.calls.iter().filter_map(named).collect()
}

/// What a check is for, as far as its words tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Tests,
    Build,
    /// A lint or a type check.
    Analysis,
}

/// What each check in `command` is for, and whether an exit code of 0 means that it passed.
pub fn purposes(command: &str) -> Vec<(Purpose, bool)> {
    let purpose = |name: &str| match name.rsplit(' ').next().unwrap_or(name) {
        word if TEST_RUNNERS.contains(&word) => Purpose::Tests,
        "test" | "tests" | "t" | "nextest" | "verify" | "--test" => Purpose::Tests,
        "build" | "compile" | "tsc" | "make" | "all" => Purpose::Build,
        _ => Purpose::Analysis,
    };
    let found = run_by(command, &Script::read(command), &[], &[]);
    found.into_iter().map(|(name, decisive)| (purpose(&name), decisive)).collect()
}

/// As many of `checks` as a unit's state has room for.
pub fn bounded(checks: Vec<String>) -> Vec<String> {
    checks.into_iter().filter(|check| check.len() <= 200).take(16).collect()
}

/// Whether passing this check settles every other.
pub fn is_whole(name: &str) -> bool {
    name == REGISTERED
}

/// The check that the files at the top of `project` suggest.
pub fn usual(project: &Path) -> Option<&'static str> {
    toolchain::used_in(project).first().map(|row| row.check)
}

/// Its program and verb, so that a narrower or a wider run is the same check.
fn known(words: &[&str]) -> Option<String> {
    if let Some(rest) = RUNNERS.iter().find_map(|runner| words.strip_prefix(*runner)) {
        return known(&rest[rest.iter().position(|word| !word.starts_with('-'))?..]);
    }
    if words.iter().any(|word| NOT_A_RUN.contains(word)) {
        return None;
    }
    let (program, args) = words.split_first()?;
    let program = program.rsplit('/').next()?;
    if program.starts_with("python") {
        return known(args.strip_prefix(&["-m"]).unwrap_or(args));
    }
    let bare_make =
        program == "make" && args.iter().all(|arg| arg.starts_with("-j") || arg.parse::<u32>().is_ok());
    if TEST_RUNNERS.contains(&program) || ANALYSERS.contains(&program) || bare_make {
        return Some(program.to_owned());
    }
    let mut tools = toolchain::ALL.iter().map(|row| (row.programs, row.verbs)).chain(VERBS);
    let (_, verbs) = tools.find(|(programs, _)| programs.contains(&program))?;
    // For the JavaScript tools that is fetching packages, whatever they are called.
    let args = args
        .iter()
        .take_while(|arg| **arg != "--" && (verbs.contains(arg) || !["install", "i"].contains(arg)));
    let verb = args.flat_map(|arg| arg.split(':')).find(|part| verbs.contains(part))?;
    Some(format!("{program} {verb}"))
}

fn last_program(check: &str) -> Option<&str> {
    let mut words = check.rsplit(['&', ';']).next()?.split_whitespace();
    words.find(|word| !word.contains('='))?.rsplit('/').next()
}
