//! Who may do what. The Council has every orchestrator's powers, and the orchestrator the lead's.

use super::Ask;
use crate::team::{Refusal, Role, Rule, Seat, Task};

impl<'a> Ask<'a> {
    pub fn is_orchestrator(self) -> bool {
        self.by.id.is_council() || self.by.id == self.team.charter.orchestrator.id
    }

    pub fn is_lead(self) -> bool {
        self.is_orchestrator() || self.by.id == self.team.charter.lead.id
    }

    pub fn owns(self, task: &Task) -> bool {
        self.team.worker(task).is_some_and(|worker| worker.id == self.by.id)
    }

    /// Whether the caller may see what was submitted for `task`.
    pub fn sees_work(self, task: &Task) -> bool {
        let blind = self.team.is_sealed()
            || (self.team.run.is_some() && matches!(self.role(), Some(Role::Developer | Role::Tester)));
        // A tester may read its own verdict.
        let judged = task.review.as_ref().is_some_and(|review| review.by.id == self.by.id);
        !blind
            || judged
            || self.role().is_none()
            || task.authors.contains(&self.by.id)
            || self.team.ended.is_some()
    }

    /// In a governed run the scored see their own work and their own score, and not the whole.
    pub fn overseer(self, what: &str) -> Result<(), Refusal> {
        self.insider()?;
        let scored = self
            .role()
            .filter(|role| self.team.run.is_some() && self.team.ended.is_none() && *role != Role::Inspector);
        scored.map_or(Ok(()), |role| {
            Err(Rule::NotForRole.because(format!("in a governed run, {what} is not for a {role} to see")))
        })
    }

    /// A ship keeps its role after its seat has gone to another.
    pub fn seat(self) -> Option<&'a Seat> {
        let posted = self.team.posting_of(&self.by.id).and_then(|(_, posting)| self.team.seat(&posting.seat));
        posted.or_else(|| self.team.seat_of(&self.by.id))
    }

    fn role(self) -> Option<Role> {
        self.seat().map(|seat| seat.role)
    }

    /// Reading the team's tasks and handoffs.
    pub fn insider(self) -> Result<(), Refusal> {
        let charter = &self.team.charter;
        Rule::NotInTeam.unless(self.by.id.is_council() || self.team.includes(&self.by.id), || {
            format!(
                "{} is not in {}, whose orchestrator is {}",
                self.by.handle, charter.id, charter.orchestrator.handle
            )
        })
    }

    pub fn orchestrator(self, action: &str) -> Result<(), Refusal> {
        Rule::NotOrchestrator.unless(self.is_orchestrator(), || {
            format!("only the orchestrator, {}, may {action}", self.team.charter.orchestrator.handle)
        })
    }

    pub(super) fn lead(self, action: &str) -> Result<(), Refusal> {
        Rule::NotLead.unless(self.is_lead(), || {
            format!("only the lead, {}, may {action}", self.team.charter.lead.handle)
        })
    }

    pub(super) fn member(self, action: &str) -> Result<&'a Seat, Refusal> {
        let outsider = || {
            Rule::NotMember.because(format!(
                "{} has no seat in {}, so may not {action}",
                self.by.handle,
                self.team.id()
            ))
        };
        self.team.seat_of(&self.by.id).ok_or_else(outsider)
    }

    pub(super) fn owner(self, task: &Task, action: &str) -> Result<(), Refusal> {
        let whose = self.team.owner_label(task).unwrap_or("nobody");
        Rule::NotTaskOwner.unless(self.owns(task), || {
            format!("{} belongs to {whose}, so {} may not {action} it", task.id(), self.by.handle)
        })
    }

    pub(super) fn owner_or_lead(self, task: &Task, action: &str) -> Result<(), Refusal> {
        if self.is_lead() { Ok(()) } else { self.owner(task, action) }
    }
}
