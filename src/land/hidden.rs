//! Hidden checks. Their commands are in the journal and nowhere else, so a run of one leaves no receipt.

use super::Failure;
use crate::base::text::tail;
use crate::checks::{CheckError, Ending, Verifier};
use crate::team::{Charter, Fault, Task, TaskId};

/// How much of its output the developer gets.
const LOG_LINES: usize = 20;

/// One hidden check, and how it is named without its command.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hidden {
    pub(super) command: String,
    /// Counted from 1, among those of its task or else of the plan.
    number: usize,
    task: Option<TaskId>,
}

impl Hidden {
    pub fn of_plan(charter: &Charter) -> Vec<Self> {
        Self::numbered(&charter.hidden_checks, None)
    }

    pub fn of_task(task: &Task) -> Vec<Self> {
        Self::numbered(&task.spec.hidden_checks, Some(task.id()))
    }

    /// How it fails, if it does. It may write to the worktree, as by copying tests there.
    pub fn run(&self, verifier: &Verifier) -> Result<Option<Failure>, CheckError> {
        let (ending, log) = verifier.run_unrecorded(&self.command)?;
        let log = tail(&log.replace(self.command.trim(), "[the hidden check]"), LOG_LINES);
        let fault = Fault::Hidden { number: self.number, task: self.task.clone(), ending };
        Ok((ending != Ending::Exited(0)).then(|| Failure::new(fault, &log)))
    }

    /// Whether `fault` is its failure.
    pub fn failed_in(&self, fault: &Fault) -> bool {
        matches!(fault, Fault::Hidden { number, task, .. } if (*number, task) == (self.number, &self.task))
    }

    pub fn numbered(commands: &[String], task: Option<&TaskId>) -> Vec<Self> {
        let hidden =
            |(command, number): (&String, _)| Self { command: command.clone(), number, task: task.cloned() };
        commands.iter().zip(1..).map(hidden).collect()
    }
}
