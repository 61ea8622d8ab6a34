//! Which machines a team's ships may be on, and which they are on.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Duty, Mark, Posting, PostingState, Role, Task, Team};
use crate::base::host::{Host, HostName};
use crate::hub::queue::Key;
use crate::unit::UnitId;

/// What a posting has had to do with other machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Travels {
    /// Every one that a turn of it has been sent to.
    pub hosts: Vec<HostName>,
    /// Whether the turn before this one ran somewhere else.
    pub has_moved: bool,
    /// The keys of the commands that have come from them.
    pub relayed: Vec<Key>,
    /// The branches that keep the results which came too late.
    pub late: Vec<String>,
}

impl Team {
    /// Every other machine that is opened for it.
    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        self.charter.hosts.iter().flat_map(Host::copies)
    }

    /// Those on which `role` may work.
    pub fn hosts_of(&self, role: Role) -> impl Iterator<Item = Host> {
        let named = self.crew(role).into_iter().flat_map(|crew| &crew.hosts);
        named
            .filter_map(|name| self.charter.hosts.iter().find(|host| host.name == *name))
            .flat_map(Host::copies)
    }

    /// Whether `role` may work on this machine.
    pub fn works_here(&self, role: Role) -> bool {
        self.crew(role).is_none_or(|crew| crew.hosts.is_empty() || crew.hosts.iter().any(HostName::is_local))
    }

    /// The role of the seat that `posting` was sent from.
    pub fn role_at(&self, posting: &Posting) -> Role {
        self.seat(&posting.seat).map_or(Role::Developer, |seat| seat.role)
    }

    /// What `ship` was sent for, if its latest turn is on `host`.
    pub fn placed_on(&self, host: &HostName, ship: &UnitId) -> Option<(&Task, &Posting)> {
        self.posting_of(ship).filter(|(_, posting)| posting.host() == Some(host))
    }

    /// Whether the ship of `posting` will have no other turn in its worktree.
    pub fn is_through_with(&self, task: &Task, posting: &Posting) -> bool {
        let is_done = self.ended.is_some() || task.status.is_done() || task.is_proposed();
        posting.state == PostingState::Over && (is_done || posting.duty != Duty::Develop)
    }

    /// The postings that hold a seat.
    pub fn seated_postings(&self) -> impl Iterator<Item = &Posting> {
        let postings = self.tasks.marked([Mark::Posted]).flat_map(|task| &task.postings);
        postings.filter(|posting| posting.state != PostingState::Over)
    }

    /// Those, any that probe a limit, and the postings of `ships`, each with its task.
    pub fn open_postings(&self, ships: &HashSet<&UnitId>) -> Vec<(&Task, &Posting)> {
        let tasks = self.tasks.posted_or_with(ships.iter().copied()).into_iter();
        let all = tasks.flat_map(|task| task.postings.iter().map(move |posting| (task, posting)));
        all.filter(|(_, posting)| posting.is_open() || ships.contains(&posting.ship.id)).collect()
    }

    /// Whether the command with `key`, which `ship` gave on another machine, has been carried out.
    pub fn has_taken(&self, ship: &UnitId, key: &Key) -> bool {
        self.posting_of(ship).is_some_and(|(_, posting)| posting.travels.relayed.contains(key))
    }
}
