//! `cargo test`. Stable Rust has no format for machines, so this reads what is printed for people.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use serde::Deserialize;

use super::{Runner, has_option};
use crate::results::stand_in::{Call, print};
use crate::results::{Gap, Report, Status};

pub(super) const RUNNER: Runner =
    Runner { programs: &["cargo"], runs_tests, run, failure_code: Some(101), files: &[] };

const DOCS: &str = " (docs)";
/// How many bytes of one test's output are kept until it is shortened.
const MOST_OUTPUT: usize = 1 << 20;

/// What comes after `cargo` and its own options.
pub(super) fn subcommand(args: &[String]) -> &[String] {
    let takes_a_value =
        |at: usize| at > 0 && ["--color", "--config", "-C", "-Z"].contains(&args[at - 1].as_str());
    let start = (0..args.len()).find(|at| !args[*at].starts_with(['-', '+']) && !takes_a_value(*at));
    &args[start.unwrap_or(args.len())..]
}

fn runs_tests(args: &[String]) -> bool {
    subcommand(args).first().is_some_and(|word| word == "test" || word == "t")
        && !has_option(args, &["--no-run", "--list", "--help", "-h", "--message-format", "--format"])
}

fn run(mut call: Call, out: &mut dyn Write) -> io::Result<(i32, Report)> {
    // A quiet run prints dots in place of names.
    call.args.retain(|arg| arg != "-q" && arg != "--quiet");
    call.add(["--config=term.quiet=false", "--message-format=json-render-diagnostics"]);
    if call.keeps_going() && !has_option(&call.args, &["--no-fail-fast"]) {
        call.add(["--no-fail-fast"]);
    }
    // A filter cannot hold the name of an example in the documentation, which has spaces.
    if !call.only().is_empty() && call.only().iter().all(|test| !test.name.contains(' ')) {
        let names: Vec<String> = call.only().iter().map(|test| test.name.clone()).collect();
        let dashes = (!has_option(&call.args, &["--"])).then(|| "--".to_owned());
        call.args.extend(dashes.into_iter().chain(names));
    }
    let mut reading = Reading::default();
    let code = call.follow(true, |line| {
        match Some(line)
            .filter(|line| line.starts_with("{\"reason\":"))
            .and_then(|line| serde_json::from_str(line).ok())
        {
            Some(Message { executable: Some(binary), target: Some(target) }) => {
                reading
                    .sources
                    .insert(file_name(&binary).to_owned(), call.relative(&target.src_path).to_owned());
                return;
            }
            Some(_) => return,
            None => print(out, line),
        }
        reading.take(anstream::adapter::strip_str(line).to_string().trim_end());
    })?;
    Ok((code, reading.finish()))
}

/// What Cargo says of one step of its build.
#[derive(Deserialize)]
struct Message {
    executable: Option<String>,
    target: Option<Target>,
}

#[derive(Deserialize)]
struct Target {
    src_path: String,
}

fn file_name(path: &str) -> &str {
    path.trim_matches(['(', ')', '`']).rsplit('/').next().unwrap_or_default()
}

/// What has been printed so far.
#[derive(Default)]
struct Reading {
    /// The root source file of each test binary. Two packages may have binaries of one name.
    sources: HashMap<String, String>,
    report: Report,
    suite: String,
    /// The tests of the binary that is running, with what each has printed.
    running: Option<BTreeMap<String, (Status, String)>>,
    /// Whether its tests have ended, and their failures are being listed.
    is_listing: bool,
    /// The test whose output is being shown.
    shown: Option<String>,
    suite_has_failures: bool,
    /// The tests that seem to have failed, in case the binary ends before it lists them.
    failing: Vec<String>,
}

