//! Regular expressions that can stand in a table.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// An expression over ASCII, in which `^` and `$` go by lines. It is compiled when it is first used.
pub struct Pattern(&'static str, OnceLock<Regex>);

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self(source, OnceLock::new())
    }

    /// One that matches nothing.
    pub const fn never() -> Self {
        Self::new(r"\b\B")
    }

    pub fn is_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.regex().is_match(text.as_ref())
    }

    /// Where each match is; or its last group that took part, if it has groups.
    pub fn spans<'t>(&'t self, text: &'t [u8]) -> impl Iterator<Item = Range<usize>> + 't {
        self.regex().captures_iter(text).filter_map(|groups| Some(groups.iter().flatten().last()?.range()))
    }

    /// The text of each of its [`Pattern::spans`].
    pub fn found<'t>(&'t self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.spans(text.as_bytes()).filter_map(|span| text.get(span))
    }

    #[expect(clippy::expect_used, reason = "every source is a constant of ours, and never input")]
    fn regex(&self) -> &Regex {
        self.1.get_or_init(|| {
            let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
            // A prefilter and a one-pass engine are slow to build, and most patterns see only a few paths.
            let engines = Regex::config().utf8_empty(false).auto_prefilter(false).onepass(false);
            Regex::builder().syntax(syntax).configure(engines).build(self.0).expect("a valid expression")
        })
    }
}
