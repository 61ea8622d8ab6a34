//! Forming a team and enrolling in one. A unit has one seat at most, across all teams.

use std::path::PathBuf;

use super::TeamSession;
use crate::base::name::random;
use crate::base::sandbox;
use crate::base::time::Time;
use crate::decision::Decisions;
use crate::decision::interview::ROUNDS;
use crate::git::Checkout;
use crate::harness::{HarnessName, Named, Restraint};
use crate::hub::lock;
use crate::hub::settings::Settings;
use crate::team::governance::Terms;
use crate::team::plan::Plan;
use crate::team::rules::{self, RuleContext, roster};
use crate::team::store::{Changed, TeamError, Teams};
use crate::team::{
    Charter, Command, EarlierTask, EchoLikeness, Limits, Preset, Refusal, Role, RoleConfig, RunConfig, Seat,
    Start, TaskSpec, Team, TeamId,
};
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Party, Posture, Roster, UnitError};
use crate::workflow::WorkflowError;
use crate::worktree::{self, Project};

/// What was asked for in forming a team.
#[derive(Default)]
pub struct Formation {
    /// With the mission and the checks that were given as flags already in it.
    pub plan: Plan,
    pub members: Vec<(String, Role)>,
    pub managers: Vec<String>,
    pub lead: Option<String>,
    pub preset: Option<Preset>,
    pub parent: Option<TeamId>,
    /// Its project, if that is not simply the one around the caller.
    pub project: Option<Project>,
    pub earlier: Vec<EarlierTask>,
}

/// A team that the rules would allow, and that does not exist yet.
pub struct NewTeam {
    charter: Charter,
    seats: Vec<Seat>,
    tasks: Vec<TaskSpec>,
    pub run_config: Option<RunConfig>,
}

/// Works out the team, and refuses what the rules would. Nothing is stored.
pub fn draw_up(
    roster: Roster,
    env: &CallerEnv,
    settings: &Settings,
    mut request: Formation,
) -> Result<NewTeam, WorkflowError> {
    let (teams, caller) = (Teams::of(roster), roster.accountable_caller(env)?);
    let by = caller.require_party()?;
    if let Some(wanted) = &mut request.plan.governed {
        wanted.interview = interview(roster, &caller)?;
    }
    if request.members.is_empty() && !request.plan.tasks.is_empty() {
        request.plan.inherit(&settings.roles.0).map_err(WorkflowError::BadRoles)?;
    }
    let here = Checkout::find(&env.cwd);
    let project =
        request.project.or_else(|| Some(Project::around(here.as_ref()?, &env.cwd, by.id.is_council())));
    let start = here
        .as_ref()
        .and_then(|here| Some(Start { commit: here.resolve("HEAD").ok()??, branch: here.branch().ok()? }));
    let mut members = Vec::new();
    for (name, role) in &request.members {
        members.push((live(roster, name)?, *role, false));
    }
    for name in &request.managers {
        let manager = live(roster, name)?;
        let member = members.iter_mut().find(|(member, ..)| member.id == manager.id);
        member.ok_or_else(|| TeamError::from(Refusal::ManagerUnseated { name: name.clone() }))?.2 = true;
    }
    let hosts = request.plan.hosts_in_use(&settings.hosts.0).map_err(WorkflowError::BadHosts)?;
    let mut checks = settings.checks.clone();
    checks.retain(|check| !request.plan.checks.contains(check));
    let governed = request.plan.governed.as_ref().map(|wanted| Terms::new(wanted, settings));
    let (sandbox, writable) = confinement(&request.plan, settings, here.as_ref());
    let charter = Charter {
        id: new_id(&teams.ids()?),
        mission: request.plan.mission.clone().unwrap_or_else(|| "(no mission was given)".to_owned()),
        lead: request.lead.as_deref().map_or(Ok(by.clone()), |name| live(roster, name))?,
        orchestrator: by.clone(),
        preset: request.preset,
        parent: request.parent.clone(),
        repository: here.map(|checkout| checkout.repository().to_owned()),
        checkout: project.clone().filter(|project| project.is_councils).map(|project| project.checkout),
        folder: project.map(|project| project.folder).filter(|folder| !folder.as_os_str().is_empty()),
        setup: request.plan.setup.clone(),
        checks: checks.into_iter().chain(request.plan.checks.iter().cloned()).collect(),
        hidden_checks: request.plan.hidden_checks.clone(),
        tests: settings.into(),
        start,
        sandbox,
        writable,
        earlier: request.earlier,
        contracts: request.plan.contracts.clone(),
        instructions: {
            let shared =
                settings.instructions.iter().filter(|text| !request.plan.instructions.contains(text));
            shared.chain(&request.plan.instructions).cloned().collect()
        },
        limits: Limits {
            threshold: settings.team_threshold,
            strict_threshold: settings.team_strict_threshold,
            loops: governed.as_ref().map_or(settings.team_loops, |terms| terms.reworks.saturating_add(1)),
            corrections: settings.team_corrections,
            check_seconds: settings.check_timeout.as_secs().max(1),
            echo: EchoLikeness {
                finding: settings.team_echo_finding.0,
                handoff: settings.team_echo_handoff.0,
            },
        },
        role_configs: request.plan.role_configs.clone(),
        hosts,
        deadline: request.plan.deadline,
        budget: request.plan.budget,
        governed,
        formed_at: Time::now(),
    };
    let count = |wanted| request.plan.roles.iter().find(|(role, _)| *role == wanted).map(|(_, count)| *count);
    if charter.tests.first
        && charter.governed.is_none()
        && members.is_empty()
        && count(Role::Tester).is_none()
    {
        let testers = count(Role::Developer).map(|developers| (Role::Tester, developers));
        request.plan.roles.extend(testers);
    }
    let seats = roster::seating(members, &request.plan.roles);
    let mut draft = Team::new(charter);
    draft.seats = seats.clone();
    let tasks = request.plan.specs(&draft).map_err(TeamError::from)?;

    let home = teams.seating(&by.id)?.into_iter().next();
    let parent = match request.parent {
        Some(id) => Some(teams.open(&id)?),
        None => home.clone(),
    };
    let mut charter = draft.charter;
    if let Some(parent) = &parent {
        // A sub-team works under the same rules, so its manager cannot shed a check by forming one.
        let own = std::mem::replace(&mut charter.checks, parent.charter.checks.clone());
        charter.checks.extend(own.into_iter().filter(|check| !parent.charter.checks.contains(check)));
        charter.hidden_checks.extend(parent.charter.hidden_checks.iter().cloned());
        charter.tests = parent.charter.tests.clone();
        if parent.charter.sandbox {
            (charter.sandbox, charter.writable) = (true, parent.charter.writable.clone());
        }
        (charter.parent, charter.limits) = (Some(parent.id().clone()), parent.charter.limits);
        let ctx = RuleContext { team: parent, by: &by, at: Time::now() };
        rules::decide(
            ctx,
            &Command::Delegate { child: charter.id.clone(), open: teams.open_children(parent) },
        )
        .map_err(|refusal| ctx.refuse(refusal))?;
    }
    let new_team = NewTeam { charter, seats, tasks, run_config: None };
    new_team.preview()?;
    new_team.require_unseated(teams)?;
    Ok(new_team)
}

