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

/// The commit that a batch has been merged into.
pub(super) struct Candidate {
    pub head: Commit,
    /// Where the target was.
    pub base: Commit,
    /// The commits of its items, and of those ahead of them.
    pub work: Vec<Commit>,
    /// Whether it is built on batches that have yet to land.
    pub is_speculative: bool,
    /// See [`Subject::Part`].
    pub is_part: bool,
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

    /// Runs `checks` in `scratch`, which holds the candidate.
    pub fn check(
        &self,
        lander: &Lander<'h>,
        id: BatchId,
        scratch: Scratch<'h>,
        Candidate { head, base, work, is_speculative, is_part }: Candidate,
        checks: Checks,
    ) -> Result<Job, LandError> {
        let (worker, sender) = (lander.twin()?, self.sender.clone());
        worker.urgency.set(if is_speculative { Priority::Speculation } else { Priority::Landing });
        let job = Job::of(&worker);
        self.threads.spawn(move || {
            let (base, work) = (&base, &work.iter().collect::<Vec<_>>());
            let subject = if is_part { Subject::Part { base, work } } else { Subject::Change { base, work } };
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
