//! Running a command so that nothing of it is left, whatever becomes of the program that asked.
//!
//! ```text
//! owner ── socket ── keeper ── command ── whatever that starts
//! ```
//!
//! The keeper is this same program, run again as the head of a [`family`]. It ends that family when
//! the command exits, or when the owner writes to the socket or closes it, as by dying. The owner could not
//! do this itself: it may be killed, and it could not tell one command's orphans from another's.
//!
//! The socket is used only as a file. An agent's sandbox that shuts out the network may refuse `send`,
//! `shutdown` and `setsockopt` on any socket, and checks are run from inside such sandboxes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::exec::Exec;
use super::reaper::{Reaper, Waited};
use super::{Liveness, Process, family};

/// The first argument that makes either program a keeper. The command follows it.
pub const FLAG: &str = "--internal-keeper";

/// Time for git to remove its lock files, or for a database to shut down.
const GRACE: Duration = Duration::from_secs(1);
/// How often a keeper looks whether the ship that it runs in is still there.
const WATCH: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };

/// The owner's side of a keeper.
pub struct Keeper {
    /// Its standard output and error are pipes, and are the command's.
    pub child: Child,
    process: Option<Process>,
    socket: File,
}

/// Ends a keeper's command when it is dropped.
pub struct Lifeline(File);

impl Keeper {
    /// Starts `exec` under a keeper, with nothing on its standard input and out of reach of a Ctrl-C.
    pub fn start(exec: Exec) -> io::Result<(Self, Lifeline)> {
        let wanted = exec.into_command();
        let mut keeper = Command::new(own_program());
        keeper.arg(FLAG).arg(wanted.get_program()).args(wanted.get_args());
        for (name, value) in wanted.get_envs() {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        if let Some(dir) = wanted.get_current_dir() {
            keeper.current_dir(dir);
        }
        let (socket, theirs) = UnixStream::pair()?;
        let socket = File::from(OwnedFd::from(socket));
        let lifeline = Lifeline(socket.try_clone()?);
        keeper.stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = keeper.process_group(0).spawn()?;
        Ok((Self { process: Process::of(child.id().cast_signed()), child, socket }, lifeline))
    }

    /// Waits until the whole family has ended. Returns how the command did, or `None` if it never started.
    pub fn wait(mut self) -> Option<ExitStatus> {
        let mut report = [0; size_of::<i32>()];
        let reported = self.socket.read_exact(&mut report);
        let own = self.child.wait().ok();
        if reported.is_ok() {
            return Some(ExitStatus::from_raw(i32::from_ne_bytes(report)));
        }
        // The keeper may have been killed before it could do its job.
        family::end(self.process.as_slice(), GRACE);
        own.filter(|status| status.signal().is_some())
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        // This fails only if the keeper has gone already.
        let _ = self.0.write_all(&[0]);
    }
}

/// The keeper's side: runs `exec`, ends its family, and reports on `socket`.
///
/// `outer` is the head of the family that the keeper is in itself. If that is killed, so is the command.
pub fn serve(exec: Exec, mut socket: File, outer: Option<Process>) -> io::Result<()> {
    let mut reaper = Reaper::new(&[SIGTERM, SIGHUP, SIGINT, SIGQUIT])?;
    let head = Process::current();
    let watched = socket.try_clone()?;
    let mark = head.as_ref().map(Process::mark).unwrap_or_default();
    // In a group of its own, the command's `kill 0` does not reach us.
    let child = exec.env(family::VARIABLE, mark).into_command().process_group(0).spawn()?;
    std::thread::spawn(move || {
        await_abandonment(&watched, outer);
        signal_hook::low_level::raise(SIGTERM)
    });
    let waited = reaper.wait(&child);
    if !reaper.is_childless() {
        family::end(head.as_slice(), GRACE);
    }
    // Where processes cannot be listed, this is all that can be done.
    let _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL);
    let raw_status = match waited? {
        Waited::Ended(status) => status.into_raw(),
        Waited::Interrupted(signal) => signal,
    };
    // An owner that has died needs no report.
    let _ = socket.write_all(&raw_status.to_ne_bytes());
    Ok(())
}

fn await_abandonment(socket: &File, outer: Option<Process>) {
    let is_quiet = || {
        matches!(
            rustix::event::poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&WATCH)),
            Ok(0) | Err(Errno::INTR)
        )
    };
    while is_quiet() && outer.as_ref().is_none_or(|outer| outer.probe() != Liveness::Dead) {}
}

/// An upgrade may have replaced this program's file, and a sandbox may hide `/proc`.
pub fn own_program() -> PathBuf {
    let mut candidates = std::env::current_exe().into_iter().chain(["/proc/self/exe".into()]);
    candidates.find(|path| path.is_file()).unwrap_or_else(|| "legion".into())
}
