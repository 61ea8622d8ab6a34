//! Starting or resuming a run. All that can be refused is refused before a team or a ship exists.

use super::OpError;
use super::team::form::{self, Blueprint, Formation};
use super::team::{Desk, canonical};
use crate::base::interrupt::Interrupt;
use crate::base::name::digest;
use crate::base::time::Time;
use crate::decision::{Decisions, Privilege, Scope};
use crate::fleet::FleetError;
use crate::fleet::dispatch::{self, Yard};
use crate::fleet::land::{self, Backstop, Watcher};
use crate::git::{Checkout, Repository};
use crate::hub::lock::Lock;
use crate::mux::Mux;
use crate::ship::ShipError;
use crate::team::gov::report;
use crate::team::plan::Plan;
use crate::team::posting::Upstream;
use crate::team::rules::{self, Ask};
use crate::team::store::{TeamError, Teams};
use crate::team::{Command, Commission, Step, Team};
use crate::unit::Roster;
use crate::unit::caller::Surroundings;

#[derive(Default)]
pub struct Wish {
    pub plan: Option<Plan>,
    pub team: Option<String>,
    pub resume: bool,
    pub mux: Option<Mux>,
    pub max: Option<usize>,
    pub into: Option<String>,
    pub pull_request: bool,
    pub unchecked: bool,
    /// The Council is to confirm a governed run's charter, whatever the settings say.
    pub confirm: bool,
}

/// A run that could start. Nothing of it has been stored.
pub struct Charted<'h> {
    /// The team as it will be once it is commissioned.
    pub team: Team,
    pub commission: Commission,
    pub yard: Yard,
    pub backstop: Backstop<'h>,
    pub interrupt: Interrupt,
    blueprint: Option<Blueprint>,
    /// Whether the Council has yet to delegate it.
    is_new: bool,
    confirm: bool,
}

pub fn chart<'h>(
    roster: Roster<'h>,
    around: &Surroundings,
    mut wish: Wish,
    interrupt: &Interrupt,
) -> Result<Charted<'h>, OpError> {
    let (teams, plan) = (Teams::of(roster), wish.plan.take());
    let digest = plan.as_ref().map(|plan| digest(format!("{plan:?}")));
    let (mut team, mut blueprint) = match (find(teams, around, &wish, digest.as_ref())?, plan) {
        (Some(team), _) => (team, None),
        (None, None) => return Err(OpError::NoTeam),
        (None, Some(plan)) if plan.tasks.is_empty() => return Err(FleetError::NoTasks.into()),
        (None, Some(plan)) => {
            let here = Checkout::require(&around.cwd)?;
            let start = wish
                .into
                .as_ref()
                .and_then(|into| here.branch_tip(into).ok()?)
                .map_or_else(|| here.require_commit("HEAD"), Ok)?;
            let settings = land::settings_at(roster.hub, &here, &start)?;
            if let Some((task, _)) = plan.tasks.first().filter(|_| plan.crews.is_empty()) {
                return Err(
                    FleetError::NoCrew { task: task.id.clone(), role: crate::team::Role::Developer }.into()
                );
            }
            let blueprint =
                form::draw_up(roster, around, &settings, Formation { plan, ..Formation::default() })?;
            (blueprint.preview()?, Some(blueprint))
        }
    };
    if wish.confirm && team.run.is_none() {
        return Err(FleetError::NoCharter.into());
    }
    let is_new = team.commission.is_none();
    let commission = match team.commission.clone() {
        Some(run)
            if wish.into.as_ref().is_some_and(|into| *into != run.target)
                || (wish.pull_request && run.pull_request.is_none()) =>
        {
            return Err(FleetError::OtherTarget { team: team.id().clone(), target: run.target }.into());
        }
        Some(run) => Commission {
            mux: wish.mux.unwrap_or(run.mux),
            max: wish.max.or(run.max),
            unchecked: run.unchecked || wish.unchecked,
            ..run
        },
        None => Commission { plan: digest, ..commission(&team, around, &wish)? },
    };
    let yard = Yard::new(&team, commission.mux)?;
    if team.ended.is_none() {
        commission.mux.require_installed().map_err(ShipError::from)?;
        let orchestrator = team.charter.orchestrator.clone();
        rules::step(&mut team, &orchestrator, Time::now(), &order(&commission)).map_err(TeamError::from)?;
    }
    if is_new && !wish.unchecked && team.work().any(|task| team.is_unverified(task)) {
        return Err(FleetError::NoCheck.into());
    }
    blueprint.iter_mut().for_each(|blueprint| blueprint.commission = Some(commission.clone()));
    let backstop = dispatch::backstop(teams, &team, &commission, &yard, interrupt)?;
    let confirm = wish.confirm || backstop.settings.gov_confirm;
    Ok(Charted { team, commission, yard, backstop, interrupt: interrupt.clone(), blueprint, is_new, confirm })
}

