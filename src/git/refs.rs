//! Refs and history.

use super::{Checkout, Commit, GitError};

impl Checkout {
    /// The branch that is checked out; `None` on a detached head.
    pub fn branch(&self) -> Result<Option<String>, GitError> {
        let full = self.read(&["symbolic-ref", "--quiet", "HEAD"], |library| {
            Ok(library.find_reference("HEAD")?.symbolic_target()?.map(str::to_owned))
        })?;
        Ok(full.and_then(|full| full.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// The commit that `revision` names.
    pub fn resolve(&self, revision: &str) -> Result<Option<Commit>, GitError> {
        let spec = format!("{revision}^{{commit}}");
        let id = self.read(&["rev-parse", "--quiet", "--verify", "--end-of-options", &spec], |library| {
            match library.revparse_single(&spec) {
                Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
                found => Ok(Some(found?.id().to_string())),
            }
        })?;
        Ok(id.and_then(|id| id.parse().ok()))
    }

    pub fn require_commit(&self, revision: &str) -> Result<Commit, GitError> {
        self.resolve(revision)?.ok_or_else(|| GitError::NoCommit(revision.to_owned()))
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<Commit>, GitError> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// The text of the file at `path` in `commit`.
    pub fn file_at(&self, commit: &Commit, path: &str) -> Option<String> {
        let spec = format!("{commit}:{path}");
        let quick = |library: &git2::Repository| {
            Ok(Some(
                String::from_utf8_lossy(library.revparse_single(&spec)?.peel_to_blob()?.content())
                    .into_owned(),
            ))
        };
        self.read(&["cat-file", "blob", &spec], quick).ok()?
    }

    /// Points `reference` at `commit`, so that it is never collected.
    pub fn pin(&self, reference: &str, commit: &Commit) -> Result<(), GitError> {
        Ok(self.git().args(["update-ref", reference, commit.as_str()]).run()?)
    }

    /// Whether `HEAD` is detached at a commit that no ref keeps.
    pub fn has_stray_head(&self) -> Result<bool, GitError> {
        let keepers = || self.git().args(["for-each-ref", "--count=1", "--contains=HEAD"]).text();
        Ok(self.branch()?.is_none() && keepers()?.is_empty())
    }

    /// How many commits only `ours` has, and how many only `theirs` has.
    pub fn ahead_behind(&self, ours: &Commit, theirs: &Commit) -> Result<(usize, usize), GitError> {
        let range = format!("{ours}...{theirs}");
        let counts = self.read(&["rev-list", "--left-right", "--count", &range], |library| {
            let id = |commit: &Commit| library.revparse_single(commit.as_str()).map(|found| found.id());
            let (ahead, behind) = library.graph_ahead_behind(id(ours)?, id(theirs)?)?;
            Ok(Some(format!("{ahead}\t{behind}")))
        })?;
        let parse = |counts: String| {
            let (ahead, behind) = counts.split_once('\t')?;
            Some((ahead.parse().ok()?, behind.parse().ok()?))
        };
        counts.and_then(parse).ok_or(GitError::NoCommit(range))
    }

    /// Answers through libgit2 where it can, and otherwise asks `git` the same thing with `args`.
    pub(super) fn read(
        &self,
        args: &[&str],
        quick: impl FnOnce(&git2::Repository) -> Result<Option<String>, git2::Error>,
    ) -> Result<Option<String>, GitError> {
        match self.library.as_ref().map(quick) {
            Some(Ok(answer)) => Ok(answer),
            _ => Ok(self.git().args(args).answer()?),
        }
    }
}
