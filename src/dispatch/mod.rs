//! The dispatcher: it has a team's tasks built, reviewed and landed, with no model of its own.
//!
//! A pass reads the journal, [`observe`]s the ships and asks [`reconcile::next`] what to do, and then
//! [`execute`]s that. Whatever is started was journaled first and has a name that follows from that.
//! So the dispatcher keeps no state of its own, and resuming after a crash is just another pass.

mod blame;
mod branches;
mod delivery;
pub mod execute;
mod flag_runs;
pub mod mailed_question;
mod notify;
pub mod observe;
mod order;
mod pass;
pub mod preflight;
pub mod reconcile;
mod room;
pub mod situation;
mod spawner;
mod target;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use delivery::each_pull::{Remembered, Schedule};
use delivery::one_pull;
use execute::{InFlight, lock};
use notify::Notifier;
pub use observe::observations;
pub use order::LaunchPlan;
use pass::{ASLEEP, Memory, Pass};
use reconcile::Timeouts;
use room::is_disk_full;
pub use spawner::{Spawner, branch_of, role_spec};

use crate::base::awake::Awake;
use crate::base::host::{HostError, HostName};
use crate::base::process::interrupt::Interrupt;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::hub::lock::Lock;
use crate::hub::settings::Settings;
use crate::hub::watch::{Waker, Watch};
use crate::land;
use crate::land::{FleetError, Lander};
use crate::remote::client::Hosts;
use crate::ship::pane::LaunchContext;
use crate::status::needs;
use crate::status::needs::Need;
use crate::status::report::Report;
use crate::team::store::{TeamError, Teams, dispatcher_lock};
use crate::team::{Event, RunEvent, Team, TeamId};

/// How often to look though no file has changed, for deadlines, idle agents and the killed.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How soon an interrupt is noticed.
pub const HEED: Duration = Duration::from_millis(250);
/// The least time between two passes that wait, so that one pass sees a burst of changes.
const GATHER: Duration = Duration::from_millis(10);
/// Enough for a tick to record an exit, place the retry and launch it.
const TICK_PASSES: usize = 4;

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
    timeouts: Timeouts,
    notifier: Notifier<'h>,
    lander: Mutex<Lander<'h>>,
    in_flight: Mutex<InFlight>,
    /// Two fetches into one ref would trip each other up.
    fetching: Mutex<()>,
    remembered: Mutex<Remembered>,
    /// Tells the loop that a thread has finished.
    waker: Mutex<Option<Waker>>,
    /// When a write first and last failed for want of room.
    full: Mutex<Option<(Instant, Instant)>>,
    interrupt: Interrupt,
    /// The lander's, which also comes when a task that it has in hand is stopped or dropped.
    landing_interrupt: Interrupt,
    tell: &'h (dyn Fn(News) + Sync),
    _alone: Lock,
}

impl Timeouts {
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
        let timeouts = Timeouts::of(team, &lander.settings);
        let notifier = Notifier::new(
            teams,
            team.id().clone(),
            lander.settings.notify.clone(),
            spawner.project.checkout.clone(),
        );
        let hosts = Hosts::of(team, lander.settings.run_host_timeout);
        let (landing_interrupt, lander, in_flight) =
            (lander.interrupt(), Mutex::new(lander), Mutex::default());
        Self {
            teams,
            id: team.id().clone(),
            spawner,
            hosts,
            place,
            timeouts,
            notifier,
            lander,
            in_flight,
            fetching: Mutex::default(),
            remembered: Mutex::default(),
            waker: Mutex::default(),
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
        hub.ok_or_warn(dispatcher_lock::arrive(self.teams, id));
        let _awake = Awake::hold();
        let finish = std::thread::scope(|threads| {
            self.hosts.dial(threads, (self.teams, id), self.timeouts.backoff, self.tell);
            let finish = self.dispatch(until);
            self.hosts.hang_up();
            finish
        });
        finish.inspect(|_| drop(dispatcher_lock::leave(self.teams, id))).inspect_err(|error| {
            if !self.interrupt.came() && !matches!(error, FleetError::Interrupted) && until != Until::Ticked {
                self.notifier.send(&format!(
                    "The dispatcher of {} has ended: {error}\n  fleet run --resume\n",
                    self.id
                ));
            }
        })
    }

