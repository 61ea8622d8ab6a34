//! Preparing to start or resume a run. All that can be refused is refused before a team or a ship exists.

use std::ffi::OsString;
use std::path::PathBuf;

use super::start::{Place, Start};
use super::update::{self, Extent, Update};
use super::{PullRequests, RunError, RunRequest, config, find};
use crate::base::host::Host;
use crate::base::name::Word;
use crate::base::process::interrupt::Interrupt;
use crate::base::text::some;
use crate::base::time::Time;
use crate::dispatch::preflight::{self, Readiness, Venue};
use crate::dispatch::{DispatchError, Spawner};
use crate::git::Checkout;
use crate::hub::files;
use crate::land::Lander;
use crate::land::contains;
use crate::remote::client::fitness;
use crate::ship::ShipError;
use crate::team::plan::Plan;
use crate::team::rules;
use crate::team::store::{TeamError, Teams, dispatcher_lock};
use crate::team::{Charter, Command, Event, Role, RunConfig, RunEvent, TaskId, Team};
use crate::unit::Roster;
use crate::unit::caller::{Caller, CallerEnv};
use crate::workflow::WorkflowError;
use crate::workflow::team::form::{self, Formation, NewTeam};
use crate::worktree::Project;

/// A run that could start. Nothing of it has been stored.
pub struct Prepared<'h> {
    /// The team as it will be once it is configured.
    pub team: Team,
    pub run_config: RunConfig,
    pub spawner: Spawner,
    pub lander: Lander<'h>,
    pub interrupt: Interrupt,
    pub(super) new_team: Option<NewTeam>,
    /// What its target is to hold first, unless it has ended.
    pub(super) start: Option<Start>,
    /// Whether the Council has yet to delegate it, or its target to pass its first check.
    pub(super) is_new: bool,
    /// Where its repository was, if that has been moved here since.
    pub(super) moved_from: Option<PathBuf>,
    pub(super) confirm: bool,
    /// Whether it is given more money than it had.
    pub(super) raises_budget: bool,
    pub(super) update: Vec<Command>,
    /// Whether that, or lifting a stop, is worth doing though another process is the dispatcher.
    pub(super) has_news: bool,
    /// What the person should hear of how the plan was taken.
    pub changes: Vec<String>,
}

