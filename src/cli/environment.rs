//! Everything that is learnt from the process's environment.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::problem::Problem;
use crate::base::name::Word;
use crate::harness::Harness;
use crate::mux::{Pane, tmux};
use crate::unit::caller::Surroundings;

/// A variable's value. One that is empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    path_variable(name).map(|value| value.to_string_lossy().into_owned())
}

fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn home() -> Option<PathBuf> {
    path_variable("HOME")
}

/// `--space`, else `$LEGION_ROOT`, else the user's state directory.
pub fn hub_root(space: Option<&Path>) -> Result<PathBuf, Problem> {
    let state = || {
        path_variable("XDG_STATE_HOME")
            .filter(|dir| dir.is_absolute())
            .or(home().map(|home| home.join(".local/state")))
    };
    let root =
        space.map(Path::to_owned).or(path_variable("LEGION_ROOT")).or_else(|| Some(state()?.join("legion")));
    absolute(&root.ok_or_else(|| {
        Problem::failed("no-hub", "$HOME is not set, so there is no default hub").hint("pass --space PATH")
    })?)
}

/// `path` as it can be given to a process in another directory.
pub fn absolute(path: &Path) -> Result<PathBuf, Problem> {
    let full = std::path::absolute(path).map_err(|error| {
        Problem::failed("bad-path", format!("cannot resolve {}: {error}", path.display()))
    })?;
    if !path.components().any(|part| part == std::path::Component::ParentDir) {
        return Ok(full);
    }
    // `..` would lead through the caller's directory, which may be a worktree that goes away.
    let resolved =
        full.ancestors().find_map(|head| Some(head.canonicalize().ok()?.join(full.strip_prefix(head).ok()?)));
    Ok(resolved.map_or(full.clone(), |resolved| resolved.components().collect()))
}

pub fn surroundings() -> Surroundings {
    let harness = Harness::ALL
        .iter()
        .copied()
        .find(|harness| harness.markers().iter().any(|name| variable(name).is_some()));
    Surroundings {
        cwd: std::env::current_dir().unwrap_or_default(),
        harness,
        conversation: harness.and_then(Harness::conversation_variable).and_then(variable),
        named: variable("LEGION_UNIT"),
        pane: pane(),
        // Any one will do: a heredoc takes the input and a pager the output.
        at_terminal: std::io::stdin().is_terminal()
            || std::io::stdout().is_terminal()
            || std::io::stderr().is_terminal(),
    }
}

fn pane() -> Option<Pane> {
    tmux::pane_from_variables(&variable("TMUX")?, &variable("TMUX_PANE")?)
}

/// The program called `name` that was installed beside this one.
pub fn sibling(name: &str) -> Result<PathBuf, Problem> {
    let beside =
        std::env::current_exe().and_then(|own| own.canonicalize()).map(|own| own.with_file_name(name));
    beside.ok().filter(|path| path.is_file()).ok_or_else(|| {
        Problem::failed("not-installed", format!("{name} is not beside this program"))
            .hint("install legion and fleet into one directory")
    })
}
