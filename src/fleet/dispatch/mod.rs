//! The dispatcher: it has a team's tasks built, reviewed and landed, with no model of its own.
//!
//! A pass reads the journal, [`observe`]s the ships and asks [`reconcile::next`] what to do, and then
//! [`execute`]s that. Whatever is started was journaled first and has a name that follows from that.
//! So the dispatcher keeps no state of its own, and resuming after a crash is just another pass.

mod blame;
mod brief;
mod execute;
pub mod hosts;
mod notify;
pub mod observe;
mod order;
mod presence;
mod pull_request;
mod pulls;
pub mod reconcile;
mod spawner;
mod target;
mod trials;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use execute::{InHand, held};
use hosts::Hosts;
pub use observe::observations;
pub use order::Means;
pub use presence::{arrive, claim, evict, has_died, is_running};
use pulls::{Schedule, Writers};
use reconcile::{ForgeState, Observations, Pace, ShipState, ShipUsage};
pub use spawner::{Spawner, branch_of, crew_spec};

use super::FleetError;
use super::land::{self, Lander};
use super::needs::{self, Need};
use crate::base::interrupt::Interrupt;
use crate::base::time::Time;
use crate::git::{Checkout, Commit};
use crate::host::{HostError, HostName};
use crate::hub::lock::Lock;
use crate::hub::settings::Settings;
use crate::hub::watch::Watch;
use crate::ship::pane::LaunchContext;
use crate::team::store::{Reading, TeamError, Teams};
use crate::team::{Duty, Event, PostingState, Status, Step, Team, TeamId};
use crate::unit::UnitId;

/// How often to look though no file has changed, for deadlines, idle agents and the killed.
const LOOK: Duration = Duration::from_secs(1);
/// A longer gap between two passes means that the machine, and so the ships, stood still.
const ASLEEP: Duration = Duration::from_secs(5);
/// How soon an interrupt is noticed.
const HEED: Duration = Duration::from_millis(250);
/// Enough for a tick to record an exit, place the retry and launch it.
const TICK_PASSES: usize = 4;
/// How long a full disk is waited for, and how often it is tried meanwhile.
const ROOM: (Duration, Duration) = (Duration::from_secs(600), Duration::from_millis(500));

/// When the dispatcher is to return.
#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// It has done what can be done now.
    Ticked,
    /// The team has ended, or only the Council can move it.
    Stuck,
    Ended,
}

/// What it tells whoever is watching.
pub enum News<'n> {
    Happened(&'n Event),
    Standing(&'n Team),
    Landing(land::Progress),
    Needs(&'n [Need]),
    /// A host is out of touch for this reason, or with none is back.
    Host(&'n HostName, Option<&'n HostError>),
    /// It is waiting for room to write.
    DiskFull,
}

/// Where the dispatcher is being run from.
pub struct Place<'a> {
    pub context: LaunchContext<'a>,
    /// It is to see to the open wave of a governed run, and open no other.
    pub stepwise: bool,
}

/// Where it left the team.
pub struct Finish {
    pub team: Team,
    /// What it is waiting for, if only the Council can move it.
    pub needs: Option<Vec<Need>>,
    pub pull_request: Option<String>,
}

/// The one process that moves a team.
pub struct Dispatcher<'h> {
    teams: Teams<'h>,
    id: TeamId,
    spawner: Spawner,
    hosts: Hosts,
    place: Place<'h>,
    pace: Pace,
    notify: Vec<String>,
    lander: Mutex<Lander<'h>>,
    in_hand: Mutex<InHand>,
    /// Two fetches into one ref would trip each other up.
    fetching: Mutex<()>,
    writers: Mutex<Writers>,
    /// When a write first and last failed for want of room.
    full: Mutex<Option<(Instant, Instant)>>,
    interrupt: Interrupt,
    /// The lander's, which also comes when a task that it has in hand is stopped or dropped.
    landing_interrupt: Interrupt,
    tell: &'h (dyn Fn(News) + Sync),
    _alone: Lock,
}

/// What is kept from pass to pass, only to save work.
struct Memory {
    read: Reading,
    /// The ships that may not have been closed yet.
    open: Vec<UnitId>,
    settled: HashMap<(UnitId, u32), ShipUsage>,
    announced: Option<Vec<String>>,
    /// The number of the last of the dispatcher's own questions that was announced.
    told: Option<u32>,
    /// Where the target was when it was last found sound.
    checked: Option<Commit>,
}

