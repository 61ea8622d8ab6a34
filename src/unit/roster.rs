//! The store of unit records, and the indexes that find them.
//!
//! ```text
//! units/<id>/unit.json             the record, replaced whole under the `roster` lock
//! index/roster/<id>                units that are not retired
//! index/standing/<id>              standing units that are not retired
//! index/branches/<hash>/<id>       units that are not retired, by branch
//! index/{handles,panes,conversations,processes}/<hash> -> <id>
//! ```

use std::ops::Deref;
use std::path::PathBuf;

use super::history::{Entry, Turn};
use super::{Handle, Life, Unit, UnitError, UnitId};
use crate::base::name;
use crate::base::process::{Liveness, Process};
use crate::base::time::Time;
use crate::hub::index::Set;
use crate::hub::lock::{self, Lock};
use crate::hub::{Hub, HubError, files};
use crate::mux::Pane;

/// A hub's units. Reading takes no lock.
#[derive(Clone, Copy)]
pub struct Roster<'h> {
    pub hub: &'h Hub,
}

/// The right to change records, held by one process at a time.
pub struct Editor<'h> {
    roster: Roster<'h>,
    lock: Lock,
}

impl<'h> Roster<'h> {
    /// The units of `hub`.
    pub fn of(hub: &'h Hub) -> Self {
        Self { hub }
    }

    /// A file in the unit's own directory.
    pub fn file(&self, id: &UnitId, name: &str) -> PathBuf {
        self.hub.path("units").join(id.as_str()).join(name)
    }

    /// The record of `id`, retired or not.
    pub fn get(&self, id: &UnitId) -> Result<Option<Unit>, HubError> {
        if id.is_council() {
            return Ok(Some(Unit::council()));
        }
        files::read_json(&self.file(id, "unit.json"))
    }

    /// As [`Roster::get`], where having none is an error.
    pub fn require(&self, id: &UnitId) -> Result<Unit, UnitError> {
        self.get(id)?.ok_or_else(|| UnitError::Unknown { name: id.to_string(), near: Vec::new() })
    }

    /// The units that are not retired, oldest first.
    pub fn current(&self) -> Result<Vec<Unit>, HubError> {
        self.members(&self.hub.set("roster"))
    }

    /// The standing units that are not retired.
    pub fn standing(&self) -> Result<Vec<Unit>, HubError> {
        self.members(&self.hub.set("standing"))
    }

    /// The units that are not retired and have `branch`, in any repository.
    pub fn on_branch(&self, branch: &str) -> Result<Vec<Unit>, HubError> {
        let mut units = self.members(&self.branch_set(branch))?;
        units.retain(|unit| unit.branch() == Some(branch));
        Ok(units)
    }

    /// Every unit on record, oldest first.
    pub fn all(&self) -> Result<Vec<Unit>, HubError> {
        let names = files::names(&self.hub.path("units"))?;
        Ok(self.load(names.iter().filter_map(|name| name.parse().ok())))
    }

    /// The latest holder of a handle.
    pub fn by_handle(&self, handle: &str) -> Result<Option<Unit>, HubError> {
        self.follow("handles", &handle.to_lowercase(), |unit| unit.handle.matches(handle))
    }

    /// The unit that is, or once was, bound to a harness's conversation.
    pub fn by_conversation(&self, conversation: &str) -> Result<Option<Unit>, HubError> {
        // An earlier conversation of the same unit still leads to it, so the entry is not checked.
        self.follow("conversations", conversation, |_| true)
    }

    /// The unit in `pane`, unless it has provably ended.
    pub fn by_pane(&self, pane: &Pane) -> Result<Option<Unit>, HubError> {
        let is_there = |unit: &Unit| unit.pane.as_ref().is_some_and(|own| own.is(pane));
        self.follow("panes", &pane.key(), |unit| !unit.has_provably_ended() && is_there(unit))
    }

    /// The unit whose launcher, command or harness is `process`.
    pub fn by_process(&self, process: &Process) -> Result<Option<Unit>, HubError> {
        let runs_it = |unit: &Unit| {
            unit.life != Life::Starting && unit.processes.iter().chain(&unit.agent).any(|own| own == process)
        };
        self.follow("processes", &process.key(), runs_it)
    }

    /// Waits for the right to change records.
    pub fn edit(&self) -> Result<Editor<'h>, HubError> {
        self.hub.create()?;
        Ok(Editor { roster: *self, lock: self.hub.lock("roster", lock::BRIEF)? })
    }

    /// Changes one record, as it stands once the lock is held.
    pub fn update(&self, id: &UnitId, change: impl FnOnce(&mut Unit)) -> Result<Unit, UnitError> {
        self.edit()?.update(id, change)
    }

    fn follow(
        &self,
        index: &str,
        key: &str,
        holds: impl Fn(&Unit) -> bool,
    ) -> Result<Option<Unit>, HubError> {
        match self.hub.pointer(index, key).get() {
            Some(id) => Ok(self.get(&id)?.filter(holds)),
            None => Ok(None),
        }
    }

    fn members(&self, set: &Set) -> Result<Vec<Unit>, HubError> {
        let mut units = self.load(set.members()?);
        units.retain(|unit| !unit.is_retired());
        Ok(units)
    }

    fn load(&self, ids: impl IntoIterator<Item = UnitId>) -> Vec<Unit> {
        let mut units: Vec<Unit> =
            ids.into_iter().filter_map(|id| self.hub.ok_or_warn(self.get(&id))?).collect();
        units.sort_by(|a, b| (a.created_at, &a.id).cmp(&(b.created_at, &b.id)));
        units
    }

    fn branch_set(&self, branch: &str) -> Set {
        self.hub.set(format!("branches/{}", name::digest(branch)))
    }

    fn sets(&self, unit: &Unit) -> impl Iterator<Item = Set> {
        let standing = unit.is_standing().then(|| self.hub.set("standing"));
        let branch = unit.branch().map(|branch| self.branch_set(branch));
        [Some(self.hub.set("roster")), standing, branch].into_iter().flatten()
    }
}

