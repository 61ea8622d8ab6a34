//! Receipts: the record that `legion` itself ran a command, on which content, with what result.

mod check_run;
mod excerpt;
mod history;
mod judge;
mod probe;
mod receipt;
mod redirect;
mod ruling;
pub mod run;
mod runner;
mod slots;
mod steps;
mod suspect;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use check_run::CheckRun;
pub use excerpt::excerpt;
pub use history::History;
pub use judge::{Check, Judge, Target};
pub use probe::{Finding, Probe, Probed};
pub use receipt::{Ending, Receipt, ReceiptId, Receipts, cannot_fail, is_record_of};
pub use redirect::Redirect;
pub use ruling::{Excuse, Ruling};
pub use run::Stream;
pub use runner::Runner;
use slots::Slot;
pub use slots::{Priority, Urgency, places};

use crate::base::name::digest;
use crate::base::process::interrupt::Interrupt;
use crate::base::secrets;
use crate::base::time::Time;
use crate::git::{Checkout, Content, GitError, Snapshots};
use crate::harness::Harness;
use crate::hub::settings::Settings;
use crate::hub::{Hub, HubError};
use crate::results::{Gap, Results, Scope, Session, TestId};
use crate::unit::Party;

/// Why a receipt could not be made or found.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("there is no receipt {0}")]
    Unknown(ReceiptId),
    #[error("cannot make a folder for the check's results: {0}")]
    NoSession(std::io::Error),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

/// Runs checks in one worktree for one unit.
pub struct Verifier<'a> {
    hub: &'a Hub,
    receipts: Receipts<'a>,
    checkout: &'a Checkout,
    runner: Runner<'a>,
    snapshots: Snapshots<'a>,
    unit: Option<Party>,
    /// Whether an agent may work there, whose hooks need a fingerprint to tell that a receipt is fresh.
    is_watched: bool,
    /// Whether the files that a check also leaves on a run's target are hidden.
    hides_litter: bool,
    urgency: Urgency,
}

impl<'a> Verifier<'a> {
    /// Checks start in the folder that the worktree was made for, or else at its top.
    pub fn new(
        hub: &'a Hub,
        checkout: &'a Checkout,
        unit: Option<Party>,
        timeout: Duration,
    ) -> Result<Self, GitError> {
        let runner = Runner::new(checkout, timeout);
        Ok(Self {
            hub,
            receipts: Receipts::of(hub),
            checkout,
            snapshots: checkout.snapshots()?.without_placeholders(placeholders(&runner.folder)),
            runner,
            unit,
            is_watched: true,
            hides_litter: true,
            urgency: Urgency::default(),
        })
    }

    /// Has the checks start in `folder` of the worktree.
    pub fn in_folder(self, folder: &Path) -> Self {
        let snapshots = self.snapshots.without_placeholders(placeholders(folder));
        Self { runner: Runner { folder: folder.to_owned(), ..self.runner }, snapshots, ..self }
    }

    /// Given a list, lets the checks write only there, in the worktree, and what a commit needs.
    pub fn confined(self, listed: Option<&[PathBuf]>) -> Self {
        Self { runner: Runner { confinement: listed.map(<[_]>::to_vec), ..self.runner }, ..self }
    }

    /// Says whether any hook will ask about its receipts.
    pub fn watched(self, is_watched: bool) -> Self {
        Self { is_watched, ..self }
    }

    /// Has every file that a check leaves count as a change.
    pub fn showing_litter(self) -> Self {
        Self { hides_litter: false, ..self }
    }

    /// Says how soon its checks get a slot, when those are short.
    pub fn with_urgency(self, urgency: &Urgency) -> Self {
        Self { urgency: urgency.clone(), ..self }
    }

    /// Keeps these variables from the checks too.
    pub fn without(mut self, variables: impl IntoIterator<Item = &'static str>) -> Self {
        self.runner.withheld.extend(variables);
        self
    }

    /// The worktree's content now. The hook files that a spawn put there never count.
    pub fn content(&self) -> Result<Content, GitError> {
        let hooks = Harness::agents().filter_map(|harness| harness.dialect().hook_file());
        let ours: Vec<_> = hooks.map(|hooks| self.runner.folder.join(hooks.project)).collect();
        self.snapshots.take(&ours)
    }

    /// The files in which `content` differs from `base`.
    pub fn changed(&self, base: &Content, content: &Content) -> Result<Vec<String>, GitError> {
        self.snapshots.changed(base, content)
    }

    fn take_slot(&self) -> Option<Slot> {
        let most = Settings::salvage(self.hub, Some(self.checkout.repository())).run_checks;
        self.hub.ok_or_warn(
            self.hub
                .create()
                .and_then(|()| slots::take(self.hub, places(most), &self.urgency, || self.is_interrupted())),
        )
    }

    /// Runs `command`, showing its output as it comes, and stores a receipt.
    pub fn run(&self, command: &str, show: &mut dyn FnMut(Stream, &[u8])) -> Result<Receipt, CheckError> {
        let run = self.attempt(command, &self.content()?, &Scope::default(), show)?;
        self.keep(command, run)
    }

