//! What a developer finds when it is started again: the work so far, and a merge that has been begun for it.

use super::branch_of;
use crate::git::Checkout;
use crate::team::{Assignment, Duty, Fault, Reason, Task, Team};
use crate::unit::Roster;

/// The state of a developer's branch at the start of a turn.
#[derive(Default)]
pub struct Situation {
    /// The subjects of its commits.
    pub commits: Vec<String>,
    pub uncommitted: Vec<String>,
    /// If the target is being merged into it, the files that conflict.
    pub merge: Option<Vec<String>>,
}

impl Situation {
    /// Looks at the work of `assignment`. For an `agent` it also begins the merge that is due, since a harness's sandbox
    /// would not let git write some of the files, such as `.vscode/settings.json`.
    pub fn prepare(
        roster: Roster,
        team: &Team,
        task: &Task,
        assignment: &Assignment,
        agent: bool,
    ) -> Option<Self> {
        if assignment.duty != Duty::Develop || assignment.turn == 1 {
            return None;
        }
        let repository = Checkout::open_repository(team.charter.repository.as_ref()?)?;
        let target = repository.branch_tip(&team.run_config.as_ref()?.target_of(task.id())).ok()??;
        let unit = roster.get(&assignment.ship.id).ok()?.filter(|unit| !unit.is_retired());
        let worktree = unit.and_then(|unit| Checkout::open(&unit.own_worktree()?.0.root));
        let head = match &worktree {
            Some(worktree) => worktree.resolve("HEAD"),
            None => repository.branch_tip(&branch_of(&assignment.ship.handle)),
        };
        let head = head.ok()??;
        let log = repository.log(&head, &[&target]).ok()?;
        let commits = log.iter().map(|each| each.subject().to_owned()).collect();
        let Some(worktree) = worktree else { return Some(Self { commits, ..Self::default() }) };
        let is_held = matches!(
            task.held,
            Some((Fault::Conflict { .. } | Fault::Check { .. } | Fault::Hidden { .. }, _))
        );
        // An answer may take hours, in which much lands.
        let has_fallen_behind = || {
            matches!(task.reason, Some(Reason::CouncilRuled { .. }))
                && !repository.is_ancestor(&target, &head)
        };
        let is_due =
            agent && !team.pulls_each() && (is_held || !task.waited_for.is_empty() || has_fallen_behind());
        let uncommitted = worktree.changes().ok()?.iter().map(|change| change.path()).collect();
        Some(Self { commits, uncommitted, merge: is_due.then(|| worktree.begin_merge(&target)).flatten() })
    }
}
