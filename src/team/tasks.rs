//! A team's tasks in their order, and ways to find some of them without reading the rest.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::paged::{Lazy, PAGE, Paged, Part};
use super::{Assignee, Role, Status, Task, TaskId};
use crate::unit::UnitId;

/// Into how many parts the index of names is split.
const BUCKETS: usize = 256;

/// What is often looked for among the tasks. Each task has one of the first five.
#[derive(Clone, Copy)]
pub enum Mark {
    /// Pending, and assigned to nobody.
    Unassigned,
    /// Pending, and assigned to this role.
    ForRole(Role),
    /// Pending, and assigned to one seat.
    ForSeat,
    /// Neither pending nor done.
    Underway,
    Done,
    /// Its assignee or its owner goes by the name of whoever holds a seat.
    NamesASeat,
    /// The Council has given it an order.
    Ordered,
}

/// The list, with an index of names and a summary of each page.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tasks {
    list: Paged<Task>,
    /// As of the checkpoint, so one holds only while its page is unchanged.
    summaries: Vec<Summary>,
    /// Where each task is in the list, by its own id and those of its ships.
    #[serde(skip, default = "no_names")]
    names: Vec<Lazy<BTreeMap<String, usize>>>,
}

/// The marks on one page; and if all its pending tasks wait for dependencies, the pages that hold those.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Summary(u16, Option<BTreeSet<usize>>);

impl Mark {
    /// Those of the tasks that are pending.
    pub const PENDING: [Self; 6] = [
        Self::Unassigned,
        Self::ForSeat,
        Self::ForRole(Role::Developer),
        Self::ForRole(Role::Reviewer),
        Self::ForRole(Role::Tester),
        Self::ForRole(Role::Inspector),
    ];

    fn bit(self) -> u16 {
        1 << match self {
            Self::Unassigned => 0,
            Self::ForSeat => 1,
            Self::Underway => 2,
            Self::Done => 3,
            Self::NamesASeat => 4,
            Self::Ordered => 5,
            Self::ForRole(role) => 6 + role as u16,
        }
    }

    fn bits(marks: impl IntoIterator<Item = Self>) -> u16 {
        marks.into_iter().fold(0, |bits, mark| bits | mark.bit())
    }

    fn bits_of(task: &Task) -> u16 {
        let stage = match (task.status, &task.spec.assigned_to) {
            (Status::Pending, None) => Self::Unassigned,
            (Status::Pending, Some(Assignee::Role(role))) => Self::ForRole(*role),
            (Status::Pending, Some(Assignee::Seat(_))) => Self::ForSeat,
            (status, _) if status.is_done() => Self::Done,
            _ => Self::Underway,
        };
        let names_a_seat = matches!(task.spec.assigned_to, Some(Assignee::Seat(_)))
            || (task.owner.is_some() && task.ship().is_none());
        let more = [names_a_seat.then_some(Self::NamesASeat), task.orders.first().map(|_| Self::Ordered)];
        stage.bit() | Self::bits(more.into_iter().flatten())
    }
}

impl Tasks {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The task at that place in the list.
    pub fn get(&self, place: usize) -> Option<&Task> {
        self.list.get(place)
    }

