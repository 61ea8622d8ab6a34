//! What a commit changes, and what it holds at a path, in a form that is the same wherever the change is made.

use super::{Checkout, Commit, GitError, Logged};

/// Lines that take the place of others in one file.
pub struct Hunk {
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl Checkout {
    /// The paths at which `commit` differs from `base`. A renamed file is two.
    pub fn changed_paths(&self, base: &Commit, commit: &Commit) -> Result<Vec<String>, GitError> {
        let ask = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", base.as_str(), commit.as_str()];
        let listed = self.read(&ask, |library| {
            let tree = |commit: &Commit| library.find_commit(commit.id_in(library)?)?.tree();
            let diff = library.diff_tree_to_tree(Some(&tree(base)?), Some(&tree(commit)?), None)?;
            let path = |delta: git2::DiffDelta| Some(format!("{}\0", delta.new_file().path()?.display()));
            Ok(Some(diff.deltas().filter_map(path).collect()))
        })?;
        let mut paths: Vec<String> =
            listed.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect();
        paths.dedup();
        Ok(paths)
    }

    /// The mode and the id of what `commit` has at `path`.
    pub fn entry_at(&self, commit: &Commit, path: &str) -> Option<String> {
        let ask = ["--literal-pathspecs", "ls-tree", "--full-tree", commit.as_str(), "--", path];
        let listed = self.read(&ask, |library| {
            let entry = library.find_commit(commit.id_in(library)?)?.tree()?.get_path(path.as_ref()).ok();
            Ok(entry.map(|entry| format!("{:06o} any {}", entry.filemode(), entry.id())))
        });
        let words: Vec<String> =
            listed.ok()??.split_whitespace().take(3).step_by(2).map(str::to_owned).collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    /// Whether there is a file at `path` that `HEAD` lacks, be it ignored or not.
    pub fn has_uncommitted(&self, path: &str) -> bool {
        let is_a_file = self.root.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        is_a_file && self.require_commit("HEAD").is_ok_and(|head| self.entry_at(&head, path).is_none())
    }

    /// The hunks by which `logged` differs from its first parent.
    pub fn hunks(&self, logged: &Logged) -> Result<Vec<Hunk>, GitError> {
        let commits = format!("{} {}\n", logged.commit, logged.parents.first().map_or("", Commit::as_str));
        let diff = self.git().args(["diff-tree", "--stdin", "--root", "-r", "-U0", "--no-renames"]);
        let patch = diff.input(commits).text()?;
        let hunk = |text: &str| {
            let side = |sign| {
                text.lines().skip(1).filter_map(|line| line.strip_prefix(sign)).map(str::to_owned).collect()
            };
            Hunk { removed: side('-'), added: side('+') }
        };
        Ok(patch.split("\ndiff --git ").flat_map(|file| file.split("\n@@ ").skip(1)).map(hunk).collect())
    }
}
