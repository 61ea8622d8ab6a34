//! All that waits for the Council, gathered afresh on each call.

use super::missions::Mission;
use crate::base::name::words;
use crate::base::text::{clip, some};
use crate::base::time::Time;
use crate::decision::{Decision, Decisions};
use crate::hub::HubError;
use crate::mail::Message;
use crate::ship::screen;
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::text::{next, reasons};
use crate::team::{AssignmentState, Pause, Question, QuestionKind, Status, Task, Team, TeamId, gate};
use crate::unit::{Handle, Roster, UnitId};
use crate::workflow::decide;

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

impl Need {
    /// Whether `task` is the first that it holds up.
    pub fn is_about(&self, task: &Task) -> bool {
        self.holds.first().is_some_and(|first| first == task.id().as_str())
    }
}

/// Everything that waits, the oldest first. `ships` are the missions of the whole hub.
pub fn all(roster: Roster, ships: &[Mission]) -> Result<Vec<Need>, HubError> {
    let teams = Teams::of(roster).unfinished(&[])?;
    let mut needs = asked(roster, &teams)?;
    needs.extend(ships.iter().filter_map(|mission| ship(roster, &teams, mission)));
    needs.extend(teams.iter().filter(|team| team.charter.lead.id.is_council()).filter_map(paused));
    needs.extend(teams.iter().flat_map(|team| unattended(roster, team)));
    needs.sort_by_key(|need| need.at);
    Ok(needs)
}

/// What only starting the dispatcher again will move: a run whose dispatcher has died, and what was stopped.
pub fn unattended(roster: Roster, team: &Team) -> Option<Need> {
    let stopped: Vec<_> =
        team.tasks.iter().filter(|task| task.stopped && !task.status.is_done()).map(Task::id).collect();
    let question = if dispatcher_lock::has_died(Teams::of(roster), team) {
        "is not running: `fleet run` was killed or interrupted, so nothing more is started or landed"
            .to_owned()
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
            reasons::gate_failures(&gate::failures(team))
        } else {
            format!("nobody is assigned {}", some(&unassigned, 10))
        };
        needs.push(about_team(team, format!("cannot go on: {why}"), "legion task list"));
    }
    Ok(needs)
}

/// What has been put to the Council in so many words.
pub fn asked(roster: Roster, teams: &[Team]) -> Result<Vec<Need>, HubError> {
    let request =
        |request: Decision| match teams.iter().find_map(|team| Some((team, team.question(&request.id)?))) {
            Some((team, question)) => about_question(team, &question, about_request(&[], request)),
            None => about_request(teams, request),
        };
    let message = |message: Message| {
        let (team, task) = work_of(teams, &message.from.id);
        Need {
            id: message.id.to_string(),
            kind: Kind::Message,
            team: team.map(|team| team.id().clone()),
            question: message.as_question(),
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
        .chain(decide::unanswered(roster, teams)?.into_iter().map(message))
        .collect())
}

/// What a unit has asked to be allowed.
fn about_request(teams: &[Team], request: Decision) -> Need {
    let (team, task) = work_of(teams, &request.holder.id);
    Need {
        id: request.id.to_string(),
        kind: Kind::Decision,
        team: team.map(|team| team.id().clone()),
        question: request.asks(),
        options: Vec::new(),
        holds: team
            .zip(task)
            .map_or(vec![request.holder.handle.to_string()], |(team, task)| held_up(team, task)),
        answer: format!("fleet decide {} --approve | --deny | --answer TEXT", request.id),
        from: request.holder.handle,
        evidence: request.evidence.unwrap_or_default(),
        at: request.at,
    }
}

/// One of a team's own questions. `shown` has the words of the request that shows it.
fn about_question(team: &Team, question: &Question, shown: Need) -> Need {
    let is_held_up =
        |task: &&Task| !matches!(question.kind, QuestionKind::Halt(..)) || task.status == Status::Passed;
    Need {
        kind: Kind::Ruling,
        team: Some(team.id().clone()),
        options: if let QuestionKind::Stuck(task) = question.kind {
            task.options().to_vec()
        } else {
            Vec::new()
        },
        holds: match question.task {
            Some(task) => held_up(team, task),
            None => team.tasks.unfinished().filter(is_held_up).map(|task| task.id().to_string()).collect(),
        },
        answer: question.command(),
        ..shown
    }
}

fn work_of<'t>(teams: &'t [Team], unit: &UnitId) -> (Option<&'t Team>, Option<&'t Task>) {
    let team = teams.iter().find(|team| team.includes(unit));
    (team, team.and_then(|team| team.task_of(unit)))
}

fn held_up(team: &Team, task: &Task) -> Vec<String> {
    team.with_dependents(task).iter().map(|each| each.id().to_string()).collect()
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
