//! Reading mail on behalf of a caller, who may see some of it and not the rest.

use super::WorkflowError;
use crate::hub::HubError;
use crate::hub::lock::{self, Lock};
use crate::mail::listing::Sender;
use crate::mail::{Catalog, Delivery, Inbox, Label, MailError, Message, MessageId, State};
use crate::team::Refusal;
use crate::team::store::TeamError;
use crate::unit::caller::{Caller, CallerEnv};
use crate::unit::{Roster, Unit, UnitError, UnitId, authority};

/// An inbox that the caller has been found entitled to.
pub struct Mailbox<'h> {
    roster: Roster<'h>,
    pub owner: Unit,
    pub inbox: Inbox<'h>,
}

impl<'h> Mailbox<'h> {
    /// The inbox of `owner`, or the caller's own.
    pub fn open(roster: Roster<'h>, env: &CallerEnv, owner: Option<&str>) -> Result<Self, UnitError> {
        let named = match (owner, roster.caller(env)?) {
            (Some(name), _) => roster.resolve(name)?,
            (None, Caller::Council) => Unit::council(),
            (None, caller) => caller.require_unit()?.clone(),
        };
        // Changing one's variables must not be a way into a standing inbox, or a fellow worker's.
        if owner.is_some() || named.is_standing() || named.spawned.is_some() {
            authority::may_read(&roster.accountable_caller(env)?, &named)?;
        }
        Ok(Self { roster, inbox: Inbox::of(roster.hub, &named.id), owner: named })
    }

    /// The message, if it is in this inbox.
    pub fn require(&self, id: &MessageId) -> Result<(Message, State), MailError> {
        self.inbox.load(id, State::Stored)?.ok_or_else(|| self.absent(id))
    }

    /// Acks all of `ids`, having checked that all are here. Returns those that were acked already.
    pub fn ack(&self, ids: &[MessageId]) -> Result<Vec<MessageId>, MailError> {
        for id in ids {
            self.inbox.state(id)?.ok_or_else(|| self.absent(id))?;
        }
        Ok(self.inbox.ack_all(ids)?)
    }

    /// The right to hand over and ack the message `id`, unless another waiter has done so.
    pub fn reserve(&self, id: &MessageId) -> Result<Option<Lock>, HubError> {
        let held = self.roster.hub.lock(&format!("await-{}", self.owner.id), lock::BRIEF)?;
        Ok(self.inbox.state(id)?.is_some_and(|state| state != State::Acked).then_some(held))
    }

    /// Removes this inbox's copy, even a damaged one. Other recipients keep theirs.
    pub fn delete(&self, id: &MessageId) -> Result<(), WorkflowError> {
        let message = self.inbox.load(id, State::Stored).ok().flatten();
        if let Some(team) = message.as_ref().and_then(|(message, _)| message.team.as_ref()) {
            return Err(
                TeamError::from(Refusal::MailKept { message: id.clone(), team: team.to_string() }).into()
            );
        }
        if !self.inbox.remove(id)? {
            return Err(self.absent(id).into());
        }
        message.map(|(message, _)| Catalog::of(self.roster.hub).forget_if_unheld(message)).transpose()?;
        Ok(())
    }

    fn absent(&self, id: &MessageId) -> MailError {
        MailError::NotInInbox { id: id.clone(), owner: self.owner.handle.clone() }
    }
}

/// Whose mail a caller may look up across inboxes: a spawned unit its own and that of the inboxes
/// it was given, and anyone else all of it.
pub struct Reader<'h> {
    roster: Roster<'h>,
    pub id: Option<UnitId>,
    limited_to: Option<Vec<UnitId>>,
}

impl<'h> Reader<'h> {
    /// What the caller may read.
    pub fn of(roster: Roster<'h>, env: &CallerEnv) -> Result<Self, UnitError> {
        let caller = roster.accountable_caller(env)?;
        let limits =
            |unit: &Unit| Some([&unit.spawned.as_ref()?.grants[..], std::slice::from_ref(&unit.id)].concat());
        Ok(Self {
            roster,
            id: caller.require_party().ok().map(|party| party.id),
            limited_to: caller.unit().and_then(limits),
        })
    }

    /// The message, if it is the caller's to see.
    pub fn message(&self, id: &MessageId) -> Result<Delivery, MailError> {
        let delivery = Catalog::of(self.roster.hub).require(id)?;
        if self.sees(&delivery.message) { Ok(delivery) } else { Err(MailError::Unknown(id.clone())) }
    }

    /// The thread called `name`, or the one that holds the message with that id.
    pub fn thread(&self, name: &Label) -> Result<Vec<Delivery>, WorkflowError> {
        let mut catalog = Catalog::of(self.roster.hub);
        let mut found = catalog.thread(name)?;
        if let (true, Ok(id)) = (found.is_empty(), name.as_str().parse())
            && let Some(member) = catalog.get(&id)?
        {
            found = catalog.thread(&member.message.thread)?;
        }
        found.retain(|delivery| self.sees(&delivery.message));
        if found.is_empty() { Err(WorkflowError::UnknownThread(name.clone())) } else { Ok(found) }
    }

    /// Messages with `text` in their subject or body, in any letter case, and whether there are more.
    pub fn search(&self, text: &str, limit: usize) -> Result<(Vec<Delivery>, bool), WorkflowError> {
        let text = text.to_lowercase();
        let holds = |message: &Message| {
            message.subject.iter().chain([&message.body]).any(|part| part.to_lowercase().contains(&text))
        };
        Ok(Catalog::of(self.roster.hub).search(limit, |message| self.sees(message) && holds(message))?)
    }

    fn sees(&self, message: &Message) -> bool {
        self.limited_to.as_ref().is_none_or(|ids| ids.iter().any(|id| message.involves(id)))
    }
}

/// Whom `--from NAME` means: perhaps a sender that never registered, or has not yet.
pub fn sender(roster: Roster, name: &str) -> Result<Sender, UnitError> {
    let unit = match roster.resolve(name) {
        unknown @ Err(UnitError::Unknown { .. }) => roster.hub.ok_or_warn(unknown),
        found => Some(found?),
    };
    let vacant = unit.as_ref().is_none_or(Unit::has_provably_ended);
    Ok(Sender { id: unit.map(|unit| unit.id), handle: vacant.then(|| name.to_owned()) })
}