impl Reading {
    fn take(&mut self, line: &str) {
        if self.running.is_none() {
            return self.take_cargos(line);
        }
        if line.starts_with("test result: ") && self.shown.is_none() {
            return self.end_binary(false);
        }
        if line.starts_with("error: test failed") && !self.is_listing {
            return self.end_binary(true);
        }
        let Some(tests) = &mut self.running else { return };
        if line == "failures:" || line == "successes:" {
            (self.is_listing, self.shown) = (line == "failures:", None);
        } else if !self.is_listing {
            // Whatever a test's own processes print may come before the name, or between it and the result.
            let result = line.split_once(" ... ").or_else(|| Some((line.strip_suffix(" ...")?, "")));
            let Some((name, result)) =
                result.and_then(|(start, end)| Some((start.split_once("test ")?.1, end)))
            else {
                return;
            };
            // Only an example in the documentation has spaces in its name. Any other such line is a test's own output.
            if without_mode(name).contains(' ') && !self.suite.ends_with(DOCS) {
                return;
            }
            // The list at the end says which have failed.
            let status = if result.starts_with("ignored") { Status::Skipped } else { Status::Passed };
            self.failing.extend((result == "FAILED").then(|| without_mode(name).to_owned()));
            tests.insert(without_mode(name).to_owned(), (status, String::new()));
        } else if let Some(name) =
            line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            self.shown = Some(name.to_owned());
        } else if let Some(name) = &self.shown {
            if let Some((_, output)) = tests.get_mut(name).filter(|(_, output)| output.len() < MOST_OUTPUT) {
                *output += &format!("{line}\n");
            }
        } else if let Some(name) = line.strip_prefix("    ") {
            tests.entry(name.to_owned()).or_insert((Status::Failed, String::new())).0 = Status::Failed;
        }
    }

    /// A line from between two binaries.
    fn take_cargos(&mut self, line: &str) {
        let words: Vec<&str> = line.split_whitespace().collect();
        match words[..] {
            ["Running", ..] => {
                if let Some(source) = words.iter().find_map(|word| self.sources.get(file_name(word))) {
                    self.begin_suite(source.clone());
                }
            }
            ["Doc-tests", name] => self.begin_suite(format!("{name}{DOCS}")),
            ["running", _, "test" | "tests"] => self.running = Some(BTreeMap::new()),
            // It has a harness of its own, or has failed as it exited.
            ["error:", "test" | "doctest", "failed,", ..] if !self.suite_has_failures => {
                self.report.note(Gap::OtherFailure)
            }
            ["error:", "could", "not", "compile", name, ..] => {
                self.report.note(Gap::NotLoaded { suite: name.trim_matches('`').to_owned() })
            }
            _ => {}
        }
    }

    fn begin_suite(&mut self, name: String) {
        (self.suite, self.suite_has_failures) = (name, false);
    }

    fn end_binary(&mut self, is_cut_short: bool) {
        if is_cut_short {
            self.report.note(Gap::CutShort { suite: self.suite.clone() });
        }
        let seeming = std::mem::take(&mut self.failing);
        if let Some(tests) = self.running.as_mut().filter(|_| is_cut_short) {
            tests.extend(seeming.into_iter().map(|name| (name, (Status::Failed, String::new()))));
        }
        (self.is_listing, self.shown) = (false, None);
        // An example's name has its line in it, which any edit above it changes.
        let mut tests: Vec<_> = self.running.take().into_iter().flatten().collect();
        tests.sort_by_key(|(name, _)| without_line(name).1);
        for (name, (status, output)) in tests {
            self.suite_has_failures |= status == Status::Failed;
            self.report.add(&self.suite, without_line(&name).0, status, &output);
        }
    }

    fn finish(mut self) -> Report {
        if self.running.is_some() {
            self.end_binary(true);
        }
        self.report
    }
}

fn without_mode(name: &str) -> &str {
    [" - should panic", " - compile fail", " - compile"]
        .iter()
        .find_map(|mode| name.strip_suffix(mode))
        .unwrap_or(name)
}

fn without_line(name: &str) -> (&str, Option<u32>) {
    let line = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (line "));
    line.map_or((name, None), |(name, line)| (name, line.parse().ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> (Vec<String>, Option<Gap>) {
        let sources = [("my_shop-0a1b", "my_shop"), ("it-0a1b", "it")]
            .map(|(binary, source)| (binary.into(), source.into()));
        let mut reading = Reading { sources: sources.into(), ..Reading::default() };
        for line in output.lines() {
            reading.take(line);
        }
        let Report { cases, gap } = reading.finish();
        (cases.iter().map(|case| format!("{} {} {}", case.suite, case.name, case.status)).collect(), gap)
    }

    #[test]
    fn what_a_test_prints_is_not_taken_for_a_result() {
        let output = "     Running unittests src/lib.rs (target/debug/deps/my_shop-0a1b)\n\nrunning 2 tests\n\
            test a ... printed\nFAILED\nnoisetest b - should panic ... ok\n\nfailures:\n\n---- a stdout ----\n\
            test c ... ok\ntest result: ok.\n    b\n\nfailures:\n    a\n\ntest result: FAILED. 1 passed; 1 failed\n\n\
            error: test failed, to rerun pass `--lib`\n";
        assert_eq!(read(output), (vec!["my_shop a failed".into(), "my_shop b passed".into()], None));
    }

    #[test]
    fn a_binary_that_crashes_or_has_its_own_harness_leaves_a_gap() {
        let running = "     Running tests/it.rs (target/debug/deps/it-0a1b)\n";
        let failed = "error: test failed, to rerun pass `--test it`\n";
        let crash = format!("{running}running 2 tests\ntest a ... FAILED\n{failed}");
        assert_eq!(read(&crash).1, Some(Gap::CutShort { suite: "it".into() }));
        assert_eq!(read(&format!("{running}{failed}")).1, Some(Gap::OtherFailure));
    }
}
