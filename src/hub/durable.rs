//! Writes that survive a crash: write under a temporary name, sync, name, sync the directory.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use fs2::FileExt;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::Serialize;
use tempfile::NamedTempFile;

use super::{Hub, HubError, IoContext, files, lock};
use crate::base::time::Time;
use crate::base::{fault, secrets};

/// Nothing in `tmp/` is swept unless its name starts with this.
const PREFIX: &str = ".tmp";

/// A complete file in `tmp/` that no reader can see yet. Dropping it removes that name.
pub struct Staged(NamedTempFile);

impl Hub {
    /// Writes and syncs `bytes`, ready to be given a name.
    pub fn stage(&self, bytes: &[u8]) -> Result<Staged, HubError> {
        let staged = self.stage_unsynced(bytes)?;
        fault::point("file-sync").and_then(|()| staged.0.as_file().sync_all()).at("sync", staged.path())?;
        Ok(staged)
    }

    /// For state that may be lost in a power cut, or a batch that calls [`Hub::sync_everything`].
    pub fn stage_unsynced(&self, bytes: &[u8]) -> Result<Staged, HubError> {
        let dir = self.path("tmp");
        let mut file = files::with_parent(&dir.join("file"), || NamedTempFile::with_prefix_in(PREFIX, &dir))
            // The library's message repeats the path, with a random name that helps nobody.
            .map_err(|error| std::io::Error::from(error.kind()))
            .at("write in", self.root())?;
        // The lock is on this writer's own file. It tells a cleaner that the writer still lives.
        file.as_file().lock_exclusive().at("lock", file.path())?;
        fault::point("write")
            .and_then(|()| file.as_file_mut().write_all(bytes))
            .at("write in", self.root())?;
        Ok(Staged(file))
    }

    /// Replaces `path` with `bytes`, less their secrets: readers see the old file or the new one.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), HubError> {
        self.replace_verbatim(path, &secrets::mask(bytes))
    }

    /// As [`Hub::replace`] with nothing masked, for the person's own settings and commands, and for exact copies.
    pub fn replace_verbatim(&self, path: &Path, bytes: &[u8]) -> Result<(), HubError> {
        let staged = self.stage(bytes)?;
        create_dirs(parent(path))?;
        staged.rename_to(path)?;
        sync_dir(parent(path))
    }

    /// Replaces `path` with `value`, as JSON.
    pub fn replace_json(&self, path: &Path, value: &impl Serialize) -> Result<(), HubError> {
        self.replace_verbatim(path, &to_json(value)?)
    }

    /// Like [`Hub::replace_json`] with no sync, for a file that a crash may cost.
    pub fn replace_json_unsynced(&self, path: &Path, value: &impl Serialize) -> Result<(), HubError> {
        self.stage_unsynced(&to_json(value)?)?.rename_to(path)
    }

    /// One sync for a whole batch of writes.
    pub fn sync_everything(&self) -> Result<(), HubError> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(self.root()).at("open", self.root())?).at("sync", self.root())?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        Ok(())
    }

    /// Removes the temporary files of writers that died. Returns how many there were.
    pub fn sweep(&self) -> Result<usize, HubError> {
        // A writer creates its file before it can lock it, and a batch closes its files early.
        const GRACE: Duration = Duration::from_secs(600);
        let mut swept = 0;
        for name in files::names(&self.path("tmp"))?.iter().filter(|name| name.starts_with(PREFIX)) {
            let path = self.path("tmp").join(name);
            let old = files::modified(&path).is_some_and(|at| at.age(Time::now()) > GRACE);
            if old && lock::existing(&path, Duration::ZERO)?.is_some() && files::remove(&path)? {
                swept += 1;
            }
        }
        Ok(swept)
    }
}

impl Staged {
    /// Its name in `tmp/`.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// See [`publish`].
    pub fn publish(&self, to: &Path) -> Result<bool, HubError> {
        publish(self.path(), to)
    }

    /// Moves the file over `to`, with no sync.
    pub fn rename_to(self, to: &Path) -> Result<(), HubError> {
        fault::point("rename").at("write", to)?;
        self.0.persist(to).map(drop).at("write", to)
    }

