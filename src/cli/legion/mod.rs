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
pub mod unit;
mod verify;

use clap::{CommandFactory, Parser, Subcommand};

use super::manual::Manual;
use super::{Context, Globals, Outcome, Program, help};

/// Identity, durable mail, worktrees and panes for a fleet of coding agents.
///
/// With no command, says who you are and how much mail you have. A unit is anything that has an inbox, which is usually an
/// agent. The Council is the person in charge.
#[derive(Parser)]
#[command(name = "legion", version, help_template = help::template::<Command>(GROUPS))]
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
    /// Run the checks, or a command, and store the result as a receipt
    Verify(verify::Verify),
    /// Show what was run, on which files, and with what result
    #[command(subcommand)]
    Receipt(verify::Command),
    /// Show or add to a team's record of what went wrong
    Trail(team::trail::Group),
    /// Show or check the handoff report that a team leaves
    #[command(subcommand)]
    Envelope(team::envelope::Command),
    /// Ask for, record and use the Council's permission
    #[command(subcommand)]
    Decision(decision::Command),
    /// Run a plan in strict stages, with a tester and an inspector
    Gov(gov::Group),
    /// See whether an agent is repeating itself, or answer a warning
    #[command(subcommand)]
    Governor(governor::Command),
    /// Start an agent in its own worktree and pane (`unit spawn`)
    Spawn(Box<unit::spawn::Spawn>),
    /// List the agents (`unit who`)
    Who(unit::who::Who),
    /// Send a message (`mail send`)
    Send(Box<mail::send::Send>),
    /// List your messages (`mail inbox`)
    Inbox(mail::inbox::Inbox),
    /// Show the agent definitions that `spawn --agent` can use
    #[command(subcommand)]
    Agent(agent::Command),
    /// Install hooks, so that agents that you start join the fleet
    Init(init::Init),
    /// Handle one harness event from standard input. Always exits 0
    Hook(hook::Hook),
    /// Serve a dispatcher on another machine, over standard input and output
    Relay,
    /// Have mail for you, and for shared inboxes, announced in this pane
    Attach(attach::Attach),
    /// Show which multiplexer and pane this is
    #[command(subcommand)]
    Mux(mux::Command),
    /// Check the stored files, the programs needed, and the hooks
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

const GROUPS: &help::Groups = &[
    ("Agents and mail", &["spawn", "who", "send", "inbox", "unit", "mail", "agent"]),
    ("Teams", &["team", "task", "verify", "receipt", "trail", "envelope"]),
    ("Oversight", &["decision", "governor", "gov"]),
    ("Setting up", &["init", "attach", "config", "doctor", "admin", "completions", "man"]),
];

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

    #[test]
    fn the_help_leaves_out_only_what_programs_call() {
        assert_eq!(help::unlisted(&Legion::command(), GROUPS), ["hook", "relay", "mux"]);
    }
}
