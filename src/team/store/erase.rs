//! Removing a team that has ended. It exists for as long as its journal does.

use super::{Entry, Teams, runs};
use crate::hub::{HubError, files};
use crate::team::{Team, TeamId};

impl Teams<'_> {
    /// Removes `team` with its files and index entries.
    pub fn erase(&self, team: &Team) -> Result<(), HubError> {
        for party in team.insiders().chain(team.assignments().map(|(_, assignment)| &assignment.ship)) {
            self.memberships(&party.id).remove(team.id().as_str())?;
        }
        for (_, assignment) in team.assignments() {
            self.memberships(&assignment.ship.id).remove_if_empty();
        }
        runs::unlist(*self, team)?;
        files::remove(self.journal::<Entry>(team.id()).path())?;
        self.erase_remains(team.id())
    }

    /// Removes a team's folder if that has no journal, as when erasing or forming it was cut short.
    pub fn erase_remains(&self, id: &TeamId) -> Result<(), HubError> {
        let _held = self.lock(id)?;
        if !matches!(self.journal::<Entry>(id).path().try_exists(), Ok(false)) {
            return Ok(());
        }
        self.roster.hub.set("teams").remove(id.as_str())?;
        files::remove_tree(&self.file(id, ""))
    }
}
