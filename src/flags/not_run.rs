//! The tests that ran on the target and no longer do, told from the checks' results. So it does not matter which file
//! brought that about.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::change::Change;
use super::{Detail, Flag, MOST_NAMED};
use crate::base::name::digest;
use crate::base::text::clip;
use crate::results::{Status, TestId, Tests};

/// The results of one check on the target, and with a change.
pub struct Comparison {
    pub before: Tests,
    pub after: Tests,
}

/// The name in the source of each test that `comparisons` have a result for.
pub(super) fn known_names(comparisons: &[Comparison]) -> HashSet<String> {
    let all = comparisons.iter().flat_map(|each| each.before.iter().chain(each.after.iter()));
    all.map(|(test, _)| test.leaf().to_owned()).collect()
}

pub(super) fn flag(change: &Change, comparisons: &[Comparison]) -> Option<Flag> {
    let was_taken_out = |name: &str| {
        let times = |text: &str| {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            text.match_indices(name).filter(|(at, _)| !text[at + name.len()..].starts_with(is_word)).count()
        };
        change.files.iter().map(|file| file.texts()).any(|(old, new)| times(old) > times(new))
    };
    let dropped: Vec<TestId> = comparisons.iter().flat_map(|each| dropped(each, &was_taken_out)).collect();
    let mut by_suite: BTreeMap<&str, String> = BTreeMap::new();
    for test in &dropped {
        *by_suite.entry(&test.suite).or_default() += &format!("{test}\n");
    }
    let tests = dropped.iter().take(MOST_NAMED).map(|test| clip(&test.to_string(), 200)).collect();
    let marks = by_suite.into_iter().map(|(suite, tests)| (suite.to_owned(), digest(tests)));
    Flag::on(marks, Detail::TestsNotRun { count: dropped.len(), tests })
}

/// Moving or renaming a test is no loss, so one that has vanished is paired with a new one where that is likely.
fn dropped(Comparison { before, after }: &Comparison, was_taken_out: &dyn Fn(&str) -> bool) -> Vec<TestId> {
    let (mut skipped, mut gone) = (Vec::new(), Vec::new());
    for (test, _) in before.iter().filter(|(_, status)| status.ran()) {
        match after.get(&test) {
            None => gone.push(test),
            Some(status) if !status.ran() => skipped.push(test),
            Some(_) => {}
        }
    }
    if !gone.is_empty() {
        let is_new = |(test, status): &(TestId, Status)| status.ran() && before.get(test).is_none();
        let mut new: Vec<TestId> = after.iter().filter(is_new).map(|(test, _)| test).collect();
        // It has moved, or its parameters are written otherwise.
        pair(&mut gone, &mut new, |test| test.leaf().to_owned(), |_| true);
        // It has another name.
        pair(&mut gone, &mut new, |test| test.suite.clone(), |test| was_taken_out(test.leaf()));
        pair(
            &mut gone,
            &mut new,
            |_| String::new(),
            |test| was_taken_out(test.leaf()) && !after.has_suite(&test.suite),
        );
    }
    gone.into_iter().chain(skipped).collect()
}

/// Takes out of both lists each pair with the same `key`, where the test that is gone `may_pair`.
fn pair(
    gone: &mut Vec<TestId>,
    new: &mut Vec<TestId>,
    key: impl Fn(&TestId) -> String,
    may_pair: impl Fn(&TestId) -> bool,
) {
    let mut waiting: HashMap<String, Vec<TestId>> = HashMap::new();
    for test in new.drain(..) {
        waiting.entry(key(&test)).or_default().push(test);
    }
    gone.retain(|test| {
        waiting
            .get_mut(&key(test))
            .filter(|others| !others.is_empty() && may_pair(test))
            .and_then(Vec::pop)
            .is_none()
    });
    new.extend(waiting.into_values().flatten());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tests(list: &str) -> Tests {
        let mut tests = Tests::default();
        for (suite, name) in list.split_whitespace().filter_map(|test| test.split_once(':')) {
            let status = if name.ends_with('~') { Status::Skipped } else { Status::Passed };
            tests.add(suite, name.trim_end_matches('~'), status);
        }
        tests
    }

    #[test]
    fn a_test_is_dropped_unless_a_new_one_is_likely_to_be_it() {
        for (before, after, taken_out, expected) in [
            ("a:x a:y", "a:x a:y a:z", "", ""),
            ("a:x a:y", "a:x b:y", "", ""),
            ("a:x[1] a:x[2]", "a:x[one] a:x[two]", "", ""),
            ("a:x a:y", "a:x a:z", "y", ""),
            ("a:x b:y", "a:x c:z", "y", ""),
            ("a:x a:y~", "a:x", "y", ""),
            ("a:x a:y", "a:x a:z", "", "a::y"),
            ("a:x a:y", "a:x b:z", "y", "a::y"),
            ("a:x a:y", "a:x a:y~ a:z", "", "a::y"),
            ("a:x[1] a:x[2]", "a:x[1] a:z", "", "a::x[2]"),
        ] {
            let comparison = Comparison { before: tests(before), after: tests(after) };
            let dropped = crate::base::text::commas(dropped(&comparison, &|name| name == taken_out));
            assert_eq!(dropped, expected, "{before} -> {after}");
        }
    }
}
