//! The ways in which our programs run themselves around another command.
//!
//! None needs a hub, and the command's arguments are not ours to parse, so all come before the
//! argument tree. Nobody types them, and they may change.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::environment;
use super::output::Out;
use crate::base::process::exec::Exec;
use crate::base::process::{Process, family, keeper};
use crate::base::sandbox;
use crate::git::{hooks, stand_in};
use crate::results;
use crate::ship::pane;

/// What a shell exits with for a command that it has found and cannot run.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Acts as a wrapper, if that is what the command line asks for.
pub fn intercept() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    let (own, args): (PathBuf, Vec<OsString>) = (args.next()?.into(), args.collect());
    if own.ends_with("git") {
        return Some(match stand_in::command(args) {
            Ok((git, args)) => become_program(git.as_os_str(), &args),
            Err(refused) => {
                Out::new(None).warn(refused.to_string());
                ExitCode::FAILURE
            }
        });
    }
    if results::stand_in::is_for(&own) {
        // A link to us may be called by any path, and stands for the next program of its name.
        return Some(stand_in_for(own.file_name()?, &args));
    }
    if let Some(words) = hooks::confined_hook(&own) {
        let Some((program, words)) = words.split_first() else { return Some(ExitCode::SUCCESS) };
        return Some(become_program(program, &[words, &args].concat()));
    }
    let (program, outcome) = match &args[..] {
        [flag, program, args @ ..] if flag == keeper::FLAG => (program, keep(Exec::new(program).args(args))),
        [flag, pipe, program, args @ ..] if flag == pane::ENTER_FLAG => {
            let mut command = Command::new(program);
            command.args(args);
            (program, Err(pane::enter(Path::new(pipe), command, environment::all())))
        }
        [flag, program, args @ ..] if flag == results::stand_in::FLAG => {
            return Some(stand_in_for(program, args));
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

fn stand_in_for(program: &OsStr, args: &[OsString]) -> ExitCode {
    match results::stand_in::run(Path::new(program), args, &mut io::stdout()) {
        Ok(code) => ExitCode::from(u8::try_from(code).unwrap_or(1)),
        Err(error) => {
            Out::new(None).warn(format!("cannot run {}: {error}", program.display()));
            ExitCode::from(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_EXECUTE })
        }
    }
}

/// Returns only if `program` could not be run.
fn become_program(program: &OsStr, args: &[OsString]) -> ExitCode {
    let error = Command::new(program).args(args).exec();
    Out::new(None).warn(format!("cannot run {}: {error}", program.display()));
    ExitCode::from(CANNOT_EXECUTE)
}

fn keep(exec: Exec) -> io::Result<()> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    let outer = environment::variable(family::VARIABLE).and_then(|mark| Process::with_mark(&mark));
    keeper::serve(exec, socket.into(), outer)
}
