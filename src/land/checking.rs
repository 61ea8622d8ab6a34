//! Running the checks on what the scratch worktree holds.

use std::time::Duration;

use super::{Checks, Failure, LandError, Lander, Progress, Watcher};
use crate::base::sync::lock;
use crate::base::toolchain;
use crate::checks::{Check, Excuse, History, Judge, Receipt, Receipts, Ruling, Verifier};
use crate::git::{Checkout, Commit, Content, GitError};
use crate::hub::index::Pointer;
use crate::mux;
use crate::results::Status;
use crate::unit::variables;

/// What a commit that is being checked is.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// The target itself.
    Target,
    /// The target at `base`, with the work of these commits.
    Change { base: &'a Commit, work: &'a [&'a Commit] },
    /// The same, with several items of a batch that has failed. Nobody is blamed if it fails too.
    Part { base: &'a Commit, work: &'a [&'a Commit] },
    /// A commit on `base` that is expected to fail, so that no failure is worth a second run.
    Broken { base: &'a Commit },
}

impl<'a> Subject<'a> {
    /// The commit of the target that it is built on.
    pub fn base(self) -> Option<&'a Commit> {
        match self {
            Self::Target => None,
            Self::Change { base, .. } | Self::Part { base, .. } | Self::Broken { base } => Some(base),
        }
    }

    fn work(self) -> &'a [&'a Commit] {
        match self {
            Self::Change { work, .. } | Self::Part { work, .. } => work,
            Self::Target | Self::Broken { .. } => &[],
        }
    }
}

impl Lander<'_> {
    /// Runs checks in `scratch`.
    pub(super) fn verifier<'a>(&'a self, scratch: &'a Checkout) -> Result<Verifier<'a>, GitError> {
        Ok(Verifier::new(self.roster.hub, scratch, None, self.timeout)?
            .watched(false)
            .until(&self.interrupt)
            .with_urgency(&self.urgency)
            .confined(self.setup_with(&self.settings).confinement.as_deref())
            .without(variables::withheld())
            .without(mux::pane_variables()))
    }

    /// What is remembered of the project's tests.
    pub fn history(&self) -> History<'_> {
        History {
            hub: self.roster.hub,
            repository: self.repository.repository(),
            folder: &self.project.folder,
        }
    }

    /// The first of `checks` to fail on `commit`, which `scratch` holds.
    pub(super) fn first_failure(
        &self,
        scratch: &Checkout,
        (commit, subject): (&Commit, Subject),
        checks: &Checks,
        watcher: Watcher,
    ) -> Result<Option<Failure>, LandError> {
        let (verifier, receipts) = (self.verifier(scratch)?, Receipts::of(self.roster.hub));
        let work = subject.work();
        let is_broken = matches!(subject, Subject::Broken { .. });
        let retries = self.settings.land_retry && !is_broken;
        // Of a commit that is to fail, it matters only whether its failures are old ones.
        let base = subject.base().filter(|_| !is_broken || self.run.is_some());
        let bare = base.map(|base| self.bare(base)).transpose()?;
        let on_retry = |receipt: &Receipt| watcher(Progress::Rerunning(receipt.command.clone()));
        let (content, mut took) = (self.repository.content_of(commit)?, Duration::ZERO);
        let note_pass =
            |command: &str| self.passes(&content, command).map(|pass| pass.put("passed")).transpose();
        for command in &checks.open {
            let (content, allows_old_failures) = (&verifier.content()?, self.run.is_some());
            let judge =
                Judge { verifier: &verifier, content, retries, allows_old_failures, on_retry: &on_retry };
            let is_shared = self.checks.contains(command);
            let receipt = if is_shared && matches!(subject, Subject::Target) {
                judge.target(command)?
            } else {
                let suspects = if work.is_empty() { Vec::new() } else { lock(&self.shared).suspects.clone() };
                let target = bare.as_ref().map(|bare| bare as _);
                let gets_second_run = !matches!(subject, Subject::Part { .. });
                let check = Check {
                    target,
                    is_shared,
                    suspects: &suspects,
                    gets_second_run,
                    ..Check::alone(command)
                };
                judge.change(check, judge.first_run(check, &mut |_, _| {})?)?
            };
            if let Some(Ruling::TestsFail { tests, .. }) = receipt.ruling.as_ref().filter(|_| work.len() > 1)
            {
                lock(&self.shared).suspects.extend(tests.iter().cloned());
            }
            // A check that edits the commit's own files has tested something else. Litter is harmless here, but what cannot
            // be hidden on a run's target would be held against every task. A task can commit a lock file.
            let must_be_tidy = is_shared && self.run.is_some() && matches!(subject, Subject::Target);
            let is_an_edit = |file: &String| {
                scratch.file_at(commit, file).is_some() || (must_be_tidy && !toolchain::is_manifest(file))
            };
            let edits = receipt.changed.iter().any(is_an_edit);
            if receipt.code() != 0 || edits || self.undoes_a_fix(command, &receipt, work) {
                return Ok(Some(Failure {
                    fault: (&receipt).into(),
                    log: receipts.failure(&receipt).unwrap_or_default(),
                }));
            }
            took += Duration::from_millis(receipt.duration_ms);
            note_pass(command)?;
        }
        for check in &checks.hidden {
            let failure = match check.run(&verifier)? {
                Some(_) if retries => check.run(&verifier)?,
                failure => failure,
            };
            if failure.is_some() {
                return Ok(failure);
            }
            note_pass(&check.command)?;
        }
        if !took.is_zero() {
            lock(&self.shared).pace = took;
        }
        Ok(None)
    }

    /// Those of `checks` that this run has not seen pass on the tree of `commit`, in a scratch worktree.
    pub(super) fn yet_to_pass(&self, commit: &Commit, checks: &Checks) -> Result<Checks, GitError> {
        let (content, mut checks) = (self.repository.content_of(commit)?, checks.clone());
        if lock(&self.shared).suspects.is_empty() {
            let is_unknown =
                |command: &str| self.passes(&content, command).is_none_or(|pass| pass.written().is_none());
            checks.open.retain(|command| is_unknown(command));
            checks.hidden.retain(|check| is_unknown(&check.command));
        }
        Ok(checks)
    }

    /// Where a run notes that `command` has passed on `content`.
    fn passes(&self, content: &Content, command: &str) -> Option<Pointer> {
        Some(
            self.roster
                .hub
                .pointer(&format!("passed/{}", self.run.as_ref()?.id), &format!("{content} {command}")),
        )
    }

    /// Whether an old failure still fails in a batch, though one of its tasks had fixed it. Landing them apart shows who
    /// broke it again.
    fn undoes_a_fix(&self, command: &str, receipt: &Receipt, work: &[&Commit]) -> bool {
        let has_old =
            receipt.tests.as_ref().is_some_and(|tests| !tests.with_excuse(Some(Excuse::Old)).is_empty());
        if !has_old || work.len() < 2 {
            return false;
        }
        let failed: Vec<_> =
            Receipts::of(self.roster.hub).tests(receipt).unwrap_or_default().failed().collect();
        let own =
            |commit: &&Commit| self.history().baseline(command, &self.repository.content_of(commit).ok()?);
        work.iter()
            .filter_map(own)
            .any(|tests| failed.iter().any(|test| tests.get(test) == Some(Status::Passed)))
    }
}
