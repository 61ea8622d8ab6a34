//! A change, read from git once. Everything else about flags is a pure function of this.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::sync::{Arc, OnceLock};

use super::Terms;
use super::definition::scripts;
use super::secrets::{self, Key};
use crate::base::name::digest;
use crate::base::secrets::{Shape, learn_files};
use crate::base::text::without_bom;
use crate::git::{self, BlobId, Checkout, Commit, Edit, Entry, GitError};
use crate::syntax::Source;

/// The largest file whose text is read, and the most that is read of one change, smallest files first.
const MOST_BYTES: (usize, usize) = (4 << 20, 256 << 20);

/// A file that is too large to read whole is searched for secrets in pieces of this size, which overlap by so much.
const PIECE: (usize, usize) = (4 << 20, 16 << 10);

/// All that a commit has changed since its base.
pub struct Change {
    pub(super) base: Commit,
    pub(super) commit: Commit,
    pub(super) files: Vec<File>,
    /// What its commits wrote on the way that it no longer holds, each with the commit that did.
    pub(super) earlier: Vec<(Commit, Side)>,
    /// The files of the base that the checks run.
    pub(super) scripts: BTreeSet<String>,
    /// What looks like a secret in the messages and authors of its commits, or in the names of its files.
    pub(super) in_messages: Vec<(Commit, Key)>,
    /// The values of the person's that it holds, and that the base has too, so that they are no secret.
    pub(super) public: HashSet<String>,
    /// The text of each private file that is copied into worktrees.
    private_files: Vec<Arc<str>>,
}

/// One file of a change. It has at least one side.
pub(super) struct File {
    pub before: Option<Side>,
    pub after: Option<Side>,
    pub lines: Option<(usize, usize)>,
}

/// A file as one commit has it.
pub(super) struct Side {
    pub entry: Entry,
    pub size: usize,
    /// With line feeds alone, and no byte-order mark. Empty if it is binary, or too large to read.
    pub text: Arc<str>,
    /// From all of its bytes, however many there are.
    pub keys: Arc<[Key]>,
    source: OnceLock<Option<Source>>,
}

