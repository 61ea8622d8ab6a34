//! What a landing does on threads: checking a batch, and finding whose fault a failure is.

use std::sync::mpsc;
use std::thread::Scope;
use std::time::Duration;

use super::blame::Verdict;
use super::checking::Subject;
use super::queue::BatchId;
use super::{Checks, Failure, LandError, Lander, Progress, QueueItem, Target};
use crate::base::process::interrupt::Interrupt;
use crate::checks::{Priority, Urgency};
use crate::git::Commit;
use crate::worktree::Scratch;

/// How soon a landing notices new items, and an interrupt.
const HEED: Duration = Duration::from_millis(20);

/// What a thread has to tell.
pub(super) enum News<'h> {
    Progress(Progress),
    Checked(BatchId, Scratch<'h>, Result<Option<Failure>, LandError>),
    Judged(usize, Option<Scratch<'h>>, Result<Verdict, LandError>),
}

/// One thread's work. It is called off when this is dropped.
pub(super) struct Job {
    interrupt: Interrupt,
    urgency: Urgency,
}

pub(super) struct Jobs<'s, 'e, 'h> {
    threads: &'s Scope<'s, 'e>,
    sender: mpsc::Sender<News<'h>>,
    news: mpsc::Receiver<News<'h>>,
    verdicts: Vec<Job>,
}

impl Job {
    fn of(worker: &Lander) -> Self {
        Self { interrupt: worker.interrupt.clone(), urgency: worker.urgency.clone() }
    }

    /// Its batch is now the next to land.
    pub fn end_speculation(&self) {
        self.urgency.set(Priority::Landing);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.interrupt.set_called_off(true);
    }
}

impl<'s, 'e, 'h: 's> Jobs<'s, 'e, 'h> {
    pub fn new(threads: &'s Scope<'s, 'e>) -> Self {
        let (sender, news) = mpsc::channel();
        Self { threads, sender, news, verdicts: Vec::new() }
    }

    /// What a thread has told already.
    pub fn ready(&self) -> Option<News<'h>> {
        self.news.try_recv().ok()
    }

    /// Waits a moment for a thread to have something to tell.
    pub fn next(&self) -> Option<News<'h>> {
        self.news.recv_timeout(HEED).ok()
    }

    /// Runs `checks` in `scratch`, which holds `head`: the target at `base`, with the commits of `work`.
    pub fn check(
        &self,
        lander: &Lander<'h>,
        id: BatchId,
        scratch: Scratch<'h>,
        (base, head, work): (Commit, Commit, Vec<Commit>),
        checks: Checks,
        is_speculative: bool,
    ) -> Result<Job, LandError> {
        let (worker, sender) = (lander.twin()?, self.sender.clone());
        worker.urgency.set(if is_speculative { Priority::Speculation } else { Priority::Landing });
        let job = Job::of(&worker);
        self.threads.spawn(move || {
            let subject = Subject::Change { base: &base, work: &work.iter().collect::<Vec<_>>() };
            let watcher = |progress| drop(sender.send(News::Progress(progress)));
            let outcome = worker.check_batch(&scratch.checkout, (&head, subject), &checks, &watcher);
            drop(sender.send(News::Checked(id, scratch, outcome)));
        });
        Ok(job)
    }

    /// Judges the failure of the item `number`. See [`Lander::blame`].
    pub fn judge(
        &mut self,
        lander: &mut Lander<'h>,
        number: usize,
        item: QueueItem,
        (target, base): (Target, Commit),
        failure: (Failure, Checks),
    ) -> Result<(), LandError> {
        let (mut worker, sender) = (lander.twin()?, self.sender.clone());
        worker.scratch = lander.scratch.take();
        self.verdicts.push(Job::of(&worker));
        self.threads.spawn(move || {
            let watcher = |progress| drop(sender.send(News::Progress(progress)));
            let verdict = worker.blame((&target, &base), &item, failure, &watcher);
            drop(sender.send(News::Judged(number, worker.scratch.take(), verdict)));
        });
        Ok(())
    }
}
