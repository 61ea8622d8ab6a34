//! A question put to the rules, and what any rule may need of its team.

use crate::base::name::nearest;
use crate::base::time::Time;
use crate::team::governance::Governance;
use crate::team::{Command, Event, Refusal, Task, TaskId, Team, require};
use crate::unit::Party;

pub(super) type Decision = Result<Vec<Event>, Refusal>;

/// [`super::decide`], for a rule that stands for another command.
pub(super) type Decide = fn(RuleContext, &Command) -> Decision;

/// Who is asking which team, and when.
#[derive(Clone, Copy)]
pub struct RuleContext<'a> {
    pub team: &'a Team,
    pub by: &'a Party,
    pub at: Time,
}

impl<'a> RuleContext<'a> {
    /// The task of that id, in any letter case, or the only one that begins so.
    pub fn task(self, id: &TaskId) -> Result<&'a Task, Refusal> {
        self.team.named_task(id).map_err(|begun| {
            if !begun.is_empty() {
                return Refusal::AmbiguousTask {
                    name: id.clone(),
                    tasks: begun.into_iter().cloned().collect(),
                };
            }
            let near = nearest(id.as_str(), self.team.tasks.iter().map(|task| task.id().as_str()));
            Refusal::UnknownTask { team: self.team.id().clone(), task: id.clone(), near }
        })
    }

    /// The team's governed run.
    pub fn run(self) -> Result<&'a Governance, Refusal> {
        self.team.governance.as_ref().ok_or_else(|| Refusal::NotGoverned { team: self.team.id().clone() })
    }

    /// Refuses once the team has ended.
    pub fn unfinished(self) -> Result<(), Refusal> {
        require(self.team.ended.is_none(), || Refusal::Ended {
            team: self.team.id().clone(),
            status: self.team.status(),
        })
    }

    /// Refuses while the team is paused, too.
    pub fn running(self) -> Result<(), Refusal> {
        self.unfinished()?;
        self.team
            .paused
            .clone()
            .map_or(Ok(()), |why| Err(Refusal::Paused { team: self.team.id().clone(), why }))
    }
}
