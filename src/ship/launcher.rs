//! The process that a pane runs: it starts the unit's command and outlives it by a moment.
//!
//! Standing between the two gives every backend the same facts: a process to probe, a head for the
//! [`family`] that the command starts, and the time and code of the exit.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGQUIT};

use super::checks::{self, Listener};
use super::launch::{self, GRACE, Launch, TurnInfo};
use super::screen::{self, Recording};
use super::{ShipError, finalize_command, ticket};
use crate::base::name::Word;
use crate::base::process::exec::Exec;
use crate::base::process::{Process, family};
use crate::base::secrets;
use crate::base::time::Time;
use crate::checks::Redirect;
use crate::driver::{self, Child, DriverConfig, Overseer, Run};
use crate::git::{self, Checkout};
use crate::hub::Hub;
use crate::hub::index::Pointer;
use crate::mux::Mux;
use crate::unit::history::Turn;
use crate::unit::{Life, Roster, Unit, UnitId};

/// The exit code of a shell that cannot find a command.
const NOT_FOUND: i32 = 127;

/// What a launcher is given by the program that it runs in.
pub struct Host<'a> {
    /// The `legion` program, whose directory goes before `path` in the command's `PATH`.
    pub legion: &'a Path,
    pub path: &'a OsStr,
    /// Reads a path from the environment that the command inherits.
    pub variable: &'a dyn Fn(&str) -> Option<PathBuf>,
    /// The pane, for a driver that shows what its agent does.
    pub terminal: &'a mut dyn Write,
    pub overseer: &'a mut dyn Overseer,
    /// Whether the work that a unit belongs to is paused, which stops its clock.
    pub is_paused: fn(Roster, &UnitId) -> bool,
}

/// Runs the unit's command to its end, ends what that left running, and returns its exit code.
///
/// The command inherits this process's environment.
pub fn run(roster: Roster, id: &UnitId, ticket: &str, host: Host) -> Result<i32, ShipError> {
    let held = launch::lock(roster, id)?;
    let unit = roster.require(id)?;
    let admitted = ticket::is_valid(roster, id, ticket);
    let (Some(mut launch), Life::Starting, true) = (Launch::load(roster, id)?, unit.life, admitted) else {
        return Err(ShipError::DidNotStart { handle: unit.handle, why: "the spawn was abandoned".into() });
    };
    let scratch = finalize_command::complete(&unit, &mut launch)?;
    if launch.mux == Mux::Headless {
        // This fails only for a group leader, which is then apart from the spawner already.
        let _ = rustix::process::setsid();
    }
    // Ctrl-C is meant for the command. Unlike ignoring a signal, catching it is not inherited.
    for signal in [SIGINT, SIGQUIT] {
        roster.hub.ok_or_warn(signal_hook::flag::register(signal, Arc::default()));
    }
    // Whoever sees it running must not find the events of an earlier launch to be the latest.
    roster.hub.ok_or_warn(driver::begin(roster, &unit, &launch.driver));
    let me: Vec<_> = Process::current().into_iter().collect();
    roster.update(id, |unit| (unit.life, unit.processes) = (Life::Running, me.clone()))?;

    let mark = me.first().map(Process::mark).unwrap_or_default();
    let commands = Commands {
        root: roster.hub.root().to_owned(),
        unit: unit.clone(),
        launch: launch.clone(),
        brief: launch::brief_file(roster, id),
        legion: host.legion.to_owned(),
        path: host.path.to_owned(),
        mark,
    };
    let mut command = commands.of(&launch.argv);
    command.stdin(Stdio::inherit());
    if let Some(checkout) = commands.worktree() {
        secrets::learn_files(checkout.secret_files());
        keep_to_worktree(&mut command, &checkout, &commands.search_path());
    }
    if unit.is_an_agent()
        && let Some(listener) = roster.hub.ok_or_warn(Listener::open(roster, id))
    {
        std::thread::spawn(move || commands.serve(listener));
    }
    let running = Running::start(roster, &unit, &launch, command);
    let started = running.as_ref().ok().and_then(|running| running.child.process.clone());
    if let Some(TurnInfo { turn, time_limit: Some(limit), .. }) = launch.turn_info.clone() {
        let (hub, id, command) = (Hub::at(roster.hub.root().to_owned()), id.clone(), started.clone());
        let is_paused = host.is_paused;
        std::thread::spawn(move || {
            limit.wait(Roster::of(&hub), &id, turn, is_paused);
            family::end(command.as_slice(), GRACE);
        });
    }
    roster.hub.ok_or_warn(roster.update(id, |unit| unit.processes.extend(started)));
    drop(held);
    let finish = |running: Running| running.finish(roster, &unit, &launch.driver, host, &me);
    let code = running.and_then(finish).unwrap_or_else(|error| {
        let program = launch.argv.first().map_or("", String::as_str);
        let log = screen::open_log(roster, id);
        roster.hub.ok_or_warn(log.and_then(|mut log| writeln!(log, "cannot run {program}: {error}")));
        NOT_FOUND
    });

    screen::keep(roster, &unit);
    roster.hub.ok_or_warn(launch::conclude(roster, id, Some(code)));
    record_exit(roster, &launch, id, &me, code)?;
    // This process may end with its pane.
    drop(scratch);
    if let Some(pane) = &unit.pane {
        pane.backend().leave(pane);
    }
    Ok(code)
}

