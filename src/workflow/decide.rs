//! The Council's answer to something that was put to it.

use super::WorkflowError;
use crate::decision::rules::Refusal;
use crate::decision::{Decision, DecisionError, Decisions, State, Words, rules};
use crate::mail::{Draft, Inbox, Label, Message, outbox};
use crate::ship::doorbell;
use crate::status::needs;
use crate::team::store::Teams;
use crate::team::{Command, RunEvent, Task, Team};
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Party, Roster};

/// What the Council says.
pub enum Answer {
    Approve,
    Deny,
    Words(String),
}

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
    let (decisions, teams, council) =
        (Decisions::of(roster), Teams::of(roster).unfinished(&[])?, Party::council());
    let (state, quote) = match answer {
        Answer::Approve => (State::Granted, "Approved.".to_owned()),
        Answer::Deny => (State::Denied, "Denied.".to_owned()),
        Answer::Words(words) => (State::Answered, words),
    };
    if let Some(asked) =
        needs::unanswered(roster, &teams)?.into_iter().find(|message| message.id.as_str() == id)
    {
        let draft = Draft {
            body: quote,
            reply_to: Some(asked.id.clone()),
            thread: Some(asked.thread.clone()),
            // So that answering again, after a crash before the ack, answers once.
            key: Label::like(&format!("answer to {}", asked.id)),
            ..Draft::default()
        };
        // It is stored even if whoever asked has gone, since the question is answered all the same.
        let team = teams.iter().find(|team| asked.team.as_deref() == Some(team.id().as_str()));
        let reply =
            Message { team: asked.team.clone(), ..draft.seal(council.clone(), vec![asked.from.clone()])? };
        if !team.map_or(Ok(false), |team| Teams::of(roster).post(team, &reply))? {
            outbox::store(roster.hub, &reply)?;
        }
        if let Some(reader) = roster.get(&asked.from.id)?.filter(|unit| !unit.has_provably_ended()) {
            doorbell::ring(roster, &reader, &council);
        }
        Inbox::of(roster.hub, &council.id).ack(&asked.id)?;
        return Ok(Decided::Reply(Box::new(reply)));
    }
    let request = decisions.require(id)?;
    rules::expect(&request, State::Requested).map_err(DecisionError::from)?;
    let words = Words::new(&quote, "fleet decide", council.clone());
    let question = needs::question(&teams, &request);
    if let (Some((team, number, _)), State::Granted) = (question, state) {
        let approve = Command::Run(RunEvent::Settled { number, approved: true });
        let changed = Teams::of(roster).change(team.id(), &council, |_| Ok(approve))?;
        return Ok(Decided::Request(Box::new(decisions.require(id)?), Some(Box::new(changed.team))));
    }
    if let (Some(_), State::Answered) = (question, state) {
        return Err(WorkflowError::YesOrNo(request.id));
    }
    let denied = question.map(|(team, _, question)| (team, question.task().and_then(|id| team.task(id))));
    let Some((team, task)) = denied.or_else(|| needs::subject(&teams, &request)) else {
        return Ok(Decided::Request(Box::new(decisions.answer(&request.id, state, words)?), None));
    };
    let open = task.into_iter().filter(|task| task.awaits_acceptance()).flat_map(Task::open_flags);
    let accepts = Vec::from_iter(open.map(|raised| (raised.number, quote.clone())));
    let number = quote.trim().parse::<usize>().ok();
    let chosen =
        task.zip(number).and_then(|(task, number)| task.options().get(number.checked_sub(1)?).cloned());
    // The team's journal is the truth of a ruling, and closes the request as one of its effects.
    let command = match (task.map(|task| task.id().clone()), state) {
        (Some(task), State::Denied) => Command::Defer { task, reason: "the Council said no".into() },
        (Some(task), State::Granted) if !accepts.is_empty() => Command::AcceptFlags { task, accepts },
        (Some(task), State::Granted) => Command::Resolve { task, ruling: "Go on, and try again.".into() },
        (Some(task), _) => Command::Resolve { task, ruling: chosen.unwrap_or(quote) },
        (None, State::Denied) => Command::Dissolve {
            forced: Some("the Council ended the run".into()),
            open: Teams::of(roster).open_children(team),
        },
        (None, _) => Command::Resume,
    };
    let changed = Teams::of(roster).change(team.id(), &council, |_| Ok(command))?;
    Ok(Decided::Request(Box::new(decisions.require(id)?), Some(Box::new(changed.team))))
}
