//! `tasks.yaml`: for reading. A hand edit is never obeyed, and never lost.

use super::Teams;
use crate::base::name::digest;
use crate::base::text::quoted;
use crate::base::time::Time;
use crate::hub::index::Pointer;
use crate::hub::{HubError, IoContext};
use crate::team::{Team, TeamId, plan};

const FILE: &str = "tasks.yaml";

/// Whether the file is as we last wrote it.
pub(super) fn is_ours(teams: Teams, id: &TeamId) -> bool {
    current(teams, id).is_some_and(|hash| was_written(teams, id, &hash))
}

/// Puts the file back if it was edited or removed.
pub(super) fn restore(teams: Teams, team: &Team) -> Result<(), HubError> {
    if is_ours(teams, team.id()) { Ok(()) } else { write(teams, team) }
}

/// It is not synced, since the journal can always give it again.
pub(super) fn write(teams: Teams, team: &Team) -> Result<(), HubError> {
    let (hub, id, text) = (teams.roster.hub, team.id(), plan::task_list(team));
    let (file, new) = (teams.file(id, FILE), hash(&text));
    let mut old = current(teams, id).unwrap_or_default();
    if !["", &new, &hash("")].contains(&old.as_str()) && !was_written(teams, id, &old) {
        old.clear();
        let aside = teams.file(id, &format!("tasks.edited-{}.yaml", Time::now().millis()));
        std::fs::rename(&file, &aside).at("write", &aside)?;
        let aside = aside.to_string_lossy();
        hub.warn(format!("{FILE} was edited by hand. The edit was not obeyed, and is set aside as {aside}. To adopt it: legion task import {}", quoted(&aside)));
    }
    // Both hashes are ours, as a crash may leave either file.
    written(teams, id).rewrite(&format!("{new} {old}"))?;
    hub.stage_unsynced(text.as_bytes())?.swap_with(&file)
}

fn current(teams: Teams, id: &TeamId) -> Option<String> {
    std::fs::read(teams.file(id, FILE)).ok().map(hash)
}

/// Two of these fit in a link that needs no block of its own, which is much quicker to replace.
fn hash(bytes: impl AsRef<[u8]>) -> String {
    digest(bytes)[..16].to_owned()
}

fn was_written(teams: Teams, id: &TeamId, hash: &str) -> bool {
    written(teams, id).get::<String>().is_some_and(|known| known.contains(hash))
}

fn written(teams: Teams, id: &TeamId) -> Pointer {
    Pointer::at(teams.file(id, "tasks.hash"))
}
