//! No multiplexer: a detached process that writes to a log.

use std::ffi::OsString;
use std::fs::File;

use super::{Backend, Mux, MuxError, Opening, Pane};
use crate::base::process::exec::{Exec, ExecError};
use crate::base::process::{Liveness, Process, family};

pub(super) struct Headless;

impl Backend for Headless {
    fn open(&self, opening: &Opening) -> Result<Pane, MuxError> {
        let (program, args) = opening.argv.split_first().ok_or(MuxError::NoTerminal)?;
        let mut command = Exec::new(program).args(args).into_command();
        let is_a_panes = |name: &OsString| super::pane_variables().any(|each| name == each);
        let given = opening.environment.iter().filter(|(name, _)| !is_a_panes(name)).cloned();
        command.env_clear().envs(given).env(family::VARIABLE, family::INDEPENDENT);
        let mut child = File::options()
            .create(true)
            .append(true)
            .open(opening.log)
            .and_then(|log| command.stdout(log.try_clone()?).stderr(log).spawn())
            .map_err(|source| ExecError::Start { program: program.to_string_lossy().into(), source })?;
        let pane = Pane {
            mux: Mux::Headless,
            id: child.id().to_string(),
            socket: None,
            generation: String::new(),
            server: Process::of(child.id().cast_signed()),
        };
        // A spawner that runs all night must not collect zombies.
        std::thread::spawn(move || child.wait());
        Ok(pane)
    }

    fn probe(&self, pane: &Pane) -> Liveness {
        pane.server.as_ref().map_or(Liveness::Unknown, Process::probe)
    }
}
