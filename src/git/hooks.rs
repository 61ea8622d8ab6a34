//! Which of the project's hooks git would run: the files in its hooks folder and, from git 2.54, those that
//! the settings name.

use std::path::Path;
use std::sync::OnceLock;

use super::{Checkout, GitError};
use crate::base::exec::Exec;

pub(super) const MERGE_HOOK: &str = "pre-merge-commit";
/// Those that run for a commit, and can refuse it or change its message.
const COMMIT_HOOKS: [&str; 5] = ["pre-commit", MERGE_HOOK, "prepare-commit-msg", "commit-msg", "post-commit"];
/// The others that our commands can set off.
const OTHER_HOOKS: [&str; 4] = ["post-merge", "post-checkout", "post-index-change", "reference-transaction"];

/// Has `git` run no hook.
pub(super) fn unhooked(git: Exec) -> Exec {
    let off = |git: Exec, event| git.arg("-c").arg(format!("hook.{event}.enabled=false"));
    COMMIT_HOOKS.into_iter().chain(OTHER_HOOKS).fold(git.args(["-c", "core.hooksPath=/dev/null"]), off)
}

impl Checkout {
    /// Whether a commit made here is signed, or runs any hook.
    pub fn has_commit_hooks(&self) -> Result<bool, GitError> {
        if self.settings(r"^(commit\.gpgsign|core\.hookspath|hook\..*)$")?.is_empty() {
            return Ok(holds_any(&self.common_dir.join("hooks"), &COMMIT_HOOKS));
        }
        let signs = self.git().args(["config", "--type=bool", "commit.gpgsign"]).answer()?;
        Ok(signs.as_deref() == Some("true") || self.has_hook(&COMMIT_HOOKS)?)
    }

    /// False only where git's settings say nothing of hooks, and the usual folder has none for a checkout.
    pub fn may_hook_checkouts(&self) -> bool {
        const KEYS: &str = r"^(core\.hookspath|hook\.|includeif\.)";
        // Only git knows of those in the environment, and where its system file is. It is asked once, while
        // libgit2 sees what set-up adds later.
        static WAS_SILENT: OnceLock<bool> = OnceLock::new();
        let is_silent =
            || Some(self.library.as_ref()?.config().ok()?.entries(Some(KEYS)).ok()?.next().is_none());
        self.common_dir.join("hooks/post-checkout").exists()
            || is_silent() != Some(true)
            || !WAS_SILENT.get_or_init(|| self.settings(KEYS).is_ok_and(|set| set.is_empty()))
    }

    pub(super) fn has_hook(&self, names: &[&str]) -> Result<bool, GitError> {
        let folder = self.root.join(self.git().args(["rev-parse", "--git-path", "hooks"]).text()?);
        let is_named = |line: &str| line.rsplit(' ').next().is_some_and(|event| names.contains(&event));
        Ok(holds_any(&folder, names) || self.settings(r"^hook\..*\.event$")?.lines().any(is_named))
    }

    /// A line with the key and the value of each setting whose key matches `pattern`.
    pub(super) fn settings(&self, pattern: &str) -> Result<String, GitError> {
        Ok(self.git().args(["config", "--get-regexp", pattern]).answer()?.unwrap_or_default())
    }
}

fn holds_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| rustix::fs::access(folder.join(name), rustix::fs::Access::EXEC_OK).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_found_wherever_git_looks_for_one() {
        for (script, found) in [
            ("git config hook.lint.event commit-msg", true),
            ("git config core.hooksPath own; mkdir own; install /dev/null own/pre-commit", true),
            ("mkdir -p .git/hooks; install /dev/null .git/hooks/post-checkout", false),
        ] {
            let dir = tempfile::tempdir().unwrap();
            // These keep the machine's own settings out of it.
            let start = "git init -q; git config commit.gpgsign false; git config core.hooksPath .git/hooks";
            Exec::shell(&format!("{start}; {script}")).dir(dir.path()).run().unwrap();
            let checkout = Checkout::open(dir.path()).unwrap();
            assert_eq!(checkout.has_commit_hooks().unwrap(), found, "{script}");
        }
    }
}
