//! Problems with spawning, reaching and closing units.

use super::Problem;
use crate::base::text::quoted;
use crate::ship::ShipError;
use crate::worktree::WorktreeError;

const KEEP: &str = "pass --keep-worktree to end the unit and leave its files alone";

impl From<ShipError> for Problem {
    fn from(error: ShipError) -> Self {
        let message = error.to_string();
        let failed = |code| Self::failed(code, &message);
        match error {
            ShipError::NeedsCommand(_) => Self::usage(&message).hint("pass --command CMD"),
            ShipError::NeedsBrief(_) => Self::usage(&message).hint("pass --task or --brief-file"),
            ShipError::SandboxNeedsCommand(_) => Self::usage(&error),
            ShipError::AllowNeedsAcp(_) => {
                Self::usage(&message).hint("give that harness its own permission flags, after --")
            }
            ShipError::UnknownHarness(_) => Self::usage(&message)
                .hint("name an ACP agent with `legion config set harnesses.NAME.acp CMD`"),
            ShipError::NoProgram(_) => {
                failed("no-harness").hint("install it, or give your own launch line with --command")
            }
            ShipError::HooksNotInstalled { .. } => failed("no-hooks").hint("legion init"),
            ShipError::NoReset(handle) => failed("no-context").hint(format!("legion unit restart {handle}")),
            ShipError::MessageLength { .. } => failed("bad-message").hint("send anything longer as mail"),
            ShipError::Unconfirmed(handle) => {
                failed("unconfirmed").hint(format!("look before trying again: legion unit read {handle}"))
            }
            ShipError::Install(error) => error.into(),
            ShipError::NoDirectory(_) => {
                failed("no-directory").hint("spawn a unit in a directory that exists")
            }
            ShipError::PathTaken(_) => failed("path-taken")
                .hint("restart or close the unit that had it, or choose another --handle or --worktree-path"),
            ShipError::BranchExists(branch) => failed("branch-exists").hint(format!(
                "continue it with --branch {} and no --base, or choose another name",
                quoted(&branch)
            )),
            ShipError::Worktree(error) => error.into(),
            ShipError::DidNotStart { .. } => {
                failed("launch-failed").hint("check that the command runs by hand")
            }
            ShipError::NotSpawned(_) => failed("not-spawned").hint("start it as you did before"),
            ShipError::StillStarting(_) => {
                failed("still-starting").hint("wait for the spawn, or interrupt it")
            }
            ShipError::ChecksLost => failed("checks-lost").hint("run this again"),
            ShipError::Unstoppable(_) => {
                failed("liveness-unknown").hint("run this on the unit's own host, outside any sandbox")
            }
            ShipError::NoPane(_) => failed("no-pane").hint("reach it by mail"),
            ShipError::NotTyped { handle, .. } => {
                failed("not-typed").hint(format!("look at it with `legion unit read {handle}`"))
            }
            ShipError::Dirty { .. } => failed("uncommitted-work")
                .hint("commit it, or pass --force to save it under a recovery ref and close"),
            ShipError::Nested { .. } => {
                failed("nested-work").hint(format!("push or move that work, or {KEEP}"))
            }
            ShipError::Primary(_) => failed("primary-checkout").hint(KEEP),
            ShipError::Locked(_) => {
                failed("worktree-locked").hint(format!("run `git worktree unlock`, or {KEEP}"))
            }
            ShipError::Shared { user, .. } => {
                failed("worktree-shared").hint(format!("close {user} first, or {KEEP}"))
            }
            ShipError::Git(error) => error.into(),
            ShipError::Mux(error) => error.into(),
            ShipError::Mail(error) => error.into(),
            ShipError::Unit(error) => error.into(),
            ShipError::Settings(error) => error.into(),
            ShipError::Hub(error) => error.into(),
        }
    }
}

impl From<WorktreeError> for Problem {
    fn from(error: WorktreeError) -> Self {
        let failed = |code| Self::failed(code, error.to_string().trim_end());
        match error {
            WorktreeError::Setup(_) => {
                failed("setup-failed").hint("correct `setup` in the settings; nothing was left behind")
            }
            WorktreeError::DiskFull { .. } => failed("disk-full").hint("make room there, and try again"),
            WorktreeError::NoPorts => failed("no-ports").hint("close some ships first"),
            WorktreeError::Git(error) => error.into(),
            WorktreeError::Hub(error) => error.into(),
        }
    }
}
