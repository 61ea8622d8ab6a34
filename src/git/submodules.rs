//! Bringing a worktree's submodules to the commits that it names.

use super::index::Indexed;
use super::{Checkout, GitError, git};

impl Checkout {
    /// Whether the commit that is checked out declares any.
    pub fn has_submodules(&self) -> bool {
        self.root.join(".gitmodules").exists()
    }

    /// The repositories that were made inside this linked worktree and added whole, as after a generator's `git init`.
    /// Only a commit's id is recorded of each, and its files would go with the worktree.
    pub fn stray_repositories(&self) -> Result<Vec<String>, GitError> {
        let declared = std::fs::read_to_string(self.root.join(".gitmodules")).unwrap_or_default();
        let is_stray = |path: &String| {
            !self.is_primary()
                && self.root.join(path).join(".git").exists()
                && !declared.lines().any(|line| line.trim_end().ends_with(&format!("= {path}")))
        };
        let index = self.index()?;
        Ok(index
            .iter()
            .filter(|entry| entry.is_submodule)
            .map(|entry| entry.path.clone())
            .filter(is_stray)
            .collect())
    }

    /// Checks each out at the commit that this worktree names, discarding whatever was there.
    pub fn update_submodules(&self) -> Result<(), GitError> {
        if !self.has_submodules() {
            return Ok(());
        }
        let submodule = || self.git().within(self.patience).args(["submodule", "--quiet"]);
        let update = || submodule().args(["update", "--init", "--recursive", "--checkout", "--force"]).run();
        if update().is_err() {
            self.fetch_submodules_from_primary()?;
            update()?;
        }
        // Where each began is known to exist elsewhere, even if no remote branch holds it.
        let mark = "git clean -qffdx && git update-ref refs/remotes/legion/start HEAD";
        Ok(submodule().args(["foreach", "--recursive", mark]).run()?)
    }

    /// The person may have a commit that is on no remote yet. One that only another worktree has is not looked
    /// for: it would be gone with that worktree, and no clone could check it out.
    fn fetch_submodules_from_primary(&self) -> Result<(), GitError> {
        for Indexed { id, path, .. } in self.index()?.iter().filter(|entry| entry.is_submodule) {
            let commit = id.to_string();
            let holds = |clone: &Checkout| clone.resolve(&commit).is_ok_and(|found| found.is_some());
            let Some(own) = Checkout::open(&self.root.join(path)).filter(|own| !holds(own)) else { continue };
            let theirs = Checkout::open(&self.repository().join(path)).filter(holds);
            let source = theirs.as_ref().map_or("origin".as_ref(), |theirs| theirs.root.as_os_str());
            let fetch = git(&own.root).within(self.patience).args([
                "fetch",
                "--quiet",
                "--no-write-fetch-head",
                "--",
            ]);
            if fetch.arg(source).arg(&commit).run().is_err() {
                return Err(GitError::SubmoduleCommit { path: path.clone(), commit });
            }
        }
        Ok(())
    }
}
