//! The worktrees that we make: where they go, making them ready to work in, and handing them on.
//!
//! A [`Project`] says which checkout and folder they are copies of. [`prepare_worktree`] and [`Setup`] make one
//! ready. A run keeps those of its ships in a [`pool`], and a [`Scratch`] is one that no agent is given.

mod breaker;
pub mod leaks;
mod missing;
mod place;
pub mod pool;
mod port;
mod project;
mod refresh;
pub mod scratch;
mod setup;

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub use breaker::Breaker;
pub use missing::Missing;
pub use place::{add, lock, parent, remove};
pub use project::Project;
pub use refresh::{Refresh, Refreshed};
pub use scratch::Scratch;
pub use setup::{Setup, SetupFailure, writable};

use crate::base::process::exec::ExecError;
use crate::checks::{Ending, Redirect};
use crate::git::{Checkout, GitError, Note};
use crate::hub::{Hub, HubError, IoContext};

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

/// Gives a worktree that has just been checked out its ports, its own git settings, and fresh copies of the files
/// that `source` shares.
pub fn prepare_worktree(
    hub: &Hub,
    source: &Checkout,
    checkout: &Checkout,
    folder: &Path,
) -> Result<(), WorktreeError> {
    port::assign(hub, checkout)?;
    checkout.set_note(Note::Folder, &folder.to_string_lossy())?;
    checkout.set_note(Note::Source, &source.root.to_string_lossy())?;
    checkout.clear_note(Note::Manifests)?;
    checkout.make_private()?;
    source.copy_included(checkout)?;
    redirect_env_files(checkout)
}

/// A copied `.env` may name the person's checkout, as their shell's variables may.
fn redirect_env_files(checkout: &Checkout) -> Result<(), WorktreeError> {
    let is_env_file =
        |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().contains(".env"));
    for file in checkout.copies().into_iter().filter(is_env_file).map(|file| checkout.root.join(file)) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let redirected = Redirect::into(checkout).text(&text);
        if redirected != text {
            // The copy may be a link to the person's own file.
            std::fs::remove_file(&file).at("write", &file)?;
            let private = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&file);
            private.and_then(|mut copy| copy.write_all(redirected.as_bytes())).at("write", &file)?;
        }
    }
    Ok(())
}
