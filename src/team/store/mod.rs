//! Where teams are kept.
//!
//! ```text
//! teams/<id>/journal.jsonl     the truth: one line for each command that changed something
//! teams/<id>/checkpoint        a cache of what all but its last lines give
//! teams/<id>/tasks.yaml        rewritten from it
//! teams/<id>/envelope.md, unfinished.yaml
//! index/teams/<id>             teams that are not dissolved
//! index/members/<unit>/<id>    the same, by each unit that is in them
//! index/unsettled/<id>         the effects of the journal's last line may not all have happened
//! ```
//!
//! A line holds a decision's events and the mail that they cause, so both are committed at once.
//! The mail has its ids already, so delivering it again after a crash delivers it once.

pub mod audit;
mod checkpoint;
pub mod compat;
pub mod dispatcher_lock;
mod effects;
mod erase;
pub mod home;
mod project;
pub mod questions;
pub mod replica;
mod runs;
mod task_file;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoint::Checkpoint;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::rules::{self, RuleContext};
use super::text::notifications;
use super::{Command, Event, Refusal, RunEvent, SeatName, Team, TeamId};
use crate::base::process::Liveness;
use crate::base::time::{Clock, SystemClock, Time};
use crate::forge::pulls::Address;
use crate::hub::journal::{Journal, Position};
use crate::hub::lock::{self, Lock};
use crate::hub::{HubError, files};
use crate::mail::{MailError, Message};
use crate::unit::{Party, Roster, UnitId};

/// Why a team could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum TeamError {
    #[error("there is no team {0}")]
    Unknown(TeamId),
    /// A refusal, and what the caller may do in that team.
    #[error("{refusal}")]
    Refused { refusal: Refusal, next: Vec<String> },
    #[error(transparent)]
    Mail(#[from] MailError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl From<Refusal> for TeamError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused { refusal, next: Vec::new() }
    }
}

impl RuleContext<'_> {
    /// Adds to a refusal the commands that are open to this caller.
    pub fn refuse(self, refusal: Refusal) -> TeamError {
        TeamError::Refused { refusal, next: super::text::next::commands(self.team, self.by) }
    }
}

/// One line of a journal. Most readers skip the command and the mail.
#[derive(Serialize, Deserialize)]
pub struct Entry<C = IgnoredAny, M = IgnoredAny> {
    pub at: Time,
    pub by: Party,
    pub events: Vec<Event>,
    /// The [version](rules::VERSION) of the rules that decided it.
    #[serde(default)]
    rules: u32,
    command: C,
    mail: M,
}

impl Entry {
    fn apply_to(self, team: &mut Team) {
        apply(team, self.at, self.events);
    }
}

/// Takes `team` past one line of its journal.
fn apply(team: &mut Team, at: Time, events: Vec<Event>) {
    team.clock = at;
    for event in events {
        team.apply(compat::event(event));
    }
}

/// A team, and how much of its journal that stands for.
pub struct Reading {
    pub team: Team,
    pub position: Position,
    checkpoint: Option<Arc<Checkpoint>>,
}

/// A team after a command, and what the command did.
pub struct Changed {
    pub team: Team,
    pub events: Vec<Event>,
}

/// The teams of a hub. Each is changed only under its own lock.
#[derive(Clone, Copy)]
pub struct Teams<'h> {
    pub roster: Roster<'h>,
    /// Dates the lines that are written to a journal.
    pub clock: &'h dyn Clock,
}

impl<'h> Teams<'h> {
    /// The teams of the roster's hub.
    pub fn of(roster: Roster<'h>) -> Self {
        Self { roster, clock: &SystemClock }
    }

    /// One of a team's files.
    pub fn file(&self, id: &TeamId, name: &str) -> PathBuf {
        self.roster.hub.path("teams").join(id.as_str()).join(name)
    }

    /// The pull request that a run with `--pr` has opened, or added to.
    pub fn pull_request(&self, id: &TeamId) -> Option<Address> {
        crate::hub::files::read_text(&self.file(id, "pull-request")).ok()??.parse().ok()
    }

    /// Keeps that address beside the journal, which is about to end.
    pub fn note_pull_request(&self, id: &TeamId, address: &Address) -> Result<(), HubError> {
        self.roster.hub.replace(&self.file(id, "pull-request"), address.as_str().as_bytes())
    }

    /// Writing this wakes the team's dispatcher.
    pub fn wake_file(&self, id: &TeamId) -> PathBuf {
        self.file(id, "beacon")
    }

    /// Where a file that a finding cites is kept.
    pub fn evidence(&self, id: &TeamId, hash: &str) -> PathBuf {
        self.file(id, "evidence").join(hash)
    }

