//! Running one command: under a keeper, against a clock, with a log of bounded size and no secrets.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::Ending;
use crate::base::ends::Ends;
use crate::base::process::exec::Exec;
use crate::base::process::interrupt::Interrupt;
use crate::base::process::keeper::Keeper;
use crate::base::secrets::Masker;

/// A long log keeps this much of its start and this much of its end.
const HEAD: usize = 256 << 10;
const TAIL: usize = 768 << 10;
/// How long output may go on coming after the command has ended, from a process that was spared.
const DRAIN: Duration = Duration::from_secs(3);
/// How long a keeper may take to end a command. It needs a few seconds at most, unless it is stopped.
const ENDING: Duration = Duration::from_secs(10);

/// Which of a command's outputs some bytes came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

enum News {
    Output(Stream, Vec<u8>),
    Ended(Ending),
}

/// Runs `shell` to its end, or until `interrupt`, and returns how it ended and its log.
///
/// Nothing that it started outlives it or this program, apart from units that it spawned. Its standard
/// input is empty. From the first call on, this program only notes an [`Interrupt`].
pub(super) fn run_until(
    interrupt: Option<&Interrupt>,
    shell: Exec,
    timeout: Duration,
    show: &mut dyn FnMut(Stream, &[u8]),
) -> (Ending, Vec<u8>) {
    // The check is in another group, so a Ctrl-C meant for it arrives here.
    let caught = Interrupt::catch().unwrap_or_default();
    let interrupt = interrupt.unwrap_or(&caught);
    if let Some(signal) = interrupt.signal() {
        return (Ending::Killed(signal), Vec::new());
    }
    log::debug!("running {shell}");
    let (mut keeper, lifeline) = match Keeper::start(shell) {
        Ok(started) => started,
        Err(error) => return (Ending::NotStarted, format!("cannot run the command: {error}\n").into()),
    };
    let (sender, news) = mpsc::sync_channel(16);
    forward(keeper.child.stdout.take(), Stream::Out, sender.clone());
    forward(keeper.child.stderr.take(), Stream::Err, sender.clone());
    std::thread::spawn(move || {
        let status = keeper.wait();
        let ending = status
            .and_then(|status| status.code().map(Ending::Exited).or(status.signal().map(Ending::Killed)));
        sender.send(News::Ended(ending.unwrap_or(Ending::NotStarted)))
    });

    let (start, mut log) = (Instant::now(), Ends::keeping(HEAD, TAIL));
    // Passes output on until the command has ended, for at most `patience`.
    let mut follow = |patience: Duration| {
        let since = Instant::now();
        loop {
            match news.recv_timeout(patience.checked_sub(since.elapsed())?).ok()? {
                News::Ended(ending) => return Some(ending),
                News::Output(stream, bytes) => {
                    show(stream, &bytes);
                    log.push(&bytes);
                }
            }
        }
    };
    let ending = loop {
        if let Some(ending) = follow(Duration::from_millis(100)) {
            break ending;
        }
        let overdue = (start.elapsed() >= timeout).then_some(Ending::TimedOut);
        if let Some(ending) = interrupt.signal().map(Ending::Killed).or(overdue) {
            drop(lifeline);
            follow(ENDING);
            break ending;
        }
    };
    follow(DRAIN);
    (ending, log.finish())
}

fn forward(pipe: Option<impl Read + Send + 'static>, stream: Stream, to: mpsc::SyncSender<News>) {
    let Some(mut pipe) = pipe else { return };
    std::thread::spawn(move || {
        let (mut buffer, mut masker) = (vec![0; 64 << 10], Masker::default());
        let send = |bytes: Vec<u8>| bytes.is_empty() || to.send(News::Output(stream, bytes)).is_ok();
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && send(masker.push(&buffer[..length]))
        {}
        send(masker.finish());
    });
}
