//! The process that a pane runs: it starts the unit's command and outlives it by a moment.
//!
//! Standing between the two gives every backend the same facts: a process to probe, a head for the
//! [`family`] that the command starts, and the time and code of the exit.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

use rustix::process::Signal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};

use super::launch::{self, GRACE, Launch};
use super::screen::{self, Recording};
use super::{ShipError, ticket};
use crate::base::exec::Exec;
use crate::base::family;
use crate::base::process::Process;
use crate::base::reaper::{Reaper, Waited};
use crate::base::time::Time;
use crate::hub::index::Pointer;
use crate::mux::Mux;
use crate::unit::history::Turn;
use crate::unit::{Life, Roster, Unit, UnitId};

/// The exit code of a shell that cannot find a command.
const NOT_FOUND: i32 = 127;

/// Runs the unit's command to its end, ends what that left running, and returns its exit code.
///
/// The command inherits this process's environment, with the directory of `legion` put before `path`.
pub fn run(roster: Roster, id: &UnitId, ticket: &str, legion: &Path, path: &OsStr) -> Result<i32, ShipError> {
    let held = launch::lock(roster, id)?;
    let unit = roster.require(id)?;
    let admitted = ticket::is_valid(roster, id, ticket);
    let (Some(launch), Life::Starting, true) = (Launch::load(roster, id)?, unit.life, admitted) else {
        return Err(ShipError::DidNotStart { handle: unit.handle, why: "its spawn was given up".into() });
    };
    if launch.mux == Mux::Headless {
        // This fails only for a group leader, which is then apart from the spawner already.
        let _ = rustix::process::setsid();
    }
    // Ctrl-C is meant for the command. Unlike ignoring a signal, catching it is not inherited.
    for signal in [SIGINT, SIGQUIT] {
        roster.hub.tolerate(signal_hook::flag::register(signal, Arc::default()));
    }
    let me = Vec::from_iter(Process::current());
    roster.update(id, |unit| (unit.life, unit.processes) = (Life::Running, me.clone()))?;

    let mut command = command(roster, &unit, &launch, legion, path);
    command.env(family::VARIABLE, me.first().map(Process::mark).unwrap_or_default());
    let running = Running::start(roster, &unit, launch.mux, command);
    let started = running.as_ref().ok().and_then(|running| Process::of(running.child.id().cast_signed()));
    roster.hub.tolerate(roster.update(id, |unit| unit.processes.extend(started)));
    drop(held);
    let code = running.and_then(|running| running.finish(&me)).unwrap_or_else(|error| {
        let program = launch.argv.first().map_or("", String::as_str);
        let log = screen::open_log(roster, id);
        roster.hub.tolerate(log.and_then(|mut log| writeln!(log, "cannot run {program}: {error}")));
        NOT_FOUND
    });

    screen::keep(roster, &unit);
    let editor = roster.edit()?;
    let mut unit = editor.require(id)?;
    if unit.life == Life::Running && unit.processes.starts_with(&me) {
        unit.life = Life::Ended { at: Time::now(), code: Some(code) };
        editor.save(&unit)?;
        editor.note(id, Turn::Ended, format!("with exit code {code}"))?;
    }
    if let Some(assignment) = &launch.assignment {
        roster.hub.tolerate(Pointer::at(assignment.beacon.clone()).rewrite(id.as_str()));
    }
    Ok(code)
}

/// The unit's command, from its start until nothing is left of it.
struct Running {
    child: Child,
    reaper: Reaper,
    recording: Option<Recording>,
}

impl Running {
    fn start(roster: Roster, unit: &Unit, mux: Mux, mut command: Command) -> io::Result<Self> {
        std::env::set_current_dir(&unit.cwd)?;
        let reaper = Reaper::new(&[SIGHUP])?;
        let mut recording = None;
        if mux == Mux::Headless {
            let (output, input) = io::pipe()?;
            command.stdout(input.try_clone()?).stderr(input);
            recording = Some(Recording::start(output, screen::open_log(roster, &unit.id)?));
        }
        Ok(Self { child: command.spawn()?, reaper, recording })
    }

    /// Waits for the command, and ends the rest of the family that `head` founded.
    fn finish(mut self, head: &[Process]) -> io::Result<i32> {
        let status = self.wait();
        family::end(head, GRACE);
        if let Some(recording) = self.recording {
            recording.finish();
        }
        status.map(|status| status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1))
    }

    /// When a pane is closed, only its first process is told. That passes it on, as a shell would.
    fn wait(&mut self) -> io::Result<ExitStatus> {
        let mut hung_up = false;
        loop {
            match self.reaper.wait(&self.child)? {
                Waited::Ended(status) => return Ok(status),
                // We are in that group too, and hear our own signal.
                Waited::Interrupted(_) if hung_up => {}
                Waited::Interrupted(_) => {
                    hung_up = true;
                    // This fails where we lead no group, and then whoever does has told it.
                    let _ = rustix::process::kill_process_group(rustix::process::getpid(), Signal::HUP);
                }
            }
        }
    }
}

fn command(roster: Roster, unit: &Unit, launch: &Launch, legion: &Path, path: &OsStr) -> Command {
    let path = [legion.parent().unwrap_or(legion).as_os_str(), path].join(OsStr::new(":"));
    let mut argv = launch.argv.iter();
    let mut exec = Exec::new(argv.next().map_or("", String::as_str))
        .args(argv)
        .env("PATH", path)
        .env("PWD", &unit.cwd)
        .env("LEGION_ROOT", roster.hub.root())
        .env("LEGION_UNIT", unit.id.as_str())
        .env("LEGION_BRIEF", super::spawn::brief_file(roster, &unit.id));
    if let Some(thread) = unit.spawned.as_ref().and_then(|spawned| spawned.thread.as_ref()) {
        exec = exec.env("LEGION_THREAD", thread);
    }
    let mut command = exec.into_command();
    command.envs(launch.assignment.iter().flat_map(|assignment| assignment.variables.clone()));
    command.envs(launch.variables.clone());
    command.stdin(Stdio::inherit());
    command
}
