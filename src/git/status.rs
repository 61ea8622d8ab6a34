//! What a working tree holds that no commit does.

use super::{Checkout, GitError};
use crate::base::exec::Exec;

/// A path at which the working tree or the index differs from `HEAD`.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: String,
    /// The change is inside another repository, where a commit of this one cannot reach it.
    pub nested: bool,
    pub untracked: bool,
}

impl Checkout {
    /// The ignored files and folders that are directly in `folder`.
    pub fn ignored_in(&self, folder: &std::path::Path) -> Result<Vec<String>, GitError> {
        let list = super::git(&self.root.join(folder)).args(["ls-files", "-z", "--others", "--ignored"]);
        let listed = list.args(["--exclude-standard", "--directory"]).text()?;
        let names = listed.split_terminator('\0').map(|name| name.trim_end_matches('/'));
        Ok(names.filter(|name| !name.contains('/')).map(str::to_owned).collect())
    }

    /// Edited, staged and untracked files, whatever the user's status settings hide.
    pub fn changes(&self) -> Result<Vec<Change>, GitError> {
        Ok(self.status().text()?.split('\0').filter_map(parse).collect())
    }

    /// The same, and from the same walk the repositories that are among the ignored files.
    pub fn changes_and_ignored_repositories(&self) -> Result<(Vec<Change>, Vec<String>), GitError> {
        let listed = self.status().arg("--ignored=traditional").text()?;
        // Git lists the files of an ignored directory, but stops at one that is a repository.
        let ignored = listed.split('\0').filter_map(|entry| entry.strip_prefix("! "));
        let repositories = ignored.filter(|path| path.ends_with('/')).map(str::to_owned).collect();
        Ok((listed.split('\0').filter_map(parse).collect(), repositories))
    }

    fn status(&self) -> Exec {
        // With no optional locks, looking never makes an agent's own `git add` fail.
        let status = self.git().args(["--no-optional-locks", "status", "--porcelain=v2", "-z"]);
        status.args(["--no-renames", "--untracked-files=all", "--ignore-submodules=none"])
    }
}

fn parse(entry: &str) -> Option<Change> {
    let fields_before_path = match entry.chars().next()? {
        '?' => 1,
        '1' => 8,
        'u' => 10,
        _ => return None,
    };
    let fields: Vec<&str> = entry.splitn(fields_before_path + 1, ' ').collect();
    let path = *fields.get(fields_before_path)?;
    // Git lists an untracked repository as a directory, and marks a dirty submodule `S.MU`.
    let dirty_submodule = fields.get(2).is_some_and(|sub| sub.starts_with('S') && !sub.ends_with(".."));
    Some(Change {
        path: path.to_owned(),
        nested: path.ends_with('/') || dirty_submodule,
        untracked: entry.starts_with('?'),
    })
}
