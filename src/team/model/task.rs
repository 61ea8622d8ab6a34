//! A task, and the one state machine that every task follows.

use serde::{Deserialize, Serialize};

use super::findings::Finding;
use super::governance::Case;
use super::{Acceptance, Assignment, Duty, Fault, Reason, Role, Seat, SeatName};
use crate::base::name::{digest, is_plain, name, words};
use crate::base::time::Time;
use crate::checks::{Receipt, ReceiptId};
use crate::flags::ChangeSummary;
use crate::git::{Commit, Content};
use crate::source;
use crate::unit::{Party, UnitId};

name!(
    /// A task's name within its team. Letter case does not matter.
    TaskId, "task id", "use up to 64 letters, digits, '.', '_' or '-', starting with a letter or digit",
    |text| is_plain(text, 64)
);

/// Stands between a task's id and the number of its follow-up.
const FOLLOW_UP: &str = "-f";

impl Default for TaskId {
    fn default() -> Self {
        Self::numbered('T', 1)
    }
}

impl TaskId {
    /// The review of the whole change.
    pub fn last() -> Self {
        Self("FINAL".to_owned())
    }

    pub(in crate::team) fn numbered(prefix: char, number: usize) -> Self {
        Self(format!("{prefix}{number}"))
    }

    /// The id of its follow-up of this number.
    pub fn follow_up(&self, number: usize) -> Self {
        Self(format!("{:.56}{FOLLOW_UP}{number}", self.0))
    }

    /// Whether it is the review of the whole change, which has no work of its own.
    pub fn is_final(&self) -> bool {
        self.0.eq_ignore_ascii_case("FINAL")
    }

    pub fn key(&self) -> String {
        self.0.to_lowercase()
    }
}

words! {
    /// Where a task stands.
    #[derive(Default)]
    Status {
        #[default]
        Pending = "pending",
        WritingTests = "writing_tests",
        InProgress = "in_progress",
        InReview = "in_review",
        InTest = "in_test",
        Passed = "passed",
        Complete = "complete",
        Blocked = "blocked",
        Deferred = "deferred",
        Locked = "locked",
    }
}

impl Status {
    /// Every move that an ordinary task can make. A further stage is a status and its lines here.
    pub fn may_become(self, next: Self) -> bool {
        use Status::*;
        match self {
            Pending => matches!(next, WritingTests | InProgress | Blocked | Deferred),
            WritingTests => matches!(next, Pending | Blocked | Deferred),
            InProgress => matches!(next, Pending | InReview | Blocked | Deferred | Locked),
            InReview => matches!(next, InProgress | InTest | Passed | Blocked | Deferred | Locked),
            InTest => matches!(next, InProgress | Passed | Blocked | Deferred | Locked),
            Passed => matches!(next, InProgress | Complete | Deferred | Locked),
            Complete => matches!(next, InProgress | Passed | Locked | Deferred),
            Blocked => !matches!(next, Complete | Blocked),
            Locked => !matches!(next, Complete | Locked),
            Deferred => next == Pending,
        }
    }

    /// Whether review has let it through.
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Passed | Self::Complete)
    }

    /// Whether nothing more is to be done about it.
    pub fn is_done(self) -> bool {
        matches!(self, Self::Complete | Self::Deferred)
    }
}

words! {
    /// What a reviewer concludes.
    Verdict { Pass = "pass", Warn = "warn", Block = "block" }
}

/// Who may claim a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Assignee {
    Role(Role),
    Seat(SeatName),
}

/// What is asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskSpec {
    pub id: TaskId,
    pub title: String,
    pub description: Option<String>,
    pub assigned_to: Option<Assignee>,
    pub depends_on: Vec<TaskId>,
    pub touches: Vec<String>,
    pub criteria: Vec<String>,
    pub checks: Vec<String>,
    /// These run when it lands, and no member is shown them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_checks: Vec<String>,
    pub phase: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<super::budget::Budget>,
    /// The issue that it closes. Its words are then a third party's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<u64>,
    /// The standing instructions that cover it, besides the team's. They are no part of what is asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
    /// The digest of the list's item that it stands for, if a planner has added to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
}

