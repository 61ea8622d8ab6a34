//! The conflicts that need no judgement: two insertions at one place, and a lock file. The checks then run on the result.

use std::path::Path;

use super::keep_both::keep_both;
use super::{LandError, QueueItem};
use crate::base::toolchain::{self, Toolchain};
use crate::git::{Checkout, Commit, Conflict};
use crate::team::{Resolution, Resolved};
use crate::worktree::{Setup, WorktreeError};

/// What settles one conflict.
enum Remedy {
    Text(String),
    Relock(&'static Toolchain),
}

/// `changed` are the files that the work being merged has changed. A file that has a merge driver is left to that.
fn remedy(conflict: &Conflict, changed: &dyn Fn() -> Vec<String>) -> Option<Remedy> {
    let (path, pieces) = (Path::new(&conflict.path), conflict.pieces.as_ref());
    let is_its_lock = |tool: &&Toolchain| tool.locks.iter().any(|lock| path.ends_with(lock));
    match toolchain::ALL.iter().find(is_its_lock) {
        _ if conflict.has_driver => None,
        // Making it again from the manifests would lose a change that is in the lock file alone.
        Some(tool) => {
            let is_its_manifest =
                |file: &Path| file.starts_with(path.parent().unwrap_or(path)) && tool.is_described_by(file);
            (tool.relock.is_some() && changed().iter().any(|file| is_its_manifest(Path::new(file))))
                .then_some(Remedy::Relock(tool))
        }
        None if toolchain::is_manifest(&conflict.path) && conflict.path.ends_with("lock") => None,
        None => keep_both(&conflict.path, pieces?).map(Remedy::Text),
    }
}

/// The files in which the change from `base` to `work` would conflict with `other`, in ways that need judgement.
pub fn foresee(repository: &Checkout, other: &Commit, (base, work): (&Commit, &Commit)) -> Vec<String> {
    let changed = || repository.changed_since(base, work).unwrap_or_default();
    let conflicts = repository.foresee_conflicts(base, other, work).into_iter();
    conflicts
        .filter(|each| !each.has_driver && remedy(each, &changed).is_none())
        .map(|each| each.path)
        .collect()
}

/// Settles all the conflicts at which the merge of `item` has stopped in `scratch`. `None` if any needs judgement.
pub(super) fn settle(
    scratch: &Checkout,
    item: &QueueItem,
    setup: &Setup,
) -> Result<Option<Vec<Resolved>>, LandError> {
    let head = scratch.require_commit("HEAD")?;
    let changed =
        || scratch.changed_since(item.base.as_ref().unwrap_or(&head), &item.commit).unwrap_or_default();
    let remedies = scratch.conflicts()?.into_iter().map(|each| Some((remedy(&each, &changed)?, each.path)));
    let Some(mut remedies) = remedies.collect::<Option<Vec<_>>>() else { return Ok(None) };
    // A lock file is made from the merged manifests.
    remedies.sort_by_key(|(remedy, _)| matches!(remedy, Remedy::Relock(_)));
    for (remedy, path) in &remedies {
        match remedy {
            Remedy::Text(text) => scratch.resolve_with(path, text)?,
            Remedy::Relock(_) => scratch.take_from("HEAD", path)?,
        }
    }
    let mut resolved = Vec::new();
    for (remedy, path) in remedies {
        let how = match remedy {
            Remedy::Text(_) => Resolution::KeptBoth,
            Remedy::Relock(tool) => {
                let folder = Path::new(&path).parent().unwrap_or(Path::new(""));
                match setup.run_in(scratch, folder, tool.relock.unwrap_or_default()) {
                    Err(WorktreeError::Setup(_)) => return Ok(None),
                    other => other?,
                }
                scratch.keep_only(&path)?;
                Resolution::Relocked
            }
        };
        resolved.push(Resolved { path, how });
    }
    Ok(Some(resolved))
}
