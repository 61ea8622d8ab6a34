//! Whether a branch holds a change, though it was squashed, or rebased since it landed.

use std::collections::{HashMap, HashSet};

use crate::git::{Checkout, Commit, GitError, Logged};
use crate::team::Version;

/// Ends the message of each commit that a landing rewrote, and names the one that it stands for.
pub(super) const TRAILER: &str = "Legion-Commit: ";

/// Says which task a landed commit did, or undid, by its [stamp](crate::team::TaskSpec::stamp).
pub(super) const DONE: &str = "Legion-Task";
pub(super) const UNDONE: &str = "Legion-Undone";

/// For the stamp of each task that has landed on the way to `tip`, whether it still stands.
pub fn stamps(
    repository: &Checkout,
    tip: &Commit,
    since: Option<&Commit>,
) -> Result<HashMap<String, bool>, GitError> {
    let mut stands = HashMap::new();
    for (key, stamp) in repository.trailers(tip, since, &[DONE, UNDONE])? {
        stands.entry(stamp).or_insert(key == DONE);
    }
    Ok(stands)
}

/// The submitted commit that `logged` stands for, if a landing rewrote it.
pub fn source(logged: &Logged) -> Option<Commit> {
    logged.message.lines().rev().find_map(|line| line.strip_prefix(TRAILER)?.parse().ok())
}

/// The commit by which a landing has brought `commit` to `tip`, if one has.
pub(super) fn arrival(
    repository: &Checkout,
    commit: &Commit,
    tip: &Commit,
) -> Result<Option<Commit>, GitError> {
    if repository.is_ancestor(commit, tip) {
        return Ok(Some(commit.clone()));
    }
    let since = repository.log(tip, &[commit])?;
    Ok(since.into_iter().find(|each| source(each).as_ref() == Some(commit)).map(|each| each.commit))
}

/// Whether `tip` holds `version` in any form.
pub fn holds(repository: &Checkout, tip: &Commit, version: &Version) -> Result<bool, GitError> {
    let commit = &version.commit;
    if version.landed_as.as_ref().is_some_and(|result| repository.is_ancestor(result, tip))
        || arrival(repository, commit, tip)?.is_some()
    {
        return Ok(true);
    }
    let Some(base) = version.base.clone().or_else(|| repository.merge_base(commit, tip)) else {
        return Ok(false);
    };
    let patches = |log: Vec<Logged>| {
        repository
            .patch_ids(log.iter().map(|each| (&each.commit, None)))
            .map(|ids| HashSet::<_>::from_iter(ids.into_values()))
    };
    let (own, there) =
        (patches(repository.log(commit, &[&base])?)?, patches(repository.log(tip, &[commit])?)?);
    Ok((!own.is_empty() && own.is_subset(&there)) || repository.holds_change(tip, &base, commit)?)
}
