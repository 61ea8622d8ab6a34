//! One landing, from its first batch to its last.

use std::collections::BTreeSet;

use super::queue::Queue;
use super::retry::Retries;
use super::trial::Trial;
use super::{
    Checks, Failure, FleetError, Hold, Lander, Landing, Progress, QueueItem, Watcher, carried, contains,
};
use crate::base::name::random;
use crate::decision::{Decisions, Scope};
use crate::git::{Advance, Commit};
use crate::team::store::Teams;
use crate::team::{Fault, Halt, TeamId};

/// How often in a row the target may move under a batch before the landing gives up.
const REBUILDS: usize = 10;

/// Why no more steps can be taken, if that is so, and the log that shows it.
type Step = Result<Option<(Halt, String)>, FleetError>;

pub(super) fn drain(
    lander: &mut Lander,
    items: &[QueueItem],
    queue: Queue,
    watcher: Watcher,
) -> Result<Landing, FleetError> {
    let (call, landing) = (format!("land-{:x}", random()), Landing::default());
    let mut run = Run {
        lander,
        items,
        queue,
        watcher,
        landing,
        call,
        rebuilds: 0,
        retries: Retries::new(),
        suspect: None,
    };
    while let batch @ [_, ..] = &run.queue.batch()[..] {
        if let Some(halt) = run.step(batch)? {
            run.queue
                .waiting()
                .into_iter()
                .for_each(|item| run.note_held(item, Hold::Halted(halt.0.clone())));
            run.landing.halt = Some(halt);
            break;
        }
    }
    Ok(run.landing)
}

struct Run<'r, 'h> {
    lander: &'r mut Lander<'h>,
    items: &'r [QueueItem],
    queue: Queue,
    watcher: Watcher<'r>,
    landing: Landing,
    /// A decision that names no revision pays for the whole of one landing.
    call: String,
    rebuilds: usize,
    retries: Retries,
    /// The entry with which set-up or a hook has failed once, while it did not without.
    suspect: Option<usize>,
}

impl Run<'_, '_> {
    /// Takes one step with the front of the queue.
    fn step(&mut self, numbers: &[usize]) -> Step {
        if self.lander.interrupt.came() {
            return Err(FleetError::Interrupted);
        }
        let (base, items) = (self.lander.tip()?, self.items);
        let mut batch: Vec<&QueueItem> = Vec::new();
        for number in numbers {
            let item = &items[*number];
            if let Some(hold) = self.bar(item, &base)? {
                self.hold(*number, hold, String::new());
                return Ok(None);
            }
            if item.is_unchanged {
                if batch.is_empty() {
                    return self.settle_unchanged(*number, &base);
                }
                break;
            }
            match contains::arrival(&self.lander.repository, &item.commit, &base)?
                .filter(|_| !item.was_reverted)
            {
                None => batch.push(item),
                Some(_) if !batch.is_empty() => break,
                Some(result) => {
                    self.landed(&[item], &[result]);
                    return Ok(None);
                }
            }
        }
        let shared = Checks { open: self.lander.checks.clone(), hidden: Vec::new() };
        let (landed, lapsed) = (&self.landing.landed, self.lander.lapsed.clone());
        let checks_for = |batch: &[&QueueItem]| {
            let mut checks = shared.clone();
            for item in batch {
                checks.add(&item.own_checks());
            }
            for item in batch {
                checks.add(&kept_by(item, landed).without(&lapsed));
            }
            checks
        };
        let Trial { tried, outcome } = self.lander.try_batch(&base, &batch, &checks_for, self.watcher)?;
        batch.truncate(tried);
        match outcome {
            Ok(results) => self.advance(&batch, &base, &results),
            Err(failure) if failure.fault.is_a_hang() => Ok(Some(self.lander.halt_for(failure))),
            Err(failure) => {
                (self.watcher)(Progress::Red(batch.iter().map(|item| item.label()).collect()));
                if !matches!(failure.fault, Fault::Conflict { .. } | Fault::Unmergeable { .. }) {
                    self.queue.red(tried);
                }
                if tried > 1 { Ok(None) } else { self.judge(numbers[0], &base, failure) }
            }
        }
    }

    /// A task that needed no change has nothing to merge, but its hidden checks must bear that out.
    fn settle_unchanged(&mut self, number: usize, base: &Commit) -> Step {
        let item = &self.items[number];
        let checks = Checks { open: Vec::new(), hidden: item.hidden.clone() };
        if !checks.hidden.is_empty()
            && let Some(failure) = self.lander.test_commit(base, base, &checks, self.watcher)?
        {
            return self.judge(number, base, failure);
        }
        self.queue.green(1);
        self.lander.roster.hub.ok_or_warn(item.record_unchanged(self.lander.roster));
        self.landing.unchanged.push(item.clone());
        Ok(None)
    }

