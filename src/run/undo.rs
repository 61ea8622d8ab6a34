//! Taking a landed task back off its target.

use super::RunError;
use crate::base::process::interrupt::Interrupt;
use crate::git::{Checkout, Commit, Edit, GitError, Logged};
use crate::land::contains::{self, Standing};
use crate::land::{self, Lander, QueueItem, Watcher, trailers};
use crate::team::{Command, Refusal, RunEvent, Task, TaskId};
use crate::workflow::WorkflowError;
use crate::workflow::landing::{self, Landing};
use crate::workflow::team::TeamSession;

/// Lands a revert of `id`, if the checks pass without its work.
pub fn undo(
    session: &TeamSession,
    id: &TaskId,
    interrupt: Interrupt,
    watcher: Watcher,
) -> Result<Landing, RunError> {
    let team = session.read()?;
    let ctx = session.context(&team);
    let task =
        ctx.council("undo a task").and_then(|()| ctx.task(id)).map_err(|refusal| ctx.refuse(refusal))?;
    if let Some(pull) = &task.pull {
        return Err(RunError::NotOurs(pull.address.clone()));
    }
    let not_landed = || ctx.refuse(Refusal::NotLanded { task: task.id().clone() });
    let (Some(target), Some(change)) = (&task.landed, task.change()) else { return Err(not_landed().into()) };
    let project = team.charter.project().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?;
    let repository = project.open()?;
    let tip = land::tip(&repository, target)?;
    let stamps = team.work().map(|each| each.spec.stamp()).collect();
    let standings = contains::standings(&repository, &tip, stamps)?;
    let stands = |each: &&Task| {
        each.landed.is_some()
            && standings.get(&each.spec.stamp()).is_none_or(|standing| *standing == Standing::Landed)
    };
    let is_there =
        task.versions.last().map(|version| contains::holds(&repository, &tip, version)).transpose()?;
    if !stands(&task) || is_there != Some(true) {
        return Err(not_landed().into());
    }
    let built_on: Vec<_> =
        team.dependents(task, |_| true).into_iter().filter(stands).map(|each| each.id().clone()).collect();
    if !built_on.is_empty() {
        return Err(ctx.refuse(Refusal::BuiltOn { task: task.id().clone(), by: built_on }).into());
    }
    let staying = team.work().filter(stands).filter(|each| each.id() != task.id());
    let (base, work) = as_landed(&repository, task, change)?;
    let entry = QueueItem::undoing(&repository, &team, task, (&base, &work))?.keeping(&team.charter, staying);
    let mut lander =
        Lander::new(session.teams.roster, project, target, &tip, interrupt)?.for_run(&team.charter).aside();
    let target = lander.target.clone();
    let landing = landing::land(&mut lander, target, (&[entry], &()), None, watcher)?;
    if !landing.landed.is_empty() && team.ended.is_none() {
        session.run(Command::Run(RunEvent::Undone { task: task.id().clone() }))?;
    }
    Ok(landing)
}

/// The change to take back. Where the landing settled a conflict, it is what that made of the task's files, since what
/// was submitted would meet the same conflict again.
fn as_landed(
    repository: &Checkout,
    task: &Task,
    (base, work): (&Commit, &Commit),
) -> Result<(Commit, Commit), GitError> {
    let landed = task.versions.last().and_then(|version| version.landed_as.as_ref());
    let Some(landed) = landed.filter(|_| !task.resolved.is_empty()) else {
        return Ok((base.clone(), work.clone()));
    };
    // A rebase has made one commit for each of its own.
    let submitted = repository.log(work, &[base])?;
    let is_its_own = |each: &&Logged| {
        trailers::source(each).is_some_and(|source| submitted.iter().any(|own| own.commit == source))
    };
    let log = repository.log(landed, &[base])?;
    let first = log.iter().rev().take_while(is_its_own).last().map_or(landed, |each| &each.commit);
    let (before, own) =
        (repository.require_commit(&format!("{first}^"))?, repository.changed_paths(base, work)?);
    let mut edits = Vec::new();
    for delta in repository.deltas(&before, landed)? {
        if delta.before.iter().chain(&delta.after).any(|entry| own.contains(&entry.path)) {
            edits.extend(Edit::replacing(delta.after, delta.before));
        }
    }
    Ok((repository.commit_with(landed, &edits)?, landed.clone()))
}
