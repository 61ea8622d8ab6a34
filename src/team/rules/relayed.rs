//! A command from another machine: it counts once, and only from the turn that is current there.

use super::context::{Decide, Decision, RuleContext};
use crate::team::{Command, Event, Refusal, Relayed, RunEvent, require};

pub(super) fn relayed(
    ctx: RuleContext,
    Relayed { host, key, turn, command }: &Relayed,
    decide: Decide,
) -> Decision {
    if ctx.team.has_taken(&ctx.by.id, key) {
        return Ok(Vec::new());
    }
    let current = ctx.team.placed_on(host, &ctx.by.id).filter(|(_, assignment)| assignment.turn == *turn);
    let (task, assignment) =
        current.ok_or_else(|| Refusal::Superseded { ship: ctx.by.handle.clone(), turn: *turn })?;
    // No rule asks who gave these, since no command line can.
    let is_ours = matches!(
        command,
        Command::Form { .. } | Command::Reap { .. } | Command::Post(_) | Command::Relayed(_)
    );
    require(!is_ours, || Refusal::NotDispatcher)?;
    let mut events = decide(ctx, command)?;
    if !events.is_empty() {
        events.push(Event::Run(RunEvent::Relayed {
            task: task.id().clone(),
            duty: assignment.duty,
            key: key.clone(),
        }));
    }
    Ok(events)
}
