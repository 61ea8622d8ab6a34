//! The worktrees that a run reuses. Each has a number in place of a ship's name, since it is never moved:
//! a build cache names its own path.

use std::path::{Path, PathBuf};

use super::{WorktreeError, place};
use crate::git::{Checkout, Note};
use crate::hub::Hub;

/// A spare worktree of `pool`, or else the place for one more. Those at `taken` are spoken for.
pub fn choose(source: &Checkout, pool: &str, taken: &[&Path]) -> PathBuf {
    let linked = source.linked();
    let spare = linked.iter().filter(|each| {
        each.note(Note::Pool).as_deref() == Some(pool)
            && each.note(Note::Spare).is_some()
            && each.root.join(".git").exists()
            && !taken.contains(&each.root.as_path())
    });
    let name = pool.get(pool.len().saturating_sub(3)..).unwrap_or(pool);
    let is_free = |root: &PathBuf| {
        root.symlink_metadata().is_err()
            && !taken.contains(&root.as_path())
            && linked.iter().all(|each| each.root != *root)
    };
    let mut numbered =
        (1..).map(|number: u32| place::parent(source.repository()).join(format!("{name}-{number}")));
    spare.map(|each| each.root.clone()).min().or_else(|| numbered.find(is_free)).unwrap_or_default()
}

/// Leaves `checkout`, which holds no unsaved work, for the next assignment.
pub fn release(checkout: &Checkout) -> Result<(), WorktreeError> {
    checkout.detach()?;
    Ok(checkout.set_note(Note::Spare, "")?)
}

/// Removes the spare worktrees of every pool that is not `in_use`.
pub fn drain(hub: &Hub, source: &Checkout, in_use: &dyn Fn(&str) -> bool) -> Result<(), WorktreeError> {
    let _held = place::lock(source.repository())?;
    for each in source.linked() {
        if each.note(Note::Spare).is_some() && each.note(Note::Pool).is_some_and(|pool| !in_use(&pool)) {
            hub.ok_or_warn(place::remove(source.repository(), &each.root, true));
        }
    }
    Ok(())
}
