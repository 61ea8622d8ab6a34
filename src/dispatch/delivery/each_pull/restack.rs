//! Bringing a stacked pull request onto the upstream, once what it builds on has been merged.
//!
//! A squash or a rebase puts a foundation's change upstream in commits that its dependents do not have. Git then
//! takes the dependent's copy of that change for new work, so whatever the dependent removed from it stays, with no
//! conflict. The right merge starts from the foundation's old head, and a plain `git merge` cannot know that.

use std::collections::HashSet;

use super::Pulls;
use crate::dispatch::execute::lock;
use crate::git::Commit;
use crate::land::FleetError;
use crate::team::{PullRequest, Task};

impl Pulls<'_, '_> {
    /// Whether a pull request that `task` builds on has been merged as a commit that `head` lacks.
    pub(super) fn lags(&self, task: &Task, head: &Commit) -> bool {
        let Ok(Some(upstream)) = self.repository.branch_tip(&self.run.target) else { return false };
        let mut merged = self.all_foundations(task).into_iter().filter_map(|pull| pull.merged_as.as_ref());
        merged.any(|commit| {
            self.repository.is_ancestor(commit, &upstream) && !self.repository.is_ancestor(commit, head)
        })
    }

    /// `upstream` with the same files, made to descend from what `head` shares with each merged foundation of `task`.
    /// A plain merge of that into `head` is the right one.
    pub(super) fn bridged(
        &self,
        task: &Task,
        head: &Commit,
        upstream: &Commit,
    ) -> Result<Commit, FleetError> {
        let repository = &self.repository;
        let mut parents = vec![upstream.clone()];
        for pull in self.all_foundations(task) {
            let is_lacking =
                pull.merged_as.as_ref().is_some_and(|merged| !repository.is_ancestor(merged, head));
            let shared = repository.merge_base(&pull.head, head).filter(|_| is_lacking);
            parents.extend(
                shared.filter(|shared| parents.iter().all(|known| !repository.is_ancestor(shared, known))),
            );
        }
        if parents.len() == 1 {
            return Ok(upstream.clone());
        }
        let message = format!("Record that {} has what {} builds on", self.upstream.branch, task.id());
        Ok(repository.commit_files_of(upstream, &parents, &message)?)
    }

    /// A commit on top of `head` that merges `upstream`, or `None` if they conflict. It is a new commit even if there
    /// is nothing to merge: CI starts for a push, and not for a change of base.
    pub(super) fn restacked(
        &self,
        task: &Task,
        head: &Commit,
        upstream: &Commit,
    ) -> Result<Option<Commit>, FleetError> {
        let message = format!("Merge {} into {}", self.upstream.branch, self.run.pull_branch(task.id()));
        if self.repository.is_ancestor(upstream, head) {
            return Ok(Some(self.repository.commit_files_of(head, std::slice::from_ref(head), &message)?));
        }
        let bridged = self.bridged(task, head, upstream)?;
        let joined = lock(&self.dispatcher.lander).join(head, &bridged, &message)?;
        let parents = [head.clone(), upstream.clone()];
        Ok(joined.map(|joined| self.repository.commit_files_of(&joined, &parents, &message)).transpose()?)
    }

    /// Whether `result`, which merging `head` made, differs from what was reviewed for want of that merge.
    pub(super) fn arrived_otherwise(
        &self,
        task: &Task,
        head: &Commit,
        result: &Commit,
    ) -> Result<bool, FleetError> {
        if self.bridged(task, head, result)? == *result {
            return Ok(false);
        }
        let Some(right) = self.restacked(task, head, result)? else { return Ok(false) };
        Ok(self.repository.content_of(&right)? != self.repository.content_of(result)?)
    }

    /// The pull requests of all that `task` depends on, however indirectly.
    fn all_foundations(&self, task: &Task) -> Vec<&PullRequest> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut left = task.spec.depends_on.clone();
        while let Some(other) = left.pop().and_then(|id| self.team.task(&id)) {
            if seen.insert(other.id()) {
                found.extend(&other.pull);
                left.extend(other.spec.depends_on.iter().cloned());
            }
        }
        found
    }
}
