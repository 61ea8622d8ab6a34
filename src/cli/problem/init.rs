//! Problems with a project's set-up and checks.

use super::Problem;
use crate::init::{Cause, Flaw, Lack};
use crate::worktree::leaks::Leak;

impl From<Leak> for Problem {
    fn from(leak: Leak) -> Self {
        Self::refused("wrong-tree", &leak).hint(leak.fix())
    }
}

impl From<Flaw> for Problem {
    fn from(flaw: Flaw) -> Self {
        let message = flaw.to_string();
        let (code, hint) = match flaw {
            Flaw::Leak(leak) => return leak.into(),
            Flaw::NoCheck => ("no-check", "commit the project's manifest and tests, or name a check: fleet init --check CMD".into()),
            Flaw::Red { lacks: Some(Lack::Program), .. } => ("proof-red", "a program was not found: install it, or have `setup` provide it".into()),
            Flaw::Red { lacks: Some(Lack::Folder(missing)), .. } => {
                ("proof-red", format!("the worktree has no {}; give a --setup that makes it, or list one in .legion.yaml", missing.folder))
            }
            Flaw::Red { lacks: Some(Lack::File(missing)), ruling, .. } if !super::checks::hides_a_step(ruling.as_deref()) => ("proof-red", missing.to_string()),
            Flaw::Red { ruling: Some(ruling), .. } => ("proof-red", super::checks::remedy(Some(&ruling)).into()),
            Flaw::Red { is_setup: true, .. } => ("proof-red", "correct `setup` in .legion.yaml, or give --setup CMD".into()),
            Flaw::Red { .. } => (
                "proof-red",
                "if it fails in your own checkout too, fix that first; if not, it needs something that is not committed: add that to `setup`".into(),
            ),
            Flaw::Untidy { rewritten, .. } if rewritten.is_empty() => {
                ("proof-untidy", "list them in .gitignore and commit that; a lock file can be committed itself".into())
            }
            Flaw::Untidy { .. } => (
                "proof-untidy",
                "run it here and commit the result, or use a version of the command that changes no tracked file; list new files in .gitignore".into(),
            ),
            Flaw::NoSource => ("proof-green", "commit the project's source, and run this again".into()),
            Flaw::StaysGreen { cause, .. } => ("proof-green", likely(cause).into()),
        };
        Self::refused(code, message).hint(hint)
    }
}

fn likely(cause: Cause) -> &'static str {
    match cause {
        Cause::Masked => "it catches its own failure, with `||` or `set +e`; take that out",
        Cause::NamesCheckout => "it or `setup` has this checkout's own path in it; use relative paths",
        Cause::InstalledCopy => {
            "`setup` probably installs a copy of the project; install it as editable, as `pip install -e .` does"
        }
        Cause::SharedPython => {
            "it probably imports the project from a Python outside the worktree; have `setup` make a .venv, and run `.venv/bin/python -m pytest`"
        }
        Cause::BuiltInSetup => {
            "it probably tests what `setup` built, which goes stale; move the build to the start of `checks`"
        }
        Cause::Unknown => {
            "it probably runs no test of this source, or tests a copy that was built or installed earlier"
        }
    }
}
