//! The ways in which our programs run themselves around another command.
//!
//! None needs a hub, and the command's arguments are not ours to parse, so all come before the
//! argument tree. Nobody types them, and they may change.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::environment;
use super::output::Out;
use crate::base::exec::Exec;
use crate::base::process::Process;
use crate::base::{family, keeper, sandbox};
use crate::ship::pane;

/// What a shell exits with for a command that it has found and cannot run.
const CANNOT_EXECUTE: u8 = 126;

/// Acts as a wrapper, if that is what the command line asks for.
pub fn intercept() -> Option<ExitCode> {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let (program, outcome) = match &args[..] {
        [flag, program, args @ ..] if flag == keeper::FLAG => (program, keep(Exec::new(program).args(args))),
        [flag, pipe, program, args @ ..] if flag == pane::ENTER_FLAG => {
            let mut command = Command::new(program);
            command.args(args);
            (program, Err(pane::enter(Path::new(pipe), command, environment::all())))
        }
        [flag, words @ ..] if flag == sandbox::FLAG => {
            let error = sandbox::enter(words, environment::home().as_deref());
            Out::new(None).warn(format!("cannot run the command in a sandbox: {error}"));
            return Some(ExitCode::from(CANNOT_EXECUTE));
        }
        _ => return None,
    };
    let Err(error) = outcome else { return Some(ExitCode::SUCCESS) };
    Out::new(None).warn(format!("cannot run {}: {error}", program.display()));
    Some(ExitCode::FAILURE)
}

fn keep(exec: Exec) -> io::Result<()> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    let outer = environment::variable(family::VARIABLE).and_then(|mark| Process::with_mark(&mark));
    keeper::serve(exec, socket.into(), outer)
}
