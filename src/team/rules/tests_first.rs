//! Acceptance tests: handing them in, holding the developer to them, and disputing one.

use super::conditions::{expect, require_text};
use super::context::{Decision, RuleContext};
use crate::flags::{ChangeSummary, Kind};
use crate::team::{Duty, Event, Refusal, Status, Task, TestsFirst, require};

/// What can be told before the tests are looked at.
pub fn may_submit(ctx: RuleContext, task: &Task) -> Result<(), Refusal> {
    require(task.assignment(Duty::WriteTests).is_some_and(|own| own.ship.id == ctx.by.id), || {
        Refusal::NotOwner {
            task: task.id().clone(),
            owner: None,
            unit: ctx.by.handle.clone(),
            action: "submit",
        }
    })?;
    expect(task, &[Status::WritingTests], "given its tests")?;
    ctx.running()
}

/// Refuses a tester's commit that changes no file, or `others` than tests.
pub fn require_only_tests(task: &Task, files: usize, others: &[String]) -> Result<(), Refusal> {
    require(files > 0, || Refusal::NoChange { task: task.id().clone() })?;
    require(others.is_empty(), || Refusal::NotOnlyTests { files: others.to_vec() })
}

/// `fail` is whether the tests were seen to fail on the target.
pub(super) fn submit(ctx: RuleContext, task: &Task, tests: &TestsFirst, fail: bool) -> Decision {
    may_submit(ctx, task)?;
    match tests {
        TestsFirst::Written { summary, .. } => {
            require_text(summary, "handoff")?;
            require(fail, || Refusal::TestsPassAlready)?;
        }
        TestsFirst::Untestable { reason } => require_text(reason, "reason")?,
        TestsFirst::Due | TestsFirst::Missing => return Err(Refusal::NoChange { task: task.id().clone() }),
    }
    Ok(settle(task, tests.clone()))
}

/// The events by which `task` goes on to wait for a developer.
pub(super) fn settle(task: &Task, tests: TestsFirst) -> Vec<Event> {
    vec![
        Event::TestsSettled { task: task.id().clone(), tests: Box::new(tests) },
        Event::moved(task, Status::Pending, None),
    ]
}

/// The developer may then change the tests, and its reviewer rules on that as on any flag.
pub(super) fn dispute(ctx: RuleContext, task: &Task, reason: &str) -> Decision {
    ctx.owner(task, "dispute the tests of")?;
    expect(task, &[Status::InProgress], "disputed")?;
    require_text(reason, "reason")?;
    let Some(TestsFirst::Written { tests, summary, .. }) = task.tests_first.clone() else {
        return Err(Refusal::NoTestsToDispute { task: task.id().clone() });
    };
    let tests = Box::new(TestsFirst::Written { tests, summary, dispute: Some(reason.to_owned()) });
    Ok(vec![Event::TestsSettled { task: task.id().clone(), tests }])
}

/// Refuses work that has altered its acceptance tests, unless its developer has said why.
pub(super) fn require_frozen(task: &Task, change_summary: &ChangeSummary) -> Result<(), Refusal> {
    let is_disputed = task.frozen_tests().is_some_and(|(_, dispute)| dispute.is_some());
    match change_summary.flags.iter().find(|flag| flag.kind() == Kind::TestsDisputed) {
        Some(flag) if !is_disputed => Err(Refusal::TestsFrozen { flag: Box::new(flag.clone()) }),
        _ => Ok(()),
    }
}
