//! One unit's mail.
//!
//! ```text
//! mail/<unit>/new/<id>.json               stored
//! mail/<unit>/shown/<id>.json             announced or read, and still unread until it is acked
//! mail/<unit>/acked/<id>.json             the most recently acked
//! mail/<unit>/archive/<shard>/<id>.json   the rest
//! ```
//!
//! A message only ever moves down this list, by one rename. So a reader that looks in this order
//! needs no lock and misses nothing.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::archive::Archive;
use super::{Message, MessageId};
use crate::base::name::{Word, words};
use crate::hub::folder::Folder;
use crate::hub::{Hub, HubError, IoContext, durable, files, lock};
use crate::unit::UnitId;

/// How many acked messages stay out of the archive: enough for a default page.
const RECENT: usize = 64;

words! {
    /// How far a message has got with one recipient.
    State { Stored = "stored", Shown = "shown", Acked = "acked" }
}

/// One unit's mail. The folder that holds a message is its state.
pub struct Inbox<'h> {
    pub(super) hub: &'h Hub,
    pub owner: UnitId,
    dir: PathBuf,
    /// Kept between lookups, as a long thread makes many.
    shards: RefCell<Vec<MessageId>>,
}

impl<'h> Inbox<'h> {
    /// The inbox of `owner`, which need not exist.
    pub fn of(hub: &'h Hub, owner: &UnitId) -> Self {
        let dir = hub.path("mail").join(owner.as_str());
        Self { hub, owner: owner.clone(), dir, shards: RefCell::default() }
    }

    /// Every inbox in the hub.
    pub fn all(hub: &'h Hub) -> Result<Vec<Self>, HubError> {
        let names = files::names(&hub.path("mail"))?;
        Ok(names.iter().filter_map(|name| Some(Self::of(hub, &name.parse().ok()?))).collect())
    }

    /// Makes the directories ahead of the first message, which then pays for no extra sync.
    pub fn create(&self) -> Result<(), HubError> {
        for state in State::ALL.iter() {
            durable::create_dirs(&self.dir_of(*state))?;
        }
        Ok(())
    }

    /// Removes it, with all its mail.
    pub fn erase(&self) -> Result<(), HubError> {
        files::remove_tree(&self.dir)
    }

    /// The folder of the messages in that state.
    pub fn dir_of(&self, state: State) -> PathBuf {
        self.dir.join(match state {
            State::Stored => "new",
            State::Shown => "shown",
            State::Acked => "acked",
        })
    }

    /// Where a message is while it is in that state.
    pub fn path(&self, state: State, id: &MessageId) -> PathBuf {
        self.dir_of(state).join(id.file_name())
    }

    /// The ids in `state`, leaving out the archive, in no order.
    pub fn ids(&self, state: State) -> Result<Vec<MessageId>, HubError> {
        let dir = self.dir_of(state);
        let parse = |name: &String| {
            let id = MessageId::from_file_name(name);
            if id.is_none() && !name.starts_with('.') {
                self.hub.warn(HubError::damaged(&dir.join(name), "its name is not a message id"));
            }
            id
        };
        Ok(files::names(&dir)?.iter().filter_map(parse).collect())
    }

    /// The ids in any of `states`, leaving out the archive, oldest first.
    pub fn sorted_ids(&self, states: &[State]) -> Result<Vec<(MessageId, State)>, HubError> {
        let mut found = Vec::new();
        for state in states {
            found.extend(self.ids(*state)?.into_iter().map(|id| (id, *state)));
        }
        found.sort();
        found.dedup_by(|a, b| a.0 == b.0);
        Ok(found)
    }

    /// Oldest first.
    pub fn unread(&self) -> Result<Vec<(MessageId, State)>, HubError> {
        self.sorted_ids(&[State::Stored, State::Shown])
    }

    /// Where the message stands, if this inbox has it.
    pub fn state(&self, id: &MessageId) -> Result<Option<State>, HubError> {
        self.find(id, State::Stored, |path, state| {
            Ok(path.symlink_metadata().if_present("read", path)?.map(|_| state))
        })
    }

    /// The state of a message, as one of many lookups below `root`.
    pub(super) fn state_below(&self, root: &Folder, id: &MessageId) -> Result<Option<State>, HubError> {
        self.find(id, State::Stored, |path, state| Ok(root.has(path)?.then_some(state)))
    }

    /// Reads a message that is known to have got at least as far as `from`.
    pub fn load(&self, id: &MessageId, from: State) -> Result<Option<(Message, State)>, HubError> {
        self.find(id, from, |path, state| Ok(read(path, id)?.map(|message| (message, state))))
    }

    /// Returns whether this call was the one to show it. Not synced: showing twice is harmless.
    pub fn mark_shown(&self, id: &MessageId) -> Result<bool, HubError> {
        self.advance(id, State::Stored, State::Shown)
    }

    /// Returns whether this call was the one to ack it.
    pub fn ack(&self, id: &MessageId) -> Result<bool, HubError> {
        Ok(self.ack_all(std::slice::from_ref(id))?.is_empty())
    }

