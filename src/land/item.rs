//! What is to be landed, and telling its team or its owner how that went.

use std::collections::HashSet;
use std::path::PathBuf;

use super::carried::Unreviewed;
use super::contains::{DONE, Standing, UNDONE};
use super::{Checks, Failure, FleetError, Hidden, Hold, carried, checks, contains};
use crate::base::name::nearest;
use crate::base::text::clip;
use crate::git::{Checkout, Commit, GitError};
use crate::mail::{Draft, Label, MailError, outbox};
use crate::ship::doorbell;
use crate::source::WriteBack;
use crate::team::store::Teams;
use crate::team::{Charter, Command, Reason, RunEvent, Task, TaskId, Team, TeamId, Version};
use crate::unit::{Party, Roster};

/// A branch, pinned at a commit.
#[derive(Clone)]
pub struct QueueItem {
    pub branch: String,
    pub commit: Commit,
    pub task: Option<(TeamId, TaskId)>,
    /// Its task's id and title, which outlast the team.
    pub(super) id: Option<TaskId>,
    pub(super) title: Option<String>,
    pub(super) is_a_revert: bool,
    /// The trailer that says which task it does or undoes.
    pub(super) trailer: Option<String>,
    /// Where its own work begins, if its task recorded that.
    pub(super) base: Option<Commit>,
    /// The work of the tasks that it depends on.
    pub(super) after: Vec<(TaskId, Version)>,
    /// The work of other tasks that has not passed review, which it must not bring along.
    pub(super) unreviewed: Vec<Unreviewed>,
    pub(super) checks: Vec<String>,
    /// Its task's hidden checks, and the plan's.
    pub(super) hidden: Vec<Hidden>,
    pub(super) plan_hidden: Vec<Hidden>,
    /// The checks of the tasks that are on the target already, which it must not break.
    pub(super) kept: Checks,
    /// Its task, and all that it depends on.
    pub(super) foundations: HashSet<TaskId>,
    /// Its task's stamp, if that had landed and the target has lost it.
    lost: Option<String>,
    /// The target has its commits and a revert of them, so its change has to be made again.
    pub(super) was_reverted: bool,
    /// The run's own list, whose marks only a landing changes.
    pub(super) list: Option<PathBuf>,
    pub(super) is_unchanged: bool,
    /// The issue that it closes.
    pub(super) issue: Option<u64>,
    /// The source in which it is marked done; for a revert, with the commit from before that was.
    pub(super) write_back: Option<(WriteBack, Option<Commit>)>,
    /// It is bound for a pull request, so landing does not complete its task.
    pub(super) is_proposal: bool,
    /// Why it may not land, whatever the checks say.
    pub(super) barred: Option<Hold>,
}

impl QueueItem {
    /// What was submitted for `task`, bound for `target`.
    pub fn of(team: &Team, task: &Task, target: &str) -> Option<Self> {
        let work = task.submission.as_ref()?;
        let pinned = |task: &Task| Some((task.id().clone(), task.versions.last()?.clone()));
        let foundations = checks::foundations(team, task);
        let landed = team.work().filter(|other| other.landed.as_deref() == Some(target));
        let elsewhere = team.run_config.as_ref().filter(|run| run.target != target && team.ended.is_none());
        let barred = if !task.status.has_passed() {
            Some(Hold::NotPassed(task.id().clone(), task.status))
        } else if team.ended.is_none() && !team.is_open_for(task, None) {
            Some(Hold::PhaseOpen(task.id().clone()))
        } else {
            elsewhere.map(|run| Hold::OtherTarget(task.id().clone(), run.target.clone()))
        };
        Some(Self {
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
            lost: matches!(task.reason, Some(Reason::Lost { .. })).then(|| task.spec.stamp()),
            was_reverted: false,
            list: team.list().map(|list| list.path),
            is_unchanged: task.is_unchanged(),
            issue: task.spec.issue,
            write_back: source_of(team, task).map(|source| (source, None)),
            is_proposal: false,
            id: Some(task.id().clone()),
            title: Some(task.spec.title.clone()),
            is_a_revert: false,
            trailer: Some(format!("{DONE}: {}", task.spec.stamp())),
            base: work.base.clone(),
            barred,
        })
    }

    /// What was submitted for `task`, bound for a branch that holds all that it builds on, and no other task.
    pub fn proposed(team: &Team, task: &Task) -> Option<Self> {
        let item = Self::of(team, task, &team.run_config.as_ref()?.target)?;
        Some(Self { after: Vec::new(), kept: Checks::default(), is_proposal: true, ..item })
    }

    /// A branch that is no task's.
    pub(super) fn plain(branch: &str, commit: Commit) -> Self {
        let (task, id, title, base, after, unreviewed, checks, kept, barred) = Default::default();
        let (hidden, plan_hidden, is_unchanged) = Default::default();
        Self {
            foundations: HashSet::new(),
            lost: None,
            was_reverted: false,
            list: None,
            trailer: None,
            issue: None,
            write_back: None,
            is_proposal: false,
            is_a_revert: false,
            branch: branch.to_owned(),
            commit,
            task,
            id,
            title,
            base,
            after,
            unreviewed,
            checks,
            kept,
            hidden,
            plan_hidden,
            is_unchanged,
            barred,
        }
    }

