//! Ctrl-C, for a command that has something to put away first.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on the first signal is only noted, and a second Ctrl-C ends the program.
    pub fn catch() -> std::io::Result<Self> {
        let noted = Self::default();
        signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&noted.0))?;
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            signal_hook::flag::register(signal, Arc::clone(&noted.0))?;
        }
        Ok(noted)
    }

    pub fn came(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
