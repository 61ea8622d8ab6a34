//! The scripts that an agent writes to try its work. They take strikes as checks do, but verify nothing.

use std::collections::VecDeque;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::command::Program;
use super::step::Reading;
use super::strikes::Check;
use super::{noise, push};
use crate::base::text::clip;

const WRITTEN: usize = 16;
const FAILING: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Scripts {
    /// Half a hash of the name of each file that was written lately.
    written: VecDeque<u32>,
    /// The checks that failed when they last ran.
    pub failing: Vec<Check>,
}

impl Scripts {
    pub fn note_edit(&mut self, file: &str) {
        self.written.retain(|known| *known != key(file));
        push(&mut self.written, key(file), WRITTEN);
        for script in &mut self.failing {
            script.note_edit(file);
        }
    }

    /// What to call the script that `step` runs, if the agent wrote it.
    pub fn run_by(&self, step: &Reading) -> Option<String> {
        match step.script.as_ref()? {
            Program::Inline => Some(step.label.trim_matches('`').to_owned()),
            Program::File(file) => {
                let is_written = |known: &String| key(known) == key(file);
                let is_own = self.written.contains(&key(file)) || step.files.iter().any(is_written);
                is_own.then(|| clip(name(file), 80))
            }
        }
    }

    /// `failure` is the way in which it failed, if it did.
    pub fn note_run(&mut self, name: String, failure: Option<u64>) {
        let known = self.failing.extract_if(.., |script| script.name == name).next();
        if failure.is_some() {
            let mut script = known.unwrap_or_else(|| Check { name, ..Check::default() });
            script.note_run(failure);
            self.failing.insert(0, script);
            self.failing.truncate(FAILING);
        }
    }
}

/// Its folder is left out, since a script is often written by one path and run by another.
fn name(file: &str) -> &str {
    Path::new(file).file_name().and_then(|name| name.to_str()).unwrap_or(file)
}

fn key(file: &str) -> u32 {
    noise::of(name(file)) as u32
}
