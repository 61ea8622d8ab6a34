//! The commands that reach a host, and a connection to its relay.

use std::fs::File;
use std::io::Seek;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::pipe::{self, Heard, Outlet};
use crate::base::host::{Host, HostError, Reach, as_logged_in};
use crate::base::process::exec::Exec;
use crate::base::text::{command_line, tail};
use crate::base::time;
use crate::hub::files;

/// It changes whenever a frame does.
const PROTOCOL: u32 = 2;
/// Where `install` puts the programs, for `sh` to expand.
pub(super) const PROGRAMS: &str = "$HOME/.local/bin";
/// No prompt may hold up a night, and a dead link must not look like a quiet one.
const SSH_OPTIONS: [&str; 5] = [
    "BatchMode=yes",
    "ConnectTimeout=20",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
    "RemoteCommand=none",
];
/// How long the command gets to end by itself once its input has, and again after being asked to.
const GRACE: Duration = Duration::from_secs(2);

/// A relay's first line, which every release can read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Greeting {
    legion_relay: u32,
    pub version: String,
    /// Its ships end when it does, as in a job of Slurm's.
    #[serde(default)]
    pub transient: bool,
}

impl Greeting {
    /// The greeting of this program.
    pub fn ours(transient: bool) -> Self {
        Self { legion_relay: PROTOCOL, version: env!("CARGO_PKG_VERSION").into(), transient }
    }

    /// A relay reads the team's journal, which only the same release is sure to understand.
    fn require_compatible(self) -> Result<Self, HostError> {
        let ours = Self::ours(self.transient);
        let name = |each: &Self| format!("{} (relay {})", each.version, each.legion_relay);
        if self == ours {
            Ok(self)
        } else {
            Err(HostError::Version { theirs: name(&self), ours: name(&ours) })
        }
    }
}

impl Host {
    /// The command that has `sh` run `script` there.
    pub fn run(&self, script: &str) -> Exec {
        let line = command_line(&["sh", "-c", script]);
        match &self.reach {
            Reach::Ssh(destination) => ssh(destination, &line),
            Reach::Via(prefix) => Exec::shell(&format!("{prefix} {line}")),
        }
    }

    /// What `ssh` is given, if that is how it is reached.
    pub fn destination(&self) -> Option<&str> {
        if let Reach::Ssh(destination) = &self.reach { Some(destination) } else { None }
    }

    fn relay(&self) -> Exec {
        match &self.reach {
            Reach::Ssh(destination) => {
                let script = format!("PATH=\"{PROGRAMS}:$PATH\"; exec legion relay");
                ssh(destination, &as_logged_in(&command_line(&["sh", "-c", &script])))
            }
            Reach::Via(prefix) => Exec::shell(&format!("{prefix} legion relay")),
        }
    }
}

fn ssh(destination: &str, line: &str) -> Exec {
    let options = SSH_OPTIONS.into_iter().flat_map(|option| ["-o", option]);
    Exec::new("ssh").arg("-T").args(options).args(["--", destination, line])
}

/// Makes a [`Connection`] that is waiting return.
pub struct Waker(Sender<Option<Heard>>);

impl Waker {
    /// It does nothing once the connection has gone.
    pub fn wake(&self) {
        let _ = self.0.send(None);
    }
}

/// The command that reaches a host's relay, for as long as it runs.
pub struct Connection {
    child: Child,
    complaints: File,
    outlet: Option<Outlet>,
    waker: Sender<Option<Heard>>,
    inputs: Receiver<Option<Heard>>,
    heard_at: Instant,
}

