//! All that waits for the Council, gathered afresh on each call.

use super::missions;
use super::missions::Mission;
use crate::base::name::words;
use crate::base::text::{clip, some};
use crate::base::time::Time;
use crate::decision::{Decision, Decisions, Privilege};
use crate::hub::HubError;
use crate::mail::{Inbox, Message};
use crate::ship::screen;
use crate::team::rules::flow;
use crate::team::store::{Teams, dispatcher_lock, questions};
use crate::team::text::next;
use crate::team::{AssignmentState, Concern, Pause, Status, Task, Team, TeamId, gate};
use crate::unit::{Handle, Roster, UnitId};

const SCREEN_LINES: usize = 15;

words! {
    /// What sort of answer is wanted.
    Kind { Decision = "decision", Ruling = "ruling", Message = "message", Ship = "ship", Team = "team" }
}

/// One thing that waits for the Council.
#[derive(Clone)]
pub struct Need {
    /// What `fleet decide` takes; for a ship or a team, its name.
    pub id: String,
    pub kind: Kind,
    pub from: Handle,
    pub team: Option<TeamId>,
    pub question: String,
    /// The answers that were offered, which `--answer` also takes by number.
    pub options: Vec<String>,
    pub evidence: String,
    /// The tasks or ships that cannot go on meanwhile.
    pub holds: Vec<String>,
    /// The command that settles it.
    pub answer: String,
    pub at: Time,
}

/// The oldest first.
pub fn all(roster: Roster) -> Result<Vec<Need>, HubError> {
    let teams = Teams::of(roster).unfinished(&[])?;
    let mut needs = asked(roster, &teams)?;
    let ships = missions::missions(roster, None, None)?;
    needs.extend(ships.iter().filter_map(|mission| ship(roster, &teams, mission)));
    needs.extend(teams.iter().filter(|team| team.charter.lead.id.is_council()).filter_map(paused));
    needs.extend(teams.iter().flat_map(|team| unattended(roster, team)));
    needs.sort_by_key(|need| need.at);
    Ok(needs)
}

/// What only starting the dispatcher again will move: a run whose dispatcher has died, and what was stopped.
pub fn unattended(roster: Roster, team: &Team) -> Option<Need> {
    let stopped =
        Vec::from_iter(team.tasks.iter().filter(|task| task.stopped && !task.status.is_done()).map(Task::id));
    let question = if dispatcher_lock::has_died(Teams::of(roster), team) {
        "has no dispatcher: it was killed or interrupted, so nothing more is started or landed".to_owned()
    } else if team.stopped {
        "was stopped".to_owned()
    } else if !stopped.is_empty() {
        format!("goes on without {}, which you stopped", some(&stopped, 10))
    } else {
        return None;
    };
    team.ended.is_none().then(|| about_team(team, question, "fleet run --resume"))
}

/// What in `team` waits for the Council.
pub fn waiting(roster: Roster, team: &Team) -> Result<Vec<Need>, HubError> {
    let mut needs = asked(roster, std::slice::from_ref(team))?;
    needs.retain(|need| need.team.as_ref() == Some(team.id()));
    for (task, assignment) in team.assignments().filter(|(task, _)| !task.status.is_done()) {
        let Some(unit) = roster.get(&assignment.ship.id)? else { continue };
        let (question, answer) = match &assignment.stalled {
            _ if unit.paused => ("is paused", "resume"),
            Some(why)
                if assignment.state == AssignmentState::Running
                    && needs.iter().all(|need| need.from != unit.handle) =>
            {
                (why.as_str(), "jump")
            }
            _ => continue,
        };
        needs.push(Need {
            team: Some(team.id().clone()),
            holds: held_up(team, task),
            ..about_ship(roster, &unit, question, answer)
        });
    }
    needs.extend(paused(team).into_iter().chain(unattended(roster, team)));
    Ok(needs)
}

