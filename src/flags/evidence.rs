//! How well a change's tests show that it works, and its wording.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::name::words;
use crate::base::text::{clip, count};
use crate::syntax::FaultKind;

words! {
    /// What the tests show of a change.
    Grade {
        /// One of its tests fails on the target, and the tests notice when its code is broken.
        Proved = "proved",
        /// It has no such test, but the tests notice when its code is broken.
        Covered = "covered",
        /// Its code can be broken, and nothing notices.
        Unproved = "unproved",
        NoCode = "no-code",
        Unknown = "unknown",
    }
}

/// A grade, and what it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub grade: Grade,
    /// Why the grade is unknown, if it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown: Option<Unknown>,
    /// How many faults made a test fail.
    #[serde(default)]
    pub noticed: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unnoticed: Vec<Unnoticed>,
    /// The files in which faults were made, and none was noticed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untested: Vec<String>,
}

/// A fault with which every test still passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unnoticed {
    pub path: String,
    pub line: usize,
    pub fault: FaultKind,
    /// That line, without the fault.
    pub code: String,
}

/// Why a change could not be graded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Unknown {
    /// No check runs tests.
    NoTests,
    /// This changed file is in no language that we can parse.
    Unparsed {
        path: String,
    },
    /// It only deletes code, or changes declarations.
    NothingToBreak,
    NoFaultBuilt,
    /// The tests fail in a new worktree before any fault is made.
    FailsUnbroken,
}

impl Grade {
    /// Whether tests notice when the changed code is broken.
    pub fn is_tested(self) -> bool {
        matches!(self, Self::Proved | Self::Covered)
    }
}

impl Evidence {
    pub(super) fn no_code() -> Self {
        Self { grade: Grade::NoCode, unknown: None, noticed: 0, unnoticed: Vec::new(), untested: Vec::new() }
    }

    /// Why it has its grade, as a clause.
    pub fn reason(&self) -> String {
        let all = count(self.noticed + self.unnoticed.len(), "fault");
        let tally = format!("the tests noticed {} of {all} made in the changed code", self.noticed);
        match (self.grade, &self.unknown) {
            (_, Some(why)) => why.to_string(),
            (Grade::Proved, _) => format!("a test fails without the change, and {tally}"),
            (Grade::Covered, _) => format!("{tally}, but no test of its own shows what it adds"),
            (Grade::NoCode, _) => "no source changed, or only its comments".to_owned(),
            (Grade::Unproved | Grade::Unknown, _) => tally,
        }
    }
}

impl From<Unknown> for Evidence {
    fn from(why: Unknown) -> Self {
        Self { grade: Grade::Unknown, unknown: Some(why), ..Self::no_code() }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.grade, self.reason())
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoTests => f.write_str("no check runs any tests"),
            Self::Unparsed { path } => {
                write!(f, "faults cannot be made in a file such as {}", clip(path, 200))
            }
            Self::NothingToBreak => {
                f.write_str("it only deletes code or changes declarations, so no fault could be made")
            }
            Self::NoFaultBuilt => f.write_str("none of the faults that were tried would build"),
            Self::FailsUnbroken => f.write_str("its tests fail in a new worktree even with no fault made"),
        }
    }
}

impl Unnoticed {
    /// What went unnoticed, without its place.
    pub fn what(&self) -> &'static str {
        match self.fault {
            FaultKind::Condition => "No test fails if this condition is inverted",
            FaultKind::Return => "No test fails if this result is wrong",
            FaultKind::Statement => "No test fails if this statement is removed",
            FaultKind::Operator => "No test fails if an operator here is swapped",
            FaultKind::Literal => "No test fails if a value here is changed",
        }
    }
}

impl fmt::Display for Unnoticed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}: `{}`", clip(&self.path, 200), self.line, self.what(), self.code)
    }
}
