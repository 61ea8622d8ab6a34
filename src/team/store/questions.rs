//! Showing a team's questions as decision requests, and closing each once it is answered or moot.
//!
//! A request's id follows from the journal, so filing or closing it again after a crash is harmless.

use super::Teams;
use crate::decision::{Decision, DecisionId, Decisions, Privilege, Scope, State, Words};
use crate::hub::HubError;
use crate::ship::notify;
use crate::team::{Event, Question, QuestionKind, RunEvent, Status, Task, Team, TeamId};
use crate::unit::Party;

/// What a ruling on `task`, or on the whole run, is about.
pub fn scope(team: &Team, task: Option<&Task>) -> Scope {
    let target = task.map_or(team.id().to_string(), |task| format!("{}/{}", team.id(), task.id()));
    Scope { repository: team.charter.repository.clone(), ..Scope::new(Privilege::Ruling, target) }
}

/// Whether `scope` is that of a ruling in the team `id`.
pub fn is_about(id: &TeamId, scope: &Scope) -> bool {
    scope.action == Privilege::Ruling && scope.target.split('/').next() == Some(id.as_str())
}

/// Files the questions that `events` have raised, and closes those that they have settled.
pub(super) fn settle(teams: Teams, team: &Team, by: &Party, events: &[Event]) -> Result<(), HubError> {
    let decisions = Decisions::of(teams.roster).quietly();
    let file = |id: DecisionId| match team.question(&id) {
        Some(question) => {
            let filed = decisions.request(request(team, &question))?;
            if !team.is_run() {
                notify::send(teams.roster.hub, team.charter.repository.as_deref(), &filed.notice());
            }
            Ok(())
        }
        None => Ok(()),
    };
    let withdraw = |id: DecisionId| decisions.close(&id, State::Withdrawn, None);
    let answer = |task: &Task, state: State, said: Option<String>| {
        let words = said.map(|quote| Words::new(&quote, team.id().as_str(), by.clone()));
        decisions.close(&team.task_question_id(task), state, words)
    };
    for event in events {
        match event {
            Event::Ruled { task, ruling } => {
                if let Some(task) = team.task(task) {
                    answer(task, State::Answered, Some(ruling.clone()))?;
                }
            }
            Event::FlagAccepted { task, acceptance } => {
                if let Some(task) = team.task(task).filter(|task| !task.waits_for_the_council()) {
                    answer(task, State::Granted, Some(acceptance.reason.clone()))?;
                }
            }
            Event::Moved { task, to, reason } => match team.task(task).filter(|task| task.stops > 0) {
                Some(task) if task.asks_the_council => file(team.task_question_id(task))?,
                // By hand, a block is for the lead, and comes as mail.
                Some(task)
                    if *to == Status::Blocked && team.charter.lead.id.is_council() && !team.is_run() =>
                {
                    let why = reason.as_ref().map(|reason| reason.clipped(200)).unwrap_or_default();
                    let id = task.id();
                    notify::asked(
                        teams.roster,
                        by,
                        &format!("{id} is blocked: {why}\n  legion task unblock {id} --reason TEXT\n"),
                    );
                }
                Some(task) if *to == Status::Deferred => {
                    answer(task, State::Denied, reason.as_ref().map(ToString::to_string))?
                }
                Some(task) => withdraw(team.task_question_id(task))?,
                None => {}
            },
            Event::Run(RunEvent::Halted { .. }) => {
                withdraw(team.halt_question_id(team.halts.saturating_sub(1)))?;
                file(team.halt_question_id(team.halts))?;
            }
            Event::Resumed | Event::Run(RunEvent::Configured(_))
                if team.halts > 0 && team.halted.is_none() =>
            {
                withdraw(team.halt_question_id(team.halts))?
            }
            Event::Run(RunEvent::Asked(_)) => file(team.concern_question_id(team.asked))?,
            Event::Run(RunEvent::Settled { number, approved }) => {
                let state = if *approved { State::Granted } else { State::Withdrawn };
                decisions.close(&team.concern_question_id(*number), state, None)?;
            }
            Event::Reopened => {
                for question in team.questions() {
                    file(question.id)?;
                }
            }
            Event::Dissolved { .. } => {
                for number in team.concerns.keys() {
                    withdraw(team.concern_question_id(*number))?;
                }
                for task in team.tasks.iter().filter(|task| task.asks_the_council) {
                    withdraw(team.task_question_id(task))?;
                }
                withdraw(team.halt_question_id(team.halts))?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn request(team: &Team, question: &Question) -> Decision {
    let (scope, thread) = match question.kind {
        QuestionKind::Stuck(task) | QuestionKind::Flags(task) => {
            (scope(team, Some(task)), team.thread(task.id()))
        }
        QuestionKind::Halt(..) => (scope(team, None), None),
        QuestionKind::Concern(number, _) => {
            (Scope { target: format!("{}/#{number}", team.id()), ..scope(team, None) }, None)
        }
    };
    Decision {
        id: question.id.clone(),
        question: Some(question.wording()),
        evidence: question.evidence(team),
        thread,
        ..Decision::new(scope, Party::legion())
    }
}
