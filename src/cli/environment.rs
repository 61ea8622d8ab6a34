//! Everything that is learnt from the process's environment.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::cyberlegion;
use super::problem::Problem;
use crate::base::fault;
use crate::base::process::handover::Environment;
use crate::cli::output::Out;
use crate::harness::Harness;
use crate::harness::hooks::HookFile;
use crate::mux;
use crate::ship::ShipError;
use crate::ship::pane::LaunchContext;
use crate::unit::caller::CallerEnv;
use crate::unit::variables;

/// A variable's value. One that is empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    path_variable(name).map(|value| value.to_string_lossy().into_owned())
}

/// Every variable, for passing on.
pub fn all() -> Environment {
    std::env::vars_os().collect()
}

/// Calls `launch` with what opening a pane needs to know of this process.
pub fn launching<T>(
    env: &CallerEnv,
    launch: impl FnOnce(LaunchContext) -> Result<T, ShipError>,
) -> Result<T, Problem> {
    Ok(launch(LaunchContext { legion: &sibling("legion")?, pane: env.pane.as_ref(), environment: &all() })?)
}

/// As [`variable`], for a value that need not be text.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// This program's own command line, as it could be typed.
pub fn command_line() -> String {
    let mut words = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned());
    let program = words.next().and_then(|path| path.rsplit('/').next().map(str::to_owned));
    program
        .into_iter()
        .chain(words.map(|word| crate::base::text::quoted(&word)))
        .collect::<Vec<_>>()
        .join(" ")
}

/// In a debug build, sets up the fault that a test has asked for.
pub fn arm_fail_point() {
    fault::arm_clock(|| variable("LEGION_CLOCK").map(PathBuf::from));
    fault::arm(|| variable(fault::VARIABLE), |name| Out::new(None).warn(format!("fail point {name}")));
}

/// Sends the log to stderr if `LEGION_LOG` names a level, such as `debug`.
pub fn start_log() {
    if let Some(filter) = variable("LEGION_LOG") {
        let _ = env_logger::Builder::new().parse_filters(&filter).try_init();
    }
}

/// Whether the user and the terminal leave colour on.
pub fn allows_colour() -> bool {
    variable("NO_COLOR").is_none() && variable("TERM").as_deref() != Some("dumb")
}

/// The user's home directory.
pub fn home() -> Option<PathBuf> {
    path_variable("HOME")
}

/// Where the user's programs keep their state.
pub fn state_directory() -> Option<PathBuf> {
    path_variable("XDG_STATE_HOME")
        .filter(|dir| dir.is_absolute())
        .or(home().map(|home| home.join(".local/state")))
}

/// `--space`, else `$LEGION_ROOT` or `$CYBERLEGION_ROOT`, else the user's state directory.
pub fn hub_root(space: Option<&Path>) -> Result<PathBuf, Problem> {
    let named = || variables::ROOTS.into_iter().find_map(path_variable);
    let root = space.map(Path::to_owned).or_else(named).or_else(|| Some(state_directory()?.join("legion")));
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
    Ok(crate::hub::files::resolved(&full))
}

/// What the environment says about who is running a command, and where.
pub fn surroundings() -> CallerEnv {
    let env = hook_surroundings();
    let shares_a_daemon = env.harness.is_some_and(|harness| harness.traits().shares_a_daemon);
    CallerEnv {
        // A shared daemon runs commands with the variables of the first pane that started it.
        pane: if shares_a_daemon { None } else { env.pane },
        mux: cyberlegion::mux(),
        // Any one will do: a heredoc takes the input and a pager the output.
        at_terminal: std::io::stdin().is_terminal()
            || std::io::stdout().is_terminal()
            || std::io::stderr().is_terminal(),
        ..env
    }
}

/// What the variables say, taken at their word. A hook can check them in ways that a command cannot.
pub fn hook_surroundings() -> CallerEnv {
    let harness = Harness::agents()
        .find(|harness| harness.traits().markers.iter().any(|name| variable(name).is_some()));
    CallerEnv {
        cwd: std::env::current_dir().unwrap_or_default(),
        harness,
        conversation: harness.and_then(|harness| harness.traits().conversation_variable).and_then(variable),
        named: variable("LEGION_UNIT").or_else(|| variable("CYBERLEGION_AGENT_ID")),
        pane: mux::pane_from(&variable).or_else(cyberlegion::pane),
        ..CallerEnv::default()
    }
}

/// The user's own settings file of a harness, wherever its variables have moved that to.
pub fn user_settings(hooks: &HookFile) -> Result<PathBuf, Problem> {
    hooks
        .harness
        .traits()
        .user_file(hooks.user, &path_variable)
        .ok_or_else(|| Problem::failed("no-home", "$HOME is not set").hint("set it, or pass --dir"))
}

/// The files from which the harness that is running this hook in `cwd` has read hooks.
pub fn settings_in_force(hooks: &HookFile, cwd: &Path) -> Vec<PathBuf> {
    let named = hooks.harness.traits().project_variable.and_then(path_variable);
    let top = || cwd.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(cwd).to_owned();
    user_settings(hooks).into_iter().chain([named.unwrap_or_else(top).join(hooks.project)]).collect()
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
