//! Append-only records, one JSON line each.
//!
//! A line counts once its line feed is on disk. A last line without one is what a killed writer
//! leaves: readers pass over it and the next writer cuts it off.

use crate::base::fault;
use std::fs::{self, File};
use std::io::Write;
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lock::Lock;
use super::{HubError, IoContext, durable};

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

    /// Every whole line, in order. A damaged one is an error that gives its number.
    pub fn read(&self) -> Result<Vec<Result<T, HubError>>, HubError>
    where
        T: DeserializeOwned,
    {
        let bytes = fs::read(&self.path).if_present("read", &self.path)?.unwrap_or_default();
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').zip(1..);
        let whole = lines.filter(|(line, _)| line.ends_with(b"\n") && !line.trim_ascii().is_empty());
        let parse = |(line, number): (&[u8], usize)| {
            serde_json::from_slice(line).map_err(|cause| {
                let cause = cause.to_string().replace("line 1 ", "");
                HubError::damaged(&self.path, format!("line {number}: {cause}"))
            })
        };
        Ok(whole.map(parse).collect())
    }

    /// Adds `entry` durably. Writers of one journal hold one lock between them.
    pub fn append(&self, entry: &T, _writers: &Lock) -> Result<(), HubError>
    where
        T: Serialize,
    {
        let line = durable::to_json(entry)?;
        let dir = durable::parent(&self.path);
        durable::create_dirs(dir)?;
        let open = File::options().create(true).read(true).append(true).open(&self.path);
        let mut file = open.at("write", &self.path)?;
        let length = self.cut_torn_line(&file).at("repair", &self.path)?;
        let mut write = || {
            fault::point("journal-write")?;
            file.write_all(&line)?;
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
    fn damage_elsewhere_is_named_by_file_and_line() {
        let (_dir, hub) = Hub::scratch();
        fs::write(hub.path("j"), "1\n{\n3\n").unwrap();
        let lines = Journal::<u32>::at(hub.path("j")).read().unwrap();
        let error = lines[1].as_ref().unwrap_err().to_string();
        assert!(error.contains("/j is damaged: line 2"), "{error}");
        assert_eq!(*lines[2].as_ref().unwrap(), 3);
    }
}
