//! The worktrees that we make: where they go, making them ready to work in, and keeping them warm.
//!
//! A [`Project`] says which checkout and folder they are copies of. [`furnish`] and [`Setup`] make one
//! ready. A run keeps those of its ships in a [`pool`], and a [`Scratch`] is one that no agent is given.

pub mod leaks;
mod missing;
mod place;
pub mod pool;
mod port;
mod project;
pub mod scratch;
mod setup;

use std::path::{Path, PathBuf};

pub use missing::Missing;
pub use place::{add, lock, parent, remove};
pub use project::Project;
pub use scratch::Scratch;
pub use setup::{Setup, SetupFailure};

use crate::base::exec::ExecError;
use crate::evidence::Ending;
use crate::git::{Checkout, GitError, Note, Switched};
use crate::hub::{Hub, HubError};

/// Why a worktree could not be made ready.
#[derive(Debug, thiserror::Error)]
pub enum WorktreeError {
    #[error(transparent)]
    Setup(#[from] Box<SetupFailure>),
    #[error("the disk of {} has {} MiB free, and a worktree needs about {}", .parent.display(), .free >> 20, .needed >> 20)]
    DiskFull { parent: PathBuf, free: u64, needed: u64 },
    #[error("every range of ports belongs to a worktree already")]
    NoPorts,
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl WorktreeError {
    /// Whether set-up or a hook had to be ended.
    pub fn is_a_hang(&self) -> bool {
        match self {
            Self::Setup(failure) => failure.ending == Ending::TimedOut,
            other => matches!(other, Self::Git(GitError::Exec(ExecError::Hung { .. }))),
        }
    }
}

/// Gives a worktree that has just been `switched` its ports, and fresh copies of the files that `source` shares.
/// Returns how it stands then.
pub fn furnish(
    hub: &Hub,
    source: &Checkout,
    checkout: &Checkout,
    folder: &Path,
    switched: Switched,
) -> Result<Switched, WorktreeError> {
    port::assign(hub, checkout)?;
    checkout.set_note(Note::Folder, &folder.to_string_lossy())?;
    source.copy_included(checkout)?;
    // This commit may not ignore what the source does.
    Ok(if checkout.copies().is_empty() { switched } else { Switched::Loosely })
}

/// Has git see no change in a worktree in which only set-up and hooks have run. Returns what they left.
pub fn hide_residue(hub: &Hub, checkout: &Checkout) -> Result<Vec<String>, WorktreeError> {
    let changes = checkout.changes()?;
    if !changes.is_empty() {
        let _held = lock(hub, checkout.repository())?;
        checkout.hide_residue(&changes)?;
    }
    Ok(changes.into_iter().map(|change| change.path).collect())
}

/// Discards what the last user of a worktree left, apart from ignored files.
pub fn scrub(checkout: &Checkout) -> Result<(), WorktreeError> {
    setup::forget_if_disturbed(checkout)?;
    Ok(checkout.scrub()?)
}
