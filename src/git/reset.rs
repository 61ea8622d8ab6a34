//! Making a used worktree as good as new, but for its ignored files.

use std::collections::BTreeSet;
use std::path::Path;

use super::index::Indexed;
use super::{Checkout, Commit, GitError, worktree};
use crate::base::exec::Exec;
use crate::base::name::words;

/// For what only tidies, and is no checkout that the project's hooks should hear of.
const UNHOOKED: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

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
        self.clean()
    }

    /// The same on the way to `commit`, which it checks out with no branch.
    pub fn scrub_to(&self, commit: &Commit) -> Result<(), GitError> {
        self.clear_state()?;
        self.clean()?;
        self.switch(&["--detach", commit.as_str()])
    }

    /// Lets go of the branch of a worktree that has been seen to hold no change.
    pub fn let_go(&self) -> Result<(), GitError> {
        // Only a checkout finds out whether a lock is stale, and so would stop the next user.
        if self.clear_state()? || self.git_dir.join("index.lock").exists() {
            return self.force_detach();
        }
        Ok(self.hooked().args(UNHOOKED).args(["update-ref", "--no-deref", "HEAD", "HEAD"]).run()?)
    }

    /// Removes what a forced checkout would leave. Returns whether git was told to overlook any file.
    fn clear_state(&self) -> Result<bool, GitError> {
        if let Some(operation) = self.unfinished() {
            self.git().args([&operation.to_string(), "--quit"]).run()?;
        }
        if self.git_dir.join("BISECT_START").exists() {
            self.git().args(UNHOOKED).args(["bisect", "reset", "HEAD"]).run()?;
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
        self.insist(|| self.hooked().args(UNHOOKED).args(["checkout", "--quiet", "--force", "--detach"]))
    }

    /// Checks out `branch` over whatever is there, first cutting it from `start` if that is given.
    pub fn switch_to_branch(&self, branch: &str, start: Option<&Commit>) -> Result<(), GitError> {
        match start {
            Some(start) => self.switch(&["--no-track", "-b", branch, start.as_str()]),
            None => self.switch(&[branch, "--"]),
        }
    }

    /// Moves back to `commit` in the middle of a build, which is no checkout for the hooks to hear of.
    pub fn rewind(&self, commit: &Commit) -> Result<(), GitError> {
        Ok(self.hooked().args(["reset", "--quiet", "--hard", commit.as_str()]).run()?)
    }

    fn switch(&self, args: &[&str]) -> Result<(), GitError> {
        self.hooked().args(["checkout", "--quiet", "--force"]).args(args).sheltered().run()?;
        // What only the last commit ignored is litter now.
        self.clean()
    }

    fn clean(&self) -> Result<(), GitError> {
        self.insist(|| self.git().args(["clean", "--quiet", "-ffd"]))
    }

    /// Runs `git`, and if that fails, once more with no read-only folder in its way.
    fn insist(&self, git: impl Fn() -> Exec) -> Result<(), GitError> {
        Ok(git().run().or_else(|_| {
            worktree::open_up(&self.root);
            git().run()
        })?)
    }
}
