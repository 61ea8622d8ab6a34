//! Starting a turn, and telling whose fault it is when one cannot start or ends badly. A fault of the
//! machine or of the project's set-up is never charged to a task.

use std::thread::Scope;
use std::time::Duration;

use super::dispatcher::Dispatcher;
use super::error::DispatchError;
use super::machine::MachineError;
use super::{room, spawner};
use crate::git::Commit;
use crate::land::{Failure, QueueItem};
use crate::ship::time_limit::TimeLimit;
use crate::team::store::dispatcher_lock;
use crate::team::{
    Assignment, Command, Duty, Run, RunEvent, Task, TaskId, TurnFailure, TurnFailureKind, refs,
};

/// Starts the turn of `task` for `duty`, or records why it could not. `budget` is how long the budgets let it take.
pub(super) fn launch(dispatcher: &Dispatcher, run: Run, task: &TaskId, duty: Duty, budget: Option<Duration>) {
    let Some((task, assignment)) = run.team.task(task).and_then(|task| Some((task, task.assignment(duty)?)))
    else {
        return;
    };
    let time_limit = TimeLimit {
        deadline: run.charter.deadline.unwrap_or(dispatcher.timeouts.deadline),
        budget,
        dispatcher: dispatcher_lock::lock_name(run.id()),
    };
    let Err(error) = start(dispatcher, run, task, assignment, time_limit) else { return };
    let hung = match &error {
        _ if dispatcher.interrupt.came() => return,
        // The next pass finds that the repository has gone, and ends.
        DispatchError::Moved { .. } => return,
        // It may have started, which will be seen when its host is back.
        DispatchError::Machine(error) if error.is_unanswered() => return,
        DispatchError::Machine(error) => error.in_tooling() == Some(true),
        _ => false,
    };
    let failure = TurnFailure::new(TurnFailureKind::NotStarted { hung }, error.to_string());
    dispatcher.record_or_warn(RunEvent::TurnFailed { task: task.id().clone(), duty, failure });
}

fn start(
    dispatcher: &Dispatcher,
    run: Run,
    task: &Task,
    assignment: &Assignment,
    time_limit: TimeLimit,
) -> Result<(), DispatchError> {
    let Some(machine) = dispatcher.machine(assignment) else { return Ok(()) };
    let mut work = task.submission.as_ref().map(|work| work.commit.clone());
    if assignment.duty == Duty::Develop {
        work = spawner::repository(run)?.branch_tip(&refs::turn_branch(assignment))?.or(work);
    }
    if matches!(assignment.duty, Duty::WriteTests | Duty::Develop) {
        prepare_base(dispatcher, run, task)?;
    }
    let mut turn = dispatcher.spawner.turn(dispatcher.teams.roster.hub, run, task, assignment, time_limit)?;
    let Err(error) = machine.launch(run, turn.clone()) else { return Ok(()) };
    let blamed = work.and_then(|commit| Some((fault_of(dispatcher, &commit, &error)?, commit)));
    let Some((Failure { fault, log }, commit)) = blamed else { return Err(error.into()) };
    // Only the developer can fix it, so the developer does without set-up.
    if assignment.duty == Duty::Develop {
        turn.setup.commands.clear();
        return Ok(machine.launch(run, turn)?);
    }
    let is_sent_back = dispatcher.record(RunEvent::Unfit {
        task: task.id().clone(),
        commit,
        why: fault,
        log,
        race: None,
    })?;
    if is_sent_back { Ok(()) } else { Err(error.into()) }
}

/// Dependencies that do not go together are nothing that `task` could fix, so the Council is asked.
fn prepare_base(dispatcher: &Dispatcher, run: Run, task: &Task) -> Result<(), DispatchError> {
    let prepared =
        dispatcher.with_delivery(run, &dispatcher.interrupt, |delivery, cx| delivery.prepare(cx, task));
    if let Err(error @ DispatchError::Foundations(_)) = &prepared {
        let block =
            Command::Block { task: task.id().clone(), reason: error.to_string(), options: Vec::new() };
        dispatcher.command(&run.charter.orchestrator, block)?;
    }
    prepared
}

/// What keeps a worktree of `commit` from being made ready, if it does not keep one of the target.
fn fault_of(dispatcher: &Dispatcher, commit: &Commit, error: &MachineError) -> Option<Failure> {
    error.in_tooling().filter(|hung| !hung)?;
    let mut lander = dispatcher.lander(&dispatcher.interrupt).ok()?;
    let tip = lander.tip().ok()?;
    if lander.test_tooling(&tip, &tip, None).ok()?.is_some() {
        return None;
    }
    lander.test_tooling(&tip, commit, None).ok()?.filter(|failure| !failure.fault.is_a_hang())
}

/// Records `failure`, as the machine's if the disk is full or nobody can commit. Returns whether that is done already.
pub(super) fn fail_turn<'s>(
    dispatcher: &'s Dispatcher,
    threads: &'s Scope<'s, '_>,
    run: Run,
    task: TaskId,
    duty: Duty,
    mut failure: TurnFailure,
) -> Result<bool, DispatchError> {
    let is_here = run.task(&task).and_then(|task| task.assignment(duty)?.host()).is_none();
    // What a ship has printed about a full disk proves nothing.
    let written = [dispatcher.teams.roster.hub.root(), run.repository, &std::env::temp_dir()];
    if !failure.outage && is_here && written.into_iter().any(room::is_full) {
        failure = TurnFailure::new(TurnFailureKind::DiskFull, failure.log);
    }
    if failure.outage || duty != Duty::Develop || !spawner::repository(run)?.has_commit_hooks()? {
        return dispatcher.record(RunEvent::TurnFailed { task, duty, failure });
    }
    dispatcher.with_ship(threads, run, run.ship_for(&task, duty).id, move |run| {
        if dispatcher.teams.roster.hub.ok_or_warn(halt_unless_commits_work(dispatcher, run, &task))
            == Some(true)
        {
            failure = TurnFailure::new(TurnFailureKind::CannotCommit, failure.log);
        }
        if !dispatcher.interrupt.came() {
            dispatcher.record_or_warn(RunEvent::TurnFailed { task, duty, failure });
        }
    });
    Ok(false)
}

/// Halts the run if not even an empty commit can be made for `task`. Returns whether that is so.
pub(super) fn halt_unless_commits_work(
    dispatcher: &Dispatcher,
    run: Run,
    task: &TaskId,
) -> Result<bool, DispatchError> {
    let Some(task) = run.team.task(task) else { return Ok(false) };
    let branch = refs::ship_branch(&run.ship_for(task.id(), Duty::Develop).handle);
    let item = QueueItem::foreseen(run.team, task, &branch, run.config.start.clone());
    let halt = dispatcher
        .lander(&dispatcher.interrupt)?
        .test_committing(&item, &|progress| dispatcher.tell_of_landing(progress))?;
    let Some((why, log)) = halt else { return Ok(false) };
    dispatcher.record(RunEvent::Halted { why, log })?;
    Ok(true)
}
