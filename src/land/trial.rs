//! Trying one commit in a scratch worktree: its set-up, its hooks or its checks.

use std::path::Path;

use super::checking::Subject;
use super::presence::Work;
use super::{Checks, Failure, Hidden, LandError, Lander, Progress, QueueItem, Target, Watcher, resolve};
use crate::base::process::exec::ExecError;
use crate::git::{Checkout, Commit, Finish, Hooks, Merge, Note};
use crate::hub::settings::Settings;
use crate::team::Fault;
use crate::worktree::{Missing, Scratch, Setup, WorktreeError};

/// Why a trial ends early: it has found a fault, or could not be made.
pub(super) enum Stop {
    Failed(Box<Failure>),
    Error(LandError),
}

impl Stop {
    pub(super) fn failed(failure: Failure) -> Self {
        Self::Failed(Box::new(failure))
    }
}

impl Lander<'_> {
    /// Runs the plan-wide checks on `commit` alone, and those `kept` from tasks that are in it.
    pub(super) fn test_bare(
        &mut self,
        target: &Target,
        commit: &Commit,
        kept: Checks,
        watcher: Watcher,
    ) -> Result<Option<Failure>, LandError> {
        let mut checks =
            Checks { open: self.checks.clone(), hidden: self.run.iter().flat_map(Hidden::of_plan).collect() };
        checks.add(&kept);
        if checks.is_empty() {
            return Ok(None);
        }
        watcher(Progress::Testing(vec![target.branch.clone()]));
        let outcome = self.attempt(commit, |lander, scratch| {
            lander.set_up(scratch, commit)?;
            lander
                .check(scratch, (commit, Subject::Target), &checks, watcher)
                .map_err(|stop| lander.with_advice(stop, scratch))
        })?;
        Ok(outcome.err())
    }

    /// Runs `checks` on `commit`, which is set up as the target that it is built on says.
    pub(super) fn test_commit(
        &mut self,
        commit: &Commit,
        subject: Subject,
        checks: &Checks,
        watcher: Watcher,
    ) -> Result<Option<Failure>, LandError> {
        let unknown = self.yet_to_pass(commit, checks)?;
        if unknown.is_empty() && !checks.is_empty() {
            return Ok(None);
        }
        let checks = &unknown;
        let outcome = self.attempt(commit, |lander, scratch| {
            lander.set_up(scratch, subject.base().unwrap_or(commit))?;
            lander.check(scratch, (commit, subject), checks, watcher)
        })?;
        Ok(outcome.err())
    }

    /// The first of `checks` to fail on `merged`, which is the target at `base` with `work`, unless the target fails by itself.
    pub fn test_merged(
        &mut self,
        (base, merged): (&Commit, &Commit),
        work: &Commit,
        checks: Vec<String>,
        watcher: Watcher,
    ) -> Result<Option<Failure>, LandError> {
        let (subject, checks) =
            (Subject::Change { base, work: &[work] }, Checks { open: checks, hidden: Vec::new() });
        let Some(failure) = self.test_commit(merged, subject, &checks, watcher)? else { return Ok(None) };
        Ok(self.preflight(base, watcher)?.is_none().then_some(failure))
    }

    /// Whether `commit` can be set up as the target at `base` says, from the start; and with an `item`,
    /// whether an empty commit can be made there for that.
    pub fn test_tooling(
        &mut self,
        base: &Commit,
        commit: &Commit,
        item: Option<&QueueItem>,
    ) -> Result<Option<Failure>, LandError> {
        let outcome = self.attempt(commit, |lander, scratch| {
            lander.set_up(scratch, base)?;
            item.map_or(Ok(()), |item| lander.commit_nothing(scratch, item))
        })?;
        Ok(outcome.err())
    }

    /// The developer's own subjects are not known here. A hook that lets a merge pass, or the target's last message, is
    /// taken to have some that it accepts.
    fn commit_nothing(&self, scratch: &Checkout, item: &QueueItem) -> Result<(), Stop> {
        let (target, checks_messages) = (&self.target, scratch.checks_messages()?);
        let mut subjects = target.subjects(item, &[]);
        if target.message.is_none() {
            subjects.extend([target.merge_subject(item)].into_iter().chain(scratch.last_message()));
        }
        let mut refusal = None;
        for subject in subjects.iter().take(if checks_messages { usize::MAX } else { 1 }) {
            match scratch.commit(&target.commit_message(item, subject), None, Hooks::Honoured)? {
                Merge::Uncommitted(error @ ExecError::Failed { .. }) if checks_messages => {
                    refusal.get_or_insert((subject.clone(), error.to_string()));
                }
                other => return made(other).map(drop),
            }
        }
        refusal.map_or(Ok(()), |(subject, said)| {
            Err(Stop::failed(Failure::new(Fault::Message { subject, said: said.clone() }, &said)))
        })
    }

    /// `onto` with each of `works` made again on it, or `None` if one cannot be. They may have marked items of `list`.
    pub fn pick(
        &mut self,
        onto: &Commit,
        works: &[&Work],
        list: Option<&Path>,
    ) -> Result<Option<Commit>, LandError> {
        let picked = self.attempt(onto, |lander, scratch| {
            let (mut head, setup) = (onto.clone(), lander.setup_with(&lander.settings));
            for Work { base, commit } in works {
                let mut item = QueueItem::plain(commit.as_str(), commit.clone());
                item.base = Some(base.clone());
                let settle = || {
                    list.map(|list| resolve::carry_marks(scratch, list)).transpose()?;
                    Ok(lander
                        .roster
                        .hub
                        .ok_or_warn(resolve::settle(scratch, &item, &setup))
                        .flatten()
                        .is_some())
                };
                let finish = Finish { settle: &settle, ..Hooks::Skipped.into() };
                head = made(scratch.squash(base, commit, "Picked", finish)?)?;
            }
            Ok(head)
        })?;
        Ok(picked.ok())
    }

    /// Does `work` in a worktree of `commit`, which is set up as the target at `base` says. `None` if it cannot be.
    pub(super) fn in_scratch<T>(
        &mut self,
        commit: &Commit,
        base: &Commit,
        work: impl FnOnce(&Self, &Checkout) -> Result<T, LandError>,
    ) -> Result<Option<T>, LandError> {
        let outcome = self.attempt(commit, |lander, scratch| {
            lander.set_up(scratch, base)?;
            Ok(work(lander, scratch)?)
        })?;
        Ok(outcome.ok())
    }

    /// A commit that holds both, or `None` if they conflict.
    pub fn join(
        &mut self,
        first: &Commit,
        second: &Commit,
        message: &str,
    ) -> Result<Option<Commit>, LandError> {
        match self
            .attempt(first, |_, scratch| made(scratch.merge(second, message, Hooks::Skipped.into())?))?
        {
            Ok(joined) => Ok(Some(joined)),
            Err(Failure { fault: Fault::Conflict { .. }, .. }) => Ok(None),
            Err(failure) => Err(LandError::Halted(Box::new(failure.into_halt(&self.target).0))),
        }
    }

    /// Whether commits are signed here or run hooks, and so can fail to be made.
    pub fn has_commit_hooks(&self) -> bool {
        self.repository.has_commit_hooks().unwrap_or_default()
    }

    /// Does `work` in the scratch worktree, which holds `commit`. The project's programs have none of the
    /// Council's powers meanwhile.
    fn attempt<T>(
        &mut self,
        commit: &Commit,
        work: impl FnOnce(&Self, &Checkout) -> Result<T, Stop>,
    ) -> Result<Result<T, Failure>, LandError> {
        let _powerless = self.roster.drop_council_rights()?;
        let scratch = match self.scratch_at(commit)? {
            Ok(scratch) => scratch,
            Err(failure) => return Ok(Err(failure)),
        };
        let outcome = work(self, &scratch.checkout);
        self.give_back(Some(scratch));
        self.concluded(outcome)
    }

    /// Tells a failure from an error. Whatever has failed after an interrupt has failed because of it.
    pub(super) fn concluded<T>(&self, outcome: Result<T, Stop>) -> Result<Result<T, Failure>, LandError> {
        match outcome {
            _ if self.interrupt.came() => Err(LandError::Interrupted),
            Ok(done) => Ok(Ok(done)),
            Err(Stop::Failed(failure)) => Ok(Err(*failure)),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// As the target at `base` says, which the work that is being tried cannot change.
    pub(super) fn set_up(&self, scratch: &Checkout, base: &Commit) -> Result<(), LandError> {
        if let Some(worktree) = &self.started_in {
            scratch.set_note(Note::Source, &worktree.to_string_lossy())?;
        }
        let settings = self.project.settings_at(self.roster.hub, &self.repository, base)?;
        Ok(self.setup_with(&settings).run(self.roster.hub, &self.repository, scratch)?)
    }

    pub(super) fn setup_with(&self, settings: &Settings) -> Setup {
        match &self.team {
            Some(team) => team.setup_with(settings),
            None => Setup::of(settings, &self.repository),
        }
    }

    pub(super) fn check(
        &self,
        scratch: &Checkout,
        subject: (&Commit, Subject),
        checks: &Checks,
        watcher: Watcher,
    ) -> Result<(), Stop> {
        self.first_failure(scratch, subject, checks, watcher)?
            .map_or(Ok(()), |failure| Err(Stop::failed(failure)))
    }

    /// A check that fails on the bare target mostly lacks something that the person's checkout has.
    fn with_advice(&self, mut stop: Stop, scratch: &Checkout) -> Stop {
        if let Stop::Failed(failure) = &mut stop
            && let has_setup = !self.setup_with(&self.settings).commands.is_empty()
            && let Some(missing) = Missing::find(&self.repository, scratch, &self.project.folder, has_setup)
        {
            failure.log = format!("{}\nnote: {missing}", failure.log).trim_start().to_owned();
        }
        stop
    }
}

impl<'h> Lander<'h> {
    /// A scratch worktree that holds `commit`.
    pub(super) fn scratch_at(&mut self, commit: &Commit) -> Result<Result<Scratch<'h>, Failure>, LandError> {
        let own = self.scratch.take();
        self.concluded(self.take_scratch(own, commit).map_err(Stop::from))
    }

    /// Keeps `scratch` for the next trial. A run's are left on the disk, for whichever of its trials comes next.
    pub(super) fn give_back(&mut self, scratch: Option<Scratch<'h>>) {
        if self.run.is_none() && scratch.is_some() {
            self.scratch = scratch;
        }
    }

    /// Another scratch worktree, which holds `commit` of the target and is set up.
    pub(super) fn set_up_scratch(&self, commit: &Commit) -> Result<Scratch<'h>, LandError> {
        let scratch = self.take_scratch(None, commit)?;
        self.set_up(&scratch.checkout, commit)?;
        Ok(scratch)
    }

    /// A worktree is kept from trial to trial, with the caches that make a build in it incremental.
    fn take_scratch(&self, own: Option<Scratch<'h>>, commit: &Commit) -> Result<Scratch<'h>, WorktreeError> {
        let setup = self.setup_with(&self.settings);
        let (hub, source, folder, pool) =
            (self.roster.hub, &self.repository, &self.project.folder, self.pool());
        let kept = || Scratch::kept_for(hub, source, pool.as_ref()?, &setup);
        if let Some(mut scratch) = own.or_else(kept) {
            match scratch.reset(source, folder, commit, &setup) {
                Ok(()) => return Ok(scratch),
                Err(error) if error.is_a_hang() => return Err(error),
                Err(_) => {}
            }
        }
        let mut scratch = Scratch::new(hub, source, folder, commit, &setup)?;
        pool.map(|pool| scratch.keep_for(&pool)).transpose()?;
        Ok(scratch)
    }
}

