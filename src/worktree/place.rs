//! Where worktrees go, and adding and removing them there.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::WorktreeError;
use crate::base::name::digest;
use crate::git::{Checkout, GitError, Repository};
use crate::hub::lock::Lock;
use crate::hub::{Hub, HubError, IoContext, files};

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
pub fn lock(hub: &Hub, repository: &Path) -> Result<Lock, HubError> {
    let name = format!("repository-{}", digest(repository.as_os_str().as_encoded_bytes()));
    hub.lock(&name, Duration::from_secs(900))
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
    Ok(make()?)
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
    Ok(Checkout::open_repository(repository).map_or(Ok(()), |refs| refs.forget_residue())?)
}
