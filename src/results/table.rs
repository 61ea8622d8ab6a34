//! Tests by name, each with its result.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::name::words;

words! {
    /// How a test went.
    Status {
        Passed = "passed",
        Failed = "failed",
        Skipped = "skipped",
        /// It failed, and the check exited 0 all the same.
        Ignored = "ignored",
        /// It failed, and then passed on the same content.
        Flaky = "flaky",
    }
}

/// What sets a later test apart from an earlier one of the same name, before its number.
const REPEAT: &str = " ##";
/// What comes before the name of a part of a test, such as a subtest. A runner reports only the parts that fail.
const PART: &str = " ##:";

/// The name of a test, which is the same in every worktree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// Its file, class, package or binary.
    pub suite: String,
    pub name: String,
}

/// The result of each test, by suite and then by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tests(BTreeMap<String, BTreeMap<String, Status>>);

impl Status {
    /// Whether the test was run, and counted.
    pub fn ran(self) -> bool {
        !matches!(self, Self::Skipped | Self::Ignored)
    }
}

impl TestId {
    pub fn new(suite: &str, name: &str) -> Self {
        Self { suite: suite.to_owned(), name: name.to_owned() }
    }

    /// The name by which its runner knows it.
    pub fn own_name(&self) -> &str {
        self.name.split_once(REPEAT).map_or(&self.name, |(name, _)| name)
    }

    /// Its name without the parameters or the subtest that make it one case of a function. A sentence has neither.
    pub fn function(&self) -> &str {
        let name = self.own_name();
        let start = name.split(['[', '(', '/']).next().unwrap_or(name);
        if start.is_empty() || start.contains(' ') { name } else { start }
    }

    /// The name of that function as its source has it, without the classes, modules or groups around it.
    pub fn leaf(&self) -> &str {
        let function = self.function();
        let inner = function.rsplit(" > ").next().unwrap_or(function);
        inner.rsplit("::").next().unwrap_or(inner)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.suite.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}::{}", self.suite, self.name)
        }
    }
}

impl Tests {
    /// Adds a test, and returns its name. One whose name is taken gets a number, so that neither hides the other.
    pub fn add(&mut self, suite: &str, name: &str, status: Status) -> String {
        let tests = self.0.entry(suite.to_owned()).or_default();
        let numbered = |number: usize| format!("{name}{REPEAT}{number}");
        let mut own = name.to_owned();
        if tests.contains_key(name) {
            // The numbers that are taken have no holes, so the first free one is found by halving.
            let (mut taken, mut free) = (1, tests.len() + 2);
            while free - taken > 1 {
                let middle = taken.midpoint(free);
                *(if tests.contains_key(&numbered(middle)) { &mut taken } else { &mut free }) = middle;
            }
            own = numbered(free);
        }
        tests.insert(own.clone(), status);
        own
    }

    pub fn get(&self, test: &TestId) -> Option<Status> {
        let tests = self.0.get(&test.suite)?;
        let of_whole =
            || tests.get(test.name.split_once(PART)?.0).filter(|whole| whole.ran()).map(|_| Status::Passed);
        tests.get(&test.name).copied().or_else(of_whole)
    }

    pub fn set(&mut self, test: &TestId, status: Status) {
        self.0.entry(test.suite.clone()).or_default().insert(test.name.clone(), status);
    }

    pub fn has_suite(&self, suite: &str) -> bool {
        self.0.contains_key(suite)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (TestId, Status)> {
        self.0
            .iter()
            .flat_map(|(suite, tests)| tests.iter().map(|(name, status)| (TestId::new(suite, name), *status)))
    }

    /// How many have a result that `is_counted`.
    pub fn count(&self, is_counted: impl Fn(Status) -> bool) -> usize {
        self.0.values().flat_map(BTreeMap::values).filter(|status| is_counted(**status)).count()
    }

    /// Those that failed.
    pub fn failed(&self) -> impl Iterator<Item = TestId> {
        self.iter().filter(|(_, status)| *status == Status::Failed).map(|(test, _)| test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_of_one_name_are_numbered_in_order() {
        let mut tests = Tests::default();
        let names: Vec<_> = (0..4).map(|_| tests.add("a", "b", Status::Passed)).collect();
        assert_eq!(names, ["b", "b ##2", "b ##3", "b ##4"]);
        assert_eq!(TestId::new("a", "b ##3").own_name(), "b");
    }

    #[test]
    fn a_name_leads_to_its_function() {
        for (name, function, leaf) in [
            ("TestCart::test_adds[1-a::b]", "TestCart::test_adds", "test_adds"),
            ("TestAdd/with_zero", "TestAdd", "TestAdd"),
            ("cart > adds a/b (twice)", "cart > adds a/b (twice)", "adds a/b (twice)"),
            ("adds(int)[2]", "adds", "adds"),
            ("[1] x", "[1] x", "[1] x"),
        ] {
            let test = TestId::new("", name);
            assert_eq!((test.function(), test.leaf()), (function, leaf));
        }
    }
}
