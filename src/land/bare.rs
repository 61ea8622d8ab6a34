//! The target with no change on it, for a check to be compared with. Its worktree is made only if a check needs one.

use std::cell::OnceCell;

use super::Lander;
use crate::checks::{self, Verifier};
use crate::git::{Commit, Content, GitError};
use crate::worktree::Scratch;

/// One commit of the target.
pub struct Bare<'a, 'h> {
    lander: &'a Lander<'h>,
    commit: Commit,
    content: Content,
    scratch: OnceCell<Option<Scratch<'h>>>,
}

impl<'h> Lander<'h> {
    /// The target as it is at `commit`.
    pub fn bare(&self, commit: &Commit) -> Result<Bare<'_, 'h>, GitError> {
        let content = self.repository.content_of(commit)?;
        Ok(Bare { lander: self, commit: commit.clone(), content, scratch: OnceCell::new() })
    }
}

impl checks::Target for Bare<'_, '_> {
    fn content(&self) -> &Content {
        &self.content
    }

    /// From inside an agent's sandbox no worktree can be made. Then only what is on record is known.
    fn verifier(&self) -> Option<Verifier<'_>> {
        let scratch = self.scratch.get_or_init(|| {
            let made = self.lander.set_up_scratch(&self.commit);
            made.inspect_err(|error| log::debug!("cannot try the target: {error}")).ok()
        });
        self.lander.verifier(&scratch.as_ref()?.checkout).ok()
    }
}
