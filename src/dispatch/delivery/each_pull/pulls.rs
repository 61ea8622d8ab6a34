//! Cutting the branch of a task's pull request, and pushing what has passed.
//!
//! A task's branch is only ever ours to move on. Before each landing it is taken from the remote again, so
//! what a person has pushed is built on, and a push that is refused is simply made again by a later pass.

use std::sync::Mutex;

use crate::base::sync::lock;
use crate::base::text::{clip, commas};
use crate::dispatch::DispatchError;
use crate::dispatch::delivery::{Context, Delivered};
use crate::forge::pulls::{Address, Draft};
use crate::forge::{Forge, Upstream};
use crate::git::{Checkout, Commit};
use crate::hub::settings::choices::LandMethod;
use crate::land::{self, Hold, QueueItem, Target};
use crate::status::report::{self, Report};
use crate::team::{PullRequest, Run, RunEvent, Task};
use crate::workflow::landing::{self, Landing};

/// Marks a comment as the run's own, so that it is not taken for the person's.
pub(super) const SIGNATURE: &str = "<!-- fleet -->";

/// One run's dealings with its upstream, as of one reading of its journal.
pub struct Pulls<'p, 'h> {
    pub cx: &'p Context<'p, 'h>,
    pub run: Run<'p>,
    pub upstream: &'p Upstream,
    pub fetching: &'p Mutex<()>,
    pub repository: Checkout,
    pub forge: Forge,
}

