//! `git diff`, for a person to read.

use super::{Checkout, Commit, GitError};
use crate::base::process::exec::Exec;

impl Checkout {
    /// The command that shows what `commit` changed since `base`.
    pub fn diff(&self, base: &Commit, commit: &Commit, options: &[&str]) -> Exec {
        self.git().arg("diff").args(options).args([base.as_str(), commit.as_str(), "--"])
    }

    /// The diff of this worktree as it stands, with its new files. It lasts as long as the index that comes
    /// with it, which is a copy, so that whoever works there notices nothing.
    pub fn diff_of_work(
        &self,
        base: &Commit,
        options: &[&str],
    ) -> Result<(Exec, tempfile::TempDir), GitError> {
        self.reveal_edited_residue()?;
        let (index, dir) = (self.git_dir.join("index"), super::private_folder()?);
        std::fs::copy(&index, dir.path().join("index")).map_err(super::cannot_write(&index))?;
        let git = || self.git().env("GIT_INDEX_FILE", dir.path().join("index"));
        git().args(["add", "--all", "--intent-to-add"]).run()?;
        Ok((git().arg("diff").args(options).args([base.as_str(), "--"]), dir))
    }
}
