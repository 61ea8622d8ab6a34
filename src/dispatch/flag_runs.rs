//! The extra check runs of a submission. The dispatcher makes them, as an agent's sandbox cannot.

use super::execute::lock;
use super::{Dispatcher, News, is_disk_full};
use crate::flags::{Change, Flag, FlagRuns, Terms};
use crate::git::Commit;
use crate::land::Unfinished;
use crate::team::{Halt, RunEvent, Task, TaskId, Team};

/// A submission that waits for them.
pub(super) struct Untried {
    task: TaskId,
    base: Commit,
    commit: Commit,
    terms: Terms,
}

impl Untried {
    pub fn of(team: &Team, task: &Task) -> Option<Self> {
        let (base, commit) = (task.change_summary()?.base.clone(), task.submission.as_ref()?.commit.clone());
        Some(Self { task: task.id().clone(), base, commit, terms: team.terms(task) })
    }
}

impl Dispatcher<'_> {
    /// Makes them, and records what they came to.
    pub(super) fn try_out(&self, untried: Untried) {
        let step = match self.flags_from(&untried) {
            Ok(flags) => RunEvent::Tried { task: untried.task, commit: untried.commit, flags },
            Err(_) if self.landing_interrupt.came() => return,
            Err(Unfinished::Error(error)) if is_disk_full(&error) && self.wait_for_room() => return,
            Err(Unfinished::Error(error)) => {
                RunEvent::Halted { why: Halt::Words(error.to_string()), log: String::new() }
            }
            Err(Unfinished::Halted(halt)) => RunEvent::Halted { why: halt.0, log: halt.1 },
        };
        self.teams.roster.hub.ok_or_warn(self.record(step));
    }

    fn flags_from(&self, Untried { task, base, commit, terms }: &Untried) -> Result<Vec<Flag>, Unfinished> {
        let flag_runs = FlagRuns::of(&Change::read(&self.repository()?, base, commit, terms)?, terms);
        let watcher = |progress| (self.tell)(News::Landing(progress));
        lock(&self.lander).make_flag_runs(task.as_str(), base, flag_runs, terms, &watcher)
    }
}