/// Whether the project's commands are confined, and what any sandbox may write. Unless the plan or the settings
/// say, they are if an agent is: it could otherwise write a test that does what it may not.
fn confinement(plan: &Plan, settings: &Settings, here: Option<&Checkout>) -> (bool, Vec<PathBuf>) {
    let role_configs = || {
        plan.role_configs
            .iter()
            .flat_map(|role_config| [role_config].into_iter().chain(&role_config.fallback))
    };
    let is_confined = |role_config: &RoleConfig| {
        let has_sandbox = |name: &HarnessName| matches!(name.resolve(settings), Ok(Named::Dialect(harness)) if harness.dialect().restraint() == Some(Restraint::Sandbox));
        role_config.permissions.sandbox
            || (role_config.permissions.unattended && role_config.harness.as_ref().is_some_and(has_sandbox))
    };
    let said = plan.sandbox.or(settings.sandbox);
    let sandbox = said.unwrap_or_else(|| role_configs().any(is_confined) && sandbox::is_available());
    let mut writable = plan.writable.clone();
    if let Some(here) = here.filter(|_| sandbox || !settings.writable.is_empty()) {
        writable.extend(
            worktree::writable(settings, here).into_iter().filter(|path| !plan.writable.contains(path)),
        );
    }
    (sandbox, writable)
}

/// One whose tail, and so the names of its ships, none of the latest teams has.
pub fn new_id(earlier: &[TeamId]) -> TeamId {
    let latest = &earlier[earlier.len().saturating_sub(2048)..];
    loop {
        let id = TeamId::new(Time::now(), random());
        if latest.iter().all(|other| other.tail() != id.tail()) {
            return id;
        }
    }
}

