//! Lookups by path, under `index/`.
//!
//! An index is never synced and never the truth. An entry is written before the record that it
//! points to, so a reader checks it against that record, and any of them can be made again.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::{Hub, HubError, IoContext, files};
use crate::base::time::Time;
use crate::base::{fault, name, this_machine};

/// One short value, kept as the target of a symbolic link so that one system call reads it.
pub struct Pointer(PathBuf);

/// A set of names, kept as a directory.
pub struct Set(PathBuf);

/// How far the indexes can be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freshness {
    Current,
    /// The machine has restarted, so the last entries may not have reached the disk.
    Rebooted,
    Missing,
}

impl Hub {
    /// The entry for `key`, which may be any text, in the index called `index`.
    pub fn pointer(&self, index: &str, key: &str) -> Pointer {
        Pointer(self.path("index").join(index).join(name::digest(key)))
    }

    /// The set at the path `relative` within `index/`.
    pub fn set(&self, relative: impl AsRef<Path>) -> Set {
        Set(self.path("index").join(relative))
    }

    /// Whether the indexes can be relied on, since they are not synced.
    pub fn index_freshness(&self) -> Freshness {
        match (self.boot_pointer().get::<String>(), this_machine::boot()) {
            (None, _) => Freshness::Missing,
            (Some(then), Some(now)) if then != now => Freshness::Rebooted,
            _ => Freshness::Current,
        }
    }

    /// Records that they are whole, as of this boot.
    pub fn mark_indexes_current(&self) -> Result<(), HubError> {
        self.boot_pointer().put(this_machine::boot().unwrap_or("unknown"))
    }

    fn boot_pointer(&self) -> Pointer {
        Pointer(self.path("index/boot"))
    }
}

impl Pointer {
    /// The pointer at `path`, which need not exist.
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Its value, if it has one of that type.
    pub fn get<T: FromStr>(&self) -> Option<T> {
        fs::read_link(&self.0).ok()?.to_str()?.parse().ok()
    }

    /// When it was last set.
    pub fn written(&self) -> Option<Time> {
        files::modified(&self.0)
    }

    /// Sets it, unless it has that value already.
    pub fn put(&self, value: &str) -> Result<(), HubError> {
        if self.get::<String>().as_deref() == Some(value) {
            return Ok(());
        }
        self.rewrite(value)
    }

    /// Removes it, if it has that value.
    pub fn clear(&self, value: &str) -> Result<(), HubError> {
        if self.get::<String>().as_deref() == Some(value) { files::remove(&self.0).map(drop) } else { Ok(()) }
    }

    /// As [`Pointer::put`], but it also renews the time at which it was written.
    pub fn rewrite(&self, value: &str) -> Result<(), HubError> {
        let draft = self.0.with_extension(format!("{:x}", name::random()));
        files::with_parent(&draft, || std::os::unix::fs::symlink(value, &draft))
            .and_then(|()| fault::point("index"))
            .and_then(|()| fs::rename(&draft, &self.0))
            .at("write", &self.0)
    }
}

impl Set {
    /// The file that stands for `member`.
    pub fn path(&self, member: &str) -> PathBuf {
        files::joined([self.0.as_ref(), member.as_ref()])
    }

    /// Adds `member`, unless it is there.
    pub fn add(&self, member: &str) -> Result<(), HubError> {
        let path = self.path(member);
        fault::point("index")
            .and_then(|()| files::with_parent(&path, || File::create(&path)))
            .map(drop)
            .at("write", &path)
    }

    /// Adds a member that is a second name for `file`, and so costs no inode.
    pub fn link(&self, member: &str, file: &Path) -> Result<(), HubError> {
        let path = self.path(member);
        match fault::point("index").and_then(|()| files::with_parent(&path, || fs::hard_link(file, &path))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            other => other.at("write", &path),
        }
    }

    /// Removes `member`, if it is there.
    pub fn remove(&self, member: &str) -> Result<(), HubError> {
        files::remove(&self.path(member)).map(drop)
    }

    /// Takes the set's folder away, once it has no members.
    pub fn remove_if_empty(&self) {
        let _ = fs::remove_dir(&self.0);
    }

    /// The members that are of that type, in no order.
    pub fn members<T: FromStr>(&self) -> Result<Vec<T>, HubError> {
        Ok(files::names(&self.0)?.iter().filter_map(|name| name.parse().ok()).collect())
    }
}
