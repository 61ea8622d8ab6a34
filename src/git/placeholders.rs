//! Files that a sandbox puts in a working tree, so that nothing can be written under their names.
//!
//! From inside it they are devices, which git refuses to add. From outside they are empty files, there for as
//! long as a command runs, and for good if that is killed. They are nobody's change.

use std::path::{Path, PathBuf};

use super::{Checkout, GitError, Note};

impl Checkout {
    /// The untracked placeholders at or under `places`, which are paths from the top.
    pub(super) fn placeholders(&self, places: &[PathBuf]) -> Result<Vec<String>, GitError> {
        let about = |path: &Path| self.root.join(path).symlink_metadata().ok();
        let is_hollow = |path: &Path| about(path).is_some_and(|file| !file.is_dir() && file.len() == 0);
        if !places.iter().any(|place| is_hollow(place)) {
            return Ok(Vec::new());
        }
        let list =
            self.git().args(["--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard"]);
        let listed = list.arg("--").args(places).text()?;
        Ok(listed
            .split_terminator('\0')
            .filter(|path| is_hollow(Path::new(path)))
            .map(str::to_owned)
            .collect())
    }

    /// Has git ignore `places` too, wherever it is given this worktree's [own settings](Checkout::private_setting).
    pub fn ignore_placeholders(&self, places: &[PathBuf]) -> Result<(), GitError> {
        let patterns: Vec<u8> = places.iter().flat_map(|place| super::residue::pattern(place)).collect();
        self.set_note(Note::Placeholders, &String::from_utf8_lossy(&patterns))?;
        if self.private_programs().is_none() {
            self.write_private_settings()?;
        }
        self.reveal_edited_residue()
    }
}
