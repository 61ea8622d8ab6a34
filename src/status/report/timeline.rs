//! Who did what when, read from a team's journal.

use std::collections::HashMap;
use std::time::Duration;

use crate::base::name::words;
use crate::base::time::Time;
use crate::checks::Receipts;
use crate::team::{Duty, Event, RunEvent, Runner, SeatName, TaskId, TurnFailureKind};

words! {
    /// What a seat is doing.
    Work { Building = "building", Checking = "checking", Reviewing = "reviewing", Waiting = "waiting" }
}

/// One stretch of one seat's time.
#[derive(Clone)]
pub struct Span {
    pub seat: SeatName,
    pub task: TaskId,
    pub work: Work,
    pub start: Time,
    pub end: Time,
}

/// What the journal says of one task's turns.
#[derive(Default)]
pub struct Turns {
    /// How often a developer set out on it. Going on after a limit or a stop is no new attempt.
    pub attempts: u32,
    pub time: Duration,
    pub builders: Vec<String>,
    pub reviewers: Vec<String>,
    /// Who wrote its tests first.
    pub testers: Vec<String>,
    is_cut_short: bool,
    open: Option<Span>,
}

/// A fold over the events.
#[derive(Default)]
pub struct Timeline {
    pub spans: Vec<Span>,
    pub tasks: HashMap<TaskId, Turns>,
}

impl Span {
    pub fn length(&self) -> Duration {
        self.start.age(self.end)
    }
}

impl Timeline {
    pub fn take(&mut self, at: Time, event: &Event, receipts: Receipts) {
        match event {
            Event::Run(RunEvent::Dispatched { task, duty, seat, choice }) => {
                self.close(task, at);
                let turns = self.tasks.entry(task.clone()).or_default();
                let is_resumed = std::mem::take(&mut turns.is_cut_short);
                let (work, names) = match duty {
                    Duty::WriteTests => (Work::Building, &mut turns.testers),
                    Duty::Develop => (Work::Building, &mut turns.builders),
                    _ => (Work::Reviewing, &mut turns.reviewers),
                };
                let name = choice.as_ref().map_or(seat.to_string(), |choice| name_of(&choice.runner));
                let name = choice
                    .iter()
                    .flat_map(|choice| &choice.host)
                    .fold(name, |name, host| format!("{name}@{host}"));
                if !names.contains(&name) {
                    names.push(name);
                }
                turns.attempts += u32::from(*duty == Duty::Develop && !is_resumed);
                turns.open = Some(Span { seat: seat.clone(), task: task.clone(), work, start: at, end: at });
            }
            Event::Run(RunEvent::TurnFailed { task, failure, .. }) => {
                let ended = self.close(task, at);
                let turns = self.tasks.entry(task.clone()).or_default();
                turns.is_cut_short = failure.outage;
                if matches!(failure.why, TurnFailureKind::Limit { .. }) {
                    turns.open = ended.map(|span| Span { work: Work::Waiting, start: at, ..span });
                }
            }
            Event::Submitted { task, submission } => {
                let Some(turn) = self.tasks.get(task).and_then(|turns| turns.open.clone()) else { return };
                for receipt in
                    submission.proofs.iter().filter_map(|proof| receipts.get(&proof.receipt).ok()?)
                {
                    let end = receipt.at.plus(Duration::from_millis(receipt.duration_ms));
                    self.spans.push(Span { work: Work::Checking, start: receipt.at, end, ..turn.clone() });
                }
            }
            Event::Moved { task, .. } => drop(self.close(task, at)),
            Event::Run(RunEvent::Stopped { task }) => {
                for id in self.open_tasks().iter().filter(|id| task.as_ref().is_none_or(|task| task == *id)) {
                    self.close(id, at);
                    self.tasks.entry(id.clone()).or_default().is_cut_short = true;
                }
            }
            Event::Dissolved { .. } => self.close_all(at),
            _ => {}
        }
    }

    pub fn close_all(&mut self, at: Time) {
        for task in self.open_tasks().iter() {
            let _ = self.close(task, at);
        }
    }

    /// For how long any seat was waiting out a limit.
    pub fn lost(&self) -> Duration {
        crate::base::time::covered(
            self.spans.iter().filter(|span| span.work == Work::Waiting).map(|span| (span.start, span.end)),
        )
    }

    fn open_tasks(&self) -> Vec<TaskId> {
        self.tasks.iter().filter(|(_, turns)| turns.open.is_some()).map(|(id, _)| id.clone()).collect()
    }

    fn close(&mut self, task: &TaskId, end: Time) -> Option<Span> {
        let turns = self.tasks.get_mut(task)?;
        let span = Span { end, ..turns.open.take()? };
        if span.work != Work::Waiting {
            turns.time += span.length();
        }
        self.spans.push(span.clone());
        Some(span)
    }
}

/// A command line goes by its first word.
fn name_of(runner: &Runner) -> String {
    if runner.vendor != runner.name {
        return runner.vendor.clone();
    }
    let program = runner.name.split_whitespace().next().unwrap_or_default();
    crate::base::text::clip(program.rsplit('/').next().unwrap_or(program), 20)
}
