//! Finding a message from outside its inboxes.
//!
//! ```text
//! index/messages/<end of id>/<id>   another name for the message's file
//! index/threads/<hash>/<id>         the same, for a message that joined a thread
//! ```
//!
//! A message that opens a thread has no entry there, since the thread's name is its id. Most mail
//! is never answered, and this spares it a directory.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::inbox::{expected, ids_in, read};
use super::{Inbox, Label, MailError, Message, MessageId, State};
use crate::base::name;
use crate::base::time::Time;
use crate::hub::folder::Folder;
use crate::hub::index::Set;
use crate::hub::{Hub, HubError, files};
use crate::unit::{Party, UnitId};

/// Finds messages by id or thread, in whichever inboxes they are.
pub struct Catalog<'h> {
    hub: &'h Hub,
    root: Folder<'h>,
    inboxes: BTreeMap<UnitId, Inbox<'h>>,
}

/// A message, and its state with each recipient that still has it.
pub struct Delivery {
    pub message: Message,
    pub states: Vec<(Party, State)>,
}

impl<'h> Catalog<'h> {
    /// The catalog of `hub`.
    pub fn of(hub: &'h Hub) -> Self {
        Self { hub, root: Folder::at(hub.root()), inboxes: BTreeMap::new() }
    }

    /// Enters `message`, whose content is in `file`. This comes before it is published.
    pub(super) fn enter(&self, message: &Message, file: &Path) -> Result<(), HubError> {
        for set in self.sets(message) {
            set.link(message.id.as_str(), file)?;
        }
        Ok(())
    }

    /// Drops the entries of a message that no inbox holds any more.
    pub fn forget_if_unheld(&mut self, message: Message) -> Result<(), HubError> {
        let Delivery { message, states } = self.delivery(message)?;
        if !states.is_empty() {
            return Ok(());
        }
        for set in self.sets(&message) {
            set.remove(message.id.as_str())?;
        }
        Ok(())
    }

    /// The message and its state for each recipient, if it is stored.
    pub fn get(&mut self, id: &MessageId) -> Result<Option<Delivery>, HubError> {
        self.entered_in(&self.id_set(id), id)
    }

    fn entered_in(&mut self, set: &Set, id: &MessageId) -> Result<Option<Delivery>, HubError> {
        let path = set.path(id.as_str());
        let Some(message) = expected(self.root.read_json(&path)?, &path, id)? else { return Ok(None) };
        // An entry alone may be all that an interrupted send left.
        Ok(Some(self.delivery(message)?).filter(|delivery| !delivery.states.is_empty()))
    }

    /// The message with an id that somebody gave.
    pub fn require(&mut self, id: &MessageId) -> Result<Delivery, MailError> {
        self.get(id)?.ok_or_else(|| MailError::Unknown(id.clone()))
    }

    /// Every side of a conversation, oldest first.
    pub fn thread(&mut self, thread: &Label) -> Result<Vec<Delivery>, HubError> {
        let (ids, set) = (self.thread_ids(thread)?, self.thread_set(thread));
        let mut found = Vec::with_capacity(ids.len());
        for id in &ids {
            let is_first = id.as_str() == thread.as_str();
            let delivery = if is_first { self.get(id) } else { self.entered_in(&set, id) };
            found.extend(
                self.hub.ok_or_warn(delivery).flatten().filter(|each| each.message.thread == *thread),
            );
        }
        Ok(found)
    }

