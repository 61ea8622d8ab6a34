//! Storing a message, so that a sender killed at any instant stores all of it or none.
//!
//! With one recipient and no key, the link into the inbox is the only step that counts. Otherwise
//! there are several, so the file is first linked into `outbox/`, and whoever finds it there with
//! its sender's lock gone takes the remaining steps.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::inbox::{ids_in, read};
use super::{Catalog, Inbox, Label, Message, MessageId, State};
use crate::base::name;
use crate::hub::{Hub, HubError, durable, files, lock};
use crate::unit::UnitId;

/// What came of storing a message.
pub enum Stored {
    New,
    /// The sender has used this key before, for this message.
    Earlier(Box<Message>),
}

/// Once this returns, the message is on disk for every recipient. If it fails, for none.
pub fn store(hub: &Hub, message: &Message) -> Result<Stored, HubError> {
    hub.create()?;
    let staged = hub.stage(&durable::to_json(message)?)?;
    let attempt = || match (&message.to[..], &message.key) {
        ([only], None) => {
            Catalog::of(hub).enter(message, staged.path())?;
            staged.publish(&Inbox::of(hub, &only.id).path(State::Stored, &message.id)).map(|_| Stored::New)
        }
        _ => {
            staged.publish(&pending(hub, &message.id))?;
            complete(hub, message)
        }
    };
    attempt().inspect_err(|_| withdraw(hub, message))
}

/// Delivers a message that is on disk elsewhere, with no sync. Whoever keeps it must call
/// [`store_again`] after a crash.
pub fn copy(hub: &Hub, message: &Message) -> Result<(), HubError> {
    copy_to(hub, message, message.to.iter().map(|party| &party.id))
}

/// Copies `message` into the inboxes of `owners`.
pub fn copy_to<'u>(
    hub: &Hub,
    message: &Message,
    owners: impl IntoIterator<Item = &'u UnitId>,
) -> Result<(), HubError> {
    let staged = hub.stage_unsynced(&durable::to_json(message)?)?;
    Catalog::of(hub).enter(message, staged.path())?;
    let places = owners.into_iter().map(|owner| Inbox::of(hub, owner).path(State::Stored, &message.id));
    for place in places {
        durable::link(staged.path(), &place).map(drop)?;
    }
    Ok(())
}

/// Stores a message that may be stored already, for those who do not have it whole.
pub fn store_again(hub: &Hub, message: &Message) -> Result<(), HubError> {
    let mut lacking = false;
    for inbox in message.to.iter().map(|party| Inbox::of(hub, &party.id)) {
        lacking |= match inbox.load(&message.id, State::Stored) {
            Err(HubError::Damaged { .. }) => inbox.remove(&message.id).map(|_| true)?,
            held => held?.is_none(),
        };
    }
    if lacking {
        Catalog::of(hub).forget_if_unheld(message.clone())?;
        let staged = hub.stage(&durable::to_json(message)?)?;
        staged.publish(&pending(hub, &message.id))?;
        complete(hub, message)?;
    }
    Ok(())
}

/// The message that `sender` stored under `key`, once it is wholly delivered.
pub fn earlier(hub: &Hub, sender: &UnitId, key: &Label) -> Result<Option<Message>, HubError> {
    let path = key_path(hub, sender, key);
    let Some(message) = files::read_json::<Message>(&path)? else { return Ok(None) };
    if !resume(hub, &message.id, lock::BRIEF)? {
        return Err(HubError::Busy { path });
    }
    // Its sender may have failed meanwhile, and withdrawn it.
    files::read_json(&path)
}

/// Finishes the sends of processes that died.
pub fn recover(hub: &Hub) -> Result<(), HubError> {
    for id in ids_in(&hub.path("outbox"))? {
        hub.ok_or_warn(resume(hub, &id, Duration::ZERO));
    }
    Ok(())
}

/// Puts existing messages into `inbox` in the given states, with two syncs for the whole batch.
/// One that is there already only moves forward. Returns how many were new.
pub fn import(inbox: &Inbox, batch: &[(Message, State)]) -> Result<usize, HubError> {
    let hub = inbox.hub;
    inbox.create()?;
    let mut staged = Vec::new();
    for (message, state) in batch {
        match inbox.state(&message.id)? {
            None => staged.push((hub.stage_unsynced(&durable::to_json(message)?)?.close(), message, *state)),
            Some(here) if here < *state && *state == State::Acked => drop(inbox.ack(&message.id)?),
            Some(_) => {}
        }
    }
    if staged.is_empty() {
        return Ok(0);
    }
    hub.sync_everything()?;
    for (file, message, state) in &staged {
        Catalog::of(hub).enter(message, file)?;
        if let Some(key) = &message.key {
            durable::publish(file, &key_path(hub, &message.from.id, key))?;
        }
        durable::link(file, &inbox.path(*state, &message.id))?;
    }
    inbox.roll()?;
    hub.sync_everything()?;
    Ok(staged.len())
}

