//! Finding out whether a failing check is a change's fault, by running it again with the change and without.
//!
//! A check first runs just as its command says, and if it is green that is all. Otherwise each failing test is a
//! [`Suspect`], and is tried until it is blamed or excused. Excuses count only in a run that is whole: one in which the
//! runners kept going and the check exited 0, so that no test or step was hidden behind a failure.

use std::collections::BTreeMap;

use super::history::Flake;
use super::ruling::{Excuse, Ruling};
use super::suspect::{Step, Suspect, Terms};
use super::{CheckError, CheckRun, Ending, Receipt, Receipts, Stream, Verifier};
use crate::base::time::Time;
use crate::git::Content;
use crate::results::{Scope, Status, TestId, Tests};

/// With more suspects than this, the whole check is run in their place.
const MOST_ALONE: usize = 100;
/// How many more whole runs may bring suspects of their own.
const MOST_WHOLE_RUNS: usize = 6;
/// How many failing tests a ruling names.
const NAMED: usize = 5;

/// What a change is compared with.
pub trait Target {
    fn content(&self) -> &Content;

    /// Runs checks in a worktree that holds it, if one can be had.
    fn verifier(&self) -> Option<Verifier<'_>>;
}

/// Only what is on record is known of a content alone.
impl Target for Content {
    fn content(&self) -> &Content {
        self
    }

    fn verifier(&self) -> Option<Verifier<'_>> {
        None
    }
}

/// Judges the checks of one worktree.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub verifier: &'a Verifier<'a>,
    /// What that worktree holds.
    pub content: &'a Content,
    /// The `land.retry` setting.
    pub retries: bool,
    /// Whether a test that fails on the target may go on failing.
    pub allows_old_failures: bool,
    /// Is told of a failure that is about to be run again.
    pub on_retry: &'a dyn Fn(&Receipt),
}

/// A check of a change.
#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub command: &'a str,
    pub target: Option<&'a dyn Target>,
    /// Whether the target is to pass it too. A task's own check may be meant to fail there.
    pub is_shared: bool,
    /// Whether it may fail if the target does, since it will be checked again before it lands.
    pub may_fail_as_target: bool,
    /// Tests that have failed with this change elsewhere, as in a larger batch.
    pub suspects: &'a [TestId],
    /// Whether it is run once more if it fails with no failing test.
    pub gets_second_run: bool,
}

/// The tries of one check.
struct Inquiry<'a> {
    judge: Judge<'a>,
    check: Check<'a>,
    terms: Terms,
    /// The whole run that will be the receipt.
    run: CheckRun,
    whole_runs: usize,
    can_narrow: bool,
    suspects: BTreeMap<TestId, Suspect>,
    /// What each test said when it last failed in a try.
    messages: BTreeMap<TestId, String>,
    /// The target's old failures that no suspect has been taken for, under another name.
    old_failures: Vec<TestId>,
    /// Read when the first test fails.
    known: Option<(Option<Tests>, Vec<Flake>)>,
}

impl<'a> Check<'a> {
    /// One that is compared with nothing.
    pub fn alone(command: &'a str) -> Self {
        Self {
            command,
            target: None,
            is_shared: false,
            may_fail_as_target: false,
            suspects: &[],
            gets_second_run: true,
        }
    }
}

impl<'a> Judge<'a> {
    /// Runs `command` on the target itself, which the worktree holds, and finds its old failures and its flakes.
    pub fn target(self, command: &'a str) -> Result<Receipt, CheckError> {
        let check = Check { is_shared: true, ..Check::alone(command) };
        let attempt = || self.first_run(Check { target: Some(self.content), ..check }, &mut |_, _| {});
        let mut run = attempt()?;
        // In a run, no task is charged for the files that a check leaves whatever the task has done.
        let history = self.verifier.history();
        if self.allows_old_failures
            && self.verifier.hides_litter
            && !run.receipt.changed.is_empty()
            && history.litter(command) != run.receipt.changed
        {
            history.note_litter(command, &self.verifier.keep(command, run)?)?;
            run = attempt()?;
        }
        Inquiry::new(self, check, run, true).conclude()
    }