    /// What is remembered of the tests that it runs.
    pub fn history(&self) -> History<'_> {
        History { hub: self.hub, repository: self.checkout.repository(), folder: &self.runner.folder }
    }

    /// The newest receipt for `command` on `content` in this worktree.
    fn latest(&self, command: &str, content: &Content) -> Result<Option<Receipt>, HubError> {
        self.receipts.latest(&self.checkout.root, &self.runner.folder, command, content)
    }

    fn is_interrupted(&self) -> bool {
        self.runner.interrupt.as_ref().map_or_else(Interrupt::has_come, Interrupt::came)
    }

    /// Runs `command`, and gathers its results.
    fn execute(
        &self,
        runner: &Runner,
        command: &str,
        scope: &Scope,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<(Ending, Vec<u8>, Results), CheckError> {
        let session = Session::open(self.hub, &self.checkout.root, scope).map_err(CheckError::NoSession)?;
        let (ending, log) = runner.run(command, Some(&session), show);
        let results = session.collect();
        if let Some(gap @ Gap::Unreadable { .. }) = &results.gap {
            self.hub.warn(format!("a check has run, but {gap}"));
        }
        Ok((ending, log, results))
    }

    /// Runs `command` on `content`, which the worktree has just been seen to hold, and stores nothing yet.
    fn attempt(
        &self,
        command: &str,
        content: &Content,
        scope: &Scope,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<CheckRun, CheckError> {
        let (asked, _slot) = (Instant::now(), self.take_slot());
        let waited_ms = asked.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let commit = self.checkout.resolve("HEAD")?;
        let (at, start) = (Time::now(), Instant::now());
        let fingerprint = self.is_watched.then(|| self.checkout.fingerprint()).flatten();
        let residue = self.checkout.unedited_residue();
        let (ending, log, results) =
            self.execute(&self.runner, &Redirect::into(self.checkout).command(command), scope, show)?;
        self.checkout.keep_hidden(residue)?;
        let masked = secrets::mask_text(command);
        let receipt = Receipt {
            id: ReceiptId::at(at),
            command_hash: (masked != command).then(|| receipt::hash_of(command)),
            command: masked.into_owned(),
            ending,
            duration_ms: start.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            unit: self.unit.clone(),
            worktree: self.checkout.root.clone(),
            folder: Some(self.runner.folder.clone()).filter(|folder| !folder.as_os_str().is_empty()),
            commit,
            changed: self.changed_by(command, content)?,
            content: content.clone(),
            fingerprint,
            log_hash: digest(&log),
            at,
            waited_ms,
            tests: None,
            ruling: None,
        };
        let dir = self.checkout.root.join(&self.runner.folder);
        Ok(CheckRun::new(receipt, log, results, scope.keep_going, (command, &dir)))
    }

    /// The files that `command` has just changed. What it also leaves on the target is nobody's change, and is hidden.
    fn changed_by(&self, command: &str, content: &Content) -> Result<Vec<String>, GitError> {
        let changed = self.changed(content, &self.content()?)?;
        let may_hide = self.hides_litter && !changed.is_empty();
        let litter = if may_hide { self.history().litter(command) } else { Vec::new() };
        if litter.is_empty() {
            return Ok(changed);
        }
        self.checkout.hide_litter(&litter)?;
        self.changed(content, &self.content()?)
    }

    /// Stores a run of `command` as it is, with no judgement of its failures.
    pub fn keep(&self, command: &str, run: CheckRun) -> Result<Receipt, CheckError> {
        self.store(command, run, None, &BTreeMap::new())
    }

    fn store(
        &self,
        command: &str,
        run: CheckRun,
        ruling: Option<Ruling>,
        excuses: &BTreeMap<TestId, Excuse>,
    ) -> Result<Receipt, CheckError> {
        let check_run::Sealed { receipt, log, tests } = run.seal(ruling, excuses)?;
        self.receipts.store(&receipt, &log, tests.as_deref())?;
        self.history().note(command, &receipt)?;
        Ok(receipt)
    }

    /// Has its checks end at `interrupt`.
    pub fn until(self, interrupt: &Interrupt) -> Self {
        Self { runner: Runner { interrupt: Some(interrupt.clone()), ..self.runner }, ..self }
    }

    /// Runs `command` and stores nothing. Returns how it ended, and its failing tests or else its output.
    pub fn run_unrecorded(&self, command: &str) -> Result<(Ending, String), CheckError> {
        let _slot = self.take_slot();
        let (ending, log, results) =
            self.execute(&self.runner, command, &Scope::default(), &mut |_, _| {})?;
        let ending = if results.has_junit_failures && ending == Ending::Exited(0) {
            Ending::Exited(1)
        } else {
            ending
        };
        let failures = results.failures.iter().map(|(test, message)| (test, message.as_str()));
        let failing = ruling::failing(&failures.collect::<Vec<_>>());
        Ok((ending, if failing.is_empty() { String::from_utf8_lossy(&log).into_owned() } else { failing }))
    }
}

/// Where, for work in `folder`, any harness's sandbox may put placeholders.
fn placeholders(folder: &Path) -> Vec<PathBuf> {
    Harness::agents().flat_map(|harness| harness.traits().placeholders_around(folder)).collect()
}
