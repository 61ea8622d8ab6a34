//! A cache file of numbered parts, each of which can be read and checked without the others.
//!
//! It begins with a row for each part: where that starts, its length and its checksum.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Hub, HubError};

const ROW: usize = size_of::<[u64; 3]>();

/// An open file of parts. It stays as it was, though another has been put in its place.
pub struct Parts {
    file: File,
    length: u64,
}

impl Parts {
    /// Replaces the file at `path`, with no sync.
    pub fn write(hub: &Hub, path: &Path, parts: &[Vec<u8>]) -> Result<(), HubError> {
        let mut start = parts.len() * ROW;
        let mut bytes = Vec::with_capacity(start + parts.iter().map(Vec::len).sum::<usize>());
        for (number, part) in parts.iter().enumerate() {
            let row = [start as u64, part.len() as u64, checksum(number, part)];
            bytes.extend(row.into_iter().flat_map(u64::to_le_bytes));
            start += part.len();
        }
        for part in parts.iter() {
            bytes.extend_from_slice(part);
        }
        hub.stage_unsynced(&bytes)?.swap_with(path)
    }

    /// `None` if there is no such file, or it cannot be read.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        Some(Self { length: file.metadata().ok()?.len(), file })
    }

    /// `None` unless it is as it was written.
    pub fn get(&self, number: usize) -> Option<Vec<u8>> {
        let row = self.bytes((number * ROW) as u64, ROW as u64)?;
        let [start, length, sum] = <[[u8; 8]; 3]>::try_from(row.as_chunks().0).ok()?.map(u64::from_le_bytes);
        self.bytes(start, length).filter(|part| checksum(number, part) == sum)
    }

    fn bytes(&self, start: u64, length: u64) -> Option<Vec<u8>> {
        start.checked_add(length).filter(|end| *end <= self.length)?;
        let mut bytes = vec![0; length.try_into().ok()?];
        self.file.read_exact_at(&mut bytes, start).ok()?;
        Some(bytes)
    }
}

fn checksum(number: usize, part: &[u8]) -> u64 {
    xxh3_64_with_seed(part, number as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_to_any_byte_costs_one_part_and_changes_none() {
        let (_dir, hub) = Hub::scratch();
        let (path, parts) = (hub.path("cache"), [b"first".to_vec(), b"second".to_vec(), b"third".to_vec()]);
        Parts::write(&hub, &path, &parts).unwrap();
        let whole = std::fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 0x81;
            std::fs::write(&path, damaged).unwrap();
            let file = Parts::open(&path).unwrap();
            let read: Vec<_> = (0..5).filter_map(|number| Some((number, file.get(number)?))).collect();
            assert_eq!(read.len(), 2, "byte {at}");
            assert!(read.iter().all(|(number, part)| *part == parts[*number]));
        }
    }
}
