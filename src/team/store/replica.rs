//! The copy of a team's journal that a host keeps, so that its ships read their team as any others do.
//!
//! It has the events and nothing else, with the host's own path and times. It is a cache: it is never synced, and
//! one that does not match the journal is sent again from the start.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::checkpoint::{self, Checkpoint};
use super::{Entry, Teams, effects};
use crate::base::name::digest;
use crate::base::time::Time;
use crate::hub::journal::Position;
use crate::hub::{HubError, IoContext, durable};
use crate::team::{Event, RunEvent, Team, TeamId};
use crate::unit::Party;

/// One line of a journal, as it travels.
#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    at: Time,
    by: Party,
    events: Vec<Event>,
}

/// How far a copy goes: its number of lines, and a digest of the last as it was sent.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Extent(usize, String);

/// A journal that is being read for a copy.
pub struct Feed {
    pub team: Team,
    position: Position,
}

/// A copy that is being written.
pub struct Replica<'h> {
    teams: Teams<'h>,
    id: TeamId,
    /// The clone that stands in for the team's repository.
    repository: PathBuf,
    pub team: Option<Team>,
    pub extent: Extent,
}

/// In a copy the digest takes the place of the command.
type Stored = Entry<String, [(); 0]>;

impl Line {
    fn digest(&self) -> String {
        digest(serde_json::to_vec(self).unwrap_or_default())
    }

    fn apply_to(self, team: &mut Option<Team>) {
        if let (None, Some(Event::Formed(charter))) = (&team, self.events.first()) {
            *team = Some(Team::new(*charter.clone()));
        }
        if let Some(team) = team {
            self.continue_in(team);
        }
    }

    fn continue_in(self, team: &mut Team) {
        super::apply(team, self.at, self.events);
    }
}

impl Feed {
    /// The lines that a copy of `extent` lacks; or all, and true, if it is not a copy of this journal.
    pub fn open(teams: Teams, id: &TeamId, extent: &Extent) -> Result<(Self, Vec<Line>, bool), HubError> {
        let (mut position, mut team) = (Position::default(), None);
        let mut lines = read_on(teams, id, &mut position)?;
        for line in lines.iter() {
            line.clone().apply_to(&mut team);
        }
        let team =
            team.ok_or_else(|| HubError::damaged(teams.journal::<Line>(id).path(), "it forms no team"))?;
        let Extent(count, last) = extent;
        let matches = count
            .checked_sub(1)
            .and_then(|index| lines.get(index))
            .is_some_and(|line| line.digest() == *last);
        let lacking = if matches { lines.split_off(*count) } else { lines };
        Ok((Self { team, position }, lacking, !matches))
    }

    /// The lines that have been added since.
    pub fn more(&mut self, teams: Teams) -> Result<Vec<Line>, HubError> {
        if teams.journal::<Line>(self.team.id()).length() == self.position.bytes {
            return Ok(Vec::new());
        }
        let lines = read_on(teams, self.team.id(), &mut self.position)?;
        for line in lines.iter() {
            line.clone().continue_in(&mut self.team);
        }
        Ok(lines)
    }
}

fn read_on(teams: Teams, id: &TeamId, position: &mut Position) -> Result<Vec<Line>, HubError> {
    let journal = teams.journal(id);
    journal
        .read_on(position)?
        .ok_or_else(|| HubError::damaged(journal.path(), "it was cut short"))?
        .into_iter()
        .collect()
}

impl<'h> Replica<'h> {
    /// What is there of it. One that is damaged or torn counts as empty.
    pub fn open(teams: Teams<'h>, id: TeamId, repository: PathBuf) -> Self {
        let (journal, mut position) = (teams.journal::<Stored>(&id), Position::default());
        let read =
            journal.read_on(&mut position).ok().flatten().filter(|_| position.bytes == journal.length());
        let stored: Vec<Stored> =
            read.and_then(|lines| lines.into_iter().collect::<Result<_, _>>().ok()).unwrap_or_default();
        let extent = Extent(stored.len(), stored.last().map(|last| last.command.clone()).unwrap_or_default());
        let mut team = None;
        for Entry { at, by, events, .. } in stored {
            Line { at, by, events }.apply_to(&mut team);
        }
        Self { teams, id, repository, team, extent }
    }

    /// Adds `lines`, which were sent at `then` by home's clock. With `afresh` they replace all.
    pub fn extend(&mut self, lines: Vec<Line>, then: Time, afresh: bool) -> Result<(), HubError> {
        if afresh {
            (self.team, self.extent) = Default::default();
        }
        let (hub, now, mut bytes) = (self.teams.roster.hub, Time::now(), Vec::new());
        for mut line in lines {
            self.extent = Extent(self.extent.0 + 1, line.digest());
            line.at = line.at.converted(then, now);
            line.events.retain(|event| !matches!(event, Event::Run(RunEvent::Relocated { .. })));
            if let Some(Event::Formed(charter)) = line.events.first_mut() {
                (charter.repository, charter.checkout) = (Some(self.repository.clone()), None);
            }
            line.clone().apply_to(&mut self.team);
            if let Some(team) = &self.team {
                effects::index(self.teams, team, &line.events)?;
            }
            let Line { at, by, events } = line;
            bytes.extend(durable::to_json_verbatim(&Stored {
                at,
                by,
                events,
                rules: crate::team::rules::VERSION,
                command: self.extent.1.clone(),
                mail: [],
            })?);
        }
        let path = self.teams.journal::<Stored>(&self.id).path().to_owned();
        if afresh {
            checkpoint::discard(self.teams, &self.id)?;
            hub.replace_verbatim(&path, &bytes)?;
        } else {
            File::options()
                .append(true)
                .open(&path)
                .and_then(|mut file| file.write_all(&bytes))
                .at("write", &path)?;
        }
        let old = Checkpoint::open(self.teams, &self.id).map(|(_, old)| old);
        if let Some(team) = &self.team {
            hub.ok_or_warn(checkpoint::keep_up(self.teams, team, old.as_deref()));
        }
        Ok(())
    }
}
