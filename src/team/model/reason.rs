//! Why a task moved, or a team paused or ended. The journal keeps these.

use serde::{Deserialize, Serialize};

use super::findings::Origin;
use super::governance::{Award, Case};
use super::{Duty, Fault, Status, TaskId, TurnFailure, Verdict};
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
    /// A sentence in a journal from before pauses had kinds.
    #[serde(untagged)]
    Words(String),
}

/// Another task that keeps one from starting, and where that stands.
#[derive(Debug, PartialEq)]
pub enum Obstacle {
    Dependency(TaskId, Status),
    /// It touches the same files.
    Overlap(TaskId, Status),
}

impl Pause {
    /// Whether a limit of a governed run caused it.
    pub fn is_budget(&self) -> bool {
        matches!(self, Self::Dispatches { .. } | Self::Tokens { .. })
    }
}
