//! Units that we run: starting them in worktrees and panes, waking them, and ending them.
//!
//! [`spawn`] prepares a [`workplace`] and opens a pane whose own command is the [`launcher`]. That
//! records its process, runs the unit's command and notes how it ended. [`close`] undoes it all
//! without losing work.

pub mod checks;
pub mod close;
pub mod committer;
pub mod doorbell;
mod error;
mod finalize_command;
pub mod launch;
pub mod launcher;
pub mod notify;
pub mod pane;
pub mod permissions;
pub mod prune;
pub mod relocate;
pub mod reopen;
pub mod run_spec;
pub mod screen;
pub mod spawn;
mod ticket;
pub mod time_limit;
pub mod turn;
pub mod workplace;

pub use error::ShipError;
