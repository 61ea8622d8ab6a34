//! The result of each test that a check runs, got with no change to the check's command.
//!
//! A [`Session`] gives the check an environment in which each test runner that we know reports to us: most through a
//! [`stand_in`] on the `PATH`, and Python's from inside. Each writes a [`Report`] into the session's folder. Any other
//! program may write JUnit XML there. What a run may be asked to do differently is in its [`Scope`].

mod hooks;
mod junit;
mod runners;
mod session;
pub mod stand_in;
mod table;

use std::fmt;

use serde::{Deserialize, Serialize};
pub use session::{JUNIT_FOLDER, Session};
pub use table::{Status, TestId, Tests};

use crate::base::text::clip;

/// How many bytes of a failure's message are kept.
const LONGEST_MESSAGE: usize = 2000;

/// How the runners are to run. The default is just as the command says.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// A failing test stops nothing. Each runner goes on, and exits 0 unless something else is wrong, so that the steps
    /// after it run too.
    pub keep_going: bool,
    /// If there are any, the runners that can leave out other tests do.
    pub only: Vec<TestId>,
}

/// What one run of one runner came to.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Report {
    cases: Vec<Case>,
    gap: Option<Gap>,
}

/// One run of one test.
#[derive(Debug, Serialize, Deserialize)]
struct Case {
    suite: String,
    name: String,
    status: Status,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    message: String,
}

/// Why the failing tests are not all that is wrong with a run, or may not be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Gap {
    /// These tests could not be built or imported.
    NotLoaded {
        suite: String,
    },
    /// The runner stopped before its last test, as at a crash.
    CutShort {
        suite: String,
    },
    /// The check also fails for a reason that is no test, such as a lint or a coverage threshold.
    OtherFailure,
    /// This step comes after the tests, and may not have run.
    StepBehind {
        step: String,
    },
    /// This step may stop at the first failure, and we cannot see into it.
    MayStopEarly {
        step: String,
    },
    Unreadable {
        file: String,
        cause: String,
    },
}

/// All that the runners of one check have reported.
#[derive(Debug, Default)]
pub struct Results {
    pub tests: Tests,
    /// Each failing test, and what it said.
    pub failures: Vec<(TestId, String)>,
    /// Whether any of those came from the check's own JUnit files, whose writer knows nothing of a [`Scope`].
    pub has_junit_failures: bool,
    pub gap: Option<Gap>,
}

impl Report {
    fn add(&mut self, suite: &str, name: &str, status: Status, message: &str) {
        let message = if status == Status::Failed { shortened(message) } else { String::new() };
        self.cases.push(Case { suite: suite.to_owned(), name: name.to_owned(), status, message });
    }

    /// The first is kept, as the others mostly follow from it.
    fn note(&mut self, gap: Gap) {
        self.gap.get_or_insert(gap);
    }

    fn unreadable(file: impl fmt::Display, cause: impl fmt::Display) -> Self {
        let gap = Gap::Unreadable { file: file.to_string(), cause: clip(&cause.to_string(), 200) };
        Self { cases: Vec::new(), gap: Some(gap) }
    }

    fn has_failures(&self) -> bool {
        self.cases.iter().any(|case| case.status == Status::Failed)
    }
}

/// `message` without colours, and without its middle if it is long. Some runners put the cause first, and some last.
fn shortened(message: &str) -> String {
    let plain = anstream::adapter::strip_str(message).to_string();
    // What is left of a secret that has been cut could not be recognised later.
    let plain = crate::base::secrets::mask_text(plain.trim_matches('\n').trim_end());
    if plain.len() <= LONGEST_MESSAGE {
        return plain.into_owned();
    }
    let half = LONGEST_MESSAGE / 2;
    let (head, tail) = (plain.floor_char_boundary(half), plain.floor_char_boundary(plain.len() - half));
    format!("{}\n[…]\n{}", &plain[..head], &plain[tail..])
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotLoaded { suite } => write!(f, "{} does not load", clip(suite, 200)),
            Self::CutShort { suite } => write!(f, "{} stopped before its last test", clip(suite, 200)),
            Self::OtherFailure => f.write_str("something besides its tests fails"),
            Self::StepBehind { step } => write!(f, "a failing test keeps `{}` from running", clip(step, 200)),
            Self::MayStopEarly { step } => {
                write!(f, "`{}` may stop at the first failing test", clip(step, 200))
            }
            Self::Unreadable { file, cause } => {
                write!(f, "its results in {} cannot be read: {cause}", clip(file, 200))
            }
        }
    }
}
