//! Whether a branch holds a change, though it was squashed or rebased since it landed, and has not reverted it.

use std::collections::{HashMap, HashSet};

use super::reverted;
use crate::git::{Checkout, Commit, GitError, Logged};
use crate::team::{Status, TaskId, Team, Version};

/// Ends the message of each commit that a landing rewrote, and names the one that it stands for.
pub(super) const TRAILER: &str = "Legion-Commit: ";

/// Says which task a landed commit did, or undid, by its [stamp](crate::team::TaskSpec::stamp).
pub(super) const DONE: &str = "Legion-Task";
pub(super) const UNDONE: &str = "Legion-Undone";

/// What a branch has made of a task that once landed on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Landed,
    /// By `fleet undo`.
    Undone,
    /// By a commit of somebody else's, as `git revert` makes.
    Reverted,
}

/// The standing at `tip` of each of the `stamps` that has landed on the way there.
pub fn standings(
    repository: &Checkout,
    tip: &Commit,
    since: Option<&Commit>,
    mut stamps: HashSet<String>,
) -> Result<HashMap<String, Standing>, GitError> {
    let mut latest = repository.trailers(tip, since, &[DONE, UNDONE])?;
    latest.retain(|trailer| stamps.remove(&trailer.value));
    let Some(oldest) = latest.last() else { return Ok(HashMap::new()) };
    let before = repository.resolve(&format!("{}^", oldest.commit))?;
    let log = repository.log(tip, &before.iter().collect::<Vec<_>>())?;
    let is_foreign = |each: &&Logged| {
        let is_ours =
            [DONE, UNDONE, TRAILER].iter().any(|key| each.message.lines().any(|line| line.starts_with(key)));
        each.parents.len() == 1 && each.ship().is_none() && !is_ours
    };
    let landings: HashSet<&Commit> = latest.iter().map(|trailer| &trailer.commit).collect();
    let landings: Vec<&Logged> = log.iter().filter(|each| landings.contains(&each.commit)).collect();
    let reverted =
        reverted::among(repository, &landings, &log.iter().filter(is_foreign).collect::<Vec<_>>())?;
    let standing = |key: &str, commit: &Commit| match (key == DONE, reverted.contains(commit)) {
        (true, false) | (false, true) => Standing::Landed,
        (true, true) => Standing::Reverted,
        (false, false) => Standing::Undone,
    };
    Ok(latest.into_iter().map(|each| (each.value, standing(&each.key, &each.commit))).collect())
}

/// The tasks of a run that have landed, and that `tip` no longer holds. One that a reset or a rewritten history
/// has lost counts as reverted.
pub fn lost(repository: &Checkout, team: &Team, tip: &Commit) -> Result<HashMap<TaskId, Standing>, GitError> {
    let Some(run) = &team.run_config else { return Ok(HashMap::new()) };
    let landed =
        || team.work().filter(|task| task.versions.iter().any(|version| version.landed_as.is_some()));
    let standings = standings(
        repository,
        tip,
        Some(&run.start),
        landed().flat_map(|task| task.spec.stamps(true)).collect(),
    )?;
    let mut lost = HashMap::new();
    for task in landed() {
        // A forge may squash the trailer away, and what came of a pull request is known from there.
        let is_owed =
            task.status == Status::Complete && task.landed.as_ref() == Some(&run.target) && !run.pull_each;
        let standing = match (
            task.spec.stamps(true).iter().find_map(|stamp| standings.get(stamp)),
            task.versions.last(),
        ) {
            (Some(standing), _) => *standing,
            (None, Some(version)) if is_owed && !holds(repository, tip, version)? => Standing::Reverted,
            (None, _) => Standing::Landed,
        };
        if standing != Standing::Landed {
            lost.insert(task.id().clone(), standing);
        }
    }
    Ok(lost)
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
            .map(|ids| ids.into_values().collect::<HashSet<_>>())
    };
    let own = patches(repository.log(commit, &[&base])?)?;
    let there = patches(repository.log(tip, &[commit])?)?;
    Ok((!own.is_empty() && own.is_subset(&there)) || repository.holds_change(tip, &base, commit)?)
}
