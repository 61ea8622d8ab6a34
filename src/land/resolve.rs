//! The conflicts that need no judgement: two insertions at one place, and a lock file. The checks then run on the result.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::keep_both::keep_both;
use super::{LandError, QueueItem};
use crate::base::pattern::Pattern;
use crate::base::toolchain::{self, Toolchain};
use crate::git::{Checkout, Commit, Conflict, GitError, Piece};
use crate::team::{Resolution, Resolved};
use crate::worktree::{Setup, WorktreeError};

/// A line of a lock file that pins a version, a commit or a checksum. A hash of the manifest differs with every merge.
static VERSION: Pattern = Pattern::new(r"\d\.\d|#[0-9a-f]{40}|\b(?:checksum|integrity)\b");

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

/// Whether the lock file at `path`, made again, lacks a version that `item` had put there, as an update of one package does.
fn drops_a_version(scratch: &Checkout, item: &QueueItem, path: &str) -> bool {
    let versions = |text: Option<String>| -> HashSet<String> {
        let text = text.unwrap_or_default();
        let lines = text.lines().filter(|line| VERSION.is_in(line));
        lines.map(|line| line.trim().trim_end_matches(',').to_owned()).collect()
    };
    let at = |commit: &Commit| versions(scratch.file_at(commit, path));
    let head = scratch.resolve("HEAD").ok().flatten();
    let base = item.base.clone().or_else(|| scratch.merge_base(head.as_ref()?, &item.commit));
    let (before, now) = (
        base.as_ref().map(at).unwrap_or_default(),
        versions(std::fs::read_to_string(scratch.root.join(path)).ok()),
    );
    at(&item.commit).iter().any(|line| !before.contains(line) && !now.contains(line))
}

/// Settles the conflicts in `list` where the work being merged has only marked items, beside lines that a person has changed.
pub(super) fn carry_marks(scratch: &Checkout, list: &Path) -> Result<(), GitError> {
    let settled = |piece: &Piece| match piece {
        Piece::Merged(text) => Some(text.clone()),
        Piece::Clash { ours, base, theirs } => {
            let marked: HashMap<&str, &str> = base.lines().zip(theirs.lines()).collect();
            let carry = |line: &str| {
                let text = line.trim_end_matches(['\r', '\n']);
                format!("{}{}", marked.get(text).unwrap_or(&text), &line[text.len()..])
            };
            (base.lines().count() == theirs.lines().count())
                .then(|| ours.split_inclusive('\n').map(carry).collect())
        }
    };
    for conflict in scratch.conflicts()?.into_iter().filter(|each| Path::new(&each.path).starts_with(list)) {
        if let Some(text) =
            conflict.pieces.and_then(|pieces| pieces.iter().map(settled).collect::<Option<String>>())
        {
            scratch.resolve_with(&conflict.path, &text)?;
        }
    }
    Ok(())
}

/// Settles the conflicts in `scratch` as they were settled on the way to `tested`.
pub(super) fn settle_again(scratch: &Checkout, tested: &Commit) -> Result<(), GitError> {
    for conflict in scratch.conflicts()? {
        match remedy(&conflict, &Vec::new) {
            Some(Remedy::Text(text)) => scratch.resolve_with(&conflict.path, &text)?,
            _ => scratch.take_from(tested.as_str(), &conflict.path)?,
        }
    }
    Ok(())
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
                if drops_a_version(scratch, item, &path) {
                    return Ok(None);
                }
                scratch.keep_only(&path)?;
                Resolution::Relocked
            }
        };
        resolved.push(Resolved { path, how });
    }
    Ok(Some(resolved))
}
