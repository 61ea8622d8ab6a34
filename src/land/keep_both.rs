//! Settling a conflict in which both sides have only inserted lines at one place. No I/O.

use std::collections::HashSet;

use crate::base::pattern::Pattern;
use crate::git::{self, Piece};
use crate::syntax::Source;

static PROSE: Pattern = Pattern::new(
    r"(?i)\.(?:mdx?|markdown|rst|adoc)$|(?:\A|/)(?:change|history|news|readme|release|authors|todo)[^/.]*(?:\.txt)?$",
);
static HEADING: Pattern = Pattern::new(r"\A(#+ .*\S|\[[^\]]+\]:)");
/// What a line of code or of settings gives a meaning to.
static NAME: Pattern = Pattern::new(concat!(
    r#"\A(?:test|it|describe)\(\s*['"`]([^'"`]+)|"#,
    r"\A(?:[\w()]+ +)*?(?:def|class|fn|func(?: \([^)]*\))?|function\*?|struct|enum|union|trait|interface|type|mod|module|const|let|var|val|static|macro_rules!) +(?:mut +)?([\w$]+)|",
    r#"\A"([^"]+)"\s*:|\A(?:(?:get|set|static|async) +)*([\w$]+)\([^)]*\) *\{|"#,
    r"\Acase +(.+?) *:|\A(\[[^\[\]]+\])\s*$|",
    r#"\A(?:export +|pub +|- +)?["']?([\w$.@/{}-]+)["']?\s*(?:=|:|[<>~!]=|\(\) *\{)|"#,
    r"\A(?:(?:public|private|protected|static|final|async) +)+[^=(]*?([\w$]+\([^)]*\))",
));

static IMPORTED: Pattern = Pattern::new(r"\Afrom +\S+ +import +(.+)|\Aimport +(.+?) +from\b");
/// A line that belongs to the one after it, or says nothing: a decorator, an attribute or a comment.
static PRELUDE: Pattern = Pattern::new(r"\A(?:@|#|//|/\*|\*|--)");
/// A statement after which the rest of its block never runs.
static LEAVING: Pattern =
    Pattern::new(r"\A\s*(?:return|raise|throw|break|continue|exit|panic!?)(?:[\s;(]|\z)");
/// A table of settings, the start of a YAML document, or the line under a title.
static TABLE: Pattern = Pattern::new(r"\A\[.*\]\s*\z");
const DOCUMENT: &str = "---";
static UNDERLINE: Pattern = Pattern::new(r"\A[=~^-]{3,}\s*\z");
/// How many levels of headings there are above plain lines.
const HEADINGS: usize = 6;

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
                let only_inserts = base.is_empty() && names(path, ours).is_disjoint(&names(path, theirs));
                let mut orders = [(ours, theirs), (theirs, ours)].into_iter().filter(|_| only_inserts);
                let (first, second) =
                    orders.find(|(first, second)| can_follow(path, &text, first, second))?;
                text.extend([first.as_str(), second]);
            }
        }
    }
    Some(text)
}

