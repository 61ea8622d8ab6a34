//! A landing that is asked for by hand: what it stands for, and what its caller may waive or must pay.

use super::{FleetError, Hold, Lander, QueueItem, tip};
use crate::decision::{Decisions, guard};
use crate::flags::Kind;
use crate::git::Commit;
use crate::team::store::Teams;
use crate::team::{Status, Task, Team};
use crate::unit::caller::Caller;

impl Lander<'_> {
    /// The entries for `branches`, or with none for all that this repository's open teams have passed.
    pub fn gather(&self, branches: &[String]) -> Result<Vec<QueueItem>, FleetError> {
        let store = Teams::of(self.roster);
        let mut teams = match branches {
            [] => store.unfinished(&[])?,
            _ => store.ids()?.iter().filter_map(|id| self.roster.hub.ok_or_warn(store.load(id))?).collect(),
        };
        teams.retain(|team| team.charter.repository.as_deref() == Some(self.repository.repository()));
        let tasks = || teams.iter().flat_map(|team| team.work().map(move |task| (team, task)));
        if branches.is_empty() {
            let is_due = |(team, task): &(&Team, &Task)| {
                let is_settled =
                    task.landed.is_some() || (task.is_unchanged() && task.status == Status::Complete);
                task.status.has_passed() && !is_settled && team.is_open_for(task, None)
            };
            return Ok(tasks().filter(is_due).filter_map(|(team, task)| self.item(team, task)).collect());
        }
        let mut items: Vec<QueueItem> = Vec::new();
        for name in branches.iter().map(|name| name.strip_prefix("refs/heads/").unwrap_or(name)) {
            if items.iter().all(|item| item.branch != name) {
                items.extend(self.named(name, tasks())?);
            }
        }
        Ok(items)
    }

    /// A branch that is a task's stands for the commit that was reviewed, wherever it has gone since.
    fn named<'t>(
        &self,
        name: &str,
        tasks: impl Iterator<Item = (&'t Team, &'t Task)>,
    ) -> Result<Vec<QueueItem>, FleetError> {
        let (head, base) = (tip(&self.repository, name)?, self.tip()?);
        let awaits = |commit: &Commit| {
            self.repository.is_ancestor(commit, &head) && !self.repository.is_ancestor(commit, &base)
        };
        // Once a task is put by or its team has ended, the branch may have been turned to other uses.
        let is_its = |(team, task): &(&Team, &Task)| {
            let work = task.submission.as_ref().filter(|work| work.branch.as_deref() == Some(name));
            work.is_some_and(|work| match (&team.ended, task.status) {
                (None, Status::Deferred) | (Some(_), _) => awaits(&work.commit),
                (None, _) => true,
            })
        };
        let (forsaken, own): (Vec<_>, Vec<_>) =
            tasks.filter(is_its).partition(|(team, task)| team.ended.is_some() && !task.status.has_passed());
        let items: Vec<QueueItem> =
            own.into_iter().filter_map(|(team, task)| self.item(team, task)).collect();
        if items.is_empty() {
            for (team, task) in forsaken {
                self.roster.hub.warn(format!(
                    "{name} holds {}, which had not passed review when {} ended",
                    task.id(),
                    team.id()
                ));
            }
            return Ok(Vec::from_iter((name != self.target).then(|| QueueItem::plain(name, head))));
        }
        if items.iter().all(|item| item.commit != head) {
            self.roster
                .hub
                .warn(format!("{name} has moved since it was submitted; what came later is left out"));
        }
        Ok(items)
    }

    fn item(&self, team: &Team, task: &Task) -> Option<QueueItem> {
        let mut item = QueueItem::of(team, task, &self.target)?;
        if item.branch == self.target && !self.is_protected() {
            item.barred.get_or_insert(Hold::OwnBranch);
        }
        Some(item)
    }

    /// Adds the checks `given`, or with `None` waives them all, which only the Council may.
    pub fn set_checks(
        &mut self,
        caller: &Caller,
        given: Option<Vec<String>>,
        items: &mut [QueueItem],
    ) -> Result<(), FleetError> {
        let Some(given) = given else {
            let has_checks = !self.checks.is_empty() || items.iter().any(QueueItem::has_checks);
            if has_checks && !matches!(caller, Caller::Council) {
                return Err(FleetError::ChecksRequired);
            }
            self.checks.clear();
            items.iter_mut().for_each(|item| {
                (item.checks, item.kept, item.hidden, item.plan_hidden) = Default::default()
            });
            return Ok(());
        };
        self.checks.extend(given);
        if self.checks.is_empty() && items.iter().any(|item| item.checks.is_empty()) {
            return Err(FleetError::NoCheck);
        }
        Ok(())
    }

    /// Bars each plain branch that holds a secret, unless it is the Council that lands it.
    pub fn bar_secrets(&mut self, caller: &Caller, items: &mut [QueueItem]) -> Result<(), FleetError> {
        for item in
            items.iter_mut().filter(|item| item.barred.is_none() && !matches!(caller, Caller::Council))
        {
            let flags = self.flags_of(item, false, &|_| {})?;
            item.barred = flags.into_iter().find(|flag| flag.kind() == Kind::Secret).map(Hold::Secret);
        }
        Ok(())
    }

    /// A unit needs a decision for each entry that it lands on a protected branch, or on a run's target.
    pub fn require_decisions(
        &mut self,
        caller: &Caller,
        items: &[QueueItem],
        doing: &str,
    ) -> Result<(), FleetError> {
        let is_a_target = || Teams::of(self.roster).is_a_target(self.repository.repository(), &self.target);
        if matches!(caller, Caller::Council) || !(self.is_protected() || is_a_target()) {
            return Ok(());
        }
        let base = self.tip()?;
        let unlanded = items.iter().filter(|item| !self.repository.is_ancestor(&item.commit, &base));
        let wanted: Vec<_> = unlanded.map(|item| self.scope(item)).collect();
        Decisions::of(self.roster).demand(self.payer.insert(caller.require_party()?), &wanted, doing)?;
        Ok(())
    }

    fn is_protected(&self) -> bool {
        guard::is_protected(&self.target, Some(&self.repository), &self.settings)
    }
}
