//! What can go wrong under the dispatcher: with a ship's turn, with a commit, or with the whole run.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Duty, Feedback, TaskId};
use crate::base::host::HostName;
use crate::checks::{Ending, Receipt, ReceiptId, Ruling};
use crate::driver::NOTE_PREFIX;
use crate::git::Commit;
use crate::harness::Limit;
use crate::unit::events::ProtocolFault;

/// A turn that ended with no result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnFailure {
    pub why: TurnFailureKind,
    pub log: String,
    /// The cause was the vendor's or the machine's, so it uses up none of the task's retries.
    pub outage: bool,
}

/// Why a turn ended with no result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum TurnFailureKind {
    Exited {
        code: Option<i32>,
        duty: Duty,
    },
    /// Its model could not be reached.
    Limit {
        limit: Limit,
    },
    /// Its agent broke the protocol by which it is driven.
    Protocol {
        fault: ProtocolFault,
    },
    Governor {
        seen: String,
    },
    Overdue {
        deadline: Duration,
    },
    Idle {
        nudges: usize,
    },
    /// Its worktree could not be made ready, or its command did not run.
    NotStarted {
        hung: bool,
    },
    /// It was stopped at a budget's cap.
    Budget,
    /// The Council stopped it.
    Stopped,
    /// It exited while its launcher was running its checks, and they did not finish its task.
    LeftChecks,
    DiskFull,
    /// Its host was out of reach for too long, or its job there was ended.
    HostLost {
        host: HostName,
    },
    /// No commit can be made in the repository, by anyone.
    CannotCommit,
    /// A sentence in a journal from before causes had kinds.
    #[serde(untagged)]
    Words(String),
}

/// Why a commit cannot land, or be judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Fault {
    /// `changed` are the files that the check itself changed.
    Check {
        command: String,
        ending: Ending,
        changed: Vec<String>,
        receipt: ReceiptId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ruling: Option<Ruling>,
    },
    /// A hidden check of `task`, or else of the plan, known only by its number.
    Hidden {
        number: usize,
        task: Option<TaskId>,
        ending: Ending,
    },
    Setup {
        command: String,
        ending: Ending,
    },
    /// Git could not check it out, or its submodules.
    Checkout {
        said: String,
        hung: bool,
    },
    /// A hook or the signing program would not let a commit be made.
    Commit {
        said: String,
        hung: bool,
    },
    /// The same, where a hook looks at messages and every subject has been tried. `subject` is the first.
    Message {
        subject: String,
        said: String,
    },
    HookEdits {
        files: Vec<String>,
    },
    Conflict {
        files: Vec<String>,
    },
    Unmergeable {
        said: String,
    },
    /// It holds a commit of another task's that was rejected or withdrawn.
    Carries {
        task: TaskId,
        commit: Commit,
    },
    /// What has come of its pull request, to which somebody else may also have pushed.
    Feedback {
        feedback: Vec<Feedback>,
        has_moved: bool,
    },
    /// A sentence in a journal from before faults had kinds.
    #[serde(untagged)]
    Words(String),
}

/// Why a run cannot go on, through no task's fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Halt {
    /// The target has this fault with nothing merged into it.
    #[serde(rename = "bare")]
    TargetFails {
        target: String,
        fault: Fault,
    },
    /// Set-up or a hook hung, which is never blamed on a task.
    Hung {
        fault: Fault,
    },
    CheckedOut {
        target: String,
        root: PathBuf,
        said: String,
    },
    #[serde(rename = "restless")]
    TargetKeepsMoving {
        target: String,
        times: usize,
    },
    Starts {
        task: TaskId,
        last: TurnFailure,
    },
    Unreviewed {
        target: String,
        commits: Vec<UnreviewedCommit>,
    },
    Lost {
        target: String,
        tasks: Vec<TaskId>,
    },
    /// A program that the dispatcher needs, such as git or `gh`, has failed.
    Error {
        said: String,
    },
    /// A sentence in a journal from before halts had kinds.
    #[serde(untagged)]
    Words(String),
}

