//! Units that we run: starting them in worktrees and panes, waking them, and ending them.
//!
//! [`spawn`] prepares a [`berth`] and opens a pane whose own command is the [`launcher`]. That
//! records its process, runs the unit's command and notes how it ended. [`close`] undoes it all
//! without losing work.

pub mod berth;
pub mod close;
pub mod doorbell;
mod error;
pub mod launch;
pub mod launcher;
pub mod rigging;
pub mod scratch;
pub mod screen;
pub mod spawn;
pub mod turn;

pub use error::ShipError;

use crate::{git, harness};

/// The variables that say who a unit is and what it was asked.
const UNIT_VARIABLES: [&str; 6] =
    ["LEGION_UNIT", "LEGION_BRIEF", "LEGION_THREAD", "LEGION_TEAM", "LEGION_TASK", "LEGION_ROLE"];

/// The variables from which it is told who is calling.
pub fn identity_variables() -> impl Iterator<Item = &'static str> {
    harness::identity_variables().chain(UNIT_VARIABLES)
}

/// Variables that nothing we start may inherit, since they describe the caller.
pub fn withheld() -> Vec<&'static str> {
    identity_variables()
        .chain(git::LOCATION_VARIABLES)
        .chain(cfg!(debug_assertions).then_some(crate::base::fault::VARIABLE))
        .collect()
}
