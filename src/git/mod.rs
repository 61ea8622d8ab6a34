//! Git. Refs, merge bases, trial merges and the hook's fingerprint go through libgit2, which saves a process for each.
//! Everything else goes through the `git` program.
//!
//! libgit2 skips filters and hooks, so nothing that counts as evidence rests on its view of a working tree, and it
//! never writes.

mod advance;
mod conflicts;
mod diff;
mod fingerprint;
mod history;
pub mod hooks;
mod hunks;
mod included;
mod index;
mod lines;
mod merge;
mod notes;
mod placeholders;
mod private;
mod refs;
mod remote;
mod reset;
mod residue;
mod show;
mod signing;
mod snapshot;
pub mod stand_in;
mod stash;
mod status;
mod submodules;
mod transfer;
mod unsaved;
mod worktree;

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::name::name;
use crate::base::process::exec::{Exec, ExecError};

/// Variables that would point git at the caller's repository, wherever it is run.
pub const LOCATION_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"];

/// The author of commits that are nobody else's.
const OUR_NAME: [&str; 4] = ["-c", "user.name=legion", "-c", "user.email=legion@localhost"];

/// How long a command that runs the project's hooks may take, until the settings have been read.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Why git could not answer or act.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("{} is not in a git repository", .0.display())]
    NoRepository(PathBuf),
    #[error("\"{0}\" names no commit")]
    NoCommit(String),
    #[error("\"{0}\" is not a valid branch name")]
    BadBranch(String),
    #[error("the submodule {path} is to be at {commit}, which is neither on its remote nor in your checkout")]
    SubmoduleCommit { path: String, commit: String },
    #[error("cannot copy or write {}: {source}", .path.display())]
    Copy { path: PathBuf, source: std::io::Error },
    #[error(transparent)]
    Exec(#[from] ExecError),
}

name!(
    /// The full id of a commit.
    Commit, "commit id", "it must be 40 or 64 hex digits",
    |text| matches!(text.len(), 40 | 64) && text.chars().all(|c| c.is_ascii_hexdigit())
);

impl Commit {
    /// Its first twelve digits.
    pub fn short(&self) -> &str {
        &self.0[..12]
    }

    fn id_in(&self, library: &git2::Repository) -> Result<git2::Oid, git2::Error> {
        git2::Oid::from_str_ext(&self.0, library.object_format())
    }
}

/// One working tree: the primary checkout of a repository, or a linked one.
pub struct Checkout {
    pub root: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    repository: PathBuf,
    patience: Duration,
    /// Absent where libgit2 cannot open the repository.
    library: Option<git2::Repository>,
    /// A second handle, for walking history. The first would read each commit that it has parsed from disk again.
    graph: OnceCell<Option<git2::Repository>>,
    /// Whether git has been seen to know who commits here.
    has_identity: Cell<bool>,
    /// Stand-ins for the project's hooks, if those are to run confined.
    confined_hooks: Option<tempfile::TempDir>,
}

impl Checkout {
    /// The working tree that holds `dir`.
    pub fn find(dir: &Path) -> Option<Self> {
        let root = dir.ancestors().find(|each| each.join(".git").exists())?;
        Self::open(root)
    }

    /// As [`Checkout::find`], where there must be one.
    pub fn require(dir: &Path) -> Result<Self, GitError> {
        Self::find(dir).ok_or_else(|| GitError::NoRepository(dir.to_owned()))
    }

    /// The working tree whose top is exactly `root`.
    pub fn open(root: &Path) -> Option<Self> {
        root.join(".git").exists().then(|| Self::open_repository(root))?
    }

