//! Looking at the ships on a host, as their dispatcher would if they were on its own machine.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::site::Site;
use crate::base::host::HostError;
use crate::dispatch::machine::ShipState;
use crate::dispatch::observe;
use crate::mail::{Inbox, State};
use crate::remote::protocol::{Record, Report, Seen, Up};
use crate::remote::transport::pipe::Outlet;
use crate::ship::screen;
use crate::status::missions::WorktreeStatus;
use crate::team::{Assignment, AssignmentState, Team, TurnFailure, TurnFailureKind};
use crate::unit::{Life, Roster, Unit, UnitId};

/// How often git is asked about each ship, and its screen is read, for people to see.
const STATUS_INTERVAL: Duration = Duration::from_secs(5);
/// How much of its output is sent then, and when it has exited.
const LINES: (usize, usize) = (60, 400);
/// A job's processes are not all signalled at once, so an exit counts only if the relay outlives it by this much.
const OUTLIVED: Duration = Duration::from_secs(1);

/// What the dispatcher has been told of each ship.
#[derive(Default)]
pub(super) struct Watcher {
    told: HashMap<UnitId, Told>,
    /// How many events of each ship it has.
    copied: HashMap<UnitId, usize>,
    /// The ships that ended with an earlier relay.
    lost: HashSet<UnitId>,
    /// The ships whose tasks have gone on elsewhere, and that it has tried to close.
    dismissed: HashSet<UnitId>,
}

#[derive(Default)]
struct Told {
    seen: Option<Seen>,
    /// The size of its events when they were last read.
    size: u64,
    exited_at: Option<Instant>,
}

impl Watcher {
    /// For a dispatcher that has `copied` so many events of each ship.
    pub fn new(site: &Site, copied: HashMap<UnitId, usize>) -> Self {
        let mut lost = HashSet::new();
        if site.machine.is_transient {
            site.stop_all();
            lost.extend(site.ships().into_iter().map(|unit| unit.id));
        }
        Self { copied, lost, ..Self::default() }
    }

    /// Notes that a turn of `ship` is being started.
    pub fn expect(&mut self, ship: &UnitId) {
        self.lost.remove(ship);
        self.dismissed.remove(ship);
        self.told.entry(ship.clone()).or_default().exited_at = None;
    }

    /// Whether `team` has given any ship a turn since it was last reported.
    pub fn is_behind(&self, team: &Team) -> bool {
        let turn = |ship| team.assignment_of(ship).map(|(_, assignment)| assignment.turn);
        self.told
            .iter()
            .any(|(ship, told)| told.seen.as_ref().is_some_and(|seen| Some(seen.turn) != turn(ship)))
    }

    /// What has changed since the last look.
    pub fn look(
        &mut self,
        site: &Site,
        team: &Team,
        in_flight: &HashSet<UnitId>,
    ) -> Result<Vec<Report>, HostError> {
        let (roster, mut reports) = (site.teams.roster, Vec::new());
        for unit in site.ships() {
            self.told.entry(unit.id).or_default();
        }
        for ship in self.told.keys().cloned().collect::<Vec<_>>() {
            let is_busy = in_flight.contains(&ship);
            match (team.placed_on(&site.home.host, &ship), roster.get(&ship)?) {
                (Some((_, assignment)), _) => {
                    let state = if is_busy { ShipState::Busy } else { self.state(site, assignment) };
                    reports.extend(self.report(roster, assignment, state)?);
                }
                (None, _) if is_busy => {}
                (None, unit) => {
                    if let Some(unit) = unit.filter(|_| {
                        team.assignment_of(&ship).is_some() && self.dismissed.insert(ship.clone())
                    }) {
                        site.close(&unit);
                        site.set_branch_aside(&unit.handle)?;
                    }
                    self.told.remove(&ship);
                }
            }
        }
        Ok(reports)
    }

