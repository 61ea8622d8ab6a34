//! Carrying out the dispatcher's actions. What takes time is done on a thread of its own.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use super::delivery::each_pull::Schedule;
use super::flag_runs::Untried;
use super::reconcile::Action;
use super::{Dispatcher, News, is_disk_full, mailed_question, observe};
use crate::base::host::HostError;
use crate::base::time::Time;
use crate::forge::ForgeError;
use crate::hub::watch::Waker;
use crate::land::{FleetError, Hold, Landing, QueueItem};
use crate::remote::protocol::Call;
use crate::ship::close::Disposal;
use crate::ship::{close, turn};
use crate::team::store::TeamError;
use crate::team::{Command, Halt, Reason, RunEvent, Status, TaskId, Team, TurnFailure};
use crate::unit::{Party, UnitId};

/// What the threads have in hand.
#[derive(Clone, Default)]
pub(super) struct InFlight {
    pub ships: HashSet<UnitId>,
    /// Those of them that are being closed.
    pub closing: HashSet<UnitId>,
    /// Those that could not be stopped or closed, and are left to the Council.
    pub abandoned: HashSet<UnitId>,
    /// The tasks that the lander is busy with, if it is.
    pub landing: Option<Vec<TaskId>>,
    /// The tasks that could not land yet, when the journal had this many lines.
    pub waiting: (usize, Vec<TaskId>),
    pub forge: Schedule,
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'h> Dispatcher<'h> {
    /// `team` is as the first `lines` of the journal leave it. Returns whether the journal has changed, so
    /// that another pass is due at once.
    pub(super) fn act<'s>(
        &'s self,
        team: &Team,
        lines: usize,
        action: Action,
        threads: &'s Scope<'s, '_>,
    ) -> Result<bool, FleetError> {
        log::debug!("{}: {action:?}", self.id);
        let roster = self.teams.roster;
        if let Some(ship) = action.finds_at_rest(team)
            && mailed_question::put_to_the_council(self.teams, team, &ship)?
        {
            return Ok(true);
        }
        match action {
            Action::Record(RunEvent::TurnFailed { task, duty, failure }) => {
                return self.fail_turn(team, task, duty, failure, threads);
            }
            Action::Record(step) => return self.record(step),
            Action::Order(command) => {
                self.teams.meter(team)?;
                return self.command(&team.charter.orchestrator, command);
            }
            Action::Overdue(task, duty, why) => {
                let log = roster.get(&team.ship_for(&task, duty).id)?.map(|unit| observe::log(roster, &unit));
                return self.fail_turn(
                    team,
                    task,
                    duty,
                    TurnFailure::new(why, log.unwrap_or_default()),
                    threads,
                );
            }
            Action::Launch(task, duty) => self.launch(team, task, duty, threads)?,
            Action::Stop(ship) => {
                let host = team.assignment_of(&ship).and_then(|(_, assignment)| assignment.host().cloned());
                self.stop_or_close(ship, threads, move |ship| match host {
                    Some(host) => self.hosts.call(&host, Call::Stop(vec![ship.clone()])).map(drop),
                    None => Ok(turn::stop(roster, ship)?),
                })
            }
            Action::Close(ship) => {
                let host = team.assignment_of(&ship).and_then(|(_, assignment)| assignment.host().cloned());
                lock(&self.in_flight).closing.insert(ship.clone());
                self.stop_or_close(ship, threads, move |ship| match host {
                    Some(host) => self.hosts.call(&host, Call::Close(ship.clone())).map(drop),
                    None => Ok(close::close(roster, ship, Disposal::Release).map(drop)?),
                })
            }
            Action::Land(tasks) => {
                let entries: Vec<QueueItem> = tasks
                    .iter()
                    .filter_map(|id| QueueItem::of(team, team.task(id)?, &team.run_config.as_ref()?.target))
                    .collect();
                self.with_lander(tasks, threads, move || {
                    let landing =
                        lock(&self.lander).land(&entries, &|progress| (self.tell)(News::Landing(progress)));
                    self.after_landing(landing, lines)
                });
            }
            Action::Propose(task) => {
                let team = team.clone();
                self.with_lander(vec![task.clone()], threads, move || self.propose(&team, &task, lines));
            }
            Action::Follow => {
                lock(&self.in_flight).forge.is_looking = true;
                let team = team.clone();
                threads.spawn(move || self.follow(&team));
            }
            Action::Try(task) => {
                if let Some(untried) = team.task(&task).and_then(|task| Untried::of(team, task)) {
                    self.with_lander(vec![task], threads, move || self.try_out(untried));
                }
            }
        }
        Ok(false)
    }

