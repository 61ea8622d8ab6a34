//! A team's tasks in their order, and ways to find some of them without reading the rest.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::paged::{Lazy, PAGE, Paged, Part};
use super::{Assignee, Assignment, Role, Status, Task, TaskId};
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
    /// It has an open assignment.
    Dispatched,
    /// It has a version that has passed review, and has not landed.
    Unlanded,
    /// It is not done, and has a budget of its own.
    Budgeted,
}

/// The list, with an index of names and what each page holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tasks {
    list: Paged<Task>,
    /// For each page, at least the marks of its tasks.
    marks: Vec<u16>,
    /// Where each task is in the list, by its own id and those of its ships.
    #[serde(skip, default = "no_names")]
    names: Vec<Lazy<BTreeMap<String, usize>>>,
}

impl Mark {
    /// The marks of the tasks that are pending.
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
            Self::Dispatched => 6,
            Self::Unlanded => 7,
            Self::Budgeted => 8,
            Self::ForRole(role) => 9 + role as u16,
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
        let more = [
            (Self::NamesASeat, names_a_seat),
            (Self::Budgeted, task.spec.budget.is_some() && !task.status.is_done()),
            (Self::Ordered, !task.orders.is_empty()),
            (Self::Dispatched, task.assignments.iter().any(Assignment::is_open)),
            (Self::Unlanded, task.reviewed_versions().any(|version| version.landed_as.is_none())),
        ];
        stage.bit() | Self::bits(more.into_iter().filter_map(|(mark, holds)| holds.then_some(mark)))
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

    /// The tasks with any of `marks`, in order.
    pub fn marked<M: IntoIterator<Item = Mark>>(&self, marks: M) -> impl Iterator<Item = &Task> + use<'_, M> {
        self.search(Mark::bits(marks)).map(|(_, task)| task)
    }

    /// The tasks that are neither pending nor done.
    pub fn underway(&self) -> impl Iterator<Item = &Task> {
        self.marked([Mark::Underway])
    }

    /// The tasks that are not done.
    pub fn unfinished(&self) -> impl Iterator<Item = &Task> {
        self.marked(Mark::PENDING.into_iter().chain([Mark::Underway]))
    }

    /// The pending tasks with any of `marks` whose dependencies are all met.
    pub(in crate::team) fn unhindered<M: IntoIterator<Item = Mark>>(
        &self,
        marks: M,
    ) -> impl Iterator<Item = &Task> + use<'_, M> {
        self.marked(marks).filter(|task| self.awaited_by(task).is_none())
    }

    /// The first dependency of `task` that is not met.
    pub(in crate::team) fn awaited_by(&self, task: &Task) -> Option<&Task> {
        let mut dependencies = task.spec.depends_on.iter().filter_map(|id| self.by_id(id));
        dependencies.find(|other| other.status != Status::Complete && !other.is_proposed())
    }

    /// The places of all that may have changed since `earlier` was cloned, and of all with any of `marks`.
    pub(in crate::team) fn changed_since(&self, earlier: &Self, marks: Option<Mark>) -> BTreeSet<usize> {
        let changed = self.list.pages.iter().enumerate().filter(|(number, page)| {
            earlier.list.pages.get(*number).is_none_or(|earlier| page.has_changed_since(earlier))
        });
        let changed = changed.flat_map(|(number, page)| (number * PAGE..).take(page.len()));
        let marked = marks.into_iter().flat_map(|mark| self.search(mark.bit()));
        changed.chain(marked.map(|(place, _)| place)).collect()
    }

    /// How many pages have been read.
    pub(in crate::team) fn pages_in_memory(&self) -> usize {
        self.list.pages.iter().filter(|page| page.is_in_memory()).count()
    }

    pub(in crate::team) fn by_id(&self, id: &TaskId) -> Option<&Task> {
        self.get(self.place(&id.key())?)
    }

    pub(in crate::team) fn by_ship(&self, ship: &UnitId) -> Option<&Task> {
        self.get(self.place(&ship_key(ship))?)
    }

    /// The tasks that have an open assignment, or one of `ships`, in order.
    pub(in crate::team) fn dispatched_or_with<'u>(
        &self,
        ships: impl Iterator<Item = &'u UnitId>,
    ) -> Vec<&Task> {
        let posted = self.search(Mark::Dispatched.bit()).map(|(place, _)| place);
        let places: BTreeSet<_> =
            ships.filter_map(|ship| self.place(&ship_key(ship))).chain(posted).collect();
        places.into_iter().filter_map(|place| self.get(place)).collect()
    }

    pub(in crate::team) fn change(&mut self, id: &TaskId, change: impl FnOnce(&mut Task)) {
        if let Some(place) = self.place(&id.key()) {
            self.list.get_mut(place).map(change);
            self.mark_afresh(place / PAGE);
        }
    }

    /// The tasks that are `wanted`. This has to look at every task.
    pub(in crate::team) fn select_mut(
        &mut self,
        wanted: impl Fn(&Task) -> bool + Copy,
    ) -> impl Iterator<Item = &mut Task> {
        let pages = self.list.pages.iter().zip(&mut self.marks);
        for (_, marks) in pages.filter(|(page, _)| page.iter().any(wanted)) {
            *marks = u16::MAX;
        }
        self.list.select_mut(wanted)
    }

    pub(in crate::team) fn push(&mut self, task: Task) {
        self.name(task.id().key(), self.len());
        self.marks.resize(self.len() / PAGE + 1, 0);
        if let Some(marks) = self.marks.last_mut() {
            *marks |= Mark::bits_of(&task);
        }
        self.list.push(task);
    }

    /// Notes that `ship` is sent for the task `id`.
    pub(in crate::team) fn enter_ship(&mut self, ship: &UnitId, id: &TaskId) {
        if let Some(place) = self.place(&id.key()) {
            self.name(ship_key(ship), place);
        }
    }

    /// Brings what is known of each page up to date, for a new checkpoint.
    pub(in crate::team) fn summarise(&mut self) {
        for page in 0..self.marks.len() {
            if !self.is_stored(page) {
                self.mark_afresh(page);
            }
        }
    }

    pub(in crate::team) fn parts(&mut self) -> impl Iterator<Item = &mut dyn Part> {
        self.names.iter_mut().map(|bucket| bucket as &mut dyn Part).chain(self.list.parts())
    }

    /// A page is read only if it has one of `marks`.
    fn search(&self, marks: u16) -> impl Iterator<Item = (usize, &Task)> {
        let pages = self.list.pages.iter().zip(&self.marks).enumerate();
        let pages = pages.filter(move |(_, (_, own))| *own & marks != 0);
        let tasks = pages.flat_map(|(number, (page, _))| (number * PAGE..).zip(page.iter()));
        tasks.filter(move |(_, task)| Mark::bits_of(task) & marks != 0)
    }

    fn mark_afresh(&mut self, page: usize) {
        if let Some((tasks, marks)) = self.list.pages.get(page).zip(self.marks.get_mut(page)) {
            *marks = tasks.iter().fold(0, |bits, task| bits | Mark::bits_of(task));
        }
    }

    fn is_stored(&self, page: usize) -> bool {
        self.list.pages.get(page).is_some_and(Lazy::is_stored)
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
        Self { list: Paged::default(), marks: Vec::new(), names: no_names() }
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
