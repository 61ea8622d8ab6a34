//! Handing in a task's acceptance tests: see that they are only tests, and that they fail.

use super::TeamSession;
use crate::checks::{Finding, Verifier};
use crate::flags::{Change, FrozenTests};
use crate::git::{Checkout, Commit};
use crate::land::Suites;
use crate::team::rules::tests_first;
use crate::team::store::Changed;
use crate::team::{Command, Refusal, Task, Team, TestsFirst};
use crate::workflow::WorkflowError;

/// A tester's worktree, which holds `commit` and nothing uncommitted.
pub(super) struct Written<'a> {
    pub checkout: &'a Checkout,
    pub verifier: &'a Verifier<'a>,
    pub commit: &'a Commit,
    /// The newest commit that it shares with the target.
    pub base: &'a Commit,
}

/// Says that `task` cannot be tested, for `reason`.
pub(super) fn decline(session: &TeamSession, task: &Task, reason: String) -> Result<Changed, WorkflowError> {
    let tests = Box::new(TestsFirst::Untestable { reason });
    Ok(session.run(Command::SubmitTests { task: task.id().clone(), tests, fail: false })?)
}

pub(super) fn submit(
    session: &TeamSession,
    team: &Team,
    task: &Task,
    Written { checkout, verifier, commit, base }: Written,
    summary: String,
) -> Result<Changed, WorkflowError> {
    let (terms, refuse) = (team.terms(task), |refusal: Refusal| session.context(team).refuse(refusal));
    let change = Change::read(checkout, base, commit, &terms)?;
    let files = checkout.changed_since(base, commit)?.len();
    tests_first::require_only_tests(task, files, &change.other_than_tests(&terms)).map_err(refuse)?;
    let probed = Suites::of(verifier.history(), &terms.checks, &checkout.content_of(base)?)
        .run(verifier, None, None)?;
    checkout.pin(&session.id.pin(commit), commit)?;
    let tests = FrozenTests::of(&change, &terms, &probed.failed);
    let tests = Box::new(TestsFirst::Written { tests, summary, dispute: None });
    Ok(session.run(Command::SubmitTests {
        task: task.id().clone(),
        tests,
        fail: probed.finding != Finding::Passes,
    })?)
}
