//! Gradle, which is given an init script, and writes JUnit XML under each project's `build/test-results`.

use std::io::{self, Write};
use std::path::Path;

use super::{Runner, has_option, maven};
use crate::results::stand_in::Call;
use crate::results::{Gap, Report};

pub(super) const RUNNER: Runner =
    Runner { programs: &["gradle", "gradlew"], runs_tests, run, failure_code: None, files: &[] };

/// A project is named after its folder unless it says otherwise. A scratch worktree's begins with a dot, which Gradle refuses.
const NAME: &str =
    "gradle.settingsEvaluated { it.rootProject.name = it.rootProject.name.replaceFirst(/^[.]/, '') }";

fn runs_tests(args: &[String]) -> bool {
    let is_a_test_task = |arg: &String| {
        let task = arg.rsplit(':').next().unwrap_or_default().to_lowercase();
        !arg.starts_with('-') && (task.contains("test") || task == "check" || task == "build")
    };
    args.iter().any(is_a_test_task) && !has_option(args, &["--dry-run", "-m", "--help"])
}

fn run(mut call: Call, out: &mut dyn Write) -> io::Result<(i32, Report)> {
    // A task that is up to date, or comes from the cache, would run no test.
    let mut settings =
        vec!["outputs.upToDateWhen { false }".to_owned(), "outputs.cacheIf { false }".to_owned()];
    if call.keeps_going() {
        call.args.retain(|arg| arg != "--fail-fast");
        settings.extend(
            ["ignoreFailures = true", "if (it.hasProperty('failFast')) failFast = false"].map(String::from),
        );
    }
    // A report has a test's display name, by which it cannot be chosen. So its whole class runs.
    for test in call.only() {
        let class = test.suite.replace(['\\', '\'', '\n'], "*");
        settings
            .push(format!("filter.includeTestsMatching('{class}'); filter.failOnNoMatchingTests = false"));
    }
    let script = call.output.with_extension("gradle");
    let tasks = format!("gradle.allprojects {{ tasks.withType(Test) {{\n{}\n}} }}", settings.join("\n"));
    std::fs::write(&script, format!("{NAME}\ngradle.projectsEvaluated {{ {tasks} }}\n"))?;
    call.args.splice(0..0, ["--init-script".to_owned(), script.display().to_string()]);
    let has_died = |line: &str| line.contains("Gradle Test Executor") && line.contains("non-zero exit value");
    let is_report = |folder: &Path| folder.iter().any(|name| name == "test-results");
    let ((code, crashed), mut report) =
        maven::with_reports(&call, is_report, || call.watch_for(has_died, out))?;
    if crashed {
        report.note(Gap::CutShort { suite: "a test's JVM".to_owned() });
    }
    Ok((code, report))
}
