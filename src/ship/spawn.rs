//! Spawning a unit: a record, a worktree, a brief and a pane, or else none of them.
//!
//! The record comes first and names the spawner as its process. So a slow spawn is never taken for
//! dead, and what a killed one left can be found and removed.

use std::path::PathBuf;

use super::close::{self, Disposal};
use super::committer::Committer;
use super::launch::{self, Launch};
use super::pane::LaunchContext;
use super::run_spec::RunSpec;
use super::workplace::{self, WorktreePlan, WorktreeRequest};
use super::{ShipError, ticket};
use crate::base::process::Process;
use crate::base::{inherited, secrets, text};
use crate::git::{self, Checkout, Note};
use crate::mail::{Catalog, Draft, Inbox, Label, Message, outbox};
use crate::unit::history::Turn;
use crate::unit::{Handle, Life, Party, Posture, Roster, Spawned, Unit, UnitId, Worktree, variables};

/// All that a spawn needs to know.
#[derive(Clone)]
pub struct Order {
    pub spawner: Party,
    pub handle: Option<Handle>,
    pub spec: RunSpec,
    /// Where it runs. The command line comes from the `spec`.
    pub launch: Launch,
    pub brief: Option<String>,
    pub place: Place,
    pub grants: Vec<UnitId>,
    pub posture: Posture,
}

/// Where a unit is to work.
#[derive(Clone)]
pub enum Place {
    /// A new worktree of the repository that holds this directory.
    Worktree(PathBuf, Box<WorktreeRequest>),
    /// A directory that exists, and that stays when the unit is closed.
    Directory(PathBuf),
}

/// Spawns a unit with a new id.
pub fn spawn(roster: Roster, order: Order, context: LaunchContext) -> Result<Unit, ShipError> {
    spawn_as(roster, UnitId::random(), order, context)
}

pub(super) fn spawn_as(
    roster: Roster,
    id: UnitId,
    mut order: Order,
    context: LaunchContext,
) -> Result<Unit, ShipError> {
    order.spec.check(order.launch.mux, order.brief.is_some())?;
    order.launch.mux.require_installed()?;
    order.brief.clone().map(|brief| brief_message(&order.spawner, brief)).transpose()?;
    let mut unit = Unit::new(id, Handle::like(""), PathBuf::new());
    let plan = match &order.place {
        Place::Worktree(cwd, request) => {
            Some(WorktreePlan::new(roster.hub, cwd, WorktreeRequest::clone(request))?)
        }
        Place::Directory(dir) => {
            unit.cwd = dir
                .canonicalize()
                .ok()
                .filter(|dir| dir.is_dir())
                .ok_or_else(|| ShipError::NoDirectory(dir.clone()))?;
            unit.worktree = Checkout::find(&unit.cwd).as_ref().map(Worktree::borrowed);
            None
        }
    };
    (unit.harness, unit.alias) = (Some(order.spec.harness), order.spec.alias.clone());
    (unit.life, unit.posture) = (Life::Starting, order.posture);
    unit.processes = Process::current().into_iter().collect::<Vec<_>>();
    unit.spawned = Some(Spawned { grants: order.grants.clone(), ..Spawned::by(order.spawner.id.clone()) });

    clear_abandoned(roster)?;
    reserve(roster, &mut unit, order.handle.take(), plan.as_ref())?;
    let proceed = || {
        if let (Some(plan), Some(worktree)) = (&plan, &unit.worktree) {
            let checkout = plan.build(roster.hub, &unit.id, worktree)?;
            close::restore_leftovers(roster, &unit.id, &checkout)?;
        }
        roster.edit()?.note(&unit.id, Turn::Spawned, format!("by {}", order.spawner.handle))?;
        let launch = instruct(roster, unit.clone(), order, context)?;
        launch::start(roster, &unit, &launch, context)
    };
    proceed().inspect_err(|_| {
        let undo = || {
            launch::lock(roster, &unit.id)
                .map_err(ShipError::from)
                .and_then(|_held| roll_back(roster, &unit.id))
        };
        roster.hub.ok_or_warn(undo());
    })
}

/// Gives a unit that is starting its brief and its command line.
pub(super) fn instruct(
    roster: Roster,
    mut unit: Unit,
    order: Order,
    context: LaunchContext,
) -> Result<Launch, ShipError> {
    let Order { spawner, spec, mut launch, brief, place, .. } = order;
    let committer = match place {
        Place::Worktree(_, request) => request.run.map(|run| run.committer),
        _ => None,
    };
    Inbox::of(roster.hub, &unit.id).create()?;
    // A fallback takes over the ship of another harness.
    let runs = (Some(spec.harness), spec.alias.clone(), spec.prints(launch.mux));
    if (unit.harness, unit.alias.clone(), unit.prints) != runs {
        unit = roster.update(&unit.id, |unit| (unit.harness, unit.alias, unit.prints) = runs)?;
    }
    roster
        .hub
        .replace(&launch::brief_file(roster, &unit.id), brief.as_deref().unwrap_or_default().as_bytes())?;
    if let Some(brief) = brief {
        let message = Message { to: vec![unit.party()], ..brief_message(&spawner, brief)? };
        outbox::store(roster.hub, &message)?;
        let thread = Some(message.thread.to_string());
        unit = roster.update(&unit.id, |unit| {
            if let Some(own) = &mut unit.spawned {
                own.thread = thread.clone();
            }
        })?;
    }
    if let Some(checkout) = unit.own_worktree().and_then(|(own, _)| Checkout::open(&own.root)) {
        launch.variables = variables_in(&checkout, &unit, committer.as_ref());
        if committer.is_some() && unit.is_an_agent() {
            checkout.leave_signing_for_later()?;
        }
    }
    spec.prepare(roster, &unit, &mut launch, context.environment)?;
    launch.save(roster, &unit.id)?;
    Ok(launch)
}

