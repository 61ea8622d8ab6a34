//! Moving a used worktree to another commit.

use super::{Checkout, Commit, GitError};

/// How a worktree stands after a move.
#[derive(Clone, Copy, PartialEq)]
pub enum Switched {
    /// It has been seen to hold its commit and nothing else, but for ignored files.
    Exactly,
    /// A hook or a filter may have left changes.
    Loosely,
}

impl Checkout {
    /// Discards all that is not committed or ignored, and checks out `commit` with no branch.
    pub fn scrub_to(&self, commit: &Commit) -> Result<Switched, GitError> {
        self.clear_state()?;
        self.clean()?;
        self.switch(&["--detach", commit.as_str()])?;
        self.finish_switch()
    }

    /// Checks out `branch` over whatever is there, first cutting it from `start` if that is given.
    /// [`Checkout::finish_switch`] is to follow, and needs no lock.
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

    /// Cleans up, since what only the last commit ignored is litter now.
    pub fn finish_switch(&self) -> Result<Switched, GitError> {
        if self.may_hook_checkouts() || self.has_submodules() {
            return self.clean().map(|_| Switched::Loosely);
        }
        // Nothing is staged, so one walk tells whether `git clean` or `git status` would find anything.
        let list = self.git().args(["ls-files", "-t", "--modified", "--others", "--directory"]);
        let listed = list.arg("--exclude-standard").text()?;
        // A folder is listed also if all that it holds is ignored.
        let had_litter = !listed.is_empty() && self.clean()?;
        let is_edited = listed.lines().any(|line| !line.starts_with('?'));
        Ok(if had_litter || is_edited { Switched::Loosely } else { Switched::Exactly })
    }

    /// `git read-tree` would spare one look at each file, but reads every folder of the commit, which is slower.
    fn switch(&self, args: &[&str]) -> Result<(), GitError> {
        Ok(self.hooked().args(["checkout", "--quiet", "--force"]).args(args).sheltered().run()?)
    }
}
