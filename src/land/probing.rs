//! Running a project's tests, or some of them, on code that may well fail them.

use std::collections::HashSet;
use std::time::Duration;

use crate::checks::{CheckError, Finding, History, Probe, Probed, Verifier};
use crate::git::Content;
use crate::governor::checks::{Purpose, purposes};
use crate::results::{Status, TestId, Tests};

/// With more tests than this, all are run. Their names would not fit on a command line.
const MOST_CHOSEN: usize = 300;

/// A fault may make a loop endless. Its tests are stopped after this many times their usual time, or so long if that is longer.
const PATIENCE: (u32, Duration) = (3, Duration::from_secs(10));

/// Some of the tests.
pub type Chosen = HashSet<TestId>;

/// The checks that build or test, and how their tests go on one commit.
pub struct Suites {
    checks: Vec<Suite>,
    /// The tests whose failure says nothing: they fail anyway, or are flaky.
    pub ignored: HashSet<TestId>,
    /// How long all the tests took, where that is on record.
    pub pace: Duration,
}

struct Suite {
    command: String,
    results: Option<Tests>,
    only_builds: bool,
}

impl Suites {
    /// Those of `checks` that build or test `content`. A lint would object to any fault, and show nothing by that.
    pub fn of(history: History, checks: &[String], content: &Content) -> Self {
        let suite = |command: &String| {
            let (results, purposes) = (history.baseline(command, content), purposes(command));
            let has = |wanted| purposes.iter().any(|(purpose, _)| *purpose == wanted);
            let tests = results.is_some() || purposes.is_empty() || has(Purpose::Tests);
            (tests || has(Purpose::Build)).then(|| Suite {
                command: command.clone(),
                results,
                only_builds: !tests,
            })
        };
        let checks: Vec<Suite> = checks.iter().filter_map(suite).collect();
        let failing = checks.iter().flat_map(|check| &check.results).flat_map(Tests::iter);
        let failing = failing.filter(|(_, status)| *status != Status::Passed).map(|(test, _)| test);
        Self {
            ignored: failing.chain(history.flakes().into_iter().map(|flake| flake.test)).collect(),
            pace: checks.iter().filter_map(|check| history.duration(&check.command, content)).sum(),
            checks,
        }
    }

    /// The tests that fail on `base`, and pass here.
    pub fn fixed_since(&self, history: History, base: &Content) -> Chosen {
        let before: Vec<Tests> =
            self.checks.iter().filter_map(|check| history.baseline(&check.command, base)).collect();
        let passes = |test: &TestId| self.results().any(|tests| tests.get(test) == Some(Status::Passed));
        before
            .iter()
            .flat_map(Tests::failed)
            .filter(|test| passes(test) && !self.ignored.contains(test))
            .collect()
    }

    /// How long to wait for tests that take `pace` with no fault.
    pub fn patience(pace: Duration) -> Duration {
        (pace * PATIENCE.0).max(PATIENCE.1)
    }
    /// Whether any check may run tests.
    pub fn run_tests(&self) -> bool {
        self.checks.iter().any(|check| !check.only_builds)
    }

    pub fn results(&self) -> impl Iterator<Item = &Tests> {
        self.checks.iter().flat_map(|check| &check.results)
    }

    /// The passing tests that are `wanted`, if there are any and they can be run by themselves.
    pub fn choose(&self, wanted: impl Fn(&TestId) -> bool) -> Option<Chosen> {
        let all = self.results().flat_map(Tests::iter).map(|(test, _)| test);
        let chosen: Chosen = all.filter(|test| wanted(test) && !self.ignored.contains(test)).collect();
        (1..=MOST_CHOSEN).contains(&chosen.len()).then_some(chosen)
    }

    /// Runs the `chosen` tests, or else all, up to the first check that does not pass.
    pub fn run(
        &self,
        verifier: &Verifier,
        chosen: Option<&Chosen>,
        timeout: Option<Duration>,
    ) -> Result<Probed, CheckError> {
        let counts =
            |test: &TestId| !self.ignored.contains(test) && chosen.is_none_or(|chosen| chosen.contains(test));
        let mut spent = Duration::ZERO;
        for Suite { command, results, only_builds } in &self.checks {
            let is_its_own = |test: &&TestId| results.as_ref().is_some_and(|tests| tests.get(test).is_some());
            let mut only: Vec<TestId> = chosen.into_iter().flatten().filter(is_its_own).cloned().collect();
            only.sort();
            if chosen.is_some() && only.is_empty() && !only_builds {
                continue;
            }
            let is_known = results.is_some() || *only_builds;
            let probed = verifier.probe(Probe { command, only, is_known, timeout, counts: &counts })?;
            spent += probed.took;
            if probed.finding != Finding::Passes {
                return Ok(Probed { took: spent, ..probed });
            }
        }
        Ok(Probed { finding: Finding::Passes, failed: Vec::new(), took: spent })
    }
}
