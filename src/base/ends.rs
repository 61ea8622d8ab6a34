//! The start and the end of an output that may be too long to keep.

use std::collections::VecDeque;
use std::io::{self, Write};

/// Keeps the first and the last bytes that it is given, and counts the rest.
pub struct Ends {
    limits: (usize, usize),
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Ends {
    /// One that keeps at most so many bytes of each end.
    pub fn keeping(head: usize, tail: usize) -> Self {
        Self { limits: (head, tail), head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    /// Takes in more of the output.
    pub fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(self.limits.0 - self.head.len()));
        self.head.extend(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.limits.1);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    /// Both ends, with a line between them if anything was left out.
    pub fn finish(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}

impl Write for Ends {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
