//! One run of a check, before it is stored as a receipt.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::ruling::{Excuse, FailedTest, Ruling, TestSummary};
use super::{Ending, Receipt, steps};
use crate::base::name::digest;
use crate::hub::{HubError, durable};
use crate::results::{Gap, Results, Status, TestId};

/// How many failing tests a receipt has with their messages.
const MOST_FAILURES: usize = 50;

/// What a check did.
pub struct CheckRun {
    /// It has nothing of the tests yet.
    pub(super) receipt: Receipt,
    pub(super) log: Vec<u8>,
    pub(super) results: Results,
    pub(super) kept_going: bool,
    /// Whether all of it ran, and nothing is wrong with it but the tests that failed.
    pub(super) is_whole: bool,
    /// Whether it was made because the one before it had failed.
    pub(super) is_second: bool,
}

/// A receipt, its log, and the file of its tests if it has any.
pub(super) struct Sealed {
    pub receipt: Receipt,
    pub log: Vec<u8>,
    pub tests: Option<Vec<u8>>,
}

impl CheckRun {
    /// Squares the exit code of `command`, which started in `dir`, with what its runners have reported.
    pub(super) fn new(
        mut receipt: Receipt,
        log: Vec<u8>,
        mut results: Results,
        kept_going: bool,
        (command, dir): (&str, &Path),
    ) -> Self {
        let has_exited_0 = receipt.ending == Ending::Exited(0);
        let is_whole = if has_exited_0 && !kept_going && !results.has_junit_failures {
            // The check has seen any failure and passed over it, as with `|| true`. So those tests decide nothing.
            for (test, _) in results.failures.drain(..) {
                results.tests.set(&test, Status::Ignored);
            }
            true
        } else if has_exited_0 || results.failures.is_empty() || !matches!(receipt.ending, Ending::Exited(_))
        {
            has_exited_0 && results.gap.is_none()
        } else if results.has_junit_failures {
            results.gap = results.gap.or_else(|| steps::gap(command, dir));
            results.gap.is_none()
        } else {
            results.gap = results.gap.or(kept_going.then_some(Gap::OtherFailure));
            false
        };
        if has_exited_0 && !(is_whole && results.failures.is_empty()) {
            receipt.ending = Ending::Exited(1);
        }
        Self { receipt, log, results, kept_going, is_whole, is_second: false }
    }

    /// Has it count as the second run of a check that has failed.
    pub fn into_second(self) -> Self {
        Self { is_second: true, ..self }
    }

    /// Whether it exited 0, and no test failed.
    pub fn is_green(&self) -> bool {
        self.receipt.ending == Ending::Exited(0)
    }

    pub(super) fn duration(&self) -> Duration {
        Duration::from_millis(self.receipt.duration_ms)
    }

    pub(super) fn failed(&self) -> impl Iterator<Item = &TestId> {
        self.results.failures.iter().map(|(test, _)| test)
    }

    pub(super) fn ran(&self) -> usize {
        self.results.tests.count(Status::ran)
    }

    /// What is stored of it.
    pub(super) fn seal(
        self,
        ruling: Option<Ruling>,
        excuses: &BTreeMap<TestId, Excuse>,
    ) -> Result<Sealed, HubError> {
        let (mut receipt, Results { mut tests, failures, gap, .. }) = (self.receipt, self.results);
        receipt.ruling = ruling;
        if tests.is_empty() && gap.is_none() {
            return Ok(Sealed { receipt, log: self.log, tests: None });
        }
        let failed = failures.len();
        let (passed, skipped) =
            (tests.count(|status| status == Status::Passed), tests.count(|status| !status.ran()));
        let mut failures: Vec<FailedTest> = failures
            .into_iter()
            .map(|(test, message)| FailedTest { excuse: excuses.get(&test).copied(), test, message })
            .collect();
        for failure in
            failures.iter().filter(|failure| failure.excuse.is_some_and(|excuse| excuse != Excuse::Old))
        {
            tests.set(&failure.test, Status::Flaky);
        }
        failures.sort_by_key(|failure| (failure.excuse.is_some(), failure.excuse == Some(Excuse::Old)));
        failures.truncate(MOST_FAILURES);
        let file = durable::to_json_verbatim(&tests)?;
        receipt.tests = Some(TestSummary { passed, failed, skipped, failures, gap, hash: digest(&file) });
        Ok(Sealed { receipt, log: self.log, tests: Some(file) })
    }
}
