//! The team gate: what must hold for a team to end cleanly.

use super::{Status, Task, TaskId, Team};
use crate::base::text::some;

/// One condition, and how the team falls short of it if it does.
pub struct Condition {
    pub name: &'static str,
    pub failure: Option<String>,
}

pub fn conditions(team: &Team) -> Vec<Condition> {
    let those = |name, what: &str, at_fault: &dyn Fn(&Task) -> bool| {
        let ids: Vec<&TaskId> = team.tasks.iter().filter(|task| at_fault(task)).map(Task::id).collect();
        Condition { name, failure: (!ids.is_empty()).then(|| format!("{what}: {}", some(&ids, 10))) }
    };
    let counted = |task: &Task| task.status != Status::Deferred;
    let open: Vec<String> =
        team.actions.iter().map(|action| format!("{} from {}", action.message, action.from.handle)).collect();
    let low_mean = mean(team).zip(highest_threshold(team)).filter(|(mean, bar)| mean < bar);
    vec![
        those("tasks-complete", "not complete", &|task| !task.status.is_done()),
        those("scores-meet-thresholds", "below their threshold", &|task| {
            counted(task) && task.score.is_some_and(|score| score < team.threshold(task))
        }),
        Condition {
            name: "no-open-actions",
            failure: (!open.is_empty()).then(|| format!("unanswered: {}", some(&open, 10))),
        },
        those("nothing-blocked", "blocked or locked", &|task| {
            matches!(task.status, Status::Blocked | Status::Locked)
        }),
        those("within-loop-limit", "at the loop limit", &|task| {
            counted(task) && task.loops >= team.charter.limits.loops
        }),
        Condition {
            name: "mean-score",
            failure: low_mean.map(|(mean, bar)| format!("the mean score is {mean}, below {bar}")),
        },
    ]
}

pub fn failures(team: &Team) -> Vec<String> {
    conditions(team).into_iter().filter_map(|condition| condition.failure).collect()
}

/// The mean of the scores, rounded down. Deferred tasks are not scored.
pub fn mean(team: &Team) -> Option<u32> {
    let (sum, count) = scored(team).fold((0, 0), |(sum, count), (_, score)| (sum + score, count + 1));
    u32::checked_div(sum, count)
}

/// The complete tasks whose scores keep the gate shut.
pub(super) fn at_fault(team: &Team) -> Vec<&Task> {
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
