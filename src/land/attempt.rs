//! One landing, from its first batch to its last. Its caller takes each step, and so can record an outcome, or call a
//! batch back, before the next.

use super::checking::Subject;
use super::queue::Queue;
use super::retry::Retries;
use super::trial::Trial;
use super::{
    Checks, Failure, Hold, LandError, Lander, Outcome, Progress, QueueItem, Target, Watcher, carried,
    contains, tip,
};
use crate::checks::Ruling;
use crate::git::{Advance, Commit};
use crate::hub::lock::Lock;
use crate::team::{Fault, Halt};

/// How often in a row the target may move under a batch before the landing gives up.
const REBUILDS: usize = 10;

/// A landing that is under way. It knows each item by its place in the list that it was given.
pub struct Attempt<'a, 'h> {
    lander: &'a mut Lander<'h>,
    target: Target,
    items: Vec<QueueItem>,
    queue: Queue,
    watcher: Watcher<'a>,
    landed: Vec<usize>,
    /// The outcomes that the caller has yet to take.
    outcomes: Vec<(usize, Outcome)>,
    /// Why nothing more can land, through no item's fault, and the log that shows it.
    pub halt: Option<(Halt, String)>,
    rebuilds: usize,
    retries: Retries,
    /// The item with which set-up or a hook has failed once, while it did not without.
    suspect: Option<usize>,
    _turn: Lock,
}

/// Items that have passed together, and wait only for the target to move.
pub struct Batch {
    pub items: Vec<usize>,
    base: Commit,
    /// The commit that each of them made.
    results: Vec<Commit>,
}

impl<'a, 'h> Attempt<'a, 'h> {
    /// Waits for its turn at `target`, and queues `items`.
    pub fn begin(
        lander: &'a mut Lander<'h>,
        target: Target,
        items: &[QueueItem],
        watcher: Watcher<'a>,
    ) -> Result<Self, LandError> {
        lander.refuse_leaks()?;
        let turn = lander.take_turn(&target, watcher)?;
        let base = tip(&lander.repository, &target.branch)?;
        lander.suspects.take();
        let mut items = items.to_vec();
        for item in &mut items {
            item.note_revert(&lander.repository, &base)?;
        }
        super::interleaved::join(&lander.repository, &mut items);
        Ok(Self {
            queue: lander.queue(&items, &base)?,
            lander,
            target,
            items,
            watcher,
            landed: Vec::new(),
            outcomes: Vec::new(),
            halt: None,
            rebuilds: 0,
            retries: Retries::new(),
            suspect: None,
            _turn: turn,
        })
    }

    /// Whether every item has its outcome.
    pub fn is_over(&self) -> bool {
        self.halt.is_some() || self.queue.batch().is_empty()
    }

    /// What has become of items since the last call.
    pub fn take_outcomes(&mut self) -> Vec<(usize, Outcome)> {
        std::mem::take(&mut self.outcomes)
    }

    /// Takes one step with the front of the queue. Returns a batch if that has passed its checks.
    pub fn test_next(&mut self) -> Result<Option<Batch>, LandError> {
        if self.lander.interrupt.came() {
            return Err(LandError::Interrupted);
        }
        let base = self.tip()?;
        let mut numbers = self.triable(&base)?;
        let Some(&first) = numbers.first() else { return Ok(None) };
        let batch: Vec<&QueueItem> = numbers.iter().map(|number| &self.items[*number]).collect();
        let shared = Checks { open: self.lander.checks.clone(), hidden: Vec::new() };
        let lapsed = self.lander.lapsed.clone();
        let checks_for = |batch: &[&QueueItem]| {
            let mut checks = shared.clone();
            for item in batch {
                checks.add(&item.own_checks());
            }
            for item in batch {
                checks.add(&kept_by(item, &self.items, &self.landed).without(&lapsed));
            }
            checks
        };
        let Trial { tried, outcome } =
            self.lander.try_batch(&self.target, &base, &batch, &checks_for, self.watcher)?;
        numbers.truncate(tried);
        match outcome {
            Ok(results) => return Ok(Some(Batch { items: numbers, base, results })),
            Err(failure) if failure.fault.is_a_hang() => self.stop(failure.into_halt(&self.target)),
            Err(failure) => {
                (self.watcher)(Progress::Red(batch.iter().take(tried).map(|item| item.label()).collect()));
                if !matches!(failure.fault, Fault::Conflict { .. } | Fault::Unmergeable { .. }) {
                    self.queue.red(tried);
                }
                if tried == 1 {
                    self.judge(first, &base, failure)?;
                }
            }
        }
        Ok(None)
    }

