//! Where worktrees go, and adding and removing them there.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::WorktreeError;
use crate::git::{Checkout, GitError, Repository};
use crate::hub::lock::{self, Lock};
use crate::hub::{HubError, IoContext, files};

/// For git's own files and the first lines of a build, besides two copies of the tracked files.
const MARGIN: u64 = 8 << 20;
const SUFFIX: &str = ".worktrees";
const IGNORE: &str = ".gitignore";

/// `<repo>.worktrees`, beside the repository.
pub fn parent(repository: &Path) -> PathBuf {
    let mut path = repository.as_os_str().to_owned();
    path.push(SUFFIX);
    path.into()
}

/// Git reads the other worktrees' files while it adds one, and fails on any that is half written.
pub fn lock(repository: &Path) -> Result<Lock, WorktreeError> {
    let held = try_lock(repository, "worktrees", Duration::from_secs(900))?;
    Ok(held.ok_or_else(|| HubError::Busy { path: repository.to_owned() })?)
}

/// Takes a lock that is kept in the repository, so that every hub which works there sees it.
pub(super) fn try_lock(
    repository: &Path,
    name: &str,
    patience: Duration,
) -> Result<Option<Lock>, WorktreeError> {
    let refs =
        Checkout::open_repository(repository).ok_or_else(|| GitError::NoRepository(repository.to_owned()))?;
    let path = refs.store().join("legion-locks").join(name);
    let file = files::with_parent(&path, || fs::File::options().create(true).append(true).open(&path));
    Ok(lock::acquire(file.at("write", &path)?, &path, patience)?)
}

/// Has `make` add a worktree of `source` at `root`, if there is room for one. The caller holds the [`lock`].
pub fn add(
    source: &Checkout,
    root: &Path,
    make: impl FnOnce() -> Result<(), GitError>,
) -> Result<(), WorktreeError> {
    let needed = 2 * source.size() + MARGIN;
    let free = root.ancestors().find_map(|folder| fs2::available_space(folder).ok());
    if let Some(free) = free.filter(|free| *free < needed) {
        return Err(WorktreeError::DiskFull {
            parent: root.parent().unwrap_or(root).to_owned(),
            free,
            needed,
        });
    }
    let parent = parent(source.repository());
    // Beside a submodule is inside the repository that holds it.
    if root.starts_with(&parent) && Checkout::find(&parent).is_some() {
        let ignore = parent.join(IGNORE);
        fs::create_dir_all(&parent).and_then(|()| fs::write(&ignore, "*\n")).at("write", &ignore)?;
    }
    let has_own_folder = root.starts_with(&parent);
    let is_new = !has_own_folder && !root.exists();
    close_like(source.repository(), if has_own_folder { &parent } else { root })?;
    Ok(make().inspect_err(|_| drop(is_new.then(|| fs::remove_dir(root))))?)
}

/// Makes `folder` if need be, and takes from it each permission that `repository` does not give.
fn close_like(repository: &Path, folder: &Path) -> Result<(), HubError> {
    fs::create_dir_all(folder).at("create", folder)?;
    let theirs = repository.metadata().at("inspect", repository)?;
    let ours = folder.metadata().at("inspect", folder)?;
    // To the repository, the members of another group are just others.
    let group = if theirs.gid() == ours.gid() { theirs.mode() & 0o070 } else { (theirs.mode() & 0o007) << 3 };
    let mode = ours.mode() & (0o7700 | group | (theirs.mode() & 0o007));
    if mode == ours.mode() & 0o7777 {
        return Ok(());
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(mode)).at("protect", folder)
}

/// Removes the worktree at `root`: unless `discard`, only if it is clean. The caller holds the [`lock`].
pub fn remove(repository: &Path, root: &Path, discard: bool) -> Result<(), WorktreeError> {
    let removed = Repository(repository).remove_worktree(root, discard);
    // If there is no worktree there, git may or may not still have had it on its list.
    if root.join(".git").exists() {
        removed?;
    }
    if let Some(parent) = root.parent().filter(|parent| parent.to_string_lossy().ends_with(SUFFIX)) {
        if files::names(parent)? == [IGNORE] {
            files::remove(&parent.join(IGNORE))?;
        }
        // This succeeds only for the last one out.
        let _ = fs::remove_dir(parent);
    }
    Ok(())
}
