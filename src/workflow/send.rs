//! Sending mail: work out who from and who to, store it, then ring.

use super::WorkflowError;
use super::team::TeamSession;
use crate::git::Checkout;
use crate::mail::outbox::{self, Stored};
use crate::mail::{Catalog, Draft, Label, Message};
use crate::ship::doorbell::{self, Ring};
use crate::ship::notify;
use crate::team::rules::boundary;
use crate::team::store::home::Home;
use crate::team::store::{TeamError, Teams};
use crate::team::{ORDER_KIND, Team};
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Handle, Party, Roster, Unit, UnitError, UnitId, authority};

/// A message as it was asked for, with names in place of units.
pub struct Request {
    /// Units and groups. If there are none, a reply goes to whoever is being answered.
    pub to: Vec<String>,
    pub from: Option<String>,
    pub draft: Draft,
    pub ring: bool,
}

/// What a send came to.
pub struct Sent {
    pub message: Message,
    /// The key had been used, so this is the earlier message and nobody was rung.
    pub duplicate: bool,
    pub rings: Vec<(Handle, Ring)>,
}

/// Stores a message for all its recipients or none, and then rings them.
pub fn send(roster: Roster, env: &CallerEnv, request: Request) -> Result<Sent, WorkflowError> {
    let Request { mut to, from, mut draft, ring } = request;
    let hub = roster.hub;
    let caller = roster.caller(env)?;
    let sender = sender(roster, &caller, env, from.as_deref())?;
    let actual = roster.accountable_caller(env)?.require_party().ok();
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
    let senders: Vec<&Party> = [&sender].into_iter().chain(actual.as_ref().filter(|_| claimed)).collect();
    let home = Home::of(hub)?;
    if home.is_some() && claimed {
        return Err(
            UnitError::from(authority::Refusal::Spawned("send under another name from a host")).into()
        );
    }
    let afar = home.as_ref().map(|home| home.units(Teams::of(roster))).transpose()?.unwrap_or_default();
    let (recipients, teams) = recipients(roster, &caller, env, &senders, &to, &afar)?;
    let team = recipients.iter().find_map(|unit| boundary::shared(&teams, &sender, &unit.party()));
    let sealed = draft.seal(sender, recipients.iter().map(Unit::party).collect())?;
    let message = Message { claimed, team: team.map(|team| team.id().to_string()), ..sealed };
    home.as_ref().map(|home| home.forward(hub, &message)).transpose()?;
    // On a host, the team's journal hears of it when it gets home.
    let journaled = team.filter(|_| home.is_none());
    if !journaled.map_or(Ok(false), |team| Teams::of(roster).post(team, &message))?
        && let Stored::Earlier(earlier) = outbox::store(hub, &message)?
    {
        return repeat(*earlier);
    }
    if message.requires_action && home.is_none() && message.to.iter().any(|party| party.id.is_council()) {
        let notice = format!("{}\n  fleet decide {} --answer TEXT\n", message.as_question(), message.id);
        notify::asked(roster, actual.as_ref().unwrap_or(&message.from), &notice);
    }
    // Borrowing a name buys no more rings.
    let ringer = actual.filter(|actual| !actual.id.is_council()).unwrap_or_else(|| message.from.clone());
    let rung =
        recipients.iter().filter(|unit| ring && unit.id != message.from.id && !unit.has_provably_ended());
    let rings = rung.map(|unit| (unit.handle.clone(), doorbell::ring(roster, unit, &ringer))).collect();
    Ok(Sent { message, duplicate: false, rings })
}

/// Mails `words` to a ship that no run dispatched. From the Council, that is announced to it as an order.
pub fn order(roster: Roster, env: &CallerEnv, ship: &Unit, words: String) -> Result<(), WorkflowError> {
    let sender = roster.accountable_caller(env)?.require_party()?;
    let thread = ship.spawned.as_ref().and_then(|spawned| Label::like(spawned.thread.as_ref()?));
    let draft = Draft { body: words, thread, ..Draft::default() };
    if !sender.id.is_council() {
        return send(roster, env, Request { to: vec![ship.id.to_string()], from: None, draft, ring: true })
            .map(drop);
    }
    let order = Draft { kind: Label::like(ORDER_KIND), ..draft }.seal(sender, vec![ship.party()])?;
    outbox::store(roster.hub, &order)?;
    if ship.has_provably_ended() {
        roster.hub.warn(format!("{0} is not running, so it gets this after `fleet resume {0}`", ship.handle));
    } else {
        doorbell::ring(roster, ship, &order.from);
    }
    Ok(())
}

