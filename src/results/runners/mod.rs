//! The test runners that we know. To add one, write a file with its [`Runner`] and list it in [`ALL`].

mod cargo;
mod go;
mod gradle;
mod jest;
mod maven;
mod nextest;
mod node;
mod vitest;

use std::io::{self, Write};

use super::Report;
use super::stand_in::Call;

/// How to get results from one test runner.
pub(super) struct Runner {
    /// The names of the programs through which it is started.
    pub programs: &'static [&'static str],
    /// Whether a call with these arguments runs its tests, in a way that it can report on.
    pub runs_tests: fn(&[String]) -> bool,
    /// Makes such a call, prints what that would have printed, and returns its exit code and its results.
    pub run: fn(Call, &mut dyn Write) -> io::Result<(i32, Report)>,
    /// What it exits with when tests fail. `None` if it can be told to exit 0 then.
    pub failure_code: Option<i32>,
    /// The files that it loads, each with its path among the hooks.
    pub files: &'static [(&'static str, &'static str)],
}

/// pytest and unittest report from inside Python, so a stand-in only sees to it that their files are loaded.
const PYTHON: Runner = Runner {
    programs: &["python", "python3", "pytest"],
    runs_tests: |_| false,
    run: |call, _| Ok((call.run()?, Report::default())),
    failure_code: None,
    files: &[
        ("python/legion_pytest.py", include_str!("legion_pytest.py")),
        ("python/legion_unittest.py", include_str!("legion_unittest.py")),
    ],
};

pub(super) static ALL: [Runner; 9] = [
    cargo::RUNNER,
    nextest::RUNNER,
    go::RUNNER,
    jest::RUNNER,
    vitest::RUNNER,
    node::RUNNER,
    maven::RUNNER,
    gradle::RUNNER,
    PYTHON,
];

/// The name of each program that has a stand-in, once.
pub(super) fn programs() -> impl Iterator<Item = &'static str> {
    let mut all: Vec<_> = ALL.iter().flat_map(|runner| runner.programs).copied().collect();
    all.dedup();
    all.into_iter()
}

/// Whether `args` have one of `options`, alone or with `=` and a value.
fn has_option(args: &[String], options: &[&str]) -> bool {
    args.iter().any(|arg| options.contains(&arg.split('=').next().unwrap_or_default()))
}

/// `text` as a regular expression of Go's or JavaScript's that matches just that.
fn escaped(text: &str) -> String {
    let escape = |c: char| "\\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}
