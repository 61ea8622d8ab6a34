//! What worktrees are copies of: a checkout, and the folder of it in which the work is.

use std::path::{Path, PathBuf};

use crate::base::text::without_bom;
use crate::git::{Checkout, Commit, GitError, Note};
use crate::hub::settings::{Layers, REPOSITORY_FILE, Settings, SettingsError};
use crate::hub::{Hub, files};

/// A repository, or one package of a monorepo.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The top of the checkout from which ignored files are copied.
    pub checkout: PathBuf,
    /// Where set-up, agents and checks start, from the top of each worktree. Empty for the top itself.
    pub folder: PathBuf,
    /// Whether that checkout is the Council's, so that settings there count before they are committed.
    pub is_councils: bool,
}

impl Project {
    /// The project that `cwd`, in `checkout`, is in: the nearest folder with settings of its own, or the top.
    pub fn around(checkout: &Checkout, cwd: &Path, is_council: bool) -> Self {
        let inside =
            files::resolved(cwd).strip_prefix(&checkout.root).map(Path::to_owned).unwrap_or_default();
        let nearest =
            inside.ancestors().find(|folder| checkout.root.join(folder).join(REPOSITORY_FILE).is_file());
        let folder = nearest.map(Path::to_owned).filter(|folder| !folder.as_os_str().is_empty());
        Self {
            checkout: checkout.root.clone(),
            folder: folder.or_else(|| checkout.note(Note::Folder).map(PathBuf::from)).unwrap_or_default(),
            is_councils: is_council && checkout.note(Note::Owner).is_none(),
        }
    }

    /// Its checkout. If that is a bare repository, only refs can be read.
    pub fn open(&self) -> Result<Checkout, GitError> {
        Checkout::open_repository(&self.checkout).ok_or_else(|| GitError::NoRepository(self.checkout.clone()))
    }

    /// The settings as `commit` has them, which no branch that is waiting to land can change. What the
    /// Council has written and not yet committed comes first.
    pub fn settings_at(
        &self,
        hub: &Hub,
        source: &Checkout,
        commit: &Commit,
    ) -> Result<Settings, SettingsError> {
        Ok(Settings::from(&self.layers_at(hub, source, commit)?))
    }

    /// The files that those come from.
    pub fn layers_at(&self, hub: &Hub, source: &Checkout, commit: &Commit) -> Result<Layers, SettingsError> {
        let mut layers = Layers::load(hub, None)?;
        let head = source.resolve("HEAD").ok().flatten();
        let top = if self.is_councils { &self.checkout } else { source.repository() };
        for folder in self.folder.ancestors().collect::<Vec<_>>().into_iter().rev() {
            let file = folder.join(REPOSITORY_FILE);
            let at = |commit: &Commit| source.file_at(commit, &file.to_string_lossy());
            let is_edit = |written: &str| {
                head.as_ref().and_then(at).is_none_or(|text| !without_bom(&text).lines().eq(written.lines()))
            };
            match (files::read_text(&top.join(&file))?, at(commit)) {
                (Some(written), None) => layers.overlay(top.join(&file), &written)?,
                (Some(written), _) if self.is_councils && is_edit(&written) => {
                    layers.overlay(top.join(&file), &written)?
                }
                (_, Some(text)) => {
                    layers.overlay(Path::new(commit.short()).join(&file), without_bom(&text))?
                }
                (None, None) => {}
            }
        }
        Ok(layers)
    }
}
