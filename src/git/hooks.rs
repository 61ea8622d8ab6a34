//! Which of the project's own programs git would run.

use std::path::Path;

use super::{Checkout, GitError};

pub(super) const MERGE_HOOK: &str = "pre-merge-commit";
/// Those that run for a commit, and can refuse it or change its message.
const COMMIT_HOOKS: [&str; 5] = ["pre-commit", MERGE_HOOK, "prepare-commit-msg", "commit-msg", "post-commit"];

impl Checkout {
    /// Whether a commit made here is signed, or runs any hook.
    pub fn has_commit_hooks(&self) -> Result<bool, GitError> {
        let signs = self.git().args(["config", "--type=bool", "commit.gpgsign"]).answer()?;
        Ok(signs.as_deref() == Some("true") || self.has_hook(&COMMIT_HOOKS)?)
    }

    /// False only where the settings say nothing of hooks, and the usual folder has none for a checkout.
    pub fn may_hook_checkouts(&self) -> bool {
        let is_silent = || {
            let config = self.library.as_ref()?.config().ok()?;
            Some(config.entries(Some(r"^(core\.hookspath|hook\.|includeif\.)")).ok()?.next().is_none())
        };
        self.common_dir.join("hooks/post-checkout").exists() || is_silent() != Some(true)
    }

    pub(super) fn has_hook(&self, names: &[&str]) -> Result<bool, GitError> {
        let folder = self.root.join(self.git().args(["rev-parse", "--git-path", "hooks"]).text()?);
        let runs = |file: &Path| rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
        Ok(names.iter().any(|name| runs(&folder.join(name))))
    }
}
