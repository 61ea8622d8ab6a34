//! What differs between two commits, file by file, and making a commit that differs as one wishes.
//!
//! All of it goes by blobs, so no attribute or diff driver of the repository's can hide a change.

use std::collections::HashMap;

use super::{Checkout, Commit, GitError};
use crate::base::name::name;
use crate::base::process::exec::Exec;

name!(
    /// The id of a file's content.
    BlobId, "blob id", "it must be hex digits, and not all zeros",
    |text| text.chars().all(|c| c.is_ascii_hexdigit()) && text.chars().any(|c| c != '0')
);

/// One file of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub path: String,
    pub blob: BlobId,
    mode: String,
}

/// One file that was added, changed, renamed or deleted.
#[derive(Debug)]
pub struct Delta {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// How many lines were added and removed, unless git takes it for binary.
    pub lines: Option<(usize, usize)>,
}

/// One step of [`Checkout::commit_with`].
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Put(Entry),
    /// The entry's path and mode, with this text.
    Write(Entry, String),
    Remove(String),
}

impl Edit {
    /// The steps that put the file `new` in the place of `old`. Either may be missing, and their paths may differ.
    pub fn replacing(old: Option<Entry>, new: Option<Entry>) -> impl Iterator<Item = Self> {
        old.map(|entry| Self::Remove(entry.path)).into_iter().chain(new.map(Self::Put))
    }
}

impl Entry {
    /// Whether it has the path and the mode of `other`.
    pub fn is_in_place_of(&self, other: &Entry) -> bool {
        (&self.path, &self.mode) == (&other.path, &other.mode)
    }
}

impl Checkout {
    /// The files in which `commit` differs from `base`.
    pub fn deltas(&self, base: &Commit, commit: &Commit) -> Result<Vec<Delta>, GitError> {
        let diff = self.git().args(["diff-tree", "-r", "-z", "-M", "--raw", "--numstat"]);
        let listed = diff.args([base.as_str(), commit.as_str()]).text()?;
        let (mut fields, mut deltas) = (listed.split('\0').peekable(), Vec::new());
        while let Some(head) = fields.next_if(|field| field.starts_with(':')) {
            let [old_mode, mode, old_blob, blob, status] = head[1..].split(' ').collect::<Vec<_>>()[..]
            else {
                break;
            };
            let old_path = fields.next().unwrap_or_default();
            let path = if status.starts_with('R') { fields.next().unwrap_or_default() } else { old_path };
            let (before, after) = (entry(old_path, old_mode, old_blob), entry(path, mode, blob));
            deltas.push(Delta { before, after, lines: None });
        }
        // The counts follow in the same order. A rename's has its two paths in fields of their own.
        for delta in &mut deltas {
            let mut counts = fields.next().unwrap_or_default().splitn(3, '\t');
            let mut number = || counts.next()?.parse().ok();
            delta.lines = number().zip(number());
            if counts.next() == Some("") {
                fields.nth(1);
            }
        }
        Ok(deltas)
    }

    /// The files that `commit` has changed since it left `base`.
    pub fn changed_since(&self, base: &Commit, commit: &Commit) -> Result<Vec<String>, GitError> {
        let Some(fork) = self.merge_base(base, commit).filter(|fork| fork != commit) else {
            return Ok(Vec::new());
        };
        self.changed_paths(&fork, commit)
    }

