//! Which of a role's runners takes a turn, given the limits that they have met.

use std::collections::HashSet;
use std::time::Duration;

use super::Observations;
use super::budget::Spending;
use super::places::Places;
use crate::dispatch::machine::ShipState;
use crate::team::{
    Assignment, AssignmentState, Choice, Concern, Duty, Role, RunEvent, Runner, Task, Team, TurnFailure,
    TurnFailureKind,
};

/// An agent whose model has neither answered nor failed for this long is one that we cannot hear.
const UNHEARD: Duration = Duration::from_secs(300);

/// Whether a turn can start.
pub(super) enum Pick {
    Start(Choice),
    Later,
    AwaitsCouncil,
}

/// Picks the runners for the turns that one pass starts.
pub(super) struct Starts<'a> {
    team: &'a Team,
    seen: &'a Observations,
    spending: &'a Spending<'a>,
    /// The runners whose limit a turn is testing.
    probed: HashSet<&'a str>,
    places: Places<'a>,
}

/// What is to be recorded of limits: that one is met, is over, or needs the Council.
pub(super) fn steps(team: &Team, seen: &Observations) -> Vec<RunEvent> {
    let mut steps = Vec::new();
    for (task, assignment) in seen.assignments(team) {
        let outage = assignment.runner().and_then(|runner| team.outages.get(&runner.name));
        let met = match (seen.of(&assignment.ship.id), outage) {
            _ if assignment.state != AssignmentState::Running || team.paused.is_some() => None,
            (ShipState::Exited(failure) | ShipState::Idle(_, Some(failure)), _) => {
                Some(failure.clone()).filter(|failure| matches!(failure.why, TurnFailureKind::Limit { .. }))
            }
            // It was sent just before another met the limit.
            (ShipState::Gone | ShipState::Unlaunched, Some(outage)) if !assignment.probes => {
                Some(TurnFailure::new(TurnFailureKind::Limit { limit: outage.limit }, String::new()))
            }
            _ => None,
        };
        match (met, assignment.runner()) {
            (Some(failure), _) => {
                steps.push(RunEvent::TurnFailed { task: task.id().clone(), duty: assignment.duty, failure })
            }
            (None, Some(runner)) if outage.is_some() && got_through(assignment, runner, seen) => {
                steps.push(RunEvent::Reached { runner: runner.name.clone() })
            }
            _ => {}
        }
    }
    let unasked = team.outages.iter().filter(|(runner, outage)| {
        outage.limit.kind.needs_a_person() && team.concern_about(runner).is_none()
    });
    steps.extend(unasked.map(|(runner, outage)| {
        RunEvent::Asked(Concern::Account { runner: runner.clone(), limit: outage.limit })
    }));
    steps
}

/// A plain command tells nothing until it ends, so one that is still running has got through.
fn got_through(assignment: &Assignment, runner: &Runner, seen: &Observations) -> bool {
    let patience = if runner.free { seen.timeouts.patience } else { UNHEARD };
    let is_at_work =
        *seen.of(&assignment.ship.id) == ShipState::Working && assignment.since.age(seen.now) >= patience;
    assignment.probes
        && (assignment.state == AssignmentState::Over
            || seen.answered.contains(&assignment.ship.id)
            || is_at_work)
}

impl<'a> Starts<'a> {
    pub fn new(team: &'a Team, seen: &'a Observations, spending: &'a Spending<'a>) -> Self {
        let probes = seen.assignments(team).into_iter().filter(|(_, assignment)| assignment.probes);
        let probed = probes.filter_map(|(_, assignment)| Some(assignment.runner()?.name.as_str())).collect();
        Self { team, seen, spending, probed, places: Places::new(team, seen) }
    }

    /// The first runner that is not at a limit. A limit that will soon be over is waited for.
    pub fn pick(&mut self, task: &Task, duty: Duty, role: Role) -> Pick {
        let (team, Observations { now, timeouts, .. }) = (self.team, self.seen);
        let (mut last_resort, mut otherwise) = (None, Pick::AwaitsCouncil);
        for (rank, runner) in self.in_order(task, duty, role) {
            if team.concern_about(&runner.name).is_some() {
                continue;
            }
            let Some(outage) = team.outages.get(&runner.name) else {
                return self.start(task, duty, role, rank, runner);
            };
            let is_lasting = outage.is_lasting(*now, timeouts.fallback_after);
            if *now >= outage.probe_at(timeouts.backoff) && !self.probed.contains(runner.name.as_str()) {
                // The turn that found it to be lasting moves on, and leaves the probing to new work.
                if !(is_lasting && task.assignment(duty).is_some_and(|last| has_just_met_limit(last, runner)))
                {
                    return self.start(task, duty, role, rank, runner);
                }
                last_resort = last_resort.or(Some((rank, runner)));
            }
            otherwise = Pick::Later;
            if !is_lasting {
                break;
            }
        }
        last_resort.map_or(otherwise, |(rank, runner)| self.start(task, duty, role, rank, runner))
    }

    /// The role's runners that have attempts left. For judging, those of the author's vendor come last.
    fn in_order(&self, task: &Task, duty: Duty, role: Role) -> Vec<(usize, &'a Runner)> {
        let mut runners: Vec<_> = self.seen.runners.get(&role).into_iter().flatten().enumerate().collect();
        runners.retain(|(rank, _)| task.assignment(duty).is_none_or(|last| !last.exhausted.contains(rank)));
        if let Some(author) = task.assignment(Duty::Develop).and_then(Assignment::runner)
            && duty != Duty::Develop
        {
            runners.sort_by_key(|(_, runner)| runner.vendor == author.vendor);
        }
        runners
    }

    fn start(&mut self, task: &Task, duty: Duty, role: Role, rank: usize, runner: &'a Runner) -> Pick {
        if self.spending.forbids(task, duty, runner) {
            return Pick::AwaitsCouncil;
        }
        if self.spending.is_unsettled() && !runner.free {
            return Pick::Later;
        }
        let host = match self.places.take(task, duty, role) {
            Some(host) => host,
            None if super::places::has_none(self.team, self.seen, role) => return Pick::AwaitsCouncil,
            None => return Pick::Later,
        };
        if self.team.outages.contains_key(&runner.name) {
            self.probed.insert(&runner.name);
        }
        Pick::Start(Choice { rank, host, runner: runner.clone() })
    }
}

fn has_just_met_limit(last: &Assignment, runner: &Runner) -> bool {
    last.state == AssignmentState::Retrying
        && last.runner() == Some(runner)
        && last.failure.as_ref().is_some_and(|failure| matches!(failure.why, TurnFailureKind::Limit { .. }))
}
