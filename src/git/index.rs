//! The entries of an index.
//!
//! libgit2 refuses an index that is split or sparse, and reads any other as git does.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use git2::{IndexEntryExtendedFlag, IndexEntryFlag, ObjectFormat};

use super::{Checkout, GitError};
use crate::base::exec::Exec;

const SUBMODULE: u32 = 0o160_000;

/// One path of an index. One that is in conflict has an entry for each side.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Indexed {
    pub path: String,
    pub id: git2::Oid,
    mode: u32,
    /// Whether it has `--assume-unchanged`.
    pub is_assumed: bool,
    /// Whether it has `--skip-worktree`.
    pub is_skipped: bool,
}

/// One reading of an index.
pub(super) struct Index {
    pub entries: Vec<Indexed>,
    /// Its tree, if git has left the id there and nothing has changed since.
    pub tree: Option<String>,
    /// The file, by which a reading is known to serve again. Its times could not tell that.
    bytes: Vec<u8>,
}

impl Indexed {
    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }
}

impl Checkout {
    /// The tracked files, from the top of the worktree.
    pub fn tracked(&self) -> Result<Vec<String>, GitError> {
        Ok(self.index()?.entries.iter().map(|entry| entry.path.clone()).collect())
    }

    pub(super) fn index(&self) -> Result<Arc<Index>, GitError> {
        self.index_at(&self.git_dir.join("index"), self.git())
    }

    /// The paths among `entries` that are absent because this is a sparse checkout.
    pub(super) fn left_out<'e>(&self, entries: &'e [Indexed]) -> Result<HashSet<&'e str>, GitError> {
        let skipped = entries.iter().filter(|entry| entry.is_skipped).map(|entry| entry.path.as_str());
        let absent =
            HashSet::from_iter(skipped.filter(|path| self.root.join(path).symlink_metadata().is_err()));
        let sparse = self.git().args(["config", "--type=bool", "core.sparseCheckout"]);
        Ok(if absent.is_empty() || sparse.answer()?.as_deref() == Some("true") {
            absent
        } else {
            HashSet::new()
        })
    }

    /// The index in `file`, which is the one that `git` uses.
    pub(super) fn index_at(&self, file: &Path, git: Exec) -> Result<Arc<Index>, GitError> {
        let bytes = std::fs::read(file).unwrap_or_default();
        let index = match self.last_index.take().filter(|last| !bytes.is_empty() && last.bytes == bytes) {
            Some(same) => same,
            None => Arc::new(match self.open_index(file) {
                Some(mut index) => Index { entries: read(&index), tree: cached_tree(&mut index), bytes },
                None => Index { entries: list(git)?, tree: None, bytes },
            }),
        };
        self.last_index.set(Some(index.clone()));
        Ok(index)
    }

    fn open_index(&self, file: &Path) -> Option<git2::Index> {
        git2::Index::open_ext(file, self.library.as_ref()?.object_format()).ok()
    }
}

fn cached_tree(index: &mut git2::Index) -> Option<String> {
    // Any other tree would have to be written, which a repository with no store refuses.
    let nowhere = git2::Repository::from_odb(git2::Odb::new().ok()?).ok()?;
    Some(index.write_tree_to(&nowhere).ok()?.to_string())
}

fn read(index: &git2::Index) -> Vec<Indexed> {
    let indexed = |entry: git2::IndexEntry| Indexed {
        path: String::from_utf8_lossy(&entry.path).into_owned(),
        id: entry.id,
        mode: entry.mode,
        is_assumed: IndexEntryFlag::from_bits_truncate(entry.flags).is_valid(),
        is_skipped: IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree(),
    };
    index.iter().map(indexed).collect()
}

fn list(git: Exec) -> Result<Vec<Indexed>, GitError> {
    let parse = |entry: &str| {
        let (about, path) = entry.split_once('\t')?;
        let [tag, mode, id, _stage] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
        let format = if id.len() == 64 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 };
        Some(Indexed {
            path: path.to_owned(),
            id: git2::Oid::from_str_ext(id, format).ok()?,
            mode: u32::from_str_radix(mode, 8).ok()?,
            is_assumed: tag.starts_with(char::is_lowercase),
            is_skipped: tag.eq_ignore_ascii_case("s"),
        })
    };
    Ok(git.args(["ls-files", "-z", "-v", "--stage"]).text()?.split('\0').filter_map(parse).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::shut_out;

    #[test]
    fn a_tree_is_known_only_while_the_index_is_as_it_was_written() {
        let dir = tempfile::tempdir().unwrap();
        let sh = |script| shut_out(Exec::shell(script)).dir(dir.path()).text().unwrap();
        let tree = sh("git init -q; mkdir in; touch in/a; git add -A; git write-tree");
        let checkout = Checkout::open(dir.path()).unwrap();
        let cached = || checkout.index().unwrap().tree.clone();
        assert_eq!(cached(), Some(tree));
        sh("echo edit >in/a; git add -A");
        assert_eq!(cached(), None);
    }

    #[test]
    fn libgit2_reads_an_index_as_git_does_or_not_at_all() {
        ["sha1", "sha256"].into_iter().for_each(compare_readings);
    }

    fn compare_readings(format: &str) {
        let dir = tempfile::tempdir().unwrap();
        shut_out(super::super::git(dir.path()))
            .args(["init", "-q", "--object-format", format])
            .run()
            .unwrap();
        let sh = |script| shut_out(Exec::shell(script)).dir(dir.path()).run().unwrap();
        sh("mkdir in out; touch both in/A in/a 'out/é x' skipped assumed; ln -s in link
            git add -A; git -c user.name=a -c user.email=a commit -qm start");
        let file = dir.path().join(".git/index");
        for (script, is_read) in [
            ("git update-index --skip-worktree skipped both", true),
            ("git update-index --assume-unchanged assumed both", true),
            ("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module", true),
            ("touch new; git add -N new; git update-index --index-version 4", true),
            ("git update-index --split-index", false),
            (
                "git update-index --no-split-index; git sparse-checkout init --cone --sparse-index
                git sparse-checkout set in",
                false,
            ),
        ] {
            sh(script);
            let listed = list(shut_out(super::super::git(dir.path()))).unwrap();
            assert!(listed.len() >= 7, "{listed:?}");
            let index = Checkout::open(dir.path()).unwrap().open_index(&file);
            assert_eq!(index.as_ref().map(read), is_read.then_some(listed), "{format}: {script}");
        }
    }
}
