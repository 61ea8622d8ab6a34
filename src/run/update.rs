//! Running a plan again: what has landed is left out, and an edited file changes the run that it started.

use std::collections::{HashMap, HashSet};

use crate::base::text::some;
use crate::base::time::Time;
use crate::git::{Checkout, Commit, GitError};
use crate::land::contains::{self, Standing};
use crate::team::plan::Plan;
use crate::team::rules::{self, roster};
use crate::team::{
    Command, EarlierTask, Event, Reason, Refusal, Revision, Role, RunEvent, Status, Task, TaskId, TaskSpec,
    Team, graph,
};

/// Takes out of `plan` the tasks that are at `tip` already, as it defines them, unless they are `kept`, and
/// returns them.
pub(super) fn skip_landed(
    plan: &mut Plan,
    repository: &Checkout,
    tip: &Commit,
    kept: impl Fn(&TaskId) -> bool,
) -> Result<Vec<EarlierTask>, GitError> {
    let specs = || plan.tasks.iter().map(|(spec, _)| spec);
    let candidates = || specs().filter(|spec| !kept(&spec.id));
    let mut titles: HashMap<&str, usize> = HashMap::new();
    for spec in specs() {
        *titles.entry(&spec.title).or_default() += 1;
    }
    let stamps = |spec: &TaskSpec| spec.stamps(titles.get(spec.title.as_str()) > Some(&1));
    let standings = contains::standings(repository, tip, candidates().flat_map(stamps).collect())?;
    let earlier = |spec: &TaskSpec| EarlierTask {
        id: spec.id.clone(),
        checks: spec.checks.clone(),
        hidden_checks: spec.hidden_checks.clone(),
        dependents: if spec.checks.is_empty() && spec.hidden_checks.is_empty() {
            Vec::new()
        } else {
            graph::dependents(&specs().collect::<Vec<_>>(), &spec.id).into_iter().cloned().collect()
        },
    };
    let skipped: Vec<EarlierTask> = candidates()
        .filter(|spec| stamps(spec).iter().any(|stamp| standings.get(stamp) == Some(&Standing::Landed)))
        .map(earlier)
        .collect();
    let keys: HashSet<String> = skipped.iter().map(|task| task.id.key()).collect();
    plan.tasks.retain(|(spec, _)| !keys.contains(&spec.id.key()));
    for (spec, _) in &mut plan.tasks {
        spec.depends_on.retain(|id| !keys.contains(&id.key()));
    }
    Ok(skipped)
}

/// The commands that bring a run up to date with its plan, and what they change, in words.
#[derive(Default)]
pub(super) struct Update {
    pub commands: Vec<Command>,
    pub changes: Vec<String>,
}

/// How much of a plan is taken up.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// Its tasks and checks, and not only what paces it.
    pub whole: bool,
    /// Its roles, which a dispatcher that is running could not change.
    pub roles: bool,
}

impl Update {
    /// Applies it to `team` as well. `fresh` is the team that the plan would form now.
    pub fn of(team: &mut Team, fresh: &Team, extent: Extent) -> Result<Self, Refusal> {
        let mut update = Self::default();
        let mut revision = Revision::of(if extent.whole { &fresh.charter } else { &team.charter });
        (revision.deadline, revision.budget) = (fresh.charter.deadline, fresh.charter.budget);
        let staffed = if extent.roles { &fresh.charter } else { &team.charter };
        (revision.role_configs, revision.hosts) = (staffed.role_configs.clone(), staffed.hosts.clone());
        if extent.roles {
            let wanted = |role: &Role| fresh.seats.iter().filter(|seat| seat.role == *role).count();
            revision.seats = roster::more_seats(&team.seats, wanted);
        } else if (&fresh.charter.role_configs, &fresh.charter.hosts)
            != (&team.charter.role_configs, &team.charter.hosts)
        {
            update.changes.push("its roles will change once it has been stopped and resumed".into());
        }
        let keys = revision.differences(&team.charter);
        if !keys.is_empty() {
            update.changes.push(format!("changed: {keys}"));
        }
        update.apply(team, Command::Run(RunEvent::Revised(Box::new(revision))))?;

        let planned: Vec<TaskId> = team.run_config.iter().flat_map(|run| run.planned.to_vec()).collect();
        let was_taken_out = |task: &&Task| {
            extent.whole
                && task.status == Status::Deferred
                && task.reason != Some(Reason::Undone)
                && !planned.contains(task.id())
        };
        let back: Vec<TaskId> = fresh
            .work()
            .filter_map(|task| team.task(task.id()))
            .filter(was_taken_out)
            .map(|task| task.id().clone())
            .collect();
        if !back.is_empty() {
            update.changes.push(format!("put back: {}", some(&back, 20)));
        }
        for task in back {
            update.apply(team, Command::Retry { task, reason: None })?;
        }

        let mut tasks = Vec::new();
        for spec in fresh.work().map(|task| &task.spec) {
            match team.task(&spec.id) {
                Some(known)
                    if known.status == Status::Complete
                        && known.spec.stamp() != spec.stamp()
                        && extent.whole =>
                {
                    update.changes.push(format!(
                        "{} has landed already, so its edit is left out; give it a new id",
                        spec.id
                    ))
                }
                Some(known) if known.status.is_done() => {}
                Some(known) if !extent.whole => {
                    tasks.push(TaskSpec { budget: spec.budget, ..known.spec.clone() })
                }
                Some(known) => {
                    let mut spec = TaskSpec { phase: known.spec.phase, ..spec.clone() };
                    let found = known.waited_for.iter().filter(|id| !spec.depends_on.contains(id));
                    spec.depends_on.extend(found.cloned().collect::<Vec<_>>());
                    tasks.push(spec);
                }
                None if extent.whole => tasks.push(TaskSpec { phase: None, ..spec.clone() }),
                None => {}
            }
        }
        tasks.retain(|spec| team.task(&spec.id).is_none_or(|known| known.spec != *spec));
        if !tasks.is_empty() {
            update.apply(team, Command::Add { tasks, adopt: true })?;
        }
        for task in planned.into_iter().filter(|id| extent.whole && fresh.task(id).is_none()) {
            if team.task(&task).is_some_and(|known| !known.status.is_done()) {
                update.apply(team, Command::Defer { task, reason: "it was taken out of the plan".into() })?;
            }
        }
        Ok(update)
    }

    fn apply(&mut self, team: &mut Team, command: Command) -> Result<(), Refusal> {
        let events = rules::step(team, &crate::unit::Party::council(), Time::now(), &command)?;
        let (mut added, mut amended, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        for event in &events {
            match event {
                Event::Added(spec) if !spec.id.is_final() => added.push(&spec.id),
                Event::Amended(spec) => amended.push(&spec.id),
                Event::Moved { task, to: Status::Deferred, .. } => dropped.push(task),
                _ => {}
            }
        }
        let lists = [("added", added), ("changed", amended), ("dropped", dropped)]
            .into_iter()
            .filter(|(_, ids)| !ids.is_empty());
        self.changes.extend(lists.map(|(how, ids)| format!("{how}: {}", some(&ids, 20))));
        if !events.is_empty() {
            self.commands.push(command);
        }
        Ok(())
    }
}
