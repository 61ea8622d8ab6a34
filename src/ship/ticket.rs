//! Which launcher may run a unit. A pane left by a spawner that died gets no say.

use crate::hub::HubError;
use crate::hub::index::Pointer;
use crate::unit::{Roster, UnitId};

/// Names the one launcher that may run the unit.
pub(super) fn admit(roster: Roster, id: &UnitId, ticket: &str) -> Result<(), HubError> {
    pointer(roster, id).put(ticket)
}

/// Shuts out a pane that was told to run the unit and has not yet.
pub(super) fn revoke(roster: Roster, id: &UnitId) -> Result<(), HubError> {
    admit(roster, id, "revoked")
}

/// Whether any pane was ever told to run the unit.
pub(super) fn was_admitted(roster: Roster, id: &UnitId) -> bool {
    pointer(roster, id).get::<String>().is_some()
}

/// Whether `ticket` is the one that was last admitted.
pub(super) fn is_valid(roster: Roster, id: &UnitId, ticket: &str) -> bool {
    pointer(roster, id).get::<String>().as_deref() == Some(ticket)
}

fn pointer(roster: Roster, id: &UnitId) -> Pointer {
    Pointer::at(roster.file(id, "ticket"))
}
