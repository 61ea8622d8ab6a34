//! Waiting for a directory to change. Events are only hints: a caller watches, then scans, and
//! scans again whenever [`Watch::wait`] returns.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::index::Pointer;
use super::{HubError, files};
use crate::base::time::Time;

/// How often to look though no event came, in case one was dropped.
const RESCAN: Duration = Duration::from_secs(2);
/// How often to look when the system gives no events at all.
const POLL: Duration = Duration::from_millis(100);

/// Hints that files have arrived. It can miss some, so its user looks for itself.
pub struct Watch {
    /// Absent where the system gives no events.
    watcher: Option<RecommendedWatcher>,
    hints: Receiver<()>,
    /// Each folder, and the inode that it had.
    dirs: Vec<(PathBuf, Option<u64>)>,
}

/// Gives a [`Watch`] a hint from within its own process, which takes no file.
#[derive(Clone)]
pub struct Waker(SyncSender<()>);

impl Waker {
    /// Ends the wait that is going on, or else the next.
    pub fn wake(&self) {
        // A hint that is already waiting says the same.
        let _ = self.0.try_send(());
    }
}

impl Watch {
    /// Watches for files that arrive in `dirs`. Where that fails, the timer alone does the job.
    pub fn arrivals(dirs: &[PathBuf]) -> Self {
        Self::with_waker(dirs).0
    }

    /// A watch and a waker, for a process whose own threads have news too.
    pub fn with_waker(dirs: &[PathBuf]) -> (Self, Waker) {
        let (sender, hints) = mpsc::sync_channel(1);
        let known = dirs.iter().map(|dir| (dir.clone(), inode(dir))).collect();
        let watcher = subscribe(dirs, Waker(sender.clone())).ok();
        (Self { watcher, hints, dirs: known }, Waker(sender))
    }

    /// False once a folder has been made or replaced, since nothing is heard of the new one.
    pub fn is_whole(&self) -> bool {
        self.dirs.iter().all(|(dir, then)| inode(dir) == *then)
    }

    /// Stops watching `dir`, for a caller that is about to exit. On Linux, closing a watch that was
    /// live a moment ago often takes 10 ms.
    pub fn release(&mut self, dir: &Path) {
        if let Some(watcher) = &mut self.watcher {
            let _ = watcher.unwatch(dir);
        }
    }

    /// Returns when it is worth scanning again, or after `at_most`; false if nothing can have arrived.
    pub fn wait(&self, at_most: Duration) -> bool {
        match self.watcher.as_ref().map(|_| self.hints.recv_timeout(at_most.min(RESCAN))) {
            Some(Err(mpsc::RecvTimeoutError::Timeout)) => return false,
            Some(Ok(())) => {}
            _ => std::thread::sleep(at_most.min(POLL)),
        }
        true
    }
}

/// Wakes whoever watches the folder of `wake_file`. A watcher's timer makes up for one that is lost.
pub fn wake(wake_file: PathBuf) -> Result<(), HubError> {
    Pointer::at(wake_file).rewrite("wake")
}

/// Tells whether the files of a folder are worth reading again.
#[derive(Default)]
pub struct Changes(Option<Time>);

impl Changes {
    /// Whether a file may have come into `dir` since this was last asked.
    pub fn any_in(&mut self, dir: &Path) -> bool {
        let changed = files::modified(dir);
        // A file's time is coarse, so a recent one may stand for a change that is still to come.
        let settled = changed.filter(|at| at.age(Time::now()) > RESCAN);
        changed != std::mem::replace(&mut self.0, settled)
    }
}

fn inode(dir: &Path) -> Option<u64> {
    Some(dir.metadata().ok()?.ino())
}

fn subscribe(dirs: &[PathBuf], waker: Waker) -> notify::Result<RecommendedWatcher> {
    let hint = move |_: notify::Result<notify::Event>| waker.wake();
    // The scan itself opens files, which must not wake the scanner.
    let arrivals = Config::default().with_event_kinds(EventKindMask::CREATE | EventKindMask::MODIFY_NAME);
    let mut watcher = RecommendedWatcher::new(hint, arrivals)?;
    for dir in dirs {
        watcher.watch(dir, RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hub::{Hub, durable};

    #[test]
    fn a_waker_ends_a_wait_and_a_folder_that_was_replaced_is_noticed() {
        let (_dir, hub) = Hub::scratch();
        let dir = hub.path("watched");
        durable::create_dirs(&dir).unwrap();
        let (watch, waker) = Watch::with_waker(std::slice::from_ref(&dir));
        waker.wake();
        assert!(watch.wait(Duration::MAX) && watch.is_whole());
        durable::renew_if_empty(&dir).unwrap();
        assert!(!watch.is_whole());
    }
}
