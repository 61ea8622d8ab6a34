//! Looking at a ship: its process, its events and what it has asked for.

use super::reconcile::ShipState;
use crate::base::process::Liveness;
use crate::decision::Decisions;
use crate::governor::Governor;
use crate::hub::HubError;
use crate::ship::{launch, screen, turn};
use crate::team::{Cause, Posting, PostingState, Setback};
use crate::unit::activity::Activity;
use crate::unit::events::Progress;
use crate::unit::{Life, Roster, Unit};

const LOG_LINES: usize = 40;

pub(super) fn state(roster: Roster, posting: &Posting) -> Result<ShipState, HubError> {
    let Some(unit) = roster.get(&posting.ship.id)? else { return Ok(ShipState::Gone) };
    let (running, liveness) = (posting.state == PostingState::Running, unit.liveness());
    if unit.is_retired() && !running && !unit.own_worktree().is_some_and(|(own, _)| own.root.exists()) {
        return Ok(ShipState::Gone);
    }
    if unit.paused && !unit.is_retired() {
        return Ok(ShipState::Paused);
    }
    if turn::last_run(roster, &unit)? != Some(posting.turn) && (running || liveness == Liveness::Dead) {
        return Ok(ShipState::Unlaunched);
    }
    roster.hub.tolerate(launch::catch_up(roster, &unit, liveness));
    let progress = match (liveness, unit.life) {
        (Liveness::Unknown, _) | (_, Life::Starting) => Progress::default(),
        _ => roster.progress(&unit.id),
    };
    let has_exited = liveness == Liveness::Dead;
    let is_idle = matches!(progress.activity, Some(Activity::Idle | Activity::Interrupted));

    // Reading a log or the decisions costs too much to do for every ship on every pass.
    let setback = |why| Setback::new(why, if running { log(roster, &unit) } else { String::new() });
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
    if let Some((at, seen)) = Governor::of(roster, &unit.id).peek().stopped
        && running
        && at >= posting.since
    {
        return Ok(ShipState::Stuck(setback(Cause::Governor { seen })));
    }
    if has_exited {
        return Ok(ShipState::Exited(setback(cause_of_exit(&unit, posting, progress))));
    }
    let last_seen = roster.last_seen(&unit);
    Ok(match (progress.activity, progress.limit) {
        (Some(_), Some(limit)) => ShipState::Idle(last_seen, Some(setback(Cause::Limit { limit }))),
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

fn cause_of_exit(unit: &Unit, posting: &Posting, progress: Progress) -> Cause {
    match (progress.limit, progress.fault) {
        (Some(limit), _) => Cause::Limit { limit },
        (None, Some(fault)) => Cause::Protocol { fault },
        (None, None) => Cause::Exited { code: unit.exit_code(), duty: posting.duty },
    }
}
