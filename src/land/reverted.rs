//! Telling that somebody has reverted a landing, by what their commit says or by what it changes.
//!
//! That the landed lines are gone from the tip shows nothing: any later work may have rewritten or moved them.

use std::collections::HashSet;

use crate::git::{Checkout, Commit, GitError, Hunk, Logged};

/// How `git revert` names a commit, in every language.
const REVERTS: &str = "This reverts commit ";

/// The `landings` that one of the `later` commits has reverted, and none has restored. Both are oldest first.
pub(super) fn among(
    repository: &Checkout,
    landings: &[&Logged],
    later: &[&Logged],
) -> Result<HashSet<Commit>, GitError> {
    let mut reverted = HashSet::new();
    if later.is_empty() {
        return Ok(reverted);
    }
    let paths = repository.paths_changed_by(landings.iter().chain(later).copied())?;
    let named: Vec<Vec<Commit>> = later.iter().map(|each| named_by(repository, each)).collect();
    for landing in landings {
        let own = paths.get(&landing.commit).cloned().unwrap_or_default();
        let mut revert: Option<&Commit> = None;
        for (each, named) in later.iter().zip(&named) {
            let has_its_files =
                !own.is_empty() && paths.get(&each.commit).is_some_and(|paths| own.is_subset(paths));
            if (named.is_empty() && !has_its_files) || !repository.is_ancestor(&landing.commit, &each.commit)
            {
                continue;
            }
            let hunks = || Ok::<_, GitError>((repository.hunks(landing)?, repository.hunks(each)?));
            revert = match revert {
                None if named.iter().any(|commit| overlaps(repository, commit, landing)) => {
                    Some(&each.commit)
                }
                None if has_its_files && hunks().map(|(done, then)| undoes(&done, &then))? => {
                    Some(&each.commit)
                }
                Some(revert) if named.contains(revert) => None,
                Some(_)
                    if has_its_files
                        && hunks().map(|(done, again)| done.iter().all(|hunk| again.contains(hunk)))? =>
                {
                    None
                }
                same => same,
            };
        }
        reverted.extend(revert.map(|_| landing.commit.clone()));
    }
    Ok(reverted)
}

/// The commits that `logged` says it reverts.
fn named_by(repository: &Checkout, logged: &Logged) -> Vec<Commit> {
    let ids = logged
        .message
        .split(REVERTS)
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    ids.filter(|id| id.len() >= 7).filter_map(|id| repository.resolve(id).ok()?).collect()
}

/// Whether `commit` is `landing`, a commit that it merged, or a merge that brought it.
fn overlaps(repository: &Checkout, commit: &Commit, landing: &Logged) -> bool {
    let brought = |merge: &Commit, other: &Commit| {
        let before = repository.resolve(&format!("{merge}^")).ok().flatten();
        repository.is_ancestor(other, merge)
            && before.is_some_and(|before| !repository.is_ancestor(other, &before))
    };
    brought(&landing.commit, commit) || brought(commit, &landing.commit)
}

/// Whether `then` has the inverse of each hunk of `done`, and does not merely move its lines elsewhere.
fn undoes(done: &[Hunk], then: &[Hunk]) -> bool {
    let inverse: Vec<Hunk> = done.iter().map(Hunk::inverse).collect();
    let elsewhere: HashSet<&str> =
        then.iter().filter(|hunk| !inverse.contains(hunk)).flat_map(Hunk::added_lines).collect();
    let (moved, gone): (Vec<&str>, Vec<&str>) =
        done.iter().flat_map(Hunk::added_lines).partition(|line| elsewhere.contains(line));
    inverse.iter().all(|hunk| then.contains(hunk)) && (moved.is_empty() || moved.len() < gone.len())
}
