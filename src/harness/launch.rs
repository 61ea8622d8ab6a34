//! What a harness is asked to do when it is started.

use std::path::Path;

use super::Traits;

/// Each harness turns this into its own arguments. None of them answers a dialog or turns off a
/// permission check: only the user's own `extra` arguments can.
#[derive(Default)]
pub struct Invocation<'a> {
    /// The first turn.
    pub prompt: Option<&'a str>,
    /// Run that turn and exit, with no screen.
    pub headless: bool,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub instructions: Option<&'a str>,
    /// The brief's file, which the agent must be able to read.
    pub brief: Option<&'a Path>,
    /// What a sandboxed agent must be able to write in order to send mail and commit.
    pub writable: Vec<&'a Path>,
    pub extra: &'a [String],
}

impl Invocation<'_> {
    /// What makes a headless run write JSON lines, unless the user has chosen a format.
    pub(super) fn json_output(&self, traits: &Traits) -> &'static [&'static str] {
        let chosen =
            self.extra.iter().any(|word| word.split('=').next() == traits.json_output.first().copied());
        if self.headless && !chosen { traits.json_output } else { &[] }
    }
}

/// A command line being put together.
#[derive(Default)]
pub(super) struct Arguments(pub Vec<String>);

impl Arguments {
    pub fn words<T: ToString>(mut self, words: impl IntoIterator<Item = T>) -> Self {
        self.0.extend(words.into_iter().map(|word| word.to_string()));
        self
    }

    /// `flag value` for each of `values`.
    pub fn each<T: ToString>(self, flag: &str, values: impl IntoIterator<Item = T>) -> Self {
        self.words(values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]))
    }
}
