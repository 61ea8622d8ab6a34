//! Deciding whether a failing test is a change's fault, from how it has gone with the change and without. No I/O.

use std::time::Duration;

use super::ruling::Excuse;
use crate::results::Status;

/// How often a test has passed and failed on one content.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    passed: u32,
    failed: u32,
}

/// A test that has been seen to fail.
#[derive(Clone, Debug, Default)]
pub(super) struct Suspect {
    /// What the target's receipt says of it.
    pub on_target: Option<Status>,
    /// Whether it cannot be run on the target, which lacks it or could not be checked out.
    pub is_only_here: bool,
    pub is_known_flaky: bool,
    pub with: Tally,
    pub without: Tally,
    /// Those of its tries with the change that were runs of the whole check.
    pub whole: Tally,
    /// Whether it has failed with no other test beside it. If not, only a whole run can show it on the target.
    pub fails_alone: bool,
}

/// What is to be done about a suspect, in the order in which that is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Blame,
    TryWith,
    /// Some tests fail only after others.
    TryWhole,
    TryWithout,
    Excuse(Excuse),
}

/// What a suspect is judged by.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// Whether there is no change, and so "with" is the target.
    pub is_target: bool,
    pub allows_old_failures: bool,
    pub retries: bool,
    /// Whether the change will be checked again before it lands.
    pub is_provisional: bool,
    /// How long the last try took, and the last whole run.
    pub one_try: Duration,
    pub whole_run: Duration,
}

impl Tally {
    pub fn add(&mut self, has_passed: bool) {
        *(if has_passed { &mut self.passed } else { &mut self.failed }) += 1;
    }

    pub fn is_mixed(self) -> bool {
        self.passed > 0 && self.failed > 0
    }

    fn tries(self) -> u32 {
        self.passed + self.failed
    }
}

impl Terms {
    /// The tries for a test that has given only one result. Nearly all such are real failures, and somebody is waiting.
    fn few(self) -> u32 {
        self.fitting(20, self.one_try, 2, 5)
    }

    /// The tries for one that has given both. Ten miss a test that fails half the time once in a thousand.
    fn many(self) -> u32 {
        self.fitting(300, self.one_try, 4, 10)
    }

    /// The tries on the target before a change is blamed for one that has given both. A flake may be rare.
    fn most(self) -> u32 {
        self.fitting(300, self.one_try, 4, 40)
    }

    fn whole(self) -> u32 {
        self.fitting(30, self.whole_run, 1, 3)
    }

    /// The whole runs for a test that has passed only alone.
    fn many_whole(self) -> u32 {
        self.fitting(300, self.whole_run, 2, 10)
    }

    /// How many tries fit in so many seconds, within bounds.
    fn fitting(self, seconds: u64, each: Duration, least: u32, most: u32) -> u32 {
        let fit = Duration::from_secs(seconds).as_millis() / each.as_millis().max(1);
        if self.retries { u32::try_from(fit).unwrap_or(most).clamp(least, most) } else { 0 }
    }
}

