//! Bringing a stacked pull request onto the upstream, once what it builds on has been merged.
//!
//! A squash or a rebase puts a foundation's change upstream in commits that its dependents do not have. Git then
//! takes the dependent's copy of that change for new work, so whatever the dependent removed from it stays, with no
//! conflict. The right merge starts from the foundation's old head, and a plain `git merge` cannot know that.

use super::pulls::Pulls;
use crate::dispatch::DispatchError;
use crate::git::Commit;
use crate::team::{PullRequest, Task};

impl Pulls<'_, '_> {
    /// The pull requests of all that `task` depends on, however indirectly.
    fn all_foundations(&self, task: &Task) -> impl Iterator<Item = &PullRequest> {
        self.run.team.dependencies(task, |_| true).into_iter().flat_map(|other| &other.pull)
    }

    /// Whether a pull request that `task` builds on has been merged as a commit that `head` lacks.
    pub(super) fn lags(&self, task: &Task, head: &Commit) -> bool {
        let Ok(Some(upstream)) = self.repository.branch_tip(&self.run.config.target) else { return false };
        let mut merged = self.all_foundations(task).filter_map(|pull| pull.merged_as.as_ref());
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
    ) -> Result<Commit, DispatchError> {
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
    ) -> Result<Option<Commit>, DispatchError> {
        let message =
            format!("Merge {} into {}", self.upstream.branch, self.run.config.pull_branch(task.id()));
        if self.repository.is_ancestor(upstream, head) {
            return Ok(Some(self.repository.commit_files_of(head, std::slice::from_ref(head), &message)?));
        }
        let bridged = self.bridged(task, head, upstream)?;
        let joined = self.cx.lander()?.join(head, &bridged, &message)?;
        let parents = [head.clone(), upstream.clone()];
        Ok(joined.map(|joined| self.repository.commit_files_of(&joined, &parents, &message)).transpose()?)
    }

    /// Whether `result`, which merging `head` made, differs from what was reviewed for want of that merge.
    pub(super) fn arrived_otherwise(
        &self,
        task: &Task,
        head: &Commit,
        result: &Commit,
    ) -> Result<bool, DispatchError> {
        if self.bridged(task, head, result)? == *result {
            return Ok(false);
        }
        let Some(right) = self.restacked(task, head, result)? else { return Ok(false) };
        Ok(self.repository.content_of(&right)? != self.repository.content_of(result)?)
    }
}
