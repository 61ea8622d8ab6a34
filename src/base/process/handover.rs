//! Giving an environment to a process that another program starts for us.
//!
//! It holds keys, so it may be neither on a command line, which every user can read, nor in a file,
//! which a crash would leave behind. It goes through a named pipe, as `NAME=value` entries that each
//! end in a NUL, and then one more NUL to show that nothing is missing.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use tempfile::TempPath;

/// A process's variables, which need not be text.
pub type Environment = Vec<(OsString, OsString)>;

/// The giver's end. The pipe goes when this is dropped.
pub struct Handover {
    path: TempPath,
    pipe: File,
}

impl Handover {
    /// Makes a pipe that only this user can open.
    pub fn new() -> io::Result<Self> {
        let private = nix::sys::stat::Mode::S_IRUSR | nix::sys::stat::Mode::S_IWUSR;
        let make = |path: &Path| Ok(nix::unistd::mkfifo(path, private)?);
        let path = tempfile::Builder::new().prefix("legion-").rand_bytes(16).make(make)?.into_temp_path();
        // With the writing end open from the start, a taker that finds no writer knows that we died.
        // That end can be opened only while there is a reader.
        let _reader = open(&path, OFlags::RDONLY)?;
        Ok(Self { pipe: open(&path, OFlags::WRONLY)?, path })
    }

    /// What the taker passes to [`take`].
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the taker has opened the pipe, which it shows by removing the name.
    pub fn is_awaited(&self) -> bool {
        !self.path.exists()
    }

    /// Sends `environment`. This fails unless a taker [awaits](Self::is_awaited) it.
    pub fn give(mut self, environment: &[(OsString, OsString)]) -> io::Result<()> {
        let entries =
            environment.iter().flat_map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"]);
        self.pipe.write_all(&entries.chain([&b"\0"[..]]).collect::<Vec<_>>().concat())
    }
}

/// Receives the environment that is given at `path`. It fails, and does not hang, if the giver has died.
pub fn take(path: &Path) -> io::Result<Environment> {
    let mut pipe = open(path, OFlags::RDONLY)?;
    std::fs::remove_file(path)?;
    let mut bytes = Vec::new();
    pipe.read_to_end(&mut bytes)?;
    if bytes != b"\0" && !bytes.ends_with(b"\0\0") {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let variable = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=')?);
        Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
    };
    Ok(bytes.split(|byte| *byte == 0).filter_map(variable).collect())
}

/// Opens one end without waiting for the other. Reads and writes then wait as usual.
fn open(path: &Path, access: OFlags) -> io::Result<File> {
    let end = rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    rustix::fs::fcntl_setfl(&end, OFlags::empty())?;
    Ok(end.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn awaited() -> (Handover, std::thread::JoinHandle<io::Result<Environment>>) {
        let handover = Handover::new().unwrap();
        let path = handover.path().to_owned();
        let taker = std::thread::spawn(move || take(&path));
        while !handover.is_awaited() {
            std::thread::yield_now();
        }
        (handover, taker)
    }

    #[test]
    fn any_bytes_arrive_and_more_than_a_pipe_holds() {
        let values = [&b""[..], b"a=b\n\xff", &[b'x'; 200_000]];
        let given = values.map(|value| (OsString::from("NAME"), OsStr::from_bytes(value).to_owned()));
        let (handover, taker) = awaited();
        handover.give(&given).unwrap();
        assert_eq!(taker.join().unwrap().unwrap(), given);
    }

    #[test]
    fn a_giver_that_dies_half_way_is_an_error() {
        let (mut handover, taker) = awaited();
        handover.pipe.write_all(b"NAME=value\0").unwrap();
        drop(handover);
        assert!(taker.join().unwrap().is_err());
    }
}
