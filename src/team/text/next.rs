//! The commands that a caller may run now, so that an agent that has lost its context can go on.

use crate::base::time::Time;
use crate::team::governance::Governance;
use crate::team::rules::{RuleContext, inspection, review, stages, tests_first, work};
use crate::team::{Duty, Mark, Status, Task, TaskId, Team, gate};
use crate::unit::Party;

const MOST: usize = 5;

/// What is said where there is no command to give.
pub const DISMISSED: &str = "Your turn is over, so stop. You are started again if there is more to do.";

/// The most pressing first. There is at least one, but for a ship whose turn is over, which is to stop.
pub fn commands(team: &Team, by: &Party) -> Vec<String> {
    let ctx = RuleContext { team, by, at: Time::default() };
    if team.ended.is_some() {
        return vec![format!("legion envelope show {}", team.id())];
    }
    if ctx.insider().is_err() {
        return vec![format!("legion mail send --to {} --body TEXT", team.charter.orchestrator.handle)];
    }
    let running = team.paused.is_none();
    let on_task = |task: &Task| {
        let id = task.id();
        Some(match task.status {
            Status::InProgress if running && ctx.owns(task) && team.is_open_for(task, task.duty()) => {
                Duty::Develop.command(id)
            }
            Status::WritingTests if tests_first::may_submit(ctx, task).is_ok() => {
                Duty::WriteTests.command(id)
            }
            Status::InReview | Status::InTest if review::may_review(ctx, task).is_ok() => {
                task.duty()?.command(id)
            }
            _ if task.duty() == Some(Duty::Inspect) && inspection::may_rule(ctx, task).is_ok() => {
                Duty::Inspect.command(id)
            }
            Status::Locked if ctx.is_orchestrator() && team.governance.is_some() => {
                format!("legion gov resolve {id} --ruling WORDS")
            }
            Status::Passed if work::accept(ctx, task).is_ok() => {
                format!("legion task accept {id}")
            }
            Status::Locked if ctx.is_orchestrator() => format!("legion task resolve {id} --ruling WORDS"),
            Status::Blocked
                if crate::team::rules::decide(
                    ctx,
                    &crate::team::Command::Unblock { task: id.clone(), reason: None },
                )
                .is_ok() =>
            {
                format!("legion task unblock {id}")
            }
            Status::Pending if ctx.is_lead() && task.spec.assigned_to.is_none() && !id.is_final() => {
                format!("legion task assign {id} HANDLE|ROLE")
            }
            _ => return None,
        })
    };
    let asked = team.actions.iter().filter(|action| action.to.iter().any(|party| party.id == by.id));
    let answers = asked.map(|action| format!("legion mail send --reply-to {} --body TEXT", action.message));
    let marks = [Mark::Underway].into_iter().chain(ctx.is_lead().then_some(Mark::Unassigned));
    let mut next: Vec<String> =
        team.tasks.marked(marks).filter_map(on_task).chain(answers).take(MOST).collect();
    let mine = team
        .seat_of(&by.id)
        .filter(|_| running && team.assignment_of(&by.id).is_none())
        .and_then(|seat| team.ready_for(seat).next());
    next.extend(mine.map(|task| format!("legion task claim {}", task.id())));
    match &team.governance {
        Some(run) if ctx.is_orchestrator() => next.extend(governing(team, run)),
        Some(_) => {}
        None => next.extend((!running && ctx.is_lead()).then(|| "legion team resume".to_owned())),
    }
    if ctx.is_orchestrator() {
        let is_accepted =
            |task: &Task| task.status == Status::Complete && task.landed.is_none() && !task.is_unchanged();
        if !team.is_run()
            && team.charter.parent.is_none()
            && team.tasks.marked([Mark::Unlanded]).any(is_accepted)
        {
            next.push("fleet land".to_owned());
        }
        next.extend(
            team.seats
                .iter()
                .find(|seat| seat.unit.is_none() && !team.is_run())
                .map(|seat| format!("legion team enroll HANDLE={}", seat.role)),
        );
        if team.tasks.is_empty() {
            next.push("legion task add --title TEXT --assign developer".to_owned());
        } else if team.tasks.unfinished().next().is_none() && (team.worked || gate::failures(team).is_empty())
        {
            next.push("legion team dissolve".to_owned());
        }
    }
    if next.is_empty() && !team.has_dismissed(&by.id) {
        next.push("legion mail await".to_owned());
    }
    next
}

/// What the orchestrator of a governed run does next, unless that is the Council's turn.
pub fn governing(team: &Team, run: &Governance) -> Option<String> {
    let command = match stages::due(team) {
        _ if run.open && team.paused.is_none() => "dispatch --wait".to_owned(),
        _ if team.escalation().is_some() => return team.halted.as_ref().map(|_| "fleet needs".to_owned()),
        _ if team.paused.is_some() && team.token_pause().is_some() => "budget --tokens N".to_owned(),
        _ if team.paused.is_some() && run.dispatches >= run.terms.dispatches => {
            "budget --dispatches N".to_owned()
        }
        _ if team.paused.is_some() => "resume".to_owned(),
        Some(wave) => format!("dispatch {}", wave.stage),
        None => "dispatch".to_owned(),
    };
    Some(format!("legion gov {command}"))
}

impl Duty {
    /// The last word of the command that finishes it.
    pub fn verb(self) -> &'static str {
        match self {
            Self::WriteTests | Self::Develop => "submit",
            Self::Review | Self::Test => "review",
            Self::Inspect => "rule",
        }
    }

    /// That command, for `task`.
    pub fn command(self, task: &TaskId) -> String {
        let options = match self {
            Self::WriteTests | Self::Develop => "--summary TEXT",
            Self::Review => "--verdict pass|warn|block",
            Self::Test => "--verdict pass|warn|block --trace N=RECEIPT",
            Self::Inspect => "--verdict accept|rework|escalate --evidence TEXT",
        };
        format!(
            "legion {} {} {task} {options}",
            if self == Self::Inspect { "gov" } else { "task" },
            self.verb()
        )
    }
}
