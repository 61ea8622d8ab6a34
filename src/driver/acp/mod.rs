//! The Agent Client Protocol: JSON-RPC on the agent's standard streams, with the launcher as its client.
//!
//! A [`Link`] carries the messages and notices when the agent breaks the protocol. A [`Session`] waits
//! on it, and meanwhile follows the agent's [`calls`] and answers its requests for [`permission`]. Over
//! that, the [`handshake`] opens the session and [`turns`] gives it one prompt after another.
//!
//! We offer the agent no file system and no terminal, so it uses its own.

mod calls;
mod handshake;
mod link;
mod permission;
mod session;
mod turns;

use std::io;
use std::process::{Command, Stdio};

use agent_client_protocol_schema::v1::Error;
use link::Link;
use session::Session;

use super::{Child, Drive, Run};
use crate::base::text::clip;
use crate::harness::{Harness, Limit};
use crate::unit::events::{Event, ProtocolFault};

pub struct Acp;

/// Why a session is over.
enum End {
    /// We were asked to stop.
    Stopped,
    /// The agent exited between turns.
    Left,
    /// It has no way to go on with an earlier session.
    CannotResume,
    /// It could not even open a session.
    Limit(Limit),
    ProtocolFault(ProtocolFault),
}

impl From<ProtocolFault> for End {
    fn from(fault: ProtocolFault) -> Self {
        Self::ProtocolFault(fault)
    }
}

impl Drive for Acp {
    fn suits(&self, harness: Harness, _: bool) -> bool {
        harness == Harness::Acp
    }

    fn connect(&self, command: &mut Command) {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    }

    fn listens(&self) -> bool {
        true
    }

    fn run(&self, child: &mut Child, run: Run) -> io::Result<i32> {
        let Run { roster, unit, config, out, overseer, variable } = run;
        let mut session =
            Session::new(Link::to(child), Run { roster, unit, config, out, overseer, variable });
        // A launcher that was killed could not take its questions back.
        session.overseer.withdraw();
        let Err(end) = session.open().and_then(|()| session.converse());
        session.overseer.withdraw();
        session.report_usage(None);
        let code = session.link.close(&mut session.display)?;
        let (why, event) = match end {
            End::Stopped => return Ok(0),
            End::Left => return Ok(code),
            End::CannotResume => return Ok(1),
            End::Limit(limit) => (format!("met {limit}"), Event::Limit(limit)),
            End::ProtocolFault(fault) => (fault.to_string(), Event::Failed(fault)),
        };
        session.display.note(format_args!("the agent {why}"));
        session.emit(event);
        Ok(code.max(1))
    }
}

/// An error's message is often only "Internal error", with the rest in its data.
fn refusal(method: &str, error: &Error) -> ProtocolFault {
    let data = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
    ProtocolFault::Refused {
        method: method.to_owned(),
        message: clip(&format!("{}{data}", error.message), 400),
    }
}
