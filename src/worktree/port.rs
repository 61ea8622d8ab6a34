//! Ten ports for each worktree, so that the servers of two never collide.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::WorktreeError;
use crate::git::{Checkout, Note};
use crate::hub::{Hub, lock};

/// Above what development servers use by default, and below what any system hands out by itself.
const FIRST: u64 = 20_000;
const RANGES: u64 = 1000;
const EACH: u64 = 10;

/// Gives `checkout` a range that no other worktree has, unless it has one.
pub(super) fn assign(hub: &Hub, checkout: &Checkout) -> Result<(), WorktreeError> {
    if checkout.note(Note::Port).is_some() {
        return Ok(());
    }
    let _held = hub.lock("ports", lock::BRIEF)?;
    let siblings: HashSet<String> =
        checkout.linked().iter().filter_map(|each| each.note(Note::Port)).collect();
    // The index knows of other repositories' worktrees, and each of those has the last word on itself.
    let is_taken = |port: &String| {
        let holder = || Checkout::open(&hub.pointer("ports", port).get::<PathBuf>()?)?.note(Note::Port);
        siblings.contains(port) || holder().as_ref() == Some(port)
    };
    // Starting from the path keeps the worktrees of other hubs apart too, most of the time.
    let mut hasher = DefaultHasher::new();
    checkout.root.hash(&mut hasher);
    let start = hasher.finish() % RANGES;
    let mut ports = (start..start + RANGES).map(|range| (FIRST + range % RANGES * EACH).to_string());
    let port = ports.find(|port| !is_taken(port)).ok_or(WorktreeError::NoPorts)?;
    hub.pointer("ports", &port).put(&checkout.root.to_string_lossy())?;
    Ok(checkout.set_note(Note::Port, &port)?)
}
