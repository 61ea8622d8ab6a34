//! The `git` that comes first on the `PATH` in our worktrees. It is this program, under another name.
//!
//! All worktrees share the person's configuration and stash. So `git config` is made to write the worktree's
//! [own settings](super::private), and `git stash` to take only entries that were made there. All else goes to the
//! real git as it is, and so does whatever is about another repository, such as one that a test has made.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::private::{CONFIG, HOME, PROGRAMS};
use super::{Checkout, GitError};
use crate::base::inherited;
use crate::base::process::exec::Exec;

/// The options before git's verb that take a value as a word of its own.
const GLOBAL_OPTIONS: [&str; 6] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
/// No alias can have the name of one of git's own commands, so for these none is looked up.
const COMMON_VERBS: [&str; 16] = [
    "add",
    "branch",
    "cat-file",
    "checkout",
    "commit",
    "config",
    "diff",
    "init",
    "log",
    "ls-files",
    "merge",
    "remote",
    "rev-parse",
    "show",
    "stash",
    "status",
];
const SCOPES: [&str; 4] = ["--local", "--worktree", "--global", "--system"];
const WRITING_VERBS: [&str; 5] = ["set", "unset", "rename-section", "remove-section", "edit"];
const WRITING_OPTIONS: [&str; 8] = [
    "--add",
    "--unset",
    "--unset-all",
    "--replace-all",
    "--rename-section",
    "--remove-section",
    "--edit",
    "-e",
];

/// Why the real git is not run.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("git is not on the PATH")]
    NoGit,
    #[error("No stash entries found. Those that `git stash list` shows were not made in this worktree.")]
    NoOwnStash,
    #[error("all worktrees share the stash, so take only entries that you have made here, one at a time")]
    OthersStash,
    #[error(
        "all worktrees share their remotes, so those cannot be changed here; give `git fetch` a URL instead"
    )]
    Remotes,
    #[error(transparent)]
    Git(#[from] GitError),
}

/// The real git, and the arguments to give it in place of `args`.
pub fn command(mut args: Vec<OsString>) -> Result<(PathBuf, Vec<OsString>), Refused> {
    let path = inherited::variable("PATH").unwrap_or_default();
    let (ours, others): (Vec<PathBuf>, Vec<PathBuf>) =
        std::env::split_paths(&path).partition(|dir| dir.ends_with(PROGRAMS));
    let git = which::which_in("git", std::env::join_paths(others).ok(), ".").map_err(|_| Refused::NoGit)?;

    expand_alias(&git, &mut args);
    let words: Vec<String> = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let at = verb_position(&words);
    let (Some([verb, rest @ ..]), Some(git_dir)) =
        (words.get(at..), ours.first().and_then(|dir| dir.parent()))
    else {
        return Ok((git, args));
    };
    let is_our_repository = || {
        let ask = Exec::new(&git).args(&args[..at]).args([
            "rev-parse",
            "--path-format=absolute",
            "--git-common-dir",
        ]);
        let store = ask.text().ok().and_then(|store| Path::new(&store).canonicalize().ok());
        store.is_some() && store.as_deref() == git_dir.ancestors().nth(2)
    };
    match (*verb, rest) {
        ("config", _) if writes_settings(rest) => {
            let is_theirs =
                if rest.contains(&"--global") { has_their_home(git_dir) } else { is_our_repository() };
            if is_theirs {
                let file_at = at + 1 + usize::from(WRITING_VERBS.contains(&rest[0]));
                args.splice(file_at..file_at, ["--file".into(), git_dir.join(CONFIG).into()]);
                args.retain(|arg| SCOPES.iter().all(|scope| arg != scope));
            }
        }
        ("remote", ["add" | "remove" | "rm" | "rename" | "set-url" | "set-branches", ..])
            if is_our_repository() =>
        {
            return Err(Refused::Remotes);
        }
        ("stash", ["clear", ..]) if is_our_repository() => return Err(Refused::OthersStash),
        ("stash", [action @ ("pop" | "drop" | "apply" | "branch" | "show"), rest @ ..])
            if is_our_repository() =>
        {
            let own =
                worktree_of(git_dir).map(|checkout| checkout.own_stashes()).transpose()?.unwrap_or_default();
            let own: Vec<usize> = own.iter().map(|entry| entry.index).collect();
            args.extend(stash_entry(action, rest, &own)?.map(OsString::from));
        }
        _ => {}
    }
    Ok((git, args))
}

