//! The order that starts one turn, as it is drawn up on the machine where that turn runs.

use std::path::Path;

use super::branch_of;
use super::brief::{self, Inheritance};
use super::hosts::protocol::Launching;
use crate::fleet::FleetError;
use crate::git::Checkout;
use crate::hub::Hub;
use crate::mux::{Mux, Placement};
use crate::ship::launch::{Assignment, Launch};
use crate::ship::run_spec::RunSpec;
use crate::ship::spawn::{Order, Place};
use crate::ship::time_limit::TimeLimit;
use crate::ship::workplace::{ForRun, WorktreeRequest};
use crate::team::{Duty, Posting, Task, Team};
use crate::unit::Roster;

/// What a turn runs, and where.
pub struct Means {
    pub spec: RunSpec,
    pub run: ForRun,
    pub mux: Mux,
    pub time_limit: TimeLimit,
}

impl Means {
    /// As much of it as means anything on another machine.
    pub(super) fn launching(self, posting: &Posting) -> Launching {
        let Self { spec, run: ForRun { setup, pool, .. }, time_limit, .. } = self;
        Launching { ship: posting.ship.id.clone(), turn: posting.turn, spec, setup, pool, time_limit }
    }

    /// A developer starts from the target as it is now, and a reviewer from the commit that it judges.
    pub fn order(
        self,
        hub: &Hub,
        team: &Team,
        task: &Task,
        posting: &Posting,
        beacon: &Path,
    ) -> Result<Order, FleetError> {
        let role = team.role_at(posting);
        let (commission, repository) = team
            .commission
            .as_ref()
            .zip(team.charter.repository.clone())
            .ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
        let mut request = WorktreeRequest {
            branch: Some(branch_of(&posting.ship.handle)),
            base: Some(commission.target_of(task.id())),
            path: None,
            run: Some(self.run),
        };
        if posting.duty != Duty::Develop {
            request.base = task.submission.as_ref().map(|work| work.commit.to_string()).or(request.base);
            if posting.turn > 1 {
                request.branch = request.branch.map(|branch| format!("{branch}-{}", posting.turn));
            }
        }
        let variables = [
            ("LEGION_TEAM", team.id().to_string()),
            ("LEGION_TASK", task.id().to_string()),
            ("LEGION_ROLE", role.to_string()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
        let assignment = Some(Assignment {
            turn: posting.turn,
            variables,
            resume: posting.resumes(),
            beacon: beacon.to_owned(),
            time_limit: Some(self.time_limit),
        });
        Ok(Order {
            spawner: team.charter.orchestrator.clone(),
            handle: Some(posting.ship.handle.clone()),
            spec: self.spec,
            launch: Launch::new(self.mux, Placement::Tab, assignment),
            brief: Some(brief::write(
                team,
                commission,
                task,
                posting,
                &Self::inheritance(hub, &commission.target_of(task.id()), posting),
            )),
            place: Place::Worktree(repository, request),
            grants: Vec::new(),
            posture: Default::default(),
        })
    }

    /// What another runner has left in the worktree that this turn takes over.
    fn inheritance(hub: &Hub, target: &str, posting: &Posting) -> Option<Inheritance> {
        let from = posting.took_over_from.clone()?;
        let unit = Roster::of(hub).get(&posting.ship.id).ok()??;
        let checkout = Checkout::open(&unit.own_worktree()?.0.root)?;
        let (head, target) = (checkout.resolve("HEAD").ok()??, checkout.branch_tip(target).ok()??);
        let commits =
            checkout.log(&head, &[&target]).ok()?.iter().map(|each| each.subject().to_owned()).collect();
        let uncommitted = checkout.changes().ok()?.into_iter().map(|change| change.path()).collect();
        (posting.duty == Duty::Develop).then_some(Inheritance { from: from.vendor, commits, uncommitted })
    }
}