/// Why `team` cannot go on. There is always a reason, unless it waits for pull requests to be merged.
pub fn of_team(roster: Roster, team: &Team) -> Result<Vec<Need>, HubError> {
    let mut needs = waiting(roster, team)?;
    if needs.is_empty() && team.open_pulls().next().is_none() {
        let unassigned: Vec<_> = team
            .work()
            .filter(|task| task.status == Status::Pending && task.spec.assigned_to.is_none())
            .map(Task::id)
            .collect();
        let why = if unassigned.is_empty() {
            gate::list(&gate::failures(team))
        } else {
            format!("nobody is assigned {}", some(&unassigned, 10))
        };
        needs.push(about_team(team, format!("cannot go on: {why}"), "legion task list"));
    }
    Ok(needs)
}

/// The team and the task, if any, on which `request` asks for a ruling.
pub fn subject<'t>(teams: &'t [Team], request: &Decision) -> Option<(&'t Team, Option<&'t Task>)> {
    let (team, task) = request.scope.target.split_once('/').unwrap_or((&request.scope.target, ""));
    let team =
        teams.iter().find(|each| request.scope.action == Privilege::Ruling && each.id().as_str() == team)?;
    let task = task.parse().ok().and_then(|id| team.task(&id));
    (questions::id(team, task) == request.id).then_some((team, task))
}

/// The team, and the number of its dispatcher's question, for which `request` stands.
pub fn question<'t>(teams: &'t [Team], request: &Decision) -> Option<(&'t Team, u32, &'t Concern)> {
    let mut open = teams
        .iter()
        .flat_map(|team| team.concerns.iter().map(move |(number, question)| (team, *number, question)));
    open.find(|(team, number, _)| questions::asked_id(team, *number) == request.id)
}

fn about_question(request: Decision, team: &Team, question: &Concern) -> Need {
    let task = question.task().and_then(|id| team.task(id));
    let denial = if task.is_some() { "defer it" } else { "end the run" };
    let whole = about_team(team, String::new(), "");
    Need {
        id: request.id.to_string(),
        kind: Kind::Ruling,
        from: request.holder.handle.clone(),
        question: request.asks(),
        holds: task.map_or(whole.holds.clone(), |task| held_up(team, task)),
        answer: format!("fleet decide {} --approve | --deny ({denial})", request.id),
        at: request.at,
        evidence: request.evidence.unwrap_or_default(),
        ..whole
    }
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

/// What has been put to the Council in so many words.
pub fn asked(roster: Roster, teams: &[Team]) -> Result<Vec<Need>, HubError> {
    let request = |request: Decision| {
        if let Some((team, _, question)) = question(teams, &request) {
            return about_question(request, team, question);
        }
        let ruling = subject(teams, &request);
        let holder = &request.holder;
        let (team, task) =
            ruling.map_or_else(|| work_of(teams, &holder.id), |(team, task)| (Some(team), task));
        let passed = |team: &Team| {
            team.work()
                .filter(|task| task.status == Status::Passed)
                .map(|task| task.id().to_string())
                .collect()
        };
        Need {
            id: request.id.to_string(),
            kind: if ruling.is_some() { Kind::Ruling } else { Kind::Decision },
            from: holder.handle.clone(),
            team: team.map(|team| team.id().clone()),
            question: request.asks(),
            options: ruling
                .and_then(|(_, task)| task)
                .map(|task| task.options().to_vec())
                .unwrap_or_default(),
            evidence: request.evidence.clone().unwrap_or_default(),
            holds: match (team, task) {
                (Some(team), Some(task)) => held_up(team, task),
                (Some(team), None) if ruling.is_some() => passed(team),
                _ => vec![holder.handle.to_string()],
            },
            answer: match ruling {
                Some((_, Some(task))) if task.awaits_acceptance() => format!(
                    "fleet decide {} --approve (accept the flags) | --answer TEXT (send it back) | --deny (defer it)",
                    request.id
                ),
                Some((_, Some(task))) if !task.options().is_empty() => {
                    format!("fleet decide {} --answer NUMBER | --answer TEXT | --deny (defer it)", request.id)
                }
                Some((_, Some(_))) => format!(
                    "fleet decide {} --answer TEXT | --approve (try again) | --deny (defer it)",
                    request.id
                ),
                Some((_, None)) => format!("fleet decide {} --approve", request.id),
                None => format!("fleet decide {} --approve | --deny | --answer TEXT", request.id),
            },
            at: request.at,
        }
    };
    let message = |message: Message| {
        let (team, task) = work_of(teams, &message.from.id);
        Need {
            id: message.id.to_string(),
            kind: Kind::Message,
            team: team.map(|team| team.id().clone()),
            question: format!(
                "{} asks: {}",
                message.sender(),
                clip(message.subject.as_ref().unwrap_or(&message.body), 200)
            ),
            holds: team
                .zip(task)
                .map_or(vec![message.from.handle.to_string()], |(team, task)| held_up(team, task)),
            answer: format!("fleet decide {} --answer TEXT", message.id),
            from: message.from.handle,
            options: Vec::new(),
            evidence: message.body,
            at: message.sent_at,
        }
    };
    Ok(Decisions::of(roster)
        .open()?
        .into_iter()
        .map(request)
        .chain(unanswered(roster, teams)?.into_iter().map(message))
        .collect())
}

fn work_of<'t>(teams: &'t [Team], unit: &UnitId) -> (Option<&'t Team>, Option<&'t Task>) {
    let team = teams.iter().find(|team| team.includes(unit));
    (team, team.and_then(|team| team.task_of(unit)))
}

