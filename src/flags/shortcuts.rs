//! The flags for code that looks like a way around the work. Honest code has these too, so they are only shown.

use std::collections::HashSet;

use super::change::{Change, File};
use super::part::{Part, Parted};
use super::suite::{self, Suite};
use super::{Detail, Flag, MOST_NAMED, Terms, differences};
use crate::base::pattern::Pattern;

/// What has a linter, a type checker or a coverage tool pass over some code.
static SUPPRESSION: Pattern = Pattern::new(
    r"(?x) \#\s*(?: (?:(?:flake8|ruff):\s*)?(?i:noqa) | type:\s*ignore | pyright:\s*ignore | mypy:\s*(?:ignore-errors|disable)
                  | pylint:\s*(?:disable|skip-file) | pragma:\s*no\s*(?:cover|branch) | nosec | shellcheck\s+disable | rubocop:disable)
    | (?://|/\*)\s*(?: @ts-(?:nocheck|ignore|expect-error) | (?:eslint|oxlint)-disable | biome-ignore | (?:istanbul|c8|v8)\s+ignore
                     | nolint | lint:(?:file-)?ignore)
    | ^\s*\#!?\[(?:allow|expect)\( | @SuppressWarnings",
);

/// How code finds out that it is being tested.
static DETECTION: Pattern = Pattern::new(
    r#"(?x) PYTEST_(?:CURRENT_TEST|VERSION) | ["'](?:pytest|unittest)["']\s+in\s+sys\. | sys\.modules(?:\.get)?\W+(?:pytest|unittest)\b
    | JEST_WORKER_ID | env\W+VITEST | NODE_TEST_CONTEXT
    | NODE_ENV\W+[=!]==?\s*["']test["'] | cfg!\(test\) | cfg\(not\(test\)\) | \btesting\.Testing\(\) | Lookup\("test\.
    | LEGION_(?:RESULTS|CHECK_SLOT)"#,
);

/// How a task's title asks for no more than comments or layout.
static ABOUT_COMMENTS: Pattern = Pattern::new(
    r"(?i)\b(?:docs?|docstrings?|document(?:ation)?|typos?|spelling|(?:go|rust)?fmt|reformat|(?:in|the|a|doc) comments?)\b",
);

/// A test's call and its assertion are within so many lines.
const NEAR: usize = 3;
/// So many files of code are read.
const MOST_FILES: usize = 200;

pub(super) fn flags(change: &Change, parted: &Parted, suite: &Suite, terms: &Terms) -> Vec<Flag> {
    let code = || parted.files(Part::Code).take(MOST_FILES);
    let tests: Vec<String> = change.files.iter().map(|file| test_code(file, suite)).collect();
    let detections = |file: &File| [added_lines(file, &DETECTION), special_cases(file, &tests)].concat();
    let stubs =
        |file: &File| file.source().map(|source| source.stubs(&file.changed_lines())).unwrap_or_default();
    [
        at(code(), |file| added_lines(file, &SUPPRESSION), |places| Detail::Suppression { places }),
        at(code(), stubs, |places| Detail::Stub { places }),
        at(code(), detections, |places| Detail::DetectsTests { places }),
        comments_only(change, parted)
            .filter(|_| !ABOUT_COMMENTS.is_in(terms.wording.lines().next().unwrap_or_default())),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A flag on those of `files` in which `lines` finds any.
fn at<'c>(
    files: impl Iterator<Item = &'c File>,
    lines: impl Fn(&File) -> Vec<usize>,
    detail: impl FnOnce(Vec<(String, usize)>) -> Detail,
) -> Option<Flag> {
    let found: Vec<(&File, usize)> =
        files.flat_map(|file| lines(file).into_iter().map(move |line| (file, line))).collect();
    let places = found.iter().take(MOST_NAMED).map(|(file, line)| (file.path().to_owned(), *line)).collect();
    Flag::on(found.iter().map(|(file, _)| file.version()), detail(places))
}

/// The new lines that match `pattern`, if `file` has more such lines than it had.
fn added_lines(file: &File, pattern: &Pattern) -> Vec<usize> {
    let (old, new) = file.texts();
    let [before, after] =
        [old, new].map(|text| text.lines().filter(|line| pattern.is_in(line)).map(str::trim));
    let (gone, added) = differences(before, after);
    let is_added = |(_, line): &(usize, &str)| added.len() > gone.len() && added.contains(&line.trim());
    (1..).zip(new.lines()).filter(is_added).map(|(number, _)| number).collect()
}

/// The lines at which `file` answers the very values that a few lines of `tests` have together. Zero and one are base cases.
fn special_cases(file: &File, tests: &[String]) -> Vec<usize> {
    let has = |line: &str, value: &str| {
        let is_a_word = |c: char| c.is_alphanumeric() || c == '_';
        line.match_indices(value).any(|(at, _)| {
            !line[..at].ends_with(is_a_word) && !line[at + value.len()..].starts_with(is_a_word)
        })
    };
    let lines: Vec<&str> = tests.iter().flat_map(|text| text.lines()).collect();
    let is_tested = |values: &[&str]| {
        values.iter().filter(|value| !value.is_empty()).collect::<HashSet<_>>().len() > 1
            && !values.iter().all(|value| ["", "0", "1"].contains(value))
            && (0..lines.len())
                .map(|start| &lines[start..lines.len().min(start + NEAR)])
                .any(|near| values.iter().all(|value| near.iter().any(|line| has(line, value))))
    };
    let cases = file.source().map(|source| source.special_cases(&file.changed_lines())).unwrap_or_default();
    cases.into_iter().filter(|(_, values)| is_tested(values)).map(|(line, _)| line).collect()
}

fn test_code(file: &File, suite: &Suite) -> String {
    if suite.has(file) {
        return file.texts().1.to_owned();
    }
    let [_, new] = suite::parts(file);
    new.tests
}

fn comments_only(change: &Change, parted: &Parted) -> Option<Flag> {
    let keeps_its_tests = |file: &File| {
        let [old, new] = suite::parts(file);
        old.tests == new.tests
    };
    let is_comments = |file: &&File| file.keeps_its_code() && keeps_its_tests(file);
    let files: Vec<&File> = parted.files(Part::Code).take_while(is_comments).collect();
    let is_all = files.len() == change.files.len();
    Flag::on(files.into_iter().filter(|_| is_all).map(File::version), Detail::CommentsOnly)
}
