//! What each [`RunEvent`] does to a team.

use std::time::Duration;

use super::{
    Assignment, AssignmentState, Choice, Duty, Fault, Halt, RunEvent, SeatName, Task, TaskId, Team,
    TurnFailure, TurnFailureKind,
};

impl Task {
    fn unland(&mut self) {
        self.landed = None;
        for version in &mut self.versions {
            version.landed_as = None;
        }
    }
}

fn is_running(assignment: &Assignment) -> bool {
    assignment.state == AssignmentState::Running
}

impl Team {
    pub(super) fn take(&mut self, step: RunEvent) {
        let now = self.clock;
        match step {
            RunEvent::Configured(run_config) => {
                if let Some(old) = self.run_config.take().filter(|old| *old.planned != *run_config.planned) {
                    self.replan(&old.planned, &run_config.planned);
                }
                self.run_config = Some(*run_config);
                self.stopped = false;
                for task in self.tasks.select_mut(|task| task.stopped) {
                    task.stopped = false;
                }
                if self.is_halted_until_resumed() {
                    self.lift_halt();
                }
            }
            RunEvent::Dispatched { task, duty, seat, choice } => self.post(&task, duty, seat, choice),
            RunEvent::TurnFailed { task, duty, failure } => {
                let assignment = self.task(&task).and_then(|task| task.assignment(duty));
                let ran_on =
                    assignment.and_then(|assignment| Some((assignment.runner()?.clone(), assignment.probes)));
                if let (TurnFailureKind::Limit { limit }, Some((runner, is_probe))) = (&failure.why, ran_on) {
                    self.meet_limit(&runner, *limit, is_probe);
                }
                self.change_assignment(&task, duty, |assignment| assignment.fail_turn(failure, now))
            }
            RunEvent::Exhausted { task, duty } => {
                self.change_assignment(&task, duty, |assignment| {
                    assignment.exhausted.extend(assignment.choice.as_ref().map(|choice| choice.rank));
                    (assignment.failures, assignment.outages, assignment.early_exits) = (0, 0, 0);
                });
                if duty == Duty::Develop && self.governance.is_none() {
                    self.change(&task, |task| task.loops = 0);
                }
            }
            RunEvent::Reached { runner } => self.clear_outage(&runner),
            RunEvent::Stopped { task } => self.stop(task.as_ref()),
            RunEvent::Undone { task } => self.change(&task, |task| task.landed = None),
            RunEvent::Revised(revision) => self.revise(*revision),
            RunEvent::Asked(question) => self.ask(question),
            RunEvent::Settled { number, approved } => self.settle(number, approved),
            RunEvent::Slept { span } => {
                for assignment in self.assignments_mut(is_running) {
                    assignment.slept += span;
                }
            }
            RunEvent::Nudged { task, duty } => {
                self.change_assignment(&task, duty, |assignment| assignment.nudges.push(now))
            }
            RunEvent::Stalled { task, duty, why } => {
                self.change_assignment(&task, duty, |assignment| {
                    (assignment.stalled, assignment.since) = (why, now)
                });
            }
            RunEvent::Tried { task, findings, .. } => self.change(&task, |task| {
                if let Some(change_summary) =
                    task.submission.as_mut().and_then(|work| work.change_summary.as_mut())
                {
                    change_summary.conclude(findings);
                }
            }),
            RunEvent::Unchanged { .. } => {}
            RunEvent::Late { task, branch, .. } => {
                self.change_assignment(&task, Duty::Develop, |assignment| {
                    assignment.remote_history.late.push(branch)
                })
            }
            RunEvent::Relayed { task, duty, key } => {
                self.change_assignment(&task, duty, |assignment| assignment.remote_history.relayed.push(key))
            }
            RunEvent::Landed { task, commit, target, result, resolved } => {
                self.keep_old_files_of(&task);
                self.change(&task, |task| {
                    (task.landed, task.resolved) = (Some(target), resolved);
                    for version in task.versions.iter_mut().filter(|version| version.commit == commit) {
                        version.landed_as = Some(result.clone().unwrap_or_else(|| commit.clone()));
                    }
                })
            }
            RunEvent::Proposed { task, commit, address, head } => {
                self.change(&task, |task| task.propose(commit, address, head))
            }
            RunEvent::Restacked { task, address, head } => self.change(&task, |task| {
                if let Some(pull) = &mut task.pull {
                    (pull.address, pull.head) = (address, head);
                }
            }),
            RunEvent::Noticed { task, notices } => self.change(&task, |task| {
                if let Some(pull) = &mut task.pull {
                    pull.notices = notices;
                }
            }),
            RunEvent::Rechecked { task, upstream } => self.change(&task, |task| {
                if let Some(pull) = &mut task.pull {
                    pull.checked_on = Some(upstream);
                }
            }),
            RunEvent::Merged { task, result, .. } => {
                let target = self.run_config.as_ref().map(|run| run.target.clone());
                self.change(&task, |task| task.settle_merge(target, result))
            }
            RunEvent::Closed { task } => self.change(&task, |task| {
                if let Some(pull) = &mut task.pull {
                    pull.is_closed = true;
                }
            }),
            RunEvent::Held { task, why, log, race, .. } => {
                if let Some(race) = race.clone() {
                    self.lose(&task, race, &why);
                }
                // A governed run counts these by the phase, as fix cycles.
                let counts = self.governance.is_none();
                self.change(&task, |task| {
                    task.loops += u32::from(counts && task.is_charged_for(&why, race.as_ref()));
                    task.has_conflicted |= task.is_overtaken_in(&why);
                    if let (Some(pull), Fault::Feedback { feedback, .. }) = (&mut task.pull, &why) {
                        pull.heard.extend(feedback.iter().cloned());
                    }
                    task.held = Some((why, log));
                })
            }
            RunEvent::Unfit { task, why, log, race, .. } => {
                let loops = u32::from(race.is_none());
                if let Some(race) = race {
                    self.lose(&task, race, &why);
                }
                self.change(&task, |task| {
                    task.has_conflicted |= task.is_overtaken_in(&why);
                    (task.loops, task.held) = (task.loops + loops, Some((why, log)));
                })
            }
            RunEvent::Relocated { repository, checkout } => {
                self.charter.repository = Some(repository);
                self.charter.checkout = self.charter.checkout.take().and(Some(checkout));
                // Whatever became of their turns, it was the move that did it.
                for assignment in self.assignments_mut(is_running) {
                    (assignment.state, assignment.since, assignment.failure) =
                        (AssignmentState::Retrying, now, None);
                }
            }
            RunEvent::Halted { why, log } => {
                if let Halt::Lost { tasks, .. } = &why {
                    for id in tasks.iter() {
                        self.change(id, Task::unland);
                    }
                }
                (self.halted, self.halts) = (Some((why, log)), self.halts + 1)
            }
        }
    }

