//! Regular expressions that can stand in a table, and globs as people write them.

use std::ops::Range;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// An expression over ASCII, in which `^` and `$` go by lines. It is compiled when it is first used.
pub(super) struct Pattern(&'static str, OnceLock<Regex>);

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

/// Some globs, each of which also covers whatever is inside a folder that it names.
pub(super) struct Globs(GlobSet);

impl Globs {
    /// Each is read both from the top of the repository and from the project's `folder`.
    pub fn new(globs: &[String], folder: &str) -> Self {
        let mut set = GlobSet::builder();
        for written in globs {
            let written = written.trim().replace('\\', "/");
            let written = written.trim_start_matches("./").trim_matches('/');
            let written = if written == "." { "*" } else { written };
            // A name such as `[id].tsx` is more likely meant as it stands.
            for glob in [written.to_owned(), globset::escape(written)] {
                for glob in [super::join(&globset::escape(folder), &glob), glob] {
                    let forms = [format!("{glob}/**"), glob];
                    let build = |form: &String| {
                        GlobBuilder::new(form).literal_separator(true).case_insensitive(true).build()
                    };
                    for glob in forms.iter().flat_map(build) {
                        set.add(glob);
                    }
                }
            }
        }
        Self(set.build().unwrap_or_default())
    }

    /// Whether any of them matches `path`.
    pub fn cover(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_glob_covers_what_people_mean_by_it() {
        let covers = |glob: &str, path| super::Globs::new(&[glob.to_owned()], "api").cover(path);
        for glob in ["src", "./src/", "SRC/**", "src\\*\\*.rs", "{lib,src}/a/*.{md,rs}", "**/*.rs", "."] {
            assert!(covers(glob, "src/a/b.rs") && covers(glob, "api/src/a/b.rs"), "{glob}");
        }
        assert!(covers("pages/[id].tsx", "pages/[id].tsx"));
        assert!(!covers("src/*.rs", "src/a/b.rs") && !covers("src", "srcs/b.rs") && !covers("[", "a"));
    }
}
