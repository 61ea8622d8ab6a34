//! Whose turn it is: the seats that may work on a task, judge it, or hear of its faults.

use std::collections::HashSet;

use crate::team::findings::Origin;
use crate::team::{Duty, Preset, Role, Seat, SeatName, Status, Task, Team};
use crate::unit::Party;

/// The seats in which `duty` may be done for `task`.
pub fn seats_for<'t>(team: &'t Team, task: &Task, duty: Duty) -> Vec<&'t Seat> {
    let of_role = |role| team.seats.iter().filter(|seat| seat.role == role).collect();
    match duty {
        // A scored seat answers for its own work, so the rework stays with it.
        Duty::Develop => match team.owner(task) {
            Some(owner) if team.governance.is_some() => vec![owner],
            _ => team.seats.iter().filter(|seat| task.is_for(seat)).collect(),
        },
        Duty::Review if team.governance.is_some() => of_role(Role::Reviewer),
        Duty::Review => reviewers(team, task),
        Duty::WriteTests | Duty::Test => of_role(Role::Tester),
        Duty::Inspect => of_role(Role::Inspector),
    }
}

/// Offers each of `wanted`, in order, the first seat for it that is not `taken`. `start` says whether it took the seat.
/// No two new tasks start on the same files. Returns the tasks that started.
pub fn fill<'t>(
    team: &'t Team,
    wanted: impl Iterator<Item = (&'t Task, Duty)>,
    mut taken: HashSet<&'t SeatName>,
    mut start: impl FnMut(&'t Task, Duty, &'t Seat) -> bool,
) -> Vec<&'t Task> {
    let mut started: Vec<&Task> = Vec::new();
    // Once a new task has found no seat, neither will any other with the same assignee and duty.
    let mut seatless = Vec::new();
    for (task, duty) in wanted {
        let is_new = task.status == Status::Pending;
        if is_new
            && (seatless.contains(&(&task.spec.assigned_to, duty))
                || started.iter().any(|other| task.overlaps(other)))
        {
            continue;
        }
        match seats_for(team, task, duty).into_iter().find(|seat| !taken.contains(&seat.name)) {
            Some(seat) if start(task, duty, seat) => {
                taken.insert(&seat.name);
                started.push(task);
            }
            None if is_new => seatless.push((&task.spec.assigned_to, duty)),
            _ => {}
        }
    }
    started
}

/// The seats that may review `task`; the first is the one that is asked to.
pub fn reviewers<'t>(team: &'t Team, task: &Task) -> Vec<&'t Seat> {
    let wrote = |seat: &Seat, task: &Task| {
        task.owner.as_ref() == Some(&seat.name) || task.authors.iter().any(|author| seat.is_held_by(author))
    };
    let owner = team.seats.iter().position(|seat| task.owner.as_ref() == Some(&seat.name));
    // Starting after the owner makes a ring of a planning team.
    let ring = team.seats.iter().cycle().skip(owner.map_or(0, |at| at + 1)).take(team.seats.len());
    let mut others: Vec<&Seat> = ring.filter(|seat| !wrote(seat, task)).collect();
    if task.id().is_final() && others.iter().any(|seat| !team.work().any(|other| wrote(seat, other))) {
        others.retain(|seat| !team.work().any(|other| wrote(seat, other)));
    }
    if team.charter.preset == Some(Preset::Planning) {
        return if task.id().is_final() { others } else { others.into_iter().take(1).collect() };
    }
    // Only where no reviewer can take it does it fall to the others.
    let rank = |seat: &Seat| (seat.role != Role::Reviewer, seat.role == Role::Developer);
    let best = others.iter().map(|seat| rank(seat)).min();
    others.retain(|seat| Some(rank(seat)) == best);
    // Each developer is paired with one of them.
    let pair = owner.and_then(|at| at.checked_rem(others.len())).unwrap_or(0);
    others.rotate_left(pair);
    others
}

/// Who hears of a finding with this origin.
pub fn route<'t>(team: &'t Team, task: &'t Task, origin: Origin) -> Option<&'t Party> {
    match origin {
        Origin::Code => task.owner.as_ref().map_or(Some(&team.charter.lead), |_| team.worker(task)),
        Origin::Spec => Some(&team.charter.lead),
        Origin::Intent => Some(&team.charter.orchestrator),
        Origin::Defer => None,
    }
}
