//! Why a task moved, or a team paused or ended. The journal keeps these, and they are worded only here.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::findings::Origin;
use super::governance::{Award, Case};
use super::{Duty, Fault, Status, TaskId, TurnFailure, Verdict};
use crate::base::text::{clip, commas, count};
use crate::flags::Kind;

/// Why a task has its status, or a team ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Reason {
    Released {
        by: String,
    },
    OwnerExited {
        owner: String,
    },
    Reassigned,
    Amended,
    Disputed {
        words: String,
    },
    DependsOn {
        task: TaskId,
    },
    /// Whoever works on it has a question.
    Asked {
        words: String,
        options: Vec<String>,
    },
    /// It has turned out to need these first.
    Waits {
        tasks: Vec<TaskId>,
        words: Option<String>,
    },
    CouncilRuled {
        words: String,
    },
    Undone,
    /// The Council gave it an order after it was submitted.
    Ordered,
    /// Its commits hold a secret, which its developer is to take out before anybody else is given them.
    Secret,
    MoreToReview,
    FindingsBecameTasks,
    Rejected {
        verdict: Verdict,
        score: u32,
        threshold: u32,
    },
    /// A finding that is not the developer's to answer.
    Routed {
        origin: Origin,
        finding: String,
    },
    RepeatedFinding {
        entries: Vec<String>,
    },
    RepeatedSubmission,
    TooManyLoops {
        loops: u32,
        last: Option<Box<Reason>>,
    },
    TooManyFixes {
        cycles: u32,
        last: Box<Reason>,
    },
    Held {
        fault: Fault,
    },
    /// No worktree could be made ready for judging it.
    Unfit {
        fault: Fault,
    },
    /// It had landed, and the target no longer holds it.
    Lost {
        target: String,
    },
    NoResult {
        duty: Duty,
        tries: u32,
        last: TurnFailure,
    },
    /// Nobody has accepted these flags. Once the Council has, it goes on to `then`.
    OpenFlags {
        kinds: Vec<Kind>,
        then: Status,
    },
    NoChange,
    Merged {
        is_whole: bool,
    },
    Closed,
    BeforeTheInspector {
        case: Case,
    },
    InspectorRuled {
        verdict: Award,
        evidence: String,
        sent_back: bool,
    },
    InspectorEscalated {
        case: Option<Case>,
        evidence: String,
    },
    LowScore {
        score: u32,
    },
    GateFailed {
        failures: Vec<super::gate::Failure>,
    },
    /// One of the others, and what the caller said besides.
    Explained {
        reason: Box<Reason>,
        words: String,
    },
    /// Somebody's own words, or a sentence in a journal from before reasons had kinds.
    #[serde(untagged)]
    Words(String),
}

/// Why a team is paused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Pause {
    Asked {
        words: String,
    },
    Echo {
        task: TaskId,
    },
    Dispatches {
        most: u32,
    },
    Tokens {
        most: u64,
        used: u64,
    },
    /// As [`crate::team::store::compat`] finds it in an older journal.
    #[serde(untagged)]
    Words(String),
}

/// Another task that keeps one from starting, and where that stands.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("it depends on {0}, which is {1}")]
    Dependency(TaskId, Status),
    #[error("it touches the same files as {0}, which is {1}")]
    Overlap(TaskId, Status),
}

impl Reason {
    /// The reason on one line, in at most `chars`.
    pub fn clipped(&self, chars: usize) -> String {
        clip(&self.to_string(), chars)
    }
}