/// A task, and all that has happened to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub spec: TaskSpec,
    pub status: Status,
    /// Why it is in that status, where there is more to say.
    pub reason: Option<Reason>,
    pub owner: Option<SeatName>,
    /// Everyone who has ever claimed it, none of whom may judge it.
    pub authors: Vec<UnitId>,
    /// Set if it begins with a tester's turn.
    pub tests_first: Option<super::TestsFirst>,
    pub submission: Option<Box<Submission>>,
    /// The latest judgement of that submission, which is the tester's if it has been `tested`.
    pub review: Option<Box<Review>>,
    pub tested: bool,
    /// The receipt to which the tester last tied each criterion.
    pub trace: Vec<(usize, Proof)>,
    pub case: Option<Case>,
    pub score: Option<u32>,
    /// How often it has been sent back since the last ruling.
    pub loops: u32,
    /// The status that it came from, unless it has been amended since.
    pub(in crate::team) before: Option<Status>,
    /// How often it has been blocked or locked.
    pub(in crate::team) stops: u32,
    /// The Council's latest words on it.
    pub ruling: Option<String>,
    /// What was asked when it was last blocked, which those words may answer.
    pub asked: Option<Reason>,
    /// Whether its last move raised a [`super::Question`].
    pub(in crate::team) asks_the_council: bool,
    /// The tasks that it has stepped back for since it was last submitted.
    pub waited_for: Vec<TaskId>,
    pub assignments: Vec<Assignment>,
    /// Why its submission could not land or be judged, and the log that shows it.
    pub held: Option<(Fault, String)>,
    /// Every commit that was ever submitted for it, the latest last.
    pub versions: Vec<Version>,
    /// Every flag that has been accepted, on this submission or an earlier one.
    pub acceptances: Vec<Acceptance>,
    /// The dependency whose reviewed commit it was started on, before that had landed; and the commit.
    pub foundation: Option<(TaskId, Commit)>,
    /// Whether it was begun before the run's tasks last changed. It may lack work that the plan now takes as done.
    pub predates_the_plan: bool,
    /// Whether the run's plan had it, and has it no longer, as when its item was ticked or deleted.
    pub has_left_the_plan: bool,
    /// Set if it has lost a race since it last landed.
    pub loss: Option<super::Loss>,
    /// The base and the commit of the last submission that passed review, unless that has landed.
    pub last_pass: Option<(Commit, Commit)>,
    /// The conflicts that its landing settled by itself.
    pub resolved: Vec<super::Resolved>,
    /// Whether it has been held for a conflict with the target.
    pub(super) has_conflicted: bool,
    /// What the Council has told whoever works on it, the oldest first.
    pub orders: Vec<String>,
    /// How many of those were there when its developer was last given it, and so were in the brief.
    pub orders_briefed: usize,
    /// When it was first claimed.
    pub claimed_at: Option<Time>,
    /// The Council has stopped it, until the run is next resumed.
    pub stopped: bool,
    /// The branch on which it has landed.
    pub landed: Option<String>,
    pub pull: Option<super::PullRequest>,
}

/// One commit that was submitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Its place among all the submissions of the team.
    pub number: usize,
    pub commit: Commit,
    pub base: Option<Commit>,
    pub by: Party,
    pub handoff: String,
    /// The commit on the target that brought it there.
    pub landed_as: Option<Commit>,
}

/// Work that is handed in, with the proof that its checks passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Submission {
    pub by: Party,
    pub commit: Commit,
    /// The newest commit that it shared with the run's target, so that the work is what came after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Commit>,
    pub branch: Option<String>,
    pub content: Content,
    pub handoff: String,
    pub proofs: Vec<Proof>,
    /// Absent where there was nothing to compare it with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "survey")]
    pub change_summary: Option<ChangeSummary>,
    /// How many of the task's orders its developer had been shown.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub orders_heard: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// What the rules need to know of a receipt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub receipt: ReceiptId,
    pub command: String,
    /// As [`Receipt::command_hash`].
    #[serde(default, rename = "commandHash", skip_serializing_if = "Option::is_none")]
    pub command_hash: Option<String>,
    pub content: Content,
    pub passed: bool,
    pub outcome: String,
}