impl NewTeam {
    /// The team as it would be.
    pub fn preview(&self) -> Result<Team, TeamError> {
        let mut team = Team::new(self.charter.clone());
        rules::step(&mut team, &self.charter.orchestrator, Time::now(), &self.command())?;
        Ok(team)
    }

    /// Stores it, and has a governed run take over its orchestrator's interview.
    pub fn form(self, roster: Roster) -> Result<Changed, WorkflowError> {
        let formed = self.store(roster)?;
        take_up_interview(roster, &self.charter)?;
        Ok(formed)
    }

    /// Stores it, and changes nothing that erasing it would not put back.
    pub fn store(&self, roster: Roster) -> Result<Changed, WorkflowError> {
        let (teams, by) = (Teams::of(roster), &self.charter.orchestrator);
        roster.hub.create()?;
        let _held = roster.hub.lock("seating", lock::BRIEF)?;
        self.require_unseated(teams)?;
        if let Some(parent) = &self.charter.parent {
            // The parent learns first: a child that then fails to form counts as one that has ended.
            teams.change(parent, by, |parent| {
                Ok(Command::Delegate { child: self.charter.id.clone(), open: teams.open_children(parent) })
            })?;
        }
        warn_if_many(roster, self.seats.iter().flat_map(|seat| &seat.unit).count());
        Ok(teams.create(Team::new(self.charter.clone()), by, &self.command())?)
    }

    fn command(&self) -> Command {
        let (seats, tasks, run_config) =
            (self.seats.clone(), self.tasks.clone(), self.run_config.clone().map(Box::new));
        Command::Form { charter: Box::new(self.charter.clone()), seats, tasks, run_config }
    }

    fn require_unseated(&self, teams: Teams) -> Result<(), TeamError> {
        for holder in self.seats.iter().flat_map(|seat| &seat.unit) {
            require_unseated(teams, holder, None)?;
        }
        Ok(())
    }
}

/// Uses up the answers from which a governed run's charter was drawn, and holds its orchestrator to its posture.
pub fn take_up_interview(roster: Roster, charter: &Charter) -> Result<(), WorkflowError> {
    if charter.governed.is_some() {
        let decisions = Decisions::of(roster);
        decisions.take_up(&decisions.answered_rounds(&charter.orchestrator)?)?;
        super::posture::hold_for_the_run(roster, &charter.orchestrator)?;
    }
    Ok(())
}

/// Gives the unit called `name` a seat.
pub fn enroll(
    session: &TeamSession,
    name: &str,
    role: Role,
    manager: bool,
) -> Result<Changed, WorkflowError> {
    let (teams, roster) = (session.teams, session.teams.roster);
    let unit = live(roster, name)?;
    session.read()?;
    let _held = roster.hub.lock("seating", lock::BRIEF)?;
    require_unseated(teams, &unit, Some(&session.id))?;
    let changed = session
        .run_with(|team| Ok(Command::Enroll { unit, role, manager, gone: teams.gone(team.seats.iter()) }))?;
    warn_if_many(roster, changed.team.seats.len());
    Ok(changed)
}

/// The questions that the caller has put to the Council, with their answers.
fn interview(roster: Roster, caller: &Caller) -> Result<Vec<(String, String)>, WorkflowError> {
    let rounds = Decisions::of(roster).answered_rounds(&caller.require_party()?)?;
    let must = caller.unit().is_some_and(|unit| unit.posture == Posture::PlanGovern);
    crate::team::require(!must || rounds.len() >= ROUNDS, || Refusal::InterviewFirst {
        needed: ROUNDS,
        answered: rounds.len(),
    })
    .map_err(TeamError::from)?;
    Ok(rounds
        .into_iter()
        .map(|round| (round.asks(), round.words.map(|words| words.quote).unwrap_or_default()))
        .collect())
}

fn live(roster: Roster, name: &str) -> Result<Party, UnitError> {
    let unit = roster.resolve(name)?;
    roster.require_live(&unit)?;
    if unit.is_standing() { Err(UnitError::Standing(unit.handle)) } else { Ok(unit.party()) }
}

fn require_unseated(teams: Teams, unit: &Party, except: Option<&TeamId>) -> Result<(), TeamError> {
    let other = teams.unfinished(&[&unit.id])?.into_iter().find(|team| Some(team.id()) != except);
    other.map_or(Ok(()), |team| {
        Err(Refusal::AlreadyInTeam { unit: unit.handle.clone(), team: team.id().clone() }.into())
    })
}

fn warn_if_many(roster: Roster, members: usize) {
    if members > roster::MANY {
        roster.hub.warn(format!(
            "this team has {members} members; more than {} are hard to lead by hand",
            roster::MANY
        ));
    }
}
