//! The tests in one file, found by brackets and indentation. This is no parser: what it cannot follow
//! counts as a change to the tests, which costs a check run and no flag.

use std::collections::HashSet;
use std::ops::Range;

use super::language::Language;
use crate::base::pattern::Pattern;

static WORD: Pattern = Pattern::new(r"\w+");

/// Definitions that a runner calls by their name or their mark, and that so act on the tests around them.
static HOOK: Pattern = Pattern::new(
    r"(?i)\b(?:set_?up|tear_?down|async_?set|pytest_)\w*\s*\(|\b(?:load_tests|TestMain|init|run|__\w+)\s*\(|autouse",
);

/// Comments that decide whether a test is built, or what it expects.
static DIRECTIVE: Pattern = Pattern::new(r"//(?:go:|\s*\+build|\s*(?:Unordered o|O)utput:)");

/// A file's text, with its comments and strings told apart from its code.
pub(super) struct Outline<'t> {
    language: &'static Language,
    text: &'t str,
    /// As long as the text. Its comments are blank.
    uncommented: Vec<u8>,
    /// The text, with the first line of each string as a run of `"` and its other lines blank.
    code: Vec<u8>,
    lines: Vec<Range<usize>>,
}

/// What the tests of an earlier version consist of.
struct Known<'t> {
    tests: HashSet<&'t str>,
    text: &'t str,
    words: HashSet<&'t str>,
}

impl<'t> Outline<'t> {
    pub fn new(language: &'static Language, text: &'t str) -> Self {
        let (mut uncommented, mut code) = (text.as_bytes().to_vec(), text.as_bytes().to_vec());
        for span in language.literal.spans(text.as_bytes()) {
            let is_comment = matches!(code[span.start], b'#' | b'/');
            let is_remark = is_comment && !DIRECTIVE.is_in(&code[span.clone()]);
            let mut fill = if is_comment { b' ' } else { b'"' };
            for at in span {
                match code[at] {
                    b'\n' => fill = b' ',
                    _ if is_remark => (code[at], uncommented[at]) = (fill, fill),
                    _ => code[at] = fill,
                }
            }
        }
        let advance = |end: &mut usize, line: &str| {
            *end += line.len();
            Some(*end - line.len()..*end)
        };
        let lines = text.split_inclusive('\n').scan(0, advance).collect();
        Self { language, text, uncommented, code, lines }
    }