pub(super) fn made(outcome: Merge) -> Result<Commit, Stop> {
    let fault = match outcome {
        Merge::Done(commit) => return Ok(commit),
        Merge::Conflict(files) => Fault::Conflict { files },
        Merge::Impossible(error) => Fault::Unmergeable { said: error.to_string() },
        Merge::Uncommitted(error) => {
            Fault::Commit { said: error.to_string(), hung: matches!(error, ExecError::Hung { .. }) }
        }
    };
    let log = if let Fault::Commit { said, .. } = &fault { said.clone() } else { String::new() };
    Err(Stop::failed(Failure::new(fault, &log)))
}

impl<E: Into<LandError>> From<E> for Stop {
    fn from(error: E) -> Self {
        match error.into() {
            LandError::Worktree(WorktreeError::Setup(failure)) => Self::failed(Failure::new(
                Fault::Setup { command: failure.command, ending: failure.ending },
                &failure.log,
            )),
            LandError::Worktree(error @ (WorktreeError::Git(_) | WorktreeError::DiskFull { .. })) => {
                let said = error.to_string();
                Self::failed(Failure::new(
                    Fault::Checkout { said: said.clone(), hung: error.is_a_hang() },
                    &said,
                ))
            }
            other => Self::Error(other),
        }
    }
}
