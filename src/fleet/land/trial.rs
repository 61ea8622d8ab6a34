//! Building one merged result in the scratch worktree, and running the checks on it.

use super::{Backstop, Entry, Progress, Watcher};
use crate::base::text::{clip, tail};
use crate::evidence::{Ending, Receipt, Receipts, Verifier};
use crate::fleet::FleetError;
use crate::git::{Checkout, Commit, Merge};
use crate::mux;
use crate::ship::scratch::Scratch;
use crate::unit::variables;

const LOG_LINES: usize = 60;
const LOG_BYTES: usize = 8000;

/// A check that did not pass, or a merge that could not be made.
#[derive(Clone)]
pub struct Red {
    pub why: String,
    pub log: String,
}

/// How far a batch could be merged.
pub(super) enum Built {
    /// This many of its entries make this commit.
    Upto(usize, Commit),
    /// Not even the first.
    Conflict(String),
}

impl Backstop<'_> {
    /// Runs the plan-wide checks on `commit` alone, and those `kept` from tasks that are in it.
    pub fn test_bare(
        &mut self,
        commit: &Commit,
        kept: &[String],
        watcher: Watcher,
    ) -> Result<Option<Red>, FleetError> {
        let checks = [&self.checks, kept].concat();
        if checks.is_empty() {
            return Ok(None);
        }
        watcher(Progress::Testing(vec![self.target.clone()]));
        self.scratch_at(commit)?;
        self.test(commit, &checks, watcher)
    }

    pub(super) fn build(&mut self, base: &Commit, batch: &[&Entry]) -> Result<Built, FleetError> {
        let (target, mut head) = (self.target.clone(), base.clone());
        let scratch = self.scratch_at(base)?;
        for (merged, entry) in batch.iter().enumerate() {
            match scratch
                .merge(&entry.commit, &format!("Merge {} into {target}{}", entry.branch, entry.note))?
            {
                Merge::Done(commit) => head = commit,
                Merge::Failed(why) if merged == 0 => return Ok(Built::Conflict(why)),
                // What it conflicts with may yet be held, so it is judged once it is first.
                Merge::Failed(_) => return Ok(Built::Upto(merged, head)),
            }
        }
        Ok(Built::Upto(batch.len(), head))
    }

    /// Sets up and checks `commit`, which the scratch worktree holds.
    pub(super) fn test(
        &self,
        commit: &Commit,
        checks: &[String],
        watcher: Watcher,
    ) -> Result<Option<Red>, FleetError> {
        let Some(Scratch { checkout, .. }) = self.scratch.as_ref().filter(|_| !checks.is_empty()) else {
            return Ok(None);
        };
        let hub = self.roster.hub;
        if let Err(error) = checkout.init_submodules() {
            return Ok(Some(Red {
                why: "its submodules could not be set up".into(),
                log: error.to_string(),
            }));
        }
        let _powerless = self.roster.lay_down_powers()?;
        let verifier = Verifier::new(hub, checkout, None, self.timeout)?
            .without(variables::withheld())
            .without(mux::PANE_VARIABLES);
        let run = |command: &str| match verifier.run(command, &mut |_, _| {})? {
            _ if self.interrupt.came() => Err(FleetError::Interrupted),
            receipt => Ok(receipt),
        };
        let red = |what: &str, receipt: &Receipt| {
            let log = tail(&Receipts::of(hub).log(receipt).unwrap_or_default(), LOG_LINES);
            let why = format!(
                "the {what} `{}` {} (receipt {})",
                clip(&receipt.command, 200),
                receipt.outcome(),
                receipt.id
            );
            Red { why, log: log[log.ceil_char_boundary(log.len().saturating_sub(LOG_BYTES))..].to_owned() }
        };
        for command in self.settings.setup.clone() {
            let receipt = run(&command)?;
            if receipt.ending != Ending::Exited(0) {
                return Ok(Some(red("setup command", &receipt)));
            }
        }
        // Litter is harmless here, but a check that edits the commit's own files has tested something else.
        let passed = |receipt: &Receipt| {
            receipt.ending == Ending::Exited(0)
                && receipt.changed.iter().all(|file| checkout.file_at(commit, file).is_none())
        };
        for check in checks {
            let mut receipt = run(check)?;
            if receipt.changed.is_empty() && !passed(&receipt) && self.settings.land_retry {
                watcher(Progress::Retrying(red("check", &receipt).why));
                receipt = run(check)?;
            }
            if !passed(&receipt) {
                return Ok(Some(red("check", &receipt)));
            }
        }
        Ok(None)
    }

    /// The worktree is kept from trial to trial, so that builds in it are incremental.
    fn scratch_at(&mut self, commit: &Commit) -> Result<&Checkout, FleetError> {
        let kept = self.scratch.take().filter(|scratch| scratch.checkout.reset_to(commit).is_ok());
        let scratch = kept.map_or_else(|| Scratch::new(self.roster.hub, &self.repository, commit), Ok)?;
        Ok(&self.scratch.insert(scratch).checkout)
    }
}
