//! What the board does to a ship. Each gives a line to show.

use super::Screen;
use super::state::ShipCommand;
use crate::base::process::exec::{Exec, ExecError};
use crate::cli::context::Context;
use crate::cli::fleet::pause;
use crate::cli::problem::Problem;
use crate::mail::Draft;
use crate::ship::doorbell::Ring;
use crate::ship::screen;
use crate::unit::{Roster, Unit};
use crate::workflow::send::{self, Request};

/// More lines than a terminal has.
const SCREEN_LINES: usize = 200;

pub(super) fn perform(
    cx: &Context,
    action: ShipCommand,
    unit: &Unit,
    terminal: &mut Screen,
) -> Result<String, Problem> {
    let (roster, handle) = (cx.open()?, &unit.handle);
    match action {
        ShipCommand::Jump => jump(cx, unit, terminal),
        ShipCommand::TogglePause => {
            Ok(if pause::set(cx, roster, unit.id.as_str(), !roster.require(&unit.id)?.paused)?.paused {
                format!("{handle} is paused: it keeps running, but gets no new work")
            } else {
                format!("{handle} is resumed")
            })
        }
        ShipCommand::ToggleTaken => {
            let taken = !roster.require(&unit.id)?.taken;
            let unit = crate::cli::fleet::steer::set_taken(cx, roster, &unit.id, taken)?;
            if taken {
                jump(cx, &unit, terminal).map(|_| format!("{handle} is yours; h gives it back"))
            } else {
                Ok(format!("{handle} is given back"))
            }
        }
        ShipCommand::Send(body) => {
            let request = Request {
                to: vec![unit.id.to_string()],
                from: None,
                draft: Draft { body, ..Draft::default() },
                ring: true,
            };
            Ok(match send::send(roster, &cx.env, request)?.rings.pop() {
                Some((_, Ring::Deferred(why))) => format!("sent to {handle}, but it was not alerted: {why}"),
                _ => format!("sent to {handle}"),
            })
        }
    }
}

/// Runs one of our own commands. Returns what it printed, or the first line of its error.
pub(super) fn fleet(cx: &Context, words: &[String]) -> Result<String, String> {
    let program = crate::cli::environment::sibling("fleet").map_err(|_| "cannot find the fleet program")?;
    Exec::new(program).arg("--space").arg(cx.hub.root()).args(words).text().map_err(|error| match error {
        ExecError::Failed { said, .. } => {
            said.lines().find(|line| line.starts_with("error")).unwrap_or(&said).to_owned()
        }
        other => other.to_string(),
    })
}

/// What `unit` shows now: its pane, in one call of the multiplexer, or else the end of its log.
pub fn peek(roster: Roster, unit: &Unit) -> String {
    let pane = live_pane(unit);
    let shown = pane.and_then(|pane| pane.backend().glance(pane).ok()).map(|glance| glance.text);
    shown.or_else(|| screen::read(roster, unit, SCREEN_LINES).ok()).unwrap_or_default()
}

/// From outside the multiplexer this attaches to it, and the board is back on detaching.
fn jump(cx: &Context, unit: &Unit, terminal: &mut Screen) -> Result<String, Problem> {
    if let Some(remote) = &unit.remote {
        let mut attach = crate::cli::fleet::remote_pane::command(unit, remote)?;
        terminal.lend(|| attach.status())?.map_err(Problem::output)?;
        return Ok(format!("back from {} on {}", unit.handle, remote.host));
    }
    let Some(pane) = live_pane(unit) else {
        return Ok(format!("{} has no pane; it is in {}", unit.handle, unit.cwd.display()));
    };
    if let Some(mut attach) = crate::cli::fleet::jump::enter(cx, unit, pane)? {
        terminal.lend(|| attach.status())?.map_err(Problem::output)?;
    }
    Ok(format!("jumped to {}", unit.handle))
}

fn live_pane(unit: &Unit) -> Option<&crate::mux::Pane> {
    if unit.has_provably_ended() { None } else { unit.screen_pane() }
}
