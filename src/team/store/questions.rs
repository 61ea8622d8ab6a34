//! What only the Council can settle is put to it as a decision request, and taken back when it is moot.
//!
//! A request's id follows from the journal, so filing or closing it again after a crash is harmless.

use super::Teams;
use crate::decision::{Decision, DecisionId, Decisions, Privilege, Scope, State, Words};
use crate::hub::HubError;
use crate::team::findings::Origin;
use crate::team::text::{card, submitted};
use crate::team::{Concern, Event, RunEvent, Status, Task, Team, TeamId};
use crate::unit::Party;

/// The request that was raised when `task`, or with none the whole run, last stopped.
pub fn id(team: &Team, task: Option<&Task>) -> DecisionId {
    numbered(team, task, task.map_or(team.halts, |task| task.stops))
}

fn numbered(team: &Team, task: Option<&Task>, number: u32) -> DecisionId {
    DecisionId::of(&format!("{} {number}", scope(team, task).target))
}

/// The request for the dispatcher's question of this number.
pub fn asked_id(team: &Team, number: u32) -> DecisionId {
    DecisionId::of(&asked_scope(team, number).target)
}

fn asked_scope(team: &Team, number: u32) -> Scope {
    Scope { target: format!("{}/#{number}", team.id()), ..scope(team, None) }
}

/// What a ruling on `task`, or on the whole run, is about.
pub fn scope(team: &Team, task: Option<&Task>) -> Scope {
    let target = task.map_or(team.id().to_string(), |task| format!("{}/{}", team.id(), task.id()));
    Scope { repository: team.charter.repository.clone(), ..Scope::new(Privilege::Ruling, target) }
}

/// Whether `scope` is that of a ruling in the team `id`.
pub fn is_about(id: &TeamId, scope: &Scope) -> bool {
    scope.action == Privilege::Ruling && scope.target.split('/').next() == Some(id.as_str())
}

pub(super) fn settle(teams: Teams, team: &Team, by: &Party, events: &[Event]) -> Result<(), HubError> {
    let decisions = Decisions::of(teams.roster).quietly();
    let ask = |task: Option<&Task>, question: String, evidence: String| {
        let thread = task.and_then(|task| team.thread(task.id()));
        let request = Decision::new(scope(team, task), Party::legion());
        decisions
            .request(Decision {
                id: id(team, task),
                question: Some(question),
                evidence: Some(evidence),
                thread,
                ..request
            })
            .map(drop)
    };
    let close = |task: Option<&Task>, state: State, said: Option<String>| {
        let words = said.map(|quote| Words::new(&quote, team.id().as_str(), by.clone()));
        decisions.close(&id(team, task), state, words)
    };
    for event in events {
        match event {
            Event::Ruled { task, ruling } => close(team.task(task), State::Answered, Some(ruling.clone()))?,
            Event::FlagAccepted { task, acceptance }
                if team.task(task).is_some_and(|task| !task.waits_for_the_council()) =>
            {
                close(team.task(task), State::Granted, Some(acceptance.reason.clone()))?
            }
            Event::Moved { task, to, reason } => match team.task(task) {
                Some(task) if task.awaits_acceptance() => {
                    let question = format!("{} is {to}: {}.\nMay it go on as it is?", task.id(), task.why());
                    ask(Some(task), question, submitted::for_acceptance(team, task))?;
                }
                Some(task) if is_for_the_council(team, task) => {
                    let why = reason.as_ref().map(ToString::to_string).unwrap_or_default();
                    let stop = if why.ends_with(['.', '?', '!']) { "" } else { "." };
                    ask(
                        Some(task),
                        format!("{} is {to}: {why}{stop}\nHow should it go on?", task.id()),
                        card::evidence(team, task),
                    )?;
                }
                Some(task) if task.stops > 0 && *to == Status::Deferred => {
                    close(Some(task), State::Denied, reason.as_ref().map(ToString::to_string))?
                }
                Some(task) if task.stops > 0 => close(Some(task), State::Withdrawn, None)?,
                _ => {}
            },
            Event::Run(RunEvent::Halted { why, log }) => {
                decisions.close(
                    &numbered(team, None, team.halts.saturating_sub(1)),
                    State::Withdrawn,
                    None,
                )?;
                ask(None, why.question(), log.clone())?;
            }
            Event::Resumed | Event::Run(RunEvent::Configured(_))
                if team.halts > 0 && team.halted.is_none() =>
            {
                close(None, State::Withdrawn, None)?
            }
            Event::Run(RunEvent::Asked(question)) => {
                for (number, _) in team.concerns.iter().filter(|(_, open)| *open == question) {
                    let (id, evidence) = (asked_id(team, *number), evidence(team, question));
                    let question = Some(format!("{question}.\n{}", question.remedy()));
                    decisions.request(Decision {
                        id,
                        question,
                        evidence,
                        ..Decision::new(asked_scope(team, *number), Party::legion())
                    })?;
                }
            }
            Event::Run(RunEvent::Settled { number, approved }) => decisions.close(
                &asked_id(team, *number),
                if *approved { State::Granted } else { State::Withdrawn },
                None,
            )?,
            Event::Dissolved { .. } => {
                team.concerns.keys().try_for_each(|number| {
                    decisions.close(&asked_id(team, *number), State::Withdrawn, None)
                })?;
                let stopped =
                    team.tasks.iter().filter(|task| matches!(task.status, Status::Blocked | Status::Locked));
                stopped.map(Some).chain([None]).try_for_each(|task| close(task, State::Withdrawn, None))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// The log of the ship that met what is asked about.
fn evidence(team: &Team, question: &Concern) -> Option<String> {
    let on_it = team.assignments().filter(|(_, assignment)| {
        assignment.runner().map(|runner| runner.name.as_str()) == question.runner()
    });
    Some(on_it.max_by_key(|(_, assignment)| assignment.since)?.1.failure.as_ref()?.log.clone())
}

fn is_for_the_council(team: &Team, task: &Task) -> bool {
    let no_agent_leads = team.charter.lead.id.is_council();
    let routed =
        team.is_routed(task, Origin::Intent) || (no_agent_leads && team.is_routed(task, Origin::Spec));
    task.status == Status::Locked
        || (task.status == Status::Blocked
            && !task.is_before_the_inspector()
            && (routed || team.run_config.is_some()))
}
