//! Moving a branch on, without losing an edit in the worktree that has it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Checkout, Commit, GitError, git};
use crate::base::process::exec::ExecError;
use crate::base::process::{self, Listed};

/// A variable that is given no text. Unlike `-c`, `--config-env` takes a key with an equals sign in it.
const NOTHING: &str = "LEGION_NOTHING";

/// Begins the entry in a branch's log that names the branch which a run has cut it from.
const CUT_FROM: &str = "fleet: cut from ";

/// How an attempt to move a branch ended.
#[derive(Debug, PartialEq)]
pub enum Advance {
    Done,
    /// The branch is not where it was expected.
    Moved,
    /// Git would not update the worktree that has it, in these words.
    Refused(PathBuf, String),
}

/// Git gives its editor the file's whole path, as the last argument.
fn is_in_gits_editor(file: &Path) -> bool {
    let all = process::list();
    let is_gits =
        |each: &&Listed| all.iter().any(|parent| parent.is_git && parent.process.pid == each.parent);
    all.iter()
        .filter(is_gits)
        .any(|each| each.process.command_line().last().is_some_and(|last| Path::new(last) == file))
}

impl Checkout {
    /// Moves `branch` on from `old` to `new`: through its worktree if it has one, so that the files
    /// follow and no edit there is lost.
    pub fn advance(&self, branch: &str, old: &Commit, new: &Commit) -> Result<Advance, GitError> {
        let reference = format!("refs/heads/{branch}");
        let holder = self.holder(branch)?.filter(|root| root.is_dir());
        if self.is_being_rebased(branch) {
            return Ok(Advance::Refused(self.repository().to_owned(), "it is being rebased".into()));
        }
        if self.branch_tip(branch)?.as_ref() != Some(old) {
            return Ok(Advance::Moved);
        }
        let attempt = match &holder {
            // The branch's own options for a merge, such as `--squash`, are for the person's merges.
            Some(root) => git(root)
                .arg(format!("--config-env=branch.{branch}.mergeOptions={NOTHING}"))
                .env(NOTHING, "")
                .args([
                    "merge",
                    "--quiet",
                    "--ff-only",
                    "--no-squash",
                    "--no-autostash",
                    "--no-overwrite-ignore",
                    new.as_str(),
                ]),
            None => {
                self.git().args(["update-ref", "-m", "fleet land", &reference, new.as_str(), old.as_str()])
            }
        };
        match (attempt.in_own_process_group().within(self.patience).run(), self.branch_tip(branch)?, holder) {
            (_, Some(tip), _) if self.is_ancestor(new, &tip) => Ok(Advance::Done),
            (Err(ExecError::Failed { said, .. }), Some(tip), Some(root)) if tip == *old => {
                Ok(Advance::Refused(root, said))
            }
            (Err(error), Some(tip), _) if tip == *old => Err(error.into()),
            _ => Ok(Advance::Moved),
        }
    }

    /// As [`Checkout::advance`] in this worktree, but `files` keep their uncommitted text, unstaged.
    /// None of them may be [partly staged](super::Change::partly_staged).
    pub fn advance_keeping(
        &self,
        branch: &str,
        (old, new): (&Commit, &Commit),
        files: &[String],
    ) -> Result<Advance, GitError> {
        let on_files = |args: &[&str]| self.git().arg("--literal-pathspecs").args(args).arg("--").args(files);
        // Git leaves a file alone if the index has it as the new commit does.
        on_files(&["reset", "--quiet", new.as_str()]).run()?;
        let advance = self.advance(branch, old, new);
        if !matches!(advance, Ok(Advance::Done)) {
            on_files(&["reset", "--quiet", "HEAD"]).run()?;
        }
        advance
    }

    /// For how long a git command has been unfinished in the worktree that has `branch`, or is rebasing it.
    pub fn busy_for(&self, branch: &str) -> Option<Duration> {
        let signs =
            ["index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
        let has_it = |dir: &PathBuf| {
            let heads =
                ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"].map(|file| dir.join(file));
            let mut names = heads.iter().filter_map(|file| std::fs::read_to_string(file).ok());
            names.any(|name| {
                name.trim_start_matches("ref: ").trim_end().strip_prefix("refs/heads/") == Some(branch)
            })
        };
        let age = |sign: &PathBuf| Some(sign.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default());
        let ages = |dir: PathBuf| {
            // A commit of what is staged holds no lock, and yet fails if its branch moves while its message is written.
            let message =
                Some(dir.join("COMMIT_EDITMSG")).filter(|file| file.exists() && is_in_gits_editor(file));
            signs.map(|sign| dir.join(sign)).iter().chain(&message).filter_map(age).min()
        };
        self.git_dirs().filter(has_it).filter_map(ages).min()
    }

    /// Puts `branch`, which no worktree has, at `commit` if it is still at `old`. Its log notes the `trunk` that it comes from.
    pub fn cut_branch(
        &self,
        branch: &str,
        old: Option<&Commit>,
        commit: &Commit,
        trunk: Option<&str>,
    ) -> Result<(), GitError> {
        if self.branch_tip(branch)?.as_ref() == old {
            let note = trunk.map_or("fleet run".to_owned(), |trunk| format!("{CUT_FROM}{trunk}"));
            let update = self.hooked().args([
                "update-ref",
                "--create-reflog",
                "-m",
                &note,
                &format!("refs/heads/{branch}"),
            ]);
            update.args([commit.as_str(), old.map_or("", Commit::as_str)]).in_own_process_group().run()?;
        }
        Ok(())
    }

    /// The branch from which a run has cut `branch`, as far as its log remembers.
    pub fn cut_from(&self, branch: &str) -> Option<String> {
        let log = self.git().args(["log", "--walk-reflogs", "--no-show-signature", "--format=%gs"]);
        let entries = log.args([&format!("refs/heads/{branch}"), "--"]).text().ok()?;
        entries.lines().find_map(|entry| entry.strip_prefix(CUT_FROM)).map(str::to_owned)
    }

    /// Creates `branch` at `start`, unless it exists.
    pub fn ensure_branch(&self, branch: &str, start: &Commit) -> Result<(), GitError> {
        if self.branch_tip(branch)?.is_none() {
            self.hooked()
                .args(["update-ref", &format!("refs/heads/{branch}"), start.as_str(), ""])
                .in_own_process_group()
                .run()?;
        }
        Ok(())
    }
}
