//! What a command is given to work with.

use std::path::PathBuf;

use super::args::Globals;
use super::output::{Out, View};
use super::{Outcome, Problem, environment};
use crate::base::process::interrupt::Interrupt;
use crate::decision::{Decisions, Scope};
use crate::git::Checkout;
use crate::hub::Hub;
use crate::hub::settings::{Layers, Settings};
use crate::team::Team;
use crate::team::store::Teams;
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Roster, Unit, authority};
use crate::workflow::mailbox::Mailbox;
use crate::workflow::recovery;

pub struct Context {
    pub hub: Hub,
    pub env: CallerEnv,
    pub out: Out,
}

impl Context {
    pub fn new(globals: &Globals, out: Out) -> Result<Self, Problem> {
        let hub = Hub::at(environment::hub_root(globals.space.as_deref())?);
        Ok(Self { hub, env: environment::surroundings(), out })
    }

    /// Checks the hub's format and recovers from any crash. Commands that use the hub start here.
    pub fn open(&self) -> Result<Roster<'_>, Problem> {
        recovery::open(&self.hub)?;
        Ok(Roster::of(&self.hub))
    }

    pub fn mailbox(&self, owner: Option<&str>) -> Result<Mailbox<'_>, Problem> {
        Ok(Mailbox::open(self.open()?, &self.env, owner)?)
    }

    /// The caller, and the unit called `name`, if the one may `action` the other.
    pub fn controlled(
        &self,
        roster: Roster,
        name: &str,
        action: &'static str,
    ) -> Result<(Caller, Unit), Problem> {
        let (caller, unit) = (roster.accountable_caller(&self.env)?, roster.resolve(name)?);
        let leads = |team: &Team| {
            team.seat_of(&unit.id).is_some()
                && caller.unit().is_some_and(|own| own.id == team.charter.lead.id)
        };
        if !Teams::of(roster).unfinished(&[&unit.id])?.iter().any(leads) {
            authority::may_control(&caller, &unit, action)?;
        }
        Ok((caller, unit))
    }

    /// The unit called `name`, or else the caller. To `action` another takes control of it.
    pub fn subject(
        &self,
        roster: Roster,
        name: Option<&str>,
        action: Option<&'static str>,
    ) -> Result<Unit, Problem> {
        let caller = roster.accountable_caller(&self.env)?;
        let unit = name.map_or_else(|| caller.require_unit().cloned(), |name| roster.resolve(name))?;
        match action {
            Some(action) if caller.unit().is_none_or(|own| own.id != unit.id) => {
                Ok(self.controlled(roster, unit.id.as_str(), action)?.1)
            }
            _ => Ok(unit),
        }
    }

    /// How long the caller may be kept waiting, if it is an agent.
    pub fn agents_patience(&self) -> Option<std::time::Duration> {
        let caller = Roster::of(&self.hub).accountable_caller(&self.env).ok()?;
        caller.unit()?.is_an_agent().then(|| Settings::salvage(&self.hub, Some(&self.env.cwd)).run_wait)
    }

    /// Refuses any caller but the Council, unless it has a decision to spend on `scope`.
    pub fn authorize(&self, scope: Scope) -> Outcome {
        let roster = Roster::of(&self.hub);
        let caller = roster.accountable_caller(&self.env)?;
        Ok(Decisions::of(roster).authorize(&caller, scope, &environment::command_line())?)
    }

    /// The repository that holds the working directory.
    pub fn repository(&self) -> Result<PathBuf, Problem> {
        Ok(Checkout::require(&self.env.cwd)?.repository().to_owned())
    }

    /// The top of the checkout that holds the working directory, or else that directory.
    pub fn project(&self) -> PathBuf {
        Checkout::find(&self.env.cwd).map_or_else(|| self.env.cwd.clone(), |checkout| checkout.root)
    }

    /// The settings in force in the working directory.
    pub fn settings(&self) -> Result<Settings, Problem> {
        Ok(Settings::from(&self.setting_files()?))
    }

    /// The files that the settings here come from.
    pub fn setting_files(&self) -> Result<Layers, Problem> {
        let cwd = &self.env.cwd;
        Ok(Layers::load(&self.hub, Checkout::find(cwd).is_some().then_some(cwd))?)
    }

    /// For a command that has something to put away if it is interrupted.
    pub fn catch_interrupt(&self) -> Result<Interrupt, Problem> {
        Interrupt::catch().map_err(|error| Problem::failed("io", format!("cannot catch signals: {error}")))
    }

    pub fn show(&self, view: View) -> Outcome {
        self.flush_warnings();
        self.out.show(&view)
    }

    /// Prints `view`, then the commands that may follow: in a JSON object as `next`, and otherwise as hints.
    pub fn show_with_next(&self, view: View, next: &[String]) -> Outcome {
        let (view, carried) = view.with_next(next);
        self.show(view)?;
        if !(carried && self.out.format == super::output::Format::Json) {
            for command in next.iter() {
                self.out.hint(command);
            }
        }
        Ok(())
    }

    pub fn flush_warnings(&self) {
        for warning in self.hub.take_warnings() {
            self.out.warn(warning);
        }
    }
}
