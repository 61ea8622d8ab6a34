//! What a name on the command line stands for. A ship and its task can each be named by the other.

use super::{Context, Problem};
use crate::team::store::Teams;
use crate::team::{Task, TaskId, Team};
use crate::unit::{Unit, UnitError};
use crate::workflow::select::Wanted;
use crate::workflow::team::TeamSession;

/// A piece of work.
pub enum Work<'c> {
    Task(TeamSession<'c>, TaskId),
    /// All that a ship has done which no run dispatched.
    Ship(Box<Unit>),
}

impl Context {
    /// The work called `name`, in `team` if one was given. A task's whole id comes first, then a ship's id, handle or
    /// branch, and then the beginning of a task's id. A run's ship stands for its task.
    pub fn work(&self, name: &str, team: Option<&str>) -> Result<Work<'_>, Problem> {
        let (roster, id) = (self.open()?, name.parse::<TaskId>());
        let open = |team, id| TeamSession::find(roster, &self.env, team, Wanted::Run(id));
        let session = open(team, id.as_ref().ok());
        let loaded = session.as_ref().ok().and_then(|session| session.teams.load(&session.id).ok()?);
        let is_a_task =
            loaded.as_ref().zip(id.as_ref().ok()).is_some_and(|(team, id)| team.task(id).is_some());
        match roster.resolve(name) {
            Ok(unit) if !is_a_task && !unit.is_standing() => {
                let teams = Teams::of(roster).unfinished(&[&unit.id])?;
                match teams
                    .iter()
                    .chain(&loaded)
                    .find_map(|team| Some((team, team.assignment_of(&unit.id)?.0)))
                {
                    Some((team, task)) => {
                        Ok(Work::Task(open(Some(team.id().as_str()), None)?, task.id().clone()))
                    }
                    None => Ok(Work::Ship(Box::new(unit))),
                }
            }
            Err(error @ UnitError::Ambiguous { .. }) if !is_a_task => Err(error.into()),
            Err(error) if id.is_err() => Err(error.into()),
            _ => {
                let session = session?;
                let team = session.teams.open(&session.id)?;
                let id = session.context(&team).task(&id?)?.id().clone();
                Ok(Work::Task(session, id))
            }
        }
    }

    /// What `pick` makes of the task that `name` stands for, if it is a task of the run that is meant.
    pub fn as_task<T>(&self, name: &str, pick: impl FnOnce(&Team, &Task) -> Option<T>) -> Option<T> {
        let Work::Task(session, id) = self.work(name, None).ok()? else { return None };
        let team = session.teams.load(&session.id).ok()??;
        pick(&team, team.task(&id)?)
    }

    /// `name` if it is a unit's; else, if it is a task's, the id of the ship that has that task.
    pub fn ship_name(&self, name: &str) -> Result<String, Problem> {
        let ship = match self.open()?.resolve(name) {
            Err(UnitError::Unknown { .. }) => self
                .as_task(name, |team, task| Some(task.current_ship().or(team.worker(task))?.id.to_string())),
            _ => None,
        };
        Ok(ship.unwrap_or_else(|| name.to_owned()))
    }

    /// The unit called `name`, or the ship of the task called so.
    pub fn ship(&self, name: &str) -> Result<Unit, Problem> {
        Ok(self.open()?.resolve(&self.ship_name(name)?)?)
    }
}
