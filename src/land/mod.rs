//! Landing: only content that has passed the checks, exactly as it is, reaches the target.
//!
//! The [`queue`] picks a batch, a [`trial`] builds and checks it, and one fast-forward lands it. Nothing
//! is stored meanwhile. After a crash git itself says what has landed: see [`presence`].

mod attempt;
mod build;
mod carried;
mod checks;
pub mod contains;
mod error;
mod flagging;
mod hidden;
mod hold;
mod item;
mod proposal;
mod queue;
mod request;
mod retry;
mod reverted;
mod trial;

use std::time::Duration;

use checks::Checks;
pub use error::FleetError;
pub use flagging::Unfinished;
use hidden::Hidden;
pub use hold::Hold;
pub use item::{QueueItem, tip};
use queue::{Queue, Shape};
pub use trial::Failure;

use crate::base::name::digest;
use crate::base::process::interrupt::Interrupt;
use crate::base::secrets;
use crate::decision::{Privilege, Scope};
use crate::git::{Checkout, Commit};
use crate::hub::lock::Lock;
use crate::hub::settings::Settings;
use crate::team::store::Teams;
use crate::team::{Charter, Fault, Halt, TeamId};
use crate::unit::{Party, Roster};
use crate::worktree::{Project, Scratch, leaks, pool, scratch};

/// How many entries are tested at once, unless told.
const DEPTH: usize = 16;

/// What a landing is doing, for whoever watches.
pub enum Progress {
    /// Another landing has the target.
    Queued,
    Testing(Vec<String>),
    /// The extra check runs of this change are being made.
    Trying(String),
    /// This is tried again, after so long.
    Retrying(Fault, Duration),
    Red(Vec<String>),
    Moved,
    Landed(String),
    Held(String),
}

/// Is told of each step.
pub type Watcher<'w> = &'w dyn Fn(Progress);

/// What a landing came to.
#[derive(Default)]
pub struct Landing {
    pub landed: Vec<QueueItem>,
    /// Those whose tasks are done with no change.
    pub unchanged: Vec<QueueItem>,
    pub held: Vec<(QueueItem, Hold)>,
    /// Why nothing more could land, through no entry's fault, and the log that shows it.
    pub halt: Option<(Halt, String)>,
}

/// Lands on one branch of one project.
pub struct Lander<'h> {
    roster: Roster<'h>,
    project: Project,
    repository: Checkout,
    target: String,
    pub settings: Settings,
    /// These must pass on every merged result, and on the bare target.
    pub checks: Vec<String>,
    pub depth: usize,
    timeout: Duration,
    /// Whose decisions pay for each merge, if it is not the Council that lands.
    payer: Option<Party>,
    /// The team by whose terms worktrees are set up.
    team: Option<Charter>,
    /// The run for which it lands. Nobody watches one, so what may pass is tried again.
    run: Option<Charter>,
    interrupt: Interrupt,
    scratch: Option<Scratch<'h>>,
    /// The checks of landed tasks that have been seen to fail on the target itself.
    lapsed: Checks,
}

impl<'h> Lander<'h> {
    /// `start` is where the target is, or will be cut from.
    pub fn new(
        roster: Roster<'h>,
        project: Project,
        target: &str,
        start: &Commit,
        interrupt: Interrupt,
    ) -> Result<Self, FleetError> {
        let repository = project.open()?;
        let settings = project.settings_at(roster.hub, &repository, start)?;
        secrets::learn_files(repository.shared_secret_files());
        Ok(Self {
            roster,
            project,
            repository: repository.within(settings.check_timeout),
            target: target.to_owned(),
            checks: settings.checks.clone(),
            timeout: settings.check_timeout,
            settings,
            depth: DEPTH,
            payer: None,
            team: None,
            run: None,
            interrupt: interrupt.for_one_job(),
            scratch: None,
            lapsed: Checks::default(),
        })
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

    /// Removes the worktrees that its run keeps warm, and any that ended runs have left.
    pub fn remove_worktrees(&mut self) {
        self.scratch.take().into_iter().for_each(Scratch::discard);
        let (hub, own) = (self.roster.hub, self.run.as_ref().map(|run| run.id.as_str()));
        let in_use = |pool: &str| Some(pool) != own && self.is_in_use(pool);
        hub.ok_or_warn(scratch::sweep(self.repository.repository(), &in_use));
        hub.ok_or_warn(pool::drain(hub, &self.repository, &in_use));
    }

    /// Whether a run may still want the worktrees of `pool`. One that this hub does not know is another hub's.
    fn is_in_use(&self, pool: &str) -> bool {
        let teams = Teams::of(self.roster);
        let Ok(id) = pool.parse::<TeamId>() else { return true };
        !teams.file(&id, "").exists() || teams.unfinished_ids(None).map_or(true, |ids| ids.contains(&id))
    }

    /// The decision that a unit needs in order to land `item`.
    fn scope(&self, item: &QueueItem) -> Scope {
        let repository = Some(self.repository.repository().to_owned());
        Scope {
            revision: Some(item.commit.to_string()),
            repository,
            ..Scope::new(Privilege::Merge, &self.target)
        }
    }

    /// The batches in which `items` would land if all were green.
    pub fn batches(&self, items: &[QueueItem]) -> Result<Vec<Vec<usize>>, FleetError> {
        let mut queue = self.queue(items, &self.tip()?)?;
        let next = || {
            Some(queue.batch()).filter(|batch| !batch.is_empty()).inspect(|batch| queue.green(batch.len()))
        };
        Ok(std::iter::from_fn(next).collect())
    }

    /// Lands as many of `items` as pass.
    pub fn land(&mut self, items: &[QueueItem], watcher: Watcher) -> Result<Landing, FleetError> {
        self.refuse_leaks()?;
        let _turn = self.take_turn(watcher)?;
        self.roster
            .hub
            .ok_or_warn(scratch::sweep(self.repository.repository(), &|pool| self.is_in_use(pool)));
        let (tip, mut items) = (self.tip()?, items.to_vec());
        for item in &mut items {
            item.note_revert(&self.repository, &tip)?;
        }
        let queue = self.queue(&items, &tip)?;
        attempt::drain(self, &items, queue, watcher)
    }

    /// Refuses if what is copied into worktrees would have their checks test the person's checkout.
    pub fn refuse_leaks(&self) -> Result<(), FleetError> {
        leaks::find(&self.repository)?.map_or(Ok(()), |leak| Err(leak.into()))
    }

    /// Where the target is now.
    pub fn tip(&self) -> Result<Commit, FleetError> {
        tip(&self.repository, &self.target)
    }

    /// A branch that is stacked on another depends on it, as a task does on those that it names.
    fn queue(&self, items: &[QueueItem], base: &Commit) -> Result<Queue, FleetError> {
        let shape = |item: &QueueItem| {
            let needs = |other: &QueueItem| {
                other.commit != item.commit
                    && (item.after.iter().any(|(_, version)| version.commit == other.commit)
                        || self.repository.is_ancestor(&other.commit, &item.commit))
            };
            let after =
                items.iter().enumerate().filter(|(_, other)| needs(other)).map(|(index, _)| index).collect();
            let files = (items.len() > 1).then(|| self.repository.changed_since(base, &item.commit));
            Ok(Shape { after, files: files.transpose()?.unwrap_or_default() })
        };
        Ok(Queue::new(items.iter().map(shape).collect::<Result<_, FleetError>>()?, self.depth))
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
