//! Why a landing could not be made. An item that fails its checks is no error, but an outcome.

use crate::base::text::suggestion;
use crate::checks::CheckError;
use crate::git::GitError;
use crate::hub::HubError;
use crate::hub::settings::SettingsError;
use crate::team::Halt;
use crate::worktree::WorktreeError;
use crate::worktree::leaks::Leak;

/// Why a landing could not start, or go on.
#[derive(Debug, thiserror::Error)]
pub enum LandError {
    #[error("there is no branch {name}{}", suggestion(.near))]
    UnknownBranch { name: String, near: Vec<String> },
    #[error("no branch is checked out here, so there is no default target")]
    NoTarget,
    #[error("{0}")]
    Halted(Box<Halt>),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Leak(#[from] Leak),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error(transparent)]
    Worktree(#[from] WorktreeError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Hub(#[from] HubError),
}
