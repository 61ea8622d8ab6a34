//! Forming a team, and who sits in it.

use super::conditions::require_text;
use super::context::{Decision, RuleContext};
use super::{definition, staging};
use crate::team::{Charter, Event, Preset, Refusal, Role, Seat, SeatName, TaskSpec, Team, TeamId, require};
use crate::unit::Party;

const MIN_SEATS: usize = 2;
const MAX_SEATS: usize = 512;
/// More members than this are hard to lead by hand.
pub const MANY: usize = 4;

/// Seats for `members`, and vacant ones up to the counts in `roles`.
pub fn seating(members: Vec<(Party, Role, bool)>, roles: &[(Role, usize)]) -> Vec<Seat> {
    let mut seats = Vec::new();
    for (unit, role, manager) in members {
        seats.push(Seat { unit: Some(unit), manager, ..vacant(&seats, role) });
    }
    // A plan that names developers and no reviewer still has its work reviewed.
    let reviewer = (!roles.is_empty()).then_some((Role::Reviewer, 1));
    for (role, count) in roles.iter().copied().chain(reviewer) {
        while seats.iter().filter(|seat| seat.role == role).count() < count && seats.len() <= MAX_SEATS {
            seats.push(vacant(&seats, role));
        }
    }
    seats
}

/// The vacant seats that bring each role of `seats` up to the count that is `wanted`.
pub fn more_seats(seats: &[Seat], wanted: impl Fn(&Role) -> usize) -> Vec<Seat> {
    let mut all = seats.to_vec();
    for role in <Role as crate::base::name::Word>::ALL {
        while all.iter().filter(|seat| seat.role == *role).count() < wanted(role) && all.len() < MAX_SEATS {
            all.push(vacant(&all, *role));
        }
    }
    all.split_off(seats.len())
}

fn vacant(seats: &[Seat], role: Role) -> Seat {
    Seat {
        name: SeatName::new(role, seats.iter().filter(|seat| seat.role == role).count() + 1),
        role,
        unit: None,
        manager: false,
    }
}

pub(super) fn form(ctx: RuleContext, charter: &Charter, seats: &[Seat], tasks: &[TaskSpec]) -> Decision {
    require(ctx.team.seats.is_empty() && charter.orchestrator == *ctx.by, || Refusal::FormedAlready)?;
    require_text(&charter.mission, "mission")?;
    for check in &charter.checks {
        require_text(check, "check")?;
    }
    require((MIN_SEATS..=MAX_SEATS).contains(&seats.len()), || Refusal::SeatCount {
        seats: seats.len(),
        least: MIN_SEATS,
        most: MAX_SEATS,
    })?;
    let mut team = Team::new(charter.clone());
    for seat in seats {
        seat.unit.as_ref().map_or(Ok(()), |unit| may_sit(&team, unit, seat.role))?;
        team.seats.push(seat.clone());
    }
    let has = |role| seats.iter().any(|seat| seat.role == role);
    require(charter.preset != Some(Preset::Build) || (has(Role::Developer) && has(Role::Reviewer)), || {
        Refusal::PresetUnstaffed
    })?;
    let seated = seats.iter().map(|seat| Event::Seated { seat: seat.clone(), after: None });
    let added = definition::add(&team, tasks, false)?;
    if charter.governed.is_some() {
        for event in added.iter() {
            team.apply(event.clone());
        }
    }
    let formed = [Event::Formed(Box::new(charter.clone()))].into_iter().chain(seated);
    Ok(formed.chain(added).chain(staging::admit(&team)?).collect())
}

/// Puts `unit` in a seat of that role which is vacant or whose holder has exited, or else a new one.
pub(super) fn enroll(
    ctx: RuleContext,
    unit: &Party,
    role: Role,
    manager: bool,
    gone: &[SeatName],
) -> Decision {
    let team = ctx.team;
    ctx.orchestrator("enroll")?;
    if let Some(own) = team.seat_of(&unit.id).filter(|own| own.role == role && manager && !own.manager) {
        return Ok(vec![Event::Seated { seat: Seat { manager, ..own.clone() }, after: None }]);
    }
    may_sit(team, unit, role)?;
    let free = team
        .seats
        .iter()
        .find(|seat| seat.role == role && (seat.unit.is_none() || gone.contains(&seat.name)));
    require(free.is_some() || team.seats.len() < MAX_SEATS, || Refusal::NoFreeSeat { most: MAX_SEATS })?;
    let before = free.cloned().unwrap_or_else(|| vacant(&team.seats, role));
    Ok(vec![Event::Seated {
        seat: Seat { unit: Some(unit.clone()), manager, ..before.clone() },
        after: before.unit,
    }])
}

pub(super) fn delegate(ctx: RuleContext, child: &TeamId, open: &[TeamId]) -> Decision {
    let seat = ctx.member("form a sub-team")?;
    require(seat.manager, || Refusal::NotManager {
        unit: ctx.by.handle.clone(),
        team: ctx.team.id().clone(),
    })?;
    match ctx.team.children.iter().find(|(manager, earlier)| *manager == seat.name && open.contains(earlier))
    {
        Some((_, earlier)) => {
            Err(Refusal::SecondSubTeam { unit: ctx.by.handle.clone(), first: earlier.clone() })
        }
        None => Ok(vec![Event::Delegated { seat: seat.name.clone(), child: child.clone() }]),
    }
}

fn may_sit(team: &Team, unit: &Party, role: Role) -> Result<(), Refusal> {
    let (charter, handle) = (&team.charter, &unit.handle);
    require(unit.id != charter.orchestrator.id, || Refusal::OrchestratorSeated { unit: handle.clone() })?;
    require(team.seat_of(&unit.id).is_none(), || Refusal::SeatedTwice { unit: handle.clone() })?;
    let judges = matches!(role, Role::Reviewer | Role::Tester);
    require(!judges || unit.id != charter.lead.id, || Refusal::LeadJudges { unit: handle.clone(), role })
}
