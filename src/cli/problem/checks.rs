//! What to do about a check that fails on the target.

use crate::checks::Ruling;
use crate::results::Gap;

/// Whether the trouble is only that a failing test keeps something else from running.
pub(super) fn hides_a_step(ruling: Option<&Ruling>) -> bool {
    matches!(ruling, Some(Ruling::Incomplete { gap: Gap::StepBehind { .. } | Gap::MayStopEarly { .. } }))
}

/// The advice for a check that was ruled on so.
pub(super) fn remedy(ruling: Option<&Ruling>) -> &'static str {
    match ruling {
        _ if hides_a_step(ruling) => {
            "A test may go on failing only if it hides nothing. Split the check: list each of its steps by itself under \
             `checks`, with no option that stops at the first failure"
        }
        Some(Ruling::Incomplete { gap: Gap::CutShort { .. } }) => {
            "A test may go on failing only if it hides nothing. Fix or skip the one that ends the run, or split it off into \
             a check of the task that will fix it"
        }
        Some(Ruling::Incomplete { gap: Gap::OtherFailure }) => {
            "Only a test may go on failing. Fix the other step, or split the check and leave that step out"
        }
        Some(Ruling::Incomplete { gap: Gap::Unreadable { .. } }) => {
            "Have the check write whole JUnit XML files into $LEGION_RESULTS, or none"
        }
        Some(Ruling::TooManyFail { .. } | Ruling::Incomplete { gap: Gap::NotLoaded { .. } }) => {
            "That looks like a broken environment. If the tests pass in your checkout, a new worktree lacks something: \
             `setup`, which `fleet init` finds, or an ignored file, which .worktreeinclude names"
        }
        _ => {
            "If the check passes in your checkout, a new worktree probably needs `setup`, which `fleet init` finds. If it \
             fails there too, fix it first, or move the check to the task that will fix it"
        }
    }
}
