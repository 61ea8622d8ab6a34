//! Dissolving a team: cleanly, after corrections, degraded or by force.

use super::conditions::require_text;
use super::context::{Decision, RuleContext};
use super::moves::resumed;
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{Event, Outcome, Reason, Refusal, Status, TeamId, gate, require};

/// No events means that the correction cycle which is open still stands.
pub(super) fn dissolve(ctx: RuleContext, forced: Option<&String>, open: &[TeamId]) -> Decision {
    let team = ctx.team;
    ctx.orchestrator("dissolve the team")?;
    require(open.is_empty(), || Refusal::SubTeamsOpen { teams: open.to_vec() })?;
    let end = |outcome, reason| Ok(vec![Event::Dissolved { outcome, reason }]);
    if let Some(reason) = forced {
        require_text(reason, "reason")?;
        return end(Outcome::Forced, Some(Reason::Words(reason.clone())));
    }
    let failures = gate::failures(team);
    if failures.is_empty() {
        return end(Outcome::Clean, None);
    }
    // The final review opens by itself, so there is nothing to correct while only that is left.
    let awaits_final_review = team
        .tasks
        .unfinished()
        .all(|task| task.id().is_final() && matches!(task.status, Status::InReview | Status::Passed));
    require(!(awaits_final_review && matches!(failures[..], [gate::Failure::Incomplete { .. }])), || {
        Refusal::GateShut { team: team.id().clone(), failures: failures.clone() }
    })?;
    if team.corrections > 0 && !team.worked {
        return Ok(Vec::new());
    }
    if team.corrections >= team.charter.limits.corrections {
        return end(Outcome::Degraded, Some(Reason::GateFailed { failures }));
    }
    let mut events = Vec::new();
    for (task, before) in gate::at_fault(team).into_iter().zip(team.trail.len()..) {
        let why = Reason::LowScore { score: task.score.unwrap_or(0) };
        let routed_to = team.owner_label(task).map(str::to_owned);
        let entry = TrailEntry {
            routed_to,
            round: task.loops,
            ..TrailEntry::new(before, Some(task.id()), Trigger::Gate, why.to_string(), ctx.at)
        };
        events.extend([Event::Trailed(Box::new(entry)), Event::moved(task, resumed(task), why)]);
    }
    events.push(Event::CorrectionOpened { failures });
    Ok(events)
}
