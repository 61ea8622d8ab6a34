//! All that reaches another repository.

use std::path::Path;

use super::{Checkout, Commit, GitError, git};

impl Checkout {
    /// The remote that `branch` follows and its name there; else `origin` and the same name.
    pub fn upstream(&self, branch: &str) -> Result<(String, String), GitError> {
        let setting =
            |key: &str| self.git().args(["config", "--get", &format!("branch.{branch}.{key}")]).answer();
        let name = setting("merge")?.and_then(|full| full.strip_prefix("refs/heads/").map(str::to_owned));
        Ok((
            setting("remote")?.unwrap_or_else(|| "origin".to_owned()),
            name.unwrap_or_else(|| branch.to_owned()),
        ))
    }

    /// Fetches one branch, and returns its tip. `FETCH_HEAD` would be at the mercy of an editor's own fetches.
    pub fn fetch(&self, remote: &str, branch: &str) -> Result<Commit, GitError> {
        let ours = format!("refs/legion/fetched/{}", crate::base::name::digest(format!("{remote} {branch}")));
        let fetch = self.git().args(["fetch", "--quiet", "--no-write-fetch-head", "--", remote]);
        fetch.arg(format!("+refs/heads/{branch}:{ours}")).run()?;
        self.require_commit(&ours)
    }

    /// Pushes `branch` to the one of the same name on `remote`, and never by force.
    pub fn push(&self, remote: &str, branch: &str) -> Result<(), GitError> {
        Ok(self.git().args(["push", "--quiet", "--", remote, &format!("refs/heads/{branch}")]).run()?)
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