    fn state(&mut self, site: &Site, assignment: &Assignment) -> ShipState {
        let (roster, ship) = (site.teams.roster, &assignment.ship.id);
        let is_running = assignment.state == AssignmentState::Running;
        match observe::state(roster, assignment) {
            ShipState::Exited(_) if self.lost.contains(ship) => ShipState::Exited(TurnFailure::new(
                TurnFailureKind::HostLost { host: site.home.host.clone() },
                String::new(),
            )),
            exited @ ShipState::Exited(_) if is_running && site.machine.is_transient => {
                let since =
                    self.told.entry(ship.clone()).or_default().exited_at.get_or_insert_with(Instant::now);
                if since.elapsed() < OUTLIVED { ShipState::Working } else { exited }
            }
            // Only a ship that may be about to be disturbed is worth asking the multiplexer about.
            state
                if (!is_running || matches!(state, ShipState::Idle(..)))
                    && observe::is_attended(roster, ship) =>
            {
                ShipState::Attended { is_taken: false }
            }
            state => state,
        }
    }

    fn report(
        &mut self,
        roster: Roster,
        assignment: &Assignment,
        state: ShipState,
    ) -> Result<Option<Report>, HostError> {
        let ship = assignment.ship.id.clone();
        let (unit, told) = (roster.get(&ship)?, self.told.entry(ship.clone()).or_default());
        let mut acked = Inbox::of(roster.hub, &ship).ids(State::Acked)?;
        acked.sort();
        let seen = Seen { turn: assignment.turn, state, record: unit.as_ref().map(record), acked };
        let size = roster.events_size(&ship);
        if told.seen.as_ref() == Some(&seen) && told.size == size {
            return Ok(None);
        }
        let copied = self.copied.entry(ship.clone()).or_default();
        let (before, events) = (*copied, roster.entries(&ship).skip(*copied).collect::<Vec<_>>());
        *copied += events.len();
        let has_ended = |seen: &Seen| {
            seen.record.as_ref().is_some_and(|record| !matches!(record.life, Life::Starting | Life::Running))
        };
        let ended = unit.filter(|_| has_ended(&seen) && !told.seen.as_ref().is_some_and(has_ended));
        let log = ended.and_then(|unit| screen::read(roster, &unit, LINES.1).ok());
        (told.seen, told.size) = (Some(seen.clone()), size);
        if seen.state == ShipState::Gone {
            self.told.remove(&ship);
        }
        Ok(Some(Report { ship, seen, before, events, log }))
    }
}

fn record(unit: &Unit) -> Record {
    let pane = unit.screen_pane().filter(|_| unit.exited_at().is_none());
    Record {
        harness: unit.harness,
        alias: unit.alias.clone(),
        life: unit.life,
        cwd: unit.cwd.clone(),
        branch: unit.branch().map(str::to_owned),
        attach: pane.and_then(|pane| pane.backend().attach_command(pane)),
    }
}

/// Sends what people are shown of each ship whenever that has changed, until the relay `has_ended`.
pub(super) fn send_worktree_status(site: &Site, outlet: &Outlet, has_ended: &Receiver<()>) {
    let (roster, mut sent) = (site.teams.roster, HashMap::new());
    while has_ended.recv_timeout(STATUS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let mut ships = site.ships();
        ships.retain(|unit| unit.life != Life::Starting);
        sent.retain(|ship, _| ships.iter().any(|unit| unit.id == *ship));
        for unit in ships {
            // A budget counts the turn that is under way.
            roster.hub.ok_or_warn(roster.meter(&unit));
            let lines = if unit.exited_at().is_some() { LINES.1 } else { LINES.0 };
            let worktree_status = WorktreeStatus::of(roster, &unit);
            let log = screen::read(roster, &unit, lines).unwrap_or_default();
            let now = (worktree_status.clone(), log.clone());
            if sent.insert(unit.id.clone(), now.clone()) != Some(now) {
                outlet.send(&Up::WorktreeStatus { ship: unit.id, worktree_status, log });
            }
        }
    }
}
