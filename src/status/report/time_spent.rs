//! Where a run's time went, and the setting that would have shortened it most. It is a fold over the journal.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::base::name::words;
use crate::base::text::commas;
use crate::base::time::{Time, covered, roughly};
use crate::checks::Receipts;
use crate::team::{Duty, Event, Reason, Role, RunEvent, Status, TaskId, Team, TurnFailureKind};

words! {
    /// What a task's time goes to.
    Stage {
        Building = "building",
        Checks = "checks",
        Review = "review",
        Seat = "seat",
        Queue = "queue",
        Limits = "limits",
    }
}

/// A setting is named if it would have saved at least this share of the run.
const WORTH_NAMING: f64 = 0.05;

/// What a task is doing, or waiting for.
#[derive(Clone, Copy, PartialEq)]
enum State {
    In(Stage),
    AwaitsSeat(Role),
}

/// The time of all tasks together.
#[derive(Default)]
pub struct TimeSpent {
    pub stages: BTreeMap<Stage, Duration>,
    /// The setting, and about how much shorter the run would have been with twice as much of it.
    pub advice: Option<(&'static str, Duration)>,
    now: HashMap<TaskId, (State, Time)>,
    /// When each task passed review, and when the run was ready to start any.
    passed: HashMap<TaskId, Time>,
    began: Time,
    /// When each task was added, or last amended before it started.
    defined: HashMap<TaskId, Time>,
    /// The time of the last event, and how long nothing has been under way so far, as between two evenings. Every other
    /// time here leaves that out, since no seat would have helped.
    last: Option<Time>,
    idle: Duration,
    /// When each task's first turn began.
    started: HashMap<TaskId, Time>,
    waits: BTreeMap<Role, Vec<(Time, Time)>>,
    /// How long developers' checks waited for a place.
    for_places: Duration,
}

impl TimeSpent {
    pub(super) fn take(&mut self, at: Time, event: &Event, receipts: Receipts) {
        let at = self.advance(at);
        let (task, next) = match event {
            Event::Added(spec) | Event::Amended(spec) if !self.started.contains_key(&spec.id) => {
                self.defined.insert(spec.id.clone(), at);
                return;
            }
            Event::Run(RunEvent::Configured(_)) if self.started.is_empty() => return self.began = at,
            Event::Run(RunEvent::Dispatched { task, duty, .. }) => {
                self.started.entry(task.clone()).or_insert(at);
                (
                    task,
                    Some(State::In(if matches!(duty, Duty::WriteTests | Duty::Develop) {
                        Stage::Building
                    } else {
                        Stage::Review
                    })),
                )
            }
            Event::Run(RunEvent::TurnFailed { task, failure, .. }) => (
                task,
                matches!(failure.why, TurnFailureKind::Limit { .. }).then_some(State::In(Stage::Limits)),
            ),
            Event::Submitted { task, submission } => {
                let own = submission.proofs.iter().filter_map(|proof| receipts.get(&proof.receipt).ok()?);
                let (ran, waited) =
                    own.fold((0, 0), |sum, each| (sum.0 + each.duration_ms, sum.1 + each.waited_ms));
                let turn = self.now.get(task).map_or(Duration::ZERO, |(_, since)| since.age(at));
                let checks = Duration::from_millis(ran + waited).min(turn);
                self.for_places += Duration::from_millis(waited);
                self.enter(task, Some(State::In(Stage::Checks)), at.minus(checks));
                let is_untried = submission.change_summary.as_ref().is_some_and(|summary| summary.untried);
                (
                    task,
                    Some(if is_untried {
                        State::In(Stage::Checks)
                    } else {
                        State::AwaitsSeat(Role::Reviewer)
                    }),
                )
            }
            Event::Run(RunEvent::Tried { task, .. }) => (task, Some(State::AwaitsSeat(Role::Reviewer))),
            Event::Moved { to: Status::InReview, .. } => return,
            Event::Moved { task, to: Status::Passed, .. } => {
                self.passed.entry(task.clone()).or_insert(at);
                (task, Some(State::In(Stage::Queue)))
            }
            // It waits for its turn, which no seat would bring sooner.
            Event::Moved {
                task,
                to: Status::InProgress,
                reason: Some(Reason::Held { .. } | Reason::Unfit { .. }),
            } => (task, Some(State::In(Stage::Queue))),
            Event::Moved { task, to: Status::InProgress, reason: Some(_) }
            | Event::Moved { task, to: Status::Pending, reason: None }
                if !task.is_final() =>
            {
                (task, Some(State::AwaitsSeat(Role::Developer)))
            }
            Event::Moved { task, .. }
            | Event::Run(RunEvent::Stopped { task: Some(task) } | RunEvent::Proposed { task, .. }) => {
                (task, None)
            }
            Event::Dissolved { .. } | Event::Run(RunEvent::Stopped { .. }) => return self.leave_all(at),
            _ => return,
        };
        self.enter(task, next, at);
    }

