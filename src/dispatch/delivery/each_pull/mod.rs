//! A pull request for each task: cutting its branch, and pushing what has passed.
//!
//! A task's branch is only ever ours to move on. Before each landing it is taken from the remote again, so
//! what a person has pushed is built on, and a push that is refused is simply made again by a later pass.

mod follow;
mod restack;
mod schedule;

pub use follow::Remembered;
pub use schedule::Schedule;

use crate::base::text::{clip, commas};
use crate::dispatch::execute::lock;
use crate::dispatch::{Dispatcher, News};
use crate::forge::pulls::{Address, Draft};
use crate::forge::{Forge, Upstream};
use crate::git::{Checkout, Commit};
use crate::land;
use crate::land::{FleetError, Landing, QueueItem};
use crate::status::report;
use crate::status::report::Report;
use crate::team::{PullRequest, RunConfig, RunEvent, Task, Team};

/// Marks a comment as the run's own, so that it is not taken for the person's.
const SIGNATURE: &str = "<!-- fleet -->";

/// One run's dealings with its upstream, as of one reading of its journal.
pub struct Pulls<'p, 'h> {
    dispatcher: &'p Dispatcher<'h>,
    team: &'p Team,
    run: &'p RunConfig,
    upstream: &'p Upstream,
    repository: Checkout,
    forge: Forge,
}

impl<'h> Dispatcher<'h> {
    /// `None` unless each task of `team` gets a pull request.
    pub fn pulls<'p>(&'p self, team: &'p Team) -> Result<Option<Pulls<'p, 'h>>, FleetError> {
        let Some(run @ RunConfig { pull_each: true, pull_request: Some(upstream), .. }) = &team.run_config
        else {
            return Ok(None);
        };
        let repository = self.repository()?;
        Ok(Some(Pulls {
            dispatcher: self,
            team,
            run,
            upstream,
            forge: Forge::at(&repository.root),
            repository,
        }))
    }
}