impl<'p> Pulls<'p, '_> {
    /// Makes the branch that `task` starts from, unless it has one.
    pub fn ensure_base(&self, task: &Task) -> Result<(), DispatchError> {
        let has_new_foundations = !task.waited_for.is_empty() && task.pull.is_none();
        if has_new_foundations || self.repository.branch_tip(&self.run.config.target_of(task.id()))?.is_none()
        {
            self.set_branch(task, &self.base(task)?)?;
        }
        Ok(())
    }

    /// Lands `task` on its branch and, if it passes, pushes that and sees that it has a pull request.
    pub fn propose(&self, task: &Task) -> Result<Delivered, DispatchError> {
        let Some(entry) = QueueItem::proposed(self.run.team, task) else { return Ok(Delivered::default()) };
        let (local, branch) = (self.run.config.target_of(task.id()), self.run.config.pull_branch(task.id()));
        let pushed = self.take_remote(task)?;
        // A comment may need no change, and then there is nothing to land or push.
        if let (Some(pull), Some(head)) = (task.open_pull(), &pushed)
            && self.repository.content_of(&entry.commit)? == self.repository.content_of(head)?
            && !task.change_summary().is_some_and(|summary| summary.merges)
        {
            let (task, address) = (task.id().clone(), pull.address.clone());
            let proposed = RunEvent::Proposed { task, commit: entry.commit, address, head: head.clone() };
            return Ok(Delivered { landing: Landing::default(), events: vec![proposed] });
        }
        match (&pushed, pushed.is_none().then(|| self.base(task))) {
            // It keeps the base that it was built on.
            (_, None | Some(Err(DispatchError::Foundations(_)))) => {}
            (_, Some(base)) => self.set_branch(task, &base?)?,
        }
        let landing = self.land_on(&local, &entry)?;
        if landing.landed.is_empty() {
            return Ok(Delivered { landing, events: Vec::new() });
        }
        let head = land::tip(&self.repository, &local)?;
        if pushed.as_ref() != Some(&head)
            && let Err(error) = self.repository.push(self.upstream.push_remote(), &head, &branch)
        {
            // GitHub's code for a protected branch, which one in a merge queue is for that time.
            return if task.open_pull().is_some() && error.to_string().contains("GH006") {
                self.cx.teams.roster.hub.warn(format!(
                    "the fix of {} waits, as {}",
                    task.id(),
                    Hold::MergeQueue
                ));
                let landing = Landing { held: vec![(entry, Hold::MergeQueue)], ..Landing::default() };
                Ok(Delivered { landing, events: Vec::new() })
            } else if self.take_remote(task)? == pushed {
                Err(error.into())
            } else {
                Ok(Delivered::default())
            };
        }
        let report = Report::of(self.cx.teams, self.run.team.id())?;
        let address =
            task.open_pull().map_or_else(|| self.open(task, &report, ""), |pull| Ok(pull.address.clone()))?;
        // Whoever merges it must hear of a flag that was accepted on the way to a fix.
        if let (Some(_), Some(remarks)) = (task.open_pull(), report::remarks_on(&report, task.id())) {
            let said = self.forge.comment(&address, &format!("{SIGNATURE}\nOn the latest fix:\n\n{remarks}"));
            self.cx.teams.roster.hub.ok_or_warn(said);
        }
        let proposed = RunEvent::Proposed { task: task.id().clone(), commit: entry.commit, address, head };
        Ok(Delivered { landing, events: vec![proposed] })
    }

    fn land_on(&self, branch: &str, item: &QueueItem) -> Result<Landing, DispatchError> {
        let tip = land::tip(&self.repository, branch)?;
        let own = self.repository.log(&item.commit, &item.base.iter().chain([&tip]).collect::<Vec<_>>())?;
        let mut lander = self.cx.lander()?;
        let mut target = Target::new(branch, &lander.settings);
        // The forge sees a conflict as settled only if the merge that settled it is kept.
        if own.iter().any(|each| each.parents.len() > 1) {
            target.method = Some(LandMethod::Merge);
        }
        Ok(landing::land(&mut lander, target, (std::slice::from_ref(item), &()), None, self.cx.watcher)?)
    }

    /// A dispatcher that was killed may have opened one, and not have noted that.
    pub fn open(&self, task: &Task, report: &Report, preface: &str) -> Result<Address, DispatchError> {
        let branch = &self.run.config.pull_branch(task.id());
        let is_new = |found: &Address| task.pull.as_ref().is_none_or(|closed| closed.address != *found);
        if let Some(found) = self.forge.pull_for(self.upstream, branch)?.filter(is_new) {
            return Ok(found);
        }
        let under: Vec<_> =
            self.stack(task).iter().map(|(_, pull)| format!("#{}", pull.address.number())).collect();
        let stacked =
            (!under.is_empty()).then(|| format!("Merge {} first: this builds on that.\n\n", commas(&under)));
        let teams = self.cx.teams;
        let text = stacked.unwrap_or_default() + preface + &report::markdown_of(report, task.id());
        let body = teams.file(self.run.team.id(), "pull-request.md");
        teams.roster.hub.replace(&body, text.as_bytes())?;
        let draft =
            Draft { branch, base: &self.base_branch(task), title: &clip(&task.spec.title, 200), body: &body };
        Ok(self.forge.open_pull(self.upstream, &draft)?)
    }

    /// What its pull request is to be merged into. A branch of a fork cannot be that.
    pub fn base_branch(&self, task: &Task) -> String {
        match (self.stack(task).last(), &self.upstream.fork) {
            (Some((under, _)), None) => self.run.config.pull_branch(under.id()),
            _ => self.upstream.branch.clone(),
        }
    }

    /// The open pull requests that `task` builds on, less any that another of them holds.
    pub fn stack(&self, task: &'p Task) -> Vec<(&'p Task, &'p PullRequest)> {
        let mut open = self.run.team.foundations(task);
        open.retain(|(other, _)| other.open_pull().is_some());
        let heads: Vec<_> = open.iter().map(|(_, pull)| &pull.head).collect();
        open.retain(|(_, pull)| {
            !heads.iter().any(|later| **later != pull.head && self.repository.is_ancestor(&pull.head, later))
        });
        open
    }

    /// The upstream as it is now, or else a commit that holds all that `task` builds on.
    fn base(&self, task: &Task) -> Result<Commit, DispatchError> {
        let (upstream, stack) = (self.take_upstream()?, self.stack(task));
        let Some(((_, top), others)) = stack.split_last() else { return Ok(upstream) };
        let lacks = |merged: &Commit| !self.repository.is_ancestor(merged, &top.head);
        let is_behind =
            self.run.team.foundations(task).iter().filter_map(|(_, pull)| pull.merged_as.as_ref()).any(lacks);
        let mut base = top.head.clone();
        let upstream = is_behind.then(|| self.bridged(task, &base, &upstream)).transpose()?;
        for other in others.iter().map(|(_, pull)| &pull.head).chain(&upstream) {
            let joined =
                self.cx.lander()?.join(&base, other, &format!("Merge what {} builds on", task.id()))?;
            base = joined.ok_or_else(|| {
                DispatchError::Foundations(stack.iter().map(|(each, _)| each.id().clone()).collect())
            })?;
        }
        Ok(base)
    }

    /// Has the run's target follow the upstream.
    pub fn take_upstream(&self) -> Result<Commit, DispatchError> {
        let _alone = lock(self.fetching);
        let tip = self.repository.fetch(&self.upstream.remote, &self.upstream.branch)?;
        self.repository.pin(&format!("refs/heads/{}", self.run.config.target), &tip)?;
        Ok(tip)
    }

    /// Has the branch of `task` be as the remote has it, if that has it at all.
    pub fn take_remote(&self, task: &Task) -> Result<Option<Commit>, DispatchError> {
        let _alone = lock(self.fetching);
        let tip = self
            .repository
            .fetch_if_present(self.upstream.push_remote(), &self.run.config.pull_branch(task.id()))?;
        for tip in tip.iter() {
            self.set_branch(task, tip)?;
        }
        Ok(tip)
    }

    pub fn set_branch(&self, task: &Task, commit: &Commit) -> Result<(), DispatchError> {
        Ok(self.repository.pin(&format!("refs/heads/{}", self.run.config.target_of(task.id())), commit)?)
    }
}