fn sender(
    roster: Roster,
    caller: &Caller,
    env: &CallerEnv,
    from: Option<&str>,
) -> Result<Party, WorkflowError> {
    let Some(name) = from else {
        return match caller {
            // A script that forgot its `$LEGION_UNIT` must not speak with the Council's voice.
            Caller::Council if !env.at_terminal => Err(WorkflowError::NoSender),
            Caller::Stranger(None) => Err(WorkflowError::NoSender),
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

/// The units that `names` stand for, and the teams that they or the senders are in. `senders` has
/// the name that the mail goes under and, if that is only claimed, the caller's own. On a host, `afar`
/// are the units that are known and have no record there.
fn recipients(
    roster: Roster,
    caller: &Caller,
    env: &CallerEnv,
    senders: &[&Party],
    names: &[String],
    afar: &[Unit],
) -> Result<(Vec<Unit>, Vec<Team>), WorkflowError> {
    let mut found: Vec<(Unit, Option<&str>)> = Vec::new();
    for name in names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
        if !name.starts_with('@') {
            let known = afar.iter().find(|unit| unit.id.as_str() == name || unit.handle.matches(name));
            found.push((known.cloned().map_or_else(|| roster.resolve(name), Ok)?, None));
            continue;
        }
        let mut members = group(roster, caller, env, name)?;
        members.extend(afar.iter().filter(|unit| !unit.is_standing()).cloned());
        members.retain(|unit| {
            senders.first().is_none_or(|sender| unit.id != sender.id) && !unit.has_provably_ended()
        });
        if members.is_empty() {
            return Err(WorkflowError::EmptyGroup(name.to_owned()));
        }
        found.extend(members.into_iter().map(|unit| (unit, Some(name))));
    }
    let everyone: Vec<&UnitId> = senders
        .iter()
        .map(|party| &party.id)
        .chain(found.iter().map(|(unit, _)| &unit.id))
        .filter(|id| !id.is_council())
        .collect();
    let teams = if everyone.is_empty() { Vec::new() } else { Teams::of(roster).unfinished(&everyone)? };

    let (mut units, mut barred): (Vec<Unit>, _) = (Vec::new(), None);
    for (unit, group) in found {
        let party = unit.party();
        let allowed = if unit.is_standing() {
            Ok(())
        } else {
            senders.iter().try_for_each(|sender| boundary::may_mail(&teams, sender, &party))
        };
        match (allowed, group) {
            (Err(refusal), None) => return Err(TeamError::from(refusal).into()),
            (Err(refusal), Some(group)) => {
                roster.hub.warn(format!("{group} leaves out {}: {refusal}", unit.handle));
                barred = Some(refusal);
            }
            (Ok(()), _) if units.iter().any(|listed| listed.id == unit.id) => {}
            (Ok(()), _) => {
                // Team mail belongs to the seat, so it waits there for the next holder.
                let seated = senders
                    .iter()
                    .filter_map(|sender| boundary::shared(&teams, sender, &party))
                    .any(|team| team.seat_of(&unit.id).is_some());
                if seated {
                    roster.hub.ok_or_warn(roster.require_live(&unit));
                } else {
                    roster.require_live(&unit)?;
                }
                units.push(unit);
            }
        }
    }
    match barred {
        _ if !units.is_empty() => Ok((units, teams)),
        Some(refusal) => Err(TeamError::from(refusal).into()),
        None => Err(WorkflowError::NoRecipient),
    }
}

fn group(roster: Roster, caller: &Caller, env: &CallerEnv, name: &str) -> Result<Vec<Unit>, WorkflowError> {
    let sessions = || roster.current().map(|units| units.into_iter().filter(|unit| !unit.is_standing()));
    match name.to_lowercase().as_str() {
        "@all" => Ok(sessions()?.collect()),
        "@repo" => {
            let repository = match caller.unit().and_then(Unit::repository) {
                Some(own) => own.to_owned(),
                None => Checkout::require(&env.cwd)?.repository().to_owned(),
            };
            Ok(sessions()?.filter(|unit| unit.repository() == Some(&repository)).collect())
        }
        "@team" => {
            let team = TeamSession::open(roster, env, None)?.read()?;
            Ok(team.insiders().filter_map(|party| roster.get(&party.id).ok()?).collect())
        }
        _ => Err(WorkflowError::UnknownGroup(name.to_owned())),
    }
}
