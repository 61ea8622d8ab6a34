//! Maven, whose Surefire and Failsafe plugins write JUnit XML under each module's `target`.

use std::io::{self, Write};
use std::path::Path;

use walkdir::WalkDir;

use super::Runner;
use crate::results::stand_in::Call;
use crate::results::{Gap, Report, junit};

pub(super) const RUNNER: Runner =
    Runner { programs: &["mvn", "mvnw"], runs_tests, run, failure_code: None, files: &[] };

const GOALS: [&str; 6] = ["test", "package", "integration-test", "verify", "install", "surefire:test"];

fn runs_tests(args: &[String]) -> bool {
    args.iter().any(|arg| GOALS.contains(&arg.as_str()))
}

fn run(mut call: Call, out: &mut dyn Write) -> io::Result<(i32, Report)> {
    if call.keeps_going() {
        call.add(["-Dmaven.test.failure.ignore=true", "-Dsurefire.skipAfterFailureCount=0"]);
    }
    let tests: Vec<_> =
        call.only().iter().map(|test| format!("{}#{}*", test.suite, test.function())).collect();
    if !tests.is_empty() {
        call.add([format!("-Dtest={}", tests.join(","))]);
        call.add(["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]);
    }
    // Told to ignore failures, Surefire also ignores a JVM that has died.
    let has_died =
        |line: &str| line.contains("The forked VM terminated") || line.contains("in the forked process");
    let is_report =
        |folder: &Path| ["surefire-reports", "failsafe-reports"].iter().any(|name| folder.ends_with(name));
    let ((code, crashed), mut report) = with_reports(&call, is_report, || call.watch_for(has_died, out))?;
    if crashed {
        report.note(Gap::CutShort { suite: "a test's JVM".to_owned() });
    }
    Ok((code, report))
}

/// Does `run`, and reads the reports that it wrote in the worktree, in the folders for which `holds_reports`.
pub(super) fn with_reports<T>(
    call: &Call,
    holds_reports: impl Fn(&Path) -> bool,
    run: impl FnOnce() -> io::Result<T>,
) -> io::Result<(T, Report)> {
    // Files are dated by a coarser clock than ours, so the start is that of a file too.
    let start = std::fs::File::create(&call.output)?.metadata()?.modified()?;
    let (outcome, mut all) = (run()?, Report::default());
    let may_hold_any = |entry: &walkdir::DirEntry| {
        ![".git", "node_modules", "src", "classes"].iter().any(|name| entry.file_name() == *name)
            || entry.depth() == 0
    };
    for entry in
        WalkDir::new(&call.request.root).sort_by_file_name().into_iter().filter_entry(may_hold_any).flatten()
    {
        let name = entry.file_name().to_string_lossy();
        if name.starts_with("TEST-")
            && name.ends_with(".xml")
            && entry.path().parent().is_some_and(&holds_reports)
            && entry.metadata().is_ok_and(|file| file.modified().is_ok_and(|written| written >= start))
        {
            let Report { cases, gap } = junit::read(entry.path());
            all.cases.extend(cases);
            all.gap = all.gap.or(gap);
        }
    }
    for case in &mut all.cases {
        case.message = without_frameworks(&case.message);
    }
    Ok((outcome, all))
}

/// `message` less the frames of its stack that are the test framework's, or the JDK's.
fn without_frameworks(message: &str) -> String {
    let is_theirs = |line: &str| {
        let frame = line.trim_start().strip_prefix("at ").unwrap_or_default();
        ["org.junit.", "org.gradle.", "org.apache.maven.", "worker.org.", "java.", "jdk.", "sun."]
            .iter()
            .any(|package| frame.starts_with(package))
    };
    message.lines().filter(|line| !is_theirs(line)).collect::<Vec<_>>().join("\n")
}
