//! The dispatcher's side of its hosts.
//!
//! Each has a [`link`], on a thread of its own, which holds a [`session`] with its relay, sends what is due and
//! hands what comes to the [`intake`]. The dispatcher sees only [`Hosts`]: the state of a ship, or that it is unknown.

mod calls;
pub mod control;
pub mod fitness;
mod intake;
mod link;
mod session;

use std::collections::HashMap;
use std::sync::mpsc;
use std::thread::Scope;
use std::time::Duration;

pub use calls::{Examined, call, examine};
use link::{Duties, Link};

use super::protocol::{Call, Reply};
use crate::base::host::{HostError, HostName};
use crate::base::time;
use crate::dispatch::News;
use crate::dispatch::execute::lock;
use crate::dispatch::reconcile::{HostState, ShipState};
use crate::land::FleetError;
use crate::team::store::Teams;
use crate::team::{Assignment, AssignmentState, Team, TeamId, TurnFailure, TurnFailureKind};
use crate::unit::Roster;

/// How long a dispatcher that will not stay waits for its hosts before it begins.
const FIRST_CONTACT: Duration = Duration::from_secs(30);

/// All the other machines of one team.
pub struct Hosts {
    links: Vec<Link>,
    timeout: Duration,
}

impl Hosts {
    /// Those of `team`, which are given up after `timeout` out of touch.
    pub fn of(team: &Team, timeout: Duration) -> Self {
        let has_ships = || team.assignments().any(|(_, assignment)| assignment.host().is_some());
        let is_needed = team.ended.is_none() || has_ships();
        Self { links: team.hosts().filter(|_| is_needed).map(Link::to).collect(), timeout }
    }

    /// Dials each, until [`Hosts::hang_up`].
    pub fn dial<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        (teams, team): (Teams<'s>, &'s TeamId),
        backoff: Duration,
        tell: &'s (dyn Fn(News) + Sync),
    ) {
        for link in &self.links {
            threads.spawn(move || link.keep(Duties { teams, team, backoff, tell }));
        }
    }

    /// Waits, within reason, until each has answered or failed to.
    pub fn await_contact(&self) {
        let is_tried = |link: &Link| {
            let shared = lock(&link.shared);
            shared.waker.is_some() || shared.trouble.is_some()
        };
        time::poll(FIRST_CONTACT, || self.links.iter().all(is_tried).then_some(()));
    }

    /// Has each remove what it has kept for `team`, which has ended.
    pub fn finish(&self, roster: Roster, team: &Team) {
        std::thread::scope(|threads| {
            for link in self.links.iter().filter(|link| lock(&link.shared).waker.is_some()) {
                threads.spawn(|| roster.hub.ok_or_warn(self.call(&link.host.name, Call::Finish)));
            }
        });
        let placed = team.assignments().filter(|(_, assignment)| assignment.host().is_some());
        for (_, assignment) in placed {
            roster.hub.ok_or_warn(roster.retire_copy(&assignment.ship.id));
        }
    }

    /// Ends the threads. Ships work on, unless they end with their relay.
    pub fn hang_up(&self) {
        self.links.iter().for_each(|link| lock(&link.shared).must_quit = true);
        self.wake();
    }

    /// Has each look for what is to be sent.
    pub fn wake(&self) {
        self.links.iter().for_each(|link| lock(&link.shared).waker.iter().for_each(|waker| waker.wake()));
    }

    /// Counts `span`, for which this machine was awake, against those that are out of touch.
    pub fn count(&self, span: Duration) {
        for mut shared in
            self.links.iter().map(|link| lock(&link.shared)).filter(|shared| shared.waker.is_none())
        {
            shared.silent += span;
        }
    }

    pub fn states(&self) -> HashMap<HostName, HostState> {
        let state = |link: &Link| match &*lock(&link.shared) {
            shared if shared.waker.is_some() => HostState::Up,
            shared if shared.trouble.is_some() && shared.silent >= self.timeout => HostState::GivenUp,
            _ => HostState::Down,
        };
        self.links.iter().map(|link| (link.host.name.clone(), state(link))).collect()
    }

    /// What is known of the ship of `assignment`, if that is on another machine.
    pub fn ship(&self, roster: Roster, team: &Team, assignment: &Assignment) -> Option<ShipState> {
        let (host, ship) = (assignment.host()?, &assignment.ship.id);
        let copy = roster.get(ship).ok().flatten().filter(|unit| unit.remote.is_some() && !unit.is_retired());
        let shared = self.link(host).map(|link| lock(&link.shared));
        if let Some(shared) = shared.as_ref().filter(|shared| shared.waker.is_some()) {
            return Some(match (shared.ships.get(ship), copy) {
                (None, _) => ShipState::Gone,
                (_, Some(unit)) if unit.taken => ShipState::Attended { is_taken: true },
                (_, Some(unit)) if unit.paused => ShipState::Paused,
                (Some((turn, state)), _) if *turn == assignment.turn => state.clone(),
                // Its relay has yet to hear of this turn.
                _ if assignment.state == AssignmentState::Running => ShipState::Unlaunched,
                _ => ShipState::Busy,
            });
        }
        let has_ended =
            copy.as_ref().and_then(|unit| unit.remote.as_ref()).is_some_and(|remote| remote.transient);
        let is_lost =
            has_ended || shared.is_none_or(|shared| shared.is_transient || shared.silent >= self.timeout);
        // A relay closes such a ship by itself when it is next reached.
        let is_through =
            team.assignment_of(ship).is_some_and(|(task, _)| team.is_through_with(task, assignment));
        if !is_lost && !is_through {
            return Some(ShipState::Unreachable);
        }
        roster.hub.ok_or_warn(roster.retire_copy(ship));
        Some(match assignment.state {
            AssignmentState::Running => ShipState::Exited(TurnFailure::new(
                TurnFailureKind::HostLost { host: host.clone() },
                String::new(),
            )),
            _ => ShipState::Gone,
        })
    }

    /// Has `host` do `call`, and waits for as long as it stays in touch.
    pub fn call(&self, host: &HostName, call: Call) -> Result<String, FleetError> {
        let (asker, reply) = mpsc::channel::<Reply>();
        if let Some(mut shared) =
            self.link(host).map(|link| lock(&link.shared)).filter(|shared| shared.waker.is_some())
        {
            shared.calls.push((call, asker));
            shared.waker.iter().for_each(|waker| waker.wake());
        } else {
            drop(asker);
        }
        loop {
            match reply.recv_timeout(crate::dispatch::HEED) {
                Err(mpsc::RecvTimeoutError::Timeout)
                    if !crate::base::process::interrupt::Interrupt::has_come() => {}
                reply => {
                    return reply
                        .unwrap_or(Err(HostError::NotConnected))
                        .map_err(|error| FleetError::Host(host.clone(), error));
                }
            }
        }
    }

    fn link(&self, host: &HostName) -> Option<&Link> {
        self.links.iter().find(|link| link.host.name == *host)
    }
}
