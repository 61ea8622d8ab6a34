//! A landing that drives the real queue as [`Attempt`](crate::land::attempt::Attempt) does.

use std::collections::HashMap;

use super::Night;
use super::repository::{commit, red_check};
use crate::land::queue::{Batch, BatchId, Queue};
use crate::team::{Fault, Race, RunEvent, Status, TaskId};

/// The queue's items are the numbers of changes.
#[derive(Default)]
pub struct Landing {
    queue: Option<Queue>,
    tasks: HashMap<usize, TaskId>,
    /// The target as the landing last saw it, and the tree that each batch is checked on.
    tip: Vec<usize>,
    trees: HashMap<BatchId, Vec<usize>>,
    /// The items that have failed alone.
    judged: Vec<usize>,
}

impl Landing {
    pub fn tasks(&self) -> Option<Vec<TaskId>> {
        let items = self.queue.as_ref()?.items();
        (!items.is_empty()).then(|| items.iter().map(|item| self.tasks[item].clone()).collect())
    }
}

impl Night {
    fn queue(&mut self) -> &mut Queue {
        self.memory.landing.queue.get_or_insert_with(|| Queue::new(4, self.places))
    }

    pub(super) fn deliver(&mut self, tasks: &[TaskId]) {
        for id in tasks {
            let task = self.task(id);
            let after = task.spec.depends_on.iter().map(|first| self.change_of(self.task(first))).collect();
            let change = self.change_of(task);
            self.queue().push(change, after);
            self.memory.landing.tasks.insert(change, id.clone());
        }
    }

    pub(super) fn step_landing(&mut self) {
        if self.one_in(2) {
            self.start_batch();
        }
        for Batch { id, is_green, .. } in self.queue().batches().clone() {
            if is_green.is_none() && self.one_in(3) {
                let tree = self.memory.landing.trees[&id].clone();
                let is_green = self.repository.is_green(&tree) && !self.one_in(10);
                self.repository.passed.extend(is_green.then_some(tree));
                self.queue().finish(id, is_green);
            }
        }
        for change in std::mem::take(&mut self.memory.landing.judged) {
            if self.one_in(2) { self.take_verdict(change) } else { self.memory.landing.judged.push(change) }
        }
        match self.queue().batches().front().cloned() {
            Some(Batch { id, items, is_green: Some(true) }) => self.advance(id, &items),
            Some(Batch { items, is_green: Some(false), .. }) => {
                self.queue().split();
                if let [only] = items[..] {
                    self.judge(only);
                }
            }
            _ => {}
        }
    }

    fn start_batch(&mut self) {
        let last = self.queue().batches().back().map(|batch| batch.id);
        if last.is_none() {
            self.memory.landing.tip.clone_from(&self.repository.target);
        }
        let Landing { tip, trees, .. } = &self.memory.landing;
        let (mut tree, mut items) = (last.map_or(tip, |last| &trees[&last]).clone(), Vec::new());
        while let Some(change) = self.queue().next(&items) {
            let has_arrived = tree.contains(&change);
            if !has_arrived && self.repository.conflict(change, &tree).is_none() {
                tree.push(change);
                items.push(change);
            } else if last.is_some() || !items.is_empty() {
                self.queue().put_off(change, !items.is_empty());
            } else if has_arrived {
                self.queue().remove(change);
                self.record_landing(change);
            } else {
                return self.judge(change);
            }
        }
        if !items.is_empty() {
            let id = self.queue().start(items);
            self.memory.landing.trees.insert(id, tree);
        }
    }

    fn advance(&mut self, id: BatchId, items: &[usize]) {
        if self.memory.landing.tip != self.repository.target {
            return self.queue().restart();
        }
        // Only what the queue says is first is put on the target, whatever its batch was built on.
        for change in items {
            let task = self.task(&self.repository.task(*change));
            let is_there = |first: &TaskId| self.repository.has(self.change_of(self.task(first)));
            self.require(task.spec.depends_on.iter().all(is_there), "it lands before its dependency");
            self.require(self.repository.reviewed.contains(change), "it lands unreviewed");
            self.require(task.status == Status::Passed && self.change_of(task) == *change, "it is stale");
            self.repository.target.push(*change);
        }
        self.require(self.repository.passed.contains(&self.repository.target), "that tree has not passed");
        self.memory.landing.tip = self.memory.landing.trees[&id].clone();
        self.queue().landed();
        if self.one_in(20) {
            return self.kill_the_dispatcher();
        }
        for change in items {
            self.record_landing(*change);
        }
    }

    fn record_landing(&mut self, change: usize) {
        let (task, commit) = (self.repository.task(change), commit(change));
        self.record(RunEvent::Landed {
            task,
            commit,
            target: "main".into(),
            result: None,
            resolved: Vec::new(),
        });
    }

    fn judge(&mut self, change: usize) {
        self.queue().await_verdict(change);
        self.memory.landing.judged.push(change);
    }

    fn take_verdict(&mut self, change: usize) {
        self.queue().put_back(change);
        if self.memory.landing.tip != self.repository.target {
            return self.queue().restart();
        }
        match self.repository.fault(change, &self.repository.target) {
            Some((why, race)) => self.hold(change, why, Some(race)),
            None if self.strikes(&self.repository.task(change), "flaked", 3) => {
                self.hold(change, red_check(), None)
            }
            None => {}
        }
    }

    fn hold(&mut self, change: usize, why: Fault, race: Option<Race>) {
        let task = self.repository.task(change);
        self.queue().hold(change);
        self.record(RunEvent::Held { task, commit: commit(change), why, log: String::new(), race });
    }
}
