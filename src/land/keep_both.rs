//! Settling a conflict in which both sides have only inserted lines at one place. No I/O.

use std::collections::HashSet;

use crate::base::pattern::Pattern;
use crate::git::Piece;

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
    r#"\A(?:export +|pub +|- +)?["']?([\w$.@/-]+)["']?\s*(?:=|:|[<>~!]=|\(\) *\{)|"#,
    r"\A(?:(?:public|private|protected|static|final|async) +)+[^=(]*?([\w$]+\([^)]*\))",
));

static IMPORTED: Pattern = Pattern::new(r"\Afrom +\S+ +import +(.+)|\Aimport +(.+?) +from\b");
/// A line that belongs to the one after it, or says nothing: a decorator, an attribute or a comment.
static PRELUDE: Pattern = Pattern::new(r"\A(?:@|#|//|/\*|\*|--)");
/// A table of settings, or the line under a title.
static TABLE: Pattern = Pattern::new(r"\A\[.*\]\s*\z");
static UNDERLINE: Pattern = Pattern::new(r"\A[=~^-]{3,}\s*\z");
/// How many levels of headings there are above plain lines.
const HEADINGS: usize = 6;

/// The text with the lines of both sides, ours first if that leaves theirs in the class, table or section that they were
/// written for. `None` if a side has changed or removed a line there, or if both define the same name or make the same
/// statement.
pub(super) fn keep_both(path: &str, pieces: &[Piece]) -> Option<String> {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Merged(lines) => text += lines,
            Piece::Clash { ours, base, theirs } => {
                let only_inserts = base.is_empty() && names(path, ours).is_disjoint(&names(path, theirs));
                let keeps_its_place = |(first, second): &(&String, &String)| {
                    let begins = levels(path, second).next().unwrap_or(0);
                    levels(path, first).all(|level| level >= begins)
                };
                let mut orders = [(ours, theirs), (theirs, ours)].into_iter();
                let (first, second) = orders.find(keeps_its_place).filter(|_| only_inserts)?;
                text.extend([first.as_str(), second]);
            }
        }
    }
    Some(text)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// How deep each line with words is: under headings or tables, and then by its indentation.
fn levels<'l>(path: &str, lines: &'l str) -> impl Iterator<Item = usize> + 'l {
    let is_prose = PROSE.is_in(path);
    let with_next = lines.lines().zip(lines.lines().skip(1).chain([""]));
    with_next.filter(|(line, _)| line.contains(char::is_alphanumeric)).map(move |(line, next)| {
        match line.chars().take_while(|c| *c == '#').count() {
            depth @ 1..=HEADINGS if is_prose => depth,
            _ if is_prose && UNDERLINE.is_in(next) => 1,
            _ if !is_prose && TABLE.is_in(line) => 1,
            _ => HEADINGS + 1 + indent(line),
        }
    })
}

/// What `lines` define or state at their outermost level. Two new functions may well have variables of one name.
fn names<'l>(path: &str, lines: &'l str) -> HashSet<&'l str> {
    let is_prose = PROSE.is_in(path);
    let pattern = if is_prose { &HEADING } else { &NAME };
    // The lines that close a block may be further out than those that begin one.
    let lines: Vec<&str> = lines.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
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
        ] {
            let expected = Some(format!("top\n{plain}{begins}end\n"));
            assert_eq!(
                (merged(path, begins, plain), merged(path, plain, begins)),
                (expected.clone(), expected)
            );
        }
        assert_eq!(merged("a.py", "    a = 1\nclass One: pass\n", "    b = 1\nclass Two: pass\n"), None);
    }

    #[test]
    fn a_line_that_either_side_has_changed_needs_judgement() {
        let pieces = crate::git::pieces("a\nb\n", "a\nnew\nb\n", "a\nchanged\n").unwrap();
        assert_eq!(keep_both("notes.md", &pieces), None);
    }
}