impl<'h> Deref for Editor<'h> {
    type Target = Roster<'h>;

    fn deref(&self) -> &Roster<'h> {
        &self.roster
    }
}

impl Editor<'_> {
    /// Stores `unit`, and the index entries that lead to it.
    pub fn save(&self, unit: &Unit) -> Result<(), HubError> {
        if unit.exited_at().is_none() {
            self.point_at(unit)?;
        }
        if !unit.is_retired() {
            for set in self.sets(unit) {
                set.add(unit.id.as_str())?;
            }
        }
        self.hub.replace_json(&self.file(&unit.id, "unit.json"), unit)?;
        if unit.is_retired() { self.unlist(unit) } else { Ok(()) }
    }

    /// Changes one record, and stores it if it differs.
    pub fn update(&self, id: &UnitId, change: impl FnOnce(&mut Unit)) -> Result<Unit, UnitError> {
        let before = self.require(id)?;
        let mut unit = before.clone();
        change(&mut unit);
        if unit != before {
            self.save(&unit)?;
        }
        Ok(unit)
    }

    /// Adds to the unit's history.
    pub fn note(&self, id: &UnitId, event: Turn, detail: impl ToString) -> Result<(), HubError> {
        let entry = Entry { at: Time::now(), event, detail: detail.to_string() };
        self.journal(id).append(&entry, &self.lock)
    }

    /// Erases a unit and its files.
    pub fn erase(&self, unit: &Unit) -> Result<(), HubError> {
        files::remove(&self.file(&unit.id, "unit.json"))?;
        self.unlist(unit)?;
        files::remove_tree(&self.file(&unit.id, ""))
    }

    /// Fails unless `claimant` may be called `handle`: nobody else who may be alive answers to it.
    pub fn require_free(&self, handle: &Handle, claimant: &UnitId) -> Result<(), UnitError> {
        handle.require_unreserved()?;
        let by_id = self.get(&UnitId::unregistered(handle))?;
        let by_handle = self.current()?.into_iter().filter(|unit| {
            unit.handle.key() == handle.key() && unit.id != *claimant && unit.liveness() != Liveness::Dead
        });
        match by_handle.chain(by_id).find(|unit| unit.id != *claimant) {
            Some(holder) => Err(UnitError::HandleTaken { handle: handle.clone(), holder: holder.id }),
            None => Ok(()),
        }
    }

    /// The first of `wanted`, `wanted-2` and so on that is free and that `suits`.
    pub fn free_handle(
        &self,
        wanted: &Handle,
        claimant: &UnitId,
        suits: impl Fn(&Handle) -> bool,
    ) -> Result<Handle, UnitError> {
        let taken: Vec<String> = self.current()?.iter().map(|unit| unit.handle.key()).collect();
        for handle in wanted.variants().filter(|handle| !taken.contains(&handle.key()) && suits(handle)) {
            match self.require_free(&handle, claimant) {
                Err(UnitError::HandleTaken { .. } | UnitError::Reserved(_)) => {}
                other => return other.map(|()| handle),
            }
        }
        Err(UnitError::Reserved(wanted.to_string()))
    }

    /// Writes every index entry again from the records.
    pub fn reindex(&self) -> Result<(), HubError> {
        let mut units = self.all()?;
        // Where two units answer to one key, the last one written wins.
        units.sort_by_key(|unit| (unit.exited_at().is_none(), unit.exited_at()));
        for unit in &units {
            self.point_at(unit)?;
            if unit.is_retired() {
                self.unlist(unit)?
            } else {
                for set in self.sets(unit) {
                    set.add(unit.id.as_str())?;
                }
            }
        }
        Ok(())
    }

    fn point_at(&self, unit: &Unit) -> Result<(), HubError> {
        let spawned = unit.spawned.is_some() && unit.life == Life::Running;
        let launched = if spawned { &unit.processes[..] } else { &[] };
        let keys = [("handles", unit.handle.key())]
            .into_iter()
            .chain(unit.pane.iter().filter(|_| !unit.is_headless()).map(|pane| ("panes", pane.key())))
            .chain(unit.conversation.iter().map(|id| ("conversations", id.clone())))
            .chain(launched.iter().chain(&unit.agent).map(|each| ("processes", each.key())));
        for (index, key) in keys {
            self.hub.pointer(index, &key).put(unit.id.as_str())?;
        }
        Ok(())
    }

    fn unlist(&self, unit: &Unit) -> Result<(), HubError> {
        for set in self.sets(unit) {
            set.remove(unit.id.as_str())?;
        }
        Ok(())
    }
}