/// Puts in place of an alias what it stands for, if that is something which is looked at here.
fn expand_alias(git: &Path, args: &mut Vec<OsString>) {
    let words: Vec<&str> = args.iter().map(|arg| arg.to_str().unwrap_or_default()).collect();
    let at = verb_position(&words);
    let Some(verb) = words.get(at).filter(|verb| !COMMON_VERBS.contains(verb)) else { return };
    let meaning = Exec::new(git).args(&args[..at]).args(["config", "--get", &format!("alias.{verb}")]).text();
    let meaning =
        meaning.ok().and_then(|line| shlex::split(line.trim_start_matches("!git "))).unwrap_or_default();
    if meaning.first().is_some_and(|verb| ["config", "remote", "stash"].contains(&verb.as_str())) {
        args.splice(at..=at, meaning.into_iter().map(OsString::from));
    }
}

fn verb_position(words: &[&str]) -> usize {
    let mut at = 0;
    while let Some(option) = words.get(at).filter(|word| word.starts_with('-')) {
        at += if GLOBAL_OPTIONS.contains(option) { 2 } else { 1 };
    }
    at
}

/// Whether `git config` with `args` changes a file that it finds by itself.
fn writes_settings(args: &[&str]) -> bool {
    let names_a_file = args.iter().any(|arg| arg.starts_with("-f") || arg.starts_with("--file"));
    let reads = args.iter().any(|arg| arg.starts_with("--get")) || matches!(args, ["get" | "list", ..]);
    let takes_a_value = |at: usize| ["-t", "--type", "--default", "--comment", "--blob"].contains(&args[at]);
    let operands = (0..args.len()).filter(|at| !args[*at].starts_with("--") && !takes_a_value(*at));
    let operands = operands.filter(|at| args[*at] != "-z" && !at.checked_sub(1).is_some_and(takes_a_value));
    let says_so = args.iter().any(|arg| WRITING_OPTIONS.contains(arg)) || args.first() == Some(&"edit");
    !names_a_file && !reads && (says_so || operands.count() > 1)
}

/// The entry to add to `git stash ACTION ARGS`, if that names none. `own` are the places of the caller's entries.
fn stash_entry(action: &str, args: &[&str], own: &[usize]) -> Result<Option<String>, Refused> {
    let mut operands = args.iter().filter(|arg| !arg.starts_with('-')).skip(usize::from(action == "branch"));
    let Some(named) = operands.next() else {
        return own.first().map(|index| Some(format!("stash@{{{index}}}"))).ok_or(Refused::NoOwnStash);
    };
    let index = named.trim_start_matches("refs/").trim_start_matches("stash@{").trim_end_matches('}').parse();
    let is_harmless = ["apply", "show"].contains(&action) || index.is_ok_and(|index| own.contains(&index));
    if is_harmless { Ok(None) } else { Err(Refused::OthersStash) }
}

/// A test may give itself another home, and then its global settings are its own.
fn has_their_home(git_dir: &Path) -> bool {
    let theirs = git_dir.join(PROGRAMS).join(HOME).read_link().ok().map(OsString::from);
    theirs == inherited::variable("HOME") && inherited::variable("GIT_CONFIG_GLOBAL").is_none()
}

fn worktree_of(git_dir: &Path) -> Option<Checkout> {
    let linked = Checkout::open_repository(git_dir)?.linked();
    Checkout::open(&linked.into_iter().find(|each| each.git_dir == git_dir)?.root)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<&str> {
        line.split(' ').collect()
    }

    #[test]
    fn only_a_write_to_the_usual_files_is_redirected() {
        for line in
            ["a.b c", "--local a.b -1", "--type bool a.b true", "set a.b c", "--unset a.b", "unset a.b", "-e"]
        {
            assert!(writes_settings(&words(line)), "{line}");
        }
        for line in
            ["a.b", "-z a.b", "--type bool a.b", "--get-all a.b c", "get a.b", "-l", "-f .gitmodules a.b c"]
        {
            assert!(!writes_settings(&words(line)), "{line}");
        }
    }

    #[test]
    fn the_stash_gives_up_only_the_callers_own_entries() {
        assert_eq!(stash_entry("pop", &["--index"], &[1, 3]).unwrap().as_deref(), Some("stash@{1}"));
        assert_eq!(stash_entry("branch", &["name"], &[2]).unwrap().as_deref(), Some("stash@{2}"));
        assert_eq!(stash_entry("drop", &["stash@{3}"], &[1, 3]).unwrap(), None);
        assert_eq!(stash_entry("apply", &["0"], &[]).unwrap(), None);
        assert!(stash_entry("drop", &["0"], &[1]).is_err() && stash_entry("pop", &[], &[]).is_err());
    }
}
