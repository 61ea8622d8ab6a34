//! `go test`, which is run with `-json`. What it would have printed is put together again from that.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use serde::Deserialize;

use super::{Runner, escaped, has_option};
use crate::results::stand_in::{Call, print};
use crate::results::{Gap, Report, Status};

pub(super) const RUNNER: Runner =
    Runner { programs: &["go"], runs_tests, run, failure_code: Some(1), files: &[] };

/// One line of `go test -json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
    output: String,
}

/// What has been printed so far.
#[derive(Default)]
struct Reading {
    report: Report,
    is_verbose: bool,
    has_said_panic: bool,
    /// The output of each test that has begun and not ended, by its package and name.
    running: HashMap<(String, String), String>,
    packages_with_failures: HashSet<String>,
}

/// Where `test` is. Only `-C` and its folder may come before it.
fn verb(args: &[String]) -> usize {
    args.first().map_or(0, |first| if first == "-C" { 2 } else { usize::from(first.starts_with("-C=")) })
}

fn runs_tests(args: &[String]) -> bool {
    args.get(verb(args)).is_some_and(|verb| verb == "test")
        && !has_option(args, &["-c", "-n", "-h", "-help", "-list", "-bench", "-fuzz"])
}

fn run(mut call: Call, out: &mut dyn Write) -> io::Result<(i32, Report)> {
    let wants_json = has_option(&call.args, &["-json", "--json"]);
    let mut reading =
        Reading { is_verbose: has_option(&call.args, &["-v", "--v", "-test.v"]), ..Reading::default() };
    let mut options = vec!["-json".to_owned()];
    options.extend(call.keeps_going().then(|| "-failfast=false".to_owned()));
    if !call.only().is_empty() {
        let names: Vec<_> = call.only().iter().map(|test| escaped(test.function())).collect();
        options.extend([format!("-run=^({})$", names.join("|")), "-count=1".to_owned()]);
    }
    let end = call.args.iter().position(|arg| arg == "-args" || arg == "--").unwrap_or(call.args.len());
    call.args.splice(end..end, options);
    let code = call.follow(false, |line| {
        let shown = reading.take(line);
        print(out, if wants_json { line } else { &shown });
    })?;
    Ok((code, reading.report))
}

impl Reading {
    /// Returns what `go test` would have printed by now.
    fn take(&mut self, line: &str) -> String {
        let Ok(Event { action, package, test, output }) = serde_json::from_str(line) else {
            // Before Go 1.24, a package that does not build has a line of plain text.
            if let Some(package) = line.strip_prefix("FAIL\t").and_then(|rest| rest.split_whitespace().next())
            {
                self.report.note(Gap::NotLoaded { suite: package.to_owned() });
            }
            return line.to_owned();
        };
        // A panic ends the package's other tests.
        self.has_said_panic |= output.starts_with("panic: ");
        if self.has_said_panic && output.starts_with("goroutine ") && output.contains(" [running") {
            self.report.note(Gap::CutShort { suite: package.clone() });
        }
        let Some(test) = test else { return self.take_packages(&action, package, output) };
        let key = (package, test);
        let status = match action.as_str() {
            "pass" => Status::Passed,
            "fail" => Status::Failed,
            "skip" => Status::Skipped,
            _ => {
                let so_far = self.running.entry(key).or_default();
                if !output.starts_with("=== ") {
                    *so_far += &output;
                }
                return if self.is_verbose { output } else { String::new() };
            }
        };
        self.end_test(key, status)
    }

    fn take_packages(&mut self, action: &str, package: String, output: String) -> String {
        if action != "fail" {
            return if output == "PASS\n" && !self.is_verbose { String::new() } else { output };
        }
        let unended: Vec<_> = self.running.keys().filter(|(own, _)| *own == package).cloned().collect();
        if !unended.is_empty() {
            self.report.note(Gap::CutShort { suite: package });
        } else if !self.packages_with_failures.contains(&package) {
            self.report.note(Gap::NotLoaded { suite: package });
        }
        unended.into_iter().map(|key| self.end_test(key, Status::Failed)).collect()
    }

    fn end_test(&mut self, key: (String, String), status: Status) -> String {
        let output = self.running.remove(&key).unwrap_or_default();
        let said: Vec<_> = output.lines().filter(|line| !line.trim_start().starts_with("--- FAIL")).collect();
        self.report.add(&key.0, &key.1, status, &textwrap::dedent(&said.join("\n")));
        if status != Status::Failed {
            return String::new();
        }
        self.packages_with_failures.insert(key.0);
        if self.is_verbose { String::new() } else { output }
    }
}
