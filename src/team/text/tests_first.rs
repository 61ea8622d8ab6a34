//! What each role is told of acceptance tests.

use std::fmt;

use crate::base::text::{clip, some};
use crate::mail::fence::fenced;
use crate::team::{Task, TaskId, TestsFirst};

/// The tester's role.
pub const ROLE: &str = "\
You write acceptance tests for this task, before anybody works on it. Its developer must pass them, and may not change them.

- Write at least one test for each criterion, in the project's own style, where its checks will find them.
- Each must fail now, because the work is missing, and pass for any right solution. So use only the names and the behaviour \
that the task states, or that exist already. Assume nothing about how it will be built.
- Assert exact results. Do not mock the code under test.
- Change only test files, and write no part of the solution. In Rust, put the tests under `tests/`.";

/// How the tester of `task` ends its turn.
pub fn finish(task: &TaskId) -> String {
    format!(
        "Submitting runs the tests, and is refused unless they fail.\n\n    \
         git add FILE... && git commit -m \"what they test\"\n    legion task submit {task} --summary \"which test is for which criterion\"\n\n\
         If the task cannot be tested, as with documents, or does not say enough, submit with --no-change REASON. It then goes on without."
    )
}

/// For the developer of `task`.
pub fn for_developer(task: &Task) -> Option<String> {
    let (Some(TestsFirst::Written { tests, summary, .. }), Some(_)) =
        (&task.tests_first, task.frozen_tests())
    else {
        return None;
    };
    Some(format!(
        "A tester has written acceptance tests from the task alone. They are on your branch, in {}, and they fail now. Its summary:\n{}\n\
         Make them pass. You may add tests, but submitting is refused if you alter these. If one is wrong, do not fit the code to it. Run\n\n    \
         legion task dispute {} --tests --reason \"which test, and why the task says otherwise\"\n\n\
         and then correct or remove that test. Your reviewer rules on it.",
        some(&tests.files, 20),
        fenced(&clip(summary, 2000)).trim_end(),
        task.id(),
    ))
}

/// To follow a task's name.
impl fmt::Display for TestsFirst {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Due => f.write_str("awaits its acceptance tests"),
            Self::Written { dispute: Some(reason), .. } => {
                write!(f, "has an acceptance test in dispute: {}", clip(reason, 300))
            }
            Self::Written { tests, .. } => {
                write!(f, "has acceptance tests that were written first, in {}", some(&tests.files, 8))
            }
            Self::Untestable { reason } => write!(f, "has no acceptance tests: {}", clip(reason, 300)),
            Self::Missing => f.write_str("has no acceptance tests, since its tester's turns came to nothing"),
        }
    }
}