    /// The journal, whole. A damaged line is an error, since all that follows depends on it.
    pub fn entries<C: DeserializeOwned, M: DeserializeOwned>(
        &self,
        id: &TeamId,
    ) -> Result<Vec<Entry<C, M>>, HubError> {
        self.journal(id).read()?.into_iter().collect()
    }

    /// The team as its journal has it, changing nothing.
    pub fn load(&self, id: &TeamId) -> Result<Option<Team>, HubError> {
        Ok(self.read(id)?.map(|reading| reading.team))
    }

    /// As [`Teams::load`], but from the first line, showing `see` each entry and its number on the way.
    pub fn follow(&self, id: &TeamId, see: impl FnMut(usize, &Entry)) -> Result<Option<Team>, HubError> {
        Ok(self.replay(id, see)?.map(|reading| reading.team))
    }

    /// As [`Teams::load`], for a reader that will [`Teams::catch_up`] later.
    pub fn read(&self, id: &TeamId) -> Result<Option<Reading>, HubError> {
        let Some((team, checkpoint)) = Checkpoint::open(*self, id) else { return self.replay(id, |_, _| {}) };
        let mut reading = Reading { team, position: checkpoint.position, checkpoint: Some(checkpoint) };
        Ok(self.catch_up(&mut reading, |_| {})?.then_some(reading))
    }

    /// Takes in the entries that are new since `reading`, and shows each to `see`. If the journal no longer
    /// holds what was read, it is read from its start. Returns false if the team is gone.
    pub fn catch_up(&self, reading: &mut Reading, mut see: impl FnMut(&Entry)) -> Result<bool, HubError> {
        let mut position = reading.position;
        let Some(entries) = self.journal(reading.team.id()).read_on(&mut position)? else {
            let again = self.replay(reading.team.id(), |number, entry| {
                if number > position.entries {
                    see(entry);
                }
            })?;
            return Ok(again.map(|again| *reading = again).is_some());
        };
        for entry in entries.into_iter().collect::<Result<Vec<Entry>, _>>()? {
            see(&entry);
            entry.apply_to(&mut reading.team);
        }
        reading.position = position;
        reading.checkpoint.as_deref().map_or(Ok(()), Checkpoint::require_whole).and(Ok(true))
    }

    fn replay(&self, id: &TeamId, see: impl FnMut(usize, &Entry)) -> Result<Option<Reading>, HubError> {
        let (journal, mut position) = (self.journal(id), Position::default());
        let entries = journal.read_on(&mut position)?.into_iter().flatten().collect::<Result<_, _>>()?;
        Ok(fold(&journal, entries, see)?.map(|team| Reading { team, position, checkpoint: None }))
    }

    /// The team for a team command that only reads. Like any, it first frees the claims of the dead
    /// and sets aside a hand edit.
    pub fn open(&self, id: &TeamId) -> Result<Team, TeamError> {
        let team = self.load(id)?.ok_or_else(|| TeamError::Unknown(id.clone()))?;
        let untidy = !self.orphaned(&team).is_empty() || !task_file::is_ours(*self, id);
        if untidy && self.roster.hub.is_writable() {
            return Ok(self.change(id, &Party::legion(), |_| Ok(Command::Reap { gone: Vec::new() }))?.team);
        }
        Ok(team)
    }

    /// Every team that there has been.
    pub fn ids(&self) -> Result<Vec<TeamId>, HubError> {
        let mut ids: Vec<TeamId> = files::names(&self.roster.hub.path("teams"))?
            .iter()
            .filter_map(|name| name.parse().ok())
            .collect();
        ids.sort();
        Ok(ids)
    }

    /// The teams that the index lists as not dissolved, of everyone or of one unit.
    pub fn unfinished_ids(&self, unit: Option<&UnitId>) -> Result<Vec<TeamId>, HubError> {
        let mut ids: Vec<TeamId> =
            unit.map_or_else(|| self.roster.hub.set("teams"), |unit| self.memberships(unit)).members()?;
        ids.sort();
        Ok(ids)
    }

    /// The teams that are not dissolved and have any of `units` in them; with none given, all.
    pub fn unfinished(&self, units: &[&UnitId]) -> Result<Vec<Team>, HubError> {
        let mut ids = if units.is_empty() { self.unfinished_ids(None)? } else { Vec::new() };
        for unit in units {
            ids.extend(self.unfinished_ids(Some(unit))?);
        }
        ids.sort();
        ids.dedup();
        let loaded = ids.iter().filter_map(|id| self.roster.hub.ok_or_warn(self.load(id))?);
        Ok(loaded
            .filter(|team| {
                team.ended.is_none() && (units.is_empty() || units.iter().any(|unit| team.includes(unit)))
            })
            .collect())
    }

