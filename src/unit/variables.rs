//! The environment variables that describe a caller, and so must not pass to what it starts.

use crate::{git, harness};

/// The first of the ten ports that a worktree has to itself.
pub const PORT: &str = "LEGION_PORT";

/// The name under which a run's ship commits.
pub const COMMITTER: &str = "GIT_COMMITTER_NAME";

/// The variables that say who a unit is and what it was asked.
const OURS: [&str; 6] =
    ["LEGION_UNIT", "LEGION_BRIEF", "LEGION_THREAD", "LEGION_TEAM", "LEGION_TASK", "LEGION_ROLE"];

/// The variables by which cyberlegion's scripts say who and where they are, which count where ours are unset.
const CYBERLEGION: [&str; 3] = ["CYBERLEGION_AGENT_ID", "CYBERLEGION_MUX_PANE", "CYBER_MUX_PANE"];

/// The variables that name the hub. The first that is set counts.
pub const ROOTS: [&str; 2] = ["LEGION_ROOT", "CYBERLEGION_ROOT"];

/// The variables that give git one more setting, after those that `variable` says it has. A harness's sandbox
/// may overwrite [`git::PARAMETERS`], but adds to these.
pub fn git_setting(
    key: String,
    value: String,
    variable: impl Fn(&str) -> Option<String>,
) -> [(String, String); 3] {
    const COUNT: &str = "GIT_CONFIG_COUNT";
    let place = variable(COUNT).and_then(|count| count.parse::<u16>().ok()).map_or(0, u32::from);
    [
        (format!("GIT_CONFIG_KEY_{place}"), key),
        (format!("GIT_CONFIG_VALUE_{place}"), value),
        (COUNT.to_owned(), (place + 1).to_string()),
    ]
}

/// The variables from which it is told who is calling.
pub fn identity() -> impl Iterator<Item = &'static str> {
    harness::identity_variables().chain(OURS).chain(CYBERLEGION)
}

/// Variables that nothing we start may inherit.
pub fn withheld() -> Vec<&'static str> {
    identity()
        .chain(git::LOCATION_VARIABLES)
        .chain([PORT])
        .chain(cfg!(debug_assertions).then_some(crate::base::fault::VARIABLE))
        .collect()
}
