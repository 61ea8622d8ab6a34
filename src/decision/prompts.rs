//! What a person has lately said to an agent, as its hook saw it. It is not synced: at worst, they
//! have to say it again.

use serde::{Deserialize, Serialize};

use crate::base::name::is_plain;
use crate::base::time::Time;
use crate::hub::{HubError, files};
use crate::unit::{Roster, UnitId};

const FILE: &str = "prompts.json";
const KEPT: usize = 20;
const MAX_BYTES: usize = 16 << 10;

/// Something that a person said to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    pub at: Time,
}

/// False for what a harness or we put in a prompt's place: a notice, a ring, or another unit's nudge.
pub fn is_a_persons(prompt: &str) -> bool {
    let prompt = prompt.trim_start();
    let signed = prompt.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    !prompt.starts_with("<task-notification>")
        && !prompt.contains("[legion]")
        && !signed.is_some_and(|(sender, _)| is_plain(sender, 64))
}

/// The oldest first.
pub fn of(roster: Roster, unit: &UnitId) -> Vec<Prompt> {
    roster.hub.ok_or_warn(files::read_json(&roster.file(unit, FILE))).flatten().unwrap_or_default()
}

/// Adds `text` to the unit's last prompts.
pub fn keep(roster: Roster, unit: &UnitId, text: &str) -> Result<(), HubError> {
    let (mut prompts, text) = (of(roster, unit), &text[..text.floor_char_boundary(MAX_BYTES)]);
    prompts.push(Prompt { text: text.to_owned(), at: Time::now() });
    let kept = &prompts[prompts.len().saturating_sub(KEPT)..];
    roster.hub.replace_json_unsynced(&roster.file(unit, FILE), &kept)
}
