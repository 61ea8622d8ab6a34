//! Why a project's set-up and checks cannot be relied on, and the likely cause.

use std::path::Path;

use crate::base::text::{count, some};
use crate::base::toolchain::Missing;
use crate::checks::Ruling;
use crate::governor::checks::{Purpose, purposes};
use crate::worktree::leaks::Leak;

/// How the proof failed.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("no check was found among the committed files")]
    NoCheck,
    #[error(transparent)]
    Leak(Leak),
    #[error("in a new worktree, `{command}` {outcome}\n{log}")]
    Red {
        command: String,
        outcome: String,
        log: String,
        is_setup: bool,
        lacks: Option<Lack>,
        ruling: Option<Box<Ruling>>,
    },
    #[error("in a new worktree, `{command}` leaves changes that git sees: {}", some(&[&.rewritten[..], &.new[..]].concat(), 10))]
    Untidy { command: String, rewritten: Vec<String>, new: Vec<String> },
    #[error("nothing but tests and configuration is committed, so there is no source to break")]
    NoSource,
    #[error("`{check}` still passes with {} broken, so it tests something else", count(*.broken, "source file"))]
    StaysGreen { check: String, broken: usize, cause: Cause },
}

/// What a command that failed was probably without.
#[derive(Debug)]
pub enum Lack {
    /// The shell did not find what it was to run.
    Program,
    Folder(Missing),
    /// Something of the person's that git ignores.
    File(crate::worktree::Missing),
}

impl Flaw {
    /// Whether a command was not found.
    pub(super) fn lacks_a_program(&self) -> bool {
        matches!(self, Self::Red { lacks: Some(Lack::Program), .. })
    }
}

/// The likely reason that a check passes on broken source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// It catches its own failure, as with `|| true`.
    Masked,
    /// It, or the set-up, has the primary checkout's path in it.
    NamesCheckout,
    /// Set-up installs a copy of a Python project.
    InstalledCopy,
    /// It runs a Python that is not the worktree's.
    SharedPython,
    /// Set-up builds, and the check tests what was built.
    BuiltInSetup,
    Unknown,
}

impl Cause {
    /// For `check`, run after `setup` in a worktree of the checkout at `root`.
    pub fn of(check: &str, setup: &[String], root: &Path) -> Self {
        let root = root.to_string_lossy();
        let in_setup = |holds: &dyn Fn(&str) -> bool| setup.iter().any(|command| holds(command));
        let is_python = ["python", "pytest"].iter().any(|word| check.contains(word));
        if check.contains("||") || check.contains("set +") {
            Self::Masked
        } else if check.contains(&*root) || in_setup(&|command| command.contains(&*root)) {
            Self::NamesCheckout
        } else if in_setup(&installs_a_copy) {
            Self::InstalledCopy
        } else if is_python && !["venv", "uv run", "poetry run"].iter().any(|own| check.contains(own)) {
            Self::SharedPython
        } else if in_setup(&|command| purposes(command).iter().any(|(purpose, _)| *purpose == Purpose::Build))
        {
            Self::BuiltInSetup
        } else {
            Self::Unknown
        }
    }
}

fn installs_a_copy(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let is_project = |word: &String| word == "." || word.starts_with(".[");
    let is_editable = |word: &String| word == "-e" || word == "--editable";
    let copies = command.contains("pip") && words.iter().any(is_project) && !words.iter().any(is_editable);
    copies || command.contains("--no-editable")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commands_give_the_cause_away() {
        for (check, setup, cause) in [
            ("set +e; npm test; echo done", "npm ci", Cause::Masked),
            ("cargo test || true", "", Cause::Masked),
            ("cd /home/shop && make test", "", Cause::NamesCheckout),
            (".venv/bin/pytest", ".venv/bin/pip install '.[test]'", Cause::InstalledCopy),
            ("pytest -q", "", Cause::SharedPython),
            ("npm test", "npm ci && npm run build", Cause::BuiltInSetup),
            (".venv/bin/pytest", ".venv/bin/pip install -e .", Cause::Unknown),
        ] {
            assert_eq!(Cause::of(check, &[setup.into()], Path::new("/home/shop")), cause, "{check}");
        }
    }
}
