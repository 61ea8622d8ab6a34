//! Which unit an event belongs to, registering or rebinding one where a conversation is new.

use std::time::Duration;

use crate::base::process::{Liveness, Process};
use crate::base::time::Time;
use crate::harness::{Event, Harness, Moment};
use crate::hub::index::Pointer;
use crate::mail::Inbox;
use crate::ship::ShipError;
use crate::unit::caller::CallerEnv;
use crate::unit::history::Turn;
use crate::unit::register::Registration;
use crate::unit::{Life, Roster, Unit};

/// How soon after a conversation is cleared its successor starts.
const HANDOVER: Duration = Duration::from_secs(10);

/// Where a hook is being run from.
pub struct Origin {
    pub harness: Harness,
    /// From the hook's environment, which a shared daemon may have taken from another pane.
    pub env: CallerEnv,
    /// The hook was installed to deliver mail and record status, and no more.
    pub mail_only: bool,
    /// The plugin defined it.
    pub plugin: bool,
    pub home: Option<std::path::PathBuf>,
}

/// The unit whose subagent caused `event`. Nothing is bound or changed.
pub fn parent(roster: Roster, origin: &Origin, event: &Event) -> Option<Unit> {
    let known =
        event.conversation.as_ref().and_then(|conversation| roster.by_conversation(conversation).ok()?);
    known.or_else(|| roster.by_name(origin.env.named.as_ref()?).ok()?)
}

/// The unit that `event` belongs to. A conversation that is new is bound to one first.
pub fn unit(roster: Roster, origin: &Origin, event: &Event) -> Result<Option<Unit>, ShipError> {
    let Some(conversation) = &event.conversation else {
        return Ok(roster.caller(&origin.env)?.unit().cloned());
    };
    let known = roster.by_conversation(conversation)?;
    match (&event.moment, known) {
        (Moment::End { clearing }, Some(unit)) => end(roster, origin, event, unit, *clearing).map(|()| None),
        (Moment::End { .. }, None) => Ok(None),
        (_, Some(unit)) if is_driven(&unit) => Ok(Some(unit)),
        (Moment::Start { .. }, known) => bind(roster, origin, event, known),
        (_, Some(unit)) => Ok(unit.exited_at().is_none().then_some(unit)),
        // The hooks, or the hub, came after the conversation began.
        (_, None) => bind(roster, origin, event, None),
    }
}

fn bind(
    roster: Roster,
    origin: &Origin,
    event: &Event,
    known: Option<Unit>,
) -> Result<Option<Unit>, ShipError> {
    let agent = origin.harness.hook_runner();
    let mut env = CallerEnv {
        cwd: event.cwd.clone().unwrap_or_else(|| origin.env.cwd.clone()),
        harness: Some(origin.harness),
        conversation: event.conversation.clone(),
        agent: agent.clone(),
        ..origin.env.clone()
    };
    let is_new = known.is_none();
    let maybe_borrowed = origin.harness.traits().shares_a_daemon && agent.is_none();
    if maybe_borrowed {
        env.pane = None;
        // `$LEGION_UNIT` too may be another's, unless that unit has no conversation or is in this place.
        let named = env.named.as_deref().map(|name| roster.by_name(name)).transpose()?.flatten();
        if named.is_some_and(|unit| {
            unit.conversation.is_some() && unit.cwd != env.cwd && !same_place(&unit, &env)
        }) {
            env.named = None;
        }
    }
    let before = match known {
        Some(unit) => Some(unit),
        None => predecessor(roster, origin, event, &env)?,
    };
    if before.as_ref().is_some_and(is_driven) {
        return Ok(before);
    }
    if let Some(unit) = &before {
        // An agent that runs another harness as a tool passes its variables on, but not its mail.
        let another = |own: &Process| {
            agent.as_ref().is_some_and(|agent| agent != own && runs_under(own))
                && own.probe() == Liveness::Alive
        };
        if unit.is_standing() || (is_new && unit.agent.as_ref().is_some_and(another)) {
            return Ok(None);
        }
        env.named = Some(unit.id.to_string());
    }
    let unit = roster.register(&env, Registration::default())?;
    Inbox::of(roster.hub, &unit.id).create()?;
    if is_new {
        super::primer::owe(roster, &unit)?;
    }
    Ok(Some(unit))
}

/// Whether its launcher has bound it to a session, which no hook of the harness behind that may change.
fn is_driven(unit: &Unit) -> bool {
    unit.is_prompted() && !unit.has_provably_ended()
}

/// The unit that a new conversation continues: the one named, or the one in this process or pane.
fn predecessor(
    roster: Roster,
    origin: &Origin,
    event: &Event,
    env: &CallerEnv,
) -> Result<Option<Unit>, ShipError> {
    if let Some(name) = &env.named {
        return Ok(roster.by_name(name)?);
    }
    let by_process = env.agent.as_ref().map(|agent| roster.by_process(agent)).transpose()?.flatten();
    let by_pane = env.pane.as_ref().map(|pane| roster.by_pane(pane)).transpose()?.flatten();
    let note = handover(roster, origin, event);
    let cleared = matches!(event.moment, Moment::Start { cleared: true, .. })
        && note.written().is_some_and(|at| at.age(Time::now()) < HANDOVER);
    let by_note = match note.get() {
        Some(id) if cleared => roster.get(&id)?,
        _ => None,
    };
    Ok(by_process.or(by_pane).or(by_note))
}

fn end(roster: Roster, origin: &Origin, event: &Event, unit: Unit, clearing: bool) -> Result<(), ShipError> {
    if clearing {
        return Ok(handover(roster, origin, event).rewrite(unit.id.as_str())?);
    }
    // A launcher notes the end of its own unit, and an old conversation's end says nothing.
    if unit.processes.is_empty() && unit.conversation == event.conversation && unit.exited_at().is_none() {
        let editor = roster.edit()?;
        editor.update(&unit.id, |unit| match unit.own_worktree() {
            Some(_) => unit.life = Life::Ended { at: Time::now(), code: None },
            None => unit.retire(),
        })?;
        editor.note(&unit.id, Turn::Ended, "")?;
    }
    Ok(())
}

/// Where a conversation that is being cleared names its unit, for a successor with no other link.
fn handover(roster: Roster, origin: &Origin, event: &Event) -> Pointer {
    roster.hub.pointer("handovers", &format!("{} {:?}", origin.harness, event.cwd))
}

fn same_place(unit: &Unit, env: &CallerEnv) -> bool {
    unit.cwd.canonicalize().is_ok_and(|own| env.cwd.canonicalize().is_ok_and(|here| here == own))
}

fn runs_under(process: &Process) -> bool {
    Process::ancestors().any(|ancestor| ancestor == *process)
}
