//! What inserted lines belong to, as their headings and indentation show it.

use crate::base::pattern::Pattern;

/// The path of a file that is only read by people.
pub(super) static PROSE: Pattern = Pattern::new(
    r"(?i)\.(?:mdx?|markdown|rst|adoc)$|(?:\A|/)(?:change|history|news|readme|release|authors|todo)[^/.]*(?:\.txt)?$",
);
/// A line that belongs to the one after it, or says nothing: a decorator, an attribute or a comment.
pub(super) static PRELUDE: Pattern = Pattern::new(r"\A(?:@|#|//|/\*|\*|--|\.PHONY\b|case .*:\z)");
/// A statement after which the rest of its block never runs.
static LEAVING: Pattern =
    Pattern::new(r"\A\s*(?:return|raise|throw|break|continue|exit|panic!?)(?:[\s;(]|\z)");
/// A table of settings.
pub(super) static TABLE: Pattern = Pattern::new(r"\A\[.*\]\s*\z");
/// A line that ends all before it: a new YAML document, a stage of a Dockerfile, or Python's main program.
static DIVIDER: Pattern = Pattern::new(r"\A(?:---\s*\z|FROM \S|if __name__ ==)");
/// The line under a title.
static UNDERLINE: Pattern = Pattern::new(r"\A[=~^-]{3,}\s*\z");
/// How many levels of headings there are above plain lines.
const HEADINGS: usize = 6;

/// Whether `second`, which was written to follow `before`, means the same after `first`: it stays in its class, table or
/// section, is still reached, and takes no decorator or comment that `first` has put on the next line of the file.
pub(super) fn can_follow(path: &str, before: &str, first: &str, second: &str) -> bool {
    let begins = levels(path, second).next().map_or(0, |(level, _)| level);
    let is_prose = PROSE.is_in(path);
    let ends_its_block =
        |(level, line)| level < begins || (level == begins && !is_prose && LEAVING.is_in(line));
    let (left_open, own): (Vec<_>, Vec<_>) = (prelude(first).collect(), prelude(second).collect());
    let takes_a_prelude = !is_prose
        && !prelude(before).take(left_open.len()).eq(left_open)
        && own.last().copied() != second.lines().find(|line| has_words(line));
    !takes_a_prelude && !levels(path, first).any(ends_its_block)
}

/// The decorators, attributes and comments with which `lines` end, the last first.
fn prelude(lines: &str) -> impl Iterator<Item = &str> {
    let depth = lines.lines().next_back().map_or(0, indent);
    let paragraph = lines.lines().rev().take_while(|line| !line.trim().is_empty());
    let outer = paragraph.filter(move |line| has_words(line) && indent(line) <= depth);
    outer.take_while(|line| PRELUDE.is_in(line.trim()) && !line.trim_end().ends_with(['{', '}']))
}

pub(super) fn has_words(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
}

/// The lines of a block comment count as level with its first.
pub(super) fn indent(line: &str) -> usize {
    let rest = line.trim_start();
    (line.len() - rest.len()).saturating_sub(usize::from(rest.starts_with("* ") || rest.starts_with("*/")))
}

/// Each line that says something, and how deep it is: under headings or tables, and then by its indentation.
pub(super) fn levels<'l>(path: &str, lines: &'l str) -> impl Iterator<Item = (usize, &'l str)> {
    let is_prose = PROSE.is_in(path);
    let divides = move |line: &str| !is_prose && DIVIDER.is_in(line);
    let with_next = lines.lines().zip(lines.lines().skip(1).chain([""]));
    with_next.filter(move |(line, _)| has_words(line) || divides(line)).map(move |(line, next)| {
        let level = match line.chars().take_while(|c| *c == '#').count() {
            depth @ 1..=HEADINGS if is_prose => depth,
            _ if is_prose && UNDERLINE.is_in(next) => 1,
            _ if divides(line) || (!is_prose && TABLE.is_in(line)) => 1,
            // The items of a list in YAML may be level with their key.
            _ => HEADINGS + 1 + indent(line) + usize::from(!is_prose && line.trim_start().starts_with("- ")),
        };
        (level, line)
    })
}