    /// Opens what [`Checkout::repository`] names. If that is bare, only its refs can be read.
    pub fn open_repository(root: &Path) -> Option<Self> {
        let library = git2::Repository::open(root).ok();
        let (git_dir, common_dir) = match &library {
            Some(library) => (library.path().to_owned(), library.commondir().to_owned()),
            None => {
                let args = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"];
                let answer = git(root).args(args).text().ok()?;
                answer.split_once('\n').map(|(own, common)| (own.into(), common.into()))?
            }
        };
        let (root, git_dir) = (root.canonicalize().ok()?, git_dir.canonicalize().ok()?);
        let common_dir = common_dir.canonicalize().ok()?;
        let repository = match common_dir.parent() {
            _ if git_dir == common_dir => root.clone(),
            Some(primary) if common_dir.ends_with(".git") => primary.to_owned(),
            _ => notes::primary_of(&common_dir).unwrap_or_else(|| common_dir.clone()),
        };
        Some(Self {
            root,
            git_dir,
            common_dir,
            repository,
            patience: TIMEOUT,
            library,
            graph: OnceCell::new(),
            has_identity: Cell::default(),
            confined_hooks: None,
        })
    }

    /// Limits how long git may take over what runs the project's hooks, filters or signing program.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Whether this is the repository's own working tree, and not a linked one.
    pub fn is_primary(&self) -> bool {
        self.git_dir == self.common_dir
    }

    /// What all working trees of this repository have in common: the primary checkout, or the git
    /// directory where there is none to be found, as in a bare repository.
    pub fn repository(&self) -> &Path {
        &self.repository
    }

    /// Git's own directory, which the working trees share.
    pub fn store(&self) -> &Path {
        &self.common_dir
    }

    /// What libgit2 makes of the history, if it can read that.
    fn walk<T>(&self, ask: impl FnOnce(&git2::Repository) -> Result<T, git2::Error>) -> Option<T> {
        ask(self.graph.get_or_init(|| git2::Repository::open(&self.git_dir).ok()).as_ref()?).ok()
    }

    fn git(&self) -> Exec {
        git(&self.root).args(self.ignore_options())
    }

    /// For a command that may run a program of the project's, and so may hang.
    fn hooked(&self) -> Exec {
        self.git().args(self.hook_options()).within(self.patience)
    }
}

/// The `git` program, about to run in `dir`. A lock that another git holds for a moment is waited out.
pub fn git(dir: &Path) -> Exec {
    let git = Exec::new("git").without(LOCATION_VARIABLES).env("GIT_TERMINAL_PROMPT", "0");
    git.retrying(is_locked_out).arg("-C").arg(dir)
}

/// A temporary folder that no other user can open, since it may come to hold the repository's files.
fn private_folder() -> Result<tempfile::TempDir, GitError> {
    crate::base::sandbox::scratch().map_err(cannot_write(&std::env::temp_dir()))
}

fn cannot_write(path: &Path) -> impl FnOnce(std::io::Error) -> GitError + use<> {
    let path = path.to_owned();
    |source| GitError::Copy { path, source }
}

/// Keeps the machine's settings of git from a test's `exec`.
#[cfg(test)]
pub fn shut_out(exec: Exec) -> Exec {
    exec.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1")
}

/// Whether `file` is in the index of the repository that it is in.
pub fn is_tracked(file: &Path) -> bool {
    let ask = |(dir, name)| {
        git(dir).args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).arg(name).run()
    };
    file.parent().zip(file.file_name()).is_some_and(|place| ask(place).is_ok())
}

/// Git's sentences are translated, and the names of its files are not. A worktree that another git is adding has an
/// empty `commondir` for a moment, which stops any command that lists the worktrees.
fn is_locked_out(said: &str) -> bool {
    ["index.lock", "HEAD.lock", "packed-refs.lock", "config.lock", "/commondir"]
        .iter()
        .any(|file| said.contains(file))
        || (said.contains("/refs/") && said.contains(".lock"))
}

pub use advance::Advance;
pub use conflicts::{Conflict, Piece, pieces};
pub use diff::{BlobId, Delta, Edit, Entry};
pub use history::{Logged, Trailer, committer_for};
pub use lines::changed_lines;
pub use merge::{Addition, Finish, Hooks, Merge, Settle};
pub use notes::{Linked, Note};
pub use private::{PARAMETERS, add_parameter};
pub use remote::fetch_files;
pub use reset::Operation;
pub use snapshot::{Content, Snapshots};
pub use status::Change;
pub use transfer::{LeftBehind, Lineage, RepositoryId};
pub use worktree::Repository;
