//! The tmux backend.
//!
//! tmux reads meaning into more than it seems to: `#{…}` in names and messages is a format, and an
//! argument that ends in `;` ends the command. So free text reaches it only through a buffer.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::Duration;

use super::{Backend, Focus, Glance, Mux, MuxError, Opening, Pane, Placement, Program};
use crate::base::name;
use crate::base::process::exec::{Exec, ExecError};
use crate::base::process::{self, Liveness, Process, family};
use crate::base::time::{self, Time};

/// The session that holds the units of a spawner who is not in tmux.
const SESSION: &str = "legion";
/// How long to go on trying to open a pane while sessions and servers come and go.
const RACING: Duration = Duration::from_secs(5);

pub(super) struct Tmux;

const PROGRAM: Program = Program {
    version_flag: "-V",
    oldest: (3, 1),
    pane_variables: &["TMUX", "TMUX_PANE"],
    other_variables: &[],
    tells_generation: true,
};

fn pane_of(id: &str, server_pid: &str, socket: &str) -> Option<Pane> {
    id.strip_prefix('%')?.parse::<u32>().ok()?;
    Some(Pane {
        mux: Mux::Tmux,
        id: id.to_owned(),
        socket: Some(socket.into()),
        generation: server_pid.to_owned(),
        server: Process::of(server_pid.parse().ok()?),
    })
}

/// A client of the server at `socket`, or of the user's default one.
fn client(socket: Option<&Path>) -> Exec {
    // Without `-u`, tmux replaces what is not ASCII in its answers unless the locale says UTF-8.
    let tmux = Exec::new("tmux").arg("-u").within(super::TIMEOUT);
    match socket {
        Some(socket) => tmux.arg("-S").arg(socket),
        None => tmux.without(super::pane_variables()),
    }
}

/// Expands `format` for the pane; `None` if the server answers and the pane is not there.
/// `display-message` would be shorter, but it exits 0 for a pane that does not exist.
fn describe(pane: &Pane, format: &str) -> Result<Option<String>, MuxError> {
    if pane.server_is_dead() {
        return Ok(None);
    }
    let format = format!("#{{pid}} #{{pane_id}} {format}");
    let listing = client(pane.socket.as_deref()).args(["list-panes", "-a", "-F", &format]).text()?;
    let ours = format!("{} {} ", pane.generation, pane.id);
    Ok(listing.lines().find_map(|line| line.strip_prefix(&ours)).map(str::to_owned))
}

fn require(pane: &Pane, format: &str) -> Result<String, MuxError> {
    describe(pane, format)?.ok_or_else(|| MuxError::Gone(pane.id.clone()))
}

/// A client for commands aimed at `pane`, once it is known to be the pane that was recorded.
fn verified(pane: &Pane) -> Result<Exec, MuxError> {
    require(pane, "")?;
    Ok(client(pane.socket.as_deref()))
}

/// Pasted bytes go to this pane alone, where `send-keys` would follow `synchronize-panes` and be
/// taken for commands in copy mode.
fn paste(pane: &Pane, text: &str, flags: &[&str]) -> Result<(), MuxError> {
    let buffer = format!("legion-{:x}", name::random());
    let load = ["load-buffer", "-b", &buffer, "-", ";"];
    Ok(verified(pane)?
        .args(load)
        .args(["paste-buffer", "-d", "-b", &buffer, "-t", &pane.id])
        .args(flags)
        .input(text)
        .run()?)
}

fn literal(arg: &OsStr) -> OsString {
    match arg.as_bytes().strip_suffix(b";") {
        Some(start) => OsString::from_vec([start, b"\\;"].concat()),
        None => arg.to_owned(),
    }
}

/// Runs one of the commands that make a pane in `session`, leaving the focus where it is.
fn create(opening: &Opening, session: &str, command: &[&str]) -> Result<Pane, MuxError> {
    let answer = client(opening.beside.and_then(|pane| pane.socket.as_deref()))
        .without(opening.withhold.iter().copied())
        .env(family::VARIABLE, family::INDEPENDENT)
        .args(command)
        .args(["-d", "-P", "-F", "#{pane_id} #{pid} #{socket_path}", "--"])
        .args(opening.argv.iter().map(|arg| literal(arg)))
        // Either option would end the pane once nobody is attached, which is as soon as this client leaves.
        .args([";", "set-option", "-t", session, "destroy-unattached", "off"])
        .args([";", "set-option", "-s", "exit-unattached", "off"])
        // The mark is for the server's own process, and says nothing of the panes that others open.
        .args([";", "set-environment", "-gu", family::VARIABLE])
        .text()?;
    let mut fields = answer.splitn(3, ' ');
    let mut parse = || pane_of(fields.next()?, fields.next()?, fields.next()?);
    parse().ok_or(MuxError::Unreadable { mux: Mux::Tmux, answer: answer.clone() })
}