impl Suspect {
    pub fn next(&self, terms: Terms) -> Step {
        let Self { with, whole, without, .. } = *self;
        let as_old = if terms.allows_old_failures { Step::Excuse(Excuse::Old) } else { Step::Blame };
        let until = |done: u32, wanted: u32, step: Step, then: Step| if done < wanted { step } else { then };
        let reruns = with.tries().saturating_sub(1);
        if terms.is_target {
            return match (whole.passed, with.passed) {
                (0, 0) => until(reruns, terms.few(), Step::TryWith, as_old),
                (0, _) => until(whole.tries(), terms.whole(), Step::TryWhole, as_old),
                _ => Step::Excuse(Excuse::Flaky),
            };
        }
        if self.on_target == Some(Status::Failed) && terms.allows_old_failures {
            return as_old;
        }
        if terms.retries && (self.is_known_flaky || without.is_mixed()) {
            if whole.passed > 0 || (with.passed > 0 && terms.is_provisional) {
                return Step::Excuse(Excuse::Flaky);
            }
            // The change may have it fail whenever it comes after the other tests.
            if with.passed > 0 && without.failed == 0 {
                let there = until(
                    without.tries(),
                    if self.is_only_here { 0 } else { terms.many_whole() },
                    Step::TryWithout,
                    Step::Blame,
                );
                return until(whole.tries(), terms.many_whole(), Step::TryWhole, there);
            } else if with.passed > 0 {
                return Step::Excuse(Excuse::Flaky);
            }
            // A change can break a flaky test for good.
            let passes_there = self.is_only_here || without.passed * 2 >= without.tries();
            let verdict = if passes_there { Step::Blame } else { as_old };
            let wanted = if self.is_only_here { 0 } else { terms.many() };
            return until(
                reruns,
                terms.many(),
                Step::TryWith,
                until(without.tries(), wanted, Step::TryWithout, verdict),
            );
        }
        if without.failed > 0 {
            let verdict = if with.passed > 0 { Step::Excuse(Excuse::Flaky) } else { as_old };
            return until(without.tries(), terms.few(), Step::TryWithout, verdict);
        }
        if with.failed == 1 && terms.retries {
            let last = until(whole.tries(), terms.whole(), Step::TryWhole, Step::Excuse(Excuse::Once));
            return until(reruns, terms.many(), Step::TryWith, last);
        }
        if self.is_only_here {
            Step::Blame
        } else if with.passed > 0 {
            until(without.tries(), terms.most(), Step::TryWithout, Step::Blame)
        } else {
            // Even with no retries it is tried on the target, which may have turned red since its receipt.
            let there = until(without.tries(), terms.few().max(1), Step::TryWithout, Step::Blame);
            until(reruns, terms.few(), Step::TryWith, there)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERMS: Terms = Terms {
        is_target: false,
        allows_old_failures: true,
        retries: true,
        is_provisional: false,
        one_try: Duration::from_secs(1),
        whole_run: Duration::from_secs(60),
    };

    /// Plays a test that has just failed. Each closure says whether its next try passes.
    fn play(
        mut suspect: Suspect,
        terms: Terms,
        mut with: impl FnMut(Step) -> bool,
        mut without: impl FnMut() -> bool,
    ) -> (Step, u32) {
        suspect.with.add(false);
        loop {
            match suspect.next(terms) {
                step @ (Step::TryWith | Step::TryWhole) => {
                    let has_passed = with(step);
                    suspect.with.add(has_passed);
                    if step == Step::TryWhole {
                        suspect.whole.add(has_passed);
                    }
                }
                Step::TryWithout => suspect.without.add(without()),
                verdict => return (verdict, suspect.with.tries() + suspect.without.tries() - 1),
            }
        }
    }

    fn passing(percent: u64, seed: u64) -> impl FnMut() -> bool {
        let mut throws = 0_u64;
        move || {
            throws += 1;
            xxhash_rust::xxh3::xxh3_64_with_seed(&throws.to_le_bytes(), seed) % 100 < percent
        }
    }

    /// Of 1,000 tests that pass so often with the change and without, how many are held against it.
    fn blamed(suspect: &Suspect, with: u64, without: u64) -> usize {
        let is_blamed = |seed: &u64| {
            let mut with = passing(with, *seed);
            play(suspect.clone(), TERMS, |_| with(), passing(without, seed + 1000)).0 == Step::Blame
        };
        (0..1000).filter(is_blamed).count()
    }

    #[test]
    fn a_change_is_blamed_for_what_it_makes_fail_and_seldom_for_a_flake() {
        let stable = Suspect::default();
        assert_eq!(blamed(&stable, 0, 100), 1000);
        assert!(blamed(&stable, 50, 100) >= 997);
        assert_eq!(blamed(&stable, 0, 0), 0);
        for percent in [30, 50, 70, 90] {
            assert!(blamed(&stable, percent, percent) <= 15, "{percent}");
        }
    }

    #[test]
    fn a_flaky_test_can_still_be_broken() {
        let flaky = Suspect { is_known_flaky: true, ..Suspect::default() };
        assert!(blamed(&flaky, 0, 90) >= 990);
        assert!(blamed(&flaky, 50, 50) <= 5);
    }

    #[test]
    fn a_test_that_fails_only_among_the_others_is_not_taken_for_a_flake() {
        for is_known_flaky in [false, true] {
            let suspect = Suspect { is_known_flaky, ..Suspect::default() };
            assert_eq!(play(suspect, TERMS, |step| step != Step::TryWhole, || true).0, Step::Blame);
        }
    }

    #[test]
    fn the_plain_cases_take_few_tries() {
        let old = Suspect { on_target: Some(Status::Failed), ..Suspect::default() };
        assert_eq!(play(old, TERMS, |_| false, || false), (Step::Excuse(Excuse::Old), 0));
        let new = Suspect { is_only_here: true, ..Suspect::default() };
        assert_eq!(play(new, TERMS, |_| false, || true), (Step::Blame, 1));
        let slow = Terms { one_try: Duration::from_secs(600), ..TERMS };
        assert_eq!(play(Suspect::default(), slow, |_| false, || true), (Step::Blame, 4));
        let once = Terms { retries: false, ..TERMS };
        assert_eq!(play(Suspect::default(), once, |_| true, || true), (Step::Blame, 1));
    }
}
