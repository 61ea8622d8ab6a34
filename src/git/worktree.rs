//! Adding, furnishing and removing linked worktrees.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Checkout, Commit, GitError, git};

const SIGNATURE: &str = "legion-unit";

/// A repository, as [`Checkout::repository`] names it.
pub struct Repository<'a>(pub &'a Path);

impl Repository<'_> {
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
        let remove = git(self.0).args(["worktree", "remove"]).args(discard.then_some("--force"));
        Ok(remove.arg(path).sheltered().run()?)
    }
}

impl Checkout {
    /// The worktree that has `branch` checked out.
    pub(super) fn holder(&self, branch: &str) -> Result<Option<PathBuf>, GitError> {
        let ask = ["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")];
        Ok(Some(self.git().args(ask).text()?).filter(|root| !root.is_empty()).map(PathBuf::from))
    }

    /// Such a branch is checked out nowhere, and yet ending the rebase will overwrite it.
    pub(super) fn is_being_rebased(&self, branch: &str) -> bool {
        let reference = format!("refs/heads/{branch}\n");
        let mut notes = self
            .linked_git_dirs()
            .chain([self.common_dir.clone()])
            .flat_map(|dir| ["rebase-merge", "rebase-apply"].map(|kind| dir.join(kind).join("head-name")));
        notes.any(|note| fs::read_to_string(note).is_ok_and(|name| name == reference))
    }

    fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
    }

    /// Deletes `branch` if it is still at `tip` and no worktree has it. Returns whether it did.
    pub fn delete_branch(&self, branch: &str, tip: &Commit) -> Result<bool, GitError> {
        if self.holder(branch)?.is_some() || self.is_being_rebased(branch) {
            return Ok(false);
        }
        self.git()
            .args(["update-ref", "-d", &format!("refs/heads/{branch}"), tip.as_str()])
            .sheltered()
            .run()?;
        Ok(true)
    }

    /// Checks out `branch` at `path`, first cutting it from `start` if that is given.
    pub fn add_worktree(&self, path: &Path, branch: &str, start: Option<&Commit>) -> Result<(), GitError> {
        let add = self.git().args(["worktree", "add", "--quiet"]);
        let add = match start {
            // Tracking would write the shared config file, on which parallel spawns collide.
            Some(start) => add.args(["--no-track", "-b", branch]).arg(path).arg(start.as_str()),
            None => add.arg(path).arg(branch),
        };
        Ok(add.sheltered().run()?)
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

    /// Has git ignore the untracked `file`, here and at the same path in every other worktree.
    pub fn exclude(&self, file: &Path) -> Result<(), GitError> {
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

    /// Marks this linked worktree as made for `owner`. Git removes the mark along with it.
    pub fn sign(&self, owner: &str) -> Result<(), GitError> {
        let path = self.git_dir.join(SIGNATURE);
        fs::write(&path, owner).map_err(|source| GitError::Copy { path, source })
    }

    /// Where git believes the worktree that was signed for `owner` to be, and its git directory.
    pub fn signed_worktree(&self, owner: &str) -> Option<(PathBuf, PathBuf)> {
        let git_dir = self
            .linked_git_dirs()
            .find(|dir| fs::read_to_string(dir.join(SIGNATURE)).is_ok_and(|signed| signed == owner))?;
        let link = git_dir.join(fs::read_to_string(git_dir.join("gitdir")).ok()?.trim_end_matches('\n'));
        Some((link.parent()?.to_owned(), git_dir))
    }

    pub fn is_locked(&self) -> bool {
        self.git_dir.join("locked").exists()
    }

    pub fn init_submodules(&self) -> Result<(), GitError> {
        if self.has_submodules() {
            self.git().args(["submodule", "--quiet", "update", "--init", "--recursive"]).run()?;
            // Where each began is known to exist elsewhere, even if no remote branch holds it.
            let mark = "git update-ref refs/remotes/legion/start HEAD";
            self.git().args(["submodule", "--quiet", "foreach", "--recursive", mark]).run()?;
        }
        Ok(())
    }

    /// Copies into `target` the ignored files that `.worktreeinclude` names.
    pub fn copy_included(&self, target: &Path) -> Result<(), GitError> {
        if !self.root.join(".worktreeinclude").is_file() {
            return Ok(());
        }
        let list = |by| self.git().args(["ls-files", "-z", "--others", "--ignored", by]).bytes();
        let named = list("--exclude-from=.worktreeinclude")?;
        let check = self.git().args(["check-ignore", "-z", "--stdin"]).input(named.clone());
        let ignored = check.answer()?.unwrap_or_default();
        let ignored: HashSet<&str> = ignored.split('\0').collect();
        for name in named.split(|byte| *byte == 0).filter(|name| !name.is_empty() && !name.ends_with(b"/")) {
            if ignored.contains(&*String::from_utf8_lossy(name)) {
                let name = OsStr::from_bytes(name);
                let path = self.root.join(name);
                copy(&path, &target.join(name)).map_err(|source| GitError::Copy { path, source })?;
            }
        }
        Ok(())
    }
}

/// Copies a file or a link, unless the checkout already put something there.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Ok(());
    }
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::read_link(from) {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
