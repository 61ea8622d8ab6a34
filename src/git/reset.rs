//! Making a used worktree as good as new, but for its ignored files. The project's hooks hear nothing of it.

use std::collections::BTreeSet;
use std::path::Path;

use super::hooks::unhooked;
use super::index::Indexed;
use super::{Checkout, GitError, worktree};
use crate::base::name::words;

words! {
    /// A git command that was begun and has not been finished.
    Operation { Rebase = "rebase", Am = "am", Merge = "merge", CherryPick = "cherry-pick", Revert = "revert" }
}

impl Checkout {
    /// The command that this worktree is in the middle of.
    pub fn unfinished(&self) -> Option<Operation> {
        let signs = [
            ("rebase-apply/applying", Operation::Am),
            ("rebase-apply", Operation::Rebase),
            ("rebase-merge", Operation::Rebase),
            ("MERGE_HEAD", Operation::Merge),
            ("REVERT_HEAD", Operation::Revert),
            ("CHERRY_PICK_HEAD", Operation::CherryPick),
            ("sequencer", Operation::CherryPick),
        ];
        signs.into_iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, operation)| operation)
    }

    /// Discards all that is not committed or ignored, and lets go of the branch.
    pub fn scrub(&self) -> Result<(), GitError> {
        self.clear_state()?;
        self.force_detach()?;
        self.clean().map(drop)
    }

    /// As [`Checkout::scrub`], for one that has been seen to hold no change. It may keep its branch.
    pub fn tidy(&self) -> Result<(), GitError> {
        // Only a checkout finds out whether a lock is stale, and so would stop the next user.
        if self.clear_state()? || self.git_dir.join("index.lock").exists() {
            self.force_detach()?;
        }
        Ok(())
    }

    /// Lets go of the branch, and looks at no file.
    pub fn detach(&self) -> Result<(), GitError> {
        if self.branch()?.is_some() {
            unhooked(self.hooked()).args(["update-ref", "--no-deref", "HEAD", "HEAD"]).run()?;
        }
        Ok(())
    }

    /// Removes what a forced checkout would leave. Returns whether git was told to overlook any file.
    pub(super) fn clear_state(&self) -> Result<bool, GitError> {
        if let Some(operation) = self.unfinished() {
            self.git().args([&operation.to_string(), "--quit"]).run()?;
        }
        if self.git_dir.join("BISECT_START").exists() {
            unhooked(self.git()).args(["bisect", "reset", "HEAD"]).run()?;
        }
        let entries = &self.index()?.entries;
        let left_out = self.left_out(entries)?;
        let is_marked =
            |entry: &&Indexed| entry.is_assumed || (entry.is_skipped && !left_out.contains(&*entry.path));
        let marked = Vec::from_iter(entries.iter().filter(is_marked).map(|entry| entry.path.as_str()));
        if !marked.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git().args(["update-index", flag, "-z", "--stdin"]).input(marked.join("\0")).run()?;
            }
        }
        // Python trusts bytecode whose source has the same size, and was written in the same second.
        let sources = entries.iter().filter(|entry| entry.path.ends_with(".py"));
        for folder in BTreeSet::from_iter(sources.filter_map(|entry| Path::new(&entry.path).parent())) {
            let _ = std::fs::remove_dir_all(self.root.join(folder).join("__pycache__"));
        }
        Ok(!marked.is_empty())
    }

    fn force_detach(&self) -> Result<(), GitError> {
        let detach = || unhooked(self.hooked()).args(["checkout", "--quiet", "--force", "--detach"]).run();
        Ok(detach().or_else(|_| self.opened_up(detach))?)
    }

    /// Returns whether it removed anything.
    pub(super) fn clean(&self) -> Result<bool, GitError> {
        let clean = || self.git().args(["clean", "-ffd"]).bytes().map(|said| !said.is_empty());
        Ok(clean().or_else(|_| self.opened_up(clean).and(Ok(true)))?)
    }

    /// Runs `git` once more, with no read-only folder in its way.
    fn opened_up<T>(&self, git: impl Fn() -> T) -> T {
        worktree::open_up(&self.root);
        git()
    }
}