    /// Moves the target to `batch`, unless somebody else has moved it since that was built.
    pub fn advance(&mut self, Batch { items, base, results }: Batch) -> Result<(), LandError> {
        match self.lander.repository.advance(&self.target.branch, &base, results.last().unwrap_or(&base))? {
            Advance::Done => self.note_landed(items, results),
            Advance::Moved => self.note_moved(),
            Advance::Refused(root, said) => self.stop((
                Halt::CheckedOut { target: self.target.branch.clone(), root, said: said.clone() },
                said,
            )),
        }
        Ok(())
    }

    /// Takes `number` out of the queue, with all that depends on it.
    pub fn hold(&mut self, number: usize, hold: Hold, log: String) {
        self.outcomes.push((number, Outcome::Held(hold, log)));
        for (dependent, needed) in self.queue.hold(number) {
            self.outcomes
                .push((dependent, Outcome::Held(Hold::Behind(self.items[needed].label()), String::new())));
        }
    }

    fn tip(&self) -> Result<Commit, LandError> {
        tip(&self.lander.repository, &self.target.branch)
    }

    /// The part of the next batch that is to be merged. It is empty if an item was settled without that.
    fn triable(&mut self, base: &Commit) -> Result<Vec<usize>, LandError> {
        let mut numbers = Vec::new();
        for number in self.queue.batch() {
            let item = &self.items[number];
            if let Some(hold) = self.bar(item, base)? {
                self.hold(number, hold, String::new());
                return Ok(Vec::new());
            }
            if item.is_unchanged {
                if numbers.is_empty() {
                    self.settle_unchanged(number, base)?;
                }
                break;
            }
            let arrival = contains::arrival(&self.lander.repository, &item.commit, base)?;
            if let Some(result) = arrival.filter(|_| !item.was_reverted) {
                if numbers.is_empty() {
                    self.note_landed(vec![number], vec![result]);
                }
                break;
            }
            numbers.push(number);
        }
        Ok(numbers)
    }

    /// A task that needed no change has nothing to merge, but its hidden checks must bear that out.
    fn settle_unchanged(&mut self, number: usize, base: &Commit) -> Result<(), LandError> {
        let checks = Checks { open: Vec::new(), hidden: self.items[number].hidden.clone() };
        if !checks.hidden.is_empty()
            && let Some(failure) =
                self.lander.test_commit(base, Subject::Change { base, work: &[] }, &checks, self.watcher)?
        {
            return self.judge(number, base, failure);
        }
        self.queue.green(1);
        self.outcomes.push((number, Outcome::Unchanged));
        Ok(())
    }

