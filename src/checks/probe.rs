//! Running tests on code that is expected to fail them. Nothing is stored, and no failure is run again.

use std::time::{Duration, Instant};

use super::{CheckError, Ending, Redirect, Runner, Verifier};
use crate::results::{Gap, Scope, Status, TestId};

/// What a command made of the code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Passes,
    /// A test failed, crashed or hung.
    Fails,
    /// It did not get as far as the tests.
    DoesNotBuild,
}

/// What came of a probe.
pub struct Probed {
    pub finding: Finding,
    /// The failing tests that count.
    pub failed: Vec<TestId>,
    pub took: Duration,
}

/// One such run of a command.
pub struct Probe<'a> {
    pub command: &'a str,
    /// If there are any, no other tests need run.
    pub only: Vec<TestId>,
    /// Whether it is known to give each test's result, or to run no test. If neither, any failure is taken for a test's.
    pub is_known: bool,
    /// When it is taken to hang, if that is sooner than a check is.
    pub timeout: Option<Duration>,
    /// Whether a failure of this test means anything.
    pub counts: &'a dyn Fn(&TestId) -> bool,
}

impl Verifier<'_> {
    /// Runs `probe`.
    pub fn probe(&self, probe: Probe) -> Result<Probed, CheckError> {
        let (_slot, start) = (self.take_slot(), Instant::now());
        let scope = Scope { keep_going: probe.is_known, only: probe.only };
        let command = Redirect::into(self.checkout).command(probe.command);
        let timeout = probe.timeout.map_or(self.runner.timeout, |own| own.min(self.runner.timeout));
        let runner = Runner { timeout, ..self.runner.clone() };
        let (ending, _, results) = self.execute(&runner, &command, &scope, &mut |_, _| {})?;
        let failed: Vec<TestId> =
            results.failures.iter().map(|(test, _)| test.clone()).filter(probe.counts).collect();
        let finding = match (ending, &results.gap) {
            _ if !failed.is_empty() => Finding::Fails,
            (Ending::TimedOut, _) => Finding::Fails,
            (Ending::NotStarted, _) | (_, Some(Gap::NotLoaded { .. })) => Finding::DoesNotBuild,
            (_, Some(Gap::CutShort { .. })) if results.failures.is_empty() => Finding::Fails,
            _ if !scope.only.is_empty()
                && scope.only.iter().all(|test| results.tests.get(test).is_none()) =>
            {
                Finding::DoesNotBuild
            }
            (Ending::Exited(0), _) => Finding::Passes,
            // What failed is a step after the tests, such as a lint or a coverage threshold.
            _ if results.tests.count(Status::ran) > 0 => Finding::Passes,
            _ if probe.is_known => Finding::DoesNotBuild,
            _ => Finding::Fails,
        };
        Ok(Probed { finding, failed, took: start.elapsed() })
    }
}
