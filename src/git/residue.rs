//! Hiding from git what set-up or a checkout hook left in a worktree, since that is nobody's change.
//!
//! A new file is ignored, through the worktree's [private list](super::private), for as long as it is as it was
//! left. Once somebody edits it, it is their work. For a tracked file that was rewritten, the index is given the
//! file's new size and times beside its old content. Git then sees no change until somebody changes the file again,
//! and merges into it freely; `--skip-worktree` would hide that later change too, and make such a merge fail.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_64;

use super::status::Change;
use super::{Checkout, GitError, cannot_write};
use crate::base::toolchain;

/// In the worktree's git directory: a state, a space and a path for each file, ended by a NUL.
const RECORD: &str = "legion-residue";

/// How one path is hidden.
#[derive(Clone, Copy, PartialEq)]
enum Hidden {
    /// While its content has this hash.
    Unedited(u64),
    /// Whatever it holds, as a folder of installed packages is.
    Always,
    /// It is tracked, and the index says that it is unchanged.
    Rewritten,
}

/// The hidden files that nobody had edited at some moment.
pub struct Unedited(Vec<PathBuf>);

impl Checkout {
    /// Hides all that differs from `HEAD`. Only set-up and hooks may have run since that was checked out.
    pub fn hide_residue(&self) -> Result<(), GitError> {
        let mut changes = self.changes()?;
        if changes.is_empty() {
            return Ok(());
        }
        let mut residue = self.residue();
        let rewritten: Vec<&Path> =
            changes.iter().filter(|change| !change.untracked).map(|change| change.file.as_path()).collect();
        if !rewritten.is_empty() {
            residue.extend(rewritten.iter().map(|file| (file.to_path_buf(), Hidden::Rewritten)));
            self.save_residue(&residue)?;
            self.git().args(["reset", "--quiet"]).run()?;
            self.pass_off(&rewritten)?;
            self.git().args(["reset", "--quiet"]).run()?;
            changes = self.changes()?;
            // What is left was deleted, or changed in its mode or its kind.
            let left = changes.iter().filter(|change| !change.untracked).map(|change| change.file.as_path());
            self.git()
                .args(["update-index", "--assume-unchanged", "-z", "--stdin"])
                .input(listed(left))
                .run()?;
        }
        self.hide_untracked(residue, &changes)
    }

    /// Hides what set-up has left in a worktree that had the changes `before` it ran again. A lock file is the
    /// task's to commit.
    pub fn hide_residue_since(&self, before: &[Change]) -> Result<(), GitError> {
        let (residue, mut changes) = (self.residue(), self.changes()?);
        changes.retain(|change| !before.contains(change) && !toolchain::is_manifest(&change.path()));
        let again = changes.iter().filter(|change| residue.get(&change.file) == Some(&Hidden::Rewritten));
        self.pass_off(&again.map(|change| change.file.as_path()).collect::<Vec<_>>())?;
        self.hide_untracked(residue, &changes)
    }

    /// Hides those of `files` that are untracked, which a check has left. Nothing is hidden in the person's own checkout.
    pub fn hide_litter(&self, files: &[String]) -> Result<(), GitError> {
        if self.is_primary() {
            return Ok(());
        }
        let (files, mut changes) = (files.iter().collect::<HashSet<_>>(), self.changes()?);
        changes.retain(|change| files.contains(&change.path()) && !toolchain::is_manifest(&change.path()));
        self.hide_untracked(self.residue(), &changes)
    }

    fn hide_untracked(
        &self,
        mut residue: BTreeMap<PathBuf, Hidden>,
        changes: &[Change],
    ) -> Result<(), GitError> {
        let tracked = self.tracked()?;
        let tracked_folders: HashSet<&Path> =
            tracked.iter().flat_map(|file| Path::new(file).ancestors()).collect();
        let is_generated = |folder: &&Path| {
            folder.file_name().is_some_and(toolchain::is_generated_folder)
                && !tracked_folders.contains(folder)
        };
        for change in changes.iter().filter(|change| change.untracked) {
            match change.file.ancestors().skip(1).filter(is_generated).last() {
                Some(folder) => residue.insert(folder.to_owned(), Hidden::Always),
                None => residue.insert(change.file.clone(), self.state_of(&change.file)),
            };
        }
        self.save_residue(&residue)
    }

    /// Has git ignore the untracked `file`, from the top of the worktree, whatever becomes of it.
    pub(super) fn hide_for_good(&self, file: &Path) -> Result<(), GitError> {
        let mut residue = self.residue();
        residue.insert(file.to_owned(), Hidden::Always);
        self.save_residue(&residue)
    }

    /// Lets git see each hidden file that has been edited since it was left.
    pub(super) fn reveal_edited_residue(&self) -> Result<(), GitError> {
        if self.is_primary()
            || (!self.git_dir.join(RECORD).exists() && self.note(super::Note::Placeholders).is_none())
        {
            return Ok(());
        }
        let residue = self.residue();
        let hidden =
            residue.iter().filter(|(file, how)| **how == Hidden::Always || **how == self.state_of(file));
        self.write_ignore_list(&hidden.flat_map(|(file, _)| pattern(file)).collect::<Vec<u8>>())
    }