impl Pace {
    /// As the plan of `team` has it, or else the settings.
    pub fn of(team: &Team, settings: &Settings) -> Self {
        let deadline = team.charter.deadline.unwrap_or(settings.run_deadline);
        Self {
            deadline,
            patience: settings.run_patience,
            backoff: settings.run_backoff,
            fallback_after: settings.run_fallback_after,
        }
    }
}

/// Whether `error` is a write that found no room.
fn is_disk_full(error: &FleetError) -> bool {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
    causes.any(|cause| {
        cause
            .downcast_ref::<std::io::Error>()
            .is_some_and(|io| matches!(io.kind(), StorageFull | QuotaExceeded))
    })
}

impl<'h> Dispatcher<'h> {
    /// `alone` is the right to dispatch, from [`claim`].
    pub fn new(
        teams: Teams<'h>,
        team: &Team,
        (spawner, lander, alone): (Spawner, Lander<'h>, Lock),
        place: Place<'h>,
        interrupt: Interrupt,
        tell: &'h (dyn Fn(News) + Sync),
    ) -> Self {
        let (pace, notify) = (Pace::of(team, &lander.settings), lander.settings.notify.clone());
        let hosts = Hosts::of(team, lander.settings.run_host_timeout);
        let (landing_interrupt, lander, in_hand) = (lander.interrupt(), Mutex::new(lander), Mutex::default());
        Self {
            teams,
            id: team.id().clone(),
            spawner,
            hosts,
            place,
            pace,
            notify,
            lander,
            in_hand,
            fetching: Mutex::default(),
            writers: Mutex::default(),
            full: Mutex::default(),
            interrupt,
            landing_interrupt,
            tell,
            _alone: alone,
        }
    }

    /// Dispatches until `until`. If it has to give up, the Council is notified.
    pub fn run(&self, until: Until) -> Result<Finish, FleetError> {
        let (hub, id) = (self.teams.roster.hub, &self.id);
        hub.tolerate(presence::arrive(self.teams, id));
        let finish = std::thread::scope(|threads| {
            self.hosts.dial(threads, (self.teams, id), self.pace.backoff, self.tell);
            let finish = self.dispatch(until);
            self.hosts.hang_up();
            finish
        });
        finish.inspect(|_| drop(presence::leave(self.teams, id))).inspect_err(|error| {
            if !self.interrupt.came() && !matches!(error, FleetError::Interrupted) && until != Until::Ticked {
                self.notify(&format!(
                    "The dispatcher of {} has ended: {error}\n  fleet run --resume\n",
                    self.id
                ));
            }
        })
    }

    fn dispatch(&self, until: Until) -> Result<Finish, FleetError> {
        let watch = Watch::arrivals(&[self.teams.file(&self.id, "")]);
        let read = self.teams.read(&self.id)?.ok_or_else(|| TeamError::Unknown(self.id.clone()))?;
        let team = &read.team;
        (self.tell)(News::Standing(team));
        // Another call is due soon after a tick or a wave, and will want the warm worktrees.
        let is_brief = until == Until::Ticked || self.place.stepwise;
        let first =
            team.work().find(|task| !task.status.is_done()).and_then(|task| blame::foreseen(team, task.id()));
        if let Some(entry) = first
            && team.ended.is_none()
            && (!is_brief || team.postings().next().is_none())
        {
            self.halt_unless_commits_work(&entry)?;
        }
        held(&self.in_hand).forge = Schedule::new(until == Until::Ended, team.open_pulls().next().is_some());
        let mut memory = Memory {
            open: team.postings().map(|(_, posting)| posting.ship.id.clone()).collect(),
            read,
            settled: HashMap::new(),
            announced: None,
            told: None,
            checked: None,
        };
        if is_brief || memory.read.team.ended.is_some() {
            self.hosts.await_contact();
        }
        let needs = match until {
            Until::Ticked => self.tick(&mut memory)?,
            _ => std::thread::scope(|threads| self.keep_on(&mut memory, until, &watch, threads))?,
        };
        self.refresh(&mut memory)?;
        if memory.read.team.ended.is_some() {
            self.hosts.finish(self.teams.roster, &memory.read.team);
        }
        let repository = self.repository()?;
        if !is_brief || memory.read.team.ended.is_some() {
            held(&self.lander).put_away();
            self.teams.roster.hub.tolerate(drop_landed_branches(&repository, &memory.read.team));
        }
        let pull_request = pull_request::open(self.teams, &memory.read.team, &repository)?;
        Ok(Finish { team: memory.read.team, needs, pull_request })
    }

    fn repository(&self) -> Result<Checkout, FleetError> {
        let moved = |_| FleetError::Moved { team: self.id.clone(), from: self.spawner.repository.clone() };
        self.spawner.project.open().map_err(moved)
    }

    /// Waits a moment for room on the disk. Returns false once that has been in vain for too long.
    fn wait_for_room(&self) -> bool {
        let (patience, pause) = ROOM;
        let mut full = held(&self.full);
        let recent = full.filter(|(_, last)| last.elapsed() < 20 * pause);
        let (since, _) = *full.insert((recent.map_or_else(Instant::now, |(since, _)| since), Instant::now()));
        drop(full);
        if recent.is_none() {
            (self.tell)(News::DiskFull);
        }
        std::thread::sleep(pause);
        since.elapsed() < patience
    }

    /// Halts the run if its target has been tampered with. Returns whether it did.
    fn inspect_target(&self, memory: &mut Memory) -> Result<bool, FleetError> {
        let Memory { read: Reading { team, .. }, checked, .. } = memory;
        let (Some(run), None, None) = (&team.commission, &team.ended, &team.halted) else { return Ok(false) };
        // Nothing lands on one that follows the upstream, and it is fetched anew before each use.
        if run.pull_each {
            return Ok(false);
        }
        let repository = self.repository()?;
        let Some(tip) = repository.branch_tip(&run.target)?.filter(|tip| checked.as_ref() != Some(tip))
        else {
            return Ok(false);
        };
        match target::inspect(&repository, team, run, checked.as_ref(), &tip)? {
            Some(why) => return self.record(Step::Halted { why, log: String::new() }),
            None => *checked = Some(tip),
        }
        Ok(false)
    }

    /// Whether, with nothing to do, it has done all that it was asked.
    fn is_through(&self, team: &Team) -> bool {
        team.ended.is_some()
            || (self.place.stepwise
                && team.escalation().is_none()
                && team.run.as_ref().is_some_and(|run| !run.open))
    }

    fn tick(&self, memory: &mut Memory) -> Result<Option<Vec<Need>>, FleetError> {
        for _ in 0..TICK_PASSES {
            match std::thread::scope(|threads| self.pass(memory, threads))? {
                Pass::Stuck if !self.is_through(&memory.read.team) => return self.announce(memory),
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
        let mut last_pass = Time::now();
        loop {
            let gap = std::mem::replace(&mut last_pass, Time::now()).age(Time::now());
            if gap > ASLEEP {
                let span = Duration::from_secs(gap.as_secs());
                self.teams.roster.hub.tolerate(self.record(Step::Slept { span }));
            } else {
                self.hosts.count(gap);
            }
            let pass = match self.pass(memory, threads) {
                Err(error) if is_disk_full(&error) && self.wait_for_room() => continue,
                pass => pass?,
            };
            match pass {
                Pass::Changed => continue,
                Pass::Stuck if self.is_through(&memory.read.team) => return Ok(None),
                Pass::Stuck => {
                    let needs = self.announce(memory)?;
                    if until == Until::Stuck {
                        return Ok(needs);
                    }
                }
                // A question that holds up only some of the work is not kept until the rest is done.
                Pass::Started | Pass::Waiting
                    if memory.read.team.questions.keys().next_back() > memory.told.as_ref() =>
                {
                    self.announce(memory)?;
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
        if memory.read.team.stopped {
            return Err(FleetError::Interrupted);
        }
        self.hosts.wake();
        self.call_off_unwanted_landing(&memory.read.team);
        if self.inspect_target(memory)? {
            return Ok(Pass::Changed);
        }
        let Memory { read: Reading { team, position, .. }, open, settled, .. } = &mut *memory;
        let (lines, postings) = (position.entries, team.open_postings(&open.iter().collect()));
        let known = |posting: &crate::team::Posting| match &posting.ship.id {
            ship if in_hand.ships.contains(ship) => Some(ShipState::InHand),
            ship if in_hand.abandoned.contains(ship) && posting.state != PostingState::Running => {
                Some(ShipState::Gone)
            }
            _ => self.hosts.ship(self.teams.roster, team, posting),
        };
        let pace = Pace { deadline: team.charter.deadline.unwrap_or(self.pace.deadline), ..self.pace };
        let mut seen = Observations {
            landing: in_hand.landing.is_some(),
            waiting: if in_hand.waiting.0 == lines { in_hand.waiting.1.clone() } else { Vec::new() },
            forge: match Time::now() {
                _ if in_hand.forge.is_looking => ForgeState::Looking,
                now if in_hand.forge.is_resting(now) => ForgeState::Resting,
                now if in_hand.forge.is_due(now) => ForgeState::Due,
                _ => ForgeState::Idle,
            },
            reuse: self.spawner.pool.is_some(),
            closing: in_hand.closing.iter().cloned().collect(),
            hosts: self.hosts.states(),
            stepwise: self.place.stepwise,
            ..observations(self.teams, (team, &postings), (&self.spawner, pace), known, settled)
        };
        let is_closed = |posting: &crate::team::Posting| {
            posting.state == PostingState::Over && seen.ships.get(&posting.ship.id) == Some(&ShipState::Gone)
        };
        *open = postings
            .iter()
            .filter(|(_, posting)| !is_closed(posting))
            .map(|(_, posting)| posting.ship.id.clone())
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
        let mut pass = if agenda.moving { Pass::Waiting } else { Pass::Stuck };
        for action in agenda.actions {
            pass =
                pass.max(if self.act(team, lines, action, threads)? { Pass::Changed } else { Pass::Started });
        }
        // A ship may have handed in its result between the reading and the look.
        Ok(if pass == Pass::Stuck && self.refresh(memory)? { Pass::Changed } else { pass })
    }

    /// Reads the journal's new lines, and tells of them. Returns whether there were any.
    fn refresh(&self, memory: &mut Memory) -> Result<bool, FleetError> {
        if !self.teams.orphaned(&memory.read.team).is_empty() {
            self.teams.open(&self.id)?;
        }
        let before = memory.read.position;
        let tell = |entry: &crate::team::store::Entry| {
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

    /// Says what the Council is needed for, and runs the notify commands if that is news.
    fn announce(&self, memory: &mut Memory) -> Result<Option<Vec<Need>>, FleetError> {
        let needs = needs::of_team(self.teams.roster, &memory.read.team)?;
        if needs.is_empty() {
            return Ok(None);
        }
        let ids: Vec<String> = needs.iter().map(|need| need.id.clone()).collect();
        if memory.announced.as_ref().is_none_or(|before| ids.iter().any(|id| !before.contains(id))) {
            (self.tell)(News::Needs(&needs));
            let lines = needs.iter().map(|need| format!("{}\n  {}\n", need.question, need.answer));
            self.notify(&format!("{} needs the Council.\n{}", self.id, lines.collect::<String>()));
        }
        memory.announced = Some(ids);
        memory.told = memory.told.max(memory.read.team.questions.keys().next_back().copied());
        Ok(Some(needs))
    }

    fn notify(&self, text: &str) {
        notify::send(self.teams.roster.hub, &self.notify, &self.spawner.project.checkout, &self.id, text);
    }
}

/// A branch that was squashed or rebased onto the target looks unmerged, so closing its ship has kept it.
fn drop_landed_branches(repository: &Checkout, team: &Team) -> Result<(), FleetError> {
    for task in team
        .work()
        .filter(|task| task.status == Status::Complete && (task.landed.is_some() || task.is_unchanged()))
    {
        let branch = spawner::branch_of(&team.ship_for(task.id(), Duty::Develop).handle);
        if let (Some(tip), Some(work)) = (repository.branch_tip(&branch)?, &task.submission)
            && tip == work.commit
        {
            repository.delete_branch(&branch, &tip)?;
        }
        if let Some(own) =
            team.commission.as_ref().filter(|run| run.pull_each).map(|run| run.target_of(task.id()))
            && let Some(tip) = repository.branch_tip(&own)?
        {
            repository.delete_branch(&own, &tip)?;
        }
    }
    Ok(())
}

/// How a pass ended, the least promising first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pass {
    Stuck,
    Waiting,
    Started,
    Changed,
}
