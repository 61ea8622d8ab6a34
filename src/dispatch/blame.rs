//! Starting a turn, and telling whose fault it is when one cannot start or ends badly. A fault of the
//! machine or of the project's set-up is never charged to a task.

use std::thread::Scope;

use super::execute::lock;
use super::spawner::branch_of;
use super::{Dispatcher, News, observe};
use crate::base::host::{HostError, HostName};
use crate::base::time;
use crate::base::time::Time;
use crate::git::Commit;
use crate::land::{Failure, FleetError, QueueItem};
use crate::remote::protocol::{Call, Launching};
use crate::ship::spawn::Order;
use crate::ship::time_limit::TimeLimit;
use crate::ship::{ShipError, turn};
use crate::team::store::dispatcher_lock;
use crate::team::{Assignment, Command, Duty, RunEvent, Task, TaskId, Team, TurnFailure, TurnFailureKind};
use crate::unit::UnitId;
use crate::worktree::WorktreeError;

/// A turn that is ready to start.
#[derive(Clone)]
enum Start {
    Here(Box<Order>),
    There(HostName, Box<Launching>),
}

impl Start {
    fn without_setup(self) -> Self {
        match self {
            Self::Here(order) => Self::Here(Box::new(order.without_setup())),
            Self::There(host, mut launching) => {
                launching.setup.commands.clear();
                Self::There(host, launching)
            }
        }
    }
}

