//! The dispatcher: it has a team's tasks built, reviewed and landed, with no model of its own.
//!
//! A pass reads the journal, [`observe`]s the ships and asks [`reconcile::next`] what to do, which its
//! [`hands`] then do. Whatever is started was journaled first and has a name that follows from that.
//! So the dispatcher keeps no state of its own, and resuming after a crash is just another pass.

mod brief;
mod hands;
mod observe;
mod pull_request;
pub mod reconcile;
mod yard;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hands::{InHand, held};
use reconcile::{Observations, Pace, Sight};
pub use yard::Yard;

use super::FleetError;
use super::land::{self, Backstop};
use super::needs::{self, Need};
use crate::base::exec::Exec;
use crate::base::interrupt::Interrupt;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::hub::lock::Lock;
use crate::hub::settings::Settings;
use crate::hub::watch::Watch;
use crate::ship::pane::LaunchContext;
use crate::ship::scratch;
use crate::team::store::{TeamError, Teams};
use crate::team::{Commission, Event, Spell, Team, TeamId};
use crate::unit::UnitId;

/// How often to look though no file has changed, for deadlines, idle agents and the killed.
const LOOK: Duration = Duration::from_secs(1);
/// How soon an interrupt is noticed.
const HEED: Duration = Duration::from_millis(250);
/// Enough for a tick to record an exit, post the retry and launch it.
const TICK_PASSES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// It has done what can be done now.
    Ticked,
    /// The team has ended, or only the Council can move it.
    Stuck,
    Ended,
}

pub enum News<'n> {
    Happened(&'n Event),
    Standing(&'n Team),
    Landing(land::Progress),
    Needs(&'n [Need]),
}

/// Where the dispatcher is being run from.
pub struct Post<'a> {
    pub context: LaunchContext<'a>,
    /// It is to see to the open wave of a governed run, and open no other.
    pub stepwise: bool,
}

pub struct Finish {
    pub team: Team,
    /// What it is waiting for, if only the Council can move it.
    pub needs: Option<Vec<Need>>,
    pub pull_request: Option<String>,
}

pub struct Dispatcher<'h> {
    teams: Teams<'h>,
    id: TeamId,
    yard: Yard,
    post: Post<'h>,
    pace: Pace,
    notify: Vec<String>,
    backstop: Mutex<Backstop<'h>>,
    in_hand: Mutex<InHand>,
    interrupt: Interrupt,
    tell: &'h (dyn Fn(News) + Sync),
    _alone: Lock,
}

/// What is kept from pass to pass, only to save work.
struct Memory {
    team: Team,
    journal_bytes: u64,
    lines: usize,
    /// The ships that are closed, and their last turns.
    closed: HashMap<UnitId, u32>,
    announced: Option<Vec<String>>,
}

/// The right to dispatch `team`, which one process has at a time.
pub fn claim(teams: Teams, team: &TeamId) -> Result<Lock, FleetError> {
    // A dispatcher that has just been killed may take a moment to die.
    let alone = teams.roster.hub.try_lock(&format!("dispatch-{team}"), Duration::from_millis(500))?;
    alone.ok_or_else(|| FleetError::Dispatching(team.clone()))
}

pub fn is_running(teams: Teams, team: &TeamId) -> bool {
    matches!(teams.roster.hub.try_lock(&format!("dispatch-{team}"), Duration::ZERO), Ok(None))
}

impl Pace {
    pub fn of(team: &Team, settings: &Settings) -> Self {
        let deadline = team.charter.deadline.unwrap_or(settings.run_deadline);
        Self { deadline, patience: settings.run_patience, backoff: settings.run_backoff }
    }
}

/// The backstop that lands the tasks of `team`.
pub fn backstop<'h>(
    teams: Teams<'h>,
    team: &Team,
    run: &Commission,
    yard: &Yard,
    interrupt: &Interrupt,
) -> Result<Backstop<'h>, FleetError> {
    let repository = Checkout::open_repository(&yard.repository)
        .ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
    let mut backstop = Backstop::new(teams.roster, repository, &run.target, &run.start, interrupt.clone())?;
    (backstop.checks, backstop.timeout) =
        (team.charter.checks.clone(), Duration::from_secs(team.charter.limits.check_seconds));
    Ok(backstop)
}

