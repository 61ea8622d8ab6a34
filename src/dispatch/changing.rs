//! The files that running developers have changed so far, by which a collision is foreseen.

use std::collections::HashMap;
use std::time::Duration;

use super::reconcile::named_paths;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::team::{AssignmentState, Duty, Role, Run, Task, TaskId};
use crate::unit::Roster;

/// Looking takes two runs of git for each developer, so it is not done more often.
const FRESH: Duration = Duration::from_secs(2);

/// What was last seen, and when.
#[derive(Default)]
pub(super) struct Changing {
    files: HashMap<TaskId, Vec<String>>,
    at: Time,
}

impl Changing {
    /// The files of each task that is being developed here. They are looked at only if a task that names a file could start.
    pub fn of(&mut self, roster: Roster, run: Run, now: Time) -> HashMap<TaskId, Vec<String>> {
        let is_at_work = |task: &&Task| {
            task.assignment(Duty::Develop).is_some_and(|own| own.state == AssignmentState::Running)
        };
        let working: Vec<&Task> = run.team.tasks.underway().filter(is_at_work).collect();
        let has_a_seat = working.len() < run.seats.iter().filter(|seat| seat.role == Role::Developer).count();
        let could_start =
            || run.ready_to_dispatch().take(100).any(|task| named_paths(&task.spec).next().is_some());
        if has_a_seat && self.at.age(now) >= FRESH && !working.is_empty() && could_start() {
            self.files = working
                .iter()
                .filter_map(|task| Some((task.id().clone(), changed(roster, run, task)?)))
                .collect();
            self.at = now;
        }
        self.files.retain(|id, _| working.iter().any(|task| task.id() == id));
        self.files.clone()
    }
}

fn changed(roster: Roster, run: Run, task: &Task) -> Option<Vec<String>> {
    let worktree = Checkout::open(&roster.get(&task.ship()?.id).ok()??.own_worktree()?.0.root)?;
    let mut files = worktree
        .changed_since(&worktree.branch_tip(&run.config.target).ok()??, &worktree.resolve("HEAD").ok()??)
        .ok()?;
    files.extend(worktree.changes().ok()?.iter().map(|change| change.path()));
    Some(files)
}
