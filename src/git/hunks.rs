//! What a commit changes in its first parent, in a form that is the same wherever the change is made.

use std::collections::{HashMap, HashSet};

use super::{Checkout, Commit, GitError, Logged};

/// Lines that take the place of others in one file. For a file that has no lines, the ids of its contents.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    file: String,
    removed: Vec<String>,
    added: Vec<String>,
}

impl Hunk {
    /// The hunk that takes this one back.
    pub fn inverse(&self) -> Self {
        Self { file: self.file.clone(), removed: self.added.clone(), added: self.removed.clone() }
    }

    /// The lines that it adds, trimmed, less the blank ones.
    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        self.added.iter().map(|line| line.trim()).filter(|line| !line.is_empty())
    }
}

impl Checkout {
    /// The paths at which each of `commits` differs from its first parent.
    pub fn paths_changed_by<'l>(
        &self,
        commits: impl Iterator<Item = &'l Logged>,
    ) -> Result<HashMap<Commit, HashSet<String>>, GitError> {
        let pairs: String = commits.map(with_first_parent).collect();
        let listed = self
            .git()
            .args(["diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-renames"])
            .input(pairs)
            .text()?;
        let (mut fields, mut changed, mut commit) =
            (listed.split('\0'), HashMap::<_, HashSet<_>>::new(), None);
        while let Some(field) = fields.next() {
            if !field.starts_with(':') {
                commit = field.parse::<Commit>().ok();
            } else if let Some((commit, path)) = commit.clone().zip(fields.next()) {
                changed.entry(commit).or_default().insert(path.to_owned());
            }
        }
        Ok(changed)
    }

    /// The hunks by which `logged` differs from its first parent.
    pub fn hunks(&self, logged: &Logged) -> Result<Vec<Hunk>, GitError> {
        let diff =
            self.git().args(["diff-tree", "--stdin", "--root", "-r", "-U0", "--full-index", "--no-renames"]);
        let patch = diff.input(with_first_parent(logged)).text()?;
        let mut hunks = Vec::new();
        for section in patch.split("\ndiff --git ").skip(1) {
            let mut parts = section.split("\n@@ ");
            let header = parts.next().unwrap_or_default();
            let (file, before) = (header.lines().next().unwrap_or_default(), hunks.len());
            for part in parts {
                let side = |sign| {
                    part.lines()
                        .skip(1)
                        .filter_map(|line| line.strip_prefix(sign))
                        .map(str::to_owned)
                        .collect()
                };
                hunks.push(Hunk { file: file.to_owned(), removed: side('-'), added: side('+') });
            }
            let ids = header
                .lines()
                .find_map(|line| line.strip_prefix("index ")?.split(' ').next()?.split_once(".."));
            if let Some((old, new)) = ids.filter(|_| hunks.len() == before) {
                hunks.push(Hunk {
                    file: file.to_owned(),
                    removed: vec![old.to_owned()],
                    added: vec![new.to_owned()],
                });
            }
        }
        Ok(hunks)
    }
}

fn with_first_parent(logged: &Logged) -> String {
    format!("{} {}\n", logged.commit, logged.parents.first().map_or("", Commit::as_str))
}
