//! The submitted commit that a reviewer or a tester is to run commands on. A run starts its reviewers on that commit. In a
//! team that is run by hand, a reviewer's worktree is on a branch of its own.

use super::TeamSession;
use crate::git::{Checkout, Commit};
use crate::ship::ShipError;
use crate::team::rules::review;
use crate::team::{Role, Status, Task, TaskId, Team, Version};
use crate::workflow::WorkflowError;
use crate::worktree::scratch::Scratch;

/// A task that the caller is judging, and the commit to judge.
pub struct UnderReview<'t> {
    pub task: &'t Task,
    pub commit: Commit,
}

/// The task `named`, or else the one that waits for the caller's review. `None` if the caller means its own work, in `here`.
pub fn find<'t>(
    session: &'t TeamSession,
    team: &'t Team,
    named: Option<&TaskId>,
    here: &Checkout,
) -> Result<Option<UnderReview<'t>>, WorkflowError> {
    let (ctx, me) = (session.context(team), &session.by.id);
    let with_commit = |task: &'t Task| {
        let submitted = task.submission.as_ref().map(|work| work.commit.clone());
        Some(UnderReview {
            task,
            commit: if task.id().is_final() { whole_change(team, here) } else { submitted }?,
        })
    };
    if let Some(name) = named {
        let task = ctx.task(name).map_err(|refusal| ctx.refuse(refusal))?;
        let found =
            with_commit(task).filter(|_| ctx.sees_work(task) || review::may_review(ctx, task).is_ok());
        return Ok(Some(found.ok_or_else(|| WorkflowError::NotSubmitted(task.id().clone()))?));
    }
    let is_a_judge = team.seat_of(me).is_some_and(|seat| seat.role != Role::Developer);
    let has_own_work = team.task_of(me).is_some_and(|task| task.status == Status::InProgress || !is_a_judge);
    if team.assignment_of(me).is_some() || has_own_work || team.seat_of(me).is_none() {
        return Ok(None);
    }
    let waiting: Vec<&Task> =
        team.tasks.underway().filter(|task| review::may_review(ctx, task).is_ok()).collect();
    let with_commit =
        |task: &&'t Task| with_commit(task).ok_or_else(|| WorkflowError::NotSubmitted(task.id().clone()));
    let (mut found, head) =
        (waiting.iter().map(with_commit).collect::<Result<Vec<_>, _>>()?, here.resolve("HEAD")?);
    if let Some(checked_out) = found.iter().position(|each| Some(&each.commit) == head.as_ref()) {
        return Ok(Some(found.swap_remove(checked_out)));
    }
    if found.len() > 1 {
        return Err(WorkflowError::SeveralToReview(
            found.iter().map(|each| each.task.id().clone()).collect(),
        ));
    }
    Ok(found.pop())
}

/// A commit that holds all the work of `team`, if there is one: the tip of its target, or a task's that is on top of the rest.
fn whole_change(team: &Team, repository: &Checkout) -> Option<Commit> {
    let target =
        team.run_config.as_ref().map(|run| &run.target).or(team.charter.start.as_ref()?.branch.as_ref());
    let done: Vec<&Task> =
        team.work().filter(|task| task.status == Status::Complete && !task.is_unchanged()).collect();
    let versions: Vec<&Version> = done.iter().filter_map(|task| task.versions.last()).collect();
    let holds_all = |tip: &Commit| {
        let holds = |commit: &Commit| repository.is_ancestor(commit, tip);
        versions.iter().all(|version| holds(&version.commit) || version.landed_as.as_ref().is_some_and(holds))
    };
    let tip = target.and_then(|target| repository.branch_tip(target).ok()?);
    tip.into_iter().chain(versions.iter().map(|version| version.commit.clone())).find(holds_all)
}

/// A worktree at `commit` that is set up, and is removed when it is dropped.
pub fn check_out<'h>(
    session: &TeamSession<'h>,
    team: &Team,
    commit: &Commit,
) -> Result<Scratch<'h>, WorkflowError> {
    let (hub, (source, setup)) = (session.teams.roster.hub, session.setup(team)?);
    let folder = team.charter.folder.clone().unwrap_or_default();
    let scratch = Scratch::new(hub, &source, &folder, commit, &setup).map_err(ShipError::from)?;
    setup.run(hub, &source, &scratch.checkout).map_err(ShipError::from)?;
    Ok(scratch)
}
