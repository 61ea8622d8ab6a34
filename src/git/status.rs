//! What a working tree holds that no commit does.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Checkout, GitError};
use crate::base::process::exec::Exec;

/// A path at which the working tree or the index differs from `HEAD`.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// From the top of the worktree.
    pub file: PathBuf,
    /// The change is inside another repository, where a commit of this one cannot reach it.
    pub nested: bool,
    pub untracked: bool,
    /// The index holds a version that neither `HEAD` nor the working tree has.
    pub partly_staged: bool,
}

impl Change {
    /// Whether writing `file` would meet it: as the same file, or as a folder of one of the two.
    pub fn is_at(&self, file: &std::path::Path) -> bool {
        self.file.starts_with(file) || file.starts_with(&self.file)
    }

    /// Its path, as text.
    pub fn path(&self) -> String {
        self.file.to_string_lossy().into_owned()
    }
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
        Ok(self.status()?.bytes()?.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    /// The changes, and from the same walk the repositories that are among the ignored files.
    pub fn changes_and_ignored_repositories(&self) -> Result<(Vec<Change>, Vec<String>), GitError> {
        let listed = self.status()?.arg("--ignored=traditional").bytes()?;
        let entries = || listed.split(|byte| *byte == 0);
        // Git lists the files of an ignored directory, but stops at one that is a repository.
        let ignored = entries().filter_map(|entry| entry.strip_prefix(b"! "));
        let repositories =
            ignored.filter(|path| path.ends_with(b"/")).map(|path| String::from_utf8_lossy(path).into());
        Ok((entries().filter_map(parse).collect(), repositories.collect()))
    }

    fn status(&self) -> Result<Exec, GitError> {
        self.reveal_edited_residue()?;
        // With no optional locks, looking never makes an agent's own `git add` fail.
        let status = self.git().args(["--no-optional-locks", "status", "--porcelain=v2", "-z"]);
        Ok(status.args(["--no-renames", "--untracked-files=all", "--ignore-submodules=none"]))
    }
}

fn parse(entry: &[u8]) -> Option<Change> {
    let fields_before_path = match entry.first()? {
        b'?' => 1,
        b'1' => 8,
        b'u' => 10,
        _ => return None,
    };
    let fields: Vec<&[u8]> = entry.splitn(fields_before_path + 1, |byte| *byte == b' ').collect();
    let path = *fields.get(fields_before_path)?;
    // Git lists an untracked repository as a directory, and marks a dirty submodule `S.MU`.
    let dirty_submodule = fields.get(2).is_some_and(|sub| sub.starts_with(b"S") && !sub.ends_with(b".."));
    Some(Change {
        file: OsStr::from_bytes(path).into(),
        nested: path.ends_with(b"/") || dirty_submodule,
        untracked: entry.starts_with(b"?"),
        partly_staged: fields_before_path > 1 && fields.get(1).is_some_and(|states| !states.contains(&b'.')),
    })
}
