//! A command from another machine: it counts once, and only from the turn that is current there.

use super::context::{Ask, Decision};
use crate::team::{Command, Event, Refusal, Relayed, Step, require};

pub(super) fn relayed(ask: Ask, Relayed { host, key, turn, command }: &Relayed) -> Decision {
    if ask.team.has_taken(&ask.by.id, key) {
        return Ok(Vec::new());
    }
    let current = ask.team.placed_on(host, &ask.by.id).filter(|(_, posting)| posting.turn == *turn);
    let (task, posting) =
        current.ok_or_else(|| Refusal::Superseded { ship: ask.by.handle.clone(), turn: *turn })?;
    // No rule asks who gave these, since no command line can.
    let is_ours = matches!(
        command,
        Command::Form { .. } | Command::Reap { .. } | Command::Post(_) | Command::Relayed(_)
    );
    require(!is_ours, || Refusal::NotDispatcher)?;
    let mut events = super::decide(ask, command)?;
    if !events.is_empty() {
        events.push(Event::Step(Step::Relayed {
            task: task.id().clone(),
            duty: posting.duty,
            key: key.clone(),
        }));
    }
    Ok(events)
}
