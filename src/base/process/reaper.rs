//! Waiting for a child, as the parent of every orphan that it leaves.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::io::Errno;
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions};
use signal_hook::consts::SIGCHLD;

/// This process, once it adopts orphans. Only Linux allows that; elsewhere they go to `init` as ever.
pub struct Reaper {
    wake: PipeReader,
    caught: Arc<AtomicUsize>,
    ended: Option<ExitStatus>,
    adopts: bool,
}

/// What ended a wait.
pub enum Waited {
    Ended(ExitStatus),
    /// This process was sent one of the signals that it stops for.
    Interrupted(i32),
}

impl Reaper {
    /// To be made before the child is started. From then on, each of `stop_for` ends the wait and not
    /// the program.
    pub fn new(stop_for: &[i32]) -> io::Result<Self> {
        // Where a sandbox forbids this, we are no worse off than on another system.
        #[cfg(target_os = "linux")]
        let adopts = rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
        #[cfg(not(target_os = "linux"))]
        let adopts = false;
        let (wake, waker) = io::pipe()?;
        let caught = Arc::default();
        for &signal in stop_for {
            signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
        }
        for &signal in stop_for.iter().chain(&[SIGCHLD]) {
            signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
        }
        Ok(Self { wake, caught, ended: None, adopts })
    }

    /// Waits for `child`. Every other child that ends meanwhile is collected too, so no other thread
    /// may be waiting for one. After an interruption, it may be called again.
    pub fn wait(&mut self, child: &Child) -> io::Result<Waited> {
        loop {
            match self.check(child)? {
                Some(waited) => return Ok(waited),
                None => self.wake.read_exact(&mut [0])?,
            }
        }
    }

    /// As [`Reaper::wait`], but gives `None` where that would block.
    pub fn check(&mut self, child: &Child) -> io::Result<Option<Waited>> {
        while self.ended.is_none()
            && let Some((pid, status)) = rustix::process::wait(WaitOptions::NOHANG)?
        {
            if pid == Pid::from_child(child) {
                self.ended = Some(ExitStatus::from_raw(status.as_raw()));
            }
        }
        // The signal comes first, since a child that was sent it too may well exit with 0.
        if let Ok(signal @ 1..) = i32::try_from(self.caught.swap(0, Ordering::SeqCst)) {
            return Ok(Some(Waited::Interrupted(signal)));
        }
        Ok(self.ended.map(Waited::Ended))
    }

    /// Whether it is certain that nothing which this process started is left.
    pub fn is_childless(&self) -> bool {
        let look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.adopts && matches!(rustix::process::waitid(WaitId::All, look), Err(Errno::CHILD))
    }
}

impl Drop for Reaper {
    /// Leaves no zombies to an `init` that may never collect them, as in a container.
    fn drop(&mut self) {
        while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
    }
}
