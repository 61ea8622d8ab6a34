//! Making a task of a follow-up that an agent has filed.

use super::RunError;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::land;
use crate::team::store::Changed;
use crate::team::{Charter, Command, Note, RunConfig, Seat, TaskSpec, Team};
use crate::workflow::WorkflowError;
use crate::workflow::team::{TeamSession, form};

/// The follow-up `id`, from the session's run or else from an earlier one of its repository.
pub fn find(session: &TeamSession, id: &str) -> Result<Note, RunError> {
    let own = session.read()?;
    let repository = own.charter.repository.clone();
    let others =
        session.teams.ids()?.into_iter().rev().filter_map(|other| session.teams.load(&other).ok()?);
    let mut teams = [own].into_iter().chain(others.filter(|team| team.charter.repository == repository));
    let found =
        teams.find_map(|team| team.backlog.iter().find(|note| note.id().eq_ignore_ascii_case(id)).cloned());
    found.ok_or_else(|| RunError::UnknownFollowUp(id.to_owned()))
}

/// Whether a new run can take over the terms of `team`. A pull request is that of one run, and so is a charter.
pub fn can_be_followed(team: &Team) -> bool {
    team.ended.is_some()
        && team.governance.is_none()
        && team.run_config.as_ref().is_some_and(|run| run.pull_request.is_none())
}

/// Forms a run of `task` alone, with the roles, checks and target of `ended`.
pub fn form_sequel(session: &TeamSession, ended: &Team, task: TaskSpec) -> Result<Changed, RunError> {
    let ctx = session.context(ended);
    ctx.council("start a run").map_err(|refusal| ctx.refuse(refusal))?;
    let (Some(run), Some(repository)) =
        (&ended.run_config, ended.charter.repository.as_deref().and_then(Checkout::open_repository))
    else {
        return Err(WorkflowError::NoTeam.into());
    };
    let run_config = RunConfig {
        start: land::tip(&repository, &run.target)?,
        plan: None,
        plan_file: None,
        planned: Default::default(),
        write_back: None,
        ..run.clone()
    };
    let (id, by) = (form::new_id(&session.teams.ids()?), session.by.clone());
    let charter =
        Charter { id, orchestrator: by.clone(), lead: by, formed_at: Time::now(), ..ended.charter.clone() };
    let form = Command::Form {
        charter: Box::new(charter.clone()),
        seats: ended.seats.iter().map(|seat| Seat { unit: None, ..seat.clone() }).collect(),
        tasks: vec![task],
        run_config: Some(Box::new(run_config)),
    };
    Ok(session.teams.create(Team::new(charter), &session.by, &form)?)
}
