//! Team commands that have to look at something first: the roster, a worktree, a receipt.

mod change_summary;
mod evidence;
pub mod findings;
pub mod form;
mod list;
pub mod posture;
mod proving;
pub mod submit;
mod tests_first;
pub mod under_review;

use super::WorkflowError;
use super::select::{self, Wanted};
use crate::base::text::commas;
use crate::base::time::Time;
use crate::base::toolchain;
use crate::checks::{ReceiptId, Receipts};
use crate::decision::{Decisions, State};
use crate::git::{Checkout, Content, Note};
use crate::hub::settings::Settings;
use crate::land;
use crate::ship::ShipError;
use crate::team::rules::{self, RuleContext, review};
use crate::team::store::{Changed, TeamError, Teams, questions};
use crate::team::{Command, Judgement, Proof, Refusal, TaskId, Team, TeamId};
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Party, Roster};
use crate::worktree::{Refresh, Refreshed, Setup};

/// A caller, and the team that it means.
pub struct TeamSession<'h> {
    pub teams: Teams<'h>,
    pub env: &'h CallerEnv,
    pub caller: Caller,
    pub by: Party,
    pub id: TeamId,
}

impl<'h> TeamSession<'h> {
    /// The team `named`; else the caller's; else, for the Council, this repository's one unfinished team.
    pub fn open(roster: Roster<'h>, env: &'h CallerEnv, named: Option<&str>) -> Result<Self, WorkflowError> {
        Self::find(roster, env, named, Wanted::Team)
    }

    /// The team `named`, or else the one of the `wanted` kind that the caller means.
    pub fn find(
        roster: Roster<'h>,
        env: &'h CallerEnv,
        named: Option<&str>,
        wanted: Wanted,
    ) -> Result<Self, WorkflowError> {
        let (teams, caller) = (Teams::of(roster), roster.accountable_caller(env)?);
        let by = caller.require_party()?;
        let id = match named {
            Some(name) => select::named(name)?,
            None => select::team(teams, &env.cwd, &by, wanted)?,
        };
        Ok(Self { teams, env, caller, by, id })
    }

    /// The caller's question to `team`, as of now.
    pub fn context<'a>(&'a self, team: &'a Team) -> RuleContext<'a> {
        RuleContext { team, by: &self.by, at: Time::now() }
    }

    /// The team, for one of its own to read.
    pub fn read(&self) -> Result<Team, TeamError> {
        let team = self.teams.open(&self.id)?;
        self.context(&team).insider().map_err(|refusal| self.context(&team).refuse(refusal))?;
        Ok(team)
    }

    /// Has the rules decide `command`, and stores what they give.
    pub fn run(&self, command: Command) -> Result<Changed, TeamError> {
        self.run_with(|_| Ok(command))
    }

    /// Runs a command that keeps a task from landing. It comes either before the target moves, or after that is recorded.
    pub fn call_back(&self, command: Command) -> Result<Changed, TeamError> {
        let _no_landing = self.teams.landing_lock(&self.id)?;
        self.run(command)
    }

    /// Runs a command that depends on the team as it stands.
    pub fn run_with(
        &self,
        make: impl FnOnce(&Team) -> Result<Command, Refusal>,
    ) -> Result<Changed, TeamError> {
        // Were it let in, its claim would only be released again by the next command.
        let exited = self.caller.unit().is_some_and(|unit| unit.has_provably_ended());
        self.teams.change(&self.id, &self.by, |team| match make(team)? {
            Command::Claim { .. } if exited => Err(Refusal::Exited { unit: self.by.handle.clone() }),
            command => Ok(command),
        })
    }

    /// In a run, the content of the target that the caller's work in `checkout` is built on.
    pub fn built_on(&self, team: &Team, checkout: &Checkout) -> Option<Content> {
        let me = &self.by.id;
        let task = team
            .assignment_of(me)
            .map(|(task, _)| task)
            .or_else(|| team.task_of(me))
            .filter(|_| team.is_run())?;
        let base = change_summary::base(team, task, checkout, &checkout.resolve("HEAD").ok()??)?;
        checkout.content_of(&base).ok()
    }

