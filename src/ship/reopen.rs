//! Giving a ship its harness's own screen, when a person takes it over.

use super::ShipError;
use super::launch::{self, Launch};
use super::pane::LaunchContext;
use super::run_spec::RunSpec;
use crate::driver;
use crate::unit::{Roster, Unit, UnitId};

/// Starts a ship that runs in print mode again with its own screen, on the same conversation, for a person to type in.
pub fn put_on_screen(
    roster: Roster,
    id: &UnitId,
    spec: RunSpec,
    context: LaunchContext,
) -> Result<Unit, ShipError> {
    let held = launch::lock(roster, id)?;
    let unit = roster.require(id)?;
    let mut launch = Launch::load(roster, id)?.ok_or_else(|| ShipError::NotSpawned(unit.handle.clone()))?;
    launch::stop(roster, &unit)?;
    launch::reset(roster, &unit)?;
    let unit = roster.update(id, |unit| unit.prints = false)?;
    launch.driver.resumes = driver::resumable(roster, id);
    RunSpec { wake: false, ..spec }.prepare(roster, &unit, &mut launch, context.environment)?;
    launch.save(roster, id)?;
    drop(held);
    launch::start(roster, &unit, &launch, context)
}
