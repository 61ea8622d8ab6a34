//! Git settings that hold in one of our worktrees alone, and for what we start there.
//!
//! All worktrees share one configuration and one `info/exclude`, and those are the person's. Git has settings for a
//! single worktree too, but they are turned on in that configuration. So ours reach git through the environment.
//!
//! ```text
//! <git dir>/legion-config     the settings, with whatever `git config` has been asked to write
//! <git dir>/legion-ignore     the person's own ignore list, and what we hide besides
//! <git dir>/legion-bin/git    the [stand-in](super::stand_in) that goes first on the `PATH`
//! ```

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Checkout, GitError, Note, cannot_write};
use crate::base::inherited;
use crate::base::process::keeper::own_program;

/// The variable in which git's `-c` passes settings on.
pub const PARAMETERS: &str = "GIT_CONFIG_PARAMETERS";

pub(super) const CONFIG: &str = "legion-config";
pub(super) const PROGRAMS: &str = "legion-bin";
/// A link, among the programs, to the person's home directory.
pub(super) const HOME: &str = ".home";
const IGNORE: &str = "legion-ignore";
/// What the person has git ignore everywhere. Our list takes the place of that file, and so begins with it.
const THEIR_IGNORE: &str = "legion-ignore-theirs";

impl Checkout {
    /// Gives this worktree settings of its own, with nothing in them from an earlier user.
    pub fn make_private(&self) -> Result<(), GitError> {
        self.forget_residue()?;
        self.clear_note(Note::Placeholders)?;
        self.write_private_settings()?;
        let programs = self.git_dir.join(PROGRAMS);
        let _ = fs::remove_dir_all(&programs);
        let link = || {
            fs::create_dir(&programs)?;
            if let Some(home) = inherited::variable("HOME") {
                symlink(home, programs.join(HOME))?;
            }
            symlink(own_program(), programs.join("git"))
        };
        link().map_err(cannot_write(&programs))
    }

    /// The folder that goes first on the `PATH` of what is started here, if this worktree is private.
    pub fn private_programs(&self) -> Option<PathBuf> {
        Some(self.git_dir.join(PROGRAMS)).filter(|programs| programs.is_dir())
    }

    /// The key and the value with which git reads this worktree's own settings, here and nowhere else.
    pub fn private_setting(&self) -> (String, String) {
        let place = glob::Pattern::escape(&self.git_dir.to_string_lossy());
        (format!("includeIf.gitdir:{place}.path"), self.git_dir.join(CONFIG).display().to_string())
    }

    /// The options that have our own git ignore what is hidden here. It reads nothing else that an agent can write.
    pub(super) fn ignore_options(&self) -> Vec<OsString> {
        if self.is_primary() || self.private_programs().is_none() {
            return Vec::new();
        }
        let mut setting = OsString::from("core.excludesFile=");
        setting.push(self.git_dir.join(IGNORE));
        vec!["-c".into(), setting]
    }

    pub(super) fn write_private_settings(&self) -> Result<(), GitError> {
        let named =
            super::git(&self.root).without([PARAMETERS]).args(["config", "--path", "core.excludesFile"]);
        let home = || Some(Path::new(&inherited::variable("HOME")?).join(".config"));
        let usual = || {
            Some(inherited::variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(home)?.join("git/ignore"))
        };
        let theirs = named.answer()?.map(|path| self.root.join(path)).or_else(usual);
        self.replace_private(THEIR_IGNORE, &theirs.and_then(|path| fs::read(path).ok()).unwrap_or_default())?;
        let quoted = serde_json::Value::from(self.git_dir.join(IGNORE).to_string_lossy());
        self.replace_private(CONFIG, format!("[core]\nexcludesFile = {quoted}\n").as_bytes())?;
        self.write_ignore_list(&[])
    }

    /// Has git ignore the lines of `residue` in this worktree, in place of those that it was given before.
    pub(super) fn write_ignore_list(&self, residue: &[u8]) -> Result<(), GitError> {
        let theirs = fs::read(self.git_dir.join(THEIR_IGNORE)).unwrap_or_default();
        let placeholders = self.note(Note::Placeholders).unwrap_or_default();
        self.replace_private(IGNORE, &[&theirs, &b"\n"[..], placeholders.as_bytes(), residue].concat())
    }

    /// Writes a file of this worktree's git directory in one step, since any git may be reading it.
    pub(super) fn replace_private(&self, name: &str, bytes: &[u8]) -> Result<(), GitError> {
        let path = self.git_dir.join(name);
        if fs::read(&path).is_ok_and(|known| known == bytes) {
            return Ok(());
        }
        let replace = || {
            let mut draft = tempfile::NamedTempFile::new_in(&self.git_dir)?;
            draft.write_all(bytes)?;
            Ok(draft.persist(&path).map(drop)?)
        };
        replace().map_err(cannot_write(&path))
    }
}

/// The value of [`PARAMETERS`] that has one more setting than `earlier`.
pub fn add_parameter(earlier: &str, (key, value): &(String, String)) -> String {
    let [key, value] = [key, value].map(|text| text.replace('\'', r"'\''"));
    format!("{earlier} '{key}'='{value}'").trim_start().to_owned()
}
