//! A task's own pull request. The task stays `passed` while that is open, and is complete once it is merged.

use serde::{Deserialize, Serialize};

use super::{Status, Task, Team};
use crate::forge::pulls::Address;
use crate::git::Commit;

/// What a task knows of its pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub address: Address,
    /// The submission that was last pushed, and the commit that it became.
    pub holds: Commit,
    pub head: Commit,
    /// What has gone back to the task already.
    pub heard: Vec<Feedback>,
    pub notices: Vec<Notice>,
    /// The upstream's commit with which it was last checked, after another of the run's was merged.
    pub checked_on: Option<Commit>,
    pub is_closed: bool,
    pub merged_as: Option<Commit>,
    /// Files, insertions and deletions, over all that was pushed.
    pub stat: (usize, usize, usize),
    /// Its task's, when it was last pushed.
    score: Option<u32>,
    loops: u32,
}

/// One reason why a pull request goes back to its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Feedback {
    Failed {
        head: String,
        checks: Vec<String>,
    },
    Conflict {
        head: String,
    },
    /// It passes by itself, and fails with what has been merged since.
    Clash {
        head: String,
    },
    Remark {
        id: String,
        by: String,
    },
}

/// A check that has not ended well, and that does not send its task back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub check: String,
    pub kind: NoticeKind,
}

/// Why that is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum NoticeKind {
    Optional,
    FailsOnBase,
    Cancelled,
    NotStarted,
    AwaitsApproval,
}

impl NoticeKind {
    /// Whether the check has failed, through no fault of the task's.
    pub fn is_an_excuse(self) -> bool {
        matches!(self, Self::Optional | Self::FailsOnBase)
    }
}

impl Feedback {
    /// Whether the pull request has to take in the upstream.
    pub fn needs_upstream(&self) -> bool {
        matches!(self, Self::Conflict { .. } | Self::Clash { .. })
    }
}

impl PullRequest {
    /// A commit goes back once for its checks, however many more of them fail.
    pub fn has_heard(&self, feedback: &Feedback) -> bool {
        self.heard.iter().any(|earlier| match (earlier, feedback) {
            (Feedback::Failed { head: before, .. }, Feedback::Failed { head, .. }) => before == head,
            _ => earlier == feedback,
        })
    }
}

impl Task {
    /// Its pull request, while that is to be followed.
    pub fn open_pull(&self) -> Option<&PullRequest> {
        self.pull.as_ref().filter(|pull| !pull.is_closed && !self.status.is_done())
    }

    /// Whether all its work is in a pull request, and waits only for a person to merge that.
    pub fn is_proposed(&self) -> bool {
        let is_current =
            |pull: &PullRequest| self.submission.as_ref().is_some_and(|work| work.commit == pull.holds);
        self.status == Status::Passed && self.open_pull().is_some_and(is_current)
    }

    pub(super) fn propose(&mut self, holds: Commit, address: Address, head: Commit) {
        let earlier = self.pull.take().filter(|pull| pull.address == address);
        let is_as_before = earlier.as_ref().is_some_and(|pull| pull.head == head);
        // A turn that has changed nothing is no loop.
        self.loops = earlier.as_ref().filter(|_| is_as_before).map_or(self.loops, |pull| pull.loops);
        let (heard, (files, added, removed), checked_on) =
            earlier.map(|pull| (pull.heard, pull.stat, pull.checked_on)).unwrap_or_default();
        let (more, (plus, minus)) = self
            .change_summary()
            .map(|change_summary| (change_summary.files, change_summary.lines))
            .unwrap_or_default();
        for each in self.versions.iter_mut().filter(|each| each.commit == holds) {
            each.landed_as = Some(head.clone());
        }
        let (stat, score) = ((files.max(more), added + plus, removed + minus), self.score);
        self.pull = Some(PullRequest {
            address,
            holds,
            head,
            heard,
            notices: Vec::new(),
            checked_on,
            is_closed: false,
            merged_as: None,
            stat,
            score,
            loops: self.loops,
        });
    }

    /// What was merged is what had passed, whatever has been said of a later fix.
    pub(super) fn settle_merge(&mut self, target: Option<String>, result: Option<Commit>) {
        let Some(pull) = &mut self.pull else { return };
        (self.landed, self.score, self.loops, pull.merged_as) = (target, pull.score, 0, result);
    }
}

impl Team {
    /// Whether each of its tasks gets a pull request.
    pub fn pulls_each(&self) -> bool {
        self.run_config.as_ref().is_some_and(|run| run.pull_each)
    }

    /// The nearest pull requests that `task` builds on, past any task that changed nothing.
    pub fn foundations(&self, task: &Task) -> Vec<(&Task, &PullRequest)> {
        let nearest = self.dependencies(task, |other| other.pull.is_none());
        nearest.into_iter().filter_map(|other| Some((other, other.pull.as_ref()?))).collect()
    }

    /// The tasks whose pull requests are to be followed.
    pub fn open_pulls(&self) -> impl Iterator<Item = (&Task, &PullRequest)> {
        self.tasks
            .unfinished()
            .filter(|_| self.ended.is_none())
            .filter_map(|task| Some((task, task.open_pull()?)))
    }
}
