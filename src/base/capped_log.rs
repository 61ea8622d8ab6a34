//! A log file that never grows past a limit, and keeps its end. Secrets in it are masked.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::secrets::Masker;

/// The first line of a log that has lost its start.
const NOTICE: &[u8] = b"[earlier output left out]\n";

/// Appends to a file. When that is full, its newer half takes its place, so a reader always finds
/// one whole file, and each byte is copied about once.
pub struct CappedLog {
    path: PathBuf,
    file: File,
    limit: usize,
    masker: Masker,
}

impl CappedLog {
    /// Opens or makes the log at `path`, which is to hold at most `limit` bytes.
    pub fn open(path: PathBuf, limit: usize) -> io::Result<Self> {
        let file = File::options().create(true).read(true).append(true).open(&path)?;
        Ok(Self { path, file, limit, masker: Masker::default() })
    }

    fn drop_older_half(&mut self, length: u64) -> io::Result<()> {
        let kept = length.min(self.limit as u64 / 2);
        let mut end = vec![0; kept as usize];
        self.file.read_exact_at(&mut end, length - kept)?;
        // The line that was cut goes too, unless it is a long part of what is left.
        let cut = end.iter().take(end.len() / 8).position(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let next = self.path.with_added_extension("tmp");
        std::fs::write(&next, [NOTICE, &end[cut..]].concat())?;
        std::fs::rename(&next, &self.path)?;
        self.file = File::options().read(true).append(true).open(&self.path)?;
        Ok(())
    }

    fn append(&mut self, masked: &[u8]) -> io::Result<()> {
        for bytes in masked.chunks(self.limit / 4) {
            let length = self.file.metadata()?.len();
            if length + bytes.len() as u64 > self.limit as u64 {
                self.drop_older_half(length)?;
            }
            self.file.write_all(bytes)?;
        }
        Ok(())
    }
}

impl Write for CappedLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let masked = self.masker.push(bytes);
        self.append(&masked).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for CappedLog {
    fn drop(&mut self) {
        let rest = self.masker.finish();
        // A full disk costs some of the log.
        let _ = self.append(&rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_limit_and_keeps_the_last_whole_lines() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let all: String = (0..2000).map(|n| format!("line {n}\n")).collect();
        for piece in [1, 70, all.len()] {
            let mut log = CappedLog::open(path.clone(), 1000).unwrap();
            for bytes in all.as_bytes().chunks(piece) {
                log.write_all(bytes).unwrap();
                assert!(path.metadata().unwrap().len() <= 1000);
            }
            let text = std::fs::read(&path).unwrap();
            let kept = text.strip_prefix(NOTICE).unwrap();
            assert!(kept.len() > 400 && kept.starts_with(b"line ") && all.as_bytes().ends_with(kept));
        }
    }
}
