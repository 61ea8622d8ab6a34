//! An agent's checks, which its launcher runs so that they outlive the tool call that asked for them.
//!
//! ```text
//! units/<id>/checks/<kind>.json    what is asked for; gone once the runner has taken it
//!                   <kind>.running, <kind>.out, <kind>.err, <kind>.exit
//!                   <kind>.heard   the asker saw it end, so no mail is due
//! ```
//!
//! A request names no command. The launcher is outside the harness's sandbox, and runs only our own
//! `task submit` or `verify` for a team, which take their checks from its journal.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::ShipError;
use crate::base::ends::Ends;
use crate::base::name::{Word, words};
use crate::base::process::exec::Exec;
use crate::base::text::tail;
use crate::base::time;
use crate::checks::Stream;
use crate::hub::lock::Lock;
use crate::hub::{HubError, IoContext, files};
use crate::mail::{Draft, Label, outbox};
use crate::unit::events::Event;
use crate::unit::{Party, Roster, Unit, UnitId};

/// Set for the command that a runner starts, which must do the work itself.
pub const INSIDE: &str = "LEGION_CHECKING";
/// How long a runner may take to start.
const STARTUP: Duration = Duration::from_secs(10);
/// How often a launcher looks for requests. A hundred launchers would use up the file watches that a user may have.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const LOG_LINES: usize = 60;
/// How many bytes are kept of the start of each output, and of its end.
const KEPT_OUTPUT: usize = 512 << 10;

words! {
    /// What the checks are for. A unit has at most one of each under way.
    Kind { Submit = "submit", Verify = "verify" }
}

/// What an agent asks for. Each text becomes the value of one option.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub team: String,
    pub format: String,
    pub timeout: Option<Duration>,
    /// For a verify: whether set-up is to run first.
    #[serde(default)]
    pub setup: bool,
    /// For a submit: the task, the handoff, and why nothing was changed.
    pub work: Option<(String, String, Option<String>)>,
}

/// One kind of checks of one unit.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub roster: Roster<'a>,
    pub unit: &'a UnitId,
    pub kind: Kind,
}

fn folder(roster: Roster, unit: &UnitId) -> PathBuf {
    roster.file(unit, "checks")
}

fn jobs<'a>(roster: Roster<'a>, unit: &'a UnitId) -> impl Iterator<Item = Job<'a>> {
    Kind::ALL.iter().map(move |kind| Job { roster, unit, kind: *kind })
}

/// Whether the unit has a launcher that takes requests. A script's does not, and neither does an older one.
pub fn are_taken(roster: Roster, unit: &UnitId) -> bool {
    folder(roster, unit).exists() && roster.hub.is_locked(&format!("checks-{unit}"))
}

/// Whether the unit's launcher is running checks for it.
pub fn are_running(roster: Roster, unit: &UnitId) -> bool {
    folder(roster, unit).exists() && jobs(roster, unit).any(Job::is_running)
}

/// A launcher's readiness to take requests.
pub(super) struct Listener {
    _listening: Lock,
}

impl Listener {
    /// What an earlier launch asked for is forgotten.
    pub fn open(roster: Roster, unit: &UnitId) -> Result<Self, HubError> {
        let folder = folder(roster, unit);
        if folder.exists() {
            files::remove_tree(&folder)?;
        }
        std::fs::create_dir(&folder).at("write", &folder)?;
        Ok(Self { _listening: roster.hub.lock(&format!("checks-{unit}"), STARTUP)? })
    }