impl Pause {
    /// Whether a limit of a governed run caused it.
    pub fn is_budget(&self) -> bool {
        matches!(self, Self::Dispatches { .. } | Self::Tokens { .. })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Released { by } => write!(f, "released by {by}"),
            Self::OwnerExited { owner } => write!(f, "its owner, {owner}, has exited"),
            Self::Reassigned => f.write_str("it was reassigned"),
            Self::Amended => f.write_str("it was amended after it was submitted"),
            Self::Disputed { words } => write!(f, "its review is disputed: {words}"),
            Self::DependsOn { task } => write!(f, "it depends on {task}"),
            Self::Asked { words, options } => {
                f.write_str(words)?;
                options.iter().zip(1..).try_for_each(|(option, number)| write!(f, " ({number}) {option}"))
            }
            Self::Waits { tasks, words } => {
                write!(f, "it waits for {}", commas(tasks))?;
                words.iter().try_for_each(|words| write!(f, ": {words}"))
            }
            Self::CouncilRuled { words } => write!(f, "The Council ruled: {words}"),
            Self::Undone => f.write_str("it had landed, and was reverted"),
            Self::Ordered => f.write_str("it was given an order after it was submitted"),
            Self::Secret => f.write_str("sent back unreviewed, to take a secret out of its commits"),
            Self::MoreToReview => f.write_str("there is more work to review"),
            Self::FindingsBecameTasks => f.write_str("its findings became tasks"),
            Self::Rejected { verdict, score, threshold } => {
                write!(f, "sent back: {verdict}, with a score of {score} against {threshold}")
            }
            Self::Routed { origin, finding } => write!(f, "a fault of the {origin}: {}", clip(finding, 200)),
            Self::RepeatedFinding { entries } => write!(f, "echo: a finding repeats {}", commas(entries)),
            Self::RepeatedSubmission => {
                f.write_str("echo: the rejected content was submitted again, with much the same handoff")
            }
            Self::TooManyLoops { loops, last } => {
                write!(f, "it was sent back {}", count(*loops as usize, "time"))?;
                last.iter().try_for_each(|last| write!(f, ", and last {last}"))
            }
            Self::TooManyFixes { cycles, last } => {
                write!(
                    f,
                    "its phase has had {}, and then it was {last}",
                    count(*cycles as usize, "fix cycle")
                )
            }
            Self::Merged { is_whole: true } => f.write_str("its pull request was merged"),
            Self::Merged { .. } => f.write_str("its pull request was merged without its latest fix"),
            Self::Closed => f.write_str("its pull request was closed, and its work is not upstream"),
            Self::Held { fault: fault @ Fault::Feedback { .. } } => write!(f, "sent back: {fault}"),
            Self::Held { fault } => write!(f, "held at landing: {fault}"),
            Self::Unfit { fault } => write!(f, "sent back unreviewed, since with its change {fault}"),
            Self::Lost { target } => write!(f, "it had landed, and {target} no longer holds it"),
            Self::NoResult { duty, tries, last } => {
                write!(f, "its ship did not {} it in {tries} tries; last it {}", duty.verb(), last.line())
            }
            Self::OpenFlags { kinds, .. } => {
                write!(f, "it is flagged {}, and nobody has accepted that", commas(kinds))
            }
            Self::NoChange => f.write_str("it was done with no change"),
            Self::BeforeTheInspector { case } => {
                write!(f, "the inspector is to rule on a {}: {}", case.matter, clip(&case.claim, 200))
            }
            Self::InspectorRuled { verdict, evidence, sent_back } => {
                write!(
                    f,
                    "{}The inspector ruled, {verdict}: {evidence}",
                    if *sent_back { "sent back. " } else { "" }
                )
            }
            Self::InspectorEscalated { case, evidence } => {
                let case = case.as_ref().map(|case| format!("{} ({})", case.matter, clip(&case.claim, 300)));
                write!(f, "the inspector cannot settle a {}: {evidence}", case.unwrap_or_default())
            }
            Self::LowScore { score } => write!(f, "Its score of {score} keeps the team's gate shut."),
            Self::GateFailed { failures } => f.write_str(&super::gate::list(failures)),
            Self::Explained { reason, words } => write!(f, "{reason}: {words}"),
            Self::Words(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Asked { words } | Self::Words(words) => f.write_str(words),
            Self::Echo { task } => write!(f, "an echo in {task}"),
            Self::Dispatches { most } => write!(f, "its limit of {most} dispatches is reached"),
            Self::Tokens { most, used } => {
                write!(f, "its budget of {most} model tokens is spent: {used} were used")
            }
        }
    }
}