    /// Runs `check` once. It keeps going if some test is expected to fail, which saves a second run.
    pub fn first_run(
        self,
        check: Check,
        show: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<CheckRun, CheckError> {
        let history = self.verifier.history();
        let has_old_failures = || {
            let baseline = history.baseline(check.command, check.target?.content())?;
            Some(
                check.is_shared
                    && self.allows_old_failures
                    && baseline.count(|each| each == Status::Failed) > 0,
            )
        };
        let has_flakes = || self.retries && history.flakes().iter().any(|flake| flake.on_target);
        let keep_going =
            history.has_tests(check.command) && (has_old_failures() == Some(true) || has_flakes());
        self.verifier.attempt(check.command, self.content, &Scope { keep_going, only: Vec::new() }, show)
    }

    /// Whether `run` has changed no file, and has failed in nothing but the target's old failures.
    pub fn is_as_expected(self, check: Check, run: &CheckRun) -> bool {
        let are_all_old = || {
            let baseline = self.verifier.history().baseline(check.command, check.target?.content())?;
            Some(run.is_whole && run.failed().all(|test| baseline.get(test) == Some(Status::Failed)))
        };
        run.receipt.changed.is_empty() && (run.is_green() || are_all_old() == Some(true))
    }

    /// Judges a change by `check`, of which `run` is the [`Judge::first_run`], and stores the receipt.
    pub fn change(self, check: Check<'a>, run: CheckRun) -> Result<Receipt, CheckError> {
        Inquiry::new(self, check, run, false).conclude()
    }

    /// A receipt of this worktree's that makes another run needless.
    pub fn standing_receipt(self, command: &str) -> Result<Option<Receipt>, CheckError> {
        let history = self.verifier.history();
        let stands = |receipt: &Receipt| {
            let has_tests = receipt.tests.as_ref().is_some_and(|tests| tests.ran() > 0);
            receipt.passed()
                && receipt.ruling != Some(Ruling::AsOnTarget)
                && (has_tests || !history.has_tests(command))
                && (!self.retries || history.failures(command, self.content).is_empty())
        };
        let found = self.verifier.latest(command, self.content)?.filter(stands);
        found.as_ref().map(|receipt| history.settle(command, receipt)).transpose()?;
        Ok(found)
    }

    /// How each test of `command` goes on `target`. It is run there unless that is on record.
    pub fn baseline(self, command: &str, target: &dyn Target) -> Result<Option<Tests>, CheckError> {
        if let Some(known) = self.verifier.history().baseline(command, target.content()) {
            return Ok(Some(known));
        }
        let receipt = self.run_on(target, command)?.filter(Receipt::passed);
        Ok(receipt.map(|receipt| Receipts::of(self.verifier.hub).tests(&receipt)).transpose()?)
    }

    fn run_on(self, target: &dyn Target, command: &str) -> Result<Option<Receipt>, CheckError> {
        let Some(verifier) = target.verifier() else { return Ok(None) };
        let (retries, allows_old_failures) = (self.retries, self.allows_old_failures);
        Judge {
            verifier: &verifier,
            content: target.content(),
            retries,
            allows_old_failures,
            on_retry: &|_| {},
        }
        .target(command)
        .map(Some)
    }
}

impl<'a> Inquiry<'a> {
    fn new(judge: Judge<'a>, check: Check<'a>, run: CheckRun, is_target: bool) -> Self {
        let terms = Terms {
            is_target,
            allows_old_failures: judge.allows_old_failures && check.is_shared,
            retries: judge.retries,
            is_provisional: check.may_fail_as_target,
            one_try: run.duration(),
            whole_run: run.duration(),
        };
        let (suspects, can_narrow) = (BTreeMap::new(), !run.results.has_junit_failures);
        Self {
            judge,
            check,
            terms,
            run,
            whole_runs: 0,
            can_narrow,
            suspects,
            messages: BTreeMap::new(),
            old_failures: Vec::new(),
            known: None,
        }
    }

    fn conclude(mut self) -> Result<Receipt, CheckError> {
        let (Judge { verifier, content, retries, .. }, Check { command, .. }) = (self.judge, self.check);
        self.suspect_failures()?;
        if retries && !self.terms.is_target {
            for test in verifier.history().failures(command, content).iter().chain(self.check.suspects) {
                if self.run.results.tests.get(test) == Some(Status::Passed)
                    && !self.suspects.contains_key(test)
                {
                    let suspect = self.suspect(test.clone())?;
                    suspect.with.add(true);
                    suspect.whole.add(true);
                }
            }
        }
        while self.step()? {}
        let verdicts = self.suspects.iter().map(|(test, suspect)| (test, suspect.next(self.terms)));
        let excuses: BTreeMap<TestId, Excuse> = verdicts
            .filter_map(
                |(test, step)| if let Step::Excuse(why) = step { Some((test.clone(), why)) } else { None },
            )
            .collect();
        let mut ruling = self.ruling(&excuses)?;
        let is_undecided =
            !matches!(ruling, Some(Ruling::Excused | Ruling::TestsFail { .. } | Ruling::RanNoTests { .. }));
        if let Some(target) =
            self.check.target.filter(|_| self.check.may_fail_as_target && self.check.is_shared)
            && is_undecided
            && !self.run.is_green()
            && self.judge.run_on(target, command)?.is_some_and(|there| there.code() != 0)
            && !verifier.is_interrupted()
        {
            ruling = Some(Ruling::AsOnTarget);
        }
        if let Some(Ruling::TestsFail { tests, .. }) = &ruling {
            self.show_as_failed(tests);
        }
        self.remember_flakes(&excuses)?;
        let receipt = verifier.store(command, self.run, ruling, &excuses)?;
        let has_passed = receipt.code() == 0 && receipt.ruling != Some(Ruling::AsOnTarget);
        if has_passed && retries {
            verifier.history().clear_failures(command, content)?;
        }
        if has_passed && self.check.is_shared {
            verifier.history().settle(command, &receipt)?;
        }
        Ok(receipt)
    }

