//! Receipts: the record that `legion` itself ran a command, on which content, with what result.

mod receipt;
mod run;

use std::time::{Duration, Instant};

pub use receipt::{Ending, Receipt, ReceiptId, Receipts, same_check};
pub use run::Stream;

use crate::base::exec::Exec;
use crate::base::name::digest;
use crate::base::time::Time;
use crate::git::{Checkout, Content, GitError, LOCATION_VARIABLES, Snapshots};
use crate::harness::Harness;
use crate::hub::{Hub, HubError};
use crate::unit::Party;

#[derive(Debug, thiserror::Error)]
pub enum EvidenceError {
    #[error("there is no receipt {0}")]
    Unknown(ReceiptId),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

/// Runs checks in one worktree for one unit.
pub struct Verifier<'a> {
    receipts: Receipts<'a>,
    checkout: &'a Checkout,
    snapshots: Snapshots<'a>,
    unit: Option<Party>,
    timeout: Duration,
    withheld: Vec<&'static str>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        hub: &'a Hub,
        checkout: &'a Checkout,
        unit: Option<Party>,
        timeout: Duration,
    ) -> Result<Self, GitError> {
        Ok(Self {
            receipts: Receipts::of(hub),
            checkout,
            snapshots: checkout.snapshots()?,
            unit,
            timeout,
            withheld: LOCATION_VARIABLES.into(),
        })
    }

    /// Keeps these variables from the checks too.
    pub fn without(mut self, variables: impl IntoIterator<Item = &'static str>) -> Self {
        self.withheld.extend(variables);
        self
    }

    /// The worktree's content now. The hook files that a spawn put there never count.
    pub fn content(&self) -> Result<Content, GitError> {
        let ours: Vec<&str> =
            Harness::agents().filter_map(|harness| Some(harness.dialect().hook_file()?.project)).collect();
        self.snapshots.take(&ours)
    }

    /// The files in which `content` differs from `base`.
    pub fn changed(&self, base: &Content, content: &Content) -> Result<Vec<String>, GitError> {
        self.snapshots.changed(base, content)
    }

    /// The latest receipt for `check` on `content` in this worktree, if that one passed.
    pub fn fresh(&self, check: &str, content: &Content) -> Result<Option<Receipt>, HubError> {
        Ok(self.receipts.latest(&self.checkout.root, check, content)?.filter(Receipt::passed))
    }

    /// Runs `command` at the top of the worktree, showing its output as it comes, and stores a receipt.
    pub fn run(&self, command: &str, show: &mut dyn FnMut(Stream, &[u8])) -> Result<Receipt, EvidenceError> {
        let (content, commit) = (self.content()?, self.checkout.resolve("HEAD")?);
        let (at, start) = (Time::now(), Instant::now());
        let shell = Exec::shell(command).dir(&self.checkout.root).without(self.withheld.iter().copied());
        let (ending, log) = run::run(shell, self.timeout, show);
        let receipt = Receipt {
            id: ReceiptId::at(at),
            command: command.to_owned(),
            ending,
            duration_ms: start.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            unit: self.unit.clone(),
            worktree: self.checkout.root.clone(),
            commit,
            changed: self.changed(&content, &self.content()?)?,
            content,
            log_hash: digest(&log),
            at,
        };
        self.receipts.store(&receipt, &log)?;
        Ok(receipt)
    }
}
