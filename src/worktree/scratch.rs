//! A worktree that no agent is ever given, in which commits are built and checked.

use std::path::Path;
use std::time::Duration;

use super::{WorktreeError, place};
use crate::base::name::digest;
use crate::git::{Checkout, Commit, Note, Switched};
use crate::hub::lock::Lock;
use crate::hub::{Hub, HubError, files};

const PREFIX: &str = ".landing-";
/// Past this many, one that cannot be removed is an error, and no longer passed over.
const MOST: usize = 64;

/// Removed when dropped, unless a run keeps it. One that a killed process left is removed by the next to
/// take its place, or by [`sweep`].
pub struct Scratch<'h> {
    hub: &'h Hub,
    pub checkout: Checkout,
    is_kept: bool,
    _mine: Lock,
}

impl<'h> Scratch<'h> {
    /// A new worktree of `source` at `commit`, furnished but not set up. Git may take `patience` over a hook.
    pub fn new(
        hub: &'h Hub,
        source: &Checkout,
        folder: &Path,
        commit: &Commit,
        patience: Duration,
    ) -> Result<Self, WorktreeError> {
        let (repository, mut number) = (source.repository(), 0);
        let (root, mine) = loop {
            number += 1;
            let root = place::parent(repository).join(format!("{PREFIX}{number}"));
            let is_free =
                || pool_of(&root).is_none() && (remove(hub, repository, &root).is_ok() || number > MOST);
            match claim(hub, &root)? {
                Some(mine) if is_free() => break (root, mine),
                _ => {}
            }
        };
        let added = place::lock(hub, repository)
            .map_err(WorktreeError::from)
            .and_then(|_held| place::add(source, &root, || source.add_detached(&root, commit)));
        // Git keeps a worktree whose checkout hook failed.
        if let Err(error) = added {
            hub.tolerate(remove(hub, repository, &root));
            return Err(error);
        }
        let scratch =
            Self { hub, checkout: Checkout::require(&root)?.within(patience), is_kept: false, _mine: mine };
        super::furnish(hub, source, &scratch.checkout, folder, Switched::Loosely)?;
        super::hide_residue(hub, &scratch.checkout)?;
        Ok(scratch)
    }

    /// The one that an earlier process kept for `pool`, as it was left.
    pub fn kept_for(hub: &'h Hub, source: &Checkout, pool: &str, patience: Duration) -> Option<Self> {
        let mut kept = roots(source.repository()).ok()?.filter(|root| pool_of(root).as_deref() == Some(pool));
        kept.find_map(|root| {
            let (mine, checkout) = (claim(hub, &root).ok()??, Checkout::open(&root)?.within(patience));
            Some(Self { hub, checkout, is_kept: true, _mine: mine })
        })
    }

    /// Has it outlast this process, for as long as `pool` is in use.
    pub fn keep_for(&mut self, pool: &str) -> Result<(), WorktreeError> {
        self.checkout.set_note(Note::Pool, pool)?;
        self.is_kept = true;
        Ok(())
    }

    /// Makes it as a new one at `commit` would be, but for ignored files. If that fails, it is not kept.
    pub fn reset(
        &mut self,
        source: &Checkout,
        folder: &Path,
        commit: &Commit,
    ) -> Result<Switched, WorktreeError> {
        let is_kept = std::mem::take(&mut self.is_kept);
        super::setup::forget_if_disturbed(&self.checkout)?;
        let switched = self.checkout.scrub_to(commit)?;
        let switched = super::furnish(self.hub, source, &self.checkout, folder, switched)?;
        if switched == Switched::Loosely {
            super::hide_residue(self.hub, &self.checkout)?;
        }
        self.is_kept = is_kept;
        Ok(switched)
    }

    /// Removes it now, kept or not.
    pub fn discard(mut self) {
        self.is_kept = false;
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if !self.is_kept {
            self.hub.tolerate(remove(self.hub, self.checkout.repository(), &self.checkout.root));
        }
    }
}

/// Removes those of `repository` that killed processes left, and those kept for a pool that is not `in_use`.
pub fn sweep(hub: &Hub, repository: &Path, in_use: &dyn Fn(&str) -> bool) -> Result<(), WorktreeError> {
    for root in roots(repository)? {
        if let Some(_mine) = claim(hub, &root)?
            && pool_of(&root).is_none_or(|pool| !in_use(&pool))
        {
            remove(hub, repository, &root)?;
        }
    }
    Ok(())
}

/// Removes those of `checkout` that were left behind in `parent` when it was moved.
pub fn remove_left(hub: &Hub, checkout: &Checkout, parent: &Path) -> Result<(), WorktreeError> {
    let is_left =
        |root: &Path| root.strip_prefix(parent).is_ok_and(|name| name.to_string_lossy().starts_with(PREFIX));
    let mut left = checkout.linked().into_iter().filter(|each| is_left(&each.root));
    left.try_for_each(|each| remove(hub, checkout.repository(), &each.root))
}

fn roots(repository: &Path) -> Result<impl Iterator<Item = std::path::PathBuf>, HubError> {
    let parent = place::parent(repository);
    Ok(files::names(&parent)?
        .into_iter()
        .filter(|name| name.starts_with(PREFIX))
        .map(move |name| parent.join(name)))
}

fn pool_of(root: &Path) -> Option<String> {
    Checkout::open(root)?.note(Note::Pool)
}

fn claim(hub: &Hub, root: &Path) -> Result<Option<Lock>, HubError> {
    hub.try_lock(&format!("scratch-{}", digest(root.as_os_str().as_encoded_bytes())), Duration::ZERO)
}

fn remove(hub: &Hub, repository: &Path, root: &Path) -> Result<(), WorktreeError> {
    let _held = place::lock(hub, repository)?;
    place::remove(repository, root, true)?;
    // A check that outlived a killed lander may have written there since.
    if root.exists() {
        files::remove_tree(root)?;
        place::remove(repository, root, true)?;
    }
    Ok(())
}
