//! Work that a developer did after its last submission. Nobody has reviewed it, and it does not land.

use std::collections::HashMap;

use crate::git::{Checkout, Commit};
use crate::ship::close;
use crate::team::{Duty, Task, Team, refs};

/// The branches and recovery refs of a repository's ships.
pub(super) struct LeftOver<'a> {
    repository: &'a Checkout,
    team: &'a Team,
    branches: HashMap<String, Commit>,
    saved: Vec<(String, Commit)>,
}

impl<'a> LeftOver<'a> {
    pub fn of(repository: &'a Checkout, team: &'a Team) -> Self {
        let refs = |prefix| repository.refs_under(prefix).unwrap_or_default();
        Self {
            repository,
            team,
            branches: refs("refs/heads/legion").into_iter().collect(),
            saved: refs("refs/legion/recovery"),
        }
    }

    /// A remark for each thing that is kept of `task`, once that has passed.
    pub fn remarks(&self, task: &Task) -> Vec<String> {
        let (Some(work), Some(assignment), true) =
            (&task.submission, task.assignment(Duty::Develop), task.status.has_passed())
        else {
            return Vec::new();
        };
        let branch = refs::ship_branch(&assignment.ship.handle);
        let target =
            self.team.run_config.as_ref().and_then(|run| self.repository.branch_tip(&run.target).ok()?);
        let is_late = |tip: &&Commit| {
            **tip != work.commit
                && ![&work.commit]
                    .into_iter()
                    .chain(&target)
                    .any(|known| self.repository.is_ancestor(tip, known))
        };
        let late = self.branches.get(&format!("refs/heads/{branch}")).filter(is_late);
        let late = late.map(|tip| {
            format!(
                "Commit {} is not in what was submitted, so it does not land. It is on {branch}",
                tip.short()
            )
        });
        let prefix = close::recovery_refs(&assignment.ship.handle);
        let is_later = |saved: &Commit| self.repository.is_ancestor(&work.commit, saved);
        let saved = self.saved.iter().filter(|(name, saved)| name.starts_with(&prefix) && is_later(saved));
        late.into_iter()
            .chain(
                saved.map(|(name, _)| format!("What its developer left after submitting is saved as {name}")),
            )
            .collect()
    }
}
