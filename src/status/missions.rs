//! A row for each ship, derived from its record and from git on every call.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sdd::{Ledgers, Sdd};
use crate::base::text;
use crate::decision::{Decision, Decisions};
use crate::git::{Checkout, Commit, GitError};
use crate::governor::Governor;
use crate::hub::{HubError, files};
use crate::mail::Inbox;
use crate::ship::launch;
use crate::team::store::Teams;
use crate::team::{self, Task, Team, TeamId};
use crate::unit::status::Status;
use crate::unit::{Handle, Life, Roster, Unit, UnitId};

/// One ship's row in the Council's view.
pub struct Mission {
    pub unit: Unit,
    pub status: Status,
    /// What its dialog asks, if it is at one.
    pub asking: Option<String>,
    /// The title of its task, or else the first line of its brief.
    pub title: Option<String>,
    pub unread: usize,
    pub git: Progress,
    /// The files that it has changed and another ship has too, and those ships.
    pub overlaps: Vec<(String, Vec<Handle>)>,
    pub sdd: Sdd,
    /// Its team, and the task that it has in hand there.
    pub team: Option<TeamId>,
    pub task: Option<CurrentTask>,
    /// Why the Council is needed, if it is.
    pub needs: Vec<String>,
}

/// The task that a ship has in hand.
pub struct CurrentTask {
    pub task: Task,
    pub unverified: bool,
}

/// Where a worktree stands against its base, as far as that is known.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    branch: Option<String>,
    pub ahead: Option<usize>,
    pub behind: Option<usize>,
    pub uncommitted: Option<usize>,
    /// What it has changed, committed or not.
    files: Vec<String>,
}

/// The part of a row that takes git or a multiplexer to learn.
#[derive(Clone)]
pub struct Inspection {
    pub status: Status,
    asking: Option<String>,
    worktree_status: WorktreeStatus,
}

/// The part of that which only a ship's own machine can learn.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WorktreeStatus {
    /// `None` if its worktree is missing.
    git: Option<Progress>,
    /// What its governor has noticed.
    trouble: Option<String>,
}

impl WorktreeStatus {
    const FILE: &str = "glimpse.json";

    /// A look at `unit`, or the last that its host has sent.
    pub fn of(roster: Roster, unit: &Unit) -> Self {
        if unit.remote.is_some() {
            let sent = roster.hub.ok_or_warn(files::read_json(&roster.file(&unit.id, Self::FILE))).flatten();
            return sent.unwrap_or(Self { git: Some(Progress::default()), trouble: None });
        }
        let of = |checkout| roster.hub.ok_or_warn(progress(unit, &checkout)).unwrap_or_default();
        let git =
            unit.worktree.as_ref().map_or(Some(Progress::default()), |own| Checkout::open(&own.root).map(of));
        Self { git, trouble: Governor::of(roster, &unit.id).peek().trouble() }
    }

    /// Keeps one that a host has sent.
    pub fn save(&self, roster: Roster, ship: &UnitId) -> Result<(), HubError> {
        roster.hub.replace_json_unsynced(&roster.file(ship, Self::FILE), self)
    }
}

impl Mission {
    /// The branch that is checked out now, or else the one on record.
    pub fn branch(&self) -> Option<&str> {
        self.git.branch.as_deref().or(self.unit.branch())
    }
}

/// The ships, of one repository or of all: those that need the Council first, then the oldest.
/// One that has exited stays while its worktree does, until it is closed or pruned.
pub fn missions(
    roster: Roster,
    repository: Option<&Path>,
    agents_root: Option<&Path>,
) -> Result<Vec<Mission>, HubError> {
    let mut units = roster.current()?;
    units.retain(|unit| {
        !unit.is_standing() && repository.is_none_or(|wanted| unit.repository() == Some(wanted))
    });
    let inspected = units.par_iter().map(|unit| (unit.clone(), inspect(roster, unit))).collect();
    assemble(roster, &Teams::of(roster).unfinished(&[])?, inspected, agents_root)
}

/// Asks git and the multiplexer about one ship.
pub fn inspect(roster: Roster, unit: &Unit) -> Inspection {
    let (status, asking) = roster.condition(unit);
    Inspection { status, asking, worktree_status: WorktreeStatus::of(roster, unit) }
}

/// The rows of ships that have been inspected, in the order of [`missions`].
pub fn assemble(
    roster: Roster,
    teams: &[Team],
    inspected: Vec<(Unit, Inspection)>,
    agents_root: Option<&Path>,
) -> Result<Vec<Mission>, HubError> {
    let requests = Decisions::of(roster).open()?;
    let mut missions: Vec<Mission> = inspected
        .into_iter()
        .filter_map(|(unit, seen)| mission_of(roster, teams, &requests, unit, seen))
        .collect();
    let mut ledgers = HashMap::new();
    for mission in &mut missions {
        if let Some((root, request)) = agents_root.or(mission.unit.repository()).zip(mission.branch()) {
            mission.sdd = ledgers
                .entry(root.to_owned())
                .or_insert_with(|| Ledgers::read(roster.hub, root))
                .of(roster.hub, request);
            mission.needs.extend(mission.sdd.needs());
        }
    }
    missions.sort_by_key(|mission| (mission.needs.is_empty(), mission.unit.created_at));
    find_overlaps(&mut missions);
    Ok(missions)
}

