//! Turning a posting into a running ship.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::brief;
use crate::fleet::FleetError;
use crate::harness::Harness;
use crate::harness::agent::{self, Agent};
use crate::hub::Hub;
use crate::hub::settings::Settings;
use crate::mux::{Mux, Placement};
use crate::ship::latitude;
use crate::ship::launch::{Assignment, Launch};
use crate::ship::run_spec::RunSpec;
use crate::ship::spawn::{Order, Place};
use crate::ship::workplace::{ForRun, WorktreeRequest};
use crate::team::rules::seats;
use crate::team::{Commission, Crew, Duty, Posting, Role, Task, Team};
use crate::unit::Handle;
use crate::worktree::{Project, Setup};

/// What is spawned for each role, and from where.
pub struct Spawner {
    pub repository: PathBuf,
    pub project: Project,
    /// The name under which the run keeps worktrees warm, if it does.
    pub pool: Option<String>,
    specs: HashMap<Role, RunSpec>,
}

impl Spawner {
    /// Fails if any work that is left has nobody to do it, or a harness is missing.
    pub fn new(hub: &Hub, team: &Team, mux: Mux) -> Result<Self, FleetError> {
        let (Some(repository), Some(project)) = (team.charter.repository.clone(), team.charter.project())
        else {
            return Err(FleetError::NoRepository(team.id().clone()));
        };
        if project.open().is_err() {
            return Err(FleetError::Moved { team: team.id().clone(), from: repository });
        }
        let mut specs = HashMap::new();
        if team.ended.is_some() {
            return Ok(Self { repository, project, pool: None, specs });
        }
        let settings = Settings::load(hub, Some(&project.checkout))?;
        let crews = team.seats.iter().filter_map(|seat| Some((seat.role, team.crew(seat.role)?)));
        for (role, crew) in crews {
            let spec = run_spec(team, crew, role, &project.checkout, &settings)?;
            spec.check(mux, true).map_err(|source| FleetError::BadCrew { role, source })?;
            specs.insert(role, spec);
        }
        for task in team.work().filter(|task| !task.status.is_done()) {
            let staffed = |seat: &&crate::team::Seat| seat.unit.is_some() || specs.contains_key(&seat.role);
            if let Some(crate::team::Assignee::Role(role)) = task.spec.assigned_to
                && !seats::seats_for(team, task, Duty::Develop).iter().any(staffed)
            {
                return Err(FleetError::NoCrew { task: task.id().clone(), role });
            }
        }
        Ok(Self { repository, project, pool: None, specs })
    }

    /// All that may be run, with the role that each is for.
    pub fn specs(&self) -> Vec<(Role, &RunSpec)> {
        self.specs.iter().map(|(role, spec)| (*role, spec)).collect()
    }

    /// What is run for `role`.
    pub fn spec(&self, role: Role) -> Option<&RunSpec> {
        self.specs.get(&role)
    }

    /// A developer starts from the target as it is now, and a reviewer from the commit that it judges.
    pub(super) fn order(
        &self,
        hub: &Hub,
        team: &Team,
        task: &Task,
        posting: &Posting,
        beacon: &Path,
    ) -> Result<Order, FleetError> {
        let role = team.seat(&posting.seat).map_or(Role::Developer, |seat| seat.role);
        let (Some(commission), Some(spec)) = (&team.commission, self.spec(role)) else {
            return Err(FleetError::NoCrew { task: task.id().clone(), role });
        };
        let mut request = WorktreeRequest {
            branch: Some(branch_of(&posting.ship.handle)),
            base: Some(commission.target.clone()),
            path: None,
            run: Some(self.for_run(hub, team, commission)?),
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
            resume: posting
                .setback
                .as_ref()
                .is_some_and(|last| matches!(last.why, crate::team::Cause::Limit { .. })),
            beacon: beacon.to_owned(),
        });
        Ok(Order {
            spawner: team.charter.orchestrator.clone(),
            handle: Some(posting.ship.handle.clone()),
            spec: spec.clone(),
            launch: Launch::new(commission.mux, Placement::Tab, assignment),
            brief: Some(brief::write(team, commission, task, posting)),
            place: Place::Worktree(self.repository.clone(), request),
            grants: Vec::new(),
        })
    }

    /// Set-up is as the target has it now, so that a task which has landed can add to it.
    fn for_run(&self, hub: &Hub, team: &Team, commission: &Commission) -> Result<ForRun, FleetError> {
        let source = self.project.open()?;
        let settings =
            self.project.settings_at(hub, &source, &crate::fleet::land::tip(&source, &commission.target)?)?;
        let timeout = std::time::Duration::from_secs(team.charter.limits.check_seconds);
        let setup = Setup { commands: team.charter.setup_after(&settings.setup), timeout };
        Ok(ForRun { project: self.project.clone(), setup, pool: self.pool.clone() })
    }
}

/// The branch that a ship is given.
pub(super) fn branch_of(ship: &Handle) -> String {
    format!("legion/{ship}")
}

fn run_spec(
    team: &Team,
    crew: &Crew,
    role: Role,
    checkout: &Path,
    settings: &Settings,
) -> Result<RunSpec, FleetError> {
    let mut spec = crew_spec(crew, role, team.crew(Role::Developer), checkout, settings)?;
    spec.programs =
        latitude::programs(team.charter.checks.iter().chain(team.work().flat_map(|task| team.checks(task))));
    spec.latitude.writable.extend(team.charter.writable.iter().cloned());
    Ok(spec)
}

/// What `crew` runs in `role`, whatever the team. One that names no harness has that of the `developers`.
pub fn crew_spec(
    crew: &Crew,
    role: Role,
    developers: Option<&Crew>,
    checkout: &Path,
    settings: &Settings,
) -> Result<RunSpec, FleetError> {
    let find = |name: &String| Agent::find(&checkout.join(agent::DIRECTORY), name);
    let agent = crew.agent.as_ref().map(find).transpose()?.unwrap_or_default();
    // A role that borrows the developers' harness does not borrow their persona.
    let instructions = if crew.role == role { agent.briefing() } else { None };
    let (mut harness, mut command) = (crew.harness.clone().or(agent.harness), crew.command.clone());
    if let (None, Some(developers)) = (&harness, developers) {
        harness.clone_from(&developers.harness);
        // An ACP agent that has no name is known only by its launch line.
        if harness == Some(Harness::Acp.into()) {
            command = command.or(developers.command.clone());
        }
    }
    let usual = RunSpec::named(&harness.unwrap_or(Harness::Shell.into()), command, settings)
        .map_err(|unknown| FleetError::BadCrew { role, source: unknown.into() })?;
    Ok(RunSpec {
        instructions,
        model: crew.model.clone().or(agent.model),
        effort: crew.effort.clone().or(agent.effort),
        allow: crew.allow.clone(),
        latitude: crew.latitude.clone(),
        extra: crew.args.clone(),
        ..usual
    })
}
