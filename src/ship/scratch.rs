//! A worktree that belongs to nobody, in which commits are built and checked.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{ShipError, berth};
use crate::base::name::digest;
use crate::git::{Checkout, Commit, Repository};
use crate::hub::lock::Lock;
use crate::hub::{Hub, HubError, files};

const PREFIX: &str = ".landing-";

/// Removed when dropped. One that a killed process left is removed by the next to take its place, or by [`sweep`].
pub struct Scratch<'h> {
    hub: &'h Hub,
    repository: PathBuf,
    pub checkout: Checkout,
    _mine: Lock,
}

impl<'h> Scratch<'h> {
    pub fn new(hub: &'h Hub, source: &Checkout, commit: &Commit) -> Result<Self, ShipError> {
        let (repository, mut number) = (source.repository().to_owned(), 0);
        let (root, mine) = loop {
            number += 1;
            let root = berth::default_parent(&repository).join(format!("{PREFIX}{number}"));
            if let Some(mine) =
                claim(hub, &root)?.filter(|_| remove(hub, &repository, &root).is_ok() || number > 64)
            {
                break (root, mine);
            }
        };
        {
            let _held = berth::lock(hub, &repository)?;
            source.add_detached(&root, commit)?;
        }
        let scratch = Self { hub, repository, checkout: Checkout::require(&root)?, _mine: mine };
        source.copy_included(&root)?;
        Ok(scratch)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        self.hub.tolerate(remove(self.hub, &self.repository, &self.checkout.root));
    }
}

/// Removes those of `repository` that killed processes left.
pub fn sweep(hub: &Hub, repository: &Path) -> Result<(), ShipError> {
    let parent = berth::default_parent(repository);
    for root in
        files::names(&parent)?.iter().filter(|name| name.starts_with(PREFIX)).map(|name| parent.join(name))
    {
        if let Some(_mine) = claim(hub, &root)? {
            remove(hub, repository, &root)?;
        }
    }
    Ok(())
}

fn claim(hub: &Hub, root: &Path) -> Result<Option<Lock>, HubError> {
    hub.try_lock(&format!("scratch-{}", digest(root.as_os_str().as_encoded_bytes())), Duration::ZERO)
}

fn remove(hub: &Hub, repository: &Path, root: &Path) -> Result<(), ShipError> {
    let _held = berth::lock(hub, repository)?;
    let removed = Repository(repository).remove_worktree(root, true);
    if root.join(".git").exists() {
        removed?;
    }
    // A check that outlived a killed lander may have written there since.
    files::remove_tree(root)?;
    let _ = std::fs::remove_dir(berth::default_parent(repository));
    Ok(())
}
