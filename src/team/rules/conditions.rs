//! What many rules require of a task or a text.

use crate::team::{Duty, Refusal, Status, Task, Team, require};

/// Refuses unless `task` is in one of `allowed`.
pub(super) fn expect(task: &Task, allowed: &[Status], action: &'static str) -> Result<(), Refusal> {
    require(allowed.contains(&task.status), || {
        let (status, why, task) = (task.status, task.reason.clone().map(Box::new), task.id().clone());
        match status {
            Status::Locked => Refusal::Locked { task, action, why },
            _ => Refusal::WrongStatus { task, action, status, why },
        }
    })
}

/// Refuses text that says nothing, or more than a line of the journal should.
pub(super) fn require_text(text: &str, what: &'static str) -> Result<(), Refusal> {
    const MAX: usize = 64 << 10;
    require(!text.trim().is_empty(), || Refusal::Empty { what })?;
    require(text.len() <= MAX, || Refusal::TooLong { what, bytes: MAX })
}

/// Refuses `duty` for a task that the open wave of a governed run does not hold.
pub(super) fn require_open(team: &Team, task: &Task, duty: Duty) -> Result<(), Refusal> {
    require(team.is_open_for(task, Some(duty)), || {
        match team.governance.as_ref().filter(|run| run.open).and_then(|run| run.wave.clone()) {
            Some(wave) => Refusal::OtherWave { duty, task: task.id().clone(), wave },
            None => Refusal::NoWave { duty, task: task.id().clone() },
        }
    })
}

/// Refuses a task that cannot be started now.
pub(super) fn require_ready(team: &Team, task: &Task) -> Result<(), Refusal> {
    expect(task, &[Status::Pending], "claimed")?;
    require_open(team, task, Duty::Develop)?;
    team.obstacle(task)
        .map_or(Ok(()), |obstacle| Err(Refusal::NotReady { task: task.id().clone(), obstacle }))
}

/// Refuses to judge a submission whose flags are not all known yet.
pub(super) fn require_tried(task: &Task) -> Result<(), Refusal> {
    require(!task.is_untried(), || Refusal::Untried { task: task.id().clone() })
}
