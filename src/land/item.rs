//! What is to be landed, with all that the queue needs to know of its task.

use std::collections::HashSet;
use std::path::PathBuf;

use super::carried::{self, Unreviewed};
use super::contains::{self, Standing};
use super::trailers::{DONE, UNDONE};
use super::{Checks, Hidden, Hold, LandError};
use crate::base::text::clip;
use crate::git::{Checkout, Commit, GitError};
use crate::source::WriteBack;
use crate::team::{Charter, Reason, Status, Task, TaskId, TaskSpec, Team, TeamId, Version};

/// A branch, pinned at a commit.
#[derive(Clone)]
pub struct QueueItem {
    pub branch: String,
    pub commit: Commit,
    pub task: Option<(TeamId, TaskId)>,
    /// Its task's id and title, which outlast the team.
    pub id: Option<TaskId>,
    pub title: Option<String>,
    pub is_a_revert: bool,
    /// The trailers that say which task it does or undoes, and with what evidence.
    pub trailer: Option<String>,
    /// Where its own work begins, if its task recorded that.
    pub base: Option<Commit>,
    /// That commit, if it is a dependency's and not the target's; and whether that dependency has landed, in any form.
    pub foundation: Option<Commit>,
    pub is_founded_on_landed_work: bool,
    /// Where the target was when it last lost a race.
    pub lost_to: Option<Commit>,
    /// The work of the tasks that it depends on.
    pub after: Vec<(TaskId, Version)>,
    /// The work of other tasks that has not passed review, which it must not bring along.
    pub unreviewed: Vec<Unreviewed>,
    pub checks: Vec<String>,
    /// Its task's hidden checks, and the plan's.
    pub hidden: Vec<Hidden>,
    pub plan_hidden: Vec<Hidden>,
    /// The checks of the tasks that are on the target already, which it must not break.
    pub kept: Checks,
    /// Its task, and all that it depends on.
    pub foundations: HashSet<TaskId>,
    /// Whether its task had landed, and the target has lost it.
    was_lost: bool,
    /// The target has its commits and a revert of them, so its change has to be made again.
    pub was_reverted: bool,
    /// The run's own list, whose marks only a landing changes.
    pub list: Option<PathBuf>,
    /// Whether its task is from a list or a tracker, and not from a plan.
    pub is_listed: bool,
    /// Its task's stamp, under which its landing is remembered.
    pub stamp: Option<String>,
    pub is_unchanged: bool,
    /// The issue that it closes.
    pub issue: Option<u64>,
    /// The source in which it is marked done; for a revert, with the commit from before that was.
    pub write_back: Option<(WriteBack, Option<Commit>)>,
    /// It is bound for a pull request, so landing does not complete its task.
    pub is_proposal: bool,
    /// Why it may not land, whatever the checks say.
    pub barred: Option<Hold>,
}

impl QueueItem {
    /// What was submitted for `task`, bound for `target`.
    pub fn of(team: &Team, task: &Task, target: &str) -> Option<Self> {
        let work = task.submission.as_ref()?;
        let pinned = |task: &Task| Some((task.id().clone(), task.versions.last()?.clone()));
        let foundations = team.dependencies(task, |_| true).into_iter().chain([task]);
        let foundations = foundations.map(|each| each.id().clone()).collect();
        let landed = team.work().filter(|other| other.landed.as_deref() == Some(target));
        let elsewhere = team.run_config.as_ref().filter(|run| run.target != target && team.ended.is_none());
        let barred = if !task.status.has_passed() {
            Some(Hold::NotPassed(task.id().clone(), task.status))
        } else if team.ended.is_none() && !team.is_open_for(task, None) {
            Some(Hold::PhaseOpen(task.id().clone()))
        } else {
            elsewhere.map(|run| Hold::OtherTarget(task.id().clone(), run.target.clone()))
        };
        let foundation = task.foundation.as_ref().filter(|(_, commit)| work.base.as_ref() == Some(commit));
        Some(Self {
            foundation: foundation.map(|(_, commit)| commit.clone()),
            is_founded_on_landed_work: foundation
                .and_then(|(id, _)| team.task(id))
                .is_some_and(|first| first.status == Status::Complete),
            lost_to: task.loss.as_ref().map(|loss| loss.race.target.clone()),
            branch: work.branch.clone().unwrap_or_else(|| work.commit.short().to_owned()),
            commit: work.commit.clone(),
            // A team that has ended records nothing more.
            task: team.ended.is_none().then(|| (team.id().clone(), task.id().clone())),
            after: task.spec.depends_on.iter().filter_map(|id| pinned(team.task(id)?)).collect(),
            unreviewed: carried::of_others(team, task),
            checks: team.checks(task).cloned().collect(),
            hidden: Hidden::of_task(task),
            plan_hidden: Hidden::of_plan(&team.charter),
            kept: Checks::kept(&team.charter, landed, &foundations),
            foundations,
            was_lost: matches!(task.reason, Some(Reason::Lost { .. })),
            was_reverted: false,
            list: team.list().map(|list| list.path),
            is_listed: is_listed(team, task),
            stamp: Some(task.spec.stamp()),
            is_unchanged: task.is_unchanged(),
            issue: task.spec.issue,
            write_back: source_of(team, task).map(|source| (source, None)),
            is_proposal: false,
            id: Some(task.id().clone()),
            title: Some(task.spec.title.clone()),
            is_a_revert: false,
            trailer: Some(trailers_of(task)),
            base: work.base.clone(),
            barred,
        })
    }

