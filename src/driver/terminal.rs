//! A harness with a screen of its own, or a plain command. The launcher only waits for it.
//!
//! Its events come from its hooks. What no hook reports is read from its transcript, and what is not
//! there either, from its screen.

use std::io;

use super::{Child, Drive, Run};
use crate::harness::{self, Harness, Limit, LimitKind, Moment, Screen, Tool};
use crate::hub::{HubError, files};
use crate::unit::activity::Activity;
use crate::unit::events::{Event, Report, Source, Wait};
use crate::unit::{Roster, Unit, status};

/// `EX_TEMPFAIL`, by which a script says "try again later".
const TRY_LATER: i32 = 75;

pub struct Terminal;

impl Drive for Terminal {
    fn suits(&self, _: Harness, _: bool) -> bool {
        true
    }

    fn passes_output(&self) -> bool {
        true
    }

    fn run(&self, child: &mut Child, _: Run) -> io::Result<i32> {
        child.wait()
    }
}

/// Emits what a hook's `event` says; `continued` if our reply keeps the turn going. For a tool call in
/// mid-turn this is one system call.
pub fn record_hook(
    roster: Roster,
    unit: &Unit,
    event: &harness::Event,
    continued: bool,
) -> Result<(), HubError> {
    let id = &unit.id;
    let activity = match &event.moment {
        Moment::Used(usage) => {
            let (key, usage) = (event.call.clone(), usage.clone());
            return roster
                .emit(id, Event::Usage(Report { source: Source::Transcript, key, cursor: None, usage }));
        }
        Moment::Start { mid_turn: true, .. } if roster.activity(id).is_some() => return Ok(()),
        // The reminder that follows a request says less than the request did.
        Moment::Permission(Tool::Other(name))
            if name.is_empty() && matches!(roster.activity(id), Some(Activity::Blocked(_))) =>
        {
            return Ok(());
        }
        // So does the one that follows the end of a turn.
        Moment::Idle if event.limit.is_none() && roster.activity(id) == Some(Activity::Background) => {
            return Ok(());
        }
        Moment::Permission(tool) => Activity::asking_for(tool),
        Moment::Prompt | Moment::BeforeTool(_) | Moment::AfterTool(_) => Activity::Working,
        Moment::Stop { .. } if continued => Activity::Working,
        Moment::Stop { .. } if event.background => Activity::Background,
        Moment::Interrupt => Activity::Interrupted,
        Moment::Start { .. } | Moment::Stop { .. } | Moment::Idle | Moment::End { .. } => Activity::Idle,
    };
    roster.set_activity(id, &activity)?;
    if let Some(limit) = event.limit.and_then(|limit| recorded_limit(roster, unit, Some(limit))) {
        roster.emit(id, Event::Limit(limit))?;
    }
    if matches!(event.moment, Moment::Stop { .. } | Moment::Idle | Moment::Interrupt) {
        roster.meter(unit)
    } else {
        Ok(())
    }
}

/// Emits what has happened in a live unit's pane that no hook reports: a dialog, a turn that was cut
/// short, or one that ended in an error.
pub fn catch_up(roster: Roster, unit: &Unit) -> Result<(), HubError> {
    let Some((harness, glance)) = unit.glance() else { return Ok(()) };
    let (id, screen) = (&unit.id, status::read(harness, &glance));
    let (before, hooked) = (roster.progress(id), roster.activity(id));
    let Some(now) = roster.doing(unit, &screen).or(before.activity.is_some().then_some(Activity::Working))
    else {
        return Ok(());
    };
    // A harness that is sitting out a limit draws itself as at work.
    if before.limit.is_some() && now == Activity::Working && hooked == Some(Activity::Idle) {
        return Ok(());
    }
    match (before.step_to(&now), &screen) {
        (Some(Event::Waiting(Wait::Permission { asks })), Screen::Dialog(_)) => {
            roster.emit(id, Event::Waiting(Wait::Dialog { asks }))?
        }
        (Some(event), _) => roster.emit(id, event)?,
        (None, _) => {}
    }
    // Where a hook ended the turn, it would have told of a limit.
    let cut_short = now != Activity::Working && matches!(hooked, None | Some(Activity::Working));
    if cut_short
        && before.limit.is_none()
        && let Some(limit) =
            recorded_limit(roster, unit, None).or_else(|| Limit::on_screen(harness, &glance.text))
    {
        roster.emit(id, Event::Limit(limit))?;
    }
    Ok(())
}

/// `known`, unless the transcript of the present conversation knows more.
pub(super) fn recorded_limit(roster: Roster, unit: &Unit, known: Option<Limit>) -> Option<Limit> {
    let recorded = || {
        // With no conversation, every transcript is from an earlier launch.
        unit.conversation.as_ref()?;
        let latest = roster.transcripts(&unit.id).into_iter().max_by_key(|file| files::modified(file))?;
        unit.harness?.dialect().recorded_limit(&latest)
    };
    known.filter(|limit| limit.resets_at.is_some()).or_else(recorded).or(known)
}

/// The limit that a command's exit `code`, or the end of its `output`, reports.
pub(super) fn parting_limit(unit: &Unit, code: Option<i32>, output: &str) -> Option<Limit> {
    let shown =
        || if unit.is_headless() || unit.prints { None } else { Limit::on_screen(unit.harness?, output) };
    Limit::ending(output).or_else(shown).or((code == Some(TRY_LATER)).then(|| LimitKind::Unspecified.into()))
}
