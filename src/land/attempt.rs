//! One landing, from its first batch to its last. Its caller takes each step, and so can add items, record an outcome, or
//! call a batch back, before the next.
//!
//! Batches are built here, one on top of the other. Each is then checked on a thread, in a scratch worktree of its own.

use std::collections::HashMap;
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::batch::Merged;
use super::blame::Verdict;
use super::jobs::{Candidate, Job, Jobs, News};
use super::queue::{BatchId, Queue};
use super::retry::Retries;
use super::{
    Checks, Failure, Hold, LandError, Lander, Outcome, Progress, QueueItem, Target, Watcher, carried,
    contains, race, tip,
};
use crate::base::sync::lock;
use crate::checks::Ruling;
use crate::git::{Advance, Checkout, Commit};
use crate::hub::lock::Lock;
use crate::team::Halt;
use crate::worktree::Scratch;

/// How often in a row the target may move under a batch before the landing gives up.
const REBUILDS: usize = 10;
/// The longest that an item waits for others to share its batch, while there are places to spare.
const LONGEST_GATHER: Duration = Duration::from_secs(60);

/// For how many check runs' time an item waits for others while every place is in demand.
const CROWDED_GATHER: u32 = 5;

/// How often to look whether the person's git command has ended.
const BUSY_PAUSE: Duration = Duration::from_millis(200);

/// Whether more items are about to join a landing.
#[derive(Clone, Copy, Default)]
pub enum Outlook {
    #[default]
    Nothing,
    Soon,
    /// They are waiting for places, so that a check run for a small batch would hold them all up.
    Crowded,
}

/// A landing that is under way. It knows each item by the order in which it was added.
pub struct Attempt<'s, 'e, 'h> {
    lander: &'s mut Lander<'h>,
    target: Target,
    /// The items as they were given, and as they are to be merged.
    given: Vec<QueueItem>,
    items: Vec<QueueItem>,
    queue: Queue,
    jobs: Jobs<'s, 'e, 'h>,
    trials: HashMap<BatchId, Trial<'h>>,
    watcher: Watcher<'s>,
    /// Where the target is, unless somebody else has moved it.
    tip: Commit,
    landed: Vec<usize>,
    /// The outcomes that the caller has yet to take.
    outcomes: Vec<(usize, Outcome)>,
    /// Why nothing more can land, through no item's fault, and the log that shows it.
    pub halt: Option<(Halt, String)>,
    /// Since when items have been waiting for a batch.
    waiting_since: Option<Instant>,
    rebuilds: usize,
    retries: Retries,
    /// The item with which set-up or a hook has failed once, while it did not without.
    suspect: Option<usize>,
    _turn: Lock,
}

/// What there is of a batch that the queue has started.
struct Trial<'h> {
    merged: Vec<Merged>,
    job: Job,
    /// Whether it was built on batches that had yet to land.
    was_speculative: bool,
    failure: Option<Failure>,
    /// Its worktree, if the real commits are still to be made there.
    scratch: Option<Scratch<'h>>,
}

/// Items that have passed together, and wait only for the target to move.
pub struct Batch {
    pub items: Vec<usize>,
    merged: Vec<Merged>,
}

/// What is to be done with an item whose turn has come.
enum Standing {
    Merge,
    /// It depends on what becomes of the batches ahead of it.
    Later,
    Settled,
}