    /// Ends the fold at `end`. `lost` is for how long any seat was waiting out a limit.
    pub(super) fn finish(&mut self, team: &Team, end: Time, lost: Duration) {
        let end = self.advance(end);
        self.leave_all(end);
        for task in team.work() {
            let ready = task
                .spec
                .depends_on
                .iter()
                .filter_map(|id| self.passed.get(id).copied())
                .chain(self.defined.get(task.id()).copied())
                .fold(self.began, Time::max);
            if let Some(started) = self.started.get(task.id()).copied() {
                self.add(State::AwaitsSeat(Role::Developer), ready, started);
            }
        }
        let developers = team.seats.iter().filter(|seat| seat.role == Role::Developer).count().max(1);
        let waited = |role| covered(self.waits.get(&role).into_iter().flatten().copied());
        let for_places = self.for_places.div_f64(developers as f64);
        // Reviews that wait while tasks are still being built cost the run little. Those after the last of that do.
        let last_build =
            self.started.iter().filter(|(id, _)| !id.is_final()).map(|(_, at)| *at).max().unwrap_or(end);
        let late = self
            .waits
            .get(&Role::Reviewer)
            .into_iter()
            .flatten()
            .map(|(start, end)| (last_build.max(*start), last_build.max(*end)));
        let for_reviewers = covered(late);
        let is_capped =
            team.run_config.as_ref().and_then(|run| run.max).is_some_and(|most| most < team.seats.len());
        let savings = [
            ("run.checks", for_places),
            ("roles.reviewer.count", for_reviewers),
            ("roles.developer.fallback", lost),
            (
                if is_capped { "--max" } else { "roles.developer.count" },
                (waited(Role::Developer) / 2).saturating_sub(for_places + for_reviewers),
            ),
        ];
        let least = team.charter.formed_at.age(end).mul_f64(WORTH_NAMING).max(Duration::from_secs(2));
        self.advice =
            savings.into_iter().filter(|(_, saving)| *saving >= least).max_by_key(|(_, saving)| *saving);
    }

    /// A line on where the time went, and one of advice if there is any.
    pub fn lines(&self) -> Vec<String> {
        let part = |(stage, time): (&Stage, &Duration)| {
            let what = match stage {
                Stage::Building => "building",
                Stage::Checks => "in checks",
                Stage::Review => "in review",
                Stage::Seat => "waiting for a seat",
                Stage::Queue => "in the merge queue",
                Stage::Limits => "waiting out limits",
            };
            (time.as_secs() > 0).then(|| format!("{} {what}", roughly(*time)))
        };
        let parts = commas(self.stages.iter().filter_map(part));
        let advice = self.advice.map(|(setting, saving)| {
            format!("To shorten it most, by about {}: `{setting}`.", roughly(saving))
        });
        let parts = if parts.is_empty() { "under a second" } else { &parts };
        (!self.started.is_empty())
            .then(|| format!("The tasks' time: {parts}."))
            .into_iter()
            .chain(advice)
            .collect()
    }

    /// Moves on to `at`, and gives that time less all that was idle.
    fn advance(&mut self, at: Time) -> Time {
        let last = self.last.replace(at).unwrap_or(at);
        if !self.now.values().any(|(state, _)| matches!(state, State::In(_))) {
            self.idle += last.age(at);
        }
        at.minus(self.idle)
    }

    fn enter(&mut self, task: &TaskId, state: Option<State>, at: Time) {
        if let Some((last, since)) = self.now.remove(task) {
            self.add(last, since, at);
        }
        self.now.extend(state.map(|state| (task.clone(), (state, at))));
    }

    fn leave_all(&mut self, at: Time) {
        for (state, since) in std::mem::take(&mut self.now).into_values() {
            self.add(state, since, at);
        }
    }

    fn add(&mut self, state: State, start: Time, end: Time) {
        let stage = match state {
            State::In(stage) => stage,
            State::AwaitsSeat(role) => {
                self.waits.entry(role).or_default().push((start, end.max(start)));
                Stage::Seat
            }
        };
        *self.stages.entry(stage).or_default() += start.age(end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nobody_waits_for_a_seat_while_nothing_is_under_way() {
        let (mut spent, end) = (TimeSpent::default(), Time::now());
        let [one, two] = ["T1", "T2"].map(|id| id.parse::<TaskId>().unwrap());
        for (ago, task, state) in [
            (100, &one, Some(State::In(Stage::Building))),
            (100, &two, Some(State::AwaitsSeat(Role::Developer))),
            (90, &one, None),
            (5, &two, Some(State::In(Stage::Building))),
            (0, &two, None),
        ] {
            let at = spent.advance(end.minus(Duration::from_secs(ago)));
            spent.enter(task, state, at);
        }
        assert_eq!([Stage::Building, Stage::Seat].map(|stage| spent.stages[&stage].as_secs()), [15, 10]);
    }
}
