//! Adding and removing linked worktrees, and their branches.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Checkout, Commit, GitError, git};

/// A branch's log says where its work began. A bare repository keeps none by itself.
pub(super) const KEEP_REFLOG: [&str; 2] = ["-c", "core.logAllRefUpdates=true"];

/// A repository, as [`Checkout::repository`] names it.
pub struct Repository<'a>(pub &'a Path);

impl Repository<'_> {
    /// Fails unless `branch` could be the name of one.
    pub fn check_branch_name(&self, branch: &str) -> Result<(), GitError> {
        let legal = git(self.0).args(["check-ref-format", &format!("refs/heads/{branch}")]).answer()?;
        if legal.is_none() || branch.starts_with('-') || branch == "HEAD" {
            return Err(GitError::BadBranch(branch.to_owned()));
        }
        Ok(())
    }

    /// Removes the worktree at `path`. Git refuses a locked one and, unless `discard`, a dirty one;
    /// its refusal is final.
    pub fn remove_worktree(&self, path: &Path, discard: bool) -> Result<(), GitError> {
        open_up(path);
        let ignoring = Checkout::open(path).map(|checkout| checkout.ignore_options()).unwrap_or_default();
        let remove =
            git(self.0).args(ignoring).args(["worktree", "remove"]).args(discard.then_some("--force"));
        Ok(remove.arg(path).in_own_process_group().run()?)
    }

    /// Joins the repository and the worktrees at `paths` again, after any of them was moved.
    pub fn repair_worktrees(&self, paths: &[PathBuf]) -> Result<(), GitError> {
        Ok(git(self.0).args(["worktree", "repair"]).args(paths).in_own_process_group().run()?)
    }
}

/// Makes every folder under `root` writable, as it must be for anything in it to be removed.
pub(super) fn open_up(root: &Path) {
    let Ok(about) = root.symlink_metadata() else { return };
    if about.is_dir() && about.permissions().mode() & 0o700 != 0o700 {
        // If this fails, so does the removal, which says why.
        let _ = fs::set_permissions(root, fs::Permissions::from_mode(about.permissions().mode() | 0o700));
    }
    let entries = about.is_dir().then(|| fs::read_dir(root)).into_iter().flatten().flatten().flatten();
    for folder in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
        open_up(&folder.path());
    }
}

impl Checkout {
    /// The worktree that has `branch` checked out.
    pub fn holder(&self, branch: &str) -> Result<Option<PathBuf>, GitError> {
        if self.library.as_ref().is_some_and(|library| !library.is_bare()) && self.is_on(branch)? {
            return Ok(Some(self.root.clone()));
        }
        let ask = ["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")];
        Ok(Some(self.git().args(ask).text()?).filter(|root| !root.is_empty()).map(PathBuf::from))
    }

    fn is_on(&self, branch: &str) -> Result<bool, GitError> {
        Ok(self.branch()?.as_deref() == Some(branch))
    }

    pub(super) fn git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.linked().into_iter().map(|each| each.git_dir).chain([self.common_dir.clone()])
    }

    /// Such a branch is checked out nowhere, and yet ending the rebase will overwrite it.
    pub(super) fn is_being_rebased(&self, branch: &str) -> bool {
        let reference = format!("refs/heads/{branch}\n");
        let mut notes = self
            .git_dirs()
            .flat_map(|dir| ["rebase-merge", "rebase-apply"].map(|kind| dir.join(kind).join("head-name")));
        notes.any(|note| fs::read_to_string(note).is_ok_and(|name| name == reference))
    }

    /// Deletes `branch` if it is still at `tip` and no worktree has it. Returns whether it did.
    pub fn delete_branch(&self, branch: &str, tip: &Commit) -> Result<bool, GitError> {
        if self.holder(branch)?.is_some() || self.is_being_rebased(branch) {
            return Ok(false);
        }
        self.hooked()
            .args(["update-ref", "-d", &format!("refs/heads/{branch}"), tip.as_str()])
            .in_own_process_group()
            .run()?;
        Ok(true)
    }

    /// Checks out `branch` at `path`, first cutting it from `start` if that is given.
    pub fn add_worktree(&self, path: &Path, branch: &str, start: Option<&Commit>) -> Result<(), GitError> {
        self.note_primary();
        let add = self.hooked().args(KEEP_REFLOG).args(["worktree", "add", "--quiet"]);
        let add = match start {
            // Tracking would write the shared config file, on which parallel spawns collide.
            Some(start) => add.args(["--no-track", "-b", branch]).arg(path).arg(start.as_str()),
            None => add.arg(path).arg(branch),
        };
        Ok(add.in_own_process_group().run()?)
    }

    /// Adds a worktree with no branch.
    pub fn add_detached(&self, path: &Path, commit: &Commit) -> Result<(), GitError> {
        self.note_primary();
        let add = self.hooked().args(["worktree", "add", "--quiet", "--detach"]);
        Ok(add.arg(path).arg(commit.as_str()).in_own_process_group().run()?)
    }

    /// About how many bytes the tracked files take.
    pub fn size(&self) -> u64 {
        let index = self.library.as_ref().and_then(|library| library.index().ok());
        index.map_or(0, |index| {
            index.iter().map(|entry| u64::from(entry.file_size).next_multiple_of(4096)).sum()
        })
    }

    /// The directories that a commit writes. The repository's hooks and config are not among them,
    /// since whoever can write those can run anything.
    pub fn commit_directories(&self) -> Vec<PathBuf> {
        if self.is_primary() {
            return Vec::new();
        }
        let shared = ["objects", "refs", "logs", "reftable", "lfs"].map(|name| self.common_dir.join(name));
        shared.into_iter().chain([self.git_dir.clone()]).filter(|dir| dir.is_dir()).collect()
    }

    /// Makes git pass over changes to `file` in this worktree. Returns false if it is not tracked.
    pub fn overlook(&self, file: &Path) -> Result<bool, GitError> {
        let tracked = self.git().args(["ls-files", "--error-unmatch", "--"]).arg(file).answer()?.is_some();
        if tracked {
            self.git().args(["update-index", "--skip-worktree", "--"]).arg(file).run()?;
        }
        Ok(tracked)
    }

    /// Has git ignore the untracked `file`. In a checkout of the person's, only the shared list can do that.
    pub fn exclude(&self, file: &Path) -> Result<(), GitError> {
        if let (Some(_), Ok(inside)) = (self.private_programs(), file.strip_prefix(&self.root)) {
            return self.hide_for_good(inside);
        }
        let unignored =
            self.git().args(["ls-files", "--others", "--exclude-standard", "--"]).arg(file).text()?;
        if unignored.is_empty() {
            return Ok(());
        }
        let path = self.common_dir.join("info/exclude");
        let list = fs::create_dir_all(self.common_dir.join("info"))
            .and_then(|()| fs::File::options().create(true).append(true).open(&path));
        list.and_then(|mut list| writeln!(list, "\n/{unignored}"))
            .map_err(|source| GitError::Copy { path, source })
    }

    /// Whether `git worktree lock` protects it.
    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }
}
