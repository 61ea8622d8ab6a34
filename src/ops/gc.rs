//! Discarding what is old and done with. Unread mail, that of unfinished teams, and worktrees are never touched.

use std::time::Duration;

use super::OpError;
use crate::base::time::Time;
use crate::mail::{Catalog, Inbox, State, outbox};
use crate::team::store::Teams;
use crate::unit::{Roster, Unit};

#[derive(Default)]
pub struct Collected {
    pub messages: usize,
    pub units: usize,
}

/// Removes acked mail sent more than `age` ago, then retired units that left that long ago and
/// have neither mail nor a worktree.
pub fn collect(roster: Roster, age: Duration, dry_run: bool) -> Result<Collected, OpError> {
    let hub = roster.hub;
    let now = Time::now();
    let mut collected = Collected::default();
    let mut catalog = Catalog::of(hub);
    let unfinished = Teams::of(roster).unfinished_ids(None)?;
    let mut has_mail = Vec::new();
    for inbox in Inbox::all(hub)? {
        let all = inbox.everything()?;
        let acked = all.iter().filter(|(_, state)| *state == State::Acked);
        let mut removed = 0;
        for (message, _) in acked.filter_map(|(id, state)| inbox.load_or_warn(id, *state)) {
            if message.sent_at.age(now) < age {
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
        has_mail.extend((removed < all.len()).then_some(inbox.owner));
    }
    let spent = |unit: &Unit| {
        unit.is_retired()
            && unit.exited_at().is_some_and(|at| at.age(now) >= age)
            && !has_mail.contains(&unit.id)
            && !unit.own_worktree().is_some_and(|(own, _)| own.root.exists())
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