    /// What was submitted for `task`, bound for a branch that holds all that it builds on, and no other task.
    pub fn proposed(team: &Team, task: &Task) -> Option<Self> {
        let item = Self::of(team, task, &team.run_config.as_ref()?.target)?;
        // A mark alone is not worth a pull request.
        let write_back = item.write_back.clone().filter(|_| !item.is_unchanged);
        Some(Self { after: Vec::new(), kept: Checks::default(), is_proposal: true, write_back, ..item })
    }

    /// What marks `spec` as done in `list`, since `tip` holds its work already.
    pub fn marking(spec: &TaskSpec, list: &WriteBack, tip: &Commit) -> Self {
        Self {
            id: Some(spec.id.clone()),
            title: Some(spec.title.clone()),
            is_unchanged: true,
            write_back: Some((list.clone(), None)),
            ..Self::plain(spec.id.as_str(), tip.clone())
        }
    }

    /// A branch that is no task's.
    pub fn plain(branch: &str, commit: Commit) -> Self {
        Self {
            branch: branch.to_owned(),
            commit,
            task: None,
            id: None,
            title: None,
            is_a_revert: false,
            trailer: None,
            base: None,
            foundation: None,
            is_founded_on_landed_work: false,
            lost_to: None,
            after: Vec::new(),
            unreviewed: Vec::new(),
            checks: Vec::new(),
            hidden: Vec::new(),
            plan_hidden: Vec::new(),
            kept: Checks::default(),
            foundations: HashSet::new(),
            was_lost: false,
            was_reverted: false,
            list: None,
            is_listed: false,
            stamp: None,
            is_unchanged: false,
            issue: None,
            write_back: None,
            is_proposal: false,
            barred: None,
        }
    }

    /// A new commit that reverts `task`, whose `work` began at `base`.
    pub fn undoing(
        repository: &Checkout,
        team: &Team,
        task: &Task,
        (base, work): (&Commit, &Commit),
    ) -> Result<Self, LandError> {
        let trailer = format!("{UNDONE}: {}", task.spec.stamp());
        let commit = repository.inverse(base, work, &(revert_of(&task.spec.title) + "\n"))?;
        let landed_as = task.versions.iter().find_map(|version| version.landed_as.as_ref());
        let before = landed_as.and_then(|landed| repository.resolve(&format!("{landed}^")).ok()?);
        let (id, base) = (Some(task.id().clone()), Some(work.clone()));
        let item = Self::plain(&format!("the revert of {}", task.id()), commit);
        Ok(Self {
            id,
            title: Some(task.spec.title.clone()),
            write_back: source_of(team, task).zip(before.map(Some)),
            trailer: Some(trailer),
            base,
            is_a_revert: true,
            checks: team.charter.checks.clone(),
            plan_hidden: Hidden::of_plan(&team.charter),
            ..item
        })
    }

    /// Has it keep the checks of `tasks`, and of those that landed before the run of `charter`.
    pub fn keeping<'t>(self, charter: &Charter, tasks: impl Iterator<Item = &'t Task>) -> Self {
        Self { kept: Checks::kept(charter, tasks, &HashSet::new()), ..self }
    }

    /// If the target had lost it, finds whether that was by a revert.
    pub(super) fn note_revert(&mut self, repository: &Checkout, tip: &Commit) -> Result<(), GitError> {
        if let Some(stamp) = self.stamp.as_ref().filter(|_| self.was_lost) {
            let standings = contains::standings(repository, tip, HashSet::from([stamp.clone()]))?;
            self.was_reverted = standings.get(stamp).is_some_and(|standing| *standing != Standing::Landed);
        }
        Ok(())
    }

    /// The checks that it answers for, whether or not they pass without it.
    pub(super) fn own_checks(&self) -> Checks {
        Checks { open: self.checks.clone(), hidden: [&self.plan_hidden[..], &self.hidden].concat() }
    }

    /// A stand-in for what `task` will submit from `branch`, good only for its commit message.
    pub fn foreseen(team: &Team, task: &Task, branch: &str, commit: Commit) -> Self {
        let (id, title) = (Some(task.id().clone()), Some(task.spec.title.clone()));
        let is_listed = is_listed(team, task);
        Self {
            task: Some((team.id().clone(), task.id().clone())),
            id,
            title,
            is_listed,
            ..Self::plain(branch, commit)
        }
    }

    pub fn has_checks(&self) -> bool {
        !(self.own_checks().is_empty() && self.kept.hidden.is_empty())
    }

    /// Has it land with none of its checks.
    pub fn waive_checks(&mut self) {
        self.checks.clear();
        self.hidden.clear();
        self.plan_hidden.clear();
        self.kept = Checks::default();
    }

    /// What a person calls it.
    pub fn label(&self) -> String {
        self.task.as_ref().map_or(self.branch.clone(), |(_, task)| task.to_string())
    }
}

fn is_listed(team: &Team, task: &Task) -> bool {
    team.run_config.as_ref().is_some_and(|run| run.origin.is_some()) || task.spec.item.is_some()
}

fn trailers_of(task: &Task) -> String {
    let evidence = task.evidence().map(|evidence| format!("\nLegion-Evidence: {}", evidence.grade));
    format!("{DONE}: {}{}", task.spec.stamp(), evidence.unwrap_or_default())
}

/// The source that `task` came from, if that is to be written back to.
fn source_of(team: &Team, task: &Task) -> Option<WriteBack> {
    let run =
        team.run_config.as_ref().filter(|run| task.has_left_the_plan || run.planned.contains(task.id()));
    run?.write_back.clone()
}

pub(super) fn revert_of(title: &str) -> String {
    format!("Revert \"{}\"", clip(title, 180))
}