    /// Acks each, with one sync for all. Returns those that another call had acked.
    pub fn ack_all(&self, ids: &[MessageId]) -> Result<Vec<MessageId>, HubError> {
        let mut late = Vec::new();
        for id in ids {
            if !(self.advance(id, State::Stored, State::Acked)?
                || self.advance(id, State::Shown, State::Acked)?)
            {
                late.push(id.clone());
            }
        }
        if late.len() < ids.len() {
            durable::sync_dir(&self.dir_of(State::Acked))?;
            self.hub.ok_or_warn(self.roll());
        }
        Ok(late)
    }

    /// Returns whether the message was there.
    pub fn remove(&self, id: &MessageId) -> Result<bool, HubError> {
        let remove = |path: &Path, _| Ok(files::remove(path)?.then_some(()));
        Ok(self.find(id, State::Stored, remove)?.is_some())
    }

    /// Archives all but the newest acked messages, once there are enough to be worth it.
    pub fn roll(&self) -> Result<(), HubError> {
        if self.ids(State::Acked)?.len() < 2 * RECENT {
            return Ok(());
        }
        let Some(_lock) = self.hub.try_lock(&self.archive_lock(), Duration::ZERO)? else { return Ok(()) };
        let mut ids = self.ids(State::Acked)?;
        ids.sort();
        ids.truncate(ids.len().saturating_sub(RECENT));
        self.archive().take(&self.dir_of(State::Acked), &ids)
    }

    /// Every id, the archive included, oldest first.
    pub fn everything(&self) -> Result<Vec<(MessageId, State)>, HubError> {
        let mut found = self.sorted_ids(State::ALL)?;
        let archive = self.archive();
        for shard in archive.shards()? {
            found.extend(ids_in(&archive.shard_dir(&shard))?.into_iter().map(|id| (id, State::Acked)));
        }
        found.sort();
        found.dedup_by(|a, b| a.0 == b.0);
        Ok(found)
    }

    /// As [`Inbox::load`], where a damaged file is named in a warning and passed over.
    pub fn load_or_warn(&self, id: &MessageId, from: State) -> Option<(Message, State)> {
        self.hub.ok_or_warn(self.load(id, from))?
    }

    /// Every directory that holds messages, in the order in which they move.
    pub(super) fn directories(&self) -> Result<Vec<PathBuf>, HubError> {
        let archive = self.archive();
        let shards = archive.shards()?.into_iter().map(|shard| archive.shard_dir(&shard));
        Ok(State::ALL.iter().map(|state| self.dir_of(*state)).chain(shards).collect())
    }

    pub(super) fn reindex_archive(&self) -> Result<(), HubError> {
        let _lock = self.hub.lock(&self.archive_lock(), lock::BRIEF)?;
        self.archive().reindex()
    }

    pub(super) fn archive(&self) -> Archive {
        Archive { dir: self.dir.join("archive") }
    }

    fn archive_lock(&self) -> String {
        format!("archive-{}", self.owner)
    }

    fn advance(&self, id: &MessageId, from: State, to: State) -> Result<bool, HubError> {
        durable::create_dirs(&self.dir_of(to))?;
        files::rename(&self.path(from, id), &self.path(to, id))
    }

    /// Tries `visit` on each place where `id` could be, from `from` onward, until it answers.
    fn find<T>(
        &self,
        id: &MessageId,
        from: State,
        visit: impl Fn(&Path, State) -> Result<Option<T>, HubError>,
    ) -> Result<Option<T>, HubError> {
        let (archive, mut shards) = (self.archive(), self.shards.borrow_mut());
        let in_archive = |shards: &[MessageId]| {
            archive.place(shards, id).map_or(Ok(None), |path| visit(&path, State::Acked))
        };
        // The shards are known once one message has been found there, and then the next is likely to be.
        if let Some(found) = in_archive(&shards)? {
            return Ok(Some(found));
        }
        for state in State::ALL.iter().filter(|state| **state >= from) {
            if let Some(found) = visit(&self.path(*state, id), *state)? {
                return Ok(Some(found));
            }
        }
        if !archive.may_reach(id) {
            return Ok(None);
        }
        *shards = archive.shards()?;
        in_archive(&shards)
    }
}

/// The ids of the messages in `dir`, in no order.
pub(super) fn ids_in(dir: &Path) -> Result<Vec<MessageId>, HubError> {
    Ok(files::names(dir)?.iter().filter_map(|name| MessageId::from_file_name(name)).collect())
}

/// Reads the file of message `id`.
pub(super) fn read(path: &Path, id: &MessageId) -> Result<Option<Message>, HubError> {
    expected(files::read_json(path)?, path, id)
}

/// What was `found` at `path`, which is damaged unless it is message `id`.
pub(super) fn expected(
    found: Option<Message>,
    path: &Path,
    id: &MessageId,
) -> Result<Option<Message>, HubError> {
    match found {
        Some(message) if message.id != *id => {
            Err(HubError::damaged(path, format!("it holds message {}", message.id)))
        }
        found => Ok(found),
    }
}