impl Charted<'_> {
    /// Runs the preflight and records the delegation. Returns the right to dispatch the team.
    pub fn begin(
        &mut self,
        roster: Roster,
        around: &Surroundings,
        doing: &str,
        watcher: Watcher,
    ) -> Result<Lock, OpError> {
        let (teams, decisions, run) = (Teams::of(roster), Decisions::of(roster), &self.commission);
        let caller = roster.accountable_caller(around)?;
        let by = caller.require_party()?;
        let charter = self
            .team
            .run
            .as_ref()
            .filter(|_| self.confirm)
            .map(|governed| report::charter(&self.team, governed));
        let scope = match &charter {
            // Confirming one charter is no leave to run another.
            Some(text) => Scope {
                revision: Some(digest(format!("{text} {:?}", run.plan))),
                ..Scope::new(Privilege::Delegate, "a governed run with this charter")
            },
            None => Scope::new(Privilege::Delegate, &run.target),
        };
        let scope = [Scope { repository: Some(self.yard.repository.clone()), ..scope }];
        let pays = self.is_new && (charter.is_some() || !by.id.is_council());
        if pays {
            let tasks: Vec<String> =
                self.team.work().map(|task| format!("{} ({})", task.id(), task.spec.title)).collect();
            let plan = || {
                format!(
                    "{doing}\nMission: {}\nTasks: {}",
                    self.team.charter.mission,
                    crate::base::text::some(&tasks, 20)
                )
            };
            decisions.demand(&by, &scope, &charter.clone().unwrap_or_else(plan))?;
        }
        let ask = Ask { team: &self.team, by: &by, at: Time::now() };
        if self.team.ended.is_none() {
            rules::decide(ask, &order(run)).map_err(|refusal| ask.refuse(refusal))?;
        }
        roster.hub.create()?;
        let alone = dispatch::claim(teams, self.team.id())?;
        if self.is_new
            && let Some(red) = self.backstop.test_bare(&run.start, &[], watcher)?
        {
            return Err(
                FleetError::RedTarget { target: run.target.clone(), why: red.why, log: red.log }.into()
            );
        }
        if pays {
            decisions.spend(&by, &scope, None)?;
        }
        match self.blueprint.take() {
            _ if self.team.ended.is_some() => return Ok(alone),
            Some(blueprint) => blueprint.form(roster)?,
            None => teams.change(self.team.id(), &by, |_| Ok(order(run)))?,
        };
        Checkout::open_repository(&self.yard.repository)
            .iter()
            .try_for_each(|repository| repository.ensure_branch(&run.target, &run.start))?;
        Ok(alone)
    }
}

fn order(commission: &Commission) -> Command {
    Command::Step(Step::Commissioned(Box::new(commission.clone())))
}

/// The team that is meant, unless a new one is.
fn find(
    teams: Teams,
    around: &Surroundings,
    wish: &Wish,
    digest: Option<&String>,
) -> Result<Option<Team>, OpError> {
    let here = Checkout::find(&around.cwd).map(|checkout| checkout.repository().to_owned());
    let is_run_here = |team: &Team| team.charter.repository == here && team.commission.is_some();
    let is_this_plan = |team: &Team| {
        team.commission.as_ref().is_some_and(|run| digest.is_none() || run.plan.as_ref() == digest)
    };
    let taken_up = |team: Team| {
        if digest.is_some() && !is_this_plan(&team) {
            teams.roster.hub.warn(format!("{} was started from another plan, or this one has changed since; it goes on with its own tasks", team.id()));
        }
        Ok(Some(team))
    };
    if let Some(name) = &wish.team {
        return taken_up(teams.open(&canonical(name)?)?);
    }
    let mut runs: Vec<Team> = teams.unfinished(&[])?.into_iter().filter(is_run_here).collect();
    if digest.is_some() && runs.iter().any(is_this_plan) {
        runs.retain(is_this_plan);
        if let (false, Some(run)) = (wish.resume, runs.first()) {
            return Err(FleetError::AlreadyRunning(run.id().clone()).into());
        }
    }
    if digest.is_some() && !wish.resume {
        return Ok(None);
    }
    if runs.len() > 1 {
        return Err(OpError::SeveralTeams(runs.iter().map(|run| run.id().clone()).collect()));
    }
    if let Some(run) = runs.pop() {
        return taken_up(run);
    }
    match Desk::open(teams.roster, around, None) {
        Ok(desk) if digest.is_none() => return Ok(Some(desk.read()?)),
        Ok(_) | Err(OpError::NoTeam) => {}
        Err(other) => return Err(other),
    }
    // The dispatcher may have been killed after the team ended, so resuming that is no error.
    let all = teams.ids()?.into_iter().filter(|_| wish.resume).filter_map(|id| teams.load(&id).ok()?);
    Ok(all.filter(|team| is_run_here(team) && is_this_plan(team)).max_by_key(|team| team.charter.formed_at))
}

fn commission(team: &Team, around: &Surroundings, wish: &Wish) -> Result<Commission, OpError> {
    let repository =
        team.charter.repository.as_deref().ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
    let here = Checkout::find(&around.cwd)
        .filter(|checkout| checkout.repository() == repository)
        .or_else(|| Checkout::open_repository(repository));
    let here = here.ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
    let branch = wish.into.clone().or(here.branch()?).ok_or(FleetError::NoTarget)?;
    Repository(repository).check_branch_name(&branch)?;
    let (target, start, pull_request) = if wish.pull_request {
        which::which("gh").map_err(|_| ShipError::NoProgram("gh"))?;
        let (remote, branch) = here.upstream(&branch)?;
        (format!("fleet/{}", team.id()), here.fetch(&remote, &branch)?, Some(Upstream { remote, branch }))
    } else {
        let start = here.branch_tip(&branch)?.map_or_else(|| here.require_commit("HEAD"), Ok)?;
        (branch, start, None)
    };
    let mux = wish.mux.or(around.pane.as_ref().map(|pane| pane.mux)).unwrap_or(Mux::Tmux);
    Ok(Commission { target, start, pull_request, mux, max: wish.max, plan: None, unchecked: wish.unchecked })
}
