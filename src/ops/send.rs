//! Sending mail: work out who from and who to, store it, then ring.

use super::OpError;
use crate::git::Checkout;
use crate::mail::outbox::{self, Stored};
use crate::mail::{Catalog, Draft, Message};
use crate::ship::doorbell::{self, Ring};
use crate::unit::caller::{Caller, Surroundings};
use crate::unit::{Handle, Party, Roster, Unit, UnitError, UnitId};

pub struct Request {
    /// Units and groups. If there are none, a reply goes to whoever is being answered.
    pub to: Vec<String>,
    pub from: Option<String>,
    pub draft: Draft,
    pub ring: bool,
}

pub struct Sent {
    pub message: Message,
    /// The key had been used, so this is the earlier message and nobody was rung.
    pub duplicate: bool,
    pub rings: Vec<(Handle, Ring)>,
}

pub fn send(roster: Roster, around: &Surroundings, request: Request) -> Result<Sent, OpError> {
    let Request { mut to, from, mut draft, ring } = request;
    let hub = roster.hub;
    let caller = roster.caller(around)?;
    let sender = sender(roster, &caller, around, from.as_deref())?;
    let actual = roster.accountable_caller(around)?.require_party().ok();
    let claimed = actual.as_ref().is_none_or(|actual| actual.id != sender.id);
    let repeat = |message| Ok(Sent { message, duplicate: true, rings: Vec::new() });
    // A retry must succeed even if its recipient has exited since the first try.
    if let Some(earlier) =
        draft.key.as_ref().map(|key| outbox::earlier(hub, &sender.id, key)).transpose()?.flatten()
    {
        return repeat(earlier);
    }
    if let Some(id) = &draft.reply_to {
        let parent = Catalog::of(hub).require(id)?.message;
        draft.thread.get_or_insert(parent.thread);
        if to.is_empty() {
            to.push(parent.from.id.to_string());
        }
    }
    let recipients = recipients(roster, &caller, around, &sender, &to)?;
    let message = Message { claimed, ..draft.seal(sender, recipients.iter().map(Unit::party).collect())? };
    if let Stored::Earlier(earlier) = outbox::store(hub, &message)? {
        return repeat(*earlier);
    }
    // Borrowing a name buys no more rings.
    let ringer = actual.filter(|actual| !actual.id.is_council()).unwrap_or_else(|| message.from.clone());
    let rung = recipients.iter().filter(|unit| ring && unit.id != message.from.id);
    let rings = rung.map(|unit| (unit.handle.clone(), doorbell::ring(roster, unit, &ringer))).collect();
    Ok(Sent { message, duplicate: false, rings })
}

fn sender(
    roster: Roster,
    caller: &Caller,
    around: &Surroundings,
    from: Option<&str>,
) -> Result<Party, OpError> {
    let Some(name) = from else {
        return match caller {
            // A script that forgot its `$LEGION_UNIT` must not speak with the Council's voice.
            Caller::Council if !around.at_terminal => Err(OpError::NoSender),
            Caller::Stranger(None) => Err(OpError::NoSender),
            _ => Ok(caller.require_party()?),
        };
    };
    Ok(match roster.resolve(name) {
        Err(UnitError::Unknown { .. }) => {
            let handle: Handle = name.parse().map_err(UnitError::from)?;
            roster.hub.warn(format!("no unit is called {handle}, so a reply cannot reach it"));
            Party { id: UnitId::unregistered(&handle), handle }
        }
        found => found?.party(),
    })
}

fn recipients(
    roster: Roster,
    caller: &Caller,
    around: &Surroundings,
    sender: &Party,
    names: &[String],
) -> Result<Vec<Unit>, OpError> {
    let mut units: Vec<Unit> = Vec::new();
    for name in names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
        let found = if name.starts_with('@') {
            let mut members = group(roster, caller, around, name)?;
            members.retain(|unit| unit.id != sender.id && !unit.is_standing() && !unit.has_provably_ended());
            if members.is_empty() {
                return Err(OpError::EmptyGroup(name.to_owned()));
            }
            members
        } else {
            let unit = roster.resolve(name)?;
            roster.require_live(&unit)?;
            vec![unit]
        };
        for unit in found {
            if units.iter().all(|listed| listed.id != unit.id) {
                units.push(unit);
            }
        }
    }
    if units.is_empty() { Err(OpError::NoRecipient) } else { Ok(units) }
}

fn group(roster: Roster, caller: &Caller, around: &Surroundings, name: &str) -> Result<Vec<Unit>, OpError> {
    match name.to_lowercase().as_str() {
        "@all" => Ok(roster.current()?),
        "@repo" => {
            let repository = match caller.unit().and_then(Unit::repository) {
                Some(own) => own.to_owned(),
                None => Checkout::require(&around.cwd)?.repository().to_owned(),
            };
            Ok(roster.current()?.into_iter().filter(|unit| unit.repository() == Some(&repository)).collect())
        }
        "@team" => Err(OpError::NoTeam),
        _ => Err(OpError::UnknownGroup(name.to_owned())),
    }
}
