//! Echoes: the signs that a task is going round in circles.

use super::context::RuleContext;
use crate::team::findings::{Citation, Finding};
use crate::team::trail::{TrailEntry, Trigger};
use crate::team::{Event, Pause, Reason, Status, Submission, Task, Team};

/// The earlier entry of this task that `finding` repeats.
pub(super) fn earlier<'t>(team: &'t Team, task: &Task, finding: &Finding) -> Option<&'t str> {
    let hash =
        if is_tool_output(finding) { finding.evidence.as_ref().map(|evidence| &evidence.hash) } else { None };
    let repeats = |entry: &&TrailEntry| {
        (entry.from_tool && hash.is_some() && entry.evidence_hash.as_ref() == hash)
            || alike(&entry.wrong, &finding.finding, 300, team.charter.limits.echo.finding)
    };
    let of_task = team
        .trail
        .iter()
        .filter(|entry| entry.trigger == Trigger::Review && entry.task.as_ref() == Some(task.id()));
    of_task.into_iter().find(repeats).map(|entry| entry.id.as_str())
}

/// Silence is the same whatever the fault, so an empty excerpt says nothing.
pub(super) fn is_tool_output(finding: &Finding) -> bool {
    matches!(finding.citation, Some(Citation::Receipt(_)))
        && finding.evidence.as_ref().is_some_and(|evidence| !evidence.excerpt.trim().is_empty())
}

pub(super) fn is_resubmission(team: &Team, task: &Task, new: &Submission) -> bool {
    let was_rejected = task.loops > 0 && task.review.as_ref().is_some_and(|review| review.rejected);
    was_rejected
        && task.submission.as_ref().is_some_and(|old| {
            old.content == new.content
                && alike(&old.handoff, &new.handoff, 4000, team.charter.limits.echo.handoff)
        })
}

/// Locks the task, and pauses a team that is run by hand. `added` entries precede this one in the
/// same decision.
pub(super) fn lock(ctx: RuleContext, task: &Task, why: Reason, added: usize) -> Vec<Event> {
    let entry = TrailEntry {
        routed_to: Some(ctx.team.charter.orchestrator.handle.to_string()),
        round: task.loops + 1,
        ..TrailEntry::new(
            ctx.team.trail.len() + added,
            Some(task.id()),
            Trigger::Echo,
            crate::base::text::sentence(&why.to_string()),
            ctx.at,
        )
    };
    let events = [
        Event::Echoed { task: task.id().clone() },
        Event::Trailed(Box::new(entry)),
        Event::moved(task, Status::Locked, why),
    ];
    let paused = ctx
        .team
        .run_config
        .is_none()
        .then(|| Event::Paused { reason: Pause::Echo { task: task.id().clone() } });
    events.into_iter().chain(paused).collect()
}

/// Compares the first `chars` of two texts, lower-cased and with their spaces collapsed.
fn alike(a: &str, b: &str, chars: usize, likeness: f64) -> bool {
    let plain = |text: &str| {
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
            .chars()
            .take(chars)
            .collect::<String>()
    };
    strsim::normalized_levenshtein(&plain(a), &plain(b)) >= likeness
}
