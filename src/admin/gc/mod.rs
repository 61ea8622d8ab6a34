//! Discarding what is old and done with. Unfinished teams, worktrees and mail that may yet be read are never touched.

mod runs;

use std::time::Duration;

use runs::Runs;

use crate::base::time::Time;
use crate::mail::{Catalog, Inbox, State, outbox};
use crate::run::RunError;
use crate::team::store::Teams;
use crate::unit::{Roster, Unit};

/// How many there were of each.
#[derive(Default)]
pub struct Collected {
    pub messages: usize,
    pub units: usize,
    pub teams: usize,
    pub receipts: usize,
    pub decisions: usize,
    pub refs: usize,
}

/// Removes the teams that ended more than `age` ago with what was theirs, and mail, units and receipts as old.
pub fn collect(roster: Roster, age: Duration, dry_run: bool) -> Result<Collected, RunError> {
    let runs = Runs::sort(Teams::of(roster), age)?;
    let (refs, decisions) = (runs.free_refs(dry_run)?, runs.free_decisions(dry_run)?);
    let receipts = runs.free_receipts(age, dry_run)?;
    let rest = free_mail_and_units(roster, &runs, age, dry_run)?;
    Ok(Collected { refs, decisions, receipts, teams: runs.free_teams(dry_run)?, ..rest })
}

/// Whether it has been retired, and has left no worktree.
fn is_closed(unit: &Unit) -> bool {
    unit.is_retired() && !unit.own_worktree().is_some_and(|(own, _)| own.root.exists())
}

/// Removes old acked mail and all that of spent ships, then closed units that left long ago and have no mail.
fn free_mail_and_units(
    roster: Roster,
    runs: &Runs,
    age: Duration,
    dry_run: bool,
) -> Result<Collected, RunError> {
    let (hub, now) = (roster.hub, Time::now());
    let (spent_ships, kept_ships) = (runs.spent_ships(), runs.kept_ships());
    let mut collected = Collected::default();
    let mut catalog = Catalog::of(hub);
    let unfinished = Teams::of(roster).unfinished_ids(None)?;
    let mut has_mail = Vec::new();
    for inbox in Inbox::all(hub)? {
        let all = inbox.everything()?;
        let is_spent = spent_ships.contains(&inbox.owner);
        let done_with = all.iter().filter(|(_, state)| is_spent || *state == State::Acked);
        let mut removed = 0;
        for (message, _) in done_with.filter_map(|(id, state)| inbox.load_or_warn(id, *state)) {
            if !is_spent && message.sent_at.age(now) < age {
                break;
            }
            if unfinished.iter().any(|team| message.team.as_deref() == Some(team.as_str())) {
                continue;
            }
            removed += 1;
            if !dry_run {
                inbox.remove(&message.id)?;
                outbox::forget_key(hub, &message)?;
                catalog.forget_if_unheld(message)?;
            }
        }
        collected.messages += removed;
        if removed < all.len() {
            has_mail.push(inbox.owner);
        }
    }
    let spent = |unit: &Unit| {
        is_closed(unit)
            && (spent_ships.contains(&unit.id) || unit.exited_at().is_some_and(|at| at.age(now) >= age))
            && !kept_ships.contains(&unit.id)
            && !has_mail.contains(&unit.id)
    };
    for unit in roster.all()?.into_iter().filter(spent) {
        collected.units += 1;
        if !dry_run {
            let editor = roster.edit()?;
            let inbox = Inbox::of(hub, &unit.id);
            if editor.get(&unit.id)?.as_ref() == Some(&unit) && inbox.everything()?.is_empty() {
                inbox.erase()?;
                editor.erase(&unit)?;
            }
        }
    }
    if !dry_run {
        catalog.prune()?;
    }
    Ok(collected)
}
