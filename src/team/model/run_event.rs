//! What the dispatcher and the lander record.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Choice, Concern, Duty, Fault, Halt, Race, Resolved, Revision, RunConfig, SeatName, TaskId, TurnFailure,
};
use crate::base::host::HostName;
use crate::flags::Findings;
use crate::forge::pulls::Address;
use crate::git::Commit;
use crate::hub::queue::Key;

/// What the dispatcher and the lander record. Each is asked for as a command and kept as an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum RunEvent {
    #[serde(rename = "commissioned")]
    Configured(Box<RunConfig>),
    #[serde(rename = "posted")]
    Dispatched {
        task: TaskId,
        duty: Duty,
        seat: SeatName,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        choice: Option<Choice>,
    },
    /// Its runner has used up its attempts, and the next of the role's list takes over.
    Exhausted {
        task: TaskId,
        duty: Duty,
    },
    /// A probe has got through to the runner of this name.
    Reached {
        runner: String,
    },
    /// The Council has stopped one task, or with none the whole run.
    Stopped {
        task: Option<TaskId>,
    },
    /// The Council has had a landed task reverted.
    Undone {
        task: TaskId,
    },
    Revised(Box<Revision>),
    Asked(Concern),
    /// The question of this number was approved, or else is moot.
    Settled {
        number: u32,
        approved: bool,
    },
    /// The dispatcher did not run for so long, as when the machine sleeps.
    Slept {
        span: Duration,
    },
    #[serde(rename = "setBack")]
    TurnFailed {
        task: TaskId,
        duty: Duty,
        #[serde(rename = "setback")]
        failure: TurnFailure,
    },
    Nudged {
        task: TaskId,
        duty: Duty,
    },
    Stalled {
        task: TaskId,
        duty: Duty,
        why: Option<String>,
    },
    /// The extra check runs for this commit have been made.
    Tried {
        task: TaskId,
        commit: Commit,
        #[serde(flatten)]
        findings: Findings,
    },
    /// This commit changes nothing, so its task is done without landing.
    Unchanged {
        task: TaskId,
        commit: Commit,
    },
    Landed {
        task: TaskId,
        commit: Commit,
        target: String,
        /// The commit on the target that brought it there.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<Commit>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        resolved: Vec<Resolved>,
    },
    /// This commit is in the task's pull request, whose branch is now at `head`.
    Proposed {
        task: TaskId,
        commit: Commit,
        address: Address,
        head: Commit,
    },
    /// The task's work is now at `head`, with the upstream merged in, and perhaps in another pull request.
    Restacked {
        task: TaskId,
        address: Address,
        head: Commit,
    },
    /// These checks of its pull request have not ended well, and are for the person to see.
    Noticed {
        task: TaskId,
        notices: Vec<super::Notice>,
    },
    /// Its pull request has been checked together with this commit of the upstream.
    Rechecked {
        task: TaskId,
        upstream: Commit,
    },
    /// Somebody has merged its pull request, with all of its work or before the last of that was pushed.
    Merged {
        task: TaskId,
        result: Option<Commit>,
        is_whole: bool,
    },
    /// Its pull request has ended, and its work is not upstream.
    Closed {
        task: TaskId,
    },
    Held {
        task: TaskId,
        commit: Commit,
        why: Fault,
        log: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        race: Option<Race>,
    },
    /// This commit is not worth judging: it conflicts with the target, or no worktree of it can be made ready.
    Unfit {
        task: TaskId,
        commit: Commit,
        why: Fault,
        log: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        race: Option<Race>,
    },
    /// The events before this one came of the command with this key, which that ship gave on another machine.
    Relayed {
        task: TaskId,
        duty: Duty,
        key: Key,
    },
    /// A submission from this host came after its task had gone on, and is kept as this branch.
    Late {
        task: TaskId,
        host: HostName,
        branch: String,
    },
    /// The repository was moved, and is here now.
    Relocated {
        repository: PathBuf,
        checkout: PathBuf,
    },
    /// Nothing can land, through no task's fault.
    Halted {
        why: Halt,
        log: String,
    },
}
