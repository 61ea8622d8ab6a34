//! Hashing a tool's output so that timings and the like make no difference, and values do.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Of a huge result, this much of each end is read.
const END: usize = 64 << 10;

const UNITS: [&str; 12] =
    ["ns", "us", "µs", "ms", "s", "sec", "secs", "second", "seconds", "m", "min", "minutes"];

/// The number after one of these is different on every run.
const LABELS: [&str; 9] =
    ["pid", "pgid", "process", "seed", "elapsed", "duration", "duration_ms", "took", "time"];

/// The order of the lines does not count, since tests that run in parallel finish in any. With
/// `anywhere`, neither do line numbers, which an edit moves without changing the failure, nor the files of a
/// Python traceback, which differ with the script that met it.
pub fn hash(text: &str, anywhere: bool) -> u64 {
    let head = text.floor_char_boundary(END);
    let tail = text.ceil_char_boundary(text.len().saturating_sub(END)).max(head);
    let lines = text[..head].lines().chain(text[tail..].lines());
    let counts = |line: &&str| !(line.trim().is_empty() || (anywhere && line.starts_with("  File \"")));
    lines.filter(counts).map(|each| line(each, anywhere)).fold(0, u64::wrapping_add)
}

pub fn of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn line(text: &str, anywhere: bool) -> u64 {
    let is_part = |c: char| c.is_alphanumeric() || "._-:/".contains(c);
    let mut words = text
        .split(|c| !is_part(c))
        .map(|word| word.trim_end_matches(['.', ':']))
        .filter(|word| !word.is_empty())
        .peekable();
    let (mut hasher, mut before) = (DefaultHasher::new(), "");
    while let Some(word) = words.next() {
        let labelled = LABELS
            .iter()
            .any(|label| before.rsplit('-').next().is_some_and(|last| label.eq_ignore_ascii_case(last)))
            || (anywhere && before == "line");
        let measured = words.peek().is_some_and(|next| UNITS.contains(next) || *next == "panicked");
        if !(is_volatile(word) || (is_number(word) && (labelled || measured)) || UNITS.contains(&word)) {
            let place =
                word.split_once(':').filter(|(file, at)| anywhere && file.contains('.') && is_number(at));
            place.map_or(word, |(file, _)| file).hash(&mut hasher);
        }
        before = word;
    }
    // Code can differ in its signs alone.
    for c in text.chars().filter(|c| c.is_ascii_punctuation() && !is_part(*c) && *c != '=') {
        c.hash(&mut hasher);
    }
    hasher.finish()
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || ".:".contains(c))
}

/// A duration, a time of day, an address, a temporary file or a random id.
fn is_volatile(word: &str) -> bool {
    if !word.contains(|c: char| c.is_ascii_digit()) {
        return word.starts_with("/tmp/tmp") || word.starts_with("/tmp/.tmp");
    }
    let shape: String = word.chars().take(24).map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let is_duration = shape.starts_with('0')
        && word
            .split(|c: char| c.is_ascii_digit() || c == '.')
            .filter(|unit| !unit.is_empty())
            .map(|unit| UNITS.contains(&unit))
            .reduce(|a, b| a && b)
            == Some(true);
    is_duration
        || (shape.starts_with('0') && shape.contains("0:00:00"))
        || (word.starts_with("0x") && word.len() >= 10)
        || (word.len() == 36 && word.matches('-').count() == 4)
        || (word.len() == 20 && word.starts_with("R-"))
        || ["/tmp/tmp", "/tmp/.tmp", "/tmp/pytest-", "/tmp/go-build", "/var/folders/"]
            .iter()
            .any(|dir| word.starts_with(dir))
}
