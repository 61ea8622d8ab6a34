//! Where a harness is to run, and so which settings it will read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::Traits;
use crate::base::jsonc::Document;
use crate::base::process::exec::Exec;
use crate::hub::files;

/// How long a harness gets to answer a question about itself.
pub(super) const TIMEOUT: Duration = Duration::from_secs(20);

/// The surroundings of one launch.
#[derive(Clone, Default)]
pub struct Site<'a> {
    /// The variables that it will inherit.
    pub environment: &'a [(OsString, OsString)],
    /// The primary checkout, which is where people have answered its dialogs.
    pub repository: PathBuf,
    /// Where it starts. Before a run, that does not exist yet.
    pub directory: PathBuf,
}

impl Site<'_> {
    /// A variable's value. One that is empty counts as unset.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let set = self.environment.iter().find(|(key, value)| key == name && !value.is_empty());
        set.map(|(_, value)| value.into())
    }

    /// Whether any of these variables is set.
    pub(super) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.variable(name).is_some())
    }

    /// See [`Traits::user_file`].
    pub(super) fn user_file(&self, traits: &Traits, usual: &str) -> Option<PathBuf> {
        traits.user_file(usual, &|name| self.variable(name))
    }
}

/// The settings in a JSON file: null if there is no such file, and `None` if they cannot be told.
pub(super) fn settings(file: &Path) -> Option<Value> {
    Some(Document::parse(&files::read_text(file).ok()?.unwrap_or_default()).ok()?.value())
}

/// What `ask` gets from a harness's program. That runs in an empty folder, so it touches no project.
pub(super) fn probe<T>(traits: &Traits, ask: impl FnOnce(Exec) -> Option<T>) -> Option<T> {
    let nowhere = tempfile::tempdir().ok()?;
    ask(Exec::new(traits.program).dir(nowhere.path()).within(TIMEOUT))
}
