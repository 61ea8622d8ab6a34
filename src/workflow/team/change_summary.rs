//! Comparing a submission with what it was built on.

use std::time::Duration;

use super::{TeamSession, list};
use crate::flags::{Change, ChangeSummary, Comparison, FlagRuns, reverts};
use crate::git::{Checkout, Commit, GitError};
use crate::land::LandError;
use crate::team::store::dispatcher_lock;
use crate::team::{Mark, Task, Team, Version, refs};
use crate::workflow::WorkflowError;

/// What `commit` is to be compared with, if there is anything.
pub(super) fn compared_with(
    team: &Team,
    task: &Task,
    checkout: &Checkout,
    commit: &Commit,
) -> Result<Option<Commit>, GitError> {
    base(team, task, checkout, commit)
        .map(|base| with_interleaved_work(team, task, checkout, base, commit))
        .transpose()
}

/// What can be told of the change from `base` to `commit`, given the `results` of its checks.
pub(super) fn of(
    team: &Team,
    task: &Task,
    checkout: &Checkout,
    (base, commit): (&Commit, &Commit),
    results: &[Comparison],
) -> Result<(ChangeSummary, FlagRuns), GitError> {
    let terms = team.terms(task);
    let change = Change::read(checkout, base, commit, &terms)?;
    let (mut change_summary, flag_runs) = ChangeSummary::of(&change, &terms, results);
    if let Some(began) = began(team, task, checkout, base) {
        change_summary.flags.extend(reverts::flag(checkout, &change, &began)?);
    }
    change_summary.flags.extend(list::flag(team, checkout, (base, commit), &change)?);
    if let Some((tests, dispute)) = task.frozen_tests() {
        change_summary.flags.extend(tests.flag(checkout, (&change, &terms), results, dispute)?);
    }
    change_summary.merges = task.open_pull().is_some()
        && checkout.log(commit, &[base])?.iter().any(|each| each.parents.len() > 1);
    Ok((change_summary, flag_runs))
}

/// The newest ancestor of `base` that the developer had when this piece of work began.
fn began(team: &Team, task: &Task, checkout: &Checkout, base: &Commit) -> Option<Commit> {
    let landed = task
        .versions
        .iter()
        .rfind(|version| version.landed_as.is_some())
        .map(|version| version.commit.clone());
    let own = task.ship().filter(|_| team.is_run()).map(|ship| refs::ship_branch(&ship.handle));
    // A reflog counts in seconds. A ship's branch is made at the claim, and anybody else's was there before it.
    let start = landed.or_else(|| match own {
        Some(branch) => checkout.branch_at(&branch, task.claimed_at?),
        None => checkout.branch_at(&checkout.branch().ok()??, task.claimed_at?.plus(Duration::from_secs(1))),
    })?;
    checkout.merge_base(&start, base)
}

/// Runs `flag_runs` now, unless that is left to the dispatcher.
pub(super) fn conclude(
    session: &TeamSession,
    team: &Team,
    task: &Task,
    checkout: &Checkout,
    (mut change_summary, flag_runs): (ChangeSummary, FlagRuns),
) -> Result<ChangeSummary, WorkflowError> {
    let is_dispatched = || {
        team.assignment_of(&session.by.id).is_some()
            || (team.is_run() && dispatcher_lock::is_running(session.teams, team.id()))
    };
    if change_summary.untried && !is_dispatched() {
        let base = change_summary.base.clone();
        let mut lander = super::proving::lander(session, team, checkout, &base)?;
        change_summary.conclude(
            lander
                .make_flag_runs(task.id().as_str(), flag_runs, &team.terms(task), &|_| {})
                .map_err(LandError::from)?,
        );
    }
    Ok(change_summary)
}

