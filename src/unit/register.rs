//! Joining the roster, and changing one's name on it.

use super::caller::{Caller, CallerEnv};
use super::history::Turn;
use super::{Editor, Handle, Life, Roster, Unit, UnitError, UnitId, Worktree, authority};
use crate::base::process::Liveness;
use crate::base::this_machine;
use crate::git::Checkout;
use crate::harness::Harness;
use crate::mux::Pane;

/// What the caller asks to be known as. What is left out is kept, or else worked out.
#[derive(Default)]
pub struct Registration {
    pub handle: Option<Handle>,
    pub harness: Option<Harness>,
}

impl Roster<'_> {
    /// Registers the caller, or refreshes its record.
    pub fn register(&self, env: &CallerEnv, wish: Registration) -> Result<Unit, UnitError> {
        // Taking the lock creates the hub, which a refusal must not.
        if self.caller(env)?.unit().is_none() {
            new_id(env)?;
        }
        wish.handle.as_ref().map(Handle::require_unreserved).transpose()?;
        let editor = self.edit()?;
        let before = self.caller(env)?.unit().cloned();
        let mut unit = match &before {
            Some(unit) if unit.is_standing() => return Err(UnitError::Standing(unit.handle.clone())),
            Some(unit) => unit.clone(),
            None => Unit::new(new_id(env)?, Handle::like(""), env.cwd.clone()),
        };
        bind(&mut unit, env);
        // An ACP agent's commands carry the marks of whatever harness is behind it.
        if !unit.is_prompted() || unit.processes.is_empty() {
            unit.harness = wish.harness.or(env.harness).or(unit.harness).or(Some(Harness::Shell));
            unit.alias = None;
        }
        let kept = before.as_ref().map(|before| before.handle.clone());
        unit.handle = match (wish.handle, kept) {
            (Some(handle), _) => editor.require_free(&handle, &unit.id).map(|()| handle)?,
            (None, Some(kept)) if editor.require_free(&kept, &unit.id).is_ok() => kept,
            (None, kept) => {
                editor.free_handle(&kept.unwrap_or_else(|| default_handle(&unit)), &unit.id, |_| true)?
            }
        };
        if before.as_ref() != Some(&unit) {
            editor.save(&unit)?;
            note_arrival(&editor, before.as_ref(), &unit)?;
        }
        Ok(unit)
    }

    /// Makes the caller the exited unit `name`, with its id and its mail.
    pub fn adopt(&self, env: &CallerEnv, name: &str) -> Result<Unit, UnitError> {
        let caller = self.accountable_caller(env)?;
        authority::require_unspawned(&caller, "adopt another unit")?;
        self.resolve(name)?;
        let editor = self.edit()?;
        let mut unit = self.resolve(name)?;
        if unit.is_standing() {
            return Err(UnitError::Standing(unit.handle));
        }
        if unit.liveness() != Liveness::Dead {
            return Err(UnitError::StillLive(unit.handle));
        }
        editor.require_free(&unit.handle, &unit.id)?;
        unit.retire();
        bind(&mut unit, env);
        (unit.harness, unit.alias) = (env.harness.or(Some(Harness::Shell)), None);
        editor.save(&unit)?;
        editor.note(&unit.id, Turn::Adopted, "")?;
        // One conversation or pane is one unit, so the one that it was until now is over.
        if let Some(former) = caller.unit().filter(|former| former.id != unit.id && env.named.is_none()) {
            editor.update(&former.id, Unit::retire)?;
        }
        Ok(unit)
    }

    /// Gives the calling unit another handle, if that is free.
    pub fn rename(&self, caller: &Caller, handle: &Handle) -> Result<Unit, UnitError> {
        let unit = caller.require_unit()?;
        if unit.is_standing() {
            return Err(UnitError::Standing(unit.handle.clone()));
        }
        self.require_live(unit)?;
        let editor = self.edit()?;
        editor.require_free(handle, &unit.id)?;
        let renamed = editor.update(&unit.id, |unit| unit.handle = handle.clone())?;
        note_arrival(&editor, Some(unit), &renamed)?;
        Ok(renamed)
    }
}

/// An unknown `$LEGION_UNIT` becomes the id, so that a script can choose its own.
fn new_id(env: &CallerEnv) -> Result<UnitId, UnitError> {
    match &env.named {
        Some(name) if Handle::council().matches(name) || name.starts_with("standing-") => {
            Err(UnitError::Reserved(name.clone()))
        }
        Some(name) => Ok(name.parse()?),
        None => Ok(UnitId::random()),
    }
}

/// Ties `unit` to where the caller is. A running spawned unit stays where it was put.
fn bind(unit: &mut Unit, env: &CallerEnv) {
    let ended = unit.has_provably_ended();
    if ended {
        unit.life = Life::Running;
        unit.processes.clear();
        (unit.agent, unit.conversation, unit.pane) = (None, None, None);
    }
    // A command, unlike a hook, may be unable to see the pane and the process that it is in.
    let blind = env.conversation.is_some() && env.conversation == unit.conversation;
    if env.agent.is_some() || (env.conversation.is_some() && !blind) {
        unit.agent.clone_from(&env.agent);
    }
    unit.conversation = env.conversation.clone().or(unit.conversation.take());
    if unit.spawned.is_some() && !ended {
        return;
    }
    unit.host = this_machine::name();
    let pane = env.pane.as_ref().and_then(Pane::pinned);
    if pane.is_some() || !blind {
        unit.pane = pane;
    }
    // A worktree that a spawn made stays the unit's own, or nothing would ever remove it.
    if !unit.own_worktree().is_some_and(|(worktree, _)| worktree.root.exists()) {
        unit.cwd = env.cwd.clone();
        unit.worktree = Checkout::find(&env.cwd).as_ref().map(Worktree::borrowed);
    }
}

fn default_handle(unit: &Unit) -> Handle {
    Handle::for_place(unit.repository().unwrap_or(&unit.cwd), unit.harness_name())
}

fn note_arrival(editor: &Editor, before: Option<&Unit>, unit: &Unit) -> Result<(), UnitError> {
    match before.filter(|before| before.exited_at().is_none()) {
        None => editor.note(&unit.id, Turn::Registered, format!("as {}", unit.handle))?,
        Some(before) if before.handle != unit.handle => {
            editor.note(&unit.id, Turn::Renamed, format!("from {} to {}", before.handle, unit.handle))?;
        }
        Some(_) => {}
    }
    Ok(())
}
