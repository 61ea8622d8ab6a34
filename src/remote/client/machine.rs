//! A host, as a machine that the dispatcher can use.

use std::sync::mpsc;
use std::thread::Scope;
use std::time::Duration;

use super::link::{Duties, Link};
use crate::base::host::{HostError, HostName};
use crate::base::process::interrupt::Interrupt;
use crate::base::sync::lock;
use crate::base::time;
use crate::dispatch::News;
use crate::dispatch::machine::{HostState, Machine, MachineError, ShipState, Turn};
use crate::remote::protocol::Call;
use crate::team::store::Teams;
use crate::team::{Assignment, AssignmentState, Run, Team, TeamId, TurnFailure, TurnFailureKind};
use crate::unit::{Roster, UnitId};

/// How long a dispatcher that will not stay waits for its hosts before it begins.
const FIRST_CONTACT: Duration = Duration::from_secs(30);
/// How soon a call notices an interrupt.
const HEED: Duration = Duration::from_millis(250);

/// All the other machines of one run.
pub struct Hosts<'h> {
    roster: Roster<'h>,
    clients: Vec<Client<'h>>,
}

struct Client<'h> {
    roster: Roster<'h>,
    name: HostName,
    /// `None` for a host that has had ships, and has since been taken out of the plan.
    link: Option<Link>,
    /// It is given up after this long out of reach.
    timeout: Duration,
}

impl<'h> Hosts<'h> {
    /// The hosts of `team`, each of which is given up after `timeout` out of reach.
    pub fn of(roster: Roster<'h>, team: &Team, timeout: Duration) -> Self {
        let used: Vec<&HostName> =
            team.assignments().filter_map(|(_, assignment)| assignment.host()).collect();
        let planned = team.hosts().filter(|_| team.ended.is_none() || !used.is_empty());
        let mut clients: Vec<Client> = planned
            .map(|host| Client { roster, name: host.name.clone(), link: Some(Link::to(host)), timeout })
            .collect();
        for name in used {
            if clients.iter().all(|client| client.name != *name) {
                clients.push(Client { roster, name: name.clone(), link: None, timeout });
            }
        }
        Self { roster, clients }
    }

    /// Each host as a machine, under its name.
    pub fn machines(&self) -> impl Iterator<Item = (Option<HostName>, &dyn Machine)> {
        self.clients.iter().map(|client| (Some(client.name.clone()), client as &dyn Machine))
    }

    /// Dials each, until [`Hosts::hang_up`].
    pub fn dial<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        team: &'s TeamId,
        backoff: Duration,
        tell: &'s (dyn Fn(News) + Sync),
    ) {
        let duties = Duties { teams: Teams::of(self.roster), team, backoff, tell };
        for link in self.links() {
            threads.spawn(move || link.keep(duties));
        }
    }

    /// Waits, within reason, until each has answered or failed to.
    pub fn await_contact(&self) {
        let is_tried = |link: &Link| {
            let shared = lock(&link.shared);
            shared.waker.is_some() || shared.trouble.is_some()
        };
        time::poll(FIRST_CONTACT, || self.links().all(is_tried).then_some(()));
    }

    /// Has each remove what it has kept for `team`, which has ended.
    pub fn finish(&self, team: &Team) {
        let hub = self.roster.hub;
        std::thread::scope(|threads| {
            for client in self.clients.iter().filter(|client| client.state() == HostState::Up) {
                threads.spawn(|| hub.ok_or_warn(client.call(Call::Finish)));
            }
        });
        for (_, assignment) in team.assignments().filter(|(_, assignment)| assignment.host().is_some()) {
            hub.ok_or_warn(self.roster.retire_copy(&assignment.ship.id));
        }
    }

    /// Ends the threads. Ships work on, unless they end with their relay.
    pub fn hang_up(&self) {
        for link in self.links() {
            let mut shared = lock(&link.shared);
            shared.must_quit = true;
            if let Some(waker) = &shared.waker {
                waker.wake();
            }
        }
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        self.clients.iter().filter_map(|client| client.link.as_ref())
    }
}