    /// As [`Staged::rename_to`], for a file that may be found empty after a power cut. ext4 starts
    /// writing out a file that is renamed over another, but not one that changes places with it.
    pub fn swap_with(self, to: &Path) -> Result<(), HubError> {
        fault::point("swap").at("write", to)?;
        renameat_with(CWD, self.path(), CWD, to, RenameFlags::EXCHANGE).or_else(|_| self.rename_to(to))
    }

    /// Keeps the temporary name but frees the descriptor, of which a large batch would run out.
    pub fn close(self) -> tempfile::TempPath {
        self.0.into_temp_path()
    }
}

/// Gives the synced file `from` the durable name `to`. Returns false if that name is taken: a
/// link, unlike a rename, never overwrites.
pub fn publish(from: &Path, to: &Path) -> Result<bool, HubError> {
    let fresh = link(from, to)?;
    // Whoever took the name may have died before syncing it.
    sync_dir(parent(to))?;
    Ok(fresh)
}

/// As [`publish`], with no sync.
pub fn link(from: &Path, to: &Path) -> Result<bool, HubError> {
    let mut linked = fault::point("link").and_then(|()| fs::hard_link(from, to));
    if linked.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        create_dirs(parent(to))?;
        linked = fs::hard_link(from, to);
    }
    match linked {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|()| true).at("write", to),
    }
}

/// Creates `dir` and any missing parents, durably.
pub fn create_dirs(dir: &Path) -> Result<(), HubError> {
    if dir.is_dir() {
        return Ok(());
    }
    if let Some(parent) = dir.parent() {
        create_dirs(parent)?;
    }
    match fs::create_dir(dir) {
        Err(_) if dir.is_dir() => {}
        other => other.at("create", dir)?,
    }
    sync_dir(parent(dir))
}

/// Puts a new folder in the place of `dir`, in one step, unless that holds anything. A [`link`] that meets
/// the old one on its way out is tried again.
pub fn renew_if_empty(dir: &Path) -> Result<(), HubError> {
    let new = dir.with_extension("fresh");
    create_dirs(&new)?;
    match fs::rename(&new, dir) {
        Ok(()) => sync_dir(parent(dir)),
        Err(_) => fs::remove_dir(&new).at("remove", &new),
    }
}

/// Makes the names in `dir` durable.
pub fn sync_dir(dir: &Path) -> Result<(), HubError> {
    fault::point("directory-sync").and_then(|()| File::open(dir)?.sync_all()).at("sync", dir)
}

/// A record as it is stored: one line of JSON, with its secrets masked.
pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>, HubError> {
    let json = to_json_verbatim(value)?;
    secrets::mask_json(&json).map_or(Ok(json), |masked| to_json_verbatim(&masked))
}

/// As [`to_json`] with nothing masked, for a record of commands that are still to be run.
pub fn to_json_verbatim(value: &impl Serialize) -> Result<Vec<u8>, HubError> {
    let mut bytes = serde_json::to_vec(value).at("encode", Path::new("a record"))?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn publishing_never_overwrites() {
        let (_dir, hub) = Hub::scratch();
        let path = hub.path("deep/er/file");
        assert!(hub.stage(b"first").unwrap().publish(&path).unwrap());
        assert!(!hub.stage(b"second").unwrap().publish(&path).unwrap());
        assert_eq!(fs::read(path).unwrap(), b"first");
        assert!(files::names(&hub.path("tmp")).unwrap().is_empty());
    }

    #[test]
    fn a_folder_that_holds_anything_is_not_renewed() {
        let (_dir, hub) = Hub::scratch();
        hub.stage(b"x").unwrap().publish(&hub.path("inbox/new/letter")).unwrap();
        renew_if_empty(&hub.path("inbox/new")).unwrap();
        assert!(hub.path("inbox/new/letter").exists());
        assert_eq!(files::names(&hub.path("inbox")).unwrap(), ["new"]);
    }

    #[test]
    fn the_sweep_spares_a_slow_writer_and_what_is_not_ours() {
        let (_dir, hub) = Hub::scratch();
        let slow = hub.stage(b"x").unwrap();
        slow.0.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        for name in ["tmp/.tmpdead", "tmp/notes"] {
            File::create(hub.path(name)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        assert_eq!(hub.sweep().unwrap(), 1);
        assert!(slow.path().exists());
    }
}
