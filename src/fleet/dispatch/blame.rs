//! Starting a turn, and telling whose fault it is when one cannot start or ends badly. A fault of the
//! machine or of the project's set-up is never charged to a task.

use std::thread::Scope;

use super::execute::held;
use super::spawner::branch_of;
use super::{Dispatcher, News};
use crate::fleet::FleetError;
use crate::fleet::land::{Entry, Failure};
use crate::git::Commit;
use crate::ship::spawn::Order;
use crate::ship::{ShipError, turn};
use crate::team::{Cause, Command, Duty, Setback, Step, TaskId, Team};
use crate::worktree::WorktreeError;

impl Dispatcher<'_> {
    pub(super) fn launch<'s>(
        &'s self,
        team: &Team,
        id: TaskId,
        duty: Duty,
        threads: &'s Scope<'s, '_>,
    ) -> Result<(), FleetError> {
        let Some((task, posting)) = team.task(&id).and_then(|task| Some((task, task.posting(duty)?))) else {
            return Ok(());
        };
        let order = self.spawner.order(self.teams.roster.hub, team, task, posting, &self.beacon());
        let work = match duty {
            Duty::Develop => self.repository()?.branch_tip(&branch_of(&posting.ship.handle))?,
            _ => task.submission.as_ref().map(|work| work.commit.clone()),
        };
        let stacked = (team.pulls_each() && duty == Duty::Develop).then(|| team.clone());
        self.with_ship(posting.ship.id.clone(), threads, move |ship| {
            let start = |order: Order| Ok(turn::start(self.teams.roster, ship, order, self.place.context)?);
            let (mut outcome, order) = match stacked.iter().try_for_each(|team| self.cut_base(team, &id)).and(order) {
                Ok(order) => (start(order.clone()), Some(order)),
                Err(error) => (Err(error), None),
            };
            if let (Err(error), Some(commit), Some(order)) = (&outcome, work, order)
                && let Some(Failure { fault, log }) = self.fault_of(&commit, error)
            {
                // Only the developer can mend it, so the developer does without.
                if duty == Duty::Develop {
                    outcome = start(order.without_setup());
                } else if let Ok(true) =
                    self.record(Step::Unfit { task: id.clone(), commit, why: fault, log })
                {
                    return;
                }
            }
            if let (Err(error), false) = (outcome, self.interrupt.came()) {
                let hung = worktree_error(&error).is_some_and(WorktreeError::is_a_hang);
                let setback = Setback::new(Cause::NotStarted { hung }, error.to_string());
                self.teams.roster.hub.tolerate(self.record(Step::SetBack { task: id, duty, setback }));
            }
        });
        Ok(())
    }

    /// Work that it depends on and that does not go together is nothing that `task` could mend.
    fn cut_base(&self, team: &Team, task: &TaskId) -> Result<(), FleetError> {
        let cut = self.pulls(team)?.zip(team.task(task)).map_or(Ok(()), |(pulls, task)| pulls.ensure_base(task));
        if let Err(error @ FleetError::Foundations(_)) = &cut {
            self.command(&team.charter.orchestrator, Command::Block { task: task.clone(), reason: error.to_string() })?;
        }
        cut
    }

    /// What keeps a worktree of `commit` from being made ready, if it does not keep one of the target.
    fn fault_of(&self, commit: &Commit, error: &FleetError) -> Option<Failure> {
        worktree_error(error)
            .filter(|error| !error.is_a_hang() && !matches!(error, WorktreeError::DiskFull { .. }))?;
        let mut lander = held(&self.lander);
        let tip = lander.tip().ok()?;
        if lander.test_tooling(&tip, &tip, None).ok()?.is_some() {
            return None;
        }
        lander.test_tooling(&tip, commit, None).ok()?.filter(|failure| !failure.fault.is_a_hang())
    }

    /// Records `setback`. Returns whether that has been done already.
    pub(super) fn set_back<'s>(
        &'s self,
        team: &Team,
        task: TaskId,
        duty: Duty,
        mut setback: Setback,
        threads: &'s Scope<'s, '_>,
    ) -> Result<bool, FleetError> {
        let no_room = std::io::Error::from(rustix::io::Errno::NOSPC).to_string();
        if no_room.split(" (").next().is_some_and(|words| setback.log.contains(words)) {
            setback = Setback::new(Cause::DiskFull, setback.log);
        }
        let suspect = !setback.outage && duty == Duty::Develop && self.repository()?.has_commit_hooks()?;
        let entry = if suspect { foreseen(team, &task) } else { None };
        let Some(entry) = entry else { return self.record(Step::SetBack { task, duty, setback }) };
        self.with_ship(team.ship_for(&task, duty).id, threads, move |_| {
            let hub = self.teams.roster.hub;
            if hub.tolerate(self.halt_unless_commits_work(&entry)) == Some(true) {
                setback = Setback::new(Cause::CannotCommit, setback.log);
            }
            if !self.interrupt.came() {
                hub.tolerate(self.record(Step::SetBack { task, duty, setback }));
            }
        });
        Ok(false)
    }

    /// Halts the run if not even an empty commit can be made for `entry`. Returns whether that is so.
    pub(super) fn halt_unless_commits_work(&self, entry: &Entry) -> Result<bool, FleetError> {
        let halt =
            held(&self.lander).test_committing(entry, &|progress| (self.tell)(News::Landing(progress)))?;
        halt.map_or(Ok(false), |(why, log)| self.record(Step::Halted { why, log }).map(|_| true))
    }
}

/// What `task` will come to land as.
pub(super) fn foreseen(team: &Team, task: &TaskId) -> Option<Entry> {
    let branch = branch_of(&team.ship_for(task, Duty::Develop).handle);
    Some(Entry::foreseen(team, team.task(task)?, &branch, team.commission.as_ref()?.start.clone()))
}

fn worktree_error(error: &FleetError) -> Option<&WorktreeError> {
    if let FleetError::Ship(ShipError::Worktree(error)) = error { Some(error) } else { None }
}
