//! Governed runs: a team whose work moves in [`stages`], and is scored in a [`ledger`].
//!
//! It is the same task state machine and the same journal. What is added is that nothing may be done
//! to a task unless the open wave holds it.

pub mod ledger;
mod terms;

use ledger::Ledger;
use serde::{Deserialize, Serialize};
pub use terms::{MOST_REPEATS, Profile, Terms, Wanted};

use super::{Duty, Halt, SeatName, Status, Task, TaskId, Team};
use crate::base::name::words;

words! {
    /// What a phase is doing. Code settles and integrates; ships do the rest.
    Stage { Dev = "dev", Review = "review", Test = "test", Settle = "settle", Integrate = "integrate", Fix = "fix", Inspect = "inspect" }
}

words! {
    /// Why a task is before the inspector.
    Matter { Dispute = "dispute", Contract = "contract", Integration = "integration" }
}

words! {
    /// What the inspector concludes.
    Award { Accept = "accept", Rework = "rework", Escalate = "escalate" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub matter: Matter,
    pub claim: String,
}

/// What the inspector or the Council has decided about a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub task: TaskId,
    pub verdict: Award,
    pub evidence: String,
    /// The GT that each of these seats gains or loses.
    pub adjust: Vec<(SeatName, i32)>,
}

/// As many tasks of one stage as there are seats for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wave {
    pub phase: usize,
    pub stage: Stage,
    pub tasks: Vec<TaskId>,
}

/// What can be asked of a governed run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GovCommand {
    /// Opens the wave that is due, which must be of this stage if one is named.
    Dispatch(Option<Stage>),
    /// `None` withdraws a pause that has not yet taken effect.
    Pause(Option<String>),
    Budget {
        tokens: Option<u64>,
        dispatches: Option<u32>,
    },
    Meter(u64),
    Rule(Ruling),
    /// The Council's ruling, whose evidence is its words.
    Resolve(Ruling),
}

/// What happens only in a governed run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GovEvent {
    /// How many dispatches a clean run takes.
    Planned(u32),
    Opened(Wave),
    Closed,
    Integrated(usize),
    Pausing(Option<String>),
    Budgeted {
        tokens: Option<u64>,
        dispatches: u32,
    },
    Metered(u64),
    Raised(TaskId, Case),
    Judged(Ruling),
    Succeeded(SeatName),
}

/// What a governed run adds to its team's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Governance {
    pub terms: Terms,
    pub planned: u32,
    pub dispatches: u32,
    /// The latest wave, and whether it still has work to do.
    pub wave: Option<Wave>,
    pub open: bool,
    /// The fix cycles of this phase, since the last ruling of the Council's.
    pub fixes: u32,
    pub integrated: Vec<usize>,
    /// Why it will pause when this stage ends.
    pub pausing: Option<String>,
    /// The model tokens used, when they were last counted.
    pub tokens: Option<u64>,
    pub ledger: Ledger,
}

/// What stops a governed run until the Council has answered.
pub enum Escalation<'t> {
    Task(&'t Task),
    Halt(&'t Halt),
}

impl Stage {
    /// What ships are sent to do in it. `None` for a stage that code does.
    pub fn duty(self) -> Option<Duty> {
        match self {
            Self::Dev | Self::Fix => Some(Duty::Develop),
            Self::Review => Some(Duty::Review),
            Self::Test => Some(Duty::Test),
            Self::Inspect => Some(Duty::Inspect),
            Self::Settle | Self::Integrate => None,
        }
    }
}

impl Governance {
    /// The stage of the latest wave.
    pub fn stage(&self) -> Option<Stage> {
        Some(self.wave.as_ref()?.stage)
    }
}

impl Task {
    /// Whether only the Council can move it.
    pub fn waits_for_the_council(&self) -> bool {
        self.status == Status::Locked || (self.status == Status::Blocked && !self.is_before_the_inspector())
    }

    /// Whether it waits for the inspector's ruling.
    pub fn is_before_the_inspector(&self) -> bool {
        self.inspected_in() == Some(self.status)
    }

    /// The status in which its case waits for a ruling.
    pub(in crate::team) fn inspected_in(&self) -> Option<Status> {
        self.case
            .as_ref()
            .map(|case| if case.matter == Matter::Integration { Status::InReview } else { Status::Blocked })
    }

    /// Whether it failed to integrate, and no fix has been accepted since.
    pub fn is_being_fixed(&self) -> bool {
        self.case.as_ref().is_some_and(|case| case.matter == Matter::Integration)
    }
}

impl Team {
    /// Whether the open wave lets `duty`, or with none the landing, be done for `task`. In a team that
    /// is not governed, anything may be.
    pub fn is_open_for(&self, task: &Task, duty: Option<Duty>) -> bool {
        self.governance.as_ref().is_none_or(|run| {
            run.open
                && run
                    .wave
                    .as_ref()
                    .is_some_and(|wave| wave.stage.duty() == duty && wave.tasks.contains(task.id()))
        })
    }

    /// The first thing that waits for the Council, if any does.
    pub fn escalation(&self) -> Option<Escalation<'_>> {
        if self.ended.is_some() {
            return None;
        }
        let task = self.tasks.underway().find(|task| task.waits_for_the_council());
        task.map(Escalation::Task).or(self.halted.as_ref().map(|(halt, _)| Escalation::Halt(halt)))
    }

    /// The status of a governed run.
    pub fn run_status(&self) -> &'static str {
        match (&self.ended, &self.governance) {
            (Some((super::Outcome::Forced, _)), _) => "aborted",
            (None, _) if self.escalation().is_some() => "escalated",
            (None, Some(run)) if run.pausing.is_some() => "pausing",
            _ => self.status(),
        }
    }

    pub(super) fn apply_governed(&mut self, event: GovEvent) {
        let Some(run) = &mut self.governance else { return };
        match event {
            GovEvent::Planned(count) => run.planned = count,
            GovEvent::Opened(wave) => {
                run.dispatches += u32::from(wave.stage.duty().is_some());
                run.fixes += u32::from(wave.stage == Stage::Fix && run.stage() != Some(Stage::Fix));
                (run.wave, run.open) = (Some(wave), true);
            }
            GovEvent::Closed => run.open = false,
            GovEvent::Integrated(phase) => {
                run.integrated.push(phase);
                run.fixes = 0;
            }
            GovEvent::Pausing(why) => run.pausing = why,
            GovEvent::Budgeted { tokens, dispatches } => {
                (run.terms.tokens, run.terms.dispatches) = (tokens, dispatches)
            }
            GovEvent::Metered(tokens) => run.tokens = Some(tokens),
            GovEvent::Raised(task, case) => self.change(&task, |task| task.case = Some(case)),
            GovEvent::Judged(Ruling { task, verdict: Award::Accept, .. }) => {
                // The rejection is set aside, and with it the score that would keep the gate shut.
                let bar = self.task(&task).map(|task| self.threshold(task));
                self.change(&task, |task| task.score = task.score.max(bar));
            }
            GovEvent::Judged(Ruling { task, .. }) => self.change(&task, |task| {
                for assignment in &mut task.assignments {
                    assignment.failure = None;
                }
            }),
            GovEvent::Succeeded(_) => {}
        }
    }
}