/// A commit that reached the target without having passed review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnreviewedCommit {
    pub commit: Commit,
    /// The task whose ship made it, or whose work it holds.
    pub task: TaskId,
}

impl TurnFailure {
    /// Whether it is charged to the task follows from its cause.
    pub fn new(why: TurnFailureKind, log: String) -> Self {
        Self { outage: why.leaves_a_conversation() || why.is_the_machines(), why, log }
    }

    pub(in crate::team) fn telling_line(&self) -> Option<&str> {
        // What its driver has added there only repeats the cause.
        let is_its_own = |line: &&str| !line.is_empty() && !line.starts_with(NOTE_PREFIX);
        let mut lines = self.log.lines().rev().map(str::trim).filter(is_its_own);
        // A screen ends with its input box, and the error is above that.
        let limit = |row: &&str| matches!(self.why, TurnFailureKind::Limit { .. }) && Limit::is_shown_by(row);
        let error = |line: &&str| line.to_lowercase().starts_with("error");
        lines.clone().find(limit).or_else(|| lines.clone().find(error)).or(lines.next())
    }
}

impl TurnFailureKind {
    /// Whether it cut short an agent that had done nothing wrong, and that can go on where it was.
    pub fn leaves_a_conversation(&self) -> bool {
        matches!(
            self,
            Self::Limit { .. } | Self::Budget | Self::Stopped | Self::LeftChecks | Self::HostLost { .. }
        )
    }

    /// Whether the machine or the repository is at fault, so that any other ship would fare the same.
    pub fn is_the_machines(&self) -> bool {
        matches!(self, Self::NotStarted { .. } | Self::DiskFull | Self::CannotCommit)
    }
}

impl From<&Receipt> for Fault {
    fn from(receipt: &Receipt) -> Self {
        Self::Check {
            command: receipt.command.clone(),
            ending: receipt.ending,
            changed: receipt.changed.iter().take(100).cloned().collect(),
            receipt: receipt.id.clone(),
            ruling: receipt.ruling.clone(),
        }
    }
}

impl Fault {
    /// What was concluded from the tests, if it is a check's.
    pub fn ruling(&self) -> Option<&Ruling> {
        if let Self::Check { ruling, .. } = self { ruling.as_ref() } else { None }
    }

    /// Whether it is a check that would have passed, had it changed no file.
    pub fn is_only_untidy(&self) -> bool {
        matches!(self, Self::Check { ending: Ending::Exited(0), changed, ruling: None, .. } if !changed.is_empty())
    }

    /// Whether it came from the project's set-up or its hooks, and not from a check or a merge.
    pub fn is_in_tooling(&self) -> bool {
        matches!(
            self,
            Self::Setup { .. } | Self::Checkout { .. } | Self::Commit { .. } | Self::Message { .. }
        )
    }

    /// Whether that tooling had to be ended.
    pub fn is_a_hang(&self) -> bool {
        matches!(
            self,
            Self::Setup { ending: Ending::TimedOut, .. }
                | Self::Checkout { hung: true, .. }
                | Self::Commit { hung: true, .. }
        )
    }
}

impl Halt {
    /// Whether no ship may start meanwhile, as it could not work, or would build on a target that is in doubt.
    pub fn stops_ships(&self) -> bool {
        match self {
            Self::TargetFails { fault, .. } => fault.is_in_tooling(),
            Self::Hung { .. } | Self::Starts { .. } | Self::Unreviewed { .. } | Self::Lost { .. } => true,
            Self::CheckedOut { .. }
            | Self::TargetKeepsMoving { .. }
            | Self::Error { .. }
            | Self::Words(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::LimitKind;

    #[test]
    fn a_limit_on_a_screen_is_quoted_and_not_the_last_row() {
        let screen = include_str!("../../../tests/fixtures/screens/gemini-usage-limit.txt");
        let line =
            TurnFailure::new(TurnFailureKind::Limit { limit: LimitKind::Usage.into() }, screen.to_owned())
                .line();
        assert!(line.contains("Usage limit reached for"), "{line}");
    }
}
