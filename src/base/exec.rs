//! The one way to run another program and collect what it says.

use std::ffi::OsStr;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use super::{text, time};

#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    #[error("cannot run {program}: {source}")]
    Start { program: String, source: io::Error },
    #[error("{program} failed: {said}")]
    Failed { program: String, code: Option<i32>, said: String },
}

/// A program about to be run, with no shell in between and nothing on its standard input.
pub struct Exec {
    command: Command,
    input: Option<Vec<u8>>,
    patience: Option<Duration>,
    sheltered: bool,
}

impl Exec {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        Self { command, input: None, patience: None, sheltered: false }
    }

    /// `command`, as `sh -c` reads it.
    pub fn shell(command: &str) -> Self {
        Self::new("sh").args(["-c", command])
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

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

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Puts the program out of reach of a Ctrl-C, for work that must not be left half done.
    pub fn sheltered(mut self) -> Self {
        self.command.process_group(0);
        Self { sheltered: true, ..self }
    }

    /// Kills the program if it has not finished after `patience`.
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
        let program = self.command.get_program().to_string_lossy().into_owned();
        match self.output() {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(Output { status, stdout, stderr }) => {
                let said = if stderr.is_empty() { stdout } else { stderr };
                let said = text::tail(&String::from_utf8_lossy(&said), 10);
                let said = if said.is_empty() { status.to_string() } else { said };
                Err(ExecError::Failed { program, code: status.code(), said })
            }
            Err(source) => Err(ExecError::Start { program, source }),
        }
    }

    /// Standard output as text, without its last line feed.
    pub fn text(self) -> Result<String, ExecError> {
        let bytes = self.bytes()?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into_owned())
    }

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

    fn output(&mut self) -> io::Result<Output> {
        if self.sheltered {
            super::fault::point("git")?;
        }
        if let Some(input) = &self.input {
            // Unlike a pipe, a file cannot fill up while the child waits for us to read.
            let mut file = tempfile::tempfile()?;
            file.write_all(input)?;
            file.rewind()?;
            self.command.stdin(file);
        }
        if self.patience.is_none() && !self.sheltered {
            return self.command.output();
        }
        // A pipe would be held open by whatever the program, or a hook of git's, leaves running.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut child = self.command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let ended = match self.patience {
            Some(patience) => time::poll(patience, || child.try_wait().transpose()),
            None => Some(child.wait()),
        };
        let Some(status) = ended else {
            child.kill().and_then(|()| child.wait())?;
            return Err(io::ErrorKind::TimedOut.into());
        };
        let contents = |mut file: std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok(Output { status: status?, stdout: contents(stdout)?, stderr: contents(stderr)? })
    }
}
