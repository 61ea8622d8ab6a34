//! Opening a pane for a unit and seeing its command start, for the first time or again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::pane::{self, LaunchContext, Request, STARTUP};
use super::{ShipError, screen, ticket};
use crate::base::process::{Liveness, Process};
use crate::base::{family, host, time};
use crate::harness::{Harness, Screen};
use crate::hub::lock::{self, Lock};
use crate::hub::{HubError, files};
use crate::mux::{Mux, MuxError, Placement};
use crate::unit::history::Turn;
use crate::unit::{Life, Roster, Unit, UnitId};

/// How long to watch a command that has started, in case the shell cannot find or run it.
const SETTLE: Duration = Duration::from_millis(150);
/// How long a harness may take to show what state it is in.
const AGENT_STARTUP: Duration = Duration::from_secs(15);
/// How long its input box must stay for it to count as ready.
const STEADY: Duration = Duration::from_millis(1500);
/// How long a process gets to end by itself.
pub(super) const GRACE: Duration = Duration::from_secs(3);

/// How a unit is run. It is stored, so that the pane's command line carries none of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<String>,
    pub mux: Mux,
    pub placement: Placement,
    pub assignment: Option<Assignment>,
    /// What is set on top of the spawner's environment. It is stored, so it must hold no secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<(String, String)>,
}

/// What a dispatcher adds to a launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub turn: u32,
    pub variables: Vec<(String, String)>,
    /// Written when the command ends, where the dispatcher is watching.
    pub beacon: PathBuf,
}

impl Launch {
    /// How the unit was last run, if it was spawned.
    pub fn load(roster: Roster, id: &UnitId) -> Result<Option<Self>, HubError> {
        files::read_json(&Self::file(roster, id))
    }

    /// Stores this for the launcher to read.
    pub fn save(&self, roster: Roster, id: &UnitId) -> Result<(), HubError> {
        roster.hub.replace_json(&Self::file(roster, id), self)
    }

    /// Where it is stored.
    pub fn file(roster: Roster, id: &UnitId) -> PathBuf {
        roster.file(id, "launch.json")
    }
}

/// Held while a unit's process is being started, stopped or given up on.
pub(super) fn lock(roster: Roster, id: &UnitId) -> Result<Lock, HubError> {
    roster.hub.lock(&format!("launch-{id}"), lock::BRIEF)
}

/// Opens the pane and waits until the unit's command runs in it.
pub(super) fn start(
    roster: Roster,
    unit: &Unit,
    launch: &Launch,
    context: LaunchContext,
) -> Result<Unit, ShipError> {
    let held = lock(roster, &unit.id)?;
    let ticket = format!("{:x}", crate::base::name::random());
    let argv: [OsString; 7] = [
        context.legion.into(),
        "--space".into(),
        roster.hub.root().into(),
        "unit".into(),
        "launch".into(),
        unit.id.as_str().into(),
        ticket.as_str().into(),
    ];
    let request = Request {
        mux: launch.mux,
        placement: launch.placement,
        argv: &argv,
        cwd: &unit.cwd,
        title: unit.handle.as_str(),
        log: &screen::log(roster, &unit.id),
    };
    let pane = pane::open(&request, context).map_err(|error| match error {
        ShipError::Mux(MuxError::NeverRan) => did_not_start(roster, unit, &MuxError::NeverRan.to_string()),
        other => other,
    })?;
    roster.update(&unit.id, |unit| unit.pane = Some(pane.clone()))?;
    ticket::admit(roster, &unit.id, &ticket)?;
    drop(held);

    let reload = || roster.get(&unit.id).ok().flatten();
    let ran = |now: &Unit| now.processes.len() > 1 || matches!(now.life, Life::Ended { .. });
    let lost = || pane.backend().probe(&pane) == Liveness::Dead;
    time::poll(STARTUP, || (reload().as_ref().is_some_and(ran) || lost()).then_some(()));
    if launch.assignment.is_some() && reload().as_ref().is_some_and(ran) {
        // Its dispatcher watches it from here on.
        return Ok(roster.require(&unit.id)?);
    }
    time::poll(SETTLE, || reload().filter(|now| now.exited_at().is_some()));
    let is_agent = Harness::agents()
        .any(|harness| launch.argv.first().is_some_and(|program| program == harness.traits().program));
    if is_agent {
        await_agent(roster, &unit.id, launch.mux);
    }
    let now = roster.require(&unit.id)?;
    let never_ready = is_agent && roster.activity(&unit.id).is_none();
    let why = match now.life {
        Life::Ended { code: Some(code @ 1..), .. } if never_ready || matches!(code, 126 | 127) => {
            format!("its command exited with {code}")
        }
        _ if ran(&now) => return Ok(now),
        _ => MuxError::NeverRan.to_string(),
    };
    Err(did_not_start(roster, &now, &why))
}

