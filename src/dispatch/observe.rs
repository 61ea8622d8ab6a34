//! Looking at a ship: its process, its events and what it has asked for.

use std::collections::{HashMap, HashSet};

use super::Spawner;
use super::machine::{HostState, ShipState};
use super::reconcile::{Observations, Timeouts};
use crate::base::process::Liveness;
use crate::base::time::Time;
use crate::decision::{Decisions, prompts};
use crate::governor::Governor;
use crate::hub::HubError;
use crate::ship::time_limit::{self, Expired};
use crate::ship::{checks, launch, screen, turn};
use crate::team::assignment::TRIES;
use crate::team::model::budget::ShipUsage;
use crate::team::store::Teams;
use crate::team::{Assignment, AssignmentState, Team, TurnFailure, TurnFailureKind};
use crate::unit::activity::Activity;
use crate::unit::events::{Entry, Event, Progress};
use crate::unit::history::Turn;
use crate::unit::{Life, Roster, Unit, UnitId};

const LOG_LINES: usize = 40;
/// For how long after a person's last key a ship is left to them.
const LATELY: std::time::Duration = std::time::Duration::from_secs(120);

/// What can be seen of the ship of `assignment`, which is on this machine.
pub fn state(roster: Roster, assignment: &Assignment) -> ShipState {
    // Unknown is not dead.
    roster.hub.ok_or_warn(read_state(roster, assignment)).unwrap_or(ShipState::Working)
}

fn read_state(roster: Roster, assignment: &Assignment) -> Result<ShipState, HubError> {
    let Some(unit) = roster.get(&assignment.ship.id)? else { return Ok(ShipState::Gone) };
    let (running, liveness) = (assignment.state == AssignmentState::Running, unit.liveness());
    // Its launcher may have recorded how it ended since the record was read.
    let is_stale = liveness == Liveness::Dead && unit.life == Life::Running;
    let unit = if is_stale { roster.get(&unit.id)?.unwrap_or(unit) } else { unit };
    if unit.is_retired() && !running && !unit.own_worktree().is_some_and(|(own, _)| own.root.exists()) {
        return Ok(ShipState::Gone);
    }
    if unit.taken && !unit.is_retired() {
        return Ok(ShipState::Attended { is_taken: true });
    }
    if unit.paused && !unit.is_retired() {
        return Ok(ShipState::Paused);
    }
    if turn::last_run(roster, &unit)? != Some(assignment.turn) && (running || liveness == Liveness::Dead) {
        return Ok(ShipState::Unlaunched);
    }
    roster.hub.ok_or_warn(launch::catch_up(roster, &unit, liveness));
    let progress = match (liveness, unit.life) {
        (Liveness::Unknown, _) | (_, Life::Starting) => Progress::default(),
        _ => roster.progress(&unit.id),
    };
    let has_exited = liveness == Liveness::Dead;
    let is_idle = matches!(progress.activity, Some(Activity::Idle | Activity::Interrupted));

    // Reading a log or the decisions costs too much to do for every ship on every pass.
    let failure = |why| TurnFailure::new(why, if running { log(roster, &unit) } else { String::new() });
    let request =
        || Decisions::of(roster).open().ok()?.into_iter().find(|request| request.holder.id == unit.id);
    if running
        && (is_idle || has_exited)
        && let Some(request) = request()
    {
        return Ok(ShipState::Asking(
            Default::default(),
            format!("waits for {}: {}", request.id, request.scope),
        ));
    }
    if running
        && let Some((at, seen)) = Governor::of(roster, &unit.id).peek().stopped
        && at >= assignment.since
    {
        return Ok(ShipState::Stuck(failure(TurnFailureKind::Governor { seen })));
    }
    if !has_exited && checks::are_running(roster, &unit.id) {
        return Ok(ShipState::Checking);
    }
    if has_exited {
        let mut failure = failure(match time_limit::expired(roster, &unit.id, assignment.turn) {
            Some(Expired::Deadline(deadline)) => TurnFailureKind::Overdue { deadline },
            Some(Expired::Budget) => TurnFailureKind::Budget,
            None => cause_of_exit(&unit, assignment, progress),
        });
        // Leaving checks that go on failing must not go on for ever.
        failure.outage &= failure.why != TurnFailureKind::LeftChecks || assignment.early_exits < TRIES;
        return Ok(ShipState::Exited(failure));
    }
    let last_seen = roster.last_seen(&unit);
    Ok(match (progress.activity, progress.limit) {
        (Some(_), Some(limit)) => ShipState::Idle(last_seen, Some(failure(TurnFailureKind::Limit { limit }))),
        // It has had its answer, and its launcher has yet to pass that on.
        (Some(Activity::Blocked(_)), None) if unit.is_prompted() && request().is_none() => ShipState::Working,
        (Some(Activity::Blocked(asking)), None) => ShipState::Asking(last_seen, asking),
        _ if is_idle => ShipState::Idle(last_seen, None),
        _ => ShipState::Working,
    })
}

/// The end of what it has shown, for people and the next attempt to read.
pub(super) fn log(roster: Roster, unit: &Unit) -> String {
    let shown = screen::read(roster, unit, 10 * LOG_LINES).unwrap_or_default();
    let lines: Vec<String> = shown
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.chars().take(500).collect())
        .collect();
    lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
}