    /// Finds whether `failure`, which came with one entry alone, is that entry's or the run's.
    fn judge(&mut self, number: usize, base: &Commit, failure: Failure) -> Step {
        let item = &self.items[number];
        let shared = Checks { open: self.lander.checks.clone(), hidden: Vec::new() };
        let kept = kept_by(item, &self.landing.landed).without(&item.own_checks()).without(&shared);
        let broken = kept.failed_in(&failure.fault);
        let bare = match failure.fault {
            Fault::Check { .. } | Fault::Hidden { .. } => {
                let mut checks = Checks { open: Vec::new(), hidden: item.plan_hidden.clone() };
                checks.add(&broken);
                self.lander.test_bare(base, checks, self.watcher)?
            }
            Fault::Commit { .. } => self.lander.test_tooling(base, base, Some(item))?,
            Fault::Setup { .. } | Fault::Checkout { .. } => self.lander.test_tooling(base, base, None)?,
            _ => None,
        };
        match bare {
            _ if self.lander.tip()? != *base => return Ok(self.moved()),
            Some(bare) if !broken.failed_in(&bare.fault).is_empty() => {
                let Lander { roster, target, lapsed, .. } = &mut *self.lander;
                roster.hub.warn(format!(
                    "on {target} itself, {}; that task has landed, so its check no longer holds",
                    bare.fault
                ));
                lapsed.add(&broken);
            }
            Some(bare) if self.retries.wait(self.lander, &bare.fault, self.watcher)? => self.suspect = None,
            Some(bare) => return Ok(Some(self.lander.halt_for(bare))),
            // Whatever was down may have come back between the two.
            None if failure.fault.is_in_tooling() && self.suspect.replace(number) != Some(number) => {
                (self.watcher)(Progress::Retrying(failure.fault, Default::default()))
            }
            None => self.hold(number, Hold::Fault(failure.fault), failure.log),
        }
        Ok(None)
    }

    fn advance(&mut self, batch: &[&QueueItem], base: &Commit, results: &[Commit]) -> Step {
        let teams: BTreeSet<&TeamId> = batch.iter().filter_map(|item| Some(&item.task.as_ref()?.0)).collect();
        let store = Teams::of(self.lander.roster);
        let _no_orders =
            teams.into_iter().map(|team| store.landing_lock(team)).collect::<Result<Vec<_>, _>>()?;
        let withdrawn = |item: usize| Some((item, self.items[item].withdrawn(self.lander.roster)?));
        if let Some((item, hold)) = self.queue.waiting().into_iter().take(batch.len()).find_map(withdrawn) {
            self.hold(item, hold, String::new());
            return Ok(None);
        }
        let lander = &*self.lander;
        if let Some(payer) = &lander.payer {
            let scopes: Vec<Scope> = batch.iter().map(|item| lander.scope(item)).collect();
            Decisions::of(lander.roster).spend(payer, &scopes, Some(&self.call))?;
        }
        match lander.repository.advance(&lander.target, base, results.last().unwrap_or(base))? {
            Advance::Done => {
                self.landed(batch, results);
                Ok(None)
            }
            Advance::Moved => Ok(self.moved()),
            Advance::Refused(root, said) => {
                Ok(Some((Halt::CheckedOut { target: lander.target.clone(), root, said: said.clone() }, said)))
            }
        }
    }

    fn moved(&mut self) -> Option<(Halt, String)> {
        (self.watcher)(Progress::Moved);
        self.rebuilds += 1;
        let halt = Halt::TargetKeepsMoving { target: self.lander.target.clone(), times: REBUILDS };
        (self.rebuilds >= REBUILDS).then_some((halt, String::new()))
    }

    /// Why `item` is not even to be tried.
    fn bar(&self, item: &QueueItem, base: &Commit) -> Result<Option<Hold>, FleetError> {
        if item.barred.is_some() {
            return Ok(item.barred.clone());
        }
        let repository = &self.lander.repository;
        for (task, version) in &item.after {
            if self.items.iter().all(|other| other.commit != version.commit)
                && !contains::holds(repository, base, version)?
            {
                return Ok(Some(Hold::Needs(task.clone())));
            }
        }
        Ok(carried::find(repository, &item.commit, base, &item.unreviewed)?)
    }

    fn landed(&mut self, batch: &[&QueueItem], results: &[Commit]) {
        self.queue.green(batch.len());
        (self.rebuilds, self.retries) = (0, Retries::new());
        let Lander { roster, target, .. } = &*self.lander;
        for (item, result) in batch.iter().zip(results) {
            roster.hub.ok_or_warn(item.record_landed(*roster, target, result));
            (self.watcher)(Progress::Landed(item.label()));
            self.landing.landed.push((*item).clone());
        }
    }

    /// Takes `number` out of the queue, with all that depends on it. A fault goes back to its owner.
    fn hold(&mut self, number: usize, hold: Hold, log: String) {
        let Lander { roster, repository, run, .. } = &*self.lander;
        // By hand, what it carries may yet be put right by whoever is landing it.
        if let Hold::Fault(fault) = &hold
            && (run.is_some() || !matches!(fault, Fault::Carries { .. }))
        {
            roster.hub.ok_or_warn(self.items[number].send_back(
                *roster,
                repository,
                Failure { fault: fault.clone(), log },
            ));
        }
        self.note_held(number, hold);
        for (dependent, needed) in self.queue.hold(number) {
            self.note_held(dependent, Hold::Behind(self.items[needed].label()));
        }
    }

    fn note_held(&mut self, number: usize, hold: Hold) {
        (self.watcher)(Progress::Held(self.items[number].label()));
        self.landing.held.push((self.items[number].clone(), hold));
    }
}

/// The checks of other tasks that `item` must not break, those that have `landed` just now among them.
fn kept_by(item: &QueueItem, landed: &[QueueItem]) -> Checks {
    let mut kept = item.kept.clone();
    for other in
        landed.iter().filter(|other| other.id.as_ref().is_none_or(|id| !item.foundations.contains(id)))
    {
        kept.add(&other.own_checks());
    }
    kept
}
