//! From what somebody typed to the unit that they mean.

use super::{Handle, Roster, Unit, UnitError, UnitId};
use crate::base::name;
use crate::git::Checkout;

impl Roster<'_> {
    /// The unit with this id, handle (in any letter case) or branch. An id is never ambiguous, and
    /// a unit that has exited answers only where no other does.
    pub fn resolve(&self, name: &str) -> Result<Unit, UnitError> {
        if let Some(unit) = self.by_id(name)? {
            return Ok(unit);
        }
        let mut found: Vec<Unit> = self.by_handle(name)?.into_iter().collect();
        if found.iter().any(|unit| unit.exited_at().is_none()) {
            found.extend(self.on_branch(name)?);
            return choose(name, found);
        }
        // Only a miss, or a unit that has exited, pays for reading every record.
        let all = self.all()?;
        let switched_to = |unit: &Unit| {
            if unit.is_retired() {
                None
            } else {
                Checkout::open(&unit.own_worktree()?.0.root)?.branch().ok()?
            }
        };
        let answers = |unit: &Unit| {
            unit.handle.matches(name)
                || unit.branch() == Some(name)
                || switched_to(unit).as_deref() == Some(name)
        };
        if all.iter().any(answers) {
            return choose(name, all.into_iter().filter(answers).collect());
        }
        let council = Handle::council();
        let live = all.iter().filter(|unit| unit.exited_at().is_none()).map(|unit| &unit.handle);
        let near = name::nearest(name, live.chain([&council]).map(Handle::as_str));
        Err(UnitError::Unknown { name: name.to_owned(), near })
    }

    /// The unit with this id or handle, for names that cannot be a branch.
    pub fn by_name(&self, name: &str) -> Result<Option<Unit>, UnitError> {
        match self.by_id(name)? {
            Some(unit) => Ok(Some(unit)),
            None => Ok(self.by_handle(name)?),
        }
    }

    fn by_id(&self, name: &str) -> Result<Option<Unit>, UnitError> {
        match name.parse() {
            _ if Handle::council().matches(name) => Ok(self.get(&UnitId::council())?),
            Ok(id) => Ok(self.get(&id)?),
            Err(_) => Ok(None),
        }
    }
}

fn choose(name: &str, mut found: Vec<Unit>) -> Result<Unit, UnitError> {
    found.sort_by(|a, b| a.id.cmp(&b.id));
    found.dedup_by(|a, b| a.id == b.id);
    let live = |unit: &&Unit| unit.exited_at().is_none() && !unit.has_provably_ended();
    let candidates: Vec<String> =
        found.iter().filter(live).map(|unit| format!("{} ({})", unit.handle, unit.id)).collect();
    if candidates.len() > 1 {
        return Err(UnitError::Ambiguous { name: name.to_owned(), candidates });
    }
    let best = found.into_iter().max_by_key(|unit| (live(&unit), !unit.is_retired(), unit.created_at));
    best.ok_or_else(|| UnitError::Unknown { name: name.to_owned(), near: Vec::new() })
}