/// What a pass would see of `team` now. `known` gives the ships that need no looking at.
pub fn observations(
    teams: Teams,
    team: &Team,
    pace: Pace,
    known: impl Fn(&crate::team::Posting) -> Option<Sight>,
) -> Observations {
    let look = |posting| {
        known(posting)
            .or_else(|| teams.roster.hub.tolerate(observe::sight(teams.roster, posting)))
            .unwrap_or(Sight::Working)
    };
    let ships = team
        .postings()
        .map(|(_, posting)| (posting.ship.id.clone(), look(posting)))
        .collect::<HashMap<_, _>>();
    let members = || {
        team.seats.iter().filter(|seat| seat.unit.as_ref().is_some_and(|unit| !ships.contains_key(&unit.id)))
    };
    let gone = teams.gone(members());
    let by_hand = members().map(|seat| seat.name.clone()).filter(|name| !gone.contains(name)).collect();
    Observations { now: Time::now(), pace, ships, by_hand, landing: false, stepwise: false }
}

impl<'h> Dispatcher<'h> {
    pub fn new(
        teams: Teams<'h>,
        team: &Team,
        (yard, backstop, alone): (Yard, Backstop<'h>, Lock),
        post: Post<'h>,
        interrupt: Interrupt,
        tell: &'h (dyn Fn(News) + Sync),
    ) -> Self {
        let (pace, notify) = (Pace::of(team, &backstop.settings), backstop.settings.notify.clone());
        let (backstop, in_hand) = (Mutex::new(backstop), Mutex::default());
        Self {
            teams,
            id: team.id().clone(),
            yard,
            post,
            pace,
            notify,
            backstop,
            in_hand,
            interrupt,
            tell,
            _alone: alone,
        }
    }

    pub fn run(&self, until: Until) -> Result<Finish, FleetError> {
        let watch = Watch::arrivals(&[self.teams.file(&self.id, "")]);
        let mut lines = 0;
        let team = self
            .teams
            .follow(&self.id, |number, _| lines = number)?
            .ok_or_else(|| TeamError::Unknown(self.id.clone()))?;
        let mut memory = Memory { team, journal_bytes: 0, lines, closed: HashMap::new(), announced: None };
        let needs = match until {
            Until::Ticked => self.tick(&mut memory)?,
            _ => std::thread::scope(|threads| self.keep_on(&mut memory, until, &watch, threads))?,
        };
        self.refresh(&mut memory)?;
        let repository = Checkout::open_repository(&self.yard.repository)
            .ok_or_else(|| FleetError::NoRepository(self.id.clone()))?;
        self.teams.roster.hub.tolerate(scratch::sweep(self.teams.roster.hub, &self.yard.repository));
        let pull_request = pull_request::open(self.teams, &memory.team, &repository)?;
        Ok(Finish { team: memory.team, needs, pull_request })
    }

    /// Whether, with nothing to do, it has done all that it was asked.
    fn is_through(&self, team: &Team) -> bool {
        team.ended.is_some()
            || (self.post.stepwise
                && team.escalation().is_none()
                && team.run.as_ref().is_some_and(|run| !run.open))
    }

    fn tick(&self, memory: &mut Memory) -> Result<Option<Vec<Need>>, FleetError> {
        for _ in 0..TICK_PASSES {
            match std::thread::scope(|threads| self.pass(memory, threads))? {
                Pass::Stuck if !self.is_through(&memory.team) => return self.announce(memory).map(Some),
                Pass::Stuck | Pass::Waiting => break,
                Pass::Changed | Pass::Started => {}
            }
        }
        Ok(None)
    }

    fn keep_on<'s>(
        &'s self,
        memory: &mut Memory,
        until: Until,
        watch: &Watch,
        threads: &'s std::thread::Scope<'s, '_>,
    ) -> Result<Option<Vec<Need>>, FleetError> {
        loop {
            match self.pass(memory, threads)? {
                Pass::Changed => continue,
                Pass::Stuck if self.is_through(&memory.team) => return Ok(None),
                Pass::Stuck => {
                    let needs = self.announce(memory)?;
                    if until == Until::Stuck {
                        return Ok(Some(needs));
                    }
                }
                Pass::Started | Pass::Waiting => {}
            }
            let since = Instant::now();
            while !watch.wait(HEED) && !self.interrupt.came() && since.elapsed() < LOOK {}
        }
    }

