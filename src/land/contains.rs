//! Which tasks a branch holds, though they were squashed, rebased or picked since they landed.
//!
//! Each landing leaves a ref, `refs/legion/landed/<digest of the stamp>/<time>-<base>`, at the commit that was submitted. It
//! outlasts the run and its branch, and [`Presence`] looks for that work. A clone that lacks the ref has the trailer.

use std::collections::{HashMap, HashSet};

pub use super::presence::Standing;
use super::presence::{Presence, Work};
use super::trailers::{DONE, SOURCE, UNDONE, is_foreign, source, trailer};
use crate::base::name::digest;
use crate::base::time::Time;
use crate::git::{Checkout, Commit, GitError, Trailer};
use crate::team::{Status, Task, TaskId, Team, Version};

const LANDED: &str = "refs/legion/landed/";

/// Notes that the task with `stamp` has been done, as `work`.
pub fn remember(repository: &Checkout, stamp: &str, work: &Work) -> Result<(), GitError> {
    repository.pin(&format!("{LANDED}{}/{}-{}", key(stamp), Time::now().millis(), work.base), &work.commit)
}

/// All that has been remembered, the oldest first, each with the key of its stamp.
fn remembered(repository: &Checkout) -> Result<Vec<(String, Work)>, GitError> {
    let read = |(name, commit): (String, Commit)| {
        let (key, rest) = name.strip_prefix(LANDED)?.split_once('/')?;
        let (time, base) = rest.split_once('-')?;
        Some((time.parse::<i64>().ok()?, key.to_owned(), Work { base: base.parse().ok()?, commit }))
    };
    let mut all: Vec<_> = repository.refs_under(LANDED)?.into_iter().filter_map(read).collect();
    all.sort_by_key(|(time, ..)| *time);
    Ok(all.into_iter().map(|(_, key, work)| (key, work)).collect())
}

fn key(stamp: &str) -> String {
    format!("{:.16}", digest(stamp))
}

fn presence<'r>(repository: &'r Checkout, tip: &'r Commit) -> Result<Presence<'r>, GitError> {
    Ok(Presence::new(repository, tip, remembered(repository)?.into_iter().map(|(_, work)| work).collect()))
}

/// The standing at `tip` of each of the `stamps` whose work has been there.
pub fn standings(
    repository: &Checkout,
    tip: &Commit,
    stamps: HashSet<String>,
) -> Result<HashMap<String, Standing>, GitError> {
    let (remembered, trailers) =
        (remembered(repository)?, repository.trailers(tip, None, &[DONE, UNDONE, SOURCE])?);
    let mut presence =
        Presence::new(repository, tip, remembered.iter().map(|(_, work)| work.clone()).collect());
    let mut by_key: HashMap<&str, Vec<&Work>> = HashMap::new();
    for (key, work) in remembered.iter().rev() {
        by_key.entry(key).or_default().push(work);
    }
    let mut by_stamp: HashMap<&str, Vec<(&Trailer, &[Trailer])>> = HashMap::new();
    for of_commit in trailers.chunk_by(|a, b| a.commit == b.commit) {
        for each in of_commit {
            by_stamp.entry(&each.value).or_default().push((each, of_commit));
        }
    }
    let mut standings = HashMap::new();
    for stamp in stamps {
        let own = by_key.get(&*key(&stamp)).map_or(&[][..], Vec::as_slice);
        let marked = by_stamp.get(&*stamp).map_or(&[][..], Vec::as_slice);
        // A commit that only says so counts if it could be another clone's work, or ours as the person has amended it.
        let claimed = |(trailer, beside): &(&Trailer, &[Trailer])| {
            let base = repository.resolve(&format!("{}^", trailer.commit)).ok()??;
            let source = own.iter().find(|work| beside.iter().any(|each| work.commit.as_str() == each.value));
            let is_alone = beside.iter().filter(|each| each.key == DONE).count() == 1;
            let has_work = || {
                let paths = repository.changed_paths(&base, &trailer.commit).unwrap_or_default();
                let wanted = source.and_then(|work| repository.changed_paths(&work.base, &work.commit).ok());
                !paths.is_empty() && wanted.iter().flatten().all(|path| paths.contains(path))
            };
            (trailer.key == DONE && (own.is_empty() || (is_alone && has_work())))
                .then(|| Work { base: base.clone(), commit: trailer.commit.clone() })
        };
        let mut standing = None;
        for work in own.iter().copied().cloned().chain(marked.iter().filter_map(claimed)) {
            standing = presence.standing(&work)?.or(standing);
            if standing == Some(Standing::Landed) {
                break;
            }
        }
        let is_undone = marked.first().is_some_and(|(latest, _)| latest.key == UNDONE);
        standing =
            standing.map(
                |standing| {
                    if is_undone && standing != Standing::Landed { Standing::Undone } else { standing }
                },
            );
        standings.extend(standing.map(|standing| (stamp, standing)));
    }
    Ok(standings)
}