/// The nearest commit that is not this task's work: on the run's target, or on the branch where the team
/// was formed, or what another task has submitted. In a run, that must have got through review.
pub(super) fn base(team: &Team, task: &Task, checkout: &Checkout, commit: &Commit) -> Option<Commit> {
    let start = team.charter.start.as_ref();
    let trunk = match &team.run_config {
        Some(run) => Some(run.target_of(task.id())),
        // Work that is done on that very branch is told apart only by where the team began.
        None => start
            .map_or_else(|| checkout.default_branch(), |start| start.branch.clone())
            .filter(|trunk| checkout.branch().ok().flatten().as_ref() != Some(trunk)),
    };
    let tip = trunk.and_then(|trunk| checkout.branch_tip(&trunk).ok()?);
    let began = if !team.is_run() { start.map(|start| start.commit.clone()) } else { None };
    let forks: Vec<Commit> =
        tip.into_iter().chain(began).filter_map(|other| checkout.merge_base(commit, &other)).collect();
    if let Some(foundation) = foundation(task, checkout, commit, forks.first()) {
        return Some(foundation);
    }
    let own: Vec<_> = task.versions.iter().filter(|version| version.landed_as.is_none()).collect();
    let mut submitted = Vec::new();
    for other in with_unlanded_work(team, task) {
        let is_reviewed = |version: &Version| other.reviewed_versions().any(|each| each == version);
        let counts = |version: &&Version| {
            version.landed_as.is_none()
                && (is_reviewed(version) || (!team.is_run() && version.commit != *commit))
                && checkout.is_ancestor(&version.commit, commit)
                // What was rejected must be looked at again, though other work has been put on top of it.
                && !own.iter().any(|own| checkout.is_ancestor(&own.commit, &version.commit))
        };
        submitted.extend(other.versions.iter().filter(counts).map(|version| version.commit.clone()));
    }
    forks
        .into_iter()
        .chain(submitted)
        .min_by_key(|base| checkout.ahead_behind(commit, base).map_or(usize::MAX, |(ahead, _)| ahead))
}

/// The dependency's commit that `task` was started on, unless `commit` has since taken in more of the target, at `fork`.
pub(super) fn foundation(
    task: &Task,
    checkout: &Checkout,
    commit: &Commit,
    fork: Option<&Commit>,
) -> Option<Commit> {
    let (_, first) = task.foundation.as_ref()?;
    (checkout.is_ancestor(first, commit) && checkout.is_ancestor(fork?, first)).then(|| first.clone())
}

/// The tasks other than `task` whose commits a developer may have under its own.
fn with_unlanded_work<'t>(team: &'t Team, task: &Task) -> Vec<&'t Task> {
    let mut others: Vec<&Task> =
        if team.is_run() { team.tasks.marked([Mark::Unlanded]).collect() } else { team.work().collect() };
    others.retain(|other| other.id() != task.id() && !other.versions.is_empty());
    others
}

/// What `commit` is to be compared with. A developer who keeps one branch has other tasks' work between the versions of
/// `task`. Then this is the branch with all of that work, and with none of this task's. Otherwise it is `base`.
fn with_interleaved_work(
    team: &Team,
    task: &Task,
    checkout: &Checkout,
    base: Commit,
    commit: &Commit,
) -> Result<Commit, GitError> {
    let is_under =
        |earlier: &Commit, later: &Commit| earlier != later && checkout.is_ancestor(earlier, later);
    let Some((earlier_base, earlier)) =
        task.change().filter(|(_, earlier)| !team.is_run() && checkout.is_ancestor(earlier, commit))
    else {
        return Ok(base);
    };
    let own = || task.versions.iter().filter(|version| version.landed_as.is_none());
    let others = with_unlanded_work(team, task).into_iter().flat_map(|other| &other.versions);
    let between = others
        .map(|version| &version.commit)
        .filter(|other| checkout.is_ancestor(other, commit) && own().any(|own| is_under(&own.commit, other)));
    let Some(newest) = between.reduce(|a, b| if is_under(a, b) { b } else { a }) else { return Ok(base) };
    let top = if is_under(earlier, newest) { newest } else { earlier };
    let mut without_own = checkout.commit_with_change(top, earlier, earlier_base)?;
    // The target may have been merged in since.
    if let Some(fork) = checkout.merge_base(&base, top).filter(|fork| *fork != base) {
        without_own = checkout.commit_with_change(&without_own, &fork, &base)?;
    }
    // As one commit on `base`, it has no history of this task's own work being taken out.
    let others = checkout.commit_with_change(&base, &base, &without_own)?;
    checkout.pin(&team.id().pin(&others), &others)?;
    Ok(others)
}
