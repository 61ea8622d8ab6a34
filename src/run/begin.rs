//! Beginning a run that has been prepared: storing it, and checking its target before any ship starts.

use super::prepare::{Prepared, order, relocation};
use super::{RunError, find};
use crate::base::name::digest;
use crate::base::time::Time;
use crate::decision::{Decisions, Privilege, Scope};
use crate::dispatch::DispatchError;
use crate::git::Checkout;
use crate::hub::lock::{self, Lock};
use crate::land::Watcher;
use crate::ship::close::{self, Disposal};
use crate::ship::relocate;
use crate::team::rules::{self, RuleContext};
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::text::governed;
use crate::team::{Command, RunConfig, Team};
use crate::unit::Roster;
use crate::unit::caller::CallerEnv;
use crate::workflow::team::form;

impl Prepared<'_> {
    /// Runs the preflight and records the delegation. Returns the right to dispatch the team, or
    /// `None` if it had only news for the dispatcher that the team has.
    pub fn begin(
        &mut self,
        roster: Roster,
        env: &CallerEnv,
        doing: &str,
        watcher: Watcher,
    ) -> Result<Option<Lock>, RunError> {
        let begun = self.delegate(roster, env, doing, watcher);
        if begun.is_err() && self.is_new && roster.hub.exists()? {
            self.lander.remove_worktrees(|pool| Teams::of(roster).may_want_pool(pool));
        }
        begun
    }

    fn delegate(
        &mut self,
        roster: Roster,
        env: &CallerEnv,
        doing: &str,
        watcher: Watcher,
    ) -> Result<Option<Lock>, RunError> {
        let (teams, decisions, run) = (Teams::of(roster), Decisions::of(roster), &self.run_config);
        let caller = roster.accountable_caller(env)?;
        let by = caller.require_party()?;
        let governed = if self.confirm { self.team.governance.as_ref() } else { None };
        let charter = governed.map(|governed| governed::charter(&self.team, governed));
        let scope = match &charter {
            // Confirming one charter does not allow another.
            Some(text) => Scope {
                revision: Some(digest(format!("{text} {:?}", run.plan))),
                ..Scope::new(Privilege::Delegate, "a governed run with this charter")
            },
            None => Scope::new(Privilege::Delegate, &run.target),
        };
        let scope = [Scope { repository: Some(self.spawner.repository.clone()), ..scope }];
        let pays = (self.is_new || self.raises_budget) && (charter.is_some() || !by.id.is_council());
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
        let ctx = RuleContext { team: &self.team, by: &by, at: Time::now() };
        if self.team.ended.is_none() {
            rules::decide(ctx, &order(run)).map_err(|refusal| ctx.refuse(refusal))?;
        }
        roster.hub.create()?;
        let starting = roster.hub.lock("starting", lock::BRIEF)?;
        if self.new_team.is_some() {
            find::require_no_twin(teams, &self.team, run)?;
        }
        let alone = dispatcher_lock::claim(teams, self.team.id())?;
        if alone.is_none() && !self.has_news {
            return Err(RunError::Dispatching(self.team.id().clone()));
        }
        // The run exists from here on, so that it can be stopped, and is not started twice.
        let is_formed_now =
            self.new_team.take().map(|new_team| new_team.store(roster)).transpose()?.is_some();
        drop(starting);
        for command in std::mem::take(&mut self.update) {
            teams.change(self.team.id(), &by, |_| Ok(command))?;
        }
        if let Some(from) = &self.moved_from {
            let here = Checkout::require(&env.cwd)?;
            // What set-up installed may name the old path, so worktrees that have moved are made anew.
            for ship in relocate::follow(roster, from, &here)?
                .iter()
                .filter(|ship| self.team.assignment_of(ship).is_some())
            {
                roster.hub.ok_or_warn(close::close(roster, ship, Disposal::Release));
            }
            self.lander.remove_worktrees(|pool| Teams::of(roster).may_want_pool(pool));
            teams.change(self.team.id(), &by, |_| Ok(Command::Run(relocation(&here))))?;
        }
        if self.team.ended.is_some() {
            return Ok(alone);
        }
        let id = self.team.id().clone();
        let is_a_run = is_formed_now || teams.load(&id)?.is_some_and(|team| team.is_run());
        if is_a_run && !is_formed_now {
            teams.change(&id, &by, |_| Ok(order(run)))?;
        }
        if self.is_new && alone.is_none() {
            return Ok(None);
        }
        if self.is_new {
            if let Err(error) = self.prove_target(teams, watcher) {
                // What was refused or interrupted leaves nothing. What was stopped can be resumed.
                if let Some(team) = teams.load(&id)?.filter(|team| is_formed_now && !team.stopped) {
                    teams.erase(&team)?;
                }
                return Err(error);
            }
            form::take_up_interview(roster, &self.team.charter)?;
        }
        if pays {
            decisions.spend(&by, &scope, None)?;
        }
        let run = &self.run_config;
        if let Some(start) = self.start.as_ref().filter(|_| alone.is_some()) {
            // A run that has work in hand goes on without a trunk that is red.
            let red =
                (start.catches_up() && !self.is_new).then(|| self.lander.preflight(&start.commit, watcher));
            match red.transpose()?.flatten() {
                Some(red) => roster
                    .hub
                    .warn(format!("{} stays behind after all, since then {}", run.target, red.fault)),
                None => start.apply(&self.spawner.project.open()?, &run.target)?,
            }
        }
        if self.is_new {
            // The plan may have been edited meanwhile, and a stop that has just come must stand.
            let proved = |team: &Team| RunConfig {
                unproved: false,
                old_failures: run.old_failures.clone(),
                ..team.run_config.clone().unwrap_or_else(|| run.clone())
            };
            let go_on = |team: &Team| {
                if team.stopped && is_a_run {
                    Command::Reap { gone: Vec::new() }
                } else {
                    order(&proved(team))
                }
            };
            if teams.change(&id, &by, |team| Ok(go_on(team)))?.team.stopped {
                return Err(DispatchError::Interrupted.into());
            }
        }
        Ok(alone)
    }

    /// Runs set-up and the checks on the bare target. `fleet stop` can find this process meanwhile.
    fn prove_target(&mut self, teams: Teams, watcher: Watcher) -> Result<(), RunError> {
        let (id, run) = (self.team.id(), &self.run_config);
        dispatcher_lock::arrive(teams, id)?;
        let red = self.lander.preflight(&run.start, watcher);
        dispatcher_lock::leave(teams, id)?;
        if let Some(red) = red? {
            return Err(RunError::RedTarget {
                target: run.target.clone(),
                why: red.fault.into(),
                log: red.log,
            });
        }
        let failing = self
            .lander
            .history()
            .failing(&self.lander.checks, &self.lander.repository.content_of(&run.start)?);
        self.run_config.old_failures = failing.unwrap_or_default().into();
        Ok(())
    }
}
