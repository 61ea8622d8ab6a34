//! Which team or run a command means when it names none.

use std::cell::LazyCell;
use std::path::Path;

use super::WorkflowError;
use crate::git::Checkout;
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::{TaskId, Team, TeamId};
use crate::unit::{Party, UnitError};

/// What kind of team a command is for.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// The caller's own, or for the Council the unfinished one of this repository.
    Team,
    /// This repository's unfinished run, else its latest. One that has this task comes first, though it has ended.
    Run(Option<&'a TaskId>),
    /// The caller's own team, else the latest governed run that it was in.
    GovernedRun,
}

/// The team that `by` means, working in `cwd`.
pub fn team(teams: Teams, cwd: &Path, by: &Party, wanted: Wanted) -> Result<TeamId, WorkflowError> {
    let here = LazyCell::new(|| Checkout::find(cwd).map(|checkout| checkout.repository().to_owned()));
    let is_here = |team: &Team| here.is_none() || team.charter.repository == *here;
    let id = |team: Option<Team>| team.map(|team| team.id().clone());
    let mut found = None;
    if let Wanted::Run(task) = wanted {
        let is_meant =
            |team: &Team| (team.is_run() || dispatcher_lock::is_running(teams, team.id())) && is_here(team);
        let has_task = |team: &Team| task.is_some_and(|id| team.named_task(id).is_ok());
        let mut current = teams.unfinished(&[])?;
        current.retain(|team| is_meant(team) || (is_here(team) && has_task(team)));
        prefer(&mut current, has_task);
        prefer(&mut current, is_meant);
        let is_known = task.is_none() || current.iter().any(has_task);
        let earlier = if is_known { None } else { latest(teams, |team| is_meant(team) && has_task(team))? };
        found = id(match earlier {
            None if current.is_empty() => latest(teams, is_meant)?,
            None => only(current)?,
            earlier => earlier,
        });
    }
    if found.is_none() {
        // An agent's every command comes this way, and the index answers without a journal being read.
        if let (false, [own]) = (by.id.is_council(), &teams.unfinished_ids(Some(&by.id))?[..]) {
            return Ok(own.clone());
        }
        found = id(own_team(teams, by, here.as_deref())?);
    }
    if let (None, Wanted::GovernedRun) = (&found, wanted) {
        let was_in = |team: &Team| if by.id.is_council() { is_here(team) } else { team.includes(&by.id) };
        found = id(teams.run_ids()?.filter_map(|id| teams.load(&id?).ok()?).find(was_in));
    }
    found.ok_or(WorkflowError::NoTeam)
}

/// A team's id, in any letter case.
pub fn named(name: &str) -> Result<TeamId, UnitError> {
    Ok(name.to_lowercase().replacen("tm-", "TM-", 1).parse()?)
}

/// Keeps only the `preferred` teams, if there are any. Returns whether there are.
pub fn prefer(teams: &mut Vec<Team>, preferred: impl Fn(&Team) -> bool) -> bool {
    let has_any = teams.iter().any(&preferred);
    if has_any {
        teams.retain(preferred);
    }
    has_any
}

/// Refuses to choose among several.
pub fn only(mut teams: Vec<Team>) -> Result<Option<Team>, WorkflowError> {
    if teams.len() > 1 {
        return Err(WorkflowError::SeveralTeams(teams.iter().map(|team| team.id().clone()).collect()));
    }
    Ok(teams.pop())
}

/// Of the last day's teams that are `is_meant`, the one that was last at work. An id begins with its day, so no older day's journals are read.
pub fn latest(teams: Teams, is_meant: impl Fn(&Team) -> bool) -> Result<Option<Team>, WorkflowError> {
    let ids = teams.ids()?;
    let day = |id: &TeamId| id.as_str().rsplit_once('-').map(|(day, _)| day.to_owned());
    let newest = |ids: &[TeamId]| {
        let loaded = ids.iter().filter_map(|id| teams.load(id).ok()?);
        loaded.filter(&is_meant).max_by_key(|team| team.clock)
    };
    Ok(ids.chunk_by(|a, b| day(a) == day(b)).rev().find_map(newest))
}

fn own_team(teams: Teams, by: &Party, here: Option<&Path>) -> Result<Option<Team>, WorkflowError> {
    let is_council = by.id.is_council();
    let mut found = teams.unfinished((!is_council).then_some(&by.id).as_slice())?;
    if !prefer(&mut found, |team| team.charter.repository.as_deref() == here) && is_council && here.is_some()
    {
        return Ok(None);
    }
    // A manager means its sub-team while that lasts, and the Council the team above it.
    let ids: Vec<TeamId> = found.iter().map(|team| team.id().clone()).collect();
    let parents: Vec<TeamId> = found.iter().filter_map(|team| team.charter.parent.clone()).collect();
    found.retain(|team| {
        if is_council {
            team.charter.parent.as_ref().is_none_or(|parent| !ids.contains(parent))
        } else {
            !parents.contains(team.id())
        }
    });
    only(found)
}
