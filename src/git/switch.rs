//! Moving a used worktree to another commit.
//!
//! `git checkout` looks at every file and then for every blob, where `git reset` does only the first. So
//! that is used unless a hook may want to know which commit was left.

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
        if self.may_hook_checkouts() {
            return self.check_out(&["--detach", commit.as_str()]);
        }
        self.reset_to(commit)?;
        self.look_over()
    }

    /// Checks out `branch` over whatever is there, first cutting it from `start` if that is given.
    pub fn switch_to_branch(&self, branch: &str, start: Option<&Commit>) -> Result<Switched, GitError> {
        match start {
            None => self.check_out(&[branch, "--"]),
            Some(start) if self.may_hook_checkouts() => {
                self.check_out(&["--no-track", "-b", branch, start.as_str()])
            }
            Some(start) => {
                self.reset_to(start)?;
                self.hooked()
                    .args(["switch", "--quiet", "--no-track", "--create", branch])
                    .sheltered()
                    .run()?;
                self.look_over()
            }
        }
    }

    /// Moves back to `commit` in the middle of a build, which is no checkout for the hooks to hear of.
    pub fn rewind(&self, commit: &Commit) -> Result<(), GitError> {
        Ok(self.hooked().args(["reset", "--quiet", "--hard", commit.as_str()]).sheltered().run()?)
    }

    fn reset_to(&self, commit: &Commit) -> Result<(), GitError> {
        // A branch would be moved along.
        self.detach()?;
        self.rewind(commit)
    }

    fn check_out(&self, args: &[&str]) -> Result<Switched, GitError> {
        self.hooked().args(["checkout", "--quiet", "--force"]).args(args).sheltered().run()?;
        // What only the last commit ignored is litter now.
        self.clean().map(|_| Switched::Loosely)
    }

    /// Cleans up after a reset. One walk tells whether `git clean` or `git status` would find anything.
    fn look_over(&self) -> Result<Switched, GitError> {
        let list = self.git().args(["ls-files", "-t", "--modified", "--others", "--directory"]);
        let listed = list.arg("--exclude-standard").text()?;
        // A folder is listed also if all that it holds is ignored.
        let had_litter = !listed.is_empty() && self.clean()?;
        let is_edited = listed.lines().any(|line| !line.starts_with('?'));
        Ok(if had_litter || is_edited || self.has_submodules() {
            Switched::Loosely
        } else {
            Switched::Exactly
        })
    }
}
