//! Taking a landed task back off its target.

use std::collections::HashSet;

use crate::base::process::interrupt::Interrupt;
use crate::land;
use crate::land::contains::Standing;
use crate::land::{Entry, FleetError, Lander, Landing, Watcher, contains};
use crate::team::{Command, Refusal, Step, Task, TaskId, Team};
use crate::workflow::OpError;
use crate::workflow::team::TeamSession;

/// Lands a revert of `id`, if the checks pass without its work.
pub fn undo(
    session: &TeamSession,
    id: &TaskId,
    interrupt: Interrupt,
    watcher: Watcher,
) -> Result<Landing, OpError> {
    let team = session.read()?;
    let ask = session.ask(&team);
    let task =
        ask.council("undo a task").and_then(|()| ask.task(id)).map_err(|refusal| ask.refuse(refusal))?;
    if let Some(pull) = &task.pull {
        return Err(FleetError::NotOurs(pull.address.clone()).into());
    }
    let not_landed = || ask.refuse(Refusal::NotLanded { task: task.id().clone() });
    let (Some(target), Some(change)) = (&task.landed, task.change()) else { return Err(not_landed().into()) };
    let project = team.charter.project().ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
    let repository = project.open()?;
    let tip = land::tip(&repository, target)?;
    let stamps = team.work().map(|each| each.spec.stamp()).collect();
    let standings = contains::standings(&repository, &tip, None, stamps)?;
    let stands = |each: &&Task| {
        each.landed.is_some()
            && standings.get(&each.spec.stamp()).is_none_or(|standing| *standing == Standing::Landed)
    };
    let is_there =
        task.versions.last().map(|version| contains::holds(&repository, &tip, version)).transpose()?;
    if !stands(&task) || is_there != Some(true) {
        return Err(not_landed().into());
    }
    let built_on = Vec::from_iter(dependents(&team, task).filter(stands).map(|each| each.id().clone()));
    if !built_on.is_empty() {
        return Err(ask.refuse(Refusal::BuiltOn { task: task.id().clone(), by: built_on }).into());
    }
    let staying = team.work().filter(stands).filter(|each| each.id() != task.id());
    let entry = Entry::undoing(&repository, &team, task, change)?.keeping(&team.charter, staying);
    let mut lander =
        Lander::new(session.teams.roster, project, target, &tip, interrupt)?.for_run(&team.charter).aside();
    let landing = lander.land(&[entry], watcher)?;
    if !landing.landed.is_empty() && team.ended.is_none() {
        session.run(Command::Step(Step::Undone { task: task.id().clone() }))?;
    }
    Ok(landing)
}

/// All that depend on `task`, however indirectly.
fn dependents<'t>(team: &'t Team, task: &'t Task) -> impl Iterator<Item = &'t Task> {
    let mut found = HashSet::from([task.id()]);
    loop {
        let more = team.work().filter(|each| {
            !found.contains(each.id()) && each.spec.depends_on.iter().any(|id| found.contains(id))
        });
        match &Vec::from_iter(more.map(Task::id))[..] {
            [] => return team.work().filter(move |each| each.id() != task.id() && found.contains(each.id())),
            more => found.extend(more),
        }
    }
}
