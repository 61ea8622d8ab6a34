//! Running a command and judging how it ended.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

pub struct Cmd(pub Command);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Cmd {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.0.arg(arg);
        self
    }

    pub fn args(self, line: &str) -> Self {
        shlex::split(line).unwrap().iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Runs as the given unit.
    pub fn by(self, unit: &str) -> Self {
        self.env("LEGION_UNIT", unit)
    }

    pub fn dir(mut self, dir: impl AsRef<std::path::Path>) -> Self {
        self.0.current_dir(dir);
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes.as_ref()).unwrap();
        file.rewind().unwrap();
        self.0.stdin(file);
        self
    }

    pub fn start(mut self) -> Child {
        self.0.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(mut self) -> Ran {
        self.0.output().unwrap().into()
    }

    /// Runs with nobody reading standard output.
    pub fn unread(mut self) -> Ran {
        // A socket that is shut for writing stays so, whoever else has inherited either end.
        let (ours, _theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        ours.shutdown(std::net::Shutdown::Write).unwrap();
        self.0.stdout(std::os::fd::OwnedFd::from(ours));
        self.run()
    }

    #[track_caller]
    pub fn ok(self) -> Ran {
        let line = format!("{:?}", self.0.get_args());
        let ran = self.run();
        assert_eq!(ran.code, Some(0), "{line}\n{}\n{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    pub fn json(self) -> Value {
        self.args("--format json").ok().json()
    }

    /// Asserts the exit status and the error's code, and returns its message and hint.
    #[track_caller]
    pub fn fails(self, exit: i32, code: &str) -> String {
        let ran = self.args("--format json").run();
        assert_eq!(ran.code, Some(exit), "{ran:?}");
        let error: Value = serde_json::from_str(ran.stderr.lines().last().unwrap()).unwrap();
        assert_eq!(error["code"], code, "{error}");
        format!("{}\n{}", super::text(&error["error"]), super::text(&error["hint"]))
    }
}

impl Ran {
    pub fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
