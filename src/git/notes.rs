//! What we record of a linked worktree. It is kept in the worktree's git directory, so it follows a
//! worktree that is moved, and git removes it along with one.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Checkout, GitError};

/// In the common directory: where the primary checkout is, if git's own layout does not say.
const PRIMARY: &str = "legion-primary";

/// One thing that can be recorded.
#[derive(Clone, Copy)]
pub enum Note {
    /// The unit for which it was made, or last taken.
    Owner,
    /// The run that reuses it.
    Pool,
    /// It is between two uses.
    Spare,
    /// The first of its ports.
    Port,
    /// The folder of it in which the project is.
    Folder,
    /// The checkout from which files are copied into it.
    Source,
    /// The patterns that hide a sandbox's placeholders in it.
    Placeholders,
    /// The files that were copied into it.
    Included,
    /// Its commit when set-up last ran.
    SetUpAt,
    /// What its manifests were then.
    Manifests,
}

impl Note {
    fn file(self, git_dir: &Path) -> PathBuf {
        git_dir.join(match self {
            Self::Owner => "legion-unit",
            Self::Pool => "legion-pool",
            Self::Spare => "legion-spare",
            Self::Port => "legion-port",
            Self::Folder => "legion-folder",
            Self::Source => "legion-source",
            Self::Placeholders => "legion-placeholders",
            Self::Included => "legion-included",
            Self::SetUpAt => "legion-set-up-at",
            Self::Manifests => "legion-manifests",
        })
    }
}

/// A linked worktree as git has it on record. Its files may be gone.
pub struct Linked {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Linked {
    /// What is recorded of it.
    pub fn note(&self, note: Note) -> Option<String> {
        fs::read_to_string(note.file(&self.git_dir)).ok()
    }
}

impl Checkout {
    /// What is recorded of this worktree.
    pub fn note(&self, note: Note) -> Option<String> {
        fs::read_to_string(note.file(&self.git_dir)).ok()
    }

    /// Records `text` of this worktree.
    pub fn set_note(&self, note: Note, text: &str) -> Result<(), GitError> {
        let path = note.file(&self.git_dir);
        fs::write(&path, text).map_err(|source| GitError::Copy { path, source })
    }

    /// Forgets what was recorded, if anything was.
    pub fn clear_note(&self, note: Note) -> Result<(), GitError> {
        let path = note.file(&self.git_dir);
        match fs::remove_file(&path) {
            Err(source) if source.kind() != std::io::ErrorKind::NotFound => {
                Err(GitError::Copy { path, source })
            }
            _ => Ok(()),
        }
    }

    /// Every linked worktree of the repository.
    pub fn linked(&self) -> Vec<Linked> {
        let read = |git_dir: PathBuf| {
            let link = git_dir.join(fs::read_to_string(git_dir.join("gitdir")).ok()?.trim_end_matches('\n'));
            Some(Linked { root: link.parent()?.to_owned(), git_dir })
        };
        let entries = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        entries.filter_map(|entry| read(entry.path())).collect()
    }

    /// The worktree that `owner` has, or last had.
    pub fn worktree_of(&self, owner: &str) -> Option<Linked> {
        let own = self.linked().into_iter().filter(|each| each.note(Note::Owner).as_deref() == Some(owner));
        own.min_by_key(|each| each.note(Note::Spare).is_some())
    }

    /// Lets the linked worktrees find this primary checkout, where its git directory is kept elsewhere.
    pub(super) fn note_primary(&self) {
        if self.is_primary() && self.root != self.common_dir && !self.common_dir.ends_with(".git") {
            // Without it they are only taken for those of a bare repository.
            let _ = fs::write(self.common_dir.join(PRIMARY), self.root.as_os_str().as_encoded_bytes());
        }
    }
}

/// The primary checkout of a git directory that is not its `.git`: a submodule's, or one kept apart.
pub(super) fn primary_of(common_dir: &Path) -> Option<PathBuf> {
    let configured = || git2::Config::open(&common_dir.join("config")).ok()?.get_string("core.worktree").ok();
    let named = configured().or_else(|| fs::read_to_string(common_dir.join(PRIMARY)).ok())?;
    common_dir.join(named).canonicalize().ok()
}
