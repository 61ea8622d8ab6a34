//! What can go wrong with the hub's files.

use std::io;
use std::path::{Path, PathBuf};

/// Why the hub could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error("cannot {action} {}: {source}", .path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{} is damaged: {cause}", .path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the hub at {} has format {found}, and this release reads format {}", .root.display(), super::FORMAT)]
    NewerFormat { root: PathBuf, found: u32 },
    #[error("{} is not a hub: it holds other files, such as {stranger}", .root.display())]
    Occupied { root: PathBuf, stranger: String },
    #[error("{} is a cyberlegion hub", .root.display())]
    Cyberlegion { root: PathBuf },
    #[error("another process has held {} for too long", .path.display())]
    Busy { path: PathBuf },
}

impl HubError {
    /// For a file that is there, and cannot be understood.
    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// Says which file an I/O error is about.
pub trait IoContext<T>: Sized {
    fn at(self, action: &'static str, path: &Path) -> Result<T, HubError>;

    /// As [`IoContext::at`], where a missing file is an answer and not an error.
    fn if_present(self, action: &'static str, path: &Path) -> Result<Option<T>, HubError> {
        match self.at(action, path) {
            Err(HubError::Io { source, .. }) if source.kind() == io::ErrorKind::NotFound => Ok(None),
            other => other.map(Some),
        }
    }
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, HubError> {
        self.map_err(|source| HubError::Io { action, path: path.to_owned(), source: source.into() })
    }
}
