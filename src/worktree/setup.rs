//! Making a worktree ready for the commit that it holds, as a fresh clone would be made ready.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::WorktreeError;
use crate::base::text::clip;
use crate::base::toolchain;
use crate::checks::{Ending, Runner, excerpt};
use crate::git::{Checkout, GitError, Note};
use crate::hub::Hub;
use crate::hub::settings::Settings;
use crate::mux;
use crate::unit::variables;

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
    /// The failing part of its output.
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
        for command in &self.commands {
            self.run_in(checkout, checkout.note(Note::Folder).unwrap_or_default().as_ref(), command)?;
        }
        if !self.commands.is_empty() {
            super::refresh::note_manifests(checkout)?;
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

    /// Runs one command in `folder` of `checkout`.
    pub fn run_in(&self, checkout: &Checkout, folder: &Path, command: &str) -> Result<(), WorktreeError> {
        let (folder, confinement) = (folder.to_owned(), self.confinement.clone());
        let mut runner = Runner { folder, confinement, ..Runner::new(checkout, self.timeout) };
        runner.withheld.extend(variables::withheld().into_iter().chain(mux::pane_variables()));
        match runner.run(command, None, &mut |_, _| {}) {
            (Ending::Exited(0), _) => Ok(()),
            (ending, log) => {
                let log = excerpt(&String::from_utf8_lossy(&log));
                Err(Box::new(SetupFailure { command: command.to_owned(), ending, log }).into())
            }
        }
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
