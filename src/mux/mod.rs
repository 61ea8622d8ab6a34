//! Where a unit's process runs: a tmux pane, or nowhere but a log.
//!
//! A [`Pane`] names its server as well as its id, because servers hand out the same ids. Every
//! [`Backend`] checks that before it reads, types or closes.

mod headless;
pub mod tmux;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::exec::ExecError;
use crate::base::name::words;
use crate::base::process::{Liveness, Process};

/// Variables by which a process knows its pane.
pub const PANE_VARIABLES: [&str; 2] = ["TMUX", "TMUX_PANE"];

words! {
    /// A kind of backend.
    Mux { Tmux = "tmux", Headless = "headless" }
}

words! {
    /// Where a new pane goes, seen from the caller's.
    Placement { Right = "pane:right", Down = "pane:down", Tab = "tab", Workspace = "workspace" }
}

#[derive(Debug, thiserror::Error)]
pub enum MuxError {
    #[error("{0} is not installed")]
    NotInstalled(Mux),
    #[error("pane {0} is gone")]
    Gone(String),
    #[error("a headless unit has no screen or keyboard")]
    NoTerminal,
    #[error("{mux} gave an answer that cannot be read: {answer}")]
    Unreadable { mux: Mux, answer: String },
    #[error(transparent)]
    Exec(#[from] ExecError),
}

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
    /// Text that two panes share only if they are the same one.
    pub fn key(&self) -> String {
        format!("{} {:?} {} {}", self.mux, self.socket, self.generation, self.id)
    }

    /// Whether this recorded pane is `other`, which exists now.
    pub fn is(&self, other: &Pane) -> bool {
        self.key() == other.key() && !self.server_is_dead()
    }

    pub fn server_is_dead(&self) -> bool {
        self.server.as_ref().is_some_and(|server| server.probe() == Liveness::Dead)
    }

    pub fn backend(&self) -> &'static dyn Backend {
        self.mux.backend()
    }
}

/// A pane to be opened.
pub struct Opening<'a> {
    /// The pane's own command: it is never typed, and no shell reads it.
    pub argv: &'a [OsString],
    pub title: &'a str,
    pub placement: Placement,
    /// The caller's pane, if it has one.
    pub beside: Option<&'a Pane>,
    /// Where output goes if there is no screen.
    pub log: &'a Path,
    /// Variables that must not leak into a server that this call happens to start.
    pub withhold: &'a [&'a str],
}

pub trait Backend {
    /// Fails if [`Backend::open`] has no chance.
    fn require_installed(&self) -> Result<(), MuxError>;
    fn open(&self, opening: &Opening) -> Result<Pane, MuxError>;
    fn probe(&self, pane: &Pane) -> Liveness;
    /// The screen, and up to `history` lines that scrolled off it.
    fn read(&self, pane: &Pane, history: usize) -> Result<String, MuxError>;
    /// Selects the pane, and brings the person at `from` to it.
    fn focus(&self, pane: &Pane, from: Option<&Pane>) -> Result<Focus, MuxError>;
    /// Types one line and Enter.
    fn type_line(&self, pane: &Pane, line: &str) -> Result<(), MuxError>;
    /// Shows a notice to whoever watches the pane, typing nothing.
    fn notify(&self, pane: &Pane, notice: &str) -> Result<(), MuxError>;
    /// Closes the pane, if it is still there.
    fn close(&self, pane: &Pane) -> Result<(), MuxError>;
    /// The command with which a person outside gets to the pane.
    fn attach_command(&self, pane: &Pane) -> Option<Vec<String>>;
}

/// How a request to focus ended.
#[derive(Debug, PartialEq)]
pub enum Focus {
    Moved,
    /// The pane is selected, but the caller has still to attach.
    Selected,
}

impl Mux {
    pub fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Tmux => &tmux::Tmux,
            Self::Headless => &headless::Headless,
        }
    }
}
