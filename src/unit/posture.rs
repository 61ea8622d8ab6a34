//! How much a unit may do with its own hands.

use serde::{Deserialize, Serialize};

use crate::base::name::words;

words! {
    /// Each allows less than the one before it.
    #[derive(Default)]
    Posture {
        #[default]
        Build = "build",
        Plan = "plan",
        Govern = "govern",
        PlanGovern = "plan-govern",
    }
}

/// A looser posture that has been allowed, and that waits for a governed run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Loosening {
    pub to: Posture,
    /// It waits for the end of the run, and not only for that of the stage.
    pub whole_run: bool,
}

impl Posture {
    /// Whether this is the default, which forbids nothing.
    pub fn is_build(&self) -> bool {
        *self == Self::Build
    }
}
