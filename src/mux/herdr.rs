//! The herdr backend. It is tested against recorded replies, and not against herdr itself.

use std::path::Path;

use serde_json::Value;

use super::{Backend, Focus, Glance, Mux, MuxError, Opening, Pane, Placement, Program};
use crate::base::process::Liveness;
use crate::base::process::exec::{Exec, ExecError};
use crate::base::text::quoted;

pub(super) struct Herdr;

const PROGRAM: Program = Program {
    version_flag: "--version",
    oldest: (0, 8),
    pane_variables: &["HERDR_ENV", "HERDR_PANE_ID"],
    other_variables: &["HERDR_SOCKET_PATH", "HERDR_TAB_ID", "HERDR_WORKSPACE_ID"],
    tells_generation: false,
};

fn client(socket: Option<&Path>) -> Exec {
    socket.into_iter().fold(Exec::new("herdr").within(super::TIMEOUT), |herdr, socket| {
        herdr.env("HERDR_SOCKET_PATH", socket)
    })
}

fn result(call: Exec) -> Result<Value, MuxError> {
    let answer = call.text()?;
    let parsed = serde_json::from_str::<Value>(&answer)
        .ok()
        .and_then(|mut reply| reply.get_mut("result").map(Value::take));
    parsed.ok_or(MuxError::Unreadable { mux: Mux::Herdr, answer })
}

fn field(object: &Value, key: &str) -> Result<String, MuxError> {
    object[key]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| MuxError::Unreadable { mux: Mux::Herdr, answer: object.to_string() })
}

/// What herdr says of the pane. Only `pane_not_found`, or another terminal in it, means gone.
fn describe(pane: &Pane) -> Result<Value, MuxError> {
    let gone = || MuxError::Gone(pane.id.clone());
    match result(client(pane.socket.as_deref()).args(["pane", "get", &pane.id])) {
        Err(MuxError::Exec(ExecError::Failed { said, .. })) if said.contains("\"pane_not_found\"") => {
            Err(gone())
        }
        Ok(found)
            if !pane.generation.is_empty() && field(&found["pane"], "terminal_id")? != pane.generation =>
        {
            Err(gone())
        }
        other => Ok(other?["pane"].clone()),
    }
}

fn verified(pane: &Pane) -> Result<Exec, MuxError> {
    describe(pane)?;
    Ok(client(pane.socket.as_deref()))
}

/// The other sources can come back empty for a pane that is mostly blank.
fn visible(herdr: Exec, pane: &Pane) -> Result<String, MuxError> {
    Ok(herdr.args(["pane", "read", &pane.id, "--source", "visible"]).text()?)
}

impl Backend for Herdr {
    fn program(&self) -> Option<&'static Program> {
        Some(&PROGRAM)
    }

    /// Which terminal is in it remains to be asked.
    fn pane_from(&self, variable: &dyn Fn(&str) -> Option<String>) -> Option<Pane> {
        let id = variable("HERDR_PANE_ID").filter(|id| id.starts_with(char::is_alphanumeric))?;
        let socket = variable("HERDR_SOCKET_PATH").map(Into::into);
        Some(Pane { mux: Mux::Herdr, id, socket, generation: String::new(), server: None })
    }

    fn open(&self, opening: &Opening) -> Result<Pane, MuxError> {
        let socket = opening.beside.and_then(|pane| pane.socket.clone());
        let herdr = || client(socket.as_deref());
        let create = match (opening.beside, opening.placement) {
            (None, _) | (_, Placement::Workspace) => {
                herdr().args(["workspace", "create", "--label", opening.title])
            }
            (Some(beside), Placement::Tab) => {
                let workspace = field(&describe(beside)?, "workspace_id")?;
                herdr().args(["tab", "create", "--workspace", &workspace, "--label", opening.title])
            }
            (Some(beside), Placement::Right) => {
                herdr().args(["pane", "split", &beside.id, "--direction", "right"])
            }
            (Some(beside), Placement::Down) => {
                herdr().args(["pane", "split", &beside.id, "--direction", "down"])
            }
        };
        let made = result(create.arg("--cwd").arg(opening.cwd).arg("--no-focus"))?;
        let made = made.get("root_pane").unwrap_or(&made["pane"]);
        let pane = Pane {
            mux: Mux::Herdr,
            id: field(made, "pane_id")?,
            socket: socket.clone(),
            generation: field(made, "terminal_id")?,
            server: None,
        };
        // A new pane always opens a shell, so the launcher has to be typed, to take its place.
        let words: Vec<String> = opening.argv.iter().map(|word| quoted(&word.to_string_lossy())).collect();
        let typed = herdr().args(["pane", "run", &pane.id, &format!("exec {}", words.join(" "))]).run();
        typed.inspect_err(|_| drop(self.close(&pane)))?;
        Ok(pane)
    }

    fn pin(&self, pane: &Pane) -> Option<Pane> {
        Some(Pane { generation: field(&describe(pane).ok()?, "terminal_id").ok()?, ..pane.clone() })
    }

    fn probe(&self, pane: &Pane) -> Liveness {
        match describe(pane) {
            Ok(_) => Liveness::Alive,
            Err(MuxError::Gone(_)) => Liveness::Dead,
            Err(_) => Liveness::Unknown,
        }
    }

    fn read(&self, pane: &Pane, _history: usize) -> Result<String, MuxError> {
        visible(verified(pane)?, pane)
    }

    fn glance(&self, pane: &Pane) -> Result<Glance, MuxError> {
        let about = describe(pane)?;
        let text = visible(client(pane.socket.as_deref()), pane)?;
        let prompting = super::ends_like_a_prompt(&text);
        Ok(Glance {
            text,
            ungreyed: None,
            prompting,
            at_shell: about["agent"].is_null(),
            blocked: about["agent_status"] == "blocked",
        })
    }

    fn focus(&self, pane: &Pane, _from: Option<&Pane>) -> Result<Focus, MuxError> {
        let (about, herdr) = (describe(pane)?, || client(pane.socket.as_deref()));
        herdr().args(["workspace", "focus", &field(&about, "workspace_id")?]).run()?;
        herdr().args(["tab", "focus", &field(&about, "tab_id")?]).run()?;
        // Within a tab, herdr can focus only a pane in which it sees an agent.
        if about["agent"].is_string() {
            herdr().args(["agent", "focus", &pane.id]).run()?;
        }
        Ok(Focus::Moved)
    }

    fn paste(&self, pane: &Pane, text: &str) -> Result<(), MuxError> {
        Ok(verified(pane)?.args(["pane", "send-text", &pane.id, text]).run()?)
    }

    fn enter(&self, pane: &Pane) -> Result<(), MuxError> {
        Ok(verified(pane)?.args(["pane", "send-keys", &pane.id, "enter"]).run()?)
    }

    fn close(&self, pane: &Pane) -> Result<(), MuxError> {
        let closed = verified(pane).and_then(|herdr| Ok(herdr.args(["pane", "close", &pane.id]).run()?));
        closed.or_else(|error| (self.probe(pane) == Liveness::Dead).then_some(()).ok_or(error))
    }
}
