//! Holding a run and its tasks to their budgets.

use super::Observations;
use crate::dispatch::machine::ShipState;
use crate::team::budget::{Overrun, Used};
use crate::team::{
    Assignment, AssignmentState, Concern, Duty, RunEvent, Runner, Task, TaskId, Team, TurnFailure,
    TurnFailureKind,
};

/// Where a team stands against its budgets.
pub(super) struct Spending<'a> {
    team: &'a Team,
    seen: &'a Observations,
    /// The budgets that are spent: a task's, or with none the run's.
    spent: Vec<(Option<&'a TaskId>, Overrun, Used)>,
    /// Whether any budget counts money, and whether any counts money or tokens.
    counts_money: bool,
    counts_usage: bool,
}

impl<'a> Spending<'a> {
    pub fn of(team: &'a Team, seen: &'a Observations) -> Self {
        let mut this = Self { team, seen, spent: Vec::new(), counts_money: false, counts_usage: false };
        for (task, budget) in team.budgets() {
            this.counts_money |= budget.usd.is_some();
            this.counts_usage |= budget.usd.is_some() || budget.tokens.is_some();
            let used = team.used(task, &seen.usage);
            let overrun = team.overrun(task, used);
            this.spent.extend(overrun.map(|overrun| (task.map(Task::id), overrun, used)));
        }
        this
    }

    /// Whether a budget keeps `runner` from starting on `duty`. Judging by a plain command costs nothing.
    pub fn forbids(&self, task: &Task, duty: Duty, runner: &Runner) -> bool {
        self.overruns(task).next().is_some() && !(runner.free && duty != Duty::Develop)
    }

    /// Whether a turn is over whose cost is still to come, as a harness may report it only when it exits.
    pub fn is_unsettled(&self) -> bool {
        self.counts_usage
            && self.seen.assignments(self.team).into_iter().any(|(_, assignment)| {
                assignment.state != AssignmentState::Running
                    && is_metered(assignment)
                    && !self.has_exited(assignment)
            })
    }

    /// The turns to stop, the questions to ask, and those to take back.
    pub fn steps(&self) -> Vec<RunEvent> {
        let team = self.team;
        let stops = self
            .seen
            .assignments(team)
            .into_iter()
            .filter(|(task, assignment)| self.must_stop(task, assignment))
            .map(|(task, assignment)| RunEvent::TurnFailed {
                task: task.id().clone(),
                duty: assignment.duty,
                failure: TurnFailure::new(TurnFailureKind::Budget, String::new()),
            });
        let mut steps: Vec<_> = stops.collect();
        for (task, overrun, used) in &self.spent {
            // What the stopped turns used is part of what the Council is told.
            let is_due = steps.is_empty() && !self.is_unsettled() && self.holds_work_up(*task);
            if is_due && team.concerns.values().all(|open| !open.is_about_budget_of(*task)) {
                steps.push(RunEvent::Asked(Concern::Budget {
                    task: task.cloned(),
                    overrun: *overrun,
                    used: *used,
                }));
            }
        }
        let is_moot = |open: &Concern| {
            matches!(open, Concern::Budget { .. }) && self.spent.iter().all(|(task, ..)| *task != open.task())
        };
        let moot = team.concerns.iter().filter(|(_, open)| is_moot(open));
        steps.extend(moot.map(|(number, _)| RunEvent::Settled { number: *number, approved: false }));
        steps.extend(
            self.unpriced().map(|runner| RunEvent::Asked(Concern::Unpriced { runner: runner.name.clone() })),
        );
        steps
    }

    fn overruns(&self, task: &Task) -> impl Iterator<Item = &Overrun> {
        self.spent
            .iter()
            .filter(move |(own, ..)| own.is_none_or(|id| id == task.id()))
            .map(|(_, overrun, _)| overrun)
    }

    /// A plain command that develops spends only time.
    fn must_stop(&self, task: &Task, assignment: &Assignment) -> bool {
        let is_out_of_time = || self.overruns(task).any(|overrun| matches!(overrun, Overrun::Time { .. }));
        let spends = if is_metered(assignment) {
            self.overruns(task).next().is_some()
        } else {
            is_timed(assignment) && is_out_of_time()
        };
        // One whose checks are running spends nothing on a model, and may be about to finish.
        let is_at_work = !matches!(
            self.seen.of(&assignment.ship.id),
            ShipState::Exited(_)
                | ShipState::Busy
                | ShipState::Unreachable
                | ShipState::Checking
                | ShipState::Attended { .. }
        );
        spends && assignment.state == AssignmentState::Running && is_at_work
    }

    /// Whether more must be spent on `task`, or on the run, than has been. If not, there is nothing to ask.
    fn holds_work_up(&self, task: Option<&TaskId>) -> bool {
        let is_free = |task: &Task, duty| {
            let seats = crate::team::rules::seats::seats_for(self.team, task, duty);
            seats
                .iter()
                .filter_map(|seat| self.seen.runners.get(&seat.role))
                .flatten()
                .all(|runner| runner.free)
        };
        let is_held_up = |each: &Task| {
            let is_running =
                each.assignments.iter().any(|assignment| assignment.state == AssignmentState::Running);
            !is_running && each.duty().is_some_and(|duty| duty == Duty::Develop || !is_free(each, duty))
        };
        self.team.tasks.iter().filter(|each| task.is_none_or(|id| id == each.id())).any(is_held_up)
    }

    /// A runner that has finished a turn under a budget in money, and reported no cost.
    fn unpriced(&self) -> Option<&'a Runner> {
        if !self.counts_money || !self.team.tasks.iter().any(|task| task.duty().is_some()) {
            return None;
        }
        let is_unpriced = |(task, assignment): &(&Task, &Assignment)| {
            let has_worked = match assignment.state {
                AssignmentState::Over => {
                    assignment.failure.as_ref().is_none_or(|last| last.why != TurnFailureKind::Stopped)
                }
                AssignmentState::Retrying => assignment.failure.as_ref().is_some_and(|last| {
                    matches!(last.why, TurnFailureKind::Idle { .. } | TurnFailureKind::Overdue { .. })
                }),
                AssignmentState::Running => false,
            };
            let is_counted = self.team.budget(None).usd.or(self.team.budget(Some(task)).usd).is_some();
            let is_silent =
                self.seen.usage.get(&assignment.ship.id).is_some_and(|used| used.spent.cost_usd.is_none());
            has_worked && is_counted && is_silent && is_metered(assignment) && self.has_exited(assignment)
        };
        let mut runners =
            self.team.assignments().filter(is_unpriced).filter_map(|(_, assignment)| assignment.runner());
        runners.find(|runner| {
            !self.team.uncounted.contains(&runner.name) && self.team.concern_about(&runner.name).is_none()
        })
    }

    fn has_exited(&self, assignment: &Assignment) -> bool {
        matches!(
            self.seen.of(&assignment.ship.id),
            ShipState::Exited(_)
                | ShipState::Gone
                | ShipState::Unlaunched
                | ShipState::Paused
                | ShipState::Attended { .. }
        )
    }
}

/// Whether a budget of time can stop this turn. Judging by a plain command costs nothing.
pub(super) fn is_timed(assignment: &Assignment) -> bool {
    is_metered(assignment) || assignment.duty == Duty::Develop
}

fn is_metered(assignment: &Assignment) -> bool {
    assignment.runner().is_some_and(|runner| !runner.free)
}
