//! Bringing a worktree's submodules to the commits that it names.

use super::index::Indexed;
use super::{Checkout, GitError, git};

impl Checkout {
    /// Whether the commit that is checked out declares any.
    pub fn has_submodules(&self) -> bool {
        self.root.join(".gitmodules").exists()
    }

    /// Checks each out at the commit that this worktree names, discarding whatever was there.
    pub fn update_submodules(&self) -> Result<(), GitError> {
        if !self.has_submodules() {
            return Ok(());
        }
        let submodule = || self.hooked().args(["submodule", "--quiet"]);
        let update = || submodule().args(["update", "--init", "--recursive", "--checkout", "--force"]).run();
        if update().is_err() {
            self.fetch_submodules_nearby()?;
            update()?;
        }
        // Where each began is known to exist elsewhere, even if no remote branch holds it.
        let mark = "git clean -qffd && git update-ref refs/remotes/legion/start HEAD";
        Ok(submodule().args(["foreach", "--recursive", mark]).run()?)
    }

    /// Each worktree has clones of its own, and a commit that is in one of them may be on no remote yet.
    fn fetch_submodules_nearby(&self) -> Result<(), GitError> {
        let mut others: Vec<_> = self.linked().into_iter().map(|each| each.root).collect();
        others.push(self.repository().to_owned());
        for Indexed { id, path, .. } in self.index()?.entries.iter().filter(|entry| entry.is_submodule()) {
            let Some(own) = Checkout::open(&self.root.join(path)) else { continue };
            let commit = &id.to_string();
            let mut clones = others.iter().filter_map(|root| Checkout::open(&root.join(path)));
            if let Some(holder) =
                clones.find(|clone| clone.resolve(commit).is_ok_and(|found| found.is_some()))
            {
                let fetch = git(&own.root).args(["fetch", "--quiet", "--no-write-fetch-head", "--"]);
                fetch.arg(&holder.root).arg(commit).run()?;
            }
        }
        Ok(())
    }
}
