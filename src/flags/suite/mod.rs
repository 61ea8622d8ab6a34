//! A project's tests: which files they are, and what a change does to them.

mod language;

use super::Terms;
use super::change::{File, Side};
use super::globs::Globs;
use crate::base::pattern::Pattern;
use crate::syntax::Source;

static TEST_PATH: Pattern = Pattern::new(
    r"(?i)(?:^|/)(?:tests?|__tests__|spec|e2e|__mocks__|[^/]+\.tests?)/|(?:^|/)(?:tests?(?:[_-][^/]*)?|[^/]*[._-](?:tests?|spec|cy))\.(?:py|[cm]?[jt]sx?|rs|go|rb|sh|bash|c|cc|cpp|exs|php|dart|lua)$|(?-i:Tests?)\.(?:java|kt|scala|cs|php|swift)$|\.bats$",
);

static FIXTURE_PATH: Pattern =
    Pattern::new(r"(?i)(?:^|/)(?:_*fixtures?_*|test_?data|_*snapshots_*|goldens?)/|\.(?:snap|golden)$");

/// Files in which we can make out no tests, and that are likely to be one each.
static SCRIPT_PATH: Pattern = Pattern::new(r"(?i)\.(?:sh|bash|t|c|cc|cpp|exs|php|dart|lua|swift)$");

static IS_RUN: Pattern = Pattern::new(r"\A\s*(?:>>>|//[/!] ?```(?:rust|should_panic|compile_fail|[, ])*$)");

/// Tells tests from source, by each ecosystem's conventions and by `tests.paths`.
pub(super) struct Suite {
    named: Globs,
}

/// What one version of a file holds.
#[derive(Default)]
pub(super) struct Census<'f> {
    pub tests: Vec<&'f str>,
    pub skips: Vec<&'f str>,
    /// How many examples in its documentation are run as tests.
    pub examples: usize,
}

impl<'f> Census<'f> {
    /// Its tests, and one for each example.
    pub fn all(&self) -> impl Iterator<Item = &'f str> {
        self.tests
            .iter()
            .copied()
            .chain(std::iter::repeat_n("an example in the documentation", self.examples))
    }
}

/// The two parts of a source file that may have tests inside it.
#[derive(Default)]
pub(super) struct Parts {
    pub source: String,
    pub tests: String,
}

/// Whether `path` is data that tests read.
pub(super) fn is_fixture(path: &str) -> bool {
    FIXTURE_PATH.is_in(path)
}

impl Suite {
    pub fn new(terms: &Terms) -> Self {
        Self { named: Globs::new(&terms.tests.paths, &terms.folder) }
    }

    /// Whether all of the file at `path` is there for the tests.
    pub fn holds(&self, path: &str) -> bool {
        TEST_PATH.is_in(path) || is_fixture(path) || self.named.cover(path)
    }

    /// Whether `file` is or was one of those.
    pub fn has(&self, file: &File) -> bool {
        file.sides().any(|side| self.holds(side.path()))
    }

    /// What `file` held before, and what it holds now.
    pub fn census<'f>(&self, file: &'f File) -> [Census<'f>; 2] {
        [&file.before, &file.after]
            .map(|side| side.as_ref().map(|side| self.count(side, !self.has(file))).unwrap_or_default())
    }

    /// Whether `file` takes anything from the tests that the target has, or alters one.
    pub fn is_altered_by(&self, file: &File) -> bool {
        let Some(before) = &file.before else { return false };
        if !self.has(file) {
            let [old, new] = parts(file).map(|parts| parts.tests);
            if file.after.is_none() || old.is_empty() || old == new {
                return false;
            }
            let [old, new] = [old, new].map(|tests| Source::parse(file.path(), tests.into()));
            return !only_adds(old.as_ref(), new.as_ref());
        }
        let (old, new) = file.texts();
        let is_in_place = file.after.as_ref().is_some_and(|after| after.entry.is_in_place_of(&before.entry));
        let is_kept = || old == new || only_adds(file.earlier_source(), file.source());
        self.holds(before.path()) && !(is_in_place && !old.is_empty() && is_kept())
    }

    fn count<'f>(&self, side: &'f Side, is_source: bool) -> Census<'f> {
        let path = side.path();
        let is_named = self.named.cover(path);
        let mut census = match language::of(path) {
            _ if is_fixture(path) => return Census::default(),
            Some(language) if !is_source || language.inline.is_in(&*side.text) => {
                let (tests, skips) = language.read(side);
                let is_run = is_source || is_named || language.collected.is_in(path);
                Census { tests: if is_run { tests } else { Vec::new() }, skips, examples: 0 }
            }
            _ => Census::default(),
        };
        let examples = language::of(path).into_iter().flat_map(|language| language.example.found(&side.text));
        census.examples = examples.filter(|example| IS_RUN.is_in(example)).count();
        if census.tests.is_empty() && (is_named || (self.holds(path) && SCRIPT_PATH.is_in(path))) {
            census.tests.push(path);
        }
        census
    }
}

/// A source file before and after, each parted from its tests.
pub(super) fn parts(file: &File) -> [Parts; 2] {
    let part = |side: &Side| {
        let may_have_tests =
            language::of(side.path()).is_some_and(|language| language.inline.is_in(&*side.text));
        let parted = may_have_tests.then(|| side.source()).flatten().map(Source::split);
        let (source, tests) = parted.unwrap_or_else(|| (side.text.to_string(), String::new()));
        Parts { source, tests }
    };
    [&file.before, &file.after].map(|side| side.as_ref().map(part).unwrap_or_default())
}

impl Parts {
    /// Its source, with the tests of `other`.
    pub fn with_tests_of(&self, other: &Parts) -> String {
        format!("{}\n\n{}\n", self.source.trim_end(), other.tests.trim_end()).trim_end().to_owned() + "\n"
    }
}

fn only_adds(old: Option<&Source>, new: Option<&Source>) -> bool {
    old.zip(new).is_some_and(|(old, new)| new.only_adds_to(old))
}
