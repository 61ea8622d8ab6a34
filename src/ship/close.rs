//! Ending a unit without losing its work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::workplace::{self, BranchFate};
use super::{ShipError, launch};
use crate::base::process::Liveness;
use crate::base::time::Time;
use crate::git::{Checkout, Linked, Note};
use crate::hub::files;
use crate::hub::index::Pointer;
use crate::unit::history::Turn;
use crate::unit::{Handle, Life, Roster, Unit, UnitError, UnitId, Worktree};

/// What to do about the unit's worktree.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposal {
    /// Remove it, unless it holds uncommitted work.
    IfClean,
    /// Save uncommitted work under a ref, then remove it.
    Rescue,
    /// As `Rescue`, but one that a run reuses is left to it. The unit gets that work back if it starts again.
    Release,
    Keep,
}

/// What closing a unit came to.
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
    if let Some(remote) = unit.remote.as_ref().filter(|_| unit.exited_at().is_none()) {
        roster.hub.warn(format!(
            "{} is on {}, so only its record here is closed; `fleet stop` ends it",
            unit.handle, remote.host
        ));
    } else if unit.life == Life::Starting && !unit.has_provably_ended() {
        return Err(ShipError::StillStarting(unit.handle));
    }
    let own = if disposal == Disposal::Keep { None } else { removable(roster, &unit)? };
    let checkout = own.as_ref().and_then(|own| Checkout::open(&own.root));
    let current_branch = checkout.as_ref().and_then(|checkout| checkout.branch().ok()?);
    // Look before stopping, so that a refusal disturbs nothing, and after, for what came between.
    let inspect = || checkout.as_ref().map_or(Ok(false), |checkout| needs_rescue(&unit, checkout, disposal));
    if disposal != Disposal::Release || !unit.has_provably_ended() {
        inspect()?;
    }
    launch::stop(roster, &unit)?;
    let mut recovery = None;
    if let (true, Some(checkout)) = (inspect()?, &checkout) {
        let reference = format!("{}{}", recovery_refs(&unit.handle), Time::now().millis());
        checkout.rescue(&reference)?;
        roster.edit()?.note(id, Turn::Rescued, &reference)?;
        if disposal == Disposal::Release {
            Pointer::at(leftovers(roster, id)).put(&reference)?;
        }
        recovery = Some(reference);
    }
    if let Some(checkout) = &checkout {
        for reference in checkout.move_own_stashes(&recovery_refs(&unit.handle))? {
            roster.edit()?.note(id, Turn::Rescued, &reference)?;
            roster.hub.warn(format!("what {} had stashed is kept as {reference}", unit.handle));
        }
    }
    // Git will not remove a worktree with submodules unless forced, however clean they are.
    let discard = recovery.is_some() || checkout.as_ref().is_some_and(Checkout::has_submodules);
    let reused =
        checkout.filter(|checkout| disposal == Disposal::Release && checkout.note(Note::Pool).is_some());
    let remove_worktrees =
        |own: Worktree| match reused.map(|checkout| workplace::release(&own, &checkout, discard)) {
            Some(Ok(fate)) => Ok(fate),
            // One that cannot be made as good as new is no use to the run.
            Some(Err(_)) => workplace::remove(&own, true),
            None => workplace::remove(&own, discard),
        };
    let branch = own.map(remove_worktrees).transpose()?;

    let editor = roster.edit()?;
    let unit = editor.update(id, |unit| {
        unit.retire();
        // Whatever is at that path from now on is not this unit's to remove.
        if let Some(worktree) = &mut unit.worktree
            && (branch.is_some() || is_anothers(&worktree.root, id))
        {
            worktree.origin = None;
        }
    })?;
    editor.note(id, Turn::Closed, "")?;
    let other_branch = current_branch.filter(|current| Some(current.as_str()) != unit.branch());
    Ok(Closed { unit, branch, other_branch, recovery })
}

/// What the refs begin with that keep the rescued work of `ship`. Each ends with its time.
pub fn recovery_refs(ship: &Handle) -> String {
    format!("refs/legion/recovery/{ship}/")
}

/// Gives a unit that starts again what was uncommitted when its last worktree was released.
pub(super) fn restore_leftovers(roster: Roster, id: &UnitId, checkout: &Checkout) -> Result<(), ShipError> {
    if let Some(reference) = Pointer::at(leftovers(roster, id)).get::<String>() {
        // If they no longer fit, the recovery ref still has them.
        roster.hub.ok_or_warn(checkout.unrescue(&reference));
        files::remove(&leftovers(roster, id))?;
    }
    Ok(())
}

fn leftovers(roster: Roster, id: &UnitId) -> PathBuf {
    roster.file(id, "leftovers")
}

/// Whether the worktree at `root` has been handed on, or is waiting to be.
pub(super) fn is_anothers(root: &Path, id: &UnitId) -> bool {
    Checkout::open(root).is_some_and(|found| {
        found.note(Note::Spare).is_some() || found.note(Note::Owner).is_some_and(|owner| owner != id.as_str())
    })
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
    if borrowed {
        return Ok(None);
    }
    let repository = Checkout::open_repository(&recorded.repository);
    let Some(Linked { root, git_dir }) =
        repository.and_then(|repository| repository.worktree_of(unit.id.as_str()))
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
    let (changes, ignored) = checkout.changes_and_ignored_repositories()?;
    let mut paths = checkout.unsaved_repositories(&ignored)?;
    paths.extend(changes.iter().filter(|change| change.nested).map(|change| change.path()));
    if !paths.is_empty() {
        paths.sort();
        paths.dedup();
        return Err(ShipError::Nested { handle, paths });
    }
    let folder = checkout.note(Note::Folder).unwrap_or_default();
    let our_hooks = unit
        .harness
        .and_then(|harness| harness.dialect().hook_file())
        .map(|hooks| Path::new(&folder).join(hooks.project));
    let hidden =
        checkout.hidden_edits()?.into_iter().filter(|path| Some(Path::new(path)) != our_hooks.as_deref());
    let files: BTreeSet<_> = changes.into_iter().map(|change| change.path()).chain(hidden).collect();
    if !files.is_empty() && !matches!(disposal, Disposal::Rescue | Disposal::Release) {
        return Err(ShipError::Dirty { handle, files: files.into_iter().collect() });
    }
    Ok(!files.is_empty() || checkout.has_stray_head()?)
}
