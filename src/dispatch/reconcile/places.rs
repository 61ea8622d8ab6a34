//! Which machine takes a turn.

use std::collections::HashMap;

use super::Observations;
use crate::base::host::{Host, HostName};
use crate::base::name::Word;
use crate::dispatch::machine::HostState;
use crate::team::{Assignment, AssignmentState, Concern, Duty, Role, RunEvent, Task, Team};

/// Hands out the seats of hosts, for the turns that one pass starts.
pub(super) struct Places<'a> {
    team: &'a Team,
    seen: &'a Observations,
    /// How many seats are held on each host, and by each role on this machine.
    held: HashMap<HostName, usize>,
    held_here: HashMap<Role, usize>,
}

/// Whether every machine that `role` may use has been given up.
pub(super) fn has_none(team: &Team, seen: &Observations, role: Role) -> bool {
    !team.works_here(role)
        && team.hosts_of(role).all(|host| seen.hosts.get(&host.name) == Some(&HostState::GivenUp))
}

/// The questions to put about roles that have no host, and to take back.
pub(super) fn steps(team: &Team, seen: &Observations) -> Vec<RunEvent> {
    let step = |role: &Role| {
        let question = Concern::NoHost { role: *role };
        let asked = team.concerns.iter().find(|(_, open)| **open == question);
        match (asked, has_none(team, seen, *role) && team.seats.iter().any(|seat| seat.role == *role)) {
            (None, true) => Some(RunEvent::Asked(question)),
            (Some((number, _)), false) => Some(RunEvent::Settled { number: *number, approved: false }),
            _ => None,
        }
    };
    Role::ALL.iter().filter_map(step).collect()
}

impl<'a> Places<'a> {
    pub fn new(team: &'a Team, seen: &'a Observations) -> Self {
        let mut places = Self { team, seen, held: HashMap::new(), held_here: HashMap::new() };
        if !team.charter.hosts.is_empty() {
            for assignment in team.seated_assignments() {
                *places.count(assignment.host(), team.role_at(assignment)) += 1;
            }
        }
        places
    }

    /// The host for this turn, or `Some(None)` for this machine. `None` if it must wait.
    pub fn take(&mut self, task: &Task, duty: Duty, role: Role) -> Option<Option<HostName>> {
        if self.team.charter.hosts.is_empty() {
            return Some(None);
        }
        let last = task.assignment(duty);
        // A turn that is tried again gives up the seat that it has kept.
        let kept = last.filter(|last| last.state != AssignmentState::Over).map(Assignment::host);
        for host in kept.iter() {
            *self.count(*host, role) = self.count(*host, role).saturating_sub(1);
        }
        let chosen = self.choose(last, role);
        for host in chosen.as_ref().map(Option::as_ref).or(kept).iter() {
            *self.count(*host, role) += 1;
        }
        chosen
    }

    fn choose(&self, last: Option<&Assignment>, role: Role) -> Option<Option<HostName>> {
        let is_up = |host: &Host| self.seen.hosts.get(&host.name) == Some(&HostState::Up);
        let up: Vec<_> = self.team.hosts_of(role).filter(is_up).collect();
        let held = |host: &Host| self.held.get(&host.name).copied().unwrap_or(0);
        // Its worktree is there, with whatever it has not committed.
        match last.filter(|last| last.duty == Duty::Develop || last.state != AssignmentState::Over) {
            Some(last) if last.host().is_none() => return Some(None),
            Some(last) if last.false_starts == 0 => {
                if let Some(own) = up.iter().find(|host| last.host() == Some(&host.name)) {
                    return (held(own) < own.seats).then(|| Some(own.name.clone()));
                }
            }
            _ => {}
        }
        let has_failed =
            |host: &Host| last.is_some_and(|last| last.false_starts > 0 && last.host() == Some(&host.name));
        let free = up.iter().filter(|host| held(host) < host.seats);
        let emptiest = free.min_by_key(|host| (has_failed(host), 1000 * held(host) / host.seats));
        match emptiest {
            Some(host) if !has_failed(host) || !self.has_room_here(role) => Some(Some(host.name.clone())),
            _ => self.has_room_here(role).then_some(None),
        }
    }

    /// This machine takes as many of a role as its other hosts have no seats for, and at least one.
    fn has_room_here(&self, role: Role) -> bool {
        let counts = |host: &Host| self.seen.hosts.get(&host.name) != Some(&HostState::GivenUp);
        let elsewhere: usize = self.team.hosts_of(role).filter(counts).map(|host| host.seats).sum();
        let seats = self.team.seats.iter().filter(|seat| seat.role == role).count();
        self.team.works_here(role)
            && self.held_here.get(&role).copied().unwrap_or(0) < seats.saturating_sub(elsewhere).max(1)
    }

    fn count(&mut self, host: Option<&HostName>, role: Role) -> &mut usize {
        match host {
            Some(host) => self.held.entry(host.clone()).or_default(),
            None => self.held_here.entry(role).or_default(),
        }
    }
}