    /// The unfinished teams in which `unit` has a seat.
    pub fn seating(&self, unit: &UnitId) -> Result<Vec<Team>, HubError> {
        let mut teams = self.unfinished(&[unit])?;
        teams.retain(|team| team.seat_of(unit).is_some());
        Ok(teams)
    }

    /// Whether `unit` has a seat in a team that has not ended.
    pub fn is_seated(&self, unit: &UnitId) -> bool {
        self.seating(unit).is_ok_and(|teams| !teams.is_empty())
    }

    /// Whether a team that `unit` works for is paused.
    pub fn has_paused(&self, unit: &UnitId) -> bool {
        self.unfinished(&[unit]).is_ok_and(|teams| teams.iter().any(|team| team.paused.is_some()))
    }

    /// Whether a run that has not ended lands on `branch`.
    pub fn is_a_target(&self, repository: &Path, branch: &str) -> bool {
        let lands_there = |team: &Team| {
            team.charter.repository.as_deref() == Some(repository)
                && team.run_config.as_ref().is_some_and(|run| run.target == branch)
        };
        self.unfinished(&[]).is_ok_and(|teams| teams.iter().any(lands_there))
    }

    /// Whether a run may still want the warm worktrees of `pool`. A run that this hub does not know is another hub's.
    pub fn may_want_pool(&self, pool: &str) -> bool {
        let Ok(id) = pool.parse::<TeamId>() else { return true };
        !self.file(&id, "").exists() || self.unfinished_ids(None).map_or(true, |ids| ids.contains(&id))
    }

    /// Starts the journal of `team`, which has only its charter, with `command`.
    pub fn create(&self, mut team: Team, by: &Party, command: &Command) -> Result<Changed, TeamError> {
        let held = self.lock(team.id())?;
        let (events, mail) = self.commit(&mut team, by, command, None, &held, None)?;
        self.roster.hub.ok_or_warn(checkpoint::keep_up(*self, &team, None));
        drop(held);
        effects::ring(*self, &team, &mail);
        Ok(Changed { team, events })
    }

    /// Decides the command that `make` gives for the team as it stands under the lock.
    pub fn change(
        &self,
        id: &TeamId,
        by: &Party,
        make: impl FnOnce(&Team) -> Result<Command, Refusal>,
    ) -> Result<Changed, TeamError> {
        self.change_with(id, by, None, make)
    }

    /// As [`Teams::change`], with a message that is stored if and only if the command changes something.
    pub fn change_with(
        &self,
        id: &TeamId,
        by: &Party,
        with: Option<&Message>,
        make: impl FnOnce(&Team) -> Result<Command, Refusal>,
    ) -> Result<Changed, TeamError> {
        if !self.file(id, "").exists() {
            return Err(TeamError::Unknown(id.clone()));
        }
        if let Some(home) = home::Home::of(self.roster.hub)? {
            return home.ask(*self, by, make);
        }
        let held = self.lock(id)?;
        effects::resume(*self, id)?;
        let Reading { mut team, checkpoint, .. } =
            self.read(id)?.ok_or_else(|| TeamError::Unknown(id.clone()))?;
        task_file::restore(*self, &team)?;
        let (gone, mut mail) = (self.orphaned(&team), Vec::new());
        if !gone.is_empty() {
            mail = self
                .commit(
                    &mut team,
                    &Party::legion(),
                    &Command::Reap { gone },
                    None,
                    &held,
                    checkpoint.as_deref(),
                )?
                .1;
        }
        let done = match make(&team) {
            Ok(Command::Reap { .. }) => Ok(Default::default()),
            Ok(command) => self.commit(&mut team, by, &command, with, &held, checkpoint.as_deref()),
            Err(refusal) => Err(RuleContext { team: &team, by, at: Time::now() }.refuse(refusal)),
        };
        self.roster.hub.ok_or_warn(checkpoint::keep_up(*self, &team, checkpoint.as_deref()));
        drop(held);
        effects::ring(*self, &team, &mail);
        let (events, mail) = done?;
        effects::ring(*self, &team, &mail);
        Ok(Changed { team, events })
    }

    /// Stores `message` through the journal of `team`, if it opens or answers an action. Returns whether it did.
    pub fn post(&self, team: &Team, message: &Message) -> Result<bool, TeamError> {
        if !message.requires_action && team.actions.is_empty() {
            return Ok(false);
        }
        let Message { id, to, thread, reply_to, requires_action, .. } = message.clone();
        let command = Command::Post(super::MailFacts { message: id, to, thread, reply_to, requires_action });
        Ok(!self.change_with(team.id(), &message.from, Some(message), |_| Ok(command))?.events.is_empty())
    }

    /// The sub-teams that have not dissolved.
    pub fn open_children(&self, team: &Team) -> Vec<TeamId> {
        let has_ended = |child: &TeamId| {
            self.load(child).is_ok_and(|found| found.is_none_or(|child| child.ended.is_some()))
        };
        team.children.iter().map(|(_, child)| child.clone()).filter(|child| !has_ended(child)).collect()
    }

