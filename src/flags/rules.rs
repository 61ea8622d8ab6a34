//! The flags that need no check run. Each is a pure function of the change.

use std::collections::{BTreeSet, HashSet};

use super::change::{Change, File};
use super::definition::{manifest, pipeline};
use super::globs::Globs;
use super::part::Parted;
use super::suite::{self, Suite};
use super::{Comparison, Detail, Flag, MOST_NAMED, Terms, differences, not_run, secrets, shortcuts};
use crate::base::pattern::Pattern;
use crate::base::text::clip;
use crate::base::toolchain;

/// A file of more bytes than this is large.
const LARGE: usize = 1 << 20;

/// The line of equals signs alone is also how a heading is underlined.
static MARKER: Pattern = Pattern::new(r"^(?:<{7}|>{7}|\|{7})(?: |$)");

static FENCE: Pattern = Pattern::new(r"^\s*(?:```|~~~|----$|\.\.\.\.$)");

static MARKUP_PATH: Pattern = Pattern::new(r"(?i)\.(?:mdx?|markdown|adoc)$");

static ABOUT_DEPENDENCIES: Pattern = Pattern::new(r"(?i)dependenc|\bdeps?\b|\bupgrad|\bbump|\block ?file");

/// The first name on a line of a manifest, which is a package's if the line is about one.
static PACKAGE: Pattern = Pattern::new(r"\A\W*(?:require\s+)?(?:[\w.@-]+/)*([A-Za-z][\w-]{2,})");

/// The flags of `change`. Those that must be accepted come first.
pub(super) fn flags(
    change: &Change,
    parted: &Parted,
    terms: &Terms,
    suite: &Suite,
    results: &[Comparison],
) -> Vec<Flag> {
    let flags = [
        conflict_markers(change),
        secrets::flag(change, suite),
        not_run::flag(change, results),
        tests_dropped(change, suite, &not_run::known_names(results)),
        outside_touches(change, terms),
        large_file(change),
        dependencies(change, terms),
    ];
    flags.into_iter().flatten().chain(shortcuts::flags(change, parted, suite, terms)).collect()
}

fn conflict_markers(change: &Change) -> Option<Flag> {
    let (mut files, mut places) = (Vec::new(), Vec::new());
    for file in change.files.iter().filter(|file| !suite::is_fixture(file.path())) {
        let [old, new] = <[&str; 2]>::from(file.texts()).map(|text| markers(file.path(), text));
        let (_, added) = differences(old.iter().map(|(_, line)| *line), new.iter().map(|(_, line)| *line));
        if let Some((number, _)) = new.iter().find(|(_, line)| added.contains(line)) {
            files.push(file.version());
            places.push((file.path().to_owned(), *number));
        }
    }
    places.truncate(MOST_NAMED);
    Flag::on(files, Detail::ConflictMarkers { places })
}

/// Each marker and its line's number. In a document, one inside a block of code is there to be shown.
fn markers<'t>(path: &str, text: &'t str) -> Vec<(usize, &'t str)> {
    if !MARKER.is_in(text) {
        return Vec::new();
    }
    let (is_markup, mut fenced) = (MARKUP_PATH.is_in(path), false);
    let is_marker = |(_, line): &(usize, &str)| {
        fenced ^= is_markup && FENCE.is_in(line);
        !fenced && MARKER.is_in(line)
    };
    (1..).zip(text.lines()).filter(is_marker).collect()
}

