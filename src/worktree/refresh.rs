//! Setting a worktree up again once its task has changed what is to be installed.
//!
//! Set-up installs what the lock files pin, and refuses a manifest that has run ahead of them. So those are brought
//! up to date first, which an agent with no network could not do itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::{Setup, WorktreeError};
use crate::base::toolchain::{self, Toolchain};
use crate::git::{Checkout, GitError, Note};

/// When set-up is to run again.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    /// If a manifest has changed since the last time.
    IfDue,
    /// Also if any other file has, since set-up may generate something from it.
    Outputs,
    /// In any case, and with every lock file brought up to date.
    Everything,
}

/// What came of that.
#[derive(Clone, Copy, PartialEq)]
pub enum Refreshed {
    NoSetup,
    NotDue,
    Ran,
}

impl Setup {
    /// Runs set-up again in a worktree that is being worked in.
    pub fn refresh(&self, checkout: &Checkout, when: Refresh) -> Result<Refreshed, WorktreeError> {
        let (changed, wanted) = (changed_manifests(checkout)?, when == Refresh::Everything);
        let has_moved = || {
            checkout.note(Note::SetUpAt)
                != checkout.resolve("HEAD").ok().flatten().map(|head| head.to_string())
        };
        if self.commands.is_empty() {
            return Ok(Refreshed::NoSetup);
        } else if changed.is_empty() && !wanted && !(when == Refresh::Outputs && has_moved()) {
            return Ok(Refreshed::NotDue);
        }
        let (before, residue) = (checkout.changes()?, checkout.unedited_residue());
        let project = PathBuf::from(checkout.note(Note::Folder).unwrap_or_default());
        for folder in self.installed_folders(checkout, &project, &changed) {
            for tool in toolchain::used_in(&checkout.root.join(&folder)) {
                let is_ahead = |file: &PathBuf| file.starts_with(&folder) && tool.is_described_by(file);
                let relock = self.relock(tool, &checkout.root.join(&folder));
                if let Some(command) = relock.filter(|_| wanted || changed.iter().any(is_ahead)) {
                    self.run_in(checkout, &folder, command)?;
                }
            }
        }
        for command in &self.commands {
            self.run_in(checkout, &project, command)?;
        }
        checkout.keep_hidden(residue)?;
        checkout.hide_residue_since(&before)?;
        note_manifests(checkout)?;
        Ok(Refreshed::Ran)
    }

    /// The folders in which set-up may install: the project's, those above it, and those that it names.
    fn installed_folders(
        &self,
        checkout: &Checkout,
        project: &Path,
        changed: &[PathBuf],
    ) -> BTreeSet<PathBuf> {
        let is_named = |folder: &&Path| {
            let name = folder.strip_prefix(project).unwrap_or(folder).to_string_lossy();
            self.commands.iter().any(|command| command.contains(&*name))
                && checkout.root.join(folder).is_dir()
        };
        let named = changed.iter().flat_map(|file| file.ancestors().skip(1)).filter(is_named);
        project.ancestors().chain(named).map(Path::to_owned).collect()
    }

    /// What updates the lock file of `tool` in `dir`, if there is one and set-up uses that tool.
    fn relock(&self, tool: &Toolchain, dir: &Path) -> Option<&'static str> {
        let is_used =
            self.commands.iter().any(|command| command.split_whitespace().any(|word| word == tool.program()));
        tool.relock.filter(|_| is_used && tool.pins_in(dir))
    }
}

/// Records the commit and the manifests for which set-up ran.
pub(super) fn note_manifests(checkout: &Checkout) -> Result<(), GitError> {
    checkout.set_note(Note::SetUpAt, checkout.require_commit("HEAD")?.as_str())?;
    checkout.set_note(Note::Manifests, &manifests(checkout)?.into_iter().collect::<Vec<_>>().join("\n"))
}

/// The manifests that differ from that record. With no record, there is no set-up to run again.
fn changed_manifests(checkout: &Checkout) -> Result<Vec<PathBuf>, GitError> {
    let Some(noted) = checkout.note(Note::Manifests) else { return Ok(Vec::new()) };
    let (before, now) = (noted.lines().map(str::to_owned).collect(), manifests(checkout)?);
    Ok(now.symmetric_difference(&before).filter_map(|line| Some(line.split_once(' ')?.1.into())).collect())
}

/// A hash and a path for each tracked manifest and lock file.
fn manifests(checkout: &Checkout) -> Result<BTreeSet<String>, GitError> {
    let line =
        |file: &String| Some(format!("{:x} {file}", xxh3_64(&std::fs::read(checkout.root.join(file)).ok()?)));
    Ok(checkout.tracked()?.iter().filter(|file| toolchain::is_manifest(file)).filter_map(line).collect())
}
