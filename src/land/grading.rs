//! Grading a change: trying its tests on the target's source, and then making faults in its code to see if a test notices.

use std::sync::Mutex;
use std::time::Duration;

use super::probing::{Chosen, Suites};
use super::{LandError, Lander};
use crate::base::sync::lock;
use crate::checks::{Finding, Probed};
use crate::flags::{Evidence, Flag, Grading, NewTests, OnTarget, Reaction, Unknown};
use crate::git::{Checkout, Commit};
use crate::worktree::Breaker;

/// Faults are made for as long as this many runs of all the tests take, or for so long if that is longer.
const BUDGET: (u32, Duration) = (2, Duration::from_secs(10));

/// Each worktree must be set up and built, which is worth it only for so many faults, and for tests that take so long.
const FOR_EACH_WORKTREE: (usize, Duration) = (2, Duration::from_secs(2));

/// What every worktree that tries faults of one change shares.
struct Inquiry<'a> {
    base: &'a Commit,
    commit: &'a Commit,
    suites: &'a Suites,
    /// The tests that are run first, and what it means if one fails. If none does, all are run.
    first: Option<(Chosen, Reaction)>,
    /// What it means if one of all the tests fails.
    otherwise: Reaction,
    grading: Mutex<Grading>,
}

impl Lander<'_> {
    /// The flag that the `new_tests` of the change from `base` to `commit` raise, and its grade if it has a `grading`.
    pub(super) fn grade(
        &mut self,
        (base, commit): (&Commit, &Commit),
        checks: &[String],
        new_tests: Option<NewTests>,
        grading: Option<Grading>,
    ) -> Result<(Option<Flag>, Option<Evidence>), LandError> {
        let mut suites = Suites::of(self.history(), checks, &self.repository.content_of(commit)?);
        if !suites.run_tests() {
            return Ok((None, grading.map(|_| Unknown::NoTests.into())));
        }
        let own = new_tests.as_ref().map_or(Some(Chosen::new()), |tests| tests.among(suites.results()));
        let fails_on_target = match new_tests.as_ref().map(|tests| &tests.on_target) {
            None | Some(OnTarget::Pass) => false,
            Some(OnTarget::Fail) => true,
            Some(OnTarget::Try(edits)) => {
                let (carried, chosen) = (self.repository.commit_with(base, edits)?, own.as_ref());
                let chosen = chosen.and_then(|own| suites.choose(|test| own.contains(test)));
                let run = |lander: &Self, scratch: &Checkout| {
                    Ok(suites.run(&lander.verifier(scratch)?, chosen.as_ref(), None)?)
                };
                self.in_scratch(&carried, base, run)?.is_none_or(|probed| probed.finding != Finding::Passes)
            }
        };
        let flag = new_tests.as_ref().and_then(|tests| tests.flag(fails_on_target));
        let Some(grading) = grading else { return Ok((flag, None)) };

        let (asserts, fixed) = (
            new_tests.is_some_and(|tests| tests.asserts),
            suites.fixed_since(self.history(), &self.repository.content_of(base)?),
        );
        if !asserts {
            // All that such a test can notice is a crash.
            suites.ignored.extend(own.iter().flatten().cloned());
        }
        let chosen = own.and_then(|own| suites.choose(|test| own.contains(test) || fixed.contains(test)));
        // Where its own tests cannot be run by themselves, any test that fails may be one of them.
        let otherwise = if chosen.is_some() { Reaction::OtherTestFailed } else { Reaction::OwnTestFailed };
        let first = chosen
            .or_else(|| suites.choose(|test| grading.bears_on(test)))
            .zip(Some(Reaction::OwnTestFailed));
        let is_slow = suites.pace.max(lock(&self.shared).pace) >= FOR_EACH_WORKTREE.1;
        let worktrees = if is_slow { self.places().min(grading.breadth() / FOR_EACH_WORKTREE.0) } else { 1 };
        let inquiry =
            Inquiry { base, commit, suites: &suites, first, otherwise, grading: Mutex::new(grading) };
        self.side_by_side(&inquiry, worktrees)?;
        let evidence = lock(&inquiry.grading).conclude((fails_on_target && asserts) || !fixed.is_empty());
        Ok((flag, Some(evidence)))
    }

    fn side_by_side(&mut self, inquiry: &Inquiry, worktrees: usize) -> Result<(), LandError> {
        let twins = (1..worktrees).map(|_| self.twin()).collect::<Result<Vec<_>, _>>()?;
        std::thread::scope(|threads| {
            let start = |mut twin: Self| threads.spawn(move || twin.make_faults(inquiry));
            let others: Vec<_> = twins.into_iter().map(start).collect();
            self.make_faults(inquiry)?;
            others.into_iter().try_for_each(|other| other.join().unwrap_or(Err(LandError::Interrupted)))
        })
    }

    /// Makes faults one after another in one worktree, while there are any left and there is time.
    fn make_faults(&mut self, inquiry: &Inquiry) -> Result<(), LandError> {
        let Inquiry { suites, first, grading, .. } = inquiry;
        let work = |lander: &Self, scratch: &Checkout| {
            // This also builds the project, so that the time of a first build is not held against a fault.
            let verifier = lander.verifier(scratch)?;
            let Probed { finding: Finding::Passes, took: unbroken, .. } =
                suites.run(&verifier, first.as_ref().map(|(tests, _)| tests), None)?
            else {
                return Ok(());
            };
            let pace = suites.pace.max(unbroken);
            let (mut left, mut breaker) =
                ((pace * BUDGET.0).max(BUDGET.1).saturating_sub(unbroken), Breaker::new(scratch));
            while let Some(mutant) = { lock(grading).take() } {
                if !breaker.write(mutant.path.as_ref(), mutant.text())? {
                    lock(grading).record(mutant, Reaction::DidNotBuild);
                    continue;
                }
                let (mut reaction, mut took) = (Reaction::Unnoticed, Duration::ZERO);
                let rounds = first.iter().map(|(tests, meaning)| (Some(tests), *meaning));
                for (tests, meaning) in rounds.chain([(None, inquiry.otherwise)]) {
                    let Probed { finding, took: spent, .. } =
                        suites.run(&verifier, tests, Some(Suites::patience(pace)))?;
                    took += spent;
                    reaction = match finding {
                        Finding::Passes => continue,
                        Finding::Fails => meaning,
                        Finding::DoesNotBuild => Reaction::DidNotBuild,
                    };
                    break;
                }
                breaker.restore()?;
                lock(grading).record(mutant, reaction);
                // The next would probably take as long as this one.
                left = left.saturating_sub(took);
                let is_late = left.is_zero() || (left < took && lock(grading).has_a_result());
                if lander.interrupt.came() || (is_late && !lock(grading).is_tied()) {
                    break;
                }
            }
            Ok(())
        };
        self.in_scratch(inquiry.commit, inquiry.base, work).map(drop)
    }
}
