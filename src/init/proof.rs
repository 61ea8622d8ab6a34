//! Trying the settings in a scratch worktree: green on the commit as it is, and red once it is broken.

use std::path::{Path, PathBuf};

use super::{Cause, Draft, Flaw, Lack, Remark, Tree, sources};
use crate::base::process::interrupt::Interrupt;
use crate::base::text::tail;
use crate::base::{sandbox, toolchain};
use crate::checks::{Ending, Receipt, Receipts, Verifier};
use crate::dispatch::DispatchError;
use crate::governor::checks::{Purpose, purposes};
use crate::hub::{Hub, IoContext};
use crate::mux;
use crate::unit::{Roster, variables};
use crate::worktree::{self, Scratch, Setup, leaks};

/// This is a program in no language.
const BROKEN: &str = ")]} fleet init broke this file, in a scratch worktree {[(\n";
const LOG_LINES: usize = 25;
/// What a shell exits with when it cannot find a program.
const NOT_FOUND: i32 = 127;

/// How far the proof has got.
pub enum Stage<'a> {
    Running(&'a str),
    Passed(&'a str),
    /// It fails in a sandbox, so all is tried again without one.
    FailsConfined(&'a str),
    /// This many source files have been broken.
    Broken(usize),
    /// A check failed on them.
    Noticed(&'a str),
}

/// Why set-up and the checks are left to run unconfined.
#[derive(Debug, PartialEq)]
pub enum Unconfined {
    NoLandlock,
    /// This command fails only in a sandbox, and its output ends so.
    Fails {
        command: String,
        log: String,
    },
}

/// Proves the settings of `draft` on `tree`. Returns what is wrong with them, if anything is. Where they do not say
/// whether to use a sandbox, that is tried first, and the outcome is stored in them.
pub fn prove(
    roster: Roster,
    tree: &Tree,
    draft: &mut Draft,
    interrupt: &Interrupt,
    watcher: &dyn Fn(Stage),
) -> Result<Option<Flaw>, DispatchError> {
    if draft.settings.checks.is_empty() {
        return Ok(Some(Flaw::NoCheck));
    }
    if let Some(leak) = leaks::find(tree.checkout)? {
        return Ok(Some(Flaw::Leak(leak)));
    }
    let mut setup = Setup::of(&draft.settings, tree.checkout);
    let attempt = |draft: &Draft, setup: &Setup| prove_with(roster, tree, draft, setup, interrupt, watcher);
    if draft.settings.sandbox.is_some() {
        return attempt(draft, &setup);
    }
    if !sandbox::is_available() {
        draft.remarks.push(Remark::Unconfined(Unconfined::NoLandlock));
        return attempt(draft, &setup);
    }
    setup.confinement = Some(worktree::writable(&draft.settings, tree.checkout));
    match attempt(draft, &setup)? {
        Some(Flaw::Red { command, log, .. }) => {
            watcher(Stage::FailsConfined(&command));
            let flaw = attempt(draft, &Setup { confinement: None, ..setup })?;
            if flaw.is_none() {
                draft.settle_sandbox(roster.hub, None)?;
                draft.remarks.push(Remark::Unconfined(Unconfined::Fails { command, log }));
            }
            Ok(flaw)
        }
        None => draft.settle_sandbox(roster.hub, setup.confinement.as_deref()).map(|()| None),
        flaw => Ok(flaw),
    }
}

fn prove_with(
    roster: Roster,
    tree: &Tree,
    draft: &Draft,
    setup: &Setup,
    interrupt: &Interrupt,
    watcher: &dyn Fn(Stage),
) -> Result<Option<Flaw>, DispatchError> {
    let hub = roster.hub;
    hub.create()?;
    let _powerless = roster.drop_council_rights()?;
    let scratch = Scratch::new(hub, tree.checkout, &draft.folder, &tree.commit, setup)?;
    scratch.checkout.update_submodules()?;
    let verifier = Verifier::new(hub, &scratch.checkout, None, setup.timeout)?
        .confined(setup.confinement.as_deref())
        .without(variables::withheld())
        .without(mux::pane_variables());
    let dir = scratch.checkout.root.join(&draft.folder);
    let proof = Proof { hub, tree, draft, dir, verifier, interrupt, watcher };
    match proof.as_committed()? {
        None => proof.when_broken(),
        flaw => Ok(flaw),
    }
}

struct Proof<'a> {
    hub: &'a Hub,
    tree: &'a Tree<'a>,
    draft: &'a Draft,
    /// The project's folder in the scratch worktree.
    dir: PathBuf,
    verifier: Verifier<'a>,
    interrupt: &'a Interrupt,
    watcher: &'a dyn Fn(Stage),
}

impl Proof<'_> {
    /// Every command must pass, and change nothing that git sees.
    fn as_committed(&self) -> Result<Option<Flaw>, DispatchError> {
        let settings = &self.draft.settings;
        for (index, command) in settings.setup.iter().chain(&settings.checks).enumerate() {
            let receipt = self.run(command)?;
            if receipt.ending != Ending::Exited(0) {
                return Ok(Some(self.red(&receipt, index < settings.setup.len())));
            }
            if !receipt.changed.is_empty() {
                let root = self.tree.project(Path::new(""));
                let (rewritten, new) = receipt.changed.into_iter().partition(|file| root.has(file));
                return Ok(Some(Flaw::Untidy { command: command.clone(), rewritten, new }));
            }
            (self.watcher)(Stage::Passed(command));
        }
        Ok(None)
    }

    /// Some check must fail, and so must each one that runs tests: a linter's red is no excuse for it.
    fn when_broken(&self) -> Result<Option<Flaw>, DispatchError> {
        let (settings, broken) = (&self.draft.settings, self.break_sources()?);
        if broken == 0 {
            return Ok(Some(Flaw::NoSource));
        }
        (self.watcher)(Stage::Broken(broken));
        let green = |check: &String| {
            let cause = Cause::of(check, &settings.setup, &self.tree.checkout.root);
            Flaw::StaysGreen { check: check.clone(), broken, cause }
        };
        let mut noticed = false;
        for check in &settings.checks {
            let is_for = |purpose| purposes(check).iter().any(|(each, _)| *each == purpose);
            if self.run(check)?.ending != Ending::Exited(0) {
                (self.watcher)(Stage::Noticed(check));
                noticed = true;
                // The tests that follow a failed build would run on the last good one.
                if is_for(Purpose::Build) {
                    break;
                }
            } else if is_for(Purpose::Tests) {
                return Ok(Some(green(check)));
            }
        }
        Ok(if noticed { None } else { settings.checks.last().map(green) })
    }

    /// Returns how many files it broke. A link is left alone, since it may lead out of the worktree.
    fn break_sources(&self) -> Result<usize, DispatchError> {
        let project = self.tree.project(&self.draft.folder);
        let files = sources::product(project.files(), &self.draft.settings.checks);
        let paths = files.iter().map(|file| self.dir.join(file));
        let plain: Vec<PathBuf> = paths
            .filter(|path| path.is_file() && path.canonicalize().is_ok_and(|real| real == *path))
            .collect();
        for path in &plain {
            std::fs::write(path, BROKEN).at("write", path)?;
        }
        Ok(plain.len())
    }

    fn run(&self, command: &str) -> Result<Receipt, DispatchError> {
        (self.watcher)(Stage::Running(command));
        let receipt = self.verifier.run(command, &mut |_, _| {})?;
        if self.interrupt.came() { Err(DispatchError::Interrupted) } else { Ok(receipt) }
    }

    fn red(&self, receipt: &Receipt, is_setup: bool) -> Flaw {
        let folder = if is_setup { None } else { toolchain::probably_missing(&self.dir).map(Lack::Folder) };
        Flaw::Red {
            command: receipt.command.clone(),
            outcome: format!("{} (receipt {})", receipt.outcome(), receipt.id),
            log: tail(&Receipts::of(self.hub).log(receipt).unwrap_or_default(), LOG_LINES),
            is_setup,
            lacks: folder.or((receipt.ending == Ending::Exited(NOT_FOUND)).then_some(Lack::Program)),
        }
    }
}