    /// Finds whether `failure`, which came with one item alone, is that item's or the run's.
    fn judge(&mut self, number: usize, base: &Commit, failure: Failure) -> Result<(), LandError> {
        let item = &self.items[number];
        let shared = Checks { open: self.lander.checks.clone(), hidden: Vec::new() };
        let kept = kept_by(item, &self.items, &self.landed).without(&item.own_checks()).without(&shared);
        let broken = kept.failed_in(&failure.fault);
        let has_been_compared = matches!(failure.fault.ruling(), Some(Ruling::TestsFail { .. }))
            && self.lander.run.is_some()
            && !shared.failed_in(&failure.fault).is_empty();
        let bare = match failure.fault {
            _ if has_been_compared => None,
            Fault::Check { .. } | Fault::Hidden { .. } => {
                let mut checks = Checks { open: Vec::new(), hidden: item.plan_hidden.clone() };
                checks.add(&broken);
                self.lander.test_bare(&self.target, base, checks, self.watcher)?
            }
            Fault::Commit { .. } => {
                self.lander.test_tooling(base, base, Some(&self.target.commit_message(item)))?
            }
            Fault::Setup { .. } | Fault::Checkout { .. } => self.lander.test_tooling(base, base, None)?,
            _ => None,
        };
        match bare {
            _ if self.tip()? != *base => self.note_moved(),
            Some(bare) if !broken.failed_in(&bare.fault).is_empty() => {
                self.lander.roster.hub.warn(format!(
                    "on {} itself, {}; that task has landed, so its check no longer holds",
                    self.target.branch, bare.fault
                ));
                self.lander.lapsed.add(&broken);
            }
            Some(bare) if self.retries.wait(self.lander, &bare.fault, self.watcher)? => self.suspect = None,
            Some(bare) => self.stop(bare.into_halt(&self.target)),
            // Whatever was down may have come back between the two.
            None if failure.fault.is_in_tooling() && self.suspect.replace(number) != Some(number) => {
                (self.watcher)(Progress::Retrying(failure.fault, Default::default()))
            }
            None => {
                if let Some(Ruling::TestsFail { tests, .. }) = failure.fault.ruling() {
                    self.lander.suspects.get_mut().retain(|test| !tests.contains(test));
                }
                self.hold(number, Hold::Fault(failure.fault), failure.log)
            }
        }
        Ok(())
    }

    /// Why `item` is not even to be tried.
    fn bar(&self, item: &QueueItem, base: &Commit) -> Result<Option<Hold>, LandError> {
        if item.barred.is_some() {
            return Ok(item.barred.clone());
        }
        let repository = &self.lander.repository;
        for (task, version) in &item.after {
            if self.items.iter().all(|other| other.commit != version.commit)
                && !contains::holds(repository, base, version)?
            {
                return Ok(Some(Hold::Needs(task.clone())));
            }
        }
        Ok(carried::find(repository, &item.commit, base, &item.unreviewed)?)
    }

    fn note_landed(&mut self, numbers: Vec<usize>, results: Vec<Commit>) {
        let content = || self.lander.repository.content_of(results.last()?).ok();
        self.lander.roster.hub.ok_or_warn(self.lander.history().note_landed(content));
        self.queue.green(numbers.len());
        self.rebuilds = 0;
        self.retries = Retries::new();
        self.landed.extend(&numbers);
        self.outcomes.extend(numbers.into_iter().zip(results.into_iter().map(Outcome::Landed)));
    }

    fn note_moved(&mut self) {
        (self.watcher)(Progress::Moved);
        self.rebuilds += 1;
        if self.rebuilds >= REBUILDS {
            self.stop((
                Halt::TargetKeepsMoving { target: self.target.branch.clone(), times: REBUILDS },
                String::new(),
            ));
        }
    }

    fn stop(&mut self, (halt, log): (Halt, String)) {
        for number in self.queue.waiting() {
            self.outcomes.push((number, Outcome::Held(Hold::Halted(halt.clone()), String::new())));
        }
        self.halt = Some((halt, log));
    }
}

/// The checks of other tasks that `item` must not break, with those of the `items` that have `landed` just now.
fn kept_by(item: &QueueItem, items: &[QueueItem], landed: &[usize]) -> Checks {
    let mut kept = item.kept.clone();
    for other in landed.iter().map(|number| &items[*number]) {
        if other.id.as_ref().is_none_or(|id| !item.foundations.contains(id)) {
            kept.add(&other.own_checks());
        }
    }
    kept
}
