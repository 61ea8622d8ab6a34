//! The `fleet` program: the Council's view.

mod demo;
mod jump;
mod missions;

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
    /// List the ships, those that need you first
    Missions(missions::Missions),
    /// Go to a ship's pane; if it has none, print its worktree for `cd`
    Jump(jump::Jump),
    /// Watch scripted workers do a job, and a false "done" be refused, in a scratch repository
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
            Command::Jump(command) => command.run(cx),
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
