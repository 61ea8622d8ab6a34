//! Vitest, which is given its JSON reporter besides the one that it has.

use std::io::{self, Write};

use super::{Runner, has_option, jest};
use crate::results::Report;
use crate::results::stand_in::Call;

pub(super) const RUNNER: Runner =
    Runner { programs: &["node"], runs_tests, run, failure_code: Some(1), files: &[] };

fn runs_tests(args: &[String]) -> bool {
    let others = ["bench", "list", "init", "--outputFile", "--outputFile.json", "--version", "--help"];
    let prints_json = |args: &[String]| args.iter().any(|arg| arg == "json" || arg == "--reporter=json");
    jest::arguments_of(args, &["vitest", "vitest.mjs"])
        .is_some_and(|args| !has_option(args, &others) && !prints_json(args))
}

fn run(mut call: Call, out: &mut dyn Write) -> io::Result<(i32, Report)> {
    if call.keeps_going() {
        jest::without_bail(&mut call.args);
        call.add(["--bail=0"]);
        // Otherwise a failing test would keep the thresholds from being checked. `--coverage` cannot stand beside it.
        for arg in call.args.iter_mut().filter(|arg| *arg == "--coverage") {
            *arg = "--coverage.enabled".to_owned();
        }
        call.add(["--coverage.reportOnFailure"]);
    }
    // Only that one tells of an error outside any test.
    if call.keeps_going() || !has_option(&call.args, &["--reporter"]) {
        call.add(["--reporter=default"]);
    }
    call.add(["--reporter=json".to_owned(), format!("--outputFile.json={}", call.output.display())]);
    jest::narrow(&mut call, str::to_owned);
    let is_no_test = |line: &str| {
        line.starts_with("ERROR: Coverage for")
            || (line.starts_with('⎯')
                && ["Unhandled", "Failed Suites"].iter().any(|title| line.contains(title)))
    };
    let (code, fails_otherwise) = call.watch_for(is_no_test, out)?;
    Ok((code, jest::read(&call, fails_otherwise)))
}
