//! Who may do what. The Council has every orchestrator's powers, and the orchestrator the lead's.

use super::context::RuleContext;
use crate::team::{Duty, Refusal, Role, Seat, Task, require};

impl<'a> RuleContext<'a> {
    /// Whether the caller has the orchestrator's powers.
    pub fn is_orchestrator(self) -> bool {
        self.by.id.is_council() || self.by.id == self.team.charter.orchestrator.id
    }

    /// Whether the caller has the lead's powers.
    pub fn is_lead(self) -> bool {
        self.is_orchestrator() || self.by.id == self.team.charter.lead.id
    }

    /// Whether the caller is the one at work on `task`.
    pub fn owns(self, task: &Task) -> bool {
        self.team.worker(task).is_some_and(|worker| worker.id == self.by.id)
    }

    /// Whether the caller may see what was submitted for `task`.
    pub fn sees_work(self, task: &Task) -> bool {
        let blind = self.team.is_sealed()
            || (self.team.governance.is_some()
                && matches!(self.role(), Some(Role::Developer | Role::Tester)));
        // A tester may read its own verdict.
        let judged = task.review.as_ref().is_some_and(|review| review.by.id == self.by.id);
        !blind
            || judged
            || self.role().is_none()
            || task.authors.contains(&self.by.id)
            || self.team.ended.is_some()
    }

    /// In a governed run the scored see their own work and their own score, and not the whole.
    pub fn overseer(self, what: &'static str) -> Result<(), Refusal> {
        self.insider()?;
        let scored = self.role().filter(|role| {
            self.team.governance.is_some() && self.team.ended.is_none() && *role != Role::Inspector
        });
        scored.map_or(Ok(()), |role| Err(Refusal::NotForRole { what, role }))
    }

    /// A ship keeps its role after its seat has gone to another.
    pub fn seat(self) -> Option<&'a Seat> {
        let assigned =
            self.team.assignment_of(&self.by.id).and_then(|(_, assignment)| self.team.seat(&assignment.seat));
        assigned.or_else(|| self.team.seat_of(&self.by.id))
    }

    fn role(self) -> Option<Role> {
        self.seat().map(|seat| seat.role)
    }

    /// Reading the team's tasks and handoffs.
    pub fn insider(self) -> Result<(), Refusal> {
        let charter = &self.team.charter;
        require(self.by.id.is_council() || self.team.includes(&self.by.id), || Refusal::Outsider {
            unit: self.by.handle.clone(),
            team: charter.id.clone(),
            orchestrator: charter.orchestrator.handle.clone(),
        })
    }

    /// Refuses `action` to all but the orchestrator.
    pub fn orchestrator(self, action: &'static str) -> Result<(), Refusal> {
        require(self.is_orchestrator(), || Refusal::NotOrchestrator {
            orchestrator: self.team.charter.orchestrator.handle.clone(),
            action,
        })
    }

    pub(super) fn lead(self, action: &'static str) -> Result<(), Refusal> {
        require(self.is_lead(), || Refusal::NotLead { lead: self.team.charter.lead.handle.clone(), action })
    }

    pub(super) fn member(self, action: &'static str) -> Result<&'a Seat, Refusal> {
        let outsider =
            || Refusal::NoSeat { unit: self.by.handle.clone(), team: self.team.id().clone(), action };
        self.team.seat_of(&self.by.id).ok_or_else(outsider)
    }

    pub(super) fn owner(self, task: &Task, action: &'static str) -> Result<(), Refusal> {
        require(self.owns(task), || Refusal::NotOwner {
            task: task.id().clone(),
            owner: self.team.owner_label(task).map(str::to_owned),
            unit: self.by.handle.clone(),
            action,
        })
    }

    pub(super) fn owner_or_lead(self, task: &Task, action: &'static str) -> Result<(), Refusal> {
        if self.is_lead() { Ok(()) } else { self.owner(task, action) }
    }

    /// Refuses one of the dispatcher's ships all but the duty that it was sent for.
    pub(super) fn assigned(self, task: &Task, duty: Duty) -> Result<(), Refusal> {
        let Some((own, assignment)) = self.team.assignment_of(&self.by.id) else { return Ok(()) };
        require(own.id() == task.id() && assignment.duty == duty, || Refusal::OtherDuty {
            unit: self.by.handle.clone(),
            duty: assignment.duty,
            task: own.id().clone(),
        })
    }

    /// Refuses a ship what would start its task afresh, and so win it more retries.
    pub(super) fn no_ship(self, action: &'static str) -> Result<(), Refusal> {
        require(self.team.assignment_of(&self.by.id).is_none(), || Refusal::NotForShips { action })
    }
}