/// Finds or draws up the run that is meant.
pub fn prepare<'h>(
    roster: Roster<'h>,
    env: &CallerEnv,
    request: RunRequest,
    interrupt: &Interrupt,
) -> Result<Prepared<'h>, RunError> {
    let (teams, plan) = (Teams::of(roster), request.chosen_plan(None)?);
    let identity = plan.as_ref().map(Plan::identity);
    let found = find::team(teams, env, &request, plan.as_ref())?;
    let is_empty = |plan: &Plan| plan.tasks.is_empty() && request.origin.is_some();
    let start = match (&found, &plan) {
        (None, None) => return Err(WorkflowError::NoTeam.into()),
        (None, Some(plan)) if is_empty(plan) => return Err(RunError::NothingOpen),
        (None, Some(plan)) if plan.tasks.is_empty() => return Err(RunError::NoTasks),
        _ => start(roster, env, &request, found.as_ref(), interrupt)?,
    };
    let (mut team, mut new_team, mut update, plan) = match (found, plan, &start) {
        (Some(team), ..) => {
            let plan = request.chosen_plan(Some(&team))?;
            (team, None, Update::default(), plan)
        }
        (None, Some(plan), Some(start)) => {
            let (new_team, skipped) = draw_up(roster, env, &request, plan, (start, None))?;
            let team = new_team.preview()?;
            let again = contains::built_before(
                &Checkout::require(&env.cwd)?,
                team.work().filter(|_| !request.again),
            )?;
            let changes =
                [("landed already, and skipped", skipped), ("not on this branch, so built again", again)]
                    .iter()
                    .filter(|(_, tasks)| !tasks.is_empty())
                    .map(|(what, tasks)| format!("{what}: {}", some(tasks, 20)))
                    .collect();
            (team, Some(new_team), Update { changes, ..Update::default() }, None)
        }
        (None, ..) => return Err(WorkflowError::NoTeam.into()),
    };
    let has_stops = team.has_stops();
    let mut planned = None;
    if let Some(start) = &start
        && let Some((fresh, whole)) = replan(roster, env, &request, plan, (start, &team))?
    {
        let extent = Extent { whole, roles: !dispatcher_lock::is_running(teams, team.id()) };
        update = Update::of(&mut team, &fresh, extent).map_err(TeamError::from)?;
        planned = whole.then(|| fresh.work().map(|task| task.id().clone()).collect::<Vec<_>>());
    }
    if request.tests_first && !team.has_tests_first() {
        return Err(RunError::TooLateForTestsFirst);
    }
    let mut moved_from = None;
    if let Some(here) = Checkout::find(&env.cwd).filter(|here| find::has_moved_to(&team, here)) {
        moved_from = team.charter.repository.clone();
        team.apply(Event::Run(relocation(&here)));
    }
    if request.confirm && team.governance.is_none() {
        return Err(RunError::NoCharter);
    }
    let is_new = team.ended.is_none() && (!team.is_run() || team.is_unproved());
    let raises_budget = team.budget(None).usd.is_some_and(|most| request.budget_usd > Some(most));
    let configured = || {
        let start = start.as_ref().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?;
        config::of(&team, env, &request, start)
    };
    let run_config = match team.run_config.clone() {
        Some(run)
            if request.into.as_ref().is_some_and(|into| *into != run.target)
                || request.pull_requests.is_some_and(|wanted| {
                    run.pull_request.is_none() || run.pull_each != (wanted == PullRequests::Each)
                }) =>
        {
            return Err(RunError::OtherTarget { team: team.id().clone(), target: run.target });
        }
        Some(run) => RunConfig {
            start: start.as_ref().filter(|_| run.unproved).map_or(&run.start, |start| &start.commit).clone(),
            mux: request.mux.unwrap_or(run.mux),
            max: request.max.or(run.max),
            unchecked: run.unchecked || request.unchecked,
            budget_usd: request.budget_usd.or(run.budget_usd),
            staffing: run.staffing.then(&request.staffing),
            plan: if planned.is_some() { identity } else { run.plan.clone() },
            planned: planned.map_or_else(|| run.planned.clone(), Into::into),
            write_back: match start.as_ref().filter(|_| request.write_back.is_some()) {
                Some(start) => {
                    config::write_back(&config::checkout(&team, env)?, env, &request, &start.commit)?
                }
                None => run.write_back.clone(),
            },
            ..run
        },
        None if new_team.is_some() => {
            let planned = team.work().map(|task| task.id().clone()).collect::<Vec<_>>().into();
            RunConfig { plan: identity, plan_file: request.source(), planned, ..configured()? }
        }
        None => RunConfig { plan: identity, ..configured()? },
    };
    let mut spawner = Spawner::new(roster.hub, &team, run_config.mux)?;
    if team.ended.is_none() {
        run_config.mux.require_installed().map_err(ShipError::from)?;
        let orchestrator = team.charter.orchestrator.clone();
        rules::step(&mut team, &orchestrator, Time::now(), &order(&run_config)).map_err(TeamError::from)?;
    }
    if is_new && !request.unchecked && team.work().any(|task| team.is_unverified(task)) {
        return Err(WorkflowError::NoCheck.into());
    }
    for new_team in new_team.iter_mut() {
        new_team.run_config = Some(run_config.clone());
    }
    let project = spawner.project.clone();
    let tip = match &start {
        Some(start) => start.commit.clone(),
        None => project.open()?.branch_tip(&run_config.target)?.unwrap_or_else(|| run_config.start.clone()),
    };
    let lander =
        Lander::new(roster, project, &run_config.target, &tip, interrupt.clone())?.for_run(&team.charter);
    if team.ended.is_none() {
        lander.refuse_leaks()?;
        spawner.require_prices(&team, &lander.settings)?;
    }
    spawner.pool = lander.pool();
    let confirm = request.confirm || lander.settings.gov_confirm;
    Ok(Prepared {
        team,
        run_config,
        spawner,
        lander,
        interrupt: interrupt.clone(),
        new_team,
        is_new,
        moved_from,
        confirm,
        raises_budget,
        has_news: has_stops || !update.commands.is_empty(),
        update: update.commands,
        changes: start.iter().flat_map(|start| start.remark.clone()).chain(update.changes).collect(),
        start,
    })
}

