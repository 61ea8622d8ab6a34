//! JSON-RPC with one child process, a message to a line.

use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use agent_client_protocol_schema::v1::{Error, JsonRpcMessage, Notification, Request, RequestId, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text::clip;
use crate::driver::Child;
use crate::driver::display::Display;
use crate::driver::pipes::{Input, Pipes};
use crate::unit::events::ProtocolFault;

/// An agent floods if it gets this many bytes ahead of [`FLOW`]. A noisy build does not come near.
const BURST: f64 = (256 << 20) as f64;
/// Bytes in a second.
const FLOW: f64 = (4 << 20) as f64;
/// What a line counts for besides its bytes, so that a thousand a second are the most that can go on.
const PER_LINE: usize = 4 << 10;
/// How long an agent gets to exit once its input is closed.
const PARTING: Duration = Duration::from_secs(1);

/// The result or the error with which a request is answered.
pub type Answer = Result<Value, Error>;

/// What the agent has done.
pub enum Incoming {
    Request {
        id: RequestId,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    Response {
        id: RequestId,
        outcome: Answer,
    },
    /// Nothing, for a moment.
    Nothing,
    /// It will write no more.
    Gone,
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Error>,
}

/// Our end of the connection to an agent.
pub struct Link<'c> {
    pipes: Pipes<'c>,
    /// To the thread that writes, so that an agent that reads nothing cannot block us.
    outbox: Option<Sender<Vec<u8>>>,
    requests: i64,
    /// How far the agent was ahead of [`FLOW`], and when.
    backlog: (f64, Instant),
}

impl<'c> Link<'c> {
    pub fn to(child: &'c mut Child) -> Self {
        let (outbox, lines) = mpsc::channel::<Vec<u8>>();
        if let Some(mut stdin) = child.inner.stdin.take() {
            std::thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(&line)));
        }
        Self { pipes: Pipes::of(child), outbox: Some(outbox), requests: 0, backlog: (0.0, Instant::now()) }
    }

    /// Returns the id that the response will have.
    pub fn request(&mut self, method: &str, params: impl Serialize) -> RequestId {
        self.requests += 1;
        let id = RequestId::Number(self.requests);
        self.send(Request { id: id.clone(), method: method.into(), params: Some(params) });
        id
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(Notification { method: method.into(), params: Some(params) });
    }

    pub fn respond<T: Serialize>(&self, id: RequestId, outcome: Result<T, Error>) {
        self.send(Response::new(id, outcome));
    }

    /// Waits a moment for the next message. What comes on standard error goes to `display`.
    pub fn hear(&mut self, display: &mut Display) -> Result<Incoming, ProtocolFault> {
        loop {
            match self.pipes.next() {
                Input::Line(line) => {
                    self.meter(&line)?;
                    if !line.is_empty() {
                        return parse(&line).ok_or_else(|| ProtocolFault::NotJson { line: clip(&line, 200) });
                    }
                }
                Input::Aside(line) => {
                    self.meter(&line)?;
                    display.line(&line);
                }
                Input::Overlong => return Err(ProtocolFault::Flooded),
                Input::Tick => return Ok(Incoming::Nothing),
                Input::Closed | Input::Exited(_) => return Ok(Incoming::Gone),
            }
        }
    }

    /// Closes the agent's input, and returns its exit code; 0 if it stays, for the launcher to kill.
    pub fn close(&mut self, display: &mut Display) -> io::Result<i32> {
        self.outbox = None;
        let closed = Instant::now();
        loop {
            match self.pipes.next() {
                Input::Exited(code) => return code,
                Input::Aside(line) if self.meter(&line).is_ok() => display.line(&line),
                Input::Tick if closed.elapsed() > PARTING => {
                    return Ok(self.pipes.child.try_wait()?.unwrap_or(0));
                }
                _ => {}
            }
        }
    }

    fn send(&self, message: impl Serialize) {
        if let (Some(outbox), Ok(mut line)) =
            (&self.outbox, serde_json::to_vec(&JsonRpcMessage::wrap(message)))
        {
            line.push(b'\n');
            // If the agent has closed its input, its silence or its exit will tell.
            let _ = outbox.send(line);
        }
    }

    fn meter(&mut self, line: &str) -> Result<(), ProtocolFault> {
        let (ahead, then) = self.backlog;
        let ahead = (ahead - FLOW * then.elapsed().as_secs_f64()).max(0.0) + (line.len() + PER_LINE) as f64;
        self.backlog = (ahead, Instant::now());
        if ahead > BURST { Err(ProtocolFault::Flooded) } else { Ok(()) }
    }
}

fn parse(line: &str) -> Option<Incoming> {
    let Envelope { id, method, params, result, error } = serde_json::from_str(line).ok()?;
    Some(match (id, method) {
        (Some(id), Some(method)) => Incoming::Request { id, method, params },
        (None, Some(method)) => Incoming::Notification { method, params },
        (None, None) => Incoming::Response { id: RequestId::Null, outcome: Err(error?) },
        (Some(id), None) => Incoming::Response { id, outcome: error.map_or(Ok(result), Err) },
    })
}
