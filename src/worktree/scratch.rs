//! A worktree that no agent is ever given, in which commits are built and checked.

use std::path::Path;
use std::time::Duration;

use super::{Setup, WorktreeError, place};
use crate::git::{Checkout, Commit, GitError, Note};
use crate::hub::lock::Lock;
use crate::hub::{Hub, HubError, files};

const PREFIX: &str = ".landing-";
/// Past this many, one that cannot be removed is an error, and no longer passed over.
const MOST: usize = 1024;

/// Removed when dropped, unless a run keeps it. One that a killed process left is removed by the next to
/// take its place, or by [`sweep`].
pub struct Scratch<'h> {
    hub: &'h Hub,
    pub checkout: Checkout,
    is_kept: bool,
    _mine: Lock,
}

impl<'h> Scratch<'h> {
    /// A new worktree of `source` at `commit`, furnished but not set up.
    pub fn new(
        hub: &'h Hub,
        source: &Checkout,
        folder: &Path,
        commit: &Commit,
        setup: &Setup,
    ) -> Result<Self, WorktreeError> {
        let (repository, mut number) = (source.repository(), 0);
        let (root, mine) = loop {
            number += 1;
            let root = place::parent(repository).join(format!("{PREFIX}{number}"));
            let is_free = || pool_of(&root).is_none() && (remove(repository, &root).is_ok() || number > MOST);
            match claim(repository, &root)? {
                Some(mine) if is_free() => break (root, mine),
                _ => {}
            }
        };
        let adding = setup.govern(
            Checkout::open_repository(&source.root)
                .ok_or_else(|| GitError::NoRepository(source.root.clone()))?,
        )?;
        let added = place::lock(repository)
            .and_then(|_held| place::add(source, &root, || adding.add_detached(&root, commit)));
        // Git keeps a worktree whose checkout hook failed.
        if let Err(error) = added {
            hub.ok_or_warn(remove(repository, &root));
            return Err(error);
        }
        let scratch =
            Self { hub, checkout: setup.govern(Checkout::require(&root)?)?, is_kept: false, _mine: mine };
        super::prepare_worktree(hub, source, &scratch.checkout, folder)?;
        scratch.checkout.hide_residue()?;
        Ok(scratch)
    }

    /// The one that an earlier process kept for `pool`, as it was left.
    pub fn kept_for(hub: &'h Hub, source: &Checkout, pool: &str, setup: &Setup) -> Option<Self> {
        roots(source.repository()).ok()?.find_map(|root| {
            let mine = claim(source.repository(), &root).ok()??;
            let checkout =
                Checkout::open(&root).filter(|found| found.note(Note::Pool).as_deref() == Some(pool))?;
            let checkout = setup.govern(checkout).ok()?;
            Some(Self { hub, checkout, is_kept: true, _mine: mine })
        })
    }

    /// Has it outlast this process, for as long as `pool` is in use.
    pub fn keep_for(&mut self, pool: &str) -> Result<(), WorktreeError> {
        self.checkout.set_note(Note::Pool, pool)?;
        self.is_kept = true;
        Ok(())
    }

    /// Makes it as a new one at `commit` would be, but for its caches. If that fails, it is not kept.
    pub fn reset(
        &mut self,
        source: &Checkout,
        folder: &Path,
        commit: &Commit,
        setup: &Setup,
    ) -> Result<(), WorktreeError> {
        let is_kept = std::mem::take(&mut self.is_kept);
        self.checkout.wipe(&setup.keep)?;
        self.checkout.switch_to_commit(commit)?;
        super::prepare_worktree(self.hub, source, &self.checkout, folder)?;
        self.checkout.hide_residue()?;
        self.is_kept = is_kept;
        Ok(())
    }

    /// Removes it now, kept or not.
    pub fn discard(mut self) {
        self.is_kept = false;
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if !self.is_kept {
            self.hub.ok_or_warn(remove(self.checkout.repository(), &self.checkout.root));
        }
    }
}

/// Removes those of `repository` that killed processes left, and those kept for a pool that is not `in_use`.
pub fn sweep(repository: &Path, in_use: &dyn Fn(&str) -> bool) -> Result<(), WorktreeError> {
    for root in roots(repository)? {
        if let Some(_mine) = claim(repository, &root)?
            && pool_of(&root).is_none_or(|pool| !in_use(&pool))
        {
            remove(repository, &root)?;
        }
    }
    Ok(())
}

/// Removes those of `checkout` that were left behind in `parent` when it was moved.
pub fn remove_left(checkout: &Checkout, parent: &Path) -> Result<(), WorktreeError> {
    let is_left =
        |root: &Path| root.strip_prefix(parent).is_ok_and(|name| name.to_string_lossy().starts_with(PREFIX));
    let left = checkout.linked().into_iter().filter(|each| is_left(&each.root));
    for each in left {
        remove(checkout.repository(), &each.root)?;
    }
    Ok(())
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

fn claim(repository: &Path, root: &Path) -> Result<Option<Lock>, WorktreeError> {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    place::try_lock(repository, name.trim_start_matches('.'), Duration::ZERO)
}

fn remove(repository: &Path, root: &Path) -> Result<(), WorktreeError> {
    let _held = place::lock(repository)?;
    place::remove(repository, root, true)?;
    // A check that outlived a killed lander may have written there since.
    if root.exists() {
        files::remove_tree(root)?;
        place::remove(repository, root, true)?;
    }
    Ok(())
}