/// Frees the key of a message that is being discarded for its age.
pub fn forget_key(hub: &Hub, message: &Message) -> Result<(), HubError> {
    let Some(key) = &message.key else { return Ok(()) };
    let path = key_path(hub, &message.from.id, key);
    if holds(&path, message)? { files::remove(&path).map(drop) } else { Ok(()) }
}

/// Completes the send of `id` if it is pending. Returns false if its sender is still at it.
fn resume(hub: &Hub, id: &MessageId, patience: Duration) -> Result<bool, HubError> {
    let path = pending(hub, id);
    let Some(_lock) = lock::existing(&path, patience)? else { return Ok(!path.exists()) };
    read(&path, id)?.map(|message| complete(hub, &message)).transpose()?;
    Ok(true)
}

/// The steps after the link into `outbox/`. Each can be repeated. The caller holds the file's lock.
fn complete(hub: &Hub, message: &Message) -> Result<Stored, HubError> {
    let file = pending(hub, &message.id);
    if let Some(key) = &message.key {
        let path = key_path(hub, &message.from.id, key);
        while !durable::publish(&file, &path)? && !holds(&path, message)? {
            if let Some(winner) = earlier(hub, &message.from.id, key)? {
                files::remove(&file)?;
                return Ok(Stored::Earlier(Box::new(winner)));
            }
        }
    }
    Catalog::of(hub).enter(message, &file)?;
    for party in &message.to {
        let inbox = Inbox::of(hub, &party.id);
        if inbox.state(&message.id)?.is_none() {
            durable::publish(&file, &inbox.path(State::Stored, &message.id))?;
        }
    }
    files::remove(&file)?;
    Ok(Stored::New)
}

/// Undoes a send that is about to report failure, as far as the disk allows.
fn withdraw(hub: &Hub, message: &Message) {
    for party in &message.to {
        let _ = Inbox::of(hub, &party.id).remove(&message.id);
    }
    let _ = forget_key(hub, message);
    let _ = files::remove(&pending(hub, &message.id));
    let _ = Catalog::of(hub).forget_if_unheld(message.clone());
}

fn holds(path: &Path, message: &Message) -> Result<bool, HubError> {
    Ok(files::read_json::<Message>(path)?.is_some_and(|stored| stored.id == message.id))
}

fn pending(hub: &Hub, id: &MessageId) -> PathBuf {
    hub.path("outbox").join(id.file_name())
}

fn key_path(hub: &Hub, sender: &UnitId, key: &Label) -> PathBuf {
    hub.path("keys").join(name::digest(format!("{sender}/{key}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Leaves `message` as a sender does who is killed right after the link into the outbox.
    fn interrupt(hub: &Hub, message: &Message) {
        hub.stage(&durable::to_json(message).unwrap()).unwrap().publish(&pending(hub, &message.id)).unwrap();
    }

    fn state(hub: &Hub, owner: &str, message: &Message) -> Option<State> {
        Inbox::of(hub, &owner.parse().unwrap()).state(&message.id).unwrap()
    }

    #[test]
    fn recovery_reaches_the_remaining_recipients_and_repeats_for_none() {
        let (_dir, hub) = Hub::scratch();
        let message = Message::numbered(1, &["b", "c"]);
        interrupt(&hub, &message);
        import(&Inbox::of(&hub, &message.to[0].id), &[(message.clone(), State::Acked)]).unwrap();
        recover(&hub).unwrap();
        assert_eq!(state(&hub, "b", &message), Some(State::Acked));
        assert_eq!(state(&hub, "c", &message), Some(State::Stored));
        assert!(!pending(&hub, &message.id).exists());
    }

    #[test]
    fn an_interrupted_send_that_lost_its_key_is_discarded() {
        let (_dir, hub) = Hub::scratch();
        let keyed = |n| Message { key: Label::like("k"), ..Message::numbered(n, &["b"]) };
        interrupt(&hub, &keyed(1));
        store(&hub, &keyed(2)).unwrap();
        recover(&hub).unwrap();
        assert_eq!(state(&hub, "b", &keyed(1)), None);
        assert_eq!(state(&hub, "b", &keyed(2)), Some(State::Stored));
        assert!(!pending(&hub, &keyed(1).id).exists());
    }

    #[test]
    fn a_send_that_fails_for_one_recipient_is_withdrawn_from_all() {
        let (_dir, hub) = Hub::scratch();
        std::fs::write(hub.path("mail/c"), "in the way").unwrap();
        let message = Message { key: Label::like("k"), ..Message::numbered(1, &["b", "c"]) };
        assert!(store(&hub, &message).is_err());
        recover(&hub).unwrap();
        assert_eq!(state(&hub, "b", &message), None);
        assert_eq!(earlier(&hub, &message.from.id, message.key.as_ref().unwrap()).unwrap(), None);
    }
}
