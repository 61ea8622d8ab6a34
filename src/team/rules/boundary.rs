//! Mail and teams: who may write to whom, and which messages wait for an answer.

use super::context::RuleContext;
use crate::team::{Event, MailFacts, OpenAction, Refusal, Team};
use crate::unit::Party;

/// Whether `from` may mail `to`, given every unfinished team that either is in. Standing units are
/// always reachable, so this is asked only of the others.
pub fn may_mail(teams: &[Team], from: &Party, to: &Party) -> Result<(), Refusal> {
    if from.id.is_council() || shared(teams, from, to).is_some() {
        return Ok(());
    }
    let mut seated = [(from, to), (to, from)].into_iter().filter_map(|(member, other)| {
        Some((teams.iter().find(|team| team.seat_of(&member.id).is_some())?, member, other))
    });
    seated.next().map_or(Ok(()), |(team, member, other)| {
        Err(Refusal::AcrossTeams {
            member: member.handle.clone(),
            team: team.id().clone(),
            other: other.handle.clone(),
            orchestrator: team.charter.orchestrator.handle.clone(),
        })
    })
}

/// The team that has both.
pub fn shared<'t>(teams: &'t [Team], a: &Party, b: &Party) -> Option<&'t Team> {
    teams.iter().find(|team| {
        [a, b].iter().all(|party| team.includes(&party.id) || party.id.is_council())
            && [a, b].iter().any(|party| team.includes(&party.id))
    })
}

/// Opens an action if the message asks for one, and closes those that it answers.
pub(super) fn post(ctx: RuleContext, post: &MailFacts) -> Vec<Event> {
    let answers = |action: &&OpenAction| {
        let asked = action.to.iter().any(|party| party.id == ctx.by.id);
        let replies = post.reply_to.as_ref() == Some(&action.message);
        // The lead may answer for a member who has gone.
        (replies && (asked || (ctx.is_lead() && ctx.by.id != action.from.id) || ctx.is_orchestrator()))
            || (asked
                && action.thread == post.thread
                && post.to.iter().any(|party| party.id == action.from.id))
    };
    let closed =
        ctx.team.actions.iter().filter(answers).map(|action| Event::ActionClosed(action.message.clone()));
    let name =
        post.thread.as_str().strip_prefix(&format!("{}/", ctx.team.id())).unwrap_or(post.thread.as_str());
    let task = name.parse().ok().and_then(|id| ctx.team.task(&id)).map(|task| task.id().clone());
    let action = OpenAction {
        message: post.message.clone(),
        from: ctx.by.clone(),
        to: post.to.clone(),
        thread: post.thread.clone(),
        task,
    };
    closed.chain(post.requires_action.then_some(Event::ActionOpened(action))).collect()
}