/// What the run that was `found`, or else a new one, is to build on. `None` if that has ended, or its repository is gone.
fn start(
    roster: Roster,
    env: &CallerEnv,
    request: &RunRequest,
    found: Option<&Team>,
    interrupt: &Interrupt,
) -> Result<Option<Start>, RunError> {
    let here = match found {
        Some(team) if team.ended.is_some() && team.is_run() => None,
        Some(team) => config::checkout(team, env).ok(),
        None => Some(Checkout::require(&env.cwd)?),
    };
    let list = request.source().or(found.and_then(|team| team.run_config.as_ref()?.plan_file.clone()));
    let place = |here| Place { roster, here, interrupt, list: list.as_deref() };
    let start = here.as_ref().map(|here| match found.and_then(Team::as_run) {
        Some(run) => {
            let is_asked = request.resume || request.plan.is_some() || run.config.unproved;
            place(here)
                .resumed(run.config, is_asked && !dispatcher_lock::is_running(Teams::of(roster), run.id()))
        }
        None => place(here).fresh(request),
    });
    start.transpose()
}

/// The team that the plan of `team` would form now, if the Council is taking that run up again; and whether the
/// plan was given, and not only read again for its pace.
fn replan(
    roster: Roster,
    env: &CallerEnv,
    request: &RunRequest,
    given: Option<Plan>,
    (start, team): (&Start, &Team),
) -> Result<Option<(Team, bool)>, RunError> {
    let Some(run) = &team.run_config else { return Ok(None) };
    let is_here = Checkout::find(&env.cwd)
        .is_some_and(|here| team.charter.repository.as_deref() == Some(here.repository()));
    if team.ended.is_some() || !is_here || !matches!(roster.accountable_caller(env)?, Caller::Council) {
        return Ok(None);
    }
    let fresh =
        |plan| Ok::<_, RunError>(draw_up(roster, env, request, plan, (start, Some(team)))?.0.preview()?);
    match given {
        Some(plan) if request.is_file_of(team) => {
            let whole = !find::started(&plan, team);
            Ok(Some((fresh(plan)?, whole)))
        }
        // A source says nothing of pace, which all comes from the settings.
        None if request.resume && run.origin.is_some() => {
            let tasks = team.work().map(|task| (task.spec.clone(), None)).collect();
            let fresh = fresh(Plan { tasks, checks: team.charter.checks.clone(), ..Plan::default() });
            Ok(roster.hub.ok_or_warn(fresh).map(|fresh| (fresh, false)))
        }
        // With no file to read again, only the command line has anything new to say.
        None if run.plan_file.is_none() && !request.staffing.is_empty() => {
            let seats = |role: &Role| (*role, team.seats.iter().filter(|seat| seat.role == *role).count());
            let Charter { checks, role_configs, hosts, deadline, budget, .. } = team.charter.clone();
            let plan = Plan {
                tasks: team.work().map(|task| (task.spec.clone(), None)).collect(),
                roles: Role::ALL.iter().map(seats).filter(|(_, count)| *count > 0).collect(),
                checks,
                role_configs,
                hosts,
                deadline,
                budget,
                ..Plan::default()
            };
            Ok(Some((fresh(plan)?, false)))
        }
        None if request.resume => {
            let Some(file) = &run.plan_file else { return Ok(None) };
            let Some(text) = roster.hub.ok_or_warn(files::read_text(file)).flatten() else { return Ok(None) };
            let unread = |cause: String| format!("{} was not read again: {cause}", file.display());
            let read = Plan::parse(&text).and_then(|plan| fresh(plan).map_err(|error| error.to_string()));
            Ok(roster.hub.ok_or_warn(read.map_err(unread)).map(|fresh| (fresh, false)))
        }
        _ => Ok(None),
    }
}

