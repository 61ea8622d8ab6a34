//! What a task, a ship or a whole run has changed.

use tempfile::TempDir;

use super::RunError;
use crate::base::process::exec::Exec;
use crate::git::Checkout;
use crate::remote::client::control;
use crate::status::{missions, report};
use crate::team::{Duty, Reason, Status, Task, Team, refs};
use crate::unit::{Roster, Unit};
use crate::workflow::WorkflowError;

/// A task's change.
pub enum Diff {
    /// A `git diff` that is ready to run, and the folder of the index that it needs meanwhile.
    Command(Box<Exec>, Option<TempDir>),
    /// What its host has sent.
    Text(String),
    Unchanged,
}

/// How a change is to be shown.
#[derive(Clone, Copy)]
pub struct Style {
    /// Only its files, and their counts of lines.
    pub stat: bool,
    pub colour: bool,
}

impl Style {
    fn options(self) -> Vec<&'static str> {
        self.stat.then_some("--stat").into_iter().chain((!self.colour).then_some("--no-color")).collect()
    }
}

/// All that has reached the target of `team` since it began.
pub fn of_team(team: &Team, style: Style) -> Result<Diff, RunError> {
    let repository =
        team.charter.project().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?.open()?;
    // The newest landing bounds it, since the target may have gone on since, or be gone.
    let landings =
        team.work().flat_map(|task| &task.versions).filter_map(|version| version.landed_as.clone());
    let newest = landings.reduce(|a, b| if repository.is_ancestor(&a, &b) { b } else { a });
    let has_undone =
        !report::lost(team).is_empty() || team.work().any(|task| task.reason == Some(Reason::Undone));
    let tip = team
        .run_config
        .as_ref()
        .filter(|_| has_undone)
        .and_then(|run| repository.branch_tip(&run.target).ok()?);
    let start = team.run_config.as_ref().map(|run| &run.start).or(team
        .charter
        .start
        .as_ref()
        .map(|start| &start.commit));
    Ok(match start.zip(tip.or(newest)) {
        Some((start, end)) => Diff::Command(Box::new(repository.diff(start, &end, &style.options())), None),
        None => Diff::Unchanged,
    })
}

/// All that a ship has changed since it left its base, committed or not.
pub fn of_ship(unit: &Unit, style: Style) -> Result<Diff, RunError> {
    let own = unit.worktree.as_ref().filter(|_| !unit.is_retired());
    let worktree = own
        .and_then(|own| Checkout::open(&own.root))
        .ok_or_else(|| RunError::NoWorktree(unit.handle.clone()))?;
    let head = worktree.require_commit("HEAD")?;
    let fork = missions::base_of(unit, &worktree)?.and_then(|base| worktree.merge_base(&head, &base));
    let (command, index) = worktree.diff_of_work(&fork.unwrap_or(head), &style.options())?;
    Ok(Diff::Command(Box::new(command), Some(index)))
}

/// The change of `task`: so far if it is being worked on, and otherwise as it was submitted.
pub fn of_task(roster: Roster, team: &Team, task: &Task, style: Style) -> Result<Diff, RunError> {
    let repository =
        team.charter.project().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?.open()?;
    let options = style.options();
    let is_in_work = matches!(task.status, Status::InProgress | Status::Blocked | Status::Locked)
        || task.submission.is_none();
    let ship = task.assignment(Duty::Develop).filter(|_| is_in_work).map(|assignment| &assignment.ship);
    let unit = ship.and_then(|ship| roster.get(&ship.id).ok()?);
    if let Some(text) = unit.as_ref().and_then(|unit| control::diff(roster, unit, style.stat)) {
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
