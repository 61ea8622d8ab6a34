//! What can become of a queued item, and what is told on the way.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::Target;
use crate::base::text::some;
use crate::flags::Flag;
use crate::git::Commit;
use crate::team::{Fault, Halt, Race, Resolved, Status, TaskId};

/// Why an item did not land. Only the first is held against it.
#[derive(Clone, Debug)]
pub enum Hold {
    /// With the race that it has lost, if that is the cause.
    Fault(Fault, Option<Box<Race>>),
    Halted(Halt),
    NotPassed(TaskId, Status),
    PhaseOpen(TaskId),
    OtherTarget(TaskId, String),
    OwnBranch,
    /// It is a plain branch that a unit would land, and is flagged so.
    Secret(Flag),
    Withdrawn(TaskId),
    /// A task that it depends on has not landed.
    Needs(TaskId),
    /// An item that it depends on, which goes by this name, is held.
    Behind(String),
    /// It is built on work of this task's that has yet to pass, or to land.
    Awaits(TaskId),
    /// These files of its have uncommitted changes in the worktree that has the target.
    Edited(PathBuf, Vec<String>),
    /// Its pull request is in a merge queue, where nothing can be pushed to it.
    MergeQueue,
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fault(fault, _) => fault.fmt(f),
            Self::Halted(halt) => halt.fmt(f),
            Self::NotPassed(task, status) => write!(f, "{task} is {status}, and has not passed review"),
            Self::PhaseOpen(task) => write!(f, "{task} lands only when its phase integrates"),
            Self::OtherTarget(task, target) => write!(f, "{task} is to land on {target}"),
            Self::OwnBranch => f.write_str("it cannot land on its own branch, so pass --into"),
            Self::Secret(flag) => write!(f, "only the Council lands a branch with this flag: {flag}"),
            Self::Withdrawn(task) => write!(f, "{task} was withdrawn during the checks"),
            Self::Needs(task) => write!(f, "it depends on {task}, which has not landed"),
            Self::Behind(other) => write!(f, "it depends on {other}, which is held"),
            Self::Edited(root, files) => {
                write!(
                    f,
                    "it changes {}, which has uncommitted changes in {}",
                    some(files, 10),
                    root.display()
                )
            }
            Self::MergeQueue => f.write_str("its pull request is in a merge queue"),
            Self::Awaits(task) => {
                write!(
                    f,
                    "it holds the commit of {task}, which has not passed review; it can land once that has"
                )
            }
        }
    }
}

/// A fault, and the output that shows it.
#[derive(Clone)]
pub struct Failure {
    pub fault: Fault,
    pub log: String,
}

impl Failure {
    /// The halt for a failure that is the fault of `target` or the tooling, and not of any item.
    pub(super) fn into_halt(self, target: &Target) -> (Halt, String) {
        let Self { fault, log } = self;
        if fault.is_a_hang() {
            (Halt::Hung { fault }, log)
        } else {
            (Halt::TargetFails { target: target.branch.clone(), fault }, log)
        }
    }

    pub(super) fn new(fault: Fault, log: &str) -> Self {
        Self { fault, log: crate::checks::excerpt(log) }
    }
}

/// What a landing is doing, for whoever watches.
pub enum Progress {
    /// A git command of the person's has the target's worktree.
    Busy,
    /// Another landing has the target.
    Queued,
    Testing(Vec<String>),
    /// The extra check runs of this change are being made.
    Trying(String),
    /// This is tried again, after so long.
    Retrying(Fault, Duration),
    /// This check has failed, and is being run again.
    Rerunning(String),
    Red(Vec<String>),
    Moved,
    Landed(String),
    Held(String),
}

/// Is told of each step.
pub type Watcher<'w> = &'w dyn Fn(Progress);

/// What became of one item.
pub enum Outcome {
    /// This commit of the target brought it there, with these conflicts settled.
    Landed(Commit, Vec<Resolved>),
    /// Its task is done with no change.
    Unchanged,
    /// With the log that shows why, if there is one.
    Held(Hold, String),
}