/// The team for `plan`, and the tasks that are left out as having landed. Those of `running` never are.
fn draw_up(
    roster: Roster,
    env: &CallerEnv,
    request: &RunRequest,
    mut plan: Plan,
    (start, running): (&Start, Option<&Team>),
) -> Result<(NewTeam, Vec<TaskId>), RunError> {
    let first = match plan.tasks.first() {
        Some((task, _)) => task.id.clone(),
        None if request.origin.is_some() => TaskId::default(),
        None => return Err(RunError::NoTasks),
    };
    let here = Checkout::require(&env.cwd)?;
    let mut project =
        Project::around(&here, &env.cwd, matches!(roster.accountable_caller(env)?, Caller::Council));
    if project.folder.as_os_str().is_empty() {
        let folder =
            request.plan_file.as_ref().and_then(|file| find::folder_of_plan(&here, &env.cwd, file, &plan));
        project.folder = folder.unwrap_or_default();
    }
    let project = running.and_then(|team| team.charter.project()).unwrap_or(project);
    let mut settings = project.settings_at(roster.hub, &here, &start.commit)?;
    settings.tests_first = running.map_or(settings.tests_first || request.tests_first, Team::has_tests_first);
    let is_kept = |id: &TaskId| request.again || running.is_some_and(|team| team.task(id).is_some());
    let mut earlier = update::skip_landed(&mut plan, &here, &start.commit, is_kept)?;
    let skipped: Vec<TaskId> = earlier.iter().map(|task| task.id.clone()).collect();
    earlier.retain(|task| !task.checks.is_empty() || !task.hidden_checks.is_empty());
    if plan.tasks.is_empty() && running.is_none() {
        return Err(RunError::AllLanded(skipped, start.upstream.as_ref().and(start.remark.clone())));
    }
    if plan.role_configs.is_empty() && settings.roles.0.is_empty() {
        return Err(DispatchError::NoRole { task: first, role: Role::Developer }.into());
    }
    let earlier_choices = running.and_then(|team| Some(team.run_config.as_ref()?.staffing.clone()));
    plan.inherit(&settings.roles.0).map_err(WorkflowError::BadRoles)?;
    plan.staff(&earlier_choices.unwrap_or_default().then(&request.staffing));
    let formation = Formation { plan, project: Some(project), earlier, ..Formation::default() };
    Ok((form::draw_up(roster, env, &settings, formation)?, skipped))
}

pub(super) fn relocation(here: &Checkout) -> RunEvent {
    RunEvent::Relocated { repository: here.repository().to_owned(), checkout: here.root.clone() }
}

impl Prepared<'_> {
    /// Whether nothing has been spent on it yet.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// What the person must do before its ships, which inherit `environment`, can work alone.
    pub fn prerequisites(&self, environment: &[(OsString, OsString)]) -> Readiness {
        let venue = Venue { mux: self.run_config.mux, repository: &self.spawner.repository, environment };
        let mut specs = self.spawner.specs();
        specs.retain(|(role, _)| self.team.works_here(*role));
        let mut all = preflight::examine(&specs, venue);
        if self.team.charter.sandbox && self.team.ended.is_none() {
            all.needs.extend(preflight::of_confined_checks());
        }
        all
    }

    /// Dials the other machines that it would use, and has each check itself.
    pub fn check_hosts(&self) -> Result<Vec<fitness::Checked>, RunError> {
        let specs = |host: &Host| {
            let is_there = |role: Role| {
                self.team.hosts_of(role).next().is_some()
                    && self
                        .team
                        .role_config(role)
                        .is_some_and(|role_config| role_config.hosts.contains(&host.name))
            };
            let there = self.spawner.specs().into_iter().filter(|(role, _)| is_there(*role));
            there.map(|(role, spec)| (role, spec.clone())).collect()
        };
        if self.team.ended.is_some() || self.team.charter.hosts.is_empty() {
            return Ok(Vec::new());
        }
        let (repository, confines_checks) = (self.spawner.project.open()?, self.team.charter.sandbox);
        let demands = fitness::Demands {
            repository: Some(&repository),
            mux: self.run_config.mux,
            confines_checks,
            specs: &specs,
        };
        Ok(fitness::check(&self.team.charter.hosts, &demands)?)
    }
}

pub(super) fn order(run_config: &RunConfig) -> Command {
    Command::Run(RunEvent::Configured(Box::new(run_config.clone())))
}
