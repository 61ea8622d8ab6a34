//! Receipts: the record that `legion` itself ran a command, on which content, with what result.

mod receipt;
mod run;
mod slots;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use receipt::{Ending, Receipt, ReceiptId, Receipts, cannot_fail, same_check};
pub use run::{Stream, run};

use slots::Slot;

use crate::base::exec::Exec;
use crate::base::interrupt::Interrupt;
use crate::base::name::digest;
use crate::base::sandbox;
use crate::base::time::Time;
use crate::git::{Checkout, Content, GitError, LOCATION_VARIABLES, Note, Snapshots};
use crate::harness::Harness;
use crate::hub::settings::Settings;
use crate::hub::{Hub, HubError};
use crate::unit::{Party, variables};

/// Why a receipt could not be made or found.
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
    hub: &'a Hub,
    receipts: Receipts<'a>,
    checkout: &'a Checkout,
    folder: PathBuf,
    snapshots: Snapshots<'a>,
    unit: Option<Party>,
    timeout: Duration,
    withheld: Vec<&'static str>,
    interrupt: Option<Interrupt>,
    /// If the checks are confined, all that they may write.
    writable: Option<Vec<PathBuf>>,
    /// Whether an agent may work there, whose hooks need a fingerprint to tell that a receipt is fresh.
    is_watched: bool,
}

impl<'a> Verifier<'a> {
    /// Checks start in the folder that the worktree was made for, or else at its top.
    pub fn new(
        hub: &'a Hub,
        checkout: &'a Checkout,
        unit: Option<Party>,
        timeout: Duration,
    ) -> Result<Self, GitError> {
        let folder = PathBuf::from(checkout.note(Note::Folder).unwrap_or_default());
        Ok(Self {
            hub,
            receipts: Receipts::of(hub),
            checkout,
            snapshots: checkout.snapshots()?.without_placeholders(placeholders(&folder)),
            folder,
            unit,
            timeout,
            withheld: LOCATION_VARIABLES.into(),
            interrupt: None,
            writable: None,
            is_watched: true,
        })
    }

    /// Has the checks start in `folder` of the worktree.
    pub fn in_folder(self, folder: &Path) -> Self {
        let snapshots = self.snapshots.without_placeholders(placeholders(folder));
        Self { folder: folder.to_owned(), snapshots, ..self }
    }

    /// Given a list, lets the checks write only there, in the worktree, and what a commit needs.
    pub fn confined(self, listed: Option<&[PathBuf]>) -> Self {
        let own = || [vec![self.checkout.root.clone()], self.checkout.commit_directories()].concat();
        Self { writable: listed.map(|listed| [&own(), listed].concat()), ..self }
    }

    /// Says whether any hook will ask about its receipts.
    pub fn watched(self, is_watched: bool) -> Self {
        Self { is_watched, ..self }
    }

    /// Keeps these variables from the checks too.
    pub fn without(mut self, variables: impl IntoIterator<Item = &'static str>) -> Self {
        self.withheld.extend(variables);
        self
    }

    /// The worktree's content now. The hook files that a spawn put there never count.
    pub fn content(&self) -> Result<Content, GitError> {
        let hooks = Harness::agents().filter_map(|harness| harness.dialect().hook_file());
        let ours = Vec::from_iter(hooks.map(|hooks| self.folder.join(hooks.project)));
        self.snapshots.take(&ours)
    }

    /// The files in which `content` differs from `base`.
    pub fn changed(&self, base: &Content, content: &Content) -> Result<Vec<String>, GitError> {
        self.snapshots.changed(base, content)
    }

    fn take_slot(&self) -> Option<Slot> {
        let most = Settings::salvage(self.hub, Some(self.checkout.repository())).run_checks;
        self.hub.tolerate(self.hub.create().and_then(|()| slots::take(self.hub, most)))
    }

    /// Runs `command`, showing its output as it comes, and stores a receipt.
    pub fn run(&self, command: &str, show: &mut dyn FnMut(Stream, &[u8])) -> Result<Receipt, EvidenceError> {
        self.run_on(command, None, show)
    }

