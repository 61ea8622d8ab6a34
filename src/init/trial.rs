//! Running set-up and checks in a scratch worktree, as it is and with source broken.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Flaw, Lack, Stage, Tree};
use crate::base::process::interrupt::Interrupt;
use crate::base::toolchain;
use crate::checks::{Check, Ending, Finding, Judge, Receipt, Receipts, Verifier};
use crate::dispatch::DispatchError;
use crate::git::{Checkout, Content};
use crate::hub::Hub;
use crate::land::Suites;
use crate::syntax::{Source, Tier, spread};
use crate::worktree::{Breaker, Missing};

/// This is a program in no language.
const BROKEN: &str = ")]} fleet init broke this file, in a scratch worktree {[(\n";
/// From how many files the small faults are drawn, and how many of them are tried.
const FAULTS: (usize, usize) = (40, 8);
/// What a shell exits with when it cannot find a program.
pub(super) const NOT_FOUND: i32 = 127;

/// A scratch worktree of the commit that is being proved.
pub(super) struct Trial<'a> {
    pub hub: &'a Hub,
    pub tree: &'a Tree<'a>,
    pub checkout: &'a Checkout,
    /// The project's folder, from the top.
    pub folder: &'a Path,
    pub verifier: Verifier<'a>,
    /// What it holds while nothing is broken.
    pub content: Content,
    pub retries: bool,
    pub interrupt: &'a Interrupt,
    pub watcher: &'a dyn Fn(Stage),
}

impl Trial<'_> {
    /// Runs a command of set-up, which must pass and change nothing that git sees.
    pub fn set_up(&self, command: &str) -> Result<Result<Receipt, Flaw>, DispatchError> {
        let receipt = self.watched(command, || self.verifier.run(command, &mut |_, _| {}))?;
        Ok(self.unless_flawed(command, receipt, true))
    }

    /// Runs a check, which must do the same. Some of its tests may be failing already, as in a run.
    pub fn check(&self, command: &str) -> Result<Result<Receipt, Flaw>, DispatchError> {
        let receipt = self.watched(command, || self.judge(&self.content, self.retries).target(command))?;
        Ok(self.unless_flawed(command, receipt, false))
    }

    /// Whether `command` fails now, other than in the tests that were failing already.
    pub fn notices(&self, command: &str) -> Result<bool, DispatchError> {
        let content = self.verifier.content()?;
        let judge = self.judge(&content, false);
        let check = Check { target: Some(&self.content), is_shared: true, ..Check::alone(command) };
        let receipt =
            self.watched(command, || judge.change(check, judge.first_run(check, &mut |_, _| {})?))?;
        Ok(receipt.code() != 0)
    }

    /// Does `work` while `files` of the project hold nonsense, and gives it their number. That shows what the checks read.
    pub fn with_broken<T>(
        &self,
        files: &[&Path],
        work: impl FnOnce(usize) -> Result<T, DispatchError>,
    ) -> Result<T, DispatchError> {
        let (mut breaker, mut broken) = (Breaker::new(self.checkout), 0);
        for file in files {
            broken += usize::from(breaker.write(&self.folder.join(file), BROKEN.to_owned())?);
        }
        let outcome = work(broken)?;
        breaker.restore()?;
        Ok(outcome)
    }

    /// Makes small faults in `files`, one at a time, until a test of `checks` fails. That shows that the code is run, and not
    /// only built. Returns how many went unnoticed, if all did. `pace` is how long the checks take.
    pub fn unnoticed_faults(
        &self,
        files: Vec<&Path>,
        checks: &[String],
        pace: Duration,
    ) -> Result<usize, DispatchError> {
        let mut mutants = Vec::new();
        for file in spread(files, FAULTS.0).into_iter().map(|file| self.folder.join(file)) {
            let path = file.to_string_lossy();
            let text = self.checkout.file_at(&self.tree.commit, &path).unwrap_or_default();
            let lines: BTreeSet<usize> = (1..=text.lines().count()).collect();
            let faults = Source::parse(&path, text.as_str().into()).map(|source| source.faults(&lines));
            let faults = faults.into_iter().flatten().filter(|fault| fault.tier == Tier::Changed);
            mutants.extend(
                spread(faults.collect(), FAULTS.1)
                    .iter()
                    .map(|fault| (file.clone(), fault.applied_to(&text))),
            );
        }
        let suites = Suites::of(self.verifier.history(), checks, &self.content);
        let (mut breaker, mut unnoticed) = (Breaker::new(self.checkout), 0);
        for (file, text) in spread(mutants, FAULTS.1) {
            if !breaker.write(&file, text)? {
                continue;
            }
            let run = || suites.run(&self.verifier, None, Some(Suites::patience(pace)));
            let finding = self.watched(&checks.join(" && "), run)?.finding;
            breaker.restore()?;
            match finding {
                Finding::Fails => {
                    (self.watcher)(Stage::Caught(&file));
                    return Ok(0);
                }
                Finding::Passes => unnoticed += 1,
                Finding::DoesNotBuild => {}
            }
        }
        Ok(unnoticed)
    }

    /// Takes back whatever git sees as changed.
    pub fn restore(&self) -> Result<(), DispatchError> {
        Ok(self.checkout.scrub()?)
    }

    fn dir(&self) -> PathBuf {
        self.checkout.root.join(self.folder)
    }

    fn judge<'j>(&'j self, content: &'j Content, retries: bool) -> Judge<'j> {
        Judge { verifier: &self.verifier, content, retries, allows_old_failures: true, on_retry: &|_| {} }
    }

    fn watched<T, E: Into<DispatchError>>(
        &self,
        command: &str,
        run: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, DispatchError> {
        (self.watcher)(Stage::Running(command));
        let outcome = run().map_err(Into::into)?;
        if self.interrupt.came() { Err(DispatchError::Interrupted) } else { Ok(outcome) }
    }

    fn unless_flawed(&self, command: &str, receipt: Receipt, is_setup: bool) -> Result<Receipt, Flaw> {
        if receipt.code() != 0 {
            let folder = toolchain::probably_missing(&self.dir()).map(Lack::Folder);
            let private =
                || Missing::find(self.tree.checkout, self.checkout, self.folder, true).map(Lack::File);
            let program = (receipt.ending == Ending::Exited(NOT_FOUND)).then_some(Lack::Program);
            return Err(Flaw::Red {
                command: receipt.command.clone(),
                outcome: format!("{} (receipt {})", receipt.outcome(), receipt.id),
                log: Receipts::of(self.hub).failure(&receipt).unwrap_or_default(),
                is_setup,
                lacks: folder.filter(|_| !is_setup).or(program).or_else(private),
                ruling: receipt.ruling.map(Box::new),
            });
        }
        if !receipt.changed.is_empty() {
            let root = self.tree.project(Path::new(""));
            let (rewritten, new) = receipt.changed.into_iter().partition(|file| root.has(file));
            return Err(Flaw::Untidy { command: command.to_owned(), rewritten, new });
        }
        Ok(receipt)
    }
}
