//! One pass of the dispatcher: read the journal, look at the ships, decide and act.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::execute::lock;
use super::reconcile::{Action, ForgeState, Observations, ShipState, ShipUsage, Timeouts};
use super::{Dispatcher, News, observations, observe, reconcile, target};
use crate::base::time::Time;
use crate::git::{Checkout, Commit};
use crate::land::FleetError;
use crate::team::store::{Entry, Reading, TeamError};
use crate::team::{Assignment, AssignmentState, RunEvent};
use crate::unit::UnitId;

/// A longer gap between two passes means that the machine, and so the ships, stood still.
pub(super) const ASLEEP: Duration = Duration::from_secs(5);

/// What is kept from pass to pass, only to save work.
pub(super) struct Memory {
    pub read: Reading,
    /// When the last pass began.
    pub awake: Time,
    /// The ships that may not have been closed yet.
    open: Vec<UnitId>,
    settled: HashMap<(UnitId, u32), ShipUsage>,
    /// The questions that were open when they were last looked for, and when that was.
    pub announced: Vec<String>,
    pub looked: Option<Instant>,
    /// The number of the last question that the dispatcher itself had asked by then.
    pub asked: Option<u32>,
    /// Where the target was when it was last found sound.
    checked: Option<Commit>,
    repository: Option<Checkout>,
}

/// How a pass ended, the least promising first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pass {
    Stuck,
    Waiting,
    Started,
    Changed,
}

impl Memory {
    pub fn of(read: Reading) -> Self {
        let open = read.team.assignments().map(|(_, assignment)| assignment.ship.id.clone()).collect();
        let (settled, announced, looked, asked, checked, repository) = Default::default();
        Self { read, awake: Time::now(), open, settled, announced, looked, asked, checked, repository }
    }
}

impl Dispatcher<'_> {
    pub(super) fn pass<'s>(
        &'s self,
        memory: &mut Memory,
        threads: &'s std::thread::Scope<'s, '_>,
    ) -> Result<Pass, FleetError> {
        if self.interrupt.came() {
            return Err(FleetError::Interrupted);
        }
        // A thread writes the journal before it lets go, so this order never sees its work undone.
        let in_flight = lock(&self.in_flight).clone();
        self.refresh(memory)?;
        if memory.read.team.stopped {
            return Err(FleetError::Interrupted);
        }
        self.hosts.wake();
        self.call_off_unwanted_landing(&memory.read.team);
        if self.inspect_target(memory)? {
            return Ok(Pass::Changed);
        }
        let Memory { read: Reading { team, position, .. }, open, settled, awake, .. } = &mut *memory;
        let (lines, assignments) = (position.entries, team.open_assignments(&open.iter().collect()));
        let known = |assignment: &Assignment| match &assignment.ship.id {
            ship if in_flight.ships.contains(ship) => Some(ShipState::Busy),
            ship if in_flight.abandoned.contains(ship) && assignment.state != AssignmentState::Running => {
                Some(ShipState::Gone)
            }
            _ => self.hosts.ship(self.teams.roster, team, assignment),
        };
        let timeouts =
            Timeouts { deadline: team.charter.deadline.unwrap_or(self.timeouts.deadline), ..self.timeouts };
        let mut seen = Observations {
            landing: in_flight.landing.is_some(),
            waiting: if in_flight.waiting.0 == lines { in_flight.waiting.1.clone() } else { Vec::new() },
            forge: match Time::now() {
                _ if in_flight.forge.is_looking => ForgeState::Looking,
                now if in_flight.forge.is_resting(now) => ForgeState::Resting,
                now if in_flight.forge.is_due(now) => ForgeState::Due,
                _ => ForgeState::Idle,
            },
            reuse: self.spawner.pool.is_some(),
            closing: in_flight.closing.iter().cloned().collect(),
            hosts: self.hosts.states(),
            stepwise: self.place.stepwise,
            ..observations(self.teams, (team, &assignments), (&self.spawner, timeouts), known, settled)
        };
        let is_closed = |assignment: &Assignment| {
            assignment.state == AssignmentState::Over
                && seen.ships.get(&assignment.ship.id) == Some(&ShipState::Gone)
        };
        *open = assignments
            .iter()
            .filter(|(_, assignment)| !is_closed(assignment))
            .map(|(_, assignment)| assignment.ship.id.clone())
            .collect();
        let mut agenda = reconcile::next(team, &seen);
        // Only a ship that is about to be disturbed is worth asking the multiplexer about.
        let attended = |agenda: &reconcile::Agenda| {
            let disturbed = agenda.actions.iter().filter_map(|action| action.disturbs(team));
            Vec::from_iter(disturbed.filter(|ship| observe::is_attended(self.teams.roster, ship)))
        };
        while let ships @ [_, ..] = &attended(&agenda)[..] {
            seen.ships
                .extend(ships.iter().map(|ship| (ship.clone(), ShipState::Attended { is_taken: false })));
            agenda = reconcile::next(team, &seen);
        }
        // The machine has slept in the middle of this pass, and the next will take that off the deadlines.
        if awake.age(seen.now) > ASLEEP {
            agenda.actions.retain(|action| !matches!(action, Action::Overdue(..)));
        }
        let mut pass = if agenda.moving { Pass::Waiting } else { Pass::Stuck };
        for action in agenda.actions {
            pass =
                pass.max(if self.act(team, lines, action, threads)? { Pass::Changed } else { Pass::Started });
        }
        // A ship may have handed in its result between the reading and the look.
        Ok(if pass == Pass::Stuck && self.refresh(memory)? { Pass::Changed } else { pass })
    }

    /// Reads the journal's new lines, and tells of them. Returns whether there were any.
    pub(super) fn refresh(&self, memory: &mut Memory) -> Result<bool, FleetError> {
        if !self.teams.orphaned(&memory.read.team).is_empty() {
            self.teams.open(&self.id)?;
        }
        let before = memory.read.position;
        let tell = |entry: &Entry| {
            for event in &entry.events {
                log::debug!("{}: {}", self.id, event.describe());
                (self.tell)(News::Happened(event));
            }
        };
        if !self.teams.catch_up(&mut memory.read, tell)? {
            return Err(TeamError::Unknown(self.id.clone()).into());
        }
        if memory.read.position == before {
            return Ok(false);
        }
        (self.tell)(News::Standing(&memory.read.team));
        Ok(true)
    }

    /// Halts the run if its target has been tampered with. Returns whether it did.
    fn inspect_target(&self, memory: &mut Memory) -> Result<bool, FleetError> {
        let Memory { read: Reading { team, .. }, checked, repository, .. } = memory;
        let (Some(run), None, None) = (&team.run_config, &team.ended, &team.halted) else { return Ok(false) };
        // Nothing lands on one that follows the upstream, and it is fetched anew before each use.
        if run.pull_each {
            return Ok(false);
        }
        let open = repository.take().filter(|open| open.root.is_dir() && open.store().is_dir());
        let repository = repository.insert(open.map_or_else(|| self.repository(), Ok)?);
        let Some(tip) = repository.branch_tip(&run.target)?.filter(|tip| checked.as_ref() != Some(tip))
        else {
            return Ok(false);
        };
        match target::inspect(&self.repository()?, team, run, checked.as_ref(), &tip)? {
            Some(why) => return self.record(RunEvent::Halted { why, log: String::new() }),
            None => *checked = Some(tip),
        }
        Ok(false)
    }
}