fn did_not_start(roster: Roster, unit: &Unit, why: &str) -> ShipError {
    let said = screen::read(roster, unit, 5).unwrap_or_default();
    let why = if said.is_empty() { why.to_owned() } else { format!("{why}:\n{said}") };
    ShipError::DidNotStart { handle: unit.handle.clone(), why }
}

/// Waits, within reason, until a harness fires a hook, shows a dialog or an input box, or exits.
fn await_agent(roster: Roster, id: &UnitId, mux: Mux) {
    let mut drawn = None;
    let ready = || {
        let unit = roster.get(id).ok()??;
        let screen = unit.screen();
        // A harness may draw its input box just before it puts up a dialog.
        drawn = (screen != Screen::Unknown).then(|| drawn.unwrap_or_else(Instant::now));
        let steady = drawn.is_some_and(|since| since.elapsed() > STEADY);
        let hooked = roster.activity(id).is_some() && (mux == Mux::Headless || drawn.is_some());
        (unit.exited_at().is_some() || hooked || steady || matches!(screen, Screen::Dialog(_))).then_some(())
    };
    time::poll(if mux == Mux::Headless { AGENT_STARTUP / 3 } else { AGENT_STARTUP }, ready);
}

/// Ends a spawned unit with all that it started, and closes its pane, keeping what was on the screen.
pub(super) fn stop(roster: Roster, unit: &Unit) -> Result<(), ShipError> {
    // An adopted unit sits in a pane that is not ours, and one that never launched has only its spawner.
    let launched = unit.spawned.is_some() && !unit.processes.is_empty();
    if !launched {
        return Ok(());
    }
    let processes = if unit.life == Life::Starting { &[][..] } else { &unit.processes[..] };
    if unit.exited_at().is_none() {
        screen::keep(roster, unit);
    }
    let local = unit.host == host::name();
    if !(local && family::end(processes, GRACE)) && unit.exited_at().is_none() {
        return Err(ShipError::Unstoppable(unit.handle.clone()));
    }
    if local && let Some(pane) = &unit.pane {
        // The process is gone, so a pane that stays is untidy and no more.
        roster.hub.tolerate(pane.backend().close(pane));
    }
    Ok(())
}

/// Runs a spawned unit's command anew, with the same id, worktree, inbox and claims. It gets the
/// environment of this caller, since that of the first was never stored.
pub fn restart(roster: Roster, id: &UnitId, context: LaunchContext) -> Result<Unit, ShipError> {
    let held = lock(roster, id)?;
    let unit = roster.require(id)?;
    let launch = Launch::load(roster, id)?.ok_or_else(|| ShipError::NotSpawned(unit.handle.clone()))?;
    if unit.life == Life::Starting && !unit.has_provably_ended() {
        return Err(ShipError::StillStarting(unit.handle));
    }
    if !unit.cwd.is_dir() {
        return Err(ShipError::NoDirectory(unit.cwd));
    }
    launch.mux.require_installed()?;
    roster.edit()?.require_free(&unit.handle, id)?;
    stop(roster, &unit)?;
    let unit = reset(roster, &unit)?;
    drop(held);
    start(roster, &unit, &launch, context)
}

/// Puts a unit that has been stopped back to starting. The caller holds its launch lock.
pub(super) fn reset(roster: Roster, unit: &Unit) -> Result<Unit, ShipError> {
    let id = &unit.id;
    let editor = roster.edit()?;
    editor.require_free(&unit.handle, id)?;
    let unit = editor.update(id, |unit| {
        unit.life = Life::Starting;
        unit.host = host::name();
        unit.processes = Vec::from_iter(Process::current());
        (unit.pane, unit.agent, unit.conversation) = (None, None, None);
    })?;
    roster.forget_activity(id)?;
    editor.note(id, Turn::Restarted, "")?;
    Ok(unit)
}
