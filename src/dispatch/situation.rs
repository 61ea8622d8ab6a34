//! What a developer finds when it is started again: the work so far, and a merge that has been begun for it.

use crate::git::Checkout;
use crate::team::text::brief::Situation;
use crate::team::{Assignment, Duty, Fault, Reason, Run, Task, refs};
use crate::unit::Roster;

/// Looks at the work of `assignment`. For an `agent` it also begins the merge that is due, since a harness's sandbox
/// would not let git write some of the files, such as `.vscode/settings.json`.
pub fn prepare(
    roster: Roster,
    run: Run,
    task: &Task,
    assignment: &Assignment,
    agent: bool,
) -> Option<Situation> {
    if assignment.duty != Duty::Develop || assignment.turn == 1 {
        return None;
    }
    let repository = Checkout::open_repository(run.repository)?;
    let target = repository.branch_tip(&run.config.target_of(task.id())).ok()??;
    let unit = roster.get(&assignment.ship.id).ok()?.filter(|unit| !unit.is_retired());
    let worktree = unit.and_then(|unit| Checkout::open(&unit.own_worktree()?.0.root));
    let head = match &worktree {
        Some(worktree) => worktree.resolve("HEAD"),
        None => repository.branch_tip(&refs::ship_branch(&assignment.ship.handle)),
    };
    let head = head.ok()??;
    let log = repository.log(&head, &[&target]).ok()?;
    let commits = log.iter().map(|each| each.subject().to_owned()).collect();
    let Some(worktree) = worktree else { return Some(Situation { commits, ..Situation::default() }) };
    let is_held =
        matches!(task.held, Some((Fault::Conflict { .. } | Fault::Check { .. } | Fault::Hidden { .. }, _)));
    // An answer may take hours, in which much lands.
    let has_fallen_behind = || {
        matches!(task.reason, Some(Reason::CouncilRuled { .. })) && !repository.is_ancestor(&target, &head)
    };
    let is_due =
        agent && !run.pulls_each() && (is_held || !task.waited_for.is_empty() || has_fallen_behind());
    let uncommitted = worktree.changes().ok()?.iter().map(|change| change.path()).collect();
    Some(Situation { commits, uncommitted, merge: is_due.then(|| worktree.begin_merge(&target)).flatten() })
}
