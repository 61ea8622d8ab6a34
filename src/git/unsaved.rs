//! Work that `git status` does not show, and that removing a worktree would destroy.

use super::{Checkout, GitError, git};

/// Prints each entry of the index as a tag, a mode, an id and a stage, and after a tab its path.
pub(super) const LIST_INDEX: [&str; 4] = ["ls-files", "-z", "-v", "--stage"];

impl Checkout {
    /// Tracked files that were edited while git was told to assume or skip them.
    pub fn hidden_edits(&self) -> Result<Vec<String>, GitError> {
        self.hidden_edits_among(&self.git().args(LIST_INDEX).text()?)
    }

    /// The same, given what [`LIST_INDEX`] has printed.
    pub(super) fn hidden_edits_among(&self, entries: &str) -> Result<Vec<String>, GitError> {
        let mut edited = Vec::new();
        for entry in entries.split('\0') {
            let Some((about, path)) = entry.split_once('\t') else { continue };
            let hidden = about.starts_with(|tag: char| tag == 'S' || tag.is_lowercase());
            let is_file = || self.root.join(path).symlink_metadata().is_ok_and(|found| found.is_file());
            if hidden && is_file() && !about.contains(&self.git().args(["hash-object", "--", path]).text()?) {
                edited.push(path.to_owned());
            }
        }
        Ok(edited)
    }

    /// Submodules with commits, and ignored repositories with any work, that exist nowhere else.
    pub fn unsaved_repositories(&self) -> Result<Vec<String>, GitError> {
        let mut found = Vec::new();
        if self.has_submodules() {
            let own = "git rev-list -1 --ignore-missing HEAD refs/stash --branches --not --remotes";
            let each = format!(r#"test -z "$({own})" || echo "$displaypath""#);
            let listed = self.git().args(["submodule", "--quiet", "foreach", "--recursive", &each]).text()?;
            found.extend(listed.lines().map(str::to_owned));
        }
        // Git lists the files of an ignored directory, but stops at one that is a repository.
        let ignored =
            self.git().args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).text()?;
        for path in ignored.split('\0').filter(|path| path.ends_with('/')) {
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
