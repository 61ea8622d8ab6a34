//! Waiting out set-up or a hook that fails on the bare target, as when a registry is down for a moment.

use std::time::Instant;

use super::{Checks, Failure, LandError, Lander, Progress, QueueItem, Watcher};
use crate::base::time;
use crate::checks::Ending;
use crate::git::Commit;
use crate::team::assignment::{TRIES, delay};
use crate::team::{Fault, Halt};

/// The failures so far of one thing that may pass.
pub(super) struct Retries {
    failures: u32,
    since: Instant,
}

impl Retries {
    pub fn new() -> Self {
        Self { failures: 0, since: Instant::now() }
    }

    /// Waits before the next try after `fault`. Returns false if there is to be none.
    pub fn wait(&mut self, lander: &Lander, fault: &Fault, watcher: Watcher) -> Result<bool, LandError> {
        if self.failures == 0 {
            self.since = Instant::now();
        }
        self.failures += 1;
        let pause = delay(lander.settings.run_backoff, self.failures);
        let is_lasting = !fault.is_in_tooling()
            || fault.is_a_hang()
            || matches!(fault, Fault::Message { .. })
            || matches!(fault, Fault::Setup { ending: Ending::Exited(126 | 127), .. });
        if is_lasting
            || lander.run.is_none()
            || self.failures >= TRIES
            || self.since.elapsed() + pause > lander.timeout
        {
            return Ok(false);
        }
        watcher(Progress::Retrying(fault.clone(), pause));
        match time::poll(pause, || lander.interrupt.came().then_some(())) {
            Some(()) => Err(LandError::Interrupted),
            None => Ok(true),
        }
    }
}

impl Lander<'_> {
    /// What is wrong with `commit`, where a run is to start, before any work is on it.
    pub fn preflight(&mut self, commit: &Commit, watcher: Watcher) -> Result<Option<Failure>, LandError> {
        let target = self.target.clone();
        self.persist(watcher, |lander| lander.test_bare(&target, commit, Checks::default(), watcher))
    }

    /// Why `item` could not be committed on the target even if it changed nothing.
    pub fn test_committing(
        &mut self,
        item: &QueueItem,
        watcher: Watcher,
    ) -> Result<Option<(Halt, String)>, LandError> {
        if !self.has_commit_hooks() {
            return Ok(None);
        }
        let tip = self.tip()?;

        let failure = self.persist(watcher, |lander| lander.test_tooling(&tip, &tip, Some(item)))?;
        Ok(failure.map(|failure| failure.into_halt(&self.target)))
    }

    /// Runs `test` again for as long as its failure may pass.
    pub(super) fn persist(
        &mut self,
        watcher: Watcher,
        mut test: impl FnMut(&mut Self) -> Result<Option<Failure>, LandError>,
    ) -> Result<Option<Failure>, LandError> {
        let mut retries = Retries::new();
        loop {
            match test(self)? {
                Some(failure) if retries.wait(self, &failure.fault, watcher)? => {}
                outcome => return Ok(outcome),
            }
        }
    }
}
