//! What one caller may do to another unit. These rules are pure.

use super::caller::Caller;
use super::{Handle, Unit};

/// Why a caller may not do this to a unit.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("only its spawner, its lead or the Council may {action} {target}")]
    NotSpawner { action: &'static str, target: Handle },
    #[error("this unit was not given the {0} inbox")]
    NotGranted(Handle),
    #[error("only {0} may use its inbox")]
    NotOwner(Handle),
    #[error("a spawned unit may not {0}")]
    Spawned(&'static str),
}

/// Closing, restarting, clearing and typing into a unit.
pub fn may_control(caller: &Caller, target: &Unit, action: &'static str) -> Result<(), Refusal> {
    let allowed = match (caller, &target.spawned) {
        (Caller::Council, _) => true,
        (Caller::Unit(unit), Some(spawned)) => spawned.by == unit.id,
        // A unit that registered itself has no spawner but itself.
        (Caller::Unit(unit), None) => unit.id == target.id,
        (Caller::Stranger(_), _) => false,
    };
    allowed.then_some(()).ok_or_else(|| Refusal::NotSpawner { action, target: target.handle.clone() })
}

/// Reading an inbox, and claiming a standing one.
pub fn may_read(caller: &Caller, owner: &Unit) -> Result<(), Refusal> {
    let unit = caller.unit();
    if matches!(caller, Caller::Council) || unit.is_some_and(|unit| unit.id == owner.id) {
        return Ok(());
    }
    match unit.and_then(|unit| unit.spawned.as_ref()) {
        _ if !owner.is_standing() => Err(Refusal::NotOwner(owner.handle.clone())),
        Some(spawned) if !spawned.grants.contains(&owner.id) => {
            Err(Refusal::NotGranted(owner.handle.clone()))
        }
        _ => Ok(()),
    }
}

/// What would let a spawned unit widen its own reach.
pub fn require_unspawned(caller: &Caller, action: &'static str) -> Result<(), Refusal> {
    if caller.is_spawned() { Err(Refusal::Spawned(action)) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::super::{Kind, Spawned};
    use super::*;

    fn unit(name: &str, spawner: Option<&str>) -> Unit {
        let spawned = spawner.map(|by| Spawned::by(by.parse().unwrap()));
        Unit { spawned, ..Unit::new(name.parse().unwrap(), name.parse().unwrap(), "/".into()) }
    }

    fn calling(unit: &Unit) -> Caller {
        Caller::Unit(Box::new(unit.clone()))
    }

    #[test]
    fn control_belongs_to_the_spawner_and_the_council() {
        let (lead, worker) = (unit("lead", None), unit("worker", Some("lead")));
        let may = |caller: &Caller, target| may_control(caller, target, "close").is_ok();
        assert!(
            may(&Caller::Council, &worker) && may(&calling(&lead), &worker) && may(&calling(&lead), &lead)
        );
        assert!(!may(&calling(&worker), &lead) && !may(&calling(&worker), &worker));
        assert!(
            !may(&calling(&unit("peer", Some("lead"))), &worker) && !may(&Caller::Stranger(None), &worker)
        );
    }

    #[test]
    fn a_spawned_unit_reads_only_the_standing_inboxes_it_was_given() {
        let operator = Unit { kind: Kind::Standing, ..unit("operator", None) };
        let mut worker = unit("worker", Some("lead"));
        assert!(may_read(&calling(&unit("lead", None)), &operator).is_ok());
        assert!(may_read(&calling(&unit("lead", None)), &worker).is_err());
        assert!(may_read(&calling(&worker), &operator).is_err());
        worker.spawned.as_mut().unwrap().grants.push(operator.id.clone());
        assert!(may_read(&calling(&worker), &operator).is_ok());
        assert!(may_read(&calling(&worker), &Unit::council()).is_err());
    }
}
