//! Settling a conflict in which both sides have only inserted lines at one place. No I/O.

mod formats;
mod layout;
mod names;

use formats::{parses, with_commas, without_commas};
use layout::{PROSE, can_follow};
use names::names;

use crate::base::pattern::Pattern;
use crate::git::{self, Piece};

/// Headings, and the list under the last of them.
static HEADED_LIST: Pattern = Pattern::new(r"\A((?:\s*#+ .*\n)+\s*)[-*] ");

/// The text with the lines of both sides. `None` if a side has changed or removed a line there, if both define the same
/// name or make the same statement, or if the result does not parse.
pub(super) fn keep_both(path: &str, pieces: &[Piece]) -> Option<String> {
    let versions = versions(pieces);
    let is_json =
        path.ends_with(".json") && versions.iter().all(|text| with_commas(&without_commas(text)) == *text);
    let text = if is_json {
        // To add to the end of a list in JSON is also to change the line before.
        let [base, ours, theirs] = versions.each_ref().map(|text| without_commas(text));
        with_commas(&joined(path, &git::pieces(&base, &ours, &theirs)?)?)
    } else {
        joined(path, pieces)?
    };
    (parses(path, &text) || !versions[1..].iter().all(|side| parses(path, side))).then_some(text)
}

/// The whole text with the base of each clash, with ours, and with theirs.
fn versions(pieces: &[Piece]) -> [String; 3] {
    [0, 1, 2].map(|side| {
        let lines = pieces.iter().map(|piece| match piece {
            Piece::Merged(lines) => lines.as_str(),
            Piece::Clash { ours, base, theirs } => [base, ours, theirs][side],
        });
        lines.collect()
    })
}

/// Ours go first wherever theirs can follow them.
fn joined(path: &str, pieces: &[Piece]) -> Option<String> {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Merged(lines) => text += lines,
            Piece::Clash { ours, base, theirs } => {
                let (heading, [ours, theirs], end) = under_one_heading(path, ours, theirs);
                text += heading;
                let only_inserts = base.is_empty() && names(path, ours).is_disjoint(&names(path, theirs));
                let mut orders = [(ours, theirs), (theirs, ours)].into_iter().filter(|_| only_inserts);
                let (first, second) =
                    orders.find(|(first, second)| can_follow(path, &text, first, second))?;
                text.extend([first, second, end]);
            }
        }
    }
    Some(text)
}

/// Where both sides begin a list under the same new heading, as with "Added" in a changelog, they share it. Gives that, what
/// each has of its own, and the blank lines after both.
fn under_one_heading<'l>(path: &str, ours: &'l str, theirs: &'l str) -> (&'l str, [&'l str; 2], &'l str) {
    let parts = |lines: &'l str| {
        let heading = HEADED_LIST.found(lines).next().filter(|_| PROSE.is_in(path))?;
        let list = &lines[heading.len()..];
        let words = list.trim_end().len();
        let (list, end) = list.split_at(words + list[words..].find('\n')? + 1);
        Some((heading, list, end))
    };
    match parts(ours).zip(parts(theirs)) {
        Some(((heading, ours, end), (other, theirs, _))) if heading == other => {
            (heading, [ours, theirs], end)
        }
        _ => ("", [ours, theirs], ""),
    }
}

#[cfg(test)]
mod tests;
