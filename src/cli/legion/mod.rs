//! The `legion` program: the mechanism that agents call.

mod admin;
mod agent;
mod attach;
mod checks;
mod config;
mod decision;
mod doctor;
mod gov;
mod governor;
pub mod hook;
mod init;
mod mail;
mod mux;
mod relay;
mod status;
mod task;
pub mod team;
mod unit;
mod verify;

use clap::{CommandFactory, Parser, Subcommand};

use super::manual::Manual;
use super::{Context, Globals, Outcome, Program};

/// Identity, durable mail, worktrees and panes for a fleet of coding agents.
///
/// With no command, says who you are and how much mail you have.
#[derive(Parser)]
#[command(name = "legion", version)]
pub struct Legion {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    globals: Globals,
}

// Deferring builds the arguments of only the command that was typed. It also lets a doc comment on an
// `Args` struct replace its command's own, so those have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Register, spawn, inspect and close units
    #[command(subcommand)]
    Unit(unit::Command),
    /// Send, read and wait for mail
    #[command(subcommand)]
    Mail(mail::Command),
    /// Form, run and end a team
    Team(team::Group),
    /// Add, claim, submit and review a team's tasks
    Task(task::Group),
    /// Run a command, or the registered checks, and store a receipt
    Verify(verify::Verify),
    /// Show what was run, on which content, with what result
    #[command(subcommand)]
    Receipt(verify::Command),
    /// Show or add to a team's record of what went wrong
    Trail(team::trail::Group),
    /// Show or check what a team left for whoever comes next
    #[command(subcommand)]
    Envelope(team::envelope::Command),
    /// Ask for, record, relay and spend the Council's decisions
    #[command(subcommand)]
    Decision(decision::Command),
    /// Start, step through and read a governed run
    Gov(gov::Group),
    /// See what the governor has noticed of an agent, or answer it
    #[command(subcommand)]
    Governor(governor::Command),
    /// Short for `unit spawn`
    Spawn(Box<unit::spawn::Spawn>),
    /// Short for `unit who`
    Who(unit::who::Who),
    /// Short for `mail send`
    Send(Box<mail::send::Send>),
    /// Short for `mail inbox`
    Inbox(mail::inbox::Inbox),
    /// Show the agent definitions that `spawn --agent` can use
    #[command(subcommand)]
    Agent(agent::Command),
    /// Install the hooks through which an agent that you start joins the fleet
    Init(init::Init),
    /// Handle one harness event from standard input. Always exits 0
    Hook(hook::Hook),
    /// Serve a dispatcher on another machine, over standard input and output
    Relay,
    /// Make this pane the Council's own, where standing mail is announced
    Attach(attach::Attach),
    /// Show which multiplexer and pane this is
    #[command(subcommand)]
    Mux(mux::Command),
    /// Check the hub, the programs that legion needs, and whether hooks fire
    Doctor(doctor::Doctor),
    /// Read and change settings
    #[command(subcommand, after_help = config::help())]
    Config(config::Command),
    /// Import another hub, or discard old mail
    #[command(subcommand)]
    Admin(admin::Command),
    #[command(flatten)]
    Manual(Manual),
}

impl Program for Legion {
    fn globals(&self) -> &Globals {
        &self.globals
    }

    fn run(self, cx: &Context) -> Outcome {
        match self.command {
            None => status::run(cx),
            Some(Command::Unit(command)) => command.run(cx),
            Some(Command::Mail(command)) => command.run(cx),
            Some(Command::Team(command)) => command.run(cx),
            Some(Command::Task(command)) => command.run(cx),
            Some(Command::Verify(command)) => command.run(cx),
            Some(Command::Receipt(command)) => command.run(cx),
            Some(Command::Trail(command)) => command.run(cx),
            Some(Command::Envelope(command)) => command.run(cx),
            Some(Command::Decision(command)) => command.run(cx),
            Some(Command::Gov(command)) => command.run(cx),
            Some(Command::Governor(command)) => command.run(cx),
            Some(Command::Spawn(command)) => command.run(cx),
            Some(Command::Who(command)) => command.run(cx),
            Some(Command::Send(command)) => command.run(cx),
            Some(Command::Inbox(command)) => command.run(cx),
            Some(Command::Agent(command)) => command.run(cx),
            Some(Command::Init(command)) => command.run(cx),
            Some(Command::Hook(command)) => command.run_quietly(),
            Some(Command::Relay) => relay::run(cx),
            Some(Command::Attach(command)) => command.run(cx),
            Some(Command::Mux(command)) => command.run(cx),
            Some(Command::Doctor(command)) => command.run(cx),
            Some(Command::Config(command)) => command.run(cx),
            Some(Command::Admin(command)) => command.run(cx),
            Some(Command::Manual(command)) => command.run(cx, Self::command()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_argument_tree_is_consistent() {
        Legion::command().debug_assert();
    }
}
