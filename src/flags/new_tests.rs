//! The tests that a change adds or alters, and how to try them on the target's source.

use std::collections::HashSet;

use super::change::{Change, File};
use super::suite::{self, Suite};
use super::{Detail, Flag, definition, differences};
use crate::git::Edit;
use crate::results::{TestId, Tests};
use crate::syntax::Source;

/// What a change does to the tests.
pub struct NewTests {
    /// Whether they can fail other than by a crash. Tests that we cannot read get the benefit of the doubt.
    pub asserts: bool,
    /// The name of each that it adds or alters. `None` if it changes more of them than that, such as a fixture.
    pub(super) names: Option<HashSet<String>>,
    /// The files in which it adds more tests than it takes away, and how many it adds.
    added: (Vec<(String, String)>, usize),
    pub on_target: OnTarget,
}

/// How its tests would go on the target's source.
pub enum OnTarget {
    /// It has changed nothing else.
    Pass,
    /// They are inside a file that the target lacks.
    Fail,
    /// These edits bring them there.
    Try(Vec<Edit>),
}

impl NewTests {
    /// `None` if `change` leaves the tests as they were.
    pub(super) fn of(change: &Change, suite: &Suite) -> Option<Self> {
        let (mut carried, mut changes_source, mut is_in_new_source) = (Vec::new(), false, false);
        let mut changed: Vec<&File> = Vec::new();
        for file in &change.files {
            if suite.has(file) || !definition::put_back(change, file).is_empty() {
                carried.extend(file.applied());
                changed.extend(suite.has(file).then_some(file));
                continue;
            }
            let [old, new] = suite::parts(file);
            changes_source |= old.source.trim_end() != new.source.trim_end() || old.source.is_empty();
            if old.tests != new.tests && file.after.is_some() {
                changed.push(file);
                is_in_new_source |= file.before.is_none();
                carried.extend(
                    file.before.iter().map(|side| Edit::Write(side.entry.clone(), old.with_tests_of(&new))),
                );
            }
        }
        changed.retain(|file| file.after.is_some());
        let (mut names, mut asserts, mut is_all_named) = (HashSet::new(), false, true);
        for file in &changed {
            let Some(new) = file.source() else {
                (asserts, is_all_named) = (true, false);
                continue;
            };
            let (tests, is_named) =
                (new.tests_changed_since(file.earlier_source()), only_changes_tests(file, suite));
            names.extend(tests.iter().map(|test| test.name.to_owned()));
            // Where it is a table or a helper that has changed, any test of the file may use that.
            let is_a_table = tests.is_empty() && !is_named;
            asserts |= new.any_asserts(&if is_a_table { new.tests() } else { tests });
            is_all_named &= is_named;
        }
        let on_target = match (is_in_new_source, changes_source) {
            (true, _) => OnTarget::Fail,
            (false, true) => OnTarget::Try(carried),
            (false, false) => OnTarget::Pass,
        };
        (!names.is_empty() || !is_all_named).then(|| Self {
            // A helper in a file of its own serves tests that we have not looked at.
            asserts: asserts || names.is_empty(),
            names: is_all_named.then_some(names),
            added: added(change, suite),
            on_target,
        })
    }

    /// Whether it adds more tests than it takes away.
    pub(super) fn adds_any(&self) -> bool {
        !self.added.0.is_empty()
    }

    /// Its tests among `results`. `None` unless every one of them can be found there.
    pub fn among<'t>(&self, results: impl Iterator<Item = &'t Tests>) -> Option<HashSet<TestId>> {
        let names = self.names.as_ref()?;
        let all = results.flat_map(Tests::iter).map(|(test, _)| test);
        let own: HashSet<TestId> = all.filter(|test| names.contains(test.leaf())).collect();
        (own.iter().map(TestId::leaf).collect::<HashSet<_>>().len() == names.len()).then_some(own)
    }

    /// The flag for new tests that show nothing, given whether any of its tests `fails_on_target`.
    pub fn flag(&self, fails_on_target: bool) -> Option<Flag> {
        let (files, tests) = self.added.clone();
        match (fails_on_target, self.asserts) {
            (false, _) => Flag::on(files, Detail::ProvesNothing { tests }),
            (true, false) => Flag::on(files, Detail::AssertsNothing { tests }),
            (true, true) => None,
        }
    }
}

/// Whether all that is new in the test code of `file` is in its tests, or serves new ones.
fn only_changes_tests(file: &File, suite: &Suite) -> bool {
    let holds = |old: &Source, new: &Source| new.only_changes_tests_of(old);
    if suite.has(file) {
        let has_tests = |new: &Source| !new.tests().is_empty();
        return file
            .source()
            .is_some_and(|new| file.earlier_source().map_or(has_tests(new), |old| holds(old, new)));
    }
    let [old, new] = suite::parts(file).map(|parts| Source::parse(file.path(), parts.tests.into()));
    old.zip(new).is_some_and(|(old, new)| holds(&old, &new))
}

/// Tests are counted over the whole change, so one that is moved or renamed is not new.
fn added(change: &Change, suite: &Suite) -> (Vec<(String, String)>, usize) {
    let counted: Vec<_> = change.files.iter().map(|file| (file, suite.census(file))).collect();
    let [before, after] =
        [0, 1].map(|side| counted.iter().flat_map(move |(_, census)| census[side].tests.iter().copied()));
    let (gone, added) = differences(before, after);
    let has_new = |[old, new]: &[suite::Census; 2]| {
        let (_, own) = differences(old.tests.iter().copied(), new.tests.iter().copied());
        added.len() > gone.len() && own.iter().any(|test| added.contains(test))
    };
    (
        counted.iter().filter(|(_, census)| has_new(census)).map(|(file, _)| file.version()).collect(),
        added.len(),
    )
}
