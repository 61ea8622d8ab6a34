//! A run or a landing, told as it goes.

use crate::base::text::{clip, commas, some};
use crate::cli::output::{Progress, Tone};
use crate::dispatch::News;
use crate::hub::Hub;
use crate::land;
use crate::team::governance::GovEvent;
use crate::team::{Event, Outcome, RunEvent, Status, Team};

pub fn tell(hub: &Hub, progress: &Progress, news: News) {
    match news {
        News::Happened(event) => {
            if let Some((tone, text)) = line(event) {
                progress.line(tone, &text);
            }
        }
        News::Standing(team) => progress.tally(|| tally(team)),
        News::Landing(news) => landing(progress, news),
        News::Host(name, Some(error)) => progress.line(Tone::Notice, &format!("{name} {error}")),
        News::Host(name, None) => progress.line(Tone::Plain, &format!("{name} is back")),
        News::DiskFull => progress.line(Tone::Notice, "a disk is full; waiting for room"),
        News::Needs(needs) => {
            for need in needs {
                progress.line(Tone::Bad, &format!("needs you: {}", need.question));
                progress.line(Tone::Plain, &format!("→ {}", need.answer));
            }
        }
    }
    for warning in hub.take_warnings().iter() {
        progress.warn(warning);
    }
}

/// `None` for what another event of the same moment says better.
fn line(event: &Event) -> Option<(Tone, String)> {
    let tone = match event {
        Event::Reviewed { task, review } if review.rejected => {
            let fault = review
                .findings
                .iter()
                .find(|finding| finding.counts())
                .map(|finding| clip(&finding.finding, 200));
            return Some((
                Tone::Notice,
                format!("{task} was sent back by {}: {}", review.by.handle, fault.unwrap_or_default()),
            ));
        }
        Event::Reviewed { task, .. } if task.is_final() => {
            return Some((Tone::Plain, "the whole change was reviewed".into()));
        }
        Event::Reviewed { task, review } => {
            return Some((
                Tone::Plain,
                format!(
                    "{task} was {} by {}",
                    if review.trace.is_empty() { "reviewed" } else { "tested" },
                    review.by.handle
                ),
            ));
        }
        Event::Dissolved { outcome: Outcome::Clean, .. } => {
            return Some((Tone::Good, "the run has finished".into()));
        }
        Event::Dissolved { reason, .. } => {
            let why = reason.as_ref().map(|reason| format!(": {}", reason.clipped(200))).unwrap_or_default();
            return Some((Tone::Bad, format!("the run has ended early{why}")));
        }
        Event::Moved { task, to: Status::Deferred, reason } => {
            let why = reason.as_ref().map(|reason| format!(": {}", reason.clipped(200))).unwrap_or_default();
            return Some((Tone::Notice, format!("{task} is dropped{why}")));
        }
        // The question itself is shown with the command that answers it.
        Event::Moved { task, to: to @ (Status::Blocked | Status::Locked), .. } => {
            return Some((Tone::Bad, format!("{task} is {to}")));
        }
        Event::Added(spec) if spec.id.is_final() => return None,
        Event::Run(RunEvent::Dispatched { task, seat, .. }) if task.is_final() => {
            return Some((Tone::Quiet, format!("{seat} is sent to review the whole change")));
        }
        Event::Gov(GovEvent::Closed | GovEvent::Metered(_)) => return None,
        Event::Gov(GovEvent::Opened(_)) => Tone::Strong,
        Event::Gov(GovEvent::Integrated(_))
        | Event::Run(
            RunEvent::Landed { .. }
            | RunEvent::Unchanged { .. }
            | RunEvent::Proposed { .. }
            | RunEvent::Merged { .. },
        ) => Tone::Good,
        Event::Run(RunEvent::Halted { .. } | RunEvent::Asked(_)) => Tone::Bad,
        Event::Run(RunEvent::Closed { .. } | RunEvent::Relayed { .. } | RunEvent::Rechecked { .. }) => {
            return None;
        }
        Event::Run(RunEvent::Noticed { notices, .. }) if notices.is_empty() => return None,
        Event::Run(RunEvent::Tried { findings, .. }) if findings.flags.is_empty() => {
            match findings.evidence.as_ref()?.grade {
                grade if grade.is_tested() => Tone::Plain,
                _ => Tone::Notice,
            }
        }
        Event::Run(RunEvent::Dispatched { .. }) => Tone::Quiet,
        Event::Run(_)
        | Event::Gov(_)
        | Event::FlagAccepted { .. }
        | Event::Paused { .. }
        | Event::CorrectionOpened { .. } => Tone::Notice,
        Event::Submitted { .. }
        | Event::TestsSettled { .. }
        | Event::Told { .. }
        | Event::Added(_)
        | Event::Ruled { .. }
        | Event::Resumed => Tone::Plain,
        _ => return None,
    };
    Some((tone, event.describe()))
}

fn tally(team: &Team) -> String {
    let count =
        |status| team.tasks.underway().filter(|task| task.status == status && !task.is_proposed()).count();
    let proposed = team.tasks.underway().filter(|task| task.is_proposed()).count();
    let stages = [
        (Status::WritingTests, "getting tests"),
        (Status::InProgress, "in progress"),
        (Status::InReview, "in review"),
        (Status::InTest, "in test"),
        (Status::Passed, "to land"),
        (Status::Blocked, "blocked"),
        (Status::Locked, "locked"),
    ];
    let busy = stages
        .into_iter()
        .filter(|(status, _)| count(*status) > 0)
        .map(|(status, what)| format!("{} {what}", count(status)));
    let (unchanged, landed): (Vec<_>, Vec<_>) =
        team.work().filter(|task| task.status == Status::Complete).partition(|task| task.is_unchanged());
    let unchanged = unchanged.first().map(|_| format!("{} done with no change", unchanged.len()));
    commas(
        [format!("{} of {} landed", landed.len(), team.work().count())]
            .into_iter()
            .chain(unchanged)
            .chain((proposed > 0).then(|| format!("{proposed} to be merged")))
            .chain(busy),
    )
}

/// Tells of the checks. What landed or was held is for the caller to tell.
pub fn landing(progress: &Progress, news: land::Progress) {
    match news {
        land::Progress::Busy => progress.doing("waiting for your git command to end"),
        land::Progress::Queued => progress.doing("waiting for another landing"),
        land::Progress::Testing(names) => progress.doing(&format!("checking {}", some(&names, 8))),
        land::Progress::Trying(name) => {
            progress.doing(&format!("checking {name} with and without its change"))
        }
        land::Progress::Retrying(why, pause) if pause.is_zero() => {
            progress.line(Tone::Notice, &format!("{why}; trying it once more"))
        }
        land::Progress::Retrying(why, pause) => progress
            .line(Tone::Notice, &format!("{why}; trying again in {}", humantime::format_duration(pause))),
        land::Progress::Rerunning(check) => progress
            .line(Tone::Notice, &format!("`{}` has failed; running it again to be sure", clip(&check, 200))),
        land::Progress::Red(names) if names.len() > 1 => progress.line(
            Tone::Notice,
            &format!("these fail together, so they are tried in smaller groups: {}", some(&names, 8)),
        ),
        land::Progress::Moved => {
            progress.line(Tone::Notice, "the target branch moved, so the merge is made and checked again")
        }
        land::Progress::Red(_) | land::Progress::Landed(_) | land::Progress::Held(_) => progress.doing(""),
    }
}
