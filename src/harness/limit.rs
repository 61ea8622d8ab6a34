//! Why a model cannot be reached, where that is no fault of the agent's.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Harness, Output};
use crate::base::name::words;
use crate::base::time::Time;

/// A script that wraps a harness may add a line or two of its own after the error.
const LAST_LINES: usize = 3;
/// On a screen, the input box and its footer come after the error.
const LAST_ROWS: usize = 12;

words! {
    /// What stands between a harness and its model.
    LimitKind {
        /// A quota for some hours or days is used up.
        Usage = "usage",
        Rate = "rate",
        Overload = "overload",
        Connection = "connection",
        Credit = "credit",
        SignIn = "sign-in",
        /// A plain command asked to be tried later, and did not say why.
        Unspecified = "unspecified",
    }
}

/// A limit that a harness has met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limit {
    pub kind: LimitKind,
    /// When it ends, if the harness says.
    pub resets_at: Option<Time>,
}

impl LimitKind {
    /// Whether no waiting will end it.
    pub fn needs_a_person(self) -> bool {
        matches!(self, Self::Credit | Self::SignIn)
    }

    /// What an HTTP status from a model's API means. Other failures are the request's own fault.
    pub fn of_status(status: i64) -> Option<Self> {
        match status {
            401 => Some(Self::SignIn),
            402 => Some(Self::Credit),
            429 => Some(Self::Rate),
            500..600 => Some(Self::Overload),
            _ => None,
        }
    }

    /// The kind of the first of `openings` with which `message` begins.
    pub(super) fn by_opening(message: &str, openings: &[(&str, Self)]) -> Option<Self> {
        openings.iter().find(|(opening, _)| message.starts_with(opening)).map(|(_, kind)| *kind)
    }

    /// The kind of the first of `phrases` that `message` holds. It must be known to be an error.
    pub(super) fn by_phrase(message: &str, phrases: &[(&str, Self)]) -> Option<Self> {
        phrases.iter().find(|(phrase, _)| message.contains(phrase)).map(|(_, kind)| *kind)
    }

    /// The kind for the HTTP status that follows `sign` in `message`.
    pub(super) fn by_status_after(message: &str, sign: &str) -> Option<Self> {
        Self::of_status(message.split_once(sign)?.1.get(..3)?.parse().ok()?)
    }

    /// A limit that ends at `epoch_seconds`, if that is a number.
    pub(super) fn until(self, epoch_seconds: &Value) -> Limit {
        let millis = epoch_seconds.as_i64().and_then(|seconds| seconds.checked_mul(1000));
        Limit { kind: self, resets_at: millis.and_then(Time::from_millis) }
    }
}

impl From<LimitKind> for Limit {
    fn from(kind: LimitKind) -> Self {
        Self { kind, resets_at: None }
    }
}

/// To follow "met".
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            LimitKind::Usage => "a usage limit",
            LimitKind::Rate => "a rate limit",
            LimitKind::Overload => "an outage of its model",
            LimitKind::Connection => "a lost connection to its model",
            LimitKind::Credit => "an empty balance",
            LimitKind::SignIn => "a failed sign-in",
            LimitKind::Unspecified => "a usage limit or an outage",
        })?;
        if let Some(at) = &self.resets_at {
            write!(f, ", which ends at {at}")?;
        }
        Ok(())
    }
}

impl Limit {
    /// The limit with whose error `output` ends, from whichever harness, as text or as JSON.
    pub fn ending(output: &str) -> Option<Self> {
        let as_json = |harness: Harness, line: &str| {
            harness.dialect().output(&serde_json::from_str(line).ok()?).into_iter().find_map(Output::limit)
        };
        last_lines(output).take(LAST_LINES).find_map(|line| {
            Harness::agents().find_map(|harness| {
                harness.dialect().printed_limit(line).map(Self::from).or_else(|| as_json(harness, line))
            })
        })
    }

    /// The limit whose error is the last thing above the input box on `harness`'s screen.
    pub fn on_screen(harness: Harness, screen: &str) -> Option<Self> {
        let mut rows = last_lines(screen).take(LAST_ROWS);
        rows.find_map(|row| harness.dialect().shown_limit(row)).map(Self::from)
    }

    /// Whether any harness shows a limit with this row of its screen.
    pub fn is_shown_by(row: &str) -> bool {
        Harness::agents().any(|harness| harness.dialect().shown_limit(row).is_some())
    }
}

fn last_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().rev().map(str::trim).filter(|line| !line.is_empty())
}
