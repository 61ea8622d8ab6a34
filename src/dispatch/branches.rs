//! Removing the branches that a run has no more use for.

use super::spawner;
use crate::git::Checkout;
use crate::land::FleetError;
use crate::team::{Duty, Status, Team};

/// A branch that was squashed or rebased onto the target looks unmerged, so closing its ship has kept it.
pub(super) fn drop_landed(repository: &Checkout, team: &Team) -> Result<(), FleetError> {
    for task in team
        .work()
        .filter(|task| task.status == Status::Complete && (task.landed.is_some() || task.is_unchanged()))
    {
        let branch = spawner::branch_of(&team.ship_for(task.id(), Duty::Develop).handle);
        if let (Some(tip), Some(work)) = (repository.branch_tip(&branch)?, &task.submission)
            && tip == work.commit
        {
            repository.delete_branch(&branch, &tip)?;
        }
        let pulled = team.run_config.iter().filter(|run| run.pull_each);
        for own in pulled.flat_map(|run| [run.target_of(task.id()), run.upstream_for(task.id())]) {
            if let Some(tip) = repository.branch_tip(&own)? {
                repository.delete_branch(&own, &tip)?;
            }
        }
    }
    Ok(())
}