    /// The ids that may be in `thread`, oldest first.
    pub(super) fn thread_ids(&self, thread: &Label) -> Result<Vec<MessageId>, HubError> {
        let mut ids: Vec<MessageId> = self.thread_set(thread).members()?;
        ids.extend(thread.as_str().parse());
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// The newest `limit` messages in any inbox that are `wanted`, oldest first, and whether there
    /// are more. Unlike the other reads, this may have to open every message.
    pub fn search(
        &mut self,
        limit: usize,
        wanted: impl Fn(&Message) -> bool,
    ) -> Result<(Vec<Delivery>, bool), HubError> {
        let inboxes = Inbox::all(self.hub)?;
        let mut places = BTreeMap::new();
        for inbox in &inboxes {
            places.extend(inbox.everything()?.into_iter().map(|(id, state)| (id, (inbox, state))));
        }
        let load =
            |(id, (inbox, state)): (&MessageId, &(&Inbox, State))| Some(inbox.load_or_warn(id, *state)?.0);
        let mut hits = places.iter().rev().filter_map(load).filter(wanted);
        let mut found =
            hits.by_ref().take(limit).map(|message| self.delivery(message)).collect::<Result<Vec<_>, _>>()?;
        found.reverse();
        Ok((found, hits.next().is_some()))
    }

    /// Enters stored messages again, and returns how many it read. With a `window`, it skips the
    /// shards that were last written longer than that before their inbox was.
    pub fn reindex(&self, window: Option<Duration>) -> Result<usize, HubError> {
        let mut count = 0;
        for inbox in Inbox::all(self.hub)? {
            inbox.reindex_archive()?;
            let directories = inbox.directories()?;
            let latest = directories.iter().filter_map(|dir| files::modified(dir)).max().unwrap_or_default();
            let settled = |dir: &Path| {
                window.zip(files::modified(dir)).is_some_and(|(window, at)| at.age(latest) > window)
            };
            for dir in directories.iter().filter(|dir| !settled(dir)) {
                for id in ids_in(dir)? {
                    let file = dir.join(id.file_name());
                    if let Some(message) = self.hub.ok_or_warn(read(&file, &id)).flatten() {
                        self.hub.ok_or_warn(self.enter(&message, &file));
                        count += 1;
                    }
                }
            }
        }
        Ok(count)
    }

    /// Removes entries that cannot be read, and those left by sends that never finished.
    pub fn prune(&mut self) -> Result<(), HubError> {
        // An entry this young may belong to a send that is about to publish.
        let settled =
            |path: &Path| files::modified(path).is_some_and(|at| at.age(Time::now()).as_secs() > 600);
        for index in ["messages", "threads"] {
            for name in self.hub.set(index).members::<String>()? {
                let set = self.hub.set(Path::new(index).join(name));
                for id in set.members::<MessageId>()? {
                    let path = set.path(id.as_str());
                    let useless = match read(&path, &id) {
                        Ok(Some(message)) => self.delivery(message)?.states.is_empty() && settled(&path),
                        Ok(None) | Err(HubError::Damaged { .. }) => true,
                        Err(other) => return Err(other),
                    };
                    if useless {
                        set.remove(id.as_str())?;
                    }
                }
                set.remove_if_empty();
            }
        }
        Ok(())
    }

    /// Whether the indexes lead to `message`.
    pub fn knows(&self, message: &Message) -> bool {
        self.sets(message).all(|set| matches!(read(&set.path(message.id.as_str()), &message.id), Ok(Some(_))))
    }

    fn delivery(&mut self, message: Message) -> Result<Delivery, HubError> {
        let mut states = Vec::with_capacity(message.to.len());
        for party in &message.to {
            let inbox =
                self.inboxes.entry(party.id.clone()).or_insert_with(|| Inbox::of(self.hub, &party.id));
            states.extend(inbox.state_below(&self.root, &message.id)?.map(|state| (party.clone(), state)));
        }
        Ok(Delivery { message, states })
    }

    fn sets(&self, message: &Message) -> impl Iterator<Item = Set> {
        let joined = message.thread != message.id.as_thread();
        std::iter::once(self.id_set(&message.id)).chain(joined.then(|| self.thread_set(&message.thread)))
    }

    fn id_set(&self, id: &MessageId) -> Set {
        let id = id.as_str();
        self.hub.set(format!("messages/{}", &id[id.len() - 2..]))
    }

    fn thread_set(&self, thread: &Label) -> Set {
        self.hub.set(format!("threads/{}", name::digest(thread.as_str())))
    }
}

impl Delivery {
    /// Whether `reader` has acked it or, if it is no recipient, all who are.
    pub fn is_read(&self, reader: Option<&UnitId>) -> bool {
        match self.states.iter().find(|(party, _)| Some(&party.id) == reader) {
            Some((_, state)) => *state == State::Acked,
            None => self.states.iter().all(|(_, state)| *state == State::Acked),
        }
    }
}
