//! Jest, which is asked for its JSON report. Vitest writes the same format.

use std::io::{self, Write};
use std::path::Path;

use serde::Deserialize;

use super::{Runner, escaped, has_option};
use crate::results::stand_in::Call;
use crate::results::{Gap, Report, Status};

pub(super) const RUNNER: Runner =
    Runner { programs: &["node"], runs_tests, run, failure_code: Some(1), files: &[] };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Output {
    test_results: Vec<File>,
    num_runtime_error_test_suites: usize,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    assertion_results: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

/// The arguments of the script that Node is given, if that has one of these names.
pub(super) fn arguments_of<'a>(args: &'a [String], names: &[&str]) -> Option<&'a [String]> {
    let is_script =
        |arg: &String| names.iter().any(|name| Path::new(arg).ends_with(name)) && Path::new(arg).is_file();
    Some(&args[args.iter().position(is_script)? + 1..])
}

fn runs_tests(args: &[String]) -> bool {
    let others = ["--json", "--outputFile", "--listTests", "--showConfig", "--version", "--help", "--watch"];
    arguments_of(args, &["jest", "jest.js"]).is_some_and(|args| !has_option(args, &others))
}

fn run(mut call: Call, out: &mut dyn Write) -> io::Result<(i32, Report)> {
    // Jest writes no report if it bails.
    without_bail(&mut call.args);
    call.add(["--bail=0".to_owned(), "--json".to_owned(), format!("--outputFile={}", call.output.display())]);
    narrow(&mut call, escaped);
    let is_a_threshold = |line: &str| line.starts_with("Jest: ") && line.to_lowercase().contains("coverage");
    let (code, misses_a_threshold) = call.watch_for(is_a_threshold, out)?;
    Ok((code, read(&call, misses_a_threshold)))
}

/// Takes out `--bail` and its number.
pub(super) fn without_bail(args: &mut Vec<String>) {
    let mut follows_bail = false;
    args.retain(|arg| {
        let is_bail = arg == "--bail" || arg == "-b";
        let is_its_number = std::mem::replace(&mut follows_bail, is_bail) && arg.parse::<u32>().is_ok();
        !is_bail && !is_its_number && !arg.starts_with("--bail=")
    });
}

/// Has only the wanted tests run. `filter` gives the argument that chooses one file.
pub(super) fn narrow(call: &mut Call, filter: fn(&str) -> String) {
    if call.only().is_empty() {
        return;
    }
    let names: Vec<_> =
        call.only().iter().map(|test| escaped(&test.name).replace(" > ", "( > | )")).collect();
    let mut files: Vec<_> =
        call.only().iter().map(|test| filter(&format!("{}/{}", call.request.root, test.suite))).collect();
    files.dedup();
    call.add(["--passWithNoTests".to_owned(), format!("--testNamePattern=({})$", names.join("|"))]);
    call.add(files);
}

/// The report that has been written. `fails_otherwise` is whether the runner has printed a failure that is not in there.
pub(super) fn read(call: &Call, fails_otherwise: bool) -> Report {
    call.read_output(|json| {
        let (output, mut report): (Output, _) = (serde_json::from_slice(json)?, Report::default());
        for File { name, status, assertion_results: tests } in output.test_results {
            let suite = call.relative(&name);
            if status == "failed" && tests.iter().all(|test| test.status != "failed") {
                report.note(Gap::NotLoaded { suite: suite.to_owned() });
            }
            for Test { mut ancestor_titles, title, status, failure_messages } in tests {
                let status = match status.as_str() {
                    "passed" => Status::Passed,
                    "failed" => Status::Failed,
                    _ => Status::Skipped,
                };
                ancestor_titles.retain(|title| !title.is_empty());
                ancestor_titles.push(title);
                let message = without_internals(&failure_messages.unwrap_or_default().join("\n"));
                report.add(suite, &ancestor_titles.join(" > "), status, &message);
            }
        }
        if fails_otherwise || output.num_runtime_error_test_suites > 0 {
            report.note(Gap::OtherFailure);
        }
        Ok(report)
    })
}

/// `message` less the frames of its stack that are not in the project's own code.
pub(super) fn without_internals(message: &str) -> String {
    let is_internal = |line: &str| {
        line.trim_start().starts_with("at ")
            && ["node_modules", "node:", "<anonymous>)"].iter().any(|sign| line.contains(sign))
    };
    message.lines().filter(|line| !is_internal(line)).collect::<Vec<_>>().join("\n")
}
