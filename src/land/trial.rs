//! Building one result in the scratch worktree, and running the checks on it.
//!
//! It is built twice where the project signs its commits or has hooks for them. The first commits are only
//! tested. Hooks may need what set-up installs, so the real ones are made last, and must hold the same files.

use super::checking::Subject;
use super::{Checks, Failure, Hidden, LandError, Lander, Progress, QueueItem, Target, Watcher};
use crate::base::process::exec::ExecError;
use crate::git::{Checkout, Commit, Hooks, Merge, Note};
use crate::hub::settings::Settings;
use crate::team::Fault;
use crate::worktree::{Missing, Scratch, Setup, WorktreeError};

/// What came of a trial of the first `tried` items of a batch.
pub(super) struct Trial {
    pub tried: usize,
    /// The commit that each of them made.
    pub outcome: Result<Vec<Commit>, Failure>,
}

/// Why a trial ends early: it has found a fault, or could not be made.
enum Stop {
    Failed(Failure),
    Error(LandError),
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
        let outcome = self.attempt(commit, |lander, scratch| {
            lander.set_up(scratch, subject.base().unwrap_or(commit))?;
            lander.check(scratch, (commit, subject), checks, watcher)
        })?;
        Ok(outcome.err())
    }

    /// Whether `commit` can be set up as the target at `base` says, from the start; and with a `message`,
    /// whether an empty commit with that can be made there.
    pub fn test_tooling(
        &mut self,
        base: &Commit,
        commit: &Commit,
        message: Option<&str>,
    ) -> Result<Option<Failure>, LandError> {
        let outcome = self.attempt(commit, |lander, scratch| {
            lander.set_up(scratch, base)?;
            message.map_or(Ok(()), |message| made(scratch.commit(message, None, Hooks::Honoured)?).map(drop))
        })?;
        Ok(outcome.err())
    }

    /// A commit that holds both, or `None` if they conflict.
    pub fn join(
        &mut self,
        first: &Commit,
        second: &Commit,
        message: &str,
    ) -> Result<Option<Commit>, LandError> {
        match self
            .attempt(first, |_, scratch| made(scratch.merge(second, message, Hooks::Skipped, None)?))?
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

    /// Builds as much of `batch` on `base` as goes together, and tests that.
    pub(super) fn try_batch(
        &mut self,
        target: &Target,
        base: &Commit,
        batch: &[&QueueItem],
        checks_for: &dyn Fn(&[&QueueItem]) -> Checks,
        watcher: Watcher,
    ) -> Result<Trial, LandError> {
        let mut tried = 1;
        let outcome = self.attempt(base, |lander, scratch| {
            let mut heads = Vec::new();
            for item in batch {
                match (
                    made(target.add(
                        lander.roster.hub,
                        scratch,
                        heads.last().unwrap_or(base),
                        item,
                        Hooks::Skipped,
                    )?),
                    heads.last(),
                ) {
                    (Ok(head), _) => heads.push(head),
                    (Err(stop), None) => return Err(stop),
                    // What it conflicts with may yet be held, so it is judged once it is first.
                    (Err(_), Some(head)) => {
                        scratch.rewind(head)?;
                        break;
                    }
                }
            }
            tried = heads.len();
            let (batch, head) = (&batch[..tried], heads.last().unwrap_or(base));
            watcher(Progress::Testing(batch.iter().map(|item| item.label()).collect()));
            let checks = checks_for(batch);
            lander.set_up(scratch, base)?;
            let work: Vec<&Commit> = batch.iter().map(|item| &item.commit).collect();
            lander.check(scratch, (head, Subject::Change { base, work: &work }), &checks, watcher)?;
            if scratch.has_commit_hooks()? {
                lander.rebuild(target, scratch, base, batch, &heads)
            } else {
                Ok(heads)
            }
        })?;
        Ok(Trial { tried, outcome })
    }

    /// Makes the `tested` commits again, as the project makes them.
    fn rebuild(
        &self,
        target: &Target,
        scratch: &Checkout,
        base: &Commit,
        batch: &[&QueueItem],
        tested: &[Commit],
    ) -> Result<Vec<Commit>, Stop> {
        scratch.scrub()?;
        let mut heads: Vec<Commit> = Vec::new();
        for (item, tested) in batch.iter().zip(tested) {
            let parent = heads.last().unwrap_or(base);
            scratch.rewind(parent)?;
            let head = made(target.add(self.roster.hub, scratch, parent, item, Hooks::Honoured)?)?;
            let files =
                scratch.snapshots()?.changed(&scratch.content_of(tested)?, &scratch.content_of(&head)?)?;
            if !files.is_empty() {
                return Err(Stop::Failed(Failure { fault: Fault::HookEdits { files }, log: String::new() }));
            }
            heads.push(head);
        }
        Ok(heads)
    }

    /// Does `work` in the scratch worktree, which holds `commit`. The project's programs have none of the
    /// Council's powers meanwhile.
    fn attempt<T>(
        &mut self,
        commit: &Commit,
        work: impl FnOnce(&Self, &Checkout) -> Result<T, Stop>,
    ) -> Result<Result<T, Failure>, LandError> {
        let (_powerless, kept) = (self.roster.drop_council_rights()?, self.scratch.take());
        let outcome = self.take_scratch(kept, commit).map_err(Stop::from).and_then(|scratch| {
            let outcome = work(self, &scratch.checkout);
            // Only a run that has turned reuse off pays for a cold worktree each time.
            if self.run.is_none() || self.pool().is_some() {
                self.scratch = Some(scratch);
            }
            outcome
        });
        match outcome {
            _ if self.interrupt.came() => Err(LandError::Interrupted),
            Ok(done) => Ok(Ok(done)),
            Err(Stop::Failed(failure)) => Ok(Err(failure)),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// As the target at `base` says, which the work that is being tried cannot change.
    fn set_up(&self, scratch: &Checkout, base: &Commit) -> Result<(), LandError> {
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

    fn check(
        &self,
        scratch: &Checkout,
        subject: (&Commit, Subject),
        checks: &Checks,
        watcher: Watcher,
    ) -> Result<(), Stop> {
        self.first_failure(scratch, subject, checks, watcher)?
            .map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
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

fn made(outcome: Merge) -> Result<Commit, Stop> {
    let fault = match outcome {
        Merge::Done(commit) => return Ok(commit),
        Merge::Conflict(files) => Fault::Conflict { files },
        Merge::Impossible(error) => Fault::Unmergeable { said: error.to_string() },
        Merge::Uncommitted(error) => {
            Fault::Commit { said: error.to_string(), hung: matches!(error, ExecError::Hung { .. }) }
        }
    };
    let log = if let Fault::Commit { said, .. } = &fault { said.clone() } else { String::new() };
    Err(Stop::Failed(Failure::new(fault, &log)))
}

impl<E: Into<LandError>> From<E> for Stop {
    fn from(error: E) -> Self {
        match error.into() {
            LandError::Worktree(WorktreeError::Setup(failure)) => Self::Failed(Failure::new(
                Fault::Setup { command: failure.command, ending: failure.ending },
                &failure.log,
            )),
            LandError::Worktree(error @ (WorktreeError::Git(_) | WorktreeError::DiskFull { .. })) => {
                let said = error.to_string();
                Self::Failed(Failure::new(
                    Fault::Checkout { said: said.clone(), hung: error.is_a_hang() },
                    &said,
                ))
            }
            other => Self::Error(other),
        }
    }
}