    /// Each file that any of `commits` wrote, with that commit. A merge wrote what none of its parents has.
    pub fn written_by(&self, commits: &[Commit]) -> Result<Vec<(Commit, Entry)>, GitError> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let diff = self.git().args(["diff-tree", "--stdin", "--root", "-r", "-z", "-c", "--raw"]);
        let listed = diff.input(lines(commits)).text()?;
        let (mut fields, mut written, mut current) = (listed.split('\0'), Vec::new(), None);
        while let Some(head) = fields.next() {
            if !head.starts_with(':') {
                current = head.parse::<Commit>().ok();
                continue;
            }
            // A colon for each parent; then the modes and the blobs, the commit's own last of each.
            let parents = head.len() - head.trim_start_matches(':').len();
            let word = |at: usize| head.split(' ').nth(at).unwrap_or_default();
            let file = entry(fields.next().unwrap_or_default(), word(parents), word(2 * parents + 1));
            written.extend(current.clone().zip(file));
        }
        Ok(written)
    }

    /// The path of each file of `commit`.
    pub fn paths_at(&self, commit: &Commit) -> Result<Vec<String>, GitError> {
        let listed = self.git().args(["ls-tree", "-r", "-z", "--name-only", commit.as_str()]).text()?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// How many bytes each of `blobs` has. A submodule's commit, which is not here, is left out.
    pub fn blob_sizes(&self, blobs: &[&BlobId]) -> Result<HashMap<BlobId, usize>, GitError> {
        let listed = self.git().args(["cat-file", "--batch-check"]).input(lines(blobs)).text()?;
        Ok(listed.lines().filter_map(header).collect())
    }

    /// The content of each of `blobs`, which must all be here.
    pub fn blob_contents(&self, blobs: &[&BlobId]) -> Result<HashMap<BlobId, Vec<u8>>, GitError> {
        let listed = self.git().args(["cat-file", "--batch"]).input(lines(blobs)).bytes()?;
        let mut rest = &listed[..];
        let next = || {
            let (line, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
            let (blob, size) = header(str::from_utf8(line).ok()?)?;
            rest = after.get(size + 1..)?;
            Some((blob, after[..size].to_vec()))
        };
        Ok(std::iter::from_fn(next).collect())
    }

    /// The content of one that may be too large for memory.
    pub fn blob_file(&self, blob: &BlobId) -> Result<std::fs::File, GitError> {
        Ok(self.git().args(["cat-file", "blob", blob.as_str()]).file()?)
    }

    /// Whether any file of `commit` holds `text`. That goes on no command line, where others could see it.
    pub fn mentions(&self, commit: &Commit, text: &str) -> bool {
        let search =
            self.git().args(["grep", "--quiet", "--fixed-strings", "-f", "-", commit.as_str(), "--"]);
        !text.contains('\n') && search.input(text).run().is_ok()
    }

    /// A commit on top of `parent`, with `edits`. No ref keeps it, and no working tree is touched.
    pub fn commit_with(&self, parent: &Commit, edits: &[Edit]) -> Result<Commit, GitError> {
        let (mut removed, mut put) = (String::new(), String::new());
        for edit in edits {
            match edit {
                Edit::Remove(path) => {
                    removed += &format!("0 {}\t{path}\0", "0".repeat(parent.as_str().len()))
                }
                Edit::Put(Entry { path, blob, mode }) => put += &format!("{mode} {blob}\t{path}\0"),
                Edit::Write(Entry { path, mode, .. }, text) => {
                    let blob =
                        self.git().args(["hash-object", "-w", "--stdin"]).input(text.as_str()).text()?;
                    put += &format!("{mode} {blob}\t{path}\0");
                }
            }
        }
        self.commit_through_index(parent, |git| {
            Ok(git.args(["update-index", "-z", "--index-info"]).input(removed + &put).run()?)
        })
    }

    /// A commit on top of `parent` that makes the change from `before` to `after`. Where that does not apply cleanly, each
    /// file that it changes becomes as `after` has it.
    pub fn commit_with_change(
        &self,
        parent: &Commit,
        before: &Commit,
        after: &Commit,
    ) -> Result<Commit, GitError> {
        let patch = self
            .git()
            .args(["diff-tree", "-p", "--binary", "--full-index", before.as_str(), after.as_str()])
            .bytes()?;
        let apply = |git: Exec| {
            Ok(git.args(["apply", "--cached", "--3way", "--whitespace=nowarn"]).input(patch).run()?)
        };
        self.commit_through_index(parent, apply).or_else(|_| {
            let deltas = self.deltas(before, after)?.into_iter();
            let edits: Vec<_> = deltas.flat_map(|delta| Edit::replacing(delta.before, delta.after)).collect();
            self.commit_with(parent, &edits)
        })
    }

    /// A commit on top of `parent`, of what `edit` makes of an index that holds that.
    fn commit_through_index(
        &self,
        parent: &Commit,
        edit: impl FnOnce(Exec) -> Result<(), GitError>,
    ) -> Result<Commit, GitError> {
        let folder = super::private_folder()?;
        // A three-way `git apply` checks files out, even if it is told to use only the index.
        let files = super::private_folder()?;
        let git = || {
            super::git(files.path())
                .args(["-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"])
                .env("GIT_DIR", &self.git_dir)
                .env("GIT_WORK_TREE", files.path())
                .env("GIT_INDEX_FILE", folder.path().join("index"))
        };
        git().args(["read-tree", parent.as_str()]).run()?;
        edit(git())?;
        let tree = git().arg("write-tree").text()?;
        let commit = self.git().args(super::OUR_NAME).args(["commit-tree", "--no-gpg-sign", "-m", "A trial"]);
        self.require_commit(&commit.args(["-p", parent.as_str(), &tree]).text()?)
    }
}

fn entry(path: &str, mode: &str, blob: &str) -> Option<Entry> {
    Some(Entry { path: path.to_owned(), blob: blob.parse().ok()?, mode: mode.to_owned() })
}

fn lines(ids: &[impl std::fmt::Display]) -> String {
    ids.iter().map(|id| format!("{id}\n")).collect()
}

fn header(line: &str) -> Option<(BlobId, usize)> {
    let (blob, size) = line.trim_end().split_once(" blob ")?;
    Some((blob.parse().ok()?, size.parse().ok()?))
}
