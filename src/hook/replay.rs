//! A recorded run, put through the governor as the hook would have put it.

use serde::Deserialize;
use serde_json::Value;

use crate::decision::prompts;
use crate::governor::{Intervention, State, Step, checks};
use crate::harness::Moment;
use crate::harness::recording::{Recorded, Recording};
use crate::hub::settings::Settings;

/// A replay so far.
pub struct Replay {
    state: State,
    recording: Recording,
    said: Vec<Intervention>,
}

impl Replay {
    /// One that goes by these `settings`, whatever their mode.
    pub fn new(settings: &Settings) -> Self {
        let mut state = State::default();
        (state.tuning, state.registered) = (settings.into(), checks::bounded(settings.checks.clone()));
        Self { state, recording: Recording::default(), said: Vec::new() }
    }

    /// Takes in a line of a harness's transcript, or else a step in our own form.
    pub fn take(&mut self, line: &str) -> serde_json::Result<()> {
        let line: Value = serde_json::from_str(line)?;
        match Step::deserialize(&line) {
            Ok(step) => self.step(&step, step.exit),
            Err(cause) => {
                for each in self.recording.read(&line).ok_or(cause)?.iter() {
                    self.event(each);
                }
            }
        }
        Ok(())
    }

    /// How many steps there were, and what they drew.
    pub fn finish(self) -> (u64, Vec<Intervention>) {
        (self.state.steps, self.said)
    }

    fn event(&mut self, Recorded { event, exit }: &Recorded) {
        match &event.moment {
            Moment::Prompt if event.prompt.as_deref().is_some_and(prompts::is_a_persons) => {
                self.state.start_over();
            }
            Moment::AfterTool(tool) => {
                for step in Step::of(event, tool).iter() {
                    self.step(step, *exit);
                }
            }
            _ => {}
        }
    }

    fn step(&mut self, step: &Step, exit: Option<i32>) {
        self.state.observe(step, || exit, || None);
        self.said.extend(self.state.judge());
    }
}
