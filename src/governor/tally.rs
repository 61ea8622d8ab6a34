//! How often each outcome has come, with any other work between.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::push;

/// An outcome is forgotten once this many others have come since it last did.
const OUTCOMES: usize = 64;

/// An outcome's hash, how often it has come, and whether its count outlasts an edit. It is a tuple
/// with half a hash, since it is read and written on every step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Count(u32, u32, bool);

/// The latest last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally(VecDeque<Count>);

impl Tally {
    /// Counts `outcome`, and returns how often it has come.
    pub fn add(&mut self, outcome: u64, outlasts_edits: bool) -> u32 {
        let key = outcome as u32;
        let earlier = self.0.iter().position(|Count(known, ..)| *known == key);
        let times = earlier.and_then(|at| self.0.remove(at)).map_or(1, |Count(_, n, _)| n.saturating_add(1));
        push(&mut self.0, Count(key, times, outlasts_edits), OUTCOMES);
        times
    }

    /// Forgets what healthy work repeats after each change, such as a formatter or a passing test.
    pub fn note_change(&mut self) {
        self.0.retain(|Count(.., outlasts_edits)| *outlasts_edits);
    }
}