    /// A new commit that reverts `task`, whose `work` began at `base`.
    pub fn undoing(
        repository: &Checkout,
        team: &Team,
        task: &Task,
        (base, work): (&Commit, &Commit),
    ) -> Result<Self, FleetError> {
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
        if let Some(stamp) = &self.lost {
            let standings = contains::standings(repository, tip, None, HashSet::from([stamp.clone()]))?;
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
        Self { task: Some((team.id().clone(), task.id().clone())), id, title, ..Self::plain(branch, commit) }
    }

    /// Why it is no longer wanted, if its task or its team has moved on since it was gathered.
    pub(super) fn withdrawn(&self, roster: Roster) -> Option<Hold> {
        let (team, id) = self.task.as_ref()?;
        let team = Teams::of(roster).load(team).ok()??;
        let stands = |task: &Task| {
            task.status.has_passed()
                && !task.stopped
                && task.submission.as_ref().is_some_and(|work| work.commit == self.commit)
        };
        (team.ended.is_some() || !team.task(id).is_some_and(stands)).then(|| Hold::Withdrawn(id.clone()))
    }

    pub(super) fn has_checks(&self) -> bool {
        !(self.own_checks().is_empty() && self.kept.hidden.is_empty())
    }

    /// What a person calls it.
    pub fn label(&self) -> String {
        self.task.as_ref().map_or(self.branch.clone(), |(_, task)| task.to_string())
    }

    pub(super) fn record_landed(
        &self,
        roster: Roster,
        target: &str,
        result: &Commit,
    ) -> Result<(), FleetError> {
        if self.is_proposal {
            return Ok(());
        }
        self.record(roster, |task, commit| RunEvent::Landed {
            task,
            commit,
            target: target.to_owned(),
            result: Some(result.clone()),
        })
    }

    pub(super) fn record_unchanged(&self, roster: Roster) -> Result<(), FleetError> {
        self.record(roster, |task, commit| RunEvent::Unchanged { task, commit })
    }

    /// Sends the log to whoever owns the branch. For a task that is one more loop.
    pub(super) fn send_back(
        &self,
        roster: Roster,
        repository: &Checkout,
        Failure { fault, log }: Failure,
    ) -> Result<(), FleetError> {
        if self.task.is_some() {
            return self.record(roster, |task, commit| RunEvent::Held { task, commit, why: fault, log });
        }
        let mut owners = roster.on_branch(&self.branch)?;
        owners.retain(|unit| unit.repository() == Some(repository.repository()));
        for owner in owners {
            let draft = Draft {
                subject: Some(format!("{} was held at landing", clip(&self.branch, 200))),
                body: format!("{} at {} was held: {}\n{}", self.branch, self.commit.short(), fault, log),
                thread: owner.spawned.as_ref().and_then(|spawned| Label::like(spawned.thread.as_ref()?)),
                kind: Label::like("land_held"),
                ..Draft::default()
            };
            let store = || {
                Ok::<_, MailError>(outbox::store(
                    roster.hub,
                    &draft.seal(Party::legion(), vec![owner.party()])?,
                )?)
            };
            if roster.hub.ok_or_warn(store()).is_some() && !owner.has_provably_ended() {
                doorbell::ring(roster, &owner, &Party::council());
            }
        }
        Ok(())
    }

    fn record(
        &self,
        roster: Roster,
        step: impl FnOnce(TaskId, Commit) -> RunEvent,
    ) -> Result<(), FleetError> {
        let Some((team, task)) = &self.task else { return Ok(()) };
        let command = Command::Run(step(task.clone(), self.commit.clone()));
        Teams::of(roster).change(team, &Party::legion(), |_| Ok(command))?;
        Ok(())
    }
}

/// The source that `task` came from, if that is to be written back to.
fn source_of(team: &Team, task: &Task) -> Option<WriteBack> {
    team.run_config.as_ref().filter(|run| run.planned.contains(task.id()))?.write_back.clone()
}

pub(super) fn revert_of(title: &str) -> String {
    format!("Revert \"{}\"", clip(title, 180))
}

/// The tip of a local or a remote-tracking branch.
pub fn tip(repository: &Checkout, name: &str) -> Result<Commit, FleetError> {
    let remote = || repository.resolve(&format!("refs/remotes/{name}")).ok()?;
    repository.branch_tip(name).ok().flatten().or_else(remote).ok_or_else(|| {
        let known = repository.branches().unwrap_or_default();
        FleetError::UnknownBranch {
            name: clip(name, 200),
            near: nearest(name, known.iter().map(String::as_str)),
        }
    })
}