    /// The hidden files that are still as they were left.
    pub fn unedited_residue(&self) -> Unedited {
        let mut residue = self.residue();
        residue.retain(|file, how| matches!(how, Hidden::Unedited(_)) && *how == self.state_of(file));
        Unedited(residue.into_keys().collect())
    }

    /// Takes those files as they are now. What a check does to them is nobody's change either.
    pub fn keep_hidden(&self, Unedited(files): Unedited) -> Result<(), GitError> {
        if files.is_empty() {
            return Ok(());
        }
        let mut residue = self.residue();
        for file in files.into_iter().filter(|file| self.root.join(file).symlink_metadata().is_ok()) {
            let state = self.state_of(&file);
            residue.insert(file, state);
        }
        self.save_residue(&residue)
    }

    /// Removes the tracked files that were rewritten. A checkout would take them for unchanged, and leave them.
    pub(super) fn remove_rewritten(&self) {
        for (file, _) in self.residue().iter().filter(|(_, how)| **how == Hidden::Rewritten) {
            // Whoever worked here could write the record, and make a link of a folder.
            let path = self.root.join(file);
            if path
                .parent()
                .and_then(|folder| folder.canonicalize().ok())
                .is_some_and(|real| real.starts_with(&self.root))
            {
                let _ = fs::remove_file(path);
            }
        }
    }

    pub(super) fn forget_residue(&self) -> Result<(), GitError> {
        let record = self.git_dir.join(RECORD);
        if record.exists() { fs::remove_file(&record).map_err(cannot_write(&record)) } else { Ok(()) }
    }

    /// A link is known by where it leads, and a nested repository is hidden whole.
    fn state_of(&self, file: &Path) -> Hidden {
        let path = self.root.join(file);
        match path.read_link() {
            Ok(target) => Hidden::Unedited(xxh3_64(target.as_os_str().as_bytes())),
            Err(_) if path.is_dir() => Hidden::Always,
            Err(_) if !path.is_file() => Hidden::Unedited(0),
            Err(_) => Hidden::Unedited(xxh3_64(&fs::read(path).unwrap_or_default())),
        }
    }

    fn residue(&self) -> BTreeMap<PathBuf, Hidden> {
        let parse = |entry: &[u8]| {
            let (state, path) = entry.split_at(entry.iter().position(|byte| *byte == b' ')?);
            let how = match str::from_utf8(state).ok()? {
                "always" => Hidden::Always,
                "rewritten" => Hidden::Rewritten,
                hash => Hidden::Unedited(hash.parse().ok()?),
            };
            Some((PathBuf::from(OsStr::from_bytes(&path[1..])), how))
        };
        fs::read(self.git_dir.join(RECORD))
            .unwrap_or_default()
            .split(|byte| *byte == 0)
            .filter_map(parse)
            .collect()
    }

    fn save_residue(&self, residue: &BTreeMap<PathBuf, Hidden>) -> Result<(), GitError> {
        let mut record = Vec::new();
        for (file, how) in residue {
            let state = match how {
                Hidden::Unedited(hash) => hash.to_string(),
                Hidden::Always => "always".to_owned(),
                Hidden::Rewritten => "rewritten".to_owned(),
            };
            record.extend([state.as_bytes(), b" ", file.as_os_str().as_bytes(), b"\0"].concat());
        }
        self.replace_private(RECORD, &record)?;
        self.reveal_edited_residue()
    }

    /// Adds each file through a filter that answers with what is committed.
    fn pass_off(&self, files: &[&Path]) -> Result<(), GitError> {
        // Git looks inside any file that is no older than the index.
        let earlier = SystemTime::now() - Duration::from_secs(2);
        let backdate = |file: &&Path| {
            let path = self.root.join(file);
            path.symlink_metadata().is_ok_and(|about| about.is_file())
                && fs::File::open(path).and_then(|file| file.set_modified(earlier)).is_ok()
        };
        let files = listed(files.iter().copied().filter(backdate));
        let attributes = self.git_dir.join("legion-attributes");
        fs::write(&attributes, "* filter=legion\n").map_err(cannot_write(&attributes))?;
        let git = self.git().arg("-c").arg(format!("core.attributesFile={}", attributes.display()));
        let git = git.args(["-c", "filter.legion.clean=git cat-file blob HEAD:%f"]);
        Ok(git.args(["update-index", "-z", "--stdin"]).input(files).run()?)
    }
}

/// The paths as git's `-z --stdin` takes them.
fn listed<'p>(files: impl Iterator<Item = &'p Path>) -> Vec<u8> {
    files.flat_map(|file| file.as_os_str().as_bytes().iter().copied().chain([0])).collect()
}

/// A line of an ignore list that matches `path` and nothing else.
pub(super) fn pattern(path: &Path) -> Vec<u8> {
    let mut line = vec![b'/'];
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'\\' | b'*' | b'?' | b'[' | b' ' => line.extend([b'\\', *byte]),
            b'\n' | b'\r' => line.push(b'?'),
            _ => line.push(*byte),
        }
    }
    line.push(b'\n');
    line
}
