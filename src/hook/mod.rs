//! One harness event in, one reply out.
//!
//! This runs on every tool call of every agent, and outside the harness's sandbox. So with nothing
//! to say it makes a few system calls, starts no process and syncs nothing; and it never runs a
//! command that it read from the hub or the repository.

mod announce;
mod guard;
mod identify;
pub mod oversight;
mod primer;

pub use identify::{Origin, unit};
use oversight::Oversight;

use std::path::PathBuf;

use crate::base::time::Time;
use crate::decision::prompts;
use crate::harness::{Event, Harness, Moment, Reply, Tool};
use crate::hub::index::Set;
use crate::hub::{Hub, files};
use crate::mail::{Draft, Label, Message, outbox};
use crate::ship::ShipError;
use crate::ship::launch::Launch;
use crate::team::store::Teams;
use crate::unit::activity::Activity;
use crate::unit::{Roster, Unit};

/// Claude and Codex cut what is longer than 10,000 bytes, and JSON's escapes need some of that.
const MAX_REPLY: usize = 9000;

/// Records what `event` says about its unit, and returns what that unit should be told.
pub fn handle(roster: Roster, origin: &Origin, event: &Event) -> Result<Option<Reply>, ShipError> {
    let tool = match &event.moment {
        Moment::BeforeTool(tool) if !origin.mail_only => Some(tool),
        _ => None,
    };
    let guard = |unit: &Unit| guard::objection(roster, unit, origin, event, tool?);
    if event.subagent {
        // It acts with its parent's authority, and is otherwise nothing to us.
        return Ok(tool.and_then(|_| guard(&identify::parent(roster, origin, event)?)).map(Reply::Deny));
    }
    let Some(unit) = identify::unit(roster, origin, event)? else { return Ok(None) };
    roster.touch(&unit.id, Time::now());
    let oversight = Oversight::new(roster, &unit, origin, event);
    let stuck =
        || Some(format!("[legion] The governor denied this: {}.", oversight.as_ref()?.objection(tool?)?));
    if let Some(why) = stuck().or_else(|| guard(&unit)) {
        let more = oversight.and_then(|oversight| oversight.refused()).map(|more| format!("\n{more}"));
        return Ok(Some(Reply::Deny(why + &more.unwrap_or_default())));
    }
    let said = event
        .prompt
        .as_ref()
        .filter(|prompt| event.moment == Moment::Prompt && prompts::is_a_persons(prompt));
    // A spawned unit's prompts come from its spawner.
    if let Some(prompt) = said
        && unit.spawned.is_none()
    {
        roster.hub.tolerate(prompts::keep(roster, &unit.id, prompt));
    }
    if let Moment::Start { .. } = event.moment {
        primer::owe(roster, &unit)?;
        fired(roster.hub, origin.plugin).add(&origin.harness.to_string())?;
    }
    if let (Moment::Start { .. }, Some(file)) = (&event.moment, &event.transcript) {
        roster.hub.tolerate(roster.note_transcript(&unit.id, file));
    }
    if let Moment::Start { mid_turn: true, .. } = event.moment {
        roster.hub.tolerate(report_compaction(roster, &unit));
    }
    let mut text =
        oversight.as_ref().and_then(|oversight| oversight.advice(said.is_some())).unwrap_or_default();
    // Mail holds a turn only once, so that agents who mail each other can still come to rest.
    if event.heard && event.moment != (Moment::Stop { held: true }) {
        if !matches!(event.moment, Moment::Stop { .. })
            && let Some(primer) = primer::if_owed(roster, &unit)?
        {
            text = primer + &oversight.and_then(|oversight| oversight.card()).unwrap_or_default() + &text;
        }
        let room = MAX_REPLY.saturating_sub(weight(&text));
        text.extend(roster.hub.tolerate(announce::unseen(roster, &unit, origin.around.pane.as_ref(), room)));
    }
    let reply = match event.moment {
        _ if text.is_empty() => None,
        Moment::Stop { .. } => Some(Reply::Continue(text)),
        _ => Some(Reply::Context(text)),
    };
    // The mail is marked as shown by now, so nothing may keep the reply from being printed.
    roster.hub.tolerate(record(roster, &unit, &event.moment, reply.is_some()));
    Ok(reply)
}

/// Whether the harness also runs our hooks from one of its `settings` files, or from its command line.
pub fn is_defined_elsewhere(roster: Roster, origin: &Origin, settings: Vec<PathBuf>) -> bool {
    let Some(sign) = origin.harness.dialect().hook_file().map(|hooks| hooks.sign()) else { return false };
    let launch = origin.around.named.as_ref().and_then(|id| Some(Launch::file(roster, &id.parse().ok()?)));
    settings
        .into_iter()
        .chain(launch)
        .any(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains(&sign)))
}

/// When a session of `harness` last started with our hooks working: the plugin's, or the others.
pub fn last_fired(hub: &Hub, harness: Harness, plugin: bool) -> Option<Time> {
    files::modified(&fired(hub, plugin).path(&harness.to_string()))
}

fn fired(hub: &Hub, plugin: bool) -> Set {
    hub.set(if plugin { "fired/plugin" } else { "fired" })
}

fn record(roster: Roster, unit: &Unit, moment: &Moment, replied: bool) -> Result<(), ShipError> {
    let activity = match moment {
        Moment::Start { mid_turn: true, .. } if roster.activity(&unit.id).is_some() => return Ok(()),
        // The reminder that follows a request says less than the request did.
        Moment::Permission(Tool::Other(name))
            if name.is_empty() && matches!(roster.activity(&unit.id), Some(Activity::Blocked(_))) =>
        {
            return Ok(());
        }
        Moment::Permission(tool) => Activity::Blocked(format!("asks to {}", tool.describe())),
        Moment::Prompt | Moment::BeforeTool(_) | Moment::AfterTool(_) => Activity::Working,
        Moment::Stop { .. } if replied => Activity::Working,
        Moment::Interrupt => Activity::Interrupted,
        Moment::Start { .. } | Moment::Stop { .. } | Moment::Idle | Moment::End { .. } => Activity::Idle,
    };
    Ok(roster.set_activity(&unit.id, &activity)?)
}

/// A member that has been compacted may have lost track of its task, which its lead should know.
fn report_compaction(roster: Roster, unit: &Unit) -> Result<(), ShipError> {
    for team in Teams::of(roster).seating(&unit.id)? {
        let charter = &team.charter;
        let task =
            team.task_of(&unit.id).map(|task| format!(" while it had {}", task.id())).unwrap_or_default();
        let draft = Draft {
            subject: Some(format!("{} was compacted", unit.handle)),
            body: format!(
                "The context of {} was compacted{task}. It gets its roster card again.",
                unit.handle
            ),
            thread: Label::like(charter.id.as_str()),
            kind: Label::like("member_compacted"),
            // Hooks that are installed twice report it once.
            key: Label::like(&format!("compacted-{}", Time::now().millis() / 60_000)),
            ..Draft::default()
        };
        let to = if charter.lead.id == unit.id { &charter.orchestrator } else { &charter.lead };
        outbox::store(
            roster.hub,
            &Message { team: Some(charter.id.to_string()), ..draft.seal(unit.party(), vec![to.clone()])? },
        )?;
    }
    Ok(())
}

/// How many bytes `text` takes in a reply.
fn weight(text: &str) -> usize {
    text.len() + text.matches(['"', '\\', '\n', '\t']).count()
}
