//! What can happen to a team, and what each happening does to its state.

use serde::{Deserialize, Serialize};

use super::governance::GovEvent;
use super::trail::TrailEntry;
use super::{
    Acceptance, Assignee, Charter, Note, OpenAction, Outcome, Pause, Reason, Review, RunEvent, Seat,
    SeatName, Status, Submission, Task, TaskId, TaskSpec, Team, TeamId, Version, gate,
};
use crate::base::time::Time;
use crate::mail::MessageId;
use crate::unit::{Party, UnitId};

/// One thing that happened. The journal is these, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Formed(Box<Charter>),
    Seated {
        seat: Seat,
        after: Option<Party>,
    },
    Delegated {
        seat: SeatName,
        child: TeamId,
    },
    Paused {
        reason: Pause,
    },
    Resumed,
    Added(Box<TaskSpec>),
    Amended(Box<TaskSpec>),
    Assigned {
        task: TaskId,
        to: Assignee,
    },
    Claimed {
        task: TaskId,
        seat: SeatName,
        unit: UnitId,
    },
    /// The only event that changes a status. A task that becomes pending has no owner.
    Moved {
        task: TaskId,
        to: Status,
        reason: Option<Reason>,
    },
    /// Its acceptance tests have been written, done without, or disputed.
    TestsSettled {
        task: TaskId,
        tests: Box<super::TestsFirst>,
    },
    Submitted {
        task: TaskId,
        submission: Box<Submission>,
    },
    Reviewed {
        task: TaskId,
        review: Box<Review>,
    },
    FlagAccepted {
        task: TaskId,
        acceptance: Acceptance,
    },
    Echoed {
        task: TaskId,
    },
    Ruled {
        task: TaskId,
        ruling: String,
    },
    Trailed(Box<TrailEntry>),
    Noted(Note),
    Revealed,
    ActionOpened(OpenAction),
    ActionClosed(MessageId),
    #[serde(rename = "step")]
    Run(RunEvent),
    Told {
        task: TaskId,
        words: String,
    },
    ToldAll {
        words: String,
    },
    Gov(GovEvent),
    CorrectionOpened {
        failures: Vec<gate::Failure>,
    },
    Dissolved {
        outcome: Outcome,
        reason: Option<Reason>,
    },
    /// An aborted run goes on.
    Reopened,
}

impl Event {
    pub(in crate::team) fn moved(task: &Task, to: Status, reason: impl Into<Option<Reason>>) -> Self {
        Self::Moved { task: task.id().clone(), to, reason: reason.into() }
    }
}