fn cause_of_exit(unit: &Unit, assignment: &Assignment, progress: Progress) -> TurnFailureKind {
    match (progress.limit, progress.fault) {
        (Some(limit), _) => TurnFailureKind::Limit { limit },
        _ if progress.left_checks => TurnFailureKind::LeftChecks,
        (None, Some(fault)) => TurnFailureKind::Protocol { fault },
        (None, None) => TurnFailureKind::Exited { code: unit.exit_code(), duty: assignment.duty },
    }
}

/// Whether its model has answered since it was last launched.
pub(super) fn has_answered(roster: Roster, ship: &UnitId) -> bool {
    // What a transcript gained before this launch was metered when the last one ended.
    for unit in roster.get(ship).ok().flatten().iter() {
        let _ = roster.meter(unit);
    }
    roster.events(ship).fold(false, |answered, event| match event {
        Event::Launched { .. } | Event::Limit(_) | Event::Exited { .. } => false,
        Event::Answered => true,
        Event::Usage(report) => answered || report.usage.tokens() > Some(0),
        _ => answered,
    })
}

/// What it has used. `None` if it has never been launched.
pub(super) fn usage(roster: Roster, ship: &UnitId, now: Time) -> Option<ShipUsage> {
    let (mut spans, mut open) = (Vec::new(), None);
    for Entry { at, event, .. } in roster.entries(ship) {
        match event {
            Event::Launched { .. } => open = Some(at),
            Event::Exited { .. } => spans.extend(open.take().map(|start| (start, at))),
            _ => {}
        }
    }
    spans.extend(open.map(|start| (start, now)));
    let unit = roster.get(ship).ok()??;
    (!spans.is_empty()).then(|| ShipUsage { spent: roster.usage(&unit), spans })
}

/// When its time began. Set-up, a pause and the checks that its launcher ran are no part of it.
pub(super) fn began(roster: Roster, assignment: &Assignment) -> Option<Time> {
    let history = roster.history(&assignment.ship.id).ok()?;
    let start = history
        .iter()
        .rfind(|entry| matches!(entry.event, Turn::Spawned | Turn::Resumed))?
        .at
        .max(assignment.since);
    let later = roster.entries(&assignment.ship.id).filter(|entry| entry.at > start);
    Some(
        start.plus(
            later
                .filter_map(|entry| if let Event::Checked { span } = entry.event { Some(span) } else { None })
                .sum(),
        ),
    )
}

/// Whether a person has lately typed in its pane. This asks the multiplexer.
pub fn is_attended(roster: Roster, ship: &UnitId) -> bool {
    let Some(unit) = roster.get(ship).ok().flatten().filter(|unit| !unit.has_provably_ended()) else {
        return false;
    };
    let Some(pane) = unit.screen_pane() else { return false };
    // The prompt that a launch gives names the brief.
    let brief = launch::brief_file(roster, ship).to_string_lossy().into_owned();
    let prompted = prompts::of(roster, ship)
        .into_iter()
        .rfind(|prompt| !prompt.text.contains(&brief))
        .map(|prompt| prompt.at);
    prompted.max(pane.backend().typed_at(pane)).is_some_and(|at| at.age(Time::now()) < LATELY)
}

/// What the ships that are gone had used by their last turn, which need not be read again.
pub type Settled = HashMap<(UnitId, u32), ShipUsage>;

/// What a pass sees of `team`, all of whose ships are closed but for `ships`. Every host is taken to be up.
pub fn observations(
    teams: Teams,
    team: &Team,
    ships: HashMap<UnitId, ShipState>,
    spawner: &Spawner,
    timeouts: Timeouts,
    settled: &mut Settled,
) -> Observations {
    let roster = teams.roster;
    let members = || {
        team.seats
            .iter()
            .filter(|seat| seat.unit.as_ref().is_some_and(|unit| team.assignment_of(&unit.id).is_none()))
    };
    let gone = teams.gone(members());
    let mut seen = Observations {
        now: teams.clock.now(),
        timeouts,
        ships,
        hosts: team.hosts().map(|host| (host.name, HostState::Up)).collect(),
        by_hand: members().map(|seat| seat.name.clone()).filter(|name| !gone.contains(name)).collect(),
        runners: spawner.runners(),
        ..Observations::default()
    };
    for (_, assignment) in team.open_assignments(&HashSet::new()) {
        let ship = &assignment.ship.id;
        if assignment.state == AssignmentState::Running
            && assignment.since.age(seen.now) >= timeouts.deadline
            && let Some(began) = began(roster, assignment)
        {
            seen.clocks.insert(ship.clone(), began);
        }
        if assignment.probes && has_answered(roster, ship) {
            seen.answered.insert(ship.clone());
        }
    }
    if team.budgets().next().is_some() {
        for (_, assignment) in team.assignments() {
            let ship = &assignment.ship.id;
            let key = (ship.clone(), assignment.turn);
            let Some(used) = settled.get(&key).cloned().or_else(|| usage(roster, ship, seen.now)) else {
                continue;
            };
            if assignment.state == AssignmentState::Over
                && seen.ships.get(ship).is_none_or(|state| *state == ShipState::Gone)
            {
                settled.insert(key, used.clone());
            }
            seen.usage.insert(ship.clone(), used);
        }
    }
    seen
}