impl Dispatcher<'_> {
    pub(super) fn launch<'s>(
        &'s self,
        team: &Team,
        id: TaskId,
        duty: Duty,
        threads: &'s Scope<'s, '_>,
    ) -> Result<(), FleetError> {
        let Some((task, assignment)) = team.task(&id).and_then(|task| Some((task, task.assignment(duty)?)))
        else {
            return Ok(());
        };
        let (hub, branch) = (self.teams.roster.hub, branch_of(&assignment.ship.handle));
        let time_limit = self.time_limit(team, task, assignment);
        let start = self.spawner.means(hub, team, task, assignment, time_limit).and_then(|means| {
            match assignment.host() {
                Some(host) => Ok(Start::There(host.clone(), Box::new(means.launching(assignment)))),
                None => {
                    Ok(Start::Here(Box::new(means.order(hub, team, task, assignment, &self.wake_file())?)))
                }
            }
        });
        let submitted = task.submission.as_ref().map(|work| work.commit.clone());
        let work = match (duty, assignment.host()) {
            (Duty::Develop, None) => {
                let repository = self.repository()?;
                // Its work so far may have been done on another machine.
                submitted
                    .iter()
                    .filter(|_| !assignment.remote_history.hosts.is_empty())
                    .try_for_each(|commit| repository.ensure_branch(&branch, commit))?;
                repository.branch_tip(&branch)?
            }
            _ => submitted,
        };
        let stacked = (team.pulls_each() && duty == Duty::Develop).then(|| team.clone());
        self.with_ship(assignment.ship.id.clone(), threads, move |ship| {
            let (mut outcome, start) =
                match stacked.iter().try_for_each(|team| self.cut_base(team, &id)).and(start) {
                    Ok(start) => (self.start(ship, start.clone()), Some(start)),
                    Err(error) => (Err(error), None),
                };
            if let (Err(error), Some(commit), Some(start)) = (&outcome, work, start)
                && let Some(Failure { fault, log }) = self.fault_of(&commit, error)
            {
                // Only the developer can mend it, so the developer does without.
                if duty == Duty::Develop {
                    outcome = self.start(ship, start.without_setup());
                } else if let Ok(true) =
                    self.record(RunEvent::Unfit { task: id.clone(), commit, why: fault, log })
                {
                    return;
                }
            }
            match outcome {
                // It may have started, which will be seen when its host is back.
                Ok(()) | Err(FleetError::Host(_, HostError::NotConnected)) => {}
                Err(_) if self.interrupt.came() => {}
                Err(error) => {
                    let hung = tooling_failure(&error) == Some(true);
                    let failure = TurnFailure::new(TurnFailureKind::NotStarted { hung }, error.to_string());
                    hub.ok_or_warn(self.record(RunEvent::TurnFailed { task: id, duty, failure }));
                }
            }
        });
        Ok(())
    }

    /// A budget stops a turn that spends nothing on a model only if it develops, as the reconciler's does.
    fn time_limit(&self, team: &Team, task: &Task, assignment: &Assignment) -> TimeLimit {
        let is_exempt =
            assignment.duty != Duty::Develop && assignment.runner().is_none_or(|runner| runner.free);
        let left = |scope: Option<&Task>| {
            let most = team.budget(scope).time.filter(|_| !is_exempt)? + team.granted_from(scope).time;
            let own = team.assignments().filter(|(each, _)| scope.is_none_or(|task| task.id() == each.id()));
            let used =
                own.filter_map(|(_, each)| observe::usage(self.teams.roster, &each.ship.id, Time::now()));
            Some(most.saturating_sub(time::covered(used.flat_map(|ship| ship.spans))))
        };
        TimeLimit {
            deadline: team.charter.deadline.unwrap_or(self.timeouts.deadline),
            budget: [None, Some(task)].into_iter().filter_map(left).min(),
            dispatcher: dispatcher_lock::lock_name(&self.id),
        }
    }

    fn start(&self, ship: &UnitId, start: Start) -> Result<(), FleetError> {
        match start {
            Start::Here(order) => Ok(turn::start(self.teams.roster, ship, *order, self.place.context)?),
            Start::There(host, launching) => self.hosts.call(&host, Call::Launch(launching)).map(drop),
        }
    }

    /// Work that it depends on and that does not go together is nothing that `task` could mend.
    fn cut_base(&self, team: &Team, task: &TaskId) -> Result<(), FleetError> {
        let cut =
            self.pulls(team)?.zip(team.task(task)).map_or(Ok(()), |(pulls, task)| pulls.ensure_base(task));
        if let Err(error @ FleetError::Foundations(_)) = &cut {
            self.command(
                &team.charter.orchestrator,
                Command::Block { task: task.clone(), reason: error.to_string(), options: Vec::new() },
            )?;
        }
        cut
    }

    /// What keeps a worktree of `commit` from being made ready, if it does not keep one of the target.
    fn fault_of(&self, commit: &Commit, error: &FleetError) -> Option<Failure> {
        tooling_failure(error).filter(|hung| !hung)?;
        let mut lander = lock(&self.lander);
        let tip = lander.tip().ok()?;
        if lander.test_tooling(&tip, &tip, None).ok()?.is_some() {
            return None;
        }
        lander.test_tooling(&tip, commit, None).ok()?.filter(|failure| !failure.fault.is_a_hang())
    }

    /// Records `failure`. Returns whether that has been done already.
    pub(super) fn fail_turn<'s>(
        &'s self,
        team: &Team,
        task: TaskId,
        duty: Duty,
        mut failure: TurnFailure,
        threads: &'s Scope<'s, '_>,
    ) -> Result<bool, FleetError> {
        let is_here = team.task(&task).and_then(|task| task.assignment(duty)?.host()).is_none();
        if !failure.outage && is_here && self.is_out_of_room() {
            failure = TurnFailure::new(TurnFailureKind::DiskFull, failure.log);
        }
        let suspect = !failure.outage && duty == Duty::Develop && self.repository()?.has_commit_hooks()?;
        let entry = if suspect { foreseen(team, &task) } else { None };
        let Some(entry) = entry else { return self.record(RunEvent::TurnFailed { task, duty, failure }) };
        self.with_ship(team.ship_for(&task, duty).id, threads, move |_| {
            let hub = self.teams.roster.hub;
            if hub.ok_or_warn(self.halt_unless_commits_work(&entry)) == Some(true) {
                failure = TurnFailure::new(TurnFailureKind::CannotCommit, failure.log);
            }
            if !self.interrupt.came() {
                hub.ok_or_warn(self.record(RunEvent::TurnFailed { task, duty, failure }));
            }
        });
        Ok(false)
    }

    /// Halts the run if not even an empty commit can be made for `entry`. Returns whether that is so.
    pub(super) fn halt_unless_commits_work(&self, entry: &QueueItem) -> Result<bool, FleetError> {
        let halt =
            lock(&self.lander).test_committing(entry, &|progress| (self.tell)(News::Landing(progress)))?;
        halt.map_or(Ok(false), |(why, log)| self.record(RunEvent::Halted { why, log }).map(|_| true))
    }
}

/// What `task` will come to land as.
pub(super) fn foreseen(team: &Team, task: &TaskId) -> Option<QueueItem> {
    let branch = branch_of(&team.ship_for(task, Duty::Develop).handle);
    Some(QueueItem::foreseen(team, team.task(task)?, &branch, team.run_config.as_ref()?.start.clone()))
}

/// If no worktree could be made ready, for another reason than a full disk: whether something had to be ended.
fn tooling_failure(error: &FleetError) -> Option<bool> {
    match error {
        FleetError::Ship(ShipError::Worktree(WorktreeError::DiskFull { .. })) => None,
        FleetError::Ship(ShipError::Worktree(error)) => Some(error.is_a_hang()),
        FleetError::Host(_, HostError::Worktree { hung, .. }) => Some(*hung),
        _ => None,
    }
}
