//! What a task has changed: so far if it is being worked on, and otherwise as it was submitted.

use tempfile::TempDir;

use super::RunError;
use crate::base::process::exec::Exec;
use crate::git::Checkout;
use crate::remote::client::control;
use crate::team::{Duty, Status, Task, Team, refs};
use crate::unit::Roster;
use crate::workflow::WorkflowError;

/// A task's change.
pub enum Diff {
    /// A `git diff` that is ready to run, and the folder of the index that it needs meanwhile.
    Command(Box<Exec>, Option<TempDir>),
    /// What its host has sent.
    Text(String),
    Unchanged,
}

/// The change of `task`. With `stat`, only its files and their counts of lines.
pub fn of_task(roster: Roster, team: &Team, task: &Task, stat: bool, colour: bool) -> Result<Diff, RunError> {
    let repository =
        team.charter.project().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?.open()?;
    let options: Vec<&str> =
        stat.then_some("--stat").into_iter().chain((!colour).then_some("--no-color")).collect();
    let is_in_work = matches!(task.status, Status::InProgress | Status::Blocked | Status::Locked)
        || task.submission.is_none();
    let ship = task.assignment(Duty::Develop).filter(|_| is_in_work).map(|assignment| &assignment.ship);
    let unit = ship.and_then(|ship| roster.get(&ship.id).ok()?);
    if let Some(text) = unit.as_ref().and_then(|unit| control::diff(roster, unit, stat)) {
        return Ok(Diff::Text(text));
    }
    let worktree = unit.as_ref().and_then(|unit| Checkout::open(&unit.own_worktree()?.0.root));
    let head = match &worktree {
        Some(worktree) => worktree.resolve("HEAD")?,
        None => ship.and_then(|ship| repository.branch_tip(&refs::ship_branch(&ship.handle)).ok()?),
    };
    let tip = team.as_run().and_then(|run| repository.branch_tip(&run.config.target_of(task.id())).ok()?);
    let fork = head.as_ref().zip(tip).and_then(|(head, tip)| repository.merge_base(head, &tip));
    if let (Some(worktree), Some(fork)) = (worktree, &fork) {
        let (command, index) = worktree.diff_of_work(fork, &options)?;
        return Ok(Diff::Command(Box::new(command), Some(index)));
    }
    Ok(match fork.as_ref().zip(head.as_ref()).or(task.change()) {
        Some((base, commit)) => Diff::Command(Box::new(repository.diff(base, commit, &options)), None),
        None => Diff::Unchanged,
    })
}