    /// Looks up each finding's evidence, then has the review decided. `read` begins the id of the
    /// commit that the reviewer judged, if it says which.
    pub fn review(
        &self,
        mut judgement: Judgement,
        read: Option<&str>,
        trace: &[(usize, ReceiptId)],
    ) -> Result<Changed, WorkflowError> {
        for (number, id) in trace {
            let receipt = Receipts::of(self.teams.roster.hub).require(id)?;
            let own = receipt.unit.as_ref().is_some_and(|unit| unit.id == self.by.id);
            judgement.trace.push((*number, Proof::from(&receipt), own));
        }
        Ok(self.run_with(|team| {
            let task = self.context(team).task(&judgement.task)?;
            review::may_review(self.context(team), task)?;
            evidence::attach(self, team, task, &mut judgement.findings);
            let submitted = task.submission.as_ref().map(|work| work.commit.clone());
            judgement.pinned =
                submitted.filter(|commit| commit.as_str().starts_with(read.unwrap_or_default()));
            Ok(Command::Review(Box::new(judgement)))
        })?)
    }

    /// The team, for one who may see the whole of it.
    pub fn oversee(&self, what: &'static str) -> Result<Team, TeamError> {
        let team = self.read()?;
        self.context(&team).overseer(what).map_err(|refusal| self.context(&team).refuse(refusal))?;
        Ok(team)
    }

    /// Records a ruling with `command`. An agent whose prompts the hook sees must be quoting one of them.
    pub fn resolve(&self, id: &TaskId, ruling: &str, command: Command) -> Result<Changed, WorkflowError> {
        let (team, decisions) = (self.read()?, Decisions::of(self.teams.roster));

        rules::decide(self.context(&team), &command)
            .map_err(|refusal| self.context(&team).refuse(refusal))?;
        if self.caller.unit().is_some_and(|unit| unit.conversation.is_some())
            && let Ok(task) = team.named_task(id)
        {
            let scope = questions::scope(&team, Some(task));
            let words = decisions.words(&self.caller, &scope, ruling, self.id.as_str())?;
            decisions.close(&team.task_question_id(task), State::Answered, Some(words))?;
        }
        Ok(self.run(command)?)
    }

    /// Sets the caller's `checkout` up again. One that we never set up is left alone, unless everything is asked for.
    pub fn refresh_setup(
        &self,
        team: &Team,
        checkout: &Checkout,
        when: Refresh,
    ) -> Result<Refreshed, WorkflowError> {
        let hub = self.teams.roster.hub;
        if when != Refresh::Everything && checkout.note(Note::Manifests).is_none() {
            let has_none =
                team.charter.setup.is_empty() && Settings::salvage(hub, Some(&self.env.cwd)).setup.is_empty();
            return Ok(if has_none { Refreshed::NoSetup } else { Refreshed::NotDue });
        }
        let refreshed = self.setup(team)?.1.refresh(checkout, when).map_err(ShipError::from)?;
        if refreshed == Refreshed::Ran {
            let changes = checkout.changes()?.into_iter().map(|change| change.path());
            let written: Vec<String> = changes.filter(|file| toolchain::is_manifest(file)).collect();
            if !written.is_empty() {
                hub.warn(format!("set-up has run again; commit {} with your work", commas(written)));
            }
        }
        Ok(refreshed)
    }

    /// The team's own checkout, and its set-up. That is the target's, so that no task can have its own run outside its sandbox.
    fn setup(&self, team: &Team) -> Result<(Checkout, Setup), WorkflowError> {
        let project = team.charter.project().ok_or_else(|| WorkflowError::NoRepository(team.id().clone()))?;
        let source = project.open()?;
        let tip = match &team.run_config {
            Some(run) => land::tip(&source, &run.target)?,
            None => source.require_commit("HEAD")?,
        };
        let setup = team.charter.setup_with(&project.settings_at(self.teams.roster.hub, &source, &tip)?);
        Ok((source, setup))
    }

    /// Ends the team, by force if there is a reason for that.
    pub fn dissolve(&self, forced: Option<String>) -> Result<Changed, TeamError> {
        self.run_with(|team| Ok(Command::Dissolve { forced, open: self.teams.open_children(team) }))
    }
}