impl<'s, 'e, 'h: 's> Attempt<'s, 'e, 'h> {
    /// Waits for its turn at `target`.
    pub fn begin(
        lander: &'s mut Lander<'h>,
        target: Target,
        threads: &'s Scope<'s, 'e>,
        watcher: Watcher<'s>,
    ) -> Result<Self, LandError> {
        lander.refuse_leaks()?;
        let turn = lander.take_turn(&target, watcher)?;
        lock(&lander.shared).suspects.clear();
        Ok(Self {
            tip: tip(&lander.repository, &target.branch)?,
            queue: Queue::new(lander.depth, lander.places()),
            lander,
            target,
            given: Vec::new(),
            items: Vec::new(),
            jobs: Jobs::new(threads),
            trials: HashMap::new(),
            watcher,
            landed: Vec::new(),
            outcomes: Vec::new(),
            halt: None,
            waiting_since: None,
            rebuilds: 0,
            retries: Retries::new(),
            suspect: None,
            _turn: turn,
        })
    }

    /// Queues `items`.
    pub fn add(&mut self, mut items: Vec<QueueItem>) -> Result<(), LandError> {
        if items.is_empty() {
            return Ok(());
        }
        if self.queue.batches().is_empty() {
            self.tip = self.real_tip()?;
        }
        for item in &mut items {
            item.note_revert(&self.lander.repository, &self.tip)?;
        }
        self.given.extend(items.iter().cloned());
        super::interleaved::join(&self.lander.repository, &mut items);
        let first = self.items.len();
        self.items.extend(items);
        self.lander.enqueue(&mut self.queue, &self.items, first);
        Ok(())
    }

    /// The item of that number.
    pub fn item(&self, number: usize) -> &QueueItem {
        &self.given[number]
    }

    /// Whether every item has its outcome.
    pub fn is_over(&self) -> bool {
        self.halt.is_some() || self.queue.is_empty()
    }

    /// What has become of items since the last call.
    pub fn take_outcomes(&mut self) -> Vec<(usize, Outcome)> {
        std::mem::take(&mut self.outcomes)
    }

    /// Does the next thing that is due, or waits a moment for one. Returns a batch if that can land now.
    pub fn step(&mut self, outlook: Outlook) -> Result<Option<Batch>, LandError> {
        if self.lander.interrupt.came() {
            return Err(LandError::Interrupted);
        }
        self.trials.retain(|id, _| self.queue.batches().iter().any(|batch| batch.id == *id));
        let first = self.queue.batches().front().cloned();
        match first.as_ref().and_then(|batch| Some((self.trials.get_mut(&batch.id)?, batch))) {
            Some((trial, batch)) if batch.is_green.is_none() => trial.job.end_speculation(),
            Some((_, batch))
                if batch.is_green == Some(true) && self.lander.is_target_busy(&self.target.branch) =>
            {
                (self.watcher)(Progress::Busy);
                std::thread::sleep(BUSY_PAUSE);
                return Ok(None);
            }
            Some((_, batch)) => return self.conclude(batch.id, &batch.items),
            None => {}
        }
        // Building a batch takes time, and while items keep coming there is always another to build.
        if let Some(news) = self.jobs.ready() {
            self.take(news)?;
        } else if self.is_time_to_start(outlook) {
            self.start_batch()?;
        } else if let Some(news) = self.jobs.next() {
            self.take(news)?;
        }
        Ok(None)
    }

    /// Moves the target to `batch`, unless somebody else has moved it since that was built.
    pub fn advance(&mut self, Batch { items, merged }: Batch) -> Result<(), LandError> {
        let head = merged.last().map_or(&self.tip, |last| &last.head).clone();
        let Some(advance) = self.move_target(&items, &head)? else { return Ok(()) };
        match advance {
            Advance::Done => {
                let content = || self.lander.repository.content_of(&head).ok();
                self.lander.roster.hub.ok_or_warn(self.lander.history().note_landed(content));
                self.queue.landed();
                (self.tip, self.rebuilds, self.retries) = (head, 0, Retries::new());
                self.landed.extend(&items);
                for (number, Merged { head, resolved }) in items.into_iter().zip(merged) {
                    let is_a_mark = self.items[number].is_unchanged;
                    self.outcomes.push((
                        number,
                        if is_a_mark { Outcome::Unchanged } else { Outcome::Landed(head, resolved) },
                    ));
                }
            }
            Advance::Moved => self.note_moved()?,
            Advance::Refused(..) if self.lander.is_target_busy(&self.target.branch) => self.queue.restart(),
            Advance::Refused(root, said) => self.stop((
                Halt::CheckedOut { target: self.target.branch.clone(), root, said: said.clone() },
                said,
            )),
        }
        Ok(())
    }

    /// `None` if the person's uncommitted edits are in the way of some of `numbers`. In a run, only those are held.
    fn move_target(&mut self, numbers: &[usize], head: &Commit) -> Result<Option<Advance>, LandError> {
        let advance = self.lander.repository.advance(&self.target.branch, &self.tip, head)?;
        let holder = match &advance {
            Advance::Refused(root, _) if !self.lander.is_target_busy(&self.target.branch) => {
                Checkout::open(root)
            }
            _ => None,
        };
        let Some(holder) = holder else { return Ok(Some(advance)) };
        let (edits, mut blocked) = (holder.changes()?, Vec::new());
        for number in numbers {
            let files = self.lander.in_the_way(&self.items[*number], (&holder, &edits))?;
            blocked.extend((!files.is_empty()).then_some((*number, files)));
        }
        if blocked.is_empty() {
            let items: Vec<_> = numbers.iter().map(|number| &self.items[*number]).collect();
            let past = self.lander.advance_past_list(
                (&holder, &edits),
                &self.target.branch,
                (&self.tip, head),
                &items,
            )?;
            return Ok(past.or(Some(advance)));
        }
        if self.lander.run.is_none() || blocked.iter().any(|(number, _)| self.items[*number].task.is_none()) {
            return Ok(Some(advance));
        }
        for (number, files) in blocked {
            if self.queue.items().contains(&number) {
                self.hold(number, Hold::Edited(holder.root.clone(), files), String::new());
            }
        }
        Ok(None)
    }

    /// Takes `number` out of the queue, with all that depends on it.
    pub fn hold(&mut self, number: usize, hold: Hold, log: String) {
        self.outcomes.push((number, Outcome::Held(hold, log)));
        for (dependent, needed) in self.queue.hold(number) {
            self.outcomes
                .push((dependent, Outcome::Held(Hold::Behind(self.items[needed].label()), String::new())));
        }
    }

    fn real_tip(&self) -> Result<Commit, LandError> {
        tip(&self.lander.repository, &self.target.branch)
    }

    /// A batch costs a check run however few items it has, so the first waits a little for the rest.
    fn is_time_to_start(&mut self, outlook: Outlook) -> bool {
        if self.queue.next(&[]).is_none() {
            self.waiting_since = None;
            return false;
        }
        let waited = self.waiting_since.get_or_insert_with(Instant::now).elapsed();
        let pace = lock(&self.lander.shared).pace;
        let patience = match outlook {
            Outlook::Nothing => Duration::ZERO,
            Outlook::Soon => (pace / 2).min(LONGEST_GATHER),
            Outlook::Crowded => pace * CROWDED_GATHER,
        };
        !self.queue.has_room() || waited >= patience
    }

    /// Merges as many items as the queue gives, on top of the batches so far, and has them checked.
    fn start_batch(&mut self) -> Result<(), LandError> {
        let _powerless = self.lander.roster.drop_council_rights()?;
        let last = self.queue.batches().back().and_then(|batch| self.trials.get(&batch.id)?.merged.last());
        let (was_speculative, mut head) = match last {
            Some(last) => (true, last.head.clone()),
            None => (false, self.real_tip()?),
        };
        if !was_speculative {
            self.tip = head.clone();
        }
        let (mut numbers, mut merged, mut scratch) = (Vec::new(), Vec::new(), None);
        while let Some(number) = self.queue.next(&numbers) {
            let is_first = !was_speculative && numbers.is_empty();
            let outcome = match self.standing(number, &head, is_first)? {
                Standing::Settled => continue,
                Standing::Later => None,
                Standing::Merge => Some(
                    match scratch.take().map_or_else(|| self.lander.scratch_at(&head), |own| Ok(Ok(own)))? {
                        Ok(own) => self.lander.merge(
                            (&self.target, &scratch.insert(own).checkout),
                            &head,
                            &self.items[number],
                        )?,
                        Err(failure) => Err(failure),
                    },
                ),
            };
            match outcome {
                Some(Ok(one)) => {
                    head = one.head.clone();
                    numbers.push(number);
                    merged.push(one);
                }
                Some(Err(failure)) if is_first => {
                    self.lander.give_back(scratch.take());
                    return self.judge(number, failure);
                }
                // What it conflicts with may yet be held, unless that is the target itself.
                _ => match race::foresee(&self.lander.repository, &self.items[number], &self.tip) {
                    Some(fault) if outcome.is_some() && numbers.is_empty() => {
                        self.judge(number, Failure { fault, log: String::new() })?
                    }
                    _ => self.queue.put_off(number, !numbers.is_empty()),
                },
            }
        }
        let Some(scratch) = scratch.take_if(|_| !numbers.is_empty()) else {
            self.lander.give_back(scratch);
            return Ok(());
        };
        (self.watcher)(Progress::Testing(numbers.iter().map(|number| self.items[*number].label()).collect()));
        let ahead: Vec<usize> = self.queue.batches().iter().flat_map(|batch| batch.items.clone()).collect();
        let checks = self.checks_for(&numbers, &ahead);
        let work = ahead.iter().chain(&numbers).map(|number| self.items[*number].commit.clone()).collect();
        let is_part = numbers.len() > 1 && self.queue.is_splitting();
        let candidate =
            Candidate { head, base: self.tip.clone(), work, is_speculative: was_speculative, is_part };
        let id = self.queue.start(numbers);
        let job = self.jobs.check(self.lander, id, scratch, candidate, checks)?;
        self.trials.insert(id, Trial { merged, job, was_speculative, failure: None, scratch: None });
        self.waiting_since = None;
        Ok(())
    }

    /// What must pass with `numbers` merged, after the items `ahead` of them.
    fn checks_for(&self, numbers: &[usize], ahead: &[usize]) -> Checks {
        let mut checks = Checks { open: self.lander.checks.clone(), hidden: Vec::new() };
        for number in numbers {
            checks.add(&self.items[*number].own_checks());
        }
        for number in numbers {
            checks.add(&self.kept_by(*number, ahead).without(&lock(&self.lander.shared).lapsed));
        }
        checks
    }

    /// The checks of other tasks that an item must not break, with those that have landed just now or are `ahead` of it.
    fn kept_by(&self, number: usize, ahead: &[usize]) -> Checks {
        let item = &self.items[number];
        let mut kept = item.kept.clone();
        for other in self.landed.iter().chain(ahead).map(|number| &self.items[*number]) {
            if other.id.as_ref().is_none_or(|id| !item.foundations.contains(id)) {
                kept.add(&other.own_checks());
            }
        }
        kept
    }

    /// Settles an item that is not to be merged onto `head`. `is_first` is whether nothing is ahead of it.
    fn standing(&mut self, number: usize, head: &Commit, is_first: bool) -> Result<Standing, LandError> {
        let (item, repository) = (&self.items[number], &self.lander.repository);
        if let Some(hold) = self.bar(item)? {
            if !is_first && matches!(hold, Hold::Awaits(_)) {
                return Ok(Standing::Later);
            }
            self.hold(number, hold, String::new());
            return Ok(Standing::Settled);
        }
        let arrival =
            if item.was_reverted { None } else { contains::arrival(repository, &item.commit, head)? };
        let outcome = match arrival {
            None if !item.is_unchanged => return Ok(Standing::Merge),
            _ if item.is_unchanged && item.write_back.is_some() => return Ok(Standing::Merge),
            _ if !is_first => return Ok(Standing::Later),
            Some(result) if !item.is_unchanged => {
                self.landed.push(number);
                Outcome::Landed(result, Vec::new())
            }
            // A task that needed no change has nothing to merge, but its hidden checks must bear that out.
            _ => {
                let checks = Checks { open: Vec::new(), hidden: item.hidden.clone() };
                let subject = super::checking::Subject::Change { base: head, work: &[] };
                if !checks.is_empty()
                    && let Some(failure) = self.lander.test_commit(head, subject, &checks, self.watcher)?
                {
                    return self.judge(number, failure).map(|()| Standing::Settled);
                }
                Outcome::Unchanged
            }
        };
        self.queue.remove(number);
        self.outcomes.push((number, outcome));
        Ok(Standing::Settled)
    }

    /// Why `item` is not even to be tried.
    fn bar(&self, item: &QueueItem) -> Result<Option<Hold>, LandError> {
        if item.barred.is_some() {
            return Ok(item.barred.clone());
        }
        let (repository, queued) = (&self.lander.repository, self.queue.items());
        for (task, version) in &item.after {
            if queued.iter().chain(&self.landed).all(|other| self.items[*other].commit != version.commit)
                && !contains::holds(repository, &self.tip, version)?
            {
                return Ok(Some(Hold::Needs(task.clone())));
            }
        }
        Ok(carried::find(repository, (&item.commit, item.foundation.as_ref()), &item.unreviewed, &self.tip)?)
    }

    fn take(&mut self, news: News<'h>) -> Result<(), LandError> {
        match news {
            News::Progress(progress) => (self.watcher)(progress),
            News::Checked(id, scratch, outcome) => {
                let Some(trial) = self.trials.get_mut(&id) else {
                    self.lander.give_back(Some(scratch));
                    return Ok(());
                };
                trial.failure = outcome?;
                self.queue.finish(id, trial.failure.is_none());
                if trial.failure.is_none() && scratch.checkout.has_commit_hooks()? {
                    trial.scratch = Some(scratch);
                } else {
                    self.lander.give_back(Some(scratch));
                }
            }
            News::Judged(number, scratch, verdict) => {
                self.lander.give_back(scratch);
                if self.queue.items().contains(&number) {
                    self.take_verdict(number, verdict?)?;
                }
            }
        }
        Ok(())
    }

    /// Deals with the first batch, whose checks have ended.
    fn conclude(&mut self, id: BatchId, numbers: &[usize]) -> Result<Option<Batch>, LandError> {
        let Some(Trial { mut merged, was_speculative, mut failure, scratch, .. }) = self.trials.remove(&id)
        else {
            return Ok(None);
        };
        if let Some(scratch) = scratch {
            let batch: Vec<_> = numbers.iter().map(|number| &self.items[*number]).zip(&merged).collect();
            match self.lander.rebuild((&self.target, &scratch.checkout), &self.tip, &batch)? {
                Ok(heads) => {
                    merged = merged.into_iter().zip(heads).map(|(own, head)| Merged { head, ..own }).collect()
                }
                Err(in_hooks) => failure = Some(in_hooks),
            }
            self.lander.give_back(Some(scratch));
        }
        let Some(failure) = failure else { return Ok(Some(Batch { items: numbers.to_vec(), merged })) };
        if failure.fault.is_a_hang() {
            self.stop(failure.into_halt(&self.target));
            return Ok(None);
        }
        (self.watcher)(Progress::Red(numbers.iter().map(|number| self.items[*number].label()).collect()));
        self.queue.split();
        // Its tests were compared with a target that lacked the batches ahead of it, so it is tried once more.
        let is_final = !was_speculative || failure.fault.ruling().is_none();
        if let ([only], true) = (numbers, is_final) {
            self.judge(*only, failure)?;
        }
        Ok(None)
    }

    /// Has it found out whose fault `failure` is, which came with one item alone. The others go on meanwhile.
    fn judge(&mut self, number: usize, failure: Failure) -> Result<(), LandError> {
        if failure.fault.is_a_hang() {
            self.stop(failure.into_halt(&self.target));
            return Ok(());
        }
        self.queue.await_verdict(number);
        let (at, kept) = ((self.target.clone(), self.tip.clone()), self.kept_by(number, &[]));
        self.jobs.judge(self.lander, number, self.items[number].clone(), at, (failure, kept))
    }

    fn take_verdict(&mut self, number: usize, verdict: Verdict) -> Result<(), LandError> {
        self.queue.put_back(number);
        match verdict {
            _ if self.real_tip()? != self.tip => self.note_moved()?,
            Verdict::Lapsed(checks, fault) => {
                self.lander.roster.hub.warn(format!(
                    "on {} itself, {fault}; that task has landed, so its check no longer holds",
                    self.target.branch
                ));
                lock(&self.lander.shared).lapsed.add(&checks);
            }
            Verdict::Target(bare) if self.retries.wait(self.lander, &bare.fault, self.watcher)? => {
                self.suspect = None
            }
            Verdict::Target(bare) => self.stop(bare.into_halt(&self.target)),
            // Whatever was down may have come back between the two.
            Verdict::Item(failure, _)
                if failure.fault.is_in_tooling() && self.suspect.replace(number) != Some(number) =>
            {
                (self.watcher)(Progress::Retrying(failure.fault, Duration::ZERO))
            }
            Verdict::Item(Failure { fault, log }, race) => {
                if let Some(Ruling::TestsFail { tests, .. }) = fault.ruling() {
                    lock(&self.lander.shared).suspects.retain(|test| !tests.contains(test));
                }
                self.hold(number, Hold::Fault(fault, race.map(Box::new)), log);
            }
        }
        Ok(())
    }

    fn note_moved(&mut self) -> Result<(), LandError> {
        (self.watcher)(Progress::Moved);
        self.queue.restart();
        (self.tip, self.rebuilds) = (self.real_tip()?, self.rebuilds + 1);
        if self.rebuilds >= REBUILDS {
            let halt = Halt::TargetKeepsMoving { target: self.target.branch.clone(), times: REBUILDS };
            self.stop((halt, String::new()));
        }
        Ok(())
    }

    fn stop(&mut self, (halt, log): (Halt, String)) {
        self.queue.restart();
        for number in self.queue.items() {
            self.queue.remove(number);
            self.outcomes.push((number, Outcome::Held(Hold::Halted(halt.clone()), String::new())));
        }
        self.halt = Some((halt, log));
    }
}
