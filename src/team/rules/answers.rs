//! Putting the dispatcher's questions, and settling them.

use super::context::{Decision, RuleContext};
use crate::team::budget::Overrun;
use crate::team::governance::GovEvent;
use crate::team::{Concern, Event, Pause, Refusal, RunEvent, Team, require};

/// The Council approves, and the dispatcher takes back what is moot. Denying is done by other commands.
pub(super) fn settle(ctx: RuleContext, number: u32, approved: bool) -> Decision {
    let team = ctx.team;
    require(!approved || ctx.by.id.is_council(), || Refusal::CouncilAnswers)?;
    let Some(question) = team.concerns.get(&number) else { return Ok(Vec::new()) };
    let mut events = vec![Event::Run(RunEvent::Settled { number, approved })];
    if let (true, Some(run), Concern::Budget { task: None, overrun: Overrun::Tokens { most, used }, .. }) =
        (approved, &team.governance, question)
    {
        let again = team.charter.governed.as_ref().and_then(|terms| terms.tokens).unwrap_or(*most);
        let (tokens, dispatches) = (Some(used.saturating_add(again)), run.terms.dispatches);
        events.push(Event::Gov(GovEvent::Budgeted { tokens, dispatches }));
        events.extend(matches!(team.paused, Some(Pause::Tokens { .. })).then_some(Event::Resumed));
    }
    Ok(events)
}

/// Takes back each open question that `is_moot`.
pub(super) fn withdraw(team: &Team, is_moot: impl Fn(&Concern) -> bool) -> impl Iterator<Item = Event> {
    let moot = team.concerns.iter().filter(move |(_, question)| is_moot(question));
    moot.map(|(number, _)| Event::Run(RunEvent::Settled { number: *number, approved: false }))
}