    /// The plan had the tasks `before`, and has those `after` now.
    fn replan(&mut self, before: &[TaskId], after: &[TaskId]) {
        for task in self.tasks.select_mut(|task| !task.assignments.is_empty()) {
            task.predates_the_plan = true;
        }
        for (tasks, has_left) in [(before, true), (after, false)] {
            for id in tasks {
                self.change(id, |task| task.has_left_the_plan = has_left);
            }
        }
    }

    /// Whether it is halted for something that starting the dispatcher again will look at afresh. Work that the
    /// target has lost may have been dropped on purpose, so only an answer lands that again.
    pub(in crate::team) fn is_halted_until_resumed(&self) -> bool {
        self.halted.as_ref().is_some_and(|(halt, _)| !matches!(halt, Halt::Lost { .. }))
    }

    /// The Council has said to go on. That accepts what it was asked about, and no clock ran meanwhile.
    pub(super) fn resume(&mut self) {
        if let Some((Halt::Unreviewed { commits, .. }, _)) = &self.halted {
            self.tolerated.extend(commits.iter().map(|each| each.commit.clone()));
        }
        self.lift_halt();
        if self.paused.take().is_some() {
            let now = self.clock;
            for assignment in self.assignments_mut(is_running) {
                assignment.since = now;
            }
        }
    }