impl Change {
    /// What `commit` has changed since `base`, which is one of its ancestors.
    pub fn read(
        repository: &Checkout,
        base: &Commit,
        commit: &Commit,
        terms: &Terms,
    ) -> Result<Self, GitError> {
        let deltas = repository.deltas(base, commit)?;
        let sides = || deltas.iter().flat_map(|delta| delta.before.iter().chain(&delta.after));
        let kept: HashSet<&Entry> = sides().collect();
        let secret_files = repository.secret_files();
        learn_files(secret_files.clone());
        let log = repository.log(commit, &[base])?;
        let mut in_messages = Vec::new();
        for each in &log {
            let paths = deltas.iter().flat_map(|delta| &delta.after).filter(|_| each.commit == *commit);
            let said: Vec<&str> = [&each.message, &each.author]
                .into_iter()
                .chain(paths.map(|entry| &entry.path))
                .map(String::as_str)
                .collect();
            in_messages.extend(
                secrets::keys(said.join("\n").as_bytes(), 1)
                    .into_iter()
                    .map(|key| (each.commit.clone(), key)),
            );
        }
        let mut history: Vec<Commit> = log.into_iter().map(|each| each.commit).collect();
        history.retain(|each| each != commit);
        let mut earlier = repository.written_by(&history)?;
        earlier.retain(|(_, entry)| !kept.contains(entry));

        let blobs: Vec<_> =
            sides().chain(earlier.iter().map(|(_, entry)| entry)).map(|entry| &entry.blob).collect();
        let sizes = repository.blob_sizes(&blobs)?;
        let contents = repository.blob_contents(&readable(&sizes))?;
        let mut keys: HashMap<&BlobId, Arc<[Key]>> = HashMap::new();
        for blob in sizes.keys() {
            let found = contents
                .get(blob)
                .map_or_else(|| keys_in_large(repository, blob), |bytes| Ok(secrets::keys(bytes, 1)))?;
            keys.insert(blob, found.into());
        }
        let own = keys.values().flat_map(|keys| keys.iter()).chain(in_messages.iter().map(|(_, key)| key));
        let mut public: HashSet<String> =
            own.filter(|key| key.shape == Shape::Own).map(|key| key.text.clone()).collect();
        public.retain(|value| repository.mentions(base, value));
        let private = |file: &std::path::PathBuf| {
            let bytes = std::fs::read(file)
                .ok()
                .filter(|bytes| secrets::is_private_file(&file.to_string_lossy(), bytes))?;
            Some(text_of(&bytes)).filter(|text| !text.is_empty())
        };
        let texts: HashMap<_, _> =
            contents.into_iter().map(|(blob, bytes)| (blob, text_of(&bytes))).collect();
        let side = |entry: Entry| Side {
            size: sizes.get(&entry.blob).copied().unwrap_or_default(),
            text: texts.get(&entry.blob).cloned().unwrap_or_default(),
            keys: keys.get(&entry.blob).cloned().unwrap_or_default(),
            source: OnceLock::new(),
            entry,
        };
        // Listing a large tree takes a while, and no script can matter to a change that only adds files.
        let only_adds = deltas.iter().all(|delta| delta.before.is_none());
        let tracked: BTreeSet<_> =
            (if only_adds { Vec::new() } else { repository.paths_at(base)? }).into_iter().collect();
        let read = |path: &str| Some(text_of(repository.file_at(base, path)?.as_bytes()).to_string());
        Ok(Self {
            base: base.clone(),
            commit: commit.clone(),
            files: deltas
                .into_iter()
                .map(|delta| File {
                    before: delta.before.map(side),
                    after: delta.after.map(side),
                    lines: delta.lines,
                })
                .collect(),
            earlier: earlier.into_iter().map(|(commit, entry)| (commit, side(entry))).collect(),
            scripts: scripts::run_by(&terms.checks, &terms.folder, &tracked, &read),
            in_messages,
            public,
            private_files: secret_files.iter().filter_map(private).collect(),
        })
    }

    /// Whether `side` holds the whole of a private file, such as the person's `.env`, under whatever name.
    pub(super) fn copies_a_secret_file(&self, side: &Side) -> bool {
        self.private_files.contains(&side.text)
    }

    /// Each version of a file that it wrote: with no commit if it still holds that one.
    pub(super) fn written(&self) -> impl Iterator<Item = (Option<&Commit>, &Side)> {
        let held = self.files.iter().flat_map(|file| &file.after).map(|side| (None, side));
        held.chain(self.earlier.iter().map(|(commit, side)| (Some(commit), side)))
    }

    /// The base's version of each file that it changed.
    pub(super) fn replaced(&self) -> impl Iterator<Item = &Side> {
        self.files.iter().flat_map(|file| &file.before)
    }
}

impl File {
    /// Its path now, or the one that it had if it was deleted.
    pub fn path(&self) -> &str {
        self.after.as_ref().or(self.before.as_ref()).map_or("", Side::path)
    }

    /// The file before and after, where it exists.
    pub fn sides(&self) -> impl Iterator<Item = &Side> {
        self.before.iter().chain(&self.after)
    }

    /// Its text before and after; empty where there was or is no such file.
    pub fn texts(&self) -> (&str, &str) {
        [&self.before, &self.after].map(|side| side.as_ref().map_or("", |side| &*side.text)).into()
    }

    /// It as it is now, if it can be parsed.
    pub fn source(&self) -> Option<&Source> {
        self.after.as_ref()?.source()
    }

    /// It as it was, if it can be parsed.
    pub fn earlier_source(&self) -> Option<&Source> {
        self.before.as_ref()?.source()
    }

