//! The `fleet` program: the Council's view.

mod board;
mod council;
mod crew;
mod demo;
mod hosts;
mod init;
mod jump;
mod land;
mod missions;
mod pause;
mod plan;
mod remote_pane;
mod report;
mod run;
mod source;
mod staffing;
mod status;
mod steer;
mod work;

use clap::{CommandFactory, Parser, Subcommand};

use super::manual::Manual;
use super::{Context, Globals, Outcome, Program, help};

/// See and steer a fleet of coding agents.
///
/// With no command, shows where things stand. A ship is one agent in a git worktree of its own.
#[derive(Parser)]
#[command(name = "fleet", version, help_template = help::template::<Command>(GROUPS))]
pub struct Fleet {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find this project's checks and agents, and test that they work
    Init(init::Init),
    /// Show how a task list is read, or make a plan from an idea
    Plan(plan::Show),
    /// Have a list of tasks built, reviewed and merged
    Run(Box<run::Run>),
    /// Show the run, what needs you, and what each agent is doing
    Status,
    /// Show what changed, what it cost and what deserves a look
    Report(report::Show),
    /// Stop a run, a task or a ship, and keep its work
    Stop(steer::Stop),
    /// Give an instruction to a ship, or to whoever works on a task
    Tell(steer::Tell),
    /// Take over a task's ship, and go to it
    Take(steer::OfTask),
    /// Hand back a ship that you took over
    Give(steer::OfTask),
    /// Add a task to a run
    Add(steer::Add),
    /// Drop a task and those that depend on it, or end the whole run
    Cancel(steer::Cancel),
    /// Show the change of a run, a task or a ship
    Diff(work::Diff),
    /// Revert a landed task, if the checks pass without it
    Undo(steer::OfTask),
    /// Remove the worktrees and merged branches of finished runs
    Clean(work::Clean),
    /// Check the other machines that ships may run on
    Hosts(hosts::Hosts),
    /// Move a run on by one step and exit, as from cron
    Tick(run::Shared),
    /// Merge branches, each only if the result passes the checks
    Land(land::Land),
    /// Show each question that waits for you, with its evidence
    Needs,
    /// Answer a question that waits for you
    Decide(council::Decide),
    /// List the ships and their missions; those that need you are first
    Missions(missions::Missions),
    /// Watch the ships, tasks, landings and mail live
    Board,
    /// Go to a ship's pane; if it has none, print its worktree
    Jump(jump::Jump),
    /// Give a ship no new work until it is resumed
    Pause(pause::Ship),
    /// Continue a run, a task or a ship that was stopped or paused
    Resume(pause::Resume),
    /// Install, create and change agent personas
    #[command(subcommand)]
    Crew(crew::Command),
    /// Spec approvals, which only a person can give
    #[command(subcommand)]
    Gate(council::Gate),
    /// Watch scripted agents do a plan in a scratch repository
    Demo(demo::Demo),
    #[command(flatten)]
    Manual(Manual),
}

const GROUPS: &help::Groups = &[
    ("A first run", &["init", "run", "status", "report", "plan"]),
    (
        "While it runs",
        &["board", "needs", "decide", "tell", "add", "cancel", "take", "give", "stop", "resume"],
    ),
    ("Afterwards", &["diff", "undo", "clean"]),
    ("Ships that you start yourself, with `legion spawn`", &["missions", "jump", "pause", "land"]),
    ("More", &["hosts", "demo", "tick", "crew", "gate", "completions", "man"]),
];

impl Program for Fleet {
    fn globals(&self) -> &Globals {
        &self.globals
    }

    fn run(self, cx: &Context) -> Outcome {
        match self.command.unwrap_or(Command::Status) {
            Command::Status => status::run(cx),
            Command::Missions(command) => command.run(cx),
            Command::Init(command) => command.run(cx),
            Command::Plan(command) => command.run(cx),
            Command::Run(command) => command.run(cx),
            Command::Report(command) => command.run(cx),
            Command::Stop(command) => command.run(cx),
            Command::Tell(command) => command.run(cx),
            Command::Take(task) => task.hand_over(cx, true),
            Command::Give(task) => task.hand_over(cx, false),
            Command::Add(command) => command.run(cx),
            Command::Cancel(command) => command.run(cx),
            Command::Diff(command) => command.run(cx),
            Command::Undo(task) => work::undo(cx, task),
            Command::Clean(command) => command.run(cx),
            Command::Hosts(command) => command.run(cx),
            Command::Tick(command) => command.tick(cx),
            Command::Land(command) => command.run(cx),
            Command::Needs => council::list(cx),
            Command::Decide(command) => command.run(cx),
            Command::Board => board::run(cx),
            Command::Crew(command) => command.run(cx),
            Command::Jump(command) => command.run(cx),
            Command::Pause(ship) => ship.mark(cx, true),
            Command::Resume(command) => command.run(cx),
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

    #[test]
    fn the_help_lists_every_command() {
        assert_eq!(help::unlisted(&Fleet::command(), GROUPS), [""; 0]);
    }
}
