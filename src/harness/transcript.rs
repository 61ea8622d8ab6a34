//! What a harness's own record of a conversation says of its tokens. These formats are internal to
//! each harness, so whatever is not understood is unknown, and never zero.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value;

use super::Harness;
use crate::hub::files;

/// How much of the end is read for what has just happened.
const TAIL: u64 = 1 << 20;

/// One reply of the model.
pub struct Usage {
    /// A reply may be written down several times, always with the same key.
    pub key: String,
    /// All that it read, cached or not, and wrote. That is also how full its context was.
    pub tokens: u64,
    pub window: Option<u64>,
}

/// The tokens of every reply, each counted once.
pub fn total(harness: Harness, file: &Path) -> Option<u64> {
    let lines = BufReader::new(open(file)?).split(b'\n').map_while(Result::ok);
    let replies = lines.filter_map(|line| harness.dialect().usage(&serde_json::from_slice(&line).ok()?));
    let replies: HashMap<String, u64> = replies.map(|reply| (reply.key, reply.tokens)).collect();
    replies.into_values().reduce(u64::saturating_add)
}

/// What `read` makes of the last line that holds `sign` and of which it makes anything.
pub fn latest<T>(file: &Path, sign: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let text = files::tail(open(file)?, TAIL).ok()?;
    text.lines()
        .rev()
        .filter(|line| line.contains(sign))
        .find_map(|line| read(&serde_json::from_str(line).ok()?))
}

/// The path is from a payload, and opening a pipe would block.
fn open(file: &Path) -> Option<File> {
    file.is_file().then(|| File::open(file).ok())?
}