impl Connection {
    /// Starts the command. Its relay has yet to [`greet`](Self::greeting) us.
    pub fn open(host: &Host) -> Result<Self, HostError> {
        let start = || {
            let (complaints, mut command) = (tempfile::tempfile()?, host.relay().into_command());
            // A Ctrl-C is ours to act on, and the command must not ask anything at our terminal.
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(complaints.try_clone()?)
                .process_group(0);
            let mut child = command.spawn()?;
            let (waker, inputs) = mpsc::channel();
            let heard = waker.clone();
            if let Some(output) = child.stdout.take() {
                let heard = heard.clone();
                pipe::listen(output, move |each| heard.send(Some(each)).is_ok());
            }
            let outlet = child.stdin.take().map(Outlet::to);
            std::io::Result::Ok(Self { child, complaints, outlet, waker, inputs, heard_at: Instant::now() })
        };
        start().map_err(|error| HostError::Unreachable { said: error.to_string() })
    }

    /// Waits for the relay for as long as `goes_on`, past whatever a login prints.
    pub fn greeting(&mut self, goes_on: impl Fn(Duration) -> bool) -> Result<Greeting, HostError> {
        let start = Instant::now();
        while goes_on(start.elapsed()) {
            match self.inputs.recv_timeout(Duration::from_millis(200)) {
                Ok(Some(Heard::Line(line))) => {
                    if let Ok(greeting) = serde_json::from_slice::<Greeting>(&line) {
                        self.heard_at = Instant::now();
                        return greeting.require_compatible();
                    }
                }
                Ok(Some(Heard::End)) => {
                    return Err(match self.ending() {
                        // Slurm gives the number of the error as the exit code.
                        (Some(2 | 127), said) if said.contains("legion") => HostError::NotInstalled { said },
                        (_, said) => HostError::Unreachable { said },
                    });
                }
                _ => {}
            }
        }
        Err(HostError::Silent { after: Duration::from_secs(start.elapsed().as_secs()) })
    }

    /// The next frame; `None` if it is woken first, or `at_most` has passed. It fails after `silence` with not even a beat.
    pub fn receive<T: DeserializeOwned>(
        &mut self,
        at_most: Duration,
        silence: Duration,
    ) -> Result<Option<T>, HostError> {
        match self.inputs.recv_timeout(at_most) {
            Ok(Some(Heard::End)) | Err(RecvTimeoutError::Disconnected) => {
                Err(HostError::Unreachable { said: self.ending().1 })
            }
            Ok(Some(Heard::Line(line))) => {
                self.heard_at = Instant::now();
                pipe::frame(&line)
            }
            _ if self.heard_at.elapsed() > silence => Err(HostError::Silent { after: silence }),
            _ => Ok(None),
        }
    }

    /// Never waits. If it cannot be written, [`Connection::receive`] soon fails.
    pub fn send(&self, frame: &impl Serialize) {
        if let Some(outlet) = &self.outlet {
            outlet.send(frame);
        }
    }

    /// See [`Outlet::send_file`].
    pub fn send_file<T: Serialize + 'static>(&self, file: File, frame: fn(pipe::Bytes) -> T) {
        if let Some(outlet) = &self.outlet {
            outlet.send_file(file, frame);
        }
    }

    /// For another thread.
    pub fn waker(&self) -> Waker {
        Waker(self.waker.clone())
    }

    /// The exit code of a command whose output has ended, and the last that it said.
    fn ending(&mut self) -> (Option<i32>, String) {
        let status = time::poll(GRACE, || self.child.try_wait().ok()?);
        let said = self.complaints.rewind().and_then(|()| files::tail(self.complaints.try_clone()?, 2000));
        let said = Some(tail(&said.unwrap_or_default(), 2)).filter(|said| !said.trim().is_empty());
        let ended = || {
            status.map_or("its output has ended".into(), |status| format!("its command ended with {status}"))
        };
        (status.and_then(|status| status.code()), said.unwrap_or_else(ended))
    }
}

impl Drop for Connection {
    /// `srun` gives its job back if it is asked to end, and not if it is killed.
    fn drop(&mut self) {
        drop(self.outlet.take());
        for signal in [Signal::TERM, Signal::KILL] {
            if time::poll(GRACE, || self.child.try_wait().ok()?).is_some() {
                return;
            }
            let _ = kill_process_group(Pid::from_child(&self.child), signal);
        }
        let _ = self.child.wait();
    }
}
