//! Marking all of an inbox's new mail as shown, at a cost that a hook can bear.
//!
//! Each message takes a rename. So where there are many, their ids are written to `mail/<unit>/showing`,
//! and another process does the renames. A message in that list is not announced again.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use super::{Inbox, MessageId, State};
use crate::hub::lock::Lock;
use crate::hub::{HubError, durable, files};

/// How many are moved at once.
const FEW: usize = 256;

/// The messages that one call was the first to show.
#[derive(Default)]
pub struct Shown {
    pub ids: Vec<MessageId>,
    /// Whether [`Inbox::finish_showing`] has work to do, and nobody is doing it.
    pub is_unfinished: bool,
}

impl Inbox<'_> {
    /// Takes every message that has not been shown. Not synced: showing twice is harmless.
    pub fn show_new(&self) -> Result<Shown, HubError> {
        let mut ids = self.ids(State::Stored)?;
        if ids.is_empty() {
            return Ok(Shown::default());
        }
        let listed = self.showing();
        let known: HashSet<&str> = listed.lines().collect();
        ids.retain(|id| !known.contains(id.as_str()));
        if ids.len() <= FEW {
            // Whichever call moves a message is the one to show it, so one that will not move stops no other.
            ids.retain(|id| self.hub.ok_or_warn(self.mark_shown(id)) == Some(true));
            return Ok(Shown {
                ids,
                is_unfinished: !known.is_empty() && self.lock_showing(Duration::ZERO)?.is_some(),
            });
        }
        let Some(_held) = self.lock_showing(Duration::ZERO)? else { return Ok(Shown::default()) };
        // Another call may have taken them, or even moved them, since they were listed.
        if self.showing() != listed || !ids.last().is_some_and(|id| self.path(State::Stored, id).exists()) {
            return Ok(Shown::default());
        }
        let all = known.iter().copied().chain(ids.iter().map(MessageId::as_str));
        let text: String = all.flat_map(|id| [id, "\n"]).collect();
        self.hub.stage_unsynced(text.as_bytes())?.swap_with(&self.showing_file())?;
        Ok(Shown { ids, is_unfinished: true })
    }

    /// Moves the messages that [`Inbox::show_new`] has only listed.
    pub fn finish_showing(&self) -> Result<(), HubError> {
        let Some(_held) = self.lock_showing(Duration::from_secs(1))? else { return Ok(()) };
        for id in self.showing().lines().filter_map(|line| line.parse().ok()) {
            self.hub.ok_or_warn(self.mark_shown(&id));
        }
        files::remove(&self.showing_file())?;
        // Every hook lists `new`, and ext4 never shrinks a folder. It goes only once the moves out of it are on disk.
        durable::sync_dir(&self.dir_of(State::Shown))?;
        durable::renew_if_empty(&self.dir_of(State::Stored))
    }

    /// A list that cannot be read is empty.
    fn showing(&self) -> String {
        std::fs::read_to_string(self.showing_file()).unwrap_or_default()
    }

    fn showing_file(&self) -> PathBuf {
        self.dir_of(State::Stored).with_file_name("showing")
    }

    fn lock_showing(&self, patience: Duration) -> Result<Option<Lock>, HubError> {
        self.hub.try_lock(&format!("showing-{}", self.owner), patience)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::super::{Message, outbox};
    use super::*;
    use crate::hub::Hub;

    #[test]
    fn many_are_shown_once_whether_or_not_they_have_been_moved_yet() {
        let (_dir, hub) = Hub::scratch();
        let inbox = Inbox::of(&hub, &"b".parse().unwrap());
        let mut sent = 0;
        let mut show_after = |count: usize| {
            let batch = (sent..sent + count).map(|n| (Message::numbered(n, &["b"]), State::Stored));
            outbox::import(&inbox, &batch.collect::<Vec<_>>()).unwrap();
            sent += count;
            let shown = inbox.show_new().unwrap();
            (shown.ids.len(), shown.is_unfinished)
        };
        assert_eq!([300, 0, 2, 400].map(&mut show_after), [(300, true), (0, true), (2, true), (400, true)]);
        let inode = || inbox.dir_of(State::Stored).metadata().unwrap().ino();
        let grown = inode();
        inbox.finish_showing().unwrap();
        assert_ne!(inode(), grown);
        assert_eq!([0, 1].map(show_after), [(0, false), (1, false)]);
        assert_eq!(inbox.ids(State::Shown).unwrap().len(), 703);
    }
}
