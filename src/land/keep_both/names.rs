//! What inserted lines define, as patterns show it.

use std::collections::HashSet;

use super::layout::{PRELUDE, PROSE, TABLE, has_words, indent, levels};
use crate::base::pattern::Pattern;

/// The definition of a link in Markdown.
static LINK: Pattern = Pattern::new(r"\A\[[^\]]+\]:");
/// What a line of code or of settings gives a meaning to.
static NAME: Pattern = Pattern::new(concat!(
    // A test's title, a route, and a branch of an `if`.
    r#"\A(?:test|it|describe)\(\s*(?:"([^"]+)|'([^']+)|`([^`]+))|\A@?([\w.]+\(\s*['"`][^'"`]*/[^'"`]*)['"`]|"#,
    r"\A(?:\} *)?((?:if|elif|else if) .*)|",
    // A definition.
    r"\A(?:[\w()]+ +)*?(?:def|class|fn|func|function\*?|struct|enum|union|trait|interface|type|mod|module|let|var|val|macro_rules!) +(?:mut +)?([\w$]+)|",
    r"\Afunc \(\w* *\*?([^)]*\) +\w+)|\A(?:[\w()]+ +)*?(?:const|static|final) +(?:[\w<>\[\]]+[ *]+)*([\w$]+) *[:=;\[]|",
    r#"\A"([^"]+)"\s*:|\A(?:(?:get|set|static|async) +)*([\w$]+)\([^)]*\) *\{|"#,
    // A selector of CSS, and a table of SQL.
    r"\A([.#][\w-]+) *\{|\A(?i:create table (?:if not exists )?)(\S+)|",
    // A case, a table, a key, an arm of a `match`, and a method.
    r"\Acase +(.+?) *:|\A(\[[^\[\]]+\])\s*$|",
    r#"\A(?:export +|pub +|- +)?["']?([\w$.@/{}-]+)["']?\s*(?:=|:(?:[^:]|\z)|[<>~!]=|\(\) *\{)|\A(.+?) +=>|"#,
    r"\A(?:(?:public|private|protected|static|const|final|async) +)+[^=(]*?([\w$]+\([^)]*\))",
));

static IMPORTED: Pattern = Pattern::new(r"\Afrom +\S+ +import +(.+)|\Aimport +(.+?) +from\b");

/// What `lines` define or state at their outermost level. Two new functions may well have variables of one name.
pub(super) fn names<'l>(path: &str, lines: &'l str) -> HashSet<&'l str> {
    if PROSE.is_in(path) {
        return headings(path, lines);
    }
    // The lines that close a block may be further out than those that begin one.
    let lines: Vec<&str> = lines.lines().filter(|line| has_words(line) || line.trim() == "{").collect();
    let (mut found, mut outermost, mut is_in_a_table) = (HashSet::new(), usize::MAX, false);
    for (number, line) in lines.iter().enumerate() {
        outermost = outermost.min(indent(line));
        let is_table = TABLE.is_in(line);
        is_in_a_table |= is_table;
        if indent(line) > outermost || (is_in_a_table && !is_table) || line.starts_with("[[") {
            continue;
        }
        let is_deeper = |other: Option<usize>| {
            other.and_then(|at| lines.get(at)).is_some_and(|other| indent(other) > outermost)
        };
        let is_of_a_block =
            is_deeper(Some(number + 1)) || (is_deeper(number.checked_sub(1)) && !line.contains([' ', '(']));
        let line = line.trim();
        // Every item of a list in YAML may begin with the same key.
        let is_an_item = line.starts_with("- ");
        if is_an_item || (!is_of_a_block && !PRELUDE.is_in(line)) {
            found.insert(line);
        }
        if !is_an_item {
            found.extend(NAME.found(line).next().filter(|name| *name != ".PHONY"));
        }
        let goes_on = line.ends_with(" import (") || line == "import {";
        let below =
            lines[number + 1..].iter().copied().take_while(|other| goes_on && indent(other) > outermost);
        let imported = IMPORTED.found(line).chain(below.map(str::trim)).flat_map(|names| names.split(','));
        found.extend(
            imported.filter_map(|each| each.split([' ', '{', '}', '(', ')']).rfind(|word| !word.is_empty())),
        );
    }
    found
}

/// The same for prose: its outermost headings, and the lines before the first.
fn headings<'l>(path: &str, lines: &'l str) -> HashSet<&'l str> {
    let (mut found, mut outermost) = (HashSet::new(), usize::MAX);
    for (level, line) in levels(path, lines) {
        outermost = outermost.min(level);
        if level == outermost && !line.starts_with("```") {
            found.insert(line.trim());
        }
        found.extend(LINK.found(line));
    }
    found
}
