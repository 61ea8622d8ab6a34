//! The conversation that a unit's next launch could go on with: the last one in which its model answered.
//!
//! A launch that resumes it holds it in doubt until the model answers again. If that launch fails first, the
//! harness could not resume it, and it is forgotten.

use serde::{Deserialize, Serialize};

use super::control;
use crate::base::name::is_plain;
use crate::hub::index::Pointer;
use crate::hub::{HubError, files};
use crate::unit::events::{Event, Source};
use crate::unit::{Roster, Unit, UnitId};

const FILE: &str = "conversation";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kept {
    id: String,
    /// How much of its cost has been emitted, for an agent that reports a running total.
    pub cost_usd: f64,
    in_doubt: bool,
}

/// The harness's id for it. That goes on a command line, so it cannot pass for an option.
pub fn resumable(roster: Roster, unit: &UnitId) -> Option<String> {
    kept(roster, unit).map(|kept| kept.id).filter(|id| is_plain(id, 200))
}

pub(super) fn kept(roster: Roster, unit: &UnitId) -> Option<Kept> {
    serde_json::from_str(&Pointer::at(roster.file(unit, FILE)).get::<String>()?).ok()
}

/// Notes that the model has answered in the conversation `id`.
pub(super) fn answered(roster: Roster, unit: &UnitId, id: &str, cost_usd: f64) -> Result<(), HubError> {
    keep(roster, unit, Some(Kept { id: id.to_owned(), cost_usd, in_doubt: false }))
}

/// At the start of a launch, which `resumes` it or leaves it behind.
pub(super) fn begin(roster: Roster, unit: &UnitId, resumes: bool) -> Result<(), HubError> {
    let resumed = if resumes { kept(roster, unit) } else { None };
    keep(roster, unit, resumed.map(|kept| Kept { in_doubt: true, ..kept }))
}

/// At the end of a launch, once its transcripts have been metered. Only they show an answer in a pane.
pub(super) fn settle(
    roster: Roster,
    unit: &Unit,
    code: Option<i32>,
    met_a_limit: bool,
) -> Result<(), HubError> {
    let after = |was_answered, event| match event {
        Event::Launched { .. } => false,
        Event::Usage(report) if report.source == Source::Transcript => {
            was_answered || report.usage.tokens() > Some(0)
        }
        _ => was_answered,
    };
    if let Some(id) = &unit.conversation
        && !unit.is_prompted()
        && roster.events(&unit.id).fold(false, after)
    {
        return answered(roster, &unit.id, id, 0.0);
    }
    // Higher codes are those of signals.
    let gave_up = matches!(code, Some(1..128)) && !met_a_limit && !control::must_stop(roster, &unit.id);
    if gave_up && kept(roster, &unit.id).is_some_and(|kept| kept.in_doubt) {
        keep(roster, &unit.id, None)?;
    }
    Ok(())
}

fn keep(roster: Roster, unit: &UnitId, kept: Option<Kept>) -> Result<(), HubError> {
    let file = roster.file(unit, FILE);
    match kept {
        Some(kept) => Pointer::at(file).put(&serde_json::json!(kept).to_string()),
        None => files::remove(&file).map(drop),
    }
}