    /// Whether the Council has stopped it, or any task that is not done.
    pub fn has_stops(&self) -> bool {
        self.stopped || self.tasks.unfinished().any(|task| task.stopped)
    }

    /// The turns that are under way are over, and their seats are free, but their counts stand.
    fn stop(&mut self, only: Option<&TaskId>) {
        self.stopped |= only.is_none();
        for task in
            self.tasks.select_mut(|task| only.map_or(!task.assignments.is_empty(), |id| id == task.id()))
        {
            task.stopped |= only.is_some();
            for assignment in
                task.assignments.iter_mut().filter(|assignment| assignment.state != AssignmentState::Over)
            {
                if assignment.state == AssignmentState::Running {
                    assignment
                        .fail_turn(TurnFailure::new(TurnFailureKind::Stopped, String::new()), self.clock);
                }
                assignment.state = AssignmentState::Over;
            }
        }
    }

    fn lift_halt(&mut self) {
        if self.halted.take().is_some() {
            for assignment in self.assignments_mut(|assignment| assignment.false_starts > 0) {
                assignment.false_starts = 0;
            }
        }
    }

    pub(super) fn assignments_mut(
        &mut self,
        wanted: impl Fn(&Assignment) -> bool + Copy,
    ) -> impl Iterator<Item = &mut Assignment> {
        let tasks = self.tasks.select_mut(move |task| task.assignments.iter().any(wanted));
        tasks.flat_map(|task| &mut task.assignments).filter(move |assignment| wanted(assignment))
    }

    pub(super) fn clear_outage(&mut self, runner: &str) {
        self.outages.remove(runner);
        let on_it = self.assignments_mut(|assignment| {
            assignment.probes && assignment.runner().is_some_and(|own| own.name == runner)
        });
        for assignment in on_it {
            assignment.probes = false;
        }
    }

    fn post(&mut self, id: &TaskId, duty: Duty, seat: SeatName, choice: Option<Choice>) {
        let (ship, since) = (self.ship_for(id, duty), self.clock);
        for each in self.seats.iter_mut().filter(|each| each.name == seat || each.is_held_by(&ship.id)) {
            each.unit = (each.name == seat).then(|| ship.clone());
        }
        self.tasks.enter_ship(&ship.id, id);
        let runner = choice.as_ref().map(|choice| choice.runner.clone());
        let probes = runner.as_ref().is_some_and(|runner| self.outages.contains_key(&runner.name));
        let first = self.task(id).and_then(|task| self.foundation_for(task));
        let foundation =
            first.and_then(|first| Some((first.id().clone(), first.submission.as_ref()?.commit.clone())));
        self.change(id, |task| {
            task.foundation = task.foundation.take().or(foundation);
            let last = task.assignments.extract_if(.., |assignment| assignment.duty == duty).next();
            let is_first = last.is_none();
            let last = last.unwrap_or_else(|| Assignment::unstarted(duty, ship, seat.clone()));
            let host = choice.as_ref().and_then(|choice| choice.host.as_ref());
            let mut remote_history = last.remote_history.clone();
            remote_history.has_moved = !is_first && last.host() != host;
            remote_history.hosts.extend(host.filter(|host| !remote_history.hosts.contains(host)).cloned());
            task.assignments.push(Assignment {
                seat,
                turn: last.turn + 1,
                state: AssignmentState::Running,
                since,
                took_over_from: last.runner().filter(|last| Some(*last) != runner.as_ref()).cloned(),
                choice,
                remote_history,
                probes,
                slept: Duration::ZERO,
                nudges: Vec::new(),
                stalled: None,
                ..last
            });
        });
    }

    fn change_assignment(&mut self, id: &TaskId, duty: Duty, change: impl FnOnce(&mut Assignment)) {
        self.change(id, |task| {
            task.assignments.iter_mut().find(|assignment| assignment.duty == duty).map(change);
        });
    }
}
