//! The unit's command, as the child of a launcher that also adopts whatever it leaves behind.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rustix::process::Signal;
use signal_hook::consts::SIGHUP;

use crate::base::process::Process;
use crate::base::process::reaper::{Reaper, Waited};

/// A running command. Its exit code is the one that a shell would give.
pub struct Child {
    pub(super) inner: std::process::Child,
    /// `None` if it cannot be seen.
    pub process: Option<Process>,
    reaper: Reaper,
    hung_up: bool,
}

impl Child {
    /// Starts `command`. Its orphans are ours to collect until this is dropped.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let reaper = Reaper::new(&[SIGHUP])?;
        let inner = command.spawn()?;
        Ok(Self { process: Process::of(inner.id().cast_signed()), inner, reaper, hung_up: false })
    }

    /// Whether it has certainly gone, with all that descends from it.
    pub fn has_left_nothing(&self) -> bool {
        self.reaper.is_childless()
    }

    pub(super) fn wait(&mut self) -> io::Result<i32> {
        loop {
            let waited = self.reaper.wait(&self.inner)?;
            if let Some(code) = self.exit_code(waited) {
                return Ok(code);
            }
        }
    }

    pub(super) fn try_wait(&mut self) -> io::Result<Option<i32>> {
        Ok(self.reaper.check(&self.inner)?.and_then(|waited| self.exit_code(waited)))
    }

    pub(super) fn signal(&self, signal: Signal) {
        if let Some(process) = &self.process {
            process.signal(signal);
        }
    }

    /// When a pane is closed, only its first process is told. That passes it on, as a shell would.
    fn exit_code(&mut self, waited: Waited) -> Option<i32> {
        if let Waited::Ended(status) = waited {
            return Some(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1));
        }
        // We are in that group too, and hear our own signal.
        if !std::mem::replace(&mut self.hung_up, true) {
            // This fails where we lead no group, and then whoever does has told it.
            let _ = rustix::process::kill_process_group(rustix::process::getpid(), Signal::HUP);
        }
        None
    }
}
