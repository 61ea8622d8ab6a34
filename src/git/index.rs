//! The entries of an index.

use std::collections::HashSet;

use super::{Checkout, GitError};
use crate::base::process::exec::Exec;

const SUBMODULE: &str = "160000";

/// One path of an index. A path that is in conflict has an entry for each side.
pub(super) struct Indexed {
    pub path: String,
    pub id: String,
    pub is_submodule: bool,
    /// Whether it has `--assume-unchanged`.
    pub is_assumed: bool,
    /// Whether it has `--skip-worktree`.
    pub is_skipped: bool,
}

impl Checkout {
    /// The tracked files, from the top of the worktree.
    pub fn tracked(&self) -> Result<Vec<String>, GitError> {
        Ok(self.index()?.into_iter().map(|entry| entry.path).collect())
    }

    pub(super) fn index(&self) -> Result<Vec<Indexed>, GitError> {
        list(self.git())
    }

    /// The paths among `entries` that are absent because this is a sparse checkout.
    pub(super) fn left_out<'e>(&self, entries: &'e [Indexed]) -> Result<HashSet<&'e str>, GitError> {
        let skipped = entries.iter().filter(|entry| entry.is_skipped).map(|entry| entry.path.as_str());
        let absent: HashSet<_> =
            skipped.filter(|path| self.root.join(path).symlink_metadata().is_err()).collect();
        let sparse = self.git().args(["config", "--type=bool", "core.sparseCheckout"]);
        Ok(if absent.is_empty() || sparse.answer()?.as_deref() == Some("true") {
            absent
        } else {
            HashSet::new()
        })
    }
}

/// The entries of the index that `git` uses.
pub(super) fn list(git: Exec) -> Result<Vec<Indexed>, GitError> {
    let parse = |entry: &str| {
        let (about, path) = entry.split_once('\t')?;
        let [tag, mode, id, _stage] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some(Indexed {
            path: path.to_owned(),
            id: id.to_owned(),
            is_submodule: mode == SUBMODULE,
            is_assumed: tag.starts_with(char::is_lowercase),
            is_skipped: tag.eq_ignore_ascii_case("s"),
        })
    };
    Ok(git.args(["ls-files", "-z", "-v", "--stage"]).text()?.split('\0').filter_map(parse).collect())
}