impl Client<'_> {
    /// Has the host do `call`, and waits for as long as it stays connected.
    fn call(&self, call: Call) -> Result<(), MachineError> {
        let failed = |error| MachineError::Host(self.name.clone(), error);
        let (asker, reply) = mpsc::channel();
        let shared = self.link.as_ref().map(|link| lock(&link.shared));
        let mut shared =
            shared.filter(|shared| shared.waker.is_some()).ok_or_else(|| failed(HostError::NotConnected))?;
        shared.calls.push((call, asker));
        if let Some(waker) = &shared.waker {
            waker.wake();
        }
        drop(shared);
        loop {
            match reply.recv_timeout(HEED) {
                Ok(reply) => return reply.map(drop).map_err(failed),
                Err(mpsc::RecvTimeoutError::Timeout) if !Interrupt::has_come() => {}
                Err(_) => return Err(failed(HostError::NotConnected)),
            }
        }
    }
}

impl Machine for Client<'_> {
    fn observe(&self, run: Run, assignment: &Assignment) -> ShipState {
        let ship = &assignment.ship.id;
        let is_running = assignment.state == AssignmentState::Running;
        let copy =
            self.roster.get(ship).ok().flatten().filter(|unit| unit.remote.is_some() && !unit.is_retired());
        let shared = self.link.as_ref().map(|link| lock(&link.shared));
        if let Some(shared) = shared.as_ref().filter(|shared| shared.waker.is_some()) {
            return match (shared.ships.get(ship), copy) {
                (None, _) => ShipState::Gone,
                (_, Some(unit)) if unit.taken => ShipState::Attended { is_taken: true },
                (_, Some(unit)) if unit.paused => ShipState::Paused,
                (Some((turn, state)), _) if *turn == assignment.turn => state.clone(),
                // Its relay has yet to hear of this turn.
                _ if is_running => ShipState::Unlaunched,
                _ => ShipState::Busy,
            };
        }
        let has_ended = copy.and_then(|unit| unit.remote).is_some_and(|remote| remote.transient);
        let is_lost =
            has_ended || shared.is_none_or(|shared| shared.is_transient || shared.silent >= self.timeout);
        // A relay closes such a ship by itself when it is next reached.
        let is_through =
            run.assignment_of(ship).is_some_and(|(task, _)| run.is_through_with(task, assignment));
        if !is_lost && !is_through {
            return ShipState::Unreachable;
        }
        self.roster.hub.ok_or_warn(self.roster.retire_copy(ship));
        if !is_running {
            return ShipState::Gone;
        }
        ShipState::Exited(TurnFailure::new(
            TurnFailureKind::HostLost { host: self.name.clone() },
            String::new(),
        ))
    }

    fn launch(&self, _: Run, turn: Turn) -> Result<(), MachineError> {
        self.call(Call::Launch(Box::new(turn)))
    }

    fn stop(&self, ships: &[UnitId]) -> Result<(), MachineError> {
        self.call(Call::Stop(ships.to_vec()))
    }

    fn close(&self, ship: &UnitId) -> Result<(), MachineError> {
        self.call(Call::Close(ship.clone()))
    }

    fn state(&self) -> HostState {
        match self.link.as_ref().map(|link| lock(&link.shared)) {
            Some(shared) if shared.waker.is_some() => HostState::Up,
            Some(shared) if shared.trouble.is_none() || shared.silent < self.timeout => HostState::Down,
            _ => HostState::GivenUp,
        }
    }

    /// A connected host is sent what is due. Against any other, the time counts.
    fn keep_up(&self, awake: Duration) {
        let Some(mut shared) = self.link.as_ref().map(|link| lock(&link.shared)) else { return };
        match &shared.waker {
            Some(waker) => waker.wake(),
            None => shared.silent += awake,
        }
    }
}
