//! Masking output that comes in pieces, which may be cut in the middle of a secret.

use memchr::memmem;

use super::{mask, own, shapes};

/// The most that is held back. No secret is longer.
const LONGEST: usize = 16 << 10;

/// Passes text on as it comes, less an end that may be the start of a secret.
#[derive(Default)]
pub struct Masker {
    held: Vec<u8>,
}

impl Masker {
    /// Takes in `bytes`, and returns all that can be passed on now, masked.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.held.extend(bytes);
        let window = self.held.len().saturating_sub(LONGEST);
        let mut cut = window + unfinished(&self.held[window..]);
        // One secret may end with what another begins with.
        for (_, span) in super::find(&self.held[window..]).into_iter().rev() {
            if (span.start + 1..span.end).contains(&(cut - window)) {
                cut = window + span.start;
            }
        }
        let rest = self.held.split_off(cut);
        mask(&std::mem::replace(&mut self.held, rest)).into_owned()
    }

    /// What was held back, masked.
    pub fn finish(&mut self) -> Vec<u8> {
        mask(&std::mem::take(&mut self.held)).into_owned()
    }
}

/// Where a secret begins that may go on after `text`, or else its length.
fn unfinished(text: &[u8]) -> usize {
    let begun = |whole: &[u8]| (1..whole.len()).rev().find(|length| text.ends_with(&whole[..*length]));
    let of_values =
        own::with_values(|values| values.iter().filter_map(|value| begun(value.as_bytes())).max());
    // Most words end in a letter that some marker begins with, and would be shown a letter short.
    let starts_a_word =
        |length: &usize| *length > 1 || !text.iter().rev().nth(1).is_some_and(u8::is_ascii_alphabetic);
    let of_markers =
        shapes::markers().filter_map(|marker| begun(marker.as_bytes())).max().filter(starts_a_word);
    let last_word = text.iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
    let in_last_word =
        shapes::markers().filter_map(|marker| memmem::find(&text[last_word..], marker.as_bytes())).min();
    let has_ended = |at: &usize| {
        memmem::find(&text[*at..], b"-----END ").is_some_and(|end| text[at + end..].contains(&b'\n'))
    };
    let open_key = memmem::rfind(text, shapes::KEY_BEGINS.as_bytes()).filter(|at| !has_ended(at));
    let starts = [
        of_values.max(of_markers).map(|length| text.len() - length),
        in_last_word.map(|at| last_word + at),
        open_key,
    ];
    starts.into_iter().flatten().min().unwrap_or(text.len())
}
