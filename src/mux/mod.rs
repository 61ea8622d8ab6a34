//! Where a unit's process runs: a pane of tmux, herdr or zellij, or nowhere but a log.
//!
//! A [`Pane`] names its server as well as its id, because servers hand out the same ids. Every
//! [`Backend`] checks that before it reads, types or closes.

mod greyed;
mod headless;
mod herdr;
mod tmux;
mod zellij;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::name::{Word, implementations, words};
use crate::base::process::exec::ExecError;
use crate::base::process::{Liveness, Process};

/// How long a multiplexer may take to answer. One that is stopped must not hang its callers.
const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);

implementations! {
    /// A kind of backend. A process that is in panes of several takes the first for its own.
    Mux,
    /// The backend of this kind.
    fn backend() -> dyn Backend {
        Tmux = "tmux" in tmux,
        Herdr = "herdr" in herdr,
        Zellij = "zellij" in zellij,
        Headless = "headless" in headless,
    }
}

/// The variables by which a process knows its pane, in any multiplexer.
pub fn pane_variables() -> impl Iterator<Item = &'static str> {
    Mux::ALL
        .iter()
        .flat_map(|mux| mux.backend().program())
        .flat_map(|program| program.pane_variables)
        .copied()
}

/// Whether a variable describes a process's terminal or pane, and so is untrue of one in another.
pub fn describes_terminal(name: &OsStr) -> bool {
    const TERMINAL: [&str; 5] = ["TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES"];
    let others =
        Mux::ALL.iter().flat_map(|mux| mux.backend().program()).flat_map(|program| program.other_variables);
    pane_variables().chain(TERMINAL).chain(others.copied()).any(|each| name == each)
}

/// The pane that a process with these variables is in.
pub fn pane_from(variable: &dyn Fn(&str) -> Option<String>) -> Option<Pane> {
    Mux::ALL.iter().find_map(|mux| mux.backend().pane_from(variable))
}

/// The facts about a multiplexer's program, whose name is its [`Mux`]'s word.
pub struct Program {
    /// The option with which it prints its version.
    pub version_flag: &'static str,
    /// The oldest version that will do, as its major and minor number.
    pub oldest: (u32, u32),
    /// What it sets to tell a process its pane. The last holds the pane's id.
    pane_variables: &'static [&'static str],
    /// What else it sets in each pane.
    other_variables: &'static [&'static str],
    /// Whether those give a pane's generation.
    tells_generation: bool,
}

words! {
    /// Where a new pane goes, seen from the caller's.
    Placement { Right = "pane:right", Down = "pane:down", Tab = "tab", Workspace = "workspace" }
}

/// What can go wrong with a multiplexer or one of its panes.
#[derive(Debug, thiserror::Error)]
pub enum MuxError {
    #[error("{0} is not installed")]
    NotInstalled(Mux),
    #[error("pane {0} is gone")]
    Gone(String),
    #[error("zellij reaches only the pane that has the focus, and {0} does not")]
    Unfocused(String),
    #[error("its pane never ran the command")]
    NeverRan,
    #[error("a headless unit has no screen or keyboard")]
    NoTerminal,
    #[error("{mux} gave an answer that cannot be read: {answer}")]
    Unreadable { mux: Mux, answer: String },
    #[error(transparent)]
    Exec(#[from] ExecError),
}

/// One pane of one server, or one headless process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub mux: Mux,
    pub id: String,
    pub socket: Option<PathBuf>,
    /// Tells this pane from a later one with the same id on the same socket.
    pub generation: String,
    /// The server, where it could be seen.
    pub server: Option<Process>,
}

impl Pane {
    /// The pane as its own variables name it. They may not give the generation.
    pub fn key(&self) -> String {
        let is_told = self.backend().program().is_none_or(|program| program.tells_generation);
        let generation = if is_told { &self.generation } else { "" };
        format!("{} {:?} {generation} {}", self.mux, self.socket, self.id)
    }

    /// Whether this recorded pane is `other`, which exists now.
    pub fn is(&self, other: &Pane) -> bool {
        let same_generation =
            || self.generation == other.generation || self.backend().probe(self) == Liveness::Alive;
        self.key() == other.key() && !self.server_is_dead() && same_generation()
    }

    /// This pane, with all that is needed to know it again; `None` if that cannot be learnt.
    pub fn pinned(&self) -> Option<Pane> {
        self.backend().pin(self)
    }

    /// Whether its server has provably ended. This asks no multiplexer.
    pub fn server_is_dead(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.probe() == Liveness::Dead)
    }

    /// The backend that can reach this pane.
    pub fn backend(&self) -> &'static dyn Backend {
        self.mux.backend()
    }
}