/// Whether `second`, which was written to follow `before`, means the same after `first`: it stays in its class, table or
/// section, is still reached, and takes no decorator or comment that `first` has put on the next line of the file.
fn can_follow(path: &str, before: &str, first: &str, second: &str) -> bool {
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

/// Whether `text` is well formed, as far as we can read its language. TOML and YAML may not repeat a key.
fn parses(path: &str, text: &str) -> bool {
    use serde::Deserialize;
    let text = text.trim_start_matches('\u{feff}');
    match path.rsplit('.').next() {
        Some("json") => serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
        Some("toml") => text.parse::<toml::Table>().is_ok(),
        Some("yaml" | "yml") => {
            serde_yaml::Deserializer::from_str(text).all(|each| serde_yaml::Value::deserialize(each).is_ok())
        }
        _ => Source::parse(path, text.into()).is_none_or(|source| source.is_well_formed()),
    }
}

/// The lines of `text` without the comma that ends them.
fn without_commas(text: &str) -> String {
    text.replace(",\n", "\n").replace(",\r\n", "\r\n")
}

/// JSON with a comma at the end of each line that needs one.
fn with_commas(text: &str) -> String {
    let (mut lines, mut next) = (Vec::new(), "");
    for line in text.split_inclusive('\n').rev() {
        let (own, end) = line.split_at(line.trim_end().len());
        let is_last = next.is_empty() || next.starts_with(['}', ']']);
        let comma = if own.is_empty() || is_last || own.ends_with(['{', '[', ':']) { "" } else { "," };
        lines.push([own, comma, end].concat());
        next = if own.is_empty() { next } else { own.trim_start() };
    }
    lines.into_iter().rev().collect()
}

fn has_words(line: &str) -> bool {
    line.contains(char::is_alphanumeric)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Each line that says something, and how deep it is: under headings or tables, and then by its indentation.
fn levels<'l>(path: &str, lines: &'l str) -> impl Iterator<Item = (usize, &'l str)> {
    let is_prose = PROSE.is_in(path);
    let begins_a_document = move |line: &str| !is_prose && line.trim_end() == DOCUMENT;
    let with_next = lines.lines().zip(lines.lines().skip(1).chain([""]));
    with_next.filter(move |(line, _)| has_words(line) || begins_a_document(line)).map(move |(line, next)| {
        let level = match line.chars().take_while(|c| *c == '#').count() {
            depth @ 1..=HEADINGS if is_prose => depth,
            _ if is_prose && UNDERLINE.is_in(next) => 1,
            _ if begins_a_document(line) || (!is_prose && TABLE.is_in(line)) => 1,
            // The items of a list in YAML may be level with their key.
            _ => HEADINGS + 1 + indent(line) + usize::from(!is_prose && line.trim_start().starts_with("- ")),
        };
        (level, line)
    })
}

/// What `lines` define or state at their outermost level. Two new functions may well have variables of one name.
fn names<'l>(path: &str, lines: &'l str) -> HashSet<&'l str> {
    let is_prose = PROSE.is_in(path);
    let pattern = if is_prose { &HEADING } else { &NAME };
    // The lines that close a block may be further out than those that begin one.
    let lines: Vec<&str> = lines.lines().filter(|line| has_words(line)).collect();
    let (mut found, mut outermost, mut is_in_a_table) = (HashSet::new(), usize::MAX, false);
    for (number, line) in lines.iter().enumerate() {
        outermost = outermost.min(indent(line));
        let is_table = !is_prose && TABLE.is_in(line);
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
        if is_an_item || (!is_of_a_block && (is_prose || !PRELUDE.is_in(line))) {
            found.insert(line);
        }
        if !is_an_item {
            found.extend(pattern.found(line).next());
        }
        let imported = IMPORTED.found(line).filter(|_| !is_prose).flat_map(|names| names.split(','));
        found.extend(
            imported.filter_map(|each| each.split([' ', '{', '}', '(', ')']).rfind(|word| !word.is_empty())),
        );
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each side puts its lines between `top` and `end`.
    fn merged(path: &str, ours: &str, theirs: &str) -> Option<String> {
        let file = |lines: &str| format!("top\n{lines}end\n");
        keep_both(path, &crate::git::pieces(&file(""), &file(ours), &file(theirs))?)
    }

    #[test]
    fn both_are_kept_unless_they_define_one_name() {
        for (path, ours, theirs) in [
            ("CHANGELOG.md", "- fix: one\r\n", "- fix: two\r\n"),
            ("CHANGES.rst", "One\n=======\n", "Two\n=======\n"),
            ("a.py", "def one():\n    x = 1\n", "def two():\n    x = 2\n"),
            ("a.rs", "#[test]\npub(crate) fn one() {\n}\n", "#[test]\npub(crate) fn two() {\n}\n"),
            ("a.go", "func (c Cart) One() {}\n", "func (c Cart) Two() {}\n"),
            ("package.json", "  \"a\": \"1\",\n", "  \"b\": \"1\",\n"),
            ("ci.yml", "- name: one\n  run: a\n", "- name: two\n  run: b\n"),
            ("a.toml", "[one]\nx = 1\n", "[two]\nx = 1\n"),
            ("a.rb", "def one\n  1\nend\n", "def two\n  1\nend\n"),
            ("a.py", "from json import load\n", "from json import dump\n"),
            ("a.toml", "[[bin]]\nname = 1\n", "[[bin]]\nname = 2\n"),
        ] {
            assert_eq!(merged(path, ours, theirs), Some(format!("top\n{ours}{theirs}end\n")), "{ours}");
        }
        for (path, ours, theirs) in [
            ("CHANGELOG.md", "## 1.2\n- one\n", "## 1.2\n- two\n"),
            ("a.py", "    async def one(self):\n        pass\n", "    def one(self, x):\n        pass\n"),
            ("a.py", "LIMIT = 1\n", "LIMIT: int = 2\n"),
            ("a.ts", "export const a = 1\n", "export function a() {}\n"),
            ("a.test.js", "it('adds', f)\n", "it('adds', g)\n"),
            ("a.sh", "one() { a; }\n", "one() { b; }\n"),
            ("A.java", "  public int one(int a) {}\n", "  private void one(int a) {}\n"),
            ("package.json", "  \"@a/b\": \"1\",\n", "  \"@a/b\": \"2\",\n"),
            ("requirements.txt", "six==1\n", "six>=2\n"),
            ("a.toml", "[one]\nx = 1\n", "[one]\ny = 2\n"),
            ("requirements.txt", "six\n", "six==1\n"),
            ("a.json", "  \"Sign in\": 1,\n", "  \"Sign in\": 2,\n"),
            ("a.js", "  size(x) { return 1 }\n", "  size(y) { return 2 }\n"),
            ("a.js", "import { read, parse } from 'csv'\n", "import { parse } from 'yaml'\n"),
            ("a.py", "from json import loads\n", "from pickle import load as loads\n"),
            ("a.py", "    def size(self): pass\nX = 1\n", "    def size(self, x): pass\n"),
            ("a.py", "    charge(order)\n    log(order)\n", "    charge(order)\n    mail(order)\n"),
        ] {
            assert_eq!(merged(path, ours, theirs), None, "{ours}");
        }
    }

    #[test]
    fn no_line_ends_up_in_what_the_other_side_has_begun() {
        for (path, begins, plain) in [
            ("a.py", "    def one(self): pass\n\ndef helper():\n    return\n", "    def two(self): pass\n"),
            ("a.toml", "one = 1\n[table]\nx = 1\n", "two = 2\n"),
            ("CHANGELOG.md", "## 1.2\n", "- two\n"),
            ("CHANGES.rst", "1.2\n---\n", "- two\n"),
            ("a.yml", "allow:\n- x\n", "- two\n"),
            ("a.yml", "---\nkind: B\n", "replicas: 3\n"),
            ("a.go", "\treturn\n", "\taudit()\n"),
            ("a.rs", "    #[serde(skip)]\n", "    email: String,\n"),
            ("a.rs", "/// Of the next.\n", "fn new() {}\n\n"),
            ("a.py", "@allow(\n    'admin',\n)\n", "def health():\n    return 1\n\n"),
        ] {
            let expected = Some(format!("top\n{plain}{begins}end\n"));
            assert_eq!(
                (merged(path, begins, plain), merged(path, plain, begins)),
                (expected.clone(), expected)
            );
        }
        assert_eq!(merged("a.py", "    a = 1\nclass One: pass\n", "    b = 1\nclass Two: pass\n"), None);
    }

    /// Each side puts its lines at the `@@` of `file`.
    fn merged_in(path: &str, file: &str, ours: &str, theirs: &str) -> Option<String> {
        let [base, ours, theirs] = ["", ours, theirs].map(|lines| file.replace("@@", lines));
        keep_both(path, &git::pieces(&base, &ours, &theirs)?)
    }

    #[test]
    fn an_attribute_may_be_shared_or_handed_on() {
        let file = "#[test]\n@@fn old() {}\n";
        for (ours, theirs) in [("fn a() {}\n#[test]\n", "fn b() {}\n#[test]\n"), ("#[a]\n", "#[b]\n")] {
            assert_eq!(
                merged_in("a.rs", file, ours, theirs),
                Some(file.replace("@@", &[ours, theirs].concat()))
            );
        }
        assert_eq!(merged_in("a.rs", file, "fn a() {}\n#[a]\n", "fn b() {}\n#[b]\n"), None);
    }

    #[test]
    fn the_result_must_parse() {
        assert_eq!(merged_in("a.toml", "[all]\n@@", "b = 1\n", "[all.b]\nc = 2\n"), None);
        assert_eq!(merged_in("a.yml", "a: 1\n@@", "b c: 1\n", "b c: 2\n"), None);
        assert_eq!(merged_in("a.js", "f([\n@@])\n", "  a\n", "  b\n"), None);
    }

    #[test]
    fn json_gets_the_commas_that_it_needs() {
        let file = "{\r\n  \"a\": {\r\n    \"m\": 1@@\r\n  }\r\n}\r\n";
        let (y, z) = (",\r\n    \"y\": 1", ",\r\n    \"z\": {\r\n      \"a\": 1\r\n    }");
        assert_eq!(merged_in("a.json", file, y, z), Some(file.replace("@@", &[y, z].concat())));
        assert_eq!(merged_in("a.json", file, y, &y.replace('1', "2")), None);
        assert_eq!(merged_in("a.json", file, y, "0"), None);
        assert_eq!(merged_in("a.json", "[\n@@]\n", "  1\n", "  2\n").unwrap(), "[\n  1,\n  2\n]\n");
    }

    #[test]
    fn a_line_that_either_side_has_changed_needs_judgement() {
        let pieces = crate::git::pieces("a\nb\n", "a\nnew\nb\n", "a\nchanged\n").unwrap();
        assert_eq!(keep_both("notes.md", &pieces), None);
    }
}
