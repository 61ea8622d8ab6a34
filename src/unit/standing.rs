//! Standing units: inboxes that outlive their readers.

use super::caller::Caller;
use super::history::Turn;
use super::{Handle, Kind, Life, Roster, Unit, UnitError, UnitId, authority};
use crate::hub::HubError;

impl Roster<'_> {
    /// The standing unit `handle`, if it has been created.
    pub fn minted(&self, handle: &Handle) -> Result<Option<Unit>, HubError> {
        Ok(self.get(&UnitId::standing(handle))?.filter(|unit| !unit.is_retired()))
    }

    /// Creates the standing unit `handle`.
    pub fn mint(&self, handle: &Handle, cwd: &std::path::Path) -> Result<Unit, UnitError> {
        let id = UnitId::standing(handle);
        let editor = self.edit()?;
        editor.require_free(handle, &id)?;
        let unit = self.get(&id)?.unwrap_or_else(|| Unit::new(id, handle.clone(), cwd.to_owned()));
        let unit = Unit { kind: Kind::Standing, life: Life::Running, ..unit };
        editor.save(&unit)?;
        editor.note(&unit.id, Turn::Registered, format!("as {handle}"))?;
        Ok(unit)
    }

    /// A standing unit that has a record, which the Council does not.
    pub fn require_standing(&self, name: &str) -> Result<Unit, UnitError> {
        let unit = self.resolve(name)?;
        if unit.id.is_council() {
            return Err(UnitError::Reserved(unit.handle.to_string()));
        }
        self.require_live(&unit)?;
        if unit.is_standing() { Ok(unit) } else { Err(UnitError::NotStanding(unit.handle)) }
    }

    /// Makes the caller the presence of `owner`. The last claim wins.
    pub fn claim(&self, caller: &Caller, owner: &Unit) -> Result<Unit, UnitError> {
        let claimant = caller.require_unit()?;
        if claimant.is_standing() {
            return Err(UnitError::Standing(claimant.handle.clone()));
        }
        self.require_live(claimant)?;
        self.set_presence(caller, owner, Some(claimant))
    }

    /// Gives up the claim on a standing unit.
    pub fn release(&self, caller: &Caller, owner: &Unit) -> Result<Unit, UnitError> {
        self.set_presence(caller, owner, None)
    }

    /// Who stands for `owner` now. A claim is kept, but does not count, while its holder is gone.
    pub fn presence(&self, owner: &Unit) -> Result<Option<Unit>, HubError> {
        let holder = owner.presence.as_ref().map(|id| self.get(id)).transpose()?.flatten();
        Ok(holder.filter(|holder| !holder.has_provably_ended()))
    }

    fn set_presence(&self, caller: &Caller, owner: &Unit, holder: Option<&Unit>) -> Result<Unit, UnitError> {
        authority::may_read(caller, owner)?;
        let editor = self.edit()?;
        let owner = editor.update(&owner.id, |owner| owner.presence = holder.map(|unit| unit.id.clone()))?;
        match holder {
            Some(holder) => editor.note(&owner.id, Turn::Claimed, format!("by {}", holder.handle))?,
            None => editor.note(&owner.id, Turn::Released, "")?,
        }
        Ok(owner)
    }
}
