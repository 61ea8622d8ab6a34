//! What is run for each role.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::DispatchError;
use super::machine::Turn;
use crate::base::text::command_line;
use crate::git::Checkout;
use crate::harness::Harness;
use crate::harness::agent::{self, Agent};
use crate::hub::Hub;
use crate::hub::settings::Settings;
use crate::land;
use crate::mux::Mux;
use crate::ship::permissions;
use crate::ship::run_spec::RunSpec;
use crate::ship::time_limit::TimeLimit;
use crate::team::rules::seats;
use crate::team::{Assignment, Choice, Duty, Role, RoleConfig, Run, Runner, Task, Team};
use crate::workflow::WorkflowError;
use crate::worktree::Project;

/// What is spawned for each role, and from where.
pub struct Spawner {
    pub repository: PathBuf,
    pub project: Project,
    /// The name under which the run keeps worktrees warm, if it does.
    pub pool: Option<String>,
    /// Each role's own, and then its fallbacks.
    specs: HashMap<Role, Vec<RunSpec>>,
    mux: Mux,
}

impl Spawner {
    /// Fails if any work that is left has nobody to do it, or a harness is missing.
    pub fn new(hub: &Hub, team: &Team, mux: Mux) -> Result<Self, DispatchError> {
        let (Some(repository), Some(project)) = (team.charter.repository.clone(), team.charter.project())
        else {
            return Err(WorkflowError::NoRepository(team.id().clone()).into());
        };
        if project.open().is_err() {
            return Err(DispatchError::Moved { team: team.id().clone(), from: repository });
        }
        let mut specs = HashMap::new();
        if team.ended.is_some() {
            return Ok(Self { repository, project, pool: None, specs, mux });
        }
        let settings = Settings::load(hub, Some(&project.checkout))?;
        let roles: std::collections::BTreeSet<_> = team.seats.iter().map(|seat| seat.role).collect();
        let role_configs = roles.into_iter().filter_map(|role| Some((role, team.role_config(role)?)));
        for (role, role_config) in role_configs {
            let list = [role_config].into_iter().chain(&role_config.fallback);
            let list = list
                .map(|role_config| run_spec(team, role_config, role, &project.checkout, &settings))
                .collect::<Result<Vec<_>, _>>()?;
            for spec in &list {
                let checked = if team.works_here(role) {
                    spec.check(mux, true)
                } else {
                    spec.program(mux, true).map(drop)
                };
                checked.map_err(|source| DispatchError::BadRole { role, source })?;
            }
            specs.insert(role, list);
        }
        for task in team.work().filter(|task| !task.status.is_done()) {
            let staffed = |seat: &&crate::team::Seat| seat.unit.is_some() || specs.contains_key(&seat.role);
            if let Some(crate::team::Assignee::Role(role)) = task.spec.assigned_to
                && !seats::seats_for(team, task, Duty::Develop).iter().any(staffed)
            {
                return Err(DispatchError::NoRole { task: task.id().clone(), role });
            }
        }
        Ok(Self { repository, project, pool: None, specs, mux })
    }

    /// All that may be run, with the role that each is for.
    pub fn specs(&self) -> Vec<(Role, &RunSpec)> {
        self.specs.iter().flat_map(|(role, specs)| specs.iter().map(|spec| (*role, spec))).collect()
    }

    /// What is run for `role`, at the rank that was chosen.
    pub fn spec(&self, role: Role, choice: Option<&Choice>) -> Option<&RunSpec> {
        self.specs.get(&role)?.get(choice.map_or(0, |choice| choice.rank))
    }

    pub(super) fn runners(&self) -> HashMap<Role, Vec<Runner>> {
        self.specs.iter().map(|(role, specs)| (*role, specs.iter().map(runner).collect())).collect()
    }

    /// What the turn of `assignment` runs. Set-up is as the target has it now, so a task that has landed can add to it.
    pub(super) fn turn(
        &self,
        hub: &Hub,
        run: Run,
        task: &Task,
        assignment: &Assignment,
        time_limit: TimeLimit,
    ) -> Result<Turn, DispatchError> {
        let role = run.role_at(assignment);
        let spec = self
            .spec(role, assignment.choice.as_ref())
            .ok_or_else(|| DispatchError::NoRole { task: task.id().clone(), role })?;
        let source = repository(run)?;
        let settings = self.project.settings_at(hub, &source, &land::tip(&source, &run.config.target)?)?;
        Ok(Turn {
            ship: assignment.ship.id.clone(),
            number: assignment.turn,
            spec: spec.clone(),
            setup: run.charter.setup_with(&settings),
            pool: self.pool.clone(),
            time_limit,
        })
    }

