//! The `fleet` program: the Council's view.

mod board;
mod council;
mod crew;
mod demo;
mod init;
mod jump;
mod land;
mod missions;
mod pause;
mod run;

use clap::{CommandFactory, Parser, Subcommand};

use super::manual::Manual;
use super::{Context, Globals, Outcome, Program};

/// See and steer a fleet of coding agents.
///
/// With no command, lists the missions.
#[derive(Parser)]
#[command(name = "fleet", version)]
pub struct Fleet {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find this project's set-up and checks, write them down, and prove them
    Init(init::Init),
    /// Have every task of a plan built, reviewed and landed
    Run(run::Run),
    /// Do one pass of what `run` does
    Tick(run::Shared),
    /// Merge branches, each only if the merged result passes the checks
    Land(land::Land),
    /// Show each question that waits for you, with its evidence
    Needs,
    /// Answer one of those questions
    Decide(council::Decide),
    /// List the ships, those that need you first
    Missions(missions::Missions),
    /// Watch the ships, tasks, landings and mail live
    Board,
    /// Go to a ship's pane; if it has none, print its worktree for `cd`
    Jump(jump::Jump),
    /// Mark a ship as paused, so that the dispatcher gives it nothing
    Pause(pause::Ship),
    /// Take that mark away
    Resume(pause::Ship),
    /// Recruit, make, tune and discharge personas
    #[command(subcommand)]
    Crew(crew::Command),
    /// The gates of spec-driven development
    #[command(subcommand)]
    Gate(council::Gate),
    /// Watch scripted workers take a plan to landed work, in a scratch repository
    Demo(demo::Demo),
    #[command(flatten)]
    Manual(Manual),
}

impl Program for Fleet {
    fn globals(&self) -> &Globals {
        &self.globals
    }

    fn run(self, cx: &Context) -> Outcome {
        match self.command.unwrap_or(Command::Missions(missions::Missions::default())) {
            Command::Missions(command) => command.run(cx),
            Command::Init(command) => command.run(cx),
            Command::Run(command) => command.run(cx),
            Command::Tick(command) => command.tick(cx),
            Command::Land(command) => command.run(cx),
            Command::Needs => council::list(cx),
            Command::Decide(command) => command.run(cx),
            Command::Board => board::run(cx),
            Command::Crew(command) => command.run(cx),
            Command::Jump(command) => command.run(cx),
            Command::Pause(ship) => ship.mark(cx, true),
            Command::Resume(ship) => ship.mark(cx, false),
            Command::Gate(command) => command.run(),
            Command::Demo(command) => command.run(cx),
            Command::Manual(command) => command.run(cx, Self::command()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_argument_tree_is_consistent() {
        Fleet::command().debug_assert();
    }
}
