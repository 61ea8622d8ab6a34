//! What can happen to a team, and what each happening does to its state.

use serde::{Deserialize, Serialize};

use super::governance::GovEvent;
use super::trail::TrailEntry;
use super::{
    Acceptance, Assignee, Charter, Note, OpenAction, Outcome, Pause, Reason, Review, RunEvent, Seat,
    SeatName, Status, Submission, Task, TaskId, TaskSpec, Team, TeamId, Version, gate,
};
use crate::base::text::clip;
use crate::flags;
use crate::mail::MessageId;
use crate::team::store::compat;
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
}

impl Event {
    pub(in crate::team) fn moved(task: &Task, to: Status, reason: impl Into<Option<Reason>>) -> Self {
        Self::Moved { task: task.id().clone(), to, reason: reason.into() }
    }

    /// One line, for the log.
    pub fn describe(&self) -> String {
        let because = |reason: &Option<Reason>| {
            reason.as_ref().map(|reason| format!(": {}", reason.clipped(200))).unwrap_or_default()
        };
        match self {
            Self::Formed(charter) => format!("formed: {}", clip(&charter.mission, 200)),
            Self::Seated { seat, .. } => {
                format!("seat {}: {}", seat.name, if seat.unit.is_some() { seat.label() } else { "vacant" })
            }
            Self::Delegated { seat, child } => format!("{seat} formed the sub-team {child}"),
            Self::Paused { reason } => format!("paused: {}", clip(&reason.to_string(), 200)),
            Self::Resumed => "resumed".to_owned(),
            Self::Added(spec) => format!("{} added: {}", spec.id, clip(&spec.title, 200)),
            Self::Amended(spec) => format!("{} amended", spec.id),
            Self::Assigned { task, to: Assignee::Role(role) } => format!("{task} assigned to {role}"),
            Self::Assigned { task, to: Assignee::Seat(seat) } => format!("{task} assigned to {seat}"),
            Self::Claimed { task, seat, .. } => format!("{task} claimed by {seat}"),
            Self::Moved { task, to, reason } => format!("{task} is {to}{}", because(reason)),
            Self::Submitted { task, submission } => {
                let flags = submission.change_summary.iter().flat_map(|change_summary| &change_summary.flags);
                format!("{task} submitted at {}{}", submission.commit.short(), flags::mention(flags))
            }
            Self::Reviewed { task, review } => {
                let how = if review.trace.is_empty() { "reviewed" } else { "tested" };
                format!("{task} {how}: {}, score {}", review.verdict, review.score)
            }
            Self::FlagAccepted { task, acceptance } => {
                format!("{task}: {} accepted: {}", acceptance.kind, clip(&acceptance.reason, 200))
            }
            Self::Echoed { task } => format!("{task} echoed an earlier loop"),
            Self::Ruled { task, ruling } => format!("{task} ruled on: {}", clip(ruling, 200)),
            Self::Told { task, words } => format!("{task} has an order: {}", clip(words, 200)),
            Self::ToldAll { words } => format!("every task has an order: {}", clip(words, 200)),
            Self::Trailed(entry) => entry.line(),
            Self::Noted(note) => format!("backlog: {}", clip(&note.text, 200)),
            Self::Revealed => "all have submitted, so their work is shown".to_owned(),
            Self::ActionOpened(action) => format!("message {} needs an answer", action.message),
            Self::Run(step) => step.describe(),
            Self::Gov(event) => event.describe(),
            Self::ActionClosed(message) => format!("message {message} is settled"),
            Self::CorrectionOpened { failures } => {
                format!("correction cycle: {}", clip(&gate::list(failures), 200))
            }
            Self::Dissolved { outcome, reason } => format!("{outcome}{}", because(reason)),
        }
    }
}

