//! Our program in the place of `cargo`, `go`, `node` and the like, for the length of a check.
//!
//! A call that runs tests is handed to its [`runners`] entry. For any other, this becomes the real program.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;

use super::session::{FOLDER, Request};
use super::{Report, TestId, hooks, runners};
use crate::base::inherited;
use crate::base::time::Time;

/// The first argument that makes either program stand in for the command which follows it.
pub const FLAG: &str = "--internal-tests";
/// How long output may go on coming after a runner has ended, from a process that a test left behind.
const DRAIN: Duration = Duration::from_secs(1);
const LONGEST_LINE: u64 = 4 << 20;

/// One call of a program that may run tests.
pub(super) struct Call {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub request: Request,
    /// Where the runner may write a file for us.
    pub output: PathBuf,
}

/// Whether a program of this name has a stand-in.
pub fn is_for(program: &Path) -> bool {
    runners::programs().any(|name| program.ends_with(name))
}

/// Runs `program`, and returns the code to exit with. It does not return if there are no tests to report.
pub fn run(program: &Path, args: &[OsString], out: &mut dyn Write) -> io::Result<i32> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    // A stand-in that was called by its own path, as `which` gives it, is not the program that is meant.
    let is_ours = program.parent().is_some_and(|folder| hooks::is_stand_in(folder, Some(&name)));
    let program = if is_ours { Path::new(&*name) } else { program };
    let folder = inherited::variable(FOLDER).map(PathBuf::from);
    let request = folder.as_deref().and_then(Request::read);
    let mut as_it_is = Command::new(program);
    // A version manager may search the `PATH` for the next program of the name, and must not come back here.
    as_it_is.args(args).env("PATH", path_without(Some(&name)));
    // Under its permission model, Node could not read our file.
    let is_restricted = args.iter().any(|arg| arg == "--permission" || arg == "--experimental-permission");
    if let Some(Request { hooks, .. }) = &request {
        let without = || hooks.not_loading(text).map(|(name, rest)| (name, rest.unwrap_or_default()));
        as_it_is.envs(if is_restricted { without() } else { hooks.loading(text) });
    }
    let words: Option<Vec<String>> = args.iter().map(|arg| Some(arg.to_str()?.to_owned())).collect();
    let (Some(folder), Some(request), Some(args)) = (folder, request, words) else {
        return Err(as_it_is.exec());
    };
    let is_meant =
        |runner: &&runners::Runner| runner.programs.contains(&&*name) && (runner.runs_tests)(&args);
    let Some(runner) = runners::ALL.iter().find(is_meant) else { return Err(as_it_is.exec()) };

    let id = format!("{}-{}", Time::now().micros(), std::process::id());
    let file = folder.join("reports").join(format!("{id}.json"));
    if std::fs::write(&file, "").is_err() {
        return Err(as_it_is.exec());
    }
    let keep_going = request.scope.keep_going;
    let call = Call { program: program.to_owned(), args, request, output: folder.join(id) };
    let (code, report) = (runner.run)(call, out)?;
    let is_stored = std::fs::write(&file, serde_json::to_vec(&report)?).is_ok();
    let only_tests_failed =
        Some(code) == runner.failure_code && report.has_failures() && report.gap.is_none();
    Ok(if keep_going && is_stored && only_tests_failed { 0 } else { code })
}

impl Call {
    /// The tests to run, or none for all.
    pub fn only(&self) -> &[TestId] {
        &self.request.scope.only
    }

    pub fn keeps_going(&self) -> bool {
        self.request.scope.keep_going
    }

    /// Adds options after the caller's own, and before any `--`.
    pub fn add(&mut self, options: impl IntoIterator<Item = impl Into<String>>) {
        let end = self.args.iter().position(|arg| arg == "--").unwrap_or(self.args.len());
        self.args.splice(end..end, options.into_iter().map(Into::into));
    }

    /// `file` from the top of the worktree.
    pub fn relative<'f>(&self, file: &'f str) -> &'f str {
        Path::new(file).strip_prefix(&self.request.root).ok().and_then(Path::to_str).unwrap_or(file)
    }

    /// Runs it with our own outputs, and returns its exit code.
    pub fn run(&self) -> io::Result<i32> {
        self.command().status().map(code)
    }

    /// Runs it, and hands each line of its standard output to `take`; with `both`, of its standard error too.
    pub fn follow(&self, both: bool, mut take: impl FnMut(&str)) -> io::Result<i32> {
        let (reader, writer) = io::pipe()?;
        let mut command = self.command();
        if both {
            command.stderr(writer.try_clone()?);
        }
        let mut child = command.stdout(writer).spawn()?;
        drop(command);
        let (sender, lines) = mpsc::sync_channel(1024);
        std::thread::spawn(move || {
            let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
            while let Ok(1..) = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line)
                && sender.send(std::mem::take(&mut line)).is_ok()
            {}
        });
        loop {
            match lines.recv_timeout(DRAIN) {
                Ok(line) => take(&String::from_utf8_lossy(&line)),
                Err(mpsc::RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
                Err(_) => return child.wait().map(code),
            }
        }
    }

    /// Runs it, and also tells whether it printed a line that `is_wanted`. That matters only when it keeps going.
    pub fn watch_for(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        out: &mut dyn Write,
    ) -> io::Result<(i32, bool)> {
        if !self.keeps_going() {
            return Ok((self.run()?, false));
        }
        let mut is_seen = false;
        let code = self.follow(true, |line| {
            is_seen |= is_wanted(&anstream::adapter::strip_str(line).to_string());
            print(out, line);
        })?;
        Ok((code, is_seen))
    }

    /// The real program, in the environment that it would have had without us.
    pub fn bare(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env("PATH", path_without(None)).env_remove(FOLDER);
        for (name, value) in self.request.hooks.not_loading(text) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    fn command(&self) -> Command {
        let mut command = self.bare();
        command.args(&self.args);
        command
    }

    /// What `parse` makes of the file that the runner wrote. One that fails before any test writes none.
    pub fn read_output(&self, parse: impl FnOnce(&[u8]) -> serde_json::Result<Report>) -> Report {
        let Ok(bytes) = std::fs::read(&self.output) else { return Report::default() };
        parse(&bytes).unwrap_or_else(|error| Report::unreadable(self.program.display(), error))
    }
}

/// Passes a runner's output on. Whoever reads it may have gone, and the results are still wanted.
pub(super) fn print(out: &mut dyn Write, text: &str) {
    let _ = out.write_all(text.as_bytes());
}

fn code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

fn text(name: &str) -> Option<String> {
    inherited::variable(name)?.into_string().ok()
}

/// The `PATH` less the stand-in for `program`, or with none less all.
fn path_without(program: Option<&str>) -> OsString {
    let path = inherited::variable("PATH").unwrap_or_default();
    let rest = std::env::split_paths(&path).filter(|folder| !hooks::is_stand_in(folder, program));
    std::env::join_paths(rest).unwrap_or_default()
}
