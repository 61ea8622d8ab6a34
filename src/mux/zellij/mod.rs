//! The zellij backend.
//!
//! zellij's commands cannot name a pane: they act on the one that the session's first client has in
//! focus, and with no client they do nothing and succeed. So each pane that we open is a session of its
//! own, whose first client is a [`Viewer`] of ours, and the focus is checked before every use.

mod session;
mod viewer;

use std::time::Duration;

use rustix::process::Signal;
use session::{Session, cannot_start, socket_of};
use viewer::Viewer;

use super::{Backend, Focus, Glance, Mux, MuxError, Opening, Pane, Program};
use crate::base::process::{self, Liveness, Process};
use crate::base::{name, time};

/// How the name of each session that we open begins.
const OURS: &str = "legion-";
/// How long a session may take to start its pane.
const STARTUP: Duration = Duration::from_secs(30);

pub(super) struct Zellij;

const PROGRAM: Program = Program {
    version_flag: "--version",
    oldest: (0, 43),
    pane_variables: &["ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID"],
    other_variables: &[],
    tells_generation: false,
};

/// Every session numbers its panes from 0, so the id holds both.
fn pane_of(session: &str, number: u32, server: Option<Process>) -> Pane {
    let generation = server.as_ref().map(Process::mark).unwrap_or_default();
    Pane { mux: Mux::Zellij, id: format!("{session}:{number}"), socket: None, generation, server }
}

/// The name of the pane's session, and its number there.
fn parts(pane: &Pane) -> (&str, &str) {
    pane.id.rsplit_once(':').unwrap_or_default()
}

/// Whether `process` is the server of the session called `name`.
fn serves(process: &Process, name: &str) -> bool {
    socket_of(process).is_some_and(|socket| socket.ends_with(name))
}

/// zellij lists no panes, but the process of each is a child of its server, and is told the pane's number.
fn children(server: &Process) -> impl Iterator<Item = (Process, Option<String>)> {
    process::list().into_iter().filter(|each| each.parent == server.pid).map(|child| {
        let number = child.process.variable("ZELLIJ_PANE_ID");
        (child.process, number)
    })
}

/// The process that the pane was opened with. Without one, the error says whether the pane is known to be gone.
fn first_process(pane: &Pane) -> Result<Process, Liveness> {
    let server = pane.server.as_ref().ok_or(Liveness::Unknown)?;
    let mut verdict = match server.probe() {
        Liveness::Alive => Liveness::Dead,
        other => return Err(other),
    };
    for (child, number) in children(server) {
        match number {
            Some(number) if number == parts(pane).1 => return Ok(child),
            None if child.probe() != Liveness::Dead => verdict = Liveness::Unknown,
            _ => {}
        }
    }
    Err(verdict)
}

/// The pane's session, once its commands are known to reach that pane; and the command that runs there.
fn verified(pane: &Pane) -> Result<(Session, String), MuxError> {
    let session = Session::of(pane)?;
    let focus = match session.focus()? {
        // Somebody has detached the viewer.
        None if session.name.starts_with(OURS) => {
            let viewer = Viewer::attach(&session).map_err(cannot_start)?;
            viewer.settle();
            time::poll(super::TIMEOUT, || session.focus().transpose()).transpose()?
        }
        focus => focus,
    };
    match focus.filter(|focus| focus.pane.strip_prefix("terminal_") == Some(parts(pane).1)) {
        Some(focus) => Ok((session, focus.command)),
        None if Zellij.probe(pane) == Liveness::Dead => Err(MuxError::Gone(pane.id.clone())),
        None => Err(MuxError::Unfocused(pane.id.clone())),
    }
}

