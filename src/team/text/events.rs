//! One line for each event, as the log and a run's narration show it.

use super::reasons;
use crate::base::text::{clip, some};
use crate::flags;
use crate::team::governance::{GovEvent, Wave};
use crate::team::{Assignee, Event, Fault, Reason, RunEvent};

impl Event {
    /// One line, for the log.
    pub fn describe(&self) -> String {
        let because = |reason: &Option<Reason>| {
            reason.as_ref().map(|reason| format!(": {}", reason.clipped(200))).unwrap_or_default()
        };
        match self {
            Self::Formed(charter) => format!("formed: {}", clip(&charter.mission, 200)),
            Self::Seated { seat, .. } => {
                format!("seat {}: {}", seat.name, if seat.unit.is_some() { seat.label() } else { "vacant" })
            }
            Self::Delegated { seat, child } => format!("{seat} formed the sub-team {child}"),
            Self::Paused { reason } => format!("paused: {}", clip(&reason.to_string(), 200)),
            Self::Reopened => "resumed after it was aborted".to_owned(),
            Self::Resumed => "resumed".to_owned(),
            Self::Added(spec) => format!("{} added: {}", spec.id, clip(&spec.title, 200)),
            Self::Amended(spec) => format!("{} amended", spec.id),
            Self::Assigned { task, to: Assignee::Role(role) } => format!("{task} assigned to {role}"),
            Self::Assigned { task, to: Assignee::Seat(seat) } => format!("{task} assigned to {seat}"),
            Self::Claimed { task, seat, .. } => format!("{task} claimed by {seat}"),
            Self::Moved { task, to, reason } => format!("{task} is {to}{}", because(reason)),
            Self::TestsSettled { task, tests } => format!("{task} {tests}"),
            Self::Submitted { task, submission } => {
                let flags = submission.change_summary.iter().flat_map(|change_summary| &change_summary.flags);
                format!("{task} submitted at {}{}", submission.commit.short(), flags::mention(flags))
            }
            Self::Reviewed { task, review } => {
                let how = if review.trace.is_empty() { "reviewed" } else { "tested" };
                let score = (review.score < 100).then(|| format!(", score {}", review.score));
                format!("{task} {how}: {}{}", review.verdict, score.unwrap_or_default())
            }
            Self::FlagAccepted { task, acceptance } => {
                format!("{task}: {} accepted: {}", acceptance.kind, clip(&acceptance.reason, 200))
            }
            Self::Echoed { task } => format!("{task} echoed an earlier loop"),
            Self::Ruled { task, ruling } => format!("{task} ruled on: {}", clip(ruling, 200)),
            Self::Told { task, words } => format!("{task} has an order: {}", clip(words, 200)),
            Self::ToldAll { words } => format!("every task has an order: {}", clip(words, 200)),
            Self::Trailed(entry) => entry.line(),
            Self::Noted(note) => format!("backlog: {}", clip(&note.text, 200)),
            Self::Revealed => "all have submitted, so their work is shown".to_owned(),
            Self::ActionOpened(action) => format!("message {} needs an answer", action.message),
            Self::Run(step) => step.describe(),
            Self::Gov(event) => event.describe(),
            Self::ActionClosed(message) => format!("message {message} is settled"),
            Self::CorrectionOpened { failures } => {
                format!("correction cycle: {}", clip(&reasons::gate_failures(failures), 200))
            }
            Self::Dissolved { outcome, reason } => format!("{outcome}{}", because(reason)),
        }
    }
}

