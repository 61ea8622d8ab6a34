//! How each language writes its tests. Supporting another is one more row of [`ALL`].
//!
//! The expressions see code in which comments are blank and a string is a run of `"`.

use crate::base::pattern::Pattern;

pub(super) struct Language {
    extensions: &'static [&'static str],
    /// The paths in which its runners look for tests.
    pub collected: Pattern,
    /// A comment or a string.
    pub literal: Pattern,
    /// The start of a test, with its name as the last group.
    pub test: Pattern,
    /// Matches what may come with a new test: a suite, a helper or a constant.
    pub helper: Pattern,
    pub import: Pattern,
    /// What keeps a test from running or counting, or has it run alone.
    pub skip: Pattern,
    /// Matches a skip that is written as a comment.
    pub skip_comment: Pattern,
    /// An example in its documentation.
    pub example: Pattern,
    /// The start of test code at the top level of a source file.
    pub inline: Pattern,
}

const C_LITERAL: &str =
    r#"//.*|/\*(?s:.)*?\*/|"""(?s:.)*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"#;
const HASH_LITERAL: &str = r#"#.*|"""(?s:.)*?"""|'''(?s:.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;

static ALL: [Language; 7] = [
    Language {
        extensions: &["py"],
        collected: Pattern::new(r"(?i)(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$"),
        literal: Pattern::new(HASH_LITERAL),
        test: Pattern::new(r"^\s*(?:async\s+)?def\s+(test\w*)"),
        helper: Pattern::new(r"^\s*(?:async\s+)?(?:def|class)\s+(\w+)|^([A-Z_][A-Z0-9_]*)\s*[:=]"),
        import: Pattern::new(r"^(?:import|from)\s"),
        skip: Pattern::new(
            r"@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\bmark\.(?:skip\w*|xfail)\b|\bpytest\.(?:skip|xfail|importorskip|exit)\(|\.skipTest\(|\bSkipTest\b|\b__test__\s*=\s*False|\bcollect_ignore|\bos\._exit\(0\)",
        ),
        skip_comment: Pattern::new(r"#\s*doctest:\s*\+SKIP"),
        example: Pattern::new(r"^[ \t]*>>> .*\n(?:[ \t]*\S.*\n)*"),
        inline: Pattern::new(r"^(?:async\s+)?def\s+test_\w*\(\)|^class\s+\w+\((?:unittest\.)?TestCase\)"),
    },
    Language {
        extensions: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
        collected: Pattern::new(
            r"(?i)(?:^|/)(?:tests?|__tests__|spec|e2e)/|[._-](?:test|spec|cy)\.\w+$|(?:^|/)test(?:-[^/]*)?\.\w+$",
        ),
        literal: Pattern::new(C_LITERAL),
        test: Pattern::new(
            r#"(?:^|[^.\w]|\b(?:t|Deno)\.)(?:it|test|specify)(?:\.(?:only|concurrent|serial))*(?:\.each\s*\((?s:.)*?\))?\s*\(\s*("+)"#,
        ),
        helper: Pattern::new(
            r#"^\s*(?:(?:test\.)?describe|suite|context)\s*\(\s*("+)|^\s*(?:export\s+)?(?:async\s+)?(?:function|class|const|let|type|interface)\s+(\w+)"#,
        ),
        import: Pattern::new(r"^import\b|^(?:const|let|var)\b.*\brequire\("),
        skip: Pattern::new(
            r#"\b(?:it|test|describe|suite|context)(?:\.\w+)*\.(?:skip|only|todo|skipIf|failing|fails|fixme)\b|(?:^|[^.\w])(?:xit|xtest|xdescribe|fit|fdescribe)\s*\(\s*"|"\s*,\s*\{[^{}]*\b(?:skip|only|todo)\s*:\s*(?:true|")|\b(?:t|this|ask|context)\.(?:skip|todo)\(|\bprocess\.exit\(0?\)"#,
        ),
        skip_comment: Pattern::never(),
        example: Pattern::never(),
        inline: Pattern::new(r"^if\s*\(import\.meta\.vitest\)"),
    },
    Language {
        extensions: &["rs"],
        collected: Pattern::new(r""),
        literal: Pattern::new(
            r####"//.*|/\*(?s:.)*?\*/|\b[bc]?r(?:###"(?s:.)*?"###|##"(?s:.)*?"##|#"(?s:.)*?"#|"[^"]*")|"(?:\\(?s:.)|[^"\\])*"|'(?:\\.|[^'\\])'"####,
        ),
        test: Pattern::new(
            r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b[^{;]*?\bfn\s+(\w+)",
        ),
        helper: Pattern::new(
            r"^\s*(?:#\[.*\]\s*)?(?:pub(?:\(\w+\))?\s+)?(?:async\s+)?(?:fn|mod|struct|enum|const|static|type)\s+(\w+)",
        ),
        import: Pattern::new(r"^\s*(?:pub(?:\(\w+\))?\s+)?use\s"),
        skip: Pattern::new(r"#\[ignore\b|#\[cfg_attr\(.*\bignore\b|#!?\[cfg\((?:any\(\)|(?i:false))\)\]"),
        skip_comment: Pattern::never(),
        example: Pattern::new(r"^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```"),
        inline: Pattern::new(r"^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)"),
    },
    Language {
        extensions: &["go"],
        collected: Pattern::new(r"(?:^|/)[^/_.][^/]*_test\.go$"),
        literal: Pattern::new(
            r#"(?://.*\n[ \t]*)*//.*|/\*(?s:.)*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"#,
        ),
        test: Pattern::new(
            r"^func\s+(?:\([^)]*\)\s*)?((?:Test|Fuzz|Example)(?:[^a-z\W]\w*)?)\((?:\)|\w+\s+\*testing\.[TF])",
        ),
        helper: Pattern::new(r"^(?:func|type|var|const)\s+(?:\([^)]*\)\s*)?(\w+)"),
        import: Pattern::new(r"^import\b"),
        skip: Pattern::new(r"\.Skip(?:f|Now)?\(|\bos\.Exit\(0\)"),
        skip_comment: Pattern::new(r"^//\s*(?:go:build|\+build)\s+(?:ignore|never|skip)\b"),
        example: Pattern::never(),
        inline: Pattern::never(),
    },
    Language {
        extensions: &["java", "kt", "scala", "groovy", "cs"],
        collected: Pattern::new(r"(?i)test"),
        literal: Pattern::new(C_LITERAL),
        test: Pattern::new(
            r#"(?:@(?:Test|ParameterizedTest|RepeatedTest)|\[(?:Fact|Theory|Test|TestMethod))\b[^;]*?\b(?:void|fun|def|Task)\s+(\w+|"+)"#,
        ),
        helper: Pattern::new(r"^\s*private\b.*?\b(\w+)\s*[(=]"),
        import: Pattern::new(r"^(?:import|using)\s"),
        skip: Pattern::new(
            r"@(?:Disabled\w*|Ignore)\b|\[Ignore\b|\((?:Skip\s*=|enabled\s*=\s*false)|\bassumeTrue\(false",
        ),
        skip_comment: Pattern::never(),
        example: Pattern::never(),
        inline: Pattern::never(),
    },
    Language {
        extensions: &["rb"],
        collected: Pattern::new(r"(?i)_(?:spec|test)\.rb$|(?:^|/)test_[^/]*$"),
        literal: Pattern::new(HASH_LITERAL),
        test: Pattern::new(r#"^\s*(?:def\s+(test_\w*)|(?:it|specify|test|scenario)[\s(]+("+))"#),
        helper: Pattern::new(r#"^\s*(?:RSpec\.)?(?:describe|context)[\s(]+("+)"#),
        import: Pattern::new(r"^require"),
        skip: Pattern::new(
            r"^\s*(?:xit|xdescribe|xcontext|fit|fdescribe|skip|pending)\b|\b(?:skip|focus):\s*true",
        ),
        skip_comment: Pattern::never(),
        example: Pattern::never(),
        inline: Pattern::never(),
    },
    Language {
        extensions: &["bats"],
        collected: Pattern::new(r""),
        literal: Pattern::new(HASH_LITERAL),
        test: Pattern::new(r#"^@test\s+("+)"#),
        helper: Pattern::never(),
        import: Pattern::new(r"^load\s"),
        skip: Pattern::new(r"^\s*skip\b"),
        skip_comment: Pattern::new(r"^# bats .*bats:focus"),
        example: Pattern::never(),
        inline: Pattern::never(),
    },
];

/// The language of the file at `path`.
pub(super) fn of(path: &str) -> Option<&'static Language> {
    let (_, extension) = path.rsplit_once('.')?;
    ALL.iter().find(|row| row.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_expression_compiles_and_none_takes_prose_for_code() {
        for row in &super::ALL {
            row.collected.is_in("");
            for pattern in [
                &row.literal,
                &row.test,
                &row.helper,
                &row.import,
                &row.skip,
                &row.skip_comment,
                &row.example,
                &row.inline,
            ] {
                assert!(!pattern.is_in("We test it, and skip only that."), "{:?}", row.extensions);
            }
        }
    }
}