/// Whether `tip` holds the task with `stamp`.
pub fn has_landed(repository: &Checkout, tip: &Commit, stamp: String) -> Result<bool, GitError> {
    Ok(standings(repository, tip, HashSet::from([stamp]))?.values().any(|each| *each == Standing::Landed))
}

/// Those of `tasks` that have landed on some branch before.
pub fn built_before<'t>(
    repository: &Checkout,
    tasks: impl Iterator<Item = &'t Task>,
) -> Result<Vec<TaskId>, GitError> {
    let keys: HashSet<String> = remembered(repository)?.into_iter().map(|(key, _)| key).collect();
    Ok(tasks.filter(|task| keys.contains(&key(&task.spec.stamp()))).map(|task| task.id().clone()).collect())
}

/// The tasks of a run that have landed, and that `tip` no longer holds. One that a reset or a rewritten history
/// has lost counts as reverted.
pub fn lost(repository: &Checkout, team: &Team, tip: &Commit) -> Result<HashMap<TaskId, Standing>, GitError> {
    let Some(run) = &team.run_config else { return Ok(HashMap::new()) };
    let landed = || {
        team.work().filter_map(|task| {
            Some((task, task.versions.iter().rfind(|version| version.landed_as.is_some())?))
        })
    };
    if run.pull_each {
        let standings = standings(repository, tip, landed().map(|(task, _)| task.spec.stamp()).collect())?;
        let each =
            landed().filter_map(|(task, _)| Some((task.id().clone(), *standings.get(&task.spec.stamp())?)));
        return Ok(each.filter(|(_, standing)| *standing != Standing::Landed).collect());
    }
    let log = repository.log(tip, &[&run.start])?;
    let commits: HashSet<&Commit> = log.iter().map(|each| &each.commit).collect();
    let is_there =
        |version: &Version| version.landed_as.as_ref().is_some_and(|result| commits.contains(result));
    let undone: HashSet<&str> = log.iter().filter_map(|each| trailer(each, UNDONE)).collect();
    if undone.is_empty() && !log.iter().any(is_foreign) && landed().all(|(_, version)| is_there(version)) {
        return Ok(HashMap::new());
    }
    let (mut presence, mut lost) = (presence(repository, tip)?, HashMap::new());
    for (task, version) in landed() {
        let is_owed = task.status == Status::Complete && task.landed.as_ref() == Some(&run.target);
        let standing = work_of(repository, tip, version).map(|work| presence.standing(&work)).transpose()?;
        let standing = match standing.flatten() {
            Some(Standing::Landed) => continue,
            _ if task.spec.stamps(true).iter().any(|stamp| undone.contains(&**stamp)) => Standing::Undone,
            None if !is_owed || is_there(version) || has_landed(repository, tip, task.spec.stamp())? => {
                continue;
            }
            _ => Standing::Reverted,
        };
        lost.insert(task.id().clone(), standing);
    }
    Ok(lost)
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

/// Whether `version` has come to `tip` in any form.
pub fn holds(repository: &Checkout, tip: &Commit, version: &Version) -> Result<bool, GitError> {
    if version.landed_as.as_ref().is_some_and(|result| repository.is_ancestor(result, tip))
        || arrival(repository, &version.commit, tip)?.is_some()
    {
        return Ok(true);
    }
    let Some(work) = work_of(repository, tip, version) else { return Ok(false) };
    Ok(presence(repository, tip)?.standing(&work)? == Some(Standing::Landed))
}

fn work_of(repository: &Checkout, tip: &Commit, version: &Version) -> Option<Work> {
    let base = version.base.clone().or_else(|| repository.merge_base(&version.commit, tip))?;
    Some(Work { base, commit: version.commit.clone() })
}
