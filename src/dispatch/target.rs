//! Watching a run's target: it must hold all that has landed, and nothing of the run's that has not passed review.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::git::{Checkout, Commit, GitError, Logged};
use crate::land::contains::{self, Standing};
use crate::land::trailers;
use crate::team::{Duty, Halt, RunConfig, Status, Task, Team, UnreviewedCommit, Version, refs};

/// Why the run must stop, now that its target is at `tip`. It was found sound at `checked`.
pub(super) fn inspect(
    repository: &Checkout,
    team: &Team,
    run: &RunConfig,
    checked: Option<&Commit>,
    tip: &Commit,
) -> Result<Option<Halt>, GitError> {
    let target = run.target.clone();
    let mut new = repository.log(tip, &checked.into_iter().chain([&run.start]).collect::<Vec<_>>())?;
    new.retain(|each| !team.tolerated.contains(&each.commit));
    let commits = unreviewed_commits(repository, team, run, tip, &new)?;
    if !commits.is_empty() {
        return Ok(Some(Halt::Unreviewed { target, commits }));
    }
    // Only a rewritten history, or a commit of somebody else's, can have lost anything.

    if checked.is_some_and(|checked| repository.is_ancestor(checked, tip))
        && !new.iter().any(trailers::is_foreign)
    {
        return Ok(None);
    }
    let lost = contains::lost(repository, team, tip)?;
    let is_lost =
        |task: &&Task| task.status == Status::Complete && lost.get(task.id()) == Some(&Standing::Reverted);
    let tasks: Vec<_> = team.work().filter(is_lost).map(|task| task.id().clone()).collect();
    Ok((!tasks.is_empty()).then_some(Halt::Lost { target, tasks }))
}

fn unreviewed_commits(
    repository: &Checkout,
    team: &Team,
    run: &RunConfig,
    tip: &Commit,
    new: &[Logged],
) -> Result<Vec<UnreviewedCommit>, GitError> {
    let ships: BTreeSet<_> = new.iter().filter_map(Logged::ship).collect();
    let makers = team.assignments().map(|(task, assignment)| (assignment.ship.handle.as_str(), task));
    let makers: HashMap<&str, &Task> = makers.filter(|(ship, _)| ships.contains(ship)).collect();
    let is_reviewed = |task: &Task, commit: &Commit| {
        task.reviewed_versions().any(|version| {
            repository.is_ancestor(commit, &version.commit)
                && !version.base.as_ref().is_some_and(|base| repository.is_ancestor(commit, base))
        })
    };
    let commits: BTreeSet<_> = new.iter().map(|each| &each.commit).collect();
    let is_new_work = |version: &&Version| commits.contains(&version.commit) && has_work(version);
    let submitters: HashMap<&Commit, &Task> = team
        .work()
        .flat_map(|task| task.versions.iter().filter(is_new_work).map(move |each| (&each.commit, task)))
        .collect();
    let (mut found, mut foreign) = (Vec::new(), Vec::new());
    for each in new {
        match each.ship().and_then(|ship| makers.get(ship)).or_else(|| submitters.get(&each.commit)) {
            // Its own task is the likeliest to have had it reviewed, so that is asked first.
            Some(task)
                if [*task].into_iter().chain(team.work()).any(|task| is_reviewed(task, &each.commit)) => {}
            Some(task) => {
                found.push(UnreviewedCommit { commit: each.commit.clone(), task: task.id().clone() })
            }
            None if each.parents.len() > 1 || trailers::source(each).is_some() => {}
            None => foreign.push(&each.commit),
        }
    }
    if !foreign.is_empty() {
        found.extend(copies(repository, team, run, tip, &foreign)?);
    }
    Ok(found)
}

fn has_work(version: &Version) -> bool {
    version.base.as_ref().is_some_and(|base| *base != version.commit)
}

/// The commits of `foreign`, which somebody else committed, that make the same change as a ship's unreviewed
/// commit, or as all of its branch.
fn copies(
    repository: &Checkout,
    team: &Team,
    run: &RunConfig,
    tip: &Commit,
    foreign: &[&Commit],
) -> Result<Vec<UnreviewedCommit>, GitError> {
    let (mut reviewed, mut single, mut whole) = (Vec::new(), Vec::new(), Vec::new());
    for task in team.work() {
        for version in task.reviewed_versions() {
            reviewed.extend(repository.log(&version.commit, &[version.base.as_ref().unwrap_or(&run.start)])?);
        }
        let ship = team.ship_for(task.id(), Duty::Develop).handle;
        let branch = repository.branch_tip(&refs::ship_branch(&ship))?;
        let passed: Vec<_> = task.reviewed_versions().map(|each| &each.commit).chain([&run.start]).collect();
        for head in branch.iter().chain(task.versions.iter().map(|each| &each.commit)) {
            let mut own = repository.log(head, &passed)?;
            own.retain(|each| each.ship() == Some(ship.as_str()));
            if let (false, Some(fork)) = (own.is_empty(), repository.merge_base(head, tip)) {
                whole.push((head.clone(), fork, task));
            }
            single.extend(own.into_iter().map(|each| (each.commit, task)));
        }
    }
    let commits = foreign.iter().copied().chain(reviewed.iter().map(|each| &each.commit));
    let ids = repository
        .patch_ids(commits.chain(single.iter().map(|(commit, _)| commit)).map(|commit| (commit, None)))?;
    let whole_ids = repository.patch_ids(whole.iter().map(|(head, fork, _)| (head, Some(fork))))?;
    let allowed: HashSet<_> = reviewed.iter().filter_map(|each| ids.get(&each.commit)).collect();
    let owners: HashMap<_, _> = (single.iter().filter_map(|(commit, task)| Some((ids.get(commit)?, *task))))
        .chain(whole.iter().filter_map(|(head, _, task)| Some((whole_ids.get(head)?, *task))))
        .filter(|(id, _)| !allowed.contains(id))
        .collect();
    let copy = |commit: &&Commit| {
        Some(UnreviewedCommit { commit: (*commit).clone(), task: owners.get(ids.get(commit)?)?.id().clone() })
    };
    Ok(foreign.iter().filter_map(copy).collect())
}