impl<'p> Pulls<'p, '_> {
    /// Makes the branch that `task` starts from, unless it has one.
    pub fn ensure_base(&self, task: &Task) -> Result<(), FleetError> {
        let has_new_foundations = !task.waited_for.is_empty() && task.pull.is_none();
        if has_new_foundations || self.repository.branch_tip(&self.run.target_of(task.id()))?.is_none() {
            self.set_branch(task, &self.base(task)?)?;
        }
        Ok(())
    }

    /// Lands `task` on its branch and, if it passes, pushes that and sees that it has a pull request.
    pub fn propose(&self, task: &Task) -> Result<Landing, FleetError> {
        let Some(entry) = QueueItem::proposed(self.team, task) else { return Ok(Landing::default()) };
        let (local, branch) = (self.run.target_of(task.id()), self.run.pull_branch(task.id()));
        let pushed = self.take_remote(task)?;
        match (&pushed, pushed.is_none().then(|| self.base(task))) {
            // It keeps the base that it was built on.
            (_, None | Some(Err(FleetError::Foundations(_)))) => {}
            (_, Some(base)) => self.set_branch(task, &base?)?,
        }
        let watcher = |progress| (self.dispatcher.tell)(News::Landing(progress));
        let landing = lock(&self.dispatcher.lander).land_on(&local, &entry, &watcher)?;
        if landing.landed.is_empty() {
            return Ok(landing);
        }
        let head = land::tip(&self.repository, &local)?;
        if pushed.as_ref() != Some(&head)
            && let Err(error) = self.repository.push(self.upstream.push_remote(), &head, &branch)
        {
            return if self.take_remote(task)? == pushed {
                Err(error.into())
            } else {
                Ok(Landing::default())
            };
        }
        let report = Report::of(self.dispatcher.teams, self.team.id())?;
        let address =
            task.open_pull().map_or_else(|| self.open(task, &report, ""), |pull| Ok(pull.address.clone()))?;
        self.dispatcher.record(RunEvent::Proposed {
            task: task.id().clone(),
            commit: entry.commit,
            address: address.clone(),
            head,
        })?;
        // Whoever merges it must hear of a flag that was accepted on the way to a fix.
        if let (Some(_), Some(remarks)) = (task.open_pull(), report::remarks_on(&report, task.id())) {
            let said = self.forge.comment(&address, &format!("{SIGNATURE}\nOn the latest fix:\n\n{remarks}"));
            self.dispatcher.teams.roster.hub.ok_or_warn(said);
        }
        Ok(landing)
    }

    /// A dispatcher that was killed may have opened one, and not have noted that.
    fn open(&self, task: &Task, report: &Report, preface: &str) -> Result<Address, FleetError> {
        let branch = &self.run.pull_branch(task.id());
        let is_new = |found: &Address| task.pull.as_ref().is_none_or(|closed| closed.address != *found);
        if let Some(found) = self.forge.pull_for(self.upstream, branch)?.filter(is_new) {
            return Ok(found);
        }
        let under =
            Vec::from_iter(self.stack(task).iter().map(|(_, pull)| format!("#{}", pull.address.number())));
        let stacked =
            (!under.is_empty()).then(|| format!("Merge {} first: this builds on that.\n\n", commas(&under)));
        let (teams, text) = (
            self.dispatcher.teams,
            stacked.unwrap_or_default() + preface + &report::markdown_of(report, task.id()),
        );
        let body = teams.file(self.team.id(), "pull-request.md");
        teams.roster.hub.replace(&body, text.as_bytes())?;
        let draft =
            Draft { branch, base: &self.base_branch(task), title: &clip(&task.spec.title, 200), body: &body };
        Ok(self.forge.open_pull(self.upstream, &draft)?)
    }

    /// What its pull request is to be merged into. A branch of a fork cannot be that.
    fn base_branch(&self, task: &Task) -> String {
        match (self.stack(task).last(), &self.upstream.fork) {
            (Some((under, _)), None) => self.run.pull_branch(under.id()),
            _ => self.upstream.branch.clone(),
        }
    }

    /// The open pull requests that `task` builds on, less any that another of them holds.
    fn stack(&self, task: &'p Task) -> Vec<(&'p Task, &'p PullRequest)> {
        let mut open = self.team.foundations(task);
        open.retain(|(other, _)| other.open_pull().is_some());
        let heads = Vec::from_iter(open.iter().map(|(_, pull)| &pull.head));
        open.retain(|(_, pull)| {
            !heads.iter().any(|later| **later != pull.head && self.repository.is_ancestor(&pull.head, later))
        });
        open
    }

    /// The upstream as it is now, or else a commit that holds all that `task` builds on.
    fn base(&self, task: &Task) -> Result<Commit, FleetError> {
        let (upstream, stack) = (self.take_upstream()?, self.stack(task));
        let Some(((_, top), others)) = stack.split_last() else { return Ok(upstream) };
        let lacks = |merged: &Commit| !self.repository.is_ancestor(merged, &top.head);
        let is_behind =
            self.team.foundations(task).iter().filter_map(|(_, pull)| pull.merged_as.as_ref()).any(lacks);
        let mut base = top.head.clone();
        let upstream = is_behind.then(|| self.bridged(task, &base, &upstream)).transpose()?;
        for other in others.iter().map(|(_, pull)| &pull.head).chain(&upstream) {
            let joined = lock(&self.dispatcher.lander).join(
                &base,
                other,
                &format!("Merge what {} builds on", task.id()),
            )?;
            base = joined.ok_or_else(|| {
                FleetError::Foundations(stack.iter().map(|(each, _)| each.id().clone()).collect())
            })?;
        }
        Ok(base)
    }

    /// Has the run's target follow the upstream.
    fn take_upstream(&self) -> Result<Commit, FleetError> {
        let _alone = lock(&self.dispatcher.fetching);
        let tip = self.repository.fetch(&self.upstream.remote, &self.upstream.branch)?;
        self.repository.pin(&format!("refs/heads/{}", self.run.target), &tip)?;
        Ok(tip)
    }

    /// Has the branch of `task` be as the remote has it, if that has it at all.
    fn take_remote(&self, task: &Task) -> Result<Option<Commit>, FleetError> {
        let _alone = lock(&self.dispatcher.fetching);
        let tip = self
            .repository
            .fetch_if_present(self.upstream.push_remote(), &self.run.pull_branch(task.id()))?;
        tip.iter().try_for_each(|tip| self.set_branch(task, tip))?;
        Ok(tip)
    }

    fn set_branch(&self, task: &Task, commit: &Commit) -> Result<(), FleetError> {
        Ok(self.repository.pin(&format!("refs/heads/{}", self.run.target_of(task.id())), commit)?)
    }
}