    fn pass<'s>(
        &'s self,
        memory: &mut Memory,
        threads: &'s std::thread::Scope<'s, '_>,
    ) -> Result<Pass, FleetError> {
        if self.interrupt.came() {
            return Err(FleetError::Interrupted);
        }
        // A thread writes the journal before it lets go, so this order never sees its work undone.
        let in_hand = held(&self.in_hand).clone();
        self.refresh(memory)?;
        let Memory { team, closed, .. } = &mut *memory;
        let known = |posting: &crate::team::Posting| match &posting.ship.id {
            ship if in_hand.ships.contains(ship) => Some(Sight::InHand),
            ship if in_hand.abandoned.contains(ship) && posting.spell != Spell::Running => Some(Sight::Gone),
            ship => (closed.get(ship) == Some(&posting.turn)).then_some(Sight::Gone),
        };
        let seen = Observations {
            landing: in_hand.landing,
            stepwise: self.post.stepwise,
            ..observations(self.teams, team, self.pace, known)
        };
        let over = team.postings().filter(|(_, posting)| {
            posting.spell == Spell::Over && seen.ships.get(&posting.ship.id) == Some(&Sight::Gone)
        });
        closed.extend(over.map(|(_, posting)| (posting.ship.id.clone(), posting.turn)));
        let agenda = reconcile::next(team, &seen);
        let mut pass = if agenda.moving { Pass::Waiting } else { Pass::Stuck };
        for action in agenda.actions {
            pass = pass.max(if self.act(team, action, threads)? { Pass::Changed } else { Pass::Started });
        }
        // A ship may have handed in its result between the reading and the look.
        Ok(if pass == Pass::Stuck && self.refresh(memory)? { Pass::Changed } else { pass })
    }

    /// Reads the journal again if it has grown, and tells what is new. Returns whether it had.
    fn refresh(&self, memory: &mut Memory) -> Result<bool, FleetError> {
        if !self.teams.orphaned(&memory.team).is_empty() {
            self.teams.open(&self.id)?;
        }
        let bytes = self.teams.file(&self.id, "journal.jsonl").metadata().map_or(0, |about| about.len());
        if std::mem::replace(&mut memory.journal_bytes, bytes) == bytes {
            return Ok(false);
        }
        let tell_new = |number, entry: &crate::team::store::Entry| {
            if number > memory.lines {
                memory.lines = number;
                entry.events.iter().for_each(|event| (self.tell)(News::Happened(event)));
            }
        };
        memory.team =
            self.teams.follow(&self.id, tell_new)?.ok_or_else(|| TeamError::Unknown(self.id.clone()))?;
        (self.tell)(News::Standing(&memory.team));
        Ok(true)
    }

    /// Says what the Council is needed for, and runs the notify commands if that is news.
    fn announce(&self, memory: &mut Memory) -> Result<Vec<Need>, FleetError> {
        let needs = needs::of_team(self.teams.roster, &memory.team)?;
        let ids: Vec<String> = needs.iter().map(|need| need.id.clone()).collect();
        if memory.announced.as_ref().is_none_or(|before| ids.iter().any(|id| !before.contains(id))) {
            (self.tell)(News::Needs(&needs));
            let lines = needs.iter().map(|need| format!("{}\n  {}\n", need.question, need.answer));
            let text = format!("{} needs the Council.\n{}", self.id, lines.collect::<String>());
            for command in &self.notify {
                let shell = Exec::new("sh")
                    .args(["-c", command])
                    .dir(&self.yard.repository)
                    .env("LEGION_TEAM", self.id.as_str());
                let shell =
                    shell.env("FLEET_NEEDS", crate::base::text::clip(&text, 2000)).input(text.as_str());
                self.teams.roster.hub.tolerate(
                    shell
                        .within(Duration::from_secs(60))
                        .run()
                        .map_err(|error| format!("the notify command: {error}")),
                );
            }
        }
        memory.announced = Some(ids);
        Ok(needs)
    }
}

/// How a pass ended, the least promising first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pass {
    Stuck,
    Waiting,
    Started,
    Changed,
}
