//! What a ship finds when it is started again: the work so far, a merge that has been begun for it, or what it has passed.

use crate::git::{Checkout, Commit};
use crate::land::race;
use crate::team::text::brief::Situation;
use crate::team::{Assignment, Duty, Fault, Reason, Run, Status, Task, TaskId, refs};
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
    if assignment.turn == 1 {
        return None;
    }
    let repository = Checkout::open_repository(run.repository)?;
    if assignment.duty != Duty::Develop {
        return Some(Situation { since_pass: since_pass(&repository, run, task), ..Situation::default() });
    }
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
    // A merge would bring back whatever its dependency has since taken out.
    let is_stale =
        |first: &&Commit| repository.is_ancestor(first, &head) && !repository.is_ancestor(first, &target);
    let has_landed = |id: &TaskId| run.task(id).is_some_and(|first| first.status == Status::Complete);
    let old_base = task
        .foundation
        .as_ref()
        .filter(|(id, _)| is_held && has_landed(id))
        .map(|(_, commit)| commit)
        .filter(is_stale);
    let is_due = agent
        && old_base.is_none()
        && !run.pulls_each()
        && (is_held || !task.waited_for.is_empty() || has_fallen_behind());
    let uncommitted = worktree.changes().ok()?.iter().map(|change| change.path()).collect();
    let merge = is_due.then(|| worktree.begin_merge(&target)).flatten();
    // More may have landed while it waited for its turn.
    let later = task.loss.as_ref().filter(|_| task.has_just_lost()).and_then(|loss| {
        let paths = loss.race.paths.iter().cloned().chain(task.changed_files().map(String::from)).collect();
        race::landed_between(&repository, &loss.race.target, &target, paths).ok()
    });
    let later = later.filter(|(_, diff)| !diff.is_empty());
    Some(Situation { commits, uncommitted, merge, old_base: old_base.cloned(), later, since_pass: None })
}

/// A commit with the work that last passed review, on top of what the latest submission is built on.
fn since_pass(repository: &Checkout, run: Run, task: &Task) -> Option<Commit> {
    let (base, passed) = task.last_pass.as_ref()?;
    let moved = repository.commit_with_change(&task.change_summary()?.base, base, passed).ok()?;
    repository.pin(&run.id().pin(&moved), &moved).ok().map(|()| moved)
}
