//! Making a worktree ready for the commit that it holds, as a fresh clone would be made ready.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::WorktreeError;
use crate::base::text::{clip, tail};
use crate::base::toolchain;
use crate::evidence::{Ending, Runner};
use crate::git::{Checkout, GitError};
use crate::hub::Hub;
use crate::hub::settings::Settings;
use crate::mux;
use crate::unit::variables;

const LOG_LINES: usize = 40;

/// How a worktree is made ready.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub commands: Vec<String>,
    /// How long each command, and each of git's hooks, may take.
    pub timeout: Duration,
    /// The patterns of the caches that a worktree keeps when it is handed on, besides the toolchains' own.
    pub keep: Vec<String>,
    /// If the commands and the hooks are confined, what they may write besides the worktree.
    pub confinement: Option<Vec<PathBuf>>,
}

/// A command of `setup` that did not succeed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the setup command `{}` {}\n{log}", clip(.command, 200), .ending.outcome(&[]))]
pub struct SetupFailure {
    pub command: String,
    pub ending: Ending,
    /// The end of its output.
    pub log: String,
}

impl Setup {
    /// As the settings of `source` have it.
    pub fn of(settings: &Settings, source: &Checkout) -> Self {
        Self {
            commands: settings.setup.clone(),
            timeout: settings.check_timeout,
            keep: settings.worktrees_keep.clone(),
            confinement: (settings.sandbox == Some(true)).then(|| writable(settings, source)),
        }
    }

    /// Has git keep to these terms when it runs the project's hooks for `checkout`.
    pub fn govern(&self, checkout: Checkout) -> Result<Checkout, GitError> {
        checkout.within(self.timeout).confining_hooks(self.confinement.as_deref())
    }

    /// Sets up `checkout`, a copy of `source` in which nobody has changed anything, and hides from git what
    /// set-up and hooks leave there.
    pub fn run(&self, hub: &Hub, source: &Checkout, checkout: &Checkout) -> Result<(), WorktreeError> {
        checkout.update_submodules()?;
        let mut runner =
            Runner { confinement: self.confinement.clone(), ..Runner::new(checkout, self.timeout) };
        runner.withheld.extend(variables::withheld().into_iter().chain(mux::pane_variables()));
        for command in &self.commands {
            let (ending, log) = runner.run(command, &mut |_, _| {});
            if ending != Ending::Exited(0) {
                let log = tail(&String::from_utf8_lossy(&log), LOG_LINES);
                return Err(Box::new(SetupFailure { command: command.clone(), ending, log }).into());
            }
        }
        if let Some(hooks) = source.hooks_missing_from(checkout) {
            source.copy_folder(checkout, &hooks)?;
            hub.warn(format!(
                "core.hooksPath is {}, which `setup` does not make, so each worktree gets a copy of yours",
                hooks.display()
            ));
        }
        Ok(checkout.hide_residue()?)
    }
}

/// What may be written from a sandbox: the `writable` setting, or else the caches of the toolchains that `source` uses.
pub fn writable(settings: &Settings, source: &Checkout) -> Vec<PathBuf> {
    if settings.writable.is_empty() {
        toolchain::shared_caches(source.tracked().unwrap_or_default().iter().map(Path::new))
    } else {
        settings.writable.iter().map(PathBuf::from).collect()
    }
}
