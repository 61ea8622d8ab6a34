//! The Council's answer to something that was put to it.

use super::WorkflowError;
use crate::decision::rules::{self, Refusal};
use crate::decision::{Decision, DecisionError, Decisions, State, Words};
use crate::hub::HubError;
use crate::mail::{Draft, Inbox, Label, Message, outbox};
use crate::ship::doorbell;
use crate::team::store::Teams;
use crate::team::{Answer, Command, Team};
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Party, Roster, UnitId};

/// What the answer settled.
pub enum Decided {
    /// With the team that it was about, as that now stands.
    Request(Box<Decision>, Option<Box<Team>>),
    Reply(Box<Message>),
}

/// Answers the request or the message that `id` names. Only the Council may.
pub fn decide(roster: Roster, env: &CallerEnv, id: &str, answer: Answer) -> Result<Decided, WorkflowError> {
    if !matches!(roster.accountable_caller(env)?, Caller::Council) {
        return Err(DecisionError::from(Refusal::NotCouncil).into());
    }
    let teams = Teams::of(roster).unfinished(&[])?;
    if let Some(asked) = unanswered(roster, &teams)?.into_iter().find(|message| message.id.as_str() == id) {
        return Ok(Decided::Reply(Box::new(reply(roster, &teams, &asked, &answer)?)));
    }
    let decisions = Decisions::of(roster);
    let request = decisions.require(id)?;
    rules::expect(&request, State::Requested).map_err(DecisionError::from)?;
    if let Some(team) = teams.iter().find(|team| team.question(&request.id).is_some()) {
        // The team's journal is the truth of the answer, and closes the request as one of its effects.
        let open = Teams::of(roster).open_children(team);
        let command = Command::Answer { question: request.id, answer, open };
        let changed = Teams::of(roster).change(team.id(), &Party::council(), |_| Ok(command))?;
        return Ok(Decided::Request(Box::new(decisions.require(id)?), Some(Box::new(changed.team))));
    }
    let state = match answer {
        Answer::Approve => State::Granted,
        Answer::Deny => State::Denied,
        Answer::Words(_) => State::Answered,
    };
    let words = Words::new(&answer.to_string(), "fleet decide", Party::council());
    Ok(Decided::Request(Box::new(decisions.answer(&request.id, state, words)?), None))
}

/// The reply is stored even if whoever asked has gone, since the question is answered all the same.
fn reply(roster: Roster, teams: &[Team], asked: &Message, answer: &Answer) -> Result<Message, WorkflowError> {
    let council = Party::council();
    let draft = Draft {
        body: answer.to_string(),
        reply_to: Some(asked.id.clone()),
        thread: Some(asked.thread.clone()),
        // So that answering again, after a crash before the ack, answers once.
        key: Label::like(&format!("answer to {}", asked.id)),
        ..Draft::default()
    };
    let reply =
        Message { team: asked.team.clone(), ..draft.seal(council.clone(), vec![asked.from.clone()])? };
    let team = teams.iter().find(|team| asked.team.as_deref() == Some(team.id().as_str()));
    if !team.map_or(Ok(false), |team| Teams::of(roster).post(team, &reply))? {
        outbox::store(roster.hub, &reply)?;
    }
    if let Some(reader) = roster.get(&asked.from.id)?.filter(|unit| !unit.has_provably_ended()) {
        doorbell::ring(roster, &reader, &council);
    }
    Inbox::of(roster.hub, &council.id).ack(&asked.id)?;
    Ok(reply)
}

/// The messages that ask the Council for an answer, and have had none.
pub fn unanswered(roster: Roster, teams: &[Team]) -> Result<Vec<Message>, HubError> {
    let (council, inbox) = (UnitId::council(), Inbox::of(roster.hub, &UnitId::council()));
    let unread = inbox.unread()?.into_iter().filter_map(|(id, state)| inbox.load_or_warn(&id, state));
    let mut messages: Vec<Message> = unread
        .map(|(message, _)| message)
        .filter(|message| message.requires_action && message.team.is_none())
        .collect();
    let actions = teams
        .iter()
        .flat_map(|team| &team.actions)
        .filter(|action| action.to.iter().any(|party| party.id == council));
    messages.extend(
        actions.filter_map(|action| Some(inbox.load_or_warn(&action.message, crate::mail::State::Stored)?.0)),
    );
    Ok(messages)
}
