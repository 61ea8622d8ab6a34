//! Running `setup` in a worktree, unless it has been set up with the same commands and manifests.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::WorktreeError;
use crate::base::exec::Exec;
use crate::base::name::digest;
use crate::base::text::{clip, tail};
use crate::base::toolchain;
use crate::evidence::{self, Ending};
use crate::git::{Checkout, Note, Switched};
use crate::hub::settings::Settings;
use crate::hub::{Hub, files};
use crate::mux;
use crate::unit::variables;

const LOG_LINES: usize = 40;

/// The commands that prepare a worktree, and how long each may take.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    pub commands: Vec<String>,
    pub timeout: Duration,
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

/// What a worktree was set up with.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    commands: Vec<String>,
    /// Where they ran, since what they install may name that path.
    dir: PathBuf,
    /// The files besides the manifests that they read or changed.
    files: BTreeSet<PathBuf>,
    /// A digest of the manifests and of those files, as set-up left them.
    digest: String,
    /// What they added to that folder, such as `node_modules`.
    made: BTreeSet<String>,
}

impl From<&Settings> for Setup {
    fn from(settings: &Settings) -> Self {
        Self { commands: settings.setup.clone(), timeout: settings.check_timeout }
    }
}

impl Setup {
    /// Makes `checkout`, in which nobody has changed anything, ready for its commit, and hides from git what
    /// set-up and hooks leave there. Returns how it stands then.
    pub fn ensure(
        &self,
        hub: &Hub,
        checkout: &Checkout,
        switched: Switched,
    ) -> Result<Switched, WorktreeError> {
        checkout.update_submodules()?;
        if !self.is_done(checkout) {
            return self.install(hub, checkout).map(|()| Switched::Loosely);
        }
        if switched == Switched::Loosely {
            super::hide_residue(hub, checkout)?;
        }
        Ok(switched)
    }

    /// Runs the commands, and notes what they depend on.
    fn install(&self, hub: &Hub, checkout: &Checkout) -> Result<(), WorktreeError> {
        let (dir, last) = (checkout.project_dir(), Stamp::of(checkout));
        checkout.clear_note(Note::Setup)?;
        let written =
            |file: &PathBuf| fs::metadata(checkout.root.join(file)).and_then(|about| about.modified()).ok();
        let copies = Vec::from_iter(checkout.copies().into_iter().map(|file| (written(&file), file)));
        let before = files::names(&dir)?;
        self.commands.iter().try_for_each(|command| self.run(command, checkout, &dir))?;
        let residue = super::hide_residue(hub, checkout)?;

        let tracked = BTreeSet::from_iter(checkout.tracked()?.into_iter().map(PathBuf::from));
        let words = self
            .commands
            .iter()
            .flat_map(|command| command.split(|c: char| c.is_whitespace() || "'\";&|<>()=".contains(c)));
        let named = words.filter_map(|word| {
            Some(dir.join(word).canonicalize().ok()?.strip_prefix(&checkout.root).ok()?.to_owned())
        });
        let mut files = BTreeSet::from_iter(
            named.chain(residue.iter().map(PathBuf::from)).filter(|file| tracked.contains(file)),
        );
        files.extend(copies.into_iter().filter(|(then, file)| written(file) != *then).map(|(_, file)| file));
        let earlier = last.map(|last| last.made).unwrap_or_default();
        let is_made =
            |name: &String| name != "__pycache__" && (earlier.contains(name) || !before.contains(name));
        let made = files::names(&dir)?.into_iter().filter(is_made).collect();
        let digest = fingerprint(checkout, &files)?;
        let stamp = Stamp { commands: self.commands.clone(), dir, files, digest, made };
        Ok(checkout.set_note(Note::Setup, &serde_json::to_string(&stamp).unwrap_or_default())?)
    }

    /// Whether it has nothing to run in `checkout`.
    fn is_done(&self, checkout: &Checkout) -> bool {
        let is_current = |last: Stamp| {
            last.commands == self.commands && last.dir == checkout.project_dir() && last.holds(checkout)
        };
        self.commands.is_empty() || Stamp::of(checkout).is_some_and(is_current)
    }

    fn run(&self, command: &str, checkout: &Checkout, dir: &Path) -> Result<(), Box<SetupFailure>> {
        let shell =
            Exec::shell(command).dir(dir).without(variables::withheld()).without(mux::pane_variables());
        let shell = shell.env(variables::PORT, checkout.note(Note::Port).unwrap_or_default());
        match evidence::run(shell, self.timeout, &mut |_, _| {}) {
            (Ending::Exited(0), _) => Ok(()),
            (ending, log) => {
                let log = tail(&String::from_utf8_lossy(&log), LOG_LINES);
                Err(Box::new(SetupFailure { command: command.to_owned(), ending, log }))
            }
        }
    }
}

impl Stamp {
    fn of(checkout: &Checkout) -> Option<Self> {
        serde_json::from_str(&checkout.note(Note::Setup)?).ok()
    }

    fn holds(&self, checkout: &Checkout) -> bool {
        self.made.iter().all(|name| self.dir.join(name).symlink_metadata().is_ok())
            && fingerprint(checkout, &self.files).is_ok_and(|now| now == self.digest)
    }
}

/// Whoever changed a manifest may have installed from it, and a reset takes back only the manifest.
pub(super) fn forget_if_disturbed(checkout: &Checkout) -> Result<(), WorktreeError> {
    if Stamp::of(checkout).is_some_and(|stamp| !stamp.holds(checkout)) {
        checkout.clear_note(Note::Setup)?;
    }
    Ok(())
}

fn fingerprint(checkout: &Checkout, others: &BTreeSet<PathBuf>) -> Result<String, WorktreeError> {
    let is_manifest = |file: &String| toolchain::is_manifest(file.rsplit('/').next().unwrap_or(file));
    let manifests = checkout.tracked()?.into_iter().filter(is_manifest).map(PathBuf::from);
    let line = |file: PathBuf| {
        format!("{} {:?}\n", file.display(), fs::read(checkout.root.join(&file)).map(digest).ok())
    };
    Ok(digest(String::from_iter(manifests.chain(others.iter().cloned()).map(line))))
}
