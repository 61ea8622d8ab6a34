//! A landing that is asked for by hand: what it stands for, and what its caller may waive or must pay.

use crate::decision::{Decisions, guard};
use crate::flags::Kind;
use crate::git::{Checkout, Commit, Note};
use crate::land::{Hold, LandError, Lander, QueueItem, tip};
use crate::team::store::Teams;
use crate::team::{Status, Task, Team};
use crate::unit::caller::Caller;
use crate::unit::{Party, Roster, Unit};
use crate::workflow::WorkflowError;

/// Where a landing goes if nobody says. A ship's own branch is deleted with it, so nothing lands there by default.
pub fn usual_target(roster: Roster, here: &Checkout) -> Result<String, WorkflowError> {
    let owner = here.note(Note::Owner).and_then(|id| roster.get(&id.parse().ok()?).ok()?);
    let branch = match owner.as_ref().and_then(Unit::own_worktree) {
        Some((_, origin)) => origin.base.strip_prefix("refs/heads/").map(str::to_owned),
        None => here.branch()?,
    };
    Ok(branch.ok_or(LandError::NoTarget)?)
}

/// The entries for `branches`, or with none for all that this repository's open teams have passed.
pub fn gather(lander: &Lander, branches: &[String]) -> Result<Vec<QueueItem>, WorkflowError> {
    let store = Teams::of(lander.roster);
    let mut teams = match branches {
        [] => store.unfinished(&[])?,
        _ => store.ids()?.iter().filter_map(|id| lander.roster.hub.ok_or_warn(store.load(id))?).collect(),
    };
    teams.retain(|team| team.charter.repository.as_deref() == Some(lander.repository.repository()));
    let tasks = || teams.iter().flat_map(|team| team.work().map(move |task| (team, task)));
    if branches.is_empty() {
        let is_due = |(team, task): &(&Team, &Task)| {
            let is_settled =
                task.landed.is_some() || (task.is_unchanged() && task.status == Status::Complete);
            task.status.has_passed() && !is_settled && team.is_open_for(task, None)
        };
        return Ok(tasks().filter(is_due).filter_map(|(team, task)| item_for(lander, team, task)).collect());
    }
    let mut items: Vec<QueueItem> = Vec::new();
    for name in branches.iter().map(|name| name.strip_prefix("refs/heads/").unwrap_or(name)) {
        if items.iter().all(|item| item.branch != name) {
            items.extend(named(lander, name, tasks())?);
        }
    }
    Ok(items)
}

/// A branch that is a task's stands for the commit that was reviewed, wherever it has gone since.
fn named<'t>(
    lander: &Lander,
    name: &str,
    tasks: impl Iterator<Item = (&'t Team, &'t Task)>,
) -> Result<Vec<QueueItem>, WorkflowError> {
    let (head, base) = (tip(&lander.repository, name)?, lander.tip()?);
    let awaits = |commit: &Commit| {
        lander.repository.is_ancestor(commit, &head) && !lander.repository.is_ancestor(commit, &base)
    };
    // Once a task is put by or its team has ended, the branch may have been turned to other uses.
    let is_its = |(team, task): &(&Team, &Task)| {
        let work = task.submission.as_ref().filter(|work| work.branch.as_deref() == Some(name));
        work.is_some_and(|work| match (&team.ended, task.status) {
            (None, Status::Deferred) | (Some(_), _) => awaits(&work.commit),
            (None, _) => true,
        })
    };
    let (forsaken, own): (Vec<_>, Vec<_>) =
        tasks.filter(is_its).partition(|(team, task)| team.ended.is_some() && !task.status.has_passed());
    let items: Vec<QueueItem> =
        own.into_iter().filter_map(|(team, task)| item_for(lander, team, task)).collect();
    if items.is_empty() {
        for (team, task) in forsaken {
            lander.roster.hub.warn(format!(
                "{name} holds {}, which had not passed review when {} ended",
                task.id(),
                team.id()
            ));
        }
        return Ok((name != lander.target.branch)
            .then(|| QueueItem::plain(name, head))
            .into_iter()
            .collect::<Vec<_>>());
    }
    if items.iter().all(|item| item.commit != head) {
        lander
            .roster
            .hub
            .warn(format!("{name} has moved since it was submitted; what came later is left out"));
    }
    Ok(items)
}

fn item_for(lander: &Lander, team: &Team, task: &Task) -> Option<QueueItem> {
    let mut item = QueueItem::of(team, task, &lander.target.branch)?;
    if item.branch == lander.target.branch && !is_protected(lander) {
        item.barred.get_or_insert(Hold::OwnBranch);
    }
    Some(item)
}

/// Adds the checks `given`, or with `None` waives them all, which only the Council may.
pub fn set_checks(
    lander: &mut Lander,
    caller: &Caller,
    given: Option<Vec<String>>,
    items: &mut [QueueItem],
) -> Result<(), WorkflowError> {
    let Some(given) = given else {
        let has_checks = !lander.checks.is_empty() || items.iter().any(QueueItem::has_checks);
        if has_checks && !matches!(caller, Caller::Council) {
            return Err(WorkflowError::ChecksRequired);
        }
        lander.checks.clear();
        for item in items {
            item.waive_checks();
        }
        return Ok(());
    };
    lander.checks.extend(given);
    if lander.checks.is_empty() && items.iter().any(|item| item.checks.is_empty()) {
        return Err(WorkflowError::NoCheck);
    }
    Ok(())
}

/// Bars each plain branch that holds a secret, unless it is the Council that lands it.
pub fn bar_secrets(
    lander: &mut Lander,
    caller: &Caller,
    items: &mut [QueueItem],
) -> Result<(), WorkflowError> {
    for item in items.iter_mut().filter(|item| item.barred.is_none() && !matches!(caller, Caller::Council)) {
        let flags = lander.flags_of(item, false, &|_| {})?;
        item.barred = flags.into_iter().find(|flag| flag.kind() == Kind::Secret).map(Hold::Secret);
    }
    Ok(())
}

/// A unit needs a decision for each entry that it lands on a protected branch, or on a run's target. Returns
/// the unit, if it is to pay.
pub fn require_decisions(
    lander: &Lander,
    caller: &Caller,
    items: &[QueueItem],
    doing: &str,
) -> Result<Option<Party>, WorkflowError> {
    let is_a_target =
        || Teams::of(lander.roster).is_a_target(lander.repository.repository(), &lander.target.branch);
    if matches!(caller, Caller::Council) || !(is_protected(lander) || is_a_target()) {
        return Ok(None);
    }
    let base = lander.tip()?;
    let unlanded = items.iter().filter(|item| !lander.repository.is_ancestor(&item.commit, &base));
    let wanted: Vec<_> = unlanded
        .map(|item| super::scope(lander.repository.repository(), &lander.target.branch, item))
        .collect();
    let payer = caller.require_party()?;
    Decisions::of(lander.roster).demand(&payer, &wanted, doing)?;
    Ok(Some(payer))
}

fn is_protected(lander: &Lander) -> bool {
    guard::is_protected(&lander.target.branch, Some(&lander.repository), &lander.settings)
}
