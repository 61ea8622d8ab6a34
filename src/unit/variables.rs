//! The environment variables that describe a caller, and so must not pass to what it starts.

use crate::{git, harness};

/// The first of the ten ports that a worktree has to itself.
pub const PORT: &str = "LEGION_PORT";

/// The name under which a run's ship commits.
pub const COMMITTER: &str = "GIT_COMMITTER_NAME";

/// Settings for git, as its `-c` passes them on.
pub const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

/// The variables that say who a unit is and what it was asked.
const OURS: [&str; 6] =
    ["LEGION_UNIT", "LEGION_BRIEF", "LEGION_THREAD", "LEGION_TEAM", "LEGION_TASK", "LEGION_ROLE"];

/// The variables from which it is told who is calling.
pub fn identity() -> impl Iterator<Item = &'static str> {
    harness::identity_variables().chain(OURS)
}

/// Variables that nothing we start may inherit.
pub fn withheld() -> Vec<&'static str> {
    identity()
        .chain(git::LOCATION_VARIABLES)
        .chain([PORT])
        .chain(cfg!(debug_assertions).then_some(crate::base::fault::VARIABLE))
        .collect()
}
