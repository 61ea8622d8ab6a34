//! Comparing two texts line by line.

use std::collections::BTreeSet;

/// The lines of `new` that `old` lacks, and those that come just before what it has lost. They are counted from 1. Blank
/// lines and spaces at the end of a line make no difference.
pub fn changed_lines(old: &[u8], new: &[u8]) -> BTreeSet<usize> {
    let mut options = git2::DiffOptions::new();
    options.context_lines(0).ignore_whitespace_eol(true).force_text(true);
    let mut changed = BTreeSet::new();
    let Ok(patch) = git2::Patch::from_buffers(old, None, new, None, Some(&mut options)) else {
        return changed;
    };
    for (number, (hunk, length)) in (0..).map_while(|number| Some((number, patch.hunk(number).ok()?))) {
        let lines = (0..length).filter_map(|line| patch.line_in_hunk(number, line).ok());
        let lines = lines
            .filter(|line| matches!(line.origin(), '+' | '-') && !line.content().trim_ascii().is_empty());
        changed.extend(lines.map(|line| line.new_lineno().unwrap_or(hunk.new_start().max(1)) as usize));
    }
    changed
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_loss_counts_at_the_line_before_it() {
        let changed = super::changed_lines(b"a\nb\nc\nd\ne\n", b"a\nc  \n\nd\nE\nf\n");
        assert_eq!(changed, [1, 5, 6].into());
    }
}
