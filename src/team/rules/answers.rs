//! Putting the dispatcher's questions, and settling them.

use super::context::{Ask, Decision};
use crate::team::budget::Overrun;
use crate::team::governance::Happening;
use crate::team::{Event, Pause, Question, Refusal, Step, Team, require};

/// The Council approves, and the dispatcher takes back what is moot. Denying is done by other commands.
pub(super) fn settle(ask: Ask, number: u32, approved: bool) -> Decision {
    let team = ask.team;
    require(!approved || ask.by.id.is_council(), || Refusal::CouncilAnswers)?;
    let Some(question) = team.questions.get(&number) else { return Ok(Vec::new()) };
    let mut events = vec![Event::Step(Step::Settled { number, approved })];
    if let (true, Some(run), Question::Budget { task: None, overrun: Overrun::Tokens { most, used }, .. }) =
        (approved, &team.run, question)
    {
        let again = team.charter.governed.as_ref().and_then(|terms| terms.tokens).unwrap_or(*most);
        let (tokens, dispatches) = (Some(used.saturating_add(again)), run.terms.dispatches);
        events.push(Event::Gov(Happening::Budgeted { tokens, dispatches }));
        events.extend(matches!(team.paused, Some(Pause::Tokens { .. })).then_some(Event::Resumed));
    }
    Ok(events)
}

/// Takes back each open question that `is_moot`.
pub(super) fn withdraw(team: &Team, is_moot: impl Fn(&Question) -> bool) -> impl Iterator<Item = Event> {
    let moot = team.questions.iter().filter(move |(_, question)| is_moot(question));
    moot.map(|(number, _)| Event::Step(Step::Settled { number: *number, approved: false }))
}
