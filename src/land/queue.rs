//! Which items to check together, and which checks still matter. This is pure: items are numbers, and results are told to it.
//!
//! Each batch is built on the one before it, and checked while that one still is. Only the first can land. A batch that
//! fails makes those behind it pointless, and once it is first, it is split until one item is left.

use std::collections::{HashMap, VecDeque};

/// Counts the batches that have been started.
pub type BatchId = usize;

/// Items that are checked together.
#[derive(Clone, Debug)]
pub struct Batch {
    pub id: BatchId,
    pub items: Vec<usize>,
    /// `None` while it is being checked.
    pub is_green: Option<bool>,
}

/// What an item that has been set aside waits for.
#[derive(Clone, Copy, PartialEq)]
enum Awaits {
    /// It may yet be landed or held, and then the item is tried again.
    Batch(BatchId),
    /// It has failed alone, and whose fault that is is being found out. That takes a place.
    Verdict,
}

pub struct Queue {
    /// For each item that is still here, those that must land first.
    after: HashMap<usize, Vec<usize>>,
    waiting: VecDeque<usize>,
    aside: Vec<(usize, Awaits)>,
    batches: VecDeque<Batch>,
    next_id: BatchId,
    /// The most items in a batch: now, and at best.
    depth: usize,
    deepest: usize,
    /// How many checks may run at once.
    places: usize,
    /// These are known to be red together.
    suspects: Vec<usize>,
}

impl Queue {
    pub fn new(depth: usize, places: usize) -> Self {
        Self {
            after: HashMap::new(),
            waiting: VecDeque::new(),
            aside: Vec::new(),
            batches: VecDeque::new(),
            next_id: 0,
            depth: depth.max(1),
            deepest: depth.max(1),
            places: places.max(1),
            suspects: Vec::new(),
        }
    }

    /// Adds `item` at the end. It lands only after those of `after` that are here.
    pub fn push(&mut self, item: usize, after: Vec<usize>) {
        self.after.insert(item, after);
        self.waiting.push_back(item);
    }

    /// Every item that has neither landed nor been held.
    pub fn items(&self) -> Vec<usize> {
        let mut items: Vec<usize> = self.after.keys().copied().collect();
        items.sort_unstable();
        items
    }

    pub fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    /// The batches that have been started, the first first.
    pub fn batches(&self) -> &VecDeque<Batch> {
        &self.batches
    }