/// A pane to be opened.
pub struct Opening<'a> {
    /// The pane's own command: it is never typed, and no shell reads it.
    pub argv: &'a [OsString],
    pub cwd: &'a Path,
    pub title: &'a str,
    pub placement: Placement,
    /// The caller's pane, if it has one.
    pub beside: Option<&'a Pane>,
    /// Where output goes if there is no screen.
    pub log: &'a Path,
    /// Variables that must not leak into a server that this call happens to start.
    pub withhold: &'a [&'a str],
    /// The command's variables, which reach it only if there is no multiplexer in between.
    pub environment: &'a [(OsString, OsString)],
}

/// What a pane shows at this moment.
pub struct Glance {
    pub text: String,
    /// The text without its greyed words, where the multiplexer gives colours.
    pub ungreyed: Option<String>,
    /// The multiplexer takes the program in front for a shell.
    pub at_shell: bool,
    /// The cursor follows some text on its line, as it does after a prompt.
    pub prompting: bool,
    /// The multiplexer itself sees an agent waiting at a dialog.
    pub blocked: bool,
}

/// A guess at [`Glance::prompting`], for a multiplexer that does not say where the cursor is.
fn ends_like_a_prompt(screen: &str) -> bool {
    screen.trim_end().ends_with(['$', '#', '%', '>', '❯', '?', ':', ']'])
}

/// One way to run panes. The defaults are those of a backend that has no terminal.
pub trait Backend {
    /// The multiplexer behind it, if there is one.
    fn program(&self) -> Option<&'static Program> {
        None
    }

    /// Its pane that a process with these variables is in.
    fn pane_from(&self, _variable: &dyn Fn(&str) -> Option<String>) -> Option<Pane> {
        None
    }

    /// Opens a pane, leaving the focus where it is.
    fn open(&self, opening: &Opening) -> Result<Pane, MuxError>;

    /// Whether the pane is still there, and its command running.
    fn probe(&self, pane: &Pane) -> Liveness;

    /// See [`Pane::pinned`].
    fn pin(&self, pane: &Pane) -> Option<Pane> {
        Some(pane.clone())
    }

    /// The screen, and up to `history` lines that scrolled off it.
    fn read(&self, _pane: &Pane, _history: usize) -> Result<String, MuxError> {
        Err(MuxError::NoTerminal)
    }

    /// What the pane shows now.
    fn glance(&self, _pane: &Pane) -> Result<Glance, MuxError> {
        Err(MuxError::NoTerminal)
    }

    /// When a person who is looking at the pane last pressed a key.
    fn typed_at(&self, _pane: &Pane) -> Option<crate::base::time::Time> {
        None
    }

    /// Selects the pane, and brings the person at `from` to it.
    fn focus(&self, _pane: &Pane, _from: Option<&Pane>) -> Result<Focus, MuxError> {
        Err(MuxError::NoTerminal)
    }

    /// Puts one line of text in, without submitting it.
    fn paste(&self, _pane: &Pane, _text: &str) -> Result<(), MuxError> {
        Err(MuxError::NoTerminal)
    }

    /// Presses Enter.
    fn enter(&self, _pane: &Pane) -> Result<(), MuxError> {
        Err(MuxError::NoTerminal)
    }

    /// Shows a notice to whoever watches the pane, typing nothing. Returns whether anybody does.
    fn notify(&self, _pane: &Pane, _notice: &str) -> Result<bool, MuxError> {
        Err(MuxError::NoTerminal)
    }

    /// Closes the pane, if it is still there.
    fn close(&self, _pane: &Pane) -> Result<(), MuxError> {
        Ok(())
    }

    /// The last act of the pane's own process, for a multiplexer that may not notice its exit.
    fn leave(&self, _pane: &Pane) {}

    /// The command with which a person outside gets to the pane.
    fn attach_command(&self, _pane: &Pane) -> Option<Vec<String>> {
        None
    }
}

/// How a request to focus ended.
#[derive(Debug, PartialEq)]
pub enum Focus {
    Moved,
    /// The pane is selected, but the caller has still to attach.
    Selected,
}

impl Mux {
    /// Its pane called `id`, of the server that a process with these variables is in.
    pub fn pane_with_id(self, id: &str, variable: &dyn Fn(&str) -> Option<String>) -> Option<Pane> {
        let holder = *self.backend().program()?.pane_variables.last()?;
        self.backend().pane_from(&|name| if name == holder { Some(id.to_owned()) } else { variable(name) })
    }

    /// Fails unless its program is on the `PATH`.
    pub fn require_installed(self) -> Result<(), MuxError> {
        let present = self.backend().program().is_none() || which::which(self.to_string()).is_ok();
        present.then_some(()).ok_or(MuxError::NotInstalled(self))
    }
}
