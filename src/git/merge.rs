//! Building a merged result, and moving a branch to it.

use std::path::{Path, PathBuf};

use super::{Checkout, Commit, GitError, git};
use crate::base::exec::ExecError;

/// How a merge ended.
pub enum Merge {
    Done(Commit),
    /// It was undone. These files conflicted, or git refused in these words.
    Failed(String),
}

/// How an attempt to move a branch ended.
#[derive(Debug, PartialEq)]
pub enum Advance {
    Done,
    /// The branch is not where it was expected.
    Moved,
    /// Git would not update the worktree that has it, in these words.
    Refused(PathBuf, String),
}

impl Checkout {
    /// Adds a worktree with no branch.
    pub fn add_detached(&self, path: &Path, commit: &Commit) -> Result<(), GitError> {
        Ok(self
            .git()
            .args(["worktree", "add", "--quiet", "--detach"])
            .arg(path)
            .arg(commit.as_str())
            .sheltered()
            .run()?)
    }

    /// Makes this worktree exactly `commit`, but for ignored files. It discards whatever is there.
    pub fn reset_to(&self, commit: &Commit) -> Result<(), GitError> {
        self.git().args(["reset", "--quiet", "--hard"]).run()?;
        self.git().args(["clean", "--quiet", "-ffd"]).run()?;
        Ok(self.git().args(["checkout", "--quiet", "--force", "--detach", commit.as_str()]).run()?)
    }

    /// Never a fast-forward, which would put a branch's own history in place of the target's first parents.
    pub fn merge(&self, commit: &Commit, message: &str) -> Result<Merge, GitError> {
        let nameless = self.git().args(["var", "GIT_COMMITTER_IDENT"]).run().is_err();
        let git = self.git().args(super::OUR_NAME.iter().filter(|_| nameless));
        let merge = git.args(["merge", "--quiet", "--no-ff", "--no-edit", "--no-verify", "-m", message]);
        match merge.arg(commit.as_str()).run() {
            Ok(()) => Ok(Merge::Done(self.require_commit("HEAD")?)),
            Err(ExecError::Failed { said, code: Some(_), .. }) => {
                let listed = self.git().args(["diff", "-z", "--name-only", "--diff-filter=U"]).text()?;
                let files: Vec<&str> = listed.split_terminator('\0').collect();
                self.git().args(["reset", "--quiet", "--hard"]).run()?;
                Ok(Merge::Failed(if files.is_empty() {
                    said
                } else {
                    format!("conflicts in {}", crate::base::text::some(&files, 20))
                }))
            }
            Err(other) => Err(other.into()),
        }
    }

    /// Moves `branch` on from `old` to `new`: through its worktree if it has one, so that the files
    /// follow and no edit there is lost.
    pub fn advance(&self, branch: &str, old: &Commit, new: &Commit) -> Result<Advance, GitError> {
        let reference = format!("refs/heads/{branch}");
        let holder = self.holder(branch)?.filter(|root| root.is_dir());
        if self.is_being_rebased(branch) {
            return Ok(Advance::Refused(self.repository().to_owned(), "it is being rebased".into()));
        }
        if self.branch_tip(branch)?.as_ref() != Some(old) {
            return Ok(Advance::Moved);
        }
        let attempt = match &holder {
            Some(root) => git(root).args([
                "merge",
                "--quiet",
                "--ff-only",
                "--no-autostash",
                "--no-overwrite-ignore",
                new.as_str(),
            ]),
            None => {
                self.git().args(["update-ref", "-m", "fleet land", &reference, new.as_str(), old.as_str()])
            }
        };
        match (attempt.sheltered().run(), self.branch_tip(branch)?, holder) {
            (_, Some(tip), _) if self.is_ancestor(new, &tip) => Ok(Advance::Done),
            (Err(ExecError::Failed { said, .. }), Some(tip), Some(root)) if tip == *old => {
                Ok(Advance::Refused(root, said))
            }
            (Err(error), Some(tip), _) if tip == *old => Err(error.into()),
            _ => Ok(Advance::Moved),
        }
    }

    /// Creates `branch` at `start`, unless it exists.
    pub fn ensure_branch(&self, branch: &str, start: &Commit) -> Result<(), GitError> {
        if self.branch_tip(branch)?.is_none() {
            self.git()
                .args(["update-ref", &format!("refs/heads/{branch}"), start.as_str(), ""])
                .sheltered()
                .run()?;
        }
        Ok(())
    }
}
