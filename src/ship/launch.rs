//! Opening a pane for a unit and seeing its command start, for the first time or again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::pane::{self, LaunchContext, Request, STARTUP};
use super::time_limit::TimeLimit;
use super::{ShipError, screen, ticket};
use crate::base::process::{Liveness, Process, family};
use crate::base::{this_machine, time};
use crate::driver::{self, DriverConfig};
use crate::harness::{Harness, Screen};
use crate::hub::lock::{self, Lock};
use crate::hub::{HubError, durable, files};
use crate::mux::{Mux, MuxError, Placement};
use crate::unit::history::Turn;
use crate::unit::{Life, Roster, Unit, UnitId};

/// The least that a launcher takes to start a command. Looking sooner only takes the processor from it.
const LAUNCHING: Duration = Duration::from_millis(4);
/// How long to watch a command that has started, in case the shell cannot find or run it.
const SETTLE: Duration = Duration::from_millis(150);
/// How long a harness may take to show what state it is in.
const AGENT_STARTUP: Duration = Duration::from_secs(15);
/// How long its input box must stay for it to count as ready.
const STEADY: Duration = Duration::from_millis(1500);
/// How long a process gets to end by itself.
pub(super) const GRACE: Duration = Duration::from_secs(3);
/// How long a driver gets to end its agent's turn, and then the agent.
const WIND_DOWN: Duration = Duration::from_secs(4);
/// How many lines of a command's last output may hold the error that ended it.
const LAST_OUTPUT: usize = 200;

/// How a unit is run. It is stored, so that the pane's command line carries none of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<String>,
    pub mux: Mux,
    pub placement: Placement,
    #[serde(rename = "assignment")]
    pub turn_info: Option<TurnInfo>,
    /// What is set on top of the spawner's environment. It is stored, so it must hold no secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<(String, String)>,
    #[serde(default)]
    pub driver: DriverConfig,
    /// If its writes are confined, all that it may write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confined_to: Option<Vec<PathBuf>>,
}

/// What a dispatcher adds to a launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnInfo {
    pub turn: u32,
    pub variables: Vec<(String, String)>,
    /// What has happened since its last turn, for a conversation that is resumed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub news: String,
    /// Whether the same harness and model are to go on in the conversation of its last turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resume: bool,
    /// Written when the command ends, where the dispatcher is watching.
    #[serde(rename = "beacon")]
    pub wake_file: PathBuf,
    /// When its launcher ends the turn, if no dispatcher is there to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<TimeLimit>,
}

impl Launch {
    /// One that says where to run. A spawn fills in what to run.
    pub fn new(mux: Mux, placement: Placement, turn_info: Option<TurnInfo>) -> Self {
        Self {
            argv: Vec::new(),
            mux,
            placement,
            turn_info,
            variables: Vec::new(),
            driver: Default::default(),
            confined_to: None,
        }
    }

    /// The variables that tell its commands who they are, and those that were added to them.
    pub(super) fn identity(&self, roster: Roster, unit: &Unit) -> Vec<(String, String)> {
        let path = |path: &std::path::Path| Some(path.to_string_lossy().into_owned());
        let own = [
            ("LEGION_ROOT", path(roster.hub.root())),
            ("LEGION_UNIT", Some(unit.id.to_string())),
            ("LEGION_BRIEF", path(&brief_file(roster, &unit.id))),
            ("LEGION_THREAD", unit.spawned.as_ref().and_then(|spawned| spawned.thread.clone())),
        ];
        let assigned = self.turn_info.iter().flat_map(|turn_info| &turn_info.variables);
        let own = own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        own.chain(assigned.chain(&self.variables).cloned()).collect()
    }

    /// How the unit was last run, if it was spawned.
    pub fn load(roster: Roster, id: &UnitId) -> Result<Option<Self>, HubError> {
        files::read_json(&Self::file(roster, id))
    }

    /// Stores this for the launcher to read.
    pub fn save(&self, roster: Roster, id: &UnitId) -> Result<(), HubError> {
        roster.hub.replace_verbatim(&Self::file(roster, id), &durable::to_json_verbatim(self)?)
    }

    /// Where it is stored.
    pub fn file(roster: Roster, id: &UnitId) -> PathBuf {
        roster.file(id, "launch.json")
    }
}

/// Where the brief of a unit is kept.
pub fn brief_file(roster: Roster, id: &UnitId) -> PathBuf {
    roster.file(id, "brief.md")
}

/// Held while a unit's process is being started, stopped or given up on.
pub(super) fn lock(roster: Roster, id: &UnitId) -> Result<Lock, HubError> {
    roster.hub.lock(&lock_name(id), lock::BRIEF)
}