fn mission_of(
    roster: Roster,
    teams: &[Team],
    requests: &[Decision],
    unit: Unit,
    seen: Inspection,
) -> Option<Mission> {
    let Inspection { status, asking, worktree_status: WorktreeStatus { git, trouble } } = seen;
    if status == Status::Exited
        && unit.remote.is_none()
        && !unit.own_worktree().is_some_and(|(own, _)| own.root.exists())
    {
        return None;
    }
    let dispatched = teams.iter().find(|team| team.assignment_of(&unit.id).is_some());
    let mut needs: Vec<_> = asking.clone().into_iter().collect();
    match unit.life {
        // Its dispatcher sees to that.
        _ if dispatched.is_some() => {}
        Life::Ended { code: Some(0) | None, .. } => {}
        Life::Ended { code: Some(code), .. } => needs.push(format!("exited with code {code}")),
        _ if status == Status::Exited => needs.push("died".to_owned()),
        _ => {}
    }
    if status != Status::Exited {
        needs.extend(trouble);
    }
    if git.is_none() && !matches!(status, Status::Starting | Status::Unknown) {
        needs.push("its worktree is missing".to_owned());
    }
    let git = git.unwrap_or_default();
    let unread = roster.hub.ok_or_warn(Inbox::of(roster.hub, &unit.id).unread()).map_or(0, |ids| ids.len());
    let team = dispatched.or_else(|| teams.iter().find(|team| team.seat_of(&unit.id).is_some()));
    let task = team.and_then(|team| {
        team.task_of(&unit.id)
            .map(|task| CurrentTask { task: task.clone(), unverified: team.is_unverified(task) })
    });
    let awaits_ruling =
        |team, task| requests.iter().any(|request| request.id == Team::task_question_id(team, task));
    let stopped = team
        .zip(task.as_ref())
        .filter(|(team, own)| own.task.status == team::Status::Locked || awaits_ruling(team, &own.task));
    needs.extend(stopped.map(|(_, own)| format!("{} is {}", own.task.id(), own.task.status)));
    needs.extend(
        requests
            .iter()
            .filter(|request| request.holder.id == unit.id)
            .map(|request| format!("wants to {} ({})", request.scope, request.id)),
    );
    let (team, overlaps, sdd) = (team.map(|team| team.id().clone()), Vec::new(), Sdd::default());
    let title = task.as_ref().map(|own| own.task.spec.title.clone()).or_else(|| {
        let brief = files::read_text(&launch::brief_file(roster, &unit.id)).ok()??;
        Some(text::clip(text::first_line(&brief)?, 200))
    });
    Some(Mission { unit, status, asking, title, unread, git, overlaps, sdd, team, task, needs })
}

/// What the work in the `checkout` of `unit` is measured against: what it was cut from, or else the primary checkout.
pub fn base_of(unit: &Unit, checkout: &Checkout) -> Result<Option<Commit>, GitError> {
    let base = unit.own_worktree().map(|(_, origin)| checkout.resolve(&origin.base)).transpose()?.flatten();
    let primary_head = || Checkout::open_repository(checkout.repository())?.resolve("HEAD").ok()?;
    Ok(base.or_else(primary_head))
}

fn progress(unit: &Unit, checkout: &Checkout) -> Result<Progress, GitError> {
    let ends = checkout.resolve("HEAD")?.zip(base_of(unit, checkout)?);
    let (ahead, behind) =
        ends.as_ref().map(|(head, base)| checkout.ahead_behind(head, base)).transpose()?.unzip();
    let mut files: Vec<String> = checkout.changes()?.into_iter().map(|change| change.path()).collect();
    let uncommitted = Some(files.len());
    if let Some((head, base)) = ends
        && ahead != Some(0)
    {
        files.extend(checkout.changed_since(&base, &head)?);
    }
    files.sort();
    files.dedup();
    Ok(Progress { branch: checkout.branch()?, ahead, behind, uncommitted, files })
}

/// Two units in one worktree share their changes, which is no overlap.
fn find_overlaps(missions: &mut [Mission]) {
    let mut changers: HashMap<_, Vec<&Unit>> = HashMap::new();
    for mission in missions.iter() {
        for file in &mission.git.files {
            changers.entry((mission.unit.repository(), file)).or_default().push(&mission.unit);
        }
    }
    let root = |unit: &Unit| unit.worktree.as_ref().map(|own| own.root.clone());
    let of = |mission: &Mission| {
        let shared = |file: &String| {
            let others = changers
                .get(&(mission.unit.repository(), file))?
                .iter()
                .filter(|other| root(other) != root(&mission.unit));
            Some((file.clone(), others.map(|other| other.handle.clone()).collect::<Vec<_>>()))
                .filter(|(_, others)| !others.is_empty())
        };
        mission.git.files.iter().filter_map(shared).collect()
    };
    let found: Vec<_> = missions.iter().map(of).collect();
    for (mission, overlaps) in missions.iter_mut().zip(found) {
        mission.overlaps = overlaps;
    }
}