    /// The seats whose holders are provably gone.
    pub fn gone<'t>(&self, seats: impl Iterator<Item = &'t super::Seat>) -> Vec<SeatName> {
        let is_dead = |holder: &Party| matches!(self.roster.get(&holder.id), Ok(unit) if unit.as_ref().is_none_or(|unit| unit.liveness() == Liveness::Dead));
        seats.filter(|seat| seat.unit.as_ref().is_some_and(is_dead)).map(|seat| seat.name.clone()).collect()
    }

    /// The seats of the dead that still hold claims.
    pub fn orphaned(&self, team: &Team) -> Vec<SeatName> {
        let working: Vec<&SeatName> = team
            .tasks
            .underway()
            .filter(|task| task.is_held_by_hand() && team.ended.is_none())
            .flat_map(|task| &task.owner)
            .collect();
        self.gone(team.seats.iter().filter(|seat| working.contains(&&seat.name)))
    }

    /// Returns the events, and the letters for which nobody has been rung yet.
    fn commit(
        &self,
        team: &mut Team,
        by: &Party,
        command: &Command,
        with: Option<&Message>,
        held: &Lock,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<(Vec<Event>, Vec<Message>), TeamError> {
        let (at, before, masked) = (self.clock.now(), task_file::Before::of(*self, team), command.masked());
        let command = masked.as_ref().unwrap_or(command);
        let events = rules::step(team, by, at, command)
            .map_err(|refusal| RuleContext { team, by, at }.refuse(refusal))?;
        if events.is_empty() {
            return Ok(Default::default());
        }
        let seal = |(to, draft): (_, crate::mail::Draft)| {
            Ok(Message { team: Some(team.id().to_string()), ..draft.seal(by.clone(), to)? })
        };
        let letters: Vec<Message> =
            notifications::of(team, by, &events).into_iter().map(seal).collect::<Result<_, MailError>>()?;
        let entry = Entry {
            at,
            by: by.clone(),
            events,
            rules: rules::VERSION,
            command,
            mail: letters.iter().chain(with).collect::<Vec<_>>(),
        };
        checkpoint.map_or(Ok(()), Checkpoint::require_whole)?;
        effects::prepare(*self, team, &entry.events)?;
        self.journal(team.id()).append_verbatim(&entry, held)?;
        // The change is made. Whatever of the rest fails now is done by the next command.
        self.roster.hub.ok_or_warn(effects::settle(
            *self,
            team,
            by,
            &entry.events,
            &entry.mail,
            Some(&before),
        ));
        Ok((entry.events, letters))
    }

    /// Held from a landing's last look at the team until it is recorded, and by whoever would call a task back.
    pub fn landing_lock(&self, id: &TeamId) -> Result<Lock, HubError> {
        self.roster.hub.lock(&format!("landing-{id}"), lock::BRIEF)
    }

    fn lock(&self, id: &TeamId) -> Result<Lock, HubError> {
        self.roster.hub.lock(id.as_str(), lock::BRIEF)
    }

    fn journal<T>(&self, id: &TeamId) -> Journal<T> {
        Journal::at(self.file(id, "journal.jsonl"))
    }

    fn memberships(&self, unit: &UnitId) -> crate::hub::index::Set {
        self.roster.hub.set(format!("members/{unit}"))
    }
}

/// The team that `entries`, which are the first of `journal`, give.
fn fold(
    journal: &Journal<Entry>,
    entries: Vec<Entry>,
    mut see: impl FnMut(usize, &Entry),
) -> Result<Option<Team>, HubError> {
    let mut team = match entries.first().and_then(|entry| entry.events.first()) {
        None => return Ok(None),
        Some(Event::Formed(charter)) => Team::new(*charter.clone()),
        Some(_) => return Err(HubError::damaged(journal.path(), "line 1: it does not form a team")),
    };
    for (entry, number) in entries.into_iter().zip(1..) {
        see(number, &entry);
        entry.apply_to(&mut team);
    }
    Ok(Some(team))
}

impl Command {
    /// This command with its secrets masked, if it has any. What defines tasks and their commands is the person's own
    /// text, and must be kept whole to be run.
    pub fn masked(&self) -> Option<Self> {
        let defines = matches!(
            self,
            Self::Form { .. }
                | Self::Add { .. }
                | Self::Amend { .. }
                | Self::Run(RunEvent::Configured(_) | RunEvent::Revised(_))
        );
        let json = serde_json::to_vec(self).ok().filter(|_| !defines)?;
        serde_json::from_value(crate::base::secrets::mask_json(&json)?).ok()
    }
}
