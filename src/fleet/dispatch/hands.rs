//! Carrying out the dispatcher's actions. What takes time is done on a thread of its own.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use super::reconcile::Action;
use super::{Dispatcher, News, observe};
use crate::fleet::FleetError;
use crate::fleet::land::{Backstop, Entry};
use crate::hub::index::Pointer;
use crate::ship::close::{self, Disposal};
use crate::ship::turn;
use crate::team::store::TeamError;
use crate::team::{Command, Duty, Setback, Step, TaskId, Team};
use crate::unit::{Party, UnitId};

/// What the threads have in hand.
#[derive(Clone, Default)]
pub(super) struct InHand {
    pub ships: HashSet<UnitId>,
    /// Those that could not be stopped or closed, and are left to the Council.
    pub abandoned: HashSet<UnitId>,
    pub landing: bool,
}

pub(super) fn held<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'h> Dispatcher<'h> {
    /// Returns whether it changed the journal, so that another pass is due at once.
    pub(super) fn act<'s>(
        &'s self,
        team: &Team,
        action: Action,
        threads: &'s Scope<'s, '_>,
    ) -> Result<bool, FleetError> {
        let roster = self.teams.roster;
        match action {
            Action::Record(step) => return self.record(step),
            Action::Order(command) => {
                self.teams.meter(team)?;
                return self.command(&team.charter.orchestrator, command);
            }
            Action::Overdue(task, duty, why) => {
                let log = roster.get(&team.ship_for(&task, duty).id)?.map(|unit| observe::log(roster, &unit));
                return self.record(Step::SetBack {
                    task,
                    duty,
                    setback: Setback { why, log: log.unwrap_or_default(), outage: false },
                });
            }
            Action::Launch(task, duty) => self.launch(team, task, duty, threads),
            Action::Stop(ship) => {
                self.put_away(ship, threads, move |ship| turn::stop(roster, ship).map_err(Into::into))
            }
            Action::Close(ship) => self.put_away(ship, threads, move |ship| {
                Ok(close::close(roster, ship, Disposal::Rescue).map(drop)?)
            }),
            Action::Land(tasks) => {
                let entries: Vec<Entry> = tasks
                    .iter()
                    .filter_map(|id| Entry::of(team, team.task(id)?, &team.commission.as_ref()?.target))
                    .collect();
                held(&self.in_hand).landing = true;
                threads.spawn(move || {
                    self.land(&mut held(&self.backstop), &entries);
                    held(&self.in_hand).landing = false;
                    self.wake();
                });
            }
        }
        Ok(false)
    }

    fn launch<'s>(&'s self, team: &Team, id: TaskId, duty: Duty, threads: &'s Scope<'s, '_>) {
        let order =
            team.task(&id).and_then(|task| self.yard.order(team, task, task.posting(duty)?, &self.beacon()));
        self.with_ship(team.ship_for(&id, duty).id, threads, move |ship| {
            let started = order.map(|order| turn::start(self.teams.roster, ship, order, self.post.context));
            let log = match started {
                Some(Ok(())) => return,
                _ if self.interrupt.came() => return,
                Some(Err(error)) => error.to_string(),
                None => "the plan does not say what to spawn for its seat".to_owned(),
            };
            let setback = Setback { why: "could not be started".into(), log, outage: false };
            self.teams.roster.hub.tolerate(self.record(Step::SetBack { task: id, duty, setback }));
        });
    }

    fn land(&self, backstop: &mut Backstop, entries: &[Entry]) {
        let (why, log) = match backstop.land(entries, &|progress| (self.tell)(News::Landing(progress))) {
            Err(_) if self.interrupt.came() => return,
            Err(error) => (error.to_string(), String::new()),
            Ok(landing) => match (landing.halt, &landing.held[..]) {
                (Some(halt), _) => (halt.why, halt.log),
                // Held with no fault found, it would only be held again on the next pass.
                (None, [(entry, why), ..]) if landing.landed.is_empty() && !landing.blamed => {
                    (format!("{}: {why}", entry.label()), String::new())
                }
                (None, _) => return,
            },
        };
        self.teams.roster.hub.tolerate(self.record(Step::Halted { why, log }));
    }

    fn put_away<'s>(
        &'s self,
        ship: UnitId,
        threads: &'s Scope<'s, '_>,
        how: impl FnOnce(&UnitId) -> Result<(), FleetError> + Send + 's,
    ) {
        self.with_ship(ship, threads, move |ship| {
            if self.teams.roster.hub.tolerate(how(ship)).is_none() {
                held(&self.in_hand).abandoned.insert(ship.clone());
            }
        });
    }

    fn with_ship<'s>(
        &'s self,
        ship: UnitId,
        threads: &'s Scope<'s, '_>,
        work: impl FnOnce(&UnitId) + Send + 's,
    ) {
        held(&self.in_hand).ships.insert(ship.clone());
        threads.spawn(move || {
            work(&ship);
            held(&self.in_hand).ships.remove(&ship);
            self.wake();
        });
    }

    fn record(&self, step: Step) -> Result<bool, FleetError> {
        self.command(&Party::legion(), Command::Step(step))
    }

    /// A refusal means that the team has moved since it was read, and the next pass sees how.
    fn command(&self, by: &Party, command: Command) -> Result<bool, FleetError> {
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

    fn beacon(&self) -> PathBuf {
        self.teams.file(&self.id, "beacon")
    }

    fn wake(&self) {
        // The timer makes up for one that is lost.
        let _ = Pointer::at(self.beacon()).rewrite("wake");
    }
}
