//! Making a used worktree as good as new, and moving it to another commit.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::hooks::unhooked;
use super::index::Indexed;
use super::{Checkout, Commit, GitError, residue, worktree};
use crate::base::name::words;
use crate::base::toolchain;

words! {
    /// A git command that was begun and has not been finished.
    Operation { Rebase = "rebase", Am = "am", Merge = "merge", CherryPick = "cherry-pick", Revert = "revert" }
}

impl Checkout {
    /// The command that this worktree is in the middle of.
    pub fn unfinished(&self) -> Option<Operation> {
        let signs = [
            ("rebase-apply/applying", Operation::Am),
            ("rebase-apply", Operation::Rebase),
            ("rebase-merge", Operation::Rebase),
            ("MERGE_HEAD", Operation::Merge),
            ("REVERT_HEAD", Operation::Revert),
            ("CHERRY_PICK_HEAD", Operation::CherryPick),
            ("sequencer", Operation::CherryPick),
        ];
        signs.into_iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, operation)| operation)
    }

    /// Removes the mark of a pick that is over. In our sandbox git cannot, since it may not lock `packed-refs`.
    pub fn forget_finished_pick(&self) {
        let mark = self.git_dir.join("CHERRY_PICK_HEAD");
        let is_over = self.unfinished() == Some(Operation::CherryPick)
            && !self.git_dir.join("sequencer").exists()
            && self.changes().is_ok_and(|changes| changes.iter().all(|change| change.untracked));
        if is_over {
            // If it stays, the pick is reported as unfinished.
            let _ = std::fs::remove_file(mark);
        }
    }

    /// Discards all that is not committed or ignored, and lets go of the branch.
    pub fn scrub(&self) -> Result<(), GitError> {
        self.clear_state()?;
        self.force_detach()?;
        self.clean(&[])
    }

    /// Removes every file that is not tracked, ignored or not, apart from the toolchains' build caches and what the
    /// patterns of `keep` name. A forced checkout must follow, which puts the tracked files right.
    pub fn wipe(&self, keep: &[String]) -> Result<(), GitError> {
        self.clear_state()?;
        self.remove_rewritten();
        let tracked = self.tracked()?;
        let caches = tracked.iter().filter_map(|file| toolchain::build_cache_beside(Path::new(file)));
        let caches: Vec<Vec<u8>> = caches.map(|cache| residue::pattern(&cache.join(""))).collect();
        let kept = caches
            .iter()
            .map(|line| OsStr::from_bytes(line.trim_ascii_end()))
            .chain(keep.iter().map(OsStr::new));
        let options: Vec<&OsStr> =
            kept.flat_map(|pattern| ["-e".as_ref(), pattern]).chain(["-x".as_ref()]).collect();
        self.clean(&options)
    }

    /// Checks out `commit`, with no branch, over whatever is there.
    pub fn switch_to_commit(&self, commit: &Commit) -> Result<(), GitError> {
        self.switch(&["--detach", commit.as_str()])
    }

    /// Checks out `branch` over whatever is there, first cutting it from `start` if that is given.
    pub fn switch_to_branch(&self, branch: &str, start: Option<&Commit>) -> Result<(), GitError> {
        match start {
            Some(start) => self.switch(&["--no-track", "-b", branch, start.as_str()]),
            None => self.switch(&[branch, "--"]),
        }
    }

    /// Moves back to `commit` in the middle of a build, which is no checkout for the hooks to hear of.
    pub fn rewind(&self, commit: &Commit) -> Result<(), GitError> {
        Ok(self.hooked().args(["reset", "--quiet", "--hard", commit.as_str()]).run()?)
    }

    fn switch(&self, args: &[&str]) -> Result<(), GitError> {
        let had_submodules = self.has_submodules();
        self.hooked()
            .args(worktree::KEEP_REFLOG)
            .args(["checkout", "--quiet", "--force"])
            .args(args)
            .in_own_process_group()
            .run()?;
        // Git leaves the folder of a submodule that the new commit lacks.
        if had_submodules { self.clean(&[]) } else { Ok(()) }
    }

    /// As [`Checkout::scrub`], for one that has been seen to hold no change. It may keep its branch.
    pub fn tidy(&self) -> Result<(), GitError> {
        // Only a checkout finds out whether a lock is stale, and so would stop the next user.
        if self.clear_state()? || self.git_dir.join("index.lock").exists() {
            self.force_detach()?;
        }
        Ok(())
    }

    /// Lets go of the branch, and looks at no file.
    pub fn detach(&self) -> Result<(), GitError> {
        if self.branch()?.is_some() {
            unhooked(self.hooked()).args(["update-ref", "--no-deref", "HEAD", "HEAD"]).run()?;
        }
        Ok(())
    }

    /// Removes what a forced checkout would leave. Returns whether git was told to overlook any file.
    fn clear_state(&self) -> Result<bool, GitError> {
        if let Some(operation) = self.unfinished() {
            self.git().args([&operation.to_string(), "--quit"]).run()?;
        }
        if self.git_dir.join("BISECT_START").exists() {
            unhooked(self.git()).args(["bisect", "reset", "HEAD"]).run()?;
        }
        let entries = &self.index()?;
        let left_out = self.left_out(entries)?;
        let is_marked =
            |entry: &&Indexed| entry.is_assumed || (entry.is_skipped && !left_out.contains(&*entry.path));
        let marked: Vec<_> = entries.iter().filter(is_marked).map(|entry| entry.path.as_str()).collect();
        if !marked.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git().args(["update-index", flag, "-z", "--stdin"]).input(marked.join("\0")).run()?;
            }
        }
        Ok(!marked.is_empty())
    }

    fn force_detach(&self) -> Result<(), GitError> {
        let detach = || unhooked(self.hooked()).args(["checkout", "--quiet", "--force", "--detach"]).run();
        Ok(detach().or_else(|_| self.opened_up(detach))?)
    }

    fn clean(&self, options: &[&OsStr]) -> Result<(), GitError> {
        let clean = || self.git().args(["clean", "--quiet", "-ffd"]).args(options).run();
        Ok(clean().or_else(|_| self.opened_up(clean))?)
    }

    /// Runs `git` once more, with no read-only folder in its way.
    fn opened_up<T>(&self, git: impl Fn() -> T) -> T {
        worktree::open_up(&self.root);
        git()
    }
}
