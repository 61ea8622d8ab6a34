//! Any other command: it has no hooks, no model and no screen that we know.

use serde_json::Value;

use super::hooks::HookFile;
use super::{Dialect, Event, Invocation, Screen, Traits};

pub struct Shell;

impl Dialect for Shell {
    fn traits(&self) -> &'static Traits {
        &Traits {
            program: "sh",
            markers: &[],
            conversation_variable: None,
            reset: None,
            takes_effort: false,
            takes_instructions: false,
            takes_hooks: false,
            shares_a_daemon: false,
            repeats_hooks: false,
        }
    }

    fn arguments(&self, to: &Invocation) -> Vec<String> {
        to.extra.to_vec()
    }

    fn hook_file(&self) -> Option<HookFile> {
        None
    }

    fn event(&self, _: &Value) -> Option<Event> {
        None
    }

    fn screen(&self, _: &str) -> Screen {
        Screen::Unknown
    }
}
