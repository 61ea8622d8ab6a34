//! Work that `git status` does not show, and that removing a worktree would destroy.

use super::index::Indexed;
use super::{Checkout, GitError, git};

impl Checkout {
    /// Tracked files that were edited while git was told to assume or skip them, or deleted while skipped.
    pub fn hidden_edits(&self) -> Result<Vec<String>, GitError> {
        self.hidden_edits_among(&self.index()?)
    }

    pub(super) fn hidden_edits_among(&self, entries: &[Indexed]) -> Result<Vec<String>, GitError> {
        let (left_out, mut edited) = (self.left_out(entries)?, Vec::new());
        let marked = entries.iter().filter(|entry| entry.is_assumed || entry.is_skipped);
        for Indexed { path, id, is_skipped, .. } in marked.filter(|entry| !left_out.contains(&*entry.path)) {
            let is_edited = match self.root.join(path).symlink_metadata() {
                Ok(found) => found.is_file() && !self.holds_blob(path, &id.to_string())?,
                Err(_) => *is_skipped,
            };
            if is_edited {
                edited.push(path.clone());
            }
        }
        Ok(edited)
    }

    /// A file that was committed with other line ends than its attributes ask for would be stored as another
    /// blob, though nobody has touched it.
    fn holds_blob(&self, path: &str, id: &str) -> Result<bool, GitError> {
        if id == self.git().args(["hash-object", "--", path]).text()? {
            return Ok(true);
        }
        let checked_out = self.git().args(["cat-file", "--filters", &format!("--path={path}"), id]).bytes();
        Ok(checked_out
            .ok()
            .zip(std::fs::read(self.root.join(path)).ok())
            .is_some_and(|(then, now)| then == now))
    }

    /// Submodules with commits, and those of the `ignored` repositories with any work, that exist nowhere else.
    pub fn unsaved_repositories(&self, ignored: &[String]) -> Result<Vec<String>, GitError> {
        let mut found = self.stray_repositories()?;
        if self.has_submodules() {
            let own = "git rev-list -1 --ignore-missing HEAD refs/stash --branches --not --remotes";
            let each = format!(r#"test -z "$({own})" || echo "$displaypath""#);
            let listed = self.git().args(["submodule", "--quiet", "foreach", "--recursive", &each]).text()?;
            found.extend(listed.lines().map(str::to_owned));
        }
        for path in ignored {
            let Some(inner) = Checkout::open(&self.root.join(path)) else { continue };
            // A clone of one tag has a head that no remote branch reaches.
            let last_move =
                git(&inner.root).args(["reflog", "-1", "--format=%gs"]).text().unwrap_or_default();
            let own =
                git(&inner.root).args(["rev-list", "-1", "--ignore-missing", "refs/stash", "--branches"]);
            let own = own.args((!last_move.starts_with("clone:")).then_some("HEAD"));
            let unpushed = || own.args(["--not", "--remotes"]).text();
            if !inner.is_primary() || !inner.changes()?.is_empty() || !unpushed()?.is_empty() {
                found.push(path.to_owned());
            }
        }
        Ok(found)
    }
}
