//! What must follow a line of the journal. Each step can be repeated, so recovery is doing them again.

use std::time::Duration;

use serde::de::IgnoredAny;

use super::task_file::{self, Before};
use super::{Entry, Teams, checkpoint, questions, runs};
use crate::hub::{HubError, files};
use crate::mail::{Inbox, Message, State, outbox};
use crate::ship::doorbell;
use crate::team::text::envelope;
use crate::team::{AssignmentState, Event, RunEvent, Team, TeamId, plan};
use crate::unit::{Party, UnitId};

impl Teams<'_> {
    /// Finishes the changes of processes that died.
    pub fn recover(&self) -> Result<(), HubError> {
        for id in self.roster.hub.set("unsettled").members::<TeamId>()? {
            if let Some(_held) = self.roster.hub.try_lock(id.as_str(), Duration::ZERO)? {
                self.roster.hub.ok_or_warn(resume(*self, &id));
            }
        }
        Ok(())
    }

    /// Writes the index entries of every team that may need them again, and has each settled anew.
    pub fn reindex(&self) -> Result<(), HubError> {
        for id in &self.ids()? {
            self.roster.hub.ok_or_warn(checkpoint::discard(*self, id));
            let [ended, governed] =
                ["envelope.md", runs::FINAL_REPORT].map(|name| self.file(id, name).exists());
            match (!ended || governed).then(|| self.roster.hub.ok_or_warn(self.load(id))?).flatten() {
                Some(team) if ended => runs::list(*self, &team)?,
                Some(team) => {
                    list(*self, &team)?;
                    self.roster.hub.ok_or_warn(self.deliver_again(id));
                    self.roster.hub.set("unsettled").add(id.as_str())?;
                }
                None => {}
            }
        }
        self.recover()
    }

    /// Makes good the mail that a power cut took. None of it is ever deleted while the team lasts.
    fn deliver_again(&self, id: &TeamId) -> Result<(), HubError> {
        let _held = self.lock(id)?;
        let entries: Vec<Entry<IgnoredAny, Vec<Message>>> = self.entries(id)?;
        let mail = entries.iter().flat_map(|entry| &entry.mail).filter(|message| message.key.is_none());
        for message in mail {
            outbox::store_again(self.roster.hub, message)?;
        }
        Ok(())
    }
}

/// What comes before the line: the indexes, and the note that there will be more to do.
pub(super) fn prepare(teams: Teams, team: &Team, events: &[Event]) -> Result<(), HubError> {
    index(teams, team, events)?;
    teams.roster.hub.set("unsettled").add(team.id().as_str())
}

/// Enters whoever `events` bring into the team.
pub(super) fn index(teams: Teams, team: &Team, events: &[Event]) -> Result<(), HubError> {
    if events.iter().any(|event| matches!(event, Event::Seated { .. } | Event::Reopened)) {
        list(teams, team)?;
    }
    for event in events {
        if let Event::Run(RunEvent::Dispatched { task, duty, .. }) = event {
            teams.memberships(&team.ship_for(task, *duty).id).add(team.id().as_str())?;
        }
    }
    Ok(())
}

/// Settles the last line, if that was cut short. The caller holds the team's lock.
pub(super) fn resume(teams: Teams, id: &TeamId) -> Result<(), HubError> {
    let unsettled = teams.roster.hub.set("unsettled");
    if !unsettled.path(id.as_str()).exists() {
        return Ok(());
    }
    let last: Option<Entry<IgnoredAny, Vec<Message>>> = teams.entries(id)?.pop();
    match teams.load(id)?.zip(last) {
        Some((team, last)) => {
            settle(teams, &team, &last.by, &last.events, &last.mail.iter().collect::<Vec<_>>(), None)?;
            teams.roster.hub.ok_or_warn(checkpoint::keep_up(teams, &team, None));
            Ok(())
        }
        None => unsettled.remove(id.as_str()),
    }
}

/// With no `before`, some of it may have been done already.
pub(super) fn settle(
    teams: Teams,
    team: &Team,
    by: &Party,
    events: &[Event],
    mail: &[&Message],
    before: Option<&Before>,
) -> Result<(), HubError> {
    let hub = teams.roster.hub;
    questions::settle(teams, team, by, events)?;
    runs::settle(teams, team, events)?;
    task_file::write(teams, team, before)?;
    if events.contains(&Event::Reopened) {
        for name in ["envelope.md", "unfinished.yaml", runs::FINAL_REPORT] {
            files::remove(&teams.file(team.id(), name))?;
        }
    }
    if team.ended.is_some() {
        hub.sync_everything()?;
        let left = plan::unfinished(team).map(|plan| (teams.file(team.id(), "unfinished.yaml"), plan));
        for (file, plan) in left.iter() {
            hub.replace_verbatim(file, plan.as_bytes())?;
        }
        let envelope = envelope::render(team, left.as_ref().map(|(file, _)| file.as_path()));
        hub.replace(&teams.file(team.id(), "envelope.md"), envelope.as_bytes())?;
        for party in everyone(team) {
            teams.memberships(&party.id).remove(team.id().as_str())?;
        }
        hub.set("teams").remove(team.id().as_str())?;
    }
    for message in mail {
        // The journal has the mail on disk, and is looked to after a reboot for as long as the team lasts.
        match (before.is_none(), message.key.is_none() && team.ended.is_none()) {
            (true, _) => outbox::store_again(hub, message)?,
            (false, true) => outbox::copy(hub, message)?,
            (false, false) => drop(outbox::store(hub, message)?),
        }
    }
    for event in events {
        if let Event::Seated { seat, after: Some(former) } = event {
            if let Some(holder) = &seat.unit {
                hand_over(teams, team, &former.id, &holder.id)?;
            }
            teams.memberships(&former.id).remove(team.id().as_str())?;
        }
    }
    hub.set("unsettled").remove(team.id().as_str())
}

/// The rules bound how much of this mail there can be, so it does not count against a ring budget.
pub(super) fn ring(teams: Teams, team: &Team, mail: &[Message]) {
    let on_duty = |party: &&Party| {
        team.assignment_of(&party.id)
            .is_none_or(|(_, assignment)| assignment.state == AssignmentState::Running)
    };
    for party in mail.iter().flat_map(|message| &message.to).filter(on_duty) {
        if let Some(unit) =
            teams.roster.get(&party.id).ok().flatten().filter(|unit| !unit.has_provably_ended())
        {
            doorbell::ring(teams.roster, &unit, &Party::council());
        }
    }
}

fn everyone(team: &Team) -> impl Iterator<Item = &Party> {
    team.insiders().chain(team.assignments().map(|(_, assignment)| &assignment.ship))
}

fn list(teams: Teams, team: &Team) -> Result<(), HubError> {
    teams.roster.hub.set("teams").add(team.id().as_str())?;
    runs::list(teams, team)?;
    for party in everyone(team) {
        teams.memberships(&party.id).add(team.id().as_str())?;
    }
    Ok(())
}

/// Team mail belongs to the seat, so what its last holder left unread goes to the next.
fn hand_over(teams: Teams, team: &Team, former: &UnitId, holder: &UnitId) -> Result<(), HubError> {
    let hub = teams.roster.hub;
    let unread = Inbox::of(hub, former).page(&Default::default(), true, usize::MAX)?.messages.into_iter();
    let ours = unread.filter(|(message, _)| message.team.as_deref() == Some(team.id().as_str()));
    outbox::import(
        &Inbox::of(hub, holder),
        &ours.map(|(message, _)| (message, State::Stored)).collect::<Vec<_>>(),
    )
    .map(drop)
}