/// What a worktree adds to its unit's environment. Only a run's ship has a `committer`.
fn variables_in(checkout: &Checkout, unit: &Unit, committer: Option<&Committer>) -> Vec<(String, String)> {
    let port = checkout.note(Note::Port).map(|port| (variables::PORT, port));
    let identity = committer
        .into_iter()
        .filter_map(|committer| Some((variables::COMMITTER, committer.name(checkout, &unit.handle)?)));
    let mut added: Vec<_> =
        port.into_iter().chain(identity).map(|(name, value)| (name.to_owned(), value)).collect();
    let files = std::env::join_paths(checkout.secret_files()).ok().filter(|files| !files.is_empty());
    added.extend(files.map(|files| (secrets::FILES.to_owned(), files.to_string_lossy().into_owned())));
    let earlier = inherited::variable(git::PARAMETERS).unwrap_or_default().to_string_lossy().into_owned();
    let signing = committer.and_then(|committer| committer.signing_key(checkout));
    let private = checkout.private_programs().map(|_| checkout.private_setting());
    let settings = signing.iter().chain(&private).fold(earlier, |all, each| git::add_parameter(&all, each));
    if !settings.is_empty() {
        added.push((git::PARAMETERS.to_owned(), settings));
    }
    added
}

/// Removes what spawns left that were killed before any pane was told to run them.
pub fn clear_abandoned(roster: Roster) -> Result<Vec<Handle>, ShipError> {
    let abandoned = |unit: &Unit| {
        unit.life == Life::Starting && unit.has_provably_ended() && !ticket::was_admitted(roster, &unit.id)
    };
    let mut cleared = Vec::new();
    for unit in roster.current()?.into_iter().filter(abandoned) {
        let _held = launch::lock(roster, &unit.id)?;
        // Somebody may have gone on working in what was left, and then it is theirs to close.
        let checkout = unit.own_worktree().and_then(|(own, _)| Checkout::open(&own.root));
        let used = || {
            checkout.is_some_and(|checkout| {
                !matches!(close::needs_rescue(&unit, &checkout, Disposal::IfClean), Ok(false))
            })
        };
        if roster.get(&unit.id)?.as_ref().is_some_and(abandoned)
            && !used()
            && roster.hub.ok_or_warn(roll_back(roster, &unit.id)).is_some()
        {
            cleared.push(unit.handle);
        }
    }
    Ok(cleared)
}

/// Settles the handle and the worktree, and records them so that no other spawn takes either.
fn reserve(
    roster: Roster,
    unit: &mut Unit,
    handle: Option<Handle>,
    plan: Option<&WorktreePlan>,
) -> Result<(), ShipError> {
    let editor = roster.edit()?;
    unit.handle = match handle {
        Some(handle) => editor.require_free(&handle, &unit.id).map(|()| handle)?,
        None => {
            let place = plan.map(WorktreePlan::repository).or(unit.repository()).unwrap_or(&unit.cwd);
            let wanted = Handle::for_place(place, unit.harness_name());
            editor.free_handle(&wanted, &unit.id, |handle| plan.is_none_or(|plan| plan.suits(handle)))?
        }
    };
    if let Some(plan) = plan {
        let others = editor.current()?;
        let taken: Vec<_> =
            others.iter().filter_map(Unit::own_worktree).map(|(own, _)| own.root.as_path()).collect();
        let worktree = plan.for_handle(&unit.handle, &taken)?;
        for other in others.iter().filter(|other| other.life == Life::Starting).filter_map(Unit::own_worktree)
        {
            if other.0.root == worktree.root {
                return Err(ShipError::PathTaken(worktree.root));
            }
            if (&other.0.repository, &other.0.branch) == (&worktree.repository, &worktree.branch) {
                return Err(ShipError::BranchExists(worktree.branch.unwrap_or_default()));
            }
        }
        unit.cwd = worktree.root.join(&plan.folder).components().collect();
        unit.worktree = Some(worktree);
    }
    Ok(editor.save(unit)?)
}

fn brief_message(spawner: &Party, body: String) -> Result<Message, ShipError> {
    let title = text::first_line(&body);
    let draft = Draft {
        subject: title.map(|title| text::clip(title, 72)),
        kind: Label::like("brief"),
        body,
        ..Draft::default()
    };
    Ok(draft.seal(spawner.clone(), Vec::new())?)
}

/// Takes away a unit whose command never got going. The caller holds its launch lock.
fn roll_back(roster: Roster, id: &UnitId) -> Result<(), ShipError> {
    let unit = roster.require(id)?;
    launch::stop(roster, &unit)?;
    if let Some((worktree, _)) = unit.own_worktree() {
        // A command that was found and run may have done some work, and then git keeps the worktree.
        let ran = matches!(unit.life, Life::Ended { code, .. } if !matches!(code, Some(126 | 127)));
        workplace::remove(worktree, !ran)?;
    }
    let inbox = Inbox::of(roster.hub, id);
    let mail = inbox.page(&Default::default(), false, usize::MAX)?.messages;
    if mail.iter().any(|(message, _)| message.kind != Label::like("brief")) {
        // Its sender was told that it is stored, so the unit stays on record as its owner.
        return Ok(roster.update(id, Unit::retire).map(drop)?);
    }
    inbox.erase()?;
    for (message, _) in mail {
        Catalog::of(roster.hub).forget_if_unheld(message)?;
    }
    Ok(roster.edit()?.erase(&unit)?)
}