fn new_session(opening: &Opening, name: &str) -> Result<Pane, MuxError> {
    // A detached session would otherwise be 80 by 24, too small to split or to read an agent in.
    create(
        opening,
        &format!("={name}:"),
        &["new-session", "-s", name, "-n", opening.title, "-x", "160", "-y", "48"],
    )
}

fn open_once(opening: &Opening) -> Result<Pane, MuxError> {
    let (session, pane) = match opening.beside {
        _ if opening.placement == Placement::Workspace => {
            let name = format!("{SESSION}-{}", opening.title.replace('.', "_"));
            let taken = client(opening.beside.and_then(|pane| pane.socket.as_deref())).args([
                "has-session",
                "-t",
                &format!("={name}"),
            ]);
            let suffix =
                if taken.run().is_ok() { format!("-{:x}", name::random() as u16) } else { String::new() };
            return new_session(opening, &format!("{name}{suffix}"));
        }
        Some(beside) => (format!("{}:", require(beside, "#{session_id}")?), beside.id.clone()),
        None => {
            let session = format!("={SESSION}:");
            if client(None).args(["has-session", "-t", &session]).run().is_err() {
                return new_session(opening, SESSION);
            }
            (session.clone(), session)
        }
    };
    match opening.placement {
        Placement::Right => create(opening, &session, &["split-window", "-h", "-t", &pane]),
        Placement::Down => create(opening, &session, &["split-window", "-v", "-t", &pane]),
        _ => create(opening, &session, &["new-window", "-t", &session, "-n", opening.title]),
    }
}

/// Whether the session or the server was made or ended between our two calls, or during one.
fn lost_a_race(error: &MuxError) -> bool {
    const SIGNS: [&str; 8] = [
        "duplicate session",
        "can't find",
        "no such session",
        "no current target",
        "no server running",
        "error connecting",
        "server exited",
        "lost server",
    ];
    match error {
        MuxError::Exec(ExecError::Failed { said, .. }) => SIGNS.iter().any(|sign| said.contains(sign)),
        // A server that is on its way out may let a client go without a word.
        MuxError::Unreadable { answer, .. } => answer.is_empty(),
        _ => false,
    }
}

