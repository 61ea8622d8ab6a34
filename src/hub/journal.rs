//! Append-only records, one JSON line each.
//!
//! A line counts once its line feed is on disk. A last line without one is what a killed writer
//! leaves: readers pass over it and the next writer cuts it off.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::lock::Lock;
use super::{HubError, IoContext, durable};
use crate::base::fault;

/// How many of the bytes before a [`Position`] are looked at again, to see that it still holds.
const WITNESS: usize = 4 << 10;

/// How far a journal has been read. The default is its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub bytes: u64,
    pub entries: usize,
    /// The entries, and the blank lines.
    lines: usize,
    witness: Option<u64>,
}

/// An append-only file, with one entry of JSON on each line.
pub struct Journal<T> {
    path: PathBuf,
    entry: PhantomData<T>,
}

impl<T> Journal<T> {
    /// The journal at `path`, which need not exist.
    pub fn at(path: PathBuf) -> Self {
        Self { path, entry: PhantomData }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size in bytes.
    pub fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |about| about.len())
    }

    /// Every whole line, in order. A damaged one is an error that gives its number.
    pub fn read(&self) -> Result<Vec<Result<T, HubError>>, HubError>
    where
        T: DeserializeOwned,
    {
        Ok(self.read_on(&mut Position::default())?.unwrap_or_default())
    }

    /// The whole lines after `position`, which is moved past them. `None` if what comes just before it
    /// is no longer what was read, as when the file has been cut short or replaced.
    pub fn read_on(&self, position: &mut Position) -> Result<Option<Vec<Result<T, HubError>>>, HubError>
    where
        T: DeserializeOwned,
    {
        let (known, mut bytes) = (position.bytes.min(WITNESS as u64), Vec::new());
        if let Some(mut file) = File::open(&self.path).if_present("read", &self.path)? {
            let sought = file.seek(SeekFrom::Start(position.bytes - known));
            sought.and_then(|_| file.read_to_end(&mut bytes)).at("read", &self.path)?;
        }
        let halves = bytes.split_at_checked(known as usize);
        let Some((old, new)) = halves.filter(|(old, _)| witness(old) == position.witness) else {
            return Ok(None);
        };
        let (mut entries, mut start) = (Vec::new(), 0);
        for end in memchr::memchr_iter(b'\n', new) {
            position.lines += 1;
            let line = &new[std::mem::replace(&mut start, end + 1)..=end];
            if !line.trim_ascii().is_empty() {
                entries.push(self.parse(line, position.lines));
            }
        }
        position.entries += entries.len();
        position.bytes += start as u64;
        position.witness = witness(&bytes[..old.len() + start]);
        Ok(Some(entries))
    }

    fn parse(&self, line: &[u8], number: usize) -> Result<T, HubError>
    where
        T: DeserializeOwned,
    {
        serde_json::from_slice(line).map_err(|cause| {
            let cause = cause.to_string().replace("line 1 ", "");
            HubError::damaged(&self.path, format!("line {number}: {cause}"))
        })
    }

    /// Adds `entry` durably. Writers of one journal hold one lock between them.
    pub fn append(&self, entry: &T, writers: &Lock) -> Result<(), HubError>
    where
        T: Serialize,
    {
        self.append_line(&durable::to_json(entry)?, writers)
    }

    /// As [`Journal::append`], for an entry whose writer has masked all that may be.
    pub fn append_verbatim(&self, entry: &T, writers: &Lock) -> Result<(), HubError>
    where
        T: Serialize,
    {
        self.append_line(&durable::to_json_verbatim(entry)?, writers)
    }

    fn append_line(&self, line: &[u8], _writers: &Lock) -> Result<(), HubError> {
        let dir = durable::parent(&self.path);
        durable::create_dirs(dir)?;
        let open = File::options().create(true).read(true).append(true).open(&self.path);
        let mut file = open.at("write", &self.path)?;
        let length = self.cut_torn_line(&file).at("repair", &self.path)?;
        let mut write = || {
            fault::point("journal-write")?;
            file.write_all(line)?;
            fault::point("journal-sync")?;
            file.sync_data()
        };
        if let Err(error) = write() {
            // A line whose writer reports failure must not count.
            let _ = file.set_len(length);
            return Err(error).at("write", &self.path);
        }
        if length == 0 { durable::sync_dir(dir) } else { Ok(()) }
    }

    /// Returns the length that remains.
    fn cut_torn_line(&self, file: &File) -> std::io::Result<u64> {
        let length = file.metadata()?.len();
        let mut last = [b'\n'];
        if let Some(offset) = length.checked_sub(1) {
            file.read_exact_at(&mut last, offset)?;
        }
        if last == *b"\n" {
            return Ok(length);
        }
        let whole = fs::read(&self.path)?.iter().rposition(|byte| *byte == b'\n');
        let whole = whole.map_or(0, |at| at as u64 + 1);
        file.set_len(whole)?;
        Ok(whole)
    }
}

/// The checksum of the end of `read`.
fn witness(read: &[u8]) -> Option<u64> {
    (!read.is_empty()).then(|| xxh3_64(&read[read.len().saturating_sub(WITNESS)..]))
}

#[cfg(test)]
mod tests {
    use super::super::{Hub, lock};
    use super::*;

    fn entries(journal: &Journal<u32>) -> Vec<u32> {
        journal.read().unwrap().into_iter().map(Result::unwrap).collect()
    }

    #[test]
    fn a_torn_last_line_is_dropped_and_does_not_spoil_the_next() {
        let (_dir, hub) = Hub::scratch();
        fs::write(hub.path("j"), "1\n2").unwrap();
        let journal = Journal::at(hub.path("j"));
        assert_eq!(entries(&journal), [1]);
        journal.append(&3, &hub.lock("j", lock::BRIEF).unwrap()).unwrap();
        assert_eq!(entries(&journal), [1, 3]);
    }

    #[test]
    fn reading_on_gives_only_new_lines_and_notices_another_past() {
        let (_dir, hub) = Hub::scratch();
        let (journal, mut position) = (Journal::<u32>::at(hub.path("j")), Position::default());
        let mut after = |text: &str| {
            fs::write(hub.path("j"), text).unwrap();
            let new = journal.read_on(&mut position).unwrap()?;
            Some(new.into_iter().map(Result::unwrap).collect::<Vec<_>>())
        };
        assert_eq!(after("1\n\n2"), Some(vec![1]));
        assert_eq!(after("1\n\n23\n4\n"), Some(vec![23, 4]));
        assert_eq!(after("1\n\n23\n4\n"), Some(vec![]));
        assert_eq!(after("1\n\n23\n"), None);
        assert_eq!(after("1\n\n23\n5\n6\n"), None);
    }

    #[test]
    fn damage_elsewhere_is_named_by_file_and_line() {
        let (_dir, hub) = Hub::scratch();
        fs::write(hub.path("j"), "1\n{\n3\n").unwrap();
        let lines = Journal::<u32>::at(hub.path("j")).read().unwrap();
        let error = lines[1].as_ref().unwrap_err().to_string();
        assert!(error.contains("/j is damaged: line 2"), "{error}");
        assert_eq!(*lines[2].as_ref().unwrap(), 3);
    }
}
