//! What an answer to each kind of question does, and taking back the concerns that are moot.

use super::context::{Decide, Decision, RuleContext};
use crate::decision::DecisionId;
use crate::team::budget::Overrun;
use crate::team::governance::GovEvent;
use crate::team::{
    Answer, Command, Concern, Event, Pause, QuestionKind, Refusal, RunEvent, Task, Team, TeamId, require,
};

/// Most answers stand for a command that the Council could have given itself.
pub(super) fn answer(
    ctx: RuleContext,
    id: &DecisionId,
    answer: &Answer,
    open: &[TeamId],
    decide: Decide,
) -> Decision {
    require(ctx.by.id.is_council(), || Refusal::CouncilAnswers)?;
    let question = ctx.team.question(id).ok_or_else(|| Refusal::QuestionClosed { question: id.clone() })?;
    let command = match (question.kind, answer) {
        (_, Answer::Deny) => match question.task {
            Some(task) => Command::Defer { task: task.id().clone(), reason: "the Council said no".into() },
            None => {
                Command::Dissolve { forced: Some("the Council ended the run".into()), open: open.to_vec() }
            }
        },
        (QuestionKind::Concern(number, concern), Answer::Approve) => {
            return Ok(approve(ctx.team, number, concern));
        }
        (QuestionKind::Concern(..), Answer::Words(_)) => {
            return Err(Refusal::YesOrNo { question: id.clone() });
        }
        (QuestionKind::Halt(..), _) => Command::Resume,
        (QuestionKind::Flags(task), Answer::Approve) if task.open_flags().next().is_some() => {
            Command::AcceptFlags {
                task: task.id().clone(),
                accepts: task.open_flags().map(|raised| (raised.number, answer.to_string())).collect(),
            }
        }
        (QuestionKind::Stuck(task) | QuestionKind::Flags(task), Answer::Approve) => {
            Command::Resolve { task: task.id().clone(), ruling: "Go on, and try again.".into() }
        }
        (QuestionKind::Stuck(task) | QuestionKind::Flags(task), Answer::Words(words)) => {
            Command::Resolve { task: task.id().clone(), ruling: option(task, words).unwrap_or(words).clone() }
        }
    };
    decide(ctx, &command)
}

/// The option that `words` choose by its number.
fn option<'t>(task: &'t Task, words: &str) -> Option<&'t String> {
    task.options().get(words.trim().parse::<usize>().ok()?.checked_sub(1)?)
}

/// A governed run's cap on tokens is one of its terms, so granting it again raises that.
fn approve(team: &Team, number: u32, concern: &Concern) -> Vec<Event> {
    let mut events = vec![Event::Run(RunEvent::Settled { number, approved: true })];
    if let Some(governance) = &team.governance
        && let Concern::Budget { task: None, overrun: Overrun::Tokens { most, used }, .. } = concern
    {
        let again = team.charter.governed.as_ref().and_then(|terms| terms.tokens).unwrap_or(*most);
        let tokens = Some(used.saturating_add(again));
        events.push(Event::Gov(GovEvent::Budgeted { tokens, dispatches: governance.terms.dispatches }));
        if let Some(Pause::Tokens { .. }) = team.paused {
            events.push(Event::Resumed);
        }
    }
    events
}

/// Takes back each open concern that `is_moot`.
pub(super) fn withdraw(team: &Team, is_moot: impl Fn(&Concern) -> bool) -> impl Iterator<Item = Event> {
    let moot = team.concerns.iter().filter(move |(_, concern)| is_moot(concern));
    moot.map(|(number, _)| Event::Run(RunEvent::Settled { number: *number, approved: false }))
}
