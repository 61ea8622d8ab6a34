//! The merge backstop: only a commit that has passed the checks, exactly as it is, reaches the target.
//!
//! The [`queue`] picks a batch, a [`trial`] builds and checks it, and one fast-forward lands it. Nothing
//! is stored meanwhile. After a crash git itself says what has landed: an [`Entry`] whose commit the
//! target holds.

mod entry;
mod queue;
mod request;
mod run;
mod trial;

use std::path::Path;
use std::time::Duration;

pub use entry::{Entry, tip};
use queue::{Queue, Shape};
pub use trial::Red;

use super::FleetError;
use crate::base::interrupt::Interrupt;
use crate::base::name::digest;
use crate::decision::{Privilege, Scope};
use crate::git::{Checkout, Commit};
use crate::hub::Hub;
use crate::hub::lock::Lock;
use crate::hub::settings::{Layers, REPOSITORY_FILE, Settings};
use crate::ship::scratch::{self, Scratch};
use crate::unit::{Party, Roster};

/// How many entries are tested at once, unless told.
const DEPTH: usize = 16;

pub enum Progress {
    /// Another landing has the target.
    Queued,
    Testing(Vec<String>),
    Retrying(String),
    Red(Vec<String>),
    Moved,
    Landed(String),
    Held(String),
}

pub type Watcher<'w> = &'w dyn Fn(Progress);

#[derive(Default)]
pub struct Landing {
    pub landed: Vec<Entry>,
    pub held: Vec<(Entry, String)>,
    /// Whether any entry was found to be at fault, or withdrawn.
    pub blamed: bool,
    /// Why nothing more could land, through no entry's fault.
    pub halt: Option<Red>,
}

pub struct Backstop<'h> {
    roster: Roster<'h>,
    repository: Checkout,
    target: String,
    pub settings: Settings,
    /// These must pass on every merged result, and on the bare target.
    pub checks: Vec<String>,
    pub timeout: Duration,
    pub depth: usize,
    /// Whose decisions pay for each merge, if it is not the Council that lands.
    payer: Option<Party>,
    interrupt: Interrupt,
    scratch: Option<Scratch<'h>>,
}

/// The settings as `commit` has them, which no branch that is waiting to land can change.
pub fn settings_at(hub: &Hub, repository: &Checkout, commit: &Commit) -> Result<Settings, FleetError> {
    let Some(text) = repository.file_at(commit, REPOSITORY_FILE) else {
        return Ok(Settings::load(hub, Some(repository.repository()))?);
    };
    let mut settings = Layers::load(hub, None)?;
    settings
        .overlay(Path::new(commit.short()).join(REPOSITORY_FILE), crate::base::text::without_bom(&text))?;
    Ok(Settings::from(&settings))
}

impl<'h> Backstop<'h> {
    /// `start` is where the target is, or will be cut from.
    pub fn new(
        roster: Roster<'h>,
        repository: Checkout,
        target: &str,
        start: &Commit,
        interrupt: Interrupt,
    ) -> Result<Self, FleetError> {
        let settings = settings_at(roster.hub, &repository, start)?;
        let (checks, timeout) = (settings.checks.clone(), settings.check_timeout);
        let target = target.to_owned();
        Ok(Self {
            roster,
            repository,
            target,
            settings,
            checks,
            timeout,
            depth: DEPTH,
            payer: None,
            interrupt,
            scratch: None,
        })
    }

    /// The decision that a unit needs in order to land `entry`.
    fn scope(&self, entry: &Entry) -> Scope {
        let repository = Some(self.repository.repository().to_owned());
        Scope {
            revision: Some(entry.commit.to_string()),
            repository,
            ..Scope::new(Privilege::Merge, &self.target)
        }
    }

    /// The batches in which `entries` would land if all were green.
    pub fn batches(&self, entries: &[Entry]) -> Result<Vec<Vec<usize>>, FleetError> {
        let mut queue = self.queue(entries, &self.tip()?)?;
        let next = || {
            Some(queue.batch()).filter(|batch| !batch.is_empty()).inspect(|batch| queue.green(batch.len()))
        };
        Ok(std::iter::from_fn(next).collect())
    }

    pub fn land(&mut self, entries: &[Entry], watcher: Watcher) -> Result<Landing, FleetError> {
        let _turn = self.take_turn(watcher)?;
        self.roster.hub.tolerate(scratch::sweep(self.roster.hub, self.repository.repository()));
        let queue = self.queue(entries, &self.tip()?)?;
        run::drain(self, entries, queue, watcher)
    }

    fn tip(&self) -> Result<Commit, FleetError> {
        tip(&self.repository, &self.target)
    }

    /// A branch that is stacked on another depends on it, as a task does on those that it names.
    fn queue(&self, entries: &[Entry], base: &Commit) -> Result<Queue, FleetError> {
        let shape = |entry: &Entry| {
            let needs = |other: &Entry| {
                other.commit != entry.commit
                    && (entry.after.iter().any(|(_, commit)| *commit == other.commit)
                        || self.repository.is_ancestor(&other.commit, &entry.commit))
            };
            let after = entries
                .iter()
                .enumerate()
                .filter(|(_, other)| needs(other))
                .map(|(index, _)| index)
                .collect();
            Ok(Shape { after, files: self.repository.changed_since(base, &entry.commit)? })
        };
        Ok(Queue::new(entries.iter().map(shape).collect::<Result<_, FleetError>>()?, self.depth))
    }

    fn take_turn(&self, watcher: Watcher) -> Result<Lock, FleetError> {
        self.roster.hub.create()?;
        let name = format!("land-{}", digest(format!("{:?} {}", self.repository.repository(), self.target)));
        let mut announce = Some(Progress::Queued);
        loop {
            match self.roster.hub.try_lock(&name, Duration::from_millis(200))? {
                Some(turn) => return Ok(turn),
                None if self.interrupt.came() => return Err(FleetError::Interrupted),
                None => announce.take().into_iter().for_each(watcher),
            }
        }
    }
}