/// One judgement of one submission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub by: Party,
    pub verdict: Verdict,
    pub score: u32,
    pub unmet: Vec<usize>,
    pub findings: Vec<Finding>,
    /// Whether it counts as a loop.
    pub rejected: bool,
    /// Whether there were earlier loops to compare it with.
    pub echo_checked: bool,
    pub echoes: usize,
    pub trail_entries: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<(usize, Proof)>,
}

impl From<&Receipt> for Proof {
    fn from(receipt: &Receipt) -> Self {
        Self {
            receipt: receipt.id.clone(),
            command: receipt.command.clone(),
            command_hash: receipt.command_hash.clone(),
            content: receipt.content.clone(),
            passed: receipt.passed(),
            outcome: receipt.outcome(),
        }
    }
}

impl TaskSpec {
    /// One with nothing but a title.
    pub fn new(id: TaskId, title: String) -> Self {
        Self { id, title, ..Self::default() }
    }
}

impl Task {
    pub(super) fn new(spec: TaskSpec) -> Self {
        Self { spec, ..Self::default() }
    }

    /// As its spec has it.
    pub fn id(&self) -> &TaskId {
        &self.spec.id
    }

    /// The answers that were offered with the question on which it is blocked.
    pub fn options(&self) -> &[String] {
        if let Some(Reason::Asked { options, .. }) = &self.reason { options } else { &[] }
    }

    /// What is to be done with it next, by a member.
    pub fn duty(&self) -> Option<Duty> {
        match self.status {
            _ if self.is_before_the_inspector() => Some(Duty::Inspect),
            Status::Pending | Status::WritingTests if self.awaits_tests() => Some(Duty::WriteTests),
            Status::Pending | Status::InProgress => Some(Duty::Develop),
            Status::InReview => Some(Duty::Review),
            Status::InTest => Some(Duty::Test),
            _ => None,
        }
    }

    /// Where its latest submission began, and that commit.
    pub fn change(&self) -> Option<(&Commit, &Commit)> {
        let work = self.submission.as_ref()?;
        Some((
            work.base.as_ref().or(self.change_summary().map(|change_summary| &change_summary.base))?,
            &work.commit,
        ))
    }

    /// The ship that is at work on it, or else the last that was sent to develop it.
    pub fn current_ship(&self) -> Option<&Party> {
        let at_work =
            self.assignments.iter().find(|assignment| assignment.state != super::AssignmentState::Over);
        at_work.or_else(|| self.assignment(Duty::Develop)).map(|assignment| &assignment.ship)
    }

    /// The versions that review has let through: the latest if it has passed, and any that has landed.
    pub fn reviewed_versions(&self) -> impl Iterator<Item = &Version> {
        let passed = self.versions.last().filter(|last| self.status.has_passed() && last.landed_as.is_none());
        self.versions.iter().filter(|version| version.landed_as.is_some()).chain(passed)
    }

    /// Whether being held for `fault` counts as a loop. A lost race does not, and nor does a first conflict where no race is on
    /// record, as with a pull request. Nor do people's comments, which come no faster than they are written.
    pub(in crate::team) fn is_charged_for(&self, fault: &Fault, race: Option<&super::Race>) -> bool {
        let is_a_remark = |each: &super::Feedback| matches!(each, super::Feedback::Remark { .. });
        let is_said = matches!(fault, Fault::Feedback { feedback, .. } if feedback.iter().all(is_a_remark));
        race.is_none() && !is_said && (self.has_conflicted || !self.is_overtaken_in(fault))
    }

    /// Whether `fault` is a conflict, or is that it holds an old commit of the dependency on which it was started.
    pub fn is_overtaken_in(&self, fault: &Fault) -> bool {
        match fault {
            Fault::Carries { task, .. } => self.foundation.as_ref().is_some_and(|(first, _)| first == task),
            Fault::Feedback { feedback, .. } => feedback.iter().all(super::Feedback::needs_upstream),
            _ => matches!(fault, Fault::Conflict { .. }),
        }
    }

