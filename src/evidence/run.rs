//! Running one check: in a process group of its own, against a clock, with a log of bounded size.

use std::collections::VecDeque;
use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use super::Ending;
use crate::base::exec::Exec;
use crate::base::interrupt::Interrupt;

/// A long log keeps this much of its start and this much of its end.
const HEAD: usize = 256 << 10;
const TAIL: usize = 768 << 10;
/// How long output may go on coming after the command has ended, from a process that left its group.
const DRAIN: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

enum News {
    Output(Stream, Vec<u8>),
    Ended(Ending),
}

#[derive(Default)]
struct Log {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

/// Runs `shell` to its end, and returns how it ended and its log. Nothing that it started outlives it.
pub fn run(shell: Exec, timeout: Duration, show: &mut dyn FnMut(Stream, &[u8])) -> (Ending, Vec<u8>) {
    // The check is in another group, so a Ctrl-C meant for it arrives here.
    let interrupt = Interrupt::catch().unwrap_or_default();
    if let Some(signal) = interrupt.signal() {
        return (Ending::Killed(signal), Vec::new());
    }
    let mut shell = shell.into_command();
    let mut child = match shell.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => return (Ending::NotStarted, format!("cannot run sh: {error}\n").into()),
    };
    let group = Pid::from_child(&child);
    let (sender, news) = mpsc::sync_channel(16);
    forward(child.stdout.take(), Stream::Out, sender.clone());
    forward(child.stderr.take(), Stream::Err, sender.clone());
    std::thread::spawn(move || {
        let ending = child
            .wait()
            .ok()
            .and_then(|status| status.code().map(Ending::Exited).or(status.signal().map(Ending::Killed)));
        sender.send(News::Ended(ending.unwrap_or(Ending::NotStarted)))
    });

    let (start, mut log) = (Instant::now(), Log::default());
    let mut keep = |stream, bytes: Vec<u8>| {
        show(stream, &bytes);
        log.push(&bytes);
    };
    let ending = loop {
        match news.recv_timeout(Duration::from_millis(100)) {
            Ok(News::Ended(ending)) => break ending,
            Ok(News::Output(stream, bytes)) => keep(stream, bytes),
            Err(_) => {}
        }
        match interrupt.signal() {
            Some(signal) => break Ending::Killed(signal),
            None if start.elapsed() >= timeout => break Ending::TimedOut,
            None => {}
        }
    };
    // This ends what a check that finished left running, too.
    let _ = rustix::process::kill_process_group(group, Signal::KILL);
    let ended = Instant::now();
    while let Some(Ok(item)) = DRAIN.checked_sub(ended.elapsed()).map(|left| news.recv_timeout(left)) {
        if let News::Output(stream, bytes) = item {
            keep(stream, bytes);
        }
    }
    (ending, log.finish())
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, to: mpsc::SyncSender<News>) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && to.send(News::Output(stream, buffer[..length].to_vec())).is_ok()
        {}
    });
}

impl Log {
    fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn finish(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}
