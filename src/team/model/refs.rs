//! The name of every branch and ref that a run makes.

use super::{Assignment, Duty, RunConfig, TaskId, TeamId};
use crate::git::Commit;
use crate::unit::Handle;

impl TeamId {
    /// What the names of its refs begin with.
    pub fn refs(&self) -> String {
        format!("refs/legion/teams/{self}/")
    }

    /// The ref that keeps a submitted `commit` through an amend, a rebase or the deletion of its branch.
    pub fn pin(&self, commit: &Commit) -> String {
        self.refs() + commit.short()
    }
}

impl RunConfig {
    /// The branch from which the work on `task` is cut, and on which it lands.
    pub fn target_of(&self, task: &TaskId) -> String {
        if self.pull_each { self.pull_branch(task).replacen('/', "/base/", 1) } else { self.target.clone() }
    }

    /// The branch that the developer of `task` merges to settle a conflict with the upstream.
    pub fn upstream_for(&self, task: &TaskId) -> String {
        self.pull_branch(task).replacen('/', "/upstream/", 1)
    }

    /// What the target of `task` is called once it is pushed. The names differ, so that a person may check this one out.
    pub fn pull_branch(&self, task: &TaskId) -> String {
        format!("{}-{task}", self.target)
    }
}

impl TeamId {
    /// The branch that a run lands on when its work goes to a pull request.
    pub fn pull_target(&self) -> String {
        format!("fleet/{self}")
    }
}

impl RunConfig {
    /// The task whose [`RunConfig::pull_branch`] is `branch`.
    pub fn task_of_pull_branch(&self, branch: &str) -> Option<TaskId> {
        branch.strip_prefix(&self.target)?.strip_prefix('-')?.parse().ok()
    }
}

/// What the ref of every ship's branch begins with.
pub const SHIP_BRANCHES: &str = "refs/heads/legion/";

/// The branch that a ship is given.
pub fn ship_branch(ship: &Handle) -> String {
    format!("legion/{ship}")
}

/// The branch for one turn. A developer keeps its branch, and a reviewer gets a new one for each submission.
pub fn turn_branch(assignment: &Assignment) -> String {
    let branch = ship_branch(&assignment.ship.handle);
    if assignment.duty == Duty::Develop || assignment.turn == 1 {
        branch
    } else {
        format!("{branch}-{}", assignment.turn)
    }
}

/// The branch that keeps a result which came from a host after its task had gone on.
pub fn late_branch(ship: &Handle, turn: u32) -> String {
    format!("{}-late-{turn}", ship_branch(ship))
}

/// Whether the full ref `name` is the [`turn_branch`] of any turn of `ship`.
pub fn is_branch_of(ship: &Handle, name: &str) -> bool {
    match name.strip_prefix(SHIP_BRANCHES).and_then(|name| name.strip_prefix(ship.as_str())) {
        Some("") => true,
        Some(rest) => rest.strip_prefix('-').is_some_and(|turn| turn.parse::<u32>().is_ok()),
        None => false,
    }
}
