//! What a receipt says of a check's tests, and what follows from that where the exit code is not the whole answer.

use serde::{Deserialize, Serialize};

use crate::base::name::words;
use crate::base::text::{clip, count, some};
use crate::results::{Gap, TestId};

/// How many failing tests are shown with their messages, and how many more by name.
const SHOWN: (usize, usize) = (5, 20);

words! {
    /// Why a failing test is not held against a change.
    Excuse {
        /// It fails on the target too.
        Old = "old",
        /// It both passes and fails on the target.
        Flaky = "flaky",
        /// It failed once, and passed each time after that.
        Once = "once",
    }
}

/// The tests of one run. Each test's own result is in a file beside the receipt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestSummary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// The first of those that failed. Those with an excuse come last.
    pub failures: Vec<FailedTest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
    /// Of that file.
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTest {
    pub test: TestId,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excuse: Option<Excuse>,
}

/// What was concluded from a check's tests, or from running it on the target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Ruling {
    /// Everything ran, and each test that failed has an [`Excuse`].
    Excused,
    /// The target fails it too, so it says nothing of the change. The landing will check again.
    AsOnTarget,
    /// So many tests fail with no excuse. `tests` are the first.
    TestsFail {
        count: usize,
        tests: Vec<TestId>,
    },
    /// It ran no test, and runs so many on the target.
    RanNoTests {
        on_target: usize,
    },
    /// So many of its tests fail on the target that something else must be wrong.
    TooManyFail {
        failed: usize,
        ran: usize,
    },
    Incomplete {
        gap: Gap,
    },
}

impl Ruling {
    /// Whether the work may go on.
    pub fn lets_pass(&self) -> bool {
        matches!(self, Self::Excused | Self::AsOnTarget)
    }

    /// How the check went, to follow its command.
    pub fn outcome(&self) -> String {
        match self {
            Self::Excused => "passed".to_owned(),
            Self::AsOnTarget => "failed, as it does on the target".to_owned(),
            Self::TestsFail { count: all, tests } => {
                let more = if *all > tests.len() { ", …" } else { "" };
                format!("failed in {}: {}{more}", count(*all, "test"), some(tests, tests.len()))
            }
            Self::RanNoTests { on_target } => {
                format!("ran no tests, though it runs {on_target} on the target")
            }
            Self::TooManyFail { failed, ran } => {
                format!("failed in {failed} of {}, which is over a tenth", count(*ran, "test"))
            }
            Self::Incomplete { gap } => format!("failed, and {gap}"),
        }
    }
}

impl TestSummary {
    /// How many tests ran.
    pub fn ran(&self) -> usize {
        self.passed + self.failed
    }

    /// Those of its failures that have `excuse`.
    pub fn with_excuse(&self, excuse: Option<Excuse>) -> Vec<&FailedTest> {
        self.failures.iter().filter(|failure| failure.excuse == excuse).collect()
    }

    /// Such as `old failures: a, b; flaky: c`.
    pub fn excuses(&self) -> String {
        let kinds =
            [(Excuse::Old, "old failures"), (Excuse::Flaky, "flaky"), (Excuse::Once, "failed only once")];
        let each = kinds.into_iter().filter_map(|(excuse, label)| {
            let tests: Vec<_> = self.with_excuse(Some(excuse)).iter().map(|failure| &failure.test).collect();
            (!tests.is_empty()).then(|| format!("{label}: {}", some(&tests, 5)))
        });
        each.collect::<Vec<_>>().join("; ")
    }

    /// The failing tests that have no excuse, with their messages. Empty if there are none.
    pub fn failing(&self) -> String {
        let failures =
            self.with_excuse(None).into_iter().map(|failure| (&failure.test, failure.message.as_str()));
        failing(&failures.collect::<Vec<_>>())
    }
}

/// The first of `failures` with their messages, and the names of some more.
pub(super) fn failing(failures: &[(&TestId, &str)]) -> String {
    let (told, named) = failures.split_at(failures.len().min(SHOWN.0));
    let tell = |(test, message): &(&TestId, &str)| {
        format!("FAILED {}\n{}", clip(&test.to_string(), 300), textwrap::indent(message, "    "))
            .trim_end()
            .to_owned()
    };
    let named: Vec<&TestId> = named.iter().map(|(test, _)| *test).collect();
    let others = (!named.is_empty()).then(|| format!("Also failing: {}", some(&named, SHOWN.1)));
    told.iter().map(tell).chain(others).collect::<Vec<_>>().join("\n")
}
