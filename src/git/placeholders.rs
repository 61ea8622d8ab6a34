//! Files that a sandbox puts in a working tree, so that nothing can be written under their names.
//!
//! From inside it they are devices, which git refuses to add. From outside they are empty files, there for as
//! long as a command runs, and for good if that is killed. They are nobody's change.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Checkout, GitError};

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

    /// A key and a value with which git also ignores `places`, in this worktree alone. That takes the place of the
    /// user's own list, which is at `usual` unless the settings say otherwise, so that list is copied in.
    pub fn setting_to_ignore(
        &self,
        places: &[PathBuf],
        usual: Option<PathBuf>,
    ) -> Result<(String, String), GitError> {
        let own = self.git().args(["config", "--path", "core.excludesFile"]).answer()?;
        let own = own.map(|path| self.root.join(path)).or(usual).and_then(|path| fs::read(path).ok());
        let patterns =
            String::from_iter(places.iter().map(|place| super::residue::pattern(&place.to_string_lossy())));
        let [list, config] = ["legion-ignore", "legion-config"].map(|name| self.git_dir.join(name));
        let quoted = serde_json::Value::from(list.to_string_lossy());
        let write = |path: &Path, bytes: &[u8]| {
            fs::write(path, bytes).map_err(|source| GitError::Copy { path: path.to_owned(), source })
        };
        write(&list, &[&own.unwrap_or_default()[..], b"\n", patterns.as_bytes()].concat())?;
        write(&config, format!("[core]\nexcludesFile = {quoted}\n").as_bytes())?;
        Ok((format!("includeIf.gitdir:{}.path", self.git_dir.display()), config.display().to_string()))
    }
}
