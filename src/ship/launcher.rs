//! The process that a pane runs: it starts the unit's command and outlives it by a moment.
//!
//! Standing between the two gives every backend the same facts: a process to probe and to descend
//! from, an environment that owes nothing to the server's, and the time and code of the exit.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use super::launch::{self, Launch};
use super::{ShipError, screen};
use crate::base::exec::Exec;
use crate::base::process::Process;
use crate::base::time::Time;
use crate::hub::HubError;
use crate::hub::index::Pointer;
use crate::mux::Mux;
use crate::unit::history::Turn;
use crate::unit::variables;
use crate::unit::{Life, Roster, Unit, UnitId};

/// The exit code of a shell that cannot find a command.
const NOT_FOUND: i32 = 127;

/// Names the one launcher that may run the unit. A pane left by a spawner that died gets no say.
pub(super) fn admit(roster: Roster, id: &UnitId, ticket: &str) -> Result<(), HubError> {
    ticket_of(roster, id).put(ticket)
}

/// Shuts out a pane that was told to run the unit and has not yet.
pub(super) fn revoke(roster: Roster, id: &UnitId) -> Result<(), HubError> {
    admit(roster, id, "revoked")
}

/// Whether any pane was ever told to run the unit.
pub(super) fn was_admitted(roster: Roster, id: &UnitId) -> bool {
    ticket_of(roster, id).get::<String>().is_some()
}

/// Runs the unit's command to its end, and returns its exit code.
pub fn run(roster: Roster, id: &UnitId, ticket: &str, legion: &Path) -> Result<i32, ShipError> {
    let held = launch::lock(roster, id)?;
    let unit = roster.require(id)?;
    let admitted = ticket_of(roster, id).get::<String>().as_deref() == Some(ticket);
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

    let child =
        std::env::set_current_dir(&unit.cwd).and_then(|()| command(roster, &unit, &launch, legion).spawn());
    let started = child.as_ref().ok().and_then(|child| Process::of(child.id().cast_signed()));
    roster.hub.tolerate(roster.update(id, |unit| unit.processes.extend(started)));
    drop(held);
    let code = match child.and_then(|mut child| child.wait()) {
        Ok(status) => status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1),
        Err(error) => {
            let log = std::fs::File::options().create(true).append(true).open(screen::log(roster, id));
            let program = launch.argv.first().map_or("", String::as_str);
            roster.hub.tolerate(log.and_then(|mut log| writeln!(log, "cannot run {program}: {error}")));
            NOT_FOUND
        }
    };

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
    // Once this process is gone, nothing could tell what the command left running from a stranger.
    if rustix::process::getpgrp() == rustix::process::getpid()
        && signal_hook::flag::register(SIGTERM, Arc::default()).is_ok()
    {
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TERM);
    }
    Ok(code)
}

fn command(roster: Roster, unit: &Unit, launch: &Launch, legion: &Path) -> Command {
    let mut path = legion.parent().unwrap_or(legion).as_os_str().to_owned();
    path.push(":");
    path.push(&launch.path);
    let mut argv = launch.argv.iter();
    let mut exec = Exec::new(argv.next().map_or("", String::as_str))
        .args(argv)
        .without(variables::withheld())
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
    command.stdin(std::process::Stdio::inherit());
    command
}

fn ticket_of(roster: Roster, id: &UnitId) -> Pointer {
    Pointer::at(roster.file(id, "ticket"))
}