    fn with_lander<'s>(
        &'s self,
        tasks: Vec<TaskId>,
        threads: &'s Scope<'s, '_>,
        work: impl FnOnce() + Send + 's,
    ) {
        lock(&self.in_flight).landing = Some(tasks);
        threads.spawn(move || {
            work();
            let mut in_flight = lock(&self.in_flight);
            in_flight.landing = None;
            self.landing_interrupt.set_called_off(false);
            drop(in_flight);
            self.wake();
        });
    }

    /// The others of its batch are landed by a later pass.
    pub(super) fn call_off_unwanted_landing(&self, team: &Team) {
        let is_unwanted = |id| {
            team.task(id).is_some_and(|task| {
                task.stopped || task.status == Status::Deferred || task.reason == Some(Reason::Ordered)
            })
        };
        let in_flight = lock(&self.in_flight);
        if in_flight.landing.iter().flatten().any(is_unwanted) {
            self.landing_interrupt.set_called_off(true);
        }
    }

    fn propose(&self, team: &Team, task: &TaskId, lines: usize) {
        let attempt = || {
            self.pulls(team)?
                .zip(team.task(task))
                .map_or(Ok(Landing::default()), |(pulls, task)| pulls.propose(task))
        };
        match attempt() {
            Err(error) if !self.landing_interrupt.came() && self.waits_out(&error) => {}
            landing => {
                if landing.is_ok() {
                    lock(&self.in_flight).forge.succeeded(Time::now(), team.open_pulls().count() + 1, true);
                }
                self.after_landing(landing, lines)
            }
        }
    }

    fn follow(&self, team: &Team) {
        match self.pulls(team).and_then(|pulls| {
            pulls.map_or(Ok(Default::default()), |pulls| pulls.follow(&mut lock(&self.remembered)))
        }) {
            Ok(look) => {
                let (forge, now) = (&mut lock(&self.in_flight).forge, Time::now());
                forge.succeeded(now, team.open_pulls().count(), look.has_news);
                // One piece of news often brings the next, as a merge does for what is stacked on it.
                if let Some(pause) = if look.has_news { Some(Default::default()) } else { look.again } {
                    forge.look_again(now, pause);
                }
            }
            Err(_) if self.interrupt.came() => {}
            // A night without a network holds up nothing but the looking.
            Err(error)
                if self.waits_out(&error) || !matches!(error, FleetError::Forge(ForgeError::SignIn(_))) => {}
            Err(error) => drop(
                self.record(RunEvent::Halted { why: Halt::Words(error.to_string()), log: String::new() }),
            ),
        }
        lock(&self.in_flight).forge.is_looking = false;
        self.wake();
    }

    /// Has the forge left alone for a while. Returns whether `error` may pass by itself.
    fn waits_out(&self, error: &FleetError) -> bool {
        self.teams.roster.hub.warn(error);
        let is_limited = matches!(error, FleetError::Forge(ForgeError::RateLimit(_)));
        !matches!(error, FleetError::Forge(ForgeError::SignIn(_)))
            && lock(&self.in_flight).forge.failed(Time::now(), is_limited, self.timeouts.backoff)
    }

    fn after_landing(&self, landing: Result<Landing, FleetError>, lines: usize) {
        let (why, log) = match landing {
            Err(_) if self.landing_interrupt.came() => return,
            Err(error) if is_disk_full(&error) && self.wait_for_room() => return,
            Err(error) => (Halt::Words(error.to_string()), String::new()),
            Ok(landing) => match landing.halt {
                Some(halt) => halt,
                None => {
                    // Until something happens, these would only be held again.
                    let waiting = landing.held.iter().filter(|(_, hold)| !matches!(hold, Hold::Fault(_)));
                    let waiting = waiting.filter_map(|(entry, _)| Some(entry.task.as_ref()?.1.clone()));
                    let (known, tasks) = &mut lock(&self.in_flight).waiting;
                    if *known != lines {
                        tasks.clear();
                    }
                    tasks.extend(waiting);
                    *known = lines;
                    return;
                }
            },
        };
        self.teams.roster.hub.ok_or_warn(self.record(RunEvent::Halted { why, log }));
    }

    fn stop_or_close<'s>(
        &'s self,
        ship: UnitId,
        threads: &'s Scope<'s, '_>,
        how: impl FnOnce(&UnitId) -> Result<(), FleetError> + Send + 's,
    ) {
        self.with_ship(ship, threads, move |ship| match how(ship) {
            Ok(()) | Err(FleetError::Host(_, HostError::NotConnected)) => {}
            Err(error) if is_disk_full(&error) && self.wait_for_room() => {}
            Err(error) => {
                self.teams.roster.hub.warn(error);
                lock(&self.in_flight).abandoned.insert(ship.clone());
            }
        });
    }

    pub(super) fn with_ship<'s>(
        &'s self,
        ship: UnitId,
        threads: &'s Scope<'s, '_>,
        work: impl FnOnce(&UnitId) + Send + 's,
    ) {
        lock(&self.in_flight).ships.insert(ship.clone());
        threads.spawn(move || {
            work(&ship);
            let mut in_flight = lock(&self.in_flight);
            in_flight.ships.remove(&ship);
            in_flight.closing.remove(&ship);
            drop(in_flight);
            self.wake();
        });
    }

    pub(super) fn record(&self, step: RunEvent) -> Result<bool, FleetError> {
        self.command(&Party::legion(), Command::Run(step))
    }

    /// A refusal means that the team has moved since it was read, and the next pass sees how.
    pub(super) fn command(&self, by: &Party, command: Command) -> Result<bool, FleetError> {
        let open = |team: &Team| self.teams.open_children(team);
        let make = |team: &Team| {
            Ok(if let Command::Dissolve { forced, .. } = command {
                Command::Dissolve { forced, open: open(team) }
            } else {
                command
            })
        };
        match self.teams.change(&self.id, by, make) {
            Err(TeamError::Refused { .. }) => Ok(false),
            changed => Ok(!changed?.events.is_empty()),
        }
    }

    pub(super) fn wake_file(&self) -> PathBuf {
        self.teams.wake_file(&self.id)
    }

    fn wake(&self) {
        lock(&self.waker).iter().for_each(Waker::wake);
    }
}
