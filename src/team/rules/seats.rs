//! Whose turn it is: the seats that may work on a task, judge it, or hear of its faults.

use crate::team::findings::Origin;
use crate::team::{Assignee, Duty, Preset, Role, Seat, Task, Team};
use crate::unit::Party;

/// The seats in which `duty` may be done for `task`.
pub fn seats_for<'t>(team: &'t Team, task: &Task, duty: Duty) -> Vec<&'t Seat> {
    let of_role = |role| team.seats.iter().filter(|seat| seat.role == role).collect();
    match duty {
        // A scored seat answers for its own work, so the rework stays with it.
        Duty::Develop => match team.owner(task) {
            Some(owner) if team.governance.is_some() => vec![owner],
            _ => team.seats.iter().filter(|seat| is_for(task, seat)).collect(),
        },
        Duty::Review if team.governance.is_some() => of_role(Role::Reviewer),
        Duty::Review => reviewers(team, task),
        Duty::Test => of_role(Role::Tester),
        Duty::Inspect => of_role(Role::Inspector),
    }
}

/// Whether `task` is assigned to `seat` or to its role.
pub fn is_for(task: &Task, seat: &Seat) -> bool {
    match &task.spec.assigned_to {
        Some(Assignee::Role(role)) => *role == seat.role,
        Some(Assignee::Seat(name)) => *name == seat.name,
        None => false,
    }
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
