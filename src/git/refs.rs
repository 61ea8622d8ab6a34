//! Refs and history.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Checkout, Commit, GitError};
use crate::base::time::Time;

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

    /// As [`Checkout::resolve`], where there must be one.
    pub fn require_commit(&self, revision: &str) -> Result<Commit, GitError> {
        self.resolve(revision)?.ok_or_else(|| GitError::NoCommit(revision.to_owned()))
    }

    /// Where the local `branch` is, if it exists.
    pub fn branch_tip(&self, branch: &str) -> Result<Option<Commit>, GitError> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// Where `branch` was just before `time`, by its log; or where it was cut, if that came later.
    pub fn branch_at(&self, branch: &str, time: Time) -> Option<Commit> {
        let log = self.git().args([
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--date=unix",
            "--format=%H %gd",
        ]);
        let listed = log.args([&format!("refs/heads/{branch}"), "--"]).text().ok()?;
        let entry = |line: &str| {
            let (commit, selector) = line.split_once(' ')?;
            let seconds: i64 = selector.rsplit_once("@{")?.1.trim_end_matches('}').parse().ok()?;
            Some((commit.parse::<Commit>().ok()?, seconds))
        };
        let entries: Vec<_> = listed.lines().filter_map(entry).collect();
        let earlier =
            entries.iter().find(|(_, seconds)| i128::from(*seconds) < i128::from(time.millis()) / 1000);
        earlier.or(entries.last()).map(|(commit, _)| commit.clone())
    }

    /// The names of the local branches.
    pub fn branches(&self) -> Result<Vec<String>, GitError> {
        let listed =
            self.git().args(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).text()?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The branch that `origin` calls its default; else `main` or `master`; else the primary checkout's.
    pub fn default_branch(&self) -> Option<String> {
        const HEAD: &str = "refs/remotes/origin/HEAD";
        let named = self.read(&["symbolic-ref", "--quiet", HEAD], |library| {
            Ok(library
                .find_reference(HEAD)
                .ok()
                .and_then(|head| Some(head.symbolic_target().ok()??.to_owned())))
        });
        let exists = |name: &String| self.branch_tip(name).is_ok_and(|tip| tip.is_some());
        let remote =
            named.ok()?.and_then(|full| full.strip_prefix("refs/remotes/origin/").map(str::to_owned));
        remote
            .or_else(|| ["main", "master"].map(str::to_owned).into_iter().find(exists))
            .or_else(|| Self::open_repository(self.repository())?.branch().ok()?)
    }

    /// Whether `later` is `commit` or descends from it.
    pub fn is_ancestor(&self, commit: &Commit, later: &Commit) -> bool {
        self.merge_base(commit, later).as_ref() == Some(commit)
    }

    /// The newest commit that both hold.
    pub fn merge_base(&self, a: &Commit, b: &Commit) -> Option<Commit> {
        let quick = self.walk(|graph| Ok(graph.merge_base(a.id_in(graph)?, b.id_in(graph)?)?.to_string()));
        let ask = || self.git().args(["merge-base", a.as_str(), b.as_str()]).answer().ok()?;
        quick.or_else(ask)?.parse().ok()
    }

    /// The text of the file at `path` in `commit`.
    pub fn file_at(&self, commit: &Commit, path: &str) -> Option<String> {
        let spec = format!("{commit}:{path}");
        let quick = |library: &git2::Repository| {
            // A partial clone may lack the file itself, and then only git can fetch it.
            match library.revparse_single(commit.as_str())?.peel_to_tree()?.get_path(path.as_ref()) {
                Err(error)
                    if error.class() == git2::ErrorClass::Tree
                        && error.code() == git2::ErrorCode::NotFound =>
                {
                    Ok(None)
                }
                entry => {
                    Ok(Some(String::from_utf8_lossy(library.find_blob(entry?.id())?.content()).into_owned()))
                }
            }
        };
        self.read(&["cat-file", "blob", &spec], quick).ok()?
    }

    /// Every file of `commit`, from the root. A submodule is one file.
    pub fn files_at(&self, commit: &Commit) -> Result<BTreeSet<PathBuf>, GitError> {
        Ok(self.paths_at(commit)?.into_iter().map(PathBuf::from).collect())
    }

    /// The refs whose full names begin with `prefix`, with their commits.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Commit)>, GitError> {
        let listed = self.git().args(["for-each-ref", "--format=%(refname) %(objectname)", prefix]).text()?;
        let entries = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(entries.filter_map(|(name, commit)| Some((name.to_owned(), commit.parse().ok()?))).collect())
    }

    /// Removes `reference`, if it still points at `commit`.
    pub fn unpin(&self, reference: &str, commit: &Commit) -> Result<(), GitError> {
        Ok(self.hooked().args(["update-ref", "-d", reference, commit.as_str()]).run()?)
    }

    /// Points `reference` at `commit`, so that it is never collected.
    pub fn pin(&self, reference: &str, commit: &Commit) -> Result<(), GitError> {
        Ok(self.hooked().args(["update-ref", reference, commit.as_str()]).run()?)
    }

    /// Whether a branch, here or of a remote, holds `commit`.
    pub fn is_on_a_branch(&self, commit: &Commit) -> bool {
        let holders = self.git().args(["for-each-ref", "--count=1", "--contains", commit.as_str()]);
        holders.args(["refs/heads", "refs/remotes"]).text().is_ok_and(|found| !found.is_empty())
    }

    /// Whether `HEAD` is detached at a commit that no ref keeps.
    pub fn has_stray_head(&self) -> Result<bool, GitError> {
        let keepers = || self.git().args(["for-each-ref", "--count=1", "--contains=HEAD"]).text();
        Ok(self.branch()?.is_none() && keepers()?.is_empty())
    }

    /// How many commits only `ours` has, and how many only `theirs` has.
    pub fn ahead_behind(&self, ours: &Commit, theirs: &Commit) -> Result<(usize, usize), GitError> {
        if let Some(counts) =
            self.walk(|graph| graph.graph_ahead_behind(ours.id_in(graph)?, theirs.id_in(graph)?))
        {
            return Ok(counts);
        }
        let range = format!("{ours}...{theirs}");
        let counts = self.git().args(["rev-list", "--left-right", "--count", &range]).answer()?;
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
