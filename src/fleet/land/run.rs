//! One landing, from its first batch to its last.

use super::queue::Queue;
use super::trial::Built;
use super::{Backstop, Entry, Landing, Progress, Red, Watcher};
use crate::base::name::random;
use crate::decision::{Decisions, Scope};
use crate::fleet::FleetError;
use crate::git::{Advance, Commit};

/// How often in a row the target may move under a batch before the landing gives up.
const REBUILDS: usize = 10;

pub(super) fn drain(
    backstop: &mut Backstop,
    entries: &[Entry],
    queue: Queue,
    watcher: Watcher,
) -> Result<Landing, FleetError> {
    let (call, landing) = (format!("land-{:x}", random()), Landing::default());
    let mut run = Run { backstop, entries, queue, watcher, landing, call, rebuilds: 0 };
    while let batch @ [_, ..] = &run.queue.batch()[..] {
        if let Some(halt) = run.attempt(batch)? {
            run.queue.waiting().into_iter().for_each(|entry| run.note_held(entry, halt.why.clone()));
            run.landing.halt = Some(halt);
            break;
        }
    }
    Ok(run.landing)
}

struct Run<'r, 'h> {
    backstop: &'r mut Backstop<'h>,
    entries: &'r [Entry],
    queue: Queue,
    watcher: Watcher<'r>,
    landing: Landing,
    /// A decision that names no revision pays for the whole of one landing.
    call: String,
    rebuilds: usize,
}

impl Run<'_, '_> {
    /// Takes one step with the front of the queue. Returns why no more can be taken, if that is so.
    fn attempt(&mut self, batch: &[usize]) -> Result<Option<Red>, FleetError> {
        if self.backstop.interrupt.came() {
            return Err(FleetError::Interrupted);
        }
        let (base, entries) = (self.backstop.tip()?, self.entries);
        if let Some((entry, why)) =
            batch.iter().find_map(|entry| Some((*entry, self.bar(&entries[*entry], &base)?)))
        {
            self.hold(entry, why);
            return Ok(None);
        }
        let mut batch: Vec<&Entry> = batch.iter().map(|entry| &entries[*entry]).collect();
        if self.backstop.repository.is_ancestor(&batch[0].commit, &base) {
            self.landed(&batch[..1]);
            return Ok(None);
        }
        let head = match self.backstop.build(&base, &batch)? {
            Built::Conflict(why) => {
                self.blame(Red { log: why.clone(), why });
                return Ok(None);
            }
            Built::Upto(merged, head) => {
                batch.truncate(merged);
                head
            }
        };
        let labels = || batch.iter().map(|entry| entry.label()).collect();
        (self.watcher)(Progress::Testing(labels()));
        let Some(red) = self.backstop.test(&head, &self.checks_for(&batch), self.watcher)? else {
            return self.advance(&batch, &base, &head);
        };
        (self.watcher)(Progress::Red(labels()));
        self.queue.red(batch.len());
        if batch.len() > 1 {
            return Ok(None);
        }
        let bare = self.backstop.test_bare(&base, &batch[0].kept, self.watcher)?;
        match bare {
            _ if self.backstop.tip()? != base => Ok(self.moved()),
            Some(bare) => Ok(Some(Red {
                why: format!("the target {} is red by itself: {}", self.backstop.target, bare.why),
                ..bare
            })),
            None => {
                self.blame(red);
                Ok(None)
            }
        }
    }

    fn advance(&mut self, batch: &[&Entry], base: &Commit, head: &Commit) -> Result<Option<Red>, FleetError> {
        let withdrawn = |entry: usize| Some((entry, self.entries[entry].withdrawn(self.backstop.roster)?));
        if let Some((entry, why)) = self.queue.waiting().into_iter().take(batch.len()).find_map(withdrawn) {
            self.hold(entry, why);
            self.landing.blamed = true;
            return Ok(None);
        }
        let backstop = &*self.backstop;
        if let Some(payer) = &backstop.payer {
            let scopes: Vec<Scope> = batch.iter().map(|entry| backstop.scope(entry)).collect();
            Decisions::of(backstop.roster).spend(payer, &scopes, Some(&self.call))?;
        }
        match backstop.repository.advance(&backstop.target, base, head)? {
            Advance::Done => {
                self.landed(batch);
                Ok(None)
            }
            Advance::Moved => Ok(self.moved()),
            Advance::Refused(root, log) => {
                let why = format!(
                    "{} is checked out at {}, and git would not update it: {}",
                    backstop.target,
                    root.display(),
                    crate::base::text::clip(&log, 400)
                );
                Ok(Some(Red { why, log }))
            }
        }
    }

    fn moved(&mut self) -> Option<Red> {
        (self.watcher)(Progress::Moved);
        self.rebuilds += 1;
        let why = format!("{} moved during the checks {REBUILDS} times in a row", self.backstop.target);
        (self.rebuilds >= REBUILDS).then(|| Red { why, log: String::new() })
    }

    /// Why `entry` is not even to be tried.
    fn bar(&self, entry: &Entry, base: &Commit) -> Option<String> {
        let missing = |commit: &Commit| {
            !self.backstop.repository.is_ancestor(commit, base)
                && self.entries.iter().all(|other| other.commit != *commit)
        };
        let needed = entry.after.iter().find(|(_, commit)| missing(commit));
        let repository = &self.backstop.repository;
        let carried = |(_, commit): &&(_, Commit)| {
            repository.is_ancestor(commit, &entry.commit) && !repository.is_ancestor(commit, base)
        };
        let stowaway = || entry.unreviewed.iter().find(carried);
        (entry.barred.clone())
            .or(needed.map(|(task, _)| format!("it depends on {task}, which has not landed")))
            .or_else(|| {
                Some(format!(
                    "it holds the commit of {}, which has not passed review; wait for that, or rebase it out",
                    stowaway()?.0
                ))
            })
    }

    /// What has landed keeps its checks, so that a later entry cannot break an earlier one.
    fn checks_for(&self, batch: &[&Entry]) -> Vec<String> {
        let entries = self.landing.landed.iter().chain(batch.iter().copied());
        let own = entries.flat_map(|entry| entry.checks.iter().chain(&entry.kept));
        let mut seen = std::collections::HashSet::new();
        self.backstop.checks.iter().chain(own).filter(|check| seen.insert(*check)).cloned().collect()
    }

    fn landed(&mut self, batch: &[&Entry]) {
        self.queue.green(batch.len());
        self.rebuilds = 0;
        for entry in batch {
            self.backstop
                .roster
                .hub
                .tolerate(entry.record_landed(self.backstop.roster, &self.backstop.target));
            (self.watcher)(Progress::Landed(entry.label()));
            self.landing.landed.push((*entry).clone());
        }
    }

    /// Holds the first entry as the culprit.
    fn blame(&mut self, red: Red) {
        let Some(&first) = self.queue.waiting().first() else { return };
        let Backstop { roster, repository, .. } = &*self.backstop;
        roster.hub.tolerate(self.entries[first].charge(*roster, repository, &red));
        self.landing.blamed = true;
        self.hold(first, red.why);
    }

    fn hold(&mut self, entry: usize, why: String) {
        self.note_held(entry, why);
        for (dependent, needed) in self.queue.hold(entry) {
            self.note_held(
                dependent,
                format!("it depends on {}, which is held", self.entries[needed].label()),
            );
        }
    }

    fn note_held(&mut self, entry: usize, why: String) {
        (self.watcher)(Progress::Held(self.entries[entry].label()));
        self.landing.held.push((self.entries[entry].clone(), why));
    }
}