    /// A passing receipt for `command` on `content`, which the worktree has just been seen to hold, or else a
    /// new one.
    pub fn prove(
        &self,
        command: &str,
        content: &Content,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<Receipt, EvidenceError> {
        if let Some(fresh) =
            self.receipts.latest(&self.checkout.root, &self.folder, command, content)?.filter(Receipt::passed)
        {
            return Ok(fresh);
        }
        self.run_on(command, Some(content), show)
    }

    /// As [`Verifier::run`], with one look less at a worktree that has just been `seen` to hold some content.
    pub fn run_on(
        &self,
        command: &str,
        seen: Option<&Content>,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<Receipt, EvidenceError> {
        let slot = self.take_slot();
        let current = seen.filter(|_| slot.as_ref().is_some_and(|slot| !slot.was_awaited));
        self.record(command, current.cloned().map_or_else(|| self.content(), Ok)?, show)
    }

    fn record(
        &self,
        command: &str,
        content: Content,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<Receipt, EvidenceError> {
        let commit = self.checkout.resolve("HEAD")?;
        let (at, start) = (Time::now(), Instant::now());
        let fingerprint = self.is_watched.then(|| self.checkout.fingerprint()).flatten();
        let (ending, log) = self.execute(command, show);
        let receipt = Receipt {
            id: ReceiptId::at(at),
            command: command.to_owned(),
            ending,
            duration_ms: start.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            unit: self.unit.clone(),
            worktree: self.checkout.root.clone(),
            folder: Some(self.folder.clone()).filter(|folder| !folder.as_os_str().is_empty()),
            commit,
            changed: self.changed(&content, &self.content()?)?,
            content,
            fingerprint,
            log_hash: digest(&log),
            at,
        };
        self.receipts.store(&receipt, &log)?;
        Ok(receipt)
    }

    /// Has its checks end at `interrupt`.
    pub fn until(self, interrupt: &Interrupt) -> Self {
        Self { interrupt: Some(interrupt.clone()), ..self }
    }

    /// Runs `command` and stores nothing. Returns how it ended, and its output.
    pub fn run_unrecorded(&self, command: &str) -> (Ending, String) {
        let _slot = self.take_slot();
        let (ending, log) = self.execute(command, &mut |_, _| {});
        (ending, String::from_utf8_lossy(&log).into_owned())
    }

    fn execute(&self, command: &str, show: &mut dyn FnMut(Stream, &[u8])) -> (Ending, Vec<u8>) {
        let Some(writable) = &self.writable else {
            return run::run_until(
                self.interrupt.as_ref(),
                self.placed(Exec::shell(command)),
                self.timeout,
                show,
            );
        };
        let scratch = match sandbox::scratch() {
            Ok(scratch) => scratch,
            Err(error) => return (Ending::NotStarted, format!("cannot make its TMPDIR: {error}\n").into()),
        };
        let mut wrapper = sandbox::wrapper(scratch.path(), writable).into_iter();
        let shell = Exec::new(wrapper.next().unwrap_or_default()).args(wrapper).args(["sh", "-c", command]);
        run::run_until(self.interrupt.as_ref(), self.placed(shell), self.timeout, show)
    }

    fn placed(&self, shell: Exec) -> Exec {
        let dir = self.checkout.root.join(&self.folder);
        let mut shell = shell.dir(&dir).without(self.withheld.iter().copied()).env(slots::HELD, "1");
        if let Some(port) = self.checkout.note(Note::Port) {
            shell = shell.env(variables::PORT, port);
        }
        // A ship's name for its commits must not reach those that the project's tests make.
        if self.checkout.note(Note::Owner).is_some() {
            shell = shell.without([variables::COMMITTER]);
        }
        shell
    }
}

/// Where, for work in `folder`, any harness's sandbox may put placeholders.
fn placeholders(folder: &Path) -> Vec<PathBuf> {
    Harness::agents().flat_map(|harness| harness.traits().placeholders_around(folder)).collect()
}
