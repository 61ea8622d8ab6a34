//! Why an entry did not land.

use std::fmt;

use crate::flags::Flag;
use crate::team::{Fault, Halt, Status, TaskId};

/// Why an entry did not land. Only the first is held against it.
#[derive(Clone, Debug)]
pub enum Hold {
    Fault(Fault),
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
    /// An entry that it depends on, which goes by this name, is held.
    Behind(String),
    /// It is built on work of this task's that has yet to pass, or to land.
    Awaits(TaskId),
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fault(fault) => fault.fmt(f),
            Self::Halted(halt) => halt.fmt(f),
            Self::NotPassed(task, status) => write!(f, "{task} is {status}, and has not passed review"),
            Self::PhaseOpen(task) => write!(f, "{task} lands only when its phase integrates"),
            Self::OtherTarget(task, target) => write!(f, "{task} is to land on {target}"),
            Self::OwnBranch => f.write_str("it cannot land on its own branch, so pass --into"),
            Self::Secret(flag) => write!(f, "only the Council lands a branch with this flag: {flag}"),
            Self::Withdrawn(task) => write!(f, "{task} was withdrawn during the checks"),
            Self::Needs(task) => write!(f, "it depends on {task}, which has not landed"),
            Self::Behind(other) => write!(f, "it depends on {other}, which is held"),
            Self::Awaits(task) => {
                write!(
                    f,
                    "it holds the commit of {task}, which has not passed review; wait for that, or rebase it out"
                )
            }
        }
    }
}
