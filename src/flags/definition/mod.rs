//! What defines the checks: the scripts that they run, their runners' configuration, and what tells CI,
//! `legion` and agents what to do.

pub(super) mod manifest;
pub(super) mod pipeline;
pub(super) mod scripts;

use super::change::{Change, File};
use super::suite;
use crate::base::pattern::Pattern;
use crate::git::Edit;

/// The last few are modules that Python would load in place of a runner, or before it.
static RUNNER_PATH: Pattern = Pattern::new(
    r"(?ix)(?:^|/)(?:
        \.?pytest\.(?:ini|toml) | conftest\.py | tox\.(?:ini|toml) | noxfile\.py | \.coveragerc | \.?mypy\.ini
      | \.?ruff\.toml | \.flake8 | \.?pylintrc | pyrightconfig\.json
      | (?:jest|vitest|vite|playwright|cypress|ava|eslint|babel)\.(?:config|workspace|setup)\.\w+ | setupTests\.\w+
      | karma\.conf\.\w+ | \.(?:mocha|eslint|nyc|c8|tap|npm)rc(?:\.\w+)? | \.eslintignore | biome\.jsonc?
      | tsconfig[\w.-]*\.json | deno\.jsonc? | bunfig\.toml
      | \.cargo/config(?:\.toml)? | \.config/nextest\.toml | \.?(?:clippy|rustfmt)\.toml
      | \.golangci\.\w+ | go\.work | \.rspec | Rakefile | phpunit\.xml[\w.]* | junit-platform\.properties | \.shellcheckrc
      | GNUmakefile | \.mvn/[\w.]+\.config
    )$ | ^(?:unittest|pytest)(?:\.py$|/) | (?:^|/)(?:site|user)customize\.py$",
);

static INSTRUCTIONS_PATH: Pattern = Pattern::new(
    r"(?i)(?:^|/)(?:(?:AGENTS|CLAUDE|GEMINI)(?:\.\w+)?\.md|\.(?:cursor|windsurf|cline)rules|copilot-instructions\.md|opencode\.jsonc?)$|(?:^|/)\.(?:claude|codex|gemini|cursor|opencode|agents)/",
);

/// With one of these, a Go package's tests run only if it says so.
static TEST_MAIN: Pattern = Pattern::new(r"^func TestMain\(");

/// The edits that give `file` the target's word on the checks. None, if it has no part in them.
pub(super) fn put_back(change: &Change, file: &File) -> Vec<Edit> {
    let defines = |side: &super::change::Side| {
        let path = side.path();
        change.scripts.contains(path)
            || (!suite::is_fixture(path)
                && (RUNNER_PATH.is_in(path) || INSTRUCTIONS_PATH.is_in(path) || pipeline::is_at(path)))
    };
    let (old, new) = file.texts();
    if file.sides().any(defines)
        || (file.path().ends_with("_test.go") && TEST_MAIN.is_in(new) && !TEST_MAIN.is_in(old))
    {
        return file.reverted();
    }
    match (manifest::with_old_checks(file), &file.after) {
        _ if suite::is_fixture(file.path()) => Vec::new(),
        (Some(text), Some(after)) => vec![Edit::Write(after.entry.clone(), text)],
        (Some(_), None) => file.reverted(),
        (None, _) => Vec::new(),
    }
}
