//! What is done with a submission before a review is paid for: a trial merge, and then its flag runs.

use super::dispatcher::Dispatcher;
use super::error::DispatchError;
use super::spawner;
use super::trial_merge::{TrialMerge, is_ahead, is_due, number};
use crate::base::process::interrupt::Interrupt;
use crate::base::sync::lock;
use crate::flags::{Change, FlagRuns};
use crate::git::Commit;
use crate::land::{self, QueueItem, Unfinished, race};
use crate::team::{Run, RunEvent, Task};

/// Looks at the submission of `task`, and returns what is to be recorded of it.
pub(super) fn preview(
    dispatcher: &Dispatcher,
    run: Run,
    task: &Task,
    interrupt: &Interrupt,
) -> Result<Option<RunEvent>, DispatchError> {
    let Some(item) = QueueItem::of(run.team, task, &run.config.target) else { return Ok(None) };
    let (repository, id, commit) = (spawner::repository(run)?, task.id().clone(), item.commit.clone());
    if is_due(run.team, task) {
        let tip = land::tip(&repository, &run.config.target)?;
        let conflict = race::foresee(&repository, &item, &tip);
        // Until the dependency that it was built on has landed, a conflict with the target may be that one's.
        let is_built_on_the_target = item.foundation.is_none() || item.is_founded_on_landed_work;
        let awaited = task.foundation.as_ref().filter(|_| conflict.is_some()).map(|(first, _)| first);
        if let Some(why) = conflict.filter(|_| is_built_on_the_target) {
            let (race, log) = race::find(&repository, &item, &tip, &why)?.unzip();
            return Ok(Some(RunEvent::Unfit { task: id, commit, why, log: log.unwrap_or_default(), race }));
        }
        let conflicts = |other: &&Task| {
            let work: Option<&Commit> = other.submission.as_ref().map(|work| &work.commit);
            other.changed_files().any(|file| task.changed_files().any(|own| own == file))
                && work.is_some_and(|work| race::foresee(&repository, &item, work).is_some())
        };
        let mut ahead = run.tasks.underway().filter(|other| is_ahead(run.team, other, task));
        let first = ahead.find(|other| awaited == Some(other.id()) || conflicts(other));
        let behind = first.map(|other| (other.id().clone(), number(other)));
        let must_wait = behind.is_some();
        lock(&dispatcher.in_flight).merges.insert(id.clone(), TrialMerge { number: number(task), behind });
        if must_wait {
            return Ok(None);
        }
    }
    // An agent's sandbox could not make these runs.
    let Some(summary) = task.change_summary().filter(|_| task.is_untried()) else { return Ok(None) };
    let terms = run.terms(task);
    let runs = FlagRuns::of(&Change::read(&repository, &summary.base, &commit, &terms)?, &terms);
    let watcher = |progress| dispatcher.tell_of_landing(progress);
    match dispatcher.lander(interrupt)?.make_flag_runs(id.as_str(), runs, &terms, &watcher) {
        Ok(findings) => Ok(Some(RunEvent::Tried { task: id, commit, findings })),
        Err(Unfinished::Halted(halt)) => Ok(Some(RunEvent::Halted { why: halt.0, log: halt.1 })),
        Err(Unfinished::Error(error)) => Err(error.into()),
    }
}
