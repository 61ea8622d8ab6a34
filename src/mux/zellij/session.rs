//! One zellij session, and the commands that act on its focused pane.

use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Signal;

use crate::base::process::exec::{Exec, ExecError};
use crate::base::process::{Liveness, Process};
use crate::base::time;
use crate::mux::{self, Mux, MuxError, Pane, TIMEOUT};

/// The variable that tells a client where to look for servers.
pub const SOCKETS: &str = "ZELLIJ_SOCKET_DIR";
/// How long to go on asking a session that is busy with other clients.
const RACING: Duration = Duration::from_secs(5);
/// How long a dump must stay empty to be that of an empty screen.
const FILLING: Duration = Duration::from_millis(500);

/// A session that was running a moment ago.
pub struct Session {
    pub name: String,
    /// The value of [`SOCKETS`] with which it is found, whatever the caller's own variables say.
    pub sockets: PathBuf,
    pub server: Process,
}

/// What a client has in focus.
#[derive(Debug, PartialEq)]
pub struct Focused {
    /// Such as `terminal_0` or `plugin_2`.
    pub pane: String,
    pub command: String,
}

/// Where `process` listens, if it is a zellij server: `<sockets>/<version>/<session>`.
pub fn socket_of(process: &Process) -> Option<PathBuf> {
    process.command_line().into_iter().skip_while(|word| word != "--server").nth(1).map(PathBuf::from)
}

/// For a failure to prepare what zellij is run with.
pub fn cannot_start(source: std::io::Error) -> MuxError {
    ExecError::Start { program: Mux::Zellij.to_string(), source }.into()
}

impl Session {
    /// The session of `pane`, if the very server that was recorded still runs it.
    pub fn of(pane: &Pane) -> Result<Self, MuxError> {
        let found = || {
            let server = pane.server.clone().filter(|server| server.probe() == Liveness::Alive)?;
            let sockets = socket_of(&server)?.parent()?.parent()?.to_owned();
            Some(Self { name: super::parts(pane).0.to_owned(), sockets, server })
        };
        found().ok_or_else(|| MuxError::Gone(pane.id.clone()))
    }

    /// A zellij that finds this session, and does not take itself to be inside one.
    pub fn client(&self) -> Exec {
        Exec::new("zellij").without(mux::pane_variables()).env(SOCKETS, &self.sockets)
    }

    /// Runs one action, and returns what it prints.
    ///
    /// Whenever the server is done with a key or a command, it says so to every client. One that was just
    /// asking whether the session exists takes that for a no, and has then done nothing.
    fn act(&self, action: &[&str]) -> Result<String, MuxError> {
        let attempt = || {
            let zellij = self.client().within(TIMEOUT).arg(format!("--session={}", self.name));
            let answer = zellij.arg("action").args(action).text();
            if !denies_session(&answer) {
                return Some(answer.map_err(MuxError::from));
            }
            (self.server.probe() == Liveness::Dead).then(|| Err(MuxError::Gone(self.name.clone())))
        };
        let denied =
            || MuxError::Unreadable { mux: Mux::Zellij, answer: format!("no session {}", self.name) };
        time::poll(RACING, attempt).ok_or_else(denied)?
    }

    /// The pane on which its commands act; `None` if no client is attached.
    pub fn focus(&self) -> Result<Option<Focused>, MuxError> {
        // The same word from the server may let a command go before its answer.
        let ask = || {
            Some(self.act(&["list-clients"])).filter(|answer| !answer.as_ref().is_ok_and(String::is_empty))
        };
        let answer = time::poll(RACING, ask).transpose()?.unwrap_or_default();
        first_client(&answer).ok_or(MuxError::Unreadable { mux: Mux::Zellij, answer })
    }

    /// What the focused pane shows, and with `history` what scrolled off it.
    pub fn screen(&self, history: bool) -> Result<String, MuxError> {
        let folder = tempfile::tempdir().map_err(cannot_start)?;
        let file = folder.path().join("screen");
        let extent: &[&str] = if history { &["--full"] } else { &[] };
        self.act(&[&["dump-screen", &file.to_string_lossy()], extent].concat())?;
        // It is the server that makes the file and then fills it, perhaps after the command has been let go.
        let read = || std::fs::read(&file).ok();
        time::poll(RACING, read)
            .ok_or(MuxError::Unreadable { mux: Mux::Zellij, answer: "no screen".into() })?;
        let dump = time::poll(FILLING, || read().filter(|dump| !dump.is_empty())).unwrap_or_default();
        Ok(String::from_utf8_lossy(&dump).into_owned())
    }

    /// Gives `text` to the program in the focused pane, as it is.
    pub fn write(&self, text: &str) -> Result<(), MuxError> {
        self.act(&["write-chars", "--", text]).map(drop)
    }

    /// Ends it, with whatever runs there: by force if it does not answer, as every zellij command would wait for it.
    pub fn end(&self) {
        let attempt = || {
            let is_told = self.client().within(RACING).args(["kill-session", &self.name]).run().is_ok();
            (is_told || self.server.probe() == Liveness::Dead).then_some(())
        };
        if time::poll(RACING, attempt).is_none() {
            self.server.signal(Signal::KILL);
        }
    }

    /// Runs `argv` in a floating pane that covers the others, until it ends or is closed.
    pub fn overlay(&self, title: &str, argv: &[String]) -> Result<(), MuxError> {
        let pane = ["new-pane", "--floating", "--close-on-exit", "--name", title];
        let whole = ["--x=0", "--y=0", "--width=100%", "--height=100%", "--"];
        let words = pane.into_iter().chain(whole).chain(argv.iter().map(String::as_str));
        self.act(&words.collect::<Vec<_>>()).map(drop)
    }
}

/// Whether zellij found no such session. If it finds several others, it lists them and succeeds.
fn denies_session(answer: &Result<String, ExecError>) -> bool {
    match answer {
        Ok(printed) => printed.lines().next().is_some_and(|first| first.contains(" [Created ")),
        Err(ExecError::Failed { said, .. }) => {
            said.contains("not found") || said.contains("no active session")
        }
        Err(_) => false,
    }
}

/// The row with the lowest id, if `listing` is one of clients at all.
fn first_client(listing: &str) -> Option<Option<Focused>> {
    let row = |line: &str| {
        let (id, rest) = line.split_once(' ')?;
        let (pane, command) = rest.trim_start().split_once(' ')?;
        Some((id.parse::<u16>().ok()?, Focused { pane: pane.to_owned(), command: command.trim().to_owned() }))
    };
    let rows = listing.strip_prefix("CLIENT_ID")?.lines().filter_map(row);
    Some(rows.min_by_key(|(id, _)| *id).map(|(_, focused)| focused))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_other_sessions_is_no_success() {
        assert!(denies_session(&Ok("\x1b[32;1mother\x1b[m [Created \x1b[35;1m4s\x1b[m ago] ".into())));
        assert!(!denies_session(&Ok(String::new())));
        assert!(!denies_session(&Ok("CLIENT_ID\n1 terminal_0 echo [Created 4s ago]".into())));
    }

    #[test]
    fn the_client_with_the_lowest_id_decides_and_another_answer_is_not_taken_for_none() {
        let head = "CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND";
        let listing =
            format!("{head}\n10        terminal_0     N/A   \n2         plugin_3       zellij:about x");
        let expected = Focused { pane: "plugin_3".into(), command: "zellij:about x".into() };
        assert_eq!(first_client(&listing), Some(Some(expected)));
        assert_eq!(first_client(head), Some(None));
        assert_eq!(first_client("There is no active session!"), None);
    }
}
