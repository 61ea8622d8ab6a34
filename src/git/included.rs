//! The ignored files that `.worktreeinclude` has copied into each worktree.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Checkout, GitError, Note, cannot_write};
use crate::base::secrets;

/// Every command of a ship reads these, its hooks among them.
const MOST_SECRET_FILES: usize = 32;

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

    /// Copies those files into `target`, and notes which they are.
    pub fn copy_included(&self, target: &Checkout) -> Result<(), GitError> {
        let copied = self.copy_into(target, self.included()?)?;
        let names: String = copied.iter().map(|name| format!("{}\0", name.display())).collect();
        target.set_note(Note::Included, &names)
    }

    /// Copies all that is in `folder` to the same place in `target`.
    pub fn copy_folder(&self, target: &Checkout, folder: &Path) -> Result<(), GitError> {
        let entries = walkdir::WalkDir::new(self.root.join(folder)).into_iter().flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        let names = files.filter_map(|file| Some(file.path().strip_prefix(&self.root).ok()?.to_owned()));
        self.copy_into(target, names.collect()).map(drop)
    }

    /// The files that were copied into this worktree.
    pub fn copies(&self) -> Vec<PathBuf> {
        self.note(Note::Included).unwrap_or_default().split_terminator('\0').map(PathBuf::from).collect()
    }

    /// The originals of those copies that may hold the person's secrets.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let source = self.note(Note::Source).map_or_else(|| self.root.clone(), PathBuf::from);
        likely_secrets(&source, self.copies())
    }

    /// The secret files of the checkout that they are copied from.
    pub fn shared_secret_files(&self) -> Vec<PathBuf> {
        likely_secrets(&self.root, self.included().unwrap_or_default())
    }

    /// Returns those of `files` that `target` had a place for.
    fn copy_into(&self, target: &Checkout, mut files: Vec<PathBuf>) -> Result<Vec<PathBuf>, GitError> {
        if files.is_empty() {
            return Ok(files);
        }
        let tracked: HashSet<PathBuf> = target.tracked()?.into_iter().map(PathBuf::from).collect();
        // A link on the way must not lead the copy out of the worktree.
        let is_linked =
            |name: &Path| name.ancestors().skip(1).any(|folder| target.root.join(folder).is_symlink());
        files.retain(|name| !tracked.contains(name) && !is_linked(name));
        for name in &files {
            let path = self.root.join(name);
            copy(&path, &target.root.join(name)).map_err(cannot_write(&path))?;
        }
        Ok(files)
    }
}

/// Where a whole folder of data is copied too, the settings are the files nearest the top.
fn likely_secrets(root: &Path, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.retain(|file| secrets::is_secret_file(file));
    files.sort_by_key(|file| file.iter().count());
    files.iter().take(MOST_SECRET_FILES).map(|file| root.join(file)).collect()
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    to.parent().map(fs::create_dir_all).transpose()?;
    // One that cannot be removed cannot be copied over either, which says why.
    let _ = fs::remove_file(to);
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