    /// Makes one more run, if one is due.
    fn step(&mut self) -> Result<bool, CheckError> {
        let steps = || self.suspects.iter().map(|(test, suspect)| (test, suspect.next(self.terms)));
        let next = steps().map(|(_, step)| step).min();
        let due: Vec<TestId> =
            steps().filter(|(_, step)| Some(*step) == next).map(|(test, _)| test.clone()).collect();
        let CheckRun { is_whole, is_second, kept_going, receipt, results, .. } = &self.run;
        match next {
            _ if self.judge.verifier.is_interrupted() => return Ok(false),
            Some(Step::Blame) => return Ok(false),
            Some(Step::TryWith) if self.can_narrow && due.len() <= MOST_ALONE => self.try_alone(due)?,
            Some(Step::TryWith | Step::TryWhole) => self.try_whole()?,
            Some(Step::TryWithout) => self.try_without(due)?,
            _ if *is_whole || self.whole_runs >= MOST_WHOLE_RUNS => return Ok(false),
            _ if !kept_going && !results.failures.is_empty() => self.try_whole()?,
            _ if self.judge.retries
                && self.check.gets_second_run
                && !is_second
                && receipt.changed.is_empty() =>
            {
                (self.judge.on_retry)(receipt);
                self.try_whole()?;
                self.run.is_second = true;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn attempt(
        &self,
        verifier: &Verifier,
        content: &Content,
        only: Vec<TestId>,
    ) -> Result<CheckRun, CheckError> {
        let keep_going = self.run.kept_going || !self.suspects.is_empty();
        verifier.attempt(self.check.command, content, &Scope { keep_going, only }, &mut |_, _| {})
    }

    fn try_alone(&mut self, tests: Vec<TestId>) -> Result<(), CheckError> {
        let run = self.attempt(self.judge.verifier, self.judge.content, tests.clone())?;
        if !tests.iter().all(|test| run.results.tests.get(test).is_some_and(Status::ran)) {
            self.can_narrow = false;
            return Ok(());
        }
        self.note_messages(&run);
        self.terms.one_try = run.duration();
        for (test, suspect) in self.suspects.iter_mut().filter(|(test, _)| tests.contains(test)) {
            let has_passed = run.results.tests.get(test) == Some(Status::Passed);
            suspect.with.add(has_passed);
            suspect.fails_alone |= !has_passed;
        }
        Ok(())
    }

    fn try_whole(&mut self) -> Result<(), CheckError> {
        let run = self.attempt(self.judge.verifier, self.judge.content, Vec::new())?;
        self.note_messages(&run);
        self.terms.whole_run = run.duration();
        for (test, suspect) in &mut self.suspects {
            let has_passed = run.results.tests.get(test) == Some(Status::Passed);
            suspect.with.add(has_passed);
            suspect.whole.add(has_passed);
        }
        if !self.run.is_whole && self.whole_runs < MOST_WHOLE_RUNS {
            self.whole_runs += 1;
            let earlier = std::mem::replace(&mut self.run, run);
            self.judge.verifier.keep(self.check.command, earlier)?;
            self.suspect_failures()?;
        }
        Ok(())
    }

    fn try_without(&mut self, tests: Vec<TestId>) -> Result<(), CheckError> {
        let fail_alone =
            tests.iter().all(|test| self.suspects.get(test).is_some_and(|suspect| suspect.fails_alone));
        let only = if self.can_narrow && fail_alone { tests.clone() } else { Vec::new() };
        let there = self.check.target.and_then(|target| Some((target.verifier()?, target.content())));
        let run = there.map(|(verifier, content)| self.attempt(&verifier, content, only)).transpose()?;
        self.terms.one_try = run.as_ref().map_or(self.terms.one_try, CheckRun::duration);
        for (test, suspect) in self.suspects.iter_mut().filter(|(test, _)| tests.contains(test)) {
            match run.as_ref().and_then(|run| run.results.tests.get(test)).filter(|status| status.ran()) {
                Some(status) => suspect.without.add(status == Status::Passed),
                None => (suspect.is_only_here, suspect.without) = (true, Default::default()),
            }
        }
        Ok(())
    }

    fn note_messages(&mut self, run: &CheckRun) {
        self.messages.extend(run.results.failures.iter().cloned());
    }

    /// A test that is blamed may have passed in the run that is to be the receipt. It has failed all the same.
    fn show_as_failed(&mut self, tests: &[TestId]) {
        for test in tests {
            if self.run.results.tests.get(test) != Some(Status::Failed) {
                self.run.results.tests.set(test, Status::Failed);
                let said = self.messages.remove(test).unwrap_or_default();
                self.run
                    .results
                    .failures
                    .push((test.clone(), format!("It fails only some of the time.\n{said}")));
            }
        }
    }

    fn suspect_failures(&mut self) -> Result<(), CheckError> {
        let new: Vec<TestId> =
            self.run.failed().filter(|test| !self.suspects.contains_key(test)).cloned().collect();
        for test in new {
            self.suspect(test)?;
        }
        Ok(())
    }

    fn suspect(&mut self, test: TestId) -> Result<&mut Suspect, CheckError> {
        let (baseline, flakes) = match &self.known {
            Some(known) => known,
            None => {
                let baseline = self.baseline()?;
                let is_new =
                    |test| baseline.as_ref().and_then(|tests| tests.get(test)) != Some(Status::Failed);
                if self.judge.retries && self.run.failed().any(is_new) {
                    (self.judge.on_retry)(&self.run.receipt);
                }
                self.old_failures = baseline.iter().flat_map(Tests::failed).collect();
                self.known.insert((baseline, self.judge.verifier.history().flakes()))
            }
        };
        let has_moved_here =
            |old: &TestId| old.leaf() == test.leaf() && self.run.results.tests.get(old).is_none();
        let on_target = baseline.as_ref().and_then(|tests| {
            let as_moved =
                || self.old_failures.extract_if(.., |old| has_moved_here(old)).next().map(|_| Status::Failed);
            tests.get(&test).or_else(as_moved)
        });
        // What makes one case of a function flaky is mostly in all of them.
        let is_like = |other: &TestId| other.suite == test.suite && other.function() == test.function();
        let mut suspect = Suspect {
            on_target,
            is_only_here: self.check.target.is_none()
                || (baseline.is_some() && !on_target.is_some_and(Status::ran)),
            is_known_flaky: flakes.iter().any(|flake| flake.on_target && is_like(&flake.test)),
            ..Suspect::default()
        };
        suspect.with.add(false);
        Ok(self.suspects.entry(test).or_insert(suspect))
    }

    fn baseline(&self) -> Result<Option<Tests>, CheckError> {
        let target = self.check.target.filter(|_| self.check.is_shared);
        Ok(target.map(|target| self.judge.baseline(self.check.command, target)).transpose()?.flatten())
    }

    fn ruling(&self, excuses: &BTreeMap<TestId, Excuse>) -> Result<Option<Ruling>, CheckError> {
        let (run, ran) = (&self.run, self.run.ran());
        let is_blamed = |test: &&TestId| self.suspects[*test].next(self.terms) == Step::Blame;
        let blamed: Vec<&TestId> = self.suspects.keys().filter(is_blamed).collect();
        let old = run.failed().filter(|test| excuses.get(test) == Some(&Excuse::Old)).count();
        Ok(if !blamed.is_empty() {
            let failing: Vec<_> = self.suspects.keys().filter(|test| !excuses.contains_key(test)).collect();
            let others = failing.iter().filter(|test| !blamed.contains(test));
            let tests = blamed.iter().chain(others).take(NAMED).map(|test| (*test).clone()).collect();
            Some(Ruling::TestsFail { count: failing.len(), tests })
        } else if !matches!(run.receipt.ending, Ending::Exited(_)) || excuses.len() < self.suspects.len() {
            None
        } else if old * 10 > ran && (run.is_whole || run.results.gap.is_none()) {
            Some(Ruling::TooManyFail { failed: old, ran })
        } else if !run.is_whole {
            run.results.gap.clone().map(|gap| Ruling::Incomplete { gap })
        } else if !run.is_green() {
            Some(Ruling::Excused)
        } else if ran == 0 && self.judge.verifier.history().has_tests(self.check.command) {
            let on_target = self.baseline()?.map_or(0, |tests| tests.count(Status::ran));
            (on_target > 0).then_some(Ruling::RanNoTests { on_target })
        } else {
            None
        })
    }

    fn remember_flakes(&self, excuses: &BTreeMap<TestId, Excuse>) -> Result<(), CheckError> {
        for (test, excuse) in excuses.iter().filter(|(_, excuse)| **excuse != Excuse::Old) {
            let (content, on_target) = (self.judge.content.clone(), *excuse == Excuse::Flaky);
            self.judge.verifier.history().remember(&Flake {
                test: test.clone(),
                content,
                on_target,
                at: Time::now(),
            })?;
        }
        Ok(())
    }
}
