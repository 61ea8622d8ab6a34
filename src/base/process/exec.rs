//! The one way to run another program and collect what it says.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::interrupt::Interrupt;
use super::{Process, family};
use crate::base::{text, time};

/// How long a program gets to finish after an interrupt, and to tidy up after being told to end.
const GRACE: Duration = Duration::from_secs(2);
/// How long a passing failure is waited out.
const PASSING: Duration = Duration::from_secs(10);

/// Why a program gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error("cannot run {program}: {source}")]
    Start { program: String, source: io::Error },
    #[error("{program} failed: {said}")]
    Failed { program: String, code: Option<i32>, said: String },
    #[error("{program} was ended, as it had not finished after {}{}", humantime::format_duration(*.after), if .said.is_empty() { String::new() } else { format!(": {}", .said) })]
    Hung { program: String, after: Duration, said: String },
}

/// A program about to be run, with no shell in between and nothing on its standard input.
pub struct Exec {
    command: Command,
    input: Option<Vec<u8>>,
    /// Where standard output goes, if it is not to be collected.
    sink: Option<File>,
    patience: Option<Duration>,
    in_own_process_group: bool,
    is_passing: fn(&str) -> bool,
}

impl Exec {
    /// A program that is looked for on the `PATH`, unless it is a path.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        Self {
            command,
            input: None,
            sink: None,
            patience: None,
            in_own_process_group: false,
            is_passing: |_| false,
        }
    }

    /// `command`, as `sh -c` reads it.
    pub fn shell(command: &str) -> Self {
        Self::new("sh").args(["-c", command])
    }

    /// Adds one argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Sets the directory in which it starts.
    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    /// Sets a variable, on top of ours.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Withholds the named variables.
    pub fn without<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        for name in names {
            self.command.env_remove(name);
        }
        self
    }

    /// Gives it `bytes` on its standard input.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Has it read `file`, which may be too large for memory.
    pub fn reading(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Puts the program out of reach of a Ctrl-C, for work that must not be left half done.
    pub fn in_own_process_group(mut self) -> Self {
        self.command.process_group(0);
        Self { in_own_process_group: true, ..self }
    }

    /// Runs the program again, for a few seconds, while it fails in words that `is_passing` knows.
    pub fn retrying(self, is_passing: fn(&str) -> bool) -> Self {
        Self { is_passing, ..self }
    }

    /// Ends the program if it has not finished after `patience`, or soon after an interrupt.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    /// Starts the program with no tie to this one, and does not wait for it.
    pub fn detach(mut self) -> io::Result<()> {
        self.command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().map(drop)
    }

    /// For a caller that manages the child itself.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Standard output, if the program succeeds.
    pub fn bytes(mut self) -> Result<Vec<u8>, ExecError> {
        let start = Instant::now();
        loop {
            match self.attempt() {
                Err(ExecError::Failed { said, .. })
                    if (self.is_passing)(&said) && start.elapsed() < PASSING && !Interrupt::has_come() =>
                {
                    std::thread::sleep(Duration::from_millis(100));
                }
                outcome => return outcome,
            }
        }
    }

    /// Its output, in a file that is read from its start, for what may be too large for memory.
    pub fn file(mut self) -> Result<File, ExecError> {
        let program = self.command.get_program().to_string_lossy().into_owned();
        let failed = |source| ExecError::Start { program: program.clone(), source };
        let mut file = tempfile::tempfile().map_err(failed)?;
        self.sink = Some(file.try_clone().map_err(failed)?);
        self.attempt()?;
        file.rewind().map(|()| file).map_err(failed)
    }

    /// Standard output as text, without its last line feed.
    pub fn text(self) -> Result<String, ExecError> {
        let bytes = self.bytes()?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into_owned())
    }

    /// For a program of which only the success matters.
    pub fn run(self) -> Result<(), ExecError> {
        self.bytes().map(drop)
    }

    /// For programs that say "no" by exiting with 1.
    pub fn answer(self) -> Result<Option<String>, ExecError> {
        match self.text() {
            Err(ExecError::Failed { code: Some(1), .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// Standard output, whether or not the program succeeds; `None` if it did not run to its end.
    pub fn said(mut self) -> Option<String> {
        let (output, finished) = self.output().ok()?;
        finished.then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// For a server that would quit at the end of its input: writes it a short `request`, and returns the
    /// first `count` lines of which `read` makes anything, or as many as come within `patience`.
    pub fn consult<T>(
        mut self,
        request: &str,
        count: usize,
        patience: Duration,
        read: impl Fn(&str) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        log::debug!("consulting {self}");
        let mut child =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let ((sender, lines), output) = (mpsc::sync_channel(16), child.stdout.take());
        std::thread::spawn(move || {
            for line in BufReader::new(output?).lines() {
                sender.send(line.ok()?).ok()?;
            }
            Some(())
        });
        // One that has gone already will answer nothing.
        let _ = child.stdin.as_mut().map(|input| input.write_all(request.as_bytes()));
        let start = Instant::now();
        let heard = std::iter::from_fn(|| lines.recv_timeout(patience.checked_sub(start.elapsed())?).ok());
        let answers = heard.filter_map(|line| read(&line)).take(count).collect();
        drop(child.stdin.take());
        wait_within(&mut child, GRACE)?.map_or_else(|| end(&mut child), Ok)?;
        Ok(answers)
    }

    fn attempt(&mut self) -> Result<Vec<u8>, ExecError> {
        let (program, start) = (self.command.get_program().to_string_lossy().into_owned(), Instant::now());
        let outcome = self.output();
        log::debug!(
            "ran {self} in {:?}: {:?}",
            start.elapsed(),
            outcome.as_ref().map(|(output, _)| output.status.code()),
        );
        let (Output { status, stdout, stderr }, finished) = match outcome {
            Ok((output, true)) if output.status.success() => return Ok(output.stdout),
            Ok(outcome) => outcome,
            Err(source) => return Err(ExecError::Start { program, source }),
        };
        let said =
            text::tail(&String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr }), 10);
        if !finished {
            let after = Duration::from_secs(start.elapsed().as_secs()).min(self.patience.unwrap_or_default());
            return Err(ExecError::Hung { program, after, said });
        }
        let said = if said.is_empty() { status.to_string() } else { said };
        Err(ExecError::Failed { program, code: status.code(), said })
    }

    /// What it said, and whether it finished by itself.
    fn output(&mut self) -> io::Result<(Output, bool)> {
        if self.in_own_process_group {
            crate::base::fault::point("git")?;
        }
        if let Some(input) = &self.input {
            // Unlike a pipe, a file cannot fill up while the child waits for us to read.
            let mut file = nameless_file()?;
            file.write_all(input)?;
            file.rewind()?;
            self.command.stdin(file);
        }
        if self.patience.is_none() && !self.in_own_process_group {
            self.command.stdout(self.sink.take().map_or_else(Stdio::piped, Stdio::from));
            return Ok((self.command.output()?, true));
        }
        // A pipe would be held open by whatever the program, or a hook of git's, leaves running.
        let (stdout, stderr) = (nameless_file()?, nameless_file()?);
        let mut child = self
            .command
            .stdout(self.sink.take().map_or_else(|| stdout.try_clone(), Ok)?)
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let ended = match self.patience {
            Some(patience) => wait_within(&mut child, patience)?,
            None => Some(child.wait()?),
        };
        let status = ended.map_or_else(|| end(&mut child), Ok)?;
        let contents = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok((Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? }, ended.is_some()))
    }
}

/// Its words, without its environment, which may hold keys.
impl fmt::Display for Exec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entry(&self.command.get_program()).entries(self.command.get_args()).finish()
    }
}

