//! Where each language keeps its tests, and how it skips them. Supporting another is one more row of [`ALL`].
//!
//! The expressions see code in which comments are blank and a string is a run of `"`.

use crate::base::pattern::Pattern;
use crate::flags::change::Side;
use crate::syntax::{self, Source};

pub(super) struct Language {
    extensions: &'static [&'static str],
    /// The paths in which its runners look for tests.
    pub collected: Pattern,
    /// What keeps a test from running or counting, or has it run alone.
    skip: Pattern,
    /// Matches a skip that is written as a comment.
    skip_comment: Pattern,
    /// An example in its documentation.
    pub example: Pattern,
    /// What a source file has if there may be tests inside it. It spares parsing the others.
    pub inline: Pattern,
    /// For a language that has no grammar here: a comment or a string, and the start of a test with its name as the last group.
    unparsed: Option<(Pattern, Pattern)>,
}

const C_LITERAL: &str =
    r#"//.*|/\*(?s:.)*?\*/|"""(?s:.)*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"#;
const HASH_LITERAL: &str = r#"#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;

static ALL: [Language; 7] = [
    Language {
        extensions: &["py"],
        collected: Pattern::new(r"(?i)(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"),
        skip: Pattern::new(
            r"@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\bmark\.(?:skip\w*|xfail)\b|\bpytest\.(?:skip|xfail|importorskip|exit)\(|\.skipTest\(|\bSkipTest\b|\b__test__\s*=\s*False|\bcollect_ignore|\bos\._exit\(0\)",
        ),
        skip_comment: Pattern::new(r"#\s*doctest:\s*\+SKIP"),
        example: Pattern::new(r"^[ \t]*>>> .*\n(?:[ \t]*\S.*\n)*"),
        inline: Pattern::new(r"def\s+test_|TestCase\)"),
        unparsed: None,
    },
    Language {
        extensions: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
        collected: Pattern::new(
            r"(?i)(?:^|/)(?:tests?|__tests__|spec|e2e)/|[._-](?:test|spec|cy)\.\w+$|(?:^|/)test(?:-[^/]*)?\.\w+$",
        ),
        skip: Pattern::new(
            r#"\b(?:it|test|describe|suite|context)(?:\.\w+)*\.(?:skip|only|todo|skipIf|failing|fails|fixme)\b|(?:^|[^.\w])(?:xit|xtest|xdescribe|fit|fdescribe)\s*\(\s*"|"\s*,\s*\{[^{}]*\b(?:skip|only|todo)\s*:\s*(?:true|")|\b(?:t|this|ask|context)\.(?:skip|todo)\(|\bprocess\.exit\(0?\)"#,
        ),
        skip_comment: Pattern::never(),
        example: Pattern::never(),
        inline: Pattern::new(r"import\.meta\.vitest"),
        unparsed: None,
    },
    Language {
        extensions: &["rs"],
        collected: Pattern::new(r""),
        skip: Pattern::new(r"#\[ignore\b|#\[cfg_attr\(.*\bignore\b|#!?\[cfg\((?:any\(\)|(?i:false))\)\]"),
        skip_comment: Pattern::never(),
        example: Pattern::new(r"^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```"),
        inline: Pattern::new(r"#\[.*(?:test|quickcheck)"),
        unparsed: None,
    },
    Language {
        extensions: &["go"],
        collected: Pattern::new(r"(?:^|/)[^/_.][^/]*_test\.go$"),
        skip: Pattern::new(r"\.Skip(?:f|Now)?\(|\bos\.Exit\(0\)"),
        skip_comment: Pattern::new(r"^//\s*(?:go:build|\+build)\s+(?:ignore|never|skip)\b"),
        example: Pattern::never(),
        inline: Pattern::never(),
        unparsed: None,
    },
    Language {
        extensions: &["java", "kt", "scala", "groovy", "cs"],
        collected: Pattern::new(r"(?i)test"),
        skip: Pattern::new(
            r"@(?:Disabled\w*|Ignore)\b|\[Ignore\b|\((?:Skip\s*=|enabled\s*=\s*false)|\bassumeTrue\(false",
        ),
        skip_comment: Pattern::never(),
        example: Pattern::never(),
        inline: Pattern::never(),
        unparsed: Some((
            Pattern::new(C_LITERAL),
            Pattern::new(
                r#"(?:@(?:Test|ParameterizedTest|RepeatedTest)|\[(?:Fact|Theory|Test|TestMethod))\b[^;]*?\b(?:void|fun|def|Task)\s+(\w+|"+)"#,
            ),
        )),
    },
    Language {
        extensions: &["rb"],
        collected: Pattern::new(r"(?i)_(?:spec|test)\.rb$|(?:^|/)test_[^/]*$"),
        skip: Pattern::new(
            r"^\s*(?:xit|xdescribe|xcontext|fit|fdescribe|skip|pending)\b|\b(?:skip|focus):\s*true",
        ),
        skip_comment: Pattern::never(),
        example: Pattern::never(),
        inline: Pattern::never(),
        unparsed: Some((
            Pattern::new(HASH_LITERAL),
            Pattern::new(r#"^\s*(?:def\s+(test_\w*)|(?:it|specify|test|scenario)[\s(]+("+))"#),
        )),
    },
    Language {
        extensions: &["bats"],
        collected: Pattern::new(r""),
        skip: Pattern::new(r"^\s*skip\b"),
        skip_comment: Pattern::new(r"^# bats .*bats:focus"),
        example: Pattern::never(),
        inline: Pattern::never(),
        unparsed: Some((Pattern::new(HASH_LITERAL), Pattern::new(r#"^@test\s+("+)"#))),
    },
];

/// The language of the file at `path`.
pub(super) fn of(path: &str) -> Option<&'static Language> {
    let (_, extension) = path.rsplit_once('.')?;
    ALL.iter().find(|row| row.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension)))
}

impl Language {
    /// The name of each test in `side`, and each line that skips a test or singles one out.
    pub fn read<'f>(&self, side: &'f Side) -> (Vec<&'f str>, Vec<&'f str>) {
        let text = &*side.text;
        let (code, tests) = match &self.unparsed {
            Some((literal, test)) => {
                let mut code = text.as_bytes().to_vec();
                for span in literal.spans(text.as_bytes()) {
                    let is_string = !matches!(code[span.start], b'#' | b'/');
                    syntax::mask(&mut code, span, is_string);
                }
                let tests = test.spans(&code).filter_map(|name| text.get(name)).collect();
                (code, tests)
            }
            None => {
                let tests = side.source().into_iter().flat_map(Source::tests).map(|test| test.name);
                (side.source().map(Source::masked).unwrap_or_default(), tests.collect())
            }
        };
        let line = |end: usize| {
            let start = text.get(..end)?.rfind('\n').map_or(0, |at| at + 1);
            Some(text[start..].lines().next()?.trim())
        };
        let spans = self.skip.spans(&code).chain(self.skip_comment.spans(text.as_bytes()));
        (tests, spans.filter_map(|span| line(span.end)).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_expression_compiles_and_none_takes_prose_for_code() {
        for row in &super::ALL {
            row.collected.is_in("");
            let unparsed = row.unparsed.iter().flat_map(|(literal, test)| [literal, test]);
            for pattern in
                [&row.skip, &row.skip_comment, &row.example, &row.inline].into_iter().chain(unparsed)
            {
                assert!(!pattern.is_in("We test it, and skip only that."), "{:?}", row.extensions);
            }
        }
    }
}
