//! Doing what the dispatcher asks.

use super::site::Site;
use crate::base::host::HostError;
use crate::base::text::tail;
use crate::dispatch::machine::Machine;
use crate::git::{Checkout, GitError};
use crate::remote::protocol::{Call, Reply};
use crate::ship::screen;
use crate::team::{Run, Team};
use crate::unit::UnitId;

/// Does `call` on this machine.
pub(super) fn answer(site: &Site, team: Option<&Team>, call: Call) -> Reply {
    let run = team.and_then(Team::as_run).ok_or(HostError::NotConnected)?;
    let roster = site.teams.roster;
    match call {
        Call::Launch(turn) if run.placed_on(&site.home.host, &turn.ship).is_some() => {
            site.local.launch(run, *turn)?
        }
        Call::Stop(ships) => site.local.stop(&ships)?,
        Call::Close(ship) => site.local.close(&ship)?,
        Call::Read { ship, lines } => {
            return Ok(tail(&screen::read(roster, &roster.require(&ship)?, lines)?, lines));
        }
        Call::Diff { ship, stat } => return diff(site, run, &ship, stat),
        Call::Finish if run.ended.is_some() => site.remove_run(run.team)?,
        Call::Launch(_) | Call::Finish => {}
    }
    Ok(String::new())
}

/// What `ship` has changed since it left its target, committed or not.
fn diff(site: &Site, run: Run, ship: &UnitId, stat: bool) -> Reply {
    let target = run.assignment_of(ship).map(|(task, _)| run.config.target_of(task.id())).unwrap_or_default();
    let unit = site.teams.roster.require(ship)?;
    let root = unit.own_worktree().map_or(&unit.cwd, |(own, _)| &own.root);
    let worktree =
        unit.own_worktree().and(Checkout::open(root)).ok_or_else(|| GitError::NoRepository(root.clone()))?;
    let head = worktree.require_commit("HEAD")?;
    let tip = worktree.require_commit(&format!("refs/heads/{target}"))?;
    let options: Vec<_> = ["--no-color"].into_iter().chain(stat.then_some("--stat")).collect();
    let (diff, _index) = worktree.diff_of_work(&worktree.merge_base(&head, &tip).unwrap_or(tip), &options)?;
    Ok(diff.text().map_err(GitError::from)?)
}
