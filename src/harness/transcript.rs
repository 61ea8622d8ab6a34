//! What a harness's own record of a conversation says of its tokens. These formats are internal to
//! each harness, so whatever is not understood is unknown, and never zero.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Harness, Usage};
use crate::hub::files;

/// How much of the end is read for what has just happened.
const TAIL: u64 = 1 << 20;

/// One reply of the model.
pub struct ModelReply {
    /// A reply may be written down several times in a row, always with the same key.
    pub key: String,
    /// Its tokens are also how full the context was.
    pub usage: Usage,
    pub window: Option<u64>,
}

/// How far a transcript has been counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    offset: u64,
    /// The key of the last reply that was counted.
    reply: String,
}

/// Adds the replies after `cursor` to `total`, each once, and moves the cursor past them. It stops
/// at the first line that ends more than `most` bytes on.
pub fn count(harness: Harness, file: &Path, most: u64, cursor: &mut Cursor, total: &mut Usage) -> Option<()> {
    let mut reader = BufReader::new(open(file)?);
    reader.seek(SeekFrom::Start(cursor.offset)).ok()?;
    let (mut bytes, mut latest) = (Vec::new(), None::<ModelReply>);
    let mut settle = |reply: Option<ModelReply>, counted: &mut String| {
        if let Some(reply) = reply.filter(|reply| reply.key != *counted) {
            (*total, *counted) = (total.clone().plus(reply.usage), reply.key);
        }
    };
    let (mut model, end) = (None, cursor.offset.saturating_add(most));
    while cursor.offset < end && reader.read_until(b'\n', &mut bytes).is_ok() {
        let line = match serde_json::from_slice(&bytes) {
            Ok(line) => line,
            Err(_) if bytes.ends_with(b"\n") => Value::Null,
            // That is the end, or a line that is still being written.
            Err(_) => break,
        };
        cursor.offset += bytes.len() as u64;
        bytes.clear();
        model = harness.dialect().model_named(&line).or(model);
        let Some(reply) = harness.dialect().model_reply(&line) else { continue };
        // The last copy of a reply has its final count.
        settle(latest.take().filter(|earlier| earlier.key != reply.key), &mut cursor.reply);
        latest = Some(reply);
    }
    settle(latest, &mut cursor.reply);
    total.model = model.or(total.model.take());
    Some(())
}

/// What `read` makes of the last line that holds `sign` and of which it makes anything.
pub fn latest<T>(file: &Path, sign: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let text = files::tail(open(file)?, TAIL).ok()?;
    text.lines()
        .rev()
        .filter(|line| line.contains(sign))
        .find_map(|line| read(&serde_json::from_str(line).ok()?))
}

/// Its first line.
pub fn first(file: &Path) -> Option<Value> {
    serde_json::Deserializer::from_reader(BufReader::new(open(file)?)).into_iter().next()?.ok()
}

/// The path is from a payload, and opening a pipe would block.
fn open(file: &Path) -> Option<File> {
    file.is_file().then(|| File::open(file).ok())?
}