/// In memory where that can be had, which spares the file system an inode for each.
fn nameless_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("legion", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}

/// Politely first, so that git takes its lock files away.
fn end(child: &mut Child) -> io::Result<ExitStatus> {
    family::end(Process::of(Pid::from_child(child).as_raw_pid()).as_slice(), GRACE);
    child.kill().and_then(|()| child.wait())
}

fn wait_within(child: &mut Child, patience: Duration) -> io::Result<Option<ExitStatus>> {
    let (mut interrupted, wait_a_moment) = (None, waiter(child));
    let over = || {
        wait_a_moment();
        if Interrupt::has_come() && interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE {
            return Some(Ok(None));
        }
        child.try_wait().transpose().map(|status| status.map(Some))
    };
    time::poll(patience, over).unwrap_or(Ok(None))
}

/// What blocks until `child` has ended, for a short while at most. Only Linux has a way to do that.
fn waiter(child: &Child) -> impl Fn() + use<> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    #[cfg(target_os = "linux")]
    let ended =
        rustix::process::pidfd_open(Pid::from_child(child), rustix::process::PidfdFlags::empty()).ok();
    #[cfg(not(target_os = "linux"))]
    let ended: Option<std::os::fd::OwnedFd> = Some(child).and(None);
    move || {
        if let Some(ended) = &ended {
            let _ = poll(
                &mut [PollFd::new(ended, PollFlags::IN)],
                Some(&Timespec { tv_sec: 0, tv_nsec: 50_000_000 }),
            );
        }
    }
}
