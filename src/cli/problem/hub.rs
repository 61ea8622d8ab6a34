//! Problems with the hub, its settings, and the programs that we drive.

use std::io::ErrorKind;

use super::Problem;
use crate::base::name::BadName;
use crate::base::process::exec::ExecError;
use crate::base::text::commas;
use crate::git::GitError;
use crate::harness::Harness;
use crate::harness::agent::AgentError;
use crate::harness::hooks::InstallError;
use crate::hub::HubError;
use crate::hub::settings::{Fault, SettingsError};
use crate::mux::MuxError;

impl From<HubError> for Problem {
    fn from(error: HubError) -> Self {
        let way = |harness: Harness| Some(format!("`{harness} {} HUB`", harness.traits().grants_directory?));
        let ways = commas(Harness::agents().filter_map(way));
        let grant = format!("in a sandbox, grant the hub's directory when starting the harness: {ways}");
        let (code, hint) = match &error {
            HubError::Io { source, .. } => match source.kind() {
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                    ("hub-read-only", grant.as_str())
                }
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => (
                    "disk-full",
                    "free some space and try again; `legion admin gc` removes old mail and runs",
                ),
                _ => ("io", "run `legion doctor`"),
            },
            HubError::Damaged { .. } => ("damaged", "repair that file, or move it out of the hub"),
            HubError::NewerFormat { .. } => {
                ("newer-format", "upgrade legion, or choose another hub with --space")
            }
            HubError::Occupied { .. } => ("not-a-hub", "choose a new or empty directory with --space"),
            HubError::Cyberlegion { .. } => {
                ("not-a-hub", "import it with `legion admin migrate --from DIR --to NEW_DIR`")
            }
            HubError::Busy { .. } => ("busy", "try again; if it lasts, look for a stopped legion process"),
        };
        Self::failed(code, error).hint(hint)
    }
}

impl From<SettingsError> for Problem {
    fn from(error: SettingsError) -> Self {
        match error {
            SettingsError::Hub(error) => error.into(),
            other => Self::failed("bad-settings", other).hint("`legion config --help` lists the settings"),
        }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        SettingsError::from(fault).into()
    }
}

impl From<BadName> for Problem {
    fn from(error: BadName) -> Self {
        Self::failed("bad-name", error).hint("check the spelling")
    }
}

impl From<ExecError> for Problem {
    fn from(error: ExecError) -> Self {
        Self::failed("program-failed", error).hint("`legion doctor` checks the programs that legion needs")
    }
}

impl From<GitError> for Problem {
    fn from(error: GitError) -> Self {
        let (code, hint) = match &error {
            GitError::NoRepository(_) => {
                ("no-repository", "run this inside a repository; to spawn without one, pass --cwd DIR")
            }
            GitError::NoCommit(_) => (
                "no-commit",
                "name a branch, tag or commit that exists; a new repository needs a first commit",
            ),
            GitError::SubmoduleCommit { .. } => {
                ("git-failed", "push that commit, or fetch it into your checkout")
            }
            GitError::BadBranch(_) => ("bad-name", "see `git help check-ref-format`"),
            GitError::Copy { .. } | GitError::Exec(_) => {
                ("git-failed", "fix the cause given above, and try again")
            }
        };
        Self::failed(code, error).hint(hint)
    }
}

impl From<MuxError> for Problem {
    fn from(error: MuxError) -> Self {
        let (code, hint) = match &error {
            MuxError::NotInstalled(_) => (
                "no-multiplexer",
                "install it, or pass --mux headless to run the unit with a log and no pane",
            ),
            MuxError::Gone(_) => ("pane-gone", "`legion unit prune` marks units whose panes are gone"),
            MuxError::Unfocused(_) => ("pane-unfocused", "move to that pane with zellij's own keys"),
            MuxError::NoTerminal => ("no-pane", "`legion unit read` shows its log"),
            MuxError::NeverRan | MuxError::Unreadable { .. } | MuxError::Exec(_) => {
                ("mux-failed", "`legion mux doctor` shows which multiplexer is in use")
            }
        };
        Self::failed(code, error).hint(hint)
    }
}

impl From<InstallError> for Problem {
    fn from(error: InstallError) -> Self {
        match error {
            InstallError::Io(_) => {
                Self::failed("io", error).hint("check that the file is readable text that you may change")
            }
            InstallError::Malformed { .. } => {
                Self::failed("bad-settings", error).hint("correct it, and run this again")
            }
        }
    }
}

impl From<AgentError> for Problem {
    fn from(error: AgentError) -> Self {
        match error {
            AgentError::Unknown { .. } => {
                Self::failed("unknown-agent", error).hint("`legion agent list` lists the definitions")
            }
            _ => Self::failed("bad-agent", error)
                .hint("a definition is Markdown, with YAML between two lines of --- at its top"),
        }
    }
}