    /// For as long as the launcher lives, starts the `runner` of each request. The launcher collects those.
    pub fn serve(self, roster: Roster, unit: &UnitId, runner: impl Fn(Kind) -> Command) {
        loop {
            for job in jobs(roster, unit).filter(|job| job.file("json").exists() && !job.is_running()) {
                roster.hub.ok_or_warn(
                    runner(job.kind).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn(),
                );
                time::poll(STARTUP, || (!job.file("json").exists()).then_some(()));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Waits for the checks that the unit's command has left running, and logs how they ended.
pub(super) fn outlast(roster: Roster, unit: &UnitId, log: &mut dyn std::io::Write) {
    let left: Vec<_> =
        jobs(roster, unit).filter(|job| job.is_running() && !job.file("heard").exists()).collect();
    if !left.is_empty() {
        roster.hub.ok_or_warn(roster.emit(unit, Event::LeftChecks));
    }
    for job in left {
        while job.is_running() {
            std::thread::sleep(POLL_INTERVAL);
        }
        roster.hub.ok_or_warn(writeln!(log, "\n{}", job.account()));
    }
}

/// Runs `command`, and writes a bounded part of each of its outputs to its file.
fn run_into(command: &mut Command, out: File, err: File) -> io::Result<ExitStatus> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    std::thread::scope(|threads| {
        threads.spawn(|| stdout.map(|pipe| copy_ends(pipe, out)));
        threads.spawn(|| stderr.map(|pipe| copy_ends(pipe, err)));
    });
    child.wait()
}

/// Passes the start of `output` on as it comes, and its end once that has come.
fn copy_ends(mut output: impl Read, mut file: File) -> io::Result<()> {
    // A full disk costs the output, and must not stop the checks.
    let copied = io::copy(&mut (&mut output).take(KEPT_OUTPUT as u64), &mut file);
    let mut end = Ends::keeping(0, KEPT_OUTPUT);
    io::copy(&mut output, &mut end)?;
    copied.and_then(|_| file.write_all(&end.finish()))
}

impl Job<'_> {
    /// Has it run, unless it is running already, and passes its output on for at most `patience`.
    /// Returns its exit code, or `None` if that will come as mail.
    pub fn ask(
        self,
        request: &Request,
        patience: Duration,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<Option<u8>, ShipError> {
        let (hub, start) = (self.roster.hub, Instant::now());
        time::poll(STARTUP, || (self.exit().is_none() || !self.is_running()).then_some(()));
        let _waiting = hub.lock(&self.lock("waiter"), patience + STARTUP)?;
        if !self.is_running() {
            for ending in ["out", "err", "exit", "heard"] {
                files::remove(&self.file(ending))?;
            }
            hub.replace_json(&self.file("json"), request)?;
            time::poll(STARTUP, || (!self.file("json").exists()).then_some(()))
                .ok_or(ShipError::ChecksLost)?;
        }
        let open = |ending| File::open(self.file(ending)).at("read", &self.file(ending));
        let mut outputs = [(Stream::Err, open("err")?), (Stream::Out, open("out")?)];
        loop {
            let (is_running, exit) = (self.is_running(), self.exit());
            if exit.is_none() && start.elapsed() >= patience {
                return Ok(None);
            }
            // Standard output is one document, of which a part is no use.
            for (stream, file) in
                outputs.iter_mut().filter(|(stream, _)| *stream == Stream::Err || exit.is_some())
            {
                let mut bytes = Vec::new();
                hub.ok_or_warn(file.read_to_end(&mut bytes));
                show(*stream, &bytes);
            }
            match exit {
                Some(code) => {
                    return Ok(File::create(self.file("heard"))
                        .at("write", &self.file("heard"))
                        .map(|_| Some(code))?);
                }
                None if is_running => std::thread::sleep(Duration::from_millis(25)),
                None => return Err(ShipError::ChecksLost),
            }
        }
    }

    /// Does what was asked, through `legion`, and mails the result unless the asker has waited for it.
    pub fn run(self, legion: &Path, unit: &Unit) -> Result<(), ShipError> {
        let (hub, start) = (self.roster.hub, Instant::now());
        let _running = hub.lock(&self.lock("runner"), STARTUP)?;
        let create = |ending| File::create(self.file(ending)).at("write", &self.file(ending));
        let (out, err, _) = (create("out")?, create("err")?, create("running")?);
        let request = files::read_json::<Request>(&self.file("json"));
        files::remove(&self.file("json"))?;
        let request = request?.ok_or(ShipError::ChecksLost)?;
        // Both kinds work in one worktree.
        let turn = hub.lock(&format!("checks-{}-turn", self.unit), Duration::from_secs(86_400))?;
        let (words, handoff) = self.words(request);
        hub.replace(&self.file("handoff"), handoff.as_bytes())?;
        let mut command = Exec::new(legion).args(words).dir(&unit.cwd).env(INSIDE, "1").into_command();
        let code = run_into(&mut command, out, err).ok().and_then(|status| status.code()).unwrap_or(1);
        drop(turn);
        hub.ok_or_warn(self.roster.emit(self.unit, Event::Checked { span: start.elapsed() }));
        hub.replace(&self.file("exit"), code.to_string().as_bytes())?;

        // The asker lets go when it has seen that, or when its tool call is ended.
        drop(hub.try_lock(&self.lock("waiter"), STARTUP)?);
        if !self.file("heard").exists() {
            let subject =
                Some(format!("your {} {}", self.kind, if code == 0 { "succeeded" } else { "failed" }));
            let draft =
                Draft { subject, body: self.account(), kind: Label::like("checks"), ..Draft::default() };
            outbox::store(hub, &draft.seal(Party::legion(), vec![unit.party()])?)?;
            super::doorbell::ring(self.roster, &self.roster.require(self.unit)?, &Party::council());
        }
        Ok(files::remove(&self.file("running")).map(drop)?)
    }

    /// The arguments for `legion`, and the handoff.
    fn words(self, Request { team, format, timeout, setup, work }: Request) -> (Vec<String>, String) {
        let shared = [format!("--team={team}"), format!("--format={format}")];
        let Some((task, handoff, no_change)) = work else {
            let timeout = timeout.map(|span| format!("--timeout={}", humantime::format_duration(span)));
            let options = shared.into_iter().chain(timeout).chain(setup.then(|| "--setup".to_owned()));
            return (["verify".into()].into_iter().chain(options).collect(), String::new());
        };
        let file = format!("--handoff={}", self.file("handoff").display());
        let options =
            shared.into_iter().chain([file]).chain(no_change.map(|why| format!("--no-change={why}")));
        (
            ["task".into(), "submit".into()].into_iter().chain(options).chain(["--".into(), task]).collect(),
            handoff,
        )
    }

    /// How it ended, and the end of its output.
    fn account(self) -> String {
        let end = |ending| {
            tail(
                &File::open(self.file(ending)).and_then(|file| files::tail(file, 8000)).unwrap_or_default(),
                LOG_LINES,
            )
        };
        let code = self.exit().map_or("was ended".to_owned(), |code| format!("exited with {code}"));
        format!("The {} that was left running {code}.\n{}\n{}", self.kind, end("out"), end("err"))
            .trim_end()
            .to_owned()
    }

    fn exit(self) -> Option<u8> {
        files::read_text(&self.file("exit")).ok()??.parse().ok()
    }

    fn is_running(self) -> bool {
        self.file("running").exists() && self.roster.hub.is_locked(&self.lock("runner"))
    }

    fn file(self, ending: &str) -> PathBuf {
        folder(self.roster, self.unit).join(format!("{}.{ending}", self.kind))
    }

    fn lock(self, holder: &str) -> String {
        format!("checks-{}-{}-{holder}", self.unit, self.kind)
    }
}
