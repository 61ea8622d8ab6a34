//! Making a task of a follow-up: one that an agent has filed, or an order for a task that has landed.

use super::start::Place;
use super::{RunError, config};
use crate::base::process::interrupt::Interrupt;
use crate::base::text::{clip, first_line};
use crate::base::time::Time;
use crate::git::Checkout;
use crate::land::contains;
use crate::mail::fence::fenced;
use crate::team::store::{Changed, Teams};
use crate::team::{Assignee, Charter, Command, Note, Role, RunConfig, Seat, Task, TaskId, TaskSpec, Team};
use crate::unit::caller::CallerEnv;
use crate::workflow::select;

use crate::workflow::team::{TeamSession, form};

/// The most bytes of a landed task's own text, and of its diff, that its follow-up is given.
const LONGEST_PART: usize = 12 << 10;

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

/// Refuses unless the work of `first`, which `run` has landed, is still there to be built on.
pub fn require_work(repository: &Checkout, run: &RunConfig, first: &Task) -> Result<(), RunError> {
    let tip = repository.branch_tip(&run.target)?.map_or_else(|| repository.require_commit("HEAD"), Ok)?;
    let Some(version) = first.versions.last().filter(|_| run.pull_request.is_none()) else { return Ok(()) };
    if contains::has_landed(repository, &tip, first.spec.stamp())?
        || version.base.as_ref() == Some(&version.commit)
    {
        return Ok(());
    }
    Err(RunError::Gone { task: first.id().clone(), target: run.target.clone() })
}

/// A task for `team` that does what `words` ask of the work of `first`, which has landed in `repository`.
pub fn of_order((teams, team): (Teams, &Team), repository: &Checkout, first: &Task, words: &str) -> TaskSpec {
    let part = |text: &str| fenced(&text[..text.floor_char_boundary(LONGEST_PART)]);
    let mut paragraphs = vec![
        words.trim().to_owned(),
        format!("This follows up {} ({}), which has landed.", first.id(), first.spec.title),
    ];
    paragraphs.extend(first.spec.description.iter().map(|text| format!("That task was:\n{}", part(text))));
    for version in
        first.versions.iter().filter(|each| each.landed_as.is_some() || first.versions.last() == Some(each))
    {
        paragraphs.push(format!("Its developer's summary:\n{}", part(&version.handoff)));
        let options = ["--no-color", "--no-ext-diff"];
        let diff = version
            .base
            .as_ref()
            .and_then(|base| Some((base, repository.diff(base, &version.commit, &options).text().ok()?)));
        paragraphs.extend(diff.map(|(base, diff)| {
            format!(
                "Its change, which `git diff {} {}` shows in full:\n{}",
                base.short(),
                version.commit.short(),
                part(&diff)
            )
        }));
    }
    let mut ids = (1..).map(|number| first.id().follow_up(number));
    let is_taken = |id: &TaskId| {
        let has_it =
            |other: &Team| other.charter.repository == team.charter.repository && other.task(id).is_some();
        has_it(team) || select::latest(teams, has_it).is_ok_and(|found| found.is_some())
    };
    let id = ids.find(|id| !is_taken(id)).unwrap_or_else(|| team.free_id());
    TaskSpec {
        description: Some(paragraphs.join("\n\n")),
        assigned_to: Some(Assignee::Role(Role::Developer)),
        ..TaskSpec::new(id, clip(first_line(words).unwrap_or(words), 120))
    }
}

/// Adds the task that `define` makes to the session's run. If that has ended, it goes to an unfinished run of the same
/// list, or else to a new run on the same terms.
pub fn add(
    session: &TeamSession,
    env: &CallerEnv,
    interrupt: &Interrupt,
    define: impl FnOnce(&Team) -> TaskSpec,
) -> Result<Changed, RunError> {
    let own = session.read()?;
    let is_its_sequel = |other: &Team| {
        let runs = other.as_run().zip(own.as_run());
        runs.is_some_and(|(a, b)| (a.repository, &a.config.plan_file) == (b.repository, &b.config.plan_file))
    };
    // A charter is that of one run.
    let run = own.run_config.as_ref().filter(|_| own.ended.is_some() && own.governance.is_none());
    let sequel =
        run.map(|_| session.teams.unfinished(&[])).transpose()?.into_iter().flatten().find(is_its_sequel);
    if let (Some(run), None) = (run, &sequel) {
        let (roster, list) = (session.teams.roster, run.plan_file.as_deref());
        let place = Place { roster, here: &config::checkout(&own, env)?, interrupt, list };
        return form_sequel(session, &place, (&own, run), define(&own));
    }
    let command = |team: &Team| Ok(Command::Add { tasks: vec![define(team)], adopt: false });
    Ok(session.teams.change(sequel.as_ref().unwrap_or(&own).id(), &session.by, command)?)
}

/// Forms a run of `task` alone, with the roles, checks and target of `ended`. Running its list again takes that up.
fn form_sequel(
    session: &TeamSession,
    place: &Place,
    (ended, run): (&Team, &RunConfig),
    task: TaskSpec,
) -> Result<Changed, RunError> {
    let ctx = session.context(ended);
    ctx.council("start a run").map_err(|refusal| ctx.refuse(refusal))?;
    let (id, by) = (form::new_id(&session.teams.ids()?), session.by.clone());
    let start = match &run.pull_request {
        Some(upstream) => place.for_pull_request(upstream.clone(), &|team| team.id() == ended.id())?,
        None => place.resumed(run, false)?,
    };
    let run_config = RunConfig {
        target: start.target.unwrap_or_else(|| id.pull_target()),
        start: start.commit,
        plan: None,
        planned: Default::default(),
        unproved: true,
        ..run.clone()
    };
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
