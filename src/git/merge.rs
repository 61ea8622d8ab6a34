//! Putting a change on top of `HEAD`: merged, squashed, or commit by commit.

use std::path::PathBuf;

use super::hooks::{MERGE_HOOK, unhooked};
use super::{Checkout, Commit, GitError};
use crate::base::process::exec::{Exec, ExecError};

/// Whether a commit is made as the project makes them, with its hooks and its signature.
#[derive(Clone, Copy, PartialEq)]
pub enum Hooks {
    Honoured,
    /// For a commit that is only to be tested.
    Skipped,
}

/// Gives one more file for a commit, and its text, once the rest of the change is in the worktree.
pub type Addition<'a> = Option<&'a dyn Fn() -> Option<(PathBuf, String)>>;

/// Settles the conflicts at which a merge has stopped, and returns whether it has settled them all.
pub type Settle<'a> = &'a dyn Fn() -> Result<bool, GitError>;

/// How a merge is brought to its commit.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    pub hooks: Hooks,
    pub addition: Addition<'a>,
    pub settle: Settle<'a>,
}

impl From<Hooks> for Finish<'_> {
    fn from(hooks: Hooks) -> Self {
        Self { hooks, addition: None, settle: &|| Ok(false) }
    }
}

/// How an attempt ended. Unless it is done, the worktree is left to be reset.
pub enum Merge {
    Done(Commit),
    /// These files conflicted.
    Conflict(Vec<String>),
    /// Git would not combine the two, as when their histories are unrelated.
    Impossible(ExecError),
    /// The commit could not be made: a hook or the signing program failed, or hung.
    Uncommitted(ExecError),
}

impl Checkout {
    /// Never a fast-forward, which would put a branch's own history in place of the target's first parents.
    pub fn merge(
        &self,
        commit: &Commit,
        message: &str,
        Finish { hooks, addition, settle }: Finish,
    ) -> Result<Merge, GitError> {
        let merge = self.committing(hooks).args(["merge", "--quiet", "--no-ff", "--no-edit", "--no-log"]);
        // Git's own sample of the merge hook runs `pre-commit`, which is the one that projects have.
        let at_once = addition.is_none() && (hooks == Hooks::Skipped || self.has_hook(&[MERGE_HOOK])?);
        let merge =
            merge.args(if at_once { ["--commit", "--no-squash"] } else { ["--no-commit", "--no-squash"] });
        let stopped = match merge.args(["-m", message, commit.as_str()]).run() {
            Ok(()) if at_once => return Ok(Merge::Done(self.require_commit("HEAD")?)),
            Ok(()) => Ok(None),
            Err(error) => self.failure(error, at_once && hooks == Hooks::Honoured).map(Some),
        }?;
        match stopped {
            Some(failure) if !matches!(failure, Merge::Conflict(_)) || !settle()? => Ok(failure),
            _ => self.stage(addition).and_then(|()| self.commit(message, None, hooks)),
        }
    }

    /// Makes one commit of all that `commit` changed since `base`, by its author.
    pub fn squash(
        &self,
        base: &Commit,
        commit: &Commit,
        message: &str,
        Finish { hooks, addition, settle }: Finish,
    ) -> Result<Merge, GitError> {
        let whole = self.git().args(super::OUR_NAME).args(["commit-tree", "--no-gpg-sign", "-m", "squashed"]);
        let whole = whole.args(["-p", base.as_str(), &format!("{commit}^{{tree}}")]).text()?;
        let picked = self.committing(Hooks::Skipped).args(["cherry-pick", "--no-commit", &whole]).run();
        match picked.err().map(|error| self.failure(error, false)).transpose()? {
            Some(failure) if !matches!(failure, Merge::Conflict(_)) || !settle()? => Ok(failure),
            _ => self.stage(addition).and_then(|()| self.commit(message, Some(commit), hooks)),
        }
    }

