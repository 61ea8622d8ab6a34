//! The governor: it stops agents that are stuck, and finishes that were never checked, with no model.
//!
//! A tool call, live or replayed, is a [`Step`]. That is reduced to a [`step::Reading`], which the pure
//! [`State`] takes in and may answer with an [`Intervention`]. Only the [`Governor`] and the [`lessons`]
//! touch files.

pub mod checks;
mod command;
mod completion;
mod engine;
pub mod lessons;
mod noise;
mod scripts;
mod step;
mod store;
mod strikes;
mod tally;
mod tuning;
mod window;
mod wording;

use std::collections::VecDeque;

pub use completion::Owed;
pub use engine::State;
use serde::{Deserialize, Serialize};
pub use step::Step;
pub use store::Governor;

use crate::base::name::words;
pub use crate::hub::settings::choices::{Mode, Severity};

words! {
    /// What was seen.
    Sign {
        Repeat = "repeat",
        Cycle = "cycle",
        SameResult = "same-result",
        SameError = "same-error",
        Score = "score",
        ThreeStrikes = "three-strikes",
        FiveStrikes = "five-strikes",
        OwnScript = "own-script",
        Context = "context",
        Unverified = "unverified",
        FailingCheck = "failing-check",
        Unsubmitted = "unsubmitted",
    }
}

/// One thing that the governor has said or done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervention {
    /// Counted from 1.
    pub step: u64,
    pub action: Severity,
    pub rule: Sign,
    pub seen: String,
    pub instead: String,
}

impl Intervention {
    /// As the agent is told it.
    pub fn text(&self) -> String {
        format!("[legion] Governor ({}): {}.\n{}\n", self.action, self.seen, self.instead)
    }

    /// On one line, for a list.
    pub fn line(&self) -> String {
        format!("step {}, {}: {}", self.step, self.action, self.seen)
    }
}

/// Adds `item`, and keeps the last `most`.
fn push<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    queue.push_back(item);
    queue.drain(..queue.len().saturating_sub(most));
}

#[cfg(test)]
mod tests;
