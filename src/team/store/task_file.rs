//! `tasks.yaml`: for reading. A hand edit is never obeyed, and never lost.
//!
//! `tasks.hash` has the hashes of the last two lists that we wrote, and the journal's length at the latest.

use std::fs::{self, File};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{Entry, Teams, compat};
use crate::base::text::quoted;
use crate::base::time::Time;
use crate::hub::index::Pointer;
use crate::hub::{HubError, IoContext};
use crate::team::{Team, TeamId, plan};

const FILE: &str = "tasks.yaml";

/// A team, and the length of its journal, before a change.
pub(super) struct Before {
    team: Team,
    journal: u64,
}

impl Before {
    pub fn of(teams: Teams, team: &Team) -> Self {
        Self { team: team.clone(), journal: teams.journal::<Entry>(team.id()).length() }
    }
}

/// Whether the file is as we last wrote it.
pub(super) fn is_ours(teams: Teams, id: &TeamId) -> bool {
    let mut hasher = Xxh3Default::new();
    let read = File::open(teams.file(id, FILE))
        .and_then(|file| std::io::copy(&mut std::io::BufReader::with_capacity(64 << 10, file), &mut hasher));
    read.is_ok() && note(teams, id).contains(&hex(hasher.digest()))
}

/// Puts the file back if it was edited or removed.
pub(super) fn restore(teams: Teams, team: &Team) -> Result<(), HubError> {
    if is_ours(teams, team.id()) { Ok(()) } else { write(teams, team, None) }
}

/// It is not synced, since the journal can always give it again.
pub(super) fn write(teams: Teams, team: &Team, before: Option<&Before>) -> Result<(), HubError> {
    let (hub, id, note) = (teams.roster.hub, team.id(), note(teams, team.id()));
    let file = teams.file(id, FILE);
    let found = fs::read(&file).unwrap_or_default();
    let mut old = hex(xxh3_64(&found));
    let shown =
        before.filter(|before| note.starts_with(&old) && note.ends_with(&format!(" {}", before.journal)));
    let text = match shown.zip(str::from_utf8(&found).ok()) {
        Some((before, found)) => plan::revised_task_list(team, &before.team, found),
        None => plan::task_list(team),
    };
    let was_written = || note.contains(&old) || compat::names_task_list(&note, &found);
    if !found.is_empty() && !was_written() && found != text.as_bytes() {
        old.clear();
        let aside = teams.file(id, &format!("tasks.edited-{}.yaml", Time::now().millis()));
        fs::rename(&file, &aside).at("write", &aside)?;
        let aside = aside.to_string_lossy();
        hub.warn(format!("{FILE} was edited by hand. The edit was not obeyed, and is set aside as {aside}. To adopt it: legion task import {}", quoted(&aside)));
    }
    // Both hashes are ours, as a crash may leave either file.
    let (new, journal) = (hex(xxh3_64(text.as_bytes())), teams.journal::<Entry>(id).length());
    pointer(teams, id).rewrite(&format!("{new} {old} {journal}"))?;
    if found == text.as_bytes() {
        return Ok(());
    }
    hub.stage_unsynced(text.as_bytes())?.swap_with(&file)
}

/// The note is short enough for a link that needs no block of its own, which is much quicker to replace.
fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}

fn note(teams: Teams, id: &TeamId) -> String {
    pointer(teams, id).get().unwrap_or_default()
}

fn pointer(teams: Teams, id: &TeamId) -> Pointer {
    Pointer::at(teams.file(id, "tasks.hash"))
}
