//! The settings that the rules depend on. A copy is kept in the state, so that a step reads no other file.

use serde::{Deserialize, Serialize};

use super::Severity;
use crate::hub::settings::Settings;

/// Steps in a row with no progress that draw `remind`, `warn` and `escalate`, unless others are set.
const LADDER: [u32; 3] = [2, 4, 6];
/// How many steps after `escalate` a stall is stopped.
const LAST_CHANCE: u32 = 4;
/// What one step with no progress adds to the score.
pub(super) const STALL_POINTS: u32 = 10;

/// What a project may change about the rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tuning {
    pub(super) ladder: [u32; 3],
    pub(super) window: u32,
    pub(super) continuations: u32,
    /// More commands that are checks.
    pub(super) patterns: Vec<String>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { ladder: LADDER, window: 8, continuations: 3, patterns: Vec::new() }
    }
}

impl From<&Settings> for Tuning {
    fn from(settings: &Settings) -> Self {
        Self {
            ladder: settings.governor_ladder.0,
            window: settings.governor_window.0,
            continuations: settings.governor_continuations,
            patterns: super::checks::bounded(settings.governor_checks.clone()),
        }
    }
}

impl Tuning {
    /// What a stall of this many steps draws.
    pub(super) fn for_stall(&self, steps: u32) -> Option<Severity> {
        highest(self.ladder, [Severity::Remind, Severity::Warn, Severity::Escalate], steps)
    }

    /// What a score draws. A later ladder raises these thresholds. An earlier one does not lower them, or a
    /// failing check alone would reach one.
    pub(super) fn for_score(&self, score: u32) -> Option<Severity> {
        let [warn, escalate] = [1, 2].map(|rung| self.ladder[rung].max(LADDER[rung]));
        let steps = [warn, escalate, escalate.saturating_add(LAST_CHANCE)];
        highest(steps, [Severity::Warn, Severity::Escalate, Severity::Stop], score / STALL_POINTS)
    }

    /// What an outcome draws just as it has come this many `times`: `warn` where a stall would, and
    /// `escalate` at twice that.
    pub(super) fn for_recurrence(&self, times: u32) -> Option<Severity> {
        let first = self.ladder[1].saturating_add(1);
        let rungs = [(first, Severity::Warn), (first.saturating_mul(2), Severity::Escalate)];
        rungs.into_iter().find(|(at, _)| *at == times).map(|(_, action)| action)
    }
}

fn highest(rungs: [u32; 3], actions: [Severity; 3], value: u32) -> Option<Severity> {
    rungs.into_iter().zip(actions).rfind(|(least, _)| value >= *least).map(|(_, action)| action)
}
