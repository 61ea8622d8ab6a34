//! Ctrl-C, for a command that has something to put away first.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

/// A handler cannot be taken back, so a process has one set for good.
static CAUGHT: OnceLock<Interrupt> = OnceLock::new();

/// Notes a signal to stop, so that work can end at a clean point.
#[derive(Clone, Default)]
pub struct Interrupt {
    signal: Arc<AtomicUsize>,
    called_off: Arc<AtomicBool>,
}

impl Interrupt {
    /// From now on the first signal is only noted, and a second Ctrl-C ends the program.
    pub fn catch() -> std::io::Result<Self> {
        if let Some(caught) = CAUGHT.get() {
            return Ok(caught.clone());
        }
        let (noted, once) = (Self::default(), Arc::new(AtomicBool::new(false)));
        flag::register_conditional_default(SIGINT, Arc::clone(&once))?;
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            flag::register(signal, Arc::clone(&once))?;
            flag::register_usize(signal, Arc::clone(&noted.signal), signal as usize)?;
        }
        Ok(CAUGHT.get_or_init(|| noted).clone())
    }

    /// Whether a signal has come to a program that catches them.
    pub fn has_come() -> bool {
        CAUGHT.get().is_some_and(Self::came)
    }

    /// One that comes with this one, and also when it or a clone of it is called off.
    pub fn for_one_job(&self) -> Self {
        Self { signal: Arc::clone(&self.signal), called_off: Arc::default() }
    }

    /// Has it come as if by SIGTERM, or takes that back.
    pub fn set_called_off(&self, called_off: bool) {
        self.called_off.store(called_off, Ordering::Relaxed);
    }

    /// The signal that came, if one has.
    pub fn signal(&self) -> Option<i32> {
        match self.signal.load(Ordering::Relaxed) {
            0 => self.called_off.load(Ordering::Relaxed).then_some(SIGTERM),
            signal => i32::try_from(signal).ok(),
        }
    }

    /// Whether such a signal has arrived.
    pub fn came(&self) -> bool {
        self.signal().is_some()
    }
}
