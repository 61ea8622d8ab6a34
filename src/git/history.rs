//! Telling who made a commit, and recognising a change after it was rebased or picked.

use std::collections::HashMap;

use super::{Checkout, Commit, GitError};

/// One commit of a log.
pub struct Logged {
    pub commit: Commit,
    pub parents: Vec<Commit>,
    /// The name and the time, which a rebase or a pick leaves as they were.
    pub author: String,
    pub committer: String,
    pub message: String,
}

/// A `Key: value` line of a commit's message.
pub struct Trailer {
    pub commit: Commit,
    pub key: String,
    pub value: String,
}

/// A hash of the lines that a commit adds and removes, which is the same wherever it is applied.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PatchId(String);

impl Logged {
    /// The handle in the committer's name, if [`committer_for`] made that.
    pub fn ship(&self) -> Option<&str> {
        Some(self.committer.strip_suffix(']')?.rsplit_once(" [")?.1)
    }

    /// The first line of its message.
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// The committer's name for what the ship `handle` commits on behalf of `person`.
pub fn committer_for(person: &str, handle: &str) -> String {
    format!("{person} [{handle}]")
}

impl Checkout {
    /// The commits that `tip` has and none of `others` does, the oldest first.
    pub fn log(&self, tip: &Commit, others: &[&Commit]) -> Result<Vec<Logged>, GitError> {
        self.list(range(tip, others))
    }

    /// The commits since `since` that have made `paths` as `tip` has them, the newest first.
    pub fn history_of<'p>(
        &self,
        tip: &Commit,
        since: Option<&Commit>,
        paths: impl IntoIterator<Item = &'p String>,
    ) -> Result<Vec<Logged>, GitError> {
        let paths: String = paths.into_iter().map(|path| format!(":(top,literal){path}\n")).collect();
        let mut log = self.list(format!("{}--\n{paths}", range(tip, since.as_slice())))?;
        log.reverse();
        Ok(log)
    }

    fn list(&self, revisions: String) -> Result<Vec<Logged>, GitError> {
        let list = self.git().args(["rev-list", "--reverse", "--topo-order", "--ignore-missing", "--stdin"]);
        let listed = list.arg("--format=%P%n%an %at%n%cn%n%B%x00").input(revisions).text()?;
        let read = |entry: &str| {
            let mut lines = entry.trim_start().splitn(5, '\n');
            Some(Logged {
                commit: lines.next()?.strip_prefix("commit ")?.parse().ok()?,
                parents: lines.next()?.split(' ').filter_map(|parent| parent.parse().ok()).collect(),
                author: lines.next()?.to_owned(),
                committer: lines.next()?.to_owned(),
                message: lines.next()?.trim_end().to_owned(),
            })
        };
        Ok(listed.split('\0').filter_map(read).collect())
    }

    /// The patch id of each of `commits` that changes anything and is no merge. One that comes with a
    /// base stands for all that it changed since then.
    pub fn patch_ids<'c>(
        &self,
        commits: impl IntoIterator<Item = (&'c Commit, Option<&'c Commit>)>,
    ) -> Result<HashMap<Commit, PatchId>, GitError> {
        let line = |(commit, base)| match base {
            Some(base) => format!("{commit} {base}\n"),
            None => format!("{commit}\n"),
        };
        let commits: String = commits.into_iter().map(line).collect();
        if commits.is_empty() {
            return Ok(HashMap::new());
        }
        // With no context, a change is recognised though the lines around it have changed.
        let diff = self.git().args(["diff-tree", "--stdin", "--root", "-r", "-U0", "--full-index"]);
        let ids = self.git().args(["patch-id", "--stable"]).input(diff.input(commits).bytes()?).text()?;
        let read = |line: &str| {
            let (id, commit) = line.split_once(' ')?;
            Some((commit.parse().ok()?, PatchId(id.to_owned())))
        };
        Ok(ids.lines().filter_map(read).collect())
    }

    /// Whether `tip` has all that `commit` changed since `base`, so that making the change again would do nothing.
    pub fn holds_change(&self, tip: &Commit, base: &Commit, commit: &Commit) -> Result<bool, GitError> {
        let diff = self
            .git()
            .args(["diff-tree", "-r", "-U0", "--binary", base.as_str(), commit.as_str()])
            .bytes()?;
        if diff.is_empty() {
            return Ok(true);
        }
        let folder = super::private_folder()?;
        let git = || self.git().env("GIT_INDEX_FILE", folder.path().join("index"));
        git().args(["read-tree", tip.as_str()]).run()?;
        let undo = git().args([
            "apply",
            "--cached",
            "--check",
            "--reverse",
            "--unidiff-zero",
            "--whitespace=nowarn",
        ]);
        Ok(undo.input(diff).answer()?.is_some())
    }

    /// The subject of the latest commit here that is no merge.
    pub fn last_message(&self) -> Option<String> {
        self.git().args(["log", "-1", "--no-merges", "--no-show-signature", "--format=%B"]).text().ok()
    }

    /// The name under which the person commits here, and their address.
    pub fn committer(&self) -> Option<(String, String)> {
        let identity = self.git().args(["var", "GIT_COMMITTER_IDENT"]).text().ok()?;
        let (name, rest) = identity.split_once(" <")?;
        Some((name.to_owned(), rest.split_once('>')?.0.to_owned()))
    }

    /// Each trailer with one of `keys`, from `tip` back to `since`, the newest first.
    /// It may stand anywhere in a message, since a forge that squashes joins messages together.
    pub fn trailers(
        &self,
        tip: &Commit,
        since: Option<&Commit>,
        keys: &[&str],
    ) -> Result<Vec<Trailer>, GitError> {
        let log = self.git().args([
            "log",
            "--topo-order",
            "--no-show-signature",
            "-z",
            "--format=%H%n%B",
            tip.as_str(),
        ]);
        let log = log
            .args(keys.iter().map(|key| format!("--grep=^{key}: ")))
            .args(since.map(|since| format!("^{since}")))
            .arg("--");
        let mut trailers = Vec::new();
        for (commit, message) in log.text()?.split('\0').filter_map(|entry| entry.split_once('\n')) {
            let Ok(commit) = commit.parse::<Commit>() else { continue };
            for (key, value) in
                message.lines().filter_map(|line| line.split_once(": ")).filter(|(key, _)| keys.contains(key))
            {
                trailers.push(Trailer {
                    commit: commit.clone(),
                    key: key.to_owned(),
                    value: value.to_owned(),
                });
            }
        }
        Ok(trailers)
    }

    /// Makes a commit on top of `commit` that takes back all that it changed since `base`.
    pub fn inverse(&self, base: &Commit, commit: &Commit, message: &str) -> Result<Commit, GitError> {
        let name = if self.committer().is_none() { &super::OUR_NAME[..] } else { &[] };
        let made = self.git().args(name).args([
            "commit-tree",
            "--no-gpg-sign",
            "-p",
            commit.as_str(),
            &format!("{base}^{{tree}}"),
        ]);
        self.require_commit(&made.input(message).text()?)
    }

    /// Whether git finds the signing key by the committer's name, which a ship's is not.
    pub fn signs_by_name(&self) -> bool {
        let set = self.settings(r"^(user\.signingkey|gpg\.format)$").unwrap_or_default();
        !set.contains("user.signingkey") && set.lines().last() != Some("gpg.format ssh")
    }
}

fn range(tip: &Commit, others: &[&Commit]) -> String {
    others.iter().map(|other| format!("^{other}\n")).chain([format!("{tip}\n")]).collect()
}
