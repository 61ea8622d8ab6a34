//! How one check stands, and how many edits have failed to move it.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// How many files are followed for one check.
const FILES: usize = 8;

/// How one check has gone so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    /// What the worktree held when it last ran, if that could be told.
    pub(super) content: Option<u64>,
    pub(super) failing: Option<Failing>,
    /// Whether that is known only from its output.
    #[serde(default)]
    pub(super) inferred: bool,
    /// Whether it is known from a receipt, and not from a call that was seen.
    #[serde(default)]
    pub(super) from_receipt: bool,
    /// The files edited since. Any number of edits between two runs are one attempt.
    pub(super) edited: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failing {
    way: u64,
    /// How often it has failed that way, each time after an edit but perhaps the first.
    runs: u32,
    attempts: Vec<(String, u32)>,
    /// The strike that was last spoken of.
    told: u32,
}

impl Check {
    pub(super) fn note_edit(&mut self, file: &str) {
        if self.edited.iter().any(|known| is_same_file(known, file)) || self.edited.len() >= FILES {
            return;
        }
        self.edited.push(file.to_owned());
        if let Some(Failing { attempts, .. }) = &mut self.failing {
            match attempts.iter().position(|(known, _)| is_same_file(known, file)) {
                Some(at) => attempts[at].1 += 1,
                None => attempts.extend((attempts.len() < FILES).then(|| (file.to_owned(), 1))),
            }
        }
    }

    /// `failure` is the way in which it failed, if it did.
    pub(super) fn note_run(&mut self, failure: Option<u64>) {
        let edited = std::mem::take(&mut self.edited);
        match (&mut self.failing, failure) {
            (Some(failing), Some(way)) if failing.way == way => failing.runs += u32::from(!edited.is_empty()),
            (failing, way) => {
                *failing = way.map(|way| Failing {
                    way,
                    runs: 1,
                    attempts: edited.into_iter().map(|file| (file, 1)).collect(),
                    told: 0,
                });
            }
        }
    }

    /// The file and its strikes, if they have just come to one of `at`.
    pub(super) fn take_news(&mut self, at: &[u32]) -> Option<(String, u32)> {
        let (file, strikes) = self.strikes().map(|(file, strikes)| (file.to_owned(), strikes))?;
        let told = std::mem::replace(&mut self.failing.as_mut()?.told, strikes);
        (strikes > told && at.contains(&strikes)).then_some((file, strikes))
    }

    /// The file with the most strikes. Each takes both an edit to it and the same failure.
    pub(super) fn strikes(&self) -> Option<(&str, u32)> {
        let failing = self.failing.as_ref()?;
        failing
            .attempts
            .iter()
            .map(|(file, edits)| (file.as_str(), failing.runs.min(*edits)))
            .max_by_key(|(_, strikes)| *strikes)
    }
}

/// A tool names a file in full, and a command often from where it runs.
pub(super) fn is_same_file(a: &str, b: &str) -> bool {
    Path::new(a).ends_with(b) || Path::new(b).ends_with(a)
}