fn lock_name(id: &UnitId) -> String {
    format!("launch-{id}")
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
    time::poll_no_faster(LAUNCHING, STARTUP, || (reload().as_ref().is_some_and(ran) || lost()).then_some(()));
    if launch.turn_info.is_some() && reload().as_ref().is_some_and(ran) {
        // Its dispatcher watches it from here on.
        return Ok(roster.require(&unit.id)?);
    }
    time::poll(SETTLE, || reload().filter(|now| now.exited_at().is_some()));
    // A command may have ended, and its launcher have yet to record that.
    let is_ending = |now: Unit| {
        now.exited_at().is_none() && now.processes.get(1).is_some_and(|own| own.probe() == Liveness::Dead)
    };
    time::poll(STARTUP, || (!reload().is_some_and(is_ending) || lost()).then_some(()));
    let is_agent = unit.is_prompted()
        || Harness::agents()
            .any(|harness| launch.argv.first().is_some_and(|program| program == harness.traits().program));
    if is_agent {
        await_agent(roster, &unit.id, launch.mux);
    }
    let now = roster.require(&unit.id)?;
    let never_ready = is_agent && roster.progress(&unit.id).activity.is_none();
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

/// Waits, within reason, until a harness is heard from, shows a dialog or an input box, or exits.
fn await_agent(roster: Roster, id: &UnitId, mux: Mux) {
    let mut drawn = None;
    let ready = || {
        let unit = roster.get(id).ok()??;
        let screen = unit.screen();
        // A harness may draw its input box just before it puts up a dialog.
        drawn = (screen != Screen::Unknown).then(|| drawn.unwrap_or_else(Instant::now));
        let steady = drawn.is_some_and(|since| since.elapsed() > STEADY);
        let has_screen = mux != Mux::Headless && !unit.is_prompted();
        let heard = roster.progress(id).activity.is_some() && (!has_screen || drawn.is_some());
        (unit.exited_at().is_some() || heard || steady || matches!(screen, Screen::Dialog(_))).then_some(())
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
    let local = unit.is_here();
    if unit.exited_at().is_none() && !(local && wind_down(roster, unit)) {
        screen::keep(roster, unit);
    }
    // A launcher records the exit code only once it has ended the rest.
    let is_over = matches!(unit.life, Life::Ended { code: Some(_), .. })
        && processes.iter().all(|process| process.probe() == Liveness::Dead);
    let has_ended = is_over || (local && family::end(processes, GRACE));
    if !has_ended && unit.exited_at().is_none() {
        return Err(ShipError::Unstoppable(unit.handle.clone()));
    }
    if local && let Some(pane) = &unit.pane {
        // The process is gone, so a pane that stays is untidy and no more.
        roster.hub.ok_or_warn(pane.backend().close(pane));
    }
    if !processes.is_empty() {
        roster.hub.ok_or_warn(driver::conclude(roster, unit, None, String::new));
    }
    Ok(())
}

/// Asks the unit's driver, if that is one which listens, to end it. Returns whether it has.
fn wind_down(roster: Roster, unit: &Unit) -> bool {
    let listens = || Some(Launch::load(roster, &unit.id).ok()??.driver.kind.behaviour().listens());
    // The launcher would end the caller too, in the middle of its work.
    let is_inside = || Process::ancestors().any(|ancestor| unit.processes.contains(&ancestor));
    if unit.life != Life::Running || listens() != Some(true) || is_inside() {
        return false;
    }
    let ended = || unit.processes.first().is_none_or(|launcher| launcher.probe() == Liveness::Dead);
    driver::ask_to_stop(roster, &unit.id).is_ok() && time::poll(WIND_DOWN, || ended().then_some(())).is_some()
}

/// Brings a unit's events up to date with what nobody was there to report: a change that only its screen
/// shows, or the end of a launcher that was killed.
pub fn catch_up(roster: Roster, unit: &Unit, liveness: Liveness) -> Result<(), ShipError> {
    match (liveness, unit.life) {
        (Liveness::Unknown, _) | (_, Life::Starting) => Ok(()),
        (Liveness::Alive, _) => Ok(driver::catch_up(roster, unit)?),
        (Liveness::Dead, _) if roster.progress(&unit.id).exited => Ok(()),
        (Liveness::Dead, _) => {
            // A restart may have come since the probe.
            let held = roster.hub.try_lock(&lock_name(&unit.id), Duration::ZERO)?;
            if held.is_none() || roster.get(&unit.id)?.as_ref() != Some(unit) {
                return Ok(());
            }
            conclude(roster, &unit.id, unit.exit_code())
        }
    }
}

/// Ends the events of a launch whose output is all in the log.
pub(super) fn conclude(roster: Roster, id: &UnitId, code: Option<i32>) -> Result<(), ShipError> {
    let unit = roster.require(id)?;
    // What the other drivers show is the agent's own words, which prove nothing.
    let is_raw =
        Launch::load(roster, id)?.is_none_or(|launch| launch.driver.kind.behaviour().passes_output());
    let output = || if is_raw { screen::read_log(roster, id, LAST_OUTPUT).ok().flatten() } else { None };
    Ok(driver::conclude(roster, &unit, code, || output().unwrap_or_default())?)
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
        unit.host = this_machine::name();
        unit.processes = Process::current().into_iter().collect::<Vec<_>>();
        (unit.pane, unit.agent, unit.conversation) = (None, None, None);
    })?;
    roster.forget_activity(id)?;
    editor.note(id, Turn::Restarted, "")?;
    Ok(unit)
}