impl Team {
    /// Takes in what has happened.
    pub fn apply(&mut self, event: Event) {
        if let Some(mut run) = self.governance.take() {
            run.ledger.enter(self, &event);
            run.pausing.take_if(|_| matches!(event, Event::Paused { .. } | Event::Resumed));
            run.fixes *= u32::from(!matches!(event, Event::Ruled { .. }));
            self.governance = Some(run);
        }
        self.worked |= matches!(
            event,
            Event::Claimed { .. }
                | Event::Submitted { .. }
                | Event::Reviewed { .. }
                | Event::Moved { to: Status::Complete, .. }
        );
        self.submissions += usize::from(matches!(event, Event::Submitted { .. }));
        let (number, now) = (self.submissions, self.clock);
        match event {
            Event::Formed(charter) => self.charter = *charter,
            Event::Seated { seat, .. } => match self.seats.iter_mut().find(|known| known.name == seat.name) {
                Some(known) => *known = seat,
                None => self.seats.push(seat),
            },
            Event::Delegated { seat, child } => self.children.push((seat, child)),
            Event::Paused { reason } => self.paused = Some(compat::pause(reason)),
            Event::Resumed => self.resume(),
            Event::Added(spec) => {
                self.backlog.retain(|note| !note.text.eq_ignore_ascii_case(&spec.title));
                self.tasks.push(Task::new(*spec));
            }
            Event::Amended(spec) => {
                self.change(&spec.id.clone(), |task| (task.spec, task.before) = (*spec, None))
            }
            Event::Assigned { task, to } => self.change(&task, |task| task.spec.assigned_to = Some(to)),
            Event::Claimed { task, seat, unit } => self.change(&task, |task| {
                task.owner = Some(seat);
                task.claimed_at.get_or_insert(now);
                task.orders_briefed = task.orders.len();
                task.authors.retain(|author| *author != unit);
                task.authors.push(unit);
            }),
            Event::Moved { task, to, reason } => {
                self.actions.retain(|action| action.task.as_ref() != Some(&task));
                self.change(&task, |task| {
                    if let Some(Reason::Waits { tasks, .. }) = &reason {
                        task.waited_for.extend(tasks.iter().cloned());
                    }
                    if let Some(asked @ Reason::Asked { .. }) = &reason {
                        task.question = Some(asked.to_string());
                    } else if matches!(to, Status::Blocked | Status::Locked) {
                        task.question = None;
                    }
                    (task.before, task.status, task.reason) = (Some(task.status), to, reason);
                    task.stops += u32::from(
                        matches!(to, Status::Blocked | Status::Locked) && !task.is_before_the_inspector(),
                    );
                    task.end_assignments(now);
                    if to == Status::InProgress {
                        task.orders_briefed = task.orders.len();
                    }
                    task.owner.take_if(|_| to == Status::Pending);
                    let fixing = task.is_being_fixed() && matches!(to, Status::InProgress | Status::InReview);
                    task.case.take_if(|_| !fixing && !matches!(to, Status::Blocked | Status::Locked));
                });
            }
            Event::Submitted { task, submission } => self.change(&task, |task| {
                // Whoever has taken over a seat is an author from its first submission.
                task.authors
                    .extend((!task.authors.contains(&submission.by.id)).then(|| submission.by.id.clone()));
                let (commit, base) = (submission.commit.clone(), submission.base.clone());
                let (by, handoff) = (submission.by.clone(), submission.handoff.clone());
                task.versions.push(Version { number, commit, base, by, handoff, landed_as: None });
                (task.submission, task.review, task.held, task.landed) = (Some(submission), None, None, None);
                task.tested = false;
                task.waited_for.clear();
                task.assignments.iter_mut().for_each(|assignment| assignment.failure = None);
            }),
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
                self.tasks
                    .select_mut(|task| !task.assignments.is_empty())
                    .for_each(|task| task.end_assignments(self.clock));
                self.ended = Some((outcome, reason));
            }
        }
    }

    pub(in crate::team) fn change(&mut self, id: &TaskId, change: impl FnOnce(&mut Task)) {
        self.tasks.change(id, change);
    }
}
