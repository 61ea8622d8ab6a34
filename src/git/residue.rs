//! Hiding from git what set-up or a checkout hook left in a worktree, since that is nobody's change.
//!
//! A new file is ignored, through a block of `info/exclude` that lasts as long as any of our worktrees. For
//! a tracked file that was rewritten, the index is given the file's new size and times beside its old
//! content. Git then sees no change until somebody changes the file again, and merges into it freely;
//! `--skip-worktree` would hide that later change too, and make such a merge fail.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::status::Change;
use super::{Checkout, GitError, Note};

const BEGIN: &str = "# legion: what set-up leaves in its worktrees; removed with the last of them\n";
const END: &str = "# legion: end\n";
/// Beyond this many new files, their folders are ignored whole.
const MOST_FILES: usize = 200;

impl Checkout {
    /// Hides all that differs from `HEAD`. The caller holds the repository's lock.
    pub fn hide_residue(&self, changes: &[Change]) -> Result<(), GitError> {
        let (new, rewritten): (Vec<&Change>, Vec<&Change>) =
            changes.iter().partition(|change| change.untracked);
        if new.len() > MOST_FILES {
            let list = self.git().args(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]);
            self.ignore(list.text()?.split_terminator('\0'))?;
        } else if !new.is_empty() {
            self.ignore(new.iter().map(|change| change.path.as_str()))?;
        }
        if rewritten.is_empty() {
            return Ok(());
        }
        self.git().args(["reset", "--quiet"]).run()?;
        self.pass_off(rewritten.iter().map(|change| change.path.as_str()))?;
        // What is left was deleted, or changed in its mode or its kind.
        self.git().args(["reset", "--quiet"]).run()?;
        let (new, left): (Vec<Change>, Vec<Change>) =
            self.changes()?.into_iter().partition(|each| each.untracked);
        if !new.is_empty() {
            self.ignore(new.iter().map(|change| change.path.as_str()))?;
        }
        let left = Vec::from_iter(left.into_iter().map(|change| change.path)).join("\0");
        Ok(self.git().args(["update-index", "--assume-unchanged", "-z", "--stdin"]).input(left).run()?)
    }

    /// Takes the block out of `info/exclude`, once no worktree needs it. The caller holds the lock.
    pub fn forget_residue(&self) -> Result<(), GitError> {
        let text = fs::read_to_string(self.exclude_file()).unwrap_or_default();
        if !text.contains(BEGIN) || self.linked().iter().any(|each| each.note(Note::Port).is_some()) {
            return Ok(());
        }
        self.write_excludes(&split(&text).0)
    }

    fn ignore<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<(), GitError> {
        let text = String::from_utf8_lossy(&fs::read(self.exclude_file()).unwrap_or_default()).into_owned();
        let (mut theirs, ours) = split(&text);
        let patterns =
            BTreeSet::from_iter(ours.lines().map(|line| format!("{line}\n")).chain(paths.map(pattern)));
        if !theirs.is_empty() && !theirs.ends_with('\n') {
            theirs.push('\n');
        }
        self.write_excludes(&format!("{theirs}{BEGIN}{}{END}", String::from_iter(patterns)))
    }

    /// Adds each file through a filter that answers with what is committed.
    fn pass_off<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Result<(), GitError> {
        // Git looks inside any file that is no older than the index.
        let earlier = SystemTime::now() - Duration::from_secs(2);
        let backdate = |path: &&str| {
            let file = self.root.join(path);
            file.symlink_metadata().is_ok_and(|about| about.is_file())
                && fs::File::open(file).and_then(|file| file.set_modified(earlier)).is_ok()
        };
        let files = Vec::from_iter(paths.filter(backdate)).join("\0");
        let attributes = self.git_dir.join("legion-attributes");
        fs::write(&attributes, "* filter=legion\n")
            .map_err(|source| GitError::Copy { path: attributes.clone(), source })?;
        let git = self.git().arg("-c").arg(format!("core.attributesFile={}", attributes.display()));
        let git = git.args(["-c", "filter.legion.clean=git cat-file blob HEAD:%f"]);
        Ok(git.args(["update-index", "-z", "--stdin"]).input(files).run()?)
    }

    fn exclude_file(&self) -> PathBuf {
        self.common_dir.join("info/exclude")
    }

    /// In one step, since any git may be reading it.
    fn write_excludes(&self, text: &str) -> Result<(), GitError> {
        let path = crate::hub::files::resolved(&self.exclude_file());
        let draft = path.with_extension("legion");
        let written = fs::create_dir_all(self.common_dir.join("info"))
            .and_then(|()| fs::write(&draft, text))
            .and_then(|()| fs::rename(&draft, &path));
        written.map_err(|source| GitError::Copy { path, source })
    }
}

/// The lines outside our block, and those inside it.
fn split(text: &str) -> (String, &str) {
    let block = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
    block.map_or((text.to_owned(), ""), |(before, (ours, after))| (format!("{before}{after}"), ours))
}

/// A line that matches `path` and nothing else.
pub(super) fn pattern(path: &str) -> String {
    let escaped = path.chars().map(|c| match c {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
        '\n' | '\r' => "?".to_owned(),
        _ => c.to_string(),
    });
    format!("/{}\n", String::from_iter(escaped))
}
