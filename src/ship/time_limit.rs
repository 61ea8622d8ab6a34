//! Ending a turn on time when its dispatcher is gone, as after a Ctrl-C. Ships work on without one.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::checks;
use crate::base::fault;
use crate::hub::files;
use crate::unit::activity::Activity;
use crate::unit::{Roster, UnitId};

/// The shortest and the longest wait between two looks at the clock.
const POLL_INTERVAL: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(5));

/// How long one turn may take.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TimeLimit {
    /// For its own work: not its checks, a pause, or waiting for a person.
    pub deadline: Duration,
    /// What was left of its budget of time when it began, if it has one.
    pub budget: Option<Duration>,
    /// The lock that a dispatcher holds. While there is one, it keeps the time.
    pub dispatcher: String,
}

/// The limit at which a launcher has ended a turn.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Expired {
    Deadline(Duration),
    Budget,
}

impl TimeLimit {
    /// Returns once `turn` of `unit` is to be ended, having noted why.
    pub(super) fn wait(
        &self,
        roster: Roster,
        unit: &UnitId,
        turn: u32,
        is_paused: fn(Roster, &UnitId) -> bool,
    ) {
        let interval = (self.budget.unwrap_or(self.deadline).min(self.deadline) / 20)
            .clamp(POLL_INTERVAL.0, POLL_INTERVAL.1);
        // Unlike the wall clock, this one stands still while the machine sleeps.
        let now = || Instant::now() + fault::time_skipped();
        let start = now();
        let mut last = start;
        let mut worked = Duration::ZERO;
        loop {
            std::thread::sleep(interval);
            let before = std::mem::replace(&mut last, now());
            let is_held =
                roster.get(unit).is_ok_and(|unit| unit.is_some_and(|unit| unit.taken || unit.paused));
            if is_held || is_paused(roster, unit) {
                worked = Duration::ZERO;
                continue;
            }
            let is_waiting =
                matches!(roster.progress(unit).activity, Some(Activity::Blocked(_) | Activity::Idle));
            if is_waiting || checks::are_running(roster, unit) {
                continue;
            }
            worked += last.duration_since(before);
            let spent =
                self.budget.filter(|budget| last.duration_since(start) >= *budget).map(|_| Expired::Budget);
            let expired = spent.or((worked >= self.deadline).then_some(Expired::Deadline(self.deadline)));
            if let Some(expired) = expired.filter(|_| !roster.hub.is_locked(&self.dispatcher)) {
                roster.hub.ok_or_warn(roster.hub.replace_json(&file(roster, unit), &(turn, expired)));
                return;
            }
        }
    }
}

/// The limit at which its launcher ended `turn` of `unit`, if it did.
pub fn expired(roster: Roster, unit: &UnitId, turn: u32) -> Option<Expired> {
    let (ended, expired): (u32, Expired) = files::read_json(&file(roster, unit)).ok()??;
    (ended == turn).then_some(expired)
}

fn file(roster: Roster, unit: &UnitId) -> PathBuf {
    roster.file(unit, "expired.json")
}
