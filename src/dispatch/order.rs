//! The order that starts one turn, as it is drawn up on the machine where that turn runs.

use std::path::Path;

use super::branch_of;
use super::situation::Situation;
use crate::harness::Harness;
use crate::hub::Hub;
use crate::land::FleetError;
use crate::mux::{Mux, Placement};
use crate::remote::protocol::Launching;
use crate::ship::launch::{Launch, TurnInfo};
use crate::ship::run_spec::RunSpec;
use crate::ship::spawn::{Order, Place};
use crate::ship::time_limit::TimeLimit;
use crate::ship::workplace::{ForRun, WorktreeRequest};
use crate::team::text::brief::Brief;
use crate::team::{Assignment, Duty, Task, Team};
use crate::unit::Roster;

/// What a turn runs, and where.
pub struct LaunchPlan {
    pub spec: RunSpec,
    pub run: ForRun,
    pub mux: Mux,
    pub time_limit: TimeLimit,
}

impl LaunchPlan {
    /// As much of it as means anything on another machine.
    pub(super) fn launching(self, assignment: &Assignment) -> Launching {
        let Self { spec, run: ForRun { setup, pool, .. }, time_limit, .. } = self;
        Launching { ship: assignment.ship.id.clone(), turn: assignment.turn, spec, setup, pool, time_limit }
    }

    /// A developer starts from the target as it is now, and a reviewer from the commit that it judges.
    pub fn order(
        self,
        hub: &Hub,
        team: &Team,
        task: &Task,
        assignment: &Assignment,
        wake_file: &Path,
    ) -> Result<Order, FleetError> {
        let role = team.role_at(assignment);
        let (run_config, repository) = team
            .run_config
            .as_ref()
            .zip(team.charter.repository.clone())
            .ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
        let is_an_agent = self.spec.harness != Harness::Shell;
        let situation =
            Situation::prepare(Roster::of(hub), team, task, assignment, is_an_agent).unwrap_or_default();
        let brief = Brief {
            team,
            run_config,
            task,
            assignment,
            situation,
            bounds: self.spec.bounds(),
            setup: self.run.setup.commands.clone(),
        };
        let mut request = WorktreeRequest {
            branch: Some(branch_of(&assignment.ship.handle)),
            base: Some(run_config.target_of(task.id())),
            path: None,
            run: Some(self.run),
        };
        if assignment.duty != Duty::Develop {
            request.base = task.submission.as_ref().map(|work| work.commit.to_string()).or(request.base);
            if assignment.turn > 1 {
                request.branch = request.branch.map(|branch| format!("{branch}-{}", assignment.turn));
            }
        }
        let variables = [
            ("LEGION_TEAM", team.id().to_string()),
            ("LEGION_TASK", task.id().to_string()),
            ("LEGION_ROLE", role.to_string()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
        let turn_info = Some(TurnInfo {
            turn: assignment.turn,
            variables,
            news: if is_an_agent && assignment.resumes() { brief.news() } else { String::new() },
            resume: assignment.resumes(),
            wake_file: wake_file.to_owned(),
            time_limit: Some(self.time_limit),
        });
        Ok(Order {
            spawner: team.charter.orchestrator.clone(),
            handle: Some(assignment.ship.handle.clone()),
            spec: self.spec,
            launch: Launch::new(self.mux, Placement::Tab, turn_info),
            brief: Some(brief.write()),
            place: Place::Worktree(repository, Box::new(request)),
            grants: Vec::new(),
            posture: Default::default(),
        })
    }
}
