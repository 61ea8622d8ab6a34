//! A team as of one line of its journal, so that a reader need replay only the lines after that.
//!
//! It is only a cache. One that is missing, from other code, or not of this journal is passed over. A
//! part that turns out to be damaged is made again from the journal.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{Entry, Teams, fold};
use crate::hub::journal::{Journal, Position};
use crate::hub::parts::Parts;
use crate::hub::{HubError, files};
use crate::team::paged::{Part, Source};
use crate::team::{Team, TeamId};

const FILE: &str = "checkpoint";
/// Other code may fold the same events into another state.
const CODE: &str = env!("LEGION_TEAM_CODE");
/// A new one is due once a reader has to replay this many bytes, or to read this many pages of tasks to do so.
const BYTES: u64 = 24 << 10;
const PAGES: usize = 8;

/// The first part, which has all that is not in a part of its own.
#[derive(Serialize, Deserialize)]
struct Head<T> {
    code: String,
    position: Position,
    team: T,
}

/// An open checkpoint, from which a team reads its parts.
pub(super) struct Checkpoint {
    parts: Parts,
    path: PathBuf,
    journal: Journal<Entry>,
    pub position: Position,
    /// Every part as the journal gives it, once one was found damaged.
    rebuilt: OnceLock<Option<Vec<Vec<u8>>>>,
}

impl Checkpoint {
    /// The team as it was, with none of its parts read yet.
    pub fn open(teams: Teams, id: &TeamId) -> Option<(Team, Arc<Self>)> {
        let path = teams.file(id, FILE);
        let parts = Parts::open(&path)?;
        let head = serde_json::from_slice::<Head<Team>>(&parts.get(0)?).ok();
        let Head { position, mut team, .. } = head.filter(|head| head.code == CODE)?;
        let checkpoint =
            Arc::new(Self { parts, path, journal: teams.journal(id), position, rebuilt: OnceLock::new() });
        let source: Arc<dyn Source> = checkpoint.clone();
        for (part, number) in parts_of(&mut team).zip(1..) {
            part.attach(&source, number);
        }
        Some((team, checkpoint))
    }

    /// Fails if a part could be had neither from here nor from the journal, so that its team lacks it.
    pub fn require_whole(&self) -> Result<(), HubError> {
        match self.rebuilt.get() {
            Some(None) => Err(HubError::damaged(&self.path, "the journal could not replace it")),
            _ => Ok(()),
        }
    }

    fn rebuild(&self) -> Option<Vec<Vec<u8>>> {
        let _ = files::remove(&self.path);
        let entries = self.journal.read().ok()?.into_iter().take(self.position.entries);
        let team = fold(&self.journal, entries.collect::<Result<_, _>>().ok()?, |_, _| {}).ok()??;
        encode(team, self.position)
    }
}

impl Source for Checkpoint {
    fn part(&self, number: usize) -> Option<Vec<u8>> {
        self.parts.get(number).or_else(|| self.rebuilt_part(number))
    }

    fn rebuilt_part(&self, number: usize) -> Option<Vec<u8>> {
        self.rebuilt.get_or_init(|| self.rebuild()).as_ref()?.get(number).cloned()
    }
}

/// Writes a new one if that is due. `team` was read from `old`, and has been changed to match the journal.
pub(super) fn keep_up(teams: Teams, team: &Team, old: Option<&Checkpoint>) -> Result<(), HubError> {
    let id = team.id();
    // Nothing changes an ended team, and a list of them all would hold a file open for each.
    if team.ended.is_some() {
        return discard(teams, id);
    }
    let behind = teams.journal::<Entry>(id).length().saturating_sub(old.map_or(0, |old| old.position.bytes));
    if behind < BYTES && (old.is_none() || team.tasks.pages_in_memory() < PAGES) {
        return Ok(());
    }
    // It is read again to see what a reader pays, and so that the checkpoint is a fold over what was stored.
    let due =
        teams.read(id)?.filter(|reading| behind >= BYTES || reading.team.tasks.pages_in_memory() >= PAGES);
    let parts = due.and_then(|reading| encode(reading.team, reading.position));
    parts.map_or(Ok(()), |parts| Parts::write(teams.roster.hub, &teams.file(id, FILE), &parts))
}

pub(super) fn discard(teams: Teams, id: &TeamId) -> Result<(), HubError> {
    files::remove(&teams.file(id, FILE)).map(drop)
}

fn encode(mut team: Team, position: Position) -> Option<Vec<Vec<u8>>> {
    team.tasks.summarise();
    let parts: Vec<_> = parts_of(&mut team).map(|part| part.encode()).collect();
    // A run configuration is written whole in the journal, and so would be here.
    if let Some(run) = &mut team.run_config {
        run.planned = Default::default();
    }
    let head = serde_json::to_vec(&Head { code: CODE.to_owned(), position, team: &team }).ok();
    [head].into_iter().chain(parts).collect()
}

/// All that grows with a team's list or its history.
fn parts_of(team: &mut Team) -> impl Iterator<Item = &mut dyn Part> {
    let ledger = team.governance.iter_mut().flat_map(|run| run.ledger.parts());
    let backlog = &mut team.backlog as &mut dyn Part;
    let planned = team.run_config.iter_mut().map(|run| &mut run.planned as &mut dyn Part);
    team.tasks.parts().chain(team.trail.parts()).chain([backlog]).chain(planned).chain(ledger)
}
