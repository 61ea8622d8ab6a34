//! A landing that is asked for by hand: what it stands for, and what its caller may waive or must pay.

use super::{Entry, FleetError, Hold, Lander, tip};
use crate::decision::{Decisions, guard};
use crate::flags::Kind;
use crate::git::Commit;
use crate::team::store::Teams;
use crate::team::{Status, Task, Team};
use crate::unit::caller::Caller;

impl Lander<'_> {
    /// The entries for `branches`, or with none for all that this repository's open teams have passed.
    pub fn gather(&self, branches: &[String]) -> Result<Vec<Entry>, FleetError> {
        let store = Teams::of(self.roster);
        let mut teams = match branches {
            [] => store.unfinished(&[])?,
            _ => store.ids()?.iter().filter_map(|id| self.roster.hub.tolerate(store.load(id))?).collect(),
        };
        teams.retain(|team| team.charter.repository.as_deref() == Some(self.repository.repository()));
        let tasks = || teams.iter().flat_map(|team| team.work().map(move |task| (team, task)));
        if branches.is_empty() {
            let is_due = |(team, task): &(&Team, &Task)| {
                let is_settled =
                    task.landed.is_some() || (task.is_unchanged() && task.status == Status::Complete);
                task.status.has_passed() && !is_settled && team.is_open_for(task, None)
            };
            return Ok(tasks().filter(is_due).filter_map(|(team, task)| self.entry(team, task)).collect());
        }
        let mut entries: Vec<Entry> = Vec::new();
        for name in branches.iter().map(|name| name.strip_prefix("refs/heads/").unwrap_or(name)) {
            if entries.iter().all(|entry| entry.branch != name) {
                entries.extend(self.named(name, tasks())?);
            }
        }
        Ok(entries)
    }

    /// A branch that is a task's stands for the commit that was reviewed, wherever it has gone since.
    fn named<'t>(
        &self,
        name: &str,
        tasks: impl Iterator<Item = (&'t Team, &'t Task)>,
    ) -> Result<Vec<Entry>, FleetError> {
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
        let entries: Vec<Entry> = own.into_iter().filter_map(|(team, task)| self.entry(team, task)).collect();
        if entries.is_empty() {
            for (team, task) in forsaken {
                self.roster.hub.warn(format!(
                    "{name} holds {}, which had not passed review when {} ended",
                    task.id(),
                    team.id()
                ));
            }
            return Ok(Vec::from_iter((name != self.target).then(|| Entry::plain(name, head))));
        }
        if entries.iter().all(|entry| entry.commit != head) {
            self.roster
                .hub
                .warn(format!("{name} has moved since it was submitted; what came later is left out"));
        }
        Ok(entries)
    }

    fn entry(&self, team: &Team, task: &Task) -> Option<Entry> {
        let mut entry = Entry::of(team, task, &self.target)?;
        if entry.branch == self.target && !self.is_protected() {
            entry.barred.get_or_insert(Hold::OwnBranch);
        }
        Some(entry)
    }

    /// Adds the checks `given`, or with `None` waives them all, which only the Council may.
    pub fn set_checks(
        &mut self,
        caller: &Caller,
        given: Option<Vec<String>>,
        entries: &mut [Entry],
    ) -> Result<(), FleetError> {
        let Some(given) = given else {
            let has_checks = !self.checks.is_empty() || entries.iter().any(Entry::has_checks);
            if has_checks && !matches!(caller, Caller::Council) {
                return Err(FleetError::ChecksRequired);
            }
            self.checks.clear();
            entries.iter_mut().for_each(|entry| {
                (entry.checks, entry.kept, entry.hidden, entry.plan_hidden) = Default::default()
            });
            return Ok(());
        };
        self.checks.extend(given);
        if self.checks.is_empty() && entries.iter().any(|entry| entry.checks.is_empty()) {
            return Err(FleetError::NoCheck);
        }
        Ok(())
    }

    /// Bars each plain branch that holds a secret, unless it is the Council that lands it.
    pub fn bar_secrets(&mut self, caller: &Caller, entries: &mut [Entry]) -> Result<(), FleetError> {
        for entry in
            entries.iter_mut().filter(|entry| entry.barred.is_none() && !matches!(caller, Caller::Council))
        {
            let flags = self.flags_of(entry, false, &|_| {})?;
            entry.barred = flags.into_iter().find(|flag| flag.kind() == Kind::Secret).map(Hold::Secret);
        }
        Ok(())
    }

    /// A unit needs a decision for each entry that it lands on a protected branch, or on a run's target.
    pub fn charge(&mut self, caller: &Caller, entries: &[Entry], doing: &str) -> Result<(), FleetError> {
        let is_a_target = || Teams::of(self.roster).is_a_target(self.repository.repository(), &self.target);
        if matches!(caller, Caller::Council) || !(self.is_protected() || is_a_target()) {
            return Ok(());
        }
        let base = self.tip()?;
        let unlanded = entries.iter().filter(|entry| !self.repository.is_ancestor(&entry.commit, &base));
        let wanted: Vec<_> = unlanded.map(|entry| self.scope(entry)).collect();
        Decisions::of(self.roster).demand(self.payer.insert(caller.require_party()?), &wanted, doing)?;
        Ok(())
    }

    fn is_protected(&self) -> bool {
        guard::is_protected(&self.target, Some(&self.repository), &self.settings)
    }
}
