//! Which branches to test together next. This is pure: items are numbers, and results are told to it.

use std::collections::{HashSet, VecDeque};

/// What the queue knows of an item.
#[derive(Clone, Default)]
pub struct Shape {
    /// The items that must land first.
    pub after: Vec<usize>,
    pub files: Vec<String>,
}

pub struct Queue {
    shapes: Vec<Shape>,
    waiting: VecDeque<usize>,
    depth: usize,
    deepest: usize,
    /// This many items at the front are known to be red together.
    suspects: usize,
}

impl Queue {
    /// Producers come before their consumers, and otherwise the order is kept.
    pub fn new(shapes: Vec<Shape>, depth: usize) -> Self {
        let (mut left, mut waiting): (Vec<usize>, _) = ((0..shapes.len()).collect(), VecDeque::new());
        while !left.is_empty() {
            let is_free = |item: &usize| shapes[*item].after.iter().all(|first| !left.contains(first));
            waiting.push_back(left.remove(left.iter().position(is_free).unwrap_or(0)));
        }
        Self { shapes, waiting, depth: depth.max(1), deepest: depth.max(1), suspects: 0 }
    }

    pub fn waiting(&self) -> Vec<usize> {
        self.waiting.iter().copied().collect()
    }

    /// The items to test now. Two that change one file are never in the same batch.
    pub fn batch(&self) -> Vec<usize> {
        let size = if self.suspects == 0 { self.depth } else { (self.suspects / 2).max(1) };
        let mut changed = HashSet::new();
        let apart = |item: &&usize| self.shapes[**item].files.iter().all(|file| changed.insert(file));
        self.waiting.iter().take(size).take_while(apart).copied().collect()
    }

    /// The first `count` have landed.
    pub fn green(&mut self, count: usize) {
        self.waiting.drain(..count);
        if self.suspects == 0 {
            self.depth = self.depth.saturating_mul(2).min(self.deepest);
        }
        self.suspects = self.suspects.saturating_sub(count);
    }

    /// The first `count` fail together.
    pub fn red(&mut self, count: usize) {
        (self.suspects, self.depth) = (count, 1);
    }

    /// Takes out `item`. Returns those that go with it, each with the item that it needed.
    pub fn hold(&mut self, item: usize) -> Vec<(usize, usize)> {
        let (mut out, mut dependents) = (vec![item], Vec::new());
        self.suspects = 0;
        self.waiting.retain(|each| {
            if let Some(needed) = self.shapes[*each].after.iter().find(|first| out.contains(first)) {
                dependents.push((*each, *needed));
                out.push(*each);
            }
            !out.contains(each)
        });
        dependents
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What lands when any batch with one of `bad` in it is red, and how many check runs that takes.
    fn drain(mut queue: Queue, bad: &[usize]) -> (Vec<usize>, usize) {
        let (mut landed, mut runs) = (Vec::new(), 0);
        while let batch @ [first, ..] = &queue.batch()[..] {
            runs += 1;
            if !batch.iter().any(|item| bad.contains(item)) {
                landed.extend(batch);
                queue.green(batch.len());
                continue;
            }
            queue.red(batch.len());
            if batch.len() == 1 {
                runs += 1;
                queue.hold(*first);
            }
        }
        (landed, runs)
    }

    #[test]
    fn sixteen_take_one_run_and_at_most_twelve_wherever_the_culprit_is() {
        let queue = || Queue::new(vec![Shape::default(); 16], 16);
        assert_eq!(drain(queue(), &[]), ((0..16).collect(), 1));
        for culprit in 0..16 {
            let (landed, runs) = drain(queue(), &[culprit]);
            assert_eq!(landed, (0..16).filter(|item| *item != culprit).collect::<Vec<_>>());
            assert!(runs <= 12, "{runs} for {culprit}");
        }
    }

    #[test]
    fn producers_go_first_and_take_their_consumers_with_them() {
        let after = |after: &[usize]| Shape { after: after.into(), ..Shape::default() };
        let queue = || Queue::new(vec![after(&[2]), after(&[]), after(&[3]), after(&[])], 16);
        assert_eq!(queue().waiting(), [1, 3, 2, 0]);
        assert_eq!(drain(queue(), &[3]).0, [1]);
    }

    #[test]
    fn changes_to_one_file_are_tested_apart() {
        let touching = |file: &str| Shape { files: vec![file.into()], ..Shape::default() };
        assert_eq!(Queue::new(["a", "b", "a", "c"].map(touching).into(), 16).batch(), [0, 1]);
    }
}
