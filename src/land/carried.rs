//! Finding another task's unreviewed commits under an entry, whether it was built on them or picked them.

use std::collections::hash_map::{Entry, HashMap};

use super::Hold;
use crate::git::{Checkout, Commit, GitError, Logged};
use crate::team::{Duty, Fault, Status, Task, TaskId, Team, Version};
use crate::unit::Handle;

/// A version of a task that review has not let through.
#[derive(Clone)]
pub struct Unreviewed {
    task: TaskId,
    ship: Handle,
    version: Version,
    /// Whether it may yet pass, or be followed onto the target by a version that has.
    may_land: bool,
    /// The task's versions that have passed, and what they landed as.
    successors: Vec<Commit>,
    /// What other tasks had submitted by then. A commit that no ship made belongs to the first that did.
    earlier: Vec<Commit>,
}

/// The unreviewed versions of every task of `team` but `task`.
pub(super) fn of_others(team: &Team, task: &Task) -> Vec<Unreviewed> {
    let mut found = Vec::new();
    let has_more = |other: &&Task| other.versions.iter().any(|version| version.landed_as.is_none());
    for other in team.work().filter(has_more).filter(|other| other.id() != task.id()) {
        let reviewed =
            other.reviewed_versions().flat_map(|each| [Some(&each.commit), each.landed_as.as_ref()]);
        let successors: Vec<_> = reviewed.flatten().cloned().collect();
        for version in other.versions.iter().filter(|each| !successors.contains(&each.commit)) {
            let is_open = other.versions.last() == Some(version)
                && matches!(other.status, Status::InReview | Status::InTest);
            let theirs =
                team.work().filter(|third| third.id() != other.id()).flat_map(|third| &third.versions);
            found.push(Unreviewed {
                task: other.id().clone(),
                ship: team.ship_for(other.id(), Duty::Develop).handle,
                version: version.clone(),
                // By hand, its rework may be done on top of the work that is to land.
                may_land: is_open
                    || other.status == Status::Passed
                    || (!team.is_run() && !other.status.is_done()),
                successors: successors.clone(),
                earlier: theirs
                    .filter(|each| each.number < version.number)
                    .map(|each| each.commit.clone())
                    .collect(),
            });
        }
    }
    found
}

/// Why `commit` must not land on `tip`, if it would bring along one of `others`. The `foundation` that it was started on is
/// left behind, unless that has landed.
pub(super) fn find(
    repository: &Checkout,
    (commit, foundation): (&Commit, Option<&Commit>),
    others: &[Unreviewed],
    tip: &Commit,
) -> Result<Option<Hold>, GitError> {
    let (mut waits, mut logs) = (None, HashMap::new());
    for other in others {
        let settled = other.successors.iter().filter(|passed| repository.is_ancestor(passed, commit));
        let ours = match logs.entry(settled.chain([tip]).chain(foundation).collect::<Vec<_>>()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(bounds) => {
                let log = repository.log(commit, bounds.key())?;
                bounds.insert(log)
            }
        };
        let mut theirs = repository
            .log(&other.version.commit, &other.version.base.iter().chain([tip]).collect::<Vec<_>>())?;
        theirs
            .retain(|each| ours.iter().any(|own| own.author == each.author) && other.owns(repository, each));
        match shared(repository, ours, &theirs)? {
            Some(_) if other.may_land => waits = Some(Hold::Awaits(other.task.clone())),
            Some(commit) => {
                return Ok(Some(Hold::Fault(Fault::Carries { task: other.task.clone(), commit }, None)));
            }
            None => {}
        }
    }
    Ok(waits)
}

impl Unreviewed {
    /// Whether `commit` is built on this version, and `passed` is a later version that has passed review.
    pub(super) fn lies_under(&self, repository: &Checkout, commit: &Commit, passed: &Commit) -> bool {
        self.successors.contains(passed) && repository.is_ancestor(&self.version.commit, commit)
    }

    fn owns(&self, repository: &Checkout, logged: &Logged) -> bool {
        match logged.ship() {
            Some(ship) => ship == self.ship.as_str(),
            None => !self.earlier.iter().any(|first| repository.is_ancestor(&logged.commit, first)),
        }
    }
}

/// One of `ours` that is one of `theirs`, or a copy of it. Two tasks may well make the same small
/// change, so a copy also has its original's author and time.
fn shared(repository: &Checkout, ours: &[Logged], theirs: &[Logged]) -> Result<Option<Commit>, GitError> {
    let may_be_copy =
        |own: &Logged, other: &Logged| own.author == other.author && own.message.starts_with(&other.message);
    if !ours.iter().any(|own| theirs.iter().any(|other| may_be_copy(own, other))) {
        return Ok(None);
    }
    let ids = repository.patch_ids(ours.iter().chain(theirs).map(|each| (&each.commit, None)))?;
    let is_copy = |own: &Logged, other: &Logged| {
        may_be_copy(own, other) && ids.get(&own.commit).is_some_and(|id| ids.get(&other.commit) == Some(id))
    };
    let found =
        ours.iter().find(|own| theirs.iter().any(|other| own.commit == other.commit || is_copy(own, other)));
    Ok(found.map(|own| own.commit.clone()))
}
