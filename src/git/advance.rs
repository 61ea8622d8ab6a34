//! Moving a branch on, without losing an edit in the worktree that has it.

use std::path::PathBuf;

use super::{Checkout, Commit, GitError, git};
use crate::base::process::exec::ExecError;

/// A variable that is given no text. Unlike `-c`, `--config-env` takes a key with an equals sign in it.
const NOTHING: &str = "LEGION_NOTHING";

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
            // The branch's own options for a merge, such as `--squash`, are for the person's merges.
            Some(root) => git(root)
                .arg(format!("--config-env=branch.{branch}.mergeOptions={NOTHING}"))
                .env(NOTHING, "")
                .args([
                    "merge",
                    "--quiet",
                    "--ff-only",
                    "--no-squash",
                    "--no-autostash",
                    "--no-overwrite-ignore",
                    new.as_str(),
                ]),
            None => {
                self.git().args(["update-ref", "-m", "fleet land", &reference, new.as_str(), old.as_str()])
            }
        };
        match (attempt.in_own_process_group().within(self.patience).run(), self.branch_tip(branch)?, holder) {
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
            self.hooked()
                .args(["update-ref", &format!("refs/heads/{branch}"), start.as_str(), ""])
                .in_own_process_group()
                .run()?;
        }
        Ok(())
    }
}
