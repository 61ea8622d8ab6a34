//! Saving uncommitted work under a ref, without touching the working tree or its index.

use super::{Checkout, GitError};

impl Checkout {
    /// Commits every file that is not ignored, on top of `HEAD`, and points `reference` there.
    pub fn rescue(&self, reference: &str) -> Result<(), GitError> {
        let original = self.git_dir.join("index");
        let copy_error = |source| GitError::Copy { path: original.clone(), source };
        // A split index finds its shared half only from the same directory.
        let index = tempfile::NamedTempFile::new_in(&self.git_dir).map_err(copy_error)?;
        std::fs::copy(&original, index.path()).map_err(copy_error)?;
        // Git rereads a file only if it is no older than the index, so the copy must not look newer.
        let written = original.metadata().and_then(|original| original.modified());
        written.and_then(|at| index.as_file().set_modified(at)).map_err(copy_error)?;

        let git = || self.git().env("GIT_INDEX_FILE", index.path());
        let commit = |message: &str, parent: &str| {
            let tree = git().arg("write-tree").text()?;
            let identity = ["-c", "user.name=legion", "-c", "user.email=legion@localhost"];
            git()
                .args(identity)
                .args(["commit-tree", "--no-gpg-sign", "-m", message, "-p", parent, &tree])
                .text()
        };
        // The index may hold versions that the files no longer do. Mid-merge it has no tree.
        let staged = commit("Staged work, saved by legion", "HEAD").unwrap_or_else(|_| "HEAD".into());
        let hidden = self.hidden_edits()?.join("\0");
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
            git().args(["update-index", flag, "-z", "--stdin"]).input(hidden.as_str()).run()?;
        }
        git().args(["add", "--all", "--sparse"]).run()?;
        let saved = commit("Uncommitted work, saved by legion", &staged)?;
        Ok(self.git().args(["update-ref", reference, &saved, ""]).run()?)
    }
}
