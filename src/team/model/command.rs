//! What can be asked of a team. A command carries every fact that its rule needs from outside, so
//! that deciding it is pure and can be done again in an audit.

use serde::{Deserialize, Serialize};

use super::findings::{Finding, Origin};
use super::{
    Assignee, Charter, Proof, Role, RunConfig, RunEvent, Seat, SeatName, Submission, TaskId, TaskSpec,
    TeamId, Verdict,
};
use crate::base::host::HostName;
use crate::decision::DecisionId;
use crate::hub::queue::Key;
use crate::mail::{Label, MessageId};
use crate::unit::Party;

/// What can be asked of a team. Each carries all that had to be observed, so it can be decided again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    Form {
        charter: Box<Charter>,
        seats: Vec<Seat>,
        tasks: Vec<TaskSpec>,
        #[serde(rename = "commission")]
        run_config: Option<Box<RunConfig>>,
    },
    /// `gone` are the seats whose holders have exited.
    Enroll {
        unit: Party,
        role: Role,
        manager: bool,
        gone: Vec<SeatName>,
    },
    /// `open` are this team's sub-teams that have not dissolved.
    Delegate {
        child: TeamId,
        open: Vec<TeamId>,
    },
    Pause {
        reason: String,
    },
    Resume,
    /// With `adopt`, a task that exists takes on the definition given.
    Add {
        tasks: Vec<TaskSpec>,
        adopt: bool,
    },
    Assign {
        task: TaskId,
        to: Assignee,
    },
    Amend {
        task: TaskId,
        change: Amendment,
        reason: Option<String>,
    },
    Request {
        title: String,
    },
    /// With no task, the first that is ready for the caller.
    Claim {
        task: Option<TaskId>,
    },
    Release {
        task: TaskId,
        reason: Option<String>,
    },
    /// Releases the claims of these seats, whose holders have exited.
    Reap {
        gone: Vec<SeatName>,
    },
    /// `options` are the answers that whoever asks can think of.
    Block {
        task: TaskId,
        reason: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        options: Vec<String>,
    },
    /// Puts a task back until those that it turns out to need are complete.
    Wait {
        task: TaskId,
        after: Vec<TaskId>,
        reason: Option<String>,
    },
    Unblock {
        task: TaskId,
        reason: Option<String>,
    },
    Dispute {
        task: TaskId,
        reason: String,
    },
    Retry {
        task: TaskId,
        reason: Option<String>,
    },
    Defer {
        task: TaskId,
        reason: String,
    },
    /// `uncommitted` are the files in which the worktree differs from the commit.
    Submit {
        task: TaskId,
        submission: Box<Submission>,
        uncommitted: Vec<String>,
    },
    /// `fail` is whether they were seen to fail on the target.
    SubmitTests {
        task: TaskId,
        tests: Box<super::TestsFirst>,
        fail: bool,
    },
    DisputeTests {
        task: TaskId,
        reason: String,
    },
    Review(Box<Judgement>),
    /// Each flag's number, and the reason.
    AcceptFlags {
        task: TaskId,
        accepts: Vec<(usize, String)>,
    },
    Accept {
        task: TaskId,
    },
    Resolve {
        task: TaskId,
        ruling: String,
    },
    Note {
        task: Option<TaskId>,
        wrong: String,
        avoid: Option<String>,
        origin: Option<Origin>,
        resolves: Option<String>,
    },
    /// The Council's order to whoever works on the task, now or later.
    Tell {
        task: TaskId,
        words: String,
    },
    /// The Council's order to every task, also those that are yet to be added.
    TellAll {
        words: String,
    },
    /// The Council's answer to a [`super::Question`]. `open` are the sub-teams that have not dissolved.
    Answer {
        question: DecisionId,
        answer: Answer,
        open: Vec<TeamId>,
    },
    Post(MailFacts),
    Relayed(Box<Relayed>),
    #[serde(rename = "step")]
    Run(RunEvent),
    Gov(super::governance::GovCommand),
    /// `forced` is the reason for forcing it.
    Dissolve {
        forced: Option<String>,
        open: Vec<TeamId>,
    },
}

/// What the Council says when it is asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Approve,
    Deny,
    Words(String),
}

/// A command that a ship gave on another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relayed {
    pub host: HostName,
    /// However often it comes, it is decided once.
    pub key: Key,
    /// The turn that the ship was on.
    pub turn: u32,
    pub command: Command,
}

/// A reviewer's or a tester's word on a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub task: TaskId,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub unmet: Vec<usize>,
    /// The commit in which the evidence was looked up.
    pub pinned: Option<crate::git::Commit>,
    /// A criterion's number, its receipt, and whether the caller ran that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<(usize, Proof, bool)>,
    /// The number of each flag that it accepts, and the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepts: Vec<(usize, String)>,
}

/// What to change about a task. What is `None` stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub title: Option<String>,
    pub description: Option<String>,
    pub criteria: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden_checks: Option<Vec<String>>,
    pub touches: Option<Vec<String>>,
    pub after: Option<Vec<TaskId>>,
}

/// A message between insiders, as far as the rules care.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MailFacts {
    pub message: MessageId,
    pub to: Vec<Party>,
    pub thread: Label,
    pub reply_to: Option<MessageId>,
    pub requires_action: bool,
}