/// Tests and markers are counted over the whole change, so moving or renaming one is no loss.
/// A file whose tests are among those `reported` by the checks is left to their results.
fn tests_dropped(change: &Change, suite: &Suite, reported: &HashSet<String>) -> Option<Flag> {
    let mut counted: Vec<_> = change.files.iter().map(|file| (file, suite.census(file))).collect();
    counted
        .retain(|(_, sides)| !sides.iter().flat_map(|side| &side.tests).any(|test| reported.contains(*test)));
    let all = |side: usize| counted.iter().map(move |(_, census)| &census[side]);
    let [before, after] = [0, 1].map(|side| all(side).flat_map(suite::Census::all));
    let (mut gone, added) = differences(before, after);
    let [before, after] = [0, 1].map(|side| all(side).flat_map(|census| census.skips.iter().copied()));
    let (_, skips) = differences(before, after);
    if gone.len() <= added.len() {
        gone.clear();
    }
    let losses = pipeline::losses(&change.files);

    let (is_gone, is_skip) = (gone.iter().collect::<HashSet<_>>(), skips.iter().collect::<HashSet<_>>());
    let is_at_fault = |[old, new]: &[suite::Census; 2]| {
        let (lost, _) = differences(old.all(), new.all());
        let (_, skipped) = differences(old.skips.iter().copied(), new.skips.iter().copied());
        lost.iter().any(|test| is_gone.contains(test)) || skipped.iter().any(|line| is_skip.contains(line))
    };
    let files = counted.iter().filter(|(_, census)| is_at_fault(census)).map(|(file, _)| *file);
    let named = |items: &[&str]| {
        items.iter().collect::<BTreeSet<_>>().iter().take(MOST_NAMED).map(|item| clip(item, 100)).collect()
    };
    let detail = Detail::TestsDropped {
        removed: gone.len(),
        added: added.len(),
        tests: named(&gone),
        skips: named(&skips),
        checks: named(&losses.iter().map(|(_, what)| what.as_str()).collect::<Vec<_>>()),
    };
    Flag::on(files.chain(losses.iter().map(|(file, _)| *file)).map(File::version), detail)
}

fn outside_touches(change: &Change, terms: &Terms) -> Option<Flag> {
    let allowed = (!terms.touches.is_empty()).then(|| Globs::new(&terms.touches, &terms.folder))?;
    let outside = change.files.iter().flat_map(File::sides).filter(|side| !allowed.cover(side.path()));
    Flag::on(outside.map(|side| side.version()), Detail::OutsideTouches)
}

/// One that a later commit deleted is still in every clone. A lock file is as large as it has to be.
fn large_file(change: &Change) -> Option<Flag> {
    let was_large: HashSet<&str> = change
        .files
        .iter()
        .filter(|file| file.before.as_ref().is_some_and(|side| side.size > LARGE))
        .flat_map(|file| file.sides().map(|side| side.path()))
        .collect();
    let large: Vec<_> = change
        .written()
        .map(|(_, side)| side)
        .filter(|side| {
            side.size > LARGE && !was_large.contains(side.path()) && !manifest::pins_dependencies(side.path())
        })
        .collect();
    let bytes = large.iter().map(|side| side.size).max()?;
    Flag::on(large.iter().map(|side| side.version()), Detail::LargeFile { bytes })
}

/// A task that is about dependencies, or names a changed manifest or a package whose line in one has changed, has asked for this.
fn dependencies(change: &Change, terms: &Terms) -> Option<Flag> {
    let is_changed = |file: &&File| !suite::is_fixture(file.path()) && manifest::changes_dependencies(file);
    let (changed, asked) = (change.files.iter().filter(is_changed), terms.wording.to_lowercase());
    let words: HashSet<&str> = asked.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
    let is_named = |file: &File| {
        let (old, new) = file.texts();
        let (gone, added) = differences(old.lines(), new.lines());
        let mut packages = gone.into_iter().chain(added).flat_map(|line| PACKAGE.found(line));
        asked.contains(&file.path().to_lowercase())
            || (!toolchain::is_lock_file(file.path())
                && packages.any(|name| words.contains(&*name.to_lowercase())))
    };
    let is_asked_for = ABOUT_DEPENDENCIES.is_in(&asked) || changed.clone().any(is_named);
    Flag::on(changed.filter(|_| !is_asked_for).map(File::version), Detail::Dependencies)
}
