//! What a dispatcher is made of, and what all of its steps use: writing the journal, and keeping track of its threads.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::thread::Scope;

use super::delivery::{self, Delivery};
use super::error::DispatchError;
use super::machine::{Machine, Machines};
use super::notify::Notifier;
use super::reconcile::Timeouts;
use super::room::FullDisk;
use super::spawner::Spawner;
use super::trial_merge::TrialMerge;
use crate::base::host::{HostError, HostName};
use crate::base::process::interrupt::Interrupt;
use crate::base::sync::lock;
use crate::base::time::Clock;
use crate::hub::watch::Waker;
use crate::land::{LandError, Lander, Progress, QueueItem};
use crate::status::needs::Need;
use crate::team::store::{TeamError, Teams};
use crate::team::{Assignment, Command, Event, Halt, Run, RunEvent, TaskId, Team, TeamId};
use crate::unit::{Party, UnitId};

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
    Landing(Progress),
    Needs(&'n [Need]),
    /// A host is out of reach for this reason, or with none is back.
    Host(&'n HostName, Option<&'n HostError>),
    /// It is waiting for room to write.
    DiskFull,
}

/// What a dispatcher is given.
pub struct Parts<'h> {
    pub spawner: Spawner,
    pub lander: Lander<'h>,
    pub machines: Machines<'h>,
    /// Deadlines are held to it, and it dates the dispatcher's lines in the journal.
    pub clock: &'h dyn Clock,
    pub until: Until,
    /// It is to see to the open wave of a governed run, and open no other.
    pub stepwise: bool,
    pub interrupt: Interrupt,
    pub tell: &'h (dyn Fn(News) + Sync),
}

/// The one process that moves a run. Its caller holds the run's dispatcher lock.
pub struct Dispatcher<'h> {
    pub(super) teams: Teams<'h>,
    pub(super) id: TeamId,
    pub(super) spawner: Spawner,
    pub(super) machines: Machines<'h>,
    pub(super) delivery: Box<dyn Delivery>,
    /// Each job has a twin of it.
    lander: Mutex<Lander<'h>>,
    /// How many checks may run at once.
    pub(super) places: usize,
    /// What has passed since the landing last looked.
    pub(super) arrivals: Mutex<Vec<QueueItem>>,
    pub(super) timeouts: Timeouts,
    pub(super) until: Until,
    pub(super) stepwise: bool,
    pub(super) notifier: Notifier<'h>,
    pub(super) in_flight: Mutex<InFlight>,
    /// Tells the loop that a thread has finished.
    pub(super) waker: Mutex<Option<Waker>>,
    pub(super) interrupt: Interrupt,
    /// The lander's, which also comes when a task that it is landing is stopped or dropped.
    pub(super) landing_interrupt: Interrupt,
    pub(super) tell: &'h (dyn Fn(News) + Sync),
    full_disk: FullDisk,
}

/// What the threads are busy with.
#[derive(Clone, Default)]
pub(super) struct InFlight {
    pub ships: HashSet<UnitId>,
    /// The ships among those that are being closed.
    pub closing: HashSet<UnitId>,
    /// The ships that could not be stopped or closed, and are left to the Council.
    pub abandoned: HashSet<UnitId>,
    /// The tasks that are being landed, if a landing is under way, each with how many lines the journal had when it was
    /// delivered.
    pub landing: Option<Vec<(TaskId, usize)>>,
    /// Those that could not land then, and wait for the journal to change.
    pub waiting: Vec<(TaskId, usize)>,
    /// Whether some task may soon join the landing.
    pub outlook: crate::land::attempt::Outlook,
    /// The tasks whose submissions are being previewed, each with what calls that off.
    pub trying: HashMap<TaskId, Interrupt>,
    pub merges: HashMap<TaskId, TrialMerge>,
    pub is_polling: bool,
}

impl<'h> Dispatcher<'h> {
    /// A dispatcher for `team`.
    pub fn new(teams: Teams<'h>, team: &Team, parts: Parts<'h>) -> Self {
        let Parts { spawner, lander, machines, clock, until, stepwise, interrupt, tell } = parts;
        Self {
            teams: Teams { clock, ..teams },
            id: team.id().clone(),
            machines,
            delivery: delivery::of(team, until == Until::Ended),
            timeouts: Timeouts::of(team, &lander.settings),
            until,
            stepwise,
            notifier: Notifier::new(
                teams,
                team.id().clone(),
                lander.settings.notify.clone(),
                spawner.project.checkout.clone(),
            ),
            spawner,
            in_flight: Mutex::default(),
            waker: Mutex::default(),
            interrupt,
            landing_interrupt: lander.interrupt(),
            places: lander.places(),
            arrivals: Mutex::default(),
            lander: Mutex::new(lander),
            tell,
            full_disk: FullDisk::default(),
        }
    }