impl Backend for Zellij {
    fn program(&self) -> Option<&'static Program> {
        Some(&PROGRAM)
    }

    /// Which server it is of remains to be found.
    fn pane_from(&self, variable: &dyn Fn(&str) -> Option<String>) -> Option<Pane> {
        Some(pane_of(&variable("ZELLIJ_SESSION_NAME")?, variable("ZELLIJ_PANE_ID")?.parse().ok()?, None))
    }

    fn open(&self, opening: &Opening) -> Result<Pane, MuxError> {
        // The name is part of a socket's path, which must be short.
        let name = format!("{OURS}{:.14}-{:08x}", opening.title, name::random() as u32);
        let viewer = Viewer::create(&name, opening).map_err(cannot_start)?;
        let running = || {
            // There may be several for a moment, as the server forks on its way to the background.
            let servers =
                process::list().into_iter().filter(|each| each.is_mux_server && serves(&each.process, &name));
            servers.map(|each| pane_of(&name, 0, Some(each.process))).find(|pane| first_process(pane).is_ok())
        };
        let outcome = || if viewer.has_ended() { Some(None) } else { running().map(Some) };
        let pane = time::poll(STARTUP, outcome).flatten().ok_or(MuxError::NeverRan)?;
        viewer.settle();
        Ok(pane)
    }

    fn pin(&self, pane: &Pane) -> Option<Pane> {
        let (name, number) = parts(pane);
        let server = pane.server.clone().or_else(|| Process::ancestors().find(|each| serves(each, name)))?;
        Some(pane_of(name, number.parse().ok()?, Some(server)))
    }

    fn probe(&self, pane: &Pane) -> Liveness {
        first_process(pane).map_or_else(|verdict| verdict, |_| Liveness::Alive)
    }

    fn read(&self, pane: &Pane, history: usize) -> Result<String, MuxError> {
        verified(pane)?.0.screen(history > 0)
    }

    fn glance(&self, pane: &Pane) -> Result<Glance, MuxError> {
        let (session, command) = verified(pane)?;
        let text = session.screen(false)?;
        let program = command.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        Ok(Glance {
            // The dump ends with the last line that the cursor has been on.
            prompting: !(text.is_empty() || text.ends_with('\n')) || super::ends_like_a_prompt(&text),
            // zellij names no command for a shell that is running none.
            at_shell: command == "N/A" || process::is_shell(program),
            ungreyed: None,
            blocked: false,
            text,
        })
    }

    /// No command moves a client to another session, so from inside one the other is shown in a floating pane.
    fn focus(&self, pane: &Pane, from: Option<&Pane>) -> Result<Focus, MuxError> {
        let attach = self.attach_command(pane).ok_or_else(|| MuxError::Gone(pane.id.clone()))?;
        let name = parts(pane).0;
        match from.filter(|from| from.mux == Mux::Zellij).and_then(Pane::pinned) {
            Some(own) if parts(&own).0 == name => verified(pane).map(|_| Focus::Moved),
            Some(own) if name.starts_with(OURS) => {
                Session::of(&own)?.overlay(name, &attach).map(|()| Focus::Moved)
            }
            _ => Ok(Focus::Selected),
        }
    }

    fn paste(&self, pane: &Pane, text: &str) -> Result<(), MuxError> {
        let (session, _) = verified(pane)?;
        // zellij drops a bracket that comes by itself, unless the program has asked for them.
        for piece in ["\x1b[200~", text, "\x1b[201~"] {
            session.write(piece)?;
        }
        Ok(())
    }

    fn enter(&self, pane: &Pane) -> Result<(), MuxError> {
        verified(pane)?.0.write("\r")
    }

    /// The pane closes when its command ends. Any that a person has added stay.
    fn close(&self, pane: &Pane) -> Result<(), MuxError> {
        for process in first_process(pane).iter() {
            process.signal(Signal::HUP);
        }
        self.leave(pane);
        Ok(())
    }

    /// Ends a session of ours in which nothing else runs. zellij ends an empty one only when it next draws,
    /// and on a busy machine its last drawing may come before it has closed the pane.
    fn leave(&self, pane: &Pane) {
        let Ok(session) = Session::of(pane) else { return };
        let is_alone = children(&session.server).all(|(child, number)| {
            number.as_deref() == Some(parts(pane).1) || child.probe() == Liveness::Dead
        });
        if session.name.starts_with(OURS) && is_alone {
            session.end();
        }
    }

    fn attach_command(&self, pane: &Pane) -> Option<Vec<String>> {
        let Session { name, sockets, .. } = Session::of(pane).ok()?;
        let sockets = format!("{}={}", session::SOCKETS, sockets.to_str()?);
        // The person's own settings may end a session when its window is closed.
        let words = ["env", &sockets, "zellij", "attach", &name, "options", "--on-force-close", "detach"];
        Some(words.map(str::to_owned).into())
    }
}
