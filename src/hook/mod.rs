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
mod prompted;
pub mod replay;

use std::path::PathBuf;

pub use identify::{Origin, unit};
use oversight::Oversight;
pub use prompted::Supervisor;

use crate::base::process::exec::Exec;
use crate::base::process::family;
use crate::base::time::Time;
use crate::decision::prompts;
use crate::driver;
use crate::harness::{Event, Harness, Moment, Reply, Tool};
use crate::hub::index::Set;
use crate::hub::{Hub, files};
use crate::mail::{Draft, Label, Message, outbox};
use crate::ship::ShipError;
use crate::ship::launch::Launch;
use crate::team::store::Teams;
use crate::unit::{Roster, Unit};

/// Some harnesses cut what is longer than 10,000 bytes, and JSON's escapes need some of that.
const MAX_REPLY: usize = 9000;
/// A prompt has no such limit, but the model's context has.
const MAX_PROMPT: usize = 128 << 10;

/// Records what `event` says about its unit, and returns what that unit should be told.
pub fn handle(roster: Roster, origin: &Origin, event: &Event) -> Result<Option<Reply>, ShipError> {
    if event.subagent {
        return Ok(handle_subagent(roster, origin, event));
    }
    let Some(unit) = identify::unit(roster, origin, event)? else { return Ok(None) };
    if unit.is_prompted() {
        return Ok(prompted::from_hook(roster, &unit, origin, event));
    }
    roster.touch(&unit.id, Time::now());
    if let Moment::BeforeTool(tool) = &event.moment
        && let Some(denial) = judge(roster, &unit, origin, event, tool)
    {
        return Ok(Some(denial));
    }
    if let Moment::Start { .. } = event.moment {
        fired(roster.hub, origin.plugin).add(&origin.harness.to_string())?;
    }
    let reply = advise(roster, &unit, origin, event)?;
    // The mail is marked as shown by now, so nothing may keep the reply from being printed.
    roster.hub.ok_or_warn(driver::record_hook(roster, &unit, event, reply.is_some()));
    Ok(reply)
}

/// A subagent acts with its parent's authority and at its cost, and is otherwise nothing to us.
fn handle_subagent(roster: Roster, origin: &Origin, event: &Event) -> Option<Reply> {
    let parent = || identify::parent(roster, origin, event);
    match &event.moment {
        Moment::BeforeTool(tool) if !origin.mail_only => {
            guard::objection(roster, &parent()?, origin, event, tool).map(Reply::Deny)
        }
        Moment::Used(_) => {
            roster.hub.ok_or_warn(driver::record_hook(roster, &parent()?, event, false)).and(None)
        }
        _ => None,
    }
}

/// The denial of a call that is about to be made, if the governor or the guard objects to it.
fn judge(roster: Roster, unit: &Unit, origin: &Origin, event: &Event, tool: &Tool) -> Option<Reply> {
    let oversight = Oversight::new(roster, unit, origin, event)?;
    let stuck = oversight.objection(tool).map(|why| format!("[legion] The governor denied this: {why}."));
    let why = stuck.or_else(|| guard::objection(roster, unit, origin, event, tool))?;
    let more = oversight.refused().map(|more| format!("\n{more}"));
    Some(Reply::Deny(why + &more.unwrap_or_default()))
}

/// What the unit should be told at this moment: its primer, the governor's advice and its new mail.
fn advise(roster: Roster, unit: &Unit, origin: &Origin, event: &Event) -> Result<Option<Reply>, ShipError> {
    let oversight = Oversight::new(roster, unit, origin, event);
    let said = event
        .prompt
        .as_ref()
        .filter(|prompt| event.moment == Moment::Prompt && prompts::is_a_persons(prompt));
    // A spawned unit's prompts come from its spawner.
    if let Some(prompt) = said
        && unit.spawned.is_none()
    {
        roster.hub.ok_or_warn(prompts::keep(roster, &unit.id, prompt));
    }
    if let Moment::Start { .. } = event.moment {
        primer::owe(roster, unit)?;
    }
    if let (Moment::Start { .. }, Some(file)) = (&event.moment, &event.transcript) {
        roster.hub.ok_or_warn(roster.note_transcript(&unit.id, file));
    }
    if let Moment::Start { mid_turn: true, .. } = event.moment {
        roster.hub.ok_or_warn(report_compaction(roster, unit));
    }
    let mut text =
        oversight.as_ref().and_then(|oversight| oversight.advice(said.is_some())).unwrap_or_default();
    // Mail holds a turn only once, so that agents who mail each other can still come to rest.
    if event.heard && event.moment != (Moment::Stop { held: true }) {
        if !matches!(event.moment, Moment::Stop { .. })
            && let Some(primer) = primer::if_owed(roster, unit)?
        {
            text = primer + &oversight.and_then(|oversight| oversight.card()).unwrap_or_default() + &text;
        }
        let room = if unit.is_prompted() { MAX_PROMPT } else { MAX_REPLY }.saturating_sub(weight(&text));
        text.extend(roster.hub.ok_or_warn(announce::unseen(roster, unit, origin.env.pane.as_ref(), room)));
    }
    Ok(match event.moment {
        _ if text.is_empty() => None,
        Moment::Stop { .. } => Some(Reply::Continue(text)),
        _ => Some(Reply::Context(text)),
    })
}

/// Starts `legion unit` with `args` and does not wait, for what takes longer than a tool call should.
pub fn leave_to_another(hub: &Hub, args: &[&str]) -> Option<()> {
    let legion = Exec::new(std::env::current_exe().ok()?).arg("--space").arg(hub.root()).arg("unit");
    legion.args(args).env(family::VARIABLE, family::INDEPENDENT).detach().ok().map(drop)
}

/// Whether the harness also runs our hooks from one of its `settings` files, or from its command line.
pub fn is_defined_elsewhere(roster: Roster, origin: &Origin, settings: Vec<PathBuf>) -> bool {
    let Some(sign) = origin.harness.dialect().hook_file().map(|hooks| hooks.sign()) else { return false };
    let launch = origin.env.named.as_ref().and_then(|id| Some(Launch::file(roster, &id.parse().ok()?)));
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
