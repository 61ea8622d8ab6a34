//! The latest steps, and whether the next one gets anywhere.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::push;
use super::step::{Kind, Reading};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Seen {
    call: u64,
    result: u64,
    edits: bool,
    /// It was an edit that had not been made before.
    #[serde(default)]
    novel: bool,
}

/// How a step stands to those before it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    New,
    /// A command that has been run before, and now changes files that have been edited since. So it is
    /// when a file is put together from pieces again, or work is stashed again.
    Reapplied,
    /// A second look at the diff, or a second pass of a check, as an agent takes before it finishes.
    Confirmation,
    /// It repeats the step before.
    Repeat,
    /// It repeats an earlier step.
    Cycle,
}

/// The oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Window(VecDeque<Seen>);

impl Window {
    /// `confirms` is whether the step is of the sort that shows that all is well.
    pub fn compare(&self, step: &Reading, confirms: bool) -> Likeness {
        // A tool's edit straight after itself changes nothing, whatever it reports.
        let again = step.kind == Kind::Edit
            && self.0.iter().rfind(|seen| seen.edits).is_some_and(|last| last.call == step.call);
        let is_same = |seen: &Seen| seen.call == step.call && (again || seen.result == step.result);
        let Some(at) = self.0.iter().rposition(is_same) else { return Likeness::New };
        let mut since = self.0.range(at + 1..);
        if since.len() == 0 {
            Likeness::Repeat
        } else if step.edits && step.kind == Kind::Shell && since.any(|seen| seen.novel) {
            Likeness::Reapplied
        } else if confirms && !self.0.range(..at).any(is_same) {
            Likeness::Confirmation
        } else {
            Likeness::Cycle
        }
    }

    /// Adds a step, and keeps the last `size`.
    pub fn add(&mut self, step: &Reading, likeness: Likeness, size: u32) {
        let novel = step.edits && likeness == Likeness::New;
        let seen = Seen { call: step.call, result: step.result, edits: step.edits, novel };
        push(&mut self.0, seen, size as usize);
    }

    /// After a real change it is worth asking the old questions again.
    pub fn note_change(&mut self) {
        self.0.retain(|seen| seen.edits);
    }

    /// Whether `step` makes the same call as one of the `last` few.
    pub fn has_call(&self, step: &Reading, last: u32) -> bool {
        self.0.iter().rev().take(last as usize).any(|seen| seen.call == step.call)
    }
}