    /// Every task. Where the team has a checkpoint, [`Tasks::marked`] reads far less of it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Task> + Clone {
        self.list.iter()
    }

    /// Those with any of `marks`, in order.
    pub fn marked<M: IntoIterator<Item = Mark>>(&self, marks: M) -> impl Iterator<Item = &Task> + use<'_, M> {
        self.search(Mark::bits(marks), |_| true).map(|(_, task)| task)
    }

    /// Those that are neither pending nor done.
    pub fn underway(&self) -> impl Iterator<Item = &Task> {
        self.marked([Mark::Underway])
    }

    /// Those that are not done.
    pub fn unfinished(&self) -> impl Iterator<Item = &Task> {
        self.marked(Mark::PENDING.into_iter().chain([Mark::Underway]))
    }

    /// The pending tasks with any of `marks` whose dependencies are all met.
    pub(super) fn unhindered<M: IntoIterator<Item = Mark>>(
        &self,
        marks: M,
    ) -> impl Iterator<Item = &Task> + use<'_, M> {
        let found = self.search(Mark::bits(marks), |summary| !self.still_waits(summary));
        found.map(|(_, task)| task).filter(|task| self.awaited_by(task).is_none())
    }

    /// The first dependency of `task` that is not met, and its place.
    pub(super) fn awaited_by(&self, task: &Task) -> Option<(usize, &Task)> {
        let places = task.spec.depends_on.iter().filter_map(|id| self.place(&id.key()));
        places
            .filter_map(|place| Some((place, self.get(place)?)))
            .find(|(_, other)| other.status != Status::Complete && !other.is_proposed())
    }

    /// The places of all that may have changed since `earlier` was cloned, and of all with any of `marks`.
    pub(super) fn changed_since(&self, earlier: &Self, marks: Option<Mark>) -> BTreeSet<usize> {
        let changed = self.list.pages.iter().enumerate().filter(|(number, page)| {
            earlier.list.pages.get(*number).is_none_or(|earlier| page.has_changed_since(earlier))
        });
        let changed = changed.flat_map(|(number, page)| (number * PAGE..).take(page.len()));
        let marked = marks.into_iter().flat_map(|mark| self.search(mark.bit(), |_| true));
        changed.chain(marked.map(|(place, _)| place)).collect()
    }

    /// How many pages have been read.
    pub(super) fn pages_in_memory(&self) -> usize {
        self.list.pages.iter().filter(|page| page.is_in_memory()).count()
    }

    pub(super) fn by_id(&self, id: &TaskId) -> Option<&Task> {
        self.get(self.place(&id.key())?)
    }

    pub(super) fn by_ship(&self, ship: &UnitId) -> Option<&Task> {
        self.get(self.place(&ship_key(ship))?)
    }

    pub(super) fn by_id_mut(&mut self, id: &TaskId) -> Option<&mut Task> {
        self.list.get_mut(self.place(&id.key())?)
    }

    /// Those that are `wanted`, which has to look at every task.
    pub(super) fn select_mut(
        &mut self,
        wanted: impl Fn(&Task) -> bool + Copy,
    ) -> impl Iterator<Item = &mut Task> {
        self.list.select_mut(wanted)
    }

    pub(super) fn push(&mut self, task: Task) {
        self.name(task.id().key(), self.len());
        self.list.push(task);
    }

    /// Notes that `ship` is sent for the task `id`.
    pub(super) fn enter_ship(&mut self, ship: &UnitId, id: &TaskId) {
        if let Some(place) = self.place(&id.key()) {
            self.name(ship_key(ship), place);
        }
    }

    /// Brings the summaries up to date, for a new checkpoint.
    pub(super) fn summarise(&mut self) {
        let summary = |(number, page): (usize, &Lazy<Vec<Task>>)| match self.summary(number) {
            Some(summary) if summary.1.is_none() || self.still_waits(summary) => summary.clone(),
            _ => {
                let pending = page.iter().filter(|task| task.status == Status::Pending);
                let awaited = pending.map(|task| Some(self.awaited_by(task)?.0 / PAGE));
                Summary(page.iter().fold(0, |bits, task| bits | Mark::bits_of(task)), awaited.collect())
            }
        };
        self.summaries = self.list.pages.iter().enumerate().map(summary).collect();
    }

    pub(super) fn parts(&mut self) -> impl Iterator<Item = &mut dyn Part> {
        self.names.iter_mut().map(|bucket| bucket as &mut dyn Part).chain(self.list.parts())
    }

    /// A page is read only if its summary has one of `marks` and is `promising`, or it has none.
    fn search(&self, marks: u16, promising: impl Fn(&Summary) -> bool) -> impl Iterator<Item = (usize, &Task)> {
        let pages = self.list.pages.iter().enumerate().filter(move |(number, _)| {
            self.summary(*number).is_none_or(|summary| summary.0 & marks != 0 && promising(summary))
        });
        let tasks = pages.flat_map(|(number, page)| (number * PAGE..).zip(page.iter()));
        tasks.filter(move |(_, task)| Mark::bits_of(task) & marks != 0)
    }

    fn summary(&self, page: usize) -> Option<&Summary> {
        self.summaries.get(page).filter(|_| self.list.pages.get(page).is_some_and(Lazy::is_stored))
    }

    fn still_waits(&self, Summary(_, awaited): &Summary) -> bool {
        awaited.as_ref().is_some_and(|pages| pages.iter().all(|page| self.summary(*page).is_some()))
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.names.get(bucket(name))?.get(name).copied()
    }

    fn name(&mut self, name: String, place: usize) {
        if let Some(names) = self.names.get_mut(bucket(&name)) {
            names.insert(name, place);
        }
    }
}

impl Default for Tasks {
    fn default() -> Self {
        Self { list: Paged::default(), summaries: Vec::new(), names: no_names() }
    }
}

impl PartialEq for Tasks {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list && self.names == other.names
    }
}

fn no_names() -> Vec<Lazy<BTreeMap<String, usize>>> {
    vec![Lazy::default(); BUCKETS]
}

fn bucket(name: &str) -> usize {
    xxh3_64(name.as_bytes()) as usize % BUCKETS
}

/// No task's id has a space.
fn ship_key(ship: &UnitId) -> String {
    format!("ship {ship}")
}