    fn dispatch(&self, until: Until) -> Result<Finish, FleetError> {
        let (watch, waker) = Watch::with_waker(&[self.teams.file(&self.id, "")]);
        *lock(&self.waker) = Some(waker);
        let read = self.teams.read(&self.id)?.ok_or_else(|| TeamError::Unknown(self.id.clone()))?;
        let team = &read.team;
        (self.tell)(News::Standing(team));
        // Another call is due soon after a tick or a wave, and will want the warm worktrees.
        let is_brief = until == Until::Ticked || self.place.stepwise;
        let first =
            team.work().find(|task| !task.status.is_done()).and_then(|task| blame::foreseen(team, task.id()));
        if let Some(entry) = first
            && team.ended.is_none()
            && (!is_brief || team.assignments().next().is_none())
        {
            self.halt_unless_commits_work(&entry)?;
        }
        lock(&self.in_flight).forge =
            Schedule::new(until == Until::Ended, team.open_pulls().next().is_some());
        let had_ended = team.ended.is_some();
        let mut memory = Memory::of(read);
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
            lock(&self.lander).remove_worktrees();
            self.teams.roster.hub.ok_or_warn(branches::drop_landed(&repository, &memory.read.team));
        }
        let pull_request = one_pull::open(self.teams, &memory.read.team, &repository)?;
        if memory.read.team.ended.is_some() && !had_ended && self.notifier.is_wanted() {
            let headline = Report::of(self.teams, &self.id)?.headline();
            self.notifier.send(&format!("{}: {headline}\n  fleet report\n", self.id));
        }
        Ok(Finish { team: memory.read.team, needs, pull_request })
    }

    fn repository(&self) -> Result<Checkout, FleetError> {
        let moved = |_| FleetError::Moved { team: self.id.clone(), from: self.spawner.repository.clone() };
        self.spawner.project.open().map_err(moved)
    }

    /// Whether, with nothing to do, it has done all that it was asked.
    fn is_through(&self, team: &Team) -> bool {
        team.ended.is_some()
            || (self.place.stepwise
                && team.escalation().is_none()
                && team.governance.as_ref().is_some_and(|run| !run.open))
    }

    fn tick(&self, memory: &mut Memory) -> Result<Option<Vec<Need>>, FleetError> {
        for _ in 0..TICK_PASSES {
            memory.awake = Time::now();
            match std::thread::scope(|threads| self.pass(memory, threads))? {
                Pass::Stuck if !self.is_through(&memory.read.team) => return self.announce(memory),
                Pass::Stuck | Pass::Waiting => break,
                Pass::Changed | Pass::Started => {}
            }
        }
        self.announce_open(memory)?;
        Ok(None)
    }

    fn keep_on<'s>(
        &'s self,
        memory: &mut Memory,
        until: Until,
        watch: &Watch,
        threads: &'s std::thread::Scope<'s, '_>,
    ) -> Result<Option<Vec<Need>>, FleetError> {
        memory.awake = Time::now();
        loop {
            let gap = std::mem::replace(&mut memory.awake, Time::now()).age(Time::now());
            if gap > ASLEEP {
                let span = Duration::from_secs(gap.as_secs());
                self.teams.roster.hub.ok_or_warn(self.record(RunEvent::Slept { span }));
            } else {
                self.hosts.count(gap);
            }
            let pass = match self.pass(memory, threads) {
                Err(error) if is_disk_full(&error) && self.wait_for_room() => continue,
                pass => pass?,
            };
            // A question that holds up only some of the work is not kept until the rest is done.
            let has_asked = memory.read.team.concerns.keys().next_back() > memory.asked.as_ref();
            let is_due = has_asked || memory.looked.is_none_or(|looked| looked.elapsed() >= POLL_INTERVAL);
            if pass != Pass::Stuck && is_due {
                self.announce_open(memory)?;
            }
            match pass {
                Pass::Changed => continue,
                Pass::Stuck if self.is_through(&memory.read.team) => return Ok(None),
                Pass::Stuck => {
                    let needs = self.announce(memory)?;
                    if until == Until::Stuck {
                        return Ok(needs);
                    }
                }
                Pass::Started | Pass::Waiting => {}
            }
            std::thread::sleep(GATHER);
            let since = Instant::now();
            while !watch.wait(HEED) && !self.interrupt.came() && since.elapsed() < POLL_INTERVAL {}
        }
    }

    /// Says why only the Council can move the team.
    fn announce(&self, memory: &mut Memory) -> Result<Option<Vec<Need>>, FleetError> {
        let needs = needs::of_team(self.teams.roster, &memory.read.team)?;
        self.tell_of(&needs, memory);
        Ok(Some(needs).filter(|needs| !needs.is_empty()))
    }

    /// Says what waits for the Council while the rest goes on.
    fn announce_open(&self, memory: &mut Memory) -> Result<(), FleetError> {
        if memory.read.team.ended.is_none() {
            self.tell_of(&needs::waiting(self.teams.roster, &memory.read.team)?, memory);
        }
        Ok(())
    }

    fn tell_of(&self, needs: &[Need], memory: &mut Memory) {
        let new: Vec<Need> =
            needs.iter().filter(|need| !memory.announced.contains(&need.id)).cloned().collect();
        if !new.is_empty() {
            (self.tell)(News::Needs(&new));
        }
        self.notifier.ask(needs);
        memory.announced = needs.iter().map(|need| need.id.clone()).collect();
        memory.looked = Some(Instant::now());
        memory.asked = memory.read.team.concerns.keys().next_back().copied();
    }
}