impl RunEvent {
    pub fn describe(&self) -> String {
        match self {
            Self::Configured(run_config) => format!("the dispatcher lands on {}", run_config.target),
            Self::Dispatched { task, duty, seat, choice } => {
                let host = choice.iter().flat_map(|choice| &choice.host).map(|host| format!(" on {host}"));
                let fallback = choice.iter().filter(|choice| choice.rank > 0);
                let fallback =
                    fallback.map(|choice| format!(", on its fallback `{}`", clip(&choice.runner.name, 80)));
                format!("{seat} is sent to {duty} {task}{}", host.chain(fallback).collect::<String>())
            }
            Self::Late { task, host, branch } => {
                format!("{task}: a result came too late from {host}, and is kept as {branch}")
            }
            Self::Relayed { task, .. } => format!("{task}: that came through its host's relay"),
            Self::Exhausted { task, .. } => {
                format!("{task}: its ship has used up its attempts, and a fallback takes over")
            }
            Self::Reached { runner } => format!("`{}` is past its limit", clip(runner, 80)),
            Self::Stopped { task: Some(task) } => format!("{task} was stopped"),
            Self::Stopped { task: None } => "the run was stopped".to_owned(),
            Self::Undone { task } => format!("{task} was reverted"),
            Self::Revised(_) => "the plan was changed".to_owned(),
            Self::Asked(question) => question.to_string(),
            Self::Settled { approved: true, .. } => "the Council has approved".to_owned(),
            Self::Settled { .. } => "a question is withdrawn".to_owned(),
            Self::Slept { span } => {
                format!(
                    "the dispatcher did not run for {}, which counts against no deadline",
                    humantime::format_duration(*span)
                )
            }
            Self::TurnFailed { task, failure, .. } => format!("{task}: its ship {}", failure.line()),
            Self::Nudged { task, .. } => format!("{task}: its ship sat idle, and was nudged"),
            Self::Stalled { task, why: Some(why), .. } => format!("{task}: its ship {}", clip(why, 200)),
            Self::Stalled { task, .. } => format!("{task}: its ship goes on"),
            Self::Tried { task, findings, .. } => {
                let flags = flags::mention(findings.flags.iter());
                match &findings.evidence {
                    Some(evidence) => format!("{task} is graded {}{flags}", evidence.grade),
                    None => format!("{task} was checked with and without its change{flags}"),
                }
            }
            Self::Unchanged { task, .. } => format!("{task} is done with no change"),
            Self::Landed { task, target, .. } => format!("{task} landed on {target}"),
            Self::Proposed { task, address, .. } => format!("{task} is pushed to {address}"),
            Self::Restacked { task, address, .. } => format!("{task} is brought up to date in {address}"),
            Self::Noticed { task, notices } if notices.is_empty() => {
                format!("{task}: its checks need no look now")
            }
            Self::Noticed { task, notices } => format!("{task}: {}", crate::base::text::some(notices, 5)),
            Self::Rechecked { task, upstream } => {
                format!("{task} was checked together with {}", upstream.short())
            }
            Self::Merged { task, .. } => format!("{task} was merged"),
            Self::Closed { task } => format!("{task}: its pull request was closed"),
            Self::Held { task, why: why @ Fault::Feedback { .. }, .. } => format!("{task} goes back: {why}"),
            Self::Held { task, why, .. } => {
                format!("{task} was held at landing: {}", clip(&why.to_string(), 200))
            }
            Self::Unfit { task, why, .. } => {
                format!("{task} cannot be reviewed: {}", clip(&why.to_string(), 200))
            }
            Self::Relocated { repository, .. } => {
                format!("the repository has moved to {}", repository.display())
            }
            Self::Halted { why, .. } => format!("nothing can land: {}", clip(&why.to_string(), 300)),
        }
    }
}

impl GovEvent {
    pub fn describe(&self) -> String {
        match self {
            Self::Planned(count) => format!("a clean run takes {count} dispatches"),
            Self::Opened(Wave { phase, stage, tasks }) if tasks.is_empty() => {
                format!("phase {phase}, {stage}")
            }
            Self::Opened(Wave { phase, stage, tasks }) => {
                format!("phase {phase}, {stage}: {}", some(tasks, 8))
            }
            Self::Closed => "that round of work is over".to_owned(),
            Self::Integrated(phase) => format!("phase {phase} has integrated, and its escrow is released"),
            Self::Pausing(Some(why)) => format!("it will pause after this stage: {}", clip(why, 200)),
            Self::Pausing(None) => "the pause is withdrawn".to_owned(),
            Self::Budgeted { tokens, dispatches } => format!(
                "the budget is {dispatches} dispatches and {} tokens",
                tokens.map_or("any".into(), |most| most.to_string())
            ),
            Self::Metered(tokens) => format!("{tokens} model tokens so far"),
            Self::Raised(task, case) => format!("{task} is for the inspector ({})", case.matter),
            Self::Judged(ruling) => {
                format!("{} was ruled on, {}: {}", ruling.task, ruling.verdict, clip(&ruling.evidence, 200))
            }
            Self::Succeeded(seat) => format!("{seat} has no GT left, and gets a successor"),
        }
    }
}
