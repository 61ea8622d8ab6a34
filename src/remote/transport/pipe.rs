//! Frames over a pair of streams: one line of JSON each, and an empty line now and then as a sign of life.
//!
//! It is all text, as what carries it may be a terminal. A thread reads and another writes, so that neither
//! end ever waits for the other, and a dead link holds up nothing else.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::host::HostError;

const BEAT: Duration = Duration::from_secs(2);
/// How much of a file goes in one frame.
const CHUNK: u64 = 96 << 10;
/// A longer line is cut here, and is then no frame.
const MAX_LINE: u64 = 128 << 20;

/// Bytes in a frame.
#[derive(Clone, Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(reader)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// What came from the other end.
pub enum Heard {
    Line(Vec<u8>),
    End,
}

/// Tells `hear` of each line of `input` and then of its end, for as long as that returns true.
pub fn listen(input: impl Read + Send + 'static, mut hear: impl FnMut(Heard) -> bool + Send + 'static) {
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        loop {
            let mut line = Vec::new();
            let read = input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line);
            // Half of a line is what a cut link leaves.
            let is_whole = read.is_ok_and(|length| line.ends_with(b"\n") || length as u64 == MAX_LINE);
            if !(is_whole && hear(Heard::Line(line))) {
                return hear(Heard::End);
            }
        }
    });
}

/// The frame in `line`. `None` for a beat.
pub fn frame<T: DeserializeOwned>(line: &[u8]) -> Result<Option<T>, HostError> {
    let garbled =
        |_| HostError::Garbled { line: String::from_utf8_lossy(&line[..line.len().min(400)]).into_owned() };
    (!line.trim_ascii().is_empty()).then(|| serde_json::from_slice(line).map_err(garbled)).transpose()
}

type Job = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

/// The writing end. Its stream is closed once this is dropped and all has been written.
pub struct Outlet {
    jobs: Sender<Job>,
    writer: JoinHandle<io::Result<()>>,
}

impl Outlet {
    /// One that writes to `output`.
    pub fn to(mut output: impl Write + Send + 'static) -> Self {
        let (jobs, due) = mpsc::channel::<Job>();
        let writer = std::thread::spawn(move || {
            // A login may have left its last line unfinished.
            output.write_all(b"\n")?;
            loop {
                match due.recv_timeout(BEAT) {
                    Ok(job) => job(&mut output)?,
                    Err(RecvTimeoutError::Timeout) => output.write_all(b"\n")?,
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                }
                output.flush()?;
            }
        });
        Self { jobs, writer }
    }

    /// Sends one frame, after those before it.
    pub fn send(&self, frame: &impl Serialize) {
        let line = line_of(frame);
        let _ = self.jobs.send(Box::new(move |output| output.write_all(&line?)));
    }

    /// Sends the rest of `file`, a `frame` at a time, with no more than that in memory.
    pub fn send_file<T: Serialize + 'static>(&self, mut file: File, frame: fn(Bytes) -> T) {
        let job = move |output: &mut dyn Write| loop {
            let mut chunk = Vec::new();
            if Read::by_ref(&mut file).take(CHUNK).read_to_end(&mut chunk)? == 0 {
                return Ok(());
            }
            output.write_all(&line_of(&frame(Bytes(chunk)))?)?;
        };
        let _ = self.jobs.send(Box::new(job));
    }

    /// Waits, within reason, until all has been written.
    pub fn finish(self) {
        let Self { jobs, writer } = self;
        drop(jobs);
        crate::base::time::poll(BEAT, || writer.is_finished().then_some(()));
    }
}

fn line_of(frame: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(frame)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use super::*;

    #[test]
    fn a_file_arrives_whole_and_half_a_line_does_not() {
        let content: Vec<_> = (0..250_000_u32).map(|n| (n % 251) as u8).collect();
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&content).and_then(|()| file.rewind()).unwrap();
        let (input, mut output) = io::pipe().unwrap();
        let (heard, lines) = mpsc::channel();
        listen(input, move |each| heard.send(each).is_ok());
        let outlet = Outlet::to(output.try_clone().unwrap());
        outlet.send_file(file, |chunk| chunk);
        drop(outlet.jobs);
        outlet.writer.join().unwrap().unwrap();
        output.write_all(b"\"AAAA").unwrap();
        drop(output);
        let chunks =
            lines.iter().map_while(|each| if let Heard::Line(line) = each { Some(line) } else { None });
        let arrived: Vec<_> =
            chunks.flat_map(|line| frame::<Bytes>(&line).unwrap()).flat_map(|chunk| chunk.0).collect();
        assert_eq!(arrived, content);
    }
}
