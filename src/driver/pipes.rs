//! A child's output as one sequence of lines, in bounded memory, with a regular tick in between.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use super::Child;

/// Room for a picture, or for a large file that has been read.
const MAX_LINE: u64 = 32 << 20;
const TICK: Duration = Duration::from_millis(100);
/// How long to read on after an exit, when something that the child left running holds its pipes.
const LINGER: Duration = Duration::from_secs(2);

/// What comes next.
pub enum Input {
    /// A line of standard output.
    Line(String),
    /// A line of standard error.
    Aside(String),
    /// As much of an endless line, on either, as may be held.
    Overlong,
    /// Standard output has been closed.
    Closed,
    /// It is time to look at other things.
    Tick,
    /// The child has exited, and all that it wrote has been given.
    Exited(io::Result<i32>),
}

/// Reads a child that writes to pipes, on a thread for each.
pub struct Pipes<'c> {
    pub child: &'c mut Child,
    inputs: Receiver<Input>,
    ticked: Instant,
    exited: Option<Instant>,
}

impl<'c> Pipes<'c> {
    pub fn of(child: &'c mut Child) -> Self {
        // A short queue makes a child that writes faster than we read wait for us.
        let (sender, inputs) = mpsc::sync_channel(4);
        if let Some(stderr) = child.inner.stderr.take() {
            let sender = sender.clone();
            std::thread::spawn(move || forward(stderr, Input::Aside, &sender));
        }
        if let Some(stdout) = child.inner.stdout.take() {
            std::thread::spawn(move || {
                forward(stdout, Input::Line, &sender);
                let _ = sender.send(Input::Closed);
            });
        }
        Self { child, inputs, ticked: Instant::now(), exited: None }
    }

    pub fn next(&mut self) -> Input {
        let wait = TICK.saturating_sub(self.ticked.elapsed());
        let drained = match (!wait.is_zero()).then(|| self.inputs.recv_timeout(wait)) {
            Some(Ok(input)) => return input,
            Some(Err(RecvTimeoutError::Disconnected)) => {
                crate::base::time::poll(wait, || self.child.try_wait().transpose());
                true
            }
            Some(Err(RecvTimeoutError::Timeout)) | None => false,
        };
        self.ticked = Instant::now();
        match self.child.try_wait().transpose() {
            Some(code) if drained || self.exited.get_or_insert(self.ticked).elapsed() > LINGER => {
                Input::Exited(code)
            }
            _ => Input::Tick,
        }
    }
}

fn forward(pipe: impl Read, wrap: fn(String) -> Input, to: &SyncSender<Input>) {
    let mut reader = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        let input = match reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => return,
            Ok(length) if length as u64 == MAX_LINE => Input::Overlong,
            Ok(_) => wrap(String::from_utf8_lossy(line.trim_ascii_end()).into_owned()),
        };
        if to.send(input).is_err() {
            return;
        }
    }
}
