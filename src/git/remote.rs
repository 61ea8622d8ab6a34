//! All that reaches another repository.

use std::path::Path;

use super::{Checkout, Commit, GitError, git};

impl Checkout {
    /// One of git's own settings.
    pub fn setting(&self, key: &str) -> Result<Option<String>, GitError> {
        Ok(self.git().args(["config", "--get", key]).answer()?)
    }

    /// The remote that `branch` follows and its name there; else `origin` and the same name.
    pub fn upstream(&self, branch: &str) -> Result<(String, String), GitError> {
        let setting = |key: &str| self.setting(&format!("branch.{branch}.{key}"));
        let name = setting("merge")?.and_then(|full| full.strip_prefix("refs/heads/").map(str::to_owned));
        Ok((
            setting("remote")?.unwrap_or_else(|| "origin".to_owned()),
            name.unwrap_or_else(|| branch.to_owned()),
        ))
    }

    /// Fetches one branch, and returns its tip. `FETCH_HEAD` would be at the mercy of an editor's own fetches.
    pub fn fetch(&self, remote: &str, branch: &str) -> Result<Commit, GitError> {
        self.fetch_ref(remote, &format!("refs/heads/{branch}"))
    }

    /// Fetches any ref, by its full name.
    pub fn fetch_ref(&self, remote: &str, name: &str) -> Result<Commit, GitError> {
        let ours = format!("refs/legion/fetched/{}", crate::base::name::digest(format!("{remote} {name}")));
        let fetch = self.hooked().args(["fetch", "--quiet", "--no-write-fetch-head", "--", remote]);
        fetch.arg(format!("+{name}:{ours}")).run()?;
        self.require_commit(&ours)
    }

    /// As [`Checkout::fetch`], for a branch that may not be there.
    pub fn fetch_if_present(&self, remote: &str, branch: &str) -> Result<Option<Commit>, GitError> {
        let listed =
            self.hooked().args(["ls-remote", "--", remote, &format!("refs/heads/{branch}")]).text()?;
        (!listed.is_empty()).then(|| self.fetch(remote, branch)).transpose()
    }

    /// Moves `branch` of `remote` on to `commit`, and never by force.
    pub fn push(&self, remote: &str, commit: &Commit, branch: &str) -> Result<(), GitError> {
        Ok(self
            .hooked()
            .args(["push", "--quiet", "--", remote, &format!("{commit}:refs/heads/{branch}")])
            .run()?)
    }
}

/// Copies the newest commit of `url` to `dir`, running nothing that it holds and making none of its links.
pub fn fetch_files(url: &str, reference: Option<&str>, dir: &Path) -> Result<(), GitError> {
    let inert = ["core.symlinks=false", "core.hooksPath=/dev/null", "protocol.ext.allow=never"];
    let clone = git(dir).args(inert.iter().flat_map(|setting| ["-c", setting])).args([
        "clone",
        "--quiet",
        "--depth=1",
    ]);
    Ok(clone.args(reference.map(|name| format!("--branch={name}"))).args(["--", url, "."]).run()?)
}
