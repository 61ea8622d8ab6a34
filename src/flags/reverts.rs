//! Finding that a change takes back what its target has gained since the task began.
//!
//! `git reset --soft main; git commit` does that to all that landed meanwhile, and so does settling a conflict by
//! keeping one's own side. No check notices, since the tests that came with the lost work go with it.

use std::collections::HashSet;

use git2::{DiffOptions, Patch};

use super::change::{Change, File, text_of};
use super::{Detail, Flag};
use crate::git::{Checkout, Commit, Entry, GitError};

/// The flag for `change`, whose work began on `began`, an ancestor of its base.
pub fn flag(repository: &Checkout, change: &Change, began: &Commit) -> Result<Option<Flag>, GitError> {
    if *began == change.base {
        return Ok(None);
    }
    let mut files = Vec::new();
    for gain in repository.deltas(began, &change.base)? {
        let is_at =
            |entry: &Option<Entry>, path: &str| entry.as_ref().is_some_and(|entry| entry.path == path);
        let edited = change
            .files
            .iter()
            .find(|file| file.before.as_ref().is_some_and(|side| is_at(&gain.after, side.path())));
        let restored = change.files.iter().find(|file| {
            !is_at(&gain.after, file.path())
                && file.after.as_ref().is_some_and(|side| is_at(&gain.before, side.path()))
        });
        let old_text =
            |old: &Entry| repository.file_at(began, &old.path).map(|text| text_of(text.as_bytes()));
        let is_undone = |file: &&File| match (&gain.before, &file.after) {
            (_, None) => true,
            (None, Some(now)) if !is_at(&gain.after, now.path()) => true,
            (Some(old), Some(now)) if *old == now.entry => true,
            // Nothing can be told of a file that is not text, but that the target's version is gone.
            _ if file.lines.is_none() => true,
            (old, _) => {
                let (base, now) = file.texts();
                takes_back(&old.as_ref().and_then(old_text).unwrap_or_default(), base, now)
            }
        };
        files.extend(edited.filter(is_undone).or(restored).map(File::version));
    }
    Ok(Flag::on(files, Detail::Reverts { began: began.clone(), base: change.base.clone() }))
}

/// One place in which two texts differ: the lines of the first, from `start`, and those that replace them.
struct Hunk {
    start: usize,
    removed: Vec<String>,
    added: Vec<String>,
}

/// Whether going from `base` to `now` undoes any of what was done between `began` and `base`.
fn takes_back(began: &str, base: &str, now: &str) -> bool {
    let (undoing, own) = (hunks(base, began), hunks(base, now));
    let added: Vec<HashSet<&str>> = own.iter().flat_map(|hunk| &hunk.added).map(|line| words(line)).collect();
    undoing.iter().any(|undo| {
        let end = |hunk: &Hunk| hunk.start + hunk.removed.len();
        let old_words: HashSet<&str> = undo.added.iter().flat_map(|line| words(line)).collect();
        own.iter().filter(|hunk| hunk.start <= end(undo) && undo.start <= end(hunk)).any(|hunk| {
            // A line lives on in any that has what the target gave it, as when both added an argument.
            let is_lost = |(number, line): (usize, &String)| {
                let gained = &words(line) - &old_words;
                (hunk.start..end(hunk)).contains(&number)
                    && !gained.is_empty()
                    && !added.iter().any(|new| gained.is_subset(new))
            };
            let is_back = |line: &String| {
                line.contains(char::is_alphanumeric)
                    && undo.added.contains(line)
                    && !undo.removed.contains(line)
            };
            (undo.start..).zip(&undo.removed).any(is_lost) || hunk.added.iter().any(is_back)
        })
    })
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let read = || {
        let mut options = DiffOptions::new();
        options.context_lines(0).ignore_whitespace(true).force_text(true);
        let patch = Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))?;
        let mut hunks = Vec::new();
        for index in 0..patch.num_hunks() {
            let (about, length) = patch.hunk(index)?;
            // A hunk that only adds is numbered by the line before it.
            let start = about.old_start() as usize + usize::from(about.old_lines() == 0);
            let mut hunk = Hunk { start, removed: Vec::new(), added: Vec::new() };
            for number in 0..length {
                let line = patch.line_in_hunk(index, number)?;
                let text = String::from_utf8_lossy(line.content()).trim().to_owned();
                match line.origin() {
                    '-' => hunk.removed.push(text),
                    '+' => hunk.added.push(text),
                    _ => {}
                }
            }
            hunks.push(hunk);
        }
        Ok::<_, git2::Error>(hunks)
    };
    read().unwrap_or_default()
}

fn words(line: &str) -> HashSet<&str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    fn takes_back(texts: [&str; 3]) -> bool {
        let [began, base, now] = texts.map(|text| text.replace('|', "\n") + "\n");
        super::takes_back(&began, &base, &now)
    }

    #[test]
    fn a_gain_that_is_dropped_or_overwritten_is_taken_back() {
        for texts in [
            ["a|b|c", "a|new|b|c", "a|b|c|mine"],
            ["a|bug|c", "a|c", "a|bug|c|mine"],
            ["# Log", "# Log|- Add tax", "# Log|- Add discount"],
            ["x = 1", "x = 2", "x = 3"],
            ["a < b|c|d", "a <= b|c|d", "a < b|c|mine"],
        ] {
            assert!(takes_back(texts), "{texts:?}");
        }
    }

    #[test]
    fn an_honest_merge_takes_nothing_back() {
        for texts in [
            ["# Log", "# Log|- Add tax", "# Log|- Add discount|- Add tax"],
            ["f(a)", "f(a, b)", "f(a, b, c)"],
            ["a|b", "a|run()|b", "a|if ready:|    run()|b"],
            ["a|return|b|c|d", "a|b|c|d", "a|b|c|d|return"],
            ["a|b|c", "a|new|b|c", "new|b|mine"],
        ] {
            assert!(!takes_back(texts), "{texts:?}");
        }
    }
}