impl Team {
    /// Takes in what has happened.
    pub fn apply(&mut self, event: Event) {
        if let Some(mut run) = self.governance.take() {
            run.ledger.enter(self, &event);
            match event {
                Event::Paused { .. } | Event::Resumed => run.pausing = None,
                Event::Ruled { .. } => run.fixes = 0,
                _ => {}
            }
            self.governance = Some(run);
        }
        self.worked |= matches!(
            event,
            Event::Claimed { .. }
                | Event::Submitted { .. }
                | Event::Reviewed { .. }
                | Event::Moved { to: Status::Complete, .. }
        );
        let now = self.clock;
        match event {
            Event::Formed(charter) => self.charter = *charter,
            Event::Seated { seat, .. } => match self.seats.iter_mut().find(|known| known.name == seat.name) {
                Some(known) => *known = seat,
                None => self.seats.push(seat),
            },
            Event::Delegated { seat, child } => self.children.push((seat, child)),
            Event::Paused { reason } => self.paused = Some(reason),
            Event::Resumed => self.resume(),
            Event::Added(spec) => {
                self.backlog.retain(|note| !note.text.eq_ignore_ascii_case(&spec.title));
                let id = spec.id.clone();
                self.tasks.push(Task::new(*spec));
                self.call_for_tests(&id);
            }
            Event::Amended(spec) => {
                let id = spec.id.clone();
                self.change(&id, |task| (task.spec, task.before) = (*spec, None));
                self.call_for_tests(&id);
            }
            Event::TestsSettled { task, tests } => self.change(&task, |task| task.tests_first = Some(*tests)),
            Event::Assigned { task, to } => self.change(&task, |task| task.spec.assigned_to = Some(to)),
            Event::Claimed { task, seat, unit } => self.change(&task, |task| {
                task.owner = Some(seat);
                task.claimed_at.get_or_insert(now);
                task.orders_briefed = task.orders.len();
                task.authors.retain(|author| *author != unit);
                task.authors.push(unit);
            }),
            Event::Moved { task: id, to, reason } => {
                self.actions.retain(|action| action.task.as_ref() != Some(&id));
                self.change(&id, |task| task.move_to(to, reason, now));
                let asks = self.task(&id).is_some_and(|task| self.is_for_the_council(task));
                self.change(&id, |task| task.asks_the_council = asks);
            }
            Event::Submitted { task, submission } => {
                self.submissions += 1;
                let number = self.submissions;
                self.change(&task, |task| task.submit(submission, number));
            }
            Event::Reviewed { task, review } => self.change(&task, |task| {
                task.loops += u32::from(review.rejected);
                task.tested = task.status == Status::InTest;
                let score = match task.score {
                    Some(reviewed) if task.tested => reviewed.min(review.score),
                    _ => review.score,
                };
                (task.score, task.trace, task.review) = (Some(score), review.trace.clone(), Some(review));
            }),
            Event::FlagAccepted { task, acceptance } => {
                self.change(&task, |task| task.acceptances.push(acceptance))
            }
            Event::Echoed { .. } => self.echoes += 1,
            Event::Ruled { task, ruling } => {
                self.change(&task, |task| (task.loops, task.ruling) = (0, Some(ruling)))
            }
            Event::Told { task, words } => self.change(&task, |task| task.orders.push(words)),
            Event::ToldAll { words } => self.orders.push(words),
            Event::Run(step) => self.take(step),
            Event::Gov(event) => self.apply_governed(event),
            Event::Trailed(entry) => self.trail.push(*entry),
            Event::Noted(note) => self.backlog.push(note),
            Event::Revealed => self.revealed = true,
            Event::ActionOpened(action) => self.actions.push(action),
            Event::ActionClosed(message) => self.actions.retain(|action| action.message != message),
            Event::CorrectionOpened { .. } => (self.corrections, self.worked) = (self.corrections + 1, false),
            Event::Dissolved { outcome, reason } => {
                for task in self.tasks.select_mut(|task| !task.assignments.is_empty()) {
                    task.end_assignments(self.clock);
                }
                (self.ended, self.stopped) = (Some((outcome, reason)), false);
            }
            Event::Reopened => {
                // Its questions were withdrawn, so each is asked again under a new id.
                for task in self.tasks.select_mut(|task| task.asks_the_council) {
                    task.stops += 1;
                }
                self.concerns.clear();
                (self.ended, self.halted) = (None, None);
            }
        }
    }

    pub(in crate::team) fn change(&mut self, id: &TaskId, change: impl FnOnce(&mut Task)) {
        self.tasks.change(id, change);
    }
}

impl Task {
    fn move_to(&mut self, to: Status, reason: Option<Reason>, now: Time) {
        let stops = matches!(to, Status::Blocked | Status::Locked);
        match &reason {
            Some(Reason::Waits { tasks, .. }) => self.waited_for.extend(tasks.iter().cloned()),
            Some(Reason::Asked { .. }) => self.asked.clone_from(&reason),
            _ if stops => self.asked = None,
            _ => {}
        }
        self.before = Some(self.status);
        self.status = to;
        self.reason = reason;
        if stops && !self.is_before_the_inspector() {
            self.stops += 1;
        }
        self.end_assignments(now);
        match to {
            Status::InProgress => self.orders_briefed = self.orders.len(),
            Status::Pending => self.owner = None,
            Status::Passed => {
                self.last_pass = self
                    .change_summary()
                    .zip(self.submission.as_ref())
                    .map(|(summary, work)| (summary.base.clone(), work.commit.clone()))
            }
            Status::Complete => (self.loss, self.last_pass) = (None, None),
            _ => {}
        }
        let is_fixing = self.is_being_fixed() && matches!(to, Status::InProgress | Status::InReview);
        if !is_fixing && !stops {
            self.case = None;
        }
    }

    /// `number` is the submission's place among all of the team's.
    fn submit(&mut self, submission: Box<Submission>, number: usize) {
        // Whoever has taken over a seat is an author from its first submission.
        if !self.authors.contains(&submission.by.id) {
            self.authors.push(submission.by.id.clone());
        }
        self.versions.push(Version {
            number,
            commit: submission.commit.clone(),
            base: submission.base.clone(),
            by: submission.by.clone(),
            handoff: submission.handoff.clone(),
            landed_as: None,
        });
        self.submission = Some(submission);
        self.review = None;
        self.held = None;
        self.landed = None;
        self.tested = false;
        self.waited_for.clear();
        for assignment in &mut self.assignments {
            assignment.failure = None;
        }
    }
}
