//! Tasks that get in each other's way: who has lost a race, who goes first, and what a dependent may start on.

use serde::{Deserialize, Serialize};

use super::{Fault, Status, Task, TaskId, Team};
use crate::base::name::words;
use crate::git::Commit;

/// A task's work was sound, and is not with what has landed since it began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Race {
    /// Where the target was by then.
    pub target: Commit,
    /// The tasks that landed first, and have changed `paths`.
    pub winners: Vec<TaskId>,
    /// Where they meet. One that ends in `/` stands for the files directly in that folder.
    pub paths: Vec<String>,
}

/// A task's place among those that have lost a race, and have yet to land.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// The latest.
    pub race: Race,
    /// How many submissions it had made by then.
    version: usize,
    /// How many races had been lost before its first.
    rank: usize,
    /// Whether its `paths` have failed to keep it from losing again, so that it goes ahead of every task.
    is_total: bool,
}

words! {
    /// How a conflict was settled with no agent.
    Resolution { KeptBoth = "kept-both", Relocked = "relocked" }
}

/// A file whose conflict a landing has settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolved {
    pub path: String,
    pub how: Resolution,
}

impl Race {
    /// The path that stands for the folder of `file`.
    pub fn folder_of(file: &str) -> String {
        format!("{}/", file.rsplit_once('/').map_or("", |(folder, _)| folder))
    }

    /// Whether `file` is one of its paths.
    pub fn covers(&self, file: &str) -> bool {
        self.paths.iter().any(|path| path == file || *path == Self::folder_of(file))
    }
}

impl Task {
    /// The files that its latest submission changes, or the first of very many.
    pub fn changed_files(&self) -> impl Iterator<Item = &str> {
        self.change_summary().into_iter().flat_map(|summary| &summary.listed).map(|file| file.path.as_str())
    }

    /// Whether it could lose again to `other`.
    pub fn could_lose_to(&self, other: &Task) -> bool {
        self.loss
            .as_ref()
            .is_some_and(|loss| loss.is_total || other.changed_files().any(|file| loss.race.covers(file)))
    }

    /// Its place in the order of landing. Those that have lost a race come first.
    pub fn precedence(&self) -> (usize, bool, usize) {
        let rank = self.loss.as_ref().map_or(usize::MAX, |loss| loss.rank);
        (rank, self.status != Status::Passed, self.versions.last().map_or(0, |version| version.number))
    }

    /// Whether it is back with its developer for a lost race.
    pub fn has_just_lost(&self) -> bool {
        self.status == Status::InProgress
            && self.held.is_some()
            && self.loss.as_ref().is_some_and(|loss| loss.version == self.versions.len())
    }
}

impl Team {
    /// Whether it is a run whose tasks land on one branch, each as soon as it has passed.
    pub fn lands_continuously(&self) -> bool {
        self.run_config.as_ref().is_some_and(|run| !run.pull_each)
            && self.governance.is_none()
            && !self.is_sealed()
    }

    /// Whether `task` will land or be sent back with nobody's help, so that another can wait for it.
    pub fn is_in_play(&self, task: &Task) -> bool {
        let is_on_its_way = |task: &Task| match task.status {
            Status::InReview | Status::InTest | Status::Passed => true,
            Status::InProgress => task.loss.is_some(),
            _ => false,
        };
        is_on_its_way(task) && !task.stopped && !task.id().is_final() && self.tasks.awaited_by(task).is_none()
    }

    /// The task that has lost a race, and is to land before `task` so that it does not lose again.
    pub fn loser_ahead_of(&self, task: &Task) -> Option<&Task> {
        let is_ahead = |loser: &&Task| {
            loser.could_lose_to(task) && loser.precedence().0 < task.precedence().0 && self.is_in_play(loser)
        };
        self.tasks.underway().find(is_ahead).filter(|_| self.lands_continuously())
    }

    /// The one dependency of a new `task` that has passed review and has yet to land, if it can start on that. Its commit holds
    /// the others, since it depends on them too. A ship on another machine could not be given that commit.
    pub fn foundation_for(&self, task: &Task) -> Option<&Task> {
        let first = self
            .tasks
            .awaited_by(task)
            .filter(|first| first.status == Status::Passed && !first.is_unchanged())?;
        let holds_the_others = || {
            let beneath = self.dependencies(first, |_| true);
            let is_held = |id: &TaskId| {
                self.task(id).is_some_and(|other| other.id() == first.id() || beneath.contains(&other))
            };
            task.spec.depends_on.len() == 1 || task.spec.depends_on.iter().all(is_held)
        };
        let is_allowed = self.lands_continuously()
            && self.charter.hosts.is_empty()
            && task.assignments.is_empty()
            && !task.awaits_tests();
        (is_allowed && !first.stopped && !first.predates_the_plan && holds_the_others()).then_some(first)
    }

    /// Whether `task`, which has begun, has since been made to depend on one that has yet to land.
    pub fn has_gained_a_dependency(&self, task: &Task) -> bool {
        self.lands_continuously() && task.foundation.is_none() && self.tasks.awaited_by(task).is_some()
    }

    /// Takes note that `id` has lost `race`, with `fault`.
    pub(super) fn lose(&mut self, id: &TaskId, race: Race, fault: &Fault) {
        let is_a_conflict = matches!(fault, Fault::Conflict { .. });
        if is_a_conflict {
            self.contested.extend(race.paths.iter().cloned());
        }
        let rank = self.losses;
        self.losses += 1;
        self.change(id, |task| {
            let (rank, is_total) = task.loss.as_ref().map_or((rank, false), |earlier| (earlier.rank, true));
            task.loss = Some(Loss { race, version: task.versions.len(), rank, is_total });
        });
    }
}
