//! All that a working tree holds, as a git tree, made without touching the tree or its index.

use std::path::PathBuf;

use tempfile::TempDir;

use super::{Checkout, Commit, GitError, index};
use crate::base::name::{digest, name};
use crate::base::process::exec::Exec;

name!(
    /// A hash of the tracked and untracked files, and not the ignored ones. For a clean working
    /// tree it is the id of its commit's tree, so it means the same in every worktree.
    Content, "content hash", "it must be hex digits",
    |text| !text.is_empty() && text.chars().all(|c| c.is_ascii_hexdigit() || c == '+')
);

/// A private copy of a working tree's index.
pub struct Snapshots<'c> {
    checkout: &'c Checkout,
    scratch: TempDir,
    /// Whether new objects go in the scratch directory, and not in the repository.
    apart: bool,
    /// Where a sandbox may have put [placeholders](super::placeholders).
    hollow: Vec<PathBuf>,
}

impl Checkout {
    /// Snapshots that write nothing to the repository, and can be compared with each other.
    pub fn snapshots(&self) -> Result<Snapshots<'_>, GitError> {
        let scratch = super::private_folder()?;
        Ok(Snapshots { checkout: self, scratch, apart: true, hollow: Vec::new() })
    }

    /// The content of a working tree that has exactly `commit` checked out.
    pub fn content_of(&self, commit: &Commit) -> Result<Content, GitError> {
        let tree = self
            .read(&["rev-parse", "--quiet", "--verify", &format!("{commit}^{{tree}}")], |library| {
                Ok(Some(library.find_commit(commit.id_in(library)?)?.tree_id().to_string()))
            })?;
        tree.map(Content).ok_or_else(|| GitError::NoCommit(commit.to_string()))
    }

    /// Commits every file that is not ignored, on top of `HEAD`, and points `reference` there.
    pub fn rescue(&self, reference: &str) -> Result<(), GitError> {
        let snapshots = Snapshots { apart: false, ..self.snapshots()? };
        let commit = |tree: &str, message: &str, parent: &str| {
            self.git()
                .args(super::OUR_NAME)
                .args(["commit-tree", "--no-gpg-sign", "-m", message, "-p", parent, tree])
                .text()
        };
        // The index may hold versions that the files no longer do. Mid-merge it has no tree.
        snapshots.copy_index()?;
        let staged = snapshots
            .git()
            .arg("write-tree")
            .text()
            .and_then(|tree| commit(&tree, "Staged work, saved by legion", "HEAD"));
        let saved = commit(
            &snapshots.tree(&[])?,
            "Uncommitted work, saved by legion",
            staged.as_deref().unwrap_or("HEAD"),
        )?;
        Ok(self.git().args(["update-ref", reference, &saved, ""]).run()?)
    }

    /// Puts back, uncommitted, what [`Checkout::rescue`] saved, if `HEAD` is where it was then.
    pub fn unrescue(&self, reference: &str) -> Result<(), GitError> {
        if self.resolve(&format!("{reference}~2"))? == self.resolve("HEAD")? {
            self.git().args(["read-tree", "-m", "-u", "HEAD", reference]).run()?;
            self.git().args(["reset", "--quiet"]).run()?;
        }
        Ok(())
    }
}

impl Snapshots<'_> {
    /// Leaves out what a sandbox has put at `places` to keep them from being written.
    pub fn without_placeholders(self, places: Vec<PathBuf>) -> Self {
        Self { hollow: places, ..self }
    }

    /// The content now. Edits that git was told to overlook count, except to the files `ours`.
    pub fn take(&self, ours: &[PathBuf]) -> Result<Content, GitError> {
        let tree = self.tree(ours)?;
        // A tree names only the commit of a repository inside it, and says nothing of edits on top of that.
        let mut inside = String::new();
        let nested = index::list(self.git())?.into_iter().filter(|entry| entry.is_submodule);
        for inner in nested.filter_map(|entry| Checkout::open(&self.checkout.root.join(&entry.path))) {
            let content = inner.snapshots()?.take(&[])?;
            if content != inner.content_of(&inner.require_commit("HEAD")?)? {
                inside += content.as_str();
            }
        }
        Ok(Content(if inside.is_empty() { tree } else { format!("{tree}+{}", digest(inside)) }))
    }

    /// The files that differ between two contents.
    pub fn changed(&self, before: &Content, after: &Content) -> Result<Vec<String>, GitError> {
        if before == after {
            return Ok(Vec::new());
        }
        let trees = [before, after].map(|content| content.0.split('+').next().unwrap_or_default());
        let listed = self.git().args(["diff-tree", "-r", "-z", "--name-only"]).args(trees).text()?;
        let files: Vec<String> = listed.split_terminator('\0').map(str::to_owned).collect();
        Ok(if files.is_empty() { vec!["files in a submodule".to_owned()] } else { files })
    }

    fn tree(&self, ours: &[PathBuf]) -> Result<String, GitError> {
        self.checkout.reveal_edited_residue()?;
        self.copy_index()?;
        let mut hidden = self.checkout.hidden_edits_among(&index::list(self.git())?)?;
        hidden.retain(|path| ours.iter().all(|own| own.as_os_str() != path.as_str()));
        if !hidden.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git().args(["update-index", flag, "-z", "--stdin"]).input(hidden.join("\0")).run()?;
            }
        }
        let left_out = self
            .checkout
            .placeholders(&self.hollow)?
            .into_iter()
            .map(|path| format!(":(exclude,literal){path}"));
        self.git().args(["add", "--all", "--sparse", "--"]).args(left_out).run()?;
        Ok(self.git().arg("write-tree").text()?)
    }

    fn copy_index(&self) -> Result<(), GitError> {
        let (original, copy) = (self.checkout.git_dir.join("index"), self.scratch.path().join("index"));
        let Ok(about) = original.metadata() else { return Ok(()) };
        // Git trusts a file's times only if it is older than the index, so the copy must not look newer.
        let copied = std::fs::copy(&original, &copy)
            .and_then(|_| std::fs::File::open(&copy)?.set_modified(about.modified()?));
        copied.map_err(|source| GitError::Copy { path: original, source })
    }

    fn git(&self) -> Exec {
        let git = self
            .checkout
            .git()
            .args(["-c", "core.splitIndex=false", "-c", "index.skipHash=true"])
            .env("GIT_INDEX_FILE", self.scratch.path().join("index"));
        if !self.apart {
            return git;
        }
        // Quoted, since a colon in the path would otherwise start another.
        let shared = serde_json::Value::from(self.checkout.common_dir.join("objects").to_string_lossy());
        git.env("GIT_OBJECT_DIRECTORY", self.scratch.path())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", shared.to_string())
    }
}
