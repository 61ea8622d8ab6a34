//! The command line: the only code that prints or reads the environment.
//!
//! Each command has a file with its arguments, its help and a `run` method. That gets a
//! [`Context`], calls the layers below, and hands a [`output::View`] to the one output path. Any
//! error becomes a [`Problem`], which carries the code, the hint and the exit status.

mod args;
mod context;
mod cyberlegion;
mod dispatching;
mod environment;
mod fleet;
mod focus;
mod help;
mod legion;
mod manual;
mod naming;
mod output;
mod problem;
mod views;
mod wrapper;

use std::process::ExitCode;

use clap::Parser;

use args::Globals;
use context::Context;
use output::Out;
use problem::Problem;

type Outcome = Result<(), Problem>;

/// A whole program's arguments.
trait Program: Parser {
    fn globals(&self) -> &Globals;
    fn run(self, cx: &Context) -> Outcome;
}

/// Runs `legion` with this process's arguments and environment.
pub fn run_legion() -> ExitCode {
    environment::arm_fail_point();
    environment::start_log();
    wrapper::intercept().or_else(legion::hook::intercept).unwrap_or_else(run::<legion::Legion>)
}

/// Runs `fleet` with this process's arguments and environment.
pub fn run_fleet() -> ExitCode {
    environment::arm_fail_point();
    environment::start_log();
    wrapper::intercept().unwrap_or_else(run::<fleet::Fleet>)
}

fn run<P: Program>() -> ExitCode {
    let program = match P::try_parse() {
        Ok(program) => program,
        Err(error) => return args::report(&error),
    };
    let out = Out::new(program.globals().format);
    let outcome = Context::new(program.globals(), out).and_then(|cx| {
        let outcome = program.run(&cx);
        cx.flush_warnings();
        outcome
    });
    outcome.map_or_else(|problem| out.fail(&problem), |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests;
