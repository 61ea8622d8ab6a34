//! Which of the project's hooks git would run: the files in its hooks folder and, from git 2.54, those that
//! the settings name. And running those files confined, since a task can edit them and what they run.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Checkout, GitError, cannot_write};
use crate::base::process::exec::Exec;
use crate::base::process::keeper::own_program;
use crate::base::sandbox;

/// The folder of links to this program that git is given in place of the project's hooks.
const STAND_INS: &str = "legion-hooks";
/// Beside those links: the real hooks' folder and what they may write, as JSON.
const TERMS: &str = "terms.json";

pub(super) const MERGE_HOOK: &str = "pre-merge-commit";
/// The hooks that run for a commit, and can refuse it or change its message.
const COMMIT_HOOKS: [&str; 5] = ["pre-commit", MERGE_HOOK, "prepare-commit-msg", "commit-msg", "post-commit"];
/// The others that our commands can set off.
const OTHER_HOOKS: [&str; 4] = ["post-merge", "post-checkout", "post-index-change", "reference-transaction"];

/// Has `git` run no hook.
pub(super) fn unhooked(git: Exec) -> Exec {
    let off = |git: Exec, event| git.arg("-c").arg(format!("hook.{event}.enabled=false"));
    COMMIT_HOOKS.into_iter().chain(OTHER_HOOKS).fold(git.args(["-c", "core.hooksPath=/dev/null"]), off)
}

/// If this program was started as the stand-in at `link`: the words that run the real hook in a sandbox, or none
/// where the project has no such hook.
pub fn confined_hook(link: &Path) -> Option<Vec<OsString>> {
    let stand_ins = link.parent().filter(|folder| folder.ends_with(STAND_INS))?;
    let (hooks, mut writable): (PathBuf, Vec<PathBuf>) =
        serde_json::from_slice(&fs::read(stand_ins.join(TERMS)).ok()?).ok()?;
    let hook = hooks.join(link.file_name()?);
    if !is_executable(&hook) {
        return Some(Vec::new());
    }
    // Git starts a hook at the top of its worktree. The shell runs one that names no interpreter, as git does.
    writable.push(".".into());
    let command = ["sh".into(), "-c".into(), r#"exec "$0" "$@""#.into(), hook.into()];
    Some(sandbox::wrapper(&stand_ins.with_file_name("tmp"), &writable).into_iter().chain(command).collect())
}

impl Checkout {
    /// Given a list, has the project's hooks write only there, in their worktree and in git's own directory.
    /// They need all of that directory, to stash as lint-staged does.
    pub fn confining_hooks(self, writable: Option<&[PathBuf]>) -> Result<Self, GitError> {
        let Some(writable) = writable else { return Ok(self) };
        let (hooks, events) = (self.hooks_folder()?, [&COMMIT_HOOKS[..], &OTHER_HOOKS[..]].concat());
        // Those in the worktree may come with any commit, or with set-up.
        if hooks.starts_with(&self.common_dir) && !holds_any(&hooks, &events) {
            return Ok(self);
        }
        let folder = super::private_folder()?;
        let stand_ins = folder.path().join(STAND_INS);
        let writable = [writable, std::slice::from_ref(&self.common_dir)].concat();
        let fill = || {
            fs::create_dir(folder.path().join("tmp"))?;
            fs::create_dir(&stand_ins)?;
            for event in events {
                std::os::unix::fs::symlink(own_program(), stand_ins.join(event))?;
            }
            fs::write(stand_ins.join(TERMS), serde_json::to_vec(&(hooks, writable))?)
        };
        fill().map_err(cannot_write(&stand_ins))?;
        Ok(Self { confined_hooks: Some(folder), ..self })
    }

    /// The options that have git run the stand-ins, if there are any.
    pub(super) fn hook_options(&self) -> Vec<OsString> {
        let Some(folder) = &self.confined_hooks else { return Vec::new() };
        let mut setting = OsString::from("core.hooksPath=");
        setting.push(folder.path().join(STAND_INS));
        vec!["-c".into(), setting]
    }

    /// The folder of hooks that `core.hooksPath` names in each worktree, if this checkout has it and `worktree`
    /// does not. Git would run no hook there, and say nothing.
    pub fn hooks_missing_from(&self, worktree: &Checkout) -> Option<PathBuf> {
        let folder = PathBuf::from(self.library.as_ref()?.config().ok()?.get_string("core.hooksPath").ok()?);
        let is_inside = folder.is_relative() && !folder.starts_with("..") && !folder.starts_with(".git");
        (is_inside && self.root.join(&folder).is_dir() && !worktree.root.join(&folder).exists())
            .then_some(folder)
    }

    fn hooks_folder(&self) -> Result<PathBuf, GitError> {
        Ok(self.root.join(self.git().args(["rev-parse", "--git-path", "hooks"]).text()?))
    }

    /// Whether a commit made here is signed, or runs any hook.
    pub fn has_commit_hooks(&self) -> Result<bool, GitError> {
        if self.settings(r"^(commit\.gpgsign|core\.hookspath|hook\..*)$")?.is_empty() {
            return Ok(holds_any(&self.common_dir.join("hooks"), &COMMIT_HOOKS));
        }
        Ok(self.signs_commits()? || self.has_hook(&COMMIT_HOOKS)?)
    }

    /// Whether a hook may refuse a commit for its message.
    pub fn checks_messages(&self) -> Result<bool, GitError> {
        self.has_hook(&["commit-msg"])
    }

    pub(super) fn signs_commits(&self) -> Result<bool, GitError> {
        Ok(self.git().args(["config", "--type=bool", "commit.gpgsign"]).answer()?.as_deref() == Some("true"))
    }

    pub(super) fn has_hook(&self, names: &[&str]) -> Result<bool, GitError> {
        let folder = self.hooks_folder()?;
        let is_named = |line: &str| line.rsplit(' ').next().is_some_and(|event| names.contains(&event));
        Ok(holds_any(&folder, names) || self.settings(r"^hook\..*\.event$")?.lines().any(is_named))
    }

    /// A line with the key and the value of each setting whose key matches `pattern`.
    pub(super) fn settings(&self, pattern: &str) -> Result<String, GitError> {
        Ok(self.git().args(["config", "--get-regexp", pattern]).answer()?.unwrap_or_default())
    }
}

fn holds_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| is_executable(&folder.join(name)))
}

fn is_executable(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_found_wherever_git_looks_for_one() {
        for (script, found) in [
            ("git config hook.lint.event commit-msg", true),
            ("git config core.hooksPath own; mkdir own; install /dev/null own/pre-commit", true),
            ("mkdir -p .git/hooks; install /dev/null .git/hooks/post-checkout", false),
        ] {
            let dir = tempfile::tempdir().unwrap();
            // These keep the machine's own settings out of it.
            let start = "git init -q; git config commit.gpgsign false; git config core.hooksPath .git/hooks";
            Exec::shell(&format!("{start}; {script}")).dir(dir.path()).run().unwrap();
            let checkout = Checkout::open(dir.path()).unwrap();
            assert_eq!(checkout.has_commit_hooks().unwrap(), found, "{script}");
        }
    }
}
