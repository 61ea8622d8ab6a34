//! What a landing works with: a project, its checks and a scratch worktree.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::queue::Queue;
use super::{Checks, LandError, Progress, QueueItem, Target, Watcher, tip};
use crate::base::name::digest;
use crate::base::process::interrupt::Interrupt;
use crate::base::secrets;
use crate::checks::{self, Urgency};
use crate::git::{Checkout, Commit};
use crate::hub::lock::Lock;
use crate::hub::settings::Settings;
use crate::results::TestId;
use crate::team::Charter;
use crate::unit::Roster;
use crate::worktree::{Project, Scratch, leaks, pool, scratch};

/// How many items are tested at once, unless told.
const DEPTH: usize = 16;

/// Lands on one branch of one project.
pub struct Lander<'h> {
    pub roster: Roster<'h>,
    pub(super) project: Project,
    pub repository: Checkout,
    pub target: Target,
    pub settings: Settings,
    /// These must pass on every merged result, and on the bare target.
    pub checks: Vec<String>,
    pub depth: usize,
    pub(super) timeout: Duration,
    /// The team by whose terms worktrees are set up.
    pub(super) team: Option<Charter>,
    /// The run for which it lands. Nobody watches one, so what may pass is tried again.
    pub run: Option<Charter>,
    pub interrupt: Interrupt,
    /// The worktree in which this process was started, if it was. Its variables lead there, and not to the checkout.
    pub started_in: Option<PathBuf>,
    pub(super) scratch: Option<Scratch<'h>>,
    pub(super) urgency: Urgency,
    pub(super) shared: Arc<Mutex<Shared>>,
}

/// What a lander and its twins have found out.
#[derive(Default)]
pub(super) struct Shared {
    /// The checks of landed tasks that have been seen to fail on the target itself.
    pub lapsed: Checks,
    /// The tests that a batch has been blamed for. They may fail only at times, so each part of it is tried for them.
    pub suspects: Vec<TestId>,
    /// How long the checks last took, when they passed.
    pub pace: Duration,
}

impl<'h> Lander<'h> {
    /// `start` is where the target is, or will be cut from.
    pub fn new(
        roster: Roster<'h>,
        project: Project,
        target: &str,
        start: &Commit,
        interrupt: Interrupt,
    ) -> Result<Self, LandError> {
        let repository = project.open()?;
        let settings = project.settings_at(roster.hub, &repository, start)?;
        secrets::learn_files(repository.shared_secret_files());
        Ok(Self {
            roster,
            project,
            repository: repository.within(settings.check_timeout),
            target: Target::new(target, &settings),
            checks: settings.checks.clone(),
            timeout: settings.check_timeout,
            settings,
            depth: DEPTH,
            team: None,
            run: None,
            interrupt: interrupt.for_one_job(),
            started_in: None,
            scratch: None,
            urgency: Urgency::default(),
            shared: Arc::default(),
        })
    }

    /// Another on the same terms, for another thread. It can be called off by itself.
    pub fn twin(&self) -> Result<Self, LandError> {
        Ok(Self {
            roster: self.roster,
            project: self.project.clone(),
            repository: self.project.open()?.within(self.timeout),
            target: self.target.clone(),
            settings: self.settings.clone(),
            checks: self.checks.clone(),
            depth: self.depth,
            timeout: self.timeout,
            team: self.team.clone(),
            run: self.run.clone(),
            interrupt: self.interrupt.for_one_job(),
            started_in: self.started_in.clone(),
            scratch: None,
            urgency: Urgency::default(),
            shared: Arc::clone(&self.shared),
        })
    }

    /// How many checks it may have running at once. By hand, each further one would need a cold worktree.
    pub fn places(&self) -> usize {
        if self.run.is_some() { checks::places(self.settings.run_checks) } else { 1 }
    }

    /// Calling this off ends what it has in hand, and nothing else.
    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Has it land by the terms of a run.
    pub fn for_run(self, charter: &Charter) -> Self {
        Self { run: Some(charter.clone()), ..self.for_team(charter) }
    }

