//! Following a repository that was moved, with or without the worktrees beside it.

use std::path::{Path, PathBuf};

use super::ShipError;
use crate::git::{Checkout, Repository};
use crate::unit::{Roster, UnitId};
use crate::worktree;

/// Mends git's links and the units' records, now that the repository at `from` is `here`. Returns the
/// units whose worktrees moved too.
pub fn follow(roster: Roster, from: &Path, here: &Checkout) -> Result<Vec<UnitId>, ShipError> {
    let (before, now) = (worktree::parent(from), worktree::parent(here.repository()));
    let moved = |path: &Path| match path.strip_prefix(&before) {
        Ok(rest) if !path.exists() => Some(now.join(rest)),
        _ => None,
    };
    let roots = here.linked().into_iter().map(|each| moved(&each.root).unwrap_or(each.root));
    let roots: Vec<PathBuf> = roots.filter(|root| root.join(".git").exists()).collect();
    Repository(here.repository()).repair_worktrees(&roots)?;
    worktree::scratch::remove_left(here, &before)?;

    let mut displaced = Vec::new();
    for unit in roster.current()?.iter().filter(|unit| unit.repository() == Some(from)) {
        displaced.extend(moved(&unit.cwd).map(|_| unit.id.clone()));
        roster.update(&unit.id, |unit| {
            unit.cwd = moved(&unit.cwd).unwrap_or_else(|| unit.cwd.clone());
            if let Some(worktree) = &mut unit.worktree {
                worktree.root = moved(&worktree.root).unwrap_or_else(|| worktree.root.clone());
                worktree.repository = here.repository().to_owned();
            }
        })?;
    }
    Ok(displaced)
}
