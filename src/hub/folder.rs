//! Many lookups below one folder.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use serde::de::DeserializeOwned;

use super::{HubError, IoContext, files};

/// A folder that is held open from its first use, so that the kernel walks only the rest of each path.
///
/// Paths are given whole, and get the same answers as without it. It is for one command's reads: it would not
/// notice that the folder was replaced.
pub struct Folder<'p> {
    path: &'p Path,
    handle: OnceCell<Option<File>>,
}

impl<'p> Folder<'p> {
    /// The one at `path`, which need not exist.
    pub fn at(path: &'p Path) -> Self {
        Self { path, handle: OnceCell::new() }
    }

    /// Whether there is a file or link at `path`.
    pub fn has(&self, path: &Path) -> Result<bool, HubError> {
        let (start, rest) = self.split(path);
        Ok(rustix::fs::statat(start, rest, AtFlags::SYMLINK_NOFOLLOW).if_present("read", path)?.is_some())
    }

    /// As [`files::read_json`].
    pub fn read_json<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>, HubError> {
        let (start, rest) = self.split(path);
        let opened = rustix::fs::openat(start, rest, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        opened.if_present("read", path)?.map(|file| files::json_in(file.into(), path)).transpose()
    }

    fn split<'a>(&self, path: &'a Path) -> (BorrowedFd<'_>, &'a Path) {
        // By bytes, as `Path::strip_prefix` parses every component of both.
        let after = path.as_os_str().as_bytes().strip_prefix(self.path.as_os_str().as_bytes());
        let rest = after.and_then(|after| after.strip_prefix(b"/"));
        match (self.handle.get_or_init(|| File::open(self.path).ok()), rest) {
            (Some(handle), Some(rest)) => (handle.as_fd(), Path::new(OsStr::from_bytes(rest))),
            _ => (CWD, path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_gets_the_same_answer_through_any_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().join(name);
        std::fs::create_dir(at("hub")).unwrap();
        for (name, text) in [("hub/a", "1"), ("hub/bad", "{"), ("huba", "2")] {
            std::fs::write(at(name), text).unwrap();
        }
        for root in ["hub", "hub/", "missing"].map(at) {
            let folder = Folder::at(&root);
            for path in ["hub/a", "hub/bad", "hub/none", "hub/a/below", "huba"].map(at) {
                let said = |read: Result<Option<u8>, HubError>| read.map_err(|error| error.to_string());
                assert_eq!(said(folder.read_json(&path)), said(files::read_json(&path)));
                assert_eq!(folder.has(&path).unwrap_or(false), path.exists());
            }
        }
    }
}