    /// Has it set up and check by the terms of a team.
    pub fn for_team(self, charter: &Charter) -> Self {
        let timeout = Duration::from_secs(charter.limits.check_seconds);
        let repository = self.repository.within(timeout);
        Self { checks: charter.checks.clone(), timeout, repository, team: Some(charter.clone()), ..self }
    }

    /// Has it leave its run's warm worktrees to the dispatcher.
    pub fn aside(mut self) -> Self {
        self.settings.worktrees_reuse = false;
        self
    }

    /// The name under which its run keeps worktrees warm, if it does.
    pub fn pool(&self) -> Option<String> {
        let run = self.run.as_ref()?;
        self.settings.worktrees_reuse.then(|| run.id.to_string())
    }

    /// Removes the worktrees that its run keeps warm, and those of any other pool that is not `wanted`.
    pub fn remove_worktrees(&mut self, wanted: impl Fn(&str) -> bool) {
        if let Some(each) = self.scratch.take() {
            Scratch::discard(each);
        }
        let (hub, own) = (self.roster.hub, self.run.as_ref().map(|run| run.id.as_str()));
        if let Some(own) = own {
            hub.ok_or_warn(crate::hub::files::remove_tree(&hub.path("index/passed").join(own)));
        }
        let in_use = |pool: &str| Some(pool) != own && wanted(pool);
        hub.ok_or_warn(scratch::sweep(self.repository.repository(), &in_use));
        hub.ok_or_warn(pool::drain(hub, &self.repository, &in_use));
    }

    /// The batches in which `items` would land if all were green.
    pub fn batches(&self, items: &[QueueItem]) -> Vec<Vec<usize>> {
        let (mut queue, mut batches) = (Queue::new(self.depth, usize::MAX), Vec::new());
        self.enqueue(&mut queue, items, 0);
        while !queue.is_empty() {
            let mut batch = Vec::new();
            while let Some(item) = queue.next(&batch) {
                batch.push(item);
            }
            queue.start(batch.clone());
            queue.landed();
            batches.push(batch);
        }
        batches
    }

    /// Refuses if what is copied into worktrees would have their checks test the person's checkout.
    pub fn refuse_leaks(&self) -> Result<(), LandError> {
        leaks::find(&self.repository)?.map_or(Ok(()), |leak| Err(leak.into()))
    }

    /// Where the target is now.
    pub fn tip(&self) -> Result<Commit, LandError> {
        tip(&self.repository, &self.target.branch)
    }

    /// Adds to `queue` the `items` from `first` on. A branch that is stacked on another depends on it, as a task does on
    /// those that it names.
    pub(super) fn enqueue(&self, queue: &mut Queue, items: &[QueueItem], first: usize) {
        let all: Vec<usize> = queue.items().into_iter().chain(first..items.len()).collect();
        for (number, item) in items.iter().enumerate().skip(first) {
            let needs = |other: &QueueItem| {
                other.commit != item.commit
                    && (item.after.iter().any(|(_, version)| version.commit == other.commit)
                        || self.repository.is_ancestor(&other.commit, &item.commit))
            };
            queue.push(number, all.iter().copied().filter(|other| needs(&items[*other])).collect());
        }
    }

    /// Waits until no other landing has `target`.
    pub(super) fn take_turn(&self, target: &Target, watcher: Watcher) -> Result<Lock, LandError> {
        self.roster.hub.create()?;
        let name =
            format!("land-{}", digest(format!("{:?} {}", self.repository.repository(), target.branch)));
        let mut announce = Some(Progress::Queued);
        loop {
            match self.roster.hub.try_lock(&name, Duration::from_millis(200))? {
                Some(turn) => return Ok(turn),
                None if self.interrupt.came() => return Err(LandError::Interrupted),
                None => {
                    if let Some(each) = announce.take() {
                        watcher(each);
                    }
                }
            }
        }
    }
}
