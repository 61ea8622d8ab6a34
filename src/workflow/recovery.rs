//! What every command does first: finish or discard what a crash interrupted.

use std::time::Duration;

use crate::checks::Receipts;
use crate::decision::Decisions;
use crate::hub::index::Freshness;
use crate::hub::{Hub, HubError};
use crate::mail::{Catalog, outbox};
use crate::team::store::Teams;
use crate::unit::Roster;

/// How far back unsynced writes are presumed lost after a reboot. Kernels flush within a minute.
const UNFLUSHED: Duration = Duration::from_secs(3600);
/// How long to wait for another process that is rebuilding the indexes.
const REBUILD: Duration = Duration::from_secs(300);

/// Refuses a hub of the wrong format, and tidies one that can be written. It never creates one.
pub fn open(hub: &Hub) -> Result<(), HubError> {
    if !hub.exists()? || !hub.is_writable() {
        return Ok(());
    }
    // A full disk must not stop a read, so none of this is fatal.
    if hub.index_freshness() != Freshness::Current {
        hub.ok_or_warn(reconcile(hub));
    }
    hub.ok_or_warn(outbox::recover(hub));
    hub.ok_or_warn(Teams::of(Roster::of(hub)).recover());
    hub.ok_or_warn(Decisions::of(Roster::of(hub)).recover());
    hub.ok_or_warn(hub.sweep());
    Ok(())
}

/// The part of [`open`] that a hook can afford: finding units again after a reboot, and finishing
/// interrupted changes. The mail indexes, which a hook does not use, wait for the next command.
pub fn catch_up(hub: &Hub) {
    if hub.index_freshness() != Freshness::Current {
        hub.ok_or_warn(Roster::of(hub).edit().and_then(|editor| editor.reindex()));
    }
    hub.ok_or_warn(outbox::recover(hub));
    hub.ok_or_warn(Teams::of(Roster::of(hub)).recover());
}

/// Writes every index entry again.
pub fn rebuild_indexes(hub: &Hub) -> Result<(), HubError> {
    let _lock = hub.lock("reindex", REBUILD)?;
    Catalog::of(hub).prune()?;
    reindex(hub, None)
}

fn reconcile(hub: &Hub) -> Result<(), HubError> {
    let _lock = hub.lock("reindex", REBUILD)?;
    match hub.index_freshness() {
        Freshness::Current => Ok(()),
        Freshness::Rebooted => reindex(hub, Some(UNFLUSHED)),
        Freshness::Missing => reindex(hub, None),
    }
}

fn reindex(hub: &Hub, window: Option<Duration>) -> Result<(), HubError> {
    Roster::of(hub).edit()?.reindex()?;
    Teams::of(Roster::of(hub)).reindex()?;
    Catalog::of(hub).reindex(window)?;
    // After a reboot the worst that a lost entry can do is have a check run again.
    if window.is_none() {
        Receipts::of(hub).reindex()?;
    }
    // The next reboot looks back only a little way, so these entries must be on disk by then.
    hub.sync_everything()?;
    hub.mark_indexes_current()
}
