//! Kernel locks: released when the holder dies, and never waited on without a deadline.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use fs2::FileExt;

use super::{Hub, HubError, IoContext, files};
use crate::base::time;

/// How long to wait for a lock that is only ever held for a few writes.
pub const BRIEF: Duration = Duration::from_secs(20);

/// Held until dropped.
#[must_use]
pub struct Lock(File);

impl Lock {
    /// The open file that holds it.
    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child, between fork and exec, shares the descriptor.
        let _ = FileExt::unlock(&self.0);
    }
}

impl Hub {
    /// Takes the lock called `name`.
    pub fn lock(&self, name: &str, patience: Duration) -> Result<Lock, HubError> {
        let busy = || HubError::Busy { path: self.path("locks").join(name) };
        self.try_lock(name, patience)?.ok_or_else(busy)
    }

    /// As [`Hub::lock`], for work that the other holder will do just as well.
    pub fn try_lock(&self, name: &str, patience: Duration) -> Result<Option<Lock>, HubError> {
        let path = self.path("locks").join(name);
        let open = || File::options().create(true).append(true).open(&path);
        acquire(files::with_parent(&path, open).at("write", &path)?, &path, patience)
    }

    /// Whether anyone holds the lock called `name` at this moment.
    pub fn is_locked(&self, name: &str) -> bool {
        matches!(self.try_lock(name, Duration::ZERO), Ok(None))
    }
}

/// Locks the file at `path` itself. `None` if it is gone or stays locked.
pub fn existing(path: &Path, patience: Duration) -> Result<Option<Lock>, HubError> {
    match File::open(path).if_present("open", path)? {
        Some(file) => acquire(file, path, patience),
        None => Ok(None),
    }
}

/// Locks `file`, which was opened at `path`.
pub fn acquire(file: File, path: &Path, patience: Duration) -> Result<Option<Lock>, HubError> {
    let attempt = || match file.try_lock_exclusive() {
        Err(error) if error.kind() == ErrorKind::WouldBlock => None,
        other => Some(other),
    };
    let taken = time::poll(patience, attempt).transpose().at("lock", path)?;
    Ok(taken.map(|()| Lock(file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_lock_is_refused_at_the_deadline_and_free_once_dropped() {
        let (_dir, hub) = Hub::scratch();
        let held = hub.lock("x", BRIEF).unwrap();
        assert!(matches!(hub.lock("x", Duration::from_millis(5)), Err(HubError::Busy { .. })));
        drop(held);
        assert!(hub.lock("x", Duration::ZERO).is_ok());
    }
}