    /// Whether the batches that start now are parts of one that has failed.
    pub fn is_splitting(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Whether the next batch could take more items than are waiting.
    pub fn has_room(&self) -> bool {
        self.suspects.is_empty() && self.waiting.len() < self.depth
    }

    /// The item to add to a new batch that has `so_far`, if there is a place for that batch and room in it.
    pub fn next(&self, so_far: &[usize]) -> Option<usize> {
        let running = self.batches.iter().filter(|batch| batch.is_green.is_none()).count();
        let judged = self.aside.iter().filter(|(_, awaits)| *awaits == Awaits::Verdict).count();
        let free = self.places.checked_sub(running + judged).filter(|free| *free > 0)?;
        let size = match self.suspects.iter().filter(|item| self.waiting.contains(item)).count() {
            _ if self.batches.iter().any(|batch| batch.is_green == Some(false)) => 0,
            _ if self.suspects.is_empty() => self.depth,
            left => left.div_ceil(free).min(self.suspects.len() / 2).max(1),
        };
        let is_ahead = |first: &usize| {
            !self.after.contains_key(first)
                || so_far.contains(first)
                || self.batches.iter().any(|batch| batch.items.contains(first))
        };
        let is_due = |item: &&usize| {
            !so_far.contains(item)
                && (self.suspects.is_empty() || self.suspects.contains(item))
                && self.after[*item].iter().all(is_ahead)
        };
        // Items that wait only for each other are tried all the same.
        let is_stuck = so_far.is_empty() && self.batches.is_empty() && self.aside.is_empty();
        self.waiting
            .iter()
            .find(is_due)
            .or(self.waiting.front().filter(|_| is_stuck))
            .copied()
            .filter(|_| so_far.len() < size)
    }

    /// Notes that `items` are being checked, on top of the batches so far.
    pub fn start(&mut self, items: Vec<usize>) -> BatchId {
        self.waiting.retain(|item| !items.contains(item));
        self.batches.push_back(Batch { id: self.next_id, items, is_green: None });
        self.next_id += 1;
        self.next_id - 1
    }

    /// Has `item` wait until the batches so far have landed or failed; with `is_forming`, also the one that is about to start.
    pub fn put_off(&mut self, item: usize, is_forming: bool) {
        let last = if is_forming { Some(self.next_id) } else { self.batches.back().map(|batch| batch.id) };
        if let Some(last) = last {
            self.set_aside(item, Awaits::Batch(last));
        }
    }

    /// Takes `item` out of the way until it is held or [`Queue::put_back`].
    pub fn await_verdict(&mut self, item: usize) {
        self.set_aside(item, Awaits::Verdict);
    }

    /// Has an item that was set aside tried again.
    pub fn put_back(&mut self, item: usize) {
        if self.aside.extract_if(.., |(own, _)| *own == item).count() > 0 {
            self.waiting.push_front(item);
        }
    }

    /// Takes in how a batch's checks went, unless it has been cancelled.
    pub fn finish(&mut self, id: BatchId, is_green: bool) {
        let Some(place) = self.batches.iter().position(|batch| batch.id == id) else { return };
        self.batches[place].is_green = Some(is_green);
        if !is_green {
            self.cancel_from(place + 1);
        }
    }

    /// The first batch has landed.
    pub fn landed(&mut self) {
        let Some(batch) = self.batches.pop_front() else { return };
        if self.suspects.is_empty() {
            self.depth = self.depth.saturating_mul(2).min(self.deepest);
        }
        for item in batch.items {
            self.remove(item);
        }
        self.wake();
    }

    /// The first batch has failed, so its items wait again, to be tried in smaller batches.
    pub fn split(&mut self) {
        self.suspects = self.batches.front().map(|batch| batch.items.clone()).unwrap_or_default();
        self.depth = 1;
        self.restart();
    }

    /// Cancels every batch, as when the target has moved.
    pub fn restart(&mut self) {
        self.cancel_from(0);
    }

    /// Takes out an item that is in no batch, and has nothing more to wait for.
    pub fn remove(&mut self, item: usize) {
        self.after.remove(&item);
        self.waiting.retain(|each| *each != item);
        self.suspects.retain(|each| *each != item);
        self.aside.retain(|(each, _)| *each != item);
    }

    /// Takes out `item`. Returns those that go with it, each with the item that it needed.
    pub fn hold(&mut self, item: usize) -> Vec<(usize, usize)> {
        if let Some(place) = self.batches.iter().position(|batch| batch.items.contains(&item)) {
            self.cancel_from(place);
        }
        let (mut out, mut dependents) = (vec![item], Vec::new());
        while let Some(needed) = out.pop() {
            if self.suspects.contains(&needed) {
                self.suspects.clear();
            }
            self.remove(needed);
            for each in self.items().into_iter().filter(|each| self.after[each].contains(&needed)) {
                if !out.contains(&each) {
                    dependents.push((each, needed));
                    out.push(each);
                }
            }
        }
        dependents
    }

    fn set_aside(&mut self, item: usize, awaits: Awaits) {
        self.waiting.retain(|each| *each != item);
        if self.suspects.contains(&item) {
            self.suspects.clear();
        }
        self.aside.push((item, awaits));
    }

    fn cancel_from(&mut self, place: usize) {
        let cancelled = self.batches.split_off(place.min(self.batches.len()));
        self.wake();
        for item in cancelled.into_iter().flat_map(|batch| batch.items).rev() {
            self.waiting.push_front(item);
        }
    }

    /// Puts back each item whose batch is gone.
    fn wake(&mut self) {
        let is_over = |id: BatchId| id < self.next_id && self.batches.iter().all(|batch| batch.id != id);
        let due = self.aside.iter().filter(|(_, awaits)| matches!(awaits, Awaits::Batch(id) if is_over(*id)));
        for item in due.map(|(item, _)| *item).rev().collect::<Vec<_>>() {
            self.put_back(item);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(after: &[&[usize]], places: usize) -> Queue {
        let mut queue = Queue::new(16, places);
        for (item, after) in after.iter().enumerate() {
            queue.push(item, after.to_vec());
        }
        queue
    }

    fn start_all(queue: &mut Queue) -> Vec<Vec<usize>> {
        let next = || {
            let mut items = Vec::new();
            while let Some(item) = queue.next(&items) {
                items.push(item);
            }
            (!items.is_empty()).then(|| queue.start(items.clone())).map(|_| items)
        };
        std::iter::from_fn(next).collect()
    }

    /// What lands when any tree with one of `bad` in it is red; how many check runs that takes, and how many rounds of them.
    fn drain(mut queue: Queue, bad: &[usize]) -> (Vec<usize>, usize, usize) {
        let (mut landed, mut runs, mut rounds) = (Vec::new(), 0, 0);
        while !queue.is_empty() {
            (runs, rounds) = (runs + start_all(&mut queue).len(), rounds + 1);
            for Batch { id, items, .. } in queue.batches().clone() {
                queue.finish(id, !items.iter().any(|item| bad.contains(item)));
            }
            while let Some(Batch { items, is_green, .. }) = queue.batches().front().cloned() {
                if is_green == Some(true) {
                    landed.extend(items);
                    queue.landed();
                    continue;
                }
                queue.split();
                if let [only] = items[..] {
                    runs += 1;
                    queue.hold(only);
                }
            }
        }
        (landed, runs, rounds)
    }

    #[test]
    fn sixteen_take_one_run_and_at_most_twelve_wherever_the_culprit_is() {
        let sixteen = |places| queue(&[&[][..]; 16], places);
        assert_eq!(drain(sixteen(1), &[]), ((0..16).collect(), 1, 1));
        for culprit in 0..16 {
            let others: Vec<_> = (0..16).filter(|item| *item != culprit).collect();
            let (landed, runs, _) = drain(sixteen(1), &[culprit]);
            assert!(landed == others && runs <= 12, "{runs} for {culprit}");
            let (landed, _, rounds) = drain(sixteen(16), &[culprit]);
            assert!(landed == others && rounds <= 3, "{rounds} for {culprit}");
        }
    }

    #[test]
    fn producers_go_first_and_take_their_consumers_with_them() {
        let chain = || queue(&[&[2], &[], &[3], &[]], 1);
        assert_eq!(start_all(&mut chain()), [[1, 3, 2, 0]]);
        assert_eq!(drain(chain(), &[3]).0, [1]);
    }

    #[test]
    fn a_later_batch_starts_at_once_lands_in_its_turn_and_is_cancelled_by_a_failure() {
        let mut queue = queue(&[&[]], 3);
        for item in 1..4 {
            assert_eq!(start_all(&mut queue), [[item - 1]]);
            queue.push(item, Vec::new());
        }
        assert!(start_all(&mut queue).is_empty());
        queue.finish(1, false);
        queue.finish(2, true);
        assert!(start_all(&mut queue).is_empty());
        assert_eq!(
            queue.batches().iter().map(|batch| batch.is_green).collect::<Vec<_>>(),
            [None, Some(false)]
        );
    }
}