    /// Whether it can be seen to differ in nothing but its comments, its layout and the tests inside it.
    pub fn keeps_its_code(&self) -> bool {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => {
                let sources = before.source().zip(after.source());
                before.path() == after.path() && sources.is_some_and(|(old, new)| new.has_the_code_of(old))
            }
            _ => self.sides().all(|side| side.source().is_some_and(|source| !source.has_code())),
        }
    }

    /// The lines, as they are numbered now, at which more than comments has changed.
    pub fn changed_lines(&self) -> BTreeSet<usize> {
        let [old, new] = [self.earlier_source(), self.source()].map(|each| each.map(Source::uncommented));
        git::changed_lines(&old.unwrap_or_default(), &new.unwrap_or_default())
    }

    /// The edits that undo the change to it.
    pub fn reverted(&self) -> Vec<Edit> {
        replacing(&self.after, &self.before)
    }

    /// The edits that make the change to it.
    pub fn applied(&self) -> Vec<Edit> {
        replacing(&self.before, &self.after)
    }

    /// Its path, and a mark that stays the same for as long as the file is left alone.
    pub fn version(&self) -> (String, String) {
        self.after.as_ref().map_or_else(|| unversioned(self.path()), Side::version)
    }
}

impl Side {
    /// From the top of the repository.
    pub fn path(&self) -> &str {
        &self.entry.path
    }

    /// It is parsed when it is first asked for.
    pub fn source(&self) -> Option<&Source> {
        let is_read = self.size == 0 || !self.text.is_empty();
        self.source.get_or_init(|| Source::parse(self.path(), self.text.clone()).filter(|_| is_read)).as_ref()
    }

    /// As [`File::version`].
    pub fn version(&self) -> (String, String) {
        (self.path().to_owned(), mark(self.path(), self.entry.blob.as_str()))
    }
}

fn replacing(old: &Option<Side>, new: &Option<Side>) -> Vec<Edit> {
    let [old, new] = [old, new].map(|side| side.as_ref().map(|side| side.entry.clone()));
    Edit::replacing(old, new).collect()
}

/// As [`File::version`], for a file that the change does not hold.
pub(super) fn unversioned(path: &str) -> (String, String) {
    (path.to_owned(), mark(path, ""))
}

fn mark(path: &str, blob: &str) -> String {
    digest(format!("{blob} {path}"))[..16].to_owned()
}

fn keys_in_large(repository: &Checkout, blob: &BlobId) -> Result<Vec<Key>, GitError> {
    let (mut file, (size, overlap)) = (repository.blob_file(blob)?, PIECE);
    let (mut keys, mut piece, mut line) = (Vec::<Key>::new(), Vec::new(), 1);
    loop {
        let read = (&mut file).take(size as u64).read_to_end(&mut piece);
        let is_last = read.map_err(|source| GitError::Copy { path: blob.as_str().into(), source })? < size;
        let done = if is_last { piece.len() } else { piece.len() - overlap };
        let found = secrets::keys(&piece, line);
        keys.extend(found.into_iter().take(super::MOST_LISTED));
        if is_last {
            keys.dedup_by(|later, earlier| (later.line, later.shape) == (earlier.line, earlier.shape));
            return Ok(keys);
        }
        line += memchr::memchr_iter(b'\n', &piece[..done]).count();
        piece.drain(..done);
    }
}

fn readable(sizes: &HashMap<BlobId, usize>) -> Vec<&BlobId> {
    let (each, mut left) = MOST_BYTES;
    let smallest_first: BTreeSet<_> = sizes.iter().map(|(blob, size)| (*size, blob)).collect();
    let fits = |(size, blob)| {
        if size > each {
            return None;
        }
        left = left.checked_sub(size)?;
        Some(blob)
    };
    smallest_first.into_iter().map_while(fits).collect()
}

/// As git does, this takes a file for binary only if there is a NUL near its start.
pub(super) fn text_of(bytes: &[u8]) -> Arc<str> {
    let is_binary = bytes.iter().take(8000).any(|byte| *byte == 0);
    if is_binary {
        Arc::default()
    } else {
        without_bom(&String::from_utf8_lossy(bytes)).replace("\r\n", "\n").into()
    }
}
