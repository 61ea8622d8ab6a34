//! Acked mail that is no longer recent, in shards of a fixed count.
//!
//! A shard is named for the first id it was given, and holds every id from there up to the next
//! shard's name; the first shard also holds all that are older. A new shard is opened only for an
//! id above every archived one, so a message never changes shard.

use std::path::PathBuf;

use super::MessageId;
use super::inbox::ids_in;
use crate::hub::index::Pointer;
use crate::hub::{HubError, durable, files};

const SHARD: usize = 1000;

pub(super) struct Archive {
    pub dir: PathBuf,
}

impl Archive {
    /// The shards' names, in order.
    pub fn shards(&self) -> Result<Vec<MessageId>, HubError> {
        let mut shards: Vec<MessageId> =
            files::names(&self.dir)?.iter().filter_map(|name| name.parse().ok()).collect();
        shards.sort();
        Ok(shards)
    }

    pub fn shard_dir(&self, shard: &MessageId) -> PathBuf {
        self.dir.join(shard.as_str())
    }

    /// Where `id` is if it is archived at all.
    pub fn place(&self, shards: &[MessageId], id: &MessageId) -> Option<PathBuf> {
        let shard = shards.get(shards.partition_point(|shard| shard <= id).saturating_sub(1))?;
        Some(files::joined([self.dir.as_ref(), shard.as_str().as_ref(), id.file_name().as_ref()]))
    }

    /// Whether the archive may hold `id` or anything newer, answered without listing it.
    pub fn may_reach(&self, id: &MessageId) -> bool {
        self.newest().get::<MessageId>().map_or_else(|| self.dir.exists(), |newest| newest >= *id)
    }

    /// Moves in the files of `ids`, which are sorted, from `source`. One process at a time.
    pub fn take(&self, source: &std::path::Path, ids: &[MessageId]) -> Result<(), HubError> {
        let mut shards = self.shards()?;
        let (mut count, mut top) = self.last_shard(&shards)?;
        if let Some(newest) = ids.last().max(top.as_ref()) {
            self.newest().put(newest.as_str())?;
        }
        for id in ids {
            let above_all = top.as_ref().is_none_or(|top| id > top);
            if shards.is_empty() || (above_all && count >= SHARD) {
                durable::create_dirs(&self.shard_dir(id))?;
                shards.push(id.clone());
                count = 0;
            }
            if above_all {
                top = Some(id.clone());
            }
            count += usize::from(shards.len() == 1 || shards.last().is_some_and(|last| last <= id));
            if let Some(place) = self.place(&shards, id) {
                files::rename(&source.join(id.file_name()), &place)?;
            }
        }
        Ok(())
    }

    /// Writes the marker of the newest id again from the files.
    pub fn reindex(&self) -> Result<(), HubError> {
        let (_, top) = self.last_shard(&self.shards()?)?;
        top.map_or(Ok(()), |top| self.newest().put(top.as_str()))
    }

    /// How many messages the last shard holds, and an id that none archived is above.
    fn last_shard(&self, shards: &[MessageId]) -> Result<(usize, Option<MessageId>), HubError> {
        let Some(last) = shards.last() else { return Ok((0, None)) };
        let ids = ids_in(&self.shard_dir(last))?;
        Ok((ids.len(), ids.into_iter().chain([last.clone()]).max()))
    }

    fn newest(&self) -> Pointer {
        Pointer::at(self.dir.join("newest"))
    }
}
