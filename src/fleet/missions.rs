//! A row for each ship, derived from its record and from git on every call.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::git::{Checkout, GitError};
use crate::hub::HubError;
use crate::mail::Inbox;
use crate::team::store::Teams;
use crate::team::{self, Task, Team, TeamId};
use crate::unit::status::Status;
use crate::unit::{Life, Roster, Unit};

pub struct Mission {
    pub unit: Unit,
    pub status: Status,
    pub unread: usize,
    pub git: Progress,
    /// Its team, and the task that it has in hand there.
    pub team: Option<TeamId>,
    pub task: Option<Assignment>,
    /// Why the Council is needed, if it is.
    pub needs: Vec<String>,
}

pub struct Assignment {
    pub task: Task,
    pub unverified: bool,
}

/// Where a worktree stands against its base, as far as that is known.
#[derive(Default)]
pub struct Progress {
    branch: Option<String>,
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    pub uncommitted: Option<usize>,
}

impl Mission {
    /// The branch that is checked out now, or else the one on record.
    pub fn branch(&self) -> Option<&str> {
        self.git.branch.as_deref().or(self.unit.branch())
    }
}

/// The ships, of one repository or of all: those that need the Council first, then the oldest.
/// One that has exited stays while its worktree does, until it is closed or pruned.
pub fn missions(roster: Roster, repository: Option<&Path>) -> Result<Vec<Mission>, HubError> {
    let mut units = roster.current()?;
    units.retain(|unit| {
        !unit.is_standing() && repository.is_none_or(|wanted| unit.repository() == Some(wanted))
    });
    let teams = Teams::of(roster).unfinished(&[])?;
    let mut missions: Vec<Mission> =
        in_parallel(&units, |unit| survey(roster, &teams, unit)).into_iter().flatten().collect();
    missions.sort_by_key(|mission| (mission.needs.is_empty(), mission.unit.created_at));
    Ok(missions)
}

fn survey(roster: Roster, teams: &[Team], unit: &Unit) -> Option<Mission> {
    let (status, asking) = roster.condition(unit);
    if status == Status::Exited && !unit.own_worktree().is_some_and(|(own, _)| own.root.exists()) {
        return None;
    }
    let mut needs = Vec::from_iter(asking);
    match unit.life {
        Life::Ended { code: Some(0) | None, .. } => {}
        Life::Ended { code: Some(code), .. } => needs.push(format!("exited with code {code}")),
        _ if status == Status::Exited => needs.push("died".to_owned()),
        _ => {}
    }
    let mut git = Progress::default();
    let settled = !matches!(status, Status::Starting | Status::Unknown);
    if let Some(worktree) = &unit.worktree {
        match Checkout::open(&worktree.root) {
            Some(checkout) => git = roster.hub.tolerate(progress(unit, &checkout)).unwrap_or_default(),
            None if settled => needs.push("its worktree is missing".to_owned()),
            None => {}
        }
    }
    let unread = roster.hub.tolerate(Inbox::of(roster.hub, &unit.id).unread()).map_or(0, |ids| ids.len());
    let team = teams.iter().find(|team| team.seat_of(&unit.id).is_some());
    let task = team.and_then(|team| {
        team.task_of(&unit.id)
            .map(|task| Assignment { task: task.clone(), unverified: team.is_unverified(task) })
    });
    let locked = task.as_ref().filter(|own| own.task.status == team::Status::Locked);
    needs.extend(locked.map(|own| format!("{} is locked", own.task.id())));
    Some(Mission {
        unit: unit.clone(),
        status,
        unread,
        git,
        team: team.map(|team| team.id().clone()),
        task,
        needs,
    })
}

fn progress(unit: &Unit, checkout: &Checkout) -> Result<Progress, GitError> {
    let base = unit.own_worktree().map(|(_, origin)| checkout.resolve(&origin.base)).transpose()?.flatten();
    let primary_head = || Checkout::open_repository(checkout.repository())?.resolve("HEAD").ok()?;
    let ends = checkout.resolve("HEAD")?.zip(base.or_else(primary_head));
    let (ahead, behind) = ends.map(|(head, base)| checkout.ahead_behind(&head, &base)).transpose()?.unzip();
    Ok(Progress { branch: checkout.branch()?, ahead, behind, uncommitted: Some(checkout.changes()?.len()) })
}

/// `work` applied to each item, on every core, in no order.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain =
        || Vec::from_iter(std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed)).map(&work)));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..cores.min(items.len())).map(|_| scope.spawn(drain)).collect();
        drain()
            .into_iter()
            .chain(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_default()))
            .collect()
    })
}
