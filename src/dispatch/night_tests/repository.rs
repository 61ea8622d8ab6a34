//! A repository in which a tree is a list of changes, and a change is a number.

use std::collections::HashSet;

use fastrand::Rng;

use crate::checks::Ending;
use crate::git::Commit;
use crate::team::{Fault, Race, TaskId};

/// Where two changes get in each other's way, unless one was built on the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    /// A line of the file of this number, so that they conflict.
    Line(u8),
    /// The next migration, so that they merge and the check fails.
    Migration,
}

struct Change {
    /// `None` for the person's.
    task: Option<TaskId>,
    spot: Option<Spot>,
    base: Vec<usize>,
}

#[derive(Default)]
pub struct Repository {
    changes: Vec<Change>,
    pub target: Vec<usize>,
    pub reviewed: HashSet<usize>,
    /// The trees on which a check has ended green.
    pub passed: HashSet<Vec<usize>>,
}

pub fn commit(change: usize) -> Commit {
    format!("{change:040}").parse().unwrap()
}

pub fn change(commit: &Commit) -> usize {
    commit.to_string().parse().unwrap()
}

pub fn red_check() -> Fault {
    let receipt = "R-1a2d0e79264-e48859".parse().unwrap();
    Fault::Check {
        command: "test".into(),
        ending: Ending::Exited(1),
        changed: Vec::new(),
        receipt,
        ruling: None,
    }
}

impl Spot {
    pub fn random(dice: &mut Rng) -> Option<Self> {
        dice.choice([None, None, Some(Self::Line(0)), Some(Self::Line(1)), Some(Self::Migration)]).flatten()
    }

    pub fn file(self, change: usize) -> String {
        match self {
            Self::Line(file) => format!("src/shared{file}.rs"),
            Self::Migration => format!("migrations/{change}.sql"),
        }
    }
}

impl Repository {
    pub fn add(&mut self, task: Option<TaskId>, spot: Option<Spot>, base: Vec<usize>) -> usize {
        self.changes.push(Change { task, spot, base });
        self.changes.len() - 1
    }

    pub fn commit_by_hand(&mut self, spot: Option<Spot>) {
        let change = self.add(None, spot, self.target.clone());
        self.target.push(change);
    }

    pub fn has(&self, change: usize) -> bool {
        self.target.contains(&change)
    }

    pub fn task(&self, change: usize) -> TaskId {
        self.changes[change].task.clone().unwrap()
    }

    pub fn file(&self, change: usize) -> String {
        self.changes[change].spot.map_or(format!("own{change}/code.rs"), |spot| spot.file(change))
    }

    /// What is wrong with `change` on top of `tree`, and the race that it has then lost.
    pub fn fault(&self, change: usize, tree: &[usize]) -> Option<(Fault, Race)> {
        let Change { spot, base, task } = &self.changes[change];
        let rivals: Vec<&Change> = (tree.iter().filter(|other| !base.contains(other)))
            .map(|other| &self.changes[*other])
            .filter(|other| other.spot == *spot && other.task != *task)
            .collect();
        let file = self.file(change);
        let (fault, path) = match spot.filter(|_| !rivals.is_empty())? {
            Spot::Line(_) => (Fault::Conflict { files: vec![file.clone()] }, file),
            Spot::Migration => (red_check(), Race::folder_of(&file)),
        };
        // A race that the person has had a part in names no winner here, so that it is not counted against fairness.
        let winners =
            rivals.iter().map(|other| other.task.clone()).collect::<Option<_>>().unwrap_or_default();
        Some((fault, Race { target: commit(*tree.last()?), winners, paths: vec![path] }))
    }

    pub fn conflict(&self, change: usize, tree: &[usize]) -> Option<(Fault, Race)> {
        self.fault(change, tree).filter(|(fault, _)| matches!(fault, Fault::Conflict { .. }))
    }

    pub fn is_green(&self, tree: &[usize]) -> bool {
        tree.iter().enumerate().all(|(place, change)| self.fault(*change, &tree[..place]).is_none())
    }
}
