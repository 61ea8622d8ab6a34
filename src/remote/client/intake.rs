//! Taking in what a host says. It can speak only for the ships that were placed on it.

use super::session::Session;
use crate::base::host::HostError;
use crate::base::time::Time;
use crate::decision::rules::Side;
use crate::decision::{Decision, Decisions, Privilege};
use crate::git::Commit;
use crate::hub::queue::Key;
use crate::mail::{Catalog, Inbox, Message, outbox};
use crate::remote::attachments::Incoming;
use crate::remote::protocol::{Attachment, Record, Report};
use crate::ship::{close, doorbell, screen};
use crate::status::missions::WorktreeStatus;
use crate::team::rules::boundary;
use crate::team::store::TeamError;
use crate::team::store::home::{Answer, Request};
use crate::team::{Assignment, Command, RunEvent, refs};
use crate::unit::events::Entry;
use crate::unit::history::Turn;
use crate::unit::{Life, Party, Remote, Spawned, Unit, UnitId, Worktree};

impl Session<'_> {
    /// Has the rules decide a ship's command, which was sent at `then` by the host's clock.
    pub fn take_request(
        &mut self,
        key: &Key,
        request: Request,
        pack: &mut Incoming,
        attached: Vec<Attachment>,
        then: Time,
    ) -> Result<Answer, HostError> {
        let (teams, id) = (self.teams, self.team().id().clone());
        let Some(ship) = self.own(&request.by.id) else {
            *pack = Incoming::default();
            return Ok(Answer::Refused);
        };
        pack.unpack(&self.repository, true)?;
        let commit = if let Command::Submit { submission, .. } = &request.command {
            Some(&submission.commit)
        } else {
            None
        };
        if let Some(commit) = commit {
            self.repository.require_commit(commit.as_str())?;
            self.repository.pin(&id.pin(commit), commit)?;
            self.remember(commit.clone());
        }
        for mut attachment in attached {
            if let Attachment::Receipt(receipt, _) = &mut attachment {
                if receipt.unit.as_ref().is_none_or(|unit| unit.id != ship.id) {
                    continue;
                }
                receipt.at = receipt.at.converted(then, Time::now());
            }
            attachment.store(teams, &id)?;
        }
        match teams.change(&id, &ship, |_| Ok(request.relayed(&self.host.name, key))) {
            Ok(_) => Ok(Answer::Taken),
            Err(TeamError::Refused { .. }) => {
                commit.map(|commit| self.keep_late(&ship, request.turn, commit)).transpose()?;
                Ok(Answer::Refused)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Keeps the work of a dropped task under the names that it would have had here.
    pub fn take_leftovers(
        &self,
        ship: &UnitId,
        pack: &mut Incoming,
        branch: Option<Commit>,
        rescued: Vec<(u64, Commit)>,
    ) -> Result<(), HostError> {
        let Some(Party { handle, .. }) = self.own(ship) else {
            *pack = Incoming::default();
            return Ok(());
        };
        pack.unpack(&self.repository, true)?;
        for tip in branch.iter() {
            self.repository.ensure_branch(&refs::ship_branch(&handle), tip)?;
        }
        for (at, commit) in rescued.iter() {
            self.repository.pin(&format!("{}{at}", close::recovery_refs(&handle)), commit)?;
        }
        Ok(())
    }

    /// Stores a ship's letter for all of its recipients, once.
    pub fn take_mail(&self, message: &Message) -> Result<(), HostError> {
        let (team, roster) = (self.team(), self.teams.roster);
        let may_get = |party: &Party| {
            roster.get(&party.id).is_ok_and(|unit| unit.is_some_and(|unit| unit.is_standing()))
                || (team.includes(&party.id)
                    && boundary::may_mail(std::slice::from_ref(team), &message.from, party).is_ok())
        };
        if self.own(&message.from.id).as_ref() != Some(&message.from) || !message.to.iter().all(may_get) {
            roster.hub.warn(format!(
                "{} sent the message {}, which none of its ships may send; it was not delivered",
                self.host.name, message.id
            ));
            return Ok(());
        }
        let is_new = Catalog::of(roster.hub).get(&message.id)?.is_none();
        let is_journaled = is_new
            && message.team.as_deref() == Some(team.id().as_str())
            && match self.teams.post(team, message) {
                Err(TeamError::Refused { .. }) => false,
                posted => posted?,
            };
        if !is_journaled {
            outbox::store_again(roster.hub, message)?;
        }
        let readers = message.to.iter().filter(|_| is_new).filter_map(|party| roster.get(&party.id).ok()?);
        for unit in readers.filter(|unit| !unit.has_provably_ended()) {
            let _ = doorbell::ring(roster, &unit, &message.from);
        }
        Ok(())
    }

    /// Files a ship's request to the Council, or notes that it has spent an answer.
    pub fn take_decision(&self, mut decision: Decision) -> Result<(), HostError> {
        // A ruling is what the dispatcher asks, and answering one moves the team.
        let Some(holder) =
            self.own(&decision.holder.id).filter(|_| decision.scope.action != Privilege::Ruling)
        else {
            return Ok(());
        };
        decision.scope.repository = decision.scope.repository.and(self.team().charter.repository.clone());
        Ok(Decisions::of(self.teams.roster)
            .merge(Decision { holder, at: Time::now(), ..decision }, Side::Holder)?)
    }

    /// Brings our copies of a ship's record, events and inbox up to date. Returns false if it is not on this host now.
    pub fn take_report(&self, report: &mut Report, then: Time) -> Result<bool, HostError> {
        let (roster, ship, now) = (self.teams.roster, &report.ship, Time::now());
        let Some((_, assignment)) = self.team().placed_on(&self.host.name, ship) else { return Ok(false) };
        report.seen.state.convert(then, now);
        let Some(record) = &report.seen.record else {
            roster.retire_copy(ship)?;
            return Ok(true);
        };
        self.copy_record(assignment, record, then)?;
        for (entry, number) in
            std::mem::take(&mut report.events).into_iter().zip(report.before.saturating_add(1)..)
        {
            roster.record(
                ship,
                &Entry { at: entry.at.converted(then, now), copied: Some((self.hub, number)), ..entry },
            )?;
        }
        if let Some(log) = &report.log {
            screen::replace_log(roster, ship, log)?;
        }
        let inbox = Inbox::of(roster.hub, ship);
        let unread = inbox.unread()?.into_iter().map(|(id, _)| id);
        inbox.ack_all(&unread.filter(|id| report.seen.acked.contains(id)).collect::<Vec<_>>())?;
        Ok(true)
    }

    /// Keeps what people are shown of a ship.
    pub fn take_worktree_status(
        &self,
        ship: &UnitId,
        worktree_status: &WorktreeStatus,
        log: &str,
    ) -> Result<(), HostError> {
        let roster = self.teams.roster;
        if self.team().placed_on(&self.host.name, ship).is_some()
            && roster.get(ship)?.is_some_and(|unit| unit.remote.is_some())
        {
            worktree_status.save(roster, ship)?;
            screen::replace_log(roster, ship, log)?;
        }
        Ok(())
    }

    /// The ship of that id, if any of its turns was on this host.
    fn own(&self, ship: &UnitId) -> Option<Party> {
        let (_, assignment) = self.team().assignment_of(ship)?;
        assignment.remote_history.hosts.contains(&self.host.name).then(|| assignment.ship.clone())
    }

    /// A result that the team has gone on without must be neither lost nor landed.
    fn keep_late(&self, ship: &Party, turn: u32, commit: &Commit) -> Result<(), HostError> {
        let task = self.team().assignment_of(&ship.id).map(|(task, _)| task);
        let Some(task) =
            task.filter(|task| task.submission.as_ref().is_none_or(|work| work.commit != *commit))
        else {
            return Ok(());
        };
        let branch = refs::late_branch(&ship.handle, turn);
        self.repository.pin(&format!("refs/heads/{branch}"), commit)?;
        let late = RunEvent::Late { task: task.id().clone(), host: self.host.name.clone(), branch };
        match self.teams.change(self.team().id(), &Party::legion(), |_| Ok(Command::Run(late))) {
            Ok(_) | Err(TeamError::Refused { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn copy_record(&self, assignment: &Assignment, record: &Record, then: Time) -> Result<(), HostError> {
        let (roster, team, Party { id, handle }) = (self.teams.roster, self.team(), assignment.ship.clone());
        let life = match record.life {
            Life::Ended { at, code } => Life::Ended { at: at.converted(then, Time::now()), code },
            Life::Retired { at } => Life::Retired { at: at.converted(then, Time::now()) },
            unended => unended,
        };
        let copy = |old: Option<Unit>| {
            let fresh = Unit::new(id.clone(), handle.clone(), record.cwd.clone());
            let old = old.filter(|old| old.remote.is_some()).unwrap_or_else(|| fresh.clone());
            let remote = Remote {
                host: self.host.name.clone(),
                team: team.id().to_string(),
                transient: self.greeting.transient,
                pane: self.host.destination().map(str::to_owned).zip(record.attach.clone()),
                wake_file: self.teams.wake_file(team.id()),
            };
            // With no origin, nothing here ever takes that path for a worktree of its own.
            let worktree = |repository| Worktree {
                root: record.cwd.clone(),
                branch: record.branch.clone(),
                repository,
                origin: None,
            };
            let is_same_stage = std::mem::discriminant(&old.life) == std::mem::discriminant(&life);
            Unit {
                harness: record.harness,
                alias: record.alias.clone(),
                host: self.host.name.to_string(),
                life: if is_same_stage { old.life } else { life },
                worktree: team.charter.repository.clone().map(worktree),
                spawned: Some(Spawned::by(team.charter.orchestrator.id.clone())),
                remote: Some(Box::new(remote)),
                created_at: old.created_at,
                paused: old.paused,
                taken: old.taken,
                ..fresh
            }
        };
        let known = roster.get(&id)?;
        if known.as_ref() == Some(&copy(known.clone())) {
            return Ok(());
        }
        let editor = roster.edit()?;
        let old = editor.get(&id)?;
        editor.save(&copy(old.clone()))?;
        // Its deadline runs from here, as set-up is no part of it.
        if life == Life::Running && old.is_none_or(|old| old.life != Life::Running) {
            editor.note(&id, Turn::Spawned, format!("on {}", self.host.name))?;
        }
        Ok(())
    }
}
