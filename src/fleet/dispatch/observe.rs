//! Looking at a ship: its process, its screen, its log and what it has asked for.

use super::reconcile::ShipState;
use crate::base::process::Liveness;
use crate::decision::Decisions;
use crate::governor::Governor;
use crate::hub::HubError;
use crate::ship::{screen, turn};
use crate::team::{Cause, Posting, PostingState, Setback};
use crate::unit::status::Status;
use crate::unit::{Life, Roster, Unit};

const LOG_LINES: usize = 40;
/// An outage is the last thing that a harness reports, but its input box may come after it.
const LAST_LINES: usize = 12;
/// `EX_TEMPFAIL`, by which a script says "try again later".
const TRY_LATER: i32 = 75;
/// What the harnesses print when the fault is not the agent's. "Rate limit" alone could be the task.
const OUTAGES: [&str; 19] = [
    "usage limit",
    "hit your limit",
    "hour limit reached",
    "weekly limit reached",
    "rate limit reached",
    "rate limit exceeded",
    "rate_limit_error",
    "overloaded_error",
    "api error: 429",
    "api error: 5",
    "api error: connection",
    "429 too many requests",
    "503 service unavailable",
    "quota exceeded",
    "exceeded your current quota",
    "resource_exhausted",
    "stream disconnected",
    "exceeded retry limit",
    "experiencing high demand",
];

/// A line with one of these words is from a test, which may well be about such errors.
const TESTING: [&str; 7] = ["assert", "assertion", "assertionerror", "expected", "fail", "test", "tests"];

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
    // Reading a log or the decisions costs too much to do for every ship on every pass.
    let log = || if running { log(roster, &unit) } else { String::new() };
    let request =
        || Decisions::of(roster).open().ok()?.into_iter().find(|request| request.holder.id == unit.id);
    let last_seen = roster.last_seen(&unit);
    let (status, asking) = roster.condition(&unit);
    if let Some(request) =
        (running && matches!(status, Status::Idle | Status::Exited)).then(request).flatten()
    {
        return Ok(ShipState::Asking(
            Default::default(),
            format!("waits for {}: {}", request.id, request.scope),
        ));
    }
    let stopped =
        Governor::of(roster, &unit.id).peek().stopped.filter(|(at, _)| running && *at >= posting.since);
    if let Some((_, why)) = stopped {
        return Ok(ShipState::Stuck(Setback::new(Cause::Governor { seen: why }, log())));
    }
    Ok(match (status, asking) {
        (_, Some(asking)) => ShipState::Asking(last_seen, asking),
        (Status::Idle, _) => ShipState::Idle(last_seen, outage(log())),
        (Status::Exited, _) => ShipState::Exited(exit(&unit, posting, log())),
        _ => ShipState::Working,
    })
}

pub(super) fn log(roster: Roster, unit: &Unit) -> String {
    let shown = screen::read(roster, unit, 10 * LOG_LINES).unwrap_or_default();
    let lines: Vec<String> = shown
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.chars().take(500).collect())
        .collect();
    lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
}

fn exit(unit: &Unit, posting: &Posting, log: String) -> Setback {
    let code = if let Life::Ended { code, .. } = unit.life { code } else { None };
    let why =
        if code == Some(TRY_LATER) { Cause::Outage } else { Cause::Exited { code, duty: posting.duty } };
    let failure = Setback::new(why, log);
    outage(failure.log.clone()).unwrap_or(failure)
}

fn outage(log: String) -> Option<Setback> {
    let last = crate::base::text::tail(&log, LAST_LINES).to_lowercase();
    let mut own = last
        .lines()
        .filter(|line| !line.split(|c: char| !c.is_alphabetic()).any(|word| TESTING.contains(&word)));
    own.any(|line| OUTAGES.iter().any(|sign| line.contains(sign))).then(|| Setback::new(Cause::Outage, log))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_failing_test_of_rate_limits_is_no_outage() {
        let is_one = |log: &str| super::outage(log.into()).is_some();
        assert!(is_one("3 tests ran\nERROR: unexpected status 503 Service Unavailable"));
        assert!(!is_one("FAIL expected 429 Too Many Requests"));
    }
}
