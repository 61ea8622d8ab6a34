//! Opening a pane whose program has the caller's environment, and not the multiplexer's.
//!
//! A server keeps the environment that it was started with, perhaps days ago. So the pane first runs
//! [`enter`], which takes ours by a [`handover`] and then becomes the program that was asked for.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::ShipError;
use crate::base::process::handover::{self, Environment, Handover};
use crate::base::process::{Liveness, family};
use crate::base::time;
use crate::hub::IoContext;
use crate::mux::{self, Mux, MuxError, Opening, Pane, Placement};
use crate::unit::variables;

/// The first argument that makes `legion` call [`enter`]. The handover's path and the command follow it.
pub const ENTER_FLAG: &str = "--internal-enter";

/// How long a pane may take to run its command.
pub(super) const STARTUP: Duration = Duration::from_secs(30);

/// What opening a pane needs to know of the caller.
#[derive(Clone, Copy)]
pub struct LaunchContext<'a> {
    /// The `legion` program.
    pub legion: &'a Path,
    pub pane: Option<&'a Pane>,
    /// All of the caller's variables. They are passed on and never stored.
    pub environment: &'a [(OsString, OsString)],
}

/// A program to be run in a new pane.
pub struct Request<'a> {
    pub mux: Mux,
    pub placement: Placement,
    pub argv: &'a [OsString],
    pub cwd: &'a Path,
    pub title: &'a str,
    /// Where output goes if there is no screen.
    pub log: &'a Path,
}

/// Opens the pane, and gives its program the caller's environment less its identity and its hub.
/// The program is no part of the caller's [`family`], so it outlives the caller.
pub fn open(request: &Request, context: LaunchContext) -> Result<Pane, ShipError> {
    // If this call starts a server, its later windows belong to whoever opens them, on any hub.
    let withheld = [variables::withheld(), variables::ROOTS.into()].concat();
    let mut environment = context.environment.to_vec();
    environment.retain(|(name, _)| !withheld.iter().any(|each| name == each));
    let backend = request.mux.backend();
    let opening = Opening {
        argv: request.argv,
        cwd: request.cwd,
        title: request.title,
        placement: request.placement,
        beside: context.pane.filter(|pane| pane.mux == request.mux),
        log: request.log,
        withhold: &withheld,
        environment: &environment,
    };
    if request.mux == Mux::Headless {
        return Ok(backend.open(&opening)?);
    }

    let handover = Handover::new().at("make a pipe in", &std::env::temp_dir())?;
    let enter = [context.legion.as_os_str(), OsStr::new(ENTER_FLAG), handover.path().as_os_str()];
    let argv: Vec<OsString> = enter.map(OsStr::to_owned).into_iter().chain(request.argv.to_vec()).collect();
    let pane = backend.open(&Opening { argv: &argv, ..opening })?;
    environment.retain(|(name, _)| !mux::describes_terminal(name));
    time::poll(STARTUP, || (handover.is_awaited() || backend.probe(&pane) == Liveness::Dead).then_some(()));
    if handover.give(&environment).is_err() {
        // With the pipe gone it can run nothing, so a pane that stays is untidy and no more.
        let _ = backend.close(&pane);
        return Err(MuxError::NeverRan.into());
    }
    Ok(pane)
}

/// Becomes `command`, with the environment given at `pipe`. Of its `own`, only what describes the
/// new terminal is kept. It returns only if it fails.
pub fn enter(pipe: &Path, mut command: Command, own: Environment) -> io::Error {
    let terminal = own.into_iter().filter(|(name, _)| mux::describes_terminal(name));
    match handover::take(pipe) {
        Ok(given) => {
            command.env_clear().envs(given).envs(terminal).env(family::VARIABLE, family::INDEPENDENT).exec()
        }
        Err(error) => error,
    }
}
