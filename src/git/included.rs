//! The ignored files that `.worktreeinclude` has copied into each worktree.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Checkout, GitError, Note};

impl Checkout {
    /// The ignored files that `.worktreeinclude` names, from the top of the checkout.
    pub fn included(&self) -> Result<Vec<PathBuf>, GitError> {
        if !self.root.join(".worktreeinclude").is_file() {
            return Ok(Vec::new());
        }
        let list = self.git().args(["ls-files", "-z", "--others", "--ignored"]);
        let named = list.arg("--exclude-from=.worktreeinclude").bytes()?;
        let check = self.git().args(["check-ignore", "-z", "--stdin"]).input(named.clone());
        let ignored = check.answer()?.unwrap_or_default();
        let ignored: HashSet<&str> = ignored.split('\0').collect();
        let files = named.split(|byte| *byte == 0).filter(|name| !name.is_empty() && !name.ends_with(b"/"));
        let files = files.filter(|name| ignored.contains(&*String::from_utf8_lossy(name)));
        Ok(files.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Copies those files into `target`, in place of the copies that it was given before.
    pub fn copy_included(&self, target: &Checkout) -> Result<(), GitError> {
        let (earlier, included) = (target.copies(), self.included()?);
        if earlier.is_empty() && included.is_empty() {
            return Ok(());
        }
        let tracked: HashSet<PathBuf> = target.tracked()?.into_iter().map(PathBuf::from).collect();
        // A link that the last user put on the way must not lead our hands out of the worktree.
        let is_ours = |name: &&PathBuf| {
            let mut folders = name.ancestors().skip(1);
            !tracked.contains(name.as_path()) && !folders.any(|folder| target.root.join(folder).is_symlink())
        };
        for name in earlier.iter().chain(&included).filter(is_ours) {
            // One that cannot be removed cannot be copied over either, which says why.
            let _ = fs::remove_file(target.root.join(name));
        }
        let mut copied = String::new();
        for name in included.iter().filter(is_ours) {
            let path = self.root.join(name);
            copy(&path, &target.root.join(name)).map_err(|source| GitError::Copy { path, source })?;
            copied.extend([&name.to_string_lossy(), "\0"]);
        }
        target.set_note(Note::Included, &copied)
    }

    /// The files that were copied into this worktree.
    pub fn copies(&self) -> Vec<PathBuf> {
        self.note(Note::Included).unwrap_or_default().split_terminator('\0').map(PathBuf::from).collect()
    }
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
