//! Ending a unit without losing its work.

use super::berth::{self, BranchFate};
use super::{ShipError, launch};
use crate::base::process::Liveness;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::unit::history::Turn;
use crate::unit::{Life, Roster, Unit, UnitError, UnitId, Worktree};

/// What to do about the unit's worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposal {
    /// Remove it, unless it holds uncommitted work.
    IfClean,
    /// Save uncommitted work under a ref, then remove it.
    Rescue,
    Keep,
}

pub struct Closed {
    pub unit: Unit,
    /// Present if the worktree was removed.
    pub branch: Option<BranchFate>,
    /// The branch that it had switched to, which is always kept.
    pub other_branch: Option<String>,
    /// The ref that holds what no branch does.
    pub recovery: Option<String>,
}

/// Stops the unit, removes the worktree that its spawn made, and takes it off the roster. Its mail
/// stays. Each step can be repeated, so closing again finishes an interrupted close.
pub fn close(roster: Roster, id: &UnitId, disposal: Disposal) -> Result<Closed, ShipError> {
    if id.is_council() {
        return Err(UnitError::Reserved(id.to_string()).into());
    }
    let _held = launch::lock(roster, id)?;
    let unit = roster.require(id)?;
    if unit.life == Life::Starting && !unit.has_provably_ended() {
        return Err(ShipError::StillStarting(unit.handle));
    }
    let own = if disposal == Disposal::Keep { None } else { removable(roster, &unit)? };
    let checkout = own.as_ref().and_then(|own| Checkout::open(&own.root));
    let current_branch = checkout.as_ref().and_then(|checkout| checkout.branch().ok()?);
    // Look before stopping, so that a refusal disturbs nothing, and after, for what came between.
    let inspect = || checkout.as_ref().map_or(Ok(false), |checkout| needs_rescue(&unit, checkout, disposal));
    inspect()?;
    launch::stop(roster, &unit)?;
    let mut recovery = None;
    if let (true, Some(checkout)) = (inspect()?, &checkout) {
        let reference = format!("refs/legion/recovery/{}/{}", unit.handle, Time::now().millis());
        checkout.rescue(&reference)?;
        roster.edit()?.note(id, Turn::Rescued, &reference)?;
        recovery = Some(reference);
    }
    // Git will not remove a worktree with submodules unless forced, however clean they are.
    let discard = recovery.is_some() || checkout.is_some_and(|checkout| checkout.has_submodules());
    let branch = own.map(|own| berth::dismantle(roster.hub, &own, discard)).transpose()?;

    let editor = roster.edit()?;
    let unit = editor.update(id, |unit| {
        unit.retire();
        // Whatever is at that path from now on is not this unit's to remove.
        if let Some(worktree) = unit.worktree.as_mut().filter(|_| branch.is_some()) {
            worktree.origin = None;
        }
    })?;
    editor.note(id, Turn::Closed, "")?;
    let other_branch = current_branch.filter(|current| Some(current.as_str()) != unit.branch());
    Ok(Closed { unit, branch, other_branch, recovery })
}

/// Takes the provably dead off the roster. Their worktrees and mail stay.
pub fn prune(roster: Roster) -> Result<Vec<Unit>, ShipError> {
    super::spawn::clear_abandoned(roster)?;
    let mut pruned = Vec::new();
    for mut unit in roster.current()?.into_iter().filter(|unit| unit.liveness() == Liveness::Dead) {
        let editor = roster.edit()?;
        // The probe spoke of the record as it was, and a restart may have come since.
        if editor.get(&unit.id)?.as_ref() == Some(&unit) {
            unit.retire();
            editor.save(&unit)?;
            editor.note(&unit.id, Turn::Pruned, "")?;
            pruned.push(unit);
        }
    }
    Ok(pruned)
}

/// The worktree that closing `unit` would remove, or the reason why it must not.
fn removable(roster: Roster, unit: &Unit) -> Result<Option<Worktree>, ShipError> {
    let Some(recorded) = &unit.worktree else { return Ok(None) };
    // A unit that was only sent to work in a directory was never about the checkout there.
    let borrowed = recorded.origin.is_none();
    if !(borrowed && unit.spawned.is_some())
        && Checkout::open(&recorded.root).is_some_and(|found| found.is_primary())
    {
        return Err(ShipError::Primary(recorded.root.clone()));
    }
    // The signature follows a worktree that was moved, and is not on another that took its place.
    let repository = Checkout::open_repository(&recorded.repository).filter(|_| !borrowed);
    let Some((root, git_dir)) =
        repository.and_then(|repository| repository.signed_worktree(unit.id.as_str()))
    else {
        return Ok(None);
    };
    let own = Worktree { root, ..recorded.clone() };
    let Some(checkout) = Checkout::open(&own.root) else {
        // Its files are gone or elsewhere, but git's record of it may be all that keeps its commits.
        let safe = Checkout::open_repository(&git_dir)
            .is_some_and(|record| record.branch().is_ok_and(|branch| branch.is_some()));
        return Ok(safe.then_some(own));
    };
    if checkout.is_locked() {
        return Err(ShipError::Locked(checkout.root));
    }
    let shares = |other: &Unit| {
        let there = other.cwd.canonicalize().is_ok_and(|cwd| cwd.starts_with(&checkout.root));
        other.id != unit.id && there && !other.is_standing() && other.liveness() != Liveness::Dead
    };
    match roster.current()?.into_iter().find(shares) {
        Some(other) => Err(ShipError::Shared { root: checkout.root, user: other.handle }),
        None => Ok(Some(own)),
    }
}

/// Whether the worktree holds anything that would go with it. Fails if that may not be rescued.
pub(super) fn needs_rescue(unit: &Unit, checkout: &Checkout, disposal: Disposal) -> Result<bool, ShipError> {
    let handle = unit.handle.clone();
    let changes = checkout.changes()?;
    let mut paths = checkout.unsaved_repositories()?;
    paths.extend(changes.iter().filter(|change| change.nested).map(|change| change.path.clone()));
    if !paths.is_empty() {
        paths.sort();
        paths.dedup();
        return Err(ShipError::Nested { handle, paths });
    }
    let our_hooks = unit.harness.and_then(|harness| harness.dialect().hook_file()).map(|hooks| hooks.project);
    let hidden = checkout.hidden_edits()?.into_iter().filter(|path| Some(path.as_str()) != our_hooks);
    let files: Vec<String> = changes.into_iter().map(|change| change.path).chain(hidden).collect();
    if !files.is_empty() && disposal != Disposal::Rescue {
        return Err(ShipError::Dirty { handle, files });
    }
    Ok(!files.is_empty() || checkout.has_stray_head()?)
}