    /// Refuses a budget in money if a harness reports only tokens, and the settings give those no price.
    pub fn require_prices(&self, team: &Team, settings: &Settings) -> Result<(), DispatchError> {
        let is_priced = |spec: &RunSpec| {
            let mut names = spec.model.clone().into_iter().chain([spec.harness_name().to_string()]);
            let has_price = |name: String| {
                settings
                    .prices
                    .0
                    .get(&name.to_lowercase())
                    .is_some_and(|price| price.input.and(price.output).is_some())
            };
            let traits = spec.harness.traits();
            let gives_cost =
                if spec.prints(self.mux) { traits.gives_cost_printing } else { traits.gives_cost_on_screen };
            !spec.harness.is_known_program() || gives_cost || names.any(has_price)
        };
        match self.specs.values().flatten().find(|spec| !is_priced(spec)) {
            Some(spec) if team.budgets().any(|(_, budget)| budget.usd.is_some()) => {
                Err(DispatchError::NoPrice(spec.harness))
            }
            _ => Ok(()),
        }
    }
}

/// Opens the repository of `run`.
pub(super) fn repository(run: Run) -> Result<Checkout, DispatchError> {
    run.project()
        .open()
        .map_err(|_| DispatchError::Moved { team: run.id().clone(), from: run.repository.to_owned() })
}

fn runner(spec: &RunSpec) -> Runner {
    let line = spec
        .command
        .as_ref()
        .map(|line| format!("{line} {}", command_line(&spec.extra)).trim_end().to_owned());
    let behind = spec.command.as_deref().and_then(Harness::of_acp_command).unwrap_or(spec.harness);
    let with_model =
        || format!("{} {}", spec.harness, spec.model.as_deref().unwrap_or_default()).trim_end().to_owned();
    let name = line.unwrap_or_else(with_model);
    let vendor = if behind.is_known_program() { behind.to_string() } else { name.clone() };
    Runner { name, vendor, free: spec.harness == Harness::Shell }
}

fn run_spec(
    team: &Team,
    role_config: &RoleConfig,
    role: Role,
    checkout: &Path,
    settings: &Settings,
) -> Result<RunSpec, DispatchError> {
    let like = if role == Role::Tester && team.has_tests_first() { Role::Reviewer } else { Role::Developer };
    let like =
        team.role_config(like).filter(|like| like.harness.is_some()).or(team.role_config(Role::Developer));
    let mut spec = role_spec(role_config, role, like, checkout, settings)?;
    let checks = team.charter.checks.iter().chain(team.work().flat_map(|task| &task.spec.checks));
    let dir = checkout.join(team.charter.folder.clone().unwrap_or_default());
    spec.programs = permissions::programs(checks, &dir, &role_config.permissions);
    spec.permissions.writable.extend(team.charter.writable.iter().cloned());
    Ok(spec)
}

/// What `role_config` runs in `role`, whatever the team. One that names no harness has that of the `developers`.
pub fn role_spec(
    role_config: &RoleConfig,
    role: Role,
    developers: Option<&RoleConfig>,
    checkout: &Path,
    settings: &Settings,
) -> Result<RunSpec, DispatchError> {
    let find = |name: &String| Agent::find(&checkout.join(agent::DIRECTORY), name);
    let agent = role_config.agent.as_ref().map(find).transpose()?.unwrap_or_default();
    // A role that borrows the developers' harness does not borrow their persona.
    let instructions = if role_config.role == role { agent.briefing() } else { None };
    let mut harness = role_config.harness.clone().or(agent.harness);
    let mut command = role_config.command.clone();
    if let (None, Some(developers)) = (&harness, developers) {
        harness.clone_from(&developers.harness);
        // An ACP agent that has no name is known only by its launch line.
        if harness == Some(Harness::Acp.into()) {
            command = command.or(developers.command.clone());
        }
    }
    let usual = RunSpec::named(&harness.unwrap_or(Harness::Shell.into()), command, settings)
        .map_err(|unknown| DispatchError::BadRole { role, source: unknown.into() })?;
    Ok(RunSpec {
        instructions,
        model: role_config.model.clone().or(agent.model),
        effort: role_config.effort.clone().or(agent.effort),
        allow: role_config.allow.clone(),
        permissions: role_config.permissions.clone(),
        extra: role_config.args.clone(),
        ..usual
    })
}
