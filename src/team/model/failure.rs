//! What can go wrong under the dispatcher: with a ship's turn, with a commit, or with the whole run.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Duty, Feedback, TaskId};
use crate::base::host::HostName;
use crate::base::text::{clip, some};
use crate::checks::{Ending, ReceiptId};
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
    /// An error of the machine's, or a sentence in a journal from before halts had kinds.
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

    /// The cause, with the line of the log that says the most.
    pub fn line(&self) -> String {
        self.telling_line().map_or(self.why.to_string(), |line| format!("{}: {}", self.why, clip(line, 200)))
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

impl Fault {
    /// Whether it came from the project's set-up or its hooks, and not from a check or a merge.
    pub fn is_in_tooling(&self) -> bool {
        matches!(self, Self::Setup { .. } | Self::Checkout { .. } | Self::Commit { .. })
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
            Self::CheckedOut { .. } | Self::TargetKeepsMoving { .. } | Self::Words(_) => false,
        }
    }

    /// What is put to the Council.
    pub fn question(&self) -> String {
        match self {
            Self::Unreviewed { .. } => format!(
                "The run has stopped: {self}\nApprove to keep that and go on, or take it off the branch and resume."
            ),
            Self::Lost { .. } => format!(
                "The run has stopped: {self}\nApprove to land that again; first defer what you meant to drop."
            ),
            Self::Starts { .. } => format!("No ship can work: {self}\nApprove once that is put right."),
            _ => format!("Nothing can land: {self}\nApprove once that is put right."),
        }
    }
}

impl fmt::Display for TurnFailureKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited { code: Some(code), duty } => {
                write!(f, "exited with code {code} and did not {}", duty.verb())
            }
            Self::Exited { code: None, duty } => write!(f, "died and did not {}", duty.verb()),
            Self::Limit { limit } => write!(f, "met {limit}"),
            Self::Protocol { fault } => fault.fmt(f),
            Self::Governor { seen } => write!(f, "was stopped by the governor, as {seen}"),
            Self::Overdue { deadline } => {
                write!(f, "passed its deadline of {}", humantime::format_duration(*deadline))
            }
            Self::Idle { nudges } => write!(f, "sat idle through {nudges} nudges"),
            Self::NotStarted { .. } => f.write_str("could not be started"),
            Self::Budget => f.write_str("was stopped, as the budget was spent"),
            Self::Stopped => f.write_str("was stopped by the Council"),
            Self::LeftChecks => f.write_str("left while its checks ran"),
            Self::HostLost { host } => write!(f, "was lost with {host}"),
            Self::DiskFull => f.write_str("met a full disk"),
            Self::CannotCommit => f.write_str("could not commit"),
            Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Check { command, ending, changed, receipt } => {
                write!(
                    f,
                    "the check `{}` {} (receipt {receipt})",
                    clip(command, 200),
                    ending.outcome(changed)
                )
            }
            Self::Hidden { number, task, ending } => {
                let whose = task.as_ref().map_or("the plan", TaskId::as_str);
                write!(f, "hidden check {number} of {whose} {}", ending.outcome(&[]))
            }
            Self::Setup { command, ending } => {
                write!(f, "the setup command `{}` {}", clip(command, 200), ending.outcome(&[]))
            }
            Self::Checkout { said, .. } => write!(f, "no worktree could be checked out: {}", clip(said, 400)),
            Self::Commit { said, .. } => write!(f, "no commit could be made: {}", clip(said, 400)),
            Self::HookEdits { files } => {
                write!(f, "a commit hook changed what was reviewed: {}", some(files, 20))
            }
            Self::Conflict { files } => write!(f, "conflicts in {}", some(files, 20)),
            Self::Carries { task, commit } => write!(
                f,
                "it holds {}, a commit of {task} that has not passed review; rebase it out",
                commit.short()
            ),
            Self::Feedback { feedback, .. } => {
                let mut each = Vec::from_iter(feedback.iter().map(Feedback::to_string));
                each.dedup();
                write!(f, "on its pull request, {}", some(&each, 5))
            }
            Self::Unmergeable { said: words } | Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TargetFails { target, fault } => write!(f, "the target {target} is red by itself: {fault}"),
            Self::Hung { fault } => fault.fmt(f),
            Self::CheckedOut { target, root, said } => write!(
                f,
                "{target} is checked out at {}, and git would not update it: {}",
                root.display(),
                clip(said, 400)
            ),
            Self::TargetKeepsMoving { target, times } => {
                write!(f, "{target} moved during the checks {times} times in a row")
            }
            Self::Starts { task, last } => {
                write!(f, "the ship of {task} {}: {}", last.why, clip(&last.log, 400))
            }
            Self::Unreviewed { target, commits } => {
                let each = commits.iter().map(|each| format!("{} (from {})", each.commit.short(), each.task));
                write!(
                    f,
                    "{target} has gained work that has not passed review: {}",
                    some(&Vec::from_iter(each), 10)
                )
            }
            Self::Lost { target, tasks } => {
                write!(f, "{target} no longer holds {}, which had landed", some(tasks, 10))
            }
            Self::Words(words) => f.write_str(words),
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