    /// Where the turn of `assignment` runs.
    pub(super) fn machine(&self, assignment: &Assignment) -> Option<&'h dyn Machine> {
        self.machines.get(&assignment.host().cloned()).copied()
    }

    /// A lander for one job, which ends at `interrupt`.
    pub(super) fn lander(&self, interrupt: &Interrupt) -> Result<Lander<'h>, LandError> {
        let mut lander = lock(&self.lander).twin()?;
        lander.interrupt = interrupt.clone();
        Ok(lander)
    }

    /// Has the loop make a pass.
    pub(super) fn wake(&self) {
        if let Some(waker) = &*lock(&self.waker) {
            waker.wake();
        }
    }

    /// Calls `work` with what the delivery needs.
    pub(super) fn with_delivery<T>(
        &self,
        run: Run,
        interrupt: &Interrupt,
        work: impl FnOnce(&dyn Delivery, &delivery::Context<'_, 'h>) -> T,
    ) -> T {
        let context = delivery::Context {
            run,
            teams: self.teams,
            lander: &|| self.lander(interrupt),
            arrivals: self,
            backoff: self.timeouts.backoff,
            interrupt,
            watcher: &|progress| self.tell_of_landing(progress),
        };
        work(&*self.delivery, &context)
    }

    pub(super) fn tell_of_landing(&self, progress: Progress) {
        (self.tell)(News::Landing(progress));
    }

    /// Returns whether the journal has changed.
    pub(super) fn record(&self, event: RunEvent) -> Result<bool, DispatchError> {
        self.command(&Party::legion(), Command::Run(event))
    }

    /// For a thread, which has nobody to return an error to.
    pub(super) fn record_or_warn(&self, event: RunEvent) {
        self.teams.roster.hub.ok_or_warn(self.record(event));
    }

    /// Halts the run for `error`, unless that comes of `interrupt` or a full disk, which a later pass will get past.
    pub(super) fn halt_for(&self, error: &DispatchError, interrupt: &Interrupt) {
        if !interrupt.came() && !self.waits_out_full_disk(error) {
            self.record_or_warn(RunEvent::Halted {
                why: Halt::Error { said: error.to_string() },
                log: String::new(),
            });
        }
    }

    /// A refusal means that the team has moved since it was read, and the next pass sees how.
    pub(super) fn command(&self, by: &Party, command: Command) -> Result<bool, DispatchError> {
        let make = |team: &Team| match command {
            Command::Dissolve { forced, .. } => {
                Ok(Command::Dissolve { forced, open: self.teams.open_children(team) })
            }
            other => Ok(other),
        };
        match self.teams.change(&self.id, by, make) {
            Err(TeamError::Refused { .. }) => Ok(false),
            changed => Ok(!changed?.events.is_empty()),
        }
    }

    /// Whether `error` is a full disk that is still worth waiting for. If so, it has waited a moment.
    pub(super) fn waits_out_full_disk(&self, error: &(dyn std::error::Error + 'static)) -> bool {
        self.full_disk.waits_out(error, || (self.tell)(News::DiskFull))
    }

    /// Does `work` on a thread, with a copy of `run`. Then `release` notes that it is over, and the loop is woken.
    pub(super) fn spawn<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        run: Run,
        work: impl FnOnce(Run) + Send + 's,
        release: impl FnOnce(&mut InFlight) + Send + 's,
    ) {
        let team = run.team.clone();
        threads.spawn(move || {
            if let Some(run) = team.as_run() {
                work(run);
            }
            release(&mut lock(&self.in_flight));
            self.wake();
        });
    }

    /// Does `work` on a thread. No pass touches `ship` meanwhile.
    pub(super) fn with_ship<'s>(
        &'s self,
        threads: &'s Scope<'s, '_>,
        run: Run,
        ship: UnitId,
        work: impl FnOnce(Run) + Send + 's,
    ) {
        lock(&self.in_flight).ships.insert(ship.clone());
        self.spawn(threads, run, work, move |in_flight| {
            in_flight.ships.remove(&ship);
            in_flight.closing.remove(&ship);
        });
    }
}