fn held_up(team: &Team, task: &Task) -> Vec<String> {
    flow::with_dependents(team, task).iter().map(|each| each.id().to_string()).collect()
}

/// What only a visit to the ship can settle.
fn ship(roster: Roster, teams: &[Team], mission: &Mission) -> Option<Need> {
    // What an ACP agent asks is a decision, and is listed as one.
    let dialog = if mission.unit.is_prompted() { None } else { mission.asking.clone() };
    let reasons: Vec<String> = dialog.into_iter().chain(mission.sdd.needs()).collect();
    let (team, task) = work_of(teams, &mission.unit.id);
    let need =
        (!reasons.is_empty()).then(|| about_ship(roster, &mission.unit, &reasons.join("; "), "jump"))?;
    Some(Need {
        team: team.map(|team| team.id().clone()),
        holds: team.zip(task).map_or(need.holds.clone(), |(team, task)| held_up(team, task)),
        ..need
    })
}

fn about_ship(roster: Roster, unit: &crate::unit::Unit, question: &str, verb: &str) -> Need {
    Need {
        id: unit.handle.to_string(),
        kind: Kind::Ship,
        from: unit.handle.clone(),
        team: None,
        question: format!("{}: {question}", unit.handle),
        options: Vec::new(),
        evidence: screen::read(roster, unit, SCREEN_LINES).unwrap_or_default(),
        holds: vec![unit.handle.to_string()],
        answer: format!("fleet {verb} {}", unit.handle),
        at: roster.last_seen(unit),
    }
}

/// A pause that a locked task or a spent budget caused is lifted by the answer on that.
fn paused(team: &Team) -> Option<Need> {
    let reason = team.paused.as_ref()?;
    let is_asked = matches!(reason, Pause::Tokens { .. })
        && team.concerns.values().any(|open| open.is_about_budget_of(None));
    if is_asked || team.tasks.iter().any(|task| task.status == Status::Locked) {
        return None;
    }
    let command = team
        .governance
        .as_ref()
        .and_then(|run| next::governing(team, run))
        .unwrap_or_else(|| "legion team resume".into());
    Some(about_team(team, format!("is paused: {}", clip(&reason.to_string(), 300)), &command))
}

fn about_team(team: &Team, question: String, command: &str) -> Need {
    Need {
        id: team.id().to_string(),
        kind: Kind::Team,
        from: team.charter.lead.handle.clone(),
        team: Some(team.id().clone()),
        question: format!("{} {question}", team.id()),
        options: Vec::new(),
        evidence: String::new(),
        holds: team
            .tasks
            .iter()
            .filter(|task| !task.status.is_done())
            .map(|task| task.id().to_string())
            .collect(),
        answer: format!("{command} --team {}", team.id()),
        at: team.charter.formed_at,
    }
}