    /// Commits what is staged, even if that is nothing.
    pub fn commit(&self, message: &str, author: Option<&Commit>, hooks: Hooks) -> Result<Merge, GitError> {
        let mut git = self.committing(hooks);
        if let Some(author) = author {
            git = self.with_author_of(git, author)?;
        }
        let commit = git.args(["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"]);
        match commit.input(message).run() {
            Ok(()) => Ok(Merge::Done(self.require_commit("HEAD")?)),
            Err(error @ ExecError::Start { .. }) => Err(error.into()),
            Err(error) => Ok(Merge::Uncommitted(error)),
        }
    }

    /// Makes a commit that has the files of `source`, on `parents`. No hook runs, and it is signed if the project's are.
    pub fn commit_files_of(
        &self,
        source: &Commit,
        parents: &[Commit],
        message: &str,
    ) -> Result<Commit, GitError> {
        let sign = self.signs_commits()?.then_some("--gpg-sign");
        let make =
            self.committing(Hooks::Honoured).args(["commit-tree", &format!("{source}^{{tree}}")]).args(sign);
        let make = make.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        self.require_commit(&make.input(format!("{message}\n")).text()?)
    }

    /// Gives each of `files` its text, and makes that part of the last commit. No hook runs.
    pub fn amend(&self, files: &[(PathBuf, String)]) -> Result<(), GitError> {
        for (file, text) in files {
            self.stage(Some(&|| Some((file.clone(), text.clone()))))?;
        }
        let amend = ["commit", "--quiet", "--amend", "--no-edit", "--allow-empty", "--allow-empty-message"];
        Ok(unhooked(self.hooked()).args(amend).run()?)
    }

    /// Begins to merge `commit`, and leaves it to be committed. Returns the files that conflict, or `None` if git
    /// would not begin, as over uncommitted changes.
    pub fn begin_merge(&self, commit: &Commit) -> Option<Vec<String>> {
        let merge = self.committing(Hooks::Skipped).args([
            "merge",
            "--quiet",
            "--no-commit",
            "--no-ff",
            "--no-squash",
        ]);
        match merge.args(["-m", "Merge the target", commit.as_str()]).run() {
            Ok(()) => Some(Vec::new()),
            Err(error) => match self.failure(error, false) {
                Ok(Merge::Conflict(files)) => Some(files),
                _ => None,
            },
        }
    }

    /// Has the commit that `git` makes take its author and date from `commit`.
    pub(super) fn with_author_of(&self, git: Exec, commit: &Commit) -> Result<Exec, GitError> {
        let log = self.git().args(["log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI"]);
        let about = log.arg(commit.as_str()).text()?;
        let variables =
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter().zip(about.lines());
        Ok(variables.fold(git, |git, (name, value)| git.env(name, value)))
    }

    pub(super) fn stage(&self, addition: Addition) -> Result<(), GitError> {
        let Some((file, text)) = addition.and_then(|make| make()) else { return Ok(()) };
        let path = self.root.join(&file);
        std::fs::write(&path, text).map_err(|source| GitError::Copy { path, source })?;
        Ok(self.hooked().args(["--literal-pathspecs", "add", "--update", "--"]).arg(file).run()?)
    }

    fn committing(&self, hooks: Hooks) -> Exec {
        let mut git = self.hooked();
        self.has_identity.set(self.has_identity.get() || self.committer().is_some());
        if !self.has_identity.get() {
            git = git.args(super::OUR_NAME);
        }
        if hooks == Hooks::Skipped {
            git = unhooked(git).args(["-c", "commit.gpgsign=false", "-c", "maintenance.auto=false"]);
        }
        // Nobody is here to look over a resolution that git remembers.
        git.args(["-c", "rerere.enabled=false"])
    }

    fn failure(&self, error: ExecError, was_committing: bool) -> Result<Merge, GitError> {
        let listed = self.git().args(["diff", "-z", "--name-only", "--diff-filter=U"]).text()?;
        Ok(match error {
            _ if !listed.is_empty() => {
                Merge::Conflict(listed.split_terminator('\0').map(str::to_owned).collect())
            }
            ExecError::Failed { code: Some(_), .. } if !was_committing => Merge::Impossible(error),
            ExecError::Failed { code: Some(_), .. } | ExecError::Hung { .. } => Merge::Uncommitted(error),
            _ => return Err(error.into()),
        })
    }
}
