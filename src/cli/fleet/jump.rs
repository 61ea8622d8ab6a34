//! `fleet jump`.

use std::process::Command;

use serde_json::json;

use crate::base::process::Liveness;
use crate::cli::output::View;
use crate::cli::{Context, Outcome, Problem, focus, views};
use crate::mux::Pane;
use crate::ship::ShipError;
use crate::status::last_jump::{LastJump, Spot};
use crate::status::needs;
use crate::team::{Task, Team};
use crate::unit::Unit;

#[derive(clap::Args)]
pub struct Jump {
    /// The ship's id, handle or branch, or its task; - goes back to where the last jump began
    #[arg(value_name = "REF")]
    name: String,
}

impl Jump {
    pub fn run(self, cx: &Context) -> Outcome {
        if self.name == "-" {
            return back(cx);
        }
        let ship = cx.ship(&self.name);
        if !ship.as_ref().is_ok_and(is_reachable) {
            let roster = cx.open()?;
            let of_task = |team: &Team, task: &Task| {
                let mut waiting = needs::waiting(roster, team).ok()?;
                waiting.retain(|need| need.is_about(task));
                Some((task.id().clone(), task.status, waiting))
            };
            match cx.as_task(&self.name, of_task) {
                Some((id, _, waiting)) if !waiting.is_empty() => {
                    cx.out.hint(format!("{id} has no agent running, since it waits for you"));
                    return cx.show(views::need::list(&waiting));
                }
                Some((id, status, _)) if !ship.as_ref().is_ok_and(|unit| !unit.is_retired()) => {
                    return Err(Problem::failed("no-ship", format!("{id} is {status}, and has no ship now"))
                        .hint(format!("to see its work: fleet diff {id}")));
                }
                _ => {}
            }
        }
        to(cx, &ship?)
    }
}

fn is_reachable(unit: &Unit) -> bool {
    unit.exited_at().is_none() && !unit.has_provably_ended()
}

pub fn to(cx: &Context, unit: &Unit) -> Outcome {
    if let Some(remote) = &unit.remote {
        return super::remote_pane::open(cx, unit, remote);
    }
    let spot = spot(unit, unit.screen_pane().filter(|_| unit.liveness() != Liveness::Dead));
    go(cx, &spot)?;
    remember(cx, spot);
    Ok(())
}

/// Jumps to the unit's `pane` and prints nothing. From outside the multiplexer, this returns the command that attaches to it.
pub fn enter(cx: &Context, unit: &Unit, pane: &Pane) -> Result<Option<Command>, Problem> {
    let selected = focus::request(cx, pane)?;
    remember(cx, spot(unit, Some(pane)));
    Ok(selected.attachment(cx))
}

fn back(cx: &Context) -> Outcome {
    let none = || Problem::failed("no-jump", "there is no jump to go back from").hint("fleet jump SHIP");
    let LastJump { mut from, to } = LastJump::load(cx.open()?.hub)?.ok_or_else(none)?;
    from.pane.take_if(|pane| pane.backend().probe(pane) == Liveness::Dead);
    go(cx, &from)?;
    save(cx, &LastJump { from: to, to: from });
    Ok(())
}

/// Focuses its pane, or else prints its directory.
fn go(cx: &Context, spot: &Spot) -> Outcome {
    if let Some(pane) = &spot.pane {
        return focus::request(cx, pane)?.report(cx, views::unit::focused(spot.handle.as_ref(), pane));
    }
    if !spot.directory.is_dir() {
        return Err(ShipError::NoDirectory(spot.directory.clone()).into());
    }
    let root = spot.directory.to_string_lossy().into_owned();
    cx.show(View::text(json!({"handle": spot.handle, "worktreeRoot": root}), root))
}

fn spot(unit: &Unit, pane: Option<&Pane>) -> Spot {
    let root = unit.worktree.as_ref().map_or(&unit.cwd, |worktree| &worktree.root);
    Spot { handle: Some(unit.handle.clone()), pane: pane.cloned(), directory: root.clone() }
}

fn remember(cx: &Context, to: Spot) {
    let (last, pane) = (LastJump::load(&cx.hub).ok().flatten(), cx.env.pane.as_ref().and_then(Pane::pinned));
    save(cx, &LastJump::after(last, pane, &cx.env.cwd, to));
}

/// A hub that can only be read is no reason to fail a jump.
fn save(cx: &Context, jump: &LastJump) {
    if cx.hub.is_writable() {
        cx.hub.ok_or_warn(jump.save(&cx.hub));
    }
}