impl Backend for Tmux {
    fn program(&self) -> Option<&'static Program> {
        Some(&PROGRAM)
    }

    fn pane_from(&self, variable: &dyn Fn(&str) -> Option<String>) -> Option<Pane> {
        let server = variable("TMUX")?;
        let mut fields = server.rsplitn(3, ',').skip(1);
        let (pid, socket) = (fields.next()?, fields.next()?);
        pane_of(&variable("TMUX_PANE")?, pid, socket)
    }

    fn open(&self, opening: &Opening) -> Result<Pane, MuxError> {
        let attempt = || match open_once(opening) {
            // The caller has outlived its own pane, and so is outside tmux now.
            Err(MuxError::Gone(_)) => open_once(&Opening { beside: None, ..*opening }),
            other => other,
        };
        let settled = || Some(attempt()).filter(|result| !result.as_ref().is_err_and(lost_a_race));
        time::poll(RACING, settled).unwrap_or_else(attempt)
    }

    fn probe(&self, pane: &Pane) -> Liveness {
        match describe(pane, "#{pane_dead}") {
            Ok(Some(dead)) if dead == "0" => Liveness::Alive,
            Ok(_) => Liveness::Dead,
            Err(_) => Liveness::Unknown,
        }
    }

    fn read(&self, pane: &Pane, history: usize) -> Result<String, MuxError> {
        let start = format!("-{}", history.min(1_000_000));
        Ok(verified(pane)?.args(["capture-pane", "-p", "-J", "-S", &start, "-t", &pane.id]).text()?)
    }

    fn focus(&self, pane: &Pane, from: Option<&Pane>) -> Result<Focus, MuxError> {
        verified(pane)?.args(["select-window", "-t", &pane.id, ";", "select-pane", "-t", &pane.id]).run()?;
        // From outside, `switch-client` would move whichever client was used last.
        let inside = from.is_some_and(|from| from.socket == pane.socket);
        let switch = || client(pane.socket.as_deref()).args(["switch-client", "-t", &pane.id]).run();
        Ok(if inside && switch().is_ok() { Focus::Moved } else { Focus::Selected })
    }

    fn glance(&self, pane: &Pane) -> Result<Glance, MuxError> {
        let gone = || MuxError::Gone(pane.id.clone());
        if pane.server_is_dead() {
            return Err(gone());
        }
        // One call, as this is made for every agent in a listing. The capture fails if the pane is missing.
        let about =
            ["display-message", "-p", "-t", &pane.id, "#{pid} #{cursor_x} #{pane_current_command}", ";"];
        let captures =
            ["capture-pane", "-p", "-t", &pane.id, ";", "capture-pane", "-e", "-p", "-t", &pane.id];
        let answer = client(pane.socket.as_deref()).args(about).args(captures).text()?;
        let (about, both) = answer.split_once('\n').unwrap_or((&answer, ""));
        let rows: Vec<_> = both.split('\n').collect();
        let (plain, coloured) = rows.split_at(rows.len() / 2);
        let about = about.strip_prefix(&format!("{} ", pane.generation));
        let (column, program) = about.and_then(|about| about.split_once(' ')).ok_or_else(gone)?;
        Ok(Glance {
            text: plain.join("\n"),
            ungreyed: Some(super::greyed::blank(&coloured.join("\n"))),
            at_shell: process::is_shell(program),
            prompting: column != "0",
            blocked: false,
        })
    }

    fn typed_at(&self, pane: &Pane) -> Option<Time> {
        let format = "#{pane_id} #{client_activity}";
        let clients = client(pane.socket.as_deref()).args(["list-clients", "-F", format]).text().ok()?;
        let times = clients.lines().filter_map(|line| line.strip_prefix(&pane.id)?.strip_prefix(' '));
        let seconds = times.filter_map(|activity| activity.parse::<i64>().ok()).max()?;
        Time::from_millis(seconds.checked_mul(1000)?)
    }

    fn paste(&self, pane: &Pane, text: &str) -> Result<(), MuxError> {
        paste(pane, text, &["-p"])
    }

    fn enter(&self, pane: &Pane) -> Result<(), MuxError> {
        paste(pane, "\r", &[])
    }

    fn notify(&self, pane: &Pane, notice: &str) -> Result<bool, MuxError> {
        let notice = notice.replace(['#', '%', ';'], "");
        // Left to itself, tmux picks the client that was used last, whichever session that shows.
        let viewers =
            verified(pane)?.args(["list-clients", "-t", &pane.id, "-F", "#{client_name}"]).text()?;
        for viewer in viewers.lines() {
            client(pane.socket.as_deref()).args(["display-message", "-c", viewer, "--", &notice]).run()?;
        }
        Ok(!viewers.is_empty())
    }

    fn close(&self, pane: &Pane) -> Result<(), MuxError> {
        let kill = || Ok(verified(pane)?.args(["kill-pane", "-t", &pane.id]).run()?);
        // The pane, and with its last pane the server, may be on the way out already.
        let gone = || matches!(describe(pane, ""), Ok(None)).then_some(());
        kill().or_else(|error| time::poll(Duration::from_secs(1), gone).ok_or(error))
    }

    fn attach_command(&self, pane: &Pane) -> Option<Vec<String>> {
        let socket = pane.socket.as_ref()?.to_str()?;
        Some(["tmux", "-S", socket, "attach", "-t", &pane.id].map(str::to_owned).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pane_from_variables(server: &str, pane: &str) -> Option<Pane> {
        Tmux.pane_from(&|name| Some(if name == "TMUX" { server } else { pane }.to_owned()))
    }

    #[test]
    fn a_socket_path_may_hold_commas() {
        let pane = pane_from_variables("/tmp/a,b/default,41,0", "%3").unwrap();
        assert_eq!(pane.socket.unwrap(), Path::new("/tmp/a,b/default"));
        assert_eq!(pane.generation, "41");
    }

    #[test]
    fn variables_that_tmux_did_not_write_name_no_pane() {
        assert_eq!(pane_from_variables("", "%3"), None);
        assert_eq!(pane_from_variables("/s,41,0", "-a"), None);
    }
}