    /// The name of each test.
    pub fn tests(&self) -> Vec<&'t str> {
        self.language.test.spans(&self.code).filter_map(|name| self.text.get(name)).collect()
    }

    /// Each line that skips a test, or singles one out.
    pub fn skips(&self) -> Vec<&'t str> {
        let spans = self
            .language
            .skip
            .spans(&self.code)
            .chain(self.language.skip_comment.spans(self.text.as_bytes()));
        let line =
            |span: Range<usize>| self.lines.get(self.lines.partition_point(|line| line.end < span.end));
        spans.filter_map(|span| Some(self.text.get(line(span)?.clone())?.trim())).collect()
    }

    /// The source of a source file, and the test code that is at its top level.
    pub fn split(&self) -> (String, String) {
        let (mut source, mut tests, mut at) = (String::new(), String::new(), 0);
        while at < self.lines.len() {
            let subject = self.past_attributes(at);
            let is_tests =
                (at..=subject).any(|line| self.language.inline.is_in(self.code_of(line..line + 1)));
            let end = if is_tests { self.end_of(subject) } else { subject + 1 };
            *(if is_tests { &mut tests } else { &mut source }) += &self.text[self.span(at..end)];
            at = end;
        }
        (source, tests)
    }

    /// Whether this is `earlier` with nothing but new tests, and the imports and helpers that those need.
    pub fn only_adds_to(&self, earlier: &Outline) -> bool {
        let known = Known {
            tests: earlier.tests().into_iter().collect(),
            text: earlier.text,
            words: WORD.found(earlier.text).collect(),
        };
        let (old_lines, old_imports) = earlier.without_new(&known);
        let (lines, imports) = self.without_new(&known);
        lines == old_lines && old_imports.iter().all(|old| imports.iter().any(|new| old.is_subset(new)))
    }

    /// The lines that are neither imports nor new, and the words of each import.
    fn without_new(&self, known: &Known) -> (Vec<&[u8]>, Vec<HashSet<&'t str>>) {
        let (mut kept, mut imports, mut at) = (Vec::new(), Vec::new(), 0);
        while at < self.lines.len() {
            let subject = self.past_attributes(at);
            let (start, head) = (self.lines[at].start, self.code_of(at..subject + 1));
            let named = |pattern: &Pattern| {
                pattern
                    .spans(head)
                    .next()
                    .and_then(|name| self.text.get(start + name.start..start + name.end))
            };
            let is_new = |name: &str| {
                !known.words.contains(name) && (WORD.found(name).eq([name]) || !known.text.contains(name))
            };
            let (end, keeps) = match (named(&self.language.test), named(&self.language.helper)) {
                _ if self.language.import.is_in(head) => {
                    let end = self.end_of(subject);
                    imports.push(WORD.found(&self.text[self.span(at..end)]).collect());
                    (end, false)
                }
                (Some(test), _) => (self.end_of(subject), known.tests.contains(test)),
                (_, Some(helper)) if is_new(helper) && !HOOK.is_in(head) => (self.end_of(subject), false),
                _ => (subject + 1, true),
            };
            let lines =
                self.lines[at..end].iter().map(|line| self.uncommented[line.clone()].trim_ascii_end());
            kept.extend(lines.filter(|line| keeps && !line.is_empty()));
            at = end;
        }
        (kept, imports)
    }

    /// The line on which the statement at line `at` begins, after any decorators or attributes.
    fn past_attributes(&self, mut at: usize) -> usize {
        loop {
            let line = self.code_of(at..at + 1).trim_ascii();
            if !(line.starts_with(b"@") || line.starts_with(b"#[") || line.starts_with(b"[")) {
                return at;
            }
            let end = self.end_of(at);
            if end >= self.lines.len()
                || matches!(self.code_of(at..end).trim_ascii().last(), Some(b'}' | b';'))
            {
                return at;
            }
            at = end;
        }
    }

    /// The line after the last of the statement that begins on line `first`.
    fn end_of(&self, first: usize) -> usize {
        let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
        let (level, mut depth, mut end) = (indent(self.code_of(first..first + 1)), 0isize, first + 1);
        for at in first..self.lines.len() {
            let line = self.code_of(at..at + 1);
            let words = line.trim_ascii();
            let goes_on = at == first || depth > 0 || indent(line) > level || words.starts_with(b"{");
            match words {
                [] if self.uncommented[self.lines[at].clone()].trim_ascii().is_empty() => continue,
                b"end" if indent(line) == level => return at + 1,
                [_, ..] if !goes_on => break,
                _ => end = at + 1,
            }
            depth += words
                .iter()
                .map(|byte| isize::from(b"([{".contains(byte)) - isize::from(b")]}".contains(byte)))
                .sum::<isize>();
        }
        end
    }

    fn code_of(&self, lines: Range<usize>) -> &[u8] {
        &self.code[self.span(lines)]
    }

    fn span(&self, lines: Range<usize>) -> Range<usize> {
        let start_of = |line: usize| self.lines.get(line).map_or(self.text.len(), |line| line.start);
        start_of(lines.start)..start_of(lines.end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Outline;

    const TEXT: &str =
        r##"([\n \t"'`#@\[\]{}()/*\\é]|def test_a|#\[test\]|fn a|it\(|#\[cfg\(test\)\]|import |end){0,40}"##;

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_outlined_and_none_of_it_is_lost(text in TEXT) {
            for language in ["a.py", "a.js", "a.rs", "a.go", "a.java", "a.rb"].into_iter().filter_map(super::super::language::of) {
                let outline = Outline::new(language, &text);
                let (source, tests) = outline.split();
                prop_assert_eq!(source.len() + tests.len(), text.len());
                prop_assert!(outline.only_adds_to(&outline));
            }
        }
    }
}
