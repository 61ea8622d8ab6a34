//! What can go wrong with starting, reaching or ending a unit.

use std::path::PathBuf;

use crate::git::GitError;
use crate::harness::hooks::InstallError;
use crate::harness::{Harness, UnknownHarness};
use crate::hub::HubError;
use crate::hub::settings::SettingsError;
use crate::mail::MailError;
use crate::mux::MuxError;
use crate::unit::{Handle, UnitError};
use crate::worktree::WorktreeError;

/// Why a unit could not be started, reached or ended.
#[derive(Debug, thiserror::Error)]
pub enum ShipError {
    #[error("the {0} harness needs a command to run")]
    NeedsCommand(Harness),
    #[error("a headless {0} runs one turn and exits, so it needs a brief, and --no-wake cannot be used")]
    NeedsBrief(Harness),
    #[error("{0} is not on the PATH")]
    NoProgram(String),
    #[error("`allow` is only for an ACP agent, and {0} is not driven as one")]
    AllowNeedsAcp(Harness),
    #[error("`sandbox` is for a command or an ACP agent, and {0} is run as neither")]
    SandboxNeedsCommand(Harness),
    #[error("a spawn does not edit {}, so {harness} has no hooks there: run `legion init --agent {harness}`", .file.display())]
    HooksNotInstalled { harness: Harness, file: PathBuf },
    #[error("{0} has no context that can be reset")]
    NoReset(Handle),
    #[error("a typed message must have 1 to {most} characters")]
    MessageLength { most: usize },
    #[error("the line was typed into {0}, but was not seen to be submitted")]
    Unconfirmed(Handle),
    #[error("the checks were ended before they had finished")]
    ChecksLost,
    #[error(transparent)]
    UnknownHarness(#[from] UnknownHarness),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error("{} is not a directory", .0.display())]
    NoDirectory(PathBuf),
    #[error("{} already exists", .0.display())]
    PathTaken(PathBuf),
    #[error("the branch {0} already exists")]
    BranchExists(String),
    #[error("{handle} did not start: {why}")]
    DidNotStart { handle: Handle, why: String },
    #[error("{0} was not spawned, so there is no command to run again")]
    NotSpawned(Handle),
    #[error("{0} is still being spawned")]
    StillStarting(Handle),
    #[error("{0} cannot be stopped from here, or shown to have stopped")]
    Unstoppable(Handle),
    #[error("{0} has no pane")]
    NoPane(Handle),
    #[error("nothing was typed into {handle}: {why}")]
    NotTyped { handle: Handle, why: String },
    #[error("{handle} has uncommitted work:\n{}", list(.files))]
    Dirty { handle: Handle, files: Vec<String> },
    #[error("{handle} has work in nested repositories, which no ref of this one can save:\n{}", list(.paths))]
    Nested { handle: Handle, paths: Vec<String> },
    #[error("{} is the repository's primary checkout", .0.display())]
    Primary(PathBuf),
    #[error("the worktree {} is locked", .0.display())]
    Locked(PathBuf),
    #[error("{user} also works in {}", .root.display())]
    Shared { root: PathBuf, user: Handle },
    #[error(transparent)]
    Worktree(#[from] WorktreeError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Mux(#[from] MuxError),
    #[error(transparent)]
    Mail(#[from] MailError),
    #[error(transparent)]
    Unit(#[from] UnitError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

fn list(paths: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut lines: Vec<String> =
        paths.iter().take(SHOWN).map(|path| format!("  {}", path.replace('\n', "\\n"))).collect();
    if paths.len() > SHOWN {
        lines.push(format!("  and {} more", paths.len() - SHOWN));
    }
    lines.join("\n")
}
