//! Whether a unit is alive, from its record and from probes that may fail.

use super::activity::Activity;
use super::{Life, Roster, Unit, UnitError};
use crate::base::name::words;
use crate::base::process::{Liveness, Process};
use crate::harness::{Harness, Screen};
use crate::mux::Glance;

words! {
    /// A unit's state as people are shown it. It is derived on each call.
    Status {
        Starting = "starting",
        Active = "active",
        Idle = "idle",
        Blocked = "blocked",
        Paused = "paused",
        Exited = "exited",
        Unknown = "unknown",
    }
}

impl Unit {
    /// Probes the unit's processes, or else asks its multiplexer. A unit with neither, such as a
    /// script, lives until it is closed.
    pub fn liveness(&self) -> Liveness {
        self.liveness_without_asking()
            .unwrap_or_else(|| self.pane.as_ref().map_or(Liveness::Alive, |pane| pane.backend().probe(pane)))
    }

    /// The part of [`Unit::liveness`] that starts no subprocess.
    pub fn has_provably_ended(&self) -> bool {
        self.liveness_without_asking() == Some(Liveness::Dead)
    }

    /// What its harness shows now. With no agent, no pane or no answer, that is unknown.
    pub fn screen(&self) -> Screen {
        match self.glance() {
            Some((harness, glance)) => read(harness, &glance),
            None => Screen::Unknown,
        }
    }

    /// What its pane shows, if that is drawn by a harness whose screens we know.
    pub fn glance(&self) -> Option<(Harness, Glance)> {
        let harness = self.harness.filter(|harness| harness.is_known_program())?;
        let pane = self.interactive_pane()?;
        Some((harness, pane.backend().glance(pane).ok()?))
    }

    /// See [`crate::harness::Dialect::looks_cleared`]. `None` if its pane cannot be reached.
    pub fn looks_cleared(&self) -> Option<bool> {
        let Some((harness, pane)) = self.harness.zip(self.screen_pane()) else { return Some(false) };
        Some(harness.dialect().looks_cleared(&pane.backend().glance(pane).ok()?.text))
    }

    fn liveness_without_asking(&self) -> Option<Liveness> {
        if self.exited_at().is_some() {
            Some(Liveness::Dead)
        } else if self.is_standing() {
            Some(Liveness::Alive)
        } else if !self.is_here() {
            Some(Liveness::Unknown)
        } else {
            let by_server = || self.pane.as_ref()?.server_is_dead().then_some(Liveness::Dead);
            self.processes
                .iter()
                .map(Process::probe)
                .max()
                .or(self.agent.as_ref().map(Process::probe))
                .or_else(by_server)
        }
    }
}

impl Roster<'_> {
    /// The unit's status at this moment.
    pub fn status(&self, unit: &Unit) -> Status {
        self.condition(unit).0
    }

    /// The unit's status and, if it is blocked, what it is asking.
    pub fn condition(&self, unit: &Unit) -> (Status, Option<String>) {
        let liveness = match (unit.liveness(), &unit.remote) {
            (Liveness::Unknown, Some(remote)) if remote.is_in_touch(self.hub) => Liveness::Alive,
            (liveness, _) => liveness,
        };
        match (liveness, unit.life) {
            (Liveness::Dead, _) => (Status::Exited, None),
            (Liveness::Unknown, _) => (Status::Unknown, None),
            (Liveness::Alive, Life::Starting) => (Status::Starting, None),
            (Liveness::Alive, _) if unit.paused => (Status::Paused, None),
            (Liveness::Alive, _) => match self.doing(unit, &unit.screen()) {
                Some(Activity::Blocked(asking)) => (Status::Blocked, Some(asking)),
                Some(Activity::Idle | Activity::Interrupted) => (Status::Idle, None),
                Some(Activity::Working | Activity::Background) | None => (Status::Active, None),
            },
        }
    }

    /// What a live unit is doing: by its events, unless a `screen` that can be read says otherwise.
    pub fn doing(&self, unit: &Unit, screen: &Screen) -> Option<Activity> {
        match unit.interactive_pane() {
            // Its events may hold what an earlier look at the screen concluded, which has no more weight now.
            Some(_) if !unit.is_prompted() => judge(self.activity(&unit.id), screen),
            _ => self.progress(&unit.id).activity,
        }
    }

    /// Fails if the unit is known to have exited.
    pub fn require_live(&self, unit: &Unit) -> Result<(), UnitError> {
        if unit.has_provably_ended() {
            let at = unit.exited_at().unwrap_or_else(|| self.last_seen(unit));
            return Err(UnitError::Exited { handle: unit.handle.clone(), at });
        }
        Ok(())
    }
}

/// No hook fires when a dialog is answered or a turn is cut short, so a screen that can be read
/// outweighs what the hooks last said.
fn judge(hooked: Option<Activity>, screen: &Screen) -> Option<Activity> {
    use Activity::{Background, Blocked, Idle, Interrupted, Working};
    match (screen, hooked) {
        (Screen::Unknown, hooked)
        | (Screen::Dialog(_), hooked @ Some(Blocked(_)))
        | (Screen::Idle | Screen::Draft(_), hooked @ Some(Interrupted | Background)) => hooked,
        (Screen::Dialog(asking), _) => Some(Blocked((*asking).to_owned())),
        (Screen::Idle | Screen::Draft(_), _) => Some(Idle),
        (Screen::Working, _) => Some(Working),
    }
}

/// What `harness` is doing, by one look at its pane.
pub fn read(harness: Harness, glance: &Glance) -> Screen {
    let screen = |text: &str| harness.dialect().screen(text);
    match screen(&glance.text) {
        Screen::Dialog(asking) => Screen::Dialog(asking),
        _ if glance.blocked => Screen::Dialog("waits for an answer"),
        // Greyed words in the box are the harness's suggestion, which typing replaces.
        Screen::Draft(_) if glance.ungreyed.as_deref().map(screen) == Some(Screen::Idle) => Screen::Idle,
        other => other,
    }
}
