//! The Council's own pane, where standing mail that nobody has claimed is announced.

use crate::hub::{Hub, HubError, files};
use crate::mux::Pane;

const FILE: &str = "main-pane.json";

/// The attached pane, unless its server has gone.
pub fn get(hub: &Hub) -> Result<Option<Pane>, HubError> {
    Ok(files::read_json::<Pane>(&hub.path(FILE))?.filter(|pane| !pane.server_is_dead()))
}

/// Makes `pane` the Council's, in place of any other.
pub fn attach(hub: &Hub, pane: &Pane) -> Result<(), HubError> {
    hub.create()?;
    hub.replace_json(&hub.path(FILE), pane)
}

/// Leaves the Council with no pane.
pub fn detach(hub: &Hub) -> Result<(), HubError> {
    files::remove(&hub.path(FILE)).map(drop)
}
