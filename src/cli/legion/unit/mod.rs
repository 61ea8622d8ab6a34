//! `legion unit`.

mod claim;
mod close;
mod internal;
mod pane;
mod register;
pub mod restart;
mod show;
pub mod spawn;
pub mod who;

use crate::cli::{Context, Outcome};
use crate::unit::Handle;

// The argument of the commands that act on one unit.
#[derive(clap::Args)]
pub struct Target {
    /// The unit's id, handle or branch, or its task
    #[arg(value_name = "REF")]
    name: String,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Join the fleet, or refresh your record
    Register(register::Register),
    /// Change your handle
    Rename {
        /// The new handle
        handle: Handle,
    },
    /// Show your own record
    Whoami,
    /// Show a unit's record
    Show(Target),
    /// Show what has happened to a unit
    History(Target),
    /// List the units
    Who(who::Who),
    /// Have the mail of a shared inbox announced to you
    Claim(claim::Claim),
    /// Start a unit in a worktree and a pane of its own
    Spawn(Box<spawn::Spawn>),
    /// Print the end of a unit's screen, or of its log
    Read(pane::Read),
    /// Move the focus to a unit's pane
    Focus(Target),
    /// Alert a unit to its mail, or type a line to it
    Nudge(pane::Nudge),
    /// Reset an agent's context
    Clear(Target),
    /// Run a unit's command again, with the same id, worktree and mail
    Restart(Target),
    /// Stop a unit and remove its worktree, keeping its commits and mail
    Close(close::Close),
    /// Mark units whose process has ended as exited
    Prune,
    #[command(flatten)]
    Internal(internal::Internal),
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        match self {
            Self::Register(command) => command.run(cx),
            Self::Rename { handle } => register::rename(cx, &handle),
            Self::Whoami => show::whoami(cx),
            Self::Show(target) => show::show(cx, &target),
            Self::History(target) => show::history(cx, &target),
            Self::Who(command) => command.run(cx),
            Self::Claim(command) => command.run(cx),
            Self::Spawn(command) => command.run(cx),
            Self::Read(command) => command.run(cx),
            Self::Focus(target) => pane::focus(cx, &target),
            Self::Nudge(command) => command.run(cx),
            Self::Clear(target) => pane::clear(cx, &target),
            Self::Restart(target) => restart::run(cx, &target.name),
            Self::Close(command) => command.run(cx),
            Self::Prune => close::prune(cx),
            Self::Internal(command) => command.run(cx),
        }
    }
}
