//! The team gate: what must hold for a team to end cleanly.

use serde::{Deserialize, Serialize};

use super::{Status, Task, TaskId, Team};
use crate::mail::MessageId;
use crate::unit::Handle;

/// One condition, and how the team falls short of it if it does.
pub struct Condition {
    pub name: &'static str,
    pub failure: Option<Failure>,
}

/// One way in which a team falls short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Failure {
    Incomplete {
        tasks: Vec<TaskId>,
    },
    BelowThreshold {
        tasks: Vec<TaskId>,
    },
    Unanswered {
        messages: Vec<(MessageId, Handle)>,
    },
    Stopped {
        tasks: Vec<TaskId>,
    },
    AtLoopLimit {
        tasks: Vec<TaskId>,
    },
    LowMean {
        mean: u32,
        bar: u32,
    },
    /// A sentence in a journal from before failures had kinds.
    #[serde(untagged)]
    Words(String),
}

/// Every condition, met or not.
pub fn conditions(team: &Team) -> Vec<Condition> {
    let those = |at_fault: &dyn Fn(&Task) -> bool| {
        let ids: Vec<_> =
            team.tasks.iter().filter(|task| at_fault(task)).map(|task| task.id().clone()).collect();
        (!ids.is_empty()).then_some(ids)
    };
    let counted = |task: &Task| task.status != Status::Deferred;
    let low = those(&|task| counted(task) && task.score.is_some_and(|score| score < team.threshold(task)));
    let stopped = those(&|task| matches!(task.status, Status::Blocked | Status::Locked));
    let looping = those(&|task| counted(task) && task.loops >= team.charter.limits.loops);
    let messages: Vec<_> =
        team.actions.iter().map(|open| (open.message.clone(), open.from.handle.clone())).collect();
    let low_mean = mean(team).zip(highest_threshold(team)).filter(|(mean, bar)| mean < bar);
    [
        ("tasks-complete", those(&|task| !task.status.is_done()).map(|tasks| Failure::Incomplete { tasks })),
        ("scores-meet-thresholds", low.map(|tasks| Failure::BelowThreshold { tasks })),
        ("no-open-actions", (!messages.is_empty()).then_some(Failure::Unanswered { messages })),
        ("nothing-blocked", stopped.map(|tasks| Failure::Stopped { tasks })),
        ("within-loop-limit", looping.map(|tasks| Failure::AtLoopLimit { tasks })),
        ("mean-score", low_mean.map(|(mean, bar)| Failure::LowMean { mean, bar })),
    ]
    .map(|(name, failure)| Condition { name, failure })
    .into()
}

/// How the team falls short; nothing, if it may end cleanly.
pub fn failures(team: &Team) -> Vec<Failure> {
    conditions(team).into_iter().filter_map(|condition| condition.failure).collect()
}

/// The mean of the scores, rounded down. Deferred tasks are not scored.
pub fn mean(team: &Team) -> Option<u32> {
    let (sum, count) = scored(team).fold((0, 0), |(sum, count), (_, score)| (sum + score, count + 1));
    u32::checked_div(sum, count)
}

/// The complete tasks whose scores keep the gate shut.
pub(in crate::team) fn at_fault(team: &Team) -> Vec<&Task> {
    let shared_bar = highest_threshold(team).filter(|bar| mean(team).is_some_and(|mean| mean < *bar));
    let low = |(task, score): &(&Task, u32)| {
        task.status == Status::Complete && *score < shared_bar.unwrap_or_else(|| team.threshold(task))
    };
    scored(team).filter(low).map(|(task, _)| task).collect()
}

fn scored(team: &Team) -> impl Iterator<Item = (&Task, u32)> {
    team.tasks
        .iter()
        .filter(|task| task.status != Status::Deferred)
        .filter_map(|task| Some((task, task.score?)))
}

fn highest_threshold(team: &Team) -> Option<u32> {
    scored(team).map(|(task, _)| team.threshold(task)).max()
}
