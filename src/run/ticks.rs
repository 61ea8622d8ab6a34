//! Marking as done, in a list, the tasks that had arrived before anybody asked for `--write-back`.

use super::{RunError, RunRequest, config, update};
use crate::base::process::interrupt::Interrupt;
use crate::git::Checkout;
use crate::land::{Lander, QueueItem, Watcher};
use crate::unit::Roster;
use crate::unit::caller::{Caller, CallerEnv};
use crate::workflow::landing::{self, request::usual_target};
use crate::worktree::Project;

/// Lands a mark for each task of `request` that its target holds, and still lists as open.
pub fn catch_up(
    roster: Roster,
    env: &CallerEnv,
    request: &RunRequest,
    interrupt: &Interrupt,
    watcher: Watcher,
) -> Result<(), RunError> {
    let is_wanted = request.write_back.is_some() && !request.again && request.pull_requests.is_none();
    if !is_wanted || !matches!(roster.accountable_caller(env)?, Caller::Council) {
        return Ok(());
    }
    let here = Checkout::require(&env.cwd)?;
    let branch = request.into.clone().map_or_else(|| usual_target(roster, &here), Ok)?;
    let (Some(plan), Ok(Some(tip))) = (&request.plan, here.branch_tip(&branch)) else { return Ok(()) };
    let Some(list) = config::write_back(&here, env, request, &tip)? else { return Ok(()) };
    let open = list.open_items(&here, &tip);
    let is_marked = |id: &crate::team::TaskId| !open.contains(id.as_str());
    let arrived = update::skip_landed(&mut plan.clone(), &here, &tip, is_marked)?;
    let specs =
        plan.tasks.iter().map(|(spec, _)| spec).filter(|spec| arrived.iter().any(|task| task.id == spec.id));
    let items: Vec<QueueItem> = specs.map(|spec| QueueItem::marking(spec, &list, &tip)).collect();
    if !items.is_empty() {
        let mut lander =
            Lander::new(roster, Project::around(&here, &env.cwd, true), &branch, &tip, interrupt.clone())?;
        let target = lander.target.clone();
        for (item, hold) in landing::land(&mut lander, target, (&items, &()), None, watcher)?.held {
            roster.hub.warn(format!("{} is done, and could not be marked so: {hold}", item.label()));
        }
    }
    Ok(())
}