/// Stores the exit code, unless the unit has since been stopped or launched anew, and wakes its dispatcher.
fn record_exit(
    roster: Roster,
    launch: &Launch,
    id: &UnitId,
    me: &[Process],
    code: i32,
) -> Result<(), ShipError> {
    let editor = roster.edit()?;
    let mut unit = editor.require(id)?;
    if unit.life == Life::Running && unit.processes.starts_with(me) {
        unit.life = Life::Ended { at: Time::now(), code: Some(code) };
        editor.save(&unit)?;
        editor.note(id, Turn::Ended, format!("with exit code {code}"))?;
    }
    if let Some(turn_info) = &launch.turn_info {
        roster.hub.ok_or_warn(Pointer::at(turn_info.wake_file.clone()).rewrite(id.as_str()));
    }
    Ok(())
}

/// The unit's command, from its start until nothing is left of it.
struct Running {
    child: Child,
    /// With no pane, the way into its log.
    log: Option<(PipeWriter, Recording)>,
}

impl Running {
    fn start(roster: Roster, unit: &Unit, launch: &Launch, mut command: Command) -> io::Result<Self> {
        std::env::set_current_dir(&unit.cwd)?;
        let mut log = None;
        if launch.mux == Mux::Headless {
            let (output, input) = io::pipe()?;
            command.stdout(input.try_clone()?).stderr(input.try_clone()?);
            log = Some((input, Recording::start(output, screen::open_log(roster, &unit.id)?)));
        }
        launch.driver.kind.behaviour().connect(&mut command);
        Ok(Self { child: Child::spawn(command)?, log })
    }

    /// Has its driver see the command to its end, and ends the rest of the family that `head` founded.
    fn finish(
        mut self,
        roster: Roster,
        unit: &Unit,
        config: &DriverConfig,
        host: Host,
        head: &[Process],
    ) -> io::Result<i32> {
        let out: &mut dyn Write = match &mut self.log {
            Some((input, _)) => input,
            None => host.terminal,
        };
        let run =
            Run { roster, unit, config, out: &mut *out, overseer: host.overseer, variable: host.variable };
        let code = config.kind.behaviour().run(&mut self.child, run);
        if !driver::must_stop(roster, &unit.id) {
            checks::outlast(roster, &unit.id, out);
        }
        if !self.child.has_left_nothing() {
            family::end(head, GRACE);
        }
        if let Some((input, recording)) = self.log {
            drop(input);
            recording.finish();
        }
        code
    }
}

/// Makes the commands that run as the unit.
struct Commands {
    /// The hub's.
    root: PathBuf,
    unit: Unit,
    launch: Launch,
    brief: PathBuf,
    legion: PathBuf,
    path: OsString,
    /// The mark of the head of their family.
    mark: String,
}

impl Commands {
    fn of(&self, argv: &[impl AsRef<OsStr>]) -> Command {
        let Self { root, unit, launch, brief, mark, .. } = self;
        let mut argv = argv.iter().map(AsRef::as_ref);
        let mut exec = Exec::new(argv.next().unwrap_or_default())
            .args(argv)
            .env("PATH", self.search_path())
            .env("PWD", &unit.cwd)
            .env("LEGION_ROOT", root)
            .env("LEGION_UNIT", unit.id.as_str())
            .env("LEGION_BRIEF", brief)
            .env(family::VARIABLE, mark)
            .without([checks::INSIDE]);
        if let Some(thread) = unit.spawned.as_ref().and_then(|spawned| spawned.thread.as_ref()) {
            exec = exec.env("LEGION_THREAD", thread);
        }
        let mut command = exec.into_command();
        command.envs(launch.turn_info.iter().flat_map(|turn_info| turn_info.variables.clone()));
        command.envs(launch.variables.clone());
        command
    }

    fn search_path(&self) -> OsString {
        [self.legion.parent().unwrap_or(&self.legion).as_os_str(), &self.path].join(OsStr::new(":"))
    }

    fn worktree(&self) -> Option<Checkout> {
        Checkout::open(&self.unit.own_worktree()?.0.root)
    }

    fn serve(mut self, listener: Listener) {
        // The runner is outside any sandbox, so its git must not read settings that the agent can write.
        let private = self.worktree().map(|checkout| git::add_parameter("", &checkout.private_setting()));
        self.launch.variables.retain(|(name, _)| name == git::PARAMETERS || !name.starts_with("GIT_CONFIG_"));
        for (_, value) in self.launch.variables.iter_mut().filter(|(name, _)| name == git::PARAMETERS) {
            *value = value.replace(private.as_deref().unwrap_or_default(), "");
        }
        let hub = Hub::at(self.root.clone());
        let runner = |kind: checks::Kind| {
            self.of(&[self.legion.as_os_str(), "unit".as_ref(), "check".as_ref(), kind.word().as_ref()])
        };
        listener.serve(Roster::of(&hub), &self.unit.id, runner);
    }
}

/// Has the agent's own commands find the worktree's code and its `git`, as its checks do. Only search paths are
/// changed, and the `PATH` keeps what it had, since the harness may itself be installed in the person's checkout.
fn keep_to_worktree(command: &mut Command, checkout: &Checkout, path: &OsStr) {
    let mut folders: Vec<OsString> = checkout.private_programs().map(Into::into).into_iter().collect();
    let known: Vec<PathBuf> = std::env::split_paths(path).collect();
    for (name, value) in Redirect::into(checkout).variables() {
        match value {
            Some(value) if name == "PATH" => {
                folders
                    .extend(std::env::split_paths(&value).filter(|dir| !known.contains(dir)).map(Into::into));
            }
            Some(value) if name.ends_with("PATH") || name.ends_with("LIB") || name == "VIRTUAL_ENV" => {
                command.env(name, value);
            }
            Some(_) => {}
            None => {
                command.env_remove(name);
            }
        }
    }
    folders.push(path.to_owned());
    command.env("PATH", folders.join(OsStr::new(":")));
}
