//! Which machines a team's ships may be on, and which they are on.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Assignment, AssignmentState, Duty, Mark, Role, Task, Team};
use crate::base::host::{Host, HostName};
use crate::hub::queue::Key;
use crate::unit::UnitId;

/// What an assignment has had to do with other machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteHistory {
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

    /// The hosts on which `role` may work.
    pub fn hosts_of(&self, role: Role) -> impl Iterator<Item = Host> {
        self.hosts_named_for(role)
            .iter()
            .filter_map(|name| self.charter.hosts.iter().find(|host| host.name == *name))
            .flat_map(Host::copies)
    }

    /// Whether `role` may work on this machine.
    pub fn works_here(&self, role: Role) -> bool {
        let named = self.hosts_named_for(role);
        named.is_empty() || named.iter().any(HostName::is_local)
    }

    /// Tests are written on this machine, since no commit but a developer's comes back from a host.
    fn hosts_named_for(&self, role: Role) -> &[HostName] {
        let role_config = self.role_config(role).filter(|_| role != Role::Tester || !self.has_tests_first());
        role_config.map_or(&[], |role_config| &role_config.hosts)
    }

    /// The role of the seat that `assignment` was sent from.
    pub fn role_at(&self, assignment: &Assignment) -> Role {
        self.seat(&assignment.seat).map_or(Role::Developer, |seat| seat.role)
    }

    /// What `ship` was sent for, if its latest turn is on `host`.
    pub fn placed_on(&self, host: &HostName, ship: &UnitId) -> Option<(&Task, &Assignment)> {
        self.assignment_of(ship).filter(|(_, assignment)| assignment.host() == Some(host))
    }

    /// Whether the ship of `assignment` will have no other turn in its worktree.
    pub fn is_through_with(&self, task: &Task, assignment: &Assignment) -> bool {
        let is_done = self.ended.is_some() || task.status.is_done() || task.is_proposed();
        assignment.state == AssignmentState::Over && (is_done || assignment.duty != Duty::Develop)
    }

    /// The assignments that hold a seat.
    pub fn seated_assignments(&self) -> impl Iterator<Item = &Assignment> {
        let assignments = self.tasks.marked([Mark::Dispatched]).flat_map(|task| &task.assignments);
        assignments.filter(|assignment| assignment.state != AssignmentState::Over)
    }

    /// The assignments that hold a seat, any that probe a limit, and the assignments of `ships`, each with its task.
    pub fn open_assignments(&self, ships: &HashSet<&UnitId>) -> Vec<(&Task, &Assignment)> {
        let tasks = self.tasks.dispatched_or_with(ships.iter().copied()).into_iter();
        let all = tasks.flat_map(|task| task.assignments.iter().map(move |assignment| (task, assignment)));
        all.filter(|(_, assignment)| assignment.is_open() || ships.contains(&assignment.ship.id)).collect()
    }

    /// Whether the command with `key`, which `ship` gave on another machine, has been carried out.
    pub fn has_taken(&self, ship: &UnitId, key: &Key) -> bool {
        self.assignment_of(ship)
            .is_some_and(|(_, assignment)| assignment.remote_history.relayed.contains(key))
    }
}
