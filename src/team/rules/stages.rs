//! Which wave is due. The order of the stages is stated here, and nowhere else.

use std::collections::HashSet;

use super::seats;
use crate::team::governance::{Stage, Wave};
use crate::team::{Status, Task, TaskId, Team};

/// The most dispatches that one rework adds (dev, review, test), and one fix cycle (fix, inspect).
pub const PER_REWORK: u32 = 3;
pub const PER_FIX_CYCLE: u32 = 2;

/// The phases that have tasks, in order.
pub fn phases(team: &Team) -> Vec<usize> {
    let phases: std::collections::BTreeSet<usize> = team.work().filter_map(|task| task.spec.phase).collect();
    phases.into_iter().collect()
}

/// The tasks of one phase.
pub fn tasks_of(team: &Team, phase: usize) -> impl Iterator<Item = &Task> {
    team.work().filter(move |task| task.spec.phase == Some(phase))
}

/// The first phase with work left; once there is none, the last.
pub fn current_phase(team: &Team) -> usize {
    let unfinished =
        team.work().filter(|task| !task.status.is_done()).filter_map(|task| task.spec.phase).min();
    unfinished.or(phases(team).pop()).unwrap_or(1)
}

/// The wave that comes after the latest. `None` if nothing is left that a wave could do.
pub fn due(team: &Team) -> Option<Wave> {
    use Stage::*;
    let order: &[Stage] = match team.governance.as_ref()?.stage() {
        _ if team
            .tasks
            .iter()
            .all(|task| task.status.is_done() || (task.id().is_final() && task.status == Status::Passed)) =>
        {
            &[]
        }
        Some(Dev) => &[Dev, Review, Test, Settle],
        Some(Review) => &[Review, Test, Settle],
        Some(Test) => &[Test, Settle],
        Some(Fix) => &[Fix, Inspect, Dev, Review, Test, Integrate],
        Some(Settle | Inspect | Integrate) | None => &[Inspect, Fix, Dev, Review, Test, Integrate],
    };
    let phase = current_phase(team);
    let mut waves =
        order.iter().map(|stage| Wave { phase, stage: *stage, tasks: seated(team, phase, *stage) });
    waves.find(|wave| wave.stage == Settle || !wave.tasks.is_empty())
}

/// Whether `task` is waiting for what `stage` does.
pub fn wants(team: &Team, task: &Task, stage: Stage) -> bool {
    match stage {
        Stage::Dev if task.status == Status::Pending => {
            !task.id().is_final() && team.obstacle(task).is_none()
        }
        Stage::Dev | Stage::Fix => {
            task.status == Status::InProgress && task.is_being_fixed() == (stage == Stage::Fix)
        }
        Stage::Review | Stage::Test | Stage::Inspect => task.duty() == stage.duty(),
        Stage::Settle => false,
        Stage::Integrate => task.status == Status::Passed && !task.id().is_final(),
    }
}

/// Whether a stage has begun and has more to do.
pub fn is_running(team: &Team) -> bool {
    let goes_on = |run: &crate::team::governance::Governance| {
        run.open || (run.stage().is_some() && due(team).map(|wave| wave.stage) == run.stage())
    };
    team.ended.is_none() && team.governance.as_ref().is_some_and(goes_on)
}

/// How many dispatches are left if nothing goes wrong. It plays [`due`] to the end, so it cannot
/// disagree with it.
pub fn clean_count(team: &Team) -> u32 {
    let (mut team, mut count) = (team.clone(), u32::from(team.work().count() >= 2));
    let someone = team.seats.first().map(|seat| seat.name.clone());
    while let Some(wave) = due(&team) {
        count += u32::from(wave.stage.duty().is_some());
        let status = match wave.stage {
            Stage::Dev | Stage::Fix => Status::InReview,
            Stage::Review => Status::InTest,
            Stage::Test | Stage::Inspect | Stage::Settle => Status::Passed,
            Stage::Integrate => Status::Complete,
        };
        for id in &wave.tasks {
            team.change(id, |task| (task.status, task.owner) = (status, someone.clone()));
        }
        if let Some(run) = &mut team.governance {
            run.wave = Some(wave.clone());
        }
    }
    count
}

/// The tasks that wait for `stage`, as many as there are seats for.
fn seated(team: &Team, phase: usize, stage: Stage) -> Vec<TaskId> {
    let in_phase = team.tasks.iter().filter(|task| task.spec.phase.is_none_or(|own| own == phase));
    let waiting = in_phase.filter(|task| wants(team, task, stage));
    let wave = match stage.duty() {
        Some(duty) => seats::fill(team, waiting.map(|task| (task, duty)), HashSet::new(), |_, _, _| true),
        None => waiting.collect(),
    };
    wave.into_iter().map(|task| task.id().clone()).collect()
}