    /// Whether it has been given an order since its latest submission was made.
    pub(in crate::team) fn has_new_order(&self) -> bool {
        self.submission.as_ref().is_some_and(|work| work.orders_heard < self.orders.len())
    }

    /// Whether it is assigned to `seat` or to its role.
    pub fn is_for(&self, seat: &Seat) -> bool {
        match &self.spec.assigned_to {
            Some(Assignee::Role(role)) => *role == seat.role,
            Some(Assignee::Seat(name)) => *name == seat.name,
            None => false,
        }
    }

    /// Whether the two may change the same file.
    pub fn overlaps(&self, other: &Task) -> bool {
        self.id() != other.id() && super::touches::overlap(&self.spec.touches, &other.spec.touches)
    }

    /// Whether a member is at work on it. The dispatcher looks after its own ships.
    pub fn is_held_by_hand(&self) -> bool {
        self.status == Status::InProgress && self.ship().is_none()
    }

    /// Whether work on it exists and is not complete, so that its files are spoken for.
    pub fn is_started(&self) -> bool {
        self.owner.is_some() && !self.status.is_done()
    }
}

impl TaskId {
    /// The one of `ids` that this is, or that alone begins with it; or else all that do. `T1` does not begin `T10`,
    /// nor its own follow-up.
    pub fn choose_among<'i>(&self, ids: impl Iterator<Item = &'i Self>) -> Result<&'i Self, Vec<&'i Self>> {
        let typed = self.key();
        let splits_a_number = |rest: &str| {
            typed.ends_with(|c: char| c.is_ascii_digit()) && rest.starts_with(|c: char| c.is_ascii_digit())
        };
        let is_a_follow_up =
            |rest: &str| rest.strip_prefix(FOLLOW_UP).is_some_and(|number| number.parse::<u32>().is_ok());
        let begun: Vec<_> = ids
            .filter(|id| {
                id.key()
                    .strip_prefix(&typed)
                    .is_some_and(|rest| !splits_a_number(rest) && !is_a_follow_up(rest))
            })
            .collect();
        match begun[..] {
            [only] => Ok(only),
            _ => begun.iter().copied().find(|id| id.key() == typed).ok_or(begun),
        }
    }
}

impl TaskSpec {
    /// Its id and a digest of what it asks for, by which a landed commit tells that it has been done. Who does
    /// it, after what, and which file listed it make no difference.
    pub fn stamp(&self) -> String {
        self.stamp_without(&[source::FILE_LABEL])
    }

    /// Every stamp under which it may have landed, the likeliest first: its own; that of a piece of its list that
    /// lacked the headings, or, if they are all that `tells_it_apart`, that from before it had a namesake; and one with the file's name, as stored commits have.
    pub fn stamps(&self, tells_it_apart: bool) -> Vec<String> {
        let headless =
            (!tells_it_apart).then(|| self.stamp_without(&[source::FILE_LABEL, source::HEADING_LABEL]));
        let alone = self.stamp().replacen(self.id.as_str(), &source::slug(&self.title), 1);
        let mut stamps: Vec<_> = [self.stamp()]
            .into_iter()
            .chain(headless.or(Some(alone)))
            .chain([self.stamp_without(&[])])
            .collect();
        stamps.dedup();
        stamps
    }

    /// The stamp of the task less the paragraphs that begin with one of `labels`.
    fn stamp_without(&self, labels: &[&str]) -> String {
        let Self { title, description, touches, criteria, checks, hidden_checks, .. } = self;
        let description = description.as_ref().and_then(|text| {
            let is_kept = |paragraph: &&str| {
                !labels.iter().chain([&source::ORDER_LABEL]).any(|label| paragraph.starts_with(label))
            };
            let kept: Vec<&str> = text.split("\n\n").filter(is_kept).collect();
            (!kept.is_empty()).then(|| kept.join("\n\n"))
        });
        let asked = serde_json::json!([title, description, touches, criteria, checks, hidden_checks]);
        format!("{} {:.12}", self.id, self.item.clone().unwrap_or_else(|| digest(asked.to_string())))
    }
}
