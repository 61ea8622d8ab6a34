//! Removing the branches of the tasks that have been delivered.

use crate::git::{Checkout, GitError};
use crate::team::{Duty, Run, Status, refs};

/// A branch that was squashed or rebased onto the target looks unmerged, so closing its ship has kept it.
pub fn drop_landed(repository: &Checkout, run: Run) -> Result<(), GitError> {
    for task in run
        .work()
        .filter(|task| task.status == Status::Complete && (task.landed.is_some() || task.is_unchanged()))
    {
        let branch = refs::ship_branch(&run.ship_for(task.id(), Duty::Develop).handle);
        if let (Some(tip), Some(work)) = (repository.branch_tip(&branch)?, &task.submission)
            && tip == work.commit
        {
            repository.delete_branch(&branch, &tip)?;
        }
        if let Some(tester) = task.assignment(Duty::WriteTests).map(refs::turn_branch)
            && let Some(tip) = repository.branch_tip(&tester)?
        {
            repository.delete_branch(&tester, &tip)?;
        }
        if run.config.pull_each {
            for own in [run.config.target_of(task.id()), run.config.upstream_for(task.id())] {
                if let Some(tip) = repository.branch_tip(&own)? {
                    repository.delete_branch(&own, &tip)?;
                }
            }
        }
    }
    Ok(())
}
