//! Fitting a spawned unit out for its harness: the command line, the first turn and the hooks.

use std::path::Path;

use super::ShipError;
use super::launch::Launch;
use super::spawn::brief_file;
use crate::git::Checkout;
use crate::harness::hooks::Scope;
use crate::harness::{Harness, Invocation};
use crate::hub::IoContext;
use crate::mux::Mux;
use crate::unit::{Roster, Unit};

/// What is to run in a unit.
#[derive(Clone)]
pub struct Rig {
    pub harness: Harness,
    /// For `sh -c`, in place of the harness's own launch.
    pub command: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub instructions: Option<String>,
    /// Whether to start a first turn.
    pub wake: bool,
    pub extra: Vec<String>,
}

impl Rig {
    /// Fails if this cannot work, before anything has been made.
    pub fn check(&self, mux: Mux, has_brief: bool) -> Result<(), ShipError> {
        if self.command.is_some() {
            return Ok(());
        }
        if self.harness == Harness::Shell {
            return Err(ShipError::NeedsCommand(self.harness));
        }
        if mux == Mux::Headless && !(has_brief && self.wake) {
            return Err(ShipError::NeedsBrief(self.harness));
        }
        let program = self.harness.traits().program;
        which::which(program).map(drop).map_err(|_| ShipError::NoProgram(program))
    }

    /// Whether the launch itself starts the agent on its brief.
    pub fn starts_a_turn(&self, has_brief: bool) -> bool {
        self.command.is_none() && self.wake && has_brief
    }

    /// Installs the hooks where the command line cannot carry them, and returns that command line.
    pub(super) fn fit(&self, roster: Roster, unit: &Unit, launch: &Launch) -> Result<Vec<String>, ShipError> {
        let traits = self.harness.traits();
        if !traits.takes_hooks {
            roster.hub.tolerate(self.install_hooks(unit));
        }
        if let Some(command) = &self.command {
            return Ok(["sh", "-c", command, "sh"]
                .map(str::to_owned)
                .into_iter()
                .chain(self.extra.iter().cloned())
                .collect());
        }
        let prompt = self.first_turn(roster, unit, launch);
        if self.effort.is_some() && !traits.takes_effort {
            roster.hub.warn(format!("{} has no setting for effort, so that was left out", self.harness));
        }
        if self.instructions.is_some() && !traits.takes_instructions && prompt.is_none() {
            roster.hub.warn(format!(
                "{} takes instructions only with a first turn, so they were left out",
                self.harness
            ));
        }
        let brief = brief_file(roster, &unit.id);
        let git = Checkout::find(&unit.cwd).map(|checkout| checkout.commit_directories()).unwrap_or_default();
        let invocation = Invocation {
            prompt: prompt.as_deref(),
            headless: launch.mux == Mux::Headless,
            model: self.model.as_deref(),
            effort: self.effort.as_deref(),
            instructions: self.instructions.as_deref(),
            brief: Some(&brief),
            writable: [roster.hub.root()].into_iter().chain(git.iter().map(AsRef::as_ref)).collect(),
            extra: &self.extra,
        };
        Ok([traits.program.to_owned()]
            .into_iter()
            .chain(self.harness.dialect().arguments(&invocation))
            .collect())
    }

    /// It points at the brief, so the brief arrives even if no hook is ever trusted.
    fn first_turn(&self, roster: Roster, unit: &Unit, launch: &Launch) -> Option<String> {
        let thread = unit.spawned.as_ref()?.thread.as_ref().filter(|_| self.wake)?;
        let finish = match launch.assignment {
            Some(_) => "Finish with the command that it gives.".to_owned(),
            None => format!("Then report with: legion mail send --reply-to {thread} --body \"what you did\""),
        };
        let turn = format!(
            "You are {}, one of a fleet of coding agents. Read your brief at {}, unless it is quoted to you, and carry it out. {finish}",
            unit.handle,
            brief_file(roster, &unit.id).display(),
        );
        Some(match self.instructions.as_ref().filter(|_| !self.harness.traits().takes_instructions) {
            Some(instructions) => format!("{turn}\n\nYour standing instructions:\n\n{instructions}"),
            None => turn,
        })
    }

    /// Puts the hooks in the unit's directory in such a way that git sees no change.
    fn install_hooks(&self, unit: &Unit) -> Result<(), ShipError> {
        let Some(hooks) = self.harness.dialect().hook_file() else { return Ok(()) };
        let file = unit.cwd.join(hooks.project);
        if hooks.is_installed(&file)? {
            return Ok(());
        }
        let existed = file.symlink_metadata().is_ok();
        // Somebody's own settings are changed only in a copy of them that a spawn made.
        let inside = || {
            file.parent()
                .and_then(|dir| dir.canonicalize().ok())
                .is_none_or(|dir| unit.cwd.canonicalize().is_ok_and(|cwd| dir.starts_with(cwd)))
        };
        if (existed && unit.own_worktree().is_none()) || file.is_symlink() || !inside() {
            return Err(ShipError::HooksNotInstalled { harness: self.harness, file });
        }
        hooks.plan(&file, Scope::Everything)?.apply()?;
        match Checkout::find(&unit.cwd) {
            Some(checkout) if existed && checkout.overlook(&file)? => Ok(()),
            checkout => hide(&file, checkout),
        }
    }
}

/// Hides `file` with an ignore file beside it, which hides itself too. If the project has its own
/// there, the repository's private list is used.
fn hide(file: &Path, checkout: Option<Checkout>) -> Result<(), ShipError> {
    let ignore = file.with_file_name(".gitignore");
    if !ignore.exists() {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        std::fs::write(&ignore, format!("/{name}\n/.gitignore\n")).at("write", &ignore)?;
    } else if let Some(checkout) = checkout {
        checkout.exclude(file)?;
    }
    Ok(())
}
