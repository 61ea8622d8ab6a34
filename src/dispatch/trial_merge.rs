//! What is remembered of a trial merge, and for how long that holds.

use crate::team::{Duty, Status, Task, TaskId, Team};

/// What the trial merge of a task's submission has shown. It is kept only to save work.
#[derive(Clone)]
pub(super) struct TrialMerge {
    /// The number of that submission.
    pub number: usize,
    /// The submission ahead of it with which it conflicts, or with which it shares a conflict. Whether that lands
    /// decides what happens next.
    pub behind: Option<(TaskId, usize)>,
}

pub(super) fn number(task: &Task) -> usize {
    task.versions.last().map_or(0, |version| version.number)
}

/// Whether `task` is about to be reviewed, and so needs a trial merge.
pub(super) fn is_due(team: &Team, task: &Task) -> bool {
    let is_being_reviewed =
        task.assignment(Duty::Review).is_some_and(|own| own.state != crate::team::AssignmentState::Over);
    team.lands_continuously()
        && task.status == Status::InReview
        && !task.id().is_final()
        && !is_being_reviewed
}

impl TrialMerge {
    /// Whether `task` can be reviewed, or must wait. `None` if this no longer says anything of it.
    pub fn is_clear(&self, team: &Team, task: &Task) -> Option<bool> {
        let still_stands = |(other, version): &(TaskId, usize)| {
            team.task(other).is_some_and(|other| number(other) == *version && is_ahead(team, other, task))
        };
        (self.number == number(task) && self.behind.as_ref().is_none_or(still_stands))
            .then_some(self.behind.is_none())
    }
}

/// Whether `other` is to land before `task`.
pub(super) fn is_ahead(team: &Team, other: &Task, task: &Task) -> bool {
    team.is_in_play(other) && other.precedence() < task.precedence()
}
