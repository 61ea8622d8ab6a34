//! Why a host gave no answer, or not the one that was wanted.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::text::clip;

/// Each is worded to follow the host's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum HostError {
    /// The command that reaches it has ended, and this is the last that it said.
    #[error("cannot be reached: {}", clip(.said, 300))]
    Unreachable { said: String },
    #[error("has no `legion` on its PATH: {}", clip(.said, 300))]
    NotInstalled { said: String },
    /// Its command runs, and no relay has spoken, as while a job is queued.
    #[error("has not answered in {}", humantime::format_duration(*.after))]
    Silent { after: Duration },
    #[error("is not connected")]
    NotConnected,
    #[error("has legion {}, and this is {ours}", clip(.theirs, 60))]
    Version { theirs: String, ours: String },
    #[error("sent something that cannot be understood: {}", clip(.line, 200))]
    Garbled { line: String },
    #[error("is {}, and these programs are for {ours}", clip(.theirs, 60))]
    Platform { theirs: String, ours: String },
    /// What it was asked to do went wrong there.
    #[error("failed: {}", clip(.said, 8000))]
    Failed { said: String },
    /// No worktree could be made ready there. With `hung`, something had to be ended.
    #[error("could not make a worktree ready: {}", clip(.said, 8000))]
    Worktree { said: String, hung: bool },
}

impl HostError {
    /// For an error of any other kind, on either side.
    pub fn failed(error: impl ToString) -> Self {
        Self::Failed { said: error.to_string() }
    }
}
